"""Timestamp queries, and raw ticks into milliseconds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .device import gpu
from .statics import new_buffer

Ticks = NDArray[np.uint64]

_SET_SIZE = 4096
_STAMP_BYTES = 8


@dataclass(frozen=True)
class Times:
    """In milliseconds, with NaN for whatever could not be measured."""

    starts: NDArray[np.float64]
    durations: NDArray[np.float64]
    whole: float


def times_of(ticks: Ticks, before: Ticks | None, tick_ns: float, wall_ms: float) -> Times:
    """`ticks` has a begin and an end for each span; `before` is what they were last time.

    A query that was skipped keeps its old value, and one never written holds anything.
    """
    valid = (ticks > 0).all(axis=1) & (ticks[:, 1] >= ticks[:, 0])
    if before is not None:
        valid &= (ticks != before).all(axis=1)
    longest = 1.5 * wall_ms + 1  # the two clocks need not quite agree
    valid &= (ticks[:, 1] - ticks[:, 0]) * (tick_ns / 1e6) <= longest
    if not valid.any():
        return Times(np.full(len(ticks), np.nan), np.full(len(ticks), np.nan), np.nan)
    # Subtracting comes first: a float cannot hold a large count of ticks exactly.
    ms = np.where(valid[:, None], (ticks - ticks[valid].min()) * (tick_ns / 1e6), np.nan)
    durations, whole = ms[:, 1] - ms[:, 0], float(np.nanmax(ms))
    is_whole = valid[0] and valid[-1] and 0 < whole <= longest
    return Times(
        ms[:, 0], np.where(durations > 0, durations, np.nan), whole if is_whole else np.nan
    )


class Queries:
    """A begin and an end stamp for each of at most `spans` spans."""

    def __init__(self, spans: int) -> None:
        self.spans = spans
        sizes = [min(2 * spans - start, _SET_SIZE) for start in range(0, 2 * spans, _SET_SIZE)]
        self._sets = [gpu().device.create_query_set(type="timestamp", count=n) for n in sizes]
        self._resolved = new_buffer(2 * spans * _STAMP_BYTES, "QUERY_RESOLVE|COPY_SRC")

    def writes(self, span: int, *, begins: bool, ends: bool) -> dict[str, Any] | None:
        which, index = divmod(2 * span, _SET_SIZE)
        writes = {"beginning_of_pass_write_index": index} if begins else {}
        if ends:
            writes["end_of_pass_write_index"] = index + 1
        return {"query_set": self._sets[which], **writes} if writes else None

    def copy(self, encoder: Any, spans: int, buffer: Any) -> None:
        """Only those that were written. Metal needs this in a later submit than the frame's."""
        for query_set, start in zip(self._sets, range(0, 2 * spans, _SET_SIZE), strict=False):
            count = min(2 * spans - start, _SET_SIZE)
            encoder.resolve_query_set(query_set, 0, count, self._resolved, start * _STAMP_BYTES)
        encoder.copy_buffer_to_buffer(self._resolved, 0, buffer, 0, 2 * spans * _STAMP_BYTES)
