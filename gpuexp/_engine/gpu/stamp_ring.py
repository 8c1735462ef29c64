"""Timestamps for frames that overlap, which cannot be read until the last is done."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .device import gpu, translated_errors
from .readback import StagingReader
from .timer import Queries, marks_of, times_of


class StampRing:
    """A pair of stamps for each submit: its first pass's beginning, and its last one's end.

    Stamps between those would cost the frame time that an engine's does not spend.
    """

    def __init__(self, submits: int) -> None:
        with translated_errors():
            self._queries = Queries(submits) if gpu().info.timestamps else None
        self.taken = 0

    def take(self, spans: int) -> Callable[[Any, int], Any]:
        """For one submit: from the stamps of a pass and its span, those to write in their place."""
        queries, place = self._queries, self.taken
        self.taken += bool(spans)

        def outermost(stamps: Any, span: int) -> Any:
            if not (queries and stamps and place < queries.spans):
                return None
            begins, ends = marks_of(stamps)
            return queries.writes(
                place, begins=begins and not span, ends=ends and span == spans - 1
            )

        return outermost

    def durations(self, wall_ms: float) -> NDArray[np.float64]:
        """In ms, of each pair that was taken, once all are done; NaN where there is none."""
        found = np.full(self.taken, np.nan)
        if (queries := self._queries) and (count := min(self.taken, queries.spans)):
            with translated_errors():
                raw = StagingReader().read(16 * count, lambda e, into: queries.copy(e, count, into))
            ticks = raw.view(np.uint64).reshape(-1, 2)
            found[:count] = times_of(
                ticks, queries.exchange(ticks), gpu().tick_ns, wall_ms
            ).durations
        return found
