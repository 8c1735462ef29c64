"""Where and when a frame samples the scene, for techniques that spread their work over frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..._errors import ArgumentError, brief, check_count, check_number

FRAMES_A_SECOND = 60
MAX_FRAMES = 1024


@dataclass(frozen=True)
class Sampling:
    scale: float = 1.0
    jitter: tuple[tuple[float, float], ...] = ((0.0, 0.0),)
    mip_bias: float = 0.0
    repeats: int = 1

    @classmethod
    def checked(cls, scale: float, jitter: ArrayLike, mip_bias: float, repeats: int) -> "Sampling":
        try:
            offsets = np.asarray(jitter, float)
        except (TypeError, ValueError, OverflowError):
            offsets = np.zeros(0)
        if offsets.shape[1:] != (2,) or not len(offsets) or not (np.abs(offsets) <= 1).all():
            raise ArgumentError(
                f"jitter must be a list of (x, y), each from -1 to 1 pixel; got {brief(jitter)}"
            )
        return cls(
            check_number("scale", scale, 1 / 16, 4),
            tuple((x, y) for x, y in offsets.tolist()),
            check_number("mip_bias", mip_bias, -15, 15),
            check_count("repeats", repeats, 1, MAX_FRAMES),
        )
