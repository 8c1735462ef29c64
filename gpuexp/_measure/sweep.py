"""`sweep`: one comparison at each point of a grid of scene parameters and sizes."""

import contextlib
import dataclasses
import gc
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._data.files import PathLike
from .._data.journal import Key, key_of
from .._data.records import as_json
from .._data.run import Run
from .._engine.graph.frame import Technique
from .._engine.renderer import DEFAULT_SIZE
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._errors import Error
from .._report.results import Results
from ..techniques._defines.technique import Defines
from . import failures, provenance
from .arm import Arm, Arms, check_arms
from .checkpoint import Checkpoint, StalePointWarning, Stored, without_pictures
from .compare import run_to_end
from .comparison import INTERRUPTED, Comparison
from .grid import for_scene, grid_of, labels_of, where
from .options import Options, check_reference, check_times
from .progress import Report, Steps, progress_bar
from .workers.arguments import Workers
from .workers.work import Adapter, Outcome
from .workload import Workload, workload_of


@dataclass(frozen=True)
class Point:
    labels: dict[str, Any]
    values: dict[str, Any]
    stored: Mapping[Adapter, Stored] | None  # None with no checkpoint.


@dataclass
class Visit:
    """`comparison` is None if the checkpoint's point is current."""

    comparison: Comparison | None
    point: dict[str, Any]  # As labels.
    workload: Workload | None = None
    why_again: str | None = None

    def mark(self, run: Run) -> None:
        run.meta.point, run.meta.workload = self.point, self.workload


@dataclass(frozen=True)
class PointWork:
    make_scene: Callable[..., Scene | Arrays | None]
    arms: dict[str, Arm]
    options: Options  # Of each comparison.

    def prepare(self, point: Point) -> Visit:
        values = point.values
        scene = self.make_scene(**for_scene(values, self.make_scene, _macros_of(self.arms)))
        arms = {name: _with_macros(arm, values) for name, arm in self.arms.items()}
        options = replace(self.options, size=values.get("size", self.options.size))
        comparison = Comparison(scene, arms, options)
        visit = Visit(comparison, point.labels)
        if point.stored is None:
            return visit
        drawn = visit.workload = workload_of(scene, arms, options)
        if old := point.stored.get(Adapter.here()):
            visit.why_again = old.why_stale(drawn, comparison.metric)
            if not visit.why_again:
                visit.comparison = None
        elif point.stored:
            visit.why_again = f"it was measured on {', '.join(map(str, point.stored))}"
        return visit

    def steps(self, point: Point) -> Steps[tuple[Run | None, str | None]]:
        """On a worker. Gives the run, unless the checkpoint's is current, and `why_again`."""
        gc.collect()  # Scene graphs are cyclic, and hold their textures until this.
        yield 0, "Making the scene"
        visit = self.prepare(point)
        if not (comparison := visit.comparison):
            return None, None
        with comparison:
            while comparison.step():
                yield comparison.progress, comparison.status
            run = comparison.finish_run()
        assert run
        visit.mark(run)
        return run, visit.why_again

    def close(self) -> None:
        """Each point frees its own."""


def _macros_of(arms: Mapping[str, Arm]) -> list[str]:
    defines = (
        each for arm in arms.values() for each in arm.techniques if isinstance(each, Defines)
    )
    return list(dict.fromkeys(name for each in defines for name in each.shader_macros))


def _with_macros(arm: Arm, values: Mapping[str, Any]) -> Arm:
    """Give the arm's `Defines` a point's values, for the macros that they set."""
    if not values.keys() & set(_macros_of({"": arm})):
        return arm
    techniques = [
        Defines(**{name: values.get(name, own) for name, own in each.shader_macros.items()})
        if isinstance(each, Defines)
        else each
        for each in arm.techniques
    ]
    return replace(arm, techniques=techniques)


