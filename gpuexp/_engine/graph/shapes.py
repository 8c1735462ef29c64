"""The distinct geometries of a scene's meshes, and coarser levels in the same buffers as they."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError, brief, check_number
from ..ir.draws import Geometry
from ..ir.interning import interned, interned_data
from ..ir.meshes import MeshSet
from ..ir.names import listed
from ..ir.resources import Data

MAX_LEVELS = 8  # with the shape itself

_LEVEL = np.dtype([("first_index", "i8"), ("index_count", "i8"), ("error", "f4")])
_REQUIRED = ("triangles", "error")
_COLUMNS = {"positions": 3, "normals": 3, "uvs": 4, "colors": 4}


class _Level(NamedTuple):
    triangles: NDArray[np.int64]
    error: float
    sources: NDArray[np.int64] | None  # the shape's vertex that each of its own copies
    columns: Mapping[str, NDArray[Any]]  # in the place of the copied values


@dataclass(frozen=True, eq=False, repr=False)
class Shape:
    """One geometry of the scene, in its own space, as `Frame.shapes` lists it.

    `positions`, `normals`, `uvs` and `colors` have a row for each vertex.

    Attributes:
        names: The names of the meshes that have it, and of the nodes above them.
        objects: How many meshes and instances have it.
        textured: Whether a material of theirs has a map.
        deformed: Whether it is skinned or morphed.
        wireframe: Whether it is drawn as a wireframe.
        live: Whether its vertices change from frame to frame. If so, its levels are not used.
        triangles: N x 3 numbers of vertices.

    Example:
        largest = max(frame.shapes, key=lambda shape: len(shape.triangles))
    """

    names: frozenset[str]  # of the meshes that have it, and of the nodes above them
    objects: int  # how many meshes and instances have it
    textured: bool  # whether a material of theirs has a map
    deformed: bool  # whether it is skinned or morphed
    wireframe: bool  # whether its edges are what is drawn
    live: bool  # whether its vertices change from frame to frame
    triangles: NDArray[np.uint32]
    _vertices: NDArray[Any]
    _page: int
    _first_vertex: int
    _levels: tuple[_Level, ...] = ()

    @property
    def positions(self) -> NDArray[np.float32]:
        return self._vertices["position"]

    @cached_property
    def normals(self) -> NDArray[np.float32]:
        return np.asarray(self._vertices["normal"][:, :3] / np.float32(32767))

    @property
    def uvs(self) -> NDArray[np.float32]:
        """Two sets, side by side."""
        return self._vertices["uv"]

    @cached_property
    def colors(self) -> NDArray[np.float32]:
        return self._vertices["color"].astype(np.float32)

    def with_levels(self, levels: Sequence[Mapping[str, Any]]) -> "Shape":
        """Return this shape with up to seven coarser levels, for a `DrawList` to draw.

        Args:
            levels: Each is a dict of "triangles" and "error". It may add "vertices", the shape's
                vertex that each of its own copies, and "positions", "normals", "uvs" or "colors".

        Example:
            shape.with_levels([{"triangles": shape.triangles[::2], "error": 0.1}])
        """
        if not isinstance(levels, list | tuple) or len(levels) >= MAX_LEVELS:
            raise ArgumentError(
                f"a shape takes a list of up to {MAX_LEVELS - 1} levels; got {brief(levels)}"
            )
        if self.live:  # Its levels would keep the form that it has left.
            return self
        return replace(self, _levels=tuple(_checked(each, len(self.positions)) for each in levels))

    def __repr__(self) -> str:
        return f"<Shape of {len(self.triangles):,} triangles, for {self.objects:,} objects>"


def shape_numbers(meshes: MeshSet) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first mesh that has each shape, and each mesh's shape."""
    keys = meshes.table["page"].astype(np.int64) << 32 | meshes.table["first_vertex"]
    _, firsts, shape_of = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, shape_of


_known: WeakKeyDictionary[MeshSet, tuple[Shape, ...]] = WeakKeyDictionary()


def shapes_of(meshes: MeshSet) -> tuple[Shape, ...]:
    if meshes not in _known:
        firsts, shape_of = shape_numbers(meshes)
        order = np.argsort(shape_of, kind="stable")
        users = np.split(order, np.cumsum(np.bincount(shape_of))[:-1])[: len(firsts)]
        _known[meshes] = tuple(_shape(meshes, each) for each in users)
    return _known[meshes]


def _shape(meshes: MeshSet, users: NDArray[np.intp]) -> Shape:
    rows = meshes.table[users]
    first, page = rows[0], meshes.pages[rows[0]["page"]]
    indices = page.indices.array[first["first_index"] :][: first["index_count"]].reshape(-1, 3)
    vertices = page.vertices[0].array[first["first_vertex"] :][: first["vertex_count"]]
    indices.flags.writeable = vertices.flags.writeable = False
    return Shape(
        frozenset(name for path in {meshes.paths[each] for each in users} for name in path),
        int(rows["object_count"].sum()),
        any(meshes.materials[each].maps for each in np.unique(rows["material"])),
        len(page.vertices) > 1,
        bool(meshes.materials[first["material"]].wireframe),
        bool(meshes.is_live[users[0]]),
        indices[:, ::-1] if first["mirrored"] else indices,
        vertices,
        int(first["page"]),
        int(first["first_vertex"]),
    )


