"""Times candidates against the baseline, for no longer than it takes to tell them apart."""

from dataclasses import replace

from ..._data.speedup import Speedup, Timings, speedup_of
from ..._errors import Error
from ..options import Options
from ..pacing import Pacing
from ..progress import Steps
from ..runner import Runner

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
        self._max_trials = options.trials or MAX_TRIALS
        self._seconds, self._leader, self._next_look = min(seconds, longest), leader, MIN_TRIALS

    @property
    def done(self) -> float:
        count = len(self._trial_seconds)
        seconds = self._seconds if count >= _USUAL_TRIALS else self._budget
        of_time = min(self._spent / max(seconds, 1e-9), count / MIN_TRIALS)
        return min(max(count / self._max_trials, of_time), 1)

    def take_look(self) -> bool:
        if (count := len(self._trial_seconds)) < self._next_look:
            return False
        self._next_look = count + 1 + count // 5
        return True

    def is_settled(self, timings: list[Timings]) -> bool:
        found, margin = [speedup_of(each) for each in timings], self._options.margin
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
    found = [speedup_of(each) for each in runner.trials.timings()]
    if not all(each.trials for each in found):
        raise Error(f"it has no {runner.metric} to set against the baseline's")
    return found


def timing_of(speedup: Speedup) -> dict[str, float]:
    ends = {"low": speedup.low, "high": speedup.high}
    return {"speedup": speedup.ratio, **ends, "trials": speedup.trials}
