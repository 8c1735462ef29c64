"""What a steady frame costs: its CPU time, the city against pygfx, TemporalAA, and setting up Lod.

    python -m tests.benchmarks.steady [city] [cpu] [temporal] [lod] [others] [--against CHECKOUT]

`cpu` and `city` also time `scene.update()`. `others` times more scenes against the other checkout.

`--against` is the root of another checkout, whose frames then take turns with this one's. Each arm
has a process of its own. All of them set up at once, and only one is timed at a time, but for Lod's
set-up. A software adapter draws small scenes, which shows that the benchmark runs.
"""

# gpuexp is imported only once a process knows which checkout is its own.
import argparse
import contextlib
import math
import random
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from .turns import clock, submits_in_turn, turn

HERE = Path(__file__).parents[2]
ROWS = "city", "cpu", "temporal", "lod", "others"
OTHERS = "cards", "panels", "lamps", "plain drive"
FULL_HD = 1920, 1080
PAUSE_SECONDS = 0.3
kept = {}  # what a process holds between calls


def use_checkout(root):
    warnings.simplefilter("ignore")
    sys.path.insert(0, str(root))
    import gpuexp as gx

    assert Path(gx.__file__).parents[1] == root, f"{root} has no gpuexp"


def in_turn(function, *arguments):
    with submits_in_turn():
        function(*arguments)


def is_small():
    import gpuexp as gx

    return gx.adapter_info().software


