"""Uniforms. All of a frame's live in one buffer, in slots that keep their values."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Upload(Enum):
    """Which uniforms a frame sends."""

    ALWAYS = auto()  # each one, in a write of its own
    CHANGED = auto()  # those that differ from what the slot holds; equal ones share a slot
    PACKED = auto()  # the same, in one write


class Patch(NamedTuple):
    """In bytes, which are multiples of 4."""

    dynamic: str
    start: int  # in the dynamic buffer
    size: int
    place: int  # in the block


@dataclass(frozen=True)
class Block:
    """A uniform binding: constant bytes, or all of the dynamic buffer of that name.

    Each of `patches` puts a range of a dynamic buffer in the place of some of the constant bytes.
    """

    source: bytes | str
    patches: tuple[Patch, ...] = ()


@dataclass(frozen=True, eq=False)
class UniformTable:
    """Many small uniforms, each a range of a dynamic buffer, for draws that look them up by row.

    Ranges are in bytes, and are multiples of 4. A shader binds `Heap` as `array<vec4f>` and
    `HeapOffsets` as `array<u32>`: row r starts at `heap[slots[r]]`. Unless every uniform is always
    sent, rows share a slot for as long as their values are equal.
    """

    dynamic: str
    starts: NDArray[np.int64]
    sizes: NDArray[np.int64]


@dataclass(frozen=True)
class Heap:
    table: UniformTable


@dataclass(frozen=True)
class HeapOffsets:
    table: UniformTable
