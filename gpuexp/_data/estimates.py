"""Estimates that build on speed-ups: the causes of one, mean times, and changes between runs."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from . import statistics
from .run import Run
from .speedup import Speedup, Timings, speedup_of
from .statistics import Floats

Kind = Literal["python", "driver", "gpu", "other"]

CALLS_AND_UPLOADS = "calls and uploads from Python"  # Where the two were not timed apart.
DRIVER = "wgpu and the driver"
_REST = "the rest"
_MAX_FAMILIES = 40  # Of passes. A program can have thousands, and the others join the rest.


@dataclass(frozen=True)
class Part:
    name: str
    kind: Kind
    ms: float  # The arm's time less the baseline's, so a gain is negative.


@dataclass(frozen=True)
class Cause:
    baseline_ms: float
    arm_ms: float
    parts: tuple[Part, ...]  # Those whose change is beyond noise, in the order of a frame.
    gpu_timed: bool

    @property
    def rest(self) -> Part:
        """Waiting, and the parts whose change is within noise."""
        return Part(_REST, "other", self.arm_ms - self.baseline_ms - self.total())

    def total(self, kind: Kind | None = None) -> float:
        return sum(part.ms for part in self.parts if kind in (None, part.kind))


def causes(run: Run) -> list[Cause | None]:
    """For each arm. None for the baseline, with too few trials, or where parts were not timed."""
    wall, sync, cpu = (run.visits(name) for name in ("wall_ms", "sync_ms", "cpu_ms"))
    on_cpu = {"scene sync": sync, CALLS_AND_UPLOADS: cpu}
    if "upload_ms" in run.frames:
        uploads = run.visits("upload_ms")
        on_cpu = {"scene sync": sync, "uploads": uploads, "calls from Python": cpu - uploads}
        # A software adapter draws during the submit, which is then no measure of a driver's work.
        if "submit_ms" in run.frames and not run.meta.software:
            on_cpu[DRIVER] = run.visits("submit_ms")
            on_cpu["calls from Python"] = cpu - uploads - on_cpu[DRIVER]
    if "encode_ms" in run.frames and "upload_ms" in run.frames:
        # A program's time outside its passes is not spent on calls.
        encoding, calls = run.visits("encode_ms"), on_cpu["calls from Python"]
        own = cpu - uploads - run.visits("submit_ms") - encoding
        is_scene = np.isnan(encoding) & np.isfinite(calls)
        on_cpu = {"Python outside passes": np.where(is_scene, 0, own)} | on_cpu
        on_cpu["calls from Python"] = np.where(is_scene, calls, encoding)
    families = dict.fromkeys(name.split("/")[0] for name in run.passes["pass_name"].unique())
    if len(families) > _MAX_FAMILIES:
        costs = run.passes.groupby(run.passes["pass_name"].str.split("/").str[0])["gpu_ms"].sum()
        costliest = set(costs.nlargest(_MAX_FAMILIES).index)
        families = dict.fromkeys(name for name in families if name in costliest)
    passes = {name: run.visits(name, absent=0.0) for name in families}

    found: list[Cause | None] = [None]
    for arm, whole in list(enumerate(run.speedups("wall_ms")))[1:]:
        if math.isnan(whole.low) or not _is_timed(cpu[arm] - cpu[0]):
            found.append(None)
            continue
        parts: list[tuple[str, Kind, Floats]] = [
            (name, "driver" if name == DRIVER else "python", times[arm] - times[0])
            for name, times in on_cpu.items()
        ]
        parts += [
            (name, "gpu", times[arm] - times[0])
            for name, times in passes.items()
            if _is_timed(times[arm] - times[0]) and np.nansum(times[[0, arm]])
        ]
        if not (gpu_timed := len(parts) > len(on_cpu)):
            waiting = wall - sync - cpu
            parts.append(("waiting for the GPU", "other", waiting[arm] - waiting[0]))
        sure = [
            Part(name, kind, ms)
            for name, kind, change in parts
            if (ms := _sure_change(run, wall[[0, arm]], change, whole, len(parts)))
        ]
        found.append(
            Cause(whole.baseline_ms, whole.baseline_ms / whole.ratio, tuple(sure), gpu_timed)
        )
    return found


def _is_timed(visits: Floats) -> bool:
    return bool(np.isfinite(visits[:, 0]).mean() >= 0.5)


def _sure_change(run: Run, wall: Floats, change: Floats, whole: Speedup, parts: int) -> float:
    """One part's change in ms, or 0 if that is within noise or too small to matter.

    It is estimated as the speed-up is, from the slower arm's frames with that part alone changed.
    So stalls, stretches of the animation and the bias of renderers are all treated alike.
    """
    sign = 1 if whole.ratio >= 1 else -1
    slower = wall[0] if sign > 0 else wall[1]
    (timings,) = run.timings(slower, [slower + sign * change])
    alone = speedup_of(timings, parts)
    faster_ms, slower_ms = sorted([whole.baseline_ms, whole.baseline_ms / whole.ratio])
    ms = sign * slower_ms * (1 / alone.ratio - 1)
    matters = abs(ms) > run.meta.margin / 2 * faster_ms
    return ms if matters and (alone.low > 1 or alone.high < 1) else 0.0


def mean_times(run: Run, metric: str) -> pd.DataFrame:
    """A row for each arm. Its ends are those of the speed-up, so the baseline's are its mean."""
    speedups = run.speedups(metric)
    baseline_ms, rows = speedups[0].baseline_ms, []
    for speedup, times in zip(speedups, run.visits(metric), strict=True):
        if speedup.trials:
            rows.append([baseline_ms / each for each in (speedup.ratio, speedup.high, speedup.low)])
        else:  # As for a pass that the baseline lacks.
            (alone,) = run.timings(times, [times])
            rows.append([speedup_of(alone).baseline_ms, math.nan, math.nan])
    return pd.DataFrame(rows, columns=["mean_ms", "low_ms", "high_ms"])


