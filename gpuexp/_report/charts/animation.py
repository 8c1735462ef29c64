"""Speed-up against animation time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..tables import Tables
from ..text import wording
from . import style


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
        if (course := found.course) is None:  # Some trials skip the pass, and so have no ratio.
            (mark,) = ax.plot(
                1, row.speedup, "<", color=color, ms=9, transform=across, clip_on=False
            )
            entries.append((mark, label))
            shown.append(row.speedup)
            continue
        local = np.exp(course.local)
        crowded = len(local) > 80
        size, alpha = (9, 0.3) if crowded else (22, 0.55)
        ax.scatter(course.time, np.exp(course.measured), size, alpha=alpha, lw=0, **look)
        dashes = style.dashes(row.run)
        (line,) = ax.plot(course.time, local, ls=dashes, drawstyle="steps-mid", color=color, lw=2)
        ax.plot(1, row.speedup, "<", color=color, ms=9, transform=across, clip_on=False)
        if found.stretch and found.stretch.span:
            ax.axvspan(*found.stretch.span, color=color, alpha=0.1, lw=0)
        entries.append((line, label))
        # A stall may run off the edge, and leave the rest readable.
        shown += [*local, row.speedup, *np.exp(np.quantile(course.measured, [0.02, 0.98]))]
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
