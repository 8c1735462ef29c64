"""The arms' pictures side by side, each above a heat map of where it differs."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from . import style, wording
from .tables import PictureSet, Tables

_SCALES = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
_COLUMNS = 4


def images(view: Tables, pictures: PictureSet) -> Axes:
    differ = any(heat.any() for heat in pictures.heat_maps)
    # Beside arms that differ, copies of the baseline's picture would only take up room.
    copies = [row.Index for row in view.records[1:] if differ and not row.max_error]
    shown = [row for row in view.records if row.Index not in copies]
    count = len(shown)
    rows, columns, places = _layout(count, differ or pictures.box is not None)
    if count == 2 and differ and not pictures.box:  # Leave no hole under the baseline.
        rows, columns, places = 1, 3, [(0, None), (1, 2)]
    height, width = pictures.images[0].shape[:2]
    figure_width = style.WIDTH if columns < 3 else 12.0
    cell = (figure_width - (1.2 if differ else 0.4)) / max(columns, 2)
    names = [style.wrapped(label, int(cell * 10)) for label in view.labels]
    name_lines = max(name.count("\n") for name in names) * math.ceil(count / _COLUMNS)
    all_rows = rows * (cell * min(max(height / width, 0.25), 1.25) + 0.36) + 0.2 * name_lines

    meta = view.runs[0]
    title = "Close-ups" if pictures.box else "Pictures"
    key = f"At {meta['image_time']:.3g} s. The figures are for whole frames, at all times checked."
    if pictures.box:
        key = "{2}x{3} pixels from ({0}, {1}). ".format(*pictures.box) + key
    elif width < meta["size"][0]:
        key += " The pictures were saved reduced."
    if copies:
        key += f" Identical to the baseline: {', '.join(view.labels[at] for at in copies)}."
    if differ:
        title += ", and where they differ"
    elif count > 1 and not view.rows["max_error"].any():
        title += ": identical in every arm"
    figure = style.framed_figure(view, title, key, all_rows, figure_width)

    def slot(place: int) -> Axes:
        ax = figure.add_subplot(rows, columns, place + 1)
        ax.set_axis_off()
        return ax

    # The colour scale ends near the largest errors and is a root, or small ones would be black.
    peak = max(float(np.quantile(heat, 0.999)) for heat in pictures.heat_maps) / 255
    extent = PowerNorm(0.5, 0, next(top for top in _SCALES if peak <= top))
    colors = ScalarMappable(extent, "magma")
    # Enlarged pixels stay square, as the blocks of coarse shading are what there is to see.
    sampling = "nearest" if width < cell * 160 else "antialiased"
    for row, (place, beneath) in zip(shown, places, strict=True):
        ax = slot(place)
        ax.imshow(pictures.images[row.Index][..., :3], interpolation=sampling)
        ax.set_title(names[row.Index], loc="left", weight="bold")
        if beneath is not None and row.Index:
            ax, heat = slot(beneath), pictures.heat_maps[row.Index] / np.float32(255)
            ax.imshow(heat, colors.cmap, extent, interpolation=sampling)
            caption = f"FLIP {wording.flip(row.flip)} · up to {row.max_error:.0f}/255"
            ax.set_title(caption, loc="left", size=10)
        elif beneath is not None and pictures.box:
            _locate(slot(beneath), pictures, meta["size"])
    if differ:
        shrink = min(2 / rows, 1) * 0.8
        bar = figure.colorbar(colors, ax=figure.axes, shrink=shrink, aspect=20, pad=0.015)
        bar.set_label("FLIP error (of 1; square-root scale)", size=10)
        bar.ax.spines["outline"].set_visible(False)
        bar.ax.tick_params(length=0, labelcolor=style.MUTED, labelsize=9)
    return figure.axes[0]


def _layout(count: int, doubled: bool) -> tuple[int, int, list[tuple[int, int | None]]]:
    """Rows, columns, and for each arm the cell of its picture and the one beneath."""
    lines = math.ceil(count / _COLUMNS)
    columns = math.ceil(count / lines)
    if not doubled:
        return lines, columns, [(index, None) for index in range(count)]
    cells = [index + index // columns * columns for index in range(count)]
    return 2 * lines, columns, [(cell, cell + columns) for cell in cells]


def _locate(ax: Axes, pictures: PictureSet, size: list[int]) -> None:
    """The whole frame, with the close-up's place in it."""
    assert pictures.box is not None
    x, y, width, height = pictures.box
    ax.imshow(pictures.overview[..., :3], extent=(0, size[0], size[1], 0))
    for color, thickness in (("black", 3), ("white", 1.4)):
        ax.add_patch(Rectangle((x, y), width, height, fill=False, color=color, lw=thickness))
    ax.set_title("where it is", loc="left", size=10)
