"""What clustering the lights and caching the shadows save.

    python -m tests.benchmarks.lights [clustered] [moving] [cache] [reading]

Every arm has batching, dedup, atlases and bundles. A software adapter draws at a twelfth of each
size, with fewer lights and objects, which shows that the benchmark runs; the targets are for
hardware. `reading` is the CPU's part alone, at full size on any adapter.
"""

from time import perf_counter

import numpy as np
import pygfx as gfx

import gpuexp as gx
from tests.benchmarks.kit import SAVINGS, compare_pair, isolate, report, run_rows

SOFTWARE = gx.adapter_info().software
SIZE = (160, 90) if SOFTWARE else (1920, 1080)
OPTIONS = {"size": SIZE, "trials": 3 if SOFTWARE else 24}
REACHING = 10  # lights, at each pixel
SIDE = 400.0  # of the floor


def lit_floor(count, *, moving=False):
    """A floor under lights that each circle a place of their own, which is in view."""
    rng = np.random.default_rng(0)
    camera = gfx.PerspectiveCamera(50, depth_range=(1, 1000))
    camera.local.position = 0, 85, 60
    camera.look_at((0, 0, 12))
    camera.set_view_size(*SIZE)
    places = np.insert((rng.random((20 * count, 2)) - 0.5) * SIDE, 1, 0, axis=1)
    clip = np.insert(places, 3, 1, axis=1) @ camera.camera_matrix.T
    in_view = (np.abs(clip[:, :2]) < clip[:, 3:]).all(axis=1)
    radius = np.sqrt(REACHING * SIDE**2 * in_view.mean() / count / np.pi)
    homes = (places[in_view][:count] + np.array([0, radius / 3, 0])).astype("f4")
    phases = rng.uniform(0, 2 * np.pi, count).astype("f4")
    geometry = gfx.Geometry(positions=homes.copy(), colors=rng.random((count, 3), "f4"))
    reach = np.hypot(radius, radius / 3)
    light = gfx.PointLight(intensity=radius**2 / 3, distance=reach, decay=2, geometry=geometry)
    floor = gfx.Mesh(gfx.box_geometry(SIDE, 1, SIDE), gfx.MeshStandardMaterial(roughness=0.5))
    floor.local.y = -0.5

    def animate(time):
        positions, angles = geometry.positions.data, phases + np.float32(time)
        positions[:, 0] = homes[:, 0] + np.float32(radius / 2) * np.cos(angles)
        positions[:, 2] = homes[:, 2] + np.float32(radius / 2) * np.sin(angles)

    return gx.Scene(gfx.Scene().add(floor, light), camera, animate=animate if moving else None)


def lights_reaching(scene):
    """The mean over a coarse grid of the picture's pixels."""
    with gx.Renderer(scene, [gx.ClusteredLights()], size=(32, 18)) as renderer:
        renderer.draw()
        points, lights = renderer.read("position").reshape(-1, 3), renderer.read("lights")
    spans = (np.linalg.norm(lights["position"] - each, axis=1) for each in points)
    return np.mean([(each < lights["reach"]).sum() for each in spans])


def compare(scene, technique, metric):
    arms = {"baseline": SAVINGS, "with": [*SAVINGS, technique]}
    row = compare_pair(scene, arms, metric, **OPTIONS).summary(metric).loc["with"]
    report(f"the largest difference is {row.max_error:g}; target 0", row.max_error == 0)
    return row


def clustered():
    scene = lit_floor(count := 256 if SOFTWARE else 4096)
    print(f"\n{count:,} lights at {SIZE}, of which {lights_reaching(scene):.1f} reach a pixel")
    row = compare(scene, gx.ClusteredLights(), "lighting")
    claim = f"lighting is {row.speedup:.1f} times as fast ({row.low:.1f} to {row.high:.1f})"
    report(f"{claim}; target 40", row.speedup >= 40)
    isolate(scene, gx.ClusteredLights(), "lighting", **OPTIONS)


def moving():
    scene = lit_floor(count := 2048 if SOFTWARE else 65_536, moving=True)
    print(
        f"\n{count:,} moving lights at {SIZE}, of which {lights_reaching(scene):.1f} reach a pixel"
    )
    with gx.Renderer(scene, [*SAVINGS, gx.ClusteredLights()], size=SIZE) as renderer:
        rows = [renderer.draw(frame / 60) for frame in range(20 if SOFTWARE else 300)][10:]
        plain = gx.render(scene, SAVINGS, size=SIZE, time=rows[-1]["time"])
        differing = (renderer.image() != plain).any(axis=-1).sum()
    names = "wall_ms", "sync_ms", "cpu_ms", "upload_ms", "gpu_ms"
    times = {name: np.median([row[name] for row in rows]) for name in names}
    print(", ".join(f"{name} {value:.2f}" for name, value in times.items()))
    usual, slow = 1000 / np.percentile([row["wall_ms"] for row in rows], [50, 95])
    claim = (
        f"{usual:.0f} frames a second with none overlapped, and {slow:.0f} at the 95th percentile"
    )
    report(f"{claim}; target 60", slow >= 60)
    report(f"{differing} pixels of the last differ from the unclustered picture", not differing)


def cache():
    scene = gx.scenes.city(*((500, 16) if SOFTWARE else ()), moving=0.01)
    scene.shadow_size = 128 if SOFTWARE else 1024
    print(f"\nThe city at {SIZE}, with 1% of its objects moving")
    row = compare(scene, gx.ShadowCache(), "shadows")
    claim = f"shadows are {row.speedup:.1f} times as fast ({row.low:.1f} to {row.high:.1f})"
    report(f"{claim}; target 4", row.speedup >= 4)
    isolate(scene, gx.ShadowCache(), "shadows", **OPTIONS)


def reading():
    """The least time of the scene's own `animate`, and of the rest of `sync_ms`."""
    separate = [gfx.PointLight(distance=1) for _ in range(4096)]

    def move_each(time):
        for light in separate:
            light.local.position = time, 0, 0

    scenes = {
        "65,536 lights in one array": lit_floor(65_536, moving=True),
        "4,096 separate lights": gx.Scene(gfx.Scene().add(*separate), animate=move_each),
    }
    for name, scene in scenes.items():
        animate, scene.animate, times = scene.animate, None, []
        for frame in range(30):
            began = perf_counter()
            animate(frame / 60)
            posed = perf_counter()
            scene._read(0.0, SIZE, 1, motion=False)
            times.append((posed - began, perf_counter() - posed))
        moved, read = np.min(times, axis=0) * 1000
        print(f"\n{name}: {moved:.2f} ms to move them, and {read:.2f} ms to read them")


if __name__ == "__main__":
    run_rows(clustered, moving, cache, reading)
