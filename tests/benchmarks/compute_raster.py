"""What rasterising in compute gains, each against its target, and where it loses.

    python -m tests.benchmarks.compute_raster [mesh] [points] [billion] [forest] [drive] [loss]
    python -m tests.benchmarks.compute_raster [levels] [models]

Both arms of a ratio have every other saving that pays, but only "forest" and "levels" have `Lod`,
which would take the dense triangles away. A software adapter, or `--small`, draws a sixteenth of
the pixels, triangles and points, and a 256th of the billion and of the forest. The targets are for
hardware.
"""

import argparse
import warnings
from time import perf_counter
from unittest.mock import patch

import numpy as np
import pandas as pd
import pygfx as gfx

import gpuexp as gx
from gpuexp._measure.survey import Survey
from tests.benchmarks.kit import LAP, SAVINGS, print_passes, report
from tests.benchmarks.turns import turn
from tests.reference import image_error
from tests.support import model_files
from tests.techniques.compute_raster.kit import COMPUTE, HARDWARE, drawn

FULL_HD, ULTRA_HD = (1920, 1080), (3840, 2160)


def bumpy_ball(triangles):
    """A closed surface with about so many triangles, as a scanner would give it."""
    rows = round((triangles / 4) ** 0.5)
    down, around = np.mgrid[0 : np.pi : (rows + 1) * 1j, 0 : 2 * np.pi : (2 * rows + 1) * 1j]
    ways = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)])
    radius = 1 + 0.04 * np.sin(9 * ways).prod(axis=0) + 0.004 * np.sin(70 * ways).prod(axis=0)
    points = np.float32(np.moveaxis(ways * radius, 0, -1))
    normals = np.cross(*np.gradient(points, axis=(1, 0)))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-30
    width = 2 * rows + 1
    corners = (np.arange(rows)[:, None] * width + np.arange(2 * rows)).reshape(-1, 1)
    indices = np.uint32(corners + np.array([0, 1, width, 1, width + 1, width])).reshape(-1, 3)
    return gfx.Geometry(
        positions=points.reshape(-1, 3), normals=normals.reshape(-1, 3), indices=indices
    )


def staged(name, thing, distance):
    camera, sun = gfx.PerspectiveCamera(40, 16 / 9, depth_range=(0.1, 1000)), gfx.DirectionalLight()
    sun.local.position = 1, 2, 2

    def sway(time):
        camera.local.position = distance * np.array([np.sin(0.02 * time), 0, np.cos(0.02 * time)])
        camera.look_at((0, 0, 0))

    root = gfx.Scene().add(thing, sun, gfx.AmbientLight(), gfx.Background.from_color("#223"))
    scene = gx.Scene(root, camera, animate=sway)
    scene.name = name
    return scene


def clay():
    return gfx.MeshStandardMaterial(color="#c9a27c", roughness=0.6, side="front")


def dense_mesh(triangles):
    return staged("dense mesh", gfx.Mesh(bumpy_ball(triangles), clay()), 3.4)


def cloud(count):
    """Points near the surface of a ball, in no order."""
    random = np.random.default_rng(0)
    ways = random.standard_normal((count, 3), np.float32)
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    colors = np.float32(0.5 + 0.5 * np.sin(5 * ways))
    positions = ways * (1 + 0.05 * random.random((count, 1), np.float32))
    material = gfx.PointsMaterial(size=2, color_mode="vertex", alpha_mode="solid")
    points = gfx.Points(gfx.Geometry(positions=positions, colors=colors), material)
    return staged("cloud", points, 3.4)


def shelves(across, down, triangles):
    """Balls in a grid that faces the camera, so that each is in view and none hides another."""
    matrices = np.tile(np.eye(4), (across * down, 1, 1))
    places = np.mgrid[:across, :down].reshape(2, -1).T - [across / 2 - 0.5, down / 2 - 0.5]
    matrices[:, :2, 3] = 2.3 * places
    return staged("shelves", gx.Instances(bumpy_ball(triangles), clay(), matrices), 4.8 * down)


