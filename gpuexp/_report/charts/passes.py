"""Where a frame's time goes: passes as stacked bars, on a timeline, and as a waterfall."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..._data.estimates import Cause
from ..._data.run import FRAME_TIMES
from ..._errors import ArgumentError
from ..tables import Tables
from ..text import timing, wording
from . import style, trace

_OTHER = "other passes"
_CPU_COLORS = dict(zip(trace.CPU_STAGES, ("#3d444d", style.GREY, "#dde1e6"), strict=True))
_USER_COLOR = "#b9a88f"

_KINDS = {
    "python": ("#e69f00", "Python: mostly would not carry over to C++"),
    "driver": ("#009e73", "native work on the CPU: would carry over to C++ on wgpu"),
    "gpu": ("#0072b2", "GPU: would carry over"),
    "other": ("#c9ced4", "Neither, or not known"),
}
_SOFTWARE_GPU = "GPU passes, run on a CPU"
_TOTAL = "#4d555f"
_THICKNESS = 0.64
_GAP = 0.7  # Between arms, in rows.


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
        + timing.drawn_alone(view)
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
    is_users = [arm.draw is not None for run in view.runs for arm in run.arms.values()]
    stages = {trace.CPU_STAGES[0]: "prepare"} if view.is_of_kernels else {}
    entries = [
        (Patch(color=color), f"CPU: {stages.get(name, name)}")
        for name, color in _CPU_COLORS.items()
        if not all(is_users) or name == trace.CPU_STAGES[2]
    ]
    if any(is_users):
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


def waterfall(view: Tables, ax: Axes | None = None) -> Axes:
    key = (
        "Times are means over the animation, without stalls. A step to the left is a gain. The "
        "rest is waiting, and every part whose change is within noise."
    )
    key += timing.drawn_alone(view)
    arms = [(row, cause) for row in view.records if (cause := view.causes[row.Index])]
    others = [row for row in view.records if not (view.causes[row.Index] or view.is_baseline(row))]
    if others:
        names = ", ".join(view.labels[row.Index] for row in others)
        key += f" Not shown, for too few trials or no times of parts: {names}."
    lines = sum(len(cause.parts) + 3 + _GAP for _, cause in arms)
    ax = style.panel(view, "Where the frame time went", key, 0.8 + max(0.33 * lines, 1.5), ax)
    if not arms:
        style.say_empty(ax, "No arm's change can be split into parts.")
        return ax

    ticks: list[tuple[float, str, bool]] = []
    for row, cause in arms:
        top = ticks[-1][0] + 1 + _GAP if ticks else 0
        if ticks:
            ax.axhline(top - (1 + _GAP) / 2, color=style.GREY, linewidth=0.6)
        ticks += _steps(ax, view, row, cause, top)
    places, names_shown, totals = zip(*ticks, strict=True)
    ax.set_yticks(places, [style.wrapped(name, 36, 2) for name in names_shown], parse_math=False)
    ax.tick_params(axis="y", labelcolor=style.INK, labelsize=10)
    for label, is_total in zip(ax.get_yticklabels(), totals, strict=True):
        label.set_fontweight("bold" if is_total else "normal")
    ax.grid(False, axis="y")
    style.scale(ax, "x", [])
    ax.set_xlim(min(ax.dataLim.x0, 0), ax.dataLim.x1 * 1.24)
    ax.set(ylim=(places[-1] + 0.7, -0.7), xlabel="Frame time (ms)")

    used = {"other", *(part.kind for _, cause in arms for part in cause.parts)}
    software = any(run.software for run in view.runs)
    entries = [
        (Patch(color=color), _SOFTWARE_GPU if software and kind == "gpu" else meaning)
        for kind, (color, meaning) in _KINDS.items()
        if kind in used
    ]
    style.legend(ax, entries)
    return ax


def _steps(
    ax: Axes, view: Tables, row: Any, cause: Cause, top: float
) -> list[tuple[float, str, bool]]:
    """Draws one arm from `top` down. Gives each bar's place and name, and whether it is a total."""

    def bar(y: float, start: float, ms: float, color: str, text: str, **font: Any) -> None:
        ax.barh(y, ms, _THICKNESS, start, color=color)
        at = (max(start, start + ms), y)
        ax.annotate(text, at, (6, 0), textcoords="offset points", va="center", size=10, **font)

    def join(y: float, ms: float) -> None:
        ax.vlines(ms, y - _THICKNESS / 2, y + 1 + _THICKNESS / 2, style.MUTED, lw=0.7)

    y, reached = top, cause.baseline_ms
    bar(y, 0, reached, _TOTAL, f"{wording.number(reached)} ms", weight="bold")
    ticks = [(y, view.labels[view.baseline_row(row)], True)]
    for part in (*cause.parts, cause.rest):
        join(y, reached)
        y += 1
        sign = "\N{MINUS SIGN}" if part.ms < 0 else "+"
        bar(y, reached, part.ms, _KINDS[part.kind][0], f"{sign}{wording.number(abs(part.ms))} ms")
        ticks.append((y, f"GPU: {part.name}" if part.kind == "gpu" else part.name, False))
        reached += part.ms
    join(y, reached)
    bar(y + 1, 0, cause.arm_ms, _TOTAL, f"{wording.number(cause.arm_ms)} ms", weight="bold")
    return [*ticks, (y + 1, view.labels[row.Index], True)]
