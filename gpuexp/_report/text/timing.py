"""An arm's time in words: when it gains, its hitches, its throughput, and the cause of a change."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._data.estimates import CALLS_AND_UPLOADS, Cause, Part, mean_times
from ..._data.meta import Meta
from ..._data.run import OVERLAPPED_TIMES, PERIOD, Run
from ..._data.speedup import MIN_RENDERERS, Stretch
from ..tables import Tables
from .numbers import TIMES, factor, number

_SHORTEST_STRETCH = 1 / 20  # Of the animation. A run that could miss a longer one says so.
_RENDERER_BIAS = 0.05  # A gap up to this could come from where a renderer's memory lies.

_BUSY = 0.85  # The share of the time from which a processor is what holds the frames back.

_NAMED = 3  # Parts, in each direction.
_MINOR = 0.1  # A change in Python below this share of the GPU's needs no word of its own.
_COUNTERS = {"calls": "calls", "uniform_uploads": "uniform uploads"}


def when(view: Tables, row: Any) -> str:
    """A sentence on a stretch of the animation whose speed-up is not the usual one."""
    stretch = view.speedups[row.Index].stretch
    if stretch is None:
        return ""
    where, there = _where(view, row, stretch), f"{factor(stretch.speedup)}{TIMES}"
    usual = f"{factor(stretch.usual)}{TIMES} at the median time"
    with_verdict = "faster" if stretch.speedup > stretch.usual else "slower"
    if row.verdict == with_verdict and stretch.share > 0.5:
        change = "gain" if with_verdict == "faster" else "loss"
        return f"Most of its {change} is {where} ({there} as fast there, against {usual})."
    return f"{where[0].upper()}{where[1:]} it is {there} as fast, against {usual}."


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
        if row.verdict not in ("faster", "slower") or not gap <= _RENDERER_BIAS:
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


def in_flight(meta: Meta) -> str:
    count = meta.in_flight
    return f"{count} frames in flight" if count > 1 else ""


def drawn_alone(view: Tables) -> str:
    """To end the key of a chart of latencies."""
    return " These frames were drawn alone, with none in flight." * any(map(in_flight, view.runs))


def throughput(view: Tables, row: Any) -> str:
    meta = view.runs[row.run]
    if not in_flight(meta) or math.isnan(period := view.periods[row.Index]):
        return ""
    rate = f"With {in_flight(meta)} it draws {number(1000 / period)} frames a second"
    if meta.software:  # Its GPU is the CPU.
        return f"{rate}."
    frames = view.frames[view.frames["row"] == row.Index]
    turns = frames.groupby("trial")[list(OVERLAPPED_TIMES)].mean()  # A hitch is in few windows.
    cpu, gpu = (
        min((turns[name] / turns[PERIOD]).median(), 1)
        for name in ("period_cpu_ms", "period_gpu_ms")
    )
    busy = f"the CPU is busy {cpu:.0%} of the time"
    if not math.isnan(gpu):
        busy += f", and the GPU {gpu:.0%}"
    return f"{rate}{_bound(cpu, gpu)}: {busy}."


def _bound(cpu: float, gpu: float) -> str:
    """With no timestamps, a CPU that waits shows that the GPU is behind."""
    by_cpu, by_gpu = cpu >= _BUSY, cpu < _BUSY if math.isnan(gpu) else gpu >= _BUSY
    names = ["the CPU"] * bool(by_cpu) + ["the GPU"] * bool(by_gpu)
    return f", bound by {' and '.join(names)}" if names else ""


def why(view: Tables, row: Any) -> str:
    cause = view.causes[row.Index]
    if cause is None:
        return ""
    gains = [part for part in cause.parts if part.ms < 0]
    losses = [part for part in cause.parts if part.ms > 0]
    if view.whole["verdict"][row.Index] not in ("faster", "slower") and not (gains and losses):
        return ""
    if not cause.parts:
        return (
            "The change is in waiting, or in parts that are each within noise, so "
            "these times do not say what would carry over to C++."
        )
    sides = [("saves", gains), ("loses", losses)]
    if cause.arm_ms > cause.baseline_ms:
        sides.reverse()
    said = [f"{verb} {_listed(view, row, parts)}" for verb, parts in sides if parts]
    software = view.runs[row.run].software
    subject = "It" if view.metric == "wall_ms" else "In the whole frame it"
    if in_flight(view.runs[row.run]):  # Parts that overlap do not add up.
        subject = "In a frame drawn alone it"
    return f"{subject} {', but '.join(said)}; {_in_an_engine(cause, software)}."


def _listed(view: Tables, row: Any, parts: list[Part]) -> str:
    ordered = sorted(parts, key=lambda part: -abs(part.ms))
    items = [f"{number(abs(part.ms))} ms {_place(view, row, part)}" for part in ordered]
    if len(ordered) > _NAMED + 1:
        others = ordered[_NAMED:]
        items[_NAMED:] = [f"{number(abs(sum(part.ms for part in others)))} ms in smaller parts"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _place(view: Tables, row: Any, part: Part) -> str:
    if part.kind == "gpu":
        return f"on the GPU in {part.name}"
    counts = []
    if part.name == CALLS_AND_UPLOADS:  # The counters hint at which of the two it was.
        frames = [
            view.frames[view.frames["row"] == at] for at in (view.baseline_row(row), row.Index)
        ]
        for counter in filter(view.frames.columns.__contains__, _COUNTERS):
            before, after = (each[counter].median() for each in frames)
            if before != after:
                counts.append(f"{before:,.0f} to {after:,.0f} {_COUNTERS[counter]}")
    return f"in {part.name}" + (f" ({', '.join(counts)})" if counts else "")


def _in_an_engine(cause: Cause, software: bool) -> str:
    python, gpu = cause.total("python"), cause.total("gpu" if cause.gpu_timed else "other")
    driver = cause.total("driver")
    if abs(cause.rest.ms) > max(abs(python), abs(gpu), abs(driver)):
        # It outweighs the parts' sums, but gains and losses cancel in those.
        rest, size = cause.rest.ms, f"{number(abs(cause.rest.ms))} ms"
        is_largest = abs(rest) > max(
            sum(part.ms for part in cause.parts if part.ms > 0),
            -sum(part.ms for part in cause.parts if part.ms < 0),
        )
        change = f"a {'gain' if rest < 0 else 'loss'} of {size}"
        return (
            f"{f'a larger change, of {size},' if is_largest else change} is in waiting or "
            "within noise, so these times do not say what would carry over to C++"
        )
    if driver:
        seen = driver + (gpu if cause.gpu_timed else 0.0)
        where = "on the CPU and the GPU together" if gpu and cause.gpu_timed else "on the CPU"
        words = f"a {'gain' if seen < 0 else 'loss'} of {number(abs(seen))} ms {where} would carry"
        return f"{words} over to C++ on wgpu" + ", and the time in Python mostly not" * bool(python)
    if not gpu:  # However small beside Python's, a change on the GPU is what an engine sees.
        words = "that is time in Python, which would mostly not carry over to C++"
        return words + (
            ", and a software adapter cannot say what a GPU would do" if software else ""
        )
    unknown = ""
    if software:
        unknown = "a software adapter's GPU time does not say what would carry over to a real GPU"
    elif not cause.gpu_timed:
        unknown = "with no timestamps, waiting only hints at the GPU time that would carry over"
    if abs(python) <= _MINOR * abs(gpu):
        if unknown:
            return f"{unknown} {'in' if software else 'to'} C++"
        return f"{'most of ' if python else ''}that is GPU time, which would carry over to C++"
    mostly_not = "time in Python would mostly not carry over to C++"
    if unknown:
        return f"{mostly_not}, and {unknown}"
    outcome = f"{'gain' if gpu < 0 else 'loss'} of {number(abs(gpu))} ms"
    if (gpu < 0) == (python < 0):
        return f"the GPU's {outcome} would carry over to C++, and the time in Python mostly not"
    return f"{mostly_not}, which leaves the GPU's {outcome}"
