"""Which of a task's calls a frame makes, and in what order: frustum culling and depth sorting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .calls import Calls, call_for_each, calls_of, draws_of_objects
from .dynamic_buffers import BOUNDS, DynamicBuffer, DynamicBuffers, left_out
from .meshes import MeshSet
from .sorting import Sorter
from .tasks import RenderTask

# x, y and z of a clip-space point against its w.
_PLANES = np.array(
    [[1, 0, 0, 1], [-1, 0, 0, 1], [0, 1, 0, 1], [0, -1, 0, 1], [0, 0, 1, 0], [0, 0, -1, 1]], float
)
_SLACK = 1e-5  # relative; the GPU rounds differently, and must have the last word


def in_frustum(
    clip_from_world: NDArray[np.float32], centres: NDArray[Any], extents: NDArray[Any]
) -> NDArray[np.bool_]:
    """Of boxes that are given as 3 x N."""
    planes = _PLANES @ clip_from_world
    normals, offsets = planes[:, :3], planes[:, 3:]
    reach = np.abs(normals) @ (extents + np.abs(centres) * _SLACK) + np.abs(offsets) * _SLACK
    return np.asarray((normals @ centres + offsets + reach >= 0).all(axis=0))


def flags_of_rows(flags: NDArray[np.bool_], rows: NDArray[Any]) -> NDArray[np.bool_]:
    """Look up each row of a draw table in the array of a `left_out` dynamic buffer."""
    return flags[np.where(rows["mesh"] >= 0, rows["mesh"], rows["first_instance"])]


class Boxes:
    """A box around each call, which is therefore culled whole or not at all.

    A box around several objects only grows, so that following it costs only what has moved.
    """

    def __init__(self, calls: Calls, meshes: MeshSet, bounds: DynamicBuffer) -> None:
        drawn = meshes.table[calls.source["mesh"]]
        sizes = np.diff(calls.starts, append=len(drawn))
        self._call_of = np.arange(len(calls)).repeat(sizes)
        self._alone = (sizes == 1) & (drawn["object_count"][calls.starts] == 1)
        self._mesh_starts, self._mesh_of = meshes.table["first_object"], calls.source["mesh"]
        low, high = self._around(bounds, slice(None), self._mesh_starts)[:, self._mesh_of]
        self._low = np.minimum.reduceat(low, calls.starts)
        self._high = np.maximum.reduceat(high, calls.starts)
        self.bounds, self._version = bounds, bounds.version

    def seen_by(self, clip_from_world: NDArray[np.float32]) -> NDArray[np.bool_]:
        if self.bounds.version != self._version:
            self._update()
        centres, extents = (self._high + self._low).T / 2, (self._high - self._low).T / 2
        is_shown = extents.any(axis=0)  # A hidden object has no extent.
        return np.asarray(in_frustum(clip_from_world, centres, extents) & is_shown)

    def _update(self) -> None:
        moved, self._version = self.bounds.changed_since(self._version), self.bounds.version
        if not len(moved):
            return
        owners = np.searchsorted(self._mesh_starts, moved, "right") - 1
        meshes, starts = np.unique(owners, return_index=True)
        rows = np.flatnonzero(np.isin(self._mesh_of, meshes, kind="table"))
        places = np.searchsorted(meshes, self._mesh_of[rows])
        low, high = self._around(self.bounds, moved, starts)[:, places]
        calls = self._call_of[rows]
        alone = self._alone[calls]
        self._low[calls[alone]], self._high[calls[alone]] = low[alone], high[alone]
        np.minimum.at(self._low, calls[~alone], low[~alone])
        np.maximum.at(self._high, calls[~alone], high[~alone])

    @staticmethod
    def _around(
        bounds: DynamicBuffer, objects: NDArray[np.intp] | slice, starts: NDArray[Any]
    ) -> NDArray[np.float64]:
        """The least and the greatest corner of each run of these objects."""
        centres, extents = np.moveaxis(bounds.array[objects, :2], 1, 0)
        low, high = centres - extents, centres + extents
        return np.array(
            [np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)], float
        )


class Visibility:
    """Follows the camera. `calls` and `visible` are replaced only when they change."""

    def __init__(
        self, task: RenderTask, calls: Calls, meshes: MeshSet | None, *, culls: bool
    ) -> None:
        self._task, self._meshes, self._culls = task, meshes, culls
        self.calls = calls
        self.visible: NDArray[np.bool_] | None = None  # None for all
        self._order = np.arange(len(task.draws.rows))
        self._boxes: Boxes | None = None
        self._seen: tuple[object, ...] = ()
        self._chosen: tuple[DynamicBuffer, int] | None = None
        self._sorter = Sorter(task, meshes) if task.is_sorted and meshes else None
        # In a sorted pass, the object of each instance, and the row of each of `calls.source`.
        self.objects: NDArray[np.uint32] | None = None
        self._sources = self._order
        self._left_out = left_out(task.view or task.name)

    def drawn(self, dynamic_buffers: DynamicBuffers) -> NDArray[np.bool_] | None:
        """Return `visible`, without the calls that an experiment leaves out."""
        if (flags := dynamic_buffers.get(self._left_out)) is None:
            return self.visible
        kept = ~flags_of_rows(flags.array, self.calls.table)
        return kept if self.visible is None else kept & self.visible

    def update(self, dynamic_buffers: DynamicBuffers) -> None:
        task, meshes = self._task, self._meshes
        if (
            task.chosen
            and meshes
            and self._chosen != (chosen := dynamic_buffers[task.chosen], chosen.version)
        ):
            self.calls = calls_of(
                draws_of_objects(task.draws, meshes, np.flatnonzero(chosen.array))
            )
            self._chosen = chosen, chosen.version
            self._boxes, self._seen, self.visible = None, (), None
        if task.order and not np.array_equal(
            order := dynamic_buffers[task.order].array, self._order
        ):
            self.calls, self._order = calls_of(task.draws, order), order.copy()
        if not (task.view and meshes and len(self.calls)):
            return
        if self._sorter and self._sorter.follow(dynamic_buffers):
            self._take_order(self._sorter)
        view, bounds = dynamic_buffers[task.view], dynamic_buffers[BOUNDS]
        if self._seen == (seen := (view, view.version, bounds, bounds.version)):
            return
        if self._culls:
            if self._boxes is None or self._boxes.bounds is not bounds:
                # Sorting makes other calls all the time, so there each row has a box.
                calls = call_for_each(task.draws.rows) if self._sorter else self.calls
                self._boxes = Boxes(calls, meshes, bounds)
            visible = self._boxes.seen_by(view.array[0]["clip_from_relative"].T)
            if self._sorter:
                visible = np.logical_or.reduceat(visible[self._sources], self.calls.starts)
            self.visible = None if visible.all() else visible
        self._seen = seen

    def _take_order(self, sorter: Sorter) -> None:
        draws, self._sources = sorter.table()
        self.objects, self._seen = sorter.objects[sorter.order].astype(np.uint32), ()
        if not np.array_equal(draws.rows, self.calls.source):
            self.calls = calls_of(draws)
