"""The distinct geometries of a scene's meshes, as a technique sees them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..ir.meshes import MeshSet


@dataclass(frozen=True, eq=False, repr=False)
class Shape:
    """One geometry, in its own space. The arrays but `triangles` have a row for each vertex."""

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
