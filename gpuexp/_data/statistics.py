"""Trimmed means of per-trial times, their intervals, and verdicts.

The frames of one trial share whatever the machine was doing just then, so they are no independent
samples. Trials are: each draws its own order of arms, which makes the sign of any slow noise in
`log(baseline / arm)` a fresh coin toss.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Verdict = Literal["faster", "slower", "same", "inconclusive"]

# Intervals promise 95%, but are computed at alpha = 0.02. The rest pays for what t knows nothing
# of: a number of trials that depends on the data, and noise that is far from normal.
_ALPHA = 0.02
# The share left out at each end, so that a stall in one trial does not blur all the others.
_TRIM = 0.1
_DRIFT = 0.1
_MIN_FOR_AN_INTERVAL = 3
_WIDEST_INTERVAL = math.log(100)  # A wider one says only that there were too few trials.


@dataclass(frozen=True)
class Estimate:
    """A trimmed mean of logarithms, with its standard error. NaN where there is too little."""

    mean: float
    error: float
    freedom: float
    count: int

    def ratio(self, comparisons: int = 1) -> tuple[float, float, float]:
        """The ratio that the logarithms stand for, and the low and high ends of its interval."""
        half = self.error * critical_t(self.freedom, comparisons)
        return interval(self.mean, half, half, self.count)


def critical_t(freedom: float, comparisons: int) -> float:
    """For an interval that holds for all of `comparisons` at once (Bonferroni)."""
    from scipy.special import stdtrit  # Slow to import, so not with the package.

    return float(stdtrit(freedom, 1 - _ALPHA / 2 / max(comparisons, 1)))


def interval(middle: float, below: float, above: float, trials: int) -> tuple[float, float, float]:
    """From logarithms to a ratio and its ends, which are NaN if there were too few trials."""
    if trials < _MIN_FOR_AN_INTERVAL or below + above > _WIDEST_INTERVAL:
        below = above = math.nan
    return math.exp(middle), math.exp(middle - below), math.exp(middle + above)


def logarithms(times: Floats) -> Floats:
    """NaN for a time of zero, which would make an infinite speed-up."""
    return np.log(np.where(np.isfinite(times) & (times > 0), times, np.nan))


def untrimmed(values: Floats) -> NDArray[np.intp]:
    """The indices of the values that a trimmed mean keeps, from the lowest to the highest."""
    cut = int(_TRIM * len(values))
    return np.argsort(values)[cut : len(values) - cut]


def estimate(logs: Floats) -> Estimate:
    """Tukey and McLaughlin's trimmed t, which is Student's below ten values."""
    logs = logs[np.isfinite(logs)]
    count = len(logs)
    if count < 2:
        return Estimate(float(logs[0]) if count else math.nan, math.nan, math.nan, count)
    kept = logs[untrimmed(logs)]
    spread = np.clip(logs, kept[0], kept[-1]).std(ddof=1)
    error = float(spread) * math.sqrt(count) / len(kept)
    return Estimate(float(kept.mean()), error, len(kept) - 1, count)


def paired(baseline: Floats, arm: Floats) -> Estimate:
    """The speed-up of `arm`, from one time for each of the same trials."""
    return estimate(logarithms(baseline) - logarithms(arm))


def unpaired(old: Floats, new: Floats) -> Estimate:
    """The speed-up of `new`, from trials that did not run side by side (Welch)."""
    a, b = estimate(logarithms(old)), estimate(logarithms(new))
    variance = a.error**2 + b.error**2
    scatter = a.error**4 / a.freedom + b.error**4 / b.freedom
    freedom = variance**2 / scatter if scatter else a.freedom + b.freedom
    return Estimate(a.mean - b.mean, math.sqrt(variance), freedom, min(a.count, b.count))


def verdict(speedup: float, low: float, high: float, margin: float) -> Verdict:
    """A difference must be both sure and larger than the margin."""
    above, below = 1 + margin, 1 / (1 + margin)
    if low > 1 and speedup > above:
        return "faster"
    if high < 1 and speedup < below:
        return "slower"
    if below <= low and high <= above:
        return "same"
    return "inconclusive"


def verdict_on_differences(savings: Floats, comparisons: int) -> Verdict:
    """Judge the time that an arm saved in each trial, for times of 0 ms, which have no ratio."""
    if len(savings) < _MIN_FOR_AN_INTERVAL:
        return "inconclusive"
    if not savings.any():
        return "same"
    mean, error = float(savings.mean()), float(savings.std(ddof=1)) / math.sqrt(len(savings))
    is_sure = abs(mean) > error * critical_t(len(savings) - 1, comparisons)
    return "inconclusive" if not is_sure else "faster" if mean > 0 else "slower"


def drift(times: Floats) -> float:
    """By what share `times` (trials by arms) rose from the first third of a run to the last.

    Zero unless the change is both large and sure.
    """
    third = len(times) // 3
    if third < 3:
        return 0.0
    levels = np.exp(logarithms(times).mean(axis=1))
    rise, low, high = unpaired(levels[-third:], levels[:third]).ratio()
    return rise - 1 if verdict(rise, low, high, _DRIFT) in ("faster", "slower") else 0.0
