"""Sorts a blended pass's objects from back to front, each instance on its own."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .draws import DrawTable, concatenated_ranges
from .dynamic_buffers import BOUNDS, POSE, DynamicBuffer, DynamicBuffers
from .live import SHAPES
from .meshes import MeshSet
from .plan import Plan
from .tasks import RenderTask

# Few enough for one thread to compact the objects of an indirect draw.
_MAX_DRAW_OBJECTS = 256


def back_to_front(
    centres: NDArray[Any], objects: NDArray[Any], ranks: NDArray[Any], world_from_view: NDArray[Any]
) -> NDArray[np.intp]:
    """The order of these objects: by rank, then by their centres' depth, then by number."""
    nearness = (centres @ world_from_view[:3, 2]).astype(np.float32) + np.float32(0)  # not -0
    # One integer key sorts many times faster than `lexsort` does with two.
    bits = nearness.view(np.int32).astype(np.int64)
    order = np.argsort((bits ^ (bits >> 63 & 0x7FFF_FFFF)) << 32 | objects)
    return order[np.argsort(ranks[order], kind="stable")]


class Sorter:
    """Follows the camera and the objects. An item is an object's place in the unsorted table."""

    def __init__(self, task: RenderTask, meshes: MeshSet) -> None:
        assert task.view
        self._view, self._draws = task.view, task.draws
        drawn = meshes.table[task.draws.rows["mesh"]]
        self._counts, self._first_objects = drawn["object_count"], drawn["first_object"]
        self._ranks = drawn["rank"].repeat(self._counts)
        self.row_of = np.arange(len(drawn)).repeat(self._counts)
        self.objects = concatenated_ranges(self._first_objects, self._counts)
        self.order = np.empty(0, np.intp)  # of the items
        is_deformed = np.array([len(each.vertices) > 1 for each in meshes.pages])[drawn["page"]]
        first_items = np.cumsum(self._counts) - self._counts
        items = first_items[is_deformed]
        centres = _deformed_centres(meshes, drawn[is_deformed])
        self._deformed = list(zip(items, items + self._counts[is_deformed], centres, strict=True))
        self._seen: tuple[object, ...] = ()

    def follow(self, dynamic_buffers: DynamicBuffers) -> bool:
        """Sorts again if anything has moved, and says whether the order has changed."""
        camera = dynamic_buffers[self._view].array[0]["world_from_view"].T
        bounds, pose, shapes = (
            dynamic_buffers[BOUNDS],
            dynamic_buffers[POSE],
            dynamic_buffers[SHAPES],
        )
        seen = camera[:3, 2].tobytes(), bounds, bounds.version, self._deformed and pose.version
        if seen == self._seen:
            return False
        centres = bounds.array[self.objects, 0]
        for first, end, deformed in self._deformed:
            centres[first:end] = deformed.in_world(
                pose.array, self.objects[first:end], shapes.array
            )
        before, self.order = self.order, back_to_front(centres, self.objects, self._ranks, camera)
        self._seen = seen
        return not np.array_equal(before, self.order)

    def runs(self, alone: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Where each run of one row's objects begins. Rows that are `alone` form no runs."""
        rows = self.row_of[self.order]
        return np.flatnonzero((np.diff(rows, prepend=-1) != 0) | alone[rows])

    def table(self) -> tuple[DrawTable, NDArray[np.intp]]:
        """The draws in order, and the row that each comes from.

        In the `instanced_states`, an instance is a place in `objects[order]`.
        """
        # A batch holds a copy of each instance's triangles, one after another.
        is_unrolled = self._draws.rows["instances"] < self._counts
        starts = self.runs(is_unrolled)
        items = self.order[starts]
        sources = self.row_of[items]
        rows = self._draws.rows[sources]
        if len(copies := np.flatnonzero(is_unrolled[sources])):
            numbers = self.objects[items[copies]] - self._first_objects[sources[copies]]
            rows["index_count"][copies] //= self._counts[sources[copies]]
            rows["first_index"][copies] += numbers * rows["index_count"][copies]
        listed = np.isin(rows["state"], instanced_states(self._draws))
        rows["first_instance"][listed] = starts[listed]
        rows["instances"][listed] = np.diff(starts, append=len(self.order))[listed]
        return DrawTable(self._draws.states, rows), sources


def instanced_states(draws: DrawTable) -> NDArray[Any]:
    """The states that draw some row of several instances."""
    return np.unique(draws.rows["state"][draws.rows["instances"] > 1])


class _DeformedCentre:
    """The centre of a mesh's box, moved as its bones and morph targets move the mean vertex."""

    def __init__(self, meshes: MeshSet, mesh: Any) -> None:
        own = slice(mesh["first_vertex"], mesh["first_vertex"] + mesh["vertex_count"])
        vertices, skin = (each.array[own] for each in meshes.pages[mesh["page"]].vertices)
        record = meshes.objects.array[mesh["first_object"]]
        self._palette, first, morphs = (
            int(record[x]) for x in ("palette", "first_weight", "morphs")
        )
        self._row = np.searchsorted(meshes.table["first_object"], mesh["first_object"])
        self._weights = slice(first, first + morphs)
        positions = vertices["position"].astype(float)
        low, high = positions.min(axis=0), positions.max(axis=0)
        self._rest, self._extent = (high + low) / 2, (high - low) / 2
        deltas = meshes.morph_deltas.array[skin["first_delta"][0] :][: len(skin) * morphs, 0, :3]
        self._shifts = deltas.reshape(len(skin), morphs, 3).mean(axis=0)
        # Skinning is linear, so each bone needs only the weighted sum of its vertices.
        points = np.column_stack(
            [positions - positions.mean(axis=0) + self._rest, np.ones(len(skin))]
        )
        weights = skin["weights"] if self._palette else np.full(skin["weights"].shape, 0.25)
        sums = (np.bincount(skin["joints"].ravel(), (weights.T * x).T.ravel()) for x in points.T)
        self._sums = np.column_stack(list(sums)) / len(skin)

    def interpenetrates(self, other: "_DeformedCentre") -> bool:
        """Whether each box holds the other's centre, at rest."""
        return bool((abs(self._rest - other._rest) < np.minimum(self._extent, other._extent)).all())

    def in_world(
        self, pose: NDArray[np.float32], objects: NDArray[Any], shapes: NDArray[Any]
    ) -> NDArray[Any]:
        moved = shapes["center"][self._row] - self._rest  # as live vertices may have
        shift = np.append(pose.reshape(-1)[self._weights] @ self._shifts + moved, 0)
        sums = self._sums + self._sums[:, 3:] * shift
        centre = sums.sum(axis=0)
        if self._palette:
            centre[:3] = np.einsum("bij,bj->i", pose[self._palette :][: len(sums)], sums)
        return np.asarray(pose[objects] @ centre)


def _deformed_centres(meshes: MeshSet, drawn: NDArray[Any]) -> list[_DeformedCentre]:
    """Parts of one skin that interpenetrate share a centre, and so keep their author's order.

    No order is right for them, and sorting would swap them as they move.
    """
    centres = [_DeformedCentre(meshes, each) for each in drawn]
    parts: dict[int, list[_DeformedCentre]] = defaultdict(list)
    for index in np.argsort(drawn["first_object"]).tolist():
        if (skin := int(drawn["skin"][index])) >= 0:
            own = centres[index]
            centres[index] = next(filter(own.interpenetrates, parts[skin]), own)
            parts[skin] += [own] * (centres[index] is own)
    return centres


class SortedLists:
    """Keeps a dynamic buffer for each draw list that is sorted.

    Row n has the item at place n, and the place at which indirect draw n begins.
    """

    def __init__(self, plan: Plan) -> None:
        self.dynamic_buffers: dict[str, DynamicBuffer] = {}
        self._sorters: list[tuple[Sorter, NDArray[np.bool_], DynamicBuffer]] = []
        for task in (planned.step.task for span in plan.spans for planned in span.tasks):
            if isinstance(task, RenderTask) and task.indirect and task.order and plan.meshes:
                sorter = Sorter(task, plan.meshes)
                dynamic = self.dynamic_buffers[task.order] = DynamicBuffer(
                    np.zeros((len(sorter.objects) + 1, 2), "u4")
                )
                # Neighbours may get different levels, so each needs a draw of its own.
                self._sorters.append((sorter, task.indirect.levels > 1, dynamic))

    def follow(self, dynamic_buffers: DynamicBuffers) -> DynamicBuffers:
        """These dynamic buffers and its own, for a frame."""
        for sorter, has_levels, dynamic in self._sorters:
            if sorter.follow(dynamic_buffers):
                count = len(sorter.order)
                starts = np.union1d(sorter.runs(has_levels), range(0, count, _MAX_DRAW_OBJECTS))
                dynamic.array[:-1, 0], dynamic.array[:, 1] = sorter.order, count
                dynamic.array[: len(starts), 1] = starts
                dynamic.touch(slice(None))
        return (
            {**dynamic_buffers, **self.dynamic_buffers} if self.dynamic_buffers else dynamic_buffers
        )
