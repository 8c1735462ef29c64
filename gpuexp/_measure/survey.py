"""Draws consecutive frames of the arms ahead of the trials, to find work that recurs.

Short turns see such work at whichever phase they happen to fall on, and then trim it as a stall.
Turns of whole cycles hold every phase once, wherever the counter is kept and whatever resets it.
"""

import functools
import heapq
import math
import random
from collections.abc import Iterator
from time import perf_counter

import numpy as np

from .._data.hitches import hitch_of
from .._data.meta import ArmSurvey
from .._data.run import metrics_of
from .._data.speedup import MIN_TO_STAND_OUT
from .._data.statistics import Floats
from .options import FRAME_STEP
from .periodicity import LONGEST_PERIOD, by_phase, common_cycle, periodicity_of
from .targets.lineup import Lineup
from .trials import Turn, collector_paused, time_of

# A look disturbs the next frame, so looks are a prime number of frames apart, beyond any period.
_FRAMES_A_LOOK = 67
_SECONDS_A_LOOK = 20
_MAX_LOOKS = 8
_MAX_PASSES = 64  # A program can have thousands.
_SCENES_SHARE = 1 / 3  # Of the budget, for a cycle that only the animation could cause.
_AS_FAST = 1.25
_SECONDS_A_STEP = (0.05, 0.15)  # Uneven, or the pauses between steps would be a cycle.
# Steps count as if each frame took so much longer.
_MINOR_WALL_MS = 0.02  # Python has rhythms of its own below this.
_MINOR_PASS = 0.1  # Of the GPU's time, for a pass that is not watched.


class Survey:
    def __init__(self, lineup: Lineup) -> None:
        self._lineup, self._options = lineup, lineup.options
        self._random = random.Random(lineup.options.seed)
        self.found: dict[str, ArmSurvey] = {}

    @property
    def cycles(self) -> dict[str, int]:
        """The frames of one cycle, for each arm that has one."""
        return {arm: each.cycle for arm, each in self.found.items() if each.cycle > 1}

    def of_arms(self, watched: str) -> Iterator[str]:
        """Surveys each arm whose cost can change by itself. Yields a status at every step."""
        for arm in filter(self._can_vary, self._lineup.names):
            yield from self._survey(arm, watched)

    def of_animation(self, watched: str) -> Iterator[str]:
        """The other arms have a cycle only if the animation does, which shows in the fastest."""
        lineup, trials = self._lineup, self._options.trials or MIN_TO_STAND_OUT
        if self._options.times or trials < MIN_TO_STAND_OUT:
            return
        others = [arm for arm in lineup.names if arm not in self.found and lineup[arm].duration]
        seconds = _SCENES_SHARE * lineup.budget
        if not others or not seconds:
            return
        # An arm that was surveyed already has shown as much, if it is about as fast as any.
        ms = {arm: lineup[arm].draw(0)["wall_ms"] for arm in others}
        if any(self._has_no_cycle(arm, _AS_FAST * min(ms.values())) for arm in self.found):
            return
        for arm in sorted(others, key=ms.__getitem__):
            yield from self._survey(arm, watched, within=seconds)
            if self.found[arm].cycle == 1:
                return

    def _has_no_cycle(self, arm: str, most_ms: float) -> bool:
        """Whether a whole look at the animation found none, in frames that take at most so long."""
        target, found = self._lineup[arm], self.found[arm]
        is_telling = target.duration > 0 and not target.opaque and not target.has_cache
        is_clear = found.cycle == 1 and found.frames >= _FRAMES_A_LOOK
        return is_telling and is_clear and target.draw(0)["wall_ms"] <= most_ms

    def _can_vary(self, arm: str) -> bool:
        target = self._lineup[arm]
        scenes_differ = len({each.scene for each in self._lineup}) > 1
        follows_scene = target.duration > 0 and (scenes_differ or target.has_cache)
        return follows_scene or target.varies is not False

    def _survey(self, arm: str, watched: str, within: float | None = None) -> Iterator[str]:
        """Until all that stood out has either recurred often enough, or failed to.

        `within` is for a mere precaution, which ends after so many seconds, or with the animation.
        """
        most = math.inf if within is None else self._lineup.duration / FRAME_STEP
        frames: Turn = []
        spent, allowed = 0.0, math.inf
        if self._options.is_brief:
            allowed = max(self._lineup.budget / 3, _SECONDS_A_STEP[0])
        elif self._options.trials == 1:  # It gives no verdict, so it is only a quick look.
            allowed = _SECONDS_A_STEP[0]
        with self._lineup[arm].single_runs():
            for look in range(_MAX_LOOKS):
                wanted = max(int(min(len(frames) + _FRAMES_A_LOOK, most)), 1)
                limit = spent + _SECONDS_A_LOOK if within is None else within
                limit = min(limit, allowed)
                while len(frames) < wanted and spent < limit:
                    yield f"Looking for hitches in {arm}"
                    spent += self._draw_on(arm, frames, wanted, limit - spent)
                series = _series(frames, watched)
                found = {name: periodicity_of(ms + floor) for name, (ms, floor) in series.items()}
                # A rhythm of the machine can keep step with the frames, but seldom across a look.
                is_open = any(
                    each.is_open or (each.period > 1 and not look) for each in found.values()
                )
                if (
                    not is_open
                    or spent >= allowed
                    or (within is not None and (spent >= within or wanted + 1 > most))
                ):
                    break
        hitches = {
            name: hitch_of(by_phase(series[name][0], each.period))
            for name, each in found.items()
            if each.period > 1
        }
        cycle = functools.reduce(common_cycle, (each.period for each in found.values()), 1)
        is_cut_short = within is None and len(frames) <= LONGEST_PERIOD
        self.found[arm] = ArmSurvey(len(frames), cycle, hitches, is_cut_short)
        self._lineup[arm].fit_repeats(cycle)

    def _draw_on(self, arm: str, frames: Turn, wanted: int, seconds: float) -> float:
        """Adds the frames of one step, and gives the seconds that they took."""
        target, start = self._lineup[arm], min(self._options.times or [0.0])
        seconds, began = min(seconds, self._random.uniform(*_SECONDS_A_STEP)), perf_counter()
        with collector_paused():
            if not frames:
                target.draw_untimed(start)
            while True:
                row = target.draw(start + (len(frames) + 1) * FRAME_STEP)
                frames.append((row, list(target.passes)))
                if (spent := perf_counter() - began) >= seconds or len(frames) == wanted:
                    return spent


def _series(frames: Turn, watched: str) -> dict[str, tuple[Floats, float]]:
    """Each metric that was timed, with an amount to add so that trifles make no large steps."""
    costliest = heapq.nlargest(_MAX_PASSES, frames[0][1], key=lambda each: each["gpu_ms"])
    names = list(dict.fromkeys([*metrics_of([each["pass_name"] for each in costliest]), watched]))
    found: dict[str, tuple[Floats, float]] = {}
    for name in (each for each in names if each == watched or each not in ("sync_ms", "cpu_ms")):
        ms = np.array([time_of(name, *frame) for frame in frames])
        is_timed = np.isfinite(ms)
        if is_timed.mean() < 0.5 or not (mean := float(ms[is_timed].mean())) > 0:
            continue
        floor = mean / 100 + (_MINOR_WALL_MS if name == "wall_ms" else 0)
        if name != watched and "gpu_ms" in found:
            floor += _MINOR_PASS * float(np.median(found["gpu_ms"][0]))
        found[name] = np.where(is_timed, ms, np.median(ms[is_timed])), floor
    return found
