"""An arm's rate with frames in flight, and what bounds it, in words."""

import math
from typing import Any

from ..._data.meta import Meta
from ..._data.run import OVERLAPPED_TIMES, PERIOD
from ..tables import Tables
from .numbers import number

_BUSY = 0.85  # The share of the time from which a processor is what holds the frames back.


def in_flight(meta: Meta) -> str:
    count = meta.in_flight
    return f"{count} frames in flight" if count > 1 else ""


def drawn_alone(view: Tables) -> str:
    """To end the key of a chart of latencies."""
    return " These frames were drawn alone, with none in flight." * any(map(in_flight, view.runs))


def sentence(view: Tables, row: Any) -> str:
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
