"""`gpuexp diff` and the charts of times weigh the animation as a verdict does."""

import numpy as np
import pytest

import gpuexp as gx
from tests.fixtures.synthetic import make_run_of_parts


def run_of(cost, trials=60, duration=10.0, **meta):
    """The baseline takes 10 ms, and the arm 1 ms more than `cost`."""
    rest = {"sync": 0.25, "uploads": 0.25, "calls": 0.25, "waiting": 0.25}
    arms = {"baseline": rest | {"gbuffer": 9}, "arm": rest | {"gbuffer": cost}}
    return make_run_of_parts(arms, trials=trials, duration=duration, **meta)


def slow_start(time):
    """5 ms a frame, but 205 for the first 8%: a mean of 21."""
    return 204 if time < 0.8 else 4


def change_of(old, new, relative=False):
    found = gx.Results([new]).diff(gx.Results([old]), relative=relative)
    return found.query("subject == 'time'").iloc[-1]


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("old_duration", [10.0, 9.0], ids=["the same times", "other times"])
def test_a_slow_stretch_is_a_regression(relative, old_duration):
    change = change_of(run_of(4, 50, old_duration), run_of(slow_start), relative)
    assert change.verdict == "slower" and change.low < 5 / 21 < change.high
    expected = (2, 10 / 21) if relative else (5, 21)
    assert (change.old, change.new) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(("again", "verdict"), [(305.0, "slower"), (5.0, "same")])
def test_one_slow_trial_counts_only_if_it_recurred(again, verdict):
    revisits = [{"trial": 0, "ms": {"baseline": {"wall_ms": 10}, "arm": {"wall_ms": again}}}] * 3
    new = run_of(lambda time: 304 if time == 5 else 4, revisits=revisits)
    assert change_of(run_of(4), new).verdict == verdict


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("biased_first", [False, True])
def test_the_interval_covers_the_bias_of_renderers(relative, biased_first):
    biased, plain = run_of(4, 200, 0.0), run_of(4, 200, 0.0)
    frames = biased.frames
    frames["renderer"] = frames["trial"] // 50
    bias = np.array([1.0, 1.0, 1.08, 1.12])[frames["renderer"]]
    frames["wall_ms"] *= np.where(frames["arm"] == "arm", bias, 1)
    change = change_of(*((biased, plain) if biased_first else (plain, biased)), relative)
    assert change.low < 1 < change.high


def test_the_charts_show_an_arm_with_a_slow_stretch_as_slower():
    runs = [run_of(slow_start, point={"objects": count}) for count in (1, 2)]
    speedup = gx.Results(runs[:1]).summary().loc["arm", "speedup"]
    curves = gx.Results(runs).plot("scaling").axes[0].lines[:2]
    lines = gx.Results(runs[:1]).plot("tradeoff").axes[0].lines
    markers = [line for line in lines if line.get_markersize() == 9]
    for drawn in (curves, markers):
        baseline, arm = (line.get_ydata()[0] for line in drawn)
        assert (baseline, arm) == pytest.approx((10, 21), rel=0.1)
        assert baseline / arm == pytest.approx(speedup)
    assert markers[1].get_markerfacecolor() == "white"
