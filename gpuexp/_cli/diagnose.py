"""Find out why a frame is slow and what makes it faster, in a model, a scene or a script."""

import argparse
import sys
from pathlib import Path
from typing import Any

from .._capture.script import WholeScript
from .._data.files import check_path, check_writable, write_whole
from .._errors import ArgumentError
from .._measure import provenance
from .._measure.diagnose.diagnoser import DEFAULT_MAX_FLIP, diagnose_with
from .._report.results import Results
from . import experiments, measuring, parsing
from .profile import with_program
from .terminal import Status, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "what",
        metavar="MODEL|SCRIPT|EXPERIMENT",
        help="a model file; a pygfx, fastplotlib or wgpu-py script, which needs no change; or an "
        "experiment of gpuexp run, for its scene",
    )
    add("--size", metavar="WxH", help="in physical pixels (default: as for run, or the script's)")
    add(
        "--max-flip",
        type=float,
        default=DEFAULT_MAX_FLIP,
        metavar="FLIP",
        help=f"the most that the fixes may change the picture (default: {DEFAULT_MAX_FLIP})",
    )
    add("--budget", type=float, metavar="SECONDS", help="default: 20, and more for a slow frame")
    add("--seed", type=int, metavar="N", help="repeats the order of the experiments")
    add(
        "--with",
        dest="techniques",
        default="",
        metavar="TECHNIQUES",
        help='those that the scene is drawn with already, as in "Batching(), Culling()"',
    )
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="as in fog=0.02")
    measuring.add_output_arguments(parser)
    unused = dict.fromkeys(("scheduler", "metric", "trials", "margin"))
    parser.set_defaults(pixel_ratio=1, in_flight=1, **unused)
    parser.epilog = "Other arguments go to a script, and so does everything after --."


def execute(arguments: argparse.Namespace) -> Status:
    techniques = parsing.parse_techniques(arguments.techniques)

    def diagnose(target: Any, **options: Any) -> Results:
        # A script is the main module while it is diagnosed.
        names = {} if options else vars(sys.modules["__main__"])
        limits = arguments.max_flip, arguments.budget
        return diagnose_with(names, target, techniques, *limits, seed=arguments.seed, **options)

    is_script = Path(arguments.what).suffix.lower() == ".py"
    if is_script and (arguments.set or techniques):
        raise ArgumentError("--set and --with are for a scene; a script's own arguments follow --")
    if not is_script and arguments.script_arguments:
        raise ArgumentError(f"unrecognised arguments: {' '.join(arguments.script_arguments)}")
    experiment = None if is_script else experiments.find(arguments.what)
    name = experiment.name if experiment else Path(arguments.what).stem
    output = measuring.Output.of(arguments, f"{name}-diagnosis")
    check_writable(output.file)

    if experiment:
        make_scene, options = measuring.scene_and_options(experiment, arguments)
        results = diagnose(make_scene(), size=options["size"])
    else:
        found = with_program(path := check_path(arguments.what), arguments, diagnose)
        if isinstance(found, WholeScript):
            raise ArgumentError(
                f"{path.name} has no canvas with a draw function, so its frame cannot be drawn "
                "again. Call gx.diagnose(draw) in it, or run gpuexp profile"
            )
        results = found
        results._runs[0].meta.scene = provenance.as_line(path.name)
    say(results, "")
    status = output.write(results, [])
    if output.folder and (results.fixes["outcome"] == "recommended").any():
        write_whole(file := output.folder / f"{name}-advice.py", (results.code or "").encode())
        say(f"Wrote {file}")
    return status
