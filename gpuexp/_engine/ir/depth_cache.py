"""Which objects of a cached pass count as moving, and which of its layers a frame must draw."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..graph.depth_cache import MAX_RUNS, CacheFeeds
from .draws import concatenated_ranges
from .dynamic_buffers import BOUNDS, POSE, DynamicBuffer, DynamicBuffers
from .footprints import WHOLE_VIEW, footprint
from .live import SHAPES
from .meshes import MeshSet
from .plan import Plan
from .resources import ImageStream, Read, Stream, Target, Write
from .tasks import ComputeTask, RenderTask, Task, writes_of
from .uniforms import Block
from .visibility import in_frustum

_RESTING = 60  # draws without a move, after which an object may join the still ones
_EVERYWHERE = 1e17  # A deformed mesh's bounds are larger than this.

Objects = NDArray[np.intp]


class DepthCaches:
    """Those of one plan, for one executor, whose textures they describe."""

    def __init__(self, plan: Plan, feeds: DynamicBuffers) -> None:
        layers: dict[str, dict[int, RenderTask]] = {}
        tasks = [planned.step.task for span in plan.spans for planned in span.tasks]
        for task in tasks:
            if isinstance(task, RenderTask) and task.chosen and task.only_when:
                layers.setdefault(task.chosen, {})[task.only_when[0][1]] = task
        self._caches = [
            _DepthCache(CacheFeeds.beside(name), list(own.values()), tasks, plan.meshes, feeds)
            for name, own in layers.items()
            if plan.meshes
        ]
        self.feeds = {name: feed for each in self._caches for name, feed in each.feeds.items()}
        self._is_drawn = False

    def follow(self, feeds: DynamicBuffers) -> DynamicBuffers:
        """These feeds and the caches' own, for a frame. Unless it is `drawn`, all is drawn next."""
        was_drawn, self._is_drawn = self._is_drawn, False
        for each in self._caches:
            each.follow(feeds, is_valid=was_drawn)
        return {**feeds, **self.feeds} if self._caches else feeds

    def drawn(self) -> None:
        self._is_drawn = True


