"""What the techniques over time save or cost, and what they do to the picture and its flicker.

    python -m tests.benchmarks.temporal [city] [drive] [reuse]

Every arm has the other savings on. A software adapter draws at a twelfth of each size, which shows
that the benchmark runs; the targets are for hardware.
"""

import gpuexp as gx
from tests.benchmarks.kit import LAP, SAVINGS, print_passes, report, run_rows


def compare(scene, arms, size, times, reference=None):
    if gx.adapter_info().software:
        size, scene.shadow_size, times = (size[0] // 12, size[1] // 12), 256, times[:1]
    print(f"\nThe {scene.name} at {size[0]}x{size[1]}")
    arms = {name: [*SAVINGS, *more] for name, more in ({"baseline": []} | arms).items()}
    options = {"reference": [*SAVINGS, reference]} if reference else {}
    results = gx.compare(scene, arms, size=size, times=times, trials=8, progress=False, **options)
    print_passes(results)
    return results


def summary(results, metric):
    table = results.summary(metric)
    print(table[["median_ms", "speedup", "low", "high", "flip", "flicker"]].to_string())
    return table


def city():
    arms = {"taa": [gx.TemporalAA()]}
    results = compare(gx.scenes.city(), arms, (1920, 1080), [10.0, 50.0, 90.0], gx.Supersample(4))
    table = summary(results, "gpu_ms")
    for column in ("flip", "flicker"):
        share = table[column]["taa"] / table[column]["baseline"]
        report(f"{column} is {share:.2f} of the baseline's; target 0.5", share <= 0.5)
    cost = table.median_ms["baseline"] * (1 / table.speedup["taa"] - 1)
    report(f"it costs {cost:.2f} ms, motion vectors included; target 0.5", cost <= 0.5)


def drive():
    arms = {"taa": [gx.TemporalAA(0.5)]}
    results = compare(gx.scenes.drive(), arms, (3840, 2160), LAP, gx.Supersample(4))
    table = summary(results, "gpu_ms")
    speedup, share = table.speedup["taa"], table.flip["taa"] / table.flip["baseline"]
    report(f"gpu_ms is {1 / speedup:.2f} of the baseline's; target 0.5", speedup >= 2)
    report(f"flip is {share:.2f} of the baseline's; target 1.25", share <= 1.25)


def reuse():
    arms = {"4x4": [gx.ShadingRate("4x4")], "reuse": [gx.ShadingRate("4x4", reuse=True)]}
    table = summary(compare(gx.scenes.drive(1024), arms, (3840, 2160), LAP), "volumetrics")
    saved, flip = 1 - 1 / table.speedup["reuse"], table.flip["reuse"]
    report(f"{saved:.1%} of volumetrics is saved; target 87%", saved >= 0.87)
    report(f"flip is {flip:.4f}; target 0.003", flip <= 0.003)
    share = table.flicker["reuse"] / table.flicker["4x4"]
    report(f"flicker is {share:.2f} of that without reuse; target under 1", share < 1)


if __name__ == "__main__":
    run_rows(city, drive, reuse)
