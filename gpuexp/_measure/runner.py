"""Builds the arms and runs their trials until a stopping rule, a `Pacing`, ends them.

A comparison and the tuner's races both run on this, each with its own rule.
"""

import random
import statistics
from time import perf_counter

from .._data.speedup import MIN_RENDERERS, Timings, is_precise
from .checks import Check
from .options import Options
from .progress import Steps
from .survey import Survey
from .targets.lineup import Lineup
from .trials import Trials

_MIN_TRIALS = 6  # Whatever the budget.
_TRIALS_TO_TRUST_A_WIDTH = 20  # Fewer can agree by luck, and stop on an interval far too narrow.
_SECONDS_TO_COVER = 20  # The animation is covered even past the budget, if that takes no longer.
_TRIALS_PER_ROUND = 5  # At least, once a run has the renderers that it needs.
_MAX_COUNTED_ROUNDS = 16
_REBUILDING_SHARE = 0.2  # Of a budget, at most.


class Pacing:
    """A round is the trials that one set of renderers draws."""

    revisits = True  # Whether trials that stand out are drawn again.

    def __init__(
        self, options: Options, budget: float, duration: float, rebuild_seconds: float | None
    ) -> None:
        """`rebuild_seconds` is None if there is no renderer to replace."""
        self._options, self._budget = options, budget
        self._times_to_cover = options.times_to_cover(duration)
        self._rebuild_seconds = rebuild_seconds
        self._trial_seconds: list[float] = []
        self._round_began = 0
        self._next_look = max(_TRIALS_TO_TRUST_A_WIDTH, self._times_to_cover)
        self._spent = 0.0
        self.round = 0

        trials = options.trials
        if rebuild_seconds is None or (trials is not None and trials < 2 * MIN_RENDERERS):
            self._rounds = 1
        else:
            wanted = (trials or 0) // _TRIALS_PER_ROUND
            self._rounds = min(max(wanted, MIN_RENDERERS), _MAX_COUNTED_ROUNDS)

    @property
    def done(self) -> float:
        """The share of the run, up to 1."""
        count = len(self._trial_seconds)
        if self._options.trials is not None:
            return count / self._options.trials
        fewest = max(_MIN_TRIALS, self._times_to_cover)
        if count < fewest and statistics.median(self._trial_seconds) * fewest > _SECONDS_TO_COVER:
            fewest = _MIN_TRIALS
        return min(self._spent / max(self._budget, 1e-9), count / fewest, 1)

    @property
    def is_over(self) -> bool:
        return self.done == 1 and self._has_enough_rounds

    @property
    def _has_enough_rounds(self) -> bool:
        return self.round + 1 >= self._rounds

    def count_trial(self, seconds: float) -> None:
        self._trial_seconds.append(seconds)
        self.spend(seconds)

    def spend(self, seconds: float) -> None:
        self._spent += seconds

    def take_look(self) -> bool:
        """Whether it is time to see if the intervals are narrow enough."""
        count = len(self._trial_seconds)
        if self._options.trials is None and count >= self._next_look and self._has_enough_rounds:
            self._next_look = count + 1 + count // 20
            return True
        return False

    def is_settled(self, timings: list[Timings]) -> bool:
        """Whether the trials so far answer the question."""
        return is_precise(timings, self._options.margin)

    @property
    def wants_round(self) -> bool:
        is_due = not self._has_enough_rounds and self.done * self._rounds >= self.round + 1 - 1e-9
        return is_due or self._affords_round

    @property
    def _affords_round(self) -> bool:
        if self._options.trials is not None or self._rebuild_seconds is None:
            return False
        trials = self._trial_seconds[self._round_began :]
        whole = sum(trials) + self._rebuild_seconds
        return (
            len(trials) >= _TRIALS_PER_ROUND and self._rebuild_seconds <= _REBUILDING_SHARE * whole
        )

    def begin_round(self, rebuild_seconds: float) -> None:
        """The rounds that an interval needs come on top of a budget too small to afford them."""
        if self._affords_round:
            self.spend(rebuild_seconds)
        self._rebuild_seconds = rebuild_seconds
        self._round_began = len(self._trial_seconds)
        self.round += 1


class Runner:
    def __init__(self, lineup: Lineup, check: Check) -> None:
        self.lineup, self.check = lineup, check
        self.metric = lineup.checked_metric()
        self.trials, self.survey = Trials(lineup, self.metric), Survey(lineup)
        self.build_seconds = 0.0  # For all the targets that can be rebuilt, the last time.
        self._unbuilt = list(lineup.names)

    @property
    def start(self) -> float:
        """The animation time of the first trial, at which the targets are built."""
        return self.lineup.options.start_time(0, self.lineup.duration)

    def build(self, *names: str) -> Steps[None]:
        """Build these arms or, given no name, all that are left."""
        for name in [each for each in self._unbuilt if each in names or not names]:
            yield 1 - len(self._unbuilt) / len(self.lineup.names), f"Setting up {name}"
            target, began = self.lineup[name], perf_counter()
            target.build(self.start)
            self.build_seconds += (perf_counter() - began) * target.is_rebuilt
            self._unbuilt.remove(name)

    def find_cycles(self, *, of_animation: bool) -> Steps[None]:
        """Look for work that recurs every few frames, and make each turn whole cycles of it."""
        for survey in (self.survey.of_arms, self.survey.of_animation)[: 1 + of_animation]:
            yield from ((0, status) for status in survey(self.trials.watched))
        self.trials.cover(self.survey.cycles)

    def run(self, pacing: Pacing) -> Steps[bool]:
        """Run trials. Return True if they settled the question before the rule's limit."""
        trials = self.trials
        while True:
            began = perf_counter()
            trials.add(pacing.round)
            pacing.count_trial(perf_counter() - began)
            if pacing.take_look():
                yield from self._revisit(pacing)
                began = perf_counter()
                if pacing.is_settled(trials.timings()):
                    return True
                pacing.spend(perf_counter() - began)
            if pacing.is_over:
                yield from self._revisit(pacing)
                return False
            yield pacing.done, f"Trial {len(trials) + 1}"
            if pacing.wants_round:
                self.check.check_timed_runs()
                yield from self._rebuild(pacing)
                pacing.begin_round(self.build_seconds)

    def close(self) -> None:
        self.lineup.close()
        self.check.close()

    def _revisit(self, pacing: Pacing) -> Steps[None]:
        """Draw each trial that stood out again, until it has recurred enough or failed to."""
        while pacing.revisits:
            began = perf_counter()
            suspects = self.trials.suspects()
            pacing.spend(perf_counter() - began)
            if not suspects:
                return
            for index in suspects:
                yield 0, f"Trial {index + 1} again"
                began = perf_counter()
                self.trials.revisit(index)
                pacing.spend(perf_counter() - began)

    def _rebuild(self, pacing: Pacing) -> Steps[None]:
        """Rebuild in a shuffled order, as where a renderer's memory lies depends on the others."""
        targets = [each for each in self.lineup if each.is_rebuilt]
        shuffler = random.Random(f"{self.lineup.options.seed} {pacing.round}")
        self.build_seconds = 0.0
        for target in shuffler.sample(targets, len(targets)):
            began = perf_counter()
            target.build(self.start)
            target.draw(self.start)
            self.build_seconds += perf_counter() - began
            yield 0, f"Trial {len(self.trials) + 1}"
