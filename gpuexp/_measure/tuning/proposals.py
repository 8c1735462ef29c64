"""Which point to try next: Optuna's choice and a neighbour of the leader, in turn.

A point is never proposed twice. Optuna would return to its best ones, which teaches nothing.
"""

import functools
import math
import random
from typing import Any

import numpy as np

from .space import Point, Space

_SPREAD_POINTS = 8  # Ahead of any model.
_NEAR_TRIES = 12
_NEIGHBOURS = 40  # From which the most promising is picked.


class Proposals:
    def __init__(self, space: Space, seed: int) -> None:
        import optuna  # Slow to import, so not with the package.

        self._optuna, self._space, self._random = optuna, space, random.Random(seed)
        self._taken: set[Point] = set()
        self._gains: dict[Point, float] = {}
        self._excesses: dict[Point, float] = {}
        kinds = optuna.distributions
        self._distributions: dict[str, Any] = {
            axis.name: kinds.IntDistribution(0, len(axis.values) - 1)
            if axis.is_ordered
            else kinds.CategoricalDistribution(range(len(axis.values)))
            for axis in space.axes
        }
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=1, multivariate=True, seed=self._random.getrandbits(32)
        )
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # It would announce the study.
        try:
            self._study = optuna.create_study(sampler=sampler)
        finally:
            optuna.logging.set_verbosity(verbosity)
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
        if count < _SPREAD_POINTS:
            point = self._spread[count]
        elif leader and count % 3:
            point = self._best_near(leader)
        else:
            trial = self._study.ask(self._distributions)
            point = tuple(trial.params[name] for name in self._space.names)
            self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)  # See `tell`.
        point = self._untried_near(point)
        self.take(point)
        return point

    def tell(self, point: Point, speedup: float | None, excess: float) -> None:
        """As a trial of its own, since the point need not be one that Optuna chose."""
        if speedup:
            self._gains[point] = math.log(speedup)
        if math.isfinite(excess):
            self._excesses[point] = excess
        trial = self._optuna.trial.create_trial(
            params=dict(zip(self._space.names, point, strict=True)),
            distributions=self._distributions,
            value=-math.log(speedup or 1),
            constraints={"bounds": excess},
        )
        self._study.add_trial(trial)

    def _latin_hypercube(self) -> list[Point]:
        """Points that cover each axis evenly."""
        columns = []
        for axis in self._space.axes:
            phase, length = self._random.random(), len(axis.values)
            column = [int((at + phase) / _SPREAD_POINTS * length) for at in range(_SPREAD_POINTS)]
            columns.append(self._random.sample(column, len(column)))
        return list(zip(*columns, strict=True))

    def _best_near(self, leader: Point) -> Point:
        """The best settings lie along a bound, where a step on one axis must be paid for on
        another. The slopes around the leader tell which of such pairs of steps may gain."""
        near = {leader}
        for count in range(_NEIGHBOURS):
            near.add(functools.reduce(lambda at, _: self._step(at), range(1 + count % 3), leader))
        if not (untried := sorted(near - self._taken)):
            return leader
        gain, excess = (
            self._predicted(known, leader, untried) for known in (self._gains, self._excesses)
        )
        return untried[int(np.argmax(gain - 3 * np.maximum(excess, 0)))]

    def _predicted(self, known: dict[Point, float], leader: Point, points: list[Point]) -> Any:
        """From a plane through the leader, fitted to what is known with most weight nearby."""
        if leader not in known:
            return np.zeros(len(points))
        offsets = self._offsets(list(known), leader)
        weighted = offsets.T / (0.1 + np.square(offsets).sum(axis=1)) ** 2
        rises = np.array(list(known.values())) - known[leader]
        slopes = np.linalg.solve(
            weighted @ offsets + 0.01 * np.eye(len(weighted)), weighted @ rises
        )
        return known[leader] + self._offsets(points, leader) @ slopes

    def _offsets(self, points: list[Point], origin: Point) -> Any:
        """A column for each ordered axis, and one for each choice that is in play on the others."""
        columns = []
        for axis, places, home in zip(self._space.axes, np.array(points).T, origin, strict=True):
            if axis.is_ordered:
                columns.append((places - home) / len(axis.values))
            else:
                columns += [0.5 * (places == at) * (at != home) for at in range(len(axis.values))]
        return np.array(columns).T

    def _untried_near(self, point: Point) -> Point:
        """Random walks from the point, which grow longer until one ends somewhere new."""
        found, tries = point, 0
        while found in self._taken:
            found = point
            for _ in range(1 + tries // (_NEAR_TRIES * len(point))):
                found = self._step(found)
            tries += 1
            if tries > 4 * _NEAR_TRIES * len(point):
                found = tuple(self._random.randrange(len(a.values)) for a in self._space.axes)
        return found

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
