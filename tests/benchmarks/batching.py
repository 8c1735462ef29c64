"""The city through pygfx, plain and instanced, and through gpuexp, with more and more techniques.

    python -m tests.benchmarks.batching [--objects N] [--materials N] [--size WxH] [--rounds N]

Each arm lives in a process of its own, so that no first frame finds another's shaders, uploads or
matrices cached. Only one draws at a time. The camera moves, and every frame is waited for.
"""

import argparse
import contextlib
import functools
import math
import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from time import perf_counter, sleep

import numpy as np
import pygfx as gfx

import gpuexp as gx
from gpuexp._cli.parsing import parse_size
from gpuexp._engine.gpu.device import adapter_info
from tests.benchmarks.kit import report
from tests.reference import Pygfx, covered_flip, instance_equal_meshes
from tests.stage import box, noise, staged

SAVINGS = [gx.UniformDedup(packed=True), gx.Bundles()]
CACHED = [gx.Batching(), gx.VisibilityBuffer(), gx.ShadowCache()]
PLAIN, INSTANCED, BATCHED = "pygfx", "pygfx, instanced", "gpuexp, batched"
JUDGED = "gpuexp, cached"
TECHNIQUES = {
    "gpuexp, no technique": [],
    "gpuexp, unbatched": SAVINGS,
    BATCHED: [gx.Batching(), *SAVINGS],
    JUDGED: [*CACHED, *SAVINGS],
    "gpuexp, cached, Lod": [*CACHED, gx.Culling(occlusion=False), gx.Lod(), *SAVINGS],
}
ARMS = [PLAIN, INSTANCED, *TECHNIQUES]
PAUSE_SECONDS, SHORT_TURN_FRAMES = 0.3, 2
SUSTAINED_SECONDS = 2.2  # An idle GPU takes a second to speed up.


def timed(work):
    began = perf_counter()
    work()
    return (perf_counter() - began) * 1000


