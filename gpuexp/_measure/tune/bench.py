"""Does a search's tasks on the GPU, in the caller's process or a worker's."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import Any

from ..._data.run import Run
from ..._data.tuning import Candidate
from ..._engine.gpu.device import gpu
from ..._engine.renderer import check_techniques
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError
from .. import failures, provenance
from ..arm import Arm, check_scene
from ..comparison import Comparison
from ..grid import where
from ..image_error.frames import frame_count, fresh_times, picture_times
from ..image_error.players import Drawing, Player
from ..lineup import Lineup
from ..workers.work import Steps
from ..workload import workload_of
from .bounds import Bounds
from .fingerprints import Fingerprints
from .heat import BASELINE, Heat, timing_of
from .screen import Screen
from .space import Point, Space
from .tasks import Confirm, Open, PlayOff, Recheck, Task, Try, Verification, Verify

_CANDIDATE = "candidate"
_BASELINES_TRIED = 64


@dataclass(frozen=True)
class Setup:
    scene: Scene | Arrays | Callable[[], Scene | Arrays]
    make: Callable[..., Any]
    space: Space
    baseline: Arm | None  # None for the default.
    bounds: Bounds
    options: dict[str, Any]  # Of `compare`, but for its budget.

    def arm(self, point: Point) -> Arm:
        return as_arm(self.make(**self.space.values(point)), "what make returns")


def as_arm(given: object, what: str) -> Arm:
    if isinstance(given, Arm):
        return given
    is_one = hasattr(given, "apply")
    return Arm(check_techniques([given] if is_one else given, what))


class Bench:
    """It makes what the tasks share when that is first needed."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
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
    def _scene(self) -> Scene | Arrays:
        scene = self.setup.scene() if callable(self.setup.scene) else self.setup.scene
        check_scene(scene)
        scene.update()
        return scene

    @cached_property
    def _bounds(self) -> Bounds:
        return self.setup.bounds.suited(is_of_kernels=isinstance(self._scene, Arrays))

    @cached_property
    def _baseline(self) -> tuple[Arm, str]:
        """With its values, if it is a candidate. Arrays have no frame without a kernel."""
        if self.setup.baseline or isinstance(self._scene, Scene):
            return self.setup.baseline or Arm(), ""
        errors = []
        for point in self.setup.space.from_the_first(_BASELINES_TRIED):
            try:
                with self._lineup(arm := self.setup.arm(point)):
                    return arm, where(self.setup.space.labels(point))
            except Exception as error:
                errors.append(error)
        errors[0].add_note("None of the first values gives a baseline that builds; give baseline=.")
        raise errors[0]

    @cached_property
    def _duration(self) -> float:
        return max(self._scene.duration, (self._baseline[0].scene or self._scene).duration)

    @cached_property
    def _fingerprints(self) -> Fingerprints:
        return Fingerprints(self._scene, *self._chosen("size", "pixel_ratio", "times"))

    def _chosen(self, *names: str) -> list[Any]:
        return [self.setup.options[name] for name in names]

    @contextlib.contextmanager
    def _lineup(self, arm: Arm) -> Iterator[Drawing]:
        lineup = Lineup(self._scene, {BASELINE: arm}, *self._chosen("size", "pixel_ratio", "cache"))
        with contextlib.closing(lineup):
            if arm.scene is not None:
                arm.scene.update()
            if lineup.rendered:
                lineup.build(BASELINE, 0)
            yield lineup[BASELINE]

    def _open(self, task: Open) -> Steps[Run]:
        yield 0, "Setting up"
        bounds, (baseline, values) = self._bounds, self._baseline
        arms = {BASELINE: baseline}
        Comparison(self._scene, arms, **self.setup.options)  # It checks them all.
        if isinstance(self._scene, Scene) and not self._chosen("reference")[0]:
            _check_pictured(baseline)
        run = yield from self._compare(arms, trials=3, reference=None)
        run.meta["tuning"] = {"baseline": provenance.as_line(values), "bounds": bounds.most}
        if task.with_workload:
            chosen = self._chosen("size", "pixel_ratio", "times", "reference")
            run.meta["workload"] = workload_of(self._scene, arms, *chosen)
        return run

    def _verify(self, task: Verify) -> Steps[Verification]:
        yield from self._ready_screen()
        assert self._screen
        given, duration = self.setup.options["times"], self._duration
        with self._lineup(self.setup.arm(task.point)) as drawing:
            # An error that builds up in a memory may need a stretch of the animation to do so.
            thorough = task.is_near_bound or Player(_CANDIDATE, drawing).has_state
            times = fresh_times(duration, given, thorough=thorough)
            most = self._bounds.most.get("max_error", math.inf)
            figures = (yield from self._screen.steps(drawing, times, most)) if times else {}
        seen = set(picture_times(duration, given))
        is_whole = not given and 2 <= frame_count(duration) == len({*seen, *times})
        return Verification(figures, len(set(times) - seen), is_whole)

    def _confirm(self, task: Confirm) -> Steps[Run]:
        arms = {BASELINE: self._baseline[0], task.arm: self.setup.arm(task.point)}
        budget = task.budget if self.setup.options["trials"] is None else None
        return (yield from self._compare(arms, budget=budget))

    def _compare(self, arms: dict[str, Arm], **options: Any) -> Steps[Run]:
        with Comparison(self._scene, arms, **self.setup.options | options) as self.comparison:
            while self.comparison.step():
                yield self.comparison.progress, self.comparison.status.lower()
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
        if isinstance(self._scene, Scene):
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
        with self._heat({_CANDIDATE: arm}, task.metric) as heat:
            if not task.known:
                figures = yield from self._errors(heat)
            if reason := bounds.broken(figures):
                return replace(found, status="rejected", reason=reason, figures=figures)
            # Trials are worth as long as it took to get to them.
            (speedup,) = yield from heat.race(perf_counter() - began, task.longest, task.leader)
        status = "dropped" if speedup.high < task.leader else "timed"
        reason = "it was surely slower than the leader" if status == "dropped" else ""
        return replace(found, status=status, reason=reason, figures=figures | timing_of(speedup))

    def _errors(self, heat: Heat) -> Steps[dict[str, float]]:
        if self._screen:
            yield from heat.build(_CANDIDATE)
            times = picture_times(self._duration, self.setup.options["times"])
            figures = yield from self._screen.steps(heat.lineup[_CANDIDATE], times)
        else:
            figures = {"max_error": (yield from heat.output_error(_CANDIDATE))}
        figures["gpu_bytes"] = heat.gpu_bytes(_CANDIDATE)
        return {name: each for name, each in figures.items() if not math.isnan(each)}

    def _ready_screen(self) -> Steps[None]:
        """Its renderer also keeps the scene's data on the GPU from one candidate to the next."""
        if self._screen and self._device is gpu():  # A candidate can lose the device.
            return
        self.close()
        yield 0, "setting up"
        baseline, reference = self._baseline[0], self.setup.options["reference"]
        size = baseline.size or self.setup.options["size"]
        if baseline.image is not None:
            with self._lineup(baseline) as drawing:
                size = Player(BASELINE, drawing).size(0) or size

        def build() -> Drawing:
            with self._standards.pop_all():  # The old one goes once its data is shared.
                return self._standards.enter_context(self._lineup(reference or baseline))

        self._screen, self._device = Screen(build, size), gpu()

    def _play_off(self, task: PlayOff) -> Steps[list[dict[str, float]]]:
        arms = {str(point): self.setup.arm(point) for point in task.points}
        with self._heat(arms, task.metric) as heat:
            found = yield from heat.race(task.seconds, 2 * task.seconds)
        return [timing_of(each) for each in found]

    def _heat(self, arms: dict[str, Arm], metric: str) -> Heat:
        options = self.setup.options | {"metric": metric}
        return Heat(self._scene, {BASELINE: self._baseline[0], **arms}, options)


def _check_pictured(baseline: Arm) -> None:
    if baseline.draw is not None and baseline.image is None:
        raise ArgumentError("candidates are judged by the baseline's picture, so give it image=")
