"""Shortens the draws of live geometry, whose buffers have room for more than is shown."""

from dataclasses import replace

import numpy as np

from .calls import Calls
from .dynamic_buffers import DynamicBuffers
from .live import QUAD_INDICES, SHAPES
from .meshes import MeshSet


class LiveCounts:
    """Gives the same `Calls` for as long as no count changes."""

    def __init__(self, meshes: MeshSet | None) -> None:
        self._meshes = meshes
        self._given: Calls | None = None
        self._of_meshes = self._of_quads = np.empty(0, np.intp)
        self._shortened: Calls | None = None

    def apply(self, calls: Calls, feeds: DynamicBuffers) -> Calls:
        if calls is not self._given or self._shortened is None:
            self._find_live(calls)
            self._given = self._shortened = calls
        for own in (self._of_meshes, self._of_quads):
            if not len(own):
                continue
            table = self._shortened.table
            if own is self._of_meshes:
                counts = feeds[SHAPES].array["index_count"][table["mesh"][own]]
            else:
                counts = feeds[QUAD_INDICES].array[table["live_count"][own]]
            if not np.array_equal(counts, table["index_count"][own]):
                self._shortened = replace(calls, table=table.copy())
                self._shortened.table["index_count"][own] = counts
        return self._shortened

    def _find_live(self, calls: Calls) -> None:
        table, meshes = calls.table, self._meshes
        self._of_quads = np.flatnonzero(table["live_count"] >= 0)
        if meshes and meshes.has_live_indices.any():
            own = np.flatnonzero(table["mesh"] >= 0)
            self._of_meshes = own[meshes.has_live_indices[table["mesh"][own]]]
