"""The bounds that a search's candidates must meet, and the standing of those tried so far."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..._data.tuning import GROWING, TIMING, Candidate, Status
from ..._errors import ArgumentError, check_number
from ..._report.text.search import FIGURES, figure
from .space import Point

_FARTHEST = 50.0  # A violation, for an error that is infinite.
_NEAR = 0.5  # Of a bound.
_OF_ERRORS = ("flip", "flicker", "max_error")


@dataclass(frozen=True)
class Bounds:
    most: dict[str, float]  # By the summary's column.

    @classmethod
    def checked(cls, given: Mapping[str, float | None]) -> "Bounds":
        most = {}
        for column, bound in given.items():
            if bound is not None:
                high = 1 if column in ("flip", "flicker") else math.inf
                most[column] = check_number(_argument(column), bound, 0, high)
        return cls(most)

    def suited(self, *, has_outputs: bool, has_pictures: bool) -> "Bounds":
        """With those that hold unless they are given: the same outputs, and no new NaN."""
        if has_pictures:
            return Bounds({"non_finite": 0} | self.most)
        if not has_outputs:
            if self.limit_errors:
                raise ArgumentError(
                    "candidates are judged by the baseline's picture, so give it image="
                )
            return self
        if "flicker" in self.most:
            raise ArgumentError("kernels make no animation, so they take no max_flicker")
        return self if "flip" in self.most else Bounds({"max_error": 0} | self.most)

    @property
    def limit_errors(self) -> bool:
        return any(column in self.most for column in _OF_ERRORS)

    def are_near(self, figures: Mapping[str, float]) -> bool:
        """Whether an error is so near its bound that a frame which was not compared may pass it."""
        bounded = self.most.keys() & _OF_ERRORS
        return any(figures[column] >= _NEAR * self.most[column] for column in bounded)

    def broken(self, figures: Mapping[str, float]) -> str:
        """Why they rule a candidate out, if they do."""
        reasons = []
        for column, bound in self.most.items():
            value = figures.get(column, math.nan)
            if math.isnan(value):
                reasons.append(f"its {FIGURES[column]} is not known")
            elif column == "non_finite" and value > bound:
                reasons.append(f"it adds NaN or infinity to {value:,.0f} pixels of a frame")
            elif value > bound:
                over = f"{figure(column, value, bound)} is over {figure(column, bound, value)}"
                reasons.append(f"{FIGURES[column]} {over}")
        if self._is_outgrown(figures):
            reasons.append(f"its error was still growing after {figures[GROWING]:,.0f} frames")
        return "; ".join(reasons)

    def violation(self, figures: Mapping[str, float]) -> float:
        """The logarithm of the worst figure over its bound. It is above 0 if one is broken."""
        violations = [1.0 if self._is_outgrown(figures) else -math.log(100)]
        for column, bound in self.most.items():
            value = figures.get(column, math.nan)
            if not math.isfinite(value):
                violations.append(_FARTHEST)
            elif value > 0:
                violations.append(math.log(value / bound) if bound else 1 + math.log1p(value))
        return min(max(violations), _FARTHEST)

    def _is_outgrown(self, figures: Mapping[str, float]) -> bool:
        return self.limit_errors and GROWING in figures


def _argument(column: str) -> str:
    return column if column.startswith("max_") else f"max_{column}"


_MAX_CONTENDERS = 4


class TrialHistory:
    def __init__(self, bounds: Bounds) -> None:
        self.bounds = bounds
        self.entries: dict[Point, Candidate] = {}  # In the order in which they ended.

    def add(self, point: Point, candidate: Candidate) -> None:
        """One with an earlier one's frame gets its figures, and takes no part in the race."""
        for number, twin in enumerate(self.entries.values()):
            if candidate.digest and twin.digest == candidate.digest:
                reason = f"it draws the same frame as candidate {number}"
                candidate = replace(
                    candidate, status="duplicate", reason=reason, figures=twin.figures
                )
                break
        self.entries[point] = candidate

    def rejudged(self, stored: Candidate) -> Candidate | None:
        """Under bounds that may be new. None if it now meets them, but was never timed."""
        if reason := self.bounds.broken(stored.figures):
            return replace(stored, status="rejected", reason=reason)
        if "speedup" not in stored.figures:
            return None
        return stored if stored.status == "dropped" else replace(stored, status="timed", reason="")

    def retime(self, point: Point, timing: dict[str, float]) -> None:
        old = self.entries[point]
        figures = old.figures | {name: timing[name] for name in TIMING}
        self.entries[point] = replace(old, status="timed", reason="", figures=figures)

    def rule_out(self, point: Point, status: Status, reason: str) -> None:
        self.entries[point] = replace(self.entries[point], status=status, reason=reason)

    @property
    def digests(self) -> frozenset[str]:
        return frozenset(each.digest for each in self.entries.values()) - {""}

    def ranked(self) -> list[Point]:
        """Those within the bounds, the fastest first."""
        racing = [at for at, each in self.entries.items() if each.status in ("timed", "dropped")]
        return sorted(racing, key=lambda point: -self.speedup(point))

    def speedup(self, point: Point) -> float:
        return self.entries[point].figures["speedup"]

    def contenders(self) -> list[Point]:
        """The leader, and the next few that are not surely slower."""
        ranked = self.ranked()
        ends = [self.entries[point].figures for point in ranked]
        close = [
            point
            for point, each in zip(ranked, ends, strict=True)
            if not each.get("high", math.nan) < ends[0].get("low", math.nan)
        ]
        return close[:_MAX_CONTENDERS]

    def nearest(self) -> Point | None:
        """Of those that were rejected, the one that misses its bounds by least."""
        rejected = [point for point, each in self.entries.items() if each.status == "rejected"]
        return min(rejected, key=self.violation, default=None)

    def violation(self, point: Point) -> float:
        entry = self.entries[point]
        return math.inf if entry.status == "failed" else self.bounds.violation(entry.figures)
