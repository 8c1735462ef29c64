"""The tasks and ops of a card tree, and the names of their dynamic buffers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

PRIMITIVES = "cards.primitives"  # a row each: its axes, its origin, and a quad's colour
REGIONS = "cards.regions"  # a row a task: the corner and size of what it draws, in its raster
GLYPHS = "cards.glyphs"
TEXTURES = "cards.textures"

# Rows of four floats: the pixel ratio; the time; for each task, its resolution; and for each
# primitive, its alpha, its dimensions, and then its shader's collection.
VALUES = "cards.values"
RATIO_ROW, TIME_ROW = 0, 1

ROOT = 0
NONE = -1

TASK = np.dtype([("kind", "i4"), ("resolution", "i4")])  # GROUP, CLIP or BLUR; a row of VALUES

OP = np.dtype(
    [
        ("task", "i4"),
        ("mask", "i4"),  # the clip task that cuts it
        ("source", "i4"),  # the task whose pixels it draws
        ("primitive", "i4"),
        ("kind", "i4"),
        ("values", "i4"),
        ("collection_rows", "i4"),
        ("first_glyph", "i4"),
        ("instances", "i4"),
    ]
)


@dataclass(frozen=True, eq=False)
class FlatScene:
    """A tree with its stacking contexts flattened. The ops of a task are in paint order."""

    tasks: NDArray[Any]
    ops: NDArray[Any]


@dataclass(frozen=True)
class DisplayList:
    """While it stays equal, so does the frame. Bytes make that cheap to tell."""

    scene: FlatScene
    task_sizes: bytes  # int32 pairs
    visible: bytes  # a bool for each primitive