def sheets(count):
    """Sheets that each fill the picture, from front to back."""
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, 2, 3] = -np.linspace(0, 1, count)
    return staged("sheets", gx.Instances(gfx.plane_geometry(20, 20), clay(), matrices), 3.4)


def is_all_in_view(scene):
    """Whether the box round each instance of `shelves` is inside the picture."""
    scene.animate(LAP[0])
    balls = scene.root.children[0]
    reach = np.abs(balls.geometry.positions.data).max()
    corners = reach * (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1)
    points = (balls.matrices[:, None, :3, 3] + corners).reshape(-1, 3)
    clip = np.column_stack([points, np.ones(len(points))]) @ scene.camera.camera_matrix.T
    return (np.abs(clip[:, :3]) < clip[:, 3:]).all() and (clip[:, 2] > 0).all()


def in_rows(scene):
    """Sort a `cloud` so that neighbours in its arrays are neighbours in the picture."""
    geometry = scene.root.children[0].geometry
    cells = np.int16(geometry.positions.data * 100)
    order = np.lexsort((cells[:, 0], cells[:, 1]))
    for each in geometry.positions, geometry.colors:
        each.set_data(each.data[order])
    return scene


def pair(others):
    return {"hardware": [*others, HARDWARE], "compute": [*others, COMPUTE]}


def judge(claim, row, target, max_flip=0.002):
    gain = f"{row.speedup:.2f} times lower ({row.low:.2f} to {row.high:.2f})"
    report(f"{claim} is {gain}; target {target}", row.speedup >= target)
    report(f"its flip is {row.flip:.4f}; target {max_flip}", row.flip <= max_flip)


