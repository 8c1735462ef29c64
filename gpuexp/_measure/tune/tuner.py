"""`tune`, and the `Tuner` that runs it: in small steps on this thread, or on workers."""

import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from ..._data.files import PathLike
from ..._data.run import Run
from ..._data.tuning import Tuning, Verified, as_literals
from ..._engine.gpu.waiting import has_abandoned_work
from ..._engine.graph.frame import Technique
from ..._engine.renderer import DEFAULT_SIZE
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError, check_number
from ..._report.candidates import search_of
from ..._report.code.expressions import Names
from ..._report.results import Results
from ..._report.text import search as search_text
from .. import failures, provenance
from ..arm import Arm, check_scene
from ..checkpoint import Checkpoint
from ..comparison import INTERRUPTED
from ..grid import check_fit, labels_of
from ..options import Options, check_reference, check_times
from ..progress import Report, Steps, progress_bar
from ..workers.arguments import Workers
from ..workers.pool import Pool
from ..workers.work import Outcome
from .bench import Bench, Setup, as_candidate
from .code import code_for
from .history import Bounds
from .search import Search
from .space import SearchSpace
from .tasks import Confirm, Task


def tune(
    scene: Scene | Arrays | Callable[[], Scene | Arrays] | None,
    make: Callable[..., Technique | Sequence[Technique] | Arm],
    *,
    over: Mapping[str, Iterable[Any]],
    max_flip: float | None = None,
    max_flicker: float | None = None,
    max_error: float | None = None,
    max_gpu_bytes: float | None = None,
    baseline: Technique | Sequence[Technique] | Arm | None = None,
    budget: float | None = None,
    checkpoint: PathLike | None = None,
    size: tuple[int, int] = DEFAULT_SIZE,
    pixel_ratio: float = 1,
    trials: int | None = None,
    margin: float = 0.01,
    metric: str | None = None,
    times: Iterable[float] | None = None,
    seed: int | None = None,
    progress: bool = True,
    cache: str = "warm",
    reference: Sequence[Technique] | Arm | None = None,
    in_flight: int = 1,
    executor: Any = None,
    every_adapter: bool = False,
    timeout: float | None = None,
) -> Results:
    """Search `over` for the fastest candidate within the bounds, and measure that one again.

    The results have its values as `best`, which is None if no candidate met the bounds. They also
    have `candidates`, `code` and `plot("front")`. Interrupting it ends the search, and gives the
    best so far. An exception carries that as `results`.

    Args:
        scene: What to draw, the `Arrays` to run kernels on, or a function that makes either. It
            can be None if `make` gives arms that draw themselves.
        make: Called with a candidate's values. It gives a technique, a list or an `Arm`.
        over: For each name a list of choices, a `range`, or a range of numbers as `(low, high)`.
        max_flip: The most mean FLIP against the baseline's pictures, or the reference's.
        max_flicker: The most flicker, likewise.
        max_error: The largest difference in any output of kernels, 0 by default. For a scene, that
            of any pixel, out of 255.
        max_gpu_bytes: The most memory that a candidate may hold.
        baseline: What every candidate is paired with. By default no technique or, for `Arrays` and
            for no scene, the first values in `over` that build.
        budget: About how many seconds to take in all, 60 by default.
        checkpoint: A results file, written after each candidate, from which a later call resumes.
        trials: Exactly so many for the winner, and at most so many for each candidate.
        size: Width and height in physical pixels.
        pixel_ratio: Physical pixels for each logical one.
        margin: The share within which two arms are "the same".
        metric: The time to minimise: a time column or a pass name. The default is `compare`'s.
        times: Animation times at which trials start. By default they cover the animation.
        seed: Repeats the first six candidates, and the order of the arms.
        progress: Whether long work shows a progress bar.
        cache: For `Arrays`, "cold" empties the GPU's caches ahead of each run of the kernels.
        reference: Techniques, or an `Arm`, against whose pictures image errors are measured.
        in_flight: Above 1, throughput is measured too, with up to this many frames overlapped.
        executor: A Dask client or a `concurrent.futures.Executor`, whose workers try candidates.
        every_adapter: Search on each adapter of a Dask cluster, and not just on the commonest.
        timeout: A worker that makes no progress for so many seconds, 120 by default, has hung.

    Example:
        results = gx.tune(
            gx.scenes.city(),
            lambda rate: gx.ShadingRate(rate, passes="lighting"),
            over={"rate": ["1x2", "2x2", "4x4"]},
            max_flip=0.05,
        )
        print(results.best, results.code)
    """
    options = Options(
        size=size,
        pixel_ratio=pixel_ratio,
        trials=trials,
        margin=margin,
        metric=metric,
        times=check_times(times),
        seed=seed,
        cache=cache,
        reference=check_reference(reference),
        in_flight=in_flight,
    )
    workers = Workers.checked(executor, every_adapter, timeout)
    caller = sys._getframe(1)
    tuner = Tuner(
        scene,
        make,
        SearchSpace(over),
        {
            "flip": max_flip,
            "flicker": max_flicker,
            "max_error": max_error,
            "gpu_bytes": max_gpu_bytes,
        },
        options,
        names={**caller.f_globals, **caller.f_locals},
        budget=budget,
        baseline=baseline,
        checkpoint=checkpoint,
    )
    results = None
    try:
        with tuner, progress_bar(progress) as report:
            tuner.run(report, workers)
        results = tuner.finish()
        assert results
        for text in search_text.warnings(results._runs):
            warnings.warn(text, stacklevel=2)
        return results
    except BaseException as error:  # Also a warning, where those are errors.
        if tuner.has_candidates and (results := results or tuner.finish()):
            saved_in = tuner.store.path if tuner.store and not tuner.store.unsaved else None
            failures.attach(error, results, saved_in, "search's finished candidates")
        raise


