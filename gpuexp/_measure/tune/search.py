"""One search, on one adapter: which task comes next, and what its outcome means. It uses no GPU.

It opens with the baseline alone, takes what is current from a checkpoint, and tries candidates
until its time is up. The leaders then play off. The winner's picture is checked on fresh frames,
and it is measured again.
"""

import math
import statistics
import warnings
from collections.abc import Iterable
from dataclasses import replace
from time import monotonic

from ..._data.run import Run
from ..._data.tuning import GROWING, TIMING, Candidate, SearchStop
from ..._errors import Error
from ..._report.candidates import search_of
from ..._report.presentation import check_metric
from .. import provenance
from ..checkpoint import Checkpoint, StalePointWarning
from ..grid import where
from ..workers.work import Adapter, Outcome
from .bench import Setup
from .history import Bounds, TrialHistory
from .proposals import Proposals
from .space import Point
from .tasks import Confirm, Open, PlayOff, Recheck, Task, Try, Verification, Verify

# Shares of the budget.
_FINAL_TRIALS = 0.06  # For those of the play-off, and again for the winner's.
_LONGEST_RACE = 0.1
_MAX_RESERVED = 0.5
_FINAL_SET_UP = 4  # How many candidates' time it takes to set up both, and check the picture.
_VERIFICATION = 4  # Likewise, for fresh frames. There can be many, but they need no trials.
_MAX_FAILED_WINNERS = 3


