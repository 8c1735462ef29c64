"""The live viewport, with a stand-in for the browser."""

import asyncio
import re
import threading
from dataclasses import dataclass

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.device import device_limits
from gpuexp._notebook import presenter, screen
from gpuexp._report.text.wording import number
from tests.notebook.front_end import SIZE, FrontEnd, drive, sliding_scene, small_scene, until
from tests.support import assert_same_image, share_differing


@dataclass(frozen=True)
class Tint:
    red: float = 0.5

    def apply(self, frame):
        wgsl = """fn shade(pixel: Pixel) -> vec4f {
            return read_color(pixel.uv) + vec4f(params.red, 0.0, 0.0, 0.0); }"""
        return frame.add(gx.Pass("tint", wgsl, params={"red": self.red}))


@pytest.fixture
def draws(monkeypatch):
    """Every draw of any renderer, as its class, its size and its thread."""
    made, draw = [], gx.Renderer.draw

    def counted(self, time=0.0):
        made.append((type(self), self.size, threading.get_ident()))
        return draw(self, time)

    monkeypatch.setattr(gx.Renderer, "draw", counted)
    return made


@drive
async def test_it_comes_to_rest_on_the_exact_picture_and_then_draws_nothing(draws):
    front = FrontEnd()
    picture = await front.rest()
    count, frames = len(draws), len(front.frames)
    front.send("pointer_move", 5, 5)
    front.send("pointer_leave")
    await asyncio.sleep(0.3)
    assert (len(draws), len(front.frames)) == (count, frames)
    assert np.array_equal(picture, front.expected())


@drive
async def test_a_switch_changes_the_counters_to_the_renderers_own():
    front = FrontEnd()
    for techniques in ([], [gx.Batching()]):
        front.control("Batching").value = bool(techniques)
        await front.rest()
        with gx.Renderer(front.scene, techniques, size=SIZE) as renderer:
            row = renderer.draw()
        for column in ("draw_calls", "binds", "triangles"):
            assert front.counter(column) == row[column]
    assert front.counter("draw_calls") == 1
    assert front.view.techniques == [gx.Batching()]


@drive
async def test_the_numbers_are_those_of_a_steady_real_frame_in_a_debug_view_too():
    front = FrontEnd(None, [gx.UniformDedup()], on=[])
    await front.rest()
    assert front.counter("uniform_uploads") > 0
    front.control("UniformDedup").value = True
    front.panel.view.value = "overdraw"
    await front.rest()
    assert front.counter("uniform_uploads") == 0
    assert front.counter("draw_calls") == 6
    assert "lighting" in front.panel.passes.value and "debug" not in front.panel.passes.value


def test_a_pass_counts_those_named_under_it():
    view = gx.explore(small_scene(fog=gx.Fog(steps=2)), [gx.ShadingRate("2x2")], size=SIZE)
    rows = view._presenter.drawn.arms[-1].passes
    parts = [row["gpu_ms"] for row in rows if row["pass_name"].startswith("volumetrics")]
    (shown,) = re.findall(r">volumetrics.*?</tr>", view._panel.passes.value, re.S)
    assert len(parts) > 1 and "% shaded" in shown and f">{number(sum(parts))}<" in shown


@drive
async def test_the_divider_parts_the_baseline_from_the_technique_and_moves_with_no_draw(draws):
    front = FrontEnd(None, [Tint()], mode="split")
    baseline, tinted = front.expected(), front.expected([Tint()])
    await front.rest()
    count = len(draws)
    front.drag((48, 10), (24, 10))
    picture = await front.rest()
    assert len(draws) == count
    assert np.array_equal(picture[:15, :21], baseline[:15, :21])
    assert np.array_equal(picture[:, 40:], tinted[:, 40:])
    assert (picture[5, 23:25] == 255).all()
    for end in (-50, 500):
        front.drag((front.view._gestures.divider * 96, 10), (end, 10))
        picture = await front.rest()
        assert np.array_equal(picture[:, 20:70], (tinted if end < 0 else baseline)[:, 20:70])


@drive
async def test_the_difference_is_black_only_where_the_pictures_agree():
    front = FrontEnd(None, [Tint(0.02)], mode="difference")
    picture = await front.rest()
    errors = np.abs(front.expected().astype(int) - front.expected([Tint(0.02)])).max(axis=-1)
    assert np.array_equal(picture.max(axis=-1) > 10, errors > 0)
    assert f"by up to {errors.max()} of 255" in front.panel.overlay.value
    front.control("red").value = 0
    assert (await front.rest()).max() < 10
    assert "The same as the baseline" in front.panel.overlay.value


