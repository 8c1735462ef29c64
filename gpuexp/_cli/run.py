"""Measure a built-in experiment or a model file, and write its results, report and charts."""

import argparse
import functools
import inspect
from collections.abc import Callable
from typing import Any

from .._errors import ArgumentError, FileError, check_count
from .._gpu.device import adapter_info
from .._measure.compare import compare
from .._measure.comparison import INTERRUPTED
from .._measure.failures import rescue
from .._measure.sweep import sweep
from .._results import export
from .._results.files import check_path, check_writable
from .._results.results import Results
from .._scene.scene import Scene
from . import experiments, parsing
from .terminal import Status, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("what", metavar="EXPERIMENT|MODEL", help=f"{', '.join(experiments.built_in())}, or a file")
    add(
        "--arm",
        action="append",
        metavar="NAME=TECHNIQUES",
        help="an arm in place of the usual ones and their baseline, as in "
        "\"fast=Batching('slots'), Bundles()\"; repeat it for more",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the scene, as in objects=500 or fog=0.02",
    )
    add(
        "--over",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="sweep a parameter or the size, as in objects=100,1000 or size=640x360,1280x720",
    )
    add("--checkpoint", metavar="FILE", help="save a sweep after each point, and resume from it")
    add("--size", metavar="WxH", help="in physical pixels (default: one that suits the adapter)")
    add("--pixel-ratio", type=float, default=1, metavar="RATIO", help="default: 1")
    add("--metric", help="a time column or a pass (default: the experiment's, or wall_ms)")
    add(
        "--in-flight",
        type=int,
        default=1,
        metavar="N",
        help="also measure throughput, as period_ms, with up to N frames overlapped (default: 1)",
    )
    add("--trials", type=int, metavar="N", help="run exactly this many")
    add("--budget", type=float, metavar="SECONDS", help="for trials (default: 1.5 for each arm)")
    add("--margin", type=float, default=0.01, metavar="SHARE", help="default: 0.01, which is 1%%")
    add("--seed", type=int, metavar="N", help="repeats the order of the arms")
    add(
        "--out",
        default="out",
        metavar="PATH",
        help="a folder (default: out), or a .gpuexp file to write nothing else",
    )
    add(
        "--image-width",
        type=int,
        metavar="PIXELS",
        help="reduce the pictures in the results file to this width; 0 leaves them out",
    )


def execute(arguments: argparse.Namespace) -> Status:
    experiment = experiments.find(arguments.what)
    out = check_path(arguments.out)
    alone = out.suffix.lower() == ".gpuexp"
    if not alone and out.suffix.lower() in export.EXTENSIONS:
        raise ArgumentError(
            f"--out is a folder or a .gpuexp file; gpuexp report writes {out.suffix}"
        )
    file = out if alone else out / f"{experiment.name}.gpuexp"
    if arguments.image_width is not None:
        check_count("--image-width", arguments.image_width)
    measure = _measurement(experiment, arguments)
    check_writable(file)

    results = measure()
    say(results, "")
    if savings := parsing.parse_arms(arguments.arm or experiment.arms)[parsing.BASELINE]:
        say(f"The baseline has {', '.join(map(repr, savings))}.", "")
    try:
        results.save(file, image_width=arguments.image_width)
    except FileError as error:
        raise FileError(f"{error}. The results are in {rescue(results)}") from error
    say(f"Wrote {file}")
    omissions = results.meta.get("omissions", [])
    if any(
        text.startswith(INTERRUPTED) for text in (*results.meta.get("warnings", []), *omissions)
    ):
        return Status.INTERRUPTED
    if not alone:
        for path in export.export_folder(results._runs, out, experiment.name, None):
            say(f"Wrote {path}")
    return Status.ERROR if omissions else Status.OK


def _measurement(
    experiment: experiments.Experiment, arguments: argparse.Namespace
) -> Callable[[], Results]:
    arms = parsing.parse_arms(arguments.arm or experiment.arms)
    settings, over = parsing.parse_settings(arguments.set), parsing.parse_axes(arguments.over)
    size = None if arguments.size is None else parsing.parse_size(arguments.size)
    if arguments.checkpoint and not over:
        raise ArgumentError("--checkpoint is for a sweep, so it needs --over")
    for name in over.keys() & {*settings, *(["size"] if size else [])}:
        raise ArgumentError(f"{name} is both swept and set; give it once")
    _check_settings(experiment.make_scene, settings)

    scale = experiment.software if adapter_info().software else experiment.hardware
    fixed = {name: value for name, value in scale.parameters.items() if name not in over} | settings
    make_scene = functools.partial(experiment.make_scene, **fixed)
    options: dict[str, Any] = {
        "size": size or scale.size,
        "metric": arguments.metric or (None if arguments.in_flight > 1 else experiment.metric),
    } | {
        name: getattr(arguments, name)
        for name in ("pixel_ratio", "trials", "budget", "margin", "seed", "in_flight")
    }

    def named_scene(**point: Any) -> Scene:
        """Its name holds its settings, so that `gpuexp diff` tells one workload from another."""
        scene = make_scene(**point)
        scene.shadow_size = scale.shadow_size or scene.shadow_size
        if fixed:
            scene.name += f"({', '.join(f'{name}={fixed[name]!r}' for name in sorted(fixed))})"
        return scene

    if not over:
        return lambda: compare(named_scene(), arms, **options)
    functools.update_wrapper(named_scene, make_scene)
    # The results record this name.
    named_scene.__qualname__ = f"{arguments.what} {sorted(fixed.items())}"
    return lambda: sweep(named_scene, arms, over=over, checkpoint=arguments.checkpoint, **options)


def _check_settings(make_scene: Callable[..., Scene], settings: dict[str, Any]) -> None:
    signature = inspect.signature(make_scene)
    try:
        signature.bind(**settings)
    except TypeError as error:
        valid = ", ".join(signature.parameters)
        raise ArgumentError(f"--set does not fit the scene: {error}. It takes {valid}") from None
