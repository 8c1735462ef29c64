"""Candidates timed in shuffled trials with the baseline, for no longer than it takes to tell."""

import math
from collections.abc import Mapping
from time import perf_counter
from typing import Any, Self

from ..._data.kernel_summary import largest_error
from ..._data.speedup import Speedup, speedup_of
from ..._engine.renderer import Renderer
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._errors import Error
from ..arm import Arm
from ..kernel_check import KernelCheck
from ..lineup import Lineup
from ..protocol import FRAME_STEP, Protocol, check_in_flight
from ..survey import Survey
from ..trials import Trials
from ..workers.work import Steps

BASELINE = "baseline"

_MIN_TRIALS = 3  # For an interval.
_USUAL_TRIALS = 8  # Unless it is dropped, or its frames are very slow.
_MAX_TRIALS = 200


class Heat:
    """`options` are those of `compare`, with the metric settled."""

    def __init__(
        self, scene: Scene | Arrays, arms: Mapping[str, Arm], options: Mapping[str, Any]
    ) -> None:
        size, ratio, cache = (options[name] for name in ("size", "pixel_ratio", "cache"))
        self.lineup = Lineup(scene, arms, size, ratio, cache)
        self._most = options["trials"] or _MAX_TRIALS
        self._protocol = protocol = Protocol.checked(
            len(arms),
            None,
            None,
            *(options[name] for name in ("margin", "metric", "times", "seed")),
        )
        in_flight = check_in_flight(options["in_flight"], scene, arms)
        self._trials = Trials(self.lineup, protocol, in_flight)
        self._kernels = KernelCheck(self.lineup, cache) if isinstance(scene, Arrays) else None
        self._start = protocol.start_time(0, self.lineup.duration)
        self._unbuilt = list(self.lineup.rendered)
        self._kernel_steps = self._kernels.steps(self._start) if self._kernels else iter(())
        for arm in arms.values():
            if arm.scene is not None:
                arm.scene.update()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.lineup.close()

    def build(self, *names: str) -> Steps[None]:
        """With no name, all that are left."""
        for name in [each for each in self._unbuilt if each in names or not names]:
            yield 0, "building"
            self.lineup.build(name, self._start)
            self._unbuilt.remove(name)

    def gpu_bytes(self, name: str) -> float:
        """It draws, so kernels' outputs must have been read."""
        drawing = self.lineup[name]
        if not isinstance(drawing, Renderer):
            return math.nan
        return float(drawing.draw(self._start + FRAME_STEP)["gpu_bytes"])

    def output_error(self, name: str) -> Steps[float]:
        """Of the last arm. It stops short of what only timing needs."""
        assert self._kernels
        yield from self.build()
        for _ in self._kernel_steps:
            if arm := self._kernels.meta()["kernels"]["arms"].get(name):
                return float(largest_error(arm))
            yield 0.5, "checking the outputs"
        raise AssertionError

    def race(self, seconds: float, longest: float, leader: float = 0) -> Steps[list[Speedup]]:
        """Ends when every arm is surely slower than the `leader`, or known well enough.

        After the usual trials it goes on until `seconds`, and they are cut short at `longest`.
        """
        yield from self.build()
        for _ in self._kernel_steps:
            yield 0, "calibrating"
        survey = Survey(self.lineup, self._protocol)
        for _ in survey.of_arms(self._protocol.metric):
            yield 0, "looking for hitches"
        self._trials.cover(survey.cycles)
        trials, spent, next_look = self._trials, 0.0, _MIN_TRIALS
        while True:
            yield 0, f"trial {len(trials) + 1}"
            began = perf_counter()
            trials.add(0)
            spent += perf_counter() - began
            count = len(trials)
            is_usual = count >= _USUAL_TRIALS
            is_over = count >= self._most or (
                count >= _MIN_TRIALS and spent >= (min(seconds, longest) if is_usual else longest)
            )
            if count < next_look and not is_over:
                continue
            next_look = count + 1 + count // 5
            found = [speedup_of(each) for each in trials.timings()]
            if not all(each.trials for each in found):
                raise Error(f"it has no {self._protocol.metric} to set against the baseline's")
            is_precise = all(each.high <= each.low * (1 + self._protocol.margin) for each in found)
            if is_over or (is_usual and is_precise) or all(each.high < leader for each in found):
                return found


def timing_of(speedup: Speedup) -> dict[str, float]:
    ends = {"low": speedup.low, "high": speedup.high}
    return {"speedup": speedup.ratio, **ends, "trials": speedup.trials}
