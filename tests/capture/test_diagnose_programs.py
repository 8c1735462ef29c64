"""`diagnose` on programs, and its advice in pygfx's own terms."""

import time
from collections import Counter

import numpy as np
import pygfx
import pytest
import wgpu

import gpuexp as gx
from gpuexp._capture import hooks
from gpuexp._capture.experiments import FewerPixels
from gpuexp._capture.pygfx_experiments import PygfxFrames
from gpuexp._measure.diagnose import pygfx_advice
from gpuexp._measure.diagnose.programs import ProgramSubject
from gpuexp._measure.diagnose.subject import Experiment
from gpuexp._measure.options import Options
from gpuexp._measure.targets.lineup import Lineup
from tests import stage
from tests.benchmarks.planted.parts import Plain, program
from tests.capture.programs import Bare, Boxes

pytestmark = pytest.mark.filterwarnings("ignore:Frame times drifted")

QUICK = {"progress": False, "seed": 1, "trials": 1}


def picture(boxes):
    return np.array(boxes.canvas.draw()).astype(int)


def test_a_plain_program_has_its_costly_draw_and_pipeline_named():
    plain = Plain((128, 128), small_draws=20)
    plain.draws.insert(7, (plain.pipeline("sky", side=4.0, rounds=1000), 3, 0))
    found = gx.diagnose(plain, budget=3, **QUICK)
    firsts = found.costs.groupby("kind")["name"].first()
    assert found.bound == "shading" and firsts["pass"] == "main"
    assert firsts["object"].startswith("draw of 'sky' in main at parts.py:")
    assert firsts["material"] == "pipeline 'sky'"
    assert found.techniques == [] and "Suggested, not measured" in str(found)


def test_fewer_pixels_shrinks_the_viewport_and_the_scissor():
    bare = Bare(size=32)

    def draw(encoder):
        render_pass = bare.begin(encoder)
        render_pass.set_scissor_rect(8, 0, width=24, height=16)
        render_pass.draw(3)
        render_pass.end()

    with hooks.intercepting(FewerPixels()):
        bare.submit(draw)
    expected = np.zeros((32, 32), bool)
    expected[:4, 2:8] = True
    assert np.array_equal(bare.image()[..., 2] > 0, expected)


def test_the_advice_for_pygfx_is_measured_and_keeps_what_moves_moving():
    boxes = Boxes(150, pixel_scale=1, ppaa="none")
    mover = boxes.meshes[5]

    def draw(time):
        mover.local.z = time
        boxes.render()

    before = [list(boxes.scene.iter()), picture(boxes)]
    found = gx.diagnose(draw, budget=60, **QUICK | {"trials": 8})
    assert found.bound == "cpu" and found.summary().verdict.iloc[-1] == "faster", (
        f"{found}\n{found.fixes.T}"
    )
    assert "149 meshes into 1" in found.fixes.fix[0] and found.fixes.outcome[0] == "recommended"
    assert found.summary().flicker.isna().all() and "compared in 2" not in found._repr_html_()
    mover.local.z = 0
    assert list(boxes.scene.iter()) == before[0] and np.array_equal(picture(boxes), before[1])

    exec(found.code, {"boxes": boxes})
    assert len(boxes.scene.children) == 4 and mover.parent is boxes.scene
    assert np.mean(picture(boxes) != before[1]) < 0.01


def test_an_object_goes_with_its_updates_and_with_the_nodes_that_only_it_needs(monkeypatch):
    bar, bone = stage.bending_bar(pygfx.MeshBasicMaterial())
    box, rider = stage.box(bar.material), stage.box(pygfx.MeshBasicMaterial())
    own, shared = pygfx.Group().add(bar), pygfx.Group().add(box.add(rider))

    def move():
        bone.local.euler_z += 0.01

    arm = gx.Arm(draw=program([own, shared], (16, 16), each_frame=move))
    subject = ProgramSubject(Lineup(None, {"baseline": arm}, Options(seed=1)))
    list(subject.open())
    items = {
        (x.kind, node): x for each in subject.items().values() for x in each for node in x.members
    }
    assert items["material", bar].uploads == items["object", bar].uploads > 0

    updates, update = Counter(), pygfx.WorldObject._update_object
    counted = lambda node: updates.update([node]) or update(node)  # noqa: E731
    monkeypatch.setattr(pygfx.WorldObject, "_update_object", counted)
    subject.draw(Experiment(left_out=frozenset([bar, box])), 0)
    assert [updates[each] for each in (bar, bone, own, box, shared, rider)] == [0, 0, 0, 0, 1, 1]
    subject.draw(Experiment(), 0)
    assert [updates[each] for each in (bar, bone, own, box, shared, rider)] == [1, 1, 1, 1, 2, 2]


