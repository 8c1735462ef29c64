"""The one style of all charts: colours, the frame of title and small print, axes and legends."""

import contextlib
import io
import textwrap
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.transforms import offset_copy
from PIL import Image

from ..tables import Tables
from ..text import wording
from . import fonts

INK, MUTED, GRID, GREY, CAUTION = "#1c2128", "#5c6570", "#e3e6ea", "#8d96a0", "#a34700"
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart, and two
# of Paul Tol's. Colour is never the only cue for an arm.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933")
_PLAIN_DASHES = ("-", "--", ":")
MARKERS = "osD^vPX<>"
WIDTH = 9.6  # inches
_EDGE = 0.16

_RC = {
    "font.size": 11,
    "text.color": INK,
    "text.parse_math": False,  # A name such as $x$ is text.
    "axes.labelcolor": MUTED,
    "axes.labelpad": 7,
    "axes.titlesize": 11,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "legend.handlelength": 2.8,  # enough to tell dashes from a solid line
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}
_NARROW_WIDTH = 4.4  # inches, on a phone
_DARK_GROUND = "#14181d"
_ON_DARK = {INK: "#e8ebf0", MUTED: "#a6afba", CAUTION: "#f0a24b"}
_is_narrow = ContextVar("is_narrow", default=False)


class Chart(Figure):
    """A figure that shows itself in a notebook, whether or not pyplot was ever imported."""

    fonts: Sequence[str] = ()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return encode(self, "png", 180), {"width": round(self.get_figwidth() * 90)}


