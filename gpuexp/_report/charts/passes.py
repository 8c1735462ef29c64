"""Where a frame's time goes: passes as stacked bars, and on a timeline."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..._data.run import FRAME_TIMES
from ..._errors import ArgumentError
from ..tables import Tables
from ..text import period_wording, wording
from . import style, trace

_OTHER = "other passes"
_CPU_COLORS = dict(zip(trace.CPU_STAGES, ("#3d444d", style.GREY, "#dde1e6"), strict=True))
_USER_COLOR = "#b9a88f"


def stacked(view: Tables, ax: Axes | None = None) -> Axes:
    """All passes, or the parts of the one that is the metric."""
    if view.metric in FRAME_TIMES and view.metric != "gpu_ms":
        raise ArgumentError("the passes chart shows GPU time: metric must be gpu_ms or a pass name")
    passes = view.passes
    if view.metric == "gpu_ms":
        title, passes = "GPU time by pass", passes.assign(pass_name=_families(passes))
    else:
        title = wording.capital(wording.metric_name(view.metric))
        passes = passes[(passes["pass_name"] + "/").str.startswith(view.metric + "/")]
    key = "Each part is a pass's median. Whiskers span the middle half of the frames' totals."
    has_cycles = any(run.has_cycles for run in view.sources)
    if has_cycles:  # The median frame lacks work that comes every few frames.
        key = (
            "Each part is a pass's mean in the median turn. Whiskers span the middle half of turns."
        )
    names, colors = _named_colors(passes)
    height = max(style.rows_height(view, 0.5), 0.6 + 0.25 * len(colors))
    ax = style.panel(view, title, key, height, ax)
    if not colors:
        style.say_empty(ax, "No pass has a GPU time.")
        return ax

    grouped = passes.assign(pass_name=names).groupby(["row", "trial", "frame", "pass_name"])[
        "gpu_ms"
    ]
    # A pass that did not run took no time. One that was not timed took an unknown time.
    frames: Any = grouped.sum().where(grouped.count() == grouped.size()).unstack(fill_value=0)
    if has_cycles:
        frames = frames.groupby(["row", "trial"]).mean()
    medians = frames.groupby("row").median().reindex(index=view.rows.index, columns=list(colors))
    totals = frames.sum(axis=1, skipna=False).groupby("row")
    left = medians.fillna(0).cumsum(axis=1) - medians.fillna(0)
    for name, color in colors.items():
        widths = medians[name].fillna(0)
        ax.barh(medians.index, widths, 0.58, left[name], color=color, edgecolor="white", lw=0.6)
    longest = 0.0
    for row, times in totals:
        total, (first, third) = medians.loc[row].sum(), times.quantile([0.25, 0.75])
        ax.plot([first, third], [row + 0.4] * 2, "|-", color=style.INK, lw=1, ms=4)
        text = f"{wording.number(total)} ms" + (" or more" if times.isna().all() else "")
        ax.annotate(text, (total, row), (7, 0), textcoords="offset points", va="center", size=10)
        longest = max(longest, total, third)
    for row in view.rows.index.difference(list(totals.groups)):
        ax.annotate("not timed", (0, row), (7, 0), textcoords="offset points", va="center", size=10)
    style.scale(ax, "x", [])
    ax.set(xlim=(0, longest * 1.18 or 1), xlabel="GPU time (ms)")
    style.name_rows(ax, view)
    style.legend(ax, [(Patch(color=color), name) for name, color in colors.items()])
    return ax


def timeline(view: Tables, ax: Axes | None = None) -> Axes:
    names, colors = _named_colors(view.passes.assign(pass_name=_families(view.passes)))
    color_of = {
        name: colors.get(shown, style.GREY)
        for name, shown in set(zip(view.passes["pass_name"], names, strict=True))
    }
    key = (
        "One real frame of each arm, the nearest to its median time: CPU above, GPU below. "
        + trace.CLOCKS
        + period_wording.drawn_alone(view)
    )
    unit = "frame"
    if view.is_of_kernels:
        unit = "run"
        key = f"Above, the CPU in a typical run; below, the mean of its repeats. {trace.CLOCKS}"
    height = max(style.rows_height(view, 0.66), 1.5 + 0.25 * len(colors))
    ax = style.panel(view, f"Timeline of a {unit}", key, height, ax)
    longest = 0.0
    for row in view.records:
        frames = view.frames[view.frames["row"] == row.Index]
        median = frames["wall_ms"].median()
        frame: Any = min(frames.itertuples(), key=lambda each: abs(each.wall_ms - median))
        own = view.passes[
            (view.passes["row"] == row.Index)
            & (view.passes["trial"] == frame.trial)
            & (view.passes["frame"] == frame.frame)
        ]
        for spans, top, palette in (
            (trace.cpu_spans(frame), -0.35, _CPU_COLORS | {trace.USER_DRAW: _USER_COLOR}),
            (trace.gpu_spans(frame, list(own.itertuples())), 0.02, color_of),
        ):
            extents = [(span.start_ms, span.length_ms) for span in spans]
            fills = [palette[span.name] for span in spans]
            ax.broken_barh(extents, (row.Index + top, 0.33), facecolors=fills, linewidth=0)
        end = max(frame.wall_ms, frame.gpu_ms)  # Kernels' two times are of different runs.
        text, at = f"{wording.number(frame.wall_ms)} ms", (end, row.Index)
        if wording.number(median) != wording.number(frame.wall_ms):
            text += f"\ntrial {frame.trial}; the\nmedian is {wording.number(median)}"
        ax.annotate(text, at, (6, 0), textcoords="offset points", va="center", size=10)
        longest = max(longest, end)
    style.scale(ax, "x", [])
    ax.set(xlim=(0, longest * 1.25 or 1), xlabel=f"Time since the {unit} began (ms)")
    style.name_rows(ax, view)
    stages = {trace.CPU_STAGES[0]: "prepare"} if view.is_of_kernels else {}
    entries = [
        (Patch(color=color), f"CPU: {stages.get(name, name)}")
        for name, color in _CPU_COLORS.items()
    ]
    if view.frames["cpu_ms"].isna().any():
        entries.append((Patch(color=_USER_COLOR), trace.USER_DRAW))
    entries += [(Patch(color=color), f"GPU: {name}") for name, color in colors.items()]
    style.legend(ax, entries, letters=28)
    return ax


def _families(passes: pd.DataFrame) -> "pd.Series[Any]":
    names = passes["pass_name"]
    return names.map({name: name.split("/")[0] for name in names.unique()})


def _named_colors(passes: pd.DataFrame) -> tuple["pd.Series[Any]", dict[str, str]]:
    """The name to show for each row, and the colours of those, in the order that they run."""
    timed = passes.dropna(subset="gpu_ms")
    order = list(timed["pass_name"].unique())
    if len(order) > len(style.PALETTE):
        costs = timed.groupby("pass_name")["gpu_ms"].sum()
        dearest = costs.nlargest(len(style.PALETTE) - 1).index
        order = [*(name for name in order if name in dearest), _OTHER]
    names = passes["pass_name"].where(passes["pass_name"].isin(order), _OTHER)
    return names, dict(zip(order, style.PALETTE, strict=False))
