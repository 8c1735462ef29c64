"""Follows the world matrices of many pygfx objects, reading only those that changed."""

from collections.abc import Iterable
from itertools import compress, count
from operator import attrgetter, ne
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrices = NDArray[np.float64]

_stamp_of = attrgetter("last_modified")
_FARTHEST = 1e18  # squares of anything larger overflow a 32-bit float


class Transforms:
    def __init__(self, nodes: Iterable[Any]) -> None:
        unique = {id(node): node for node in nodes}
        self._index = {key: index for index, key in enumerate(unique)}
        self._worlds = [node.world for node in unique.values()]
        self._stamps: list[int | None] = [None] * len(unique)
        self.matrices: Matrices = np.zeros((len(unique), 4, 4))
        self.poll()

    def __contains__(self, node: Any) -> bool:
        return id(node) in self._index

    def index(self, node: Any) -> int:
        return self._index[id(node)]

    def freeze(self, nodes: Iterable[Any]) -> None:
        """Keep the matrices that these nodes had at the last poll, for good."""
        for index in (self._index[id(node)] for node in nodes if node in self):
            self._worlds[index] = SimpleNamespace(last_modified=self._stamps[index])

    def poll(self) -> NDArray[np.bool_] | None:
        """Which matrices have changed since the last call, if any has."""
        stamps = list(map(_stamp_of, self._worlds))
        if stamps == self._stamps:
            return None
        changed = list(compress(count(), map(ne, stamps, self._stamps)))
        with np.errstate(all="ignore"):
            self.matrices[changed] = zero_non_finite(
                np.array([self._worlds[i].matrix for i in changed])
            )
        self._stamps = stamps
        moved = np.zeros(len(stamps), bool)
        moved[changed] = True
        return moved


def zero_non_finite(matrices: Matrices) -> Matrices:
    """With zeros for every matrix that holds a NaN or an infinity, which hides its object."""
    usable = np.abs(matrices) < _FARTHEST
    if usable.all():
        return matrices
    return np.where(usable.all(axis=(1, 2), keepdims=True), matrices, 0.0)


def mirrored(matrices: Matrices) -> NDArray[np.bool_]:
    (a, b, c), (d, e, f), (g, h, i) = matrices[:, :3, :3].transpose(1, 2, 0)
    return np.asarray(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) < 0)


def placed(world: Matrices, rows: NDArray[np.floating]) -> Matrices:
    """The first three rows of `world @ each`, for matrices given by their first three."""
    with np.errstate(all="ignore"):
        result = rows.astype(float)
        if not np.array_equal(world[:3, :3], np.eye(3)):
            result = world[:3, :3] @ result
        result[..., 3] += world[:3, 3]
    return zero_non_finite(result)
