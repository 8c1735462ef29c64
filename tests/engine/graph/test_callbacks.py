"""Callbacks that write buffers, and conditions on passes: work that is done now and then."""

from dataclasses import dataclass

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.commands import Submission
from tests import stage

SIZE = (16, 12)
PAINT = gfx.MeshStandardMaterial()
ADD = """
@group(0) @binding(0) var<storage> steps: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: array<u32>;
@compute @workgroup_size(1) fn main(@builtin(workgroup_id) at: vec3u) {
    total[at.x] += steps[at.x];
}"""
CLOCK = "fn shade(pixel: Pixel) -> vec4f { return vec4f(read_time()); }"
SHOW = "fn shade(pixel: Pixel) -> vec4f { return read_color(pixel.uv) + read_clock(pixel.uv); }"
STEPS = gx.Buffer("steps", np.uint32([1, 1, 1]))
TOTAL = gx.Buffer("total", dtype="u4", count=3, keep=True)


def adding(**options):
    return gx.Compute(
        "add", ADD, **{"bind": {"steps": STEPS, "total": TOTAL}, "groups": 3} | options
    )


@dataclass
class Changed:
    change: object

    def apply(self, frame):
        return self.change(frame)


@dataclass(frozen=True)
class Every:
    frames: int
    name: str = "shadows"

    def apply(self, frame):
        return frame.with_condition(
            self.name, lambda now: now.is_first or now.index % self.frames == 0
        )


def sliding(**options):
    box = stage.box(PAINT)

    def animate(time):
        box.local.x = time

    lights = [stage.sun(shadow=True)]
    return stage.staged(
        stage.floor(), box, lights=lights, shadow_size=32, animate=animate, **options
    )


def times(renderer):
    return {each["pass_name"]: each["gpu_ms"] for each in renderer.passes}


@pytest.mark.parametrize("others", [[], [gx.Culling()], [gx.Batching(), gx.Bundles()]], ids=repr)
def test_shadows_that_are_drawn_every_third_frame(others):
    scene = sliding()
    plain = gx.Renderer(scene, others, size=SIZE)
    with plain, gx.Renderer(scene, [Every(3), *others], size=SIZE) as lazy:
        for index in range(5):
            full, row = plain.draw(index / 4), lazy.draw(index / 4)
            is_drawn = index % 3 == 0
            if is_drawn:
                expected = plain.read("shadow_maps")
            assert np.array_equal(lazy.read("shadow_maps"), expected)
            assert np.array_equal(plain.read("shadow_maps"), expected) == is_drawn
            assert (row["triangles"] == full["triangles"]) == is_drawn
            spent = [ms for name, ms in times(lazy).items() if name.startswith("shadows")]
            assert all(ms > 0 if is_drawn else ms == 0 for ms in spent)
        lazy.size = 20, 12  # In the fifth frame, only `is_first` asks for the pass.
        lazy.draw(1)
        assert times(lazy)["shadows"] > 0


def test_later_passes_read_what_a_skipped_pass_last_wrote():
    clock = gx.Pass("clock", CLOCK, reads=[], writes="clock", when=lambda now: now.index % 2 == 0)
    passes = [clock, gx.Pass("show", SHOW, reads=["color", "clock"])]
    with gx.Renderer(sliding(), passes, size=SIZE) as renderer:
        for time, shown in zip((1, 2, 3, 4), (1, 1, 3, 3), strict=True):
            renderer.draw(time)
            assert (renderer.read("clock") == shown).all()


def test_a_condition_covers_the_kernels_that_wrap_its_pass_in_either_order():
    techniques = [Every(2, "volumetrics"), gx.ShadingRate("2x2", passes=["volumetrics"])]
    for order in (techniques, techniques[::-1]):
        with gx.Renderer(sliding(fog=gx.Fog()), order, size=SIZE) as renderer:
            renderer.draw(0)
            fog = renderer.read("fog")
            renderer.draw(2)
            assert fog.any() and np.array_equal(renderer.read("fog"), fog)
            assert {ms for name, ms in times(renderer).items() if "volumetrics" in name} == {0}


