"""How long users wait for gpuexp's calls and commands.

python -m tests.benchmarks.waiting [ROW ...] [--profile] [--size WxH]

With no row, it runs those that have a target. `compare` and `report` are meant for hardware.
Each row runs in a process of its own, so it includes the imports that its first call sets off.
"""

import argparse
import cProfile
import pstats
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import gpuexp as gx

from .turns import turn

ROOT = Path(__file__).parents[2]
REPEATS = 5
ROWS = {}
settings = argparse.Namespace(profile=False, size=(1920, 1080))


def row(function):
    ROWS[function.__name__] = function


def say(what, seconds, target=None, unit="s", cpu=None):
    mark = "" if target is None else "met" if seconds <= target else "MISSED"
    notes = [f"{name} {value:.3g}" for name, value in (("target", target), ("CPU", cpu)) if value]
    print(f"{mark:8}{seconds:6.2f} {unit:6}{what}" + f" ({', '.join(notes)})" * bool(notes))


@contextmanager
def timed(what, target=None, count=1):
    profiler = cProfile.Profile()
    began, cpu = time.perf_counter(), time.process_time()
    if settings.profile:
        profiler.enable()
    yield
    profiler.disable()
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    say(what, seconds / count, target, cpu=cpu / count)
    if settings.profile:
        pstats.Stats(profiler).sort_stats("cumulative").print_stats("gpuexp|<", 45)


@contextmanager
def by_stage():
    """Print the seconds that comparisons spend under each status."""
    from gpuexp._measure.comparison import Comparison

    from .kit import timed_stages

    with timed_stages(Comparison) as stages:
        yield
    for stage, seconds in stages.items():
        say(f"  {stage}", seconds)


def process_seconds(*words, repeats=REPEATS):
    """The least time of a new Python process with these arguments."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return min(times)


@row
def imports():
    pygfx = process_seconds("-c", "import pygfx")
    say("import pygfx", pygfx)
    say("import gpuexp, over pygfx", process_seconds("-c", "import gpuexp") / pygfx, 1.5, "times")
    for what, names in (
        ("what draws a scene", "Scene, render, scenes"),
        ("what compares", "Scene, compare, scenes"),
        ("every name", "*"),
    ):
        seconds = process_seconds("-c", f"from gpuexp import {names}")
        say(f"importing {what}, over pygfx", seconds / pygfx, unit="times")
    first = "import gpuexp as gx; gx.render(gx.scenes.city(objects=20), size=(64, 64))"
    say("import gpuexp and render a small city", process_seconds("-c", first, repeats=3))


@row
def usage():
    say("gpuexp --help", process_seconds("-m", "gpuexp", "--help"), 0.3)


def compare_on_the_drive():
    print(f"{'':21}on {gx.adapter_info().name}, at {settings.size[0]}x{settings.size[1]}")
    with timed("making the drive"):
        scene = gx.scenes.drive()
    with timed("importing compare and a technique"):
        arms, compare = {"baseline": [], "coarse": [gx.ShadingRate("2x2")]}, gx.compare
    with by_stage(), timed("compare of two arms on the drive, with a budget of 3 s", 5):
        # No margin is met, so that it spends its whole budget.
        return compare(scene, arms, size=settings.size, budget=3, margin=1e-6, progress=False)


@row
def compare():
    compare_on_the_drive()


@row
def report():
    """Includes the row `compare`."""
    results = compare_on_the_drive()
    with tempfile.TemporaryDirectory() as folder:
        with timed("an HTML report of two arms", 2):
            results.export(Path(folder, "report.html"))
        with timed("saving them"):
            results.save(Path(folder, "results.gpuexp"))


def one_box(height):
    import pygfx as gfx

    box = gfx.Mesh(gfx.box_geometry(1, height, 1), gfx.MeshBasicMaterial())
    camera = gfx.PerspectiveCamera()
    camera.show_object(box)
    return gx.Scene(gfx.Scene().add(box), camera)


@row
def sweep():
    arms = {"baseline": [], "bundled": [gx.Bundles()]}
    run = partial(gx.sweep, one_box, arms, size=(16, 16), budget=0.01, progress=False)
    with timed("a first sweep, of one tiny point"):
        run(over={"height": [1]})
    with timed("a sweep's time for each tiny point, with a budget of 0.01 s", 0.1, count=20):
        run(over={"height": range(1, 21)})


@row
def obj():
    import numpy as np

    side = 708
    x, z = np.indices((side + 1, side + 1)).reshape(2, -1) / side
    first = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).reshape(-1, 1) + 1
    faces = np.hstack(
        [first + np.array([0, 1, side + 1]), first + np.array([1, side + 2, side + 1])]
    )
    faces = faces.reshape(-1, 3)
    plain = [("v %f %f %f", [x, np.sin(9 * x * z), z]), ("f %d %d %d", faces.T)]
    full = [
        plain[0],
        ("vt %f %f", [x, z]),
        ("vn %.4f %.4f %.4f", [x, 1 - x, z]),
        ("f" + " %d/%d/%d" * 3, faces.repeat(3, 1).T),
    ]
    load = gx.load
    for kind, parts in (("", plain), (", with UVs and normals", full)):
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "hills.obj")).open("w") as file:
                for line, columns in parts:
                    values = np.transpose(columns)
                    file.write(f"{line}\n" * len(values) % tuple(values.ravel().tolist()))
            with timed(f"loading an OBJ of a million triangles{kind}", 2):
                load(path)


@row
def commands():
    stored = ROOT / "data/shading-rate-heavy.gpuexp"
    with tempfile.TemporaryDirectory() as folder:
        for what, words in {
            "run --help": ["run", "--help"],
            "info": ["info"],
            "report, to HTML": ["report", stored, "--out", Path(folder, "report.html")],
            "report, to CSV": ["report", stored, "--out", Path(folder, "report.csv")],
            "diff": ["diff", stored, stored],
            "lab --copy-only": ["lab", folder, "--copy-only"],
        }.items():
            say(f"gpuexp {what}", process_seconds("-m", "gpuexp", *words, repeats=1))


@row
def scenes():
    for name in gx.scenes.__all__:
        with timed(f"scenes.{name}()"):
            getattr(gx.scenes, name)()


@row
def results():
    load = gx.Results.load
    for name in ("task-atlas", "shading-rate-heavy"):
        with timed(f"{name}: load"):
            loaded = load(ROOT / f"data/{name}.gpuexp")
        with tempfile.TemporaryDirectory() as folder:
            for what, call in {
                "print": partial(str, loaded),
                "display": loaded._repr_html_,
                "summary": loaded.summary,
                "plot": partial(loaded.export, Path(folder, "chart.png")),
                "HTML report": partial(loaded.export, Path(folder, "report.html")),
                "save": partial(loaded.save, Path(folder, "again.gpuexp")),
            }.items():
                with timed(f"{name}: {what}"):
                    call()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--profile", action="store_true", help="say where each call's time goes")
    parser.add_argument("--size", default="1920x1080", help="for compare and report")
    given = parser.parse_args()
    rows = given.rows or ["imports", "usage", "report", "sweep", "obj"]
    if unknown := set(rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    if len(rows) == 1:
        settings.profile, settings.size = given.profile, tuple(map(int, given.size.split("x")))
        warnings.simplefilter("ignore")
        with turn():
            ROWS[rows[0]]()
        return
    options = ["--size", given.size, *["--profile"] * given.profile]
    for name in rows:
        subprocess.run([sys.executable, "-m", __spec__.name, name, *options], check=True)


if __name__ == "__main__":
    main()
