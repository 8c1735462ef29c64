"""From the baseline's frame time to each arm's, a part at a time."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..._data.causes import Cause
from ..tables import Tables
from ..text import period_wording, wording
from . import style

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


def waterfall(view: Tables, ax: Axes | None = None) -> Axes:
    key = (
        "Times are means over the animation, without stalls. A step to the left is a gain. The "
        "rest is waiting, and every part whose change is within noise."
    )
    key += period_wording.drawn_alone(view)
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
