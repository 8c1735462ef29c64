"""The GPU time of a gx.Compute against the same dispatch in bare wgpu, and what compare reports.

python -m tests.benchmarks.compute
"""

import random
import sys

import numpy as np

import gpuexp as gx
from gpuexp._data import statistics
from gpuexp._engine.drivers.kernels import KernelRenderer
from gpuexp._engine.gpu.device import gpu

TARGET = 1.05
HEAD = """
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<{element}>;
{workgroup}
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {{
"""
STREAM = HEAD.format(element="u32", workgroup="") + "y[id.x] = 3u * x[id.x] + 1u; }"
TREE = (
    HEAD.format(element="atomic<u32>", workgroup="var<workgroup> sums: array<u32, 256>;")
    + """
    sums[lane] = x[id.x];
    for (var half = 128u; half > 0u; half >>= 1u) {
        workgroupBarrier();
        if lane < half { sums[lane] += sums[lane + half]; }
    }
    if lane == 0u { atomicAdd(&y[0], sums[0]); }
}"""
)
HISTOGRAM = (
    HEAD.format(element="atomic<u32>", workgroup="var<workgroup> bins: array<atomic<u32>, 256>;")
    + """
    // zero
    atomicAdd(&bins[x[id.x] & 255u], 1u);
    workgroupBarrier();
    atomicAdd(&y[lane], atomicLoad(&bins[lane]));
}"""
)
# Bare wgpu leaves workgroup memory as it finds it, so its kernel does what gpuexp adds.
ZERO = "atomicStore(&bins[lane], 0u); workgroupBarrier();"


class Bare:
    """Restores, dispatches and times as gpuexp does, with none of its code."""

    def __init__(self, wgsl, x, y, repeats):
        self.device = device = gpu().device
        self.repeats, self.groups = repeats, len(x) // 256
        usage = "STORAGE|COPY_SRC|COPY_DST"
        self.x, self.y, self.fresh = (
            device.create_buffer_with_data(data=each, usage=usage) for each in (x, y, y)
        )
        module = device.create_shader_module(code=wgsl.replace("// zero", ZERO))
        self.pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
        self.group = device.create_bind_group(
            layout=self.pipeline.get_bind_group_layout(0),
            entries=[
                {"binding": at, "resource": {"buffer": each}}
                for at, each in enumerate((self.x, self.y))
            ],
        )
        self.queries = device.create_query_set(type="timestamp", count=2 * repeats)
        self.resolved = device.create_buffer(size=16 * repeats, usage="QUERY_RESOLVE|COPY_SRC")

    def submit(self, repeats):
        encoder = self.device.create_command_encoder()
        for repeat in range(repeats):
            encoder.copy_buffer_to_buffer(self.fresh, 0, self.y, 0, self.y.size)
            stamps = {
                "query_set": self.queries,
                "beginning_of_pass_write_index": 2 * repeat,
                "end_of_pass_write_index": 2 * repeat + 1,
            }
            compute = encoder.begin_compute_pass(timestamp_writes=stamps)
            compute.set_pipeline(self.pipeline)
            compute.set_bind_group(0, self.group)
            if gpu().info.software:  # Mesa 22 writes the begin stamp after the first dispatch.
                compute.dispatch_workgroups(0)
            compute.dispatch_workgroups(self.groups)
            compute.end()
        self.device.queue.submit([encoder.finish()])
        gpu().wait()

    def gpu_ms(self):
        self.submit(1)
        self.submit(self.repeats)
        encoder = self.device.create_command_encoder()
        encoder.resolve_query_set(self.queries, 0, 2 * self.repeats, self.resolved, 0)
        self.device.queue.submit([encoder.finish()])
        ticks = np.frombuffer(self.device.queue.read_buffer(self.resolved), np.uint64)
        return (ticks[1::2] - ticks[::2]).mean() * gpu().tick_ns / 1e6

    def output(self):
        return np.frombuffer(self.device.queue.read_buffer(self.y), np.uint32)


def against_bare(wgsl, x, expected, rounds):
    """Each side's time in each trial. Both are made anew each round, as memory's place matters."""
    y, times = np.zeros_like(expected), {"bare": [], "gpuexp": []}
    arrays, compute = gx.Arrays(x=x, y=y), gx.Compute("kernel", wgsl, threads=len(x))
    for _ in range(rounds):
        with KernelRenderer(arrays, [compute], cold=False) as ours:
            bare = Bare(wgsl, x, y, ours.calibrate(0))
            sides = {"bare": bare.gpu_ms, "gpuexp": lambda ours=ours: ours.draw()["gpu_ms"]}
            bare.gpu_ms()
            for _ in range(8):
                for side in random.sample(list(sides), 2):
                    times[side].append(sides[side]())
            assert (ours.read("y") == expected).all() and (bare.output() == expected).all()
    return np.array(times["bare"]), np.array(times["gpuexp"])


def main():
    info = gpu().info
    print(f"{info.name}, {info.driver}")
    if not info.timestamps:
        sys.exit(info.timestamp_note)
    count, rounds = (1 << 13, 1) if info.software else (65_280 * 256, 4)
    x = np.random.default_rng(0).integers(0, 1 << 20, count, np.uint32)
    cases = {
        "stream": (STREAM, x, 3 * x + 1),
        "tree reduction": (TREE, x, x.sum(dtype="u4", keepdims=True)),
        "histogram": (HISTOGRAM, x, np.bincount(x & 255, minlength=256).astype("u4")),
        "short stream": (STREAM, x[:4096], 3 * x[:4096] + 1),
    }
    print(f"{'kernel':16}{'values':>11}{'bare ms':>10}{'Compute ms':>12}  ratio (95% interval)")
    missed = False
    for name, (wgsl, values, expected) in cases.items():
        bare, ours = against_bare(wgsl, values, expected, rounds)
        ratio, low, high = statistics.paired(ours, bare).ratio()
        verdict = "met" if high <= TARGET else "MISSED" if low > TARGET else "too noisy to tell"
        missed |= low > TARGET
        print(
            f"{name:16}{len(values):11,}{np.median(bare):10.4f}{np.median(ours):12.4f}  "
            f"{ratio:.3f} ({low:.3f} to {high:.3f}); at most {TARGET}: {verdict}"
        )

    small = x[: 1 << (10 if info.software else 18)]
    arrays = gx.Arrays(x=small, y=np.zeros_like(small))
    arms = {name: [gx.Compute("kernel", STREAM, threads=len(small))] for name in ("a", "twin")}
    for cache in ("warm", "cold"):
        results = gx.compare(arrays, arms, cache=cache, progress=False, budget=1)
        print(f"\n{results}\nWall time: {results.summary('wall_ms')['median_ms']['a']:.4f} ms")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
