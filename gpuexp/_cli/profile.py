"""Run a pygfx, fastplotlib or wgpu-py script offscreen, and say where its frame's time goes."""

import argparse
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .._capture.canvases import CanvasDrawing
from .._capture.script import ScriptError, WholeScript, run_script
from .._data.files import check_path, check_writable
from .._errors import Error
from .._measure import provenance
from .._measure.profile import profile, results_of_script
from . import measuring, parsing
from .terminal import Status, say

T = TypeVar("T")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("script", metavar="SCRIPT", help="a Python file, which needs no change")
    add("--size", metavar="WxH", help="of its canvas in physical pixels (default: the script's)")
    add("--metric", help="a time column or a pass (default: wall_ms)")
    add("--trials", type=int, metavar="N", help="run exactly this many")
    add("--budget", type=float, metavar="SECONDS", help="for trials (default: 1)")
    measuring.add_output_arguments(parser)
    parser.epilog = "Other arguments go to the script, and so does everything after --."


def execute(arguments: argparse.Namespace) -> Status:
    path = check_path(arguments.script)
    output, name = measuring.Output.of(arguments, path.stem), provenance.as_line(path.name)
    check_writable(output.file)
    options = {name: getattr(arguments, name) for name in ("metric", "trials", "budget")}
    results = with_program(path, arguments, lambda target: profile(target, **options))
    if isinstance(results, WholeScript):
        results = results_of_script(results, name)
    for run in results._runs:
        run.meta.scene = name
    say(results, "")
    status = output.write(results, [])
    if output.folder and status is Status.OK:
        results.export(trace := output.folder / f"{path.stem}-trace.json")
        say(f"Wrote {trace}")
    return status


def with_program(
    path: Path, arguments: argparse.Namespace, use: Callable[[Any], T]
) -> T | WholeScript:
    """Run a script, and return `use(target)` for a target that draws all of its canvases.

    `arguments` has its `script_arguments`, and a `size` or None.
    """
    size = None if arguments.size is None else parsing.parse_size(arguments.size)

    def use_canvases(canvases: list[Any]) -> T:
        for canvas in canvases if size else ():
            canvas.set_physical_size(*size or ())
        if len(canvases) == 1:
            return use(canvases[0])
        drawings = [CanvasDrawing(canvas) for canvas in canvases]

        def draw_all(time: float) -> None:
            for draw in drawings:
                draw(time)

        return use(draw_all)

    try:
        return run_script(path, arguments.script_arguments, use_canvases)
    except Exception as error:
        cause = error.__cause__ if isinstance(error, ScriptError) else error
        if cause is None or (isinstance(error, Error) and not isinstance(error, ScriptError)):
            raise
        frames = traceback.extract_tb(cause.__traceback__)
        starts = [at for at, each in enumerate(frames) if not _is_gpuexp(each.filename)]
        shown = traceback.format_list(frames[starts[0] :] if starts else frames)
        ending = traceback.format_exception_only(cause)
        raise ScriptError(f"{path.name} failed:\n{''.join(shown + ending).rstrip()}") from error


def _is_gpuexp(filename: str) -> bool:
    return Path(filename).is_relative_to(Path(__file__).parents[1])
