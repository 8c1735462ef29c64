"""`sweep`: one comparison at each point of a grid of scene parameters and sizes."""

import contextlib
import dataclasses
import gc
import inspect
import itertools
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._errors import ArgumentError, check_choice
from .._results.files import PathLike
from .._results.labels import label
from .._results.results import Results
from .._results.run import Run
from .._runtime.renderer import DEFAULT_SIZE, check_size
from .._scene.arrays import Arrays
from .._scene.scene import Scene
from ..graph._frame import Technique
from . import failures, provenance
from .arm import Arm
from .checkpoint import Checkpoint, is_whole, point_key, with_point
from .compare import run_to_end
from .comparison import INTERRUPTED, Comparison
from .progress import Report, progress_bar
from .protocol import CACHES, Arms, Protocol, check_arms, check_in_flight
from .reference import check_reference
from .workload import why_stale, workload_of


def sweep(
    make_scene: Callable[..., Scene | Arrays],
    arms: Arms,
    *,
    over: Mapping[str, Iterable[Any]],
    size: tuple[int, int] = DEFAULT_SIZE,
    pixel_ratio: float = 1,
    trials: int | None = None,
    budget: float | None = None,
    margin: float = 0.01,
    metric: str | None = None,
    times: Iterable[float] | None = None,
    seed: int | None = None,
    progress: bool = True,
    checkpoint: PathLike | None = None,
    cache: str = "warm",
    reference: Sequence[Technique] | Arm | None = None,
    in_flight: int = 1,
) -> Results:
    """Compare `arms` at every combination of the values in `over`.

    Interrupting it returns what was finished. Once a point is finished, one that raises an
    `Exception` is left out with a warning. Anything else that is raised, such as `SystemExit`, has
    the finished points as its `results`. Only the last point's pictures or outputs are kept.

    Args:
        make_scene: Called with each point's parameters as keywords. It gives a scene or `Arrays`.
        arms: As for `compare`, like all the arguments not listed here. `budget` is for each point.
        over: The values of each parameter. "size" is the picture's, and not passed to `make_scene`.
        checkpoint: A results file, written after each point. A point already in it is measured
            again only if what it draws has changed.
    """
    checked = check_arms(arms)
    grid = _grid(over, make_scene)
    named = "wall_ms" if metric is None else metric  # A point's scene settles the default.
    times = Protocol.checked(len(arms), trials, budget, margin, named, times, seed).times
    setup: dict[str, Any] = {
        "make_scene": provenance.describe(make_scene),
        "arms": [
            [name, *map(provenance.describe_technique, arm.techniques)]
            for name, arm in checked.items()
        ],
        "parameters": sorted(over),
        "size": None if "size" in over else list(check_size(size)),
        "pixel_ratio": provenance.describe(pixel_ratio),
        "metric": named,
        "margin": float(margin),
        "times": provenance.describe(times),
    }
    if check_choice("cache", cache, CACHES) != "warm":  # Older checkpoints have no such key.
        setup["cache"] = cache
    if (in_flight := check_in_flight(in_flight, None, checked)) > 1:
        setup["in_flight"] = in_flight
    options = {
        "size": setup["size"],
        "pixel_ratio": pixel_ratio,
        "trials": trials,
        "budget": budget,
        "margin": margin,
        "metric": metric,
        "times": times,
        "seed": seed,
        "cache": cache,
        "in_flight": in_flight,
        "reference": check_reference(reference),
    }
    file = None if checkpoint is None else Checkpoint(checkpoint, setup)
    work = _Sweep(make_scene, checked, grid, options, setup, file)
    try:
        with progress_bar(progress) as report:
            work.run(report)
        for text in work.warnings():
            warnings.warn(text, stacklevel=2)
        return work.results()
    except BaseException as error:  # Also a warning, where those are errors.
        if work.finished:
            saved_in = file.path if file and file.is_saved else None
            lines = failures.attach(error, work.results(), saved_in)
            if isinstance(error, SystemExit):  # Python prints neither it nor its notes.
                with contextlib.suppress(Warning):
                    warnings.warn(" ".join([failures.explain(error) + ".", *lines]), stacklevel=2)
        raise


