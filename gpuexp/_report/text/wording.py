"""Results in words and figures, the same in a terminal, a notebook, a chart and a report."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

from ..._data.meta import Meta
from ..._data.run import FRAME_TIMES, OVERLAPPED_TIMES, PERIOD
from ..tables import Tables, pixels, scene_name
from . import breakdown, fidelity, timing
from .fidelity import flip as flip
from .numbers import MISSING as MISSING
from .numbers import TIMES as TIMES
from .numbers import factor
from .numbers import number as number

SOFTWARE = "Software adapter: these times come from a CPU, and do not predict a GPU's."
TOO_FEW = "too few trials"
_METRICS = {
    "wall_ms": "frame time",
    "sync_ms": "scene sync time",
    "cpu_ms": "CPU time",
    "gpu_ms": "GPU time",
    PERIOD: "frame period",
    "period_cpu_ms": "CPU time with frames in flight",
    "period_gpu_ms": "GPU time with frames in flight",
}


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, f"GPU time of {metric}")


def measured(view: Tables) -> str:
    """The metric's name. Kernels have no frame."""
    is_wall = view.is_of_kernels and view.metric == "wall_ms"
    return "wall time" if is_wall else metric_name(view.metric)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def ratio(value: float, row: Any) -> str:
    """With a third decimal where the row's interval is too narrow for two."""
    narrow = 0 < row.high - row.low < 0.04 and 0.1 <= row.speedup < 10
    return f"{value:.3f}" if narrow else factor(value)


def outcome(row: Any) -> str:
    """Return a speed-up with its verdict, or the verdict alone for a time of 0 ms."""
    return str(row.verdict) if math.isnan(row.speedup) else f"{speedup(row)} {row.verdict}"


def interval(row: Any) -> str:
    if math.isnan(row.low):
        is_open = getattr(row, "verdict", "inconclusive") == "inconclusive"
        return TOO_FEW if is_open and not math.isnan(row.speedup) else MISSING
    return f"{ratio(row.low, row)} to {ratio(row.high, row)}"


def speedup(row: Any) -> str:
    return MISSING if math.isnan(row.speedup) else ratio(row.speedup, row) + TIMES


def details(view: Tables) -> list[tuple[str, str]]:
    """Return each arm's label with what the table does not say of it, if there is anything."""
    texts = (
        " ".join(filter(None, [_oddity(view, row), timing.when(view, row), *_details(view, row)]))
        for row in view.records
    )
    return [(label, text) for label, text in zip(view.labels, texts, strict=True) if text]


def _oddity(view: Tables, row: Any) -> str:
    """Say why an arm has no time, or no speed-up."""
    meta, baseline = view.runs[row.run], view.baseline_of(row)
    if math.isnan(row.median_ms):
        reason = meta.timestamp_note or ("no valid timestamp" if row.missing else "no such pass")
        if (about := meta.arms[row.arm]).draw and not about.program:
            reason = "the user's code draws it"
        elif about.draw and row.missing:
            reason = "see its note"
        if view.metric in OVERLAPPED_TIMES and not timing.in_flight(meta):
            reason = "it was measured without in_flight"
        return f"It has no {measured(view)} ({reason.rstrip('.')})."
    if view.is_baseline(row) or not math.isnan(row.speedup):
        return ""
    if row.median_ms == 0:
        return f"Its {measured(view)} is 0 ms, as that work is skipped."
    return f"There is no time of {baseline} to set against it."


def _details(view: Tables, row: Any) -> list[str]:
    """The sentences that follow an arm's time."""
    of_scenes = [timing.throughput, fidelity.picture, timing.why]
    if len(view.runs) > 1:  # The answer is then in how the runs differ, and each is one row.
        of_scenes = [timing.throughput, fidelity.flaw]
    about = [fidelity.outputs_and_rate] if view.runs[row.run].kernels else of_scenes
    parts = [timing.hitch(view, row, metric_name), *(e(view, row) for e in about)]
    if row.missing and not math.isnan(row.median_ms):
        parts.append(f"Frames left out for want of a valid timestamp: {row.missing}.")
    return list(filter(None, parts))


def lone_details(view: Tables) -> list[str]:
    """What follows the breakdown of a lone arm: the spread of the metric, and its details."""
    (row,), lines = view.records, []
    if math.isnan(row.median_ms):
        return [_oddity(view, row)]
    if len(view.samples) > 1:
        median, slow, slowest = map(number, (row.median_ms, row.p95_ms, row.p99_ms))
        lines.append(
            f"Its {measured(view)} has a median of {median} ms, p95 {slow} and p99 {slowest}."
        )
    if math.isfinite(getattr(row, "gb_per_s", math.nan)):
        lines.append(f"That is {number(row.gb_per_s)} GB/s.")
    return [" ".join(parts)] if (parts := lines + _details(view, row)) else []


