"""The steady tint that best turns one picture's levels into another's.

It has two parameters a channel. A free curve would also fit aliasing, which on a plain edge is
just a step in the level of the smooth picture.
"""

import numpy as np
from numpy.typing import NDArray

from ..._engine.pixels.color import to_linear, to_srgb

Floats = NDArray[np.float64]

_LEVELS = np.arange(256.0)
_ROUNDS = 8
_NEAR = 0.5  # Levels. A miss that is smaller is rounding.


def fit_tint(counts: Floats, sums: Floats) -> Floats:
    """Channels by levels, like its arguments, which tint.wgsl describes.

    It is a gain and an offset, in display values or in linear light, whichever fits better.
    """
    means = sums / np.maximum(counts, 1)
    # A clipped level says little of the line that it is on.
    unclipped = counts * ((_LEVELS < 255) & (means < 254.5) & ((means > 0.5) | (_LEVELS == 0)))
    counts = np.where(np.count_nonzero(unclipped, axis=1, keepdims=True) > 1, unclipped, counts)
    display, light = (_fit(counts, means, linear=linear) for linear in (False, True))
    misses = [(counts * abs(each - means)).sum(axis=1, keepdims=True) for each in (display, light)]
    return np.where(misses[0] <= misses[1], display, light)


def _fit(counts: Floats, means: Floats, *, linear: bool) -> Floats:
    """By least absolute misses, so that an overlay which the tint leaves out does not bend it."""
    x, y = (_decoded(_LEVELS), _decoded(means)) if linear else (_LEVELS, means)
    if linear:  # Misses count as they are displayed.
        counts = counts / (_decoded(means + 1) - y) ** 2
    misses = np.ones_like(means)
    for _ in range(_ROUNDS):
        weights = counts / misses
        weights /= weights.sum(axis=1, keepdims=True)
        mean_x, mean_y = ((weights * each).sum(axis=1, keepdims=True) for each in (x, y))
        spread, together = (
            (weights * (x - mean_x) * each).sum(axis=1, keepdims=True)
            for each in (x - mean_x, y - mean_y)
        )
        gain = (together + 1e-12) / (spread + 1e-12)  # 1, if there is only one level.
        line = (mean_y + gain * (x - mean_x)).clip(0, 255)
        curve: Floats = 255 * to_srgb(line / 255, float) if linear else line
        misses = np.maximum(abs(curve - means), _NEAR)
    return curve


def _decoded(levels: Floats) -> Floats:
    """From sRGB to linear light, both with 255 for white."""
    return np.asarray(255 * to_linear(levels / 255, float))
