"""A renderer for timing kernels on `Arrays`, which keeps restoring them out of every time."""

import math
from collections.abc import Iterable
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError
from ..gpu.counters import Counters
from ..gpu.device import gpu
from ..gpu.waiting import interrupts_held
from ..graph.frame import Technique
from ..ir.resources import Resource, TransientBuffer
from ..renderer import Renderer
from ..runtime.analysis import Traffic, traffic_of
from ..runtime.inspection import _shaped
from ..scene.arrays import Arrays

_GPU_MS_WANTED = 0.5  # Of all repeats together: 500 steps of a clock that counts microseconds.
_MAX_REPEATS = 64
_MAX_BATCH_MS = 50  # With the restores, which can cost far more than the kernel.
_TRIAL_REPEATS = 4


class KernelRenderer(Renderer):
    """A draw runs the kernels once for `wall_ms` and the counters, then `repeats` times for the
    GPU's times. Until `repeats` is set, it runs them only once."""

    def __init__(self, arrays: Arrays, techniques: Iterable[Technique], *, cold: bool) -> None:
        super().__init__(arrays, techniques)
        self._arrays, self._cold, self._timed = arrays, cold, False
        self.repeats = 0

    def draw(self, time: float = 0.0) -> dict[str, Any]:
        row = self._run_once(time)
        if self.repeats:
            assert self._drawn
            counted = Counters()  # on the GPU, as an indirect draw's triangles are
            with interrupts_held():
                row["gpu_ms"], self._passes = self._drawn.repeat(
                    self.repeats, counted, cold=self._cold
                )
            row["triangles"] += counted.triangles
        return row | {"repeats": self.repeats}

    def _draw_untimed(self, time: float) -> None:
        self._run_once(time)

    def _run_once(self, time: float) -> dict[str, Any]:
        executor = self._prepare(time)
        if self.frame.history or self.frame.sampling.repeats > 1:
            raise ArgumentError(
                "kernels are timed one run at a time, so their frame cannot have a history or "
                "several samples; use keep=True or gx.previous, or compare them in a scene"
            )
        with interrupts_held():
            executor.restore(cold=self._cold)
            gpu().wait()
        return super().draw(time)

    def calibrate(self, time: float) -> int:
        """Sets `repeats` to as many as it takes to time the kernels."""
        self.repeats = 0
        if not gpu().info.timestamps:
            return 0
        self.repeats, gpu_ms, batch_ms = 1, math.inf, math.inf
        for _ in range(2):  # A first run is slow, and a stall would leave too few repeats.
            began = perf_counter()
            measured = self.draw(time)["gpu_ms"]
            batch_ms = min(batch_ms, (perf_counter() - began) * 1000 / (self.repeats + 1))
            gpu_ms = min(gpu_ms, measured if measured > 0 else 0)
            self.repeats = min(repeats_for(gpu_ms, batch_ms), _TRIAL_REPEATS)
        self.repeats = repeats_for(gpu_ms, batch_ms)
        return self.repeats

    def traffic(self) -> Traffic:
        assert self._published
        return traffic_of(self._published.plan, self._arrays._names)

    def levels(self, name: str) -> list[NDArray[Any]]:
        """One of the arrays as the last draw left it, by mip level, even if no kernel uses it."""
        assert self._drawn
        made = self._drawn.resource(name)
        resource = made or self.frame.declared[name]
        mips = 1 if isinstance(resource, TransientBuffer) else resource.mips
        return [
            self.read(name, mip=mip) if made or resource.start.data else _zeros(resource, mip)
            for mip in range(mips)
        ]


def repeats_for(gpu_ms: float, batch_ms: float) -> int:
    """`batch_ms` is what one repeat costs in all."""
    wanted = math.ceil(_GPU_MS_WANTED / gpu_ms) if gpu_ms else _MAX_REPEATS
    return max(min(wanted, _MAX_REPEATS, int(_MAX_BATCH_MS / batch_ms)), 1)


def _zeros(resource: Resource, mip: int) -> NDArray[Any]:
    if isinstance(resource, TransientBuffer):
        return np.zeros(resource.shape, resource.dtype)
    width, height, layers = resource.extent(mip)
    shape = layers * resource.samples, height, width, resource.format.channels
    return _shaped(np.zeros(shape, resource.format.dtype), resource)