def table(view: Tables) -> tuple[list[str], list[list[str]]]:
    """The compact table: its headings, and its cells."""
    headings = ["arm", "verdict", "speed-up", "95% interval", "median ms", "p95", "p99"]
    # A part's gain is easily taken for the whole's, so the whole's comes first.
    if is_part := view.metric != view.judged_metric:
        part = measured(view) if view.metric in FRAME_TIMES else view.metric
        headings[1:3] = ["all kernels" if view.is_of_kernels else "whole frame", part]
    cells = []
    for row, whole, label in zip(view.records, view.judged, view.labels, strict=True):
        found = [outcome(whole), outcome(row)] if is_part else [row.verdict, speedup(row)]
        found = ["baseline", "", ""] if view.is_baseline(row) else [*found, interval(row)]
        cells.append([label, *found, *map(number, (row.median_ms, row.p95_ms, row.p99_ms))])
    if view.judged_metric == PERIOD:
        headings.append("latency")
        for row, whole, line in zip(view.records, view.whole.itertuples(), cells, strict=True):
            line.append("" if view.is_baseline(row) else outcome(whole))
    errors = {"FLIP": flip} if any(run.has_image_errors for run in view.sources) else {}
    if view.rows["flicker"].notna().any():
        errors["flicker"] = fidelity.flicker
    for name, text in errors.items():
        headings.append(name)
        for row, line in zip(view.records, cells, strict=True):
            is_compared = fidelity.is_compared(view, row)
            line.append(text(getattr(row, name.lower())) if is_compared else "")
    if "gb_per_s" in view.rows:
        headings += ["max error", "GB/s"]
        for row, line in zip(view.records, cells, strict=True):
            has_error = view.sources[row.run].is_of_kernels and not view.is_baseline(row)
            line += [fidelity.error(row.max_error) if has_error else "", number(row.gb_per_s)]
    if "gpu_bytes" in view.rows:
        headings.append("GPU MB")
        for row, line in zip(view.records, cells, strict=True):
            line.append(number(row.gpu_bytes / 1e6))
    return headings, cells


def setting(view: Tables) -> str:
    """What was measured, and on what, in one line."""
    trials = sorted({run.trials for run in view.runs})
    count = f"{trials[0]} to {trials[-1]}" if len(trials) > 1 else trials[0]
    is_shared = len({scene_name(run) for run in view.runs}) == 1
    parts = [
        _few(
            fidelity.kernel_subject(run, is_shared) if run.kernels else run.scene
            for run in view.runs
        ),
        ", ".join(
            f"{name}={value}"
            for name, value in view.runs[0].point.items()
            if name != "size" and all(run.point.get(name) == value for run in view.runs)
        ),
        _few(filter(None, map(pixels, view.runs))),
        _few(filter(None, map(timing.in_flight, view.runs))),
        ", ".join(dict.fromkeys(adapter(run) for run in view.runs)),
        f"{count} trial{'' if trials == [1] else 's'}",
    ]
    return " · ".join(part for part in parts if part)


def adapter(run: Meta) -> str:
    return run.adapter + (" [software]" if run.software else "")


def _few(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct) if len(distinct) <= 3 else f"{distinct[0]} to {distinct[-1]}"


def cautions(view: Tables) -> list[str]:
    """What a reader must know before quoting a figure."""
    lines = [SOFTWARE] if any(run.software for run in view.runs) else []
    if breakdown.applies(view):  # It has no row to bear the mark of a footnote.
        lines += [f"{capital(note)}." for _, _, notes in view.footnotes for note in notes]
    for run, name in zip(view.runs, view.run_names(), strict=True):
        if not run.timestamps:
            lines.append(f"No GPU times: {run.timestamp_note}")
        if run.kernels:
            lines += fidelity.kernel_cautions(run, view.metric)
        lines += [f"{name}: {warning}" if name else warning for warning in run.warnings]
    lines += filter(None, map(timing.coverage, view.sources))
    if not breakdown.applies(view):
        lines += [line for run in view.sources for line in timing.unseen_hitches(run)]
    lines += [text for run in view.runs for text in run.omissions or ()]
    return list(dict.fromkeys(lines))


def footnotes(view: Tables, letters: int | None = None) -> list[str]:
    """`letters` cuts each note by itself, so that a long one never hides the next."""

    def cut(note: str) -> str:
        return note if letters is None or len(note) <= letters else f"{note[:letters]}…"

    return [f"{mark} {'; '.join(map(cut, notes))}" for mark, _, notes in view.footnotes]


def remarks(view: Tables) -> list[str]:
    """The small print of a table."""
    is_lone = breakdown.applies(view)
    lines = timing.unseen_hitches(view.sources[0]) if is_lone else footnotes(view)
    lines += timing.remarks(view) + fidelity.picture_remarks(view)
    lines += fidelity.kernel_remarks(view)
    scene_notes = dict.fromkeys(note for run in view.runs for note in run.scene_notes)
    return lines + [f"Scene: {note}" for note in scene_notes]


def aligned(headings: list[str], cells: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for name, *rest in (headings, *cells)
    ]


def as_text(view: Tables, headline: str) -> str:
    if breakdown.applies(view):
        return _breakdown_text(view)
    return page(
        textwrap.fill(headline, 100),
        [f"{capital(measured(view))} · {setting(view)}", *aligned(*table(view))],
        [f"{label}: {text}" for label, text in details(view)],
        [*cautions(view), *remarks(view)],
    )


def _breakdown_text(view: Tables) -> str:
    found = breakdown.breakdown(view)
    cells = [["  " * (not part.is_total) + part.name, *part.cells[1:]] for part in found.parts]
    lines = aligned(found.headings, cells) if cells else []
    for at, part in enumerate(found.parts, 1):
        lines[at] = f"{lines[at].ljust(len(lines[0]))}  {part.contents}".rstrip()
    findings = [f"- {cost} ms at {line}: {what}" for what, cost, line in found.findings]
    return page(
        f"{textwrap.fill(found.headline, 100)}\n{setting(view)}",
        lines,
        [*found.counters, *lone_details(view)],
        [found.redundancy, *findings] if found.redundancy else [],
        [*cautions(view), *remarks(view)],
    )


def page(top: str, table_lines: list[str], *paragraphs: list[str]) -> str:
    prose = [
        "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
        for lines in paragraphs
        if lines
    ]
    return "\n\n".join(filter(None, [top, "\n".join(table_lines), *prose]))
