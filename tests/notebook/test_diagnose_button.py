import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._measure.diagnose import candidates, diagnoser
from gpuexp._notebook import object_costs
from tests import stage
from tests.benchmarks.planted.parts import grid
from tests.notebook.front_end import SIZE, FrontEnd, drive, until

LEFT, RIGHT = (-1.2, 0, 0), (1.2, 0, 0)


@pytest.fixture
def scene(monkeypatch):
    monkeypatch.setattr(diagnoser, "_DEFAULT_BUDGET", 10)
    monkeypatch.setattr(candidates, "_built_in", lambda *_: ())
    monkeypatch.setattr(object_costs, "_SECONDS_FOR_A_CLICK", 0)
    scan = stage.mesh(grid(40_000), gfx.MeshStandardMaterial(), LEFT, name="scan")
    crates = stage.instances(gfx.MeshBasicMaterial(), [(0, 1.2, 0), RIGHT])
    crates.name = "<crates>"
    return stage.staged(crates, scan)


async def click(front, point):
    y, x = stage.pixel_of(front.scene, point, SIZE)
    front.drag((x, y), (x, y))
    await until(lambda: not front.panel.diagnose.disabled)
    return front.panel.messages.value


@drive
async def test_it_answers_and_colours_the_costly_object(scene):
    front = FrontEnd(scene, [], view="cost by object")
    assert "Press Diagnose" in front.panel.overlay.value
    front.panel.diagnose.click()
    assert front.panel.measure.disabled and "Diagnosing" in front.panel.status.value
    await until(lambda: not front.panel.diagnose.disabled, 300)
    assert front.view.results.costs.query("kind == 'object'")["name"].iloc[0] == "Mesh 'scan'"
    assert (
        "bound by" in front.panel.results.value and "Outdated" not in front.panel.conditions.value
    )
    image = front.view.image()
    hot, cold = (image[stage.pixel_of(scene, each, SIZE)][:3] for each in (LEFT, RIGHT))
    assert np.ptp(hot) == 0 and hot[0] > 200 and np.ptp(cold) > 30  # The costliest is white.


@drive
async def test_a_click_in_that_view_gives_an_objects_figures(scene):
    front = FrontEnd(scene, [gx.Batching()], view="cost by object")
    await front.rest()
    said = await click(front, RIGHT)
    assert "InstancedMesh &#39;&lt;crates&gt;&#39;" in said and "It has 24 triangles" in said
    assert "Mesh &#39;scan&#39; costs" in await click(front, LEFT)
    assert "no mesh" in await click(front, (0, -1, 0))
    front.drag((10, 10), (14, 10))
    assert not front.panel.diagnose.disabled and front.view.results is None


@drive
async def test_cancel_ahead_of_any_finding_says_so(scene):
    front = FrontEnd(scene, [], attach=False)
    front.panel.diagnose.click()
    front.panel.cancel.click()
    assert front.view.results is None and "Nothing was measured" in front.panel.messages.value