def set_up(name, arm):
    """Make a scene and its renderer, and draw the first frames."""
    import pygfx as gfx

    import gpuexp as gx

    savings = [gx.Batching(), gx.UniformDedup(packed=True), gx.TaskAtlas(), gx.Bundles()]
    savings += [] if arm == "pygfx" else [getattr(gx, arm)()]
    count = 100 if is_small() else 10_000
    if name == "forest":
        scene, size = gx.scenes.forest(500 if is_small() else 1_000_000), FULL_HD
        savings += [gx.Culling(), gx.Lod()]
    elif name == "drive":
        scene, size = gx.scenes.drive(4 if is_small() else 1024), (3840, 2160)
        savings += [gx.ShadingRate("4x4")]
    elif name == "cards":
        scene, size, savings = gx.scenes.cards(count // 20), FULL_HD, savings[1:4]
    elif name == "panels":
        scene, size, savings = gx.scenes.panels(count // 50), FULL_HD, savings[1:4]
    elif name == "lamps":
        scene, size = gx.scenes.city(count // 10, 4, night=True, lamps=count // 3), FULL_HD
        savings += [gx.ClusteredLights()]
    elif name == "plain drive":
        scene, size, savings = gx.scenes.drive(), FULL_HD, []
    else:
        scene, size = gx.scenes.city(count, 4 if is_small() else 256), (1280, 720)
        savings += [gx.ShadowCache()]
    if is_small():
        size, scene.shadow_size = (64, 36), 64
        scene.update()
    kept["scene"] = scene
    meshes = list(scene.root.iter(lambda x: isinstance(x, gfx.Mesh))) if name == "city" else []
    kept["movers"] = [(mesh, mesh.local.y) for mesh in meshes[::100]]
    if arm == "pygfx":
        from tests.reference import Pygfx

        kept["renderer"] = Pygfx(scene, size)
    else:
        kept["renderer"] = gx.Renderer(scene, savings, size=size)
    kept["renderer"].draw()


def frames(start, count, moving=False):
    """Each frame's milliseconds, but for the first's: by the wall clock, and of the CPU's parts."""
    times = []
    for number in range(count + 1):
        for mesh, rest in kept["movers"] if moving else ():
            mesh.local.y = rest + 0.2 * math.sin(perf_counter())
        began = perf_counter()
        row = kept["renderer"].draw(start + number / 60) or {}
        times.append({"draw_ms": (perf_counter() - began) * 1000, **row})
    return times[1:]


def short_turn(moving):
    sleep(PAUSE_SECONDS)
    return frames(0, 2, moving)


@turn()
def take_turns(arms, rounds, work):
    """The median of each figure, by arm. `work` gives a function and its arguments for a round."""
    rows, shuffler = {arm: [] for arm in arms}, random.Random(0)
    for number in range(rounds):
        for arm in shuffler.sample(list(arms), len(arms)):
            rows[arm] += arms[arm].submit(*work(number)).result()
    for row in (row for each in rows.values() for row in each if "cpu_ms" in row):
        row["CPU"] = row["sync_ms"] + row["cpu_ms"]
    shown = "draw_ms", "CPU", "sync_ms", "cpu_ms", "submit_ms", "gpu_ms"
    table = {
        arm: {name: median(row[name] for row in each) for name in shown if name in each[0]}
        for arm, each in rows.items()
    }
    for arm, figures in table.items():
        print(f"{arm:18}", ", ".join(f"{name} {ms:.2f}" for name, ms in figures.items()))
    if "other" in table:
        shares = (f"{x} {table['this'][x] / table['other'][x]:.2f}" for x in ("draw_ms", "gpu_ms"))
        print(f"{'this over other':18}", ", ".join(shares), flush=True)
    return table


def cpu(name, arms, rounds):
    from tests.benchmarks.kit import report

    print(f"\nThe {name}, with a visibility buffer. CPU is sync_ms and cpu_ms together.")
    table = take_turns(arms, 2 * rounds, lambda number: (frames, number, 5))
    if "other" in table:
        share = table["this"]["CPU"] / table["other"]["CPU"]
        report(f"the CPU's time is {share:.2f} of the other checkout's; target 0.5", share <= 0.5)


def update_ms():
    began = perf_counter()
    kept["scene"].update()
    return (perf_counter() - began) * 1000


def updates(name, arms):
    from tests.benchmarks.kit import report

    turns = [{arm: pool.submit(update_ms).result() for arm, pool in arms.items()} for _ in range(3)]
    times = {arm: median(each[arm] for each in turns) for arm in arms}
    print(f"\nscene.update() of the {name} takes {times['this']:.0f} ms")
    if "other" in times:
        share = times["this"] / times["other"]
        report(f"that is {share:.2f} of the other checkout's time; target 1", share <= 1)


def city(arms, rounds):
    from tests.benchmarks.kit import report

    for title, moving, target in ("still", False, 80), ("1% moving", True, 60):
        print(f"\nThe city, {title}: {rounds} turns of 2 frames, each after a pause")
        table = take_turns(arms, rounds, lambda _, moving=moving: (short_turn, moving))
        for arm in (each for each in arms if each != "pygfx"):
            ratio = table["pygfx"]["draw_ms"] / table[arm]["draw_ms"]
            report(f"{arm} is {ratio:.1f} times as fast as pygfx; target {target}", ratio >= target)


def set_up_temporal():
    import gpuexp as gx
    from tests.benchmarks.kit import SAVINGS

    scene = gx.scenes.city(100, 4) if is_small() else gx.scenes.city()
    if is_small():
        scene.shadow_size = 64
    rasters = [], [gx.VisibilityBuffer()], [gx.ComputeRaster()]
    for name, raster in zip(
        ("G-buffer", "VisibilityBuffer", "ComputeRaster"), rasters, strict=True
    ):
        size = (64, 36) if is_small() else FULL_HD
        arms = [[*SAVINGS, *raster, *more] for more in ([], [gx.TemporalAA()])]
        kept[name] = [gx.Renderer(scene, each, size=size) for each in arms]
        for renderer in kept[name]:
            renderer.draw(10)


@turn()
def temporal(rounds):
    from tests.benchmarks.kit import report

    print("\nWhat TemporalAA adds to the city's gpu_ms, in frames that alternate")
    for name, (plain, smooth) in kept.items():
        added, own = [], []
        for time in (10 + number / 60 for number in range(1, 8 * rounds)):
            added.append(smooth.draw(time)["gpu_ms"] - plain.draw(time)["gpu_ms"])
            own.append(sum(x["gpu_ms"] for x in smooth.passes if "temporal" in x["pass_name"]))
        claim = f"{name}: {median(added):.2f} ms, of which its own passes take {median(own):.2f}"
        report(f"{claim}; target 0.5", median(added) <= 0.5)


def set_up_lod():
    import gpuexp as gx
    from tests.benchmarks.compute_raster import dense_mesh

    scene, size = (dense_mesh(60_000), (320, 180)) if is_small() else (dense_mesh(2e6), FULL_HD)
    kept["whole"] = gx.Renderer(scene, size=size)
    began = clock()
    kept["levels"] = gx.Renderer(scene, [gx.Lod()], size=size)
    kept["levels"].draw()
    kept["seconds"] = clock() - began


@turn()
def lod():
    from tests.benchmarks.kit import report
    from tests.reference import covered_flip

    whole, levels = (kept[each].draw()["triangles"] for each in ("whole", "levels"))
    flip = covered_flip(kept["whole"].image(), kept["levels"].image())
    print(f"\nLod on one bumpy mesh of {whole:,} triangles, at a FLIP of {flip:.4f}")
    report(f"its first frame takes {kept['seconds']:.1f} s; target 10", kept["seconds"] <= 10)
    report(f"{1 - levels / whole:.0%} of the triangles are saved; target 50%", 2 * levels <= whole)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", choices=[[], *ROWS])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    rows, rounds = given.rows or ROWS, given.rounds
    roots = {"this": HERE} | ({"other": given.against.resolve()} if given.against else {})
    with contextlib.ExitStack() as stack:
        pending = {row: [] for row in ROWS}

        def start(row, root, *work):
            if row in rows:
                pool = ProcessPoolExecutor(1, get_context("spawn"), use_checkout, (root.resolve(),))
                pending[row].append(stack.enter_context(pool).submit(in_turn, *work))
                return pool
            return None

        def arms(row, name):
            return {x: start(row, roots[x], set_up, name, "VisibilityBuffer") for x in roots}

        cities = {"pygfx": start("city", HERE, set_up, "city", "pygfx")} | arms("city", "city")
        cities["ComputeRaster"] = start("city", HERE, set_up, "city", "ComputeRaster")
        scenes = {name: arms("cpu", name) for name in ("forest", "drive")}
        others = {name: arms("others", name) for name in OTHERS}
        smoothing, levels = start("temporal", HERE, set_up_temporal), start("lod", HERE, set_up_lod)
        import gpuexp as gx

        print(gx.adapter_info().name)
        # pygfx's first frame takes half a minute of one core, so the other rows go on beside it.
        slowest = pending["city"][:1]
        for each in (x for row in ROWS for x in pending[row] if x not in slowest):
            each.result()
        for name in scenes if "cpu" in rows else ():
            cpu(name, scenes[name], rounds)
            updates(name, scenes[name])
        for name in others if "others" in rows else ():
            print(f"\nThe {name}")
            take_turns(others[name], 2 * rounds, lambda number: (frames, number, 3))
        if "city" in rows:
            updates("city", {each: cities[each] for each in roots})
        for pool, *work in (smoothing, temporal, rounds), (levels, lod):
            if pool:
                pool.submit(*work).result()
        for each in slowest:
            each.result()
            city(cities, rounds)


if __name__ == "__main__":
    main()
