"""An arm's speed-up: the baseline's total time over the animation, divided by the arm's.

The ratio series says how the ratio of two arms' times runs over the animation. A trial that stands
out is either a stall of the machine or the true cost of that moment. It counts as cost only on
evidence from other trials: it recurs when that time is drawn again, or the neighbouring times,
which were drawn long before or after, show it too.

The speed-up is the ratio of the totals that the series gives, corrected by a trimmed mean of what
it leaves over. Where the ratio does not depend on animation time, that is a trimmed mean of ratios.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from . import statistics
from .statistics import Floats, logarithms

VISITS_TO_CONFIRM = 4
MIN_TO_STAND_OUT = 6
MEDIAN_ERROR = math.sqrt(math.pi / 2)  # A median's standard error, over a mean's.

_MEDIAN_STEP = 0.954  # Between two normal values, in standard deviations.
_MIN_NEIGHBOURS = 5
_NEIGHBOURHOOD = 1 / 25  # Of the animation.
_SURE = 4.0  # Standard errors. There are many times, and so many chances.
# Less than the first is not worth drawing again. The second caps the noise, which a cost that
# changes from frame to frame would pass for.
_STANDS_OUT = (math.log(1.2), math.log(1.5))

Mask = NDArray[np.bool_]

MIN_RENDERERS = 4  # With fewer, their variance is too uncertain to give a useful interval.

_WORTH_NAMING = math.log(1.25)  # How far a stretch's ratio is from the usual one.


@dataclass(frozen=True, eq=False)
class Timings:
    """Two arms' times in ms: trials by visits, with NaN where a trial was not drawn again."""

    baseline: Floats
    arm: Floats
    time: Floats  # In the animation.
    renderer: NDArray[np.int64]  # Trials with one number were drawn by the same renderers.
    duration: float | None = None  # Of the animation that `time` samples; None if they were listed.


@dataclass(frozen=True, eq=False)
class RatioSeries:
    """A value for each trial that both arms were timed in, in order of animation time.

    Ratios are logarithms of the baseline's time over the arm's.
    """

    trial: NDArray[np.int64]
    time: Floats
    share: Floats  # Of the animation. Trials of one time divide its share.
    measured: Floats  # The ratio at the last visit, which was not chosen for standing out.
    local: Floats  # The median ratio at this time, or around it.
    level: Floats  # Likewise, the logarithm of the geometric mean of the two times.
    settled: Mask  # Its time was visited often enough to need no neighbours.
    redrawn: Mask
    usual: float  # The median ratio.
    offset: Floats  # `local` less `usual`, and zero where that is within noise.
    noise: float  # The standard deviation of a trial's ratio.
    level_noise: float

    @property
    def costs(self) -> tuple[Floats, Floats]:
        """What each trial adds to the baseline's and to the arm's mean time, without stalls."""
        half = (self.usual + self.offset) / 2
        return self.share * np.exp(self.level + half), self.share * np.exp(self.level - half)

    @property
    def residuals(self) -> Floats:
        return self.measured - self.usual - self.offset

    def suspects(self) -> list[int]:
        """The trials that stand out, with no evidence yet of why."""
        if len(self.time) < MIN_TO_STAND_OUT or self.time[0] == self.time[-1]:
            return []
        far = np.abs(self.residuals) > np.clip(_SURE * self.noise, *_STANDS_OUT)
        return sorted(self.trial[far & ~self.settled].tolist())


