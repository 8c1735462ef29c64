"""What a visibility buffer saves of `gbuffer` and `lighting` on the drive, and its error.

    python -m tests.benchmarks.visibility

Both arms have batching, dedup, atlases and bundles. A software adapter draws at a twelfth of the
size, which shows that the benchmark runs; the target for speed is for hardware.
"""

import warnings

import gpuexp as gx
from tests.benchmarks.kit import LAP, isolate, print_gains, report
from tests.benchmarks.temporal import compare, summary


def main():
    warnings.simplefilter("ignore")
    print(gx.adapter_info().name)
    arms = {"visibility": [gx.VisibilityBuffer()]}
    results = compare(scene := gx.scenes.drive(), arms, (3840, 2160), LAP)
    gbuffer, lighting = summary(results, "gbuffer"), summary(results, "lighting")
    together = gbuffer.median_ms + lighting.median_ms
    speedup, flip = together["baseline"] / together["visibility"], gbuffer.flip["visibility"]
    report(f"gbuffer and lighting together are {speedup:.2f} times as fast; target 2", speedup >= 2)
    report(f"flip is {flip:.4f}; target 0.01", flip <= 0.01)
    print_gains(results, ["gpu_ms", "wall_ms"])
    if not gx.adapter_info().software:
        isolate(scene, gx.VisibilityBuffer(), "gbuffer", size=(3840, 2160), times=LAP, trials=16)


if __name__ == "__main__":
    main()
