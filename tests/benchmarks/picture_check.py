"""The seconds that comparing pictures adds for each arm.

    python -m tests.benchmarks.picture_check

That covers drawing the arm's frames, FLIP, flicker, the clip, and reading its pictures and maps
back. One arm's work on the CPU overlaps another's on the GPU, so an arm cannot be timed by itself.
The whole check is timed with a baseline and one such arm, and again with three.
"""

import statistics
import warnings
from time import perf_counter

import pandas as pd

import gpuexp as gx
from gpuexp._data.flip import flip_map
from gpuexp._data.run import picture_columns
from gpuexp._engine.gpu.device import adapter_info
from gpuexp._measure.image_error.check import PictureCheck
from gpuexp._measure.options import Options
from gpuexp._measure.targets.lineup import Lineup

MAX_SECONDS = 0.6
REPEATS = 3


def timed(targets, duration):
    check, began = PictureCheck(None), perf_counter()
    for _ in check.steps(targets, duration):
        pass
    return perf_counter() - began, check


def measure(scene, name, techniques, size):
    arms = {"baseline": gx.Arm()} | dict.fromkeys([name, *"ab"], gx.Arm(techniques))
    three = {target.name: target for target in Lineup(scene, arms, Options(size))}
    for target in three.values():
        target.build(0)
    one = {arm: three[arm] for arm in ("baseline", name)}
    timed(three, 0)  # Compiles the shaders.
    seconds, added = [], []
    for _ in range(REPEATS):
        with_one, check = timed(one, scene.duration)
        seconds.append(with_one)
        added.append((timed(three, scene.duration)[0] - with_one) / 2)
    for target in three.values():
        target.close()

    errors, worst = pd.DataFrame(check.errors), check.pictures().worst_of(name).images
    row, each = picture_columns(errors[errors["arm"] == name]), statistics.median(added)
    print(
        f"{scene.name:8}{name:10}{row['frames_compared']:7}{statistics.median(seconds):10.2f}"
        f"{each:10.2f}{row['flip']:11.4f}{row['worst_flip']:8.4f}"
        f"{flip_map(worst['baseline'], worst[name]).mean():8.4f}{row['flicker']:9.5f}"
    )
    return each


def main():
    warnings.simplefilter("ignore")
    adapter = adapter_info()
    size = (96, 54) if adapter.software else (1920, 1080)
    city = gx.scenes.city(100, 8) if adapter.software else gx.scenes.city(2_000, 64)
    drive = gx.scenes.drive(steps=4) if adapter.software else gx.scenes.drive()
    if adapter.software:
        city.shadow_size = drive.shadow_size = 128
    print(f"{adapter.name} at {size[0]}x{size[1]}. Times are in seconds, and medians of {REPEATS}.")
    print('"two arms" is the whole check, the baseline\'s part too; "each more" is an arm\'s part.')
    print('"NumPy" is the worst frame\'s FLIP again, from the CPU.')
    print(f"{'':19}frames  two arms each more  mean FLIP   worst   NumPy  flicker")
    totals = {}
    for scene, coarse in (
        (city, gx.ShadingRate("2x2", passes="lighting")),
        (drive, gx.ShadingRate("4x4")),
    ):
        for name, techniques in (("lossless", [gx.Bundles()]), ("lossy", [gx.Batching(), coarse])):
            totals[f"{scene.name}, {name}"] = measure(scene, name, techniques, size)
    if not adapter.software:
        for name, seconds in totals.items():
            verdict = "met" if seconds <= MAX_SECONDS else "MISSED"
            print(f"{verdict:8}{name} adds {seconds:.2f} s; target {MAX_SECONDS:g}")


if __name__ == "__main__":
    main()