@drive
async def test_play_pause_and_scrub():
    front = FrontEnd(sliding_scene(), time=2)
    assert np.array_equal(await front.rest(), front.expected(time=2))
    front.panel.time.value = 990  # thousandths of its 10 s
    assert np.array_equal(await front.rest(), front.expected(time=9.9))
    front.panel.play.value = True
    await until(lambda: 0 < front.panel.time.value < 900)  # it has looped
    front.panel.play.value = False
    time = front.view._timeline.time
    assert np.array_equal(await front.rest(), front.expected(time=time))
    assert (front.panel.clock.value, front.panel.time.value) == (
        f"{time:.2f} s",
        round(time / 0.01),
    )


@drive
async def test_a_slow_adapter_drags_at_a_lower_resolution(monkeypatch):
    monkeypatch.setattr(screen, "_DRAFT_MS", 1e-6)
    front = FrontEnd()
    await front.rest()
    front.send("pointer_down", 10, 10)
    front.send("pointer_move", 40, 10)
    await until(lambda: front.frames[-1][1].shape == (16, 24, 3))
    await asyncio.sleep(0.25)
    front.send("pointer_move", 50, 10)
    await until(lambda: "24 \N{MULTIPLICATION SIGN} 16 physical" in front.panel.counters.value)
    assert "reduced while moving" in front.panel.counters.value
    front.send("pointer_up", 50, 10)
    assert (await front.rest()).shape == (64, 96, 3)
    assert "reduced" not in front.panel.counters.value


@drive
async def test_a_fast_adapter_drags_at_full_size(monkeypatch, draws):
    monkeypatch.setattr(screen, "_DRAFT_MS", 1e9)
    front = FrontEnd()
    before = await front.rest()
    front.drag((10, 10), (60, 20))
    assert share_differing(await front.rest(), before) > 0.05
    assert {size for _, size, _ in draws} == {SIZE}


@drive
async def test_it_waits_for_a_browser_that_lags_or_hides(draws):
    front = FrontEnd(sliding_scene())
    await front.rest()
    front.confirms, frames = False, len(front.frames)
    front.panel.play.value = True
    await until(lambda: len(front.frames) == frames + 2)
    await asyncio.sleep(0.2)
    assert len(front.frames) == frames + 2

    front.confirms, front.canvas._has_visible_views, count = True, False, len(draws)
    front.canvas._frame_feedback = {"index": front.canvas.sent, "timestamp": 0, "localtime": 0}
    await asyncio.sleep(0.2)
    assert len(draws) == count
    front.canvas._has_visible_views = True
    await until(lambda: len(front.frames) > frames + 4)


@drive
async def test_a_hidden_viewport_frees_its_renderers_and_comes_back(monkeypatch):
    monkeypatch.setattr(presenter, "_RELEASE_SECONDS", 0.01)
    front = FrontEnd()
    await front.rest()
    front.canvas._has_visible_views = False
    await until(lambda: not front.view._presenter._painter._lanes)
    front.canvas._has_visible_views = True
    front.control("Batching").value = True
    assert_same_image(await front.rest(), front.expected())


@drive
async def test_messages_from_another_thread_wait_for_the_running_cell(draws):
    """JupyterLab delivers them on a subshell's thread."""
    front = FrontEnd()
    await front.rest()
    count = len(draws)

    def user():
        front.drag((10, 10), (60, 20))
        front.control("Batching").value = True

    thread = threading.Thread(target=user)
    thread.start()
    thread.join()
    assert len(draws) == count and not front.view.techniques and not front.scene.camera.children
    await front.rest()
    assert front.view.techniques == [gx.Batching()]
    assert {thread for *_, thread in draws} == {threading.get_ident()}


@drive
async def test_a_draw_before_the_first_resize_and_sizes_of_nothing_and_one():
    front = FrontEnd(attach=False, mode="split")
    front.canvas._has_visible_views = True
    front.drag((10, 10), (20, 10))
    assert (await front.rest()).shape == (64, 96, 3)
    for size in ((0, 0), (0, 30)):
        front.resize(*size)
    assert front.view.image().shape == (64, 96, 4)
    front.resize(1, 1)
    front.drag((0, 0), (1, 1), button=2)
    assert (await front.rest()).shape == (1, 1, 3)
    assert "gx-error" not in front.panel.messages.value


@drive
async def test_a_canvas_larger_than_the_largest_texture_is_clamped_and_says_so():
    side = device_limits().texture_side
    front = FrontEnd()
    front.resize(2 * side, 4)
    assert (await front.rest()).shape == (2, side, 3)
    assert "clamped" in front.panel.messages.value and "gx-error" not in front.panel.messages.value
    front.resize(*SIZE)
    await front.rest()
    assert front.panel.messages.value == ""
    width, height = screen.Screen.fitting((8000, 8000), (8000, 8000), 16384).size
    assert width == height and width * height <= 5120 * 2880


