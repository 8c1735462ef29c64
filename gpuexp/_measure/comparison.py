"""A comparison in small steps, for callers that must stay responsive.

`compare` steps it to the end. An event loop can instead take one step at a time on its own thread:

    with Comparison(scene, arms, Options(size=(640, 360))) as comparison:
        while not cancelled and comparison.step():
            show(comparison.progress, comparison.status)
            await asyncio.sleep(0)
        results = comparison.finish()  # None if no trial was finished

A step sets up one arm, takes one picture or runs one trial of every arm. Whatever happens between
steps is neither timed nor charged to the budget, but it must not edit the scene or move the camera.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from time import perf_counter
from typing import Self, cast

import pandas as pd

from .._capture.program import TOO_LATE
from .._data import statistics
from .._data.meta import Meta, Stop
from .._data.run import COLUMNS, Run, metrics_of
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._errors import check_choice
from .._report.results import Results
from . import provenance
from .arm import Arms, check_arms
from .checks import ImageCheck
from .options import Options
from .output_check import OutputCheck
from .progress import Steps, T
from .runner import Pacing, Runner
from .targets.base import Row
from .targets.lineup import Lineup
from .trials import time_of

_WARM_UP_SECONDS = 0.2
_BUILT, _CHECKED = 0.0625, 0.25  # Places on the progress bar.

INTERRUPTED = "Interrupted"  # How the warning of that begins.
_CUT_SHORT = {"interrupted": INTERRUPTED, "failed": "Ended by an error"}


class Comparison:
    """One comparison, which touches no GPU before its first `step`."""

    def __init__(
        self,
        scene: Scene | Arrays | None,
        arms: Arms,
        options: Options,
        pacing: Callable[..., Pacing] = Pacing,
    ) -> None:
        self._pacing = pacing
        self._lineup = lineup = Lineup(scene, check_arms(arms), options.seeded())
        self._check = OutputCheck(lineup) if lineup.has_outputs else ImageCheck(lineup)
        self._runner = Runner(lineup, self._check)
        self._trials, self.metric = self._runner.trials, self._runner.metric
        self.progress = 0.0  # From 0 to 1; it may jump to the end.
        self.status = "Setting up"
        self._batches: list[Row] = []
        self._conditions = provenance.Conditions()
        self._stopped: Stop = "interrupted"
        self._warnings: list[str] = []
        self._steps = self._work()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def step(self) -> bool:
        """Do the next piece of work. False once there is none left."""
        try:
            return next(self._steps, False)
        except Exception:
            self._stopped = "failed"
            raise

    def finish(self) -> Results | None:
        """Close, and give what the finished trials show. It may be called again."""
        run = self.finish_run()
        return None if run is None else Results([run])

    def finish_run(self) -> Run | None:
        self.close()
        if not self._trials:
            return None
        frames, passes = self._trials.rows()
        optional = defaultdict[str, list[Row]](list)
        for target in self._lineup:
            for name, rows in (target.tables | {"shaders": target.shaders}).items():
                optional[name] += [{"arm": target.name, **row} for row in rows]
        run = Run(
            self._meta(),
            pd.DataFrame(frames),
            _table("passes", passes),
            _table("batches", self._batches),
            _table("errors", self._check.image_errors()),
            self._check.kept_pictures(),
            self._check.outputs,
            {name: pd.DataFrame(rows) for name, rows in optional.items() if rows},
        )
        what, metric = "Frame", "wall_ms"
        if self._lineup.has_outputs:
            what, metric = "Kernel", self._trials.watched
        if rise := statistics.drift(run.trial_times(metric).to_numpy()):
            run.meta.warnings.append(
                f"{what} times drifted {rise:+.0%} during the run, perhaps from heat or other "
                "work. Speed-ups are paired and allow for that; absolute times do not."
            )
        return run

    def close(self) -> None:
        self._steps = iter(())
        self._runner.close()

    def _work(self) -> Iterator[bool]:
        lineup, runner, options = self._lineup, self._runner, self._lineup.options
        lineup.update_scenes()
        yield from self._tracked(runner.build(), 0, _BUILT)
        self._batches = [{"arm": each.name, **row} for each in lineup for row in each.batches()]
        pass_names = [row["pass_name"] for target in lineup for row in target.passes]
        check_choice("metric", self.metric, metrics_of(pass_names, options.in_flight))
        # The check comes first, so that even an interrupted run has pictures or outputs.
        yield from self._tracked(self._check.steps(runner.start), _BUILT, _CHECKED)
        for target in lineup:
            target.inspect(runner.start)
        self._warm_up(runner.start)
        yield True
        yield from self._tracked(runner.find_cycles(of_animation=True), _CHECKED, _CHECKED)
        rebuild_seconds = runner.build_seconds if any(each.is_rebuilt for each in lineup) else None
        pacing = self._pacing(options, lineup.budget, lineup.duration, rebuild_seconds)
        self._conditions.start(lineup.adapter())
        is_precise = yield from self._tracked(runner.run(pacing), _CHECKED, 1)
        self._conditions.sample()
        self._stopped = "precise" if is_precise else "trials" if options.trials else "budget"
        self._check.check_timed_runs()
        self.progress, self.status = 1.0, "Done"

    def _tracked(self, steps: Steps[T], start: float, end: float) -> Generator[bool, None, T]:
        """Go through `steps`, which take the progress from `start` to `end`."""
        while True:
            try:
                share, self.status = next(steps)
            except StopIteration as stop:
                return cast("T", stop.value)
            self._conditions.sample()
            self.progress = max(self.progress, start + (end - start) * share)
            yield True

    def _warm_up(self, time: float) -> None:
        """Draw every arm until times settle, and choose the metric that ends the run."""
        until = perf_counter() + min(_WARM_UP_SECONDS, self._lineup.budget / 4)
        values: list[float] = []
        while not values or perf_counter() < until:
            rows = [self._trials.turn(arm, time, 1)[0] for arm in self._lineup.names]
            values.append(time_of(self._trials.watched, *rows[0]))
        if not any(value > 0 for value in values):
            self._trials.watched = "wall_ms"
            passes = rows[0][1]  # A draw function without wgpu has none, and a note on that.
            if passes and not any(each["gpu_ms"] > 0 for each in passes):
                why = self._lineup.adapter().timestamp_note or next(
                    (note for note in self._lineup.baseline.about(None).notes if note == TOO_LATE),
                    "the adapter's timestamps were not valid",
                )
                self._warnings.append(
                    f"{self.metric} could not be timed, so the run watched wall_ms: {why}."
                )

    def _meta(self) -> Meta:
        cause, count = _CUT_SHORT.get(self._stopped), len(self._trials)
        ending = [f"{cause}; the finished trials ({count}) are kept."] if cause else []
        options = self._lineup.options
        return Meta(
            **provenance.environment(self._lineup.adapter()),
            host=self._conditions.host(),
            gpu_clocks=self._conditions.gpu_clocks(),
            **self._lineup.meta(),
            metric=self.metric,
            in_flight=options.in_flight,
            margin=options.margin,
            times=provenance.describe(options.times),
            seed=options.seed,
            trials=count,
            revisits=self._trials.revisits(),
            survey=self._runner.survey.found,
            stopped=self._stopped,
            **self._check.meta(),
            warnings=self._warnings + ending,
        )


def _table(name: str, rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(COLUMNS[name]))
