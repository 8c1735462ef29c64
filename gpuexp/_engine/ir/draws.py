"""Draw tables: one NumPy row for each thing drawn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .raster_state import RasterState
from .resources import Data, Image, ImageArray, ImageStream, Read, Sampler, Stream, Write
from .uniforms import Block, Heap, HeapOffsets

Static = Data | Image | ImageArray | Sampler
Binding = Static | Stream | ImageStream | Block | Heap | HeapOffsets | Read | Write
Bindings = Mapping[str, Binding]
Rows = NDArray[Any]

ROW = np.dtype(
    [
        ("state", "i4"),
        ("index_count", "i8"),
        ("instances", "i8"),
        ("first_index", "i8"),
        ("base_vertex", "i8"),
        ("first_instance", "i8"),
        ("mesh", "i4"),  # a row of the frame's mesh set, or -1
        ("live_count", "i4"),  # its row in the buffer of index counts, or -1
        ("merged", "?"),  # neighbours with this flag and the same state make one call
    ]
)


def draw_rows(count: int, **columns: ArrayLike) -> Rows:
    rows = np.zeros(count, ROW)
    rows["instances"], rows["mesh"], rows["live_count"] = 1, -1, -1
    for name, values in columns.items():
        rows[name] = values
    return rows


@dataclass(frozen=True, eq=False)
class Geometry:
    """The buffers of a variant's layouts, and 32-bit triangle-list indices."""

    vertices: tuple[Data, ...]
    indices: Data


@dataclass(frozen=True, eq=False)
class State:
    """All that must be set before a draw. Its bindings add to those of the task."""

    pipeline: RasterState
    geometry: Geometry
    bindings: Bindings


@dataclass(frozen=True, eq=False)
class DrawTable:
    states: tuple[State, ...]
    rows: Rows

    def __post_init__(self) -> None:
        self.rows.flags.writeable = False


def call_starts(rows: Rows) -> NDArray[np.intp]:
    """The rows that begin a draw call.

    A merged row adds its indices to the call before it, or else its instances.
    """
    before, after = rows[:-1], rows[1:]

    def agree(*columns: str) -> NDArray[np.bool_]:
        return np.asarray(np.all([before[name] == after[name] for name in columns], axis=0))

    alike = before["merged"] & after["merged"] & agree("state", "base_vertex")
    by_index = alike & agree("first_instance", "instances") & (after["instances"] == 1)
    by_instance = alike & agree("first_index", "index_count")
    by_instance &= after["first_instance"] == before["first_instance"] + before["instances"]
    joins = np.zeros(len(rows), bool)
    joins[1:] = by_index | by_instance
    joins[2:] &= ~(by_index[:-1] & by_instance[1:]) & ~(by_instance[:-1] & by_index[1:])
    return np.flatnonzero(~joins)


def concatenated_ranges(starts: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.int64]:
    """`arange(start, start + count)` for each pair, joined."""
    counts = counts.astype(np.int64)
    ranges: NDArray[np.int64] = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    ranges += np.arange(len(ranges))
    return ranges
