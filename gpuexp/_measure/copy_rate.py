"""How fast this adapter copies a buffer in a compute shader: the mark for a kernel's GB/s."""

import math
import statistics
from functools import cache

from .._data.kernels import CopyRate, CopyRates
from .._engine.drivers.kernels import KernelRenderer
from .._engine.gpu.device import forget_with_device, gpu
from .._engine.graph.buffer import Buffer
from .._engine.graph.compute import Compute
from .._engine.scene.arrays import Arrays

_LARGE_BYTES = 256 << 20  # Read and written together, so each buffer is within WebGPU's limit.
_LARGE_SOFTWARE_BYTES = 4 << 20
_RUNS = 5
_WGSL = """
@group(0) @binding(0) var<storage> source: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> copy: array<vec4u>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&source) { copy[id.x] = source[id.x]; }
}
"""


def copy_rates(moved: int, *, cold: bool) -> CopyRates | None:
    """Measure a copy of about `moved` bytes, and one of many. None with no timestamps."""
    if not gpu().info.timestamps:
        return None
    large = _LARGE_SOFTWARE_BYTES if gpu().info.software else _LARGE_BYTES
    comparable = min(1 << round(math.log2(max(moved, 32))), large)
    rates = [CopyRate(size, _rate(size, cold)) for size in (comparable, large)]
    return CopyRates(*rates) if all(each.gb_per_s > 0 for each in rates) else None


@cache
def _rate(moved: int, cold: bool) -> float:
    count = moved // 32
    arrays = Arrays(
        **{name: Buffer(name, dtype="4u4", count=count, clear=False) for name in ("source", "copy")}
    )
    with KernelRenderer(arrays, [Compute("copy", _WGSL, threads=count)], cold=cold) as renderer:
        renderer.calibrate(0)
        times = [ms for _ in range(_RUNS) if (ms := renderer.draw()["gpu_ms"]) > 0]
    return moved / statistics.median(times) / 1e6 if times else math.nan


forget_with_device(_rate.cache_clear)
