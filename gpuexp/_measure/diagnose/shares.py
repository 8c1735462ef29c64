"""What bounds a frame: its time, parted by experiment into five shares.

CPU and GPU times are taken apart, so the noise of one never blurs the other.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..._capture.experiments import FewerPixels
from ..._data.diagnosis import BOUNDS, Bound, Cost, Measured
from ..options import frame_before
from ..progress import Steps
from ..provenance import as_line
from .subject import WHOLE, Clock, Experiment, Sample, Samples, Subject, mean_of, measured

_ONE_PIXEL, _NO_DRAWS = Experiment(one_pixel=True), Experiment(no_draws=True)
_FEWER, _CONSTANT = Experiment(fewer_pixels=True), Experiment(constant_shading=True)
_FEWER_CONSTANT = Experiment(fewer_pixels=True, constant_shading=True)
_SHRUNK = 1 - FewerPixels.SIDE**-2  # The part of the pixels that is gone.
_DOUBLED = Experiment(doubled_uploads=True)
_STATUS = "Finding the bound"
_MOMENTS = 6
_TRIALS = range(4, 60)
_PRECISE, _ROUGH = 0.02, 0.08  # Half an interval, as a part of the frame.
_SPED_UP, _TRIALS_OF_CLOCKS = 0.75, range(7, 7)  # Of the GPU's earlier time.
_BYTES_WORTH_AN_EXPERIMENT = 1 << 18

ON_THE_GPU: tuple[Bound, ...] = ("geometry", "fill", "shading")
NO_CONSTANT_SHADING = (
    "Some shading counts as fill, as it is in bundles, or in pipelines that were made before "
    "gx.instrument()."
)
NO_STAMPS = "With no GPU timestamps, the time spent waiting for the GPU stands for its work."


@dataclass(frozen=True)
class Shares:
    ms: dict[Bound, Measured]
    passes: list[Cost]
    samples: list[Sample]  # Of the whole frame.

    @property
    def total(self) -> float:
        return sum(each.value for each in self.ms.values())

    @property
    def gpu_ms(self) -> float:
        return sum(self.ms[name].value for name in ON_THE_GPU)

    @property
    def frame_ms(self) -> float:
        return mean_of(each.row["wall_ms"] for each in self.samples)[0]

    @property
    def gpu_noise(self) -> float:
        """The standard deviation of one frame's GPU time."""
        return _deviation([each.gpu_ms for each in self.samples])

    @property
    def cpu_noise(self) -> float:
        """The standard deviation of one frame's CPU time."""
        return _deviation([each.cpu_ms for each in self.samples])


def _deviation(times: list[float]) -> float:
    """Estimate it from the median distance to the median, which a stall does not move."""
    return 1.48 * float(np.median(np.abs(np.array(times) - np.median(times))))


def choose_moment(subject: Subject, clock: Clock) -> Steps[None]:
    """Set the subject to the slowest of a few moments of its animation."""
    duration, options, slowest = subject.lineup.duration, subject.options, 0.0
    moments = dict.fromkeys(options.start_time(each, duration) for each in range(_MOMENTS))
    subject.moment = next(iter(moments))
    for time in moments if len(moments) > 1 else ():
        yield 0, "Finding a slow moment"
        subject.baseline.draw_untimed(frame_before(time))
        ms = min(subject.baseline.draw(each)["wall_ms"] for each in (time, frame_before(time)))
        if ms > slowest:
            subject.moment, slowest = time, ms
        if clock.left <= 0:
            break


def find_shares(subject: Subject, seconds: float) -> Steps[Shares]:
    first = yield from subject.trials([WHOLE], range(2, 2), 0, _STATUS)
    experiments = [WHOLE, _ONE_PIXEL, _NO_DRAWS, _FEWER, _CONSTANT, _FEWER_CONSTANT]
    if first[WHOLE][-1].row["upload_bytes"] >= _BYTES_WORTH_AN_EXPERIMENT:
        experiments.append(_DOUBLED)
    found = yield from subject.trials(experiments, _TRIALS, seconds, _STATUS, _is_sure)
    whole = found[WHOLE]
    subject.notes += [NO_CONSTANT_SHADING] * (not subject.can_drop_shading)
    subject.notes += [NO_STAMPS] * (not any(each.is_stamped for each in whole))
    ms = {name: measured(*each) for name, each in _means(found).items()}
    return Shares(ms, _pass_costs(whole), whole)


def has_sped_up(subject: Subject, earlier: Shares) -> Steps[bool]:
    """Whether the GPU now draws the frame much faster. It can take seconds to raise its clocks."""
    found = yield from subject.trials([WHOLE], _TRIALS_OF_CLOCKS, 0, _STATUS)
    before, now = (np.median([x.gpu_ms for x in each]) for each in (earlier.samples, found[WHOLE]))
    return bool(now < _SPED_UP * before)


def _means(samples: Samples) -> dict[Bound, tuple[float, float]]:
    """Both ways to find the geometry can miss some of it, so the larger counts.

    A scissor spares the setting up of triangles, and a shader can be cheaper on a shrunk picture.
    """
    trials = [dict(zip(samples, each, strict=True)) for each in zip(*samples.values(), strict=True)]
    ways = [[_parts(each, way) for each in trials] for way in (_ONE_PIXEL, _FEWER)]
    means = [{name: mean_of(each[name] for each in parts) for name in BOUNDS} for parts in ways]
    return max(means, key=lambda each: each["geometry"])


def _is_sure(samples: Samples) -> bool:
    """Rough shares will do if one is clearly the largest, and else they must be precise."""
    (first, half), *others = means = sorted(_means(samples).values(), reverse=True)
    is_clear = all(first - half > mean + own for mean, own in others)
    allowed = (_ROUGH if is_clear else _PRECISE) * sum(mean for mean, _ in means)
    return all(own <= allowed for _, own in means)


def _parts(trial: dict[Experiment, Sample], way: Experiment) -> dict[Bound, float]:
    def drawing(experiment: Experiment) -> float:
        return trial[experiment].gpu_ms - sum(trial[experiment].compute.values())

    def unexplained(sample: Sample) -> float:
        """Copies to the GPU run outside every pass."""
        passes = sample.gpu_ms if sample.is_stamped else 0
        return float(sample.row["wall_ms"] - sample.cpu_ms - passes)

    whole, clears = trial[WHOLE], drawing(_NO_DRAWS)
    pixels = (drawing(WHOLE) - drawing(way)) / (_SHRUNK if way == _FEWER else 1)
    geometry = drawing(WHOLE) - pixels - clears + whole.compute.get("geometry", 0)
    # Both sides have the constant shader, as a driver trims the vertex shader to suit that.
    fill = (drawing(_CONSTANT) - drawing(_FEWER_CONSTANT)) / _SHRUNK + clears
    copying = unexplained(trial[_DOUBLED]) - unexplained(whole) if _DOUBLED in trial else 0
    return {
        "cpu": whole.cpu_ms - whole.upload_ms,
        "uploads": whole.upload_ms + copying,
        "geometry": geometry,
        "fill": fill - copying * (not whole.is_stamped),
        "shading": whole.gpu_ms - geometry - fill,
    }


def _pass_costs(samples: list[Sample]) -> list[Cost]:
    times: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(samples))
    for at, sample in enumerate(samples):
        for row in sample.passes:
            times[row["pass_name"]][at] += row["gpu_ms"]
    timed = {name: each for name, each in times.items() if np.isfinite(each).any()}
    return [Cost("pass", as_line(name), measured(*mean_of(ms))) for name, ms in timed.items()]
