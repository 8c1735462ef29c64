"""The arms' pictures of the worst frame, each above a heat map of where it differs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from ..._data.pictures import REFERENCE, Box, Pictures, Pixels
from ..._errors import ArgumentError
from ..tables import Tables
from ..text import picture_wording
from ..text.picture_wording import seconds
from . import style

_SCALES = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
_COLUMNS = 4
_CHECKS_ACROSS = 32
_CHECK_GREYS = np.array([150, 200])


@dataclass(frozen=True)
class _Panel:
    """An arm's picture, the reference's of that time and their FLIP: whole, or within `box`."""

    row: Any
    image: Pixels
    reference: Pixels
    heat: Pixels
    time: float
    box: Box | None
    label: str


def images(view: Tables, pictures: Pictures, crop: object = None) -> Axes:
    time = view.runs[0].image_time
    rows = [row for row in view.records if row.arm in pictures.images]
    if not rows:
        raise ArgumentError("no arm of these results gave a picture")
    panels = [_panel(row.arm, row, view.labels[row.Index], pictures, time, crop) for row in rows]
    if pictures.reference == REFERENCE:
        panels.insert(0, _panel(REFERENCE, rows[0], "the reference", pictures, time, crop))
    return _draw(view, panels, pictures.images[pictures.reference], pictures.size)


def _panel(arm: str, row: Any, label: str, shared: Pictures, time: float, crop: object) -> _Panel:
    pictures = shared.worst_of(arm)
    time = time if pictures is shared else row.worst_time
    if crop is None:
        image, reference = pictures.images[arm], pictures.images[pictures.reference]
        return _Panel(row, image, reference, pictures.heat_map(arm), time, None, label)
    box = pictures.box(crop)
    image, reference = (pictures.close_up(each, box) for each in (arm, pictures.reference))
    return _Panel(row, image, reference, pictures.close_up_heat_map(arm, box), time, box, label)


def _draw(view: Tables, panels: list[_Panel], overview: Pixels, size: tuple[int, int]) -> Axes:
    """The first panel is what the others are set against."""
    baseline = panels[0]
    differ = any(each.heat.any() for each in panels)
    # Beside arms that differ, copies of the baseline's picture would only take up room.
    copies = [each for each in panels[1:] if differ and _is_identical(each.row)]
    shown = [each for each in panels[1:] if not (differ and _is_identical(each.row))]
    # With several worst frames, each arm stands under the baseline's picture of its own.
    paired = any(each.time != baseline.time for each in shown)
    shown = shown if paired else [baseline, *shown]
    depth = 3 if paired else 2 if differ or baseline.box else 1
    rows, columns, places = _layout(len(shown), depth)
    if len(shown) == depth == 2 and not baseline.box:  # Leave no hole under the baseline.
        rows, columns, places = 1, 3, [[0], [1, 2]]
    height, width = baseline.image.shape[:2]
    figure_width = style.WIDTH if columns < 3 else 12.0
    cell = (figure_width - (1.2 if differ else 0.4)) / max(columns, 2)
    names = [style.wrapped(each.label, int(cell * 10)) for each in shown]
    name_lines = max(name.count("\n") for name in names) * math.ceil(len(shown) / _COLUMNS)
    all_rows = rows * (cell * min(max(height / width, 0.25), 1.25) + 0.36) + 0.2 * name_lines

    checkered = any((each.image[..., 3] != each.reference[..., 3]).any() for each in shown)
    key = _key(view, panels, copies, size, paired=paired)
    if checkered:
        key += " Checks show through where a picture is transparent."
    compared = [row for row in view.records if picture_wording.is_compared(view, row)]
    title = "Close-ups" if baseline.box else "Pictures"
    if differ:
        title += ", and where they differ"
    elif compared and all(map(_is_identical, compared)):
        title += ": identical in every arm"
    figure = style.framed_figure(view, title, key, all_rows, figure_width)

    # The colour scale ends near the largest errors and is a root, or small ones would be black.
    peak = max(float(np.quantile(each.heat, 0.999)) for each in panels) / 255
    extent = PowerNorm(0.5, 0, next(top for top in _SCALES if peak <= top))
    colors = ScalarMappable(extent, "magma")
    # Enlarged pixels stay square, as the blocks of coarse shading are what there is to see.
    sampling = "nearest" if width < cell * 160 else "antialiased"

    def slot(place: int, caption: str, **font: Any) -> Axes:
        ax = figure.add_subplot(rows, columns, place + 1)
        ax.set_axis_off()
        ax.set_title(caption, loc="left", **font)
        return ax

    def show(ax: Axes, image: Pixels) -> None:
        ax.imshow(over_checks(image) if checkered else image[..., :3], interpolation=sampling)

    for panel, name, cells in zip(shown, names, places, strict=True):
        if paired:
            first = style.wrapped(baseline.label, max(int(cell * 11) - 12, 8), lines=1)
            show(slot(cells.pop(0), f"{first} at {seconds(panel.time)}", size=10), panel.reference)
        show(slot(cells[0], name, weight="bold"), panel.image)
        if cells[1:] and panel is not baseline:
            ax = slot(cells[1], _caption(panel), size=10)
            ax.imshow(panel.heat / np.float32(255), colors.cmap, extent, interpolation=sampling)
        elif cells[1:] and panel.box:
            _locate(slot(cells[1], "where it is", size=10), overview, panel.box, size)
    if differ:
        shrink = min(2 / rows, 1) * 0.8
        bar = figure.colorbar(colors, ax=figure.axes, shrink=shrink, aspect=20, pad=0.015)
        bar.set_label("FLIP error (of 1; square-root scale)", size=10)
        bar.ax.spines["outline"].set_visible(False)
        bar.ax.tick_params(length=0, labelcolor=style.MUTED, labelsize=9)
    return figure.axes[0]


def _is_identical(row: Any) -> bool:
    return row.max_error == 0 and not row.non_finite > 0


def _caption(panel: _Panel) -> str:
    """The figure is that of the frame shown, where that is known."""
    row = panel.row
    if panel.time == row.worst_time:
        worst, mean = picture_wording.flip(row.worst_flip), picture_wording.flip(row.flip)
        if worst != mean:
            return f"FLIP {worst} · mean {mean}"
    return f"mean FLIP {picture_wording.flip(row.flip)} · up to {row.max_error:.0f}/255"


def _key(
    view: Tables, panels: list[_Panel], copies: list[_Panel], size: tuple[int, int], *, paired: bool
) -> str:
    baseline, meta = panels[0], view.runs[0]
    flawed = any(not _is_identical(each.row) for each in panels[1:])
    frames = picture_wording.frames(baseline.row)
    if paired:
        parts = [f"Each arm's worst of the {frames}."]
    elif flawed and any(each.row.worst_time == baseline.time for each in panels):
        parts = [f"At {seconds(baseline.time)}, the worst of the {frames}."]
    else:
        among = f", of the {frames}" if len(panels) > 1 else ""
        parts = [f"At {seconds(baseline.time)}{among}."]
    if baseline.box:
        boxes = [each.box for each in panels[1:] if each.box and not _is_identical(each.row)]
        corners = [f"({x}, {y})" for x, y, *_ in (boxes if paired else [baseline.box])]
        corners = corners[:1] if len(set(corners)) == 1 else corners
        parts.append("{2}x{3} pixels from ".format(*baseline.box) + ", ".join(corners) + ".")
        parts.append("The figures are for whole frames.")
    elif baseline.image.shape[1] < size[0]:
        parts.append("The pictures were saved reduced.")

    labels, resampled = view.labels, meta.resampled_from
    pictured = {each.row.Index for each in panels}
    lists = {
        f"Identical to {picture_wording.standard(meta)}": [each.label for each in copies],
        "Resampled": [
            "{} from {}x{}".format(labels[row.Index], *resampled[row.arm])
            for row in view.records
            if row.arm in resampled
        ],
        "NaN or infinity": [
            f"{labels[row.Index]} in up to {picture_wording.non_finite(row)}"
            for row in view.records
            if row.non_finite > 0
        ],
        "No picture, so not compared": [
            labels[row.Index] for row in view.records if row.Index not in pictured
        ],
    }
    parts += [f"{heading}: {', '.join(arms)}." for heading, arms in lists.items() if arms]
    parts += filter(
        None, [picture_wording.about_reference(meta), picture_wording.about_accuracy(view)]
    )
    return " ".join(parts)


def _layout(count: int, depth: int) -> tuple[int, int, list[list[int]]]:
    """Rows, columns, and for each arm its `depth` cells, from the top down."""
    lines = math.ceil(count / _COLUMNS)
    columns = math.ceil(count / lines)
    tops = [index + index // columns * columns * (depth - 1) for index in range(count)]
    return (
        depth * lines,
        columns,
        [list(range(top, top + depth * columns, columns)) for top in tops],
    )


def over_checks(image: Pixels) -> Pixels:
    """Over black, a black mesh would look like its absence."""
    y, x = np.indices(image.shape[:2]) // max(image.shape[1] // _CHECKS_ACROSS, 1)
    behind = _CHECK_GREYS[(x + y) % 2, None] * (255 - image[..., 3:]) // 255
    blended: Pixels = np.minimum(image[..., :3] + behind, 255).astype(np.uint8)
    return blended


def _locate(ax: Axes, overview: Pixels, box: Box, size: tuple[int, int]) -> None:
    """The whole frame, with the close-up's place in it."""
    x, y, width, height = box
    ax.imshow(overview[..., :3], extent=(0, size[0], size[1], 0))
    for color, thickness in (("black", 3), ("white", 1.4)):
        ax.add_patch(Rectangle((x, y), width, height, fill=False, color=color, lw=thickness))
