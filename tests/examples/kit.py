"""Each example is checked alone, and on either side of batching."""

import numpy as np
import pytest

import gpuexp as gx

SIZE = (64, 48)

orders = pytest.mark.parametrize(
    "arm",
    [
        lambda *mine: [*mine],
        lambda *mine: [gx.Batching(), *mine],
        lambda *mine: [*mine, gx.Batching()],
    ],
    ids=["plain", "after batching", "before batching"],
)


def linear(image):
    value = image[..., :3] / 255
    return np.where(value < 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)
