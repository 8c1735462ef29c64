"""How each row of the pose buffer follows from the user's objects."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..graph._feed import Feed
from .transforms import Matrices, Transforms, mirrored, zero_non_finite

_WEIGHTS_A_ROW = 12
_EVERYWHERE = 1e18  # the extent of a deformed mesh, which is never culled


@dataclass
class Instances:
    """The objects from `first` on are these instances of a mesh."""

    mesh: Any
    first: int
    picks: NDArray[np.intp]
    seen: bytes = b""


@dataclass
class Palettes:
    """A bone's matrix is left @ the bone's world matrix @ right."""

    nodes: list[int] = field(default_factory=list)
    left: list[Matrices] = field(default_factory=list)
    right: list[Matrices] = field(default_factory=list)


@dataclass
class Rigging:
    """The arrays have a row for each object."""

    nodes: NDArray[np.intp]
    mirrored: NDArray[np.bool_]
    boxes: NDArray[np.float32]
    deformed: NDArray[np.bool_]
    posed_by_bones: NDArray[np.bool_]  # whose palette leads straight to world space
    instances: list[Instances]
    palettes: Palettes
    morphs: list[tuple[Any, int]]  # a mesh, and its number of targets

    @property
    def first_bone(self) -> int:
        return len(self.nodes)

    @property
    def first_weight(self) -> int:
        return (self.first_bone + len(self.palettes.nodes)) * _WEIGHTS_A_ROW


def instance_matrices(mesh: Any) -> Matrices:
    return zero_non_finite(mesh.instance_buffer.data["matrix"].transpose(0, 2, 1).astype(float))


class Rig:
    """Keeps the `pose` and `bounds` feeds up to date."""

    def __init__(self, rigging: Rigging, transforms: Transforms) -> None:
        self._rigging, self._transforms = rigging, transforms
        objects, palettes = len(rigging.nodes), rigging.palettes
        weights = sum(targets for _, targets in rigging.morphs)
        rows = -(-(rigging.first_weight + weights) // _WEIGHTS_A_ROW)
        self.pose = Feed(np.zeros((max(rows, 1), 3, 4), np.float32))
        self.bounds = Feed(np.zeros((objects, 3, 3), np.float32))
        self._mirrored = rigging.mirrored.copy()
        self._local = np.tile(np.eye(4), (objects, 1, 1)) if rigging.instances else None
        self._bones = np.array(palettes.nodes, np.intp)
        self._left, self._right = np.array(palettes.left), np.array(palettes.right)
        self.follow(np.ones(len(transforms.matrices), bool))

    @property
    def windings_hold(self) -> bool:
        """False once an object has been mirrored, or mirrored back, since the scene was read."""
        return self._mirrored.tobytes() == self._rigging.mirrored.tobytes()

    def follow(self, moved: NDArray[np.bool_] | None) -> None:
        rigging = self._rigging
        changed = [] if moved is None else [np.flatnonzero(moved[rigging.nodes])]
        for each in rigging.instances:
            if (data := each.mesh.instance_buffer.data.tobytes()) != each.seen:
                assert self._local is not None
                changed.append(each.first + np.arange(len(each.picks)))
                self._local[changed[-1]] = instance_matrices(each.mesh)[each.picks]
                each.seen = data
        if changed and len(objects := np.concatenate(changed)):
            self._pose_objects(objects)
        if moved is not None and len(bones := np.flatnonzero(moved[self._bones])):
            world = self._transforms.matrices[self._bones[bones]]
            palette = zero_non_finite(self._left[bones] @ world @ self._right[bones])
            self.pose.write(rigging.first_bone + bones, palette[:, :3])
        if rigging.morphs:
            self._pose_weights()

    def _pose_objects(self, objects: NDArray[np.intp]) -> None:
        rigging = self._rigging
        world = self._transforms.matrices[rigging.nodes[objects]]
        origins = world[:, :3, 3].copy()
        if self._local is not None:
            world = zero_non_finite(world @ self._local[objects])
        self._mirrored[objects] = mirrored(world)
        linear, boxes = world[:, :3, :3], rigging.boxes[objects, :, :, None]
        centres = (linear @ boxes[:, 0])[..., 0] + world[:, :3, 3]
        extents = (np.abs(linear) @ boxes[:, 1])[..., 0]
        extents[rigging.deformed[objects]] = _EVERYWHERE
        bounds = np.stack([centres, extents, origins], axis=1)
        self.bounds.write(objects, bounds.clip(-_EVERYWHERE, _EVERYWHERE))
        world[rigging.posed_by_bones[objects]] = np.eye(4)
        self.pose.write(objects, world[:, :3])

    def _pose_weights(self) -> None:
        rows = slice(self._rigging.first_weight // _WEIGHTS_A_ROW, None)
        weights = np.zeros_like(self.pose.array[rows])
        values = [mesh.morph_target_influences[:count] for mesh, count in self._rigging.morphs]
        weights.flat[: sum(map(len, values))] = np.nan_to_num(np.concatenate(values))
        if weights.tobytes() != self.pose.array[rows].tobytes():
            self.pose.write(rows, weights)
