"""Times candidates against the baseline, for no longer than it takes to tell them apart."""

import math
from dataclasses import replace

from ..._data.speedup import Speedup, Timings, speedup_of
from ..._errors import Error
from ..options import Options
from ..progress import Steps
from ..runner import Pacing, Runner

MIN_TRIALS = 3  # For an interval.
_USUAL_TRIALS = 8  # Unless it is dropped, or its frames are very slow.
MAX_TRIALS = 200


class RacePacing(Pacing):
    """Ends a race when every arm is surely slower than the leader, or is known well enough.

    Args:
        options: Their `trials` is the most to run.
        seconds: How long to go on, once the usual number of trials is done.
        longest: The seconds after which even those are cut short.
        leader: The speed-up to beat.
    """

    revisits = False

    def __init__(self, options: Options, seconds: float, longest: float, leader: float = 0) -> None:
        super().__init__(replace(options, trials=None), longest, 0, None)
        self._min_trials = MIN_TRIALS
        self._max_trials = options.trials or MAX_TRIALS
        self._seconds, self._leader, self._next_look = min(seconds, longest), leader, MIN_TRIALS

    @property
    def done(self) -> float:
        count = len(self._trial_seconds)
        seconds = self._seconds if count >= _USUAL_TRIALS else self._budget
        of_time = min(self._spent / max(seconds, 1e-9), count / self._min_trials)
        return min(max(count / self._max_trials, of_time), 1)

    def take_look(self) -> bool:
        if (count := len(self._trial_seconds)) < self._next_look:
            return False
        self._next_look = count + 1 + count // 5
        return True

    def is_settled(self, timings: list[Timings]) -> bool:
        found, margin = [_speedup(each) for each in timings], self._options.margin
        if any(each.ratio == math.inf for each in found):
            # A pass that was skipped so far may yet run in another part of the animation.
            cover = self._options.times_to_cover(timings[0].duration or 0)
            self._min_trials = max(_USUAL_TRIALS, cover)
            return len(self._trial_seconds) >= self._min_trials
        is_precise = all(each.high <= each.low * (1 + margin) for each in found)
        return (
            not all(each.trials for each in found)
            or (is_precise and len(self._trial_seconds) >= _USUAL_TRIALS)
            or all(each.high < self._leader for each in found)
        )


def race(runner: Runner, pacing: RacePacing) -> Steps[list[Speedup]]:
    """Return the speed-up of each arm but the first."""
    yield from runner.build()
    yield from runner.check.calibrate(runner.start)
    yield from runner.find_cycles(of_animation=False)
    yield 0, "Trial 1"
    yield from runner.run(pacing)
    found = [_speedup(each) for each in runner.trials.timings()]
    if any(each.baseline_ms == 0 for each in found):
        raise Error(
            f"the baseline's {runner.metric} took 0 ms in every trial, so nothing is faster"
        )
    if not all(each.trials for each in found):
        raise Error(f"it has no {runner.metric} to set against the baseline's")
    return found


def _speedup(timings: Timings) -> Speedup:
    """Return an arm's speed-up, which is infinite if it skipped the pass in every trial."""
    found = speedup_of(timings)
    if not found.trials and found.baseline_ms > 0:
        skipped = int((timings.arm[:, 0] == 0).sum())
        return replace(found, ratio=math.inf, low=math.inf, high=math.inf, trials=skipped)
    return found


def timing_of(speedup: Speedup) -> dict[str, float]:
    ends = {"low": speedup.low, "high": speedup.high}
    return {"speedup": speedup.ratio, **ends, "trials": speedup.trials}
