"""Lays a frame's uniforms out in the slots of one buffer, where equal values can share one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..shaders.structs import round_up
from .draws import Binding, concatenated_ranges
from .resources import Data
from .uniforms import Block, Heap, HeapOffsets, UniformTable, Upload

Words = NDArray[np.uint32]
Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class SharedTable:
    """A table's distinct ranges, with one slot's room for each. All is counted in 32-bit words."""

    dynamic: str
    starts: Indices  # in the dynamic buffer
    sizes: Indices
    rooms: Indices  # in the heap
    range_of_row: Indices  # `len(starts)` for a row of no bytes
    pointers: int  # where the heap holds each row's slot


class SharedSlots:
    """Follows a dynamic buffer. A value's bytes are its key, so a slot has only one value.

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

    def update(self, dynamic: Words, heap: Words) -> None:
        """Bring the heap's slots and pointers up to date."""
        table, words = self._table, dynamic[self._sources]
        held, self._held = self._held, None  # so that an interrupted call starts afresh
        if held is None:
            self._reset()
            changed = np.arange(len(table.starts))
        else:
            changed = np.unique(self._range_of_word[words != held])
        source, target = dynamic.data.cast("B"), heap.data.cast("B")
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


_WORD = 4
_VECTOR = 16
_STORAGE_ALIGNMENT = 256


@dataclass(frozen=True, eq=False)
class UniformLayout:
    """Offsets and sizes are in bytes; `copies` index 32-bit words."""

    upload: Upload
    constants: Words  # the whole buffer, with zeros where the dynamic buffers go
    starts: Indices  # of every slot, ascending
    sizes: Indices
    blocks: Mapping[Block, tuple[int, int]]  # the offset and size to bind
    slots: Mapping[UniformTable, Data | tuple[int, int]]  # fixed, or a range of the buffer
    copies: Mapping[str, tuple[Indices, Indices]]  # a dynamic buffer's words, and their places
    shared: tuple[SharedTable, ...]


def lay_out(
    uses: Iterable[Binding], upload: Upload, dynamic_bytes: Mapping[str, int], alignment: int
) -> UniformLayout:
    """Constants come first, so that what changes lies close together."""
    blocks: dict[Block, tuple[int, int]] = {}
    tables: dict[UniformTable, None] = {}
    for use in uses:
        if isinstance(use, Block):
            blocks[use] = 0, 0
        elif isinstance(use, Heap | HeapOffsets):
            tables[use.table] = None

    end = 0
    none = np.zeros(0, np.int64)
    starts, sizes = [none], [none]
    ranges: dict[str, list[Indices]] = defaultdict(list)
    for block in sorted(
        blocks, key=lambda each: isinstance(each.source, str) or bool(each.patches)
    ):
        source = block.source
        size = dynamic_bytes[source] if isinstance(source, str) else len(source)
        start = round_up(end, alignment)
        blocks[block], end = (start, round_up(size, _VECTOR)), start + round_up(size, _VECTOR)
        starts.append(np.array([start]))
        sizes.append(np.array([size]))
        if isinstance(source, str):
            ranges[source].append(np.array([[0], [size], [start]]))
        for each in block.patches:
            ranges[each.dynamic].append(np.array([[each.start], [each.size], [start + each.place]]))

    slots: dict[UniformTable, Data | tuple[int, int]] = {}
    shared = []
    for table in tables:
        used = table.sizes > 0
        rows = np.array([table.starts, table.sizes], np.int64)[:, used]
        if upload is not Upload.ALWAYS:
            keys = rows[0] << 32 | rows[1]
            _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
            rows = rows[:, firsts]
            pointers = slots[table] = round_up(end, _STORAGE_ALIGNMENT), len(used) * _WORD
            end = round_up(sum(pointers), _VECTOR)
            starts.append(np.array(pointers[:1]))
            sizes.append(np.array(pointers[1:]))
        padded = -(-rows[1] // _VECTOR) * _VECTOR
        places = end + np.cumsum(padded) - padded
        end += int(padded.sum())
        starts.append(places)
        sizes.append(rows[1])
        if upload is Upload.ALWAYS:
            ranges[table.dynamic].append(np.array([*rows, places]))
            vectors = np.zeros(len(used), np.uint32)
            vectors[used] = places // _VECTOR
            slots[table] = Data(vectors)
        else:
            range_of_row = np.full(len(used), len(places))
            range_of_row[used] = inverse
            sources, counts, rooms = np.array([*rows, places]) // _WORD
            first = pointers[0] // _WORD
            shared.append(SharedTable(table.dynamic, sources, counts, rooms, range_of_row, first))

    constants = np.zeros(max(end, _VECTOR), np.uint8)
    for block, (start, _) in blocks.items():
        if isinstance(block.source, bytes):
            constants[start : start + len(block.source)] = np.frombuffer(block.source, np.uint8)
    return UniformLayout(
        upload,
        constants.view(np.uint32),
        np.concatenate(starts),
        np.concatenate(sizes),
        blocks,
        slots,
        {dynamic: _word_copies(np.concatenate(each, axis=1)) for dynamic, each in ranges.items()},
        tuple(shared),
    )


def _word_copies(ranges: Indices) -> tuple[Indices, Indices]:
    sources, counts, places = ranges // _WORD
    return concatenated_ranges(sources, counts), concatenated_ranges(places, counts)
