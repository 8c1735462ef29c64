"""Forward against deferred shading, and the kinds of anti-aliasing against each other.

    python -m tests.benchmarks.forward [shading] [antialiasing]

Every arm has the other savings on, culling and light lists too. A software adapter draws small
scenes at a twelfth of the size, which shows only that the benchmark runs.
"""

import gpuexp as gx
from examples.depth_prepass import DepthPrepass
from examples.fxaa import Fxaa
from tests.benchmarks.kit import LAP, SAVINGS, print_passes, report, run_rows

SHARED = [*SAVINGS, gx.Culling(), gx.ClusteredLights()]
ORBIT = [10.0, 50.0, 90.0]


def compare(scene, arms, times, **options):
    size, trials = (1920, 1080), 8
    if gx.adapter_info().software:
        size, scene.shadow_size, times, trials = (160, 90), 256, times[:1], 1
    print(f"\nThe {scene.name} at {size[0]}x{size[1]}")
    arms = {name: [*SHARED, *more] for name, more in arms.items()}
    options |= {"size": size, "times": times, "trials": trials, "progress": False}
    results = gx.compare(scene, arms, **options)
    print_passes(results)
    table = results.summary("gpu_ms")
    columns = ["median_ms", "speedup", "low", "high", "flip", "flicker", "max_error"]
    print(table[columns].to_string())
    return table


def city(**options):
    small = {"objects": 60, "materials": 8} if gx.adapter_info().software else {}
    return gx.scenes.city(**small, **options)


def shading():
    arms = {
        "deferred": [],
        "forward": [gx.Forward()],
        "deferred, pre-pass": [DepthPrepass()],
        "forward, pre-pass": [gx.Forward(), DepthPrepass()],
    }
    for scene, times in ((city(), ORBIT), (city(night=True), ORBIT), (gx.scenes.drive(), LAP)):
        flip = compare(scene, arms, times).flip["forward"]
        report(f"forward's flip against deferred is {flip:.5f}; target 0.002", flip <= 0.002)


def antialiasing():
    arms = {"none": [], "fxaa": [Fxaa()], "msaa": [gx.Msaa()], "temporal": [gx.TemporalAA()]}
    for scene, times in ((city(), ORBIT), (gx.scenes.drive(), LAP)):
        table = compare(scene, arms, times, reference=[*SHARED, gx.Supersample(4)])
        share = table.flip["msaa"] / table.flip["none"]
        report(f"msaa's flip is {share:.2f} of that with none; target under 1", share < 1)


if __name__ == "__main__":
    run_rows(shading, antialiasing)
