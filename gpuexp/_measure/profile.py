"""`profile`: where the time of one frame goes."""

import inspect
from collections.abc import Iterable
from typing import Any

import pandas as pd

from .._capture.canvases import is_drawable
from .._capture.script import WholeScript
from .._data.meta import ArmMeta, Meta, ProgramMeta
from .._data.run import COLUMNS, Run
from .._engine.graph.frame import Technique
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._errors import ArgumentError, check_choice
from .._report.results import Results
from . import provenance
from .arm import Arm
from .compare import compare, measure
from .options import Options, check_reference, check_times
from .targets.program import adapter_of

ARM = "baseline"  # The name of a profile's one arm.
_BUDGET = 1.0


def profile(target: Any, techniques: Iterable[Technique] = (), **options: Any) -> Results:
    """Measure where the time of a frame goes, in a scene or in any program on wgpu-py.

    The results print the frame's time, its parts on the CPU and its passes on the GPU. For programs
    they also have `findings`, its redundant work, and for pygfx `objects`. Call `instrument` before
    the program makes its device, or it has no GPU times.

    Args:
        target: A `Scene`, `Arrays` or an `Arm`; a rendercanvas canvas that has a draw function, or
            its pygfx renderer; a fastplotlib figure; or a function `draw(time)` that draws one
            frame, and need not wait for the GPU.
        techniques: For a scene, those to draw it with. For `Arrays`, the kernels.
        **options: Those of `compare`, such as `size`, `trials` or `metric`. The `budget` is one
            second by default.

    Example:
        gx.instrument()
        renderer = pygfx.WgpuRenderer(canvas)
        results = gx.profile(lambda time: renderer.render(scene, camera))
        print(results)
        results.findings
    """
    scene, arm = as_scene_and_arm(target, techniques)
    known = [
        name for name in inspect.signature(compare).parameters if name not in ("scene", "arms")
    ]
    for name in options:
        check_choice("an option of profile", name, known)
    if arm.draw is not None and (given := sorted({"size", "pixel_ratio"} & options.keys())):
        raise ArgumentError(f"a program draws at its own size, so it takes no {given[0]}")
    progress = options.pop("progress", True)
    if options.get("trials") is None and options.get("budget") is None:
        options["budget"] = _BUDGET
    options["times"] = check_times(options.get("times"))
    options["reference"] = check_reference(options.get("reference"))
    return measure(scene, {ARM: arm}, Options(**options, is_brief=True), progress)


def as_scene_and_arm(
    target: object, techniques: Iterable[Technique]
) -> tuple[Scene | Arrays | None, Arm]:
    """Return the arguments of a comparison that has `target` as its one arm."""
    arm = Arm(techniques)
    if isinstance(target, Scene | Arrays):
        return target, arm
    if isinstance(target, Arm):
        if arm.techniques:
            raise ArgumentError("give the techniques to the Arm, and not beside it")
        return target.scene if target.draw is None else None, target
    if is_drawable(target) or callable(target):
        return None, Arm(arm.techniques, draw=target)
    hint = "; for a pygfx scene, give its renderer or gx.Scene(scene, camera)"
    raise ArgumentError(
        "target must be a gx.Scene, gx.Arrays, a gx.Arm, a canvas, a pygfx renderer, a fastplotlib "
        f"figure or a function of time; got {type(target).__name__}"
        + hint
        * type(target).__module__.startswith("pygfx")
    )


def results_of_script(script: WholeScript, name: str) -> Results:
    """Return the one run of a script as results of one frame."""
    program, key = script.program, {"arm": ARM, "trial": 0, "frame": 0}
    row, passes = program.rows(script.frame)
    note = "the whole script, run once and counted as it ran, so its CPU time includes its start"
    about = ArmMeta(draw=name, notes=[note, *program.notes], program=ProgramMeta())
    meta = Meta(
        **provenance.environment(adapter_of(program)),
        scene=name,
        size=(0, 0),
        duration=0.0,
        arms={ARM: about},
        metric="wall_ms",
        margin=Options().margin,
        trials=1,
        stopped="trials",
    )
    tables = {name: pd.DataFrame(columns=list(columns)) for name, columns in COLUMNS.items()}
    tables["frames"] = pd.DataFrame([key | {"time": 0.0} | row | {"renderer": 0}])
    if passes:
        tables["passes"] = pd.DataFrame([key | each for each in passes])
    return Results([Run(meta, pictures=None, **tables)])  # type: ignore[arg-type]
