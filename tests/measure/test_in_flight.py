"""Throughput with frames overlapped. What concerns time runs on a simulated clock and GPU."""

import itertools
import re
import signal
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import gpuexp as gx
from gpuexp._cli import main
from gpuexp._engine.drivers import overlap
from gpuexp._engine.gpu import waiting
from gpuexp._engine.gpu.executor import Executor
from gpuexp._measure.survey import Survey
from tests.fixtures.synthetic import make_run_of_parts
from tests.fixtures.workloads import SIZE, boxes, heavy

PERIODS = ["period_ms", "period_cpu_ms", "period_gpu_ms"]
QUICK = {"size": SIZE, "progress": False, "seed": 1}


class Machine:
    """A CPU and a GPU whose frames cost what they are told to, in turn."""

    def __init__(self, cpu, gpu):
        self.cpu, self.gpu = itertools.cycle(cpu), itertools.cycle(gpu)
        self.now, self.ends, self.most = 0.0, [0.0], 0

    def submit(self, index):
        self.most = max(self.most, 1 + sum(end > self.now for end in self.ends))
        self.now += next(self.cpu)
        self.ends.append(end := max(self.now, self.ends[-1]) + next(self.gpu))
        return lambda: setattr(self, "now", max(self.now, end))

    def windows(self, monkeypatch, in_flight):
        monkeypatch.setattr(overlap, "perf_counter", lambda: self.now)
        found = overlap.pace(self.submit, in_flight, 3)
        return np.array([[each.seconds, each.waiting] for each in found]) / len(found[0].frames)


@pytest.mark.parametrize("in_flight", [2, 3, 8])
@pytest.mark.parametrize(("cpu", "gpu"), [(5, 1), (1, 5), (4, 4), (4, 4.1), (4.1, 4)])
def test_the_period_is_the_larger_cost_however_slowly_the_queue_fills(
    monkeypatch, in_flight, cpu, gpu
):
    machine = Machine([cpu], [gpu])
    period, waiting = machine.windows(monkeypatch, in_flight).T
    assert period == pytest.approx([max(cpu, gpu)] * 3)
    assert period - waiting == pytest.approx([cpu] * 3)
    assert machine.most == in_flight or (gpu < 2 * cpu and machine.most < in_flight)


def test_a_cost_of_every_fourth_frame_counts_and_a_deeper_queue_hides_it(monkeypatch):
    shallow, deep = (Machine([3], [1, 1, 1, 7]).windows(monkeypatch, n)[:, 0] for n in (2, 4))
    assert shallow == pytest.approx([(3 + 3 + 3 + 7) / 4] * 3)
    assert (deep >= 3).all() and (deep < 3.4).all()


def sliding():
    scene = boxes()
    scene.animate = lambda time: setattr(scene.root.children[1].local, "y", np.sin(9 * time))
    scene.duration = 1
    return scene


ARMS = {
    "culled": [gx.Culling()],  # whose triangles the GPU counts
    "temporal": [gx.TemporalAA()],
    "sampled": [gx.Supersample(2)],
}


@pytest.fixture(scope="module")
def both():
    options = QUICK | {"trials": 2, "times": [0.5]}
    with mock.patch.object(
        Survey, "of_arms", return_value=[]
    ):  # Its length depends on the machine.
        return [gx.compare(sliding(), ARMS, in_flight=count, **options) for count in (1, 2)]


def test_it_adds_its_own_times_and_changes_no_picture_or_counter(both):
    alone, overlapped = both
    assert set(overlapped.frames) - set(alone.frames) == set(PERIODS)
    assert (overlapped.frames[[*PERIODS, "wall_ms"]] > 0).all(axis=None)
    for name in ("frames", "passes"):
        counted = [column for column in getattr(alone, name) if not column.endswith("_ms")]
        pd.testing.assert_frame_equal(*(getattr(each, name)[counted] for each in both))
    for arm in ARMS:
        assert np.array_equal(alone.images[arm], overlapped.images[arm])
    assert [each.meta["metric"] for each in both] == ["wall_ms", "period_ms"]
    assert "in flight" not in repr(alone)
    text = " ".join(repr(overlapped).split())
    endings = ["."] if gx.adapter_info().software else [", bound by the", ": the CPU is busy"]
    assert "Frame period ·" in text and "latency" in text
    assert any(f"frames a second{each}" in text for each in endings)


@pytest.mark.parametrize("arm", ARMS)
def test_overlapped_frames_are_those_drawn_alone_with_no_history_warm_up(arm, monkeypatch):
    events, submit, wait = [], Executor.submit, waiting.Fence.wait
    with gx.Renderer(sliding(), ARMS[arm], size=SIZE) as renderer:
        for frame in range(7):
            renderer.draw(frame / 60)
        expected = renderer.image()
        renderer.draw(0)
        monkeypatch.setattr(
            Executor, "submit", lambda *a, **k: events.append("s") or submit(*a, **k)
        )
        monkeypatch.setattr(waiting.Fence, "wait", lambda self: events.append("w") or wait(self))
        overlap.periods(renderer, 1 / 60, 2, 1)
        assert np.array_equal(renderer.image(), expected)
    frame = "s" * (4 if arm == "sampled" else 1)
    assert "".join(events) == frame + (frame + "w") * 5


