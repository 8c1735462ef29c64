"""`sweep`: one comparison at each point of a grid of scene parameters and sizes."""

import dataclasses
import gc
import inspect
import itertools
import json
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._errors import ArgumentError, Error, FileError
from .._results import storage
from .._results.files import PathLike, check_path, check_writable
from .._results.results import Results
from .._results.run import Run
from .._runtime.renderer import DEFAULT_SIZE, check_size
from .._scene.scene import Scene
from . import provenance
from .compare import run_to_end
from .comparison import INTERRUPTED, Comparison
from .progress import progress_bar
from .protocol import Arms, Protocol, check_arms


def sweep(
    make_scene: Callable[..., Scene],
    arms: Arms,
    *,
    over: Mapping[str, Iterable[Any]],
    size: tuple[int, int] = DEFAULT_SIZE,
    pixel_ratio: float = 1,
    trials: int | None = None,
    budget: float | None = None,
    margin: float = 0.01,
    metric: str = "wall_ms",
    times: Iterable[float] | None = None,
    seed: int | None = None,
    progress: bool = True,
    checkpoint: PathLike | None = None,
) -> Results:
    """Compare `arms` at every combination of the values in `over`.

    Interrupting it returns what was finished. Once a point is finished, one that cannot be measured
    is left out with a warning. Only the last point's pictures are kept.

    Args:
        make_scene: Called with each point's parameters as keywords.
        arms: As for `compare`, like all the arguments not listed here. `budget` is for each point.
        over: The values of each parameter. "size" is the picture's, and not passed to `make_scene`.
        checkpoint: A results file, written after each point. Points already in it are not
            measured again.
    """
    arms = check_arms(arms)
    grid = _grid(over, make_scene)
    times = Protocol.checked(len(arms), trials, budget, margin, metric, times, seed).times
    # What must not change between the sittings of one sweep.
    setup = {
        "make_scene": provenance.describe(make_scene),
        "arms": [
            [arm, *map(provenance.describe_technique, each.techniques)]
            for arm, each in check_arms(arms).items()
        ],
        "parameters": sorted(over),
        "size": None if "size" in over else list(check_size(size)),
        "pixel_ratio": provenance.describe(pixel_ratio),
        "metric": metric,
        "margin": float(margin),
        "times": provenance.describe(times),
    }
    runs = {} if checkpoint is None else _resume(checkpoint, setup)

    def measure(index: int, values: dict[str, Any]) -> tuple[Run, bool]:
        point = _labels(values)
        where = _where(point)
        report(index / len(grid), where)
        comparison = Comparison(
            make_scene(**{name: value for name, value in values.items() if name != "size"}),
            arms,
            size=values.get("size", size),
            pixel_ratio=pixel_ratio,
            trials=trials,
            budget=budget,
            margin=margin,
            metric=metric,
            times=times,
            seed=seed,
        )
        run, interrupted = run_to_end(
            comparison, lambda share, text: report((index + share) / len(grid), f"{where}: {text}")
        )
        run.meta.update(point=point, sweep=setup)
        return run, interrupted

    def save() -> None:
        if checkpoint is not None:
            storage.write(checkpoint, list(runs.values()))

    interrupted, omissions = False, []
    try:
        with progress_bar(progress) as report:
            for index, (key, values) in enumerate(grid.items()):
                if key in runs and runs[key].meta["stopped"] != "interrupted":
                    continue
                try:
                    run, interrupted = measure(index, values)
                except Error as error:
                    if not runs.keys() & grid.keys():
                        raise
                    omissions.append(f"Left out {_where(_labels(values))}: {error}")
                    continue
                runs = {
                    name: dataclasses.replace(earlier, pictures=None)
                    for name, earlier in runs.items()
                } | {key: run}
                save()
                if interrupted:
                    break
                gc.collect()  # Scene graphs are cyclic, and hold their textures until this.
    except KeyboardInterrupt:
        if not runs.keys() & grid.keys():
            raise
        interrupted = True
        save()

    measured = [runs[key] for key in grid if key in runs]
    if interrupted:
        omissions.append(f"{INTERRUPTED}; {len(measured)} of {len(grid)} points are kept.")
    for run in measured:
        run.meta["omissions"] = [provenance.as_line(text) for text in omissions]
        for warning in run.meta["warnings"]:
            warnings.warn(f"{_where(run.meta['point'])}: {warning}", stacklevel=2)
    for omission in omissions:
        warnings.warn(omission, stacklevel=2)
    return Results(measured)


def _where(point: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in point.items())


def _grid(over: object, make_scene: object) -> dict[str, dict[str, Any]]:
    """Every combination, by a key that a checkpoint gives back."""
    if not isinstance(over, Mapping) or not over or not all(isinstance(key, str) for key in over):
        raise ArgumentError('over must map names to lists of values, as in {"objects": [10, 100]}')
    axes = {}
    for name, values in over.items():
        listed = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
        if not listed:
            raise ArgumentError(f"over[{name!r}] must be a list of values; got {values!r}")
        axes[name] = [check_size(each) for each in listed] if name == "size" else listed
        if len({_key(_labels({name: value})) for value in axes[name]}) < len(listed):
            raise ArgumentError(f"over[{name!r}] holds values that cannot be told apart")
    if not callable(make_scene):
        raise ArgumentError(
            "make_scene must be a function that returns a scene, as in gx.scenes.city or "
            f"lambda: scene; got {type(make_scene).__name__}"
        )
    signature = inspect.signature(make_scene)
    try:
        signature.bind(**{name: None for name in axes if name != "size"})
    except TypeError as error:
        valid = ", ".join([*signature.parameters, "size"])
        raise ArgumentError(f"over does not fit make_scene: {error}. It takes {valid}") from None
    points = [dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values())]
    return {_key(_labels(point)): point for point in points}


def _labels(values: dict[str, Any]) -> dict[str, Any]:
    """As table cells: numbers and strings as they are, anything else as text."""
    labels = {name: provenance.describe(value) for name, value in values.items()}
    if "size" in labels:
        labels["size"] = "{}x{}".format(*labels["size"])
    return {
        name: label if isinstance(label, int | float | str) else str(label)
        for name, label in labels.items()
    }


def _key(point: dict[str, Any]) -> str:
    return json.dumps(point, sort_keys=True)


def _resume(checkpoint: PathLike, setup: dict[str, Any]) -> dict[str, Run]:
    path = check_path(checkpoint)
    check_writable(path)
    if not path.exists():
        return {}
    runs = storage.read(path)
    here = provenance.environment()
    for run in runs:
        if "sweep" not in run.meta:
            raise FileError(f"{path} is no sweep's checkpoint; choose another file")
        changed = [name for name in setup if run.meta["sweep"].get(name) != setup[name]]
        changed += [name for name in ("adapter", "driver") if run.meta[name] != here[name]]
        if changed:
            raise FileError(
                f"{path} is the checkpoint of a sweep that differs in {' and '.join(changed)}; "
                "choose another file, or delete it"
            )
    return {_key(run.meta["point"]): run for run in runs}
