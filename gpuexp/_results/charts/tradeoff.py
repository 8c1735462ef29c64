"""Time against image error, with the Pareto front."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

from . import style, wording
from .tables import Tables

# Where a point's name may go, in points from it, best first.
_OFFSETS = [
    (side * across, up)
    for across, rises in ((9, (9, -9, 0)), (18, (22, -22, 36, -36)), (30, (52, -52, 70, 90, 110)))
    for up in rises
    for side in (1, -1)
]


def pareto_front(points: pd.DataFrame) -> pd.DataFrame:
    """The rows that no other beats in both time and error, by rising error."""
    ordered = points.sort_values(["flip", "median_ms"])
    best_before = ordered["median_ms"].cummin().shift(fill_value=np.inf)
    return ordered[ordered["median_ms"] < best_before]


def tradeoff(view: Tables, ax: Axes | None = None) -> Axes:
    name = wording.capital(wording.metric_name(view.metric))
    key = (
        "The line is the Pareto front; a hollow marker is beaten by an arm that looks no worse. "
        "Whiskers span the middle half of the frames."
    )
    ax = style.panel(view, f"{name} against image error", key, 4.8, ax)
    points = view.rows.dropna(subset=["median_ms", "flip"])
    if points.empty:
        style.say_empty(ax, "No arm has this time.")
        return ax
    widest = max(points["flip"].max(), 0.001)
    on_front = set()
    for _, run in points.groupby("run"):
        front = pareto_front(run)
        on_front |= set(front.index)
        errors, times = (
            [*front["flip"], widest * 1.2],
            [*front["median_ms"], front["median_ms"].min()],
        )
        ax.step(errors, times, where="post", color=style.GREY, lw=1.3, zorder=1)
    rows = [view.records[index] for index in points.index]
    markers: dict[str, tuple[Any, str]] = {}
    for row in rows:
        look = style.arm_look(view, row.arm)
        quartiles = np.quantile(view.times(row.Index), [0.25, 0.75])
        ax.plot([row.flip] * 2, quartiles, "_-", color=look["color"], lw=1.2)
        fill = look["color"] if row.Index in on_front else "white"
        (marker,) = ax.plot(row.flip, row.median_ms, ls="", ms=9, mew=1.8, mfc=fill, **look)
        markers.setdefault(row.arm, (marker, row.arm))
    style.scale(ax, "x", [])
    if not (log := style.scale(ax, "y", points["median_ms"], log_from=30)):
        ax.set_ylim(0, ax.get_ylim()[1] * 1.08)
    ax.set_xlim(-0.04 * widest, widest * 1.2)
    ax.set_xlabel("Image error (mean FLIP against the baseline; 0 is identical)")
    ax.set_ylabel(f"{name} (ms{', log scale' if log else ''})")
    style.legend(ax, list(markers.values()))  # In a crowd, a name can stand beside several points.
    _name_points(ax, rows, view.labels)
    return ax


def _name_points(ax: Axes, rows: list[Any], labels: list[str]) -> None:
    """Each name goes to the nearest place where it covers no point and no other name."""
    if isinstance(ax.figure, style.Chart):
        ax.figure.draw_without_rendering()  # Settles the layout.
    centres = ax.transData.transform([(row.flip, row.median_ms) for row in rows])
    taken = [Bbox([centre, centre]).padded(ax.figure.dpi * 0.08) for centre in centres]
    for row in sorted(rows, key=lambda row: row.median_ms):
        at, text = (row.flip, row.median_ms), style.wrapped(labels[row.Index], 34)
        name = ax.annotate(text, at, (0, 0), textcoords="offset points", va="center", size=10)
        name.set(in_layout=False, path_effects=[withStroke(linewidth=3, foreground="white")])
        choices = []
        for across, up in _OFFSETS:
            name.set(position=(across, up), ha="left" if across > 0 else "right")
            box = name.get_window_extent().padded(1)
            inside = ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max)
            choices.append((box.count_overlaps(taken) + 3 * (not inside), across, up, box))
            if not choices[-1][0]:
                break
        _, across, up, box = min(choices, key=lambda choice: choice[0])
        name.set(position=(across, up), ha="left" if across > 0 else "right")
        taken.append(box)
        if abs(up) > 10:
            leader = {"arrowstyle": "-", "color": style.GREY, "lw": 0.6, "shrinkB": 6}
            ax.annotate("", at, (across, up), textcoords="offset points", arrowprops=leader)
