"""Three ways to sum an array, timed against each other with no scene."""

from dataclasses import dataclass, field

import numpy as np

import gpuexp as gx

ARRAYS = """
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: atomic<u32>;
"""

ATOMIC = """
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&x) {
        atomicAdd(&total, x[id.x]);
    }
}"""

TREE = """
var<workgroup> sums: array<u32, 256>;

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(num_workgroups) groups: vec3u,
) {
    var sum = 0u;
    for (var index = id.x; index < arrayLength(&x); index += 256u * groups.x) {
        sum += x[index];
    }
    sums[lane] = sum;
    for (var half = 128u; half > 0u; half >>= 1u) {
        workgroupBarrier();
        if lane < half {
            sums[lane] += sums[lane + half];
        }
    }
    if lane == 0u {
        atomicAdd(&total, sums[0]);
    }
}"""


@dataclass(frozen=True)
class AtomicSum:
    """Every thread adds its element to the one total."""

    def apply(self, frame):
        return frame.add(gx.Compute("sum", [ARRAYS, ATOMIC], threads=frame.resources["x"].count))


@dataclass(frozen=True)
class TreeSum:
    """Each thread sums `per_thread` elements, and each workgroup folds its threads' sums."""

    per_thread: int = field(default=1, metadata={"range": (1, 256)})

    def apply(self, frame):
        threads = -(-frame.resources["x"].count // self.per_thread)
        return frame.add(gx.Compute("sum", [ARRAYS, TREE], threads=threads, zero_workgroup=False))


def numbers(count):
    x = np.random.default_rng(0).integers(0, 256, count, dtype="u4")
    return gx.Arrays(x=x, total=np.zeros(1, "u4"))


ARMS = {"atomic": [AtomicSum()], "tree": [TreeSum()], "strided tree": [TreeSum(per_thread=32)]}

if __name__ == "__main__":
    results = gx.compare(numbers(1 << 18 if gx.adapter_info().software else 1 << 23), ARMS)
    print(results)
    print({arm: int(outputs["total"][0]) for arm, outputs in results.outputs.items()})
