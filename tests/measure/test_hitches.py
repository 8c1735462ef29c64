"""Work that recurs every few frames. The GPU does it, and its time is scripted from what it did."""

import itertools
import json
import zipfile
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import gpuexp as gx
from gpuexp._capture import program
from gpuexp._data.meta import ArmSurvey
from gpuexp._engine.drivers import overlap
from gpuexp._engine.drivers.kernels import KernelRenderer
from gpuexp._engine.runtime.analysis import varies_by_itself
from gpuexp._measure import comparison, survey
from gpuexp._measure.targets import rendered
from tests.fixtures.synthetic import machine, make_run
from tests.fixtures.workloads import boxes, heavy

pytestmark = pytest.mark.filterwarnings("ignore:.*times drifted")
QUICK = {"size": (8, 8), "progress": False, "seed": 1}
WGSL = """
@group(0) @binding(0) var<storage, read_write> done: array<u32, 2>;
@compute @workgroup_size(1) fn main() {
    done[0] += select(0u, WORK, COUNTER % PERIOD == 4u % PERIOD);
    done[1] += 1u;
}"""


@dataclass(frozen=True)
class Work:
    """Does `mean` a frame, all of it on one frame in `period`, and adds that to a kept total."""

    mean: int = 1
    period: int = 1
    counter: str = "frame.index"
    history: int = 0

    def apply(self, frame):
        wgsl = WGSL.replace("WORK", f"{self.mean * self.period}u")
        wgsl = wgsl.replace("PERIOD", f"{self.period}u").replace("COUNTER", self.counter)
        done = gx.Buffer("done", dtype="u4", count=2, keep=True)
        frame = frame.add(gx.Compute("work", wgsl, groups=1, bind={"done": done}))
        return frame.with_history(self.history) if self.history else frame


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    """A frame takes 0.1 ms, and 1 ms more for each unit of work that it did."""

    class Scripted(gx.Renderer):
        def _run(self, *arguments, **options):
            before, row = getattr(self, "done", 0), super()._run(*arguments, **options)
            self.done = int(self.read("done")[0]) if "work" in self.frame.pass_names else 0
            ms = max(self.done - before, 0)
            for each in self.passes:
                each["gpu_ms"] = ms + 0.01 if each["pass_name"] == "work" else 0.01
            parts = {"sync_ms": 0.01, "cpu_ms": 0.02, "upload_ms": 0.01, "submit_ms": 0.005}
            return row | parts | {"wall_ms": 0.1 + ms, "gpu_ms": 0.05 + ms}

    monkeypatch.setattr(rendered, "Renderer", Scripted)
    monkeypatch.setattr(comparison, "_WARM_UP_SECONDS", 0)


def words(results):
    return " ".join(repr(results).split())


def speedup(results, arm="b", metric=None):
    return results.summary(metric).loc[arm, "speedup"]


def test_the_true_mean_is_charged_and_the_hitch_is_named(tmp_path):
    gx.compare(boxes(1), {"a": [Work()], "b": [Work(2, 8)]}, budget=0, **QUICK).save(tmp_path / "r")
    results = gx.Results.load(tmp_path / "r")
    assert results.frames["renderer"].nunique() == 4
    assert speedup(results) == pytest.approx(1.1 / 2.1)
    assert speedup(results, metric="work") == pytest.approx(1.01 / 2.01)
    text = words(results)
    assert "taking 91% longer" in text and "b: It has a hitch: one frame in 8 takes 16.1" in text
    assert "against 0.100 ms for the rest. Its mean is 2.10 ms." in text
    assert "loses 1.00 ms on the GPU in work" in text and text.count("hitch") == 1
    labels = [each.get_text() for each in results.plot("passes").axes[0].texts]
    assert [float(each.split()[0]) for each in labels[-2:]] == pytest.approx([1, 2], abs=0.06)

    with zipfile.ZipFile(tmp_path / "r") as old, zipfile.ZipFile(tmp_path / "bad", "w") as new:
        meta = json.loads(old.read("meta.json"))
        meta["runs"][0]["survey"]["b"]["hitches"]["wall_ms"]["period"] = "<b>"
        for name in old.namelist():
            new.writestr(name, json.dumps(meta) if name == "meta.json" else old.read(name))
    with pytest.raises(gx.Error, match=r"damaged.*survey.*period"):
        gx.Results.load(tmp_path / "bad")