@dataclass(frozen=True, eq=False)
class Levels:
    """A level is drawn with its shape's base vertex. The arrays have a row for each mesh."""

    pages: tuple[Geometry, ...]  # the mesh set's, with the levels at their ends
    counts: NDArray[np.int64]
    table: NDArray[Any]  # MAX_LEVELS of _LEVEL
    boxes: NDArray[np.float32]  # the least and the greatest corner of its coarser levels


def levels_of(meshes: MeshSet, shapes: Sequence[Shape]) -> Levels:
    for each in (each for each in shapes if not isinstance(each, Shape)):
        raise ArgumentError(f"shapes must be of frame.shapes; got {brief(each)}")
    return interned(("levels", meshes, *shapes), partial(_levels, meshes, shapes))


def _levels(meshes: MeshSet, shapes: Sequence[Shape]) -> Levels:
    rows = meshes.table
    table = np.zeros((len(rows), MAX_LEVELS), _LEVEL)
    for column in ("first_index", "index_count"):
        table[column][:, 0] = rows[column]
    counts = np.ones(len(rows), np.int64)
    boxes = np.full((len(rows), 2, 3), [[np.inf], [-np.inf]], np.float32)
    if not shapes:
        return Levels(meshes.pages, counts, table, boxes)

    numbers = {id(shape._vertices): number for number, shape in enumerate(shapes_of(meshes))}
    users: dict[tuple[int, bool], list[int]] = defaultdict(list)
    keys = zip(shape_numbers(meshes)[1].tolist(), rows["mirrored"].tolist(), strict=True)
    for mesh, key in enumerate(keys):
        users[key].append(mesh)
    pages = [_GrowingPage(each) for each in meshes.pages]
    for shape in shapes:
        if (index := numbers.pop(id(shape._vertices), None)) is None:
            raise ArgumentError(f"shapes must be of frame.shapes, once each; got {brief(shape)}")
        page = pages[shape._page]
        for number, level in enumerate(shape._levels, 1):
            triangles, positions = page.add_vertices(shape, level)
            for mirrored in (False, True):
                if own := users.get((index, mirrored)):
                    place = page.add_indices(triangles[:, ::-1] if mirrored else triangles)
                    table[own, number], counts[own] = (*place, level.error), number + 1
                    boxes[own, 0] = np.minimum(boxes[own, 0], positions.min(axis=0))
                    boxes[own, 1] = np.maximum(boxes[own, 1], positions.max(axis=0))
    return Levels(tuple(each.geometry() for each in pages), counts, table, boxes)


class _GrowingPage:
    def __init__(self, page: Geometry) -> None:
        self._page = page
        self._streams = [[each.array] for each in page.vertices]
        self._indices = [page.indices.array]
        self._vertex_count, self._index_count = len(self._streams[0][0]), len(self._indices[0])

    def add_vertices(self, shape: Shape, level: _Level) -> tuple[NDArray[Any], NDArray[Any]]:
        """Give the level's triangles, counted from the shape's first vertex, and its positions."""
        if level.sources is None:
            return level.triangles, shape.positions
        for stream in self._streams:
            stream.append(stream[0][shape._first_vertex + level.sources])
        vertices = self._streams[0][-1]
        for name, values in level.columns.items():
            stored = np.round(values.clip(-1, 1) * 32767) if name == "normals" else values
            vertices[name[:-1]][:, : _COLUMNS[name]] = stored
        start = self._vertex_count - shape._first_vertex
        self._vertex_count += len(level.sources)
        return level.triangles + start, vertices["position"]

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


def _checked(level: Any, count: int) -> _Level:
    known = (*_REQUIRED, "vertices", *_COLUMNS)
    if not isinstance(level, Mapping) or not {*_REQUIRED} <= level.keys() <= {*known}:
        raise ArgumentError(
            f"a level is a dict of {listed(known)}, and needs 'triangles' and 'error'; "
            f"got {brief(level)}"
        )
    sources = None
    if level.keys() != {*_REQUIRED}:
        sources = _numbers({"vertices": np.arange(count), **level}, "vertices", count, ())
        count = len(sources)
    triangles = _numbers(level, "triangles", count, (3,))
    columns = {name: _floats(level, name, count) for name in _COLUMNS.keys() & level.keys()}
    error = check_number("a level's error", level["error"], 0, 1e30)
    return _Level(triangles, error, sources, columns)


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
        return np.array(values)
    except ValueError:  # ragged
        return np.array(None)
