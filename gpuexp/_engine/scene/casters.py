"""The box around all that casts shadows."""

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import concatenated_ranges
from ..ir.meshes import MeshSet
from .cascades import EVERYWHERE, Box
from .rig import Rig, Rigging

_BLOCK = 1024


class CasterBounds:
    """Following it reads only the blocks of objects in which one has moved."""

    def __init__(self, meshes: MeshSet, rig: Rig, rigging: Rigging) -> None:
        self._rig, self._version = rig, -1
        casting = meshes.table[meshes.table["casts_shadow"]]
        objects = concatenated_ranges(casting["first_object"], casting["object_count"])
        is_deformed = rig.bounds.array[objects, 1, 0] > EVERYWHERE / 2
        self._rigid = np.zeros(len(rig.bounds.array), bool)
        self._rigid[objects[~is_deformed]] = True
        self._blocks = np.full((-(-len(self._rigid) // _BLOCK), 2, 3), np.inf)

        # A skinned vertex lies among the places that the bones would each take it to.
        is_skinned = (casting["skin"] >= 0).repeat(casting["object_count"])
        bones = rigging.first_bone + np.arange(len(rigging.palettes.nodes) * is_skinned.any())
        self._deforming = np.concatenate([objects[is_deformed & ~is_skinned], bones])
        centres, extents = np.moveaxis(rigging.boxes[rigging.deformed], 1, 0)
        low, negated = _corners(centres, extents)
        self._rest = (low, -negated)
        targets = np.array([count for _, count in rigging.morphs], np.intp)
        self._first_weight, self._weight_starts = rigging.first_weight, targets.cumsum() - targets
        self._morph_reach = np.abs(meshes.morph_deltas.array[:, 0, :3]).max(axis=0, initial=0)

    def box(self) -> Box:
        bounds = self._rig.bounds
        if bounds.version != self._version:
            for block in np.unique(bounds.changed_since(self._version) // _BLOCK).tolist():
                rows = slice(block * _BLOCK, (block + 1) * _BLOCK)
                centres, extents = np.moveaxis(bounds.array[rows][self._rigid[rows], :2], 1, 0)
                self._blocks[block] = _corners(centres, extents)
            self._version = bounds.version
        corners = self._blocks.min(axis=0, initial=np.inf)
        if len(self._deforming):
            pose, (low, high) = self._rig.pose.array[self._deforming], self._rest
            centres = pose[..., :3] @ (low + high) / 2 + pose[..., 3]
            reach = (high - low) / 2 + self._weight() * self._morph_reach
            extents = np.abs(pose[..., :3]) @ reach
            corners = np.minimum(corners, _corners(centres, extents))
        return self._rig.origin + corners[0], self._rig.origin - corners[1]

    def _weight(self) -> float:
        """The most that a mesh's morph weights add up to. Whole, so that cascades stay in place."""
        weights = np.abs(self._rig.pose.array.ravel()[self._first_weight :])
        return float(np.ceil(np.add.reduceat(weights, self._weight_starts).max(initial=1)))


def _corners(centres: NDArray[np.float32], extents: NDArray[np.float32]) -> NDArray[np.float64]:
    """The least corner, and the greatest negated. A box with no extent is hidden."""
    shown = extents.any(axis=1)
    sides = np.array([centres - extents, -centres - extents], float)[:, shown]
    return np.asarray(sides.min(axis=1, initial=np.inf))
