"""What `UniformDedup` and `TaskAtlas` save on the card scenes, and how true the blur is.

python -m tests.benchmarks.cards
"""

import operator
from time import perf_counter

import numpy as np
from scipy.ndimage import gaussian_filter

import gpuexp as gx
from gpuexp._gpu.device import adapter_info

EVERYTHING = [gx.TaskAtlas(), gx.UniformDedup(), gx.Bundles()]
BOUNDS = {"at most": operator.le, "at least": operator.ge}


def report(name, figure, bound=None, target=None):
    verdict = "" if not bound or BOUNDS[bound](figure, target) else "  missed"
    goal = f"{bound} {target}" if bound else ""
    print(f"  {name:46}{figure:10.4g}  {goal}{verdict}".rstrip())


def compared(scene, techniques, size, trials):
    """The median frame of each arm, with the speed-up in cpu_ms and the largest pixel error."""
    arms = {"baseline": [], "technique": techniques}
    results = gx.compare(scene, arms, size=size, metric="cpu_ms", trials=trials, progress=False)
    medians = results.frames.groupby("arm", observed=True).median(numeric_only=True)
    for arm, row in medians.iterrows():
        names = ("cpu_ms", "gpu_ms", "wall_ms", "render_passes", "draws", "uniform_uploads")
        print(f"  {arm:10}", ", ".join(f"{name} {row[name]:.5g}" for name in names))
    error = np.abs(results.images["baseline"].astype(int) - results.images["technique"]).max()
    report("largest difference from the baseline, of 255", error, "at most", 2)
    frames = results.frames[results.frames["arm"] == "technique"]
    return frames, results.summary("cpu_ms").loc["technique", "speedup"]


def first_uploads(count):
    border = gx.Border(2, "#fff")
    row = [gx.Card(20 * i, 0, 18, 30, fill="#48f", radius=4, border=border) for i in range(count)]
    with gx.Renderer(gx.Scene(gx.Card(children=row)), [gx.UniformDedup()], size=(1000, 32)) as one:
        return one.draw()["uniform_uploads"]


def fifty_cards(size):
    print(f"50 cards, UniformDedup, {size[0]}x{size[1]}")
    frames, speedup = compared(gx.scenes.cards(50), [gx.UniformDedup()], size, trials=30)
    report("uploads in a steady frame", frames["uniform_uploads"].median(), "at most", 5)
    report("cpu_ms, times lower", speedup, "at least", 3)
    report(
        "first uploads of a row of 50 equal cards", first_uploads(50), "at most", first_uploads(1)
    )


def two_hundred_panels(size):
    print(f"200 panels, TaskAtlas, {size[0]}x{size[1]}")
    frames, speedup = compared(gx.scenes.panels(200), [gx.TaskAtlas()], size, trials=5)
    report("render passes", frames["render_passes"].max(), "at most", 12)
    report("cpu_ms, times lower", speedup, "at least", 10)


def five_thousand_cards(software):
    size, frames = (1920, 1080), 4 if software else 240
    print("5,000 cards, both techniques and bundles, 1920x1080")
    scene = gx.scenes.cards(5_000)
    with gx.Renderer(scene, EVERYTHING, size=size) as renderer:
        report("first frame, ms", renderer.draw()["wall_ms"])
        began = perf_counter()
        rows = [renderer.draw((1 + frame) / 60) for frame in range(frames)]
        rate = frames / (perf_counter() - began)
        image = renderer.image()
    for name in ("sync_ms", "cpu_ms", "gpu_ms", "wall_ms"):
        report(name, np.median([row[name] for row in rows]))
    report("wall_ms, 99th percentile", np.percentile([row["wall_ms"] for row in rows], 99))
    report("frames a second", rate, *(() if software else ("at least", 60)))
    error = np.abs(gx.render(scene, size=size, time=frames / 60).astype(int) - image).max()
    report("largest difference from the baseline, of 255", error, "at most", 2)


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
    report("largest error against SciPy, sigma 0.5 to 256", np.max(errors), "at most", 0.04)

    # The white cards are hidden by their opacity, but are drawn and packed all the same.
    pack = [gx.Card(fill="#fff", blur=256, opacity=0) for _ in range(8)]
    pack.insert(4, gx.Card(fill="#000", blur=256))
    image = gx.render(gx.Scene(gx.Card(fill="#000", children=pack)), [gx.TaskAtlas()], size=size)
    report("brightest pixel of a black card among white", image[..., :3].max(), "at most", 0)


def main():
    adapter = adapter_info()
    print(f"{adapter.name}, {adapter.driver}")
    size = (640, 360) if adapter.software else (1280, 720)
    fifty_cards(size)
    two_hundred_panels(size)
    five_thousand_cards(adapter.software)
    blurs()


if __name__ == "__main__":
    main()