def ratio_series(timings: Timings) -> RatioSeries | None:
    """None if no trial timed both arms."""
    baseline, arm = logarithms(timings.baseline), logarithms(timings.arm)
    trial = np.argsort(timings.time, kind="stable")
    trial = trial[np.isfinite(baseline - arm)[trial, 0]]
    if not len(trial):
        return None
    ratios, levels = (baseline - arm)[trial], (baseline + arm)[trial] / 2
    measured, level = _last_visit(ratios), _last_visit(levels)
    _, starts, counts = np.unique(timings.time[trial], return_index=True, return_counts=True)
    usual = float(np.median(measured))
    series = RatioSeries(
        trial=trial,
        time=timings.time[trial],
        share=np.repeat(1 / counts / len(counts), counts),
        measured=measured,
        local=np.full(len(trial), usual),
        level=np.full(len(trial), np.median(level)),
        settled=np.zeros(len(trial), bool),
        redrawn=np.isfinite(ratios[:, 1:]).any(axis=1),
        usual=usual,
        offset=np.zeros(len(trial)),
        noise=_ratio_noise(ratios),
        level_noise=_noise(level),
    )
    if len(counts) == 1:
        return series

    visits = np.add.reduceat(np.isfinite(ratios).sum(axis=1), starts)
    for index in np.flatnonzero(visits >= VISITS_TO_CONFIRM):
        at = slice(starts[index], starts[index] + counts[index])
        seen = np.isfinite(ratios[at])
        series.settled[at] = True
        series.local[at], series.level[at] = np.median([ratios[at][seen], levels[at][seen]], axis=1)
        series.offset[at] = _recurring(ratios[at][seen] - usual, series.noise)

    others = ~series.settled
    window = max(int(others.sum() * _NEIGHBOURHOOD) | 1, _MIN_NEIGHBOURS)
    if others.sum() >= window:
        series.local[others] = _running_median(measured[others], window)
        series.level[others] = _running_median(level[others], window)
        away = series.local - usual
        sure = np.abs(away) > _SURE * MEDIAN_ERROR * series.noise / math.sqrt(window)
        return replace(series, offset=np.where(others & sure, away, series.offset))
    if others.any():
        series.level[others] = np.median(level[others])
    return series


def _last_visit(visits: Floats) -> Floats:
    back = np.isfinite(visits)[:, ::-1].argmax(axis=1)
    last: Floats = visits[np.arange(len(visits)), -1 - back]
    return last


def _noise(values: Floats) -> float:
    """A standard deviation from the steps between neighbours, so that a trend adds little."""
    return float(np.median(np.abs(np.diff(values)))) / _MEDIAN_STEP if len(values) > 1 else 0.0


def _ratio_noise(ratios: Floats) -> float:
    """A cost that changes from frame to frame passes for noise, until visits agree far better."""
    between_times = _noise(ratios[:, 0])
    steps = np.abs(np.diff(ratios[:, 1:]))
    steps = steps[np.isfinite(steps)]
    if len(steps) < VISITS_TO_CONFIRM:
        return between_times
    return min(between_times, 2 * float(np.median(steps)) / _MEDIAN_STEP)


