"""How each row of the pose buffer follows from the user's objects."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.dynamic_buffers import DynamicBuffer
from .instances import InstanceSource
from .transforms import Matrices, Transforms, mirrored, placed, zero_non_finite

_WEIGHTS_A_ROW = 12
_EVERYWHERE = 1e18  # the extent of a deformed mesh, which is never culled
CHUNK = 16_384  # instances that are posed at once, so that the work stays in the CPU's cache


@dataclass
class InstanceRun:
    """The instances of a mesh that have one winding: their row of the mesh table, and their own."""

    mesh: int
    picks: NDArray[np.intp]


@dataclass
class Palettes:
    """A bone's matrix is left @ the bone's world matrix @ right."""

    nodes: list[int] = field(default_factory=list)
    left: list[Matrices] = field(default_factory=list)
    right: list[Matrices] = field(default_factory=list)
    attached: list[bool] = field(default_factory=list)  # whether it leads to world space


@dataclass
class Rigging:
    """The arrays have a row for each row of the mesh table."""

    nodes: NDArray[np.intp]
    first_object: NDArray[np.int64]
    mirrored: NDArray[np.bool_]
    boxes: NDArray[np.float32]
    deformed: NDArray[np.bool_]
    posed_by_bones: NDArray[np.bool_]  # whose palette leads straight to world space
    instances: dict[InstanceSource, list[InstanceRun]]
    palettes: Palettes
    morphs: list[tuple[Any, int]]  # a mesh, and its number of targets
    first_bone: int  # the number of objects

    @property
    def first_weight(self) -> int:
        return (self.first_bone + len(self.palettes.nodes)) * _WEIGHTS_A_ROW

    @property
    def rows(self) -> int:
        """Of the pose buffer."""
        weights = sum(targets for _, targets in self.morphs)
        return max(-(-(self.first_weight + weights) // _WEIGHTS_A_ROW), 1)


class Rig:
    """Keeps the `pose` and `bounds` dynamic buffers up to date. They are relative to `origin`.

    `hidden` has a flag for each transform. A hidden object has a pose of zeros, and no extent.
    """

    def __init__(self, rigging: Rigging, transforms: Transforms, hidden: NDArray[np.bool_]) -> None:
        self._rigging, self._transforms, self._hidden = rigging, transforms, hidden
        self._unhidden: NDArray[np.float32] | None = (
            None  # once any is hidden: the pose if none were
        )
        objects, palettes = rigging.first_bone, rigging.palettes
        self.pose = DynamicBuffer(np.zeros((rigging.rows, 3, 4), np.float32))
        self.bounds = DynamicBuffer(np.zeros((objects, 3, 3), np.float32))
        self.origin = np.zeros(3)
        self.in_world: tuple[DynamicBuffer, DynamicBuffer] | None = (
            None  # copies of both, once the origin has moved
        )
        self.windings_hold = True  # until an object is mirrored, or mirrored back
        self._is_single = np.ones(len(rigging.nodes), bool)
        self._is_single[[run.mesh for runs in rigging.instances.values() for run in runs]] = False
        self._bones = np.array(palettes.nodes, np.intp)
        self._left, self._right = np.array(palettes.left), np.array(palettes.right)
        self._is_attached = np.array(palettes.attached, bool)
        self.follow(np.ones(len(transforms.matrices), bool))

    def move_origin(self, origin: NDArray[np.float64], *, keep_world: bool = False) -> None:
        if keep_world and not self.in_world:
            self.in_world = (
                DynamicBuffer(np.zeros_like(self.pose.array)),
                DynamicBuffer(self.bounds.array.copy()),
            )
        self.origin = origin
        self.follow(np.ones(len(self._transforms.matrices), bool))

    def follow(self, moved: NDArray[np.bool_] | None) -> None:
        rigging = self._rigging
        is_moved = None if moved is None else moved[rigging.nodes]
        if is_moved is not None and len(meshes := (is_moved & self._is_single).nonzero()[0]):
            world = self._transforms.matrices[rigging.nodes[meshes], :3]
            self._pose(rigging.first_object[meshes], meshes, world, world[..., 3].copy())
        for source, runs in rigging.instances.items():
            rows = source.moved()
            for run in runs:
                if is_moved is not None and is_moved[run.mesh]:
                    self._pose_instances(source, run, np.arange(len(run.picks)))
                elif len(rows):
                    places = np.searchsorted(run.picks, rows).clip(max=len(run.picks) - 1)
                    self._pose_instances(source, run, places[run.picks[places] == rows])
        if moved is not None and len(bones := moved[self._bones].nonzero()[0]):
            world = self._transforms.matrices[self._bones[bones]]
            palette = zero_non_finite(self._left[bones] @ world @ self._right[bones])
            palette[self._is_attached[bones], :3, 3] -= self.origin
            self.pose.write(rigging.first_bone + bones, palette[:, :3])
        if rigging.morphs:
            self._pose_weights()

    def set_boxes(self, meshes: NDArray[np.intp], boxes: NDArray[np.float32]) -> None:
        """Give these rows of the mesh table other boxes, as their geometry has changed."""
        rigging = self._rigging
        if len(changed := meshes[(rigging.boxes[meshes] != boxes).any(axis=(1, 2))]):
            rigging.boxes[meshes] = boxes
            moved = np.zeros(len(self._hidden), bool)
            moved[rigging.nodes[changed]] = True
            self.follow(moved)

    def _pose_instances(
        self, source: InstanceSource, run: InstanceRun, places: NDArray[np.intp]
    ) -> None:
        node = self._transforms.matrices[self._rigging.nodes[run.mesh]]
        first, mesh = self._rigging.first_object[run.mesh], np.array([run.mesh])
        for start in range(0, len(places), CHUNK):
            part = places[start : start + CHUNK]
            world = placed(node, source.matrices(run.picks[part]))
            self._pose(first + part, mesh, world, node[:3, 3])

    def _pose(
        self, objects: NDArray[Any], meshes: NDArray[np.intp], world: Matrices, origins: Matrices
    ) -> None:
        """`meshes` has each object's row of the mesh table, or one row for them all."""
        rigging = self._rigging
        if len(turned := (mirrored(world) != rigging.mirrored[meshes]).nonzero()[0]):
            self.windings_hold &= not world[turned, :, :3].any()  # A hidden one has either winding.
        linear, boxes = world[..., :3], rigging.boxes[meshes].astype(float)
        bounds = np.empty((len(objects), 3, 3))
        bounds[:, 0] = np.einsum("...ij,...j->...i", linear, boxes[:, 0]) + world[..., 3]
        bounds[:, 1] = np.einsum("...ij,...j->...i", np.abs(linear), boxes[:, 1])
        bounds[:, 2] = origins
        if is_deformed := rigging.deformed[meshes].any():
            bounds[np.broadcast_to(rigging.deformed[meshes], len(objects)), 1] = _EVERYWHERE
        hidden = self._hidden[rigging.nodes[meshes]]
        if self._unhidden is None and hidden.any():
            self._unhidden = self.pose.array[: rigging.first_bone].copy()

        def write(pose: DynamicBuffer, bounds_buffer: DynamicBuffer) -> None:
            if is_deformed:
                world[np.broadcast_to(rigging.posed_by_bones[meshes], len(objects))] = np.eye(4)[:3]
            shown = world
            if self._unhidden is not None:
                self._unhidden[objects], shown = world, np.where(hidden[:, None, None], 0, world)
                bounds[np.broadcast_to(hidden & ~rigging.deformed[meshes], len(objects)), 1] = 0
            bounds_buffer.write(objects, bounds.clip(-_EVERYWHERE, _EVERYWHERE))
            pose.write(objects, shown)

        if self.in_world:
            write(*self.in_world)
        if any(self.origin.tolist()):
            bounds[:, ::2] -= self.origin
            world[..., 3] -= self.origin
        write(self.pose, self.bounds)

    def copy_pose(self, copy: DynamicBuffer, version: int) -> int:
        """Brings a copy of that version of the pose up to date, and gives its new version."""
        if self.pose.version != version:
            rows = self.pose.changed_since(version)
            values = self.pose.array[rows]
            if self._unhidden is not None:  # An object that appears has moved from where it was.
                objects = rows[rows < len(self._unhidden)]
                values[: len(objects)] = self._unhidden[objects]
            copy.write(rows, values)
        return self.pose.version

    def box(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The least and the greatest corner around all meshes. Deformed ones count at rest."""
        rigging = self._rigging
        if not rigging.first_bone:
            return -np.ones(3), np.ones(3)
        centres, extents = self.bounds.array[:, 0], self.bounds.array[:, 1].copy()
        counts = np.diff(rigging.first_object, append=rigging.first_bone)
        for mesh in np.flatnonzero(rigging.deformed):
            own = slice(rigging.first_object[mesh], rigging.first_object[mesh] + counts[mesh])
            node = self._transforms.matrices[rigging.nodes[mesh], :3]
            rows = node if rigging.posed_by_bones[mesh] else self.pose.array[own]
            extents[own] = np.abs(rows[..., :3]) @ rigging.boxes[mesh, 1]
        low, high = (centres - extents).min(axis=0), (centres + extents).max(axis=0)
        return low + self.origin, high + self.origin

    def _pose_weights(self) -> None:
        rows = slice(self._rigging.first_weight // _WEIGHTS_A_ROW, None)
        weights = np.zeros_like(self.pose.array[rows])
        values = [mesh.morph_target_influences[:count] for mesh, count in self._rigging.morphs]
        weights.flat[: sum(map(len, values))] = np.nan_to_num(np.concatenate(values))
        if weights.tobytes() != self.pose.array[rows].tobytes():
            self.pose.write(rows, weights)
