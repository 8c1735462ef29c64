"""The arms' pictures side by side: the worst frame, where they flicker, and the clip's frames."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle
from PIL import Image, ImageColor

from ..._data.pictures import REFERENCE, Box, Clip, Pictures, Pixels, shrink
from ..._errors import ArgumentError
from ..tables import Tables
from ..text import fidelity, wording
from ..text.fidelity import seconds
from . import style

_SCALES = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
_COLUMNS = 4
_CHECKS_ACROSS = 32
_CHECK_GREYS = np.array([150, 200])

_FLICKER_SCALES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_DOTS_AN_INCH = 160

_PANEL = (480, 400)  # At most, in pixels, like all lengths here.
_MARGIN, _GAP, _HEADING, _LINE, _BAR = 20, 12, 72, 18, 4
_DPI = 72  # So that a point is a pixel.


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
    compared = [row for row in view.records if fidelity.is_compared(view, row)]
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
        image = _shrunk(image, cell)
        ax.imshow(over_checks(image) if checkered else image[..., :3], interpolation=sampling)

    for panel, name, cells in zip(shown, names, places, strict=True):
        if paired:
            first = style.wrapped(baseline.label, max(int(cell * 11) - 12, 8), lines=1)
            show(slot(cells.pop(0), f"{first} at {seconds(panel.time)}", size=10), panel.reference)
        show(slot(cells[0], name, weight="bold"), panel.image)
        if cells[1:] and panel is not baseline:
            ax = slot(cells[1], _caption(panel, view), size=10)
            heat = _shrunk(panel.heat, cell) / np.float32(255)
            ax.imshow(heat, colors.cmap, extent, interpolation=sampling)
        elif cells[1:] and panel.box:
            _locate(slot(cells[1], "where it is", size=10), overview, panel.box, size)
    if differ:
        length = min(2 / rows, 1) * 0.8
        bar = figure.colorbar(colors, ax=figure.axes, shrink=length, aspect=20, pad=0.015)
        bar.set_label("FLIP error (of 1; square-root scale)", size=10)
        bar.ax.spines["outline"].set_visible(False)
        bar.ax.tick_params(length=0, labelcolor=style.MUTED, labelsize=9)
    return figure.axes[0]


def _shrunk(image: Pixels, inches: float) -> Pixels:
    """Pillow reduces a large picture in a fraction of the time that matplotlib takes."""
    return shrink(image, max(int(image.shape[1] / (inches * _DOTS_AN_INCH)), 1))


def _is_identical(row: Any) -> bool:
    return row.max_error == 0 and not row.non_finite > 0


def _caption(panel: _Panel, view: Tables) -> str:
    """The figure is that of the frame shown, where that is known."""
    row = panel.row
    if view.is_of_kernels:  # Their max_error is in the units of their arrays.
        return f"FLIP {fidelity.flip(row.flip)}"
    if panel.time == row.worst_time:
        worst, mean = fidelity.flip(row.worst_flip), fidelity.flip(row.flip)
        if worst != mean:
            return f"FLIP {worst} · mean {mean}"
    return f"mean FLIP {fidelity.flip(row.flip)} · up to {row.max_error:.0f}/255"


def _key(
    view: Tables, panels: list[_Panel], copies: list[_Panel], size: tuple[int, int], *, paired: bool
) -> str:
    baseline, meta = panels[0], view.runs[0]
    flawed = any(not _is_identical(each.row) for each in panels[1:])
    frames = fidelity.frames(baseline.row)
    if kernels := meta.kernels:
        mapped = ", tone mapped" * bool(kernels.is_tone_mapped)
        parts = [f"The output {kernels.picture}{mapped}, without its alpha."]
    elif paired:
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
        f"Identical to {fidelity.standard(meta)}": [each.label for each in copies],
        "Resampled": [
            "{} from {}x{}".format(labels[row.Index], *resampled[row.arm])
            for row in view.records
            if row.arm in resampled
        ],
        "NaN or infinity": [
            f"{labels[row.Index]} in up to {fidelity.non_finite(row)}"
            for row in view.records
            if row.non_finite > 0
        ],
        "No picture, so not compared": [
            labels[row.Index] for row in view.records if row.Index not in pictured
        ],
    }
    parts += [f"{heading}: {', '.join(arms)}." for heading, arms in lists.items() if arms]
    parts += filter(None, [fidelity.about_reference(meta), fidelity.about_accuracy(view)])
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
    ax.imshow(_shrunk(overview, style.WIDTH / 2)[..., :3], extent=(0, size[0], size[1], 0))
    for color, thickness in (("black", 3), ("white", 1.4)):
        ax.add_patch(Rectangle((x, y), width, height, fill=False, color=color, lw=thickness))


def flicker(view: Tables, pictures: Pictures) -> Axes:
    compared = [row for row in view.records if fidelity.is_compared(view, row)]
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
    figure = style.framed_figure(
        view, title, _flicker_key(view, compared, pictures), inches, figure_width
    )

    maps = [_fitted(pictures.flicker_maps[row.arm], cell) for row in shown]
    # As for FLIP, the scale ends near the largest values and is a root.
    peak = max((np.quantile(each[each > 0], 0.98) for each in maps if each.any()), default=0)
    extent = PowerNorm(0.5, 0, next(top for top in _FLICKER_SCALES if peak <= top))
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
    when = f"at {fidelity.seconds(meta.image_time)}"
    standard = _shrunk(pictures.images[pictures.reference], cell)
    ax = slot(style.wrapped(name, int(cell * 10), 1), when, standard[..., :3])
    if pictures.clip and pictures.clip.box[2:] != pictures.size:
        x, y, *sides = pictures.clip.box
        for color, thickness in (("black", 3), ("white", 1.4)):
            ax.add_patch(Rectangle((x, y), *sides, fill=False, color=color, lw=thickness))
    errors = view.sources[0].errors
    for row, name, values in zip(shown, names, maps, strict=True):
        worst = errors[errors["arm"] == row.arm].nlargest(1, "flicker").iloc[0]
        most, mean = map(fidelity.flicker, (worst["flicker"], row.flicker))
        caption = f"{most} at {fidelity.seconds(worst['time'])} · mean {mean}"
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


def _flicker_key(view: Tables, compared: list[Any], pictures: Pictures) -> str:
    meta = view.runs[0]
    standard = fidelity.standard(meta)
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
    return " ".join(filter(None, [*parts, fidelity.about_reference(meta)]))


def labelled_frames(view: Tables, clip: Clip, fps: float) -> list[Pixels]:
    *_, width, height = clip.box
    zoom = max(min(_PANEL[0] // width, _PANEL[1] // height), 1)
    with style.house_style(style.fonts_for(view)):
        sheet, corners, bar = _sheet(view, clip, zoom, fps)
    reference, *others = clip.frames.values()
    checkered = any((each[..., 3] != reference[..., 3]).any() for each in others)
    frames = []
    for index in range(len(clip.times)):
        frame = sheet.copy()
        for (x, y), pictures in zip(corners, clip.frames.values(), strict=True):
            picture = over_checks(pictures[index]) if checkered else pictures[index, ..., :3]
            enlarged = picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
            frame[y : y + height * zoom, x : x + width * zoom] = enlarged
        # It shows where the clip starts again, which would otherwise look like a fault.
        done = (sheet.shape[1] - 2 * _MARGIN) * (index + 1) // len(clip.times)
        frame[bar : bar + _BAR, _MARGIN : _MARGIN + done] = ImageColor.getrgb(style.GREY)
        frames.append(frame)
    return frames


def _sheet(
    view: Tables, clip: Clip, zoom: int, fps: float
) -> tuple[Pixels, list[tuple[int, int]], int]:
    """All that stands still; the corner of each panel; and the top of the progress bar."""
    lines = math.ceil(len(clip.frames) / (3 if len(clip.frames) != 4 else 2))
    columns = math.ceil(len(clip.frames) / lines)
    cell = max(clip.box[2] * zoom, 300) + _GAP, clip.box[3] * zoom + 2 * _LINE + 2 * _GAP
    width, bar = columns * cell[0] - _GAP + 2 * _MARGIN, _HEADING + lines * cell[1]
    small_print = [
        line
        for text in (_clip_key(view, clip, zoom, fps), *wording.footnotes(view, 300))
        for line in textwrap.wrap(text, (width - 2 * _MARGIN) // 7)
    ]
    height = bar + _BAR + _LINE * len(small_print) + _MARGIN
    figure = style.Chart(figsize=((width + 0.5) / _DPI, (height + 0.5) / _DPI), dpi=_DPI)

    def write(x: int, y: int, text: str, size: int, **font: Any) -> None:
        figure.text(x, height - y, text, transform=None, size=size, **font)

    meta = view.runs[0]
    write(_MARGIN, 36, "From frame to frame", 21, weight="bold")
    setting = "{} · {}x{}".format(meta.scene, *meta.size)
    write(_MARGIN, 58, style.wrapped(setting, width // 9, lines=1), 14, color=style.MUTED)
    corners = []
    for index, arm in enumerate(clip.frames):
        x, y = _MARGIN + index % columns * cell[0], _HEADING + index // columns * cell[1]
        name, caption = _labels(view, arm)
        write(x, y + _LINE, style.wrapped(name, cell[0] // 12, lines=1), 16, weight="bold")
        caption = style.wrapped(caption, cell[0] // 8, lines=1)
        write(x, y + 2 * _LINE + 1, caption, 13, color=style.MUTED)
        corners.append((x, y + 2 * _LINE + _GAP - 2))
    for index, line in enumerate(small_print):
        write(_MARGIN, bar + _BAR + _LINE * (index + 1) + 4, line, 12, color=style.MUTED)
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3], corners, bar


def _labels(view: Tables, arm: str) -> tuple[str, str]:
    if arm == REFERENCE:
        return "the reference", fidelity.reference_name(view.runs[0])
    row = next(row for row in view.records if row.arm == arm)
    flip, flicker = fidelity.flip(row.flip), fidelity.flicker(row.flicker)
    compared = fidelity.is_compared(view, row)
    return view.labels[
        row.Index
    ], f"FLIP {flip} · flicker {flicker}" if compared else "the baseline"


def _clip_key(view: Tables, clip: Clip, zoom: int, fps: float) -> str:
    x, y, width, height = clip.box
    text = (
        f"{len(clip.times)} frames from {fidelity.seconds(clip.times[0])}, drawn at 60 a "
        f"second and played at {fps:g}. {width}x{height} pixels from ({x}, {y})"
        f"{f', enlarged {zoom} times' * (zoom > 1)}. The figures are for all that was compared."
    )
    left_out = [row for row in view.records if row.arm not in clip.frames]
    lists = {
        f"Identical to {fidelity.standard(view.runs[0])}": [
            row.arm for row in left_out if row.max_error == 0
        ],
        "Not shown": [row.arm for row in left_out if row.max_error != 0],
    }
    return text + "".join(f" {name}: {', '.join(arms)}." for name, arms in lists.items() if arms)
