"""Where each arm flickers, in its worst pair of frames."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle
from PIL import Image

from ..._data.pictures import Pictures, Pixels
from ..._errors import ArgumentError
from ..tables import Tables
from ..text import picture_wording
from . import style

_SCALES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_DOTS_AN_INCH = 160


def flicker(view: Tables, pictures: Pictures) -> Axes:
    compared = [row for row in view.records if picture_wording.is_compared(view, row)]
    if view.rows["flicker"].isna().all():
        raise ArgumentError("these results hold no flicker: it was not measured")
    shown = [row for row in compared if row.arm in pictures.flicker_maps]
    lines = math.ceil((len(shown) + 1) / (2 if len(shown) == 3 else 3))
    columns = math.ceil((len(shown) + 1) / lines)
    figure_width = style.WIDTH if columns < 3 else 12.0
    cell = (figure_width - 1.2) / max(columns, 2)
    width, height = pictures.size
    names = [style.wrapped(view.labels[row.Index], int(cell * 10), lines=2) for row in shown]
    above = 0.66 + 0.2 * any("\n" in name for name in names)
    inches = lines * (cell * min(max(height / width, 0.25), 1.25) + above)
    title = "Where the arms flicker" if shown else "Flicker: none in any arm that was compared"
    figure = style.framed_figure(view, title, _key(view, compared, pictures), inches, figure_width)

    maps = [_fitted(pictures.flicker_maps[row.arm], cell) for row in shown]
    # As for FLIP, the scale ends near the largest values and is a root.
    peak = max((np.quantile(each[each > 0], 0.98) for each in maps if each.any()), default=0)
    extent = PowerNorm(0.5, 0, next(top for top in _SCALES if peak <= top))
    colors = ScalarMappable(extent, "magma")

    def slot(name: str, caption: str, image: Any, **look: Any) -> Axes:
        ax = figure.add_subplot(lines, columns, len(figure.axes) + 1)
        ax.set_axis_off()
        ax.set_title(name, loc="left", weight="bold", pad=22)
        at: Any = {"xycoords": "axes fraction", "textcoords": "offset points"}
        ax.annotate(caption, (0, 1), (0, 7), size=10, color=style.MUTED, **at)
        sampling = "nearest" if image.shape[1] < cell * _DOTS_AN_INCH / 2 else "antialiased"
        ax.imshow(image, extent=(0, width, height, 0), interpolation=sampling, **look)
        return ax

    meta = view.runs[0]
    name = "the reference" if meta.reference else view.labels[0]
    when = f"at {picture_wording.seconds(meta.image_time)}"
    ax = slot(
        style.wrapped(name, int(cell * 10), 1), when, pictures.images[pictures.reference][..., :3]
    )
    if pictures.clip and pictures.clip.box[2:] != pictures.size:
        x, y, *sides = pictures.clip.box
        for color, thickness in (("black", 3), ("white", 1.4)):
            ax.add_patch(Rectangle((x, y), *sides, fill=False, color=color, lw=thickness))
    errors = view.sources[0].errors
    for row, name, values in zip(shown, names, maps, strict=True):
        worst = errors[errors["arm"] == row.arm].nlargest(1, "flicker").iloc[0]
        most, mean = map(picture_wording.flicker, (worst["flicker"], row.flicker))
        caption = f"{most} at {picture_wording.seconds(worst['time'])} · mean {mean}"
        slot(name, caption, values, cmap=colors.cmap, norm=extent)
    if shown:
        bar = figure.colorbar(colors, ax=figure.axes, shrink=0.8, aspect=20, pad=0.015)
        bar.set_label("flicker (of 1; square-root scale)", size=10)
        bar.ax.spines["outline"].set_visible(False)
        bar.ax.tick_params(length=0, labelcolor=style.MUTED, labelsize=9)
    return figure.axes[0]


def _fitted(levels: Pixels, inches: float) -> Any:
    """From 0 to 1, at about the size that it is shown, so that the scale suits what is seen."""
    factor = max(int(levels.shape[1] / (inches * _DOTS_AN_INCH)), 1)
    return np.asarray(Image.fromarray(levels / np.float32(255)).reduce(factor))


def _key(view: Tables, compared: list[Any], pictures: Pictures) -> str:
    meta = view.runs[0]
    standard = picture_wording.standard(meta)
    parts = [
        f"How far the change from one frame to the next departs from {standard}'s"
        + (", in each arm's worst pair of frames." if pictures.flicker_maps else ".")
    ]
    if pictures.clip and pictures.clip.box[2:] != pictures.size:
        parts.append("The box is the place of the clip.")
    lists = {
        "No flicker": [view.labels[row.Index] for row in compared if row.flicker == 0],
        "Not compared": [view.labels[row.Index] for row in compared if math.isnan(row.flicker)],
    }
    parts += [f"{heading}: {', '.join(arms)}." for heading, arms in lists.items() if arms]
    return " ".join(filter(None, [*parts, picture_wording.about_reference(meta)]))
