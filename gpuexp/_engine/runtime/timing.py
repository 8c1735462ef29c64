"""Runs an executor once against the clock, and adds up the runs that make one draw."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

from ..gpu.device import gpu
from ..gpu.executor import Executor
from ..gpu.waiting import interrupts_held
from ..ir.dynamic_buffers import DynamicBuffers

Row = dict[str, Any]
Timed = tuple[Row, list[Row]]  # a frame's times and counters, and its passes'


def run_once(
    executor: Executor,
    dynamic_buffers: DynamicBuffers,
    began: float,
    *,
    timed: bool,
    held: frozenset[str],
    callbacks_ms: float = 0.0,
) -> Timed:
    """The scene has been being read since `began`, but for the time that callbacks took."""
    sync_ms = (perf_counter() - began) * 1000
    with interrupts_held():
        began = perf_counter()
        ticket = executor.submit(dynamic_buffers, timed=timed, held=held)
        cpu_ms = (perf_counter() - began) * 1000
        gpu().wait()
        wall_ms = sync_ms + (perf_counter() - began) * 1000
        gpu_ms, passes = executor.collect(ticket, wall_ms)
    sync_ms, cpu_ms = sync_ms - callbacks_ms, cpu_ms + callbacks_ms
    times = {"wall_ms": wall_ms, "sync_ms": sync_ms, "cpu_ms": cpu_ms, "gpu_ms": gpu_ms}
    parts = {"upload_ms": ticket.upload_ms, "submit_ms": ticket.submit_ms}
    return {**times, **ticket.counters.as_dict(), **parts}, passes


def total_of(runs: Sequence[Timed]) -> Timed:
    """Each pass's time and draws over all the runs, with the passes laid end to end."""
    if len(runs) == 1:
        return runs[0]
    rows, passes = zip(*runs, strict=True)
    row = {name: sum(each[name] for each in rows) for name in rows[0]}
    merged = [
        same[0]
        | {name: sum(each[name] for each in same) for name in ("start_ms", "gpu_ms", "draws")}
        for same in zip(*passes, strict=True)
    ]
    return row | {"gpu_bytes": rows[0]["gpu_bytes"]}, merged
