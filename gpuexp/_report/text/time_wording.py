"""When in the animation an arm gains or loses, and what a run was too short to show, in words."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._data.mean_times import mean_times
from ..._data.run import Run
from ..._data.speedup import MIN_RENDERERS, Stretch
from ..tables import Tables
from .numbers import TIMES, factor, number

_SHORTEST_STRETCH = 1 / 20  # Of the animation. A run that could miss a longer one says so.
_RENDERER_BIAS = 0.05  # A gap up to this could come from where a renderer's memory lies.


def when(view: Tables, row: Any) -> str:
    """To follow the verdict, in the same sentence."""
    stretch = view.speedups[row.Index].stretch
    if stretch is None:
        return ""
    where, there = _where(view, row, stretch), f"{factor(stretch.speedup)}{TIMES}"
    usual = f"{factor(stretch.usual)}{TIMES} at the median time"
    with_verdict = "faster" if stretch.speedup > stretch.usual else "slower"
    if row.verdict == with_verdict and stretch.share > 0.5:
        return f", most {where} ({there} as fast there, against {usual})"
    return f"; {where} it is {there} as fast, against {usual}"


def _where(view: Tables, row: Any, stretch: Stretch) -> str:
    if stretch.span is None:
        visited = view.sources[row.run].starts.nunique()
        return f"at {stretch.times} scattered animation times of {visited}"
    start, end = stretch.span
    if start == end:
        return f"at {start:g} s"
    digits = max(-math.floor(math.log10((end - start) / 2)), 1)
    return f"from {start:.{digits}f} to {end:.{digits}f} s"


def hitch(view: Tables, row: Any, name_of: Callable[[str], str]) -> str:
    """A sentence on an arm's slow frames, in the table's metric if they show in that."""
    run = view.sources[row.run]
    named = {name: each for name, each in run.hitches(row.arm).items() if each.is_worth_naming}
    metric = next((name for name in (view.metric, "wall_ms", "gpu_ms") if name in named), None)
    if metric is None:
        return ""
    mean = mean_times(run, metric)["mean_ms"][run.arms.index(row.arm)]
    found, frame = named[metric].with_mean(mean), "run" if run.is_of_kernels else "frame"
    slow = f"one {frame} in {found.period} takes"
    if found.slow > 1:
        slow = f"{found.slow} {frame}s in {found.period} take"
    within = "" if metric == view.metric else f" in {name_of(metric)}"
    return (
        f"It has a hitch{within}: {slow} {number(found.slow_ms)} ms, against "
        f"{number(found.usual_ms)} ms for the rest. Its mean is {number(mean)} ms."
    )


def unseen_hitches(run: Run) -> list[str]:
    """A caution for each arm whose frames were too slow to survey."""
    return [
        f"Only {each.frames} consecutive frame{'s' * (each.frames > 1)}"
        f"{f' of {arm}' * (len(run.arms) > 1)} {'were' if each.frames > 1 else 'was'} timed: "
        "too few to see work that recurs less often."
        for arm, each in run.meta.survey.items()
        if each.is_cut_short
    ]


def coverage(run: Run) -> str:
    """A caution, if a stretch of the animation could have been missed."""
    times = np.unique(run.starts)
    count = f"{len(times)} animation time{' was' if len(times) == 1 else 's were'} timed"
    if run.meta.times:
        listed = len(set(run.meta.times))
        return f"Only {count}, of the {listed} given." if len(times) < listed else ""
    gap = np.diff([0, *times, run.meta.duration]).max()
    if gap <= _SHORTEST_STRETCH * run.meta.duration or len(run.arms) == 1:
        return ""
    return f"Only {count}: too few to see a slow stretch of up to {number(gap)} s between them."


def remarks(view: Tables) -> list[str]:
    """On verdicts so close that the steady bias of one renderer could have made them."""
    lines = []
    for row, label in zip(view.records, view.labels, strict=True):
        gap = max(row.low, 1 / row.high) - 1
        if row.verdict not in ("faster", "slower") or gap > _RENDERER_BIAS:
            continue
        arms = view.runs[row.run].arms
        by_user = any(arms[name].draw for name in (row.arm, view.baseline_of(row)))
        if by_user or view.speedups[row.Index].renderers < MIN_RENDERERS:
            lines.append(label)
    if not lines:
        return []
    return [
        f"Too few renderers drew {', '.join(lines)} for an interval to cover the steady bias "
        "between two renderers of one arm, which can be as large as this gap."
    ]