def _running_median(values: Floats, window: int) -> Floats:
    """Unlike a running mean, it keeps the edges of a stretch where they are."""
    return np.pad(np.median(sliding_window_view(values, window), axis=1), window // 2, "edge")


def _recurring(deviations: Floats, noise: float) -> float:
    """Their median if it is beyond noise, and nearly all show half of it or more. Otherwise 0."""
    middle, count = float(np.median(deviations)), len(deviations)
    exceptions = max((count - 1) // 4, int(count / 2 - 1.5 * math.sqrt(count)))
    least = np.sort(deviations * np.sign(middle))[exceptions]
    bar = _SURE * MEDIAN_ERROR * noise / math.sqrt(count)
    return middle if abs(middle) > bar and least >= abs(middle) / 2 else 0.0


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
    series: RatioSeries | None = None
    stretch: Stretch | None = None
    # Where an arm takes 0 ms so often that the ratio has no interval: what the differences show.
    by_difference: statistics.Verdict = "inconclusive"

    def verdict(self, margin: float) -> statistics.Verdict:
        if math.isnan(self.low):
            return self.by_difference
        return statistics.verdict(self.ratio, self.low, self.high, margin)


def speedup_of(timings: Timings, comparisons: int = 1) -> Speedup:
    """Its interval holds for all of `comparisons` at once."""
    if (timings.baseline[:, 0] == 0).any() or (timings.arm[:, 0] == 0).any():
        return _ratio_of_means(timings, comparisons)
    series = ratio_series(timings)
    if series is None:
        return Speedup()
    baseline, arm = series.costs
    # A ratio of totals feels each time's error in proportion to that time's cost.
    weights = (baseline / baseline.sum() + arm / arm.sum()) / 2
    renderer = np.unique(timings.renderer[series.trial], return_inverse=True)[1]
    correction, noise = _trimmed_mean(series, weights, renderer, comparisons)
    middle = math.log(baseline.sum() / arm.sum()) + correction
    below, above = _error_of_totals(series, timings.duration is not None, comparisons)
    return Speedup(
        *statistics.interval(
            middle, math.hypot(noise, below), math.hypot(noise, above), len(weights)
        ),
        trials=len(weights),
        renderers=int(renderer.max()) + 1,
        baseline_ms=float(baseline.sum()),
        series=series,
        stretch=_stretch(series, timings.duration),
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
    sign = statistics.verdict_on_differences(baseline - arm, comparisons)
    if not baseline_ms or not arm_ms:
        return Speedup(baseline_ms=baseline_ms if timed.any() else math.nan, by_difference=sign)
    ran, half = int(np.count_nonzero(baseline + arm)), math.nan
    if ran > 1:
        variance = np.square(share * (baseline / baseline_ms - arm / arm_ms)).sum()
        half = math.sqrt(variance * ran / (ran - 1)) * statistics.critical_t(ran - 1, comparisons)
    return Speedup(
        *statistics.interval(math.log(baseline_ms / arm_ms), half, half, ran),
        trials=len(share),
        renderers=len(np.unique(timings.renderer[timed])),
        baseline_ms=baseline_ms,
        by_difference=sign,
    )


def _trimmed_mean(
    series: RatioSeries, weights: Floats, renderer: NDArray[np.int64], comparisons: int
) -> tuple[float, float]:
    """Of the residuals, and half the width of its interval.

    Two renderers of one arm differ by a steady amount, from where their memory lies. That is a
    random effect, which shows as variance between renderers, and which more trials do not lessen.
    """
    residuals, count = series.residuals, len(weights)
    kept = statistics.untrimmed(residuals)
    mean = float(np.average(residuals[kept], weights=weights[kept]))
    if count < 2:
        return mean, math.nan
    winsorized = np.clip(residuals, residuals[kept[0]], residuals[kept[-1]]) * count / len(kept)
    spread = float(winsorized.std(ddof=1))
    # A fit takes noise out of the residuals, as does drawing again more than trimming would cut.
    if series.offset.any() or series.redrawn[kept].sum() > 0.1 * count:
        spread = max(spread, MEDIAN_ERROR * series.noise)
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


def _error_of_totals(series: RatioSeries, sampled: bool, comparisons: int) -> tuple[float, float]:
    """How far below and above the truth may lie, as the weight of each time is not known well."""
    if not series.offset.any():
        return 0.0, 0.0
    baseline, arm = series.costs
    pull = baseline / baseline.sum() - arm / arm.sum()
    variance = (MEDIAN_ERROR * series.level_noise) ** 2 * np.square(pull).sum()
    if sampled:
        # A stretch begins and ends somewhere between two times. This is the successive-difference
        # variance of a systematic sample.
        variance += np.square(np.diff(pull)).sum() / 2
    half = math.sqrt(variance) * statistics.critical_t(len(pull) - 1, comparisons)
    # However short a stretch may be, it cannot pull the total the other way.
    shift = abs(math.log(baseline.sum() / arm.sum()) - series.usual)
    back = -shift * math.expm1(-half / shift) if shift else 0.0
    return back if series.offset.min() >= 0 else half, back if series.offset.max() <= 0 else half


def _stretch(series: RatioSeries, duration: float | None) -> Stretch | None:
    """The one that moves the total most."""
    baseline, arm = series.costs
    excess = np.abs(arm - baseline / math.exp(series.usual))
    sides = (series.offset < -_WORTH_NAMING, series.offset > _WORTH_NAMING)
    chosen = np.flatnonzero(max(sides, key=lambda side: excess[side].sum()))
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
    # Stalls can fall on neighbouring times by chance, but are then seldom of one size.
    agrees = np.abs(series.residuals) < np.abs(series.offset) / 3
    runs = [run for run in runs if series.settled[run].any() or agrees[run].sum() >= 3]
    if not runs:
        return None
    chosen = np.concatenate(runs)
    largest, span = max(runs, key=lambda run: excess[run].sum()), None
    if excess[largest].sum() >= 2 / 3 * excess[chosen].sum():
        chosen, span = largest, (float(series.time[largest[0]]), float(series.time[largest[-1]]))
        if duration is not None:
            edges = [0, *(series.time[1:] + series.time[:-1]) / 2, duration]
            span = float(edges[chosen[0]]), float(edges[chosen[-1] + 1])
    difference = (arm - baseline).sum()
    return Stretch(
        span,
        times=len(np.unique(series.time[chosen])),
        speedup=float(baseline[chosen].sum() / arm[chosen].sum()),
        usual=math.exp(series.usual),
        share=float((arm - baseline)[chosen].sum() / difference) if difference else 0.0,
    )
