"""Does a search's tasks on the GPU, in the caller's process or a worker's."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import Any

from ..._data.run import Run
from ..._data.tuning import Candidate, Status, Tuning
from ..._engine.gpu.device import gpu
from ..._engine.ir.resources import Size
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError
from .. import failures, provenance
from ..arm import Arm, as_arm, check_scene
from ..checks import Check
from ..comparison import Comparison
from ..grid import where
from ..image_error.check import NO_REFERENCE_PICTURE
from ..image_error.frames import frame_count, fresh_times, picture_times
from ..options import FRAME_STEP, Options
from ..output_check import OutputCheck
from ..progress import Steps
from ..runner import Runner
from ..targets.base import Target
from ..targets.lineup import Lineup, target_of
from ..workload import Fingerprints, workload_of
from .history import Bounds
from .race import RacePacing, race, timing_of
from .screen import Screen
from .space import Point, SearchSpace
from .tasks import Confirm, Open, PlayOff, Recheck, Task, Try, Verification, Verify

BASELINE, _CANDIDATE = "baseline", "candidate"
_BASELINES_TRIED = 64


@dataclass(frozen=True)
class Setup:
    scene: Scene | Arrays | Callable[[], Scene | Arrays] | None
    make: Callable[..., Any]
    space: SearchSpace
    baseline: Arm | None  # None for the default.
    bounds: Bounds
    options: Options  # With a seed, and no budget.

    def arm(self, point: Point) -> Arm:
        return as_candidate(self.make(**self.space.values(point)), "what make returns")


def as_candidate(given: object, what: str) -> Arm:
    return as_arm([given] if hasattr(given, "apply") else given, what)


class Bench:
    """It makes what the tasks share when that is first needed."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._options = setup, setup.options
        self.comparison: Comparison | None = None  # The one under way.
        self._screen: Screen | None = None
        self._standards = contextlib.ExitStack()
        self._device: object = None

    def __reduce__(self) -> Any:
        return Bench, (self.setup,)

    def steps(self, task: Task) -> Steps[Any]:
        self.comparison = None
        match task:
            case Open():
                return self._open(task)
            case Recheck():
                return self._recheck(task)
            case Try():
                return self._try(task)
            case PlayOff():
                return self._play_off(task)
            case Verify():
                return self._verify(task)
            case Confirm():
                self.close()  # Or its memory would weigh on the trials.
                return self._confirm(task)

    def close(self) -> None:
        self._screen = None
        self._standards.close()

    @cached_property
    def _scene(self) -> Scene | Arrays | None:
        scene = self.setup.scene() if callable(self.setup.scene) else self.setup.scene
        if self.setup.scene is not None:
            check_scene(scene)
        if scene:
            scene.update()
        return scene

    @cached_property
    def _alone(self) -> Lineup:
        """The baseline's lineup, which is never built."""
        return Lineup(self._scene, {BASELINE: self._baseline[0]}, self._options)

    @cached_property
    def _bounds(self) -> Bounds:
        # Arrays settle it at once, so that a wrong bound is named before a baseline is sought.
        has_outputs = isinstance(self._scene, Arrays) or self._alone.has_outputs
        has_pictures = not has_outputs and bool(self._picture_size)
        return self.setup.bounds.suited(has_outputs=has_outputs, has_pictures=has_pictures)

    @cached_property
    def _baseline(self) -> tuple[Arm, str]:
        """The baseline, and its values if it is a candidate. Only a scene draws with no help."""
        if self.setup.baseline or isinstance(self._scene, Scene):
            return self.setup.baseline or Arm(), ""
        errors = []
        for point in self.setup.space.from_the_first(_BASELINES_TRIED):
            try:
                with self._built(arm := self.setup.arm(point)):
                    return arm, where(self.setup.space.labels(point))
            except Exception as error:
                errors.append(error)
        errors[0].add_note("None of the first values gives a baseline that builds; give baseline=.")
        raise errors[0]

    @cached_property
    def _picture_size(self) -> Size | None:
        """The size at which pictures are compared, or None if there are none to judge by."""
        if self._alone.has_outputs:
            return None
        size = self._size_of(self._baseline[0])
        if reference := self._options.reference:
            if not (its_size := self._size_of(reference)):
                raise ArgumentError(NO_REFERENCE_PICTURE)
            return size or its_size
        return size

    def _size_of(self, arm: Arm) -> Size | None:
        untimed = replace(self._options, in_flight=1)
        return target_of(BASELINE, arm, self._scene, untimed).picture_size(0)

    @cached_property
    def _duration(self) -> float:
        return max(self._scene.duration if self._scene else 0, self._alone.duration)

    @cached_property
    def _fingerprints(self) -> Fingerprints:
        return Fingerprints(self._scene, self._options)

    @contextlib.contextmanager
    def _built(self, arm: Arm) -> Iterator[Target]:
        lineup = Lineup(self._scene, {BASELINE: arm}, replace(self._options, in_flight=1))
        with contextlib.closing(lineup):
            lineup.update_scenes(but_shared=True)
            lineup.baseline.build(0)
            yield lineup.baseline

    def _open(self, task: Open) -> Steps[Run]:
        yield 0, "Setting up"
        bounds, (baseline, values) = self._bounds, self._baseline
        arms = {BASELINE: baseline}
        run = yield from self._compare(arms, replace(self._options, trials=3, reference=None))
        if "flip" in bounds.most and not run.has_image_errors:
            raise ArgumentError(
                "these arrays have no picture, so they take no max_flip; max_error bounds the "
                "difference of their outputs from the baseline's"
            )
        run.meta.tuning = Tuning(
            baseline=provenance.as_line(values), bounds=bounds.most, metric=run.meta.metric
        )
        if task.with_workload:
            run.meta.workload = workload_of(self._scene, arms, self._options)
        return run

    def _verify(self, task: Verify) -> Steps[Verification]:
        yield from self._ready_screen()
        assert self._screen
        given, duration = self._options.times, self._duration
        with self._built(self.setup.arm(task.point)) as target:
            # An error that builds up in a memory may need a stretch of the animation to do so.
            thorough = task.is_near_bound or target.has_state
            times = fresh_times(duration, given, thorough=thorough)
            most = self._bounds.most.get("max_error", math.inf)
            figures = (yield from self._screen.steps(target, times, most)) if times else {}
        seen = set(picture_times(duration, given))
        is_whole = not given and 2 <= frame_count(duration) == len({*seen, *times})
        return Verification(figures, len(set(times) - seen), is_whole)

    def _confirm(self, task: Confirm) -> Steps[Run]:
        arms = {BASELINE: self._baseline[0], task.arm: self.setup.arm(task.point)}
        budget = None if self._options.trials else task.budget
        return (yield from self._compare(arms, replace(self._options, budget=budget)))

    def _compare(self, arms: dict[str, Arm], options: Options) -> Steps[Run]:
        with Comparison(self._scene, arms, options) as self.comparison:
            while self.comparison.step():
                yield self.comparison.progress, self.comparison.status
            run = self.comparison.finish_run()
        assert run
        return run

    def _recheck(self, task: Recheck) -> Steps[list[str]]:
        digests: list[str] = []
        for point in task.points:
            yield len(digests) / len(task.points), "Checking the checkpoint"
            try:
                digests.append(self._fingerprints(self.setup.arm(point)))
            except Exception:  # It is tried again, and its failure is recorded then.
                digests.append("")
        return digests

    def _try(self, task: Try) -> Steps[Candidate | None]:
        if self._picture_size:
            yield from self._ready_screen()
        began, found = perf_counter(), Candidate(self.setup.space.labels(task.point), "failed")
        try:
            with contextlib.closing(self._judge(task, found)) as steps:
                while perf_counter() - began < task.seconds_left:
                    yield next(steps)
            return None
        except StopIteration as end:
            found = end.value
        except Exception as error:
            found = replace(found, reason=provenance.as_line(failures.explain(error)), figures={})
        return replace(found, seconds=perf_counter() - began)

    def _judge(self, task: Try, found: Candidate) -> Steps[Candidate]:
        began, arm = perf_counter(), self.setup.arm(task.point)
        found = task.known or replace(found, digest=self._fingerprints(arm))
        if not task.known and found.digest in task.digests:
            return replace(found, status="duplicate")
        figures, bounds = dict(found.figures), self._bounds
        with self._runner({_CANDIDATE: arm}, task.metric) as runner:
            if not task.known:
                figures = yield from self._errors(runner)
            reason = bounds.broken(figures)
            if isinstance(runner.check, OutputCheck) and "max_error" not in bounds.most:
                faults = ", ".join(runner.check.faults_beside_picture(_CANDIDATE))
                reason = reason or (faults and f"{faults} differs in a way that FLIP does not see")
            if reason:
                return replace(found, status="rejected", reason=reason, figures=figures)
            # Trials are worth as long as it took to get to them.
            pacing = RacePacing(self._options, perf_counter() - began, task.longest, task.leader)
            (speedup,) = yield from race(runner, pacing)
        status: Status = "dropped" if speedup.high < task.leader else "timed"
        reason = "it was surely slower than the leader" if status == "dropped" else ""
        return replace(found, status=status, reason=reason, figures=figures | timing_of(speedup))

    def _errors(self, runner: Runner) -> Steps[dict[str, float]]:
        target, figures = runner.lineup[_CANDIDATE], dict[str, float]()
        yield from runner.build(_CANDIDATE)
        if isinstance(runner.check, OutputCheck):
            yield from runner.build()
            yield from runner.check.compare_outputs(runner.start)
            figures["max_error"] = runner.check.largest_error(_CANDIDATE)
            if picture := runner.check.picture:
                figures["flip"] = picture.flip(_CANDIDATE)
        elif self._screen:
            times = picture_times(self._duration, self._options.times)
            figures = yield from self._screen.steps(target, times)
        figures["gpu_bytes"] = float(target.draw(runner.start + FRAME_STEP)["gpu_bytes"])
        return {name: each for name, each in figures.items() if not math.isnan(each)}

    def _ready_screen(self) -> Steps[None]:
        """Its renderer also keeps the scene's data on the GPU from one candidate to the next."""
        if self._screen and self._device is gpu():  # A candidate can lose the device.
            return
        self.close()
        yield 0, "setting up"
        baseline, reference = self._baseline[0], self._options.reference

        def build() -> Target:
            with self._standards.pop_all():  # The old one goes once its data is shared.
                return self._standards.enter_context(self._built(reference or baseline))

        assert self._picture_size
        self._screen, self._device = Screen(build, self._picture_size), gpu()

    def _play_off(self, task: PlayOff) -> Steps[list[dict[str, float]]]:
        arms = {str(point): self.setup.arm(point) for point in task.points}
        with self._runner(arms, task.metric) as runner:
            pacing = RacePacing(self._options, task.seconds, 2 * task.seconds)
            return [timing_of(each) for each in (yield from race(runner, pacing))]

    def _runner(self, arms: dict[str, Arm], metric: str) -> "contextlib.closing[Runner]":
        """Return a runner for a race of these arms with the baseline."""
        options = replace(self._options, metric=metric, trials=None)
        lineup = Lineup(self._scene, {BASELINE: self._baseline[0], **arms}, options)
        lineup.update_scenes(but_shared=True)
        has_flip = "flip" in self.setup.bounds.most
        check = (
            OutputCheck(lineup, judges_picture=has_flip) if lineup.has_outputs else Check(lineup)
        )
        return contextlib.closing(Runner(lineup, check))
