"""meshopt's filters, which turn elements back into vectors, rotations, floats or colours."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[Any]


def _octahedral(rows: Rows) -> Rows:
    stored = rows.view(f"<i{rows.shape[1] // 4}")
    flat = stored[:, :2] / stored[:, 2:3].astype(np.float32)
    z = 1 - abs(flat).sum(axis=1, keepdims=True)
    vectors = np.hstack([flat - np.copysign(np.minimum(z, 0), flat), z])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    stored[:, :3] = np.rint(vectors * np.iinfo(stored.dtype).max)
    return stored


def _quaternion(rows: Rows) -> Rows:
    """The largest component is left out. The last number holds its place, and the scale."""
    stored = rows.view("<i2")
    small = stored[:, :3] / (stored[:, 3:] | 3) / np.sqrt(2)
    largest = np.sqrt(np.maximum(1 - np.square(small).sum(axis=1, keepdims=True), 0))
    places = ((stored[:, 3:] & 3) + np.arange(4)) % 4
    np.put_along_axis(stored, places, np.rint(np.hstack([largest, small]) * 32767), axis=1)
    return stored


def _exponential(rows: Rows) -> Rows:
    stored = rows.view("<i4")
    floats: Rows = np.ldexp((stored << 8 >> 8).astype("<f4"), stored >> 24)
    return floats


def _color(rows: Rows) -> Rows:
    """YCoCg. The highest bit that is set in alpha gives the precision."""
    size = rows.shape[1] // 4
    stored = rows.view(f"<u{size}")
    luma, alpha = stored[:, ::3].astype(np.int32).T
    orange, green = rows.view(f"<i{size}")[:, 1:3].T
    white = (1 << np.frexp(alpha)[1]) - 1
    alpha &= white >> 1
    channels = luma + orange - green, luma + green, luma - orange - green, alpha << 1 | alpha & 1
    stored[:] = np.rint(np.stack(channels) * (np.iinfo(stored.dtype).max / white)).T
    return stored


_ANY_STRIDE = range(4, 257, 4)
FILTERS: dict[str, tuple[Callable[[Rows], Rows], Sequence[int]]] = {  # with the strides they take
    "NONE": (np.asarray, _ANY_STRIDE),
    "OCTAHEDRAL": (_octahedral, (4, 8)),
    "QUATERNION": (_quaternion, (8,)),
    "EXPONENTIAL": (_exponential, _ANY_STRIDE),
    "COLOR": (_color, (4, 8)),
}
