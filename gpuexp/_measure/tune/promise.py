"""Which of some untried points is likeliest to beat the leader and stay within the bounds.

The best settings lie along a bound, where a step on one axis must be paid for on another. Optuna's
default sampler knows only the order of the points so far, and its Gaussian process needs PyTorch.
So speed-up and excess are each interpolated here, with their uncertainty.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ..._data.statistics import Floats
from .space import Point, Space

_LENGTHS = (0.25, 0.5, 1.0, 2.0)  # Over which a figure may vary, as shares of an axis.
_NOISES = (3e-4, 3e-3, 3e-2)  # Of the variance.
_CHOICES_APART = 0.5
# How much of a figure is a steady slope, which lets a search stride where it would creep.
_GAIN_TREND, _EXCESS_TREND = 10.0, 3.0
_TIMING_COST = 3.0  # Of a candidate within the bounds, in picture checks.


def most_promising(
    space: Space,
    points: Sequence[Point],
    gains: Mapping[Point, float],
    excesses: Mapping[Point, float],
) -> Point:
    """By expected improvement in `gains`, times the chance of an excess under 0, for its cost."""
    from scipy.special import ndtr  # Slow to import, so not with the package.

    # An error does not vary from run to run: what the fit takes for noise is a real roughness.
    excess, doubt, roughness = _interpolated(space, excesses, points, _EXCESS_TREND)
    promise = ndtr(-excess / np.hypot(doubt, roughness))
    if gains:
        promise /= 1 + _TIMING_COST * promise
        gain, doubt, _ = _interpolated(space, gains, points, _GAIN_TREND)
        lead = (gain - max(gains.values())) / doubt
        promise *= doubt * (lead * ndtr(lead) + np.exp(-(lead**2) / 2) / np.sqrt(2 * np.pi))
    return points[int(np.argmax(promise))]


def _interpolated(
    space: Space, known: Mapping[Point, float], points: Sequence[Point], trend: float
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


def _distances(space: Space, rows: Sequence[Point], columns: Sequence[Point]) -> Floats:
    steps = np.array(rows, float)[:, None] - np.array(columns, float)
    lengths = np.array([len(axis.values) for axis in space.axes])
    is_ordered = np.array([axis.is_ordered for axis in space.axes])
    apart = np.where(is_ordered, steps / lengths, _CHOICES_APART * (steps != 0))
    return np.asarray(np.linalg.norm(apart, axis=2))
