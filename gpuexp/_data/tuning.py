"""What a search records, and how a checkpoint stores its progress in small updates."""

import ast
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .labels import label, point_key
from .records import OPTIONAL, Amount, Count, Figure, Label, expect

Status = Literal["best", "timed", "dropped", "rejected", "failed", "duplicate"]
SearchStop = Literal["exhausted", "budget", "interrupted", "stranded", "running"]

BOUNDED = ("flip", "flicker", "max_error", "gpu_bytes", "non_finite")
TIMING = ("speedup", "low", "high", "trials")
GROWING = "growing_after"  # A figure of a candidate whose error never settled: the frames drawn.


@dataclass(frozen=True)
class Candidate:
    """One combination of values. `figures` has those of `BOUNDED` and `TIMING` that it got."""

    values: dict[str, Label]
    status: Status
    reason: str = ""
    figures: dict[str, Figure] = field(default_factory=dict)
    seconds: Amount = 0.0
    digest: str = ""  # Of its frame, if that can be read.

    def as_stored(self) -> "Candidate":
        """Return it without the figures that are NaN, which JSON cannot hold."""
        known = {name: float(each) for name, each in self.figures.items() if not math.isnan(each)}
        return replace(self, figures=known)


@dataclass(frozen=True)
class Verified:
    """The fresh frames on which the winner's picture was confirmed."""

    frames: Count
    is_whole: bool  # Whether they are all the rest of the animation.


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """A search, at any point after its baseline was measured."""

    parameters: list[str] = field(default_factory=list)
    combinations: Count = 0
    bounds: dict[str, Amount]
    baseline: str  # Its values, if it is a candidate.
    has_reference: bool = False
    metric: str
    budget: Amount = 0.0
    seconds: Amount = 0.0
    stopped: SearchStop = "running"
    candidates: list[Candidate] = field(default_factory=list)
    set_aside: list[Candidate] = field(default_factory=list)  # Kept for a checkpoint.
    best: dict[str, str] | None = None  # Python literals.
    verified: Verified | None = None
    nearest: Count | None = None  # The index of a candidate, where none meets the bounds.
    code: str | None = None
    setup: dict[str, Any] = field(default_factory=dict)  # What a checkpoint must match.
    # In a checkpoint: stale candidates with no successor yet, and whether it has only changes.
    outdated: list[Candidate] | None = field(default=None, metadata=OPTIONAL)
    is_update: bool | None = field(default=None, metadata=OPTIONAL)

    @property
    def nearest_candidate(self) -> Candidate | None:
        return None if self.nearest is None else self.candidates[self.nearest]

    @property
    def best_values(self) -> dict[str, Any] | None:
        return self.best and {name: _value(text) for name, text in self.best.items()}

    def check(self) -> None:
        for each in (*self.candidates, *self.set_aside):
            is_valid = each.values.keys() == set(self.parameters)
            expect(is_valid and each.figures.get("trials", 0) < math.inf, "a candidate is wrong")
        has_best = any(each.status == "best" for each in self.candidates)
        expect(has_best == (self.best is not None), "its best is not among its candidates")
        expect(self.bounds.keys() <= set(BOUNDED), "its search has an unknown bound")
        is_valid = self.nearest is None or self.nearest < len(self.candidates)
        expect(is_valid, "its nearest is not among its candidates")

    def update_since(self, earlier: "Tuning") -> "Tuning":
        """Reduce it to the candidates that changed since `earlier`, and those that it names."""
        known, nearest = _by_values(earlier.candidates), self.nearest_candidate
        changed = [
            each
            for key, each in _by_values(self.candidates).items()
            if each != known.get(key) or each.status == "best" or each is nearest
        ]
        index = changed.index(nearest) if nearest else None
        return replace(self, candidates=changed, set_aside=[], nearest=index, is_update=True)

    def merged_onto(self, earlier: "Tuning", *, is_stale: bool) -> "Tuning":
        """Keep each earlier candidate until it has a successor. Stale ones are never reused."""
        outdated, nearest = earlier.outdated or [], self.nearest
        if is_stale:
            outdated = [*outdated, *earlier.set_aside, *earlier.candidates]
            earlier = replace(earlier, candidates=[], set_aside=[])
        tried = _by_values(self.candidates)
        if self.is_update:
            unseated = [
                replace(each, status="timed") if each.status == "best" else each
                for each in earlier.candidates
            ]
            tried = _by_values(unseated) | tried
            if named := self.nearest_candidate:
                nearest = list(tried).index(point_key(named.values))
        others = _by_values([*earlier.set_aside, *self.set_aside, *earlier.candidates])
        return replace(
            self,
            candidates=list(tried.values()),
            set_aside=[each for key, each in others.items() if key not in tried],
            outdated=[each for key, each in _by_values(outdated).items() if key not in tried],
            nearest=nearest,
            is_update=None,
        )


def _by_values(candidates: Iterable[Candidate]) -> dict[str, Candidate]:
    return {point_key(each.values): each for each in candidates}


def as_literals(values: Mapping[str, Any]) -> dict[str, str]:
    """A value that has no Python literal is kept as its label."""
    return {
        name: repr(each if repr(_value(repr(each))) == repr(each) else label(name, each))
        for name, each in values.items()
    }


def _value(literal: str) -> Any:
    try:
        return ast.literal_eval(literal)
    except (SyntaxError, ValueError, TypeError, RecursionError):
        return literal
