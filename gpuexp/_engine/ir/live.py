"""Buffers and textures that follow a dynamic buffer, where a frame would have static ones.

Their own arrays hold what the scene had when it was read. Each executor keeps its own copy on the
GPU, and uploads the rows that change.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .resources import Data, Image

# The names of dynamic buffers.
MATERIALS = "materials"  # the bytes of a PHYSICAL_MATERIAL for each live material
SHAPES = "shapes"  # a SHAPE for each mesh, which is touched whenever its silhouette changes
QUAD_INDICES = "points_lines.index_counts"

SHAPE = np.dtype([("center", "f4", 3), ("extent", "f4", 3), ("index_count", "i8")])

Rows = NDArray[np.intp]
# From the rows that changed in a source and their values, to those that change with them.
Derive = Callable[[Rows, NDArray[Any]], tuple[Rows, NDArray[Any]]]


@dataclass(frozen=True, eq=False)
class LiveData(Data):
    """A buffer that holds a dynamic buffer's array, or what its `steps` make of that in turn."""

    dynamic: str
    steps: tuple[Derive, ...] = ()


@dataclass(frozen=True, eq=False)
class LiveImage(Image):
    """A texture that follows a dynamic buffer of rows for each mip level."""

    dynamic_buffers: tuple[str, ...] = ()


def derived(source: Data, array: NDArray[Any], derive: Derive) -> Data:
    """Wrap `array`, which was made from `source`, so that it follows if that is live."""
    if not isinstance(source, LiveData):
        return Data(array)
    return LiveData(array, source.dynamic, (*source.steps, derive))


def words_of(array: NDArray[Any]) -> NDArray[np.uint32]:
    """View each row as 32-bit words, which NumPy copies and compares far faster than records."""
    words = array.itemsize * math.prod(array.shape[1:]) // 4
    return np.ascontiguousarray(array).view(np.uint32).reshape(len(array), words)