def encode(figure: Figure, format: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    with house_style(getattr(figure, "fonts", ())):  # The user's style may save on black.
        figure.savefig(buffer, format=format, dpi=dpi)
    return buffer.getvalue()


def pixels(figure: Figure, dpi: int) -> Image.Image:
    """Draw a figure and fix its layout, which `savefig` would work out twice each time."""
    with house_style(getattr(figure, "fonts", ())):
        figure.set_dpi(dpi)
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
    figure.set_layout_engine("none")
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def darken(figure: Figure) -> None:
    """Put a chart of pictures on a dark ground, which suits a light page and a dark one."""
    figure.set_facecolor(_DARK_GROUND)
    # Searching the axis of a picture would make the ticks that it does not show.
    parts = [
        x for ax in figure.axes for x in ax.get_children() if ax.axison or not isinstance(x, Axis)
    ]
    for text in [*figure.texts, *(text for part in parts for text in part.findobj(Text))]:
        text.set_color(_ON_DARK.get(to_hex(text.get_color()), _ON_DARK[INK]))


@contextlib.contextmanager
def narrow() -> Iterator[None]:
    """Make charts of one panel fit a phone: narrow, with the legend below and no small print."""
    token = _is_narrow.set(True)
    try:
        yield
    finally:
        _is_narrow.reset(token)


def fonts_for(view: Tables) -> list[str]:
    """Return the fonts that the names in these results need."""
    return fonts.families(f"{view.runs}{list(view.passes['pass_name'].unique())}")


@contextlib.contextmanager
def house_style(families: Sequence[str] = ()) -> Iterator[None]:
    family = list(families) or fonts.families("")
    sizes = {"axes.labelsize": 8.5} if _is_narrow.get() else {}
    with matplotlib.style.context(["default", _RC, sizes, {"font.family": family}]):
        yield


def framed_figure(view: Tables, title: str, key: str, height: float, width: float = WIDTH) -> Chart:
    """A figure with `height` inches left between its heading and its small print."""
    heading = textwrap.wrap(wording.setting(view), int(width * 12))
    small_print = _small_print(view, key, int(width * 15))
    if _is_narrow.get():  # The page around it has the setting and the cautions.
        width, heading = _NARROW_WIDTH, []
        small_print = [(line, MUTED) for line in textwrap.wrap(key, int(width * 15))]
    top, bottom = 0.56 + 0.2 * len(heading), 0.14 + 0.175 * len(small_print)
    total = top + height + bottom
    side = (_EDGE - 0.04) / width
    rect = (side, bottom / total, 1 - 2 * side, height / total)
    layout = ConstrainedLayoutEngine(rect=rect, h_pad=0.07)
    figure = Chart(figsize=(width, total), dpi=100, layout=layout)
    figure.fonts = matplotlib.rcParams["font.family"]

    def write(text: str, edge: int, inches: float, **font: Any) -> None:
        at = offset_copy(figure.transFigure, figure, _EDGE, inches)
        figure.text(0, edge, text, transform=at, **font)

    write(title, 1, -0.36, size=min(15, 105 * width / len(title)), weight="bold")
    for index, line in enumerate(heading):
        write(line, 1, -0.61 - 0.2 * index, size=10, color=MUTED)
    for index, (line, color) in enumerate(reversed(small_print)):
        write(line, 0, 0.12 + 0.175 * index, size=8.5, color=color)
    return figure


def panel(view: Tables, title: str, key: str, height: float, ax: Axes | None) -> Axes:
    """Axes for a chart of one panel. The user's own get the title and small print too."""
    if ax is None:
        return dress(framed_figure(view, title, key, height).add_subplot())
    ax.set_title(title, loc="left", weight="bold", parse_math=False)
    letters = max(int(_inches(ax)[0] * 15), 30)
    lines = textwrap.wrap(wording.setting(view), letters)
    lines += [line for line, _ in _small_print(view, key, letters)]
    below: Any = ("axes fraction", ax.xaxis.label)
    ax.annotate(
        "\n".join(lines),
        (0, 0),
        (0, -6),
        xycoords=below,
        textcoords="offset points",
        va="top",
        size=7.5,
        color=MUTED,
    )
    return dress(ax)


def _inches(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def _small_print(view: Tables, key: str, letters: int) -> list[tuple[str, str]]:
    lines = [(text, MUTED) for text in (key, *wording.footnotes(view, 300))]
    lines += [(text, CAUTION) for text in wording.cautions(view)]
    return [(line, color) for text, color in lines for line in textwrap.wrap(text, letters)]


def dress(ax: Axes) -> Axes:
    for side, spine in ax.spines.items():
        spine.set(visible=side == "bottom", color=GREY)
    ax.tick_params(which="both", length=0, pad=6, labelcolor=MUTED, labelsize=10)
    ax.grid(color=GRID, linewidth=0.8)
    ax.set_axisbelow(True)
    return ax


def wrapped(label: str, letters: int = 28, lines: int = 3) -> str:
    """A long name on several lines. One too long for that loses its middle, not its marks."""
    parts = textwrap.wrap(label, letters, break_on_hyphens=False)
    if len(parts) > lines:
        parts = [*parts[: lines - 1], "…" + label[1 - letters :]]
    return "\n".join(parts)


def rows_height(view: Tables, least: float = 0.44, labels: Sequence[str] = ()) -> float:
    """Inches for a row of each arm, and the axis below."""
    lines = max(wrapped(label).count("\n") + 1 for label in labels or view.labels)
    return 0.85 + len(view.labels) * max(least, 0.19 * lines + 0.1)


def name_rows(ax: Axes, view: Tables, labels: Sequence[str] = ()) -> None:
    """Row n is at y = n, with the first on top."""
    names = [wrapped(label) for label in labels or view.labels]
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.tick_params(axis="y", labelcolor=INK, labelsize=11)
    rule_rows(ax, view)


def rule_rows(ax: Axes, view: Tables) -> None:
    ax.set_ylim(len(view.labels) - 0.45, -0.55)
    ax.grid(False, axis="y")
    for row in view.records[1:]:
        if view.is_baseline(row):
            ax.axhline(row.Index - 0.5, color=GREY, linewidth=0.6)


def beside(ax: Axes, y: float, text: str, points: float = 10, **font: Any) -> None:
    """Text in a column to the right of the axes."""
    at: Any = ("axes fraction", "data")
    ax.annotate(
        text, (1, y), (points, 0), xycoords=at, textcoords="offset points", va="center", **font
    )


def scale(ax: Axes, which: str, values: Any, *, suffix: str = "", log_from: float = 12) -> bool:
    """Plain numbers on an axis, which is logarithmic if `values` span a wide range."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values) & (values > 0)]
    span = values.max() / values.min() if len(values) else 1
    axis = ax.xaxis if which == "x" else ax.yaxis
    if log := bool(span >= log_from):
        ax.set(**{f"{which}scale": "log"})
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if span < 500 else (1,)))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(ticker.MaxNLocator(7, steps=(1, 2, 5, 10)))
    axis.set_major_formatter(lambda value, _: f"{value:,.7g}{suffix}")
    return log


def legend(
    ax: Axes, entries: Sequence[tuple[Any, str]], letters: int = 22, line_styles: int = 1
) -> None:
    """To the right of the axes, or within them if they are the user's.

    `line_styles` is how many of `dashes` are in use.
    """
    if not entries:
        return
    outside = {"loc": "upper left", "bbox_to_anchor": (1.03, 1), "borderaxespad": 0}
    if _is_narrow.get():
        outside |= {"bbox_to_anchor": (0, -0.2), "ncols": 2}
        letters = 14
    place: dict[str, Any] = outside if isinstance(ax.figure, Chart) else {"fontsize": 8}
    if patterns := [dashes(index)[1] for index in range(len(_PLAIN_DASHES), line_styles)]:
        # A whole pattern must show on each side of the marker, on a line that is 2 points wide.
        points = 2 * (2 * max(map(sum, patterns)) + 5)
        place["handlelength"] = points / place.get("fontsize", _RC["legend.fontsize"])
    # Named afterwards, since matplotlib drops a name that starts with an underscore.
    box = ax.legend([handle for handle, _ in entries], ["-"] * len(entries), **place)
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set_text(wrapped(name, letters))


def dashes(index: int) -> Any:
    """Return a line style that no other index has: after the plain ones, dashes and dots."""
    if index < len(_PLAIN_DASHES):
        return _PLAIN_DASHES[index]
    dots, is_double = divmod(index - len(_PLAIN_DASHES), 2)
    return 0, (4, 1.2) * (1 + is_double) + (1, 1.2) * (1 + dots)


def arm_look(view: Tables, arm: str) -> dict[str, Any]:
    """An arm's colour and marker, the same in every chart. The baseline is grey."""
    index = list(dict.fromkeys(view.rows["arm"])).index(arm)
    color = PALETTE[(index - 1) % len(PALETTE)] if index else GREY
    return {"color": color, "marker": MARKERS[index % len(MARKERS)]}


def say_empty(ax: Axes, text: str) -> None:
    ax.set(xticks=[], yticks=[])
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=MUTED)
