"""Runs other projects' scripts with and without capture, and compares their pictures.

    python -m tests.benchmarks.capture_examples SCRIPT...

Each runs unchanged and offscreen, once each way, in a process of its own with a stopped clock and
seeded random numbers. A script with no canvas is compared by what it prints.
"""

import contextlib
import hashlib
import io
import math
import multiprocessing
import os
import random
import runpy
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rendercanvas.offscreen

from gpuexp._capture.canvases import _as_srgb
from gpuexp._capture.program import Program
from gpuexp._capture.script import WholeScript, run_script

FRAMES = 5  # one counted, one timed and three inspected


def make_repeatable():
    os.environ["RENDERCANVAS_FORCE_OFFSCREEN"] = "1"
    time.time = time.perf_counter = lambda: 1000.0
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    seeded = np.random.default_rng
    np.random.default_rng = lambda seed=0: seeded(seed)


def digest(*parts):
    return hashlib.sha1(
        b"".join(np.ascontiguousarray(each).tobytes() for each in parts)
    ).hexdigest()


def plain(path):
    canvases, kind = [], rendercanvas.offscreen.OffscreenRenderCanvas
    original = kind.__init__

    def remember(canvas, *args, **kwargs):
        original(canvas, *args, **kwargs)
        canvases.append(canvas)

    kind.__init__, sys.argv = remember, [str(path)]
    sys.path.insert(0, str(path.parent))
    runpy.run_path(str(path), run_name="__main__")
    pictures = [[each.draw() for _ in range(FRAMES)][-1] for each in canvases]
    pictures = [_as_srgb(each) for each in pictures]  # A float canvas is compared in 8 bits.
    colors = sum(len(np.unique(each.view(np.uint32))) for each in pictures)
    return {"picture": digest(*pictures), "colors": colors}


def captured(path):
    def use(canvases):
        pictures = []
        for canvas in canvases:
            program = Program(canvas)
            program.count(0)
            row, passes = program.time(0)
            report = program.inspect([0, 0, 0])
            pictures.append(program.picture())
        return program, row, passes, pictures, len(report.findings)

    found = run_script(path, [], use)
    if isinstance(found, WholeScript):
        found = found.program, *found.program.rows(found.frame), [], 0
    program, row, passes, pictures, findings = found
    return {
        "picture": digest(*pictures),
        "is_whole": not any(math.isnan(value) for value in row.values()),
        "line": f"{row['draws']} draws, {row['dispatches']} dispatches, {findings} findings; "
        + ", ".join([*dict.fromkeys(each["pass_name"] for each in passes), *program.notes]),
    }


def attempt(way, path):
    make_repeatable()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        try:
            return way(path) | {"printed": printed.getvalue()}
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"[:200]}


def in_own_process(way, path):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(attempt, (way, path)).get(150)
        except multiprocessing.TimeoutError:
            return {"error": "no end in 150 s"}


def outcome(path):
    without = in_own_process(plain, path)
    if "error" in without:
        return "fails without capture", without["error"]
    under = in_own_process(captured, path)
    if "error" in under:
        return "FAILS", under["error"]
    compared = "picture" if without["colors"] else "printed"
    if without[compared] != under[compared]:
        return "DIFFERS", under["line"]
    verdict = "identical" if under["is_whole"] else "identical, with UNKNOWN figures"
    return verdict, f"{without['colors']} colours, {under['line']}"


if __name__ == "__main__":
    verdicts = []
    for name in sys.argv[1:]:
        verdict, detail = outcome(Path(name).resolve())
        verdicts.append(verdict)
        print(f"{name}: {verdict}: {detail}", flush=True)
    print({verdict: verdicts.count(verdict) for verdict in sorted(set(verdicts))})
