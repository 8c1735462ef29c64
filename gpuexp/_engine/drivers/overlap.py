"""Draws frames as an engine does: the CPU makes the next while the GPU draws the last."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from time import perf_counter

from ..gpu.device import gpu
from ..gpu.timer import StampRing
from ..gpu.waiting import interrupts_held
from ..graph.sampling import FRAMES_A_SECOND
from ..renderer import Renderer
from ..runtime.timing import Row

MAX_IN_FLIGHT = 8
_OUTSIDE = 2  # Frames that fill and empty the queue.

Wait = Callable[[], None]  # Returns once a frame is done.


@dataclass(frozen=True)
class Window:
    """Some frames in a row, and the seconds that they took."""

    frames: range  # Those that the GPU drew in it. The CPU is one frame ahead.
    seconds: float
    waiting: float


def frames_a_window(in_flight: int) -> int:
    """Enough for the queue to fill, and to hold a cost that comes every second or fourth frame."""
    return 4 * (in_flight - 1)


def pace(submit: Callable[[int], Wait], in_flight: int, windows: int) -> list[Window]:
    """Starts each frame once fewer than `in_flight` are unfinished.

    A window begins and ends where one frame is submitted and the one before it is done. The queue
    is then as full at one end as at the other, so neither filling nor emptying it counts.
    """
    length, waiting = frames_a_window(in_flight), 0.0
    unfinished: deque[Wait] = deque()
    edges = []
    for index in range(windows * length + _OUTSIDE):
        unfinished.append(submit(index))
        is_edge, began = index % length == 1, perf_counter()
        while len(unfinished) > (1 if is_edge else in_flight - 1):
            unfinished.popleft()()
        now = perf_counter()
        waiting += now - began
        if is_edge:
            edges.append((index, now, waiting))
    return [
        Window(range(first, last), end - start, after - before)
        for (first, start, before), (last, end, after) in pairwise(edges)
    ]


def periods(renderer: Renderer, time: float, in_flight: int, windows: int) -> list[Row]:
    """A frame's mean times in each window. The first frame is at `time`, which should follow on
    from the renderer's last draw: no history is warmed up, as none is in an engine."""
    frames = windows * frames_a_window(in_flight) + _OUTSIDE
    ring = StampRing(frames * renderer.frame.sampling.repeats)
    firsts = []  # Each frame's first pair of stamps.

    def submit(index: int) -> Wait:
        firsts.append(ring.taken)
        renderer._submit(time + index / FRAMES_A_SECOND, ring)
        return gpu().fence().wait

    began = perf_counter()
    try:
        found = pace(submit, in_flight, windows)
    finally:
        with interrupts_held():
            gpu().wait()
    on_gpu = ring.durations((perf_counter() - began) * 1000)
    rows = []
    for window in found:
        count, stamped = (
            len(window.frames),
            on_gpu[firsts[window.frames.start] : firsts[window.frames.stop]],
        )
        rows.append(
            {
                "period_ms": window.seconds * 1000 / count,
                "period_cpu_ms": (window.seconds - window.waiting) * 1000 / count,
                "period_gpu_ms": float(stamped.sum()) / count if len(stamped) else math.nan,
            }
        )
    return rows