@pytest.mark.parametrize(
    ("work", "animate"),
    [(Work(2, 6, "done[1]"), None), (Work(2, 8, history=2), lambda time: None)],
    ids=["a kept counter", "an index that is the animation's time"],
)
def test_whatever_it_follows(work, animate):
    results = gx.compare(boxes(1, animate), {"a": [work], "b": [Work()]}, trials=3, **QUICK)
    assert speedup(results) == pytest.approx(2.1 / 1.1)
    assert f"a: It has a hitch: one frame in {work.period} " in words(results)


def test_frames_in_flight_cover_every_phase(monkeypatch):
    def periods(renderer, time, in_flight, windows):
        (work,), first = renderer.techniques, int(renderer.read("done")[1]) + 1
        rows = overlap.periods(renderer, time, in_flight, windows)
        renderer.done = int(renderer.read("done")[0])
        indices = first + np.arange(4 * windows).reshape(-1, 4)
        costs = (indices % work.period == 4 % work.period).mean(axis=1) * work.mean * work.period
        return [row | {"period_ms": 0.1 + ms} for row, ms in zip(rows, costs, strict=True)]

    monkeypatch.setattr(rendered, "periods", periods)
    results = gx.compare(
        boxes(1), {"a": [Work()], "b": [Work(2, 8)]}, trials=2, in_flight=2, **QUICK
    )
    assert speedup(results) == pytest.approx(1.1 / 2.1)
    assert "It has a hitch in frame time: one frame in 8 takes 16.1 ms" in words(results)


def test_tune_does_not_pick_it():
    over = {"work": [Work(2, 4), Work(1)]}
    options = {"baseline": Work(4), "max_flip": 0.1, "trials": 3, "budget": 3600}
    results = gx.tune(boxes(1), lambda work: work, over=over, **options, **QUICK)
    found = sorted(results.candidates["speedup"])
    assert found == pytest.approx([4.1 / 2.1, 4.1 / 1.1])
    assert speedup(results, "best") == pytest.approx(4.1 / 1.1)


def test_kernels_repeats_do_not_keep_step_with_a_kept_counter(monkeypatch):
    class Scripted(KernelRenderer):
        def calibrate(self, time):
            self.repeats = 7  # With the run for the wall time, a whole cycle.
            return self.repeats

        def draw(self, time=0.0):
            row, (work,) = super().draw(time), self.techniques
            runs = int(self.read("done")[1]) - np.arange(1 + self.repeats, 0, -1)
            ms = 0.1 + (runs % work.period == 4 % work.period) * work.mean * work.period
            self._passes = []
            return row | {"wall_ms": ms[0], "gpu_ms": ms[-self.repeats :].mean()}

    monkeypatch.setattr(rendered, "KernelRenderer", Scripted)
    arms = {"a": [Work()], "b": [Work(2, 8, "done[1]")]}
    results = gx.compare(gx.Arrays(x=np.zeros(1, "u4")), arms, trials=3, progress=False)
    for metric in ("gpu_ms", "wall_ms"):
        assert speedup(results, metric=metric) == pytest.approx(1.1 / 2.1)
    assert [arm["repeats"] for arm in results.meta["kernels"]["arms"].values()] == [7, 6]
    assert "one run in 8 takes 16.1 ms" in words(results)


class Clock:
    """Arms of the user's own, whose draws move it on by what they cost, with seeded noise."""

    def __init__(self, monkeypatch):
        self.now, self.random = 0.0, np.random.default_rng(0)
        for module in (program, survey):
            monkeypatch.setattr(module, "perf_counter", lambda: self.now)

    def arm(self, mean=1, period=1):
        counter = itertools.count()

        def draw(time):
            ms = 0.1 + (next(counter) % period == 4 % period) * mean * period
            self.now += ms / 1000 * self.random.lognormal(0, 0.02)

        return gx.Arm(draw=draw)


