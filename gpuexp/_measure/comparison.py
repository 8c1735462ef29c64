"""A comparison in small steps, for callers that must stay responsive.

`compare` steps it to the end. An event loop can instead take one step at a time on its own thread:

    with Comparison(scene, arms, size=(640, 360)) as comparison:
        while not cancelled and comparison.step():
            show(comparison.progress, comparison.status)
            await asyncio.sleep(0)
        results = comparison.finish()  # None if no trial was finished

A step sets up one arm, takes one picture or runs one trial of every arm. Whatever happens between
steps is neither timed nor charged to the budget, but it must not edit the scene or move the camera.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any, Self

import pandas as pd

from .._data import statistics
from .._data.run import COLUMNS, OVERLAPPED_TIMES, Run, metrics_of
from .._data.speedup import is_precise
from .._engine.gpu.device import adapter_info
from .._engine.graph.frame import Technique
from .._engine.renderer import DEFAULT_SIZE, check_size
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._errors import ArgumentError, check_choice, check_number
from .._report.results import Results
from . import provenance
from .arm import Arm, check_scene
from .image_error.check import PictureCheck
from .kernel_check import KernelCheck
from .lineup import Lineup
from .pacing import Pacing
from .protocol import CACHES, Arms, Protocol, check_arms, check_in_flight, default_metric
from .reference import Reference, check_reference
from .signature import picture_signature
from .survey import Survey
from .trials import Row, Trials, time_of

_WARM_UP_SECONDS = 0.2
_SET_UP_SHARE = 0.25  # Of the progress bar.

INTERRUPTED = "Interrupted"  # How the warning of that begins.
_CUT_SHORT = {"interrupted": INTERRUPTED, "failed": "Ended by an error"}


class Comparison:
    """Takes the arguments of `compare`, but for `progress`. It touches no GPU before `step`."""

    def __init__(
        self,
        scene: Scene | Arrays,
        arms: Arms,
        *,
        size: tuple[int, int] = DEFAULT_SIZE,
        pixel_ratio: float = 1,
        trials: int | None = None,
        budget: float | None = None,
        margin: float = 0.01,
        metric: str | None = None,
        times: Iterable[float] | None = None,
        seed: int | None = None,
        cache: str = "warm",
        reference: Sequence[Technique] | Arm | None = None,
        in_flight: int = 1,
    ) -> None:
        check_scene(scene)
        checked, size = check_arms(arms), check_size(size)
        ratio = check_number("pixel_ratio", pixel_ratio)
        self._lineup = Lineup(scene, checked, size, ratio, check_choice("cache", cache, CACHES))
        standard = check_reference(reference)
        self._reference = None if standard is None else Reference(scene, standard, size, ratio)
        self._in_flight = in_flight = check_in_flight(in_flight, scene, checked)
        metric = default_metric(scene, checked, in_flight) if metric is None else metric
        self.metric = metric
        self._protocol = Protocol.checked(len(arms), trials, budget, margin, metric, times, seed)
        for name in (name for name, arm in checked.items() if arm.draw and metric != "wall_ms"):
            raise ArgumentError(
                f"arm {name!r} has no {metric}, as only the wall time of a draw function is known; "
                'leave out that arm, or give metric="wall_ms"'
            )
        if metric in OVERLAPPED_TIMES and in_flight == 1:
            raise ArgumentError(f"the metric {metric} needs frames that overlap: give in_flight=2")
        self.progress = 0.0  # From 0 to 1; it may jump to the end.
        self.status = "Setting up"

        self._batches: list[Row] = []
        self._pictures = PictureCheck(self._protocol.times)
        self._kernels = KernelCheck(self._lineup, cache) if isinstance(scene, Arrays) else None
        self._signature: object = None
        self._trials = Trials(self._lineup, self._protocol, in_flight)
        self._survey = Survey(self._lineup, self._protocol)
        self._build_seconds = 0.0  # For every arm, the last time.
        self._stopped = "interrupted"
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
        run = Run(
            self._meta(),
            pd.DataFrame(frames),
            _table("passes", passes),
            _table("batches", self._batches),
            _table("errors", self._pictures.errors),
            self._pictures.pictures(),
            self._kernels.outputs if self._kernels else {},
        )
        what, metric = ("Kernel", self._trials.watched) if self._kernels else ("Frame", "wall_ms")
        if rise := statistics.drift(run.trial_times(metric).to_numpy()):
            run.meta["warnings"].append(
                f"{what} times drifted {rise:+.0%} during the run, perhaps from heat or other "
                "work. Speed-ups are paired and allow for that; absolute times do not."
            )
        return run

    def close(self) -> None:
        self._steps = iter(())
        self._lineup.close()
        if self._reference:
            self._reference.close()

    def _work(self) -> Iterator[bool]:
        self._lineup.update_scenes()
        first = self._protocol.start_time(0, self._lineup.duration)
        for share, self.status in self._set_up(first):  # noqa: B020
            self.progress = _SET_UP_SHARE * share
            yield True
        self._warm_up(first)
        yield True
        for survey in (self._survey.of_arms, self._survey.of_animation):
            for self.status in survey(self._trials.watched):  # noqa: B020
                yield True
        self._trials.cover(self._survey.cycles)
        yield from self._run_trials(first)
        self._check_timed_outputs()
        self.progress, self.status = 1.0, "Done"

    def _set_up(self, time: float) -> Iterator[tuple[float, str]]:
        """Yields its progress and next step. Pictures come first, so that every result has them."""
        lineup, pass_names = self._lineup, []
        for index, arm in enumerate(lineup.rendered):
            yield 0.25 * index / len(lineup.rendered), f"Setting up {arm}"
            began = perf_counter()
            renderer = lineup.build(arm, time)
            self._build_seconds += perf_counter() - began
            pass_names += [row["pass_name"] for row in renderer.passes]
            batches: list[Any] = renderer.frame.batches.to_dict("records")
            self._batches += [
                {"arm": arm, **row, "reason": provenance.as_line(row["reason"])} for row in batches
            ]
        check_choice("metric", self._protocol.metric, metrics_of(pass_names, self._in_flight))

        if self._kernels:
            for share, status in self._kernels.steps(time):
                yield 0.25 + 0.75 * share, status
            return
        arms = {arm: lineup[arm] for arm in lineup.names}
        reference = None
        if self._reference:
            yield 0.25, "Setting up the reference"
            reference = self._reference.build(time)
        for share, status in self._pictures.steps(arms, lineup.duration, reference):
            yield 0.25 + 0.75 * share, status
        if self._reference:
            self._reference.close()  # Or its memory would weigh on the trials.
        self._signature = picture_signature(arms, lineup.duration)

    def _warm_up(self, time: float) -> None:
        """Also settles what stopping watches."""
        until = perf_counter() + min(_WARM_UP_SECONDS, self._protocol.budget / 4)
        values: list[float] = []
        while not values or perf_counter() < until:
            rows = [self._trials.turn(arm, time, 1)[0] for arm in self._lineup.names]
            values.append(time_of(self._trials.watched, *rows[0]))
        if not any(value > 0 for value in values):
            self._trials.watched = "wall_ms"
            passes = rows[0][1]  # An arm that the user draws has none, and a note on that.
            if passes and not any(each["gpu_ms"] > 0 for each in passes):
                why = adapter_info().timestamp_note or "the adapter's timestamps were not valid"
                self._warnings.append(
                    f"{self.metric} could not be timed, so the run watched wall_ms: {why}."
                )

    def _run_trials(self, first: float) -> Iterator[bool]:
        protocol, trials = self._protocol, self._trials
        rebuild_seconds = self._build_seconds if self._lineup.rendered else None
        pacing = Pacing(protocol, self._lineup.duration, rebuild_seconds)
        while True:
            began = perf_counter()
            trials.add(pacing.round)
            pacing.count_trial(perf_counter() - began)
            if pacing.take_look():
                yield from self._revisit(pacing)
                began = perf_counter()
                if is_precise(trials.timings(), protocol.margin):
                    self._stopped = "precise"
                    return
                pacing.spend(perf_counter() - began)
            if pacing.is_over:
                yield from self._revisit(pacing)
                self._stopped = "budget" if protocol.trials is None else "trials"
                return
            self.progress = max(self.progress, _SET_UP_SHARE + (1 - _SET_UP_SHARE) * pacing.done)
            self.status = f"Trial {len(trials) + 1}"
            yield True
            if pacing.wants_round:
                self._check_timed_outputs()
                yield from self._rebuild(first, pacing.round)
                pacing.begin_round(self._build_seconds)

    def _check_timed_outputs(self) -> None:
        if self._kernels:
            self._kernels.check_timed_runs()

    def _revisit(self, pacing: Pacing) -> Iterator[bool]:
        """Until each trial that stood out has either recurred often enough, or failed to."""
        while True:
            began = perf_counter()
            suspects = self._trials.suspects()
            pacing.spend(perf_counter() - began)
            if not suspects:
                return
            for index in suspects:
                self.status = f"Trial {index + 1} again"
                yield True
                began = perf_counter()
                self._trials.revisit(index)
                pacing.spend(perf_counter() - began)

    def _rebuild(self, time: float, round: int) -> Iterator[bool]:
        """In a shuffled order, since where a renderer's memory lies depends on what came before."""
        arms = self._lineup.rendered
        self._build_seconds = 0.0
        for arm in random.Random(f"{self._protocol.seed} {round}").sample(arms, len(arms)):
            began = perf_counter()
            self._lineup.build(arm, time).draw(time)
            self._build_seconds += perf_counter() - began
            yield True

    def _meta(self) -> dict[str, Any]:
        cause, count = _CUT_SHORT.get(self._stopped), len(self._trials)
        ending = [f"{cause}; the finished trials ({count}) are kept."] if cause else []
        non_finite = self._pictures.reference_non_finite
        return provenance.environment() | {
            **self._lineup.meta(),
            "point": {},
            "metric": self._protocol.metric,
            "in_flight": self._in_flight,
            "margin": self._protocol.margin,
            "times": provenance.describe(self._protocol.times),
            "seed": self._protocol.seed,
            "trials": count,
            "revisits": self._trials.revisits(),
            **self._survey.meta(),
            "stopped": self._stopped,
            **self._pictures.meta(),
            "reference": self._reference and self._reference.meta(non_finite),
            "picture_signature": self._signature,
            **(self._kernels.meta() if self._kernels else {}),
            "warnings": self._warnings + ending,
        }


def _table(name: str, rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(COLUMNS[name]))
