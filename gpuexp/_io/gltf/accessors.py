"""glTF accessors as NumPy arrays: interleaved, sparse, normalised or with no data at all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .document import Document
from .entry import Entry

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_UNSIGNED = (5121, 5123, 5125)
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Accessors:
    """Arrays are count x width, and those of one accessor are shared."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._floats: dict[str, NDArray[np.float32]] = {}

    def floats(self, owner: Entry, key: str, *types: str) -> NDArray[np.float32]:
        accessor = owner.resolve(key, "accessors")
        accessor.choice("type", types)
        if accessor.where not in self._floats:
            self._floats[accessor.where] = as_floats(accessor, self._read(accessor))
        return self._floats[accessor.where]

    def integers(self, owner: Entry, key: str, kind: str) -> NDArray[np.uint32]:
        accessor = owner.resolve(key, "accessors")
        accessor.choice("type", [kind])
        accessor.choice("componentType", _UNSIGNED)
        return self._read(accessor).astype(np.uint32)

    def _read(self, accessor: Entry) -> NDArray[Any]:
        dtype = _dtype(accessor)
        count, width = accessor.count("count"), _WIDTHS[accessor.text("type")]
        self._document.reserve(4 * count * width)
        if "bufferView" in accessor:
            values = self._rows(accessor, count, width, dtype)
        else:
            values = np.zeros((count, width), dtype)
        if "sparse" in accessor:
            sparse = accessor.child("sparse")
            where, changed = sparse.child("indices"), sparse.count("count")
            where.choice("componentType", _UNSIGNED)
            rows = self._rows(where, changed, 1, _dtype(where))[:, 0]
            check_range(where, rows, count, "elements")
            values = values.copy()
            values[rows] = self._rows(sparse.child("values"), changed, width, dtype)
        return values

    def _rows(self, owner: Entry, count: int, width: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        data = self._document.view(owner)
        view, size = owner.resolve("bufferView", "bufferViews"), width * dtype.itemsize
        stride, start = view.count("byteStride", 0) or size, owner.count("byteOffset", 0)
        if not size <= stride <= 252:
            raise view.error(f"must be from {size} to 252, not {stride}", "byteStride")
        if count == 0:
            return np.empty((0, width), dtype)
        if (end := start + stride * (count - 1) + size) > len(data):
            raise owner.error(f"ends at byte {end:,}, past its buffer view's {len(data):,}")
        return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))


def as_floats(accessor: Entry, values: NDArray[Any]) -> NDArray[np.float32]:
    floats = np.array(values, np.float32, order="C")
    if accessor.flag("normalized") and values.dtype.kind != "f":
        np.maximum(floats / np.iinfo(_dtype(accessor)).max, -1, out=floats)
    return floats


def check_range(owner: Entry, indices: NDArray[Any], size: int, what: str) -> None:
    if indices.size and indices.max() >= size:
        raise owner.error(
            f"has the index {indices.max():,}, which is out of range: there are {size:,} {what}"
        )


def _dtype(owner: Entry) -> np.dtype[Any]:
    return np.dtype(_COMPONENTS[owner.choice("componentType", _COMPONENTS)])