def test_an_object_that_is_slow_to_update_comes_first():
    class Slow(pygfx.Mesh):
        def _update_object(self):
            time.sleep(0.04)
            super()._update_object()

    slow = stage.box(pygfx.MeshBasicMaterial(), kind=Slow)
    others = [stage.box(slow.material) for _ in range(2)]
    found = gx.diagnose(program([*others, slow], (16, 16)), budget=0, **QUICK)
    first = found.costs.query("kind == 'object'").iloc[0]
    assert first["name"] == "Slow" and first.ms > 20


def watched(boxes, each_frame=lambda: None):
    frames = PygfxFrames()
    picture(boxes)
    for _ in range(3):
        frames.next_frame()
        with hooks.intercepting(frames):
            each_frame()
            picture(boxes)
    return {fix.name: fix for fix in pygfx_advice.fixes_for(frames, 0)}


def test_each_fix_when_pasted_draws_what_was_measured():
    def make():
        boxes = Boxes(12, material=pygfx.MeshPhongMaterial)
        for at, mesh in enumerate(boxes.meshes[:11]):
            mesh.local.euler_y, mesh.local.scale_x = at / 5, 1 + at / 20
        far, dark = pygfx.PointLight(distance=1), pygfx.PointLight(intensity=0)
        far.local.z = 50
        boxes.scene.add(far, dark).local.x = 0.3
        return boxes

    names = list(watched(make()))
    assert names == [
        "pixel_scale = 1",
        'ppaa = "none"',
        "hide 2 unused lights",
        "instance 12 meshes into 1",
        "merge 12 meshes into 1",
    ]
    for name in names:
        fix, before = watched(boxes := make())[name], picture(boxes)
        with fix.change.applied():
            measured = picture(boxes)
        assert np.array_equal(picture(boxes), before)
        own = {"my_renderer": boxes.renderer, "world": boxes.scene}
        exec(pygfx_advice.code_for([fix], own), own)
        assert np.array_equal(picture(boxes), measured)
        assert (np.mean(abs(measured - before) > 2) > 0.01) == ("=" in name)


def test_only_updates_that_never_change_are_called_redundant():
    boxes = Boxes(2, pixel_scale=1, ppaa="none")
    positions = boxes.meshes[0].geometry.positions

    def wobble():
        positions.data[0] += 0.01
        positions.update_full()

    assert not watched(boxes, wobble)
    (name,) = watched(boxes, lambda: positions.update_full())
    assert name.startswith("skip unchanged updates at test_diagnose_programs.py:")


@pytest.mark.parametrize("ending", [KeyboardInterrupt, RuntimeError])
def test_an_end_in_the_middle_of_an_experiment_leaves_the_program_as_it_was(ending):
    boxes = Boxes(3)
    renderer, before = boxes.renderer, picture(boxes)
    settings = renderer.pixel_scale, renderer.ppaa, renderer.effect_passes
    methods = dict(vars(wgpu.backends.wgpu_native.GPURenderPassEncoder))

    def draw(time):
        boxes.render()
        if (renderer.pixel_scale, renderer.ppaa) != settings[:2]:
            raise ending

    if ending is KeyboardInterrupt:
        with pytest.warns(UserWarning, match="Interrupted"):
            found = gx.diagnose(draw, budget=0.5, **QUICK)
    else:
        with pytest.raises(RuntimeError) as caught:
            gx.diagnose(draw, budget=0.5, **QUICK)
        found = caught.value.results
    assert found.shares.ms.sum() > 0 and len(found.costs)
    assert (renderer.pixel_scale, renderer.ppaa, renderer.effect_passes) == settings
    assert dict(vars(wgpu.backends.wgpu_native.GPURenderPassEncoder)) == methods
    assert np.array_equal(picture(boxes), before)


def test_a_fastplotlib_figure_has_its_graphic_named_and_its_renderer_found():
    fastplotlib = pytest.importorskip("fastplotlib")
    figure = fastplotlib.Figure(size=(120, 100), canvas="offscreen")
    points = np.random.default_rng(0).random((8_000, 2), np.float32)
    figure[0, 0].add_scatter(points, name="cells")
    figure[0, 0].add_line(points[:2], name="trend")
    found = gx.diagnose(figure, budget=0, **QUICK)
    assert found.costs.query("kind == 'object'")["name"].iloc[0] == "ScatterGraphic 'cells'"
    frames, figure.renderer.pixel_scale = PygfxFrames(), 2
    frames.renders = [(figure.renderer, figure[0, 0].scene, None, {})]
    code = pygfx_advice.code_for(pygfx_advice.fixes_for(frames, 0)[:1], {"figure": figure})
    assert code == "figure.renderer.pixel_scale = 1\n"
