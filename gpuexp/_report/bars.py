"""The arms' times as the bars of a chart that is made of HTML, and so fits any screen and theme."""

import math
from dataclasses import dataclass

from .._data.estimates import mean_times
from .._data.run import FRAME_TIMES
from .tables import Tables
from .text import wording


@dataclass(frozen=True)
class Bar:
    """Lengths are in percent of the chart's width."""

    name: str
    length: float
    part: float  # Of the pass that was watched, which is drawn solid.
    whisker: tuple[float, float] | None
    time: str
    speedup: str
    verdict: str


def bars(view: Tables) -> list[Bar]:
    """Each run has its own scale, as times are never pooled."""
    found: list[Bar] = []
    for run in view.sources:
        times = mean_times(run, view.judged_metric)
        means = times["mean_ms"].fillna(0)
        parts = mean_times(run, view.metric)["mean_ms"].fillna(0) * _shows_pass(view)
        # A wild interval from two or three trials is cut, and leaves the bars readable.
        end = min(max(times.fillna(0).to_numpy().max(), 1e-12), 1.5 * means.max() or 1)
        for (mean, low, high), part in zip(times.to_numpy(), parts, strict=True):
            row = view.judged[len(found)]
            length, low, high, part = (min(100 * ms / end, 100) for ms in (mean, low, high, part))
            is_baseline = view.is_baseline(row)
            found.append(
                Bar(
                    view.labels[row.Index],
                    0 if math.isnan(length) else length,
                    min(part, length) if length > 0 else 0,
                    None if is_baseline or math.isnan(low) else (low, high),
                    "not timed" if math.isnan(mean) else f"{wording.number(mean)} ms",
                    "" if is_baseline or math.isnan(row.speedup) else wording.speedup(row),
                    "baseline" if is_baseline else row.verdict,
                )
            )
    return found


def key(view: Tables) -> str:
    is_wall = view.is_of_kernels and view.judged_metric == "wall_ms"
    name = "wall time" if is_wall else wording.metric_name(view.judged_metric)
    dark = f" The solid part is {view.metric}." * _shows_pass(view)
    return f"Mean {name}. Whiskers are 95% intervals against the baseline.{dark}"


def _shows_pass(view: Tables) -> bool:
    return view.metric not in FRAME_TIMES
