"""Chooses the next point to try: an even spread at first, and then by Bayesian optimisation.

The best settings lie along a bound, where a step on one axis must be paid for on another. So a
Gaussian process models the speed-up, and another the constraint violation. Optuna's TPE needs more
candidates to get as near (tests/benchmarks/samplers.py), and its Gaussian process needs PyTorch.
A point is never proposed twice.
"""

import math
import random
from collections.abc import Mapping, Sequence

import numpy as np

from ..._data.statistics import Floats
from .space import Point, SearchSpace

MAX_SPEEDUP = 1000  # What the model takes a candidate of 0 ms for.
_SPREAD_POINTS = 6  # Ahead of any model.
_NEAR_TRIES = 12
_POOL = 150
_REMEMBERED = 100  # The nearest so many, as interpolating costs their cube.
_GROSS = 2.0  # A violation beyond this says no more about its neighbours.


class Proposals:
    def __init__(self, space: SearchSpace, seed: int | None) -> None:
        self._space, self._random = space, random.Random(seed)
        self._taken: set[Point] = set()
        self._gains: dict[Point, float] = {}
        self._violations: dict[Point, float] = {}
        self._spread = self._latin_hypercube()

    @property
    def is_exhausted(self) -> bool:
        return len(self._taken) >= self._space.size

    def take(self, point: Point) -> bool:
        """Mark a point as tried. Return False if it already was."""
        is_new = point not in self._taken
        self._taken.add(point)
        return is_new

    def propose(self, leader: Point | None) -> Point:
        count = len(self._taken)
        point = self._spread[count] if count < _SPREAD_POINTS else self._choose(leader)
        point = self._untried_near(point)
        self.take(point)
        return point

    def tell(self, point: Point, speedup: float | None, violation: float) -> None:
        """Record a point's speed-up, if it was timed, and its constraint violation."""
        if speedup and violation <= 0:
            self._gains[point] = math.log(min(speedup, MAX_SPEEDUP))
        self._violations[point] = min(max(violation, -_GROSS), _GROSS)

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
        gains, violations = (
            dict(sorted(known.items(), key=lambda item: math.dist(item[0], leader))[:_REMEMBERED])
            for known in (self._gains, self._violations)
        )
        return best_by_acquisition(self._space, untried, gains, violations)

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


_LENGTHS = (0.25, 0.5, 1.0, 2.0)  # Over which a figure may vary, as shares of an axis.
_NOISES = (3e-4, 3e-3, 3e-2)  # Of the variance.
_CHOICES_APART = 0.5
# How much of a figure is a steady slope, which lets a search stride where it would creep.
_GAIN_TREND, _VIOLATION_TREND = 10.0, 3.0
_TIMING_COST = 3.0  # Of a candidate within the bounds, in picture checks.


def best_by_acquisition(
    space: SearchSpace,
    points: Sequence[Point],
    gains: Mapping[Point, float],
    violations: Mapping[Point, float],
) -> Point:
    """Return the point with the most expected improvement within the bounds, for its cost."""
    from scipy.special import ndtr  # Slow to import, so not with the package.

    # An error does not vary from run to run: what the fit takes for noise is a real roughness.
    violation, deviation, roughness = _interpolated(space, violations, points, _VIOLATION_TREND)
    acquisition = ndtr(-violation / np.hypot(deviation, roughness))
    if gains:
        acquisition /= 1 + _TIMING_COST * acquisition
        gain, deviation, _ = _interpolated(space, gains, points, _GAIN_TREND)
        lead = (gain - max(gains.values())) / deviation
        acquisition *= deviation * (lead * ndtr(lead) + np.exp(-(lead**2) / 2) / np.sqrt(2 * np.pi))
    return points[int(np.argmax(acquisition))]


def _interpolated(
    space: SearchSpace, known: Mapping[Point, float], points: Sequence[Point], trend: float
) -> tuple[Floats, Floats, float]:
    """The mean, deviation and noise of the Gaussian process that best explains what is `known`."""
    values = np.array(list(known.values()))
    middle, count = values.mean(), len(values)
    distances = _distances(space, list(known), [*known, *points])
    scales = [axis.is_ordered / len(axis.values) for axis in space.axes]
    places = (np.array([*known, *points]) - np.mean(list(known), axis=0)) * scales
    places = np.sqrt(trend) * np.column_stack([places, np.full(len(places), 0.5)])

    def covariance(length: float, columns: slice) -> Floats:
        apart = np.sqrt(5) * distances[:, columns] / length  # Matern's, at 5/2.
        sloping = places[:count] @ places[columns].T
        return np.asarray((1 + apart + apart**2 / 3) * np.exp(-apart) + sloping)

    fits = []
    for length in _LENGTHS:
        for noise in _NOISES:
            among = covariance(length, slice(count)) + noise * np.eye(count)
            weights = np.linalg.solve(among, values - middle)
            variance = max((values - middle) @ weights / count, 1e-3)
            misfit = count * np.log(variance) + np.linalg.slogdet(among)[1]
            fits.append((misfit, length, noise, among, weights, variance))
    _, length, noise, among, weights, variance = min(fits, key=lambda fit: fit[0])
    across = covariance(length, slice(count, None))
    explained = (across * np.linalg.solve(among, across)).sum(axis=0)
    unexplained = np.maximum(1 + np.square(places[count:]).sum(axis=1) - explained, 1e-6)
    return middle + weights @ across, np.sqrt(variance * unexplained), np.sqrt(variance * noise)


def _distances(space: SearchSpace, rows: Sequence[Point], columns: Sequence[Point]) -> Floats:
    steps = np.array(rows, float)[:, None] - np.array(columns, float)
    lengths = np.array([len(axis.values) for axis in space.axes])
    is_ordered = np.array([axis.is_ordered for axis in space.axes])
    apart = np.where(is_ordered, steps / lengths, _CHOICES_APART * (steps != 0))
    return np.asarray(np.linalg.norm(apart, axis=2))
