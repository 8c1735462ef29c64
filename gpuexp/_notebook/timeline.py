"""A viewport's animation time: play, pause and scrub."""

from functools import partial
from time import perf_counter
from typing import Any

from .kernel import Change, Turns
from .panel import Panel, show

_LONGEST_STEP = 1.0  # seconds, so that a busy kernel pauses the animation
# The slider counts whole ticks. A browser rounds a float and sends it back, as if it were a scrub.
_TICKS = 1000


class Timeline:
    def __init__(self, time: float, panel: Panel, turns: Turns, change: Change) -> None:
        self.time = time
        self._panel, self._turns, self._change = panel, turns, change
        self._start = self._duration = self._tick = 0.0
        self._on_slider = 0
        self._played_at: float | None = None
        panel.time.max = _TICKS
        panel.time.observe(self._scrubbed, "value")
        panel.play.observe(lambda press: change(partial(self._play, press.new), False), "value")

    def fit(self, duration: float) -> None:
        self._start, self._duration = min(self.time, 0), duration
        self._tick = (max(duration, self.time) - self._start) / _TICKS or 1.0
        show(self._panel.timeline, duration > 0)
        self._move_slider()

    def advance(self) -> bool:
        """Whether it is playing. Call it after a frame, so that no rebuild falls behind time."""
        if self._played_at is None or self._duration <= 0:
            return False
        before, self._played_at = self._played_at, perf_counter()
        step = min(self._played_at - before, _LONGEST_STEP)
        self.time = round((self.time + step) % self._duration, 3)
        if not self._turns.waiting("slider"):
            self._turns.after("slider", 0.1, self._move_slider)
        return True

    def _play(self, playing: bool) -> None:
        self._played_at = perf_counter() if playing else None
        self._turns.cancel("slider")
        self._move_slider()

    def _move_slider(self) -> None:
        self._on_slider = min(round((self.time - self._start) / self._tick), _TICKS)
        self._panel.time.value = self._on_slider
        self._write_clock()

    def _write_clock(self) -> None:
        self._panel.clock.value = f"{self.time:.2f} s"

    def _scrubbed(self, moved: Any) -> None:
        if moved.new != self._on_slider:
            self._change(partial(self._scrub, moved.new), True)

    def _scrub(self, ticks: int) -> None:
        self.time, self._on_slider = round(self._start + ticks * self._tick, 6), ticks
        self._write_clock()
        self._panel.play.value = False
