"""Levels of detail: coarser versions of shapes, kept in the same buffers as they are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError, brief, check_number
from ..ir.draws import Geometry
from ..ir.interning import interned, interned_data
from ..ir.meshes import MeshSet
from ..ir.names import listed
from ..ir.resources import Data
from .shapes import Shape, shape_numbers, shapes_of

MAX_LEVELS = 8  # with the shape itself

LEVEL = np.dtype([("first_index", "i8"), ("index_count", "i8"), ("error", "f4")])

GivenLevels = Mapping[Shape, Sequence[Mapping[str, Any]]]

_REQUIRED = ("triangles", "error")
_COLUMNS = {"positions": 3, "normals": 3, "uvs": 4, "colors": 4}


@dataclass(frozen=True, eq=False)
class Levels:
    """A level is drawn with its shape's base vertex. The arrays have a row for each mesh."""

    pages: tuple[Geometry, ...]  # the mesh set's, with the levels at their ends
    counts: NDArray[np.int64]
    table: NDArray[Any]  # MAX_LEVELS of LEVEL
    boxes: NDArray[np.float32]  # the least and the greatest corner of its coarser levels


def levels_of(meshes: MeshSet, given: GivenLevels) -> Levels:
    rows = meshes.table
    table = np.zeros((len(rows), MAX_LEVELS), LEVEL)
    for column in ("first_index", "index_count"):
        table[column][:, 0] = rows[column]
    counts = np.ones(len(rows), np.int64)
    boxes = np.full((len(rows), 2, 3), [[np.inf], [-np.inf]], np.float32)
    if not given:
        return Levels(meshes.pages, counts, table, boxes)

    numbers = {shape: number for number, shape in enumerate(shapes_of(meshes))}
    users: dict[tuple[int, bool], list[int]] = defaultdict(list)
    keys = zip(shape_numbers(meshes)[1].tolist(), rows["mirrored"].tolist(), strict=True)
    for mesh, key in enumerate(keys):
        users[key].append(mesh)
    pages = [_GrowingPage(each) for each in meshes.pages]
    for shape, coarser in given.items():
        if shape not in numbers:
            raise ArgumentError(f"the keys of levels must be of frame.shapes; got {brief(shape)}")
        if not isinstance(coarser, list | tuple) or len(coarser) >= MAX_LEVELS:
            raise ArgumentError(
                f"a shape takes a list of up to {MAX_LEVELS - 1} levels; got {brief(coarser)}"
            )
        if shape.live:  # Its levels would keep the form that it has left.
            continue
        page = pages[shape._page]
        for number, level in enumerate(coarser, 1):
            triangles, positions = page.add_vertices(shape, level)
            error = check_number("a level's error", level["error"], 0, 1e30)
            for mirrored in (False, True):
                if own := users.get((numbers[shape], mirrored)):
                    place = page.add_indices(triangles[:, ::-1] if mirrored else triangles)
                    table[own, number], counts[own] = (*place, error), number + 1
                    boxes[own, 0] = np.minimum(boxes[own, 0], positions.min(axis=0))
                    boxes[own, 1] = np.maximum(boxes[own, 1], positions.max(axis=0))
    return Levels(tuple(each.geometry() for each in pages), counts, table, boxes)


class _GrowingPage:
    def __init__(self, page: Geometry) -> None:
        self._page = page
        self._streams = [[each.array] for each in page.vertices]
        self._indices = [page.indices.array]
        self._vertex_count, self._index_count = len(self._streams[0][0]), len(self._indices[0])

    def add_vertices(self, shape: Shape, level: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """The level's triangles, counted from the shape's first vertex, and its positions."""
        known = (*_REQUIRED, "vertices", *_COLUMNS)
        if not isinstance(level, Mapping) or not {*_REQUIRED} <= level.keys() <= {*known}:
            raise ArgumentError(
                f"a level is a dict of {listed(known)}, and needs 'triangles' and 'error'; "
                f"got {brief(level)}"
            )
        count = len(shape.positions)
        if level.keys() == {*_REQUIRED}:
            return _numbers(level, "triangles", count, (3,)), shape.positions
        sources = _numbers({"vertices": np.arange(count), **level}, "vertices", count, ())
        triangles = _numbers(level, "triangles", len(sources), (3,))
        for stream in self._streams:
            stream.append(stream[0][shape._first_vertex + sources])
        vertices = self._streams[0][-1]
        for name in _COLUMNS.keys() & level.keys():
            values = _floats(level, name, len(sources))
            if name == "normals":
                values = np.round(values.clip(-1, 1) * 32767)
            vertices[name[:-1]][:, : _COLUMNS[name]] = values
        start = self._vertex_count - shape._first_vertex
        self._vertex_count += len(sources)
        return triangles + start, vertices["position"]

    def add_indices(self, triangles: NDArray[Any]) -> tuple[int, int]:
        self._indices.append(triangles.astype(np.uint32).ravel())
        self._index_count += triangles.size
        return self._index_count - triangles.size, triangles.size

    def geometry(self) -> Geometry:
        if len(self._indices) == 1:
            return self._page
        streams = tuple(_joined(each) for each in self._streams)
        indices = _joined(self._indices)
        return interned(("page", streams, indices), lambda: Geometry(streams, indices))


def _joined(arrays: list[NDArray[Any]]) -> Data:
    content = np.concatenate([each.view(np.uint8) for each in arrays])
    return interned_data(content.view(arrays[0].dtype))


def _numbers(
    level: Mapping[str, Any], name: str, end: int, columns: tuple[int, ...]
) -> NDArray[np.int64]:
    values = _array(level[name])
    is_shaped = values.ndim == len(columns) + 1 and values.shape[1:] == columns and values.size
    if not is_shaped or values.dtype.kind not in "iu" or values.min() < 0 or values.max() >= end:
        shape = " x ".join(("N", *map(str, columns)))
        raise ArgumentError(
            f"a level's {name} must be {shape} whole numbers from 0 to {end - 1:,}, and not "
            f"empty; got {brief(level[name])}"
        )
    return values.astype(np.int64)


def _floats(level: Mapping[str, Any], name: str, count: int) -> NDArray[Any]:
    values, shape = _array(level[name]), (count, _COLUMNS[name])
    if values.shape != shape or values.dtype.kind not in "iuf" or not (abs(values) < 1e18).all():
        raise ArgumentError(
            f"a level's {name} must be {count:,} x {shape[1]} finite numbers; "
            f"got {brief(level[name])}"
        )
    return values


def _array(values: Any) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except ValueError:  # ragged
        return np.array(None)
