"""The frames of the clip: labelled arms, side by side."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import ImageColor

from ..._data.pictures import REFERENCE, Clip, Pixels
from ..tables import Tables
from ..text import picture_wording, wording
from . import style
from .images import over_checks

_PANEL = (480, 400)  # At most, in pixels, like all lengths here.
_MARGIN, _GAP, _HEADING, _LINE, _BAR = 20, 12, 72, 18, 4
_DPI = 72  # So that a point is a pixel.


def labelled_frames(view: Tables, clip: Clip, fps: float) -> list[Pixels]:
    *_, width, height = clip.box
    zoom = max(min(_PANEL[0] // width, _PANEL[1] // height), 1)
    with style.house_style():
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
        for text in (_key(view, clip, zoom, fps), *wording.footnotes(view, 300))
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
        return "the reference", picture_wording.reference_name(view.runs[0])
    row = next(row for row in view.records if row.arm == arm)
    flip, flicker = picture_wording.flip(row.flip), picture_wording.flicker(row.flicker)
    compared = picture_wording.is_compared(view, row)
    return view.labels[
        row.Index
    ], f"FLIP {flip} · flicker {flicker}" if compared else "the baseline"


def _key(view: Tables, clip: Clip, zoom: int, fps: float) -> str:
    x, y, width, height = clip.box
    text = (
        f"{len(clip.times)} frames from {picture_wording.seconds(clip.times[0])}, drawn at 60 a "
        f"second and played at {fps:g}. {width}x{height} pixels from ({x}, {y})"
        f"{f', enlarged {zoom} times' * (zoom > 1)}. The figures are for all that was compared."
    )
    left_out = [row for row in view.records if row.arm not in clip.frames]
    lists = {
        f"Identical to {picture_wording.standard(view.runs[0])}": [
            row.arm for row in left_out if row.max_error == 0
        ],
        "Not shown": [row.arm for row in left_out if row.max_error != 0],
    }
    return text + "".join(f" {name}: {', '.join(arms)}." for name, arms in lists.items() if arms)
