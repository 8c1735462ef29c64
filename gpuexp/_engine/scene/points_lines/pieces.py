"""Lays the nodes of points and lines out in a few large buffers, in pieces of one draw each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir.interning import interned_data
from ...ir.live import LiveData
from ...ir.raster_state import Blend, Depth
from ...ir.resources import Data
from ..changes import Changes
from .styles import Style

PIECE_QUADS = 1 << 18  # all draws share the indices of so many
_PAGE_NODES = 1 << 21  # half of WebGPU's least storage binding

# The names of dynamic buffers.
POSE = "points_lines.pose"
PREVIOUS_POSE = "points_lines.previous_pose"
DISTANCES = "points_lines.distances"
STYLES = "points_lines.styles"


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
    live_count: int = -1  # its row in the dynamic buffer of index counts, if its geometry is live


@dataclass(frozen=True)
class Layer:
    """The pieces of one pass: those that write depth, or those that do not."""

    writes_depth: bool
    pieces: tuple[Piece, ...]

    @property
    def order(self) -> str | None:
        """The dynamic buffer that sorts the pieces, if their order can show."""
        shows = any(
            each.style.blend is not Blend.REPLACE or each.style.depth is not Depth.TEST_AND_WRITE
            for each in self.pieces
        )
        is_sorted = shows and self.pieces[0].first_object != self.pieces[-1].first_object
        return f"points_lines.order.{int(self.writes_depth)}" if is_sorted else None


class NodePages:
    def __init__(self) -> None:
        self._pages: list[list[NDArray[Any]]] = []
        self._open: dict[tuple[bool, int], tuple[int, int]] = {}  # a page, and the nodes in it
        self._live: dict[int, int] = {}  # the words in a node of each live page
        self.dynamic_buffers: dict[int, str] = {}

    def add(
        self, records: NDArray[Any], stride: int, is_strip: bool, *, live: bool = False
    ) -> list[Place]:
        """The pieces of a strip share a node. Their joins there are two caps."""
        places, step, kind = [], PIECE_QUADS * stride, (live, records.itemsize)
        for start in range(0, len(records) - is_strip, step):
            part = records[start : start + step + is_strip]
            if is_strip and len(part) < len(records):
                part = cut_loose(part, 0, len(part))
            page, used = self._open.get(kind, (-1, _PAGE_NODES))
            if used + len(part) > _PAGE_NODES:
                page, used = len(self._pages), 0
                self._pages.append([])
                self._live |= {page: records.itemsize // 4} if live else {}
            quads = (len(part) - is_strip) // stride
            places.append(Place(page, used, quads, start))
            # Pairs are found from their number, so every piece starts at an even node.
            for each in (part, part[: len(part) % 2]):
                self._pages[page].append(each.view(np.uint32))
                used += len(each)
            self._open[kind] = page, used
        return places

    def finish(self, changes: Changes) -> list[Data]:
        pages: list[Data] = []
        for number, words in enumerate(map(np.concatenate, self._pages)):
            if width := self._live.get(number):
                self.dynamic_buffers[number] = changes.add_dynamic_buffer(
                    "nodes", words.reshape(-1, width).copy()
                )
            pages.append(
                LiveData(words, self.dynamic_buffers[number]) if width else interned_data(words)
            )
        self._pages = []
        return pages


def cut_loose(part: NDArray[Any], first: int, size: int) -> NDArray[Any]:
    """Copy nodes from `first` on in a piece of `size`, with no link that leads out of it."""
    part = part.copy()
    for side in ("before", "after"):
        reached = first + np.arange(len(part)) + part[side]
        part[side][(reached < 0) | (reached >= size - 1)] = 0
    return part
