"""The box around a geometry's positions, as its centre and half extent."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_BLOCK = 4096


def corners_of(positions: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest corner."""
    axes = positions.T.copy()  # NumPy is many times slower along an axis of three.
    return axes.min(axis=1), axes.max(axis=1)


def box_between(low: Floats, high: Floats) -> Floats:
    return np.stack([high / 2 + low / 2, high / 2 - low / 2])


class MovingBox:
    """Follows positions that change in place, reading only the blocks in which some have."""

    def __init__(self, positions: Floats) -> None:
        self._positions = positions
        self._blocks = np.zeros((-(-len(positions) // _BLOCK), 2, 3), np.float32)

    def around(self, count: int, start: int, end: int) -> Floats:
        """The box of the first `count`, after these rows have changed."""
        for block in range(start // _BLOCK, -(-min(end, count) // _BLOCK)):
            rows = slice(block * _BLOCK, min((block + 1) * _BLOCK, count))
            self._blocks[block] = corners_of(self._positions[rows])
        if not len(blocks := self._blocks[: -(-count // _BLOCK)]):
            return np.zeros((2, 3), np.float32)
        return box_between(blocks[:, 0].min(axis=0), blocks[:, 1].max(axis=0))
