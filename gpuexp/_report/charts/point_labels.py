"""Markers and names for the points of a scatter chart, placed so that none covers another."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox, ScaledTranslation

from . import style

# All lengths are in points.
_RADIUS = 7  # Of a marker, with some air.
_CROWDED = 28  # Points nearer than this leave no room for their names.
_ROW = 17
_NAME_GAP = 10

# Where a name, or a crowd's column of markers and names, may go. The best is first.
_NAME_OFFSETS = [
    (side * across, up)
    for across, rises in ((9, (9, -9, 0)), (18, (22, -22, 36, -36)), (30, (52, -52, 70, 90, 110)))
    for up in rises
    for side in (1, -1)
]
_COLUMN_OFFSETS = sorted(
    (
        (side * across, up)
        for across in (34, 60, 100, 160, 240)
        for up in range(-160, 161, 10)
        for side in (1, -1)
    ),
    key=lambda offset: np.hypot(*offset),
)


@dataclass(frozen=True)
class Point:
    at: tuple[float, float]
    name: str
    marker: Line2D


def label_points(ax: Axes, points: list[Point], lines: list[Line2D]) -> None:
    """Call it last, when the axes have their limits. Names avoid `lines` where they can."""
    if isinstance(ax.figure, style.Chart):
        ax.figure.draw_without_rendering()  # Settles the layout.
    board = _Board(ax, points, lines)
    for crowd in sorted(board.crowds(), key=len, reverse=True):
        if len(crowd) > 1:
            board.spread(crowd)
        else:
            board.name(crowd[0])


class _Board:
    def __init__(self, ax: Axes, points: list[Point], lines: list[Line2D]) -> None:
        self._ax, self._points = ax, points
        self._scale = ax.figure.dpi / 72
        self._centres = ax.transData.transform([each.at for each in points])
        self._taken = [Bbox([at, at]).padded(_RADIUS * self._scale) for at in self._centres]
        self._lines = [
            Bbox(np.sort(np.array(ends), axis=0)).padded(2)
            for line in lines
            for ends in pairwise(ax.transData.transform(line.get_path().vertices))
        ]

    def crowds(self) -> list[list[int]]:
        """The points, in groups that crowd each other."""
        crowds: list[list[int]] = []
        for index, centre in enumerate(self._centres):
            near = np.hypot(*(self._centres - centre).T) < _CROWDED * self._scale
            joined = [each for crowd in crowds if near[crowd].any() for each in crowd]
            crowds = [crowd for crowd in crowds if not near[crowd].any()] + [[*joined, index]]
        return crowds

    def name(self, index: int) -> None:
        point = self._points[index]
        text = self._text(point)

        def place(offset: tuple[int, int]) -> Bbox:
            text.set(position=offset, ha="left" if offset[0] > 0 else "right")
            return text.get_window_extent().padded(1)

        offset = min(_NAME_OFFSETS, key=lambda each: self._cost(place(each)))
        self._taken.append(place(offset))
        if abs(offset[1]) > 10:
            self._lead(index, np.array(offset), style.GREY, gaps=(2, 6))

    def spread(self, crowd: list[int]) -> None:
        """Dots stay on the points. Their markers and names go in a column, in the same order."""
        crowd = sorted(crowd, key=lambda index: (-self._centres[index][1], index))
        texts = [self._text(self._points[index]) for index in crowd]
        sizes = np.array([text.get_window_extent().size for text in texts]) / self._scale
        heights = np.maximum(sizes[:, 1] + 3, _ROW)
        width, height = _NAME_GAP + sizes[:, 0].max(), heights.sum()
        centres = self._centres[crowd] / self._scale

        def top_of(offset: tuple[int, int]) -> Any:
            edge = centres[:, 0].max() if offset[0] > 0 else centres[:, 0].min()
            return np.array([edge + offset[0], centres[:, 1].mean() + offset[1] + height / 2])

        def extent(offset: tuple[int, int]) -> Bbox:
            x, top = top_of(offset)
            left, right = (x - _RADIUS, x + width) if offset[0] > 0 else (x - width, x + _RADIUS)
            return Bbox(np.array([[left, top - height], [right, top]]) * self._scale)

        offset = min(_COLUMN_OFFSETS, key=lambda each: self._cost(extent(each)))
        self._taken.append(extent(offset))
        side, drops = np.sign(offset[0]), heights.cumsum() - heights / 2
        for index, text, centre, drop in zip(crowd, texts, centres, drops, strict=True):
            point, shift = self._points[index], top_of(offset) - (0, drop) - centre
            color = point.marker.get_color()
            moved = ScaledTranslation(shift[0] / 72, shift[1] / 72, self._ax.figure.dpi_scale_trans)
            point.marker.set(transform=self._ax.transData + moved, in_layout=False, clip_on=False)
            self._ax.plot(*point.at, "o", color=color, ms=4, zorder=3)
            self._lead(index, shift, color, gaps=(_RADIUS, 0))
            position = shift[0] + side * _NAME_GAP, shift[1]
            text.set(position=position, ha="left" if side > 0 else "right")

    def _cost(self, box: Bbox) -> float:
        area = self._ax.bbox
        outside = np.maximum([np.subtract(area.min, box.min), np.subtract(box.max, area.max)], 0)
        strays = 2 + outside.sum() / 20 if outside.any() else 0
        return box.count_overlaps(self._taken) + 0.2 * box.count_overlaps(self._lines) + strays

    def _text(self, point: Point) -> Annotation:
        text = self._ax.annotate(
            point.name, point.at, (0, 0), textcoords="offset points", va="center", size=10
        )
        text.set(in_layout=False, path_effects=[withStroke(linewidth=3, foreground="white")])
        return text

    def _lead(self, index: int, offset: Any, color: Any, gaps: tuple[float, float]) -> None:
        """A line to a point. It leaves `gaps` at its far end, and at the point."""
        line = {"arrowstyle": "-", "color": color, "lw": 0.6, "ls": (0, (3, 2))}
        leader = self._ax.annotate(
            "",
            self._points[index].at,
            tuple(offset),
            textcoords="offset points",
            arrowprops=line | {"shrinkA": gaps[0], "shrinkB": gaps[1]},
        )
        leader.set(in_layout=False, zorder=2)
        centre = self._centres[index]
        ends = np.sort([centre, centre + offset * self._scale], axis=0)
        self._lines.append(Bbox(ends))
