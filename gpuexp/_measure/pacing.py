"""When a comparison replaces its renderers, looks at its intervals, and ends."""

import statistics

from .._data.speedup import MIN_RENDERERS, Timings, is_precise
from .options import Options

_MIN_TRIALS = 6  # Whatever the budget.
_TRIALS_TO_TRUST_A_WIDTH = 20  # Fewer can agree by luck, and stop on an interval far too narrow.
_SECONDS_TO_COVER = 20  # The animation is covered even past the budget, if that takes no longer.
_TRIALS_PER_ROUND = 5  # At least, once a run has the renderers that it needs.
_MAX_COUNTED_ROUNDS = 16
_REBUILDING_SHARE = 0.2  # Of a budget, at most.


class Pacing:
    """A round is the trials that one set of renderers draws."""

    revisits = True  # Whether trials that stand out are drawn again.

    def __init__(
        self, options: Options, budget: float, duration: float, rebuild_seconds: float | None
    ) -> None:
        """`rebuild_seconds` is None if there is no renderer to replace."""
        self._options, self._budget = options, budget
        self._times_to_cover = options.times_to_cover(duration)
        self._rebuild_seconds = rebuild_seconds
        self._trial_seconds: list[float] = []
        self._round_began = 0
        self._next_look = max(_TRIALS_TO_TRUST_A_WIDTH, self._times_to_cover)
        self._spent = 0.0
        self.round = 0

        trials = options.trials
        if rebuild_seconds is None or (trials is not None and trials < 2 * MIN_RENDERERS):
            self._rounds = 1
        else:
            wanted = (trials or 0) // _TRIALS_PER_ROUND
            self._rounds = min(max(wanted, MIN_RENDERERS), _MAX_COUNTED_ROUNDS)

    @property
    def done(self) -> float:
        """The share of the run, up to 1."""
        count = len(self._trial_seconds)
        if self._options.trials is not None:
            return count / self._options.trials
        fewest = max(_MIN_TRIALS, self._times_to_cover)
        if count < fewest and statistics.median(self._trial_seconds) * fewest > _SECONDS_TO_COVER:
            fewest = _MIN_TRIALS
        return min(self._spent / max(self._budget, 1e-9), count / fewest, 1)

    @property
    def is_over(self) -> bool:
        return self.done == 1 and self._has_enough_rounds

    @property
    def _has_enough_rounds(self) -> bool:
        return self.round + 1 >= self._rounds

    def count_trial(self, seconds: float) -> None:
        self._trial_seconds.append(seconds)
        self.spend(seconds)

    def spend(self, seconds: float) -> None:
        self._spent += seconds

    def take_look(self) -> bool:
        """Whether it is time to see if the intervals are narrow enough."""
        count = len(self._trial_seconds)
        if self._options.trials is None and count >= self._next_look and self._has_enough_rounds:
            self._next_look = count + 1 + count // 20
            return True
        return False

    def is_settled(self, timings: list[Timings]) -> bool:
        """Whether the trials so far answer the question."""
        return is_precise(timings, self._options.margin)

    @property
    def wants_round(self) -> bool:
        is_due = not self._has_enough_rounds and self.done * self._rounds >= self.round + 1 - 1e-9
        return is_due or self._affords_round

    @property
    def _affords_round(self) -> bool:
        if self._options.trials is not None or self._rebuild_seconds is None:
            return False
        trials = self._trial_seconds[self._round_began :]
        whole = sum(trials) + self._rebuild_seconds
        return (
            len(trials) >= _TRIALS_PER_ROUND and self._rebuild_seconds <= _REBUILDING_SHARE * whole
        )

    def begin_round(self, rebuild_seconds: float) -> None:
        """The rounds that an interval needs come on top of a budget too small to afford them."""
        if self._affords_round:
            self.spend(rebuild_seconds)
        self._rebuild_seconds = rebuild_seconds
        self._round_began = len(self._trial_seconds)
        self.round += 1