def test_a_skipped_raster_leaves_a_cleared_target_and_counts_nothing():
    wgsl = """
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(i & 1u, i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}
@fragment fn fill() -> @location(0) vec4f { return vec4f(1.0); }"""
    arguments = gx.Buffer("arguments", np.uint32([3, 1, 0, 0]))
    fill = gx.Raster(
        "fill", wgsl, indirect=arguments, targets="out", when=lambda now: now.index != 1
    )
    with gx.Renderer(gx.Arrays(out=gx.Texture("out", size=(4, 4))), [fill]) as renderer:
        for drawn in (1, 0, 1):
            row = renderer.draw()
            assert row["triangles"] == row["draws"] == drawn and (row["gpu_ms"] > 0) == drawn
            assert (renderer.read("out") == drawn).all()


@dataclass(frozen=True)
class Counting:
    """Adds the number of its own calls to one element, in turn."""

    note: str = ""

    def apply(self, frame):
        return frame.on_frame(self.count, writes=STEPS).add(adding())

    def count(self, now):
        now.state["calls"] = calls = now.state.get("calls", 0) + 1
        now.write(STEPS, calls, rows=calls % 3)


def test_each_renderer_has_its_own_state_and_a_rebuild_of_the_same_passes_keeps_it():
    arrays, technique = gx.Arrays(total=TOTAL), Counting()
    with gx.Renderer(arrays, [technique]) as one, gx.Renderer(arrays, [technique]) as other:
        one.draw(), one.draw(), other.draw()
        assert other.read("steps").tolist() == [1, 1, 1]
        one.techniques = [Counting("again")]
        one.draw()
        assert one.read("steps").tolist() == [3, 1, 2] and one.read("total").tolist() == [5, 3, 5]
        one.techniques = [adding()]  # What the callback wrote is gone.
        one.draw()
        assert one.read("total").tolist() == [6, 4, 6]


def test_only_the_rows_that_are_written_are_uploaded():
    big = gx.Buffer("steps", dtype="u4", count=1 << 14)
    uploaded = []
    for rows in ([], [7]):

        def change(frame, rows=rows):
            frame = frame.on_frame(lambda now: now.write("steps", 5, rows), writes=big)
            return frame.add(adding(bind={"total": TOTAL}))

        with gx.Renderer(gx.Arrays(total=TOTAL), [Changed(change)]) as renderer:
            uploaded.append([renderer.draw()["upload_bytes"] for _ in range(2)][1])
    assert uploaded[1] - uploaded[0] == 4


def test_a_callback_can_write_the_arguments_of_a_dispatch():
    counts = gx.Buffer("counts", dtype="u4", count=3)

    def change(frame):
        frame = frame.add(adding(groups=counts))
        return frame.on_frame(lambda now: now.write(counts, (now.index + 1, 1, 1)), writes=counts)

    with gx.Renderer(gx.Arrays(total=TOTAL), [Changed(change)]) as renderer:
        for _ in range(3):
            renderer.draw()
        assert renderer.read("total").tolist() == [3, 2, 1]


def test_a_frame_that_is_not_submitted_starts_the_state_afresh(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with gx.Renderer(gx.Arrays(total=TOTAL), [Counting()]) as renderer:
        renderer.draw(), renderer.draw()
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Submission, "submit", interrupt)
            renderer.draw()
        renderer.draw()
        assert renderer.read("total").tolist() == [3, 3, 4]


@pytest.mark.parametrize("other", [gx.TemporalAA(), gx.Supersample(4)], ids=repr)
def test_the_extra_frames_of_another_technique_do_not_advance_the_state(other):
    with gx.Renderer(sliding(), [Counting(), other], size=(8, 8)) as renderer:
        for index in range(3):
            renderer.draw(index / 60)
        assert renderer.read("total").tolist() == [5, 3, 5]


def test_the_context_describes_the_objects_and_the_camera():
    boxes = [stage.box(PAINT, (x, 0, 0)) for x in (-1, 0, 1)]
    scene, seen = stage.staged(*boxes), []

    def look(now):
        assert np.array_equal(now.transforms[:, :, 3], now.bounds[:, 0])
        seen.append((now.bounds[now.changed, 0, 0].tolist(), now.camera() @ (1, 0, 0, 1)))

    with gx.Renderer(scene, [Changed(lambda frame: frame.on_frame(look))], size=SIZE) as renderer:
        renderer.draw()
        boxes[0].local.x, boxes[2].local.x = -1, 3  # The first is only written again.
        renderer.draw(), renderer.draw()
    assert [sorted(each) for each, _ in seen] == [[-1, 0, 1], [3], []]
    scene.camera.set_view_size(*SIZE)
    clip, expected = seen[0][1], scene.camera.camera_matrix @ (1, 0, 0, 1)
    assert clip[:2] / clip[3] == pytest.approx(expected[:2] / expected[3], abs=1e-5)


