"""Measure a built-in experiment, a model or a script's scene and arms, and write the results."""

import argparse

from .._data.files import check_writable
from .._errors import ArgumentError
from .._measure.arm import Arms
from .._measure.compare import compare
from .._measure.sweep import sweep
from . import experiments, measuring, parsing
from .terminal import Status, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--arm",
        action="append",
        metavar="NAME=TECHNIQUES",
        help="an arm in place of the usual ones and their baseline, as in "
        "\"fast=Batching('slots'), Bundles()\"; repeat it for more",
    )
    add(
        "--over",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="sweep a parameter or the size, as in objects=100,1000 or size=640x360,1280x720",
    )
    add("--checkpoint", metavar="FILE", help="save a sweep after each point, and resume from it")
    add("--budget", type=float, metavar="SECONDS", help="for trials (default: 1.5 for each arm)")
    measuring.add_arguments(parser)


def execute(arguments: argparse.Namespace) -> Status:
    experiment = experiments.find(arguments.what)
    output = measuring.Output.of(arguments, experiment.name)
    typed = parsing.parse_arms(arguments.arm or experiment.arms)
    arms: Arms = typed if arguments.arm else experiment.defined_arms or typed
    over = parsing.parse_axes(arguments.over)
    if not over and experiment.hardware.over:
        usual, fixed = (
            measuring.scale_of(experiment, arguments).over,
            parsing.parse_settings(arguments.set),
        )
        over = {name: values for name, values in usual.items() if name not in fixed}
    for flag in ("checkpoint", "scheduler"):
        if getattr(arguments, flag) and not over:
            raise ArgumentError(f"--{flag} is for a sweep, so it needs --over")
    make_scene, options = measuring.scene_and_options(experiment, arguments, over)
    check_writable(output.file)

    with measuring.workers(arguments) as where:
        if over:
            options |= where | {"checkpoint": arguments.checkpoint}
            results = sweep(make_scene, arms, over=over, **options)
        else:
            results = compare(make_scene(), arms, **options)
    say(results, "")
    if savings := typed[parsing.BASELINE]:
        say(f"The baseline has {', '.join(map(repr, savings))}.", "")
    return output.write(results, results.meta.get("omissions", []))
