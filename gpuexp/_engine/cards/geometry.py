"""Affine maps, boxes and tiles, as plain tuples: for one card at a time they outrun NumPy."""

from collections.abc import Iterable
from math import ceil, floor, hypot, inf

Affine = tuple[float, float, float, float, float, float]  # the x axis, the y axis, the origin
Box = tuple[float, float, float, float]  # left, top, right, bottom

COLLAPSED: Affine = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
NOWHERE: Box = (inf, inf, -inf, -inf)
TILE = 128


def compose(outer: Affine, inner: Affine) -> Affine:
    a, b, c, d, x, y = outer
    e, f, g, h, u, v = inner
    return (
        a * e + c * f,
        b * e + d * f,
        a * g + c * h,
        b * g + d * h,
        a * u + c * v + x,
        b * u + d * v + y,
    )


def mapped(matrix: Affine, box: Box, *, any_turn: bool = False) -> Box:
    """The bounds of a mapped box. With `any_turn`, they stay the same while it spins."""
    a, b, c, d, x, y = matrix
    left, top, right, bottom = box
    if left > right:
        return NOWHERE
    u, v, w, h = (left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2
    x, y = a * u + c * v + x, b * u + d * v + y
    if any_turn and (b or c):
        w = h = max(hypot(a * w + c * h, b * w + d * h), hypot(a * w - c * h, b * w - d * h))
    else:
        w, h = abs(a * w) + abs(c * h), abs(b * w) + abs(d * h)
    return x - w, y - h, x + w, y + h


def union(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(NOWHERE, *boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def intersection(one: Box, other: Box) -> Box:
    left, top = max(one[0], other[0]), max(one[1], other[1])
    right, bottom = min(one[2], other[2]), min(one[3], other[3])
    return (left, top, right, bottom) if left <= right and top <= bottom else NOWHERE


def overlaps(one: Box, other: Box) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]


def grown(box: Box, x: float, y: float, scale: float = 1.0) -> Box:
    """Scaled about the origin, then with a margin."""
    return box[0] * scale - x, box[1] * scale - y, box[2] * scale + x, box[3] * scale + y


def snapped(box: Box, step: int = 1) -> Box:
    """The whole pixels, or the whole tiles, that a box touches."""
    if box[0] > box[2]:
        return NOWHERE
    left, top, right, bottom = box
    return (
        floor(left / step) * step,
        floor(top / step) * step,
        ceil(right / step) * step,
        ceil(bottom / step) * step,
    )


def size_class(length: float) -> int:
    """16, 32, 48, 64, 96, 128, 192...: room to move and grow without a new target."""
    needed = ceil(round(max(length, 0), 3)) + 1
    step = max(16, 1 << max((needed - 1).bit_length() - 2, 0))
    return -(-needed // step) * step
