"""Measures the frames that a canvas draws by itself, as someone interacts with it."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

from .canvases import canvas_of
from .counting import Counting
from .program import Program, Row, is_recording

_SECONDS_A_COUNT = 0.5
_JUST_NOW = -1.0  # However long a frame takes, a timed one follows a counted one.


class Watch:
    """Calls `on_frame(row, passes)` for each timed frame, until it is closed.

    Now and then a frame is counted instead, and another is asked for, so that a canvas at rest ends
    with the times and counters of what it shows.
    """

    def __init__(self, target: object, on_frame: Callable[[Row, list[Row]], None]) -> None:
        self.canvas, self._on_frame = canvas_of(target), on_frame
        self.program = Program(self.canvas)
        self.program.count(0)  # The first frame compiles shaders, and uploads everything.
        self.program.count(0)
        self._counted_at, self._is_count_fresh = perf_counter(), True
        on_frame(*self.program.time(0))
        if earlier := vars(self.canvas).get("_draw_and_present"):
            earlier.__self__.close()
        self._draw = self.canvas._draw_and_present
        self.canvas._draw_and_present = self._draw_and_measure

    def recount(self) -> None:
        """Count what the canvas shows now, unless that has been done."""
        if not self._is_count_fresh and not self.canvas.get_closed():
            self._counted_at = -math.inf
            self.canvas.request_draw()

    def close(self) -> None:
        if vars(self.canvas).get("_draw_and_present") == self._draw_and_measure:
            del self.canvas._draw_and_present

    def _draw_and_measure(self, **options: Any) -> None:
        if is_recording():  # `profile` is drawing it.
            self._draw(**options)
            return
        follows_count = self._counted_at == _JUST_NOW
        if follows_count:
            self._counted_at = perf_counter()
        is_counted = perf_counter() - self._counted_at > _SECONDS_A_COUNT
        counting = Counting() if is_counted else None
        with self.program.recording(timed=not is_counted, counting=counting) as frame:
            self._draw(**options)
        self._is_count_fresh = is_counted or follows_count
        if is_counted:
            self._counted_at = _JUST_NOW
            self.canvas.request_draw()
        elif frame.timing.spans:
            self._on_frame(*self.program.rows(frame))