class City:
    """One arm's. Making it, instancing it and moving its objects are the user's work: not timed."""

    def __init__(self, arm, objects, materials, size):
        self.arm, self.size = arm, size
        # wgpu parses its C types on first use, which is no part of either renderer.
        Pygfx(staged(box(gfx.MeshBasicMaterial(map=noise(0)))), size).draw()
        self.scene = gx.scenes.city(objects, materials)
        self.movers = [(mesh, mesh.local.y) for mesh in self.meshes()[::100]]
        self.instances = instance_equal_meshes(self.scene.root) if arm == INSTANCED else {}

    def meshes(self):
        return list(self.scene.root.iter(lambda node: isinstance(node, gfx.Mesh)))

    def count_meshes(self):
        return len(self.meshes())

    def first_frame(self):
        def start():
            if self.arm in TECHNIQUES:
                # A new Scene, so that reading the pygfx objects is counted.
                scene = gx.Scene(self.scene.root, self.scene.camera, animate=self.scene.animate)
                self.renderer = gx.Renderer(scene, TECHNIQUES[self.arm], size=self.size)
            else:
                self.renderer = Pygfx(self.scene, self.size)
            self.renderer.draw()

        return timed(start)

    def move(self, rise):
        for mesh, rest in self.movers:
            mesh.local.y = rest + rise
            if mesh in self.instances:
                group, index = self.instances[mesh]
                group.set_matrix_at(index, mesh.local.matrix)

    def frame(self, number, moving):
        if moving:
            self.move(0.2 * math.sin(number))
        return timed(lambda: self.renderer.draw(number / 60))

    def short_turn(self, moving):
        """As in `compare`, a turn's first frame is not counted."""
        sleep(PAUSE_SECONDS)
        return [self.frame(number, moving) for number in range(1 + SHORT_TURN_FRAMES)][1:]

    def sustained_turn(self, moving):
        times, until = [], perf_counter() + SUSTAINED_SECONDS
        while perf_counter() < until or len(times) < 4:
            times.append(self.frame(len(times), moving))
        return times[len(times) // 2 :]

    def picture(self):
        """With the movers high up, where an arm that failed to move them would show it."""
        self.move(10)
        if self.arm not in TECHNIQUES:
            return self.renderer.image(1.0)
        self.renderer.draw(1.0)
        return self.renderer.image()


city_of_this_process = functools.cache(City)


def call(settings, method, *arguments):
    return getattr(city_of_this_process(*settings), method)(*arguments)


def print_times(title, turns):
    """`turns` has a list of turns for each arm, and a turn is a list of frame times."""
    ms = {arm: median(time for turn in turns[arm] for time in turn) for arm in ARMS}
    print(f"\n{title}")
    print(f"{'':22}{'ms':>10}{'range of turns':>20}{'x pygfx':>9}{'x instanced':>13}")
    for arm in ARMS:
        medians = [median(turn) for turn in turns[arm]]
        spread = f"{min(medians):.4g} to {max(medians):.4g}" if len(medians) > 1 else ""
        ratios = f"{ms[PLAIN] / ms[arm]:9.2f}{ms[INSTANCED] / ms[arm]:13.2f}"
        print(f"{arm:22}{ms[arm]:10.2f}{spread:>20}{ratios}", flush=True)
    return ms


def print_pictures(pictures):
    print("\nThe picture against pygfx's: mean FLIP, and pixels that differ by more than 2/255")
    for arm in ARMS[1:]:
        differing = (np.abs(pictures[PLAIN].astype(int) - pictures[arm]).max(axis=-1) > 2).mean()
        print(f"{arm:22}{covered_flip(pictures[PLAIN], pictures[arm]):10.4f}{differing:10.2%}")


def measure(ask, rounds):
    firsts = {arm: [[ask(arm, "first_frame").result()]] for arm in ARMS}
    print_times("From pygfx objects to the first frame, once wgpu has started", firsts)
    print_pictures({arm: ask(arm, "picture").result() for arm in ARMS})
    # Short turns go first, while the clocks are still idle.
    conditions = (
        ("short_turn", 3 * rounds, f"{SHORT_TURN_FRAMES} frames after a pause (idle clocks)"),
        ("sustained_turn", rounds, f"the later half of {SUSTAINED_SECONDS} s (working clocks)"),
    )
    shuffler = random.Random(0)
    for method, count, turn in conditions:
        for workload, moving in (("Steady", False), ("1% of objects moving", True)):
            turns = {arm: [] for arm in ARMS}
            for _ in range(count):
                for arm in shuffler.sample(ARMS, len(ARMS)):
                    turns[arm].append(ask(arm, method, moving).result())
            ms = print_times(f"{workload}: median frame of {count} turns, each {turn}", turns)
            if method == "short_turn" and not moving:
                ratio = ms[PLAIN] / ms[JUDGED]
                report(f"{JUDGED!r} is {ratio:.1f} times as fast as pygfx; target 50", ratio >= 50)


def main():
    adapter = adapter_info()
    objects, size = (2_000, (320, 180)) if adapter.software else (10_000, (1280, 720))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--objects", type=int, default=objects)
    parser.add_argument("--materials", type=int, default=256)
    parser.add_argument("--size", type=parse_size, default=size)
    parser.add_argument("--rounds", type=int, default=2, help="sustained; 3 times as many short")
    given = parser.parse_args()
    print(f"{adapter.name}, {adapter.driver}")
    print("{} objects, {} materials, {}x{}".format(given.objects, given.materials, *given.size))
    print('Times are by the wall clock. pygfx has pixel_ratio=1 and ppaa="none".')
    print("Unbatched and batched both have UniformDedup(packed=True) and Bundles().")
    print("Cached adds VisibilityBuffer() and ShadowCache() to batched.")
    print("The last arm also has Culling(occlusion=False) and Lod().")

    with contextlib.ExitStack() as stack:
        spawn = get_context("spawn")
        processes = {arm: stack.enter_context(ProcessPoolExecutor(1, spawn)) for arm in ARMS}

        def ask(arm, *message):
            settings = arm, given.objects, given.materials, given.size
            return processes[arm].submit(call, settings, *message)

        pending = {arm: ask(arm, "count_meshes") for arm in ARMS}  # Each makes its city meanwhile.
        meshes = {arm: count.result() for arm, count in pending.items()}
        print(f"Instancing makes {meshes[INSTANCED]} meshes of {meshes[PLAIN]}.", flush=True)
        measure(ask, given.rounds)


if __name__ == "__main__":
    main()
