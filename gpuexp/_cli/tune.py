"""Search for a technique's fastest settings that still look right."""

import argparse
from typing import Any

from .._data.files import check_writable
from .._engine.graph.frame import Technique
from .._errors import ArgumentError
from .._measure.grid import check_fit
from .._measure.tune.tuner import tune
from ..techniques._defines.technique import Defines
from . import experiments, measuring, parsing
from .terminal import Status, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    measuring.add_arguments(parser)
    add = parser.add_argument
    add(
        "technique",
        metavar="TECHNIQUE",
        help="with any arguments that stay fixed, as in \"ShadingRate(passes='lighting')\"",
    )
    add(
        "--over",
        action="append",
        required=True,
        metavar="NAME=VALUES",
        help="choices or a range for one of its arguments, as in rate=2x2,4x4 or threshold=0.0:0.3",
    )
    add("--max-flip", type=float, metavar="FLIP", help="the most mean FLIP, as in 0.01")
    add("--max-flicker", type=float, metavar="FLICKER", help="the most flicker")
    add("--max-error", type=float, metavar="LEVELS", help="the most that a pixel differs, of 255")
    add("--max-gpu-bytes", type=float, metavar="BYTES", help="the most GPU memory, as in 200e6")
    add(
        "--baseline",
        metavar="TECHNIQUES",
        help="those that the baseline and every candidate have (default: the experiment's)",
    )
    add("--reference", metavar="TECHNIQUES", help="judge pictures against these: Supersample(4)")
    add("--budget", type=float, metavar="SECONDS", help="for the whole search (default: 60)")
    add("--checkpoint", metavar="FILE", help="save after each candidate, and resume from it")


def execute(arguments: argparse.Namespace) -> Status:
    experiment = experiments.find(arguments.what)
    output = measuring.Output.of(arguments, f"{experiment.name}-tuned")
    tuned, over = parsing.parse_maker(arguments.technique), parsing.parse_ranges(arguments.over)
    for name in over.keys() & tuned.keywords.keys():
        raise ArgumentError(f"{name} is both tuned and fixed; give it once")
    check_fit(tuned.func.__name__, tuned, over)
    if arguments.baseline is None:
        usual = parsing.parse_arms(experiment.arms)[parsing.BASELINE]
        if experiment.defined_arms:
            usual = list(next(iter(experiment.defined_arms.values())).techniques)
        savings = [each for each in usual if type(each) is not tuned.func]
    else:
        savings = parsing.parse_techniques(arguments.baseline)
    if arguments.reference is not None:
        arguments.reference = parsing.parse_techniques(arguments.reference)
    make_scene, options = measuring.scene_and_options(experiment, arguments)
    names = ("max_flip", "max_flicker", "max_error", "max_gpu_bytes", "reference", "checkpoint")
    options |= {name: getattr(arguments, name) for name in names}
    check_writable(output.file)

    def make(**values: Any) -> list[Technique]:
        made = tuned(**values)
        # Of two values for a macro, the later holds.
        return [*savings, made] if isinstance(made, Defines) else [made, *savings]

    with measuring.workers(arguments) as where:
        results = tune(make_scene, make, over=over, baseline=savings, **options, **where)
    say(results, "")
    if savings and not experiment.defined_arms:
        say(f"The baseline has {', '.join(map(repr, savings))}.", "")
    metas = [run.meta for run in results._runs]
    status = output.write(results, [text for meta in metas for text in meta.omissions or ()])
    is_unmet = any(meta.tuning and meta.tuning.best is None for meta in metas)
    return Status.FOUND_FAULT if is_unmet and status == Status.OK else status
