"""How a WGSL type lies in memory, and the NumPy dtype that lies the same way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .structs import round_up

SCALARS = {
    "f16": "<f2",
    "f32": "<f4",
    "f64": "<f8",
    "i32": "<i4",
    "u32": "<u4",
    "i64": "<i8",
    "u64": "<u8",
    "bool": "<u4",  # in workgroup memory only
}
SUFFIXES = {"f": "f32", "h": "f16", "i": "i32", "u": "u32"}


@dataclass(frozen=True)
class Layout:
    """Vectors, matrices and arrays are `count` elements, `stride` apart. None is any number."""

    kind: Literal["scalar", "atomic", "vector", "matrix", "array", "struct"]
    name: str
    size: int  # with one element of an array of any length
    alignment: int
    element: "Layout | None" = None
    count: int | None = 1
    stride: int = 0
    members: tuple[tuple[str, int, "Layout"], ...] = ()  # with their offsets

    @property
    def tail(self) -> "tuple[int, Layout] | None":
        """The array of any length that it ends in, if any, and its offset."""
        if self.count is None:
            return 0, self
        return self.members[-1][1:] if self.members and self.members[-1][2].count is None else None

    def parts(self) -> "Iterator[Layout]":
        """Yield this type, and every type that it is made of."""
        yield self
        for inner in [self.element] if self.element else [each for *_, each in self.members]:
            yield from inner.parts()

    @property
    def dtype(self) -> np.dtype[Any]:
        """A vec3 that is an element has four components here, as it has room for them."""
        if self.members:
            names, offsets, layouts = zip(*self.members, strict=True)
            formats = [each.dtype for each in layouts]
            return np.dtype(
                {"names": names, "formats": formats, "offsets": offsets, "itemsize": self.size}
            )
        if not self.element:
            return np.dtype(SCALARS[self.name])
        return np.dtype((self.element_dtype.base, (self.count or 1, *self.element_dtype.shape)))

    @property
    def element_dtype(self) -> np.dtype[Any]:
        assert self.element
        dtype = self.element.dtype
        return dtype if dtype.itemsize == self.stride else np.dtype((dtype.base, (4,)))


def is_padding(member: str) -> bool:
    """Whether a member's name says that it only takes up room."""
    return bool(re.fullmatch(r"(?i)_*pad(ding)?(_\w*|\d*)", member))


def scalar(name: str, *, atomic: bool = False) -> Layout:
    size = np.dtype(SCALARS.get(name, "<u4")).itemsize
    return Layout("atomic" if atomic else "scalar", name, size, size)


def vector_of(element: Layout, count: int) -> Layout:
    size, alignment = element.size * count, element.size * round_up(count, 2)
    name = f"vec{count}<{element.name}>"
    return Layout("vector", name, size, alignment, element, count, element.size)


def matrix_of(element: Layout, columns: int, rows: int) -> Layout:
    column, name = vector_of(element, rows), f"mat{columns}x{rows}<{element.name}>"
    stride = column.alignment
    return Layout("matrix", name, stride * columns, stride, column, columns, stride)


def array_of(element: Layout, count: int | None) -> Layout:
    stride = round_up(element.size, element.alignment)
    name = f"array<{element.name}{f', {count}' if count else ''}>"
    return Layout("array", name, stride * (count or 1), element.alignment, element, count, stride)


def struct_of(name: str, members: Sequence[tuple[str, Layout, int | None, int | None]]) -> Layout:
    """Each member comes with its @align and its @size."""
    placed, end, alignment = [], 0, 1
    for member, layout, given_alignment, given_size in members:
        own = max(given_alignment or 1, layout.alignment)
        offset, alignment = round_up(end, own), max(alignment, own)
        placed.append((member, offset, layout))
        end = offset + max(given_size or 0, layout.size)
    return Layout("struct", name, round_up(end, alignment), alignment, members=tuple(placed))
