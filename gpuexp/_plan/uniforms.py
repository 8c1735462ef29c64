"""Lays a frame's uniforms out in the slots of one buffer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._model.draws import Binding, concatenated_ranges
from .._model.resources import Data
from .._model.uniforms import Block, Heap, Slots, UniformTable, Upload
from .._shaders.structs import round_up

Words = NDArray[np.uint32]
Indices = NDArray[np.int64]

_WORD = 4
_VECTOR = 16


@dataclass(frozen=True, eq=False)
class UniformLayout:
    """Offsets and sizes are in bytes; `copies` index 32-bit words."""

    upload: Upload
    constants: Words  # the whole buffer, with zeros where the feeds go
    starts: Indices  # of every slot, ascending
    sizes: Indices
    blocks: Mapping[Block, tuple[int, int]]  # the offset and size to bind
    slots: Mapping[UniformTable, Data]
    copies: Mapping[str, tuple[Indices, Indices]]  # a feed's words, and their places


def lay_out(
    uses: Iterable[Binding], upload: Upload, feed_bytes: Mapping[str, int], alignment: int
) -> UniformLayout:
    """Constants come first, so that what changes lies close together."""
    blocks: dict[Block, tuple[int, int]] = {}
    tables: dict[UniformTable, None] = {}
    for use in uses:
        if isinstance(use, Block):
            blocks[use] = 0, 0
        elif isinstance(use, Heap | Slots):
            tables[use.table] = None

    end = 0
    none = np.zeros(0, np.int64)
    starts, sizes = [none], [none]
    ranges: dict[str, list[Indices]] = defaultdict(list)
    for block in sorted(blocks, key=lambda each: isinstance(each.source, str)):
        source = block.source
        size = feed_bytes[source] if isinstance(source, str) else len(source)
        start = round_up(end, alignment)
        blocks[block], end = (start, round_up(size, _VECTOR)), start + round_up(size, _VECTOR)
        starts.append(np.array([start]))
        sizes.append(np.array([size]))
        if isinstance(source, str):
            ranges[source].append(np.array([[0], [size], [start]]))

    slots: dict[UniformTable, Data] = {}
    for feed in dict.fromkeys(table.feed for table in tables):
        own = [table for table in tables if table.feed == feed]
        rows = np.concatenate([[table.starts, table.sizes] for table in own], axis=1)
        rows, slot_of = rows.astype(np.int64), np.arange(rows.shape[1])
        if upload is not Upload.ALWAYS:
            _, firsts, slot_of = np.unique(
                rows[0] << 32 | rows[1], return_index=True, return_inverse=True
            )
            rows = rows[:, firsts]
        padded = -(-rows[1] // _VECTOR) * _VECTOR
        places = end + np.cumsum(padded) - padded
        end += int(padded.sum())
        used = rows[1] > 0
        starts.append(places[used])
        sizes.append(rows[1, used])
        ranges[feed].append(np.array([*rows, places]))
        vectors = (places[slot_of] // _VECTOR).astype(np.uint32)
        parts = np.split(vectors, np.cumsum([len(table.starts) for table in own])[:-1])
        slots |= {table: Data(part) for table, part in zip(own, parts, strict=True)}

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
        {feed: _word_copies(np.concatenate(each, axis=1)) for feed, each in ranges.items()},
    )


def _word_copies(ranges: Indices) -> tuple[Indices, Indices]:
    sources, counts, places = ranges // _WORD
    return concatenated_ranges(sources, counts), concatenated_ranges(places, counts)
