"""The part of a view that some boxes cover, as runs of tiles."""

import numpy as np
from numpy.typing import NDArray

from ..graph.depth_cache import TILES

_SLACK = 1e-5  # relative; the GPU rounds differently
_MARGIN = 0.05  # of a tile, for the rasteriser's snapping


def _runs(
    rows: NDArray[np.intp], firsts: NDArray[np.intp], ends: NDArray[np.intp]
) -> NDArray[np.uint32]:
    return np.asarray(rows << 16 | ends << 8 | firsts, np.uint32)


WHOLE_VIEW = _runs(np.arange(TILES), np.array(0), np.array(TILES))


def footprint(
    clip_from_world: NDArray[np.float32], bounds: NDArray[np.float32], size: int
) -> NDArray[np.uint32]:
    """A word for each run. Its bytes are its first tile, its end, and its row from the bottom."""
    centres, extents = np.moveaxis(bounds.astype(float), 0, 2)
    rows = clip_from_world[[0, 1, 3]].astype(float)
    middle = rows[:, :3] @ centres + rows[:, 3:]
    reach = abs(rows[:, :3]) @ (extents + abs(centres) * _SLACK) + abs(rows[:, 3:]) * _SLACK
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
    marks = np.zeros((TILES + 1, TILES + 1), np.intp)
    for y, x, sign in ((bottom, left, 1), (bottom, right, -1), (top, left, -1), (top, right, 1)):
        np.add.at(marks, (y, x), sign)
    covered = marks.cumsum(axis=0).cumsum(axis=1) > 0
    y, x = np.nonzero(np.diff(covered, axis=1, prepend=False))
    return _runs(y[::2], x[::2], x[1::2])