def sweep(
    make_scene: Callable[..., Scene | Arrays | None],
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
    executor: Any = None,
    every_adapter: bool = False,
    timeout: float | None = None,
) -> Results:
    """Compare `arms` at every combination of the values in `over`.

    Interrupting it returns what was finished. Once a point is finished, one that raises an
    `Exception` is left out with a warning. Anything else that is raised, such as `SystemExit`, has
    the finished points as its `results`. Only the last point's pictures or outputs are kept.

    Args:
        make_scene: Called with each point's parameters as keywords. It gives a scene or `Arrays`.
        arms: A list of techniques, or an `Arm`, for each name. The first is the baseline.
        over: The values of each parameter. "size" is the picture's, and not passed to `make_scene`.
            A macro's go to each arm whose `Defines` sets it.
        trials: Run exactly this many at each point, however long they take.
        budget: Seconds to spend on each point's trials, 1.5 for each arm by default.
        size: Width and height in physical pixels.
        pixel_ratio: Physical pixels for each logical one.
        margin: The share within which two arms are "the same".
        metric: The time to compare: a time column or a pass name. The default is `compare`'s.
        times: Animation times at which trials start. By default they cover the animation.
        seed: Repeats the order of the arms.
        progress: Whether long work shows a progress bar.
        cache: For `Arrays`, "cold" empties the GPU's caches ahead of each run of the kernels.
        reference: Techniques, or an `Arm`, against whose pictures image errors are measured.
        in_flight: Above 1, throughput is measured too, with up to this many frames overlapped.
        checkpoint: A results file, written after each point. A point already in it is measured
            again only if what it draws, or `trials`, `budget` or `seed`, has changed.
        executor: A Dask client or a `concurrent.futures.Executor`, whose workers measure the
            points. Each point runs whole on one worker, and one at a time on each GPU.
        every_adapter: Measure each point on every adapter of a Dask cluster, and not just on one.
        timeout: A worker that makes no progress for so many seconds, 120 by default, has hung.

    Example:
        arms = {"baseline": [], "batched": [gx.Batching()]}
        results = gx.sweep(gx.scenes.city, arms, over={"objects": [100, 1000, 10_000]})
        results.plot("scaling")
    """
    workers = Workers.checked(executor, every_adapter, timeout)
    checked = check_arms(arms)
    grid = grid_of(over, make_scene, _macros_of(checked))
    options = Options(
        size=size,
        pixel_ratio=pixel_ratio,
        trials=trials,
        budget=budget,
        margin=margin,
        metric=metric,
        times=check_times(times),
        seed=seed,
        cache=cache,
        reference=check_reference(reference),
        in_flight=in_flight,
    )
    setup: dict[str, Any] = {
        "make_scene": provenance.describe(make_scene),
        "arms": [
            [name, *(as_json(provenance.describe_technique(each)) for each in arm.techniques)]
            for name, arm in checked.items()
        ],
        "parameters": sorted(over),
        "size": None if "size" in over else list(options.size),
        "pixel_ratio": provenance.describe(pixel_ratio),
        "metric": metric or "wall_ms",
        "margin": float(margin),
        "times": provenance.describe(options.times),
        "options": provenance.describe({"trials": trials, "budget": budget, "seed": seed}),
        "cache": cache,
        "in_flight": options.in_flight,
    }
    file = None
    if checkpoint is not None:
        file = Checkpoint(checkpoint, "sweep", setup, is_local=not workers)
    work = _Sweep(PointWork(make_scene, checked, options), grid, setup, file)
    try:
        with progress_bar(progress) as report:
            work.run(report, workers)
        for text in work.warnings():
            warnings.warn(text, stacklevel=2)
        return work.results()
    except BaseException as error:  # Also a warning, where those are errors.
        if work.finished:
            saved_in = file.path if file and not file.unsaved else None
            lines = failures.attach(error, work.results(), saved_in, "sweep's finished points")
            if isinstance(error, SystemExit):  # Python prints neither it nor its notes.
                with contextlib.suppress(Warning):
                    warnings.warn(" ".join([failures.explain(error) + ".", *lines]), stacklevel=2)
        raise


