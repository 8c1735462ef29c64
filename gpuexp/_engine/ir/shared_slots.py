"""Slots shared by value: the uniforms of a table that are equal, for now, are sent once."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .draws import concatenated_ranges

Words = NDArray[np.uint32]
Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class SharedTable:
    """A table's distinct ranges, with one slot's room for each. All is counted in 32-bit words."""

    feed: str
    starts: Indices  # in the feed
    sizes: Indices
    rooms: Indices  # in the heap
    range_of_row: Indices  # `len(starts)` for a row of no bytes
    pointers: int  # where the heap holds each row's slot


class SharedSlots:
    """Follows a feed. A value's bytes are its key, so a slot never stands for another value.

    A uniform that has its slot to itself changes in place. One that shares moves to a free slot,
    or to the one that holds its new value, and only then do the pointers change.
    """

    def __init__(self, table: SharedTable) -> None:
        self._table = table
        self._sources = concatenated_ranges(table.starts, table.sizes)
        self._range_of_word = np.arange(len(table.starts)).repeat(table.sizes)
        self._held: Words | None = None  # the words at `_sources`, as last followed
        self._slot_of_range = np.zeros(len(table.starts) + 1, np.int64)
        self._slot_of_value: dict[bytes, int] = {}
        self._users: dict[bytes, int] = {}
        self._values: list[bytes] = []
        self._free: dict[int, list[int]] = {}

    def update(self, feed: Words, heap: Words) -> None:
        """Bring the heap's slots and pointers up to date."""
        table, words = self._table, feed[self._sources]
        held, self._held = self._held, None  # so that an interrupted call starts afresh
        if held is None:
            self._reset()
            changed = np.arange(len(table.starts))
        else:
            changed = np.unique(self._range_of_word[words != held])
        source, target = feed.data.cast("B"), heap.data.cast("B")
        starts, sizes = (table.starts[changed] * 4).tolist(), (table.sizes[changed] * 4).tolist()
        slots = []
        for index, start, size in zip(changed.tolist(), starts, sizes, strict=True):
            self._release(self._values[index])
            value = self._values[index] = bytes(source[start : start + size])
            if value not in self._users:
                slot = self._slot_of_value[value] = self._free[size].pop()
                target[slot * 4 : slot * 4 + size] = value
            self._users[value] = self._users.get(value, 0) + 1
            slots.append(self._slot_of_value[value])
        if held is None or slots != self._slot_of_range[changed].tolist():
            self._slot_of_range[changed] = slots
            rows = table.range_of_row
            heap[table.pointers : table.pointers + len(rows)] = self._slot_of_range[rows] // 4
        self._held = words

    def unused(self) -> list[int]:
        return [slot for slots in self._free.values() for slot in slots]

    def _release(self, value: bytes) -> None:
        if value:
            self._users[value] -= 1
            if not self._users[value]:
                del self._users[value]
                self._free[len(value)].append(self._slot_of_value.pop(value))

    def _reset(self) -> None:
        table = self._table
        self._slot_of_value, self._users, self._free = {}, {}, defaultdict(list)
        self._values = [b""] * len(table.starts)
        for room, size in zip(table.rooms[::-1].tolist(), table.sizes[::-1].tolist(), strict=True):
            self._free[size * 4].append(room)