def test_a_comparison_charges_a_skipped_pass_nothing():
    arms = {"always": [adding()], "never": [adding(when=lambda now: False)]}
    results = gx.compare(stage.staged(stage.box(PAINT)), arms, size=SIZE, trials=3)
    spent = results.passes.query("pass_name == 'add'").groupby("arm").gpu_ms.max()
    assert spent["always"] > 0 and spent["never"] == 0


def writing(*arguments):
    return lambda frame: frame.on_frame(lambda now: now.write(*arguments), writes=STEPS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.on_frame(lambda: None), "function of one argument"),
        (lambda frame: frame.add(adding(when=True)), "function of one argument"),
        (lambda frame: frame.add(adding(when=lambda now: None)), "must return True or False"),
        (lambda frame: frame.with_condition("shade", bool), "there is no pass 'shade'"),
        (lambda frame: frame.on_frame(id, writes="steps"), "list of gx.Buffer"),
        (lambda frame: frame.on_frame(id, writes=TOTAL).add(adding()), "can only read it"),
        (lambda frame: frame.on_frame(id, writes=gx.Buffer("b", np.uint8([1]))), "multiples of 4"),
        (
            lambda frame: frame.add(gx.Pass("p", CLOCK, reads=[], when=bool)).add(
                gx.Raster(
                    "r", "fn fragment(in: Fragment) -> vec4f { return vec4f(); }", meshes="gbuffer"
                )
            ),
            "'r' then changes that",
        ),
        (
            lambda frame: frame.add(gx.Pass("p", SHOW.replace("clock", "color"), when=bool)),
            "builds on",
        ),
        (writing("total", 1), "not among the writes="),
        (writing(STEPS, [1, 2]), "cannot be written so"),
        (writing(STEPS, 0.5), "holds 0.5"),
        (writing(STEPS, 1, 3), "only 3 elements"),
    ],
)
def test_mistakes_are_named(change, message):
    renderer = gx.Renderer(stage.staged(stage.box(PAINT)), [Changed(change)], size=SIZE)
    with renderer, pytest.raises(gx.Error, match=message):
        renderer.draw()


def test_a_duplicate_of_a_pass_draws_other_transforms_to_another_texture():
    def change(frame):
        like = frame.resources["transforms"]
        first = gx.Buffer("first", dtype=like.dtype, count=like.count)
        frame = frame.on_frame(
            lambda now: now.is_first and now.write(first, now.transforms), writes=first
        )
        (view,) = (frame := frame.with_duplicate("shadows", "frozen")).views("frozen")
        depth = gx.Texture("frozen_map", format="depth32float", size=view.size)
        return frame.with_view(view, depth=depth, transforms=first)

    with gx.Renderer(sliding(), [Changed(change)], size=SIZE) as renderer:
        renderer.draw(0)
        first = renderer.read("shadow_maps")
        renderer.draw(0.5)
        assert np.array_equal(renderer.read("frozen_map"), first)
        assert not np.array_equal(renderer.read("shadow_maps"), first)


def test_a_pass_with_a_condition_is_not_cached():
    frame = gx.Renderer(sliding(), [gx.ShadowCache(), Every(2)], size=SIZE).frame
    assert "a condition" in frame.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame, view: frame.with_view("shadows"), "one of frame.views"),
        (lambda frame, view: frame.with_view(view, only=STEPS), "an earlier on_frame"),
        (
            lambda frame, view: frame.on_frame(id, writes=STEPS).with_view(view, only=STEPS),
            "2 elements",
        ),
        (lambda frame, view: frame.with_view(view, depth=gx.Texture("small")), "must be 32x32"),
        (lambda frame, view: frame.with_duplicate("shadows", "gbuffer"), "already a pass"),
        (lambda frame, view: frame.with_kept("shadows"), "no pass writes 'shadows'"),
        (lambda frame, view: frame.add([adding(), gx.Pass("clock", CLOCK)]), "share its name"),
    ],
)
def test_mistakes_in_changing_a_view_are_named(change, message):
    technique = Changed(lambda frame: change(frame, frame.views("shadows")[0]))
    with pytest.raises(gx.Error, match=message):
        gx.Renderer(sliding(), [technique], size=SIZE).draw()
