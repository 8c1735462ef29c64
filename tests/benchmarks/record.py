"""Make the recordings that data/ holds and the notebooks show, and print each report.

    python -m tests.benchmarks.record FOLDER [NAME ...]

Of several, each runs in a process of its own, so that one that fails loses no other. A software
adapter draws far less, which only shows that a recording can be made.
"""

import argparse
import json
import os
import runpy
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import gpuexp as gx
from gpuexp import _cli

ROOT = Path(__file__).parents[2]
CALLS = [gx.Batching(), gx.TaskAtlas(), gx.UniformDedup(packed=True), gx.Bundles()]
LAP = [2.0, 6.0]  # Two places on the drive, in seconds.

# Pictures are most of a file, so it keeps them only if a notebook shows them.
COMMANDS = {
    "batching": "run batching --budget 3 --image-width 640",
    "batching-no-bundles": "run batching-no-bundles --budget 2",
    "batching-sweep": "run batching --over objects=10,100,1000,10000 --budget 1",
    "shading-rate": "run shading-rate --budget 2",
    "shading-rate-heavy": "run shading-rate-heavy --budget 3 --image-width 320",
    "uniform-dedup": "run uniform-dedup --budget 1.5",
    "uniform-dedup-no-atlas": "run uniform-dedup-no-atlas --budget 1",
    "task-atlas": "run task-atlas --trials 8",
    "combined": "run combined --budget 3 --image-width 480",
    "forest": "run forest --trials 8 --image-width 480",
    "clustered-lights": "run clustered-lights --over lamps=1,16,64,256,1024,4096 --budget 1",
    "compute-raster": "run compute-raster --budget 1",
    "diagnosis": "diagnose data/pool.glb --size 1920x1080 --budget 15",
}


def software():
    return gx.adapter_info().software


def small(size):
    return (96, 54) if software() else size


def drive(steps):
    scene = gx.scenes.drive(4 if software() else steps)
    scene.shadow_size = 64 if software() else scene.shadow_size
    return scene


def city():
    scene = gx.scenes.city(40, 4) if software() else gx.scenes.city()
    scene.shadow_size = 64 if software() else scene.shadow_size
    return scene


def workload(title):
    """The names that a notebook defines in its cells tagged "parameters" and "workload"."""
    (path,) = ROOT.glob(f"notebooks/*_{title}.ipynb")
    names = {"__name__": "__main__"}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        if {"parameters", "workload"} & {*cell["metadata"].get("tags", ())}:
            exec("".join(cell["source"]), names)
            names["SIZE"] = small(names.get("SIZE"))
    return argparse.Namespace(**names)


def left_out():
    steps = {
        "fewer calls": CALLS,
        "compute raster": [gx.ComputeRaster(shadows=False)],
        "shading rate": [gx.ShadingRate("4x4")],
    }
    arms = {
        f"without {name}" if name else "all": [
            each for step in steps if step != name for each in steps[step]
        ]
        for name in (None, *steps)
    }
    return gx.compare(drive(1024), arms, size=small((3840, 2160)), times=LAP, budget=2)


def anti_aliasing():
    fxaa = runpy.run_path(str(ROOT / "examples/fxaa.py"))["Fxaa"]()
    saved = [gx.Batching(), gx.UniformDedup(packed=True), gx.Bundles(), gx.ShadowCache()]
    deferred = [*saved, gx.ComputeRaster()]
    arms = {
        "none": deferred,
        "FXAA": [*deferred, fxaa],
        "temporal": [*deferred, gx.TemporalAA()],
        "forward": [*saved, gx.Forward()],
        "MSAA": [*saved, gx.Msaa(4)],
    }
    return gx.compare(
        city(),
        arms,
        size=small((1920, 1080)),
        reference=[*saved, gx.Supersample(4)],
        metric="gpu_ms",
        times=[10.0] if software() else [10.0, 50.0, 90.0],
        budget=2,
    )


