"""Builds the arms and runs their trials until a stopping rule ends them.

A comparison and the tuner's races both run on this, each with its own rule.
"""

import random
from time import perf_counter

from .checks import Check
from .pacing import Pacing
from .progress import Steps
from .survey import Survey
from .targets.lineup import Lineup
from .trials import Trials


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
