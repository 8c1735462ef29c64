"""The records that the shaders of points and lines read."""

from enum import IntEnum

import numpy as np

from ..shaders.compose import Snippet
from ..shaders.structs import Array, Struct, Type

LABEL = "points and lines"
MAX_DASHES = 8

MARKERS = (
    *("circle", "ring", "square", "diamond", "plus", "cross", "asterisk6", "asterisk8"),
    *("tick", "tick_left", "tick_right"),
    *("triangle_up", "triangle_left", "triangle_down", "triangle_right"),
)


class SizeSpace(IntEnum):
    """What a size is measured in."""

    SCREEN = 0
    WORLD = 1
    MODEL = 2


class Form(IntEnum):
    DISC = 0
    BLOB = 1
    MARKER = 2
    SPRITE = 3
    LINE = 4
    THIN_LINE = 5
    ARROW = 6


# Both fill WGSL's `Node`. `paint` is a colour in four half floats, or a map's two coordinates.
POINT = np.dtype(
    [
        *(("position", "f4", 3), ("size", "f4"), ("paint", "u4", 2)),
        *(("edge_color", "u1", 4), ("rotation", "f2"), ("marker", "u1"), ("neighbours", "u1")),
    ]
)
# `before` and `after` lead to the nodes that start the segments which join this one, or are 0.
LINE_NODE = np.dtype(
    [
        *(("position", "f4", 3), ("starts", "f4"), ("paint", "u4", 2)),
        *(("before", "i4"), ("after", "i4")),
    ]
)

# A node's colours and size are multiplied by these, and its rotation and marker are added.
STYLE = Struct(
    "Style",
    color=Type.VEC4,
    edge_color=Type.VEC4,
    dashes=Array(Type.VEC4, MAX_DASHES),  # where each begins and ends, in thicknesses
    map_range=Type.VEC2,
    alphas=Type.VEC2,  # the range that passes the alpha test
    extent=Type.VEC2,  # of a segment, whose nodes are at 0 and 1
    size=Type.F32,
    space=Type.U32,
    opacity=Type.F32,
    is_opaque=Type.U32,
    rotation=Type.F32,
    follows_curve=Type.U32,
    marker=Type.U32,
    edge_width=Type.F32,
    edge_outside=Type.F32,  # the share of the edge that lies outside the shape
    stride=Type.U32,  # in nodes, from one segment to the next
    by_segment=Type.U32,  # a segment has one colour
    dash_count=Type.U32,
    dash_period=Type.F32,
    dash_offset=Type.F32,
    first_distance=Type.U32,  # added to a node's number, with wrapping
)

# The picture may have more pixels than are drawn.
PICTURE = Struct("Picture", size=Type.VEC2, pixel_ratio=Type.F32, exposure=Type.F32)


def records_module() -> str:
    """The WGSL of the constants and the structs above."""
    named = {f"MARKER_{name.upper()}": number for number, name in enumerate(MARKERS)}
    named |= {f"SPACE_{x.name}": x.value for x in SizeSpace}
    named |= {f"FORM_{x.name}": x.value for x in Form}
    constants = (f"const {name} = {number}u;" for name, number in named.items())
    return "\n".join([*constants, STYLE.wgsl, PICTURE.wgsl])


def bound_as(variable: str) -> str:
    return Snippet(LABEL, ()).key(variable)
