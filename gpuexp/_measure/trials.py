"""Drawing trials, and drawing again those that stand out."""

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._data.meta import Revisit
from .._data.run import FRAME_TIMES, LONE_TIMES, metrics_of
from .._data.speedup import MIN_TO_STAND_OUT, VISITS_TO_CONFIRM, Timings, ratio_series
from .._engine.ir.tasks import is_subpass_of
from .._engine.scene.collector import collector_paused as collector_paused
from .options import FRAME_STEP, frame_before
from .targets.base import Row
from .targets.lineup import Lineup

_FRAMES_PER_COUNTED_TURN = 3

Turn = list[tuple[Row, list[Row]]]  # An arm's timed frames, each with its passes.


@dataclass(frozen=True)
class _Visit:
    turns: dict[str, Turn]  # In the order drawn.
    watched: list[float]  # Each arm's time in the metric that stopping watches.


@dataclass(frozen=True)
class _Trial:
    time: float
    renderer: int
    visits: list[_Visit] = field(default_factory=list)


class Trials:
    """Each change is one append, so that an interrupt leaves whole trials only."""

    def __init__(self, lineup: Lineup, watched: str) -> None:
        options = lineup.options
        self._lineup, self._options, self._in_flight = lineup, options, options.in_flight
        self._shuffler = random.Random(options.seed)
        # Apart, so that a seed gives the same orders however many trials are drawn again.
        self._revisit_shuffler = random.Random(f"{options.seed} again")
        # Most noise lasts several frames, so a budget buys more as many short turns.
        frames = 1 if options.trials is None else _FRAMES_PER_COUNTED_TURN
        self._frames_per_turn = dict.fromkeys(lineup.names, frames)
        self._has_cycles = False
        self._revisiting = options.times_to_cover(lineup.duration) > 1 and (
            options.trials is None or options.trials >= MIN_TO_STAND_OUT
        )
        self._trials: list[_Trial] = []
        self.watched = watched  # The metric that ends the run.

    def __len__(self) -> int:
        return len(self._trials)

    def cover(self, cycles: Mapping[str, int]) -> None:
        """Makes each turn whole cycles of its arm, and all turns about as long as each other.

        The arms then still draw the same stretch of the animation, and meet as many stalls.
        """
        longest = max([*cycles.values(), *self._frames_per_turn.values()])
        for arm in self._frames_per_turn:
            cycle = cycles.get(arm, 1)
            self._frames_per_turn[arm] = round(longest / cycle) * cycle
        self._has_cycles = bool(cycles)

    def add(self, renderer: int) -> None:
        time = self._options.start_time(len(self), self._lineup.duration)
        self._trials.append(_Trial(time, renderer, [self._visit(time, self._shuffler)]))

    def revisit(self, index: int) -> None:
        trial = self._trials[index]
        trial.visits.append(self._visit(trial.time, self._revisit_shuffler))

    def suspects(self) -> list[int]:
        """The trials that must be drawn again to tell a stall from a cost."""
        if not self._revisiting or len(self._lineup.names) == 1:
            return []
        series = filter(None, map(ratio_series, self.timings()))
        found = sorted({index for each in series for index in each.suspects()})
        return [index for index in found if len(self._trials[index].visits) < VISITS_TO_CONFIRM]

    def timings(self) -> list[Timings]:
        """Of each arm against the baseline. A lone arm is set against a constant."""
        times = np.full((len(self._lineup.names), len(self), VISITS_TO_CONFIRM), np.nan)
        for index, trial in enumerate(self._trials):
            for number, visit in enumerate(trial.visits):
                times[:, index, number] = visit.watched
        baseline, *arms = times
        starts = np.array([trial.time for trial in self._trials])
        renderers = np.array([trial.renderer for trial in self._trials])
        duration = None if self._options.times else self._lineup.duration
        return [
            Timings(baseline, arm, starts, renderers, duration)
            for arm in arms or [np.ones_like(baseline)]
        ]

    def rows(self) -> tuple[list[Row], list[Row]]:
        """Frames and passes, of first visits only: the others would make them a biased sample."""
        frames, passes = [], []
        for index, trial in enumerate(self._trials):
            for arm, turn in trial.visits[0].turns.items():
                renderer = trial.renderer if self._lineup[arm].is_rebuilt else 0
                for frame, (row, its_passes) in enumerate(turn):
                    key = {"arm": arm, "trial": index, "frame": frame}
                    frames.append({**key, **row, "renderer": renderer})
                    passes += [{**key, **each} for each in its_passes]
        return frames, passes

    def revisits(self) -> list[Revisit] | None:
        """Return each later visit to a trial, or None if this run could make none."""
        if not self._revisiting:
            return None
        return [
            Revisit(index, {arm: self._times(turn) for arm, turn in visit.turns.items()})
            for index, trial in enumerate(self._trials)
            for visit in trial.visits[1:]
        ]

    def turn(self, arm: str, time: float, frames: int) -> Turn:
        """Each frame is drawn alone. With frames in flight, the animation then goes on overlapped,
        so that a history stays valid, and each frame gets the times of one window of that."""
        target = self._lineup[arm]
        turn = [
            (target.draw(time + frame * FRAME_STEP), list(target.passes)) for frame in range(frames)
        ]
        if self._in_flight > 1:
            windows = target.periods(time + frames * FRAME_STEP, frames)
            for (row, _), times in zip(turn, windows, strict=True):
                row.update(times)
        return turn

    def _visit(self, time: float, shuffler: random.Random) -> _Visit:
        names, turns = self._lineup.names, {}
        with collector_paused():
            for arm in shuffler.sample(names, len(names)):
                # This frame refills the caches and takes the jump in animation time.
                self._lineup[arm].draw_untimed(frame_before(time))
                turns[arm] = self.turn(arm, time, self._frames_per_turn[arm])
        for target in self._lineup:
            target.take_notes()
        return _Visit(turns, [self._time(self.watched, turns[arm]) for arm in names])

    def _times(self, turn: Turn) -> dict[str, float | None]:
        pass_names = [each["pass_name"] for _, passes in turn for each in passes]
        names = metrics_of(pass_names, self._in_flight)
        # A name's passes are all in its family, and a program can have thousands of others.
        families = [(row, _by_family(passes)) for row, passes in turn]
        times = {
            name: self._time(name, [(row, of[name.split("/")[0]]) for row, of in families])
            for name in (*names, *LONE_TIMES)
        }
        return {name: None if math.isnan(time) else time for name, time in times.items()}

    def _time(self, metric: str, turn: Turn) -> float:
        """As `Run.trial_times` has it."""
        values = [time_of(metric, *frame) for frame in turn]
        timed = [value for value in values if not math.isnan(value)]
        if not timed:
            return math.nan
        is_mean = self._revisiting or self._has_cycles
        return statistics.fmean(timed) if is_mean else statistics.median(timed)


def _by_family(passes: list[Row]) -> dict[str, list[Row]]:
    families = defaultdict(list)
    for each in passes:
        families[each["pass_name"].split("/")[0]].append(each)
    return families


def time_of(metric: str, row: Row, passes: Any) -> float:
    if metric in FRAME_TIMES:
        return float(row.get(metric, math.nan))
    parts = [each["gpu_ms"] for each in passes if is_subpass_of(each["pass_name"], metric)]
    return float(sum(parts)) if parts else math.nan