@drive
async def test_each_pixel_ratio_is_sharp_and_the_timings_state_physical_pixels():
    label = gx.Card(4, 4, 80, 40, fill="#246", radius=6, text="Sharp", font_size=18)
    front = FrontEnd(small_scene(overlay=label))
    for ratio, size in ((1, (96, 64)), (1.25, (120, 80)), (2, (192, 128))):
        front.resize(*SIZE, ratio)
        assert np.array_equal(await front.rest(), front.expected(size=size, pixel_ratio=ratio))
        assert "{} \N{MULTIPLICATION SIGN} {} physical".format(*size) in front.panel.counters.value


@dataclass(frozen=True)
class Faulty:
    wgsl: bool = False
    python: bool = False

    def apply(self, frame):
        if self.python:
            raise RuntimeError("<b>oops</b>")
        body = "return missing;" if self.wgsl else "return vec4f(1.0);"
        return frame.add(gx.Pass("mine", f"fn shade(pixel: Pixel) -> vec4f {{\n{body}\n}}"))


@drive
async def test_errors_show_beside_the_viewport_until_they_are_mended():
    front = FrontEnd(None, [Faulty()])
    await front.rest()
    for field, said in (("wgsl", "return missing;"), ("python", "&lt;b&gt;oops&lt;/b&gt;")):
        front.control(field).value = True
        await until(lambda: "gx-error" in front.panel.messages.value)
        assert said in front.panel.messages.value
        assert "_notebook" not in front.panel.messages.value
        front.control(field).value = False
        assert (await front.rest()).min() == 255
        assert front.panel.messages.value == ""


@drive
async def test_an_error_in_animate_stops_the_playing():
    def animate(time):
        if time > 0.05:
            raise ValueError("too late")

    front = FrontEnd(small_scene(animate=animate))
    front.panel.play.value = True
    await until(lambda: "too late" in front.panel.messages.value)
    front.panel.time.value = 1
    await front.rest()
    assert front.panel.messages.value == "" and not front.panel.play.value


@drive
async def test_update_shows_edits_or_another_scene():
    front = FrontEnd()
    await front.rest()
    front.scene.root.children[0].material.color = "#f0f"
    front.view.update()
    assert np.array_equal(await front.rest(), front.expected())
    front.panel.view.value = "normals"
    front.scene = gx.Scene(gx.Card(0, 0, 50, 50, fill="#0f0"))
    front.view.update(front.scene)
    assert np.array_equal(await front.rest(), front.expected())
    assert [value for _, value in front.panel.view.options] == ["picture", "texture:image"]
    assert front.panel.view.value == "picture"
    front.drag((10, 10), (30, 30))
    front.send("wheel", dy=100)
    assert front.panel.messages.value == ""


@drive
async def test_a_slider_of_the_notebooks_own_keeps_the_view():
    def lit(power):
        return small_scene(lights=[gfx.AmbientLight("#fff", power)])

    front = FrontEnd(lit(1))
    front.view.add_slider("power", lit, range=(0, 3), value=1)
    front.drag((10, 10), (90, 20))
    before = await front.rest()
    slider = front.panel.sliders.children[0]
    slider.value = 3
    assert (await front.rest()).mean() > before.mean() * 1.2
    assert "# with power at 3" in front.view.code
    slider.value = 1
    assert np.array_equal(await front.rest(), before)
    with pytest.raises(gx.Error, match="from 0"):
        front.view.add_slider("power", lit, range=(0, 3), value=7)


@drive
async def test_measure_compares_the_present_view_with_nothing_else_drawing(draws):
    front, other = FrontEnd(sliding_scene(), [Tint()], time=3), FrontEnd(sliding_scene())
    other.panel.play.value = True
    front.drag((10, 10), (60, 20))
    picture = await front.rest()
    front.panel.measure.click()
    start, frames = len(draws), len(other.frames)
    front.control("red").value = 0.25
    front.drag((10, 10), (60, 20))
    await until(lambda: front.panel.progress.value > 0.25)
    assert front.view.techniques == [Tint()] and other.panel.measure.disabled
    assert {kind for kind, *_ in draws[start:]} == {gx.Renderer} and len(other.frames) == frames
    front.panel.cancel.click()

    results = front.view.results
    assert list(results.summary().index) == ["baseline", "Tint"]
    assert results.meta["size"] == list(SIZE) and results.meta["stopped"] == "interrupted"
    assert np.array_equal(results.images["Tint"][..., :3], picture)
    assert 'class="bars"' in front.panel.results.value
    assert "<table" in front.panel.results.value
    assert front.view.techniques == [Tint(0.25)]  # the change was kept for afterwards
    await until(lambda: len(other.frames) > frames)


