"""Time against image error, with the Pareto front."""

from typing import Any

from matplotlib.axes import Axes

from ..candidates import pareto_front
from ..tables import Tables
from ..text import picture_wording, wording
from . import style
from .curves import with_mean_times
from .point_labels import Point, label_points


def tradeoff(view: Tables, ax: Axes | None = None) -> Axes:
    name = wording.capital(wording.metric_name(view.metric))
    key = (
        "The line is the Pareto front; a hollow marker is beaten by an arm that looks no worse. "
        "Times are means over the animation, and whiskers 95% intervals against the baseline. "
        "A dashed line leads from a crowded marker to its true place."
    )
    key = " ".join(
        dict.fromkeys(filter(None, [key, *map(picture_wording.about_reference, view.runs)]))
    )
    key = f"{key} {picture_wording.about_accuracy(view)}".rstrip()
    names = [style.wrapped(label, 34) for label in view.labels]
    height = min(max(4.8, 1 + 0.25 * sum(name.count("\n") + 1 for name in names)), 9)
    ax = style.panel(view, f"{name} against image error", key, height, ax)
    points = with_mean_times(view).dropna(subset=["mean_ms", "flip"])
    if points.empty:
        style.say_empty(ax, "No arm has both this time and a picture.")
        return ax
    widest = max(points["flip"].max(), 0.001)
    on_front, lines = set(), []
    for _, run in points.groupby("run"):
        front = pareto_front(run)
        on_front |= set(front.index)
        errors, times = (
            [*front["flip"], widest * 1.2],
            [*front["mean_ms"], front["mean_ms"].min()],
        )
        lines += ax.step(errors, times, where="post", color=style.GREY, lw=1.3, zorder=1)
    rows: list[Any] = list(points.itertuples())
    markers: dict[str, tuple[Any, str]] = {}
    drawn = []
    for row in rows:
        look = style.arm_look(view, row.arm)
        if row.low_ms < row.high_ms:
            ends = row.low_ms, row.high_ms
            lines += ax.plot([row.flip] * 2, ends, "_-", color=look["color"], lw=1.2)
        fill = look["color"] if row.Index in on_front else "white"
        (marker,) = ax.plot(row.flip, row.mean_ms, ls="", ms=9, mew=1.8, mfc=fill, **look)
        markers.setdefault(row.arm, (marker, row.arm))
        drawn.append(Point((row.flip, row.mean_ms), names[row.Index], marker))
    style.scale(ax, "x", [])
    if not (log := style.scale(ax, "y", points["mean_ms"], log_from=30)):
        # A wild interval from a few trials runs off the edge.
        ax.set_ylim(0, min(ax.get_ylim()[1], 1.5 * points["mean_ms"].max()) * 1.08)
    ax.set_xlim(-0.04 * widest, widest * 1.2)
    standard = " or ".join(dict.fromkeys(map(picture_wording.standard, view.runs)))
    ax.set_xlabel(f"Image error (mean FLIP against {standard}; 0 is identical)")
    ax.set_ylabel(f"{name} (ms{', log scale' if log else ''})")
    style.legend(ax, list(markers.values()))
    label_points(ax, drawn, lines)
    return ax
