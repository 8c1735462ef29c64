"""An arm's speed-up from one run to another, estimated as that between two arms of a run is."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from . import statistics
from .run import Run
from .speedup import Speedup, Timings, speedup_of
from .statistics import Floats


@dataclass(frozen=True)
class Step:
    """`old` and `new` are mean times, or speed-ups. `ratio` is the speed-up of new over old."""

    old: float
    new: float
    ratio: float
    low: float
    high: float


def step_in_time(old: Run, new: Run, arm: str, metric: str, comparisons: int) -> Step:
    before, after = (_against_constant(run, arm, metric) for run in (old, new))
    count = min(len(before.time), len(after.time))
    if not np.array_equal(before.time[:count], after.time[:count]):
        first, second = speedup_of(before, comparisons), speedup_of(after, comparisons)
        return Step(first.ratio, second.ratio, *_quotient(first, second))

    # Trials of one number show the same moment of the animation, whose cost pairing takes out.
    times = _visited_alike(before.baseline[:count], after.baseline[:count])
    # The runs replaced their renderers at different trials, and the interval must cover both.
    found = [
        speedup_of(
            Timings(*times, each.time[:count], each.renderer[:count], each.duration), comparisons
        )
        for each in (before, after)
    ]
    widest = max(found, key=lambda each: math.inf if math.isnan(each.low) else each.high / each.low)
    old_ms = widest.baseline_ms
    return Step(old_ms, old_ms / widest.ratio, widest.ratio, widest.low, widest.high)


def step_in_speedup(old: Run, new: Run, arm: str, metric: str, comparisons: int) -> Step:
    """Of the arm over its own baseline."""
    first, second = (speedup_of(_timings(run, arm, metric), comparisons) for run in (old, new))
    return Step(first.ratio, second.ratio, *_quotient(second, first))


def _timings(run: Run, arm: str, metric: str) -> Timings:
    times = run.visits(metric)
    return run.timings(times[0], [times[run.arms.index(arm)]])[0]


def _against_constant(run: Run, arm: str, metric: str) -> Timings:
    """Their speed-up is the arm's mean time in ms."""
    timings = _timings(run, arm, metric)
    return replace(timings, baseline=timings.arm, arm=np.ones_like(timings.arm))


def _visited_alike(old: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Where only one run drew a trial again, the other's last time stands for each later visit.

    Otherwise those visits would have no partner, and could not tell a stall from a cost.
    """
    visited = np.isfinite(old) | np.isfinite(new)
    first, second = (
        np.where(visited, pd.DataFrame(times).ffill(axis=1), np.nan) for times in (old, new)
    )
    return first, second


def _quotient(top: Speedup, bottom: Speedup) -> tuple[float, float, float]:
    """Of two independent estimates, with the ends of its interval."""
    below = math.hypot(math.log(top.ratio / top.low), math.log(bottom.high / bottom.ratio))
    above = math.hypot(math.log(top.high / top.ratio), math.log(bottom.ratio / bottom.low))
    trials = min(top.trials, bottom.trials)
    return statistics.interval(math.log(top.ratio / bottom.ratio), below, above, trials)