class Bench:
    def __init__(self, small):
        self.share = 16 if small else 1

    def scaled(self, size):
        return tuple(side // round(self.share**0.5) for side in size)

    def measure(self, scene, arms, metric, size=FULL_HD, times=LAP[:2], trials=8, **options):
        """Speed-ups and FLIP are against the first arm."""
        size = self.scaled(size)
        if self.share > 1:
            times, trials, scene.shadow_size = times[:1], 6, 512
        print(f"\nThe {scene.name} at {size[0]}x{size[1]}")
        results = gx.compare(
            scene, arms, size=size, times=times, trials=trials, progress=False, **options
        )
        print_passes(results)
        # Work that hid outside gpu_ms would show in wall_ms.
        for each in dict.fromkeys([metric, "gpu_ms", "wall_ms"]):
            table = results.summary(each)[["median_ms", "speedup", "low", "high", "flip"]]
            print(f"\n{each}\n{table.round(4).to_string()}")
        others = results.frames.groupby("arm", sort=False)[["cpu_ms", "triangles"]].median()
        print(others.round(3).to_string())
        return results.summary(metric)

    def glance(self, name, scene, techniques, frames=3):
        """Time a few frames of an arm that is slow, or is only a control. Give its picture."""
        began = perf_counter()
        with gx.Renderer(scene, techniques, size=self.scaled(FULL_HD)) as renderer:
            renderer.draw(LAP[0])
            set_up = perf_counter() - began
            with turn():
                rows = pd.DataFrame([renderer.draw(LAP[0]) for _ in range(frames)])
            row = rows[["gpu_ms", "wall_ms", "triangles"]].median()
            times = f"gpu_ms {row.gpu_ms:.2f}, wall_ms {row.wall_ms:.2f} ({frames} drawn)"
            print(f"{name}: {times}, {row.triangles:,.0f} triangles, set up in {set_up:.1f} s")
            return renderer.image()

    def mesh(self):
        """`Culling` gives the hardware nothing within one mesh, so the baseline is spared it."""
        scene, culled = dense_mesh(16_000_000 // self.share), [*SAVINGS, gx.Culling()]
        arms = pair(SAVINGS) | {"compute, culled": [*culled, COMPUTE]}
        self.glance("compute, culled", scene, arms["compute, culled"])
        self.glance("hardware, culled", scene, [*culled, HARDWARE])
        self.glance("hardware, no visibility buffer", scene, SAVINGS)
        table = self.measure(scene, arms, "gpu_ms", trials=16)
        judge("gpu_ms", table.loc["compute"], 20)
        judge("with its clusters culled, gpu_ms", table.loc["compute, culled"], 20)

    def levels(self):
        """What is left of the gain on a dense mesh once `Lod` has simplified it."""
        others = [*SAVINGS, gx.Culling(), gx.Lod()]
        self.measure(dense_mesh(2_000_000 // self.share), pair(others), "gpu_ms")

    def points(self):
        """The kernels sort a cloud at set-up, so a control gives the hardware a sorted one."""
        scene, arms = cloud(20_000_000 // self.share), pair(SAVINGS)
        self.glance("compute", scene, arms["compute"])
        judge("gpu_ms", self.measure(scene, arms, "gpu_ms", times=LAP[:1]).loc["compute"], 30)
        self.glance("hardware, sorted", in_rows(scene), arms["hardware"])

    def billion(self):
        """Most of these triangles face away or miss every pixel's centre, and `Culling` skips
        their clusters. Without it, each is transformed."""
        scene = shelves(42, 24, 1_000_000 // self.share**2)
        report("every triangle is in view", is_all_in_view(scene))
        arms = pair([*SAVINGS, gx.Culling()])
        table = self.measure(scene, {"compute": arms["compute"]}, "period_ms", in_flight=2)
        rate = 1000 / table.median_ms["compute"]
        report(f"{rate:.0f} frames a second; target 60", rate >= 60)
        found = self.glance("compute", scene, arms["compute"])
        self.glance("compute, not culled", scene, [*SAVINGS, COMPUTE])
        expected = self.glance("hardware", scene, arms["hardware"], frames=1)
        flip = image_error(expected, found).flip
        report(f"its flip is {flip:.4f}; target 0.002", flip <= 0.002)

    def forest(self):
        scene = gx.scenes.forest(1_000_000 // self.share**2)
        arms = pair([*SAVINGS, gx.Culling(), gx.Lod()])
        times = np.linspace(0, scene.duration, 8, endpoint=False)
        table = self.measure(scene, arms, "gpu_ms", times=times, trials=16)
        judge("gpu_ms", table.loc["compute"], 3)

    def drive(self):
        """Each claim has a comparison of its own, for a paired speed-up and its own FLIP."""
        scene = gx.scenes.drive(1024 // self.share)
        arms = pair([*SAVINGS, gx.ShadingRate("4x4")])

        def gain_over(name, techniques):
            both = {name: techniques, "compute": arms["compute"]}
            return self.measure(scene, both, "wall_ms", ULTRA_HD, LAP, 12).loc["compute"]

        judge("with every technique, wall_ms", gain_over("no technique", []), 3.5, 0.02)
        full_rate = [*SAVINGS, COMPUTE]
        judge("with ShadingRate alone, wall_ms", gain_over("full rate", full_rate), 2, 0.02)
        gain_over("hardware", arms["hardware"])

    def loss(self):
        self.measure(sheets(100 // round(self.share**0.5)), pair(SAVINGS), "gpu_ms", times=LAP[:1])
        self.measure(gx.scenes.city(100), pair(SAVINGS), "wall_ms", (640, 360), trials=16)

    def models(self):
        size = self.scaled(FULL_HD)
        for path in model_files():
            scene, arms = gx.load(path), pair(SAVINGS)
            expected, found = (drawn(scene, each, size, 0.5) for each in arms.values())
            flip = image_error(expected["image"], found["image"]).flip
            report(f"{path.parent.name}: flip is {flip:.5f}; target 0.002", flip <= 0.002)
            if found["hardware"]:
                print("        The hardware drew", *sorted(found["hardware"]), *found["notes"])


def main():
    warnings.simplefilter("ignore")
    rows = ["mesh", "points", "billion", "forest", "drive", "loss"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", choices=[[], *rows, "levels", "models"])
    parser.add_argument("--small", action="store_true", default=gx.adapter_info().software)
    arguments = parser.parse_args()
    print(gx.adapter_info().name)
    # No arm's cost has a cycle, and the search for one can draw 500 frames of each.
    with patch.object(Survey, "of_arms", return_value=()):
        for name in arguments.rows or rows:
            getattr(Bench(arguments.small), name)()


if __name__ == "__main__":
    main()