@drive
async def test_a_measurement_that_is_cancelled_at_once_or_fails_leaves_a_working_viewport():
    front = FrontEnd(None, [Faulty()])
    front.panel.measure.click()
    front.panel.cancel.click()
    await front.rest()
    assert "Nothing was measured" in front.panel.messages.value
    front.control("python").value = True
    front.panel.measure.click()
    await until(lambda: not front.panel.measure.disabled)
    assert "oops" in front.panel.messages.value and front.view.results is None
    front.control("python").value = False
    await front.rest()
    assert front.panel.messages.value == ""


@drive
async def test_a_cell_that_runs_ends_the_measurement(monkeypatch):
    front = FrontEnd()
    front.panel.measure.click()
    monkeypatch.setattr("gpuexp._notebook.kernel.cells_run", lambda: 99)
    await until(lambda: not front.panel.measure.disabled)
    assert front.view.results is None


@drive
async def test_a_centre_follows_the_pointer_where_it_matters():
    rate = gx.ShadingRate("foveated", passes="lighting")
    front = FrontEnd(None, [rate])
    front.send("pointer_move", 24, 48)
    moved = gx.ShadingRate("foveated", passes="lighting", center=(0.25, 0.75))
    assert front.view.techniques == [moved]
    assert np.array_equal(await front.rest(), front.expected([moved]))
    front.send("pointer_leave")
    assert front.view.techniques == [rate]
    front.choose("rate", "2x2")
    front.send("pointer_move", 24, 48)
    assert front.view.techniques[0].center == (0.5, 0.5)


@drive
async def test_calls_and_indirect_draws_are_told_apart():
    front = FrontEnd(None, [gx.Batching(), gx.Culling()], on=[gx.Batching()])
    assert front.counter("draw_calls") == 1 and "Indirect" not in front.panel.counters.value
    front.control("Culling", 1).value = True
    front.view.image()
    with gx.Renderer(front.scene, front.view.techniques, size=SIZE) as renderer:
        renderer.draw()
        draws = renderer.draw()["draws"]
    assert front.counter("indirect_draws") == draws > 2
    assert front.counter("draw_calls") == 2  # a multi-draw for each of culling's two phases


def said_at_switches(front):
    return [each.children[-1].value for each in front.panel.switches.children]


@drive
async def test_a_conflict_shows_at_the_switch_that_is_not_applied():
    front = FrontEnd(None, [gx.TemporalAA(), gx.Supersample()], on=[gx.Supersample()])
    await front.rest()
    front.control("TemporalAA").value = True
    await until(lambda: any(said_at_switches(front)))
    temporal, supersample = said_at_switches(front)
    assert "Not applied" in temporal and "Supersample" in temporal and not supersample
    assert "An earlier picture" in front.panel.overlay.value
    front.control("Supersample", 1).value = False
    await front.rest()
    assert not any(said_at_switches(front)) and "earlier" not in front.panel.overlay.value


@dataclass(frozen=True)
class Even:
    taps: int = 2

    def __post_init__(self):
        if self.taps % 2:
            raise gx.Error("taps must be even")

    def apply(self, frame):
        return frame


@drive
async def test_a_refused_value_is_explained_at_its_switch():
    front = FrontEnd(None, [gx.Bundles(), Even()])
    front.control("taps", 1).value = 3
    assert ["must be even" in each for each in said_at_switches(front)] == [False, True]
    front.control("taps", 1).value = 4
    await front.rest()
    assert not any(said_at_switches(front))


@drive
async def test_the_busy_sign_is_sent_ahead_of_work_that_blocks_the_kernel(monkeypatch):
    def is_busy():
        return front.panel.busy.layout.display != "none"

    front, seen = FrontEnd(None, [Tint()], on=[]), []
    front.view.add_slider("power", lambda _: seen.append(is_busy()), range=(0, 3), value=1)
    await front.rest()
    adopt = gx.Renderer._adopt  # which compiles the pipelines
    monkeypatch.setattr(gx.Renderer, "_adopt", lambda *a: seen.append(is_busy()) or adopt(*a))
    for control, value in (front.control("Tint"), True), (front.panel.sliders.children[0], 2):
        assert not is_busy()
        seen.clear()
        control.value = value
        await front.rest()
        assert seen and all(seen) and not is_busy()
