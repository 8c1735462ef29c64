"""The lie of the land. The road runs along -z, and everything repeats after `PERIOD` metres.

A place is given as `along` the road and `across` it, to the right of its middle.
"""

import numpy as np
from numpy.typing import ArrayLike

from .._shapes import Floats, unit

PERIOD = 480.0
HALF_WIDTH = 4.6
TOWARD_SUN = unit((-0.27, 0.27, -1.0))


def _wave(along: ArrayLike, cycles: int, phase: ArrayLike = 0.0) -> Floats:
    wave: Floats = np.sin(np.multiply(along, 2 * np.pi * cycles / PERIOD) + phase)
    return wave


def middle_x(along: ArrayLike) -> Floats:
    return 7.5 * _wave(along, 2, 2.2) + 5 * _wave(along, 1, 0.6)


def ground(along: ArrayLike, across: ArrayLike = 0.0) -> Floats:
    """Points on the ground, which rises into banks and hills on both sides of the road."""
    along, across = np.asarray(along, float), np.asarray(across, float)
    out = np.maximum(abs(across) - HALF_WIDTH - 1.4, 0)
    bank = (1 - np.exp(-out / 5)) * (1.5 + 1.1 * _wave(along, 9, across / 7))
    hill = out * np.where(across > 0, 0.17, 0.04) * (1 + 0.4 * _wave(along, 3, across / 30))
    x = middle_x(along) + across
    y = 1.1 * _wave(along, 3, 3.6) + bank + hill
    points = np.empty((*x.shape, 3))
    points[..., 0], points[..., 1], points[..., 2] = x, y, -along
    return points


_ALONG = np.linspace(0, PERIOD, 4801)
_DRIVEN = np.r_[0, np.linalg.norm(np.diff(ground(_ALONG), axis=0), axis=1).cumsum()]
LAP = float(_DRIVEN[-1])  # longer than the period, for the bends


def along_after(metres: float) -> float:
    """How far along its lap a car is that has driven so far."""
    along = float(np.interp(metres % LAP, _DRIVEN, _ALONG))
    # The world jumps back a little before the line, so that the frame at time 0 is no cut.
    return along - PERIOD if along > PERIOD - 10 else along


def frame_at(along: float) -> Floats:
    """The matrix that stands a model on the road, with its -z pointing ahead."""
    behind, here, ahead = ground(along + np.array([-1.5, 0, 1.5]))
    back = unit(behind - ahead)
    right = unit([back[2], 0, -back[0]])
    matrix = np.eye(4)
    matrix[:3] = np.transpose([right, np.cross(back, right), back, here])
    return matrix
