"""Timestamp queries, and raw ticks into milliseconds."""

import math
import threading
import weakref
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .device import forget_with_device, gpu, translated_errors
from .memory import new_buffer
from .readback import StagingReader

Ticks = NDArray[np.uint64]

_SET_SIZE = 4096
_STAMP_BYTES = 8
_BEGIN, _END = "beginning_of_pass_write_index", "end_of_pass_write_index"


@dataclass(frozen=True)
class Times:
    """In milliseconds, with NaN for whatever could not be measured."""

    starts: NDArray[np.float64]
    durations: NDArray[np.float64]
    whole: float


def times_of(
    ticks: Ticks, before: Ticks | None, tick_ns: float, wall_ms: float, repeats: int = 1
) -> Times:
    """`ticks` has a begin and an end for each span; `before` is what they were last time.

    A query that was skipped keeps its old value, and one never written holds anything. With
    `repeats`, the spans come so many times over, and the times are their means.
    """
    # A frame has few spans, and for those Python's numbers take a fraction of NumPy's time.
    pairs, count, tick_ms = ticks.tolist(), len(ticks) // repeats, tick_ns / 1e6
    olds = [(0, 0)] * len(pairs) if before is None else before.tolist()
    longest = 1.5 * wall_ms + 1  # the two clocks need not quite agree
    valid = [
        0 < begin <= end
        and begin != old[0]
        and end != old[1]
        and (end - begin) * tick_ms <= longest
        for (begin, end), old in zip(pairs, olds, strict=True)
    ]
    starts, durations, samples, wholes = [0] * count, [0] * count, [0] * count, []
    for first in range(0, len(pairs), count):
        own = [(at, *pairs[first + at]) for at in range(count) if valid[first + at]]
        origin = min((begin for _, begin, _ in own), default=0)
        # A repeat that is shorter than the clock's step reads as 0, which belongs in the mean.
        for at, begin, end in own:
            starts[at] += begin - origin
            durations[at] += end - begin
            samples[at] += 1
        if valid[first] and valid[first + count - 1]:
            whole = (max(end for _, _, end in own) - origin) * tick_ms
            wholes += [whole] * (whole <= longest)
    scales = [tick_ms / each if each else math.nan for each in samples]
    return Times(
        np.array([each * scale for each, scale in zip(starts, scales, strict=True)]),
        np.array([each * scale or math.nan for each, scale in zip(durations, scales, strict=True)]),
        sum(wholes) / max(len(wholes), 1) or math.nan,
    )


def times_with_idle_spans(
    ticks: Ticks,
    before: Ticks | None,
    tick_ns: float,
    wall_ms: float,
    idle: Collection[int],
    repeats: int = 1,
) -> Times:
    """Those were skipped. Each takes no time, at the start of the next one that ran."""
    flags = [span not in idle for span in range(len(ticks) // repeats)]
    ran, rows, durations = np.array(flags), np.array(flags * repeats), np.zeros(len(flags))
    if not any(flags):
        return Times(durations, durations, 0.0)
    earlier = None if before is None else before[rows]
    times = times_of(ticks[rows], earlier, tick_ns, wall_ms, repeats)
    durations[ran] = times.durations
    starts = np.array([*times.starts.tolist(), times.whole])[ran.cumsum() - ran]
    return Times(starts, durations, times.whole)


def marks_of(stamps: dict[str, Any]) -> tuple[bool, bool]:
    """Whether a pass with these stamps begins its span, and whether it ends it."""
    return _BEGIN in stamps, _END in stamps


class _QuerySet:
    """One of wgpu's sets, which is lent out in ranges: Metal allows a device only 32 sets."""

    def __init__(self) -> None:
        self.handle = gpu().device.create_query_set(type="timestamp", count=_SET_SIZE)
        self.lent = bytearray(_SET_SIZE)  # 1 for each query that is in a range
        self.last_read = np.zeros(_SET_SIZE, np.uint64)

    def take_back(self, first: int, count: int) -> None:
        self.lent[first : first + count] = bytes(count)


_sets = weakref.WeakSet[_QuerySet]()  # A set lives as long as any range of it.
_lending = threading.Lock()
forget_with_device(_sets.clear)


class _Range:
    """Consecutive queries of a shared set, which are free again once this is dropped."""

    def __init__(self, count: int) -> None:
        with _lending:
            self.set = (
                next((each for each in _sets if bytes(count) in each.lent), None) or _QuerySet()
            )
            _sets.add(self.set)
            self.first, self.count = self.set.lent.index(bytes(count)), count
            self.set.lent[self.first : self.first + count] = b"\1" * count
        weakref.finalize(self, self.set.take_back, self.first, count)


class Queries:
    """A begin and an end stamp for each of at most `spans` spans."""

    def __init__(self, spans: int) -> None:
        self.spans = spans
        sizes = [min(2 * spans - start, _SET_SIZE) for start in range(0, 2 * spans, _SET_SIZE)]
        self._ranges = [_Range(size) for size in sizes]
        self._resolved = new_buffer(2 * spans * _STAMP_BYTES, "QUERY_RESOLVE|COPY_SRC")

    def writes(self, span: int, *, begins: bool, ends: bool) -> dict[str, Any] | None:
        which, index = divmod(2 * span, _SET_SIZE)
        part = self._ranges[which]
        writes = {_BEGIN: part.first + index} if begins else {}
        if ends:
            writes[_END] = part.first + index + 1
        return {"query_set": part.set.handle, **writes} if writes else None

    def writes_like(self, stamps: dict[str, Any] | None, span: int) -> dict[str, Any] | None:
        """The ends that `stamps` marks, as those of another span."""
        begins, ends = marks_of(stamps or {})
        return self.writes(span, begins=begins, ends=ends)

    def copy(self, encoder: Any, spans: int, buffer: Any) -> None:
        """Only those that were written. Metal needs this in a later submit than the frame's."""
        for part, start, count in self._parts(spans):
            offset = start * _STAMP_BYTES
            encoder.resolve_query_set(part.set.handle, part.first, count, self._resolved, offset)
        encoder.copy_buffer_to_buffer(self._resolved, 0, buffer, 0, 2 * spans * _STAMP_BYTES)

    def exchange(self, ticks: Ticks) -> Ticks:
        """Record what the first spans' queries hold, and return what they held when last read.

        That may have been for another owner, whose stamps a query keeps if it is skipped.
        """
        now, before = ticks.reshape(-1), np.empty(ticks.size, np.uint64)
        for part, start, count in self._parts(len(ticks)):
            known = part.set.last_read[part.first : part.first + count]
            before[start : start + count] = known
            known[:] = now[start : start + count]
        return before.reshape(ticks.shape)

    def _parts(self, spans: int) -> Iterator[tuple[_Range, int, int]]:
        """Yield each range that the first spans use, its first stamp, and how many it has."""
        for part, start in zip(self._ranges, range(0, 2 * spans, _SET_SIZE), strict=False):
            yield part, start, min(2 * spans - start, _SET_SIZE)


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
