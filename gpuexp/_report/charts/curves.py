"""Times and speed-ups as curves: against a sweep's parameter, or against animation time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from ..._data.estimates import mean_times
from ..._errors import ArgumentError, check_choice
from ..tables import Tables
from ..text import wording
from . import style

_HEIGHT = 4.4


def scaling(view: Tables, x: str | None = None, ax: Axes | None = None) -> Axes:
    x, name = _parameter(view, x), wording.measured(view)
    key = "Lines are means over the animation. Bands are 95% intervals against the baseline."
    times = with_mean_times(view)
    points = times.assign(y=times["mean_ms"], low=times["low_ms"], high=times["high_ms"])
    ax = _curves(view, points, x, f"{wording.capital(name)} against {x}", key, ax)
    if not (log := style.scale(ax, "y", points["y"])):
        ax.set_ylim(bottom=0)
    _crop_wild_intervals(ax, points["y"], below=log)
    ax.set_ylabel(f"{wording.capital(name)} (ms{', log scale' if log else ''})")
    return ax


def speedups(view: Tables, x: str | None = None, ax: Axes | None = None) -> Axes:
    x = _parameter(view, x)
    title = f"Speed-up in {wording.metric_name(view.metric)} against {x}"
    key = "Bands are 95% intervals. Below the baseline, an arm costs more than it saves."
    points = view.rows.assign(y=view.rows["speedup"])
    ax = _curves(view, points, x, title, key, ax)
    style.scale(ax, "y", points["y"], suffix=wording.TIMES, log_from=6)
    _crop_wild_intervals(ax, points["y"], below=True)
    ax.set_ylabel("Baseline's time ÷ arm's time")
    return ax


def with_mean_times(view: Tables) -> pd.DataFrame:
    times = [mean_times(run, view.metric) for run in view.sources]
    return view.rows.join(pd.concat(times, ignore_index=True))


def _crop_wild_intervals(ax: Axes, values: "pd.Series[float]", *, below: bool) -> None:
    """One from two or three trials runs off the edge."""
    low, high = ax.get_ylim()
    ax.set_ylim(max(low, values.min() / 3) if below else low, min(high, values.max() * 3))


def _parameter(view: Tables, x: str | None) -> str:
    shared = [name for name in view.runs[0].point if all(name in r.point for r in view.runs)]
    if not shared:
        raise ArgumentError("this chart needs the results of gx.sweep, over the same parameter")
    return (view.parameters or shared)[0] if x is None else check_choice("x", x, shared)


def _curves(
    view: Tables, points: pd.DataFrame, x: str, title: str, key: str, ax: Axes | None
) -> Axes:
    values = [run.point[x] for run in view.runs]
    distinct = list(dict.fromkeys(values))
    numeric = all(type(value) in (int, float) for value in values)
    places = values if numeric else [distinct.index(value) for value in values]
    groups = view.run_names(without=x)
    points = points.assign(
        x=[places[run] for run in points["run"]], group=[groups[run] for run in points["run"]]
    )
    is_baseline = pd.Series([view.is_baseline(row) for row in view.records], points.index)
    points["is_bare"] = points["y"].notna() & points["low"].isna() & ~is_baseline
    if points["is_bare"].any():
        key += " A hollow point has no interval."
    styles = {group: style.dashes(index) for index, group in enumerate(dict.fromkeys(groups))}
    curves = points.groupby(["group", "arm"], sort=False)
    ax = style.panel(view, title, key, max(_HEIGHT, 0.42 * curves.ngroups), ax)
    entries: list[tuple[Any, str]] = []
    for (group, arm), unsorted in curves:
        curve, look = unsorted.sort_values("x"), style.arm_look(view, str(arm))
        dashes = styles[str(group)]
        (line,) = ax.plot(curve["x"], curve["y"], linestyle=dashes, lw=2, ms=6, **look)
        _draw_intervals(ax, curve, look)
        if group and len(drawn := curve.dropna(subset="y")) == 1:  # It has no line to be told by.
            at = drawn["x"].iloc[0], drawn["y"].iloc[0]
            ax.annotate(
                str(group), at, (9, 3), textcoords="offset points", size=8, parse_math=False
            )
        entries.append(
            (line, f"{arm}{view.marks(*curve.index)}" + (f" ({group})" if group else ""))
        )

    log = False
    if numeric:
        # Logarithmic if that spreads the points more evenly, as with 100, 1,000 and 10,000.
        ordered = np.sort(np.array(distinct, float))
        if len(ordered) > 2 and ordered[0] > 0:
            log = _unevenness(np.log(ordered)) < _unevenness(ordered)
        style.scale(ax, "x", ordered if log else [], log_from=1.001)
        if len(ordered) <= 8:
            ax.xaxis.set_major_locator(ticker.FixedLocator(ordered.tolist()))
    else:
        names = [style.wrapped(str(value), 14) for value in distinct]
        ax.set_xticks(range(len(distinct)), names, parse_math=False)
    ax.set_xlabel(f"{x} (log scale)" if log else x)
    ax.xaxis.label.set_parse_math(False)
    style.legend(ax, entries, letters=26, line_styles=len(styles))
    return ax


def _draw_intervals(ax: Axes, curve: pd.DataFrame, look: dict[str, Any]) -> None:
    """A band needs two neighbours, so an interval that has none is a bar."""
    color, known = look["color"], curve["low"].notna()
    ax.fill_between(curve["x"], curve["low"], curve["high"], color=color, alpha=0.18, lw=0)
    alone = curve[known & ~known.shift(1, fill_value=False) & ~known.shift(-1, fill_value=False)]
    if len(alone):
        ax.vlines(alone["x"], alone["low"], alone["high"], color=color, alpha=0.3, lw=12)
    if len(bare := curve[curve["is_bare"]]):
        ax.scatter(
            bare["x"], bare["y"], 60, "white", marker=look["marker"], edgecolors=color, zorder=3
        )


def _unevenness(ordered: Any) -> float:
    gaps = np.diff(ordered)
    return float(gaps.std() / gaps.mean())


def animation(view: Tables, ax: Axes | None = None) -> Axes:
    title = f"Speed-up in {wording.metric_name(view.metric)} over the animation"
    key = (
        "A dot is a trial, at its last visit if it was drawn again. Lines are medians of nearby "
        "trials. A triangle on the right marks the speed-up in all. Shading marks a stretch that "
        "stands out."
    )
    rows = [row for row in view.records if not view.is_baseline(row)]
    ax = style.panel(view, title, key, max(4.2, 0.55 * len(rows)), ax)
    entries: list[tuple[Any, str]] = []
    shown = [1.0]
    for row in rows:
        found, look = view.speedups[row.Index], style.arm_look(view, row.arm)
        if not found.trials:
            continue
        color, label = look["color"], f"{view.labels[row.Index]}: {wording.speedup(row)} in all"
        across = ax.get_yaxis_transform()
        if (series := found.series) is None:  # Some trials skip the pass, and so have no ratio.
            (mark,) = ax.plot(
                1, row.speedup, "<", color=color, ms=9, transform=across, clip_on=False
            )
            entries.append((mark, label))
            shown.append(row.speedup)
            continue
        local = np.exp(series.local)
        crowded = len(local) > 80
        size, alpha = (9, 0.3) if crowded else (22, 0.55)
        ax.scatter(series.time, np.exp(series.measured), size, alpha=alpha, lw=0, **look)
        dashes = style.dashes(row.run)
        (line,) = ax.plot(series.time, local, ls=dashes, drawstyle="steps-mid", color=color, lw=2)
        ax.plot(1, row.speedup, "<", color=color, ms=9, transform=across, clip_on=False)
        if found.stretch and found.stretch.span:
            ax.axvspan(*found.stretch.span, color=color, alpha=0.1, lw=0)
        entries.append((line, label))
        # A stall may run off the edge, and leave the rest readable.
        shown += [*local, row.speedup, *np.exp(np.quantile(series.measured, [0.02, 0.98]))]
    if not entries:
        style.say_empty(ax, "No arm has a time to set against the baseline's.")
        return ax

    baselines = dict.fromkeys(
        row.arm + view.marks(row.Index) for row in view.records if view.is_baseline(row)
    )
    entries.insert(0, (ax.axhline(1, color=style.INK, lw=1, zorder=1), ", ".join(baselines)))
    low, high = min(shown), max(shown)
    log = style.scale(ax, "y", shown, suffix=wording.TIMES, log_from=6)
    pad = max(0.08 * (high - low), 0.01)
    ax.set_ylim((low / 1.25, high * 1.25) if log else (low - pad, high + pad))
    style.scale(ax, "x", [])
    if duration := max(run.duration or 0 for run in view.sources):
        ax.set_xlim(0, duration)
    ax.set_xlabel("Animation time (s)")
    ax.set_ylabel(f"Baseline's time ÷ arm's time{' (log scale)' if log else ''}")
    style.legend(ax, entries, letters=26, line_styles=len(view.runs))
    return ax
