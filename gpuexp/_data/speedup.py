"""An arm's speed-up: the baseline's total time over the animation, divided by the arm's.

It is the ratio of the totals that the course gives, corrected by a trimmed mean of what the course
leaves over. Where the ratio does not depend on animation time, that is a trimmed mean of ratios.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import statistics
from .course import MEDIAN_ERROR, Course, Timings, course_of
from .statistics import Floats

MIN_RENDERERS = 4  # With fewer, their variance is too uncertain to give a useful interval.

_WORTH_NAMING = math.log(1.25)  # How far a stretch's ratio is from the usual one.


@dataclass(frozen=True)
class Stretch:
    """Animation times at which the speed-up is far from the usual one."""

    span: tuple[float, float] | None  # In seconds; None if the times are scattered.
    times: int
    speedup: float
    usual: float  # The speed-up at the median time.
    share: float  # Of the difference between the arms' totals.


@dataclass(frozen=True)
class Speedup:
    """NaN where there is too little to tell."""

    ratio: float = math.nan
    low: float = math.nan
    high: float = math.nan
    trials: int = 0
    renderers: int = 0
    baseline_ms: float = math.nan  # Its mean over the animation, without stalls.
    course: Course | None = None
    stretch: Stretch | None = None


def speedup_of(timings: Timings, comparisons: int = 1) -> Speedup:
    """Its interval holds for all of `comparisons` at once."""
    if (timings.baseline[:, 0] == 0).any() or (timings.arm[:, 0] == 0).any():
        return _ratio_of_means(timings, comparisons)
    course = course_of(timings)
    if course is None:
        return Speedup()
    baseline, arm = course.costs
    # A ratio of totals feels each time's error in proportion to that time's cost.
    weights = (baseline / baseline.sum() + arm / arm.sum()) / 2
    renderer = np.unique(timings.renderer[course.trial], return_inverse=True)[1]
    correction, noise = _trimmed_mean(course, weights, renderer, comparisons)
    middle = math.log(baseline.sum() / arm.sum()) + correction
    below, above = _error_of_totals(course, timings.duration is not None, comparisons)
    return Speedup(
        *statistics.interval(
            middle, math.hypot(noise, below), math.hypot(noise, above), len(weights)
        ),
        trials=len(weights),
        renderers=int(renderer.max()) + 1,
        baseline_ms=float(baseline.sum()),
        course=course,
        stretch=_stretch(course, timings.duration),
    )


def is_precise(pairs: Sequence[Timings], margin: float) -> bool:
    """Whether every interval is at most one margin wide.

    It looks at widths alone. Stopping when a difference shows would find one sooner or later.
    """
    found = [speedup_of(each, len(pairs)) for each in pairs]
    widths = [each.high / each.low for each in found if each.trials]
    return bool(widths) and all(width <= 1 + margin for width in widths)


def _ratio_of_means(timings: Timings, comparisons: int) -> Speedup:
    """Estimate the speed-up of a pass that some trials skip, whose 0 ms has no logarithm.

    The interval is the delta method's. Only the trials in which the pass ran tell of its noise.
    """
    timed = np.isfinite(timings.baseline[:, 0] + timings.arm[:, 0])
    baseline, arm = timings.baseline[timed, 0], timings.arm[timed, 0]
    _, time, counts = np.unique(timings.time[timed], return_inverse=True, return_counts=True)
    share = 1 / counts[time] / len(counts)
    baseline_ms, arm_ms = float(share @ baseline), float(share @ arm)
    if not baseline_ms or not arm_ms:
        return Speedup(baseline_ms=baseline_ms if timed.any() else math.nan)
    ran, half = int(np.count_nonzero(baseline + arm)), math.nan
    if ran > 1:
        variance = np.square(share * (baseline / baseline_ms - arm / arm_ms)).sum()
        half = math.sqrt(variance * ran / (ran - 1)) * statistics.critical_t(ran - 1, comparisons)
    return Speedup(
        *statistics.interval(math.log(baseline_ms / arm_ms), half, half, ran),
        trials=len(share),
        renderers=len(np.unique(timings.renderer[timed])),
        baseline_ms=baseline_ms,
    )


def _trimmed_mean(
    course: Course, weights: Floats, renderer: NDArray[np.int64], comparisons: int
) -> tuple[float, float]:
    """Of the residuals, and half the width of its interval.

    Two renderers of one arm differ by a steady amount, from where their memory lies. That is a
    random effect, which shows as variance between renderers, and which more trials do not lessen.
    """
    residuals, count = course.residuals, len(weights)
    kept = statistics.untrimmed(residuals)
    mean = float(np.average(residuals[kept], weights=weights[kept]))
    if count < 2:
        return mean, math.nan
    winsorized = np.clip(residuals, residuals[kept[0]], residuals[kept[-1]]) * count / len(kept)
    spread = float(winsorized.std(ddof=1))
    # A fit takes noise out of the residuals, as does drawing again more than trimming would cut.
    if course.offset.any() or course.redrawn[kept].sum() > 0.1 * count:
        spread = max(spread, MEDIAN_ERROR * course.noise)
    error = spread * math.sqrt(np.square(weights).sum())
    half = error * statistics.critical_t(len(kept) - 1, comparisons)

    shares = np.bincount(renderer) / count
    if len(shares) >= MIN_RENDERERS:
        # Bell and McCaffrey's clustered variance. Unequal clusters have fewer degrees of freedom.
        sums = np.bincount(renderer, weights * (winsorized - weights @ winsorized))
        error = math.sqrt((np.square(sums) / (1 - shares)).sum())
        freedom = max(1 / np.square(shares).sum() - 1, 1)
        half = max(half, error * statistics.critical_t(freedom, comparisons))
    return mean, half


def _error_of_totals(course: Course, sampled: bool, comparisons: int) -> tuple[float, float]:
    """How far below and above the truth may lie, as the weight of each time is not known well."""
    if not course.offset.any():
        return 0.0, 0.0
    baseline, arm = course.costs
    pull = baseline / baseline.sum() - arm / arm.sum()
    variance = (MEDIAN_ERROR * course.level_noise) ** 2 * np.square(pull).sum()
    if sampled:
        # A stretch begins and ends somewhere between two times. This is the successive-difference
        # variance of a systematic sample.
        variance += np.square(np.diff(pull)).sum() / 2
    half = math.sqrt(variance) * statistics.critical_t(len(pull) - 1, comparisons)
    # However short a stretch may be, it cannot pull the total the other way.
    shift = abs(math.log(baseline.sum() / arm.sum()) - course.usual)
    back = -shift * math.expm1(-half / shift) if shift else 0.0
    return back if course.offset.min() >= 0 else half, back if course.offset.max() <= 0 else half


def _stretch(course: Course, duration: float | None) -> Stretch | None:
    """The one that moves the total most."""
    baseline, arm = course.costs
    excess = np.abs(arm - baseline / math.exp(course.usual))
    sides = (course.offset < -_WORTH_NAMING, course.offset > _WORTH_NAMING)
    chosen = np.flatnonzero(max(sides, key=lambda side: excess[side].sum()))
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
    # Stalls can fall on neighbouring times by chance, but are then seldom of one size.
    agrees = np.abs(course.residuals) < np.abs(course.offset) / 3
    runs = [run for run in runs if course.settled[run].any() or agrees[run].sum() >= 3]
    if not runs:
        return None
    chosen = np.concatenate(runs)
    largest, span = max(runs, key=lambda run: excess[run].sum()), None
    if excess[largest].sum() >= 2 / 3 * excess[chosen].sum():
        chosen, span = largest, (float(course.time[largest[0]]), float(course.time[largest[-1]]))
        if duration is not None:
            edges = [0, *(course.time[1:] + course.time[:-1]) / 2, duration]
            span = float(edges[chosen[0]]), float(edges[chosen[-1] + 1])
    difference = (arm - baseline).sum()
    return Stretch(
        span,
        times=len(np.unique(course.time[chosen])),
        speedup=float(baseline[chosen].sum() / arm[chosen].sum()),
        usual=math.exp(course.usual),
        share=float((arm - baseline)[chosen].sum() / difference) if difference else 0.0,
    )
