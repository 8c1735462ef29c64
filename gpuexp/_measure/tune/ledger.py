"""The candidates of one search so far, and their standing."""

import math
from dataclasses import replace

from ..._data.tuning import TIMING, Candidate, Status
from .bounds import Bounds
from .space import Point

_MAX_CONTENDERS = 4


class Ledger:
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
        return min(rejected, key=self.excess, default=None)

    def excess(self, point: Point) -> float:
        entry = self.entries[point]
        return math.inf if entry.status == "failed" else self.bounds.excess(entry.figures)