@dataclasses.dataclass
class _Sweep:
    work: PointWork
    grid: dict[str, dict[str, Any]]
    setup: dict[str, Any]
    checkpoint: Checkpoint | None
    finished: dict[Key, Run] = dataclasses.field(default_factory=dict)  # None of them is stale.
    stored: set[Key] = dataclasses.field(default_factory=set)  # Of the grid, and perhaps stale.
    left_out: list[str] = dataclasses.field(default_factory=list)
    pictured: Key | None = None  # The one point that keeps its pictures or outputs.
    interrupted: bool = False
    visits: int = 1  # To each point.

    def run(self, report: Report, workers: Workers | None) -> None:
        file = self.checkpoint
        # Labelled first, as the scene's function may change a value that it is given.
        labelled = [(labels_of(values), values) for values in self.grid.values()]
        points = [Point(*each, file.finished(each[0]) if file else None) for each in labelled]
        if file:
            self.stored = {
                (key, *adapter)
                for key, point in zip(self.grid, points, strict=True)
                for adapter in file.adapters(point.labels)
            }
        try:
            if workers:
                self._hand_out(points, report, workers)
            else:
                with _older_objects_frozen():
                    self._visit_all(points, report)
        except KeyboardInterrupt:
            if not self.finished:
                raise
            self.interrupted = True
        finally:
            if file:
                file.close()

    def results(self) -> Results:
        lines = [provenance.as_line(text) for text in self._omissions()]
        order = {key: index for index, key in enumerate(self.grid)}
        keys = sorted(self.finished, key=lambda key: (order[key[0]], key))
        runs = [self.finished[key] for key in keys]
        for run in runs:
            run.meta.sweep, run.meta.omissions = self.setup, lines
        return Results(runs)

    def warnings(self) -> list[str]:
        metas = [run.meta for run in self.finished.values()]
        own = [f"{where(meta.point)}: {text}" for meta in metas for text in meta.warnings]
        return own + self._omissions()

    def _omissions(self) -> list[str]:
        unsaved = self.checkpoint.unsaved if self.checkpoint else ""
        lines = [*self.left_out, *filter(None, [unsaved])]
        if self.interrupted:
            wanted = len(self.grid) * self.visits
            text = f"{INTERRUPTED}; {len(self.finished)} of {wanted} points are kept."
            if waiting := len(self.stored - self.finished.keys()):
                text += f" The checkpoint holds {waiting} more, not known to be current."
            lines.append(text)
        return lines

    def _visit_all(self, points: list[Point], report: Report) -> None:
        first_error = None
        for index, point in enumerate(points):
            place = where(point.labels)

            def report_point(share: float, text: str, at: int = index, name: str = place) -> None:
                report((at + share) / len(points), f"{name}: {text}")

            try:
                self._visit(point, report_point)
            except StalePointWarning:
                raise
            except Exception as error:
                # With nothing to lose, a mistake is best shown at once, and with its traceback.
                if not self.finished and not self.stored:
                    raise
                self.left_out.append(f"Left out {place}: {failures.explain(error)}")
                traceback.clear_frames(error.__traceback__)  # They hold the scene.
                first_error = None if self.finished else first_error or error
            self._save()
            if self.interrupted:
                break
            gc.collect()  # Scene graphs are cyclic, and hold their textures until this.
        if first_error and not self.finished:
            raise first_error

    def _visit(self, point: Point, report: Report) -> None:
        """Take a point from the checkpoint if it is current, or else measure it."""
        report(0, "Making the scene")
        visit, run = self.work.prepare(point), None
        _say_why_again(point, visit.why_again)
        if visit.comparison:
            run, self.interrupted = run_to_end(visit.comparison, report)
            visit.mark(run)
        self._keep(point, Adapter.here(), run)

    def _hand_out(self, points: list[Point], report: Report, workers: Workers) -> None:
        errors: list[BaseException] = []
        with workers.pool(self.work) as pool:
            report(0, "Asking the workers")
            adapters = pool.adapters()
            tasks: list[tuple[Point, Adapter | None]] = []
            for point in points:
                stored = point.stored or {}
                if workers.every_adapter:
                    self.visits = len(adapters)
                    tasks += [(_only_on(each, point), each) for each in adapters]
                else:  # Back to the adapter that has measured it, if that is still there.
                    tasks.append((point, next((each for each in adapters if each in stored), None)))
            wanted = {id(point): adapter for point, adapter in tasks}
            for point, adapter in tasks:
                pool.submit(point, adapter)
            try:
                while wanted:
                    done = len(tasks) - len(wanted)
                    report(done / len(tasks), f"{done} of {len(tasks)} points")
                    for point, outcome in pool.collect():
                        adapter = wanted.pop(id(point))
                        self._take(point, outcome, adapter if workers.every_adapter else None)
                        errors += [outcome.error] if outcome.error else []
                        self._save()
            finally:
                self.left_out += pool.notes
        if not self.finished:
            raise errors[0] if errors else Error(f"no point was finished. {self.left_out[0]}")

    def _take(self, point: Point, outcome: Outcome, adapter: Adapter | None) -> None:
        outcome.pass_on()
        if outcome.failure:
            place = where(point.labels) + (f" on {adapter.name}" if adapter else "")
            self.left_out.append(f"Left out {place}: {outcome.failure}")
        else:
            run, why_again = outcome.value
            _say_why_again(point, why_again)
            assert outcome.adapter
            self._keep(point, outcome.adapter, run)

    def _keep(self, point: Point, adapter: Adapter, run: Run | None) -> None:
        """With no run, the checkpoint's."""
        is_new = run is not None
        if run:
            run.meta.sweep = self.setup
            if self.checkpoint:
                self.checkpoint.add_point(run)
        else:
            assert self.checkpoint
            run = self.checkpoint.run(point.labels, adapter)
        if self.pictured and is_new:
            self.finished[self.pictured] = without_pictures(self.finished[self.pictured])
        elif self.pictured:
            run = without_pictures(run)
        self.finished[key := key_of(run.meta)] = run
        if run.pictures or run.outputs:
            self.pictured = key

    def _save(self) -> None:
        if self.checkpoint:
            self.checkpoint.save(stacklevel=5)


def _say_why_again(point: Point, reason: str | None) -> None:
    if reason:
        text = f"Measuring {where(point.labels)} again: {reason}."
        warnings.warn(text, StalePointWarning, stacklevel=6)


@contextlib.contextmanager
def _older_objects_frozen() -> Iterator[None]:
    """Keep collections to what the sweep makes. All else can take far longer than a point."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _only_on(adapter: Adapter, point: Point) -> Point:
    stored = point.stored and {key: old for key, old in point.stored.items() if key == adapter}
    return dataclasses.replace(point, stored=stored)
