"""Time against error, with the Pareto front: of a comparison's arms, or a search's candidates."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..._data.run import Run
from ..._errors import ArgumentError
from ..candidates import error_column, pareto_front, search_of, table_of
from ..tables import Tables
from ..text import fidelity, wording
from ..text import search as search_text
from . import style
from .curves import with_mean_times
from .point_labels import Point, label_points

_HEIGHT = 4.6
_BLUE, _ORANGE, _RED = style.PALETTE[0], style.PALETTE[1], style.PALETTE[5]
_LOOKS: dict[str, dict[str, Any]] = {
    "dropped": {"marker": "o", "ms": 6, "color": style.GREY, "mfc": "white"},
    "timed": {"marker": "o", "ms": 7, "color": _BLUE, "mec": "white", "mew": 0.6},
    "best": {"marker": "*", "ms": 18, "color": _ORANGE, "mec": style.INK, "mew": 0.7, "zorder": 4},
}
_NAMES = {"best": "best", "timed": "timed", "dropped": "dropped early"}


def tradeoff(view: Tables, ax: Axes | None = None) -> Axes:
    name = wording.capital(wording.metric_name(view.metric))
    key = (
        "The line is the Pareto front; a hollow marker is beaten by an arm that looks no worse. "
        "Times are means over the animation, and whiskers 95% intervals against the baseline. "
        "A dashed line leads from a crowded marker to its true place."
    )
    key = " ".join(dict.fromkeys(filter(None, [key, *map(fidelity.about_reference, view.runs)])))
    key = f"{key} {fidelity.about_accuracy(view)}".rstrip()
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
    standard = " or ".join(dict.fromkeys(map(fidelity.standard, view.runs)))
    ax.set_xlabel(f"Image error (mean FLIP against {standard}; 0 is identical)")
    ax.set_ylabel(f"{name} (ms{', log scale' if log else ''})")
    style.legend(ax, list(markers.values()))
    label_points(ax, drawn, lines)
    return ax


def front(view: Tables, ax: Axes | None = None) -> Axes:
    """A panel for each search, as times of different adapters share no axis."""
    name = wording.capital(wording.measured(view))
    title = f"Each candidate's {wording.measured(view)}"
    key = (
        "A time is the baseline's, divided by the speed-up that was paired with it. A rejected "
        "candidate has no time. The whisker is the best's 95% interval"
    )
    is_fresh = all("best" in run.arms or not search_of(run).best for run in view.sources)
    key += ", from fresh trials." if is_fresh else ". It was not measured again, and may flatter."
    key = f"{key} {fidelity.about_accuracy(view)}".rstrip()
    count = len(view.sources)
    if count == 1:
        axes = [style.panel(view, title, key, _HEIGHT, ax)]
    elif ax is None:
        figure = style.framed_figure(view, title, key, 3.6 * count)
        axes = [style.dress(each) for each in figure.subplots(count)]
    else:
        raise ArgumentError("these results hold several searches; select one to draw into ax")
    labelled = [
        _panel(run, axes[at], name, view.marks(*view.rows.index[view.rows["run"] == at]))
        for at, run in enumerate(view.sources)
    ]
    for each, heading in zip(axes, view.run_names(), strict=True):
        if heading:
            each.set_title(heading, loc="left", weight="bold", parse_math=False)
    for each, (points, lines) in zip(axes, labelled, strict=True):
        if points:
            label_points(each, points, lines)
    return axes[0]


def _panel(run: Run, ax: Axes, name: str, marks: str) -> tuple[list[Point], list[Any]]:
    table, error, tuning = table_of(run), error_column(run), search_of(run)
    timed = table[table["status"].isin(list(_LOOKS)) & table[error].notna()]
    rejected = table[table["status"] == "rejected"]
    # Where none that was timed has an error, the front would be one point.
    by_order = len(timed) > 0 and not timed[error].any()
    x = table.index.to_series() if by_order else table[error]
    baseline_ms = run.speedups(tuning.metric)[0].baseline_ms
    lines = [ax.axhline(baseline_ms, color=style.GREY, lw=1.2, ls="--")]
    entries: list[tuple[Any, str]] = []
    points = []
    for status in reversed(_LOOKS):
        if len(rows := timed[timed["status"] == status]):
            (marker,) = ax.plot(x[rows.index], rows["mean_ms"], ls="", **_LOOKS[status])
            entries.append((marker, _NAMES[status] + marks * (status == "best")))
    for index in timed.index[timed["status"] == "best"]:
        ends = baseline_ms / timed.loc[index, ["low", "high"]].to_numpy(float)
        ax.plot([x[index]] * 2, ends, "_-", color=style.INK, lw=1, zorder=3)
        text = style.wrapped(search_text.values(search_of(run).candidates[index]), 40)
        points.append(Point((x[index], timed["mean_ms"][index]), text, entries[0][0]))

    bound = None if by_order else tuning.bounds.get(error)
    right = _right_end(x[timed.index], x[rejected.index], bound, by_order=by_order)
    if len(timed):
        steps = timed["mean_ms"].cummin() if by_order else timed.loc[timed["front"], "mean_ms"]
        steps = steps.loc[x[steps.index].sort_values().index]
        xs, ys = [*x[steps.index], min(bound or right, right)], [*steps, steps.iloc[-1]]
        lines += ax.step(xs, ys, where="post", color=_BLUE, lw=1.3, alpha=0.6, zorder=1)
        entries.append((lines[-1], "best so far" if by_order else "Pareto front"))
    entries.append((lines[0], "baseline"))
    if len(rejected):
        at = x[rejected.index].fillna(np.inf).clip(upper=right)
        beyond = int((x[rejected.index] > right).sum())
        on_axis: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        (ticks,) = ax.plot(at, [0.025] * len(at), "|", color=_RED, ms=11, mew=1.5, **on_axis)
        entries.append((ticks, f"rejected ({beyond} beyond the edge)" if beyond else "rejected"))
    if bound is not None:
        band = ax.axvspan(bound, right, color=_RED, alpha=0.07, lw=0, zorder=0)
        entries.append((band, f"over the bound of {search_text.figure(error, bound)}"))

    style.scale(ax, "x", [])
    times = [*timed["mean_ms"], baseline_ms]
    if not (log := style.scale(ax, "y", times, log_from=30)) and np.isfinite(times).any():
        ax.set_ylim(0, 1.12 * np.nanmax(times))
    ax.set_xlim(-0.03 * right, right)
    ax.set_xlabel(_x_name(run, by_order=by_order))
    ax.set_ylabel(f"{name} (ms{', log scale' if log else ''})")
    if by_order:
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    style.legend(ax, entries)
    return points, lines[1:]


def _right_end(
    timed: "pd.Series[float]", rejected: "pd.Series[float]", bound: float | None, *, by_order: bool
) -> float:
    """A gross error would squeeze all the others to the left."""
    finite = rejected[np.isfinite(rejected)]
    least = max([*timed[np.isfinite(timed)], bound or 0])
    if len(finite):
        farthest = finite.max() if by_order else min(finite.max(), 2.5 * max(least, finite.min()))
        least = max(least, farthest)
    return 1.08 * (least or 1)


def _x_name(run: Run, *, by_order: bool) -> str:
    if by_order:
        return "Candidate, in the order tried (none that was timed has any error)"
    if error_column(run) == "max_error":
        return "Largest difference from the baseline's outputs"
    standard = "the reference" if search_of(run).has_reference else "the baseline"
    return f"Image error (mean FLIP against {standard}; 0 is identical)"
