"""Where an arm's change in frame time comes from, in parts that add up to the whole."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .run import Run
from .speedup import Speedup, speedup_of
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
