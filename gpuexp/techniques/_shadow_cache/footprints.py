"""The boxes that a view sees, and the part of it that they cover, as runs of tiles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

TILES = 64  # along each side of a layer, for copying a part of it
MAX_RUNS = TILES * TILES // 2

_SLACK = 1e-5  # relative; the GPU rounds differently
_MARGIN = 0.05  # of a tile, for the rasteriser's snapping
# The sides of clip space: w + x, w - x, w + y, w - y, z and w - z.
_PLANES = np.array(
    [[1, 0, 0, 1], [-1, 0, 0, 1], [0, 1, 0, 1], [0, -1, 0, 1], [0, 0, 1, 0], [0, 0, -1, 1]], float
)


def _runs(
    rows: NDArray[np.intp], firsts: NDArray[np.intp], ends: NDArray[np.intp]
) -> NDArray[np.uint32]:
    return np.asarray(rows << 16 | ends << 8 | firsts, np.uint32)


WHOLE_VIEW = _runs(np.arange(TILES), np.array(0), np.array(TILES))


def seen(clip_from_world: NDArray[np.float32], bounds: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return those of the boxes that may reach into the view."""
    if not len(bounds):
        return bounds
    middle, reach = _spans(_PLANES @ clip_from_world, bounds)
    return bounds.compress((middle + reach >= 0).all(axis=0), axis=0)


def _spans(rows: NDArray[np.float64], bounds: NDArray[np.float32]) -> tuple[NDArray[Any], ...]:
    """Give the middle and half the width of the range that each row takes over each box."""
    centres, extents = bounds.astype(float).transpose(1, 2, 0)
    reach = abs(rows[:, :3]) @ (extents + abs(centres) * _SLACK) + abs(rows[:, 3:]) * _SLACK
    return rows[:, :3] @ centres + rows[:, 3:], reach


def footprint(
    clip_from_world: NDArray[np.float32], bounds: NDArray[np.float32], size: int
) -> NDArray[np.uint32]:
    """A word for each run. Its bytes are its first tile, its end, and its row from the bottom."""
    middle, reach = _spans(clip_from_world[[0, 1, 3]].astype(float), bounds)
    low, high = middle - reach, middle + reach
    if not (low[2] > 0).all():  # One reaches behind the eye.
        return WHOLE_VIEW
    margin = _MARGIN * max(TILES / size, 1)
    least = (np.minimum(low[:2] / low[2], low[:2] / high[2]) + 1) * TILES / 2 - margin
    most = (np.maximum(high[:2] / low[2], high[:2] / high[2]) + 1) * TILES / 2 + margin
    (left, bottom), (right, top) = (
        each.clip(0, TILES).astype(np.intp) for each in (np.floor(least), np.ceil(most))
    )
    # Marks at each rectangle's corners, whose running sums count the rectangles over each tile.
    side = TILES + 1
    corners = np.array([bottom, top, bottom, top]) * side + np.array([left, right, right, left])
    more, fewer = (np.bincount(each, minlength=side**2) for each in corners.reshape(2, -1))
    # Each row ends outside every rectangle, so the rows can be taken as one.
    covered = (more - fewer).reshape(side, side).cumsum(axis=0).cumsum() > 0
    edges = covered.copy()
    edges[1:] ^= covered[:-1]
    y, x = np.divmod(edges.nonzero()[0], side)
    return _runs(y[::2], x[::2], x[1::2])