DEFAULT_BUDGET = 60.0
_IDENTITY = ("size", "pixel_ratio", "metric", "times", "cache", "in_flight")
_TIMING = ("trials", "margin", "seed")  # Candidates that were timed with others are stale.


class Tuner:
    """`options` are those of `compare`. `first` are values to try ahead of any others, and `names`
    is the namespace for which the winner is written as Python."""

    def __init__(
        self,
        scene: Scene | Arrays | Callable[[], Scene | Arrays] | None,
        make: Callable[..., Any],
        space: SearchSpace,
        bounds: Mapping[str, float | None],
        options: Options,
        *,
        names: Names,
        budget: float | None = None,
        baseline: object = None,
        checkpoint: PathLike | None = None,
        first: Iterable[dict[str, Any]] = (),
    ) -> None:
        if callable(scene):
            check_fit("the scene's function, which is given no value", scene, ())
        elif scene is not None:
            check_scene(scene)
        if not callable(make):
            raise ArgumentError(
                "make must be a function that returns a technique or a list of them, as in "
                f"gx.ShadingRate; got {type(make).__name__}"
            )
        check_fit("make", make, space.names)
        arm = None if baseline is None else as_candidate(baseline, "baseline")
        setup = Setup(scene, make, space, arm, Bounds.checked(bounds), options.seeded())
        self._budget = DEFAULT_BUDGET if budget is None else check_number("budget", budget, 0)
        self._identity = {name: provenance.describe(getattr(options, name)) for name in _IDENTITY}
        self._identity["parameters"] = sorted(space.names)
        self._identity["options"] = provenance.describe(
            {name: getattr(options, name) for name in _TIMING}
        )
        self.store = None
        if checkpoint is not None:
            self.store = Checkpoint(checkpoint, "search", self._identity)
        points = filter(None, (space.find(labels_of(values)) for values in first))
        self._searches = [Search(setup, self._budget, self.store, first=points)]
        self._bench, self._names = Bench(setup), names
        self._doing: tuple[Task, Steps[Any]] | None = None
        self._pool: Pool | None = None
        self._remarks: list[str] = []
        self.status = "Setting up"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def progress(self) -> float:
        return min(each.progress for each in self._searches)

    def step(self) -> bool:
        """Do the next piece of work here. False once there is none left."""
        (search,) = self._searches
        if not self._doing:
            if not (task := search.next_task()):
                return False
            self._doing = task, self._bench.steps(task)
        task, steps = self._doing
        try:
            self.status = search.status(next(steps)[1])
            return True
        except StopIteration as end:
            outcome = Outcome(end.value)
        except Exception as error:
            outcome = Outcome.of_error(error)
        self._doing = None
        self._take(search, task, outcome)
        return True

    def interrupt(self) -> None:
        """Stop searching. Further steps measure the leader again, unless that was under way."""
        doing, self._doing = self._doing, None
        if doing:
            doing[1].close()
            under_way = self._bench.comparison
            run = isinstance(doing[0], Confirm) and under_way and under_way.finish_run()
            if run and len(run.arms) > 1:
                self._searches[0].take(doing[0], Outcome(run))
        for search in self._searches:
            search.interrupt()

    def run(self, report: Report, workers: Workers | None) -> None:
        """With no candidate to keep, an interrupt is raised."""
        if not workers:
            self._until_done(lambda: self._step_to_end(report))
            return
        with workers.pool(self._bench) as pool:
            report(0, "Asking the workers")
            self._assign(pool, every_adapter=workers.every_adapter)
            self._pool = pool
            self._until_done(lambda: self._hand_out(pool, report))

    def finish(self) -> Results | None:
        """Close, and give what was found so far."""
        self.close()
        opened = [each for each in self._searches if each.opening]
        runs = [self._run_of(each, with_code=True) for each in opened]
        for search, run in zip(opened, runs, strict=True):
            self._keep(search, run)
        if self.store:
            self.store.close()
        for run in runs:
            unsaved = [self.store.unsaved] if self.store and self.store.unsaved else []
            run.meta.omissions = [*(run.meta.omissions or ()), *unsaved]
            run.meta.warnings = [*run.meta.warnings, *self._remarks]
        return Results(runs) if runs else None

    def close(self) -> None:
        if self._doing:
            self._doing[1].close()
            self._doing = None
        if not (self._pool and self._pool.is_device_blocked):  # Closing waits for the device.
            self._bench.close()

    @property
    def has_candidates(self) -> bool:
        return any(each.history.entries for each in self._searches)

    def _until_done(self, work: Callable[[], None]) -> None:
        while True:
            try:
                return work()
            except KeyboardInterrupt:
                if not self.has_candidates:
                    raise
                self.interrupt()
                if has_abandoned_work():  # The leaders would fail, through no fault of theirs.
                    raise
                if self._pool:
                    self._pool.drop_all()

    def _step_to_end(self, report: Report) -> None:
        while self.step():
            report(self.progress, self.status)

    def _assign(self, pool: Pool, *, every_adapter: bool) -> None:
        if not (adapters := pool.adapters()):
            return  # The first outcome tells.
        stored = self.store.adapters({}) if self.store else ()
        adapters.sort(key=lambda adapter: adapter not in stored)
        if not every_adapter and adapters[1:]:
            unused = ", ".join(map(str, adapters[1:]))
            self._remarks.append(f"Not used: {unused}. every_adapter=True searches on each.")
        self._searches = [
            Search(self._bench.setup, self._budget, self.store, adapter)
            for adapter in (adapters if every_adapter else adapters[:1])
        ]

    def _hand_out(self, pool: Pool, report: Report) -> None:
        owners: dict[Task, Search] = {}
        while not all(each.is_done for each in self._searches):
            for search in self._searches:
                while pool.has_room(search.adapter) and (task := search.next_task()):
                    pool.submit(task, search.adapter)
                    owners[task] = search
            slowest = min(self._searches, key=lambda each: each.progress)
            report(slowest.progress, slowest.status())
            for task, outcome in pool.collect() if owners else ():
                search = owners.pop(task)
                if outcome.failure and not search.opening and self._searches[1:]:
                    pool.notes.append(f"Left out {search.adapter}: {outcome.failure}")
                    self._searches.remove(search)
                else:
                    self._take(search, task, outcome)

    def _take(self, search: Search, task: Task, outcome: Outcome) -> None:
        search.take(task, outcome)
        if self.store:
            self._keep(search, self._run_of(search, with_code=False))
            self.store.save(stacklevel=2)

    def _run_of(self, search: Search, *, with_code: bool) -> Run:
        winner, setup = search.winner, search.setup
        values = setup.space.values(winner) if winner and with_code else None
        code = values and code_for(setup.make, values, self._names)
        return run_of(search, self._identity, code or None, self._pool.notes if self._pool else ())

    def _keep(self, search: Search, run: Run) -> None:
        """Stale candidates give way only to a new one."""
        if self.store and search.history.entries:
            self.store.add_search(run, is_done=search.is_done)