class _DepthCache:
    """It compares contents: a scene rewrites what has not moved, and can replace its feeds."""

    def __init__(
        self,
        names: CacheFeeds,
        layers: Sequence[RenderTask],
        tasks: Sequence[Task],
        meshes: MeshSet,
        feeds: DynamicBuffers,
    ) -> None:
        self._view_names = [str(task.view) for task in layers]
        self._inputs = list(_selection_inputs(layers, tasks, names))
        self._pose, self._bounds = feeds[POSE].array.copy(), feeds[BOUNDS].array[:, :2].copy()
        objects, target = len(self._bounds), writes_of(layers[0])[0].resource
        assert isinstance(target, Target)
        self._side = min(target.size)
        drawn = meshes.table[np.unique(np.concatenate([t.draws.rows["mesh"] for t in layers]))]
        self._is_drawn = np.zeros(objects, bool)
        self._is_drawn[concatenated_ranges(drawn["first_object"], drawn["object_count"])] = True
        self._deformed = np.flatnonzero(self._is_drawn & (self._bounds[:, 1, 0] > _EVERYWHERE))
        self._views = [b""] * len(layers)
        self._table, self._shapes = meshes.table, (feeds[SHAPES], feeds[SHAPES].version)
        self._seen: tuple[DynamicBuffer, int] | None = None
        self._draws, self._last_moved = 0, np.zeros(objects, np.int64)
        self._movers: Objects = np.empty(0, np.intp)
        self._moving, self._still_pose = (
            DynamicBuffer(np.zeros(objects, "u4")),
            DynamicBuffer(self._pose.copy()),
        )
        self._work = DynamicBuffer(np.zeros(3 * len(layers), np.intp))
        self._runs = DynamicBuffer(np.zeros((len(layers), MAX_RUNS), np.uint32))
        own = self._moving, self._still_pose, self._work, self._runs
        self.feeds = dict(zip(names, own, strict=True))

    def follow(self, feeds: DynamicBuffers, *, is_valid: bool) -> None:
        self._draws += 1
        if not is_valid:
            self._start_again(feeds)
        moved = self._moved(feeds[POSE])
        if len(reshaped := self._reshaped(feeds[SHAPES])):
            moved = np.union1d(moved, reshaped)
        before, now = self._bounds[moved], feeds[BOUNDS].array[moved, :2]
        self._bounds[moved], self._last_moved[moved] = now, self._draws
        is_new = self._moving.array[moved] == 0
        if is_new.any():
            self._regroup(moved[is_new], moving=True)
        resting = self._movers[self._last_moved[self._movers] <= self._draws - _RESTING]
        # Any change of the still objects costs a whole layer, so it waits until it pays.
        if 2 * len(resting) > len(self._movers):
            self._regroup(resting, moving=False)
        else:
            resting = resting[:0]
        regrouped = np.concatenate([before[is_new], self._bounds[resting]])
        for index, name in enumerate(self._view_names):
            camera, runs = feeds[name].array["clip_from_relative"][0].T, WHOLE_VIEW
            inputs = self._inputs[index]
            view = b"".join(x.tobytes() for x in (camera, *(feeds[x].array for x in inputs or ())))
            is_stale = inputs is None or view != self._views[index]
            if not (is_stale := is_stale or len(_seen(camera, regrouped)) > 0):
                left = _seen(camera, before)
                runs = footprint(camera, left, self._side) if len(left) else runs[:0]
            if len(runs):
                self._runs.array[index, : len(runs)] = runs
                self._runs.touch(slice(index, index + 1))
            is_drawn_over = len(self._movers) and (len(runs) or len(_seen(camera, now)))
            self._work.array[3 * index : 3 * index + 3] = is_stale, len(runs), is_drawn_over
            self._views[index] = view

    def _start_again(self, feeds: DynamicBuffers) -> None:
        self._pose[:], self._bounds[:] = feeds[POSE].array, feeds[BOUNDS].array[:, :2]
        self._views, self._movers = [b""] * len(self._views), self._movers[:0]
        self._seen = feeds[POSE], feeds[POSE].version
        self._moving.write(slice(None), 0)
        self._still_pose.write(slice(None), self._pose)

    def _moved(self, pose: DynamicBuffer) -> Objects:
        """Any bone or morph weight counts as moving every deformed mesh."""
        is_known = self._seen and self._seen[0] is pose
        if self._seen == (pose, pose.version):
            return self._movers[:0]
        rows = pose.changed_since(self._seen[1] if self._seen and is_known else -1)
        rows = rows[(pose.array[rows] != self._pose[rows]).any(axis=(1, 2))]
        self._pose[rows], self._seen = pose.array[rows], (pose, pose.version)
        objects = rows[rows < len(self._is_drawn)]
        moved: Objects = objects[self._is_drawn[objects]]
        return np.union1d(moved, self._deformed) if len(objects) < len(rows) else moved

    def _reshaped(self, shapes: DynamicBuffer) -> Objects:
        """The objects whose vertices or cut-outs have changed."""
        (seen, version), self._shapes = self._shapes, (shapes, shapes.version)
        if self._shapes == (seen, version):
            return self._movers[:0]
        rows = self._table[shapes.changed_since(version if seen is shapes else 0)]
        objects: Objects = concatenated_ranges(rows["first_object"], rows["object_count"])
        return objects[self._is_drawn[objects]]

    def _regroup(self, objects: Objects, *, moving: bool) -> None:
        self._moving.write(objects, moving)
        self._still_pose.write(objects, 0 if moving else self._pose[objects])
        self._movers = (np.union1d if moving else np.setdiff1d)(self._movers, objects)
        if not moving:
            bones = slice(len(self._is_drawn), None)
            self._still_pose.write(bones, self._pose[bones])


def _selection_inputs(
    layers: Sequence[RenderTask], tasks: Sequence[Task], names: CacheFeeds
) -> Iterator[list[str] | None]:
    """The feeds that each layer's selections read. None if they read what another pass writes."""
    others = (x for x in tasks if not (x.only_when and x.only_when[0][0] == names.work))
    foreign = {use.resource.name for task in others for use in writes_of(task)}
    kernels = [each for each in tasks if isinstance(each, ComputeTask)]
    for layer in layers:
        uses = [use for x in kernels if x.only_when == layer.only_when for use in x.uses()]
        used = {x.name for x in uses if isinstance(x, Read)}
        used |= {x.resource.name for x in uses if isinstance(x, Write)}
        feeds = {x.feed for x in uses if isinstance(x, Stream | ImageStream)}
        feeds |= {x.source for x in uses if isinstance(x, Block) and isinstance(x.source, str)}
        yield None if used & foreign else sorted(feeds - {POSE, BOUNDS, str(layer.view), *names})


def _seen(clip_from_world: NDArray[np.float32], bounds: NDArray[np.float32]) -> NDArray[np.float32]:
    if not len(bounds):
        return bounds
    centres, extents = np.moveaxis(bounds.astype(float), 0, 2)
    return bounds[in_frustum(clip_from_world, centres, extents)]
