"""The city through gpuexp and through pygfx's own renderer, in one run.

python -m tests.benchmarks.batching
"""

import math
from statistics import median
from time import perf_counter

import pygfx as gfx

import gpuexp as gx
from gpuexp._gpu.device import adapter_info
from tests.reference import Pygfx
from tests.stage import box, noise, staged

MATERIALS = 256
# Rounds, and the seconds of a turn. An idle GPU takes a second to speed up; a software adapter
# does not, and gains more from short turns, which share the machine's noise evenly.
HARDWARE_TURNS = 3, 2.5
SOFTWARE_TURNS = 40, 0.4


class Workload:
    """A city whose camera moves at every frame, and on request 1% of its objects too."""

    def __init__(self, objects):
        self.scene = gx.scenes.city(objects=objects, materials=MATERIALS)
        meshes = list(self.scene.root.iter(lambda node: isinstance(node, gfx.Mesh)))
        self.movers = [(mesh, mesh.local.y) for mesh in meshes[::100]]
        self.frame = 0

    def time_frame(self, draw, moving):
        self.frame += 1
        if moving:
            for mesh, rest in self.movers:
                mesh.local.y = rest + 0.2 * math.sin(self.frame)
        return timed(lambda: draw(self.frame / 60))[1]

    def time_turn(self, draw, moving, seconds):
        """The later half of a turn's frames."""
        times, until = [], perf_counter() + seconds
        self.frame = 0
        while perf_counter() < until or len(times) < 4:
            times.append(self.time_frame(draw, moving))
        return times[len(times) // 2 :]


def timed(work):
    began = perf_counter()
    return work(), (perf_counter() - began) * 1000


def first_frame_of_gpuexp(scene, size):
    """From the pygfx objects, so that reading them is counted."""
    fresh = gx.Scene(scene.root, scene.camera, animate=scene.animate)
    renderer = gx.Renderer(fresh, [gx.Batching()], size=size)
    renderer.draw()
    return renderer


def first_frame_of_pygfx(scene, size):
    renderer = Pygfx(scene, size)
    renderer.draw()
    return renderer


def main():
    adapter = adapter_info()
    objects, size, targets = (
        (2_000, (320, 180), (6, 4, 3)) if adapter.software else (10_000, (1280, 720), (50, 25, 10))
    )
    rounds, seconds = SOFTWARE_TURNS if adapter.software else HARDWARE_TURNS
    print(f"{adapter.name}, {adapter.driver}")
    print(f"{objects} objects, {MATERIALS} materials, {size[0]}x{size[1]}")
    # wgpu parses its C types on first use, which whoever went first would pay for both.
    _, start_up = timed(
        lambda: Pygfx(staged(box(gfx.MeshBasicMaterial(map=noise(0)))), size).draw()
    )
    print(f"Starting wgpu, by drawing a box with pygfx, is not counted: {start_up:.0f} ms")

    # A city each, or the first to draw would pay for the matrices that pygfx's objects cache.
    loads = Workload(objects), Workload(objects)
    ours, our_first = timed(lambda: first_frame_of_gpuexp(loads[0].scene, size))
    theirs, their_first = timed(lambda: first_frame_of_pygfx(loads[1].scene, size))

    rows = []
    for name, moving in (("steady frame", False), ("1% of objects moving", True)):
        times = [], []
        for _ in range(rounds):
            for load, renderer, kept in zip(loads, (ours, theirs), times, strict=True):
                kept += load.time_turn(renderer.draw, moving, seconds)
        rows.append((name, *map(median, times)))
    rows.append(("scene to first frame", our_first, their_first))

    print(f"{'':22}{'gpuexp, ms':>12}{'pygfx, ms':>12}{'ratio':>8}{'target':>8}")
    for (name, our_ms, their_ms), target in zip(rows, targets, strict=True):
        ratio = their_ms / our_ms
        missed = "" if ratio >= target else "  missed"
        print(f"{name:22}{our_ms:12.2f}{their_ms:12.1f}{ratio:8.1f}{target:8}{missed}")
    loads[0].time_turn(ours.draw, moving=False, seconds=seconds)
    row = ours.draw(1.0)
    print("gpuexp's frame:", ", ".join(f"{name} {value:.4g}" for name, value in row.items()))


if __name__ == "__main__":
    main()
