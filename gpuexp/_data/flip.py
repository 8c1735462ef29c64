"""The definition of LDR-FLIP, and its map in NumPy for pictures that were stored without one.

It follows Andersson et al., "FLIP: A Difference Evaluator for Alternating Images" (2020). Every
figure comes from the WGSL in `_measure/image_error/`, which takes its constants from here. A
results file must chart with no adapter, hence this second form.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.pixels.color import to_linear

Floats = NDArray[np.floating[Any]]

PIXELS_PER_DEGREE = 67.0206  # The paper's default: a 0.7 m wide 4K screen at 0.7 m.

# Linear sRGB to XYZ as shares of white's, and on to luminance, red-green and blue-yellow. Those
# are the paper's YyCxCz but for scales and an offset, which filtering does not change.
_XYZ = np.array(
    [
        [0.4123866, 0.3575915, 0.1804505],
        [0.2126368, 0.7151830, 0.0721802],
        [0.0193306, 0.1191972, 0.9503726],
    ]
)
XYZ_FROM_RGB = _XYZ / _XYZ.sum(axis=1, keepdims=True)
OPPONENT_FROM_RGB = np.array([[0, 1, 0], [1, -1, 0], [0, 1, -1]]) @ XYZ_FROM_RGB
RGB_FROM_OPPONENT = np.linalg.inv(OPPONENT_FROM_RGB)

COLOR_EXPONENT = 0.7
KNEE, ERROR_AT_KNEE = 0.4, 0.95  # So much of the largest distance takes so much of the range.

# The eye's contrast sensitivity, as Gaussians: luminance, red-green, and two for blue-yellow.
_SPREADS = np.array([0.0047, 0.0053, 0.04, 0.025])
_BLUE_YELLOW_GAINS = np.array([34.1, 13.5])
_EDGE_DEGREES = 0.082


def reach(density: float = PIXELS_PER_DEGREE) -> int:
    """The radius of the widest filter, in pixels."""
    return math.ceil(3 * math.sqrt(_SPREADS.max() / 2) / math.pi * density)


def color_filters(density: float = PIXELS_PER_DEGREE) -> Floats:
    """Taps by four filters, for both axes. The results of the last two add up to blue-yellow."""
    degrees = np.arange(-reach(density), reach(density) + 1)[:, None] / density
    taps = np.exp(-((math.pi * degrees) ** 2) / _SPREADS)
    volumes = _BLUE_YELLOW_GAINS * np.sqrt(math.pi / _SPREADS[2:]) * taps.sum(axis=0)[2:] ** 2
    filters: Floats = taps / taps.sum(axis=0) * np.sqrt([1, 1, *volumes / volumes.sum()])
    return filters


def feature_filters(density: float = PIXELS_PER_DEGREE) -> Floats:
    """Taps by three filters: a Gaussian, and its derivatives, which find edges and points."""
    deviation = _EDGE_DEGREES / 2 * density
    x = np.arange(-reach(density), reach(density) + 1)
    bell = np.exp(-(x**2) / (2 * deviation**2)) * (abs(x) <= math.ceil(3 * deviation))

    def balanced(taps: Floats) -> Floats:
        totals: Floats = np.where(taps > 0, taps[taps > 0].sum(), -taps[taps < 0].sum())
        return taps / totals

    edge, point = balanced(-x * bell), balanced((x**2 / deviation**2 - 1) * bell)
    return np.column_stack([bell / bell.sum(), edge, point])


def _hunt_lab(rgb: Floats) -> Floats:
    """CIELAB with less chroma in the dark, from linear light. Channels come first."""
    xyz = np.tensordot(XYZ_FROM_RGB.astype(rgb.dtype), rgb, 1)
    x, y, z = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * (841 / 108) + 4 / 29)
    lightness = 116 * y - 16
    return np.stack([lightness, lightness * 5 * (x - y), lightness * 2 * (y - z)])


def _color_distance(first: Floats, second: Floats) -> Floats:
    lightness, a, b = _hunt_lab(first) - _hunt_lab(second)
    distance: Floats = (abs(lightness) + np.hypot(a, b)) ** COLOR_EXPONENT
    return distance


LARGEST_DISTANCE = float(_color_distance(np.array([0.0, 1, 0]), np.array([0.0, 0, 1])))


def flip_map(
    reference: NDArray[np.uint8], image: NDArray[np.uint8], density: float = PIXELS_PER_DEGREE
) -> Floats:
    """FLIP at each pixel of two sRGB pictures with premultiplied alpha.

    Their colour channels show them over black. Where they differ in coverage, they are compared
    over white too, and the larger error counts.
    """
    errors = _opaque_flip(reference[..., :3], image[..., :3], density)
    if np.array_equal(reference[..., 3], image[..., 3]):
        return errors
    # White shows only through what one lacks of the other's coverage, so other pixels are as above.
    cover = np.maximum(reference[..., 3:], image[..., 3:])
    first, second = (
        each[..., :3] + np.minimum(cover - each[..., 3:], 255 - each[..., :3])
        for each in (reference, image)
    )
    return np.maximum(errors, _opaque_flip(first, second, density))


def _opaque_flip(reference: NDArray[np.uint8], image: NDArray[np.uint8], density: float) -> Floats:
    if np.array_equal(reference, image):
        return np.zeros(image.shape[:2], np.float32)
    (first, first_features), (second, second_features) = (
        _perceived(each, density) for each in (reference, image)
    )
    share = _color_distance(first, second) / LARGEST_DISTANCE
    color = np.interp(share, [0, KNEE, 1], [0, ERROR_AT_KNEE, 1])
    feature = np.sqrt(abs(first_features - second_features).max(axis=0) / math.sqrt(2))
    errors: Floats = color ** (1 - feature)
    return errors


def _perceived(levels: NDArray[np.uint8], density: float) -> tuple[Floats, Floats]:
    """The linear colour that the eye resolves, and the strengths of edges and of points."""

    from scipy import ndimage  # slow to import

    def filtered(plane: Floats, across: Floats, down: Floats) -> Floats:
        rows = ndimage.correlate1d(plane, across, axis=1, mode="nearest")
        return ndimage.correlate1d(rows, down, axis=0, mode="nearest")

    light = to_linear(np.arange(256) / 255)[np.moveaxis(levels, -1, 0)]
    planes = np.tensordot(OPPONENT_FROM_RGB.astype(np.float32), light, 1)
    luminance, red_green, wide, narrow = (
        filtered(planes[min(index, 2)], taps, taps)
        for index, taps in enumerate(color_filters(density).T)
    )
    opponent = np.stack([luminance, red_green, wide + narrow])
    bell, *derivatives = feature_filters(density).T
    features = [
        np.hypot(filtered(planes[0], taps, bell), filtered(planes[0], bell, taps))
        for taps in derivatives
    ]
    color = np.tensordot(RGB_FROM_OPPONENT.astype(np.float32), opponent, 1).clip(0, 1)
    return color, np.stack(features)
