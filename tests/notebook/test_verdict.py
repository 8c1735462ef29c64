"""A measurement stays on the page, and must never pass for that of other settings."""

import html
import re

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._notebook import readout
from tests.notebook.front_end import SIZE, FrontEnd, drive, sliding_scene, until


@pytest.fixture
def stills(monkeypatch):
    """The HTML of each update to a still."""
    sent = []
    monkeypatch.setattr(readout, "results", lambda results: "<p>the table and the chart")
    monkeypatch.setattr(
        "gpuexp._notebook.stills.Stills.update", lambda self, pixels, html, text: sent.append(html)
    )
    return sent


async def measure(front):
    front.panel.measure.click()
    await until(lambda: front.panel.progress.value > 0.25 or not front.panel.measure.disabled)
    front.panel.cancel.click()
    assert front.view.results


def outdated(front):
    found = re.search(r"Outdated:</strong> (.*) changed", front.panel.conditions.value)
    assert bool(found) == ("gx-outdated" in front.panel.results._dom_classes)
    return found and found[1]


@drive
async def test_it_names_its_settings_and_is_outdated_while_any_differs(stills):
    front = FrontEnd(sliding_scene(), [gx.ShadingRate("motion", passes="lighting")], time=2)
    await measure(front)
    assert outdated(front) is None

    front.choose("rate", "4x4")
    assert outdated(front) == "the techniques"
    said = html.unescape(front.panel.conditions.value)
    assert "ShadingRate(rate='motion'," in said and "threshold=0.15" in said and "4x4" not in said
    assert "at 2.00 s · 96 \N{MULTIPLICATION SIGN} 64 pixels" in said
    await until(lambda: "Outdated" in stills[-1])

    front.choose("rate", "motion")
    front.panel.view.value, front.panel.mode.value = "normals", "split"  # these are not measured
    assert outdated(front) is None
    front.control("ShadingRate").value = False
    assert outdated(front) == "the techniques"
    front.control("ShadingRate").value = True
    front.drag((10, 10), (30, 20))
    front.panel.time.value = 500
    front.resize(*SIZE, 2)
    assert outdated(front) == "the camera, the time and the size"
    front.panel.reset.click()
    front.panel.time.value = 200
    front.resize(*SIZE)
    assert outdated(front) is None
    front.view.update()
    assert outdated(front) == "the scene"


@drive
async def test_it_is_outdated_by_a_cell_that_edits_a_technique(stills, shell):
    shell.run("@dataclass\nclass Mine:\n  taps: int = 4\n  def apply(self, frame): return frame")
    shell.run("mine = Mine()")
    front = FrontEnd(None, [shell.ev("mine")])
    await measure(front)
    shell.run("unrelated = 1")
    assert outdated(front) is None
    shell.run("mine.taps = 8")
    assert outdated(front) == "the techniques"
    assert "Outdated" in stills[-1] and "Mine(taps=4)" in stills[-1]


PAINT = """
wgsl, level = "vec4f(params.level, 0.0, 0.0, 1.0)", 1.0
class Paint:
    def apply(self, frame):
        shade = "fn shade(pixel: Pixel) -> vec4f { return %s; }" % wgsl
        return frame.add(gx.Pass("paint", shade, params={"level": level}))
"""
GREEN = 'wgsl = "vec4f(0.0, params.level, 0.0, 1.0)"'


@pytest.mark.parametrize("edit", [GREEN, "level = 0.5", "Paint.apply = lambda self, frame: frame"])
@drive
async def test_an_edit_to_what_apply_reads_outdates_it_and_reaches_the_view(stills, shell, edit):
    shell.run(PAINT)
    front = FrontEnd(None, [shell.ev("Paint()")])
    await measure(front)
    before = front.view.image()
    shell.run("unrelated = 1")
    assert outdated(front) is None
    shell.run(edit)
    assert outdated(front) == "the techniques"
    await measure(front)
    assert outdated(front) is None
    shown = await front.rest()
    assert np.array_equal(shown, front.view.results.images["Paint"][..., :3])
    assert not np.array_equal(shown, before[..., :3])


@pytest.mark.parametrize(
    "edit",
    [
        "scene.root.children[0].local.y += 1",
        "scene.camera.local.x += 1",
        "scene.root.children[0].material.color = '#f0f'; scene.update()",
    ],
)
@drive
async def test_a_cell_that_edits_the_scene_outdates_it_and_one_that_draws_it_does_not(
    stills, shell, edit
):
    front = FrontEnd(sliding_scene(), [gx.TemporalAA()], time=2)
    shell.push({"scene": front.scene})
    await measure(front)
    front.panel.time.value = 500
    await front.rest()
    shell.run("gx.render(scene, size=(8, 8), time=7)")
    front.panel.time.value = 200
    assert outdated(front) is None
    shell.run(edit)
    assert outdated(front) == "the scene"


def test_update_shows_an_edit_that_was_made_in_the_same_cell(shell):
    shell.run(PAINT + "view = gx.explore(small_scene(), [Paint()], size=(8, 8))")
    shell.run(GREEN + "; view.update(); image = view.image()")
    assert shell.ev("image")[0, 0].tolist() == [0, 255, 0, 255]


@drive
async def test_a_measurement_that_ends_out_of_sight_reaches_the_still(stills):
    front = FrontEnd(None, [gx.Bundles()], attach=False)
    await measure(front)
    assert "the table and the chart" in stills[-1] and "Measured: Bundles" in stills[-1]