@dataclass(frozen=True)
class Step:
    """`old` and `new` are mean times, or speed-ups. `ratio` is the speed-up of new over old."""

    old: float
    new: float
    ratio: float
    low: float
    high: float


def step_in_time(old: Run, new: Run, arm: str, metric: str, comparisons: int) -> Step:
    before, after = (_against_constant(run, arm, metric) for run in (old, new))
    count = min(len(before.time), len(after.time))
    if not np.array_equal(before.time[:count], after.time[:count]):
        first, second = speedup_of(before, comparisons), speedup_of(after, comparisons)
        return Step(first.ratio, second.ratio, *_quotient(first, second))

    # Trials of one number show the same moment of the animation, whose cost pairing takes out.
    times = _visited_alike(before.baseline[:count], after.baseline[:count])
    # The runs replaced their renderers at different trials, and the interval must cover both.
    found = [
        speedup_of(
            Timings(*times, each.time[:count], each.renderer[:count], each.duration), comparisons
        )
        for each in (before, after)
    ]
    widest = max(found, key=lambda each: math.inf if math.isnan(each.low) else each.high / each.low)
    old_ms = widest.baseline_ms
    return Step(old_ms, old_ms / widest.ratio, widest.ratio, widest.low, widest.high)


def step_in_speedup(old: Run, new: Run, arm: str, metric: str, comparisons: int) -> Step:
    """Of the arm over its own baseline."""
    first, second = (speedup_of(_timings(run, arm, metric), comparisons) for run in (old, new))
    return Step(first.ratio, second.ratio, *_quotient(second, first))


def _timings(run: Run, arm: str, metric: str) -> Timings:
    times = run.visits(metric)
    return run.timings(times[0], [times[run.arms.index(arm)]])[0]


def _against_constant(run: Run, arm: str, metric: str) -> Timings:
    """Their speed-up is the arm's mean time in ms."""
    timings = _timings(run, arm, metric)
    return replace(timings, baseline=timings.arm, arm=np.ones_like(timings.arm))


def _visited_alike(old: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Where only one run drew a trial again, the other's last time stands for each later visit.

    Otherwise those visits would have no partner, and could not tell a stall from a cost.
    """
    visited = np.isfinite(old) | np.isfinite(new)
    first, second = (
        np.where(visited, pd.DataFrame(times).ffill(axis=1), np.nan) for times in (old, new)
    )
    return first, second


def _quotient(top: Speedup, bottom: Speedup) -> tuple[float, float, float]:
    """Of two independent estimates, with the ends of its interval."""
    below = math.hypot(math.log(top.ratio / top.low), math.log(bottom.high / bottom.ratio))
    above = math.hypot(math.log(top.high / top.ratio), math.log(bottom.ratio / bottom.low))
    trials = min(top.trials, bottom.trials)
    return statistics.interval(math.log(top.ratio / bottom.ratio), below, above, trials)
