"""When the comparison that confirms the advice may end."""

from typing import Any

from ..._data.speedup import Timings, speedup_of
from ..runner import Pacing
from .subject import Clock

_TRIALS_PAST_A_DEADLINE = 12  # Fewer would lose the whole search to one stall.
_LOOKS_APART = 1.3


class ConfirmingPacing(Pacing):
    """Goes on past its budget, until `deadline`, while it is too rough to show the `expected` gain.

    That gain comes from the search, and only the interval's width is looked at. Going on until a
    gain showed would find one sooner or later.
    """

    def __init__(self, *arguments: Any, expected: float, deadline: Clock, overtime: float) -> None:
        super().__init__(*arguments)
        self._expected, self._deadline, self._limit = expected, deadline, self._budget + overtime
        self._next_late_look = 0.0

    @property
    def is_over(self) -> bool:
        is_late = self._deadline.left <= 0 or self._spent >= self._limit
        is_enough = is_late and len(self._trial_seconds) >= _TRIALS_PAST_A_DEADLINE
        return super().is_over and (is_enough or self._options.trials is not None)

    def take_look(self) -> bool:
        count = len(self._trial_seconds)
        if self._options.trials is None and super().is_over and count >= self._next_late_look:
            self._next_late_look = _LOOKS_APART * count
            return True
        return super().take_look()

    def is_settled(self, timings: list[Timings]) -> bool:
        if super().is_settled(timings):
            return True
        found = [speedup_of(each, 1) for each in timings]
        is_narrow = all(x.high / x.low <= self._expected for x in found)
        return super().is_over and is_narrow
