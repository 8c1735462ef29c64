"""How one array differs from another, without rounding or overflow."""

import hashlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CHUNK = 1 << 20  # Values at a time, so that a large output needs no copies of itself.


class Difference(NamedTuple):
    largest: int | float  # Infinite for NaN against a number.
    differing: int
    values: int


def is_comparable(first: Array, second: Array) -> bool:
    """Whether they have the same shape and fields, of whatever types."""
    shapes = [[(name, part.shape) for name, part in _fields(each)] for each in (first, second)]
    return shapes[0] == shapes[1]


def difference(first: Array, second: Array) -> Difference:
    """Field by field. NaN equals NaN, and -0 equals 0."""
    largest: int | float = 0
    differing = values = 0
    for (_, one), (_, other) in zip(_fields(first), _fields(second), strict=True):
        one, other = one.reshape(-1), other.reshape(-1)
        values += len(one)
        for start in range(0, len(one), _CHUNK):
            gaps = _gaps(one[start : start + _CHUNK], other[start : start + _CHUNK])
            differing += int(np.count_nonzero(gaps))
            largest = max(largest, gaps.item(int(gaps.argmax())))
    return Difference(largest, differing, values)


def non_finite(array: Array) -> tuple[int, int, int]:
    """Count its NaNs, its infinities and all of its values, over every field."""
    nan = infinite = values = 0
    for _, part in _fields(array):
        values += part.size
        if part.dtype.kind == "f":
            nan += int(np.count_nonzero(np.isnan(part)))
            infinite += int(np.count_nonzero(np.isinf(part)))
    return nan, infinite, values


def content_hash(array: Array) -> str:
    """Without the padding between fields, which holds whatever the memory did."""
    digest = hashlib.sha256()
    for name, part in _fields(array):
        digest.update(f"{name}{part.dtype.str}{part.shape}".encode())
        digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:16]


def _fields(array: Array, path: str = "") -> Iterator[tuple[str, Array]]:
    if array.dtype.names:
        for name in array.dtype.names:
            yield from _fields(array[name], f"{path}.{name}")
    elif array.dtype.kind == "V":
        yield path, np.ascontiguousarray(array)[..., None].view(np.uint8)
    else:
        yield path, array


def _gaps(first: Array, second: Array) -> Array:
    common = np.result_type(first, second)
    if common.kind in "biu":
        high, low = np.maximum(first, second), np.minimum(first, second)
        return np.asarray(high.astype(np.uint64) - low.astype(np.uint64))  # Wraps to the truth.
    if any(each.dtype.kind in "iu" and each.itemsize == 8 for each in (first, second)):
        return np.array(list(map(_gap, first.tolist(), second.tolist())), object)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(first.astype(np.float64) - second.astype(np.float64))
    same = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(same, 0, np.where(np.isnan(gaps), np.inf, gaps))


def _gap(first: int | float, second: int | float) -> int | float:
    """For a 64-bit integer against another type, where NumPy would round both to floats."""
    if not (math.isfinite(first) and math.isfinite(second)):
        return math.inf
    if first == int(first) and second == int(second):
        return abs(int(first) - int(second))
    return abs(first - second)
