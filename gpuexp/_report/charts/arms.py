"""Charts with a row for each arm: speed-ups, distributions of times, counters and bandwidth."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..._data.meta import Meta
from ..._data.run import OVERLAPPED_TIMES
from ..._errors import ArgumentError, check_choice
from ..tables import Tables, pixels, scene_name
from ..text import fidelity, wording
from ..text.numbers import percent
from . import style

# Tints of the palette's blue and vermilion, on which a whisker still shows.
_VERDICT_COLORS = {
    "faster": "#4a9bcc",
    "slower": "#e58a42",
    "same": style.GREY,
    "inconclusive": "#c9ced4",
}
_PART_ONLY_COLOR = "#bcd7e8"  # Where a pass is faster, but the frame is not.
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
            if not view.is_baseline(row) and row.verdict != "inconclusive":  # One takes 0 ms.
                headline = row.verdict
        else:
            whole = view.judged[row.Index]
            is_only_part = row.verdict == "faster" and whole.verdict != "faster"
            color = _PART_ONLY_COLOR if is_only_part else _VERDICT_COLORS[row.verdict]
            ax.barh(row.Index, row.speedup - 1, 0.56, 1, color=color)
            reach = [[row.speedup - row.low], [row.high - row.speedup]]
            ax.errorbar(row.speedup, row.Index, xerr=reach, color=style.INK, capsize=4, lw=1.3)
            headline = f"{wording.speedup(row)}  {row.verdict}"
            detail = f"{time} · {wording.interval(row)}"
            if is_only_part:
                headline = f"{wording.speedup(row)}  in this part"
                detail += f" · the whole: {whole.verdict}"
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


def bandwidth(view: Tables, ax: Axes | None = None) -> Axes:
    key = (
        "Upper bounds: each array counts whole, once if read and once if written. "
        "The dark line is the rate of a copy of about as many bytes."
    )
    ax = style.panel(view, "Effective bandwidth", key, style.rows_height(view, 0.52), ax)
    for row in view.records:
        if not row.gb_per_s > 0:
            style.beside(ax, row.Index, "not known", weight="bold")
            continue
        ax.barh(row.Index, row.gb_per_s, 0.56, color=style.arm_look(view, row.arm)["color"])
        style.beside(ax, row.Index - 0.17, f"{wording.number(row.gb_per_s)} GB/s", weight="bold")
        details = []
        if row.copy_gb_per_s > 0:
            ax.vlines(row.copy_gb_per_s, row.Index - 0.5, row.Index + 0.5, style.INK, lw=1.6)
            details.append(f"{percent(row.gb_per_s / row.copy_gb_per_s)} of a copy")
        if row.max_error > 0:
            details.append(f"off by {fidelity.error(row.max_error)}")
        style.beside(ax, row.Index + 0.21, " · ".join(details), size=9, color=style.MUTED)
    style.scale(ax, "x", [])
    highest = view.rows[["gb_per_s", "copy_gb_per_s"]].fillna(0).to_numpy().max()
    ax.set(xlim=(0, highest * 1.04 or 1), xlabel="GB/s (right is faster)")
    style.name_rows(ax, view)
    return ax
