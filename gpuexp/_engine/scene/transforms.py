"""Follows the world matrices of many pygfx objects, reading only those that changed."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .edits import MoveLog

Matrices = NDArray[np.float64]

_MANY = 8  # matrices, from which one pass of NumPy is quicker than taking each in turn
_IDENTITY = np.eye(4)
_FARTHEST = 1e18  # squares of anything larger overflow a 32-bit float


class Transforms:
    def __init__(self, nodes: Iterable[Any]) -> None:
        unique = {id(node): node for node in nodes}
        self._index = {key: index for index, key in enumerate(unique)}
        self._worlds = [node.world for node in unique.values()]
        self._log = MoveLog(self._worlds)
        self.matrices: Matrices = np.zeros((len(unique), 4, 4))
        self.poll()

    def __contains__(self, node: Any) -> bool:
        return id(node) in self._index

    def index(self, node: Any) -> int:
        return self._index[id(node)]

    def freeze(self, nodes: Iterable[Any]) -> None:
        """Keep the matrices that these nodes had at the last poll, for good."""
        self._log.ignored.update(self._index[id(node)] for node in nodes if node in self)

    def poll(self) -> NDArray[np.bool_] | None:
        """Which matrices have changed since the last call, if any has."""
        if not (changed := self._log.moved()):
            return None
        rows = np.array(changed)
        with np.errstate(all="ignore"):
            worlds = [self._worlds[each] for each in changed]
            self.matrices[rows] = zero_non_finite(world_matrices(worlds))
        self._log.done()
        moved = np.zeros(len(self._worlds), bool)
        moved[rows] = True
        return moved


def world_matrices(worlds: Sequence[Any]) -> Matrices:
    """Give the `matrix` of each of pygfx's world transforms."""
    if len(worlds) < _MANY:
        return np.array([each.matrix for each in worlds])
    owns = [each.own for each in worlds]
    flags = [each.state_basis == "components" for each in owns]
    is_composed, local = np.array(flags), np.empty((len(owns), 4, 4))
    if parts := [x for each in compress(owns, flags) for x in each.components]:
        local[is_composed] = _composed(np.concatenate(parts).reshape(-1, 10).T)
    if not all(flags):
        local[~is_composed] = [each.matrix for each in compress(owns, ~is_composed)]
    return np.asarray(parent_matrices(worlds) @ local)


def parent_matrices(worlds: Sequence[Any]) -> Matrices:
    """Give the world matrix of each one's parent, reading each parent once; or one for them all."""
    parents = [each.parent for each in worlds]
    numbers = {each: number for number, each in enumerate(dict.fromkeys(parents))}
    matrices = np.array([each.matrix if each else _IDENTITY for each in numbers])
    return matrices if len(numbers) == 1 else matrices.take([numbers[each] for each in parents], 0)


def _composed(components: NDArray[np.float64]) -> Matrices:
    """Make matrices of ten rows: a position, a quaternion and a scale. They round as pygfx's do."""
    position, quaternion, scale = components[:3], components[3:7], components[7:]
    (xx, xy, xz), (_, yy, yz), (_, _, zz), (wx, wy, wz) = quaternion[:, None] * (2 * quaternion[:3])
    matrices = np.zeros((4, 4, components.shape[1]))
    matrices[:3, :3] = scale * np.array(
        [
            [1 - (yy + zz), xy - wz, xz + wy],
            [xy + wz, 1 - (xx + zz), yz - wx],
            [xz - wy, yz + wx, 1 - (xx + yy)],
        ]
    )
    matrices[:3, 3], matrices[3, 3] = position, 1
    return matrices.transpose(2, 0, 1)


def zero_non_finite(matrices: Matrices) -> Matrices:
    """With zeros for every matrix that holds a NaN or an infinity, which hides its object."""
    usable = np.abs(matrices) < _FARTHEST
    if usable.all():
        return matrices
    return np.where(usable.all(axis=(1, 2), keepdims=True), matrices, 0.0)


def mirrored(matrices: Matrices) -> NDArray[np.bool_]:
    if len(matrices) < _MANY:
        return np.array([determinant(each) < 0 for each in matrices[:, :3, :3].tolist()], bool)
    return np.asarray(determinant(matrices[:, :3, :3].transpose(1, 2, 0)) < 0)


def determinant(rows: Any) -> Any:
    """Of three rows of three numbers, or of three arrays."""
    (a, b, c), (d, e, f), (g, h, i) = rows
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)


def placed(world: Matrices, rows: NDArray[np.floating]) -> Matrices:
    """The first three rows of `world @ each`, for matrices given by their first three."""
    with np.errstate(all="ignore"):
        result = rows.astype(float)
        if not np.array_equal(world[:3, :3], np.eye(3)):
            result = world[:3, :3] @ result
        result[..., 3] += world[:3, 3]
    return zero_non_finite(result)
