"""One reading of a graph's points and lines, and the dynamic buffers that follow them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir.dynamic_buffers import DynamicBuffer
from ...shaderlib.points_lines import SizeSpace
from ..changes import Changes
from ..graph import FoundMesh
from ..options import Effects
from ..rig import Rig
from ..textures import TextureReader
from ..transforms import Transforms
from ..views import Viewpoint
from .live import LiveNodes
from .pieces import DISTANCES, POSE, PREVIOUS_POSE
from .reader import Dashed, PointsLinesReader

_LAST_OPAQUE_QUEUE = 2500  # up to which pygfx draws from front to back


class PointsAndLines:
    """With nothing to draw, it has no layers and no dynamic buffers, and does no work."""

    def __init__(
        self,
        found: Sequence[FoundMesh],
        transforms: Transforms,
        textures: TextureReader,
        notes: list[str],
        changes: Changes,
        hidden: NDArray[np.bool_],
    ) -> None:
        reader = PointsLinesReader(transforms, textures, notes, changes)
        for each in found:
            reader.add(each)
        rigging, layers = reader.finish()
        self._transforms, self._rig = transforms, Rig(rigging, transforms, hidden)
        nodes = {transforms.index(each.mesh): each.mesh for each in found}
        starts = zip(rigging.first_object.tolist(), rigging.nodes.tolist(), strict=True)
        self.nodes = {first: nodes[index] for first, index in starts}  # by their first object
        self._dashed = reader.dashed
        self._users = {slot: np.array(rows) for slot, rows in reader.users.items()}
        self._sorted = {name: keys for layer, keys in layers if (name := layer.order)}
        self._previous_version = -1
        self._seen: tuple[object, ...] = ()
        self._measured_from: dict[int, bytes] = {}
        self.layers = tuple(layer for layer, _ in layers)
        self.dynamic_buffers = {
            name: DynamicBuffer(np.arange(len(keys))) for name, keys in self._sorted.items()
        }
        if layers:
            self.dynamic_buffers |= {
                POSE: self._rig.pose,
                PREVIOUS_POSE: DynamicBuffer(self._rig.pose.array.copy()),
                DISTANCES: DynamicBuffer(np.zeros(max(reader.distances, 1), np.float32)),
            }

    def notes_beside(self, effects: Effects) -> list[str]:
        return ["the probe does not see points and lines"] * bool(effects.probe and self.layers)

    def box_with(self, meshes: Rig) -> tuple[NDArray[Any], NDArray[Any]]:
        """The least and the greatest corner. A lone point gets some room around it."""
        if not self.layers:
            return meshes.box()
        boxes = np.array([each.box() for each in (self._rig, meshes) if len(each.bounds.array)])
        low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
        return (low, high) if (high > low).any() else (low - 1, high + 1)

    def follow(self, moved: NDArray[np.bool_] | None) -> None:
        if self.layers:
            self._rig.follow(moved)

    def follow_nodes(self, edited: Iterable[object]) -> None:
        """Bring bounds and dashes up to date with those of the slots that are its own."""
        slots = [each for each in edited if isinstance(each, LiveNodes) and each in self._users]
        if not slots:
            return
        rows = [self._users[each] for each in slots]
        boxes = np.repeat([each.nodes.box for each in slots], list(map(len, rows)), axis=0)
        self._rig.set_boxes(np.concatenate(rows), boxes)
        records = {id(each.nodes.records) for each in slots}
        for line in (each for each in self._dashed if id(each.records) in records):
            self._measured_from.pop(line.first_distance, None)
            self._seen = ()

    def move_origin(self, origin: NDArray[np.float64]) -> None:
        if self.layers:
            self._rig.move_origin(origin)

    def keep_as_previous(self) -> None:
        if self.layers:
            self._previous_version = self._rig.copy_pose(
                self.dynamic_buffers[PREVIOUS_POSE], self._previous_version
            )

    def look(self, view: Viewpoint, logical_size: tuple[float, float]) -> None:
        if not (self._sorted or self._dashed):
            return
        camera = view.clip_from_world()
        if self._seen == (seen := (camera.tobytes(), logical_size, self._rig.pose.version)):
            return
        self._seen = seen
        for name, keys in self._sorted.items():
            objects, ranks, queues = keys.T
            nearness = self._rig.bounds.array[objects, 0] @ view.world_from_view[:3, 2]
            nearness[queues <= _LAST_OPAQUE_QUEUE] *= -1
            self.dynamic_buffers[name].assign(np.lexsort((nearness, ranks)).tobytes())
        screen = np.diag([logical_size[0] / 2, logical_size[1] / 2, 0, 1]) @ camera
        for line in self._dashed:
            world = self._transforms.matrices[line.transform]
            spaces = {
                SizeSpace.SCREEN: screen @ world,
                SizeSpace.WORLD: world,
                SizeSpace.MODEL: np.eye(4),
            }
            self._measure(line, spaces[line.space])

    def _measure(self, line: Dashed, matrix: NDArray[Any]) -> None:
        if self._measured_from.get(line.first_distance) == matrix.tobytes():
            return
        self._measured_from[line.first_distance] = matrix.tobytes()
        placed = line.records["position"] @ matrix[:, :3].T + matrix[:, 3]
        ahead = placed[:, 3] > 1e-12
        places = placed[:, :3] / np.where(ahead, placed[:, 3], 1)[:, None]
        lengths = np.linalg.norm(np.diff(places, axis=0), axis=1)
        lengths *= line.records["starts"][:-1] * ahead[:-1] * ahead[1:]
        rows = slice(line.first_distance + 1, line.first_distance + len(placed))
        self.dynamic_buffers[DISTANCES].write(rows, lengths.cumsum())
