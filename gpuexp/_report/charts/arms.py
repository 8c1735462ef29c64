"""Charts with a row for each arm: speed-ups, distributions of times, and counters."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..._data.run import OVERLAPPED_TIMES
from ..._errors import ArgumentError, check_choice
from ..tables import Tables
from ..text import wording
from . import style

# Tints of the palette's blue and vermilion, on which a whisker still shows.
_VERDICT_COLORS = {
    "faster": "#4a9bcc",
    "slower": "#e58a42",
    "same": style.GREY,
    "inconclusive": "#c9ced4",
}
_COUNTERS = {
    "draws": "Draws",
    "draw_calls": "Draw calls",
    "binds": "Binds",
    "texture_binds": "Texture binds",
    "render_passes": "Render passes",
    "uniform_uploads": "Uniform uploads",
    "upload_bytes": "Bytes uploaded",
    "triangles": "Triangles",
    "calls": "API calls",
    "gpu_bytes": "Bytes of GPU memory",
}
_COUNTER_COLUMNS = 4
_DOTS = 400


def speedup(view: Tables, ax: Axes | None = None) -> Axes:
    margin = max(run.margin for run in view.runs)
    key = f"Whiskers are 95% intervals. The band is the margin of {margin * 100:g}%."
    title = f"Speed-up in {wording.measured(view)}"
    labels, runs = [row.arm + view.marks(row.Index) for row in view.records], view.run_names()
    ax = style.panel(view, title, key, style.rows_height(view, 0.52, labels), ax)
    ax.axvspan(1 / (1 + margin), 1 + margin, color=style.GRID, linewidth=0, zorder=0)
    ax.axvline(1, color=style.INK, linewidth=1)
    for row in view.records:
        time = f"{wording.number(row.median_ms)} ms"
        if math.isnan(row.median_ms):
            headline, detail = "not timed", ""
        elif view.is_baseline(row) or math.isnan(row.speedup):
            headline, detail = "baseline" if view.is_baseline(row) else "no baseline", time
        else:
            color = _VERDICT_COLORS[row.verdict]
            ax.barh(row.Index, row.speedup - 1, 0.56, 1, color=color)
            reach = [[row.speedup - row.low], [row.high - row.speedup]]
            ax.errorbar(row.speedup, row.Index, xerr=reach, color=style.INK, capsize=4, lw=1.3)
            headline = f"{wording.speedup(row)}  {row.verdict}"
            detail = f"{time} · {wording.interval(row)}"
            if view.sources[row.run].is_of_kernels and row.max_error > 0:
                headline += ", outputs differ"
        if view.is_baseline(row) and runs[row.run]:
            _name_run(ax, row.Index, runs[row.run])
        style.beside(ax, row.Index - 0.17, headline, weight="bold")
        style.beside(ax, row.Index + 0.21, detail, size=9, color=style.MUTED)

    # A wild interval from two or three trials runs off the edge, and leaves the bars readable.
    middles = view.rows["speedup"].dropna().tolist()
    ends = [*view.rows["low"].dropna(), *view.rows["high"].dropna(), *middles]
    low = max(min([*ends, 1 / (1 + 3 * margin), 0.99]), min([*middles, 1]) / 3)
    high = min(max([*ends, 1 + 3 * margin, 1.01]), max([*middles, 1]) * 3)
    if log := style.scale(ax, "x", [low, high], suffix=wording.TIMES, log_from=6):
        ax.set_xlim(low / 1.08, high * 1.08)
    else:
        ax.set_xlim(low - 0.03 * (high - low), high + 0.03 * (high - low))
    ax.set_xlabel(f"Baseline's time ÷ arm's time ({'log scale; ' if log else ''}right is faster)")
    style.name_rows(ax, view, labels)
    return ax


def _name_run(ax: Axes, y: int, name: str) -> None:
    """A baseline has no bar, so its row has room to head its run."""
    text = textwrap.fill(name, 64, max_lines=2, placeholder="…")
    look: Any = {"size": 10, "weight": "bold", "va": "center", "bbox": {"color": "white"}}
    ax.text(0.012, y, text, transform=ax.get_yaxis_transform(), in_layout=False, **look)


def distribution(view: Tables, ax: Axes | None = None) -> Axes:
    name = wording.measured(view)
    dot = "sample" if view.is_of_kernels else "frame"
    if view.metric in OVERLAPPED_TIMES:
        dot = "mean of a few frames in a row"
    key = (
        f"A dot is a {dot} (at most {_DOTS} an arm, evenly by rank). "
        "Boxes hold the middle half, about the median."
    )
    ax = style.panel(view, f"Distribution of {name}", key, style.rows_height(view, 0.6), ax)
    scatter = np.random.default_rng(0)
    for row in view.records:
        times = np.sort(view.times(row.Index))
        if not len(times):
            style.beside(ax, row.Index, "not timed", weight="bold")
            continue
        color = style.arm_look(view, row.arm)["color"]
        dots = times[np.linspace(0, len(times) - 1, min(len(times), _DOTS)).round().astype(int)]
        heights = row.Index + scatter.uniform(-0.2, 0.2, len(dots))
        ax.scatter(dots, heights, 14, color=color, alpha=0.8 if len(dots) < 60 else 0.4, lw=0)
        first, third = np.quantile(times, [0.25, 0.75])
        ax.barh(row.Index, third - first, 0.52, first, fill=False, edgecolor=style.INK, lw=0.7)
        ax.vlines(row.median_ms, row.Index - 0.26, row.Index + 0.26, style.INK, lw=2)
        for value, fill in ((row.p95_ms, "white"), (row.p99_ms, style.INK)):
            ax.plot(value, row.Index - 0.33, "v", color=style.INK, mfc=fill, ms=6, mew=0.8)
        tail = f"▽ p95 {wording.number(row.p95_ms)}  ▼ p99 {wording.number(row.p99_ms)}"
        style.beside(ax, row.Index - 0.16, f"{wording.number(row.median_ms)} ms", weight="bold")
        style.beside(ax, row.Index + 0.19, tail, size=9, color=style.MUTED)
    ax.use_sticky_edges = False
    log = style.scale(ax, "x", view.samples["ms"])
    ax.set_xlabel(f"{wording.capital(name)} (ms{', log scale' if log else ''})")
    style.name_rows(ax, view)
    return ax


def counters(view: Tables, counter: str | None, ax: Axes | None = None) -> Axes:
    known = [name for name in _COUNTERS if name in view.frames]
    key = "Medians over the timed frames. What a bundle replays counts, but not as API calls."
    unit = "a frame"
    if view.is_of_kernels:
        key, unit = "Of one run of the kernels, without the restoring of their inputs.", "a run"
    if counter is not None:
        check_choice("metric", counter, known)
        ax = style.panel(view, f"{_COUNTERS[counter]} in {unit}", key, style.rows_height(view), ax)
        _counter_bars(ax, view, counter)
        style.name_rows(ax, view)
        return ax
    if ax is not None:
        raise ArgumentError(f"ax holds one counter, so give metric too: one of {', '.join(known)}")

    medians = view.frames.groupby("row")[known].median()
    if view.is_of_kernels:  # Most of them count drawing.
        known = [name for name in known if medians[name].any()] or known
    if "draw_calls" in known and medians["draw_calls"].equals(medians["draws"]):
        known.remove("draw_calls")  # They differ only where draws are indirect.
    shown = [name for name in known if medians[name].nunique() > 1] or known
    if same := [name for name in known if name not in shown]:
        counts = ", ".join(f"{_COUNTERS[name]} {medians[name].max():,.0f}" for name in same)
        counted = " that has counters" if medians[same].isna().to_numpy().any() else ""
        key += f" The same in every arm{counted}: {counts}."
    lines = math.ceil(len(shown) / _COUNTER_COLUMNS)
    columns = math.ceil(len(shown) / lines)
    height = lines * (style.rows_height(view, 0.3) - 0.25)
    figure = style.framed_figure(
        view, f"Work in {unit}", key, height, max(style.WIDTH, 3 * columns)
    )
    for index, name in enumerate(shown):
        ax = style.dress(figure.add_subplot(lines, columns, index + 1))
        ax.set_title(_COUNTERS[name], loc="left", weight="bold", pad=4)
        _counter_bars(ax, view, name)
        if index % columns:
            ax.set_yticks([])
            style.rule_rows(ax, view)
        else:
            style.name_rows(ax, view)
    return figure.axes[0]


def _counter_bars(ax: Axes, view: Tables, name: str) -> None:
    values = view.frames.groupby("row")[name].median().reindex(view.rows.index)
    colors = [style.arm_look(view, row.arm)["color"] for row in view.records]
    bars = ax.barh(values.index, values.fillna(0), 0.66, color=colors)
    texts = [wording.MISSING if math.isnan(value) else f"{value:,.0f}" for value in values]
    ax.bar_label(bars, texts, padding=4, size=10)
    ax.set(xticks=[], xlim=(0, max(values.fillna(0).max(), 1) * 1.5))
    ax.spines["bottom"].set_visible(False)
    ax.spines["left"].set_visible(True)
