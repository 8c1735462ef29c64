"""Which point to try next: an even spread, and then Optuna's choice or the most promising, in turn.

A point is never proposed twice. Optuna would return to its best ones, which teaches nothing.
"""

import math
import random

from .promise import most_promising
from .space import Point, Space

_SPREAD_POINTS = 6  # Ahead of any model.
_NEAR_TRIES = 12
_POOL = 150
_REMEMBERED = 100  # The nearest so many, as interpolating costs their cube.
_GROSS = 2.0  # An excess beyond this says no more about its neighbours.


class Proposals:
    def __init__(self, space: Space, seed: int | None) -> None:
        self._space, self._random = space, random.Random(seed)
        self._taken: set[Point] = set()
        self._gains: dict[Point, float] = {}
        self._excesses: dict[Point, float] = {}
        self._spread = self._latin_hypercube()

    @property
    def is_exhausted(self) -> bool:
        return len(self._taken) >= self._space.size

    def take(self, point: Point) -> bool:
        """False if it has been taken before."""
        is_new = point not in self._taken
        self._taken.add(point)
        return is_new

    def propose(self, leader: Point | None) -> Point:
        count = len(self._taken)
        point = self._spread[count] if count < _SPREAD_POINTS else self._choose(leader)
        point = self._untried_near(point)
        self.take(point)
        return point

    def tell(self, point: Point, speedup: float | None, excess: float) -> None:
        """Record a point's speed-up, if it was timed, and its constraint violation."""
        if speedup and excess <= 0:
            self._gains[point] = math.log(speedup)
        self._excesses[point] = min(max(excess, -_GROSS), _GROSS)

    def _latin_hypercube(self) -> list[Point]:
        """Points that cover each axis evenly."""
        columns = []
        for axis in self._space.axes:
            phase, length = self._random.random(), len(axis.values)
            column = [int((at + phase) / _SPREAD_POINTS * length) for at in range(_SPREAD_POINTS)]
            columns.append(self._random.sample(column, len(column)))
        return list(zip(*columns, strict=True))

    def _choose(self, leader: Point | None) -> Point:
        """Return the best by acquisition, of points near the leader and points from anywhere."""
        if leader is None:
            return self._anywhere()
        pool = {self._anywhere() for _ in range(_POOL)}
        pool |= {self._walk(leader, 1 + index % 3) for index in range(_POOL)}
        if not (untried := sorted(pool - self._taken)):
            return leader
        gains, excesses = (
            dict(sorted(known.items(), key=lambda item: math.dist(item[0], leader))[:_REMEMBERED])
            for known in (self._gains, self._excesses)
        )
        return most_promising(self._space, untried, gains, excesses)

    def _untried_near(self, point: Point) -> Point:
        """Random walks from the point, which grow longer until one ends somewhere new."""
        found, tries = point, 0
        while found in self._taken:
            steps = 1 + tries // (_NEAR_TRIES * len(point))
            found = self._walk(point, steps) if steps <= 4 else self._anywhere()
            tries += 1
        return found

    def _anywhere(self) -> Point:
        return tuple(self._random.randrange(len(axis.values)) for axis in self._space.axes)

    def _walk(self, point: Point, steps: int) -> Point:
        return self._walk(self._step(point), steps - 1) if steps else point

    def _step(self, point: Point) -> Point:
        which = self._random.randrange(len(point))
        axis = self._space.axes[which]
        length = len(axis.values)
        if axis.is_ordered:
            stride = round(max(length / 6, 1) ** self._random.random())
            moved = min(max(point[which] + self._random.choice((-1, 1)) * stride, 0), length - 1)
        else:
            moved = self._random.randrange(length)
        return (*point[:which], moved, *point[which + 1 :])