def test_a_file_keeps_it_and_opens_beside_one_without(both, tmp_path):
    for name, each in zip(("alone", "overlapped"), both, strict=True):
        each.save(tmp_path / name)
    assert repr(gx.Results.load(tmp_path / "overlapped")) == repr(both[1])
    mixed = gx.Results.load(tmp_path / "overlapped", tmp_path / "alone")
    assert mixed.summary("period_ms")["median_ms"].notna().tolist() == [True] * 3 + [False] * 3
    assert "(1 in flight)" in repr(mixed) and "Frame time ·" in repr(mixed)
    remarks = both[1].diff(both[0], "wall_ms").attrs["remarks"]
    assert "in_flight went from 1 to 2." in remarks

    (run,) = both[1]._runs
    gx.Results([replace(run, frames=run.frames.drop(columns="period_ms"))]).save(tmp_path / "cut")
    with pytest.raises(gx.Error, match="lacks the column period_ms"):
        gx.Results.load(tmp_path / "cut")


def made_up(*, timestamps=True):
    """Saving CPU time shortens the latency, but the GPU bounds the throughput."""
    parts = {"sync": 1, "uploads": 1, "waiting": 0, "lighting": 10}
    costs = {"baseline": 6, "fewer calls": 1, "more calls": 18}
    arms = {arm: parts | {"calls": calls} for arm, calls in costs.items()}
    run = make_run_of_parts(arms, noise=0.002, in_flight=2, metric="period_ms")
    cpu, gpu = run.frames["sync_ms"] + run.frames["cpu_ms"], run.frames["gpu_ms"]
    times = dict(
        zip(PERIODS, [np.maximum(cpu, gpu), cpu, gpu if timestamps else np.nan], strict=True)
    )
    return gx.Results([replace(run, frames=run.frames.assign(**times))])


def test_the_verdict_is_on_throughput_and_says_what_bounds_it():
    results = made_up()
    assert results.summary("period_ms")["verdict"].tolist() == ["same", "same", "slower"]
    assert results.summary("wall_ms")["verdict"].tolist() == ["same", "faster", "slower"]
    text = " ".join(repr(results).split())
    assert text.startswith("No arm makes the frame faster.") and "fewer calls same" in text
    assert "a second, bound by the GPU: the CPU is busy 30% of the time, and the GPU 100%." in text
    assert "draws 50.0 frames a second, bound by the CPU: the CPU is busy 100%" in text
    assert "In a frame drawn alone it saves 5.00 ms in calls from Python" in text
    text = " ".join(repr(made_up(timestamps=False)).split())
    assert "bound by the GPU: the CPU is busy 30% of the time. " in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"in_flight": 0}, "in_flight must be a whole number from 1 to 8"),
        ({"in_flight": True}, "in_flight must be a whole number"),
        ({"metric": "period_ms"}, "give in_flight=2"),
        ({"in_flight": 2, "arms": {"mine": gx.Arm(draw=print)}}, "arm 'mine' waits for the GPU"),
        ({"in_flight": 2, "scene": gx.Arrays(x=np.zeros(1, "u4"))}, "not for kernels"),
    ],
)
def test_what_cannot_overlap_is_refused(options, message):
    with pytest.raises(gx.Error, match=message):
        gx.compare(**{"scene": boxes(), "arms": {"baseline": []}} | options)


def test_an_interrupt_with_frames_in_flight_keeps_whole_trials_and_leaves_none_behind(monkeypatch):
    pace, turns = overlap.pace, itertools.count()

    def interrupted(submit, in_flight, windows):
        is_last = windows == 3 and next(turns) == 3  # the second arm of the second trial

        def then_interrupt(index):
            wait = submit(index)
            if is_last and index == 4:
                signal.raise_signal(signal.SIGINT)
            return wait

        return pace(then_interrupt, in_flight, windows)

    monkeypatch.setattr(overlap, "pace", interrupted)
    arms = {"baseline": [], "heavy": [heavy(200)]}
    with pytest.warns(UserWarning, match=r"Interrupted; the finished trials \(1\)"):
        results = gx.compare(boxes(), arms, trials=5, in_flight=3, **QUICK)
    assert len(results.frames) == 6 and results.frames["period_ms"].notna().all()
    assert not waiting._unfinished


def test_a_sweep_and_the_command_line_pass_it_on(tmp_path, capsys):
    options = QUICK | {"over": {"count": [1]}, "trials": 1, "checkpoint": tmp_path / "kept"}
    results = gx.sweep(boxes, {"baseline": []}, in_flight=2, **options)
    assert results.summary()["median_ms"].item() == results.frames["period_ms"].median()
    with pytest.raises(gx.Error, match="differs in in_flight"):
        gx.sweep(boxes, {"baseline": []}, **options)

    words = "run task-atlas --set count=2 --size 32x32 --trials 1 --in-flight 3 --out"
    assert main([*words.split(), str(tmp_path / "run.gpuexp")]) == 0
    assert re.search("^Frame period .* 3 frames in flight", capsys.readouterr().out, re.M)
