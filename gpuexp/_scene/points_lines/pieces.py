"""Lays the nodes of points and lines out in a few large buffers, in pieces of one draw each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...graph._interning import interned_data
from ...graph._raster_state import Blend, Depth
from ...graph._resources import Data
from .styles import Style

PIECE_QUADS = 1 << 18  # all draws share the indices of so many
_PAGE_NODES = 1 << 21  # half of WebGPU's least storage binding

# The names of feeds.
POSE = "points_lines.pose"
PREVIOUS_POSE = "points_lines.previous_pose"
DISTANCES = "points_lines.distances"


@dataclass(frozen=True)
class Place:
    page: int
    first_node: int
    quads: int
    skipped: int  # the nodes of its geometry that earlier pieces have


@dataclass(frozen=True)
class Piece:
    style: Style
    nodes: Data
    first_node: int
    quads: int
    first_object: int
    objects: int


@dataclass(frozen=True)
class Layer:
    """The pieces of one pass: those that write depth, or those that do not."""

    writes_depth: bool
    pieces: tuple[Piece, ...]

    @property
    def order(self) -> str | None:
        """The feed that sorts the pieces, if their order can show."""
        shows = any(
            each.style.blend is not Blend.REPLACE or each.style.depth is not Depth.TEST_AND_WRITE
            for each in self.pieces
        )
        is_sorted = shows and self.pieces[0].first_object != self.pieces[-1].first_object
        return f"points_lines.order.{int(self.writes_depth)}" if is_sorted else None


class NodePages:
    def __init__(self) -> None:
        self._pages: list[list[NDArray[Any]]] = [[]]
        self._used = 0

    def add(self, records: NDArray[Any], stride: int, is_strip: bool) -> list[Place]:
        """The pieces of a strip share a node. Their joins there are two caps."""
        places, step = [], PIECE_QUADS * stride
        for start in range(0, len(records) - is_strip, step):
            part = records[start : start + step + is_strip]
            if is_strip and len(part) < len(records):
                part = _cut_loose(part)
            if self._used + len(part) > _PAGE_NODES:
                self._pages.append([])
                self._used = 0
            quads = (len(part) - is_strip) // stride
            places.append(Place(len(self._pages) - 1, self._used, quads, start))
            # Pairs are found from their number, so every piece starts at an even node.
            for each in (part, part[: len(part) % 2]):
                self._pages[-1].append(each.view(np.uint32))
                self._used += len(each)
        return places

    def finish(self) -> list[Data]:
        return [interned_data(np.concatenate(each)) for each in self._pages if each]


def _cut_loose(part: NDArray[Any]) -> NDArray[Any]:
    part = part.copy()
    for side in ("before", "after"):
        reached = np.arange(len(part)) + part[side]
        part[side][(reached < 0) | (reached >= len(part) - 1)] = 0
    return part