@dataclasses.dataclass
class _Sweep:
    make_scene: Callable[..., Scene | Arrays]
    arms: dict[str, Arm]
    grid: dict[str, dict[str, Any]]
    options: dict[str, Any]  # Of each comparison.
    setup: dict[str, Any]
    checkpoint: Checkpoint | None
    finished: dict[str, Run] = dataclasses.field(default_factory=dict)  # None of them is stale.
    left_out: list[str] = dataclasses.field(default_factory=list)
    unsaved: str = ""  # Why the checkpoint is behind.
    interrupted: bool = False

    def run(self, report: Report) -> None:
        try:
            self._visit_all(report)
        except KeyboardInterrupt:
            if not self.finished:
                raise
            self.interrupted = True
        finally:
            self._save()

    def results(self) -> Results:
        lines = [provenance.as_line(text) for text in self._omissions()]
        runs = [self.finished[key] for key in self.grid if key in self.finished]
        shared = {"sweep": self.setup, "omissions": lines}
        return Results([dataclasses.replace(run, meta=run.meta | shared) for run in runs])

    def warnings(self) -> list[str]:
        metas = [run.meta for run in self.finished.values()]
        own = [f"{_where(meta['point'])}: {text}" for meta in metas for text in meta["warnings"]]
        return own + self._omissions()

    def _omissions(self) -> list[str]:
        lines = [*self.left_out, *filter(None, [self.unsaved])]
        if self.interrupted:
            text = f"{INTERRUPTED}; {len(self.finished)} of {len(self.grid)} points are kept."
            if waiting := len(self._stored() - self.finished.keys()):
                text += f" The checkpoint holds {waiting} more, not known to be current."
            lines.append(text)
        return lines

    def _stored(self) -> set[str]:
        return self.checkpoint.runs.keys() & self.grid.keys() if self.checkpoint else set()

    def _visit_all(self, report: Report) -> None:
        first_error = None
        # Labelled first, as the scene's function may change a value that it is given.
        points = {key: _labels(values) for key, values in self.grid.items()}
        for index, (key, values) in enumerate(self.grid.items()):
            where = _where(points[key])

            def report_point(share: float, text: str, at: int = index, name: str = where) -> None:
                report((at + share) / len(self.grid), f"{name}: {text}")

            try:
                self._visit(points[key], values, report_point)
            except StalePointWarning:
                raise
            except Exception as error:
                # With nothing to lose, a mistake is best shown at once, and with its traceback.
                if not self.finished and not self._stored():
                    raise
                self.left_out.append(f"Left out {where}: {failures.explain(error)}")
                traceback.clear_frames(error.__traceback__)  # They hold the scene.
                first_error = None if self.finished else first_error or error
            was_behind = self.unsaved
            self._save()
            if self.unsaved and not was_behind:
                warnings.warn(f"{self.unsaved} The sweep goes on.", stacklevel=4)
            if self.interrupted:
                break
            gc.collect()  # Scene graphs are cyclic, and hold their textures until this.
        if first_error and not self.finished:
            raise first_error

    def _visit(self, point: dict[str, Any], values: dict[str, Any], report: Report) -> None:
        """Take a point from the checkpoint if it is current, or else measure it."""
        report(0, "Making the scene")
        scene = self.make_scene(**{name: value for name, value in values.items() if name != "size"})
        options = self.options | {name: values[name] for name in values.keys() & {"size"}}
        comparison = Comparison(scene, self.arms, **options)
        key = point_key(point)
        meta: dict[str, Any] = {"point": point, "sweep": self.setup}
        if self.checkpoint:
            size, ratio = check_size(options["size"]), float(options["pixel_ratio"])
            meta["workload"] = workload_of(
                scene, self.arms, size, ratio, options["times"], options["reference"]
            )
            if (old := self.checkpoint.runs.get(key)) and is_whole(old):
                reason = why_stale(old.meta.get("workload"), meta["workload"])
                if old.meta["metric"] != comparison.metric:
                    reason = reason or f"it was measured for {old.meta['metric']}"
                if not reason:
                    self.finished[key] = old
                    return
                text = f"Measuring {_where(point)} again: {reason}."
                warnings.warn(text, StalePointWarning, stacklevel=5)
        run, self.interrupted = run_to_end(comparison, report)
        run.meta.update(meta)
        self.finished = with_point(self.finished, run)
        if self.checkpoint:
            self.checkpoint.add(run)

    def _save(self) -> None:
        """A file that cannot be written costs no point, and is tried again after the next."""
        if self.checkpoint:
            try:
                self.checkpoint.save()
                self.unsaved = ""
            except Exception as error:
                self.unsaved = f"The checkpoint lacks finished points: {failures.explain(error)}."


class StalePointWarning(UserWarning):
    """Where warnings are errors, this one stops the sweep before it replaces a point."""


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
        if len({point_key(_labels({name: value})) for value in axes[name]}) < len(listed):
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
    return {point_key(_labels(point)): point for point in points}


def _labels(values: dict[str, Any]) -> dict[str, Any]:
    return {name: label(name, value) for name, value in values.items()}
