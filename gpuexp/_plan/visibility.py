"""Which of a task's calls a frame makes, and in what order: frustum culling and depth sorting."""

import numpy as np
from numpy.typing import NDArray

from ..graph._draws import concatenated_ranges
from ..graph._feed import BOUNDS, Feed, Feeds
from ..graph._meshes import MeshSet, back_to_front
from ..graph._tasks import RenderTask
from .calls import Calls, calls_of

# x, y and z of a clip-space point against its w.
_PLANES = np.array(
    [[1, 0, 0, 1], [-1, 0, 0, 1], [0, 1, 0, 1], [0, -1, 0, 1], [0, 0, 1, 0], [0, 0, -1, 1]], float
)
_SLACK = 1e-5  # relative; the GPU rounds differently, and must have the last word


class Boxes:
    """A box around each call, which is therefore culled whole or not at all.

    A box around several objects only grows, so that following it costs only what has moved.
    """

    def __init__(self, calls: Calls, meshes: MeshSet, bounds: Feed) -> None:
        drawn = meshes.table[calls.source["mesh"]]
        counts = drawn["object_count"]
        self._objects = concatenated_ranges(drawn["first_object"], counts)
        firsts = (np.cumsum(counts) - counts)[calls.starts]
        sizes = np.diff(firsts, append=len(self._objects))
        self._call_of, self._alone = np.arange(len(calls)).repeat(sizes), sizes == 1
        low, high = self._corners(bounds, self._objects)
        self._low, self._high = np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)
        self.bounds, self._version = bounds, bounds.version

    def seen_by(self, clip_from_world: NDArray[np.float32]) -> NDArray[np.bool_]:
        if self.bounds.version != self._version:
            self._update()
        planes = _PLANES @ clip_from_world
        normals, offsets = planes[:, :3], planes[:, 3:]
        centres, extents = (self._high + self._low).T / 2, (self._high - self._low).T / 2
        reach = np.abs(normals) @ (extents + np.abs(centres) * _SLACK) + np.abs(offsets) * _SLACK
        return np.asarray((normals @ centres + offsets + reach >= 0).all(axis=0))

    def _update(self) -> None:
        moved = np.zeros(len(self.bounds.array), bool)
        moved[self.bounds.changed_since(self._version)] = True
        members = np.flatnonzero(moved[self._objects])
        low, high = self._corners(self.bounds, self._objects[members])
        calls = self._call_of[members]
        alone = self._alone[calls]
        self._low[calls[alone]], self._high[calls[alone]] = low[alone], high[alone]
        np.minimum.at(self._low, calls[~alone], low[~alone])
        np.maximum.at(self._high, calls[~alone], high[~alone])
        self._version = self.bounds.version

    @staticmethod
    def _corners(bounds: Feed, objects: NDArray[np.int64]) -> NDArray[np.float64]:
        centres, extents = np.moveaxis(bounds.array[objects, :2].astype(float), 1, 0)
        return np.array([centres - extents, centres + extents])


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

    def update(self, feeds: Feeds) -> None:
        task, meshes = self._task, self._meshes
        if not (task.view and meshes and len(self.calls)):
            return
        view, bounds = feeds[task.view], feeds[BOUNDS]
        if self._seen == (seen := (view, view.version, bounds, bounds.version)):
            return
        camera = view.array[0]
        if task.back_to_front:
            drawn = meshes.table[task.draws.rows["mesh"]]
            order = back_to_front(drawn, bounds.array, camera["world_from_view"].T)
            if not np.array_equal(order, self._order):
                self.calls, self._boxes, self._order = calls_of(task.draws, order), None, order
        if self._culls:
            if self._boxes is None or self._boxes.bounds is not bounds:
                self._boxes = Boxes(self.calls, meshes, bounds)
            visible = self._boxes.seen_by(camera["clip_from_world"].T)
            self.visible = None if visible.all() else visible
        self._seen = seen
