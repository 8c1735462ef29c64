"""What culling, levels of detail and a thin frame gain, each against its target.

    python -m tests.benchmarks.forest [forest] [walls] [drive]

A software adapter draws fewer objects at a twelfth of each size, which shows that the benchmark
runs; the targets are for hardware. See also the benchmarks `visibility` and `batching`.
"""

import argparse
import math
import warnings
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import pygfx as gfx

import gpuexp as gx
from tests.benchmarks.kit import LAP, SAVINGS, isolate, print_passes, report

FULL_HD, ULTRA_HD = (1920, 1080), (3840, 2160)

# The field of balls is a sector that fills the view. Each wall stands across a part of it.
HALF_ANGLE, NEAREST, FARTHEST = math.radians(38), 8.0, 240.0
WALL_DISTANCES, WALL_SHARE, WALL_HEIGHT = (46.0, 30.0, 58.0, 38.0), 0.935, 9.0


def sized(size):
    return tuple(side // 12 for side in size) if gx.adapter_info().software else size


def measure(scene, arms, size, times, metric, **options):
    """The summary, with each arm's slowest trial and its most triangles."""
    trials = 32
    if gx.adapter_info().software:
        times, trials = times[:1], 2
    print(f"\nThe {scene.name} at {size[0]}x{size[1]}")
    results = gx.compare(
        scene, arms, size=size, times=times, trials=trials, progress=False, **options
    )
    print_passes(results)
    frames, table = results.frames, results.summary(metric)
    table["slowest_ms"] = frames.groupby(["arm", "trial"])[metric].median().groupby("arm").max()
    table["most_triangles"] = frames.groupby("arm").triangles.max()
    table = table.join(frames.groupby("arm")[["wall_ms", "gpu_ms"]].median())
    shown = ["median_ms", "slowest_ms", "speedup", "low", "high", "flip", "worst_flip"]
    shown += ["wall_ms", "gpu_ms", "most_triangles"]
    print(f"\n{metric}\n{table[shown].to_string()}")
    return table


def forest():
    software, size = gx.adapter_info().software, sized(FULL_HD)  # This starts wgpu, untimed.
    culled = [*SAVINGS, gx.Culling()]
    arms = {
        "full detail": culled,  # Culling leaves the picture as it is.
        "levels": [*culled, gx.Lod()],
        "levels, visibility": [*culled, gx.Lod(), gx.VisibilityBuffer()],
    }
    began = perf_counter()
    scene = gx.scenes.forest(2_000 if software else 1_000_000)
    made = perf_counter() - began
    if software:
        scene.shadow_size = 256
    with gx.Renderer(scene, arms["levels"], size=size) as renderer:
        renderer.draw()
        set_up = perf_counter() - began

    times = np.linspace(0, scene.duration, 16, endpoint=False)
    table = measure(scene, arms, size, times, "period_ms", in_flight=2)
    claim = f"set up in {set_up:.2f} s, of which making the scene is {made:.2f}; target 5"
    report(claim, set_up < 5)
    for arm, row in table[1:].iterrows():
        usual, least = 1000 / row.median_ms, 1000 / row.slowest_ms
        rate = f"{usual:.0f} frames a second, and {least:.0f} at the slowest of {len(times)} places"
        report(f"{arm}: {rate}; target 60", least >= 60)
        report(f"{arm}: flip is {row.flip:.4f}; target 0.03", row.flip <= 0.03)
    options = {"times": times[:1], "trials": 2} if software else {"times": times[::2], "trials": 16}
    # With no culling at all, a frame would be 300 million triangles.
    frustum = [gx.Culling(occlusion=False)]
    isolate(scene, gx.Culling(), "gpu_ms", in_place_of=frustum, size=size, **options)
    for technique in gx.Lod(), gx.VisibilityBuffer():
        isolate(scene, technique, "gpu_ms", size=size, **options)


def balls_among_walls(count):
    """The scene, and the share of the balls that have a wall between them and the eye."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(-HALF_ANGLE, HALF_ANGLE, count)
    distances = np.sqrt(rng.uniform(NEAREST**2, FARTHEST**2, count))
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, 3] = np.transpose(
        [distances * np.sin(angles), rng.uniform(0.1, 6, count), -distances * np.cos(angles)]
    )
    paint = gfx.MeshStandardMaterial(color="#d8703c", roughness=0.5)
    plaster = gfx.MeshStandardMaterial(color="#b8b4a8")
    ball = gfx.sphere_geometry(0.1, 12, 8)
    floor = gfx.Mesh(gfx.box_geometry(4 * FARTHEST, 0.01, 4 * FARTHEST), plaster)
    sun = gfx.DirectionalLight(intensity=2)
    sun.local.position = 1, 2, 1.5
    root = gfx.Scene().add(gx.Instances(ball, paint, matrices), floor, sun, gfx.AmbientLight())
    root.add(gfx.Background.from_color("#a8c8e8"))

    part, hidden = HALF_ANGLE / len(WALL_DISTANCES), np.zeros(count, bool)
    for index, distance in enumerate(WALL_DISTANCES):
        middle, half = (2 * index + 1) * part - HALF_ANGLE, WALL_SHARE * part
        wall = gfx.Mesh(gfx.box_geometry(2 * distance * math.tan(half), WALL_HEIGHT, 0.2), plaster)
        wall.local.position = (
            distance * math.sin(middle),
            WALL_HEIGHT / 2,
            -distance * math.cos(middle),
        )
        wall.local.euler_y = -middle
        root.add(wall)
        hidden |= (abs(angles - middle) < half) & (distances * np.cos(angles - middle) > distance)

    camera = gfx.PerspectiveCamera(64, 16 / 9, depth_range=(0.5, 4 * FARTHEST))

    def sway(time):
        camera.local.position = 0.2 * math.sin(time), 1.7, 0

    scene = gx.Scene(root, camera, animate=sway)
    scene.name = "walls"
    return scene, hidden.mean()


def walls():
    size, count = sized(FULL_HD), 2_000 if gx.adapter_info().software else 100_000
    scene, hidden = balls_among_walls(count)
    arms = {"batched": SAVINGS, "culled": [*SAVINGS, gx.Culling()]}
    speedup = measure(scene, arms, size, LAP, "gpu_ms").speedup["culled"]
    print(f"The walls hide {hidden:.1%} of {count:,} balls.")
    report(f"gpu_ms is {speedup:.2f} times lower; target 6", speedup >= 6)
    differing = sum(
        np.not_equal(*(gx.render(scene, each, size=size, time=time) for each in arms.values()))
        .any(axis=-1)
        .sum()
        for time in LAP
    )
    report(f"{differing} pixels differ in {len(LAP)} pictures; target 0", not differing)
    isolate(scene, gx.Culling(), "gpu_ms", size=size, times=LAP, trials=16)


@dataclass(frozen=True)
class RenderScale:
    """Draws a smaller frame, which the conversion to sRGB stretches."""

    scale: float

    def apply(self, frame):
        return frame.with_sampling([], scale=self.scale, mip_bias=math.log2(self.scale))


def drive():
    """The arm "thin" is judged. Those after it show what else would pay, and at what error."""
    scene = gx.scenes.drive(1024)
    if gx.adapter_info().software:
        scene.shadow_size = 256
    thin = [*SAVINGS, gx.VisibilityBuffer(), gx.ShadingRate("4x4")]
    arms = {
        "no technique": [],
        "coarse fog": [*SAVINGS, thin[-1]],
        "thin": thin,
        "thin, culled": [*thin, gx.Culling(), gx.Lod()],
        "thin, cached": [*thin, gx.ShadowCache()],
        "thin, at 0.7": [*thin, RenderScale(0.7)],
        "thin, upscaled": [*thin, gx.TemporalAA(0.5)],
    }
    row = measure(scene, arms, sized(ULTRA_HD), LAP, "wall_ms").loc["thin"]
    report(f"wall_ms is {row.speedup:.2f} times lower; target 3", row.speedup >= 3)
    report(f"flip is {row.flip:.4f}; target 0.02", row.flip <= 0.02)


def main():
    warnings.simplefilter("ignore")
    rows = {row.__name__: row for row in (forest, walls, drive)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", choices=[[], *rows])
    chosen = parser.parse_args().rows
    print(gx.adapter_info().name)
    for name, row in rows.items():  # The forest goes first, while no shader has been compiled.
        if name in chosen or not chosen:
            row()


if __name__ == "__main__":
    main()