def run_of(search: Search, setup: dict[str, Any], code: str | None, notes: Sequence[str]) -> Run:
    """That of the winner's fresh trials or, until there are any, of the baseline alone."""
    assert search.opening
    history, opening, winner = search.history, search.opening.meta, search.winner
    run = search.final[1] if search.final else search.opening
    entries = dict(history.entries)
    nearest = None if winner else search.final[0] if search.final else history.nearest()
    omissions = [*search.omissions, *notes]
    if search.stopped == "interrupted":
        omissions.append(f"{INTERRUPTED}; the {len(entries)} finished candidates are kept.")
    if winner:
        entries[winner] = replace(entries[winner], status="best", reason="")
    best = search.setup.space.values(winner) if winner else None
    verified = search.verified.get(winner) if winner else None
    tried = [each.values for each in entries.values()]
    tuning = Tuning(
        parameters=search.setup.space.names,
        combinations=search.setup.space.size,
        bounds=history.bounds.most,
        baseline=search_of(search.opening).baseline,
        has_reference=search.setup.options.reference is not None,
        metric=search.metric,
        budget=search.budget,
        seconds=search.seconds,
        stopped=search.stopped or "running",
        candidates=[each.as_stored() for each in entries.values()],
        set_aside=[each.as_stored() for each in search.set_aside if each.values not in tried],
        best=best and as_literals(best),
        verified=Verified(verified.frames, verified.is_whole) if verified else None,
        nearest=list(entries).index(nearest) if nearest else None,
        code=code,
        setup=setup,
    )
    lines = [provenance.as_line(each) for each in omissions]
    meta = replace(run.meta, workload=opening.workload, tuning=tuning, omissions=lines)
    return replace(run, meta=meta, best=best)
