"""The seconds that comparing pictures adds for each arm.

    python -m tests.benchmarks.picture_check

Each arm is checked against the baseline. Its time is that of its own steps: drawing its frames,
comparing them on the GPU, flicker, FLIP, the clip, and reading its pictures and maps back.
The baseline's is paid once, however many arms there are.
"""

import warnings
from collections import Counter
from time import perf_counter

import pandas as pd

import gpuexp as gx
from gpuexp._gpu.device import adapter_info
from gpuexp._measure.image_error.check import PictureCheck
from gpuexp._results.flip import flip_map
from gpuexp._results.picture_summary import picture_columns

MOST_SECONDS = 0.6


class Timed(gx.Renderer):
    drawing = 0.0

    def draw(self, time):
        began = perf_counter()
        row = super().draw(time)
        self.drawing += perf_counter() - began
        return row


def measure(scene, arms, size):
    renderers = {arm: Timed(scene, techniques, size=size) for arm, techniques in arms.items()}
    for _ in PictureCheck(None).steps(renderers, 0):  # Compiles the shaders.
        pass
    for renderer in renderers.values():
        renderer.drawing = 0.0
    check, spent = PictureCheck(None), Counter()
    last, began = None, perf_counter()
    for _, status in check.steps(renderers, scene.duration):
        spent[last] += perf_counter() - began
        last, began = status, perf_counter()
    spent[last] += perf_counter() - began

    errors, pictures = pd.DataFrame(check.errors), check.pictures()
    for arm, renderer in renderers.items():
        row = picture_columns(errors[errors["arm"] == arm])
        settling, checking, filming, reading = (
            spent[f"{verb} the picture of {arm}"]
            for verb in ("Settling", "Checking", "Filming", "Reading")
        )
        checking += settling + filming
        worst = pictures.worst_of(arm).images
        again = flip_map(worst["baseline"], worst[arm]).mean()
        print(
            f"{scene.name:8}{arm:10}{row['frames_compared']:7}{renderer.drawing:9.2f}"
            f"{checking - renderer.drawing:11.2f}{reading:7.2f}{checking + reading:7.2f}"
            f"{row['flip']:11.4f}{row['worst_flip']:8.4f}{again:8.4f}"
            f"{row['flicker']:9.5f}{filming:9.2f}"
        )
        if arm != "baseline":
            yield f"{scene.name}, {arm}", checking + reading
        renderer.close()


def main():
    warnings.simplefilter("ignore")
    adapter = adapter_info()
    size = (96, 54) if adapter.software else (1920, 1080)
    city = gx.scenes.city(100, 8) if adapter.software else gx.scenes.city(2_000, 64)
    drive = gx.scenes.drive(steps=4) if adapter.software else gx.scenes.drive()
    if adapter.software:
        city.shadow_size = drive.shadow_size = 128
    print(f"{adapter.name} at {size[0]}x{size[1]}. Times are in seconds.")
    print('"NumPy" is the worst frame\'s FLIP again, from the CPU.')
    print('"filming" is the part of drawing and comparing that goes to the clip.')
    headings = (
        "frames  drawing  comparing   read    all  mean FLIP   worst   NumPy  flicker  filming"
    )
    print(f"{'':19}{headings}")
    totals = {}
    for scene, coarse in (
        (city, gx.ShadingRate("2x2", passes="lighting")),
        (drive, gx.ShadingRate("4x4")),
    ):
        arms = {"baseline": [], "lossless": [gx.Bundles()], "lossy": [gx.Batching(), coarse]}
        totals |= dict(measure(scene, arms, size))
    if not adapter.software:
        for name, seconds in totals.items():
            verdict = "met" if seconds <= MOST_SECONDS else "MISSED"
            print(f"{verdict:8}{name} adds {seconds:.2f} s; target {MOST_SECONDS:g}")


if __name__ == "__main__":
    main()
