"""How fast a large card scene runs with every saving on, and how true the blur is.

    python -m tests.benchmarks.cards

What each technique adds is measured by `gpuexp run uniform-dedup` and `gpuexp run task-atlas`.
"""

from time import perf_counter

import numpy as np
from scipy.ndimage import gaussian_filter

import gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info

EVERYTHING = [gx.TaskAtlas(), gx.UniformDedup(packed=True), gx.Bundles()]


def report(name, figure):
    print(f"  {name:46}{figure:10.4g}")


def five_thousand_cards(software):
    size, frames = (1920, 1080), 4 if software else 240
    print(f"5,000 cards at 1920x1080 with the atlas, packed dedup and bundles; {frames} frames")
    scene = gx.scenes.cards(5_000)
    with gx.Renderer(scene, EVERYTHING, size=size) as renderer:
        report("first frame, ms", renderer.draw()["wall_ms"])
        began = perf_counter()
        rows = [renderer.draw((1 + frame) / 60) for frame in range(frames)]
        rate = frames / (perf_counter() - began)
        image = renderer.image()
    for name in ("sync_ms", "cpu_ms", "gpu_ms", "wall_ms"):
        report(f"{name}, median", np.median([row[name] for row in rows]))
    report("wall_ms, 99th percentile", np.percentile([row["wall_ms"] for row in rows], 99))
    report("frames a second", rate)
    error = np.abs(gx.render(scene, size=size, time=frames / 60).astype(int) - image).max()
    report("largest difference from the baseline, of 255", error)


def blurs():
    print("Blur, TaskAtlas")
    size, errors = (384, 256), []
    bars = [gx.Card(30 * i, 7 * i, 17, 90, fill=(1, i % 2, i / 7)) for i in range(8)]
    group = gx.Card(70, 50, 240, 150, children=bars)
    scene = gx.Scene(gx.Card(fill="#000", children=[group]))
    sharp = gx.render(scene, size=size)[..., :3] / 255
    for sigma in (0.5, 1, 2, 5, 12, 13, 24, 40, 100, 256):
        group.blur = sigma
        blurred = gx.render(scene, [gx.TaskAtlas()], size=size)[..., :3] / 255
        errors.append(np.abs(blurred - gaussian_filter(sharp, (sigma, sigma, 0), mode="constant")))
    report("largest error against SciPy, sigma 0.5 to 256", np.max(errors))

    # The white cards are hidden by their opacity, but are drawn and packed all the same.
    pack = [gx.Card(fill="#fff", blur=256, opacity=0) for _ in range(8)]
    pack.insert(4, gx.Card(fill="#000", blur=256))
    image = gx.render(gx.Scene(gx.Card(fill="#000", children=pack)), [gx.TaskAtlas()], size=size)
    report("brightest pixel of a black card among white", image[..., :3].max())


def main():
    adapter = adapter_info()
    print(f"{adapter.name}, {adapter.driver}")
    five_thousand_cards(adapter.software)
    blurs()


if __name__ == "__main__":
    main()