class Search:
    def __init__(
        self,
        setup: Setup,
        budget: float,
        store: Checkpoint | None,
        adapter: Adapter | None = None,
        first: Iterable[Point] = (),
    ) -> None:
        self.setup, self.budget, self.adapter, self._store = setup, budget, adapter, store
        self.history = TrialHistory(setup.bounds)
        self.opening: Run | None = None
        self.final: tuple[Point, Run] | None = None
        self.verified: dict[Point, Verification] = {}
        self.metric = ""
        self.stopped: SearchStop | None = None
        self.omissions: list[str] = []
        self.set_aside: list[Candidate] = []  # The checkpoint's, unless known to be stale.
        self.is_done = False
        self.seconds = 0.0
        self._proposals = Proposals(setup.space, setup.options.seed)
        self._queued: dict[Point, Candidate | None] = dict.fromkeys(first)
        self._unchecked: dict[Point, Candidate] = {}
        self._pending: list[Task] = []
        self._began = monotonic()
        self._has_played_off = False
        self._favourite: Point | None = None  # The play-off's winner.
        self._failed_winners = 0

    def next_task(self) -> Task | None:
        """None while it waits for an outcome, and when it is done."""
        if self.is_done or any(not isinstance(each, Try) for each in self._pending):
            return None
        task: Task | None
        if not self.opening:
            task = Open(with_workload=bool(self._store))
        elif self._unchecked:
            task = Recheck(list(self._unchecked))
        elif task := self._next_try():
            pass
        elif not self._pending:
            task = self._next_final()
            self.is_done = task is None
        self._pending += [task] if task else []
        return task

    def take(self, task: Task, outcome: Outcome) -> None:
        self._pending.remove(task)
        outcome.pass_on()
        if isinstance(task, Open):
            self._take_opening(outcome)
        elif outcome.is_stranded:
            self.omissions.append(f"The search ended early: {outcome.failure}.")
            self.stopped, self.is_done = self.stopped or "stranded", True
        elif isinstance(task, Recheck):
            self._take_digests(outcome.value or [""] * len(task.points))
        elif isinstance(task, Try):
            self._take_candidate(task.point, outcome)
        elif isinstance(task, PlayOff):
            self._take_play_off(task.points, outcome)
        elif outcome.failure:
            self._take_failed_winner(task.point, outcome.failure)
        elif isinstance(task, Verify):
            self._take_verification(task.point, outcome.value)
        else:
            self._take_final(task.point, outcome.value)
        self.seconds = monotonic() - self._began

    def interrupt(self) -> None:
        """The first ends the search, and the leader is still measured again. A second ends that."""
        is_confirming = any(isinstance(each, Confirm) for each in self._pending)
        self.is_done |= is_confirming or self.stopped == "interrupted" or not self.history.entries
        if not self.final:
            self.stopped = "interrupted"
        self._pending, self._unchecked, self._has_played_off = [], {}, True

    @property
    def winner(self) -> Point | None:
        """Fresh trials do not unseat it, or its figures would again be the best of several."""
        ranked = self.history.ranked()
        chosen = self.final[0] if self.final else self._favourite
        return chosen if chosen in ranked else next(iter(ranked), None)

    @property
    def progress(self) -> float:
        if self.is_done or not self.opening:
            return float(self.is_done)
        spent = (monotonic() - self._began) / max(self.budget, 1e-9)
        return min(max(spent, 0.9 * len(self.history.entries) / self.setup.space.size), 0.99)

    def status(self, doing: str = "") -> str:
        task = self._pending[0] if self._pending else None
        if isinstance(task, Open | Recheck):
            return "Setting up" if isinstance(task, Open) else "Checking the checkpoint"
        if isinstance(task, Verify):
            heading = "Confirming the best on fresh frames"
        elif isinstance(task, PlayOff | Confirm):
            heading = "Play-off" if isinstance(task, PlayOff) else f"Measuring the {task.arm} again"
        else:
            heading = f"Candidate {len(self.history.entries) + 1}"
            if ranked := self.history.ranked():
                heading += f", best {self.history.speedup(ranked[0]):.2f}\N{MULTIPLICATION SIGN}"
        return f"{heading}: {doing[0].lower()}{doing[1:]}" if doing else heading

    def _next_try(self) -> Try | None:
        if self.stopped:
            return None
        history, proposals = self.history, self._proposals
        left = self.budget - self._reserved() - (monotonic() - self._began)
        if proposals.is_exhausted and not any(self._queued.values()):
            self.stopped = "exhausted"
        elif left <= 0 and (history.entries or self._pending):
            self.stopped = "budget"
        if self.stopped:
            return None
        leader = next(iter(history.ranked()), None)
        point, known = self._next_queued() or (proposals.propose(leader or history.nearest()), None)
        return Try(
            point,
            self.metric,
            history.speedup(leader) if leader else 0,
            left if leader else math.inf,  # Any answer is better than none.
            _LONGEST_RACE * self.budget,
            history.digests,
            known,
        )

    def _next_queued(self) -> tuple[Point, Candidate | None] | None:
        while self._queued:
            known = self._queued.pop(point := next(iter(self._queued)))
            if self._proposals.take(point) or known:
                return point, known
        return None

    def _reserved(self) -> float:
        """The seconds that the play-off and the winner's measurement will take."""
        costs = [self.history.entries[point].seconds for point in self.history.ranked()]
        set_up = _FINAL_SET_UP + self._verifies * _VERIFICATION
        wanted = 2 * _FINAL_TRIALS * self.budget + set_up * statistics.median(costs or [0])
        return min(wanted, _MAX_RESERVED * self.budget)

    def _next_final(self) -> Task | None:
        # A search that ran out of candidates early is not followed by a long measurement.
        seconds = min(_FINAL_TRIALS * self.budget, max(_FINAL_TRIALS * self.seconds, 1.5))
        if not self._has_played_off and len(contenders := self.history.contenders()) > 1:
            return PlayOff(contenders, self.metric, seconds)
        self._has_played_off = True
        if self.final or self._failed_winners == _MAX_FAILED_WINNERS:
            return None
        if winner := self.winner:
            if self._verifies and winner not in self.verified and self.stopped != "interrupted":
                figures = self.history.entries[winner].figures
                return Verify(winner, self.history.bounds.are_near(figures))
            return Confirm(winner, "best", seconds)
        nearest = self.history.nearest()
        return Confirm(nearest, "nearest", seconds) if nearest else None

    @property
    def _verifies(self) -> bool:
        assert self.opening
        return self.history.bounds.limit_errors and not self.opening.is_of_kernels

    def _take_opening(self, outcome: Outcome) -> None:
        if outcome.failure:
            raise outcome.error or Error(f"the baseline could not be measured: {outcome.failure}")
        run: Run = outcome.value
        self.adapter, self.metric = Adapter.of(run.meta), check_metric([run], None)
        self.history = TrialHistory(Bounds(search_of(run).bounds))
        stored, why_stale = self._store.candidates_for(run) if self._store else ([], None)
        for each in stored:
            if point := self.setup.space.find(each.values):
                self._unchecked[point] = each
        if why_stale:
            self._start_again(self._unchecked, why_stale)
            self._unchecked = {}
        else:
            self.set_aside = stored
        self.opening, self._began = run, monotonic()

    def _take_digests(self, digests: list[str]) -> None:
        stale = {}
        for (point, stored), digest in zip(self._unchecked.items(), digests, strict=True):
            if not stored.digest:  # Such as one that failed.
                self._queued[point] = None
            elif digest != stored.digest:
                stale[point] = stored
                self.set_aside.remove(stored)
            elif current := self.history.rejudged(stored):
                self._proposals.take(point)
                self._record(point, current)
            else:
                self._proposals.take(point)
                self._queued[point] = stored
        self._start_again(stale, "their frames have changed")
        self._unchecked, self._began = {}, monotonic()

    def _start_again(self, stale: dict[Point, Candidate], reason: str) -> None:
        """Those that were fastest are likely to be good still, so they go first."""
        if stale:
            text = f"{len(stale)} of the checkpoint's candidates are out of date: {reason}."
            warnings.warn(text, StalePointWarning, stacklevel=2)
            fastest = sorted(stale, key=lambda point: -stale[point].figures.get("speedup", 0))
            self._queued = dict.fromkeys(fastest[:8]) | self._queued

    def _take_candidate(self, point: Point, outcome: Outcome) -> None:
        labels = self.setup.space.labels(point)
        if outcome.error:  # It is not the candidate's, which would have been recorded.
            raise outcome.error
        if outcome.failure:
            self.omissions.append(f"Left out {where(labels)}: {outcome.failure}")
            self._record(point, Candidate(labels, "failed", provenance.as_line(outcome.failure)))
        elif outcome.value:
            self._record(point, outcome.value)
        elif self.stopped in (None, "exhausted"):
            self.stopped = "budget"

    def _record(self, point: Point, candidate: Candidate) -> None:
        """Points that differ only in values that are not in effect are one candidate."""
        entries = self.history.entries
        listed = next(
            (at for at, each in entries.items() if each.values == candidate.values), point
        )
        if listed == point:
            self.history.add(point, candidate)
        speedup = self.history.entries[listed].figures.get("speedup")
        self._proposals.tell(point, speedup, self.history.violation(listed))

    def _take_play_off(self, points: list[Point], outcome: Outcome) -> None:
        self._has_played_off = True
        if outcome.failure:
            self.omissions.append(f"The leaders were not timed side by side: {outcome.failure}")
            return
        for point, timing in zip(points, outcome.value, strict=True):
            self.history.retime(point, timing)
        self._favourite = max(points, key=self.history.speedup)

    def _take_failed_winner(self, point: Point, failure: str) -> None:
        reason = provenance.as_line(f"when it was measured again, {failure}")
        self.omissions.append(f"Left out {where(self.history.entries[point].values)}: {reason}")
        self.history.rule_out(point, "failed", reason)
        self._failed_winners += 1

    def _take_verification(self, point: Point, found: Verification) -> None:
        """Both sets of frames must meet the bounds, so the candidate keeps the worse of each."""
        history, old = self.history, self.history.entries[point]
        worse = {name: max(each, old.figures.get(name, 0)) for name, each in found.figures.items()}
        history.entries[point] = replace(old, figures=old.figures | worse)
        if reason := history.bounds.broken(old.figures | worse):
            history.rule_out(point, "rejected", f"on fresh frames, {reason}")
        else:
            self.verified[point] = found

    def _take_final(self, point: Point, run: Run) -> None:
        history = self.history
        row, old = run.summary(self.metric).iloc[1], history.entries[point]
        fresh = {name: float(row[name]) for name in TIMING}
        if row["median_ms"] == 0 and math.isnan(fresh["speedup"]):  # Its pass never ran.
            fresh |= {"speedup": math.inf, "trials": run.meta.trials}
        for name in old.figures.keys() - {*TIMING, "non_finite", GROWING}:
            fresh[name] = max(float(row[name]), old.figures[name])  # It may be from other frames.
        figures = old.figures | {name: each for name, each in fresh.items() if not math.isnan(each)}
        if math.isnan(fresh["low"]):
            figures = {name: each for name, each in figures.items() if name not in ("low", "high")}
        history.entries[point] = replace(old, figures=figures)
        if old.status != "rejected" and (reason := history.bounds.broken(figures)):
            history.rule_out(point, "rejected", f"when it was measured again, {reason}")
        else:
            self.final = point, run
