"""Each arm's mean time over the animation, such that two arms' times give their speed-up."""

import math

import pandas as pd

from .run import Run
from .speedup import speedup_of


def mean_times(run: Run, metric: str) -> pd.DataFrame:
    """A row for each arm. Its ends are those of the speed-up, so the baseline's are its mean."""
    speedups = run.speedups(metric)
    baseline_ms, rows = speedups[0].baseline_ms, []
    for speedup, times in zip(speedups, run.visits(metric), strict=True):
        if speedup.trials:
            rows.append([baseline_ms / each for each in (speedup.ratio, speedup.high, speedup.low)])
        else:  # As for a pass that the baseline lacks.
            (alone,) = run.timings(times, [times])
            rows.append([speedup_of(alone).baseline_ms, math.nan, math.nan])
    return pd.DataFrame(rows, columns=["mean_ms", "low_ms", "high_ms"])
