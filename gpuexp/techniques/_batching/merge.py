"""Merged geometry: a copy of each object's vertices, which name the object that they belong to.

Vertices stay in object space, so that objects go on moving without a new merge.
"""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..._engine.ir.draws import Geometry, concatenated_ranges
from ..._engine.ir.live import LiveData, Rows, derived
from ..._engine.ir.meshes import MeshSet
from ..._engine.ir.resources import Data

# Meshes that share a geometry each need a copy of it. Past this many vertices (450 MB), the
# largest geometries stay shared.
MAX_EXTRA_VERTICES = 8_000_000
# An instanced mesh is one draw already, and is worth unrolling only if that is small.
_MAX_UNROLLED_VERTICES = 65_536
_PAGE_VERTICES = 2_000_000
_PAGE_INDICES = 30_000_000


@dataclass(frozen=True, eq=False)
class Merged:
    """The arrays have a row for each mesh. `page` is -1 for one that is not merged."""

    pages: tuple[Geometry, ...]
    page: NDArray[np.int64]
    first_index: NDArray[np.int64]
    vertex_count: NDArray[np.int64]  # a page's vertices are in the order of its meshes


_merged: WeakKeyDictionary[MeshSet, Merged] = WeakKeyDictionary()


def merged_geometry(meshes: MeshSet) -> Merged:
    if meshes not in _merged:
        _merged[meshes] = _merge(meshes)
    return _merged[meshes]


def _merge(meshes: MeshSet) -> Merged:
    table = meshes.table
    vertex_count = table["vertex_count"] * table["object_count"]
    index_count = table["index_count"] * table["object_count"]
    page, first_index = np.full(len(table), -1), np.zeros(len(table), np.int64)
    pages: list[Geometry] = []
    admitted = _admitted(table, vertex_count) & ~meshes.has_live_indices
    for number, source in enumerate(meshes.pages):
        pending = np.flatnonzero(admitted & (table["page"] == number))
        while len(pending):
            fits = np.cumsum(vertex_count[pending]) <= _PAGE_VERTICES
            fits &= np.cumsum(index_count[pending]) <= _PAGE_INDICES
            own, pending = np.split(pending, [max(int(fits.sum()), 1)])
            page[own] = len(pages)
            first_index[own] = np.cumsum(index_count[own]) - index_count[own]
            pages.append(_copies(table[own], source))
    return Merged(tuple(pages), page, first_index, vertex_count)


def _admitted(table: NDArray[Any], vertex_count: NDArray[np.int64]) -> NDArray[np.bool_]:
    small = (table["object_count"] == 1) | (vertex_count <= _MAX_UNROLLED_VERTICES)
    shape = table["page"].astype(np.int64) << 32 | table["first_vertex"]
    _, firsts, shape_of = np.unique(shape, return_index=True, return_inverse=True)
    sizes = table["vertex_count"][firsts]
    extra = np.maximum(np.bincount(shape_of, vertex_count * small, len(sizes)) - sizes, 0)
    by_size = np.argsort(sizes, kind="stable")
    within = extra == 0
    within[by_size] |= np.cumsum(extra[by_size]) <= MAX_EXTRA_VERTICES
    return np.asarray(small & within[shape_of])


def _copies(table: NDArray[Any], source: Geometry) -> Geometry:
    objects = table.repeat(table["object_count"])
    counts = objects["vertex_count"]
    places = concatenated_ranges(objects["first_vertex"], counts)
    streams = [_take(stream.array, places) for stream in source.vertices]
    owners = concatenated_ranges(table["first_object"], table["object_count"])
    streams[0]["owner"] = owners.astype(np.uint32).repeat(counts)
    vertices = _following(source.vertices[0], streams[0], places)
    places = concatenated_ranges(objects["first_index"], objects["index_count"])
    indices = source.indices.array[places]
    indices += (np.cumsum(counts) - counts).astype(np.uint32).repeat(objects["index_count"])
    return Geometry((vertices, *map(Data, streams[1:])), Data(indices))


def _following(source: Data, copies: NDArray[Any], places: NDArray[np.int64]) -> Data:
    """The copies of the vertices at these places, which change whenever live ones do."""
    if not isinstance(source, LiveData):
        return Data(copies)
    order = np.argsort(places, kind="stable")
    originals = places[order]

    def copied(rows: Rows, words: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
        first, end = (np.searchsorted(originals, rows, side) for side in ("left", "right"))
        own = order[concatenated_ranges(first, end - first)]
        records = words.repeat(end - first, axis=0).view(copies.dtype)[:, 0]
        records["owner"] = copies["owner"][own]
        return own, records

    return derived(source, copies, copied)


def _take(records: NDArray[Any], places: NDArray[np.int64]) -> NDArray[Any]:
    # NumPy copies records field by field, which is many times slower than copying their bytes.
    return records.view(f"V{records.itemsize}").take(places).view(records.dtype)
