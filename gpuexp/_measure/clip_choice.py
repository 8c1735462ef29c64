"""When and where the clip is taken."""

import math

import numpy as np
from numpy.typing import NDArray

from .._gpu.difference import CELL
from .._results.pictures import Box, densest_window
from ..graph._resources import Size
from .protocol import FRAME_STEP

CLIP_FRAMES = 16
_CLIP_CELLS = (20, 15)


def clip_times(time: float, duration: float, frames: int) -> list[float]:
    """Consecutive frames around `time` and the one before it, within the animation if they fit."""
    before = frames // 2
    if time < duration:
        before = max(before, frames - math.ceil((duration - time) / FRAME_STEP))
    if time >= 0:
        before = min(before, math.floor(time / FRAME_STEP + 1e-6))
    return [time + (frame - before) * FRAME_STEP for frame in range(frames)]


def clip_box(cells: NDArray[np.float64], size: Size) -> Box:
    """The part of the frame that has most of what `cells` hold."""
    columns, rows = map(min, _CLIP_CELLS, cells.shape[::-1])
    # Whole numbers, so that windows which hold the same tie exactly.
    weights = np.ceil(cells * (1e6 / cells.max())).astype(np.int64)
    x, y = densest_window(weights, columns, rows)
    width, height = min(columns * CELL, size[0]), min(rows * CELL, size[1])
    return min(x * CELL, size[0] - width), min(y * CELL, size[1] - height), width, height
