"""Timestamps: what is made of raw ticks, and that real ones agree with the wall clock."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._gpu.timer import times_of
from gpuexp._runtime.selftest import timestamp_selftest
from tests.stage import SIZE, ball, box, floor, sheet, staged, sun

BUSY = """
fn shade(pixel: Pixel) -> vec4f {
    var value = pixel.uv.x;
    for (var step = 0.0; step < 4000.0 * read_time(); step += 1.0) {
        value = sin(value + pixel.uv.y) * 3.0;
    }
    return vec4f(value);
}"""


@dataclass(frozen=True)
class BusyWithTime:
    def apply(self, frame):
        return frame.add(gx.Pass("busy", BUSY, reads=["time"]))


def ticks(*pairs):
    return np.array(pairs, np.uint64)


@pytest.mark.parametrize("period", [1, 52, 83])
def test_the_tick_period_does_not_change_the_milliseconds(period):
    nanoseconds = ticks((0, 2), (3, 7)) * (52 * 83 * 1000)
    times = times_of(nanoseconds // period + 2**62, None, period, wall_ms=40)
    assert times.durations.tolist() == pytest.approx([8.632, 17.264])
    assert times.starts.tolist() == pytest.approx([0, 12.948])
    assert times.whole == pytest.approx(30.212)


@pytest.mark.parametrize("bad", [(0, 0), (2500, 2400), (2500, 2500), (2500, 2**63), (0, 2600)])
def test_stamps_that_make_no_sense_are_nan(bad):
    times = times_of(ticks((1000, 2000), bad, (3000, 5000)), None, 1000, wall_ms=5)
    assert times.durations.tolist() == pytest.approx([1, math.nan, 2], nan_ok=True)
    assert times.whole == 4


def test_the_whole_is_nan_without_its_first_or_last_stamp():
    assert math.isnan(times_of(ticks((1000, 2000), (0, 0)), None, 1000, wall_ms=5).whole)


def test_a_stamp_left_from_the_frame_before_is_nan():
    before, now = ticks((100, 200), (300, 400)), ticks((1000, 2000), (300, 400))
    assert np.isnan(times_of(now, before, 1000, wall_ms=5).durations).tolist() == [False, True]


def test_light_and_heavy_frames_alternate_and_a_removed_pass_leaves_no_time():
    with gx.Renderer(staged(box(gfx.MeshPhongMaterial())), [BusyWithTime()], size=(48, 48)) as each:
        times = []
        for time in (0, 1) * 4:
            each.draw(time)
            times += [row["gpu_ms"] for row in each.passes if row["pass_name"] == "busy"]
        assert np.median(times[1::2]) > 5 * np.median(times[::2])
        each.techniques = []
        each.draw(1)
        assert [row["pass_name"] for row in each.passes] == ["gbuffer", "lighting", "output"]


def test_a_heavy_pass_of_either_kind_agrees_with_the_wall_clock():
    # Another process can lengthen the wall time of any one try, but cannot mend a wrong stamp.
    assert any(timestamp_selftest()["agrees"].all() for _ in range(3))


def test_every_pass_keeps_its_work_between_its_stamps():
    """Work that escapes shows as a gap ahead of the pass, as on Mesa 22.3 without the cure."""
    lamp = ball(gfx.MeshStandardMaterial(emissive="#f80"))
    glass = sheet(gfx.MeshStandardMaterial(opacity=0.5, alpha_mode="blend"), (0, 0, 2), scale=3)
    effects = {"fog": gx.Fog(steps=8), "bloom": 1, "motion_blur": 1, "shadow_size": 1024}
    scene = staged(lamp, glass, floor(), lights=[sun(shadow=True)], **effects)
    frames, shares = [], []
    with gx.Renderer(scene, [gx.ShadingRate("2x1")], size=(400, 300)) as renderer:
        for _ in range(8):
            row, passes = renderer.draw(), pd.DataFrame(renderer.passes)
            gap = passes["start_ms"] - (passes["start_ms"] + passes["gpu_ms"]).shift(fill_value=0)
            frames.append(passes.assign(gap=gap))
            assert passes["gpu_ms"].sum() <= row["gpu_ms"] * 1.001 <= row["wall_ms"] * 1.02
            waited = row["wall_ms"] - row["sync_ms"] - row["cpu_ms"]
            shares.append((passes["gpu_ms"].sum() + 1) / waited)
    least = pd.concat(frames).groupby("pass_name")[["gap", "gpu_ms"]].min()
    assert {"shadows", "gbuffer", "lighting", "forward", "volumetrics", "bloom"} < set(least.index)
    assert (least["gap"] < least["gpu_ms"] / 2 + 0.2).all(), least
    assert max(shares) > 0.85


@pytest.mark.parametrize("objects", [[], [(0, 0, 50)]], ids=["empty", "behind the camera"])
def test_a_scene_with_nothing_to_see(objects):
    scene = staged(*(box(gfx.MeshPhongMaterial(), at) for at in objects))
    results = gx.compare(scene, {"baseline": [], "batched": [gx.Batching()]}, size=SIZE, trials=3)
    assert not results.images["batched"].any() and not results.frames["draws"].any()
    assert np.isfinite(results.summary()["speedup"]).all()
