"""What profiling costs a pygfx program, and how soon and how well it answers.

python -m tests.benchmarks.capture [--objects N] [--size WxH] [--frames N]
"""

import argparse
import contextlib
import gc
import random
import statistics
from time import perf_counter

import pygfx

import gpuexp as gx
from gpuexp._capture import hooks
from gpuexp._capture.program import Program
from gpuexp._engine.gpu.waiting import wait_until_idle
from tests.capture.programs import Bare, Boxes


@contextlib.contextmanager
def uninstrumented(routes):
    """Put wgpu's own methods back, so that one process can take turns with and without."""
    saved = [(route, route.handlers, route.is_pinned) for route in routes]
    for route in routes:
        route.handlers, route.is_pinned = [], False
        route.refresh()
    yield
    for route, route.handlers, route.is_pinned in saved:
        route.refresh()


def overheads(boxes, draw, frames):
    """Each way's frame time over the plain one's, as the median of shuffled rounds."""
    device, program = boxes.renderer.device, Program(draw)
    spins = device.adapter.info["adapter_type"] != "CPU"
    routes = [each for each in gc.get_objects() if isinstance(each, hooks._Route)]
    routes = [each for each in routes if each.is_pinned or each.handlers]

    def waited():
        began = perf_counter()
        draw(0)
        wait_until_idle(device, spins=spins)
        return 1000 * (perf_counter() - began)

    def plain():
        with uninstrumented(routes):
            return waited()

    def whole(call):
        began = perf_counter()
        call(0)
        return 1000 * (perf_counter() - began)

    ways = {
        "plain": plain,
        "plain again": plain,
        "instrumented": waited,
        "timed": lambda: program.time(0)[0]["wall_ms"],
        "timed, with reading its stamps": lambda: whole(program.time),
    }
    program.count(0)
    times = {name: [] for name in ways}
    gc.disable()
    for _ in range(frames):
        for name in random.sample(list(ways), len(ways)):
            times[name].append(ways[name]())
    gc.enable()
    print(f"  plain: {statistics.median(times['plain']):.2f} ms")
    for name in list(ways)[1:]:
        ratios = sorted(a / b - 1 for a, b in zip(times[name], times["plain"], strict=True))
        reach = round(0.98 * len(ratios) ** 0.5)  # A 95% interval of a median, by ranks.
        middle = len(ratios) // 2
        low, high = ratios[max(middle - reach, 0)], ratios[min(middle + reach, len(ratios) - 1)]
        print(f"  {name}: {statistics.median(ratios):+.2%} ({low:+.2%} to {high:+.2%})", flush=True)


def planted(size):
    bare = Bare(size=size, threads=size * size)
    for kind, make in (("fill", bare.new_tint), ("spin", bare.new_rounds)):
        groups = {"light": make(2000)[1], "heavy": make(6000)[1]}

        def encode(encoder, kind=kind, groups=groups):
            for label, group in groups.items():
                getattr(bare, kind)(encoder, group, label=label)

        results = gx.profile(lambda time: bare.submit(encode), budget=0.3, progress=False)
        ms = results.passes.groupby("pass_name").gpu_ms.median()
        print(f"planted 3 in {kind}: {ms['heavy'] / ms['light']:.3f} ({ms['light']:.3f} ms)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--objects", type=int, default=1000)
    parser.add_argument("--size", default="1920x1080")
    parser.add_argument("--frames", type=int, default=40)
    arguments = parser.parse_args()
    size = tuple(map(int, arguments.size.split("x")))
    gx.instrument()
    boxes = Boxes(arguments.objects, size, material=pygfx.MeshPhongMaterial)
    began = perf_counter()
    boxes.canvas.draw()
    print(f"pygfx's own first frame: {perf_counter() - began:.2f} s")
    for call in ("first", "second"):
        began = perf_counter()
        text = str(gx.profile(boxes.canvas, progress=False))
        print(f"{call} call to the printed answer: {perf_counter() - began:.2f} s", flush=True)
    print(text)
    print("a still scene")
    overheads(boxes, boxes.render, arguments.frames)

    def moving(time):
        for mesh in boxes.meshes:
            mesh.local.z += 1e-4
        boxes.render()

    print("every object moving")
    overheads(boxes, moving, arguments.frames // 2)
    planted(min(size[1] // 2, 512) // 8 * 8)


if __name__ == "__main__":
    main()
