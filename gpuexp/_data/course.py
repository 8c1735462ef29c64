"""How the ratio of two arms' times runs over the animation.

A trial that stands out is either a stall of the machine or the true cost of that moment. It counts
as cost only on evidence from other trials: it recurs when that time is drawn again, or the
neighbouring times, which were drawn long before or after, show it too.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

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


@dataclass(frozen=True, eq=False)
class Timings:
    """Two arms' times in ms: trials by visits, with NaN where a trial was not drawn again."""

    baseline: Floats
    arm: Floats
    time: Floats  # In the animation.
    renderer: NDArray[np.int64]  # Trials with one number were drawn by the same renderers.
    duration: float | None = None  # Of the animation that `time` samples; None if they were listed.


@dataclass(frozen=True, eq=False)
class Course:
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


def course_of(timings: Timings) -> Course | None:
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
    course = Course(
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
        return course

    visits = np.add.reduceat(np.isfinite(ratios).sum(axis=1), starts)
    for index in np.flatnonzero(visits >= VISITS_TO_CONFIRM):
        at = slice(starts[index], starts[index] + counts[index])
        seen = np.isfinite(ratios[at])
        course.settled[at] = True
        course.local[at], course.level[at] = np.median([ratios[at][seen], levels[at][seen]], axis=1)
        course.offset[at] = _recurring(ratios[at][seen] - usual, course.noise)

    others = ~course.settled
    window = max(int(others.sum() * _NEIGHBOURHOOD) | 1, _MIN_NEIGHBOURS)
    if others.sum() >= window:
        course.local[others] = _running_median(measured[others], window)
        course.level[others] = _running_median(level[others], window)
        away = course.local - usual
        sure = np.abs(away) > _SURE * MEDIAN_ERROR * course.noise / math.sqrt(window)
        return replace(course, offset=np.where(others & sure, away, course.offset))
    if others.any():
        course.level[others] = np.median(level[others])
    return course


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
