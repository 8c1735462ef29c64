"""pygfx geometry into the records of points, or of the nodes of lines."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ...._errors import ArgumentError
from ...pixels.color import as_rgba, full_scale
from ...shaderlib.points_lines import LINE_NODE, MARKERS, POINT, Form
from ..shapes import box_between, corners_of
from .styles import OTHER_MARKERS, Needs

Indices = NDArray[np.intp]

_FARTHEST = 1e18  # squares of anything larger overflow a 32-bit float
_WHITE = np.ones(4, np.float16).view(np.uint32)


@dataclass(frozen=True, eq=False)
class Nodes:
    records: NDArray[Any]
    box: NDArray[np.float32]  # centre and half extent
    translucent: bool
    first: int | None = None  # the first one's row in the geometry, if all follow on from it


def blank_records(form: Form, count: int) -> NDArray[Any]:
    return np.zeros(count, POINT if form < Form.LINE else LINE_NODE)


def read_nodes(
    geometry: Any, needs: Needs, notes: list[str], draw_range: tuple[int, int] | None = None
) -> Nodes | None:
    """None if there is nothing to draw. What is NaN or infinite is left out, and breaks a line."""
    buffer = getattr(geometry, "positions", None)
    if buffer is None or buffer.data is None or not len(buffer.data):
        return None
    positions = np.asarray(buffer.data).reshape(len(buffer.data), -1)[:, :3]
    start, length = draw_range or buffer.draw_range
    usable = abs(positions[start : start + length]) < _FARTHEST
    shown = start + (np.arange(length) if usable.all() else np.flatnonzero(usable.all(axis=1)))
    is_unbroken = len(shown) == length
    if needs.form < Form.LINE:
        records = _points(geometry, needs, shown, notes)
    else:
        shown, records = _pairs(shown) if needs.stride == 2 else _strips(shown, needs.loops)
    if not len(shown):
        return None
    records["position"][:, : positions.shape[1]] = positions.take(shown, axis=0)
    records["paint"] = _WHITE
    translucent = needs.form < Form.LINE and bool((records["edge_color"][:, 3] < 255).any())
    # Where a colour is a segment's, the last node needs none.
    spare = int(needs.form >= Form.LINE)
    if "colors" in needs.attributes:
        colors = _colors(_column(geometry, "colors", shown, spare))
        records["paint"] = colors.astype(np.float16).view(np.uint32)
        translucent |= bool((colors[:, 3] < 1).any())
    elif "texcoords" in needs.attributes:
        uvs = _column(geometry, "texcoords", shown, spare)[:, [0, -1]]
        records["paint"] = np.ascontiguousarray(uvs, np.float32).view(np.uint32)
    first = start if is_unbroken and len(shown) == length else None
    return Nodes(records, box_between(*corners_of(records["position"])), translucent, first)


def _column(geometry: Any, name: str, shown: Indices, spare: int = 0) -> NDArray[Any]:
    data = getattr(getattr(geometry, name, None), "data", None)
    count, needed = 0 if data is None else len(data), max(int(shown.max()) + 1 - spare, 1)
    if count < needed:
        raise ArgumentError(
            f"a geometry of points or lines has {count} {name} where its material needs {needed}"
        )
    rows = np.asarray(data).reshape(count, -1).take(shown, axis=0, mode="clip")
    return np.asarray(rows if np.isfinite(rows).all() else np.nan_to_num(rows))


def _colors(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(as_rgba(values.astype(np.float32) / full_scale(values)).clip(0, 90))


def _points(geometry: Any, needs: Needs, shown: Indices, notes: list[str]) -> NDArray[Any]:
    records = np.zeros(len(shown), POINT)
    records["size"], records["edge_color"] = 1, 255
    follows = (np.diff(shown) == 1).astype(np.uint8)
    records["neighbours"][1:] = follows
    records["neighbours"][:-1] |= follows << 1
    wanted = needs.attributes - {"colors", "texcoords"} if len(shown) else ()
    given = {name: _column(geometry, name, shown) for name in sorted(wanted)}
    if "sizes" in given:
        records["size"] = given["sizes"][:, 0].clip(0, _FARTHEST)
    if "rotations" in given:
        records["rotation"] = (given["rotations"][:, 0] + np.pi) % (2 * np.pi) - np.pi
    if "edge_colors" in given:
        records["edge_color"] = np.round(_colors(given["edge_colors"]).clip(max=1) * 255)
    if "markers" in given:
        codes = [gfx.MarkerInt[name] for name in MARKERS]
        for number, code in enumerate(codes):
            records["marker"][given["markers"][:, 0] == code] = number
        notes += [OTHER_MARKERS] * (not np.isin(given["markers"], codes).all())
    return records


def _pairs(shown: Indices) -> tuple[Indices, NDArray[Any]]:
    starts = shown[:-1][(shown[:-1] % 2 == 0) & (np.diff(shown) == 1)]
    records = np.zeros(2 * len(starts), LINE_NODE)
    records["starts"][::2] = 1
    return (starts[:, None] + np.arange(2)).ravel(), records


def _strips(shown: Indices, loops: bool) -> tuple[Indices, NDArray[Any]]:
    """A loop ends with its first node again. So does a lone node, which then shows as a dot."""
    firsts = np.flatnonzero(np.diff(shown, prepend=-2) > 1)
    sizes = np.diff(firsts, append=len(shown))
    closed = (sizes > 2) & loops
    repeats = closed | (sizes == 1)
    shown = np.insert(shown, (firsts + sizes)[repeats], shown[firsts[repeats]])
    sizes = sizes + repeats
    lasts = sizes.cumsum() - 1
    firsts = lasts - sizes + 1
    records = np.zeros(len(shown), LINE_NODE)
    records["starts"], records["before"], records["after"] = 1, -1, 1
    records["starts"][lasts] = 0
    records["before"][firsts] = closed * (sizes - 2)
    records["after"][lasts - 1] = closed * (2 - sizes)
    return shown, records