@pytest.mark.parametrize("periods", [(1, 2), (1, 64), (7, 64), (60, 1)])
@pytest.mark.parametrize("options", [{"budget": 0}, {"trials": 4}])
def test_a_counter_in_the_users_own_code(monkeypatch, periods, options):
    clock = Clock(monkeypatch)
    arms = {"a": clock.arm(1, periods[0]), "b": clock.arm(2, periods[1])}
    scene = boxes(1, (lambda time: None) if periods[0] == 7 else None)
    results = gx.compare(scene, arms, **options, **QUICK)
    row = results.summary().loc["b"]
    assert row["verdict"] == "slower" and row["speedup"] == pytest.approx(1.1 / 2.1, rel=0.04)
    for period in periods:
        assert (f"one frame in {period} takes" in words(results)) == (period > 1)


def test_a_sweep_at_one_moment_as_the_viewport_measures(monkeypatch):
    clock = Clock(monkeypatch)
    arms = {"a": clock.arm(), "b": clock.arm(2, 8)}
    results = gx.sweep(boxes, arms, over={"count": [1]}, times=[2.5], budget=0, **QUICK)
    assert results.summary()["speedup"].tolist() == pytest.approx([1, 1.1 / 2.1], rel=0.03)


def test_identical_arms_with_a_hitch_get_few_false_verdicts():
    template, random, wrong = make_run({"a": 1, "b": 1}), np.random.default_rng(0), 0
    keys = pd.MultiIndex.from_product(
        [range(6), ["a", "b"], range(8)], names=["trial", "arm", "frame"]
    )
    meta = replace(template.meta, survey={"a": ArmSurvey(67, cycle=8)})
    for _ in range(60):
        costs = [np.roll([16, *[1] * 7], random.integers(8)) for _ in range(12)]
        ms = np.concatenate(costs) * machine(random, len(keys), jitter=0.05, stalls=0.1)
        frames = keys.to_frame(index=False).assign(time=0.0, wall_ms=ms, renderer=0)
        found = replace(template, meta=meta, frames=frames).speedups("wall_ms")[1]
        wrong += not found.low <= 1 <= found.high
    assert wrong <= 3


def test_a_stall_among_hitches_is_still_left_out(monkeypatch):
    clock = Clock(monkeypatch)
    (run,) = gx.compare(boxes(1), {"a": clock.arm(), "b": clock.arm(2, 8)}, trials=4, **QUICK)._runs
    frames = run.frames.copy()
    frames.loc[frames.query("arm == 'b'")["wall_ms"].idxmin(), "wall_ms"] = 300
    assert speedup(gx.Results([replace(run, frames=frames)])) == pytest.approx(1.1 / 2.1, rel=0.03)


def test_frames_too_slow_to_survey_say_so(monkeypatch):
    arms = {"slow": Clock(monkeypatch).arm(2100)}
    text = words(gx.compare(boxes(1), arms, trials=2, **QUICK))
    assert "Only 9 consecutive frames were timed" in text


def test_a_cycle_of_the_animation_is_found_in_ordinary_arms(monkeypatch):
    class Streaming(rendered.Renderer):
        def draw(self, time=0.0):
            ms = 1 + len(self.techniques) + 8 * (next(calls) % 4 == 0)
            return super().draw(time) | {"wall_ms": ms}

    calls = itertools.count()
    monkeypatch.setattr(rendered, "Renderer", Streaming)
    monkeypatch.setattr(survey, "perf_counter", lambda: 0.0)
    scene = boxes(1, lambda time: None)
    results = gx.compare(scene, {"a": [], "b": [gx.Bundles()]}, trials=6, **QUICK)
    assert speedup(results) == pytest.approx(3 / 4)


def test_ordinary_arms_of_a_still_scene_draw_no_more_frames():
    results = gx.compare(boxes(1), {"a": [], "b": [gx.Batching()]}, budget=0, **QUICK)
    assert results.meta["survey"] == {} and set(results.frames["frame"]) == {0}


@pytest.mark.parametrize(
    ("technique", "varies"),
    [
        (gx.ClusteredLights(), False),
        (gx.ShadowCache(), False),
        (heavy("i32(frame.index)"), True),
        (heavy("i32(time)"), True),
        (Work(counter="done[1]"), True),
        (gx.TemporalAA(), True),
    ],
)
def test_which_frames_can_vary(technique, varies):
    with gx.Renderer(boxes(1), [technique], size=(8, 8)) as renderer:
        assert varies_by_itself(renderer.frame) == varies
