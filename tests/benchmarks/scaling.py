"""How a batched city's set-up time, memory and cpu_ms grow with its objects.

python -m tests.benchmarks.scaling
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from time import perf_counter

import psutil

import gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info

COUNTS = (1_000, 10_000, 100_000)


def picture_size():
    return (320, 180) if adapter_info().software else (1280, 720)


def measure(objects):
    size = picture_size()
    gx.render(gx.scenes.city(objects=300), [gx.Batching()], size=size)  # compiles the shaders
    process = psutil.Process()
    memory, began = process.memory_info().rss, perf_counter()
    city = gx.scenes.city(objects=objects, materials=256)
    made = perf_counter()
    scene = gx.Scene(city.root, city.camera, animate=city.animate)
    del city
    renderer = gx.Renderer(scene, [gx.Batching()], size=size)
    renderer.draw()
    drawn = perf_counter()
    rows = [renderer.draw(frame / 60) for frame in range(30)]
    return {
        "city(), s": made - began,
        "set-up, s": drawn - made,
        "memory, MB": (process.memory_info().rss - memory) / 1e6,
        **{name: median(row[name] for row in rows) for name in ("cpu_ms", "sync_ms", "wall_ms")},
        "draws": rows[-1]["draws"],
    }


def main():
    print(f"{adapter_info().name}, {adapter_info().driver}")
    print("The city with 256 materials at {}x{}, with Batching() alone".format(*picture_size()))
    # A process each, so that none inherits another's memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        found = list(pool.map(measure, COUNTS))
    print(f"{'objects':12}", *(f"{count:10}" for count in COUNTS), "last step")
    for name in found[0]:
        figures = (f"{each[name]:10.2f}" for each in found)
        print(f"{name:12}", *figures, f"{found[-1][name] / found[-2][name]:8.1f}x")


if __name__ == "__main__":
    main()
