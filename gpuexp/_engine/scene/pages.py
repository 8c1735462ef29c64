"""Lays shapes out in a few large buffers, so that a draw rarely has to change them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import Geometry
from ..ir.interning import interned, interned_data
from ..ir.live import LiveData, words_of
from ..ir.resources import Data
from .changes import Changes
from .shapes import MeshGeometry

# Both stay within WebGPU's least storage binding of 128 MiB, so that any shader can read a page.
_PAGE_VERTICES = 2_000_000
_PAGE_INDICES = 30_000_000

# page, first vertex, vertex count, first index, index count
Location = tuple[int, int, int, int, int]


class LivePlaces(NamedTuple):
    """Where a live shape lies: its page's dynamic buffers, and its first rows in them."""

    vertices: str
    indices: str | None
    first_vertex: int
    first_indices: dict[bool, int]  # by whether they are mirrored


@dataclass
class _Page:
    number: int
    is_live: bool
    has_live_indices: bool
    vertices: list[NDArray[Any]] = field(default_factory=list)
    skins: list[NDArray[Any]] = field(default_factory=list)
    indices: list[NDArray[Any]] = field(default_factory=list)
    dynamic_buffers: list[str] = field(default_factory=list)
    vertex_count: int = 0
    index_count: int = 0

    def geometry(self) -> Geometry:
        streams = tuple(
            interned_data(_joined(each)) for each in (self.vertices, self.skins) if each
        )
        indices = interned_data(np.concatenate(self.indices))
        return interned(("page", streams, indices), lambda: Geometry(streams, indices))

    def live_geometry(self, changes: Changes) -> Geometry:
        def live(kind: str, array: NDArray[Any]) -> LiveData:
            self.dynamic_buffers.append(changes.add_dynamic_buffer(kind, words_of(array).copy()))
            return LiveData(array, self.dynamic_buffers[-1])

        skins = (interned_data(_joined(self.skins)),) if self.skins else ()
        vertices = live("vertices", _joined(self.vertices))
        array = np.concatenate(self.indices)
        indices = live("indices", array) if self.has_live_indices else interned_data(array)
        return Geometry((vertices, *skins), indices)


class Pages:
    def __init__(self) -> None:
        self._pages: list[_Page] = []
        self._open: dict[tuple[bool, ...], _Page] = {}
        self._vertices: dict[MeshGeometry, tuple[_Page, int]] = {}
        self._locations: dict[tuple[MeshGeometry, bool], Location] = {}
        self._deltas = [np.zeros((1, 2, 4), np.float32)]
        self._delta_count = 1

    def locate(self, shape: MeshGeometry, mirrored: bool) -> Location:
        """A mirrored mesh gets its triangles turned round, and so needs no state of its own."""
        location = self._locations.get((shape, mirrored))
        if location is None:
            page, first_vertex = self._vertices.get(shape) or self._place(shape)
            indices = (shape.triangles[:, ::-1] if mirrored else shape.triangles).ravel()
            location = (
                page.number,
                first_vertex,
                len(shape.vertices),
                page.index_count,
                len(indices),
            )
            page.indices.append(indices)
            page.index_count += len(indices)
            self._locations[shape, mirrored] = location
        return location

    def _place(self, shape: MeshGeometry) -> tuple[_Page, int]:
        kind = shape.skin is None, shape.is_live, shape.has_live_indices
        page = self._open.get(kind)
        if (
            page is None
            or page.vertex_count + len(shape.vertices) > _PAGE_VERTICES
            or page.index_count + shape.triangles.size > _PAGE_INDICES
        ):
            page = self._open[kind] = _Page(len(self._pages), *kind[1:])
            self._pages.append(page)
        self._vertices[shape] = page, page.vertex_count
        page.vertices.append(shape.vertices)
        page.vertex_count += len(shape.vertices)
        if shape.skin is not None:
            page.skins.append(shape.skin.copy())
            page.skins[-1]["first_delta"] += self._delta_count
            self._deltas.append(shape.deltas.reshape(-1, 2, 4))
            self._delta_count += len(self._deltas[-1])
        return self._vertices[shape]

    def geometries(self, changes: Changes) -> tuple[Geometry, ...]:
        return tuple(x.live_geometry(changes) if x.is_live else x.geometry() for x in self._pages)

    def live_places(self, shape: MeshGeometry) -> LivePlaces:
        page, first_vertex = self._vertices[shape]
        located = ((each, self._locations.get((shape, each))) for each in (False, True))
        vertices, indices = (
            page.dynamic_buffers[0],
            page.dynamic_buffers[1] if page.has_live_indices else None,
        )
        return LivePlaces(vertices, indices, first_vertex, {m: at[3] for m, at in located if at})

    def morph_deltas(self) -> Data:
        return interned_data(np.concatenate(self._deltas))


def _joined(records: list[NDArray[Any]]) -> NDArray[Any]:
    # NumPy copies records field by field, which is many times slower than copying their bytes.
    return np.concatenate([each.view(np.uint8) for each in records]).view(records[0].dtype)
