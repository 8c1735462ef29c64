"""A whole tuning: in small steps on this thread, like a `Comparison`, or on workers."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from ..._data.files import PathLike
from ..._data.run import Run
from ..._engine.gpu.waiting import has_abandoned_work
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError, check_number
from ..._report.code.expressions import Names
from ..._report.results import Results
from .. import provenance
from ..arm import check_scene
from ..checkpoint import Checkpoint
from ..grid import check_fit, labels_of
from ..options import Options
from ..progress import Report, Steps
from ..workers.pool import Pool, Workers
from ..workers.work import Outcome
from .bench import Bench, Setup, as_arm
from .bounds import Bounds
from .code import code_for
from .findings import run_of
from .search import Search
from .space import Space
from .tasks import Confirm, Task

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
        space: Space,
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
        arm = None if baseline is None else as_arm(baseline, "baseline")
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
        return any(each.ledger.entries for each in self._searches)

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
        if self.store and search.ledger.entries:
            self.store.add_search(run, is_done=search.is_done)
