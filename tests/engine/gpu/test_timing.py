"""Timestamps: what is made of raw ticks, and that real ones are each frame's own.

How long real ones are is for `gpuexp info` and tests/benchmarks/timestamps.py.
"""

import itertools
import math
import weakref

import numpy as np
import pygfx as gfx
import pytest
from wgpu.backends.wgpu_native import GPUComputePassEncoder, GPUDevice

import gpuexp as gx
from gpuexp._engine.drivers import selftest
from gpuexp._engine.gpu import executor, timer
from gpuexp._engine.gpu.device import gpu
from gpuexp._engine.gpu.timer import Queries, times_of
from tests.engine.graph.kit import kernel
from tests.fixtures.workloads import Shade, boxes
from tests.stage import SIZE, box, staged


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


def test_each_frames_times_are_from_new_stamps_and_a_removed_pass_leaves_none(monkeypatch):
    stamps = []
    monkeypatch.setattr(executor, "times_of", lambda *a: stamps.append(a[0]) or times_of(*a))
    with gx.Renderer(boxes(), [Shade("return color;")], size=(48, 32)) as renderer:
        for techniques in [renderer.techniques] * 3 + [[]]:
            renderer.techniques = techniques
            row, passes, own = renderer.draw(), renderer.passes, stamps[-1]
            ms = (own - own[0, 0]) * gpu().tick_ns / 1e6
            assert [each["start_ms"] for each in passes] == pytest.approx(ms[:, 0])
            assert [each["gpu_ms"] for each in passes] == pytest.approx(ms[:, 1] - ms[:, 0])
            assert row["gpu_ms"] == pytest.approx(ms.max())
    assert [each["pass_name"] for each in passes] == ["gbuffer", "lighting", "output"]
    assert [len(each) for each in stamps] == [4, 4, 4, 3]
    assert all(later.min() > earlier.max() for earlier, later in itertools.pairwise(stamps))


def test_a_software_adapters_timed_compute_pass_begins_with_an_empty_dispatch(monkeypatch):
    """Without it, Mesa 22 stamps the pass's beginning after its work."""
    counts, dispatch = [], GPUComputePassEncoder.dispatch_workgroups
    monkeypatch.setattr(
        GPUComputePassEncoder, "dispatch_workgroups", lambda *a: counts.append(a[1]) or dispatch(*a)
    )
    for software, expected in ((True, [False, True] * 2), (False, [True] * 2)):
        monkeypatch.setitem(vars(gpu().info), "software", software)
        counts.clear()
        gx.render(boxes(), size=(48, 32))
        assert list(map(bool, counts)) == expected


@pytest.mark.parametrize(("share", "agrees"), [(0.9, True), (0.003, False), (52, False)])
def test_the_selftest_grows_each_pass_and_sets_its_stamps_against_the_clock(
    monkeypatch, share, agrees
):
    class Planted(gx.Renderer):
        def draw(self):
            wall_ms = self.size[0]
            names = self.frame.pass_names
            self._passes = [{"pass_name": name, "gpu_ms": share * wall_ms} for name in names]
            return {"wall_ms": wall_ms + 7, "sync_ms": 7}

    monkeypatch.setattr(selftest, "Renderer", Planted)
    wall_ms = 512 if share < 0.5 else 64  # A pass that seems short is given longer.
    assert selftest.timestamp_selftest().to_numpy().tolist() == [
        [name, share * wall_ms, wall_ms, agrees] for name in ("compute", "forward")
    ]


def test_the_selftest_times_both_of_its_passes(monkeypatch):
    for name in ("_LONG_ENOUGH_MS", "_LONGEST_MS"):
        monkeypatch.setattr(selftest, name, 0)
    assert selftest.timestamp_selftest()[["gpu_ms", "wall_ms"]].notna().all(axis=None)


@pytest.mark.parametrize("objects", [[], [(0, 0, 50)]], ids=["empty", "behind the camera"])
def test_a_scene_with_nothing_to_see(objects):
    scene = staged(*(box(gfx.MeshPhongMaterial(), at) for at in objects))
    results = gx.compare(scene, {"baseline": [], "batched": [gx.Batching()]}, size=SIZE, trials=3)
    assert not results.images["batched"].any() and not results.frames["draws"].any()
    assert np.isfinite(results.summary()["speedup"]).all()


def test_many_arms_share_a_few_query_sets(monkeypatch):
    """Metal allows 32."""
    alive, counts, create = weakref.WeakSet(), [], GPUDevice.create_query_set

    def counted(self, **options):
        alive.add(made := create(self, **options))
        counts.append(len(alive))
        return made

    gpu()
    monkeypatch.setattr(timer, "_sets", weakref.WeakSet())
    monkeypatch.setattr(GPUDevice, "create_query_set", counted)
    arm = [gx.Compute("k", kernel("<storage, read_write> y: u32", "y += 1u;"), groups=1)]
    arms = {str(number): arm for number in range(16)}
    results = gx.compare(gx.Arrays(y=np.zeros(1, "u4")), arms, trials=1, progress=False)
    assert max(counts) <= 2 and (results.frames["gpu_ms"] > 0).all()


def test_ranges_never_overlap_and_a_reused_one_knows_its_stale_stamps(monkeypatch):
    def places(queries):
        stamps = [queries.writes(span, begins=True, ends=True) for span in range(queries.spans)]
        return {(id(each), at) for each, *pair in map(dict.values, stamps) for at in pair}

    monkeypatch.setattr(timer, "_sets", weakref.WeakSet())
    first, second, long = Queries(2), Queries(3), Queries(2050)
    assert len(places(first) | places(second) | places(long)) == 4110 and len(timer._sets) == 2
    freed, stale = places(first), ticks((1, 2), (3, 4))
    first.exchange(stale)
    del first
    again = Queries(2)
    assert places(again) == freed and (again.exchange(stale) == stale).all()
