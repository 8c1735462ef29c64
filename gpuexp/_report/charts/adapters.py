"""The same arms on several adapters: each one's speed-up over its own baseline, side by side."""

from typing import Any

from matplotlib.axes import Axes

from ..._data.meta import Meta
from ..._errors import ArgumentError
from ..tables import Tables, pixels, scene_name
from ..text import wording
from . import style


def adapters(view: Tables, ax: Axes | None = None) -> Axes:
    names, places = _adapter_names(view.runs), _places(view.runs)
    arms = [row for row in view.records if not view.is_baseline(row)]
    if not arms:
        raise ArgumentError("the adapters chart needs an arm beside the baseline")
    rows: dict[tuple[str, str], list[Any]] = {}
    for row in arms:
        rows.setdefault((places[row.run], row.arm), []).append(row)
    distinct = list(dict.fromkeys(names))
    baselines = " or ".join(dict.fromkeys(map(view.baseline_of, arms)))
    key = (
        f"Each speed-up is against {baselines} on the same adapter, and no times are pooled. "
        "Whiskers are 95% intervals."
    )
    height = max(0.24 * max(map(len, rows.values())) + 0.2, 0.6) * len(rows) + 0.85
    title = f"Speed-up in {wording.measured(view)} on each adapter"
    ax = style.panel(view, title, key, max(height, 0.55 * len(distinct) + 0.6), ax)
    ax.axvline(1, color=style.INK, linewidth=1)
    entries: dict[str, tuple[Any, str]] = {}
    for at, found in enumerate(rows.values()):
        ax.axhline(at + 0.5, color=style.GRID, linewidth=0.8)
        found.sort(key=lambda row: distinct.index(names[row.run]))
        for order, row in enumerate(found):
            name, y = names[row.run], at + 0.8 * ((order + 0.5) / len(found) - 0.5)
            index = distinct.index(name)
            color = style.PALETTE[index % len(style.PALETTE)]
            ax.plot([row.low, row.high], [y, y], "|-", color=color, lw=1.3, ms=6)
            shape = style.MARKERS[index % len(style.MARKERS)]
            (marker,) = ax.plot(row.speedup, y, shape, color=color, ms=7)
            style.beside(ax, y, wording.speedup(row), color=color, size=10, weight="bold")
            entries.setdefault(name, (marker, name))
    labels = [
        f"{arm}{view.marks(*(row.Index for row in found))}" + (f" ({place})" if place else "")
        for (place, arm), found in rows.items()
    ]
    ax.set_yticks(range(len(rows)), map(style.wrapped, labels), parse_math=False)
    ax.tick_params(axis="y", labelcolor=style.INK, labelsize=11)
    ax.grid(False, axis="y")
    ax.set_ylim(len(rows) - 0.5, -0.5)
    middles = [1, *(row.speedup for row in arms if row.speedup > 0)]
    log = style.scale(ax, "x", middles, suffix=wording.TIMES, log_from=6)
    low, high = ax.get_xlim()  # A wild interval from two or three trials runs off the edge.
    ax.set_xlim(max(low, min(middles) / 3), min(high, max(middles) * 3))
    ax.set_xlabel(f"Baseline's time ÷ arm's time{' (log scale)' if log else ''}")
    style.legend(ax, [entries[name] for name in distinct if name in entries], letters=26)
    if isinstance(ax.figure, style.Chart) and (legend := ax.get_legend()):
        legend.set_bbox_to_anchor((1.13, 1))  # Past the figures.
    return ax


def _adapter_names(runs: list[Meta]) -> list[str]:
    """With the driver, where one adapter has had several."""
    known = {(run.adapter, run.driver) for run in runs}
    shared = [sum(name == run.adapter for name, _ in known) > 1 for run in runs]
    return [
        wording.adapter(run) + (f", {run.driver}" if is_shared else "")
        for run, is_shared in zip(runs, shared, strict=True)
    ]


def _places(runs: list[Meta]) -> list[str]:
    """What tells each run's workload from the others'."""
    traits = [
        [f"{name}={value}" for name, value in run.point.items()]
        + ([] if run.point else [scene_name(run)])
        + ([] if "size" in run.point else [pixels(run)])
        for run in runs
    ]
    shared = set(traits[0]).intersection(*traits)
    return [", ".join(text for text in each if text and text not in shared) for each in traits]
