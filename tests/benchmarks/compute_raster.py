"""What rasterising in compute gains, each against its target, and where it loses.

    python -m tests.benchmarks.compute_raster [mesh] [points] [billion] [forest] [drive] [loss]
    python -m tests.benchmarks.compute_raster models

Both arms of a ratio have every other saving that pays. A software adapter, or `--small`, draws a
sixteenth of the pixels with a sixteenth of the triangles or points, so that each is as large on the
screen. The targets are for hardware.
"""

import argparse
import warnings
from time import perf_counter

import numpy as np
import pygfx as gfx

import gpuexp as gx
from tests.benchmarks.kit import LAP, SAVINGS, print_passes, report
from tests.support import model_files

FULL_HD, ULTRA_HD = (1920, 1080), (3840, 2160)
HARDWARE, COMPUTE = gx.VisibilityBuffer(), gx.ComputeRaster()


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


class Bench:
    def __init__(self, small):
        self.share = 16 if small else 1

    def scaled(self, size):
        return tuple(side // round(self.share**0.5) for side in size)

    def measure(self, scene, arms, metric, size=FULL_HD, times=LAP[:2], **options):
        size = self.scaled(size)
        if self.share > 1:
            times, scene.shadow_size = times[:1], 512
        print(f"\nThe {scene.name} at {size[0]}x{size[1]}")
        began, trials = perf_counter(), 4 if self.share > 1 else 16
        results = gx.compare(
            scene, arms, size=size, times=times, trials=trials, progress=False, **options
        )
        print_passes(results)
        table = results.summary(metric)[["median_ms", "speedup", "low", "high", "flip"]]
        others = results.frames.groupby("arm")[["gpu_ms", "cpu_ms", "wall_ms", "triangles"]]
        print(f"\n{metric}\n{table.join(others.median()).round(4).to_string()}")
        print(f"measured in {perf_counter() - began:.0f} s")
        return table

    def versus(self, scene, others, target, **options):
        """The hardware has the better of its arms with and without `Culling`."""
        arms = {
            f"{name}{', culled' * culls}": [*others, *[gx.Culling()] * culls, technique]
            for name, technique in (("hardware", HARDWARE), ("compute", COMPUTE))
            for culls in (False, True)[: 1 + (scene.name != "cloud")]
        }
        if scene.name != "cloud":
            arms["no visibility buffer"] = others
        table = self.measure(scene, arms, "gpu_ms", **options)
        hardware, compute = (
            table.filter(like=name, axis=0).nsmallest(1, "median_ms").iloc[0]
            for name in ("hardware", "compute")
        )
        self.judge("gpu_ms", hardware.median_ms / compute.median_ms, target, compute.flip)

    def judge(self, metric, speedup, target, flip, max_flip=0.002):
        report(f"{metric} is {speedup:.2f} times lower; target {target}", speedup >= target)
        report(f"flip is {flip:.4f}; target {max_flip}", flip <= max_flip)

    def mesh(self):
        self.versus(dense_mesh(16_000_000 // self.share), SAVINGS, 20)

    def points(self):
        self.versus(cloud(20_000_000 // self.share), SAVINGS, 30)

    def billion(self):
        scene = shelves(42, 24, 1_000_000 // self.share**2)
        arms = {"compute": [*SAVINGS, COMPUTE], "culled": [*SAVINGS, gx.Culling(), COMPUTE]}
        rate = 1000 / self.measure(scene, arms, "period_ms", in_flight=2).median_ms["culled"]
        report(f"{rate:.0f} frames a second; target 60", rate >= 60)
        # The hardware takes seconds for a frame, so it draws only two.
        times, size = [], self.scaled(FULL_HD)
        for technique in (HARDWARE, COMPUTE):
            with gx.Renderer(scene, [*SAVINGS, gx.Culling(), technique], size=size) as renderer:
                times.append([renderer.draw()["gpu_ms"] for _ in range(2)][-1])
        print("gpu_ms of one frame: {:.1f} on the hardware, {:.1f} in compute".format(*times))

    def forest(self):
        scene = gx.scenes.forest(1_000_000 // self.share**2)
        others = [*SAVINGS, gx.Culling(), gx.Lod()]
        arms = {"hardware": [*others, HARDWARE], "compute": [*others, COMPUTE]}
        times = np.linspace(0, scene.duration, 8, endpoint=False)
        row = self.measure(scene, arms, "gpu_ms", times=times).loc["compute"]
        self.judge("gpu_ms", row.speedup, 3, row.flip)

    def drive(self):
        scene, coarse = gx.scenes.drive(1024 // self.share), gx.ShadingRate("4x4")
        arms = {"no technique": [], "hardware": [*SAVINGS, coarse, HARDWARE]}
        arms |= {"compute": [*SAVINGS, coarse, COMPUTE], "full rate": [*SAVINGS, COMPUTE]}
        table = self.measure(scene, arms, "wall_ms", ULTRA_HD, LAP)
        best, times = table.loc["compute"], table.median_ms
        self.judge("with every technique, wall_ms", best.speedup, 3.5, best.flip, 0.02)
        alone = times["full rate"] / times["compute"]
        self.judge("with ShadingRate alone, wall_ms", alone, 2, best.flip, 0.02)

    def loss(self):
        arms = {"hardware": [*SAVINGS, HARDWARE], "compute": [*SAVINGS, COMPUTE]}
        self.measure(sheets(400 // self.share), arms, "gpu_ms")
        self.measure(gx.scenes.city(100), arms, "wall_ms", (640, 360))

    def models(self):
        arms = {"hardware": [*SAVINGS, HARDWARE], "compute": [*SAVINGS, COMPUTE]}
        size = self.scaled(FULL_HD)
        for path in model_files():
            scene = gx.load(path)
            results = gx.compare(scene, arms, size=size, times=[0.5], trials=4, progress=False)
            row = results.summary("gpu_ms").loc["compute"]
            claim = f"{path.parent.name}: flip {row.flip:.5f}; gpu_ms {row.speedup:.2f} times lower"
            report(claim, row.flip <= 0.002)


def main():
    warnings.simplefilter("ignore")
    rows = ["mesh", "points", "billion", "forest", "drive", "loss"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", choices=[[], *rows, "models"])
    parser.add_argument("--small", action="store_true", default=gx.adapter_info().software)
    arguments = parser.parse_args()
    print(gx.adapter_info().name)
    for name in arguments.rows or rows:
        getattr(Bench(arguments.small), name)()


if __name__ == "__main__":
    main()
