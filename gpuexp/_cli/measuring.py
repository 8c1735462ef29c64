"""What the commands that measure have in common: the scene, the workers and the output."""

import argparse
import contextlib
import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._data.files import check_path
from .._engine.gpu.device import adapter_info
from .._engine.scene.scene import Scene
from .._errors import ArgumentError, Error, FileError, check_count
from .._measure.comparison import INTERRUPTED
from .._measure.failures import rescue
from .._report import export
from .._report.results import Results
from . import experiments, parsing
from .terminal import Status, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "what",
        metavar="EXPERIMENT|MODEL|SCRIPT",
        help=f"{', '.join(experiments.built_in())}, or a file",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the scene, as in objects=500 or fog=0.02",
    )
    add("--size", metavar="WxH", help="in physical pixels (default: one that suits the adapter)")
    add("--pixel-ratio", type=float, default=1, metavar="RATIO", help="default: 1")
    add("--metric", help="a time column or a pass (default: the experiment's, or wall_ms)")
    add("--trials", type=int, metavar="N", help="run exactly this many")
    add("--margin", type=float, default=0.01, metavar="SHARE", help="default: 0.01, which is 1%%")
    add("--seed", type=int, metavar="N", help="repeats the order of the arms")
    add(
        "--in-flight",
        type=int,
        default=1,
        metavar="N",
        help="also measure throughput, as period_ms, with up to N frames overlapped (default: 1)",
    )
    add("--scheduler", metavar="ADDRESS", help="measure on the workers of this Dask scheduler")
    add("--every-adapter", action="store_true", help="and do it all on each of their adapters")
    add("--timeout", type=float, metavar="SECONDS", help="after which a worker has hung (120)")
    add_output_arguments(parser)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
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


def scale_of(
    experiment: experiments.Experiment, arguments: argparse.Namespace
) -> experiments.Scale:
    is_software = not arguments.scheduler and adapter_info().software
    return experiment.software if is_software else experiment.hardware


def scene_and_options(
    experiment: experiments.Experiment, arguments: argparse.Namespace, swept: Collection[str] = ()
) -> tuple[Callable[..., Scene], dict[str, Any]]:
    """A function of the `swept` parameters, and the options of `compare`."""
    settings = parsing.parse_settings(arguments.set)
    size = None if arguments.size is None else parsing.parse_size(arguments.size)
    for name in {*swept} & {*settings, *(["size"] if size else [])}:
        raise ArgumentError(f"{name} is both swept and set; give it once")
    _check_settings(experiment.make_scene, settings)

    scale = scale_of(experiment, arguments)
    fixed = {
        name: value for name, value in scale.parameters.items() if name not in swept
    } | settings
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
        scene: Scene = make_scene(**point)
        if scale.shadow_size:
            scene.shadow_size = scale.shadow_size
        if fixed and scene:
            scene.name += f"({', '.join(f'{name}={fixed[name]!r}' for name in sorted(fixed))})"
        return scene

    functools.update_wrapper(named_scene, make_scene)
    # The results record this name.
    named_scene.__qualname__ = f"{arguments.what} {sorted(fixed.items())}"
    return named_scene, options


def _check_settings(make_scene: Callable[..., Scene], settings: dict[str, Any]) -> None:
    signature = inspect.signature(make_scene)
    try:
        signature.bind(**settings)
    except TypeError as error:
        valid = ", ".join(signature.parameters)
        raise ArgumentError(f"--set does not fit the scene: {error}. It takes {valid}") from None


@contextlib.contextmanager
def workers(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """The arguments of `sweep` and `tune` that say where to measure."""
    if not arguments.scheduler:
        if arguments.every_adapter or arguments.timeout is not None:
            raise ArgumentError("--every-adapter and --timeout need --scheduler")
        yield {}
        return
    try:
        from distributed import Client
    except ImportError:
        raise Error('--scheduler needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(arguments.scheduler, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach the scheduler at {arguments.scheduler}: {error}") from error
    with client:
        yield {
            "executor": client,
            "every_adapter": arguments.every_adapter,
            "timeout": arguments.timeout,
        }


@dataclass(frozen=True)
class Output:
    file: Path
    folder: Path | None  # For the report and the charts, if they are wanted.
    image_width: int | None

    @classmethod
    def of(cls, arguments: argparse.Namespace, name: str) -> "Output":
        out = check_path(arguments.out)
        if out.suffix.lower() in export.EXTENSIONS:
            raise ArgumentError(
                f"--out is a folder or a .gpuexp file; gpuexp report writes {out.suffix}"
            )
        if (width := arguments.image_width) is not None:
            check_count("--image-width", width)
        alone = out.suffix.lower() == ".gpuexp"
        return cls(out, None, width) if alone else cls(out / f"{name}.gpuexp", out, width)

    def write(self, results: Results, omissions: Collection[str]) -> Status:
        try:
            results.save(self.file, image_width=self.image_width)
        except FileError as error:
            raise FileError(f"{error}. The results are in {rescue(results)}") from error
        say(f"Wrote {self.file}")
        said = (*results.meta.get("warnings", []), *omissions)
        if any(text.startswith(INTERRUPTED) for text in said):
            return Status.INTERRUPTED
        if self.folder:
            for path in export.export_folder(results._runs, self.folder, self.file.stem, None):
                say(f"Wrote {path}")
        return Status.ERROR if omissions else Status.OK