def upscaling():
    saved = [*CALLS, gx.ComputeRaster(shadows=False)]
    arms = {
        "native": saved,
        "temporal": [*saved, gx.TemporalAA()],
        "from 50%": [*saved, gx.TemporalAA(0.5)],
    }
    return gx.compare(
        drive(256),
        arms,
        size=small((3840, 2160)),
        reference=[*CALLS, gx.Supersample(4)],
        metric="gpu_ms",
        times=LAP,
        budget=1.5,
    )


def technique():
    own = workload("your_technique")
    saved = [*CALLS, gx.VisibilityBuffer()]
    arms = {
        "baseline": saved,
        "half fog": [*saved, own.HalfFog()],
        "2x2": [*saved, gx.ShadingRate("2x2")],
    }
    return gx.compare(drive(1024), arms, size=small((3840, 2160)), times=LAP, budget=2)


def kernels(cache="warm"):
    own = workload("your_kernel")
    count = 1 << (12 if software() else 22)
    return gx.compare(own.numbers(count), own.arms, cache=cache, budget=0.5)


def kernels_sweep():
    own = workload("your_kernel")
    counts = [1 << power for power in ((8, 12) if software() else (11, 14, 17, 20, 23))]
    return gx.sweep(own.numbers, own.arms, over={"count": counts}, budget=0.3)


def blur():
    own = workload("your_shader")
    arms = {
        "as pasted": [own.blur],
        "radius 3": [own.blur, gx.Defines(RADIUS=3)],
        "step 2": [own.blur, gx.Defines(STEP=2)],
    }
    return gx.compare(own.data, arms, budget=0.5)


def blur_tuned():
    own = workload("your_shader")
    return gx.tune(
        own.data,
        lambda **macros: [own.blur, gx.Defines(**macros)],
        over={"RADIUS": [3, 4, 6, 8], "STEP": [1, 2]},
        baseline=[own.blur],
        max_flip=0.02,
        trials=8,
    )


def figures():
    os.environ["RENDERCANVAS_FORCE_OFFSCREEN"] = "1"
    gx.instrument()
    return workload("your_program")


def profile():
    return gx.profile(figures().separate)


def program():
    own = figures()
    gap = np.full((1, 2), np.nan, "f4")
    joined = own.figure_of([np.concatenate([part for each in own.traces for part in (each, gap)])])
    return gx.compare(None, {"a line each": own.separate, "one line": joined}, budget=1.5)


FUNCTIONS = {  # each with the width of the pictures that it keeps
    "combined-left-out": (left_out, 0),
    "anti-aliasing": (anti_aliasing, 320),
    "upscaling": (upscaling, 0),
    "half-fog": (technique, 0),
    "kernels": (kernels, 0),
    "kernels-cold": (partial(kernels, "cold"), 0),
    "kernels-sweep": (kernels_sweep, 0),
    "blur": (blur, 480),
    "blur-tuned": (blur_tuned, 0),
    "profile": (profile, 0),
    "program": (program, 640),
}
NAMES = [*COMMANDS, *FUNCTIONS]


def record(name, folder):
    """Return an exit status."""
    file = folder / f"{name}.gpuexp"
    if name in COMMANDS:
        words = shlex.split(COMMANDS[name])
        words += [] if "--image-width" in words else ["--image-width", "0"]
        print("$ gpuexp", *words, flush=True)
        return _cli.main([*words, "--out", str(file)])
    measure, image_width = FUNCTIONS[name]
    results = measure()
    results.save(file, image_width=image_width)
    print(f"{name}:", results, f"Wrote {file}", sep="\n", flush=True)
    return 0


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(NAMES)}")
    arguments = parser.parse_args(argv)
    names = arguments.names or NAMES
    for name in {*names} - {*NAMES}:
        parser.error(f"there is no recording named {name}")
    if len(names) == 1:
        return record(names[0], arguments.folder)
    command = [sys.executable, "-m", "tests.benchmarks.record", str(arguments.folder)]
    failed = [name for name in names if subprocess.run([*command, name], check=False).returncode]
    return f"Not recorded: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
