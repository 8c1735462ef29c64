"""A panorama into a cube map whose mip levels are blurred by the GGX lobes of rising roughness.

Panoramas are equirectangular, with +y at the top and -z in the middle. The convolution is exact,
and so has no noise around a sun: along a row it is a product of Fourier transforms.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float32]

ROUGHEST_SIDE = 16  # as in wgsl/light/environment.wgsl

_SIDES = 256, 1024
_ROWS = 128, 256  # of the panoramas that are convolved


def prefiltered_levels(panorama: Pixels) -> list[Pixels]:
    """Each is 6 x side x side x 3, down to a side of 1. The first is not blurred."""
    side = int(np.clip(1 << (-(-panorama.shape[1] // 4) - 1).bit_length(), *_SIDES))
    if panorama.shape[1] > 4 * side:
        panorama = _resized(panorama, 2 * side)
    levels = [_cube_of(panorama, side)]
    blurred = (side // ROUGHEST_SIDE).bit_length() - 1
    for level in range(1, blurred + 1):
        source = _resized(panorama, int(np.clip(2 * side >> level, *_ROWS)))
        levels.append(_cube_of(_convolved(source, (level / blurred) ** 1.5), side >> level))
    while (side := len(levels[-1][0]) // 2) > 0:
        levels.append(levels[-1].reshape(6, side, 2, side, 2, 3).mean(axis=(2, 4)))
    return levels


def mean_of(panorama: Pixels) -> NDArray[np.float64]:
    """Over the sphere."""
    areas = _row_areas(len(panorama))
    return np.asarray(areas @ panorama.mean(axis=1, dtype=float) / areas.sum())


def _row_areas(rows: int) -> NDArray[np.float64]:
    return np.asarray(-np.diff(np.cos(np.linspace(0, np.pi, rows + 1))))


def _resized(panorama: Pixels, rows: int) -> Pixels:
    """Averaged by solid angle, so that a sun keeps its power."""
    height, width = panorama.shape[:2]
    edges = [-np.cos(np.linspace(0, np.pi, count + 1)) for count in (rows, height)]
    down = _overlaps(*edges)
    across = _overlaps(np.linspace(0, 1, 2 * rows + 1), np.linspace(0, 1, width + 1))
    return across @ (down @ panorama.reshape(height, -1)).reshape(rows, width, 3)


def _overlaps(new: NDArray[Any], old: NDArray[Any]) -> Pixels:
    """The share of each new interval that each old one covers, from their edges."""
    lengths = np.minimum.outer(new[1:], old[1:]) - np.maximum.outer(new[:-1], old[:-1])
    return np.asarray(np.maximum(lengths, 0) / np.diff(new)[:, None], np.float32)


def _convolved(panorama: Pixels, roughness: float) -> Pixels:
    """With the lobe that is seen head on, as the split sum has it. At 1 that is the cosine."""
    rows, width = panorama.shape[:2]
    polar, turn = (np.arange(rows) + 0.5) * np.pi / rows, np.arange(width) * 2 * np.pi / width
    ring, areas = np.outer(np.sin(polar), np.cos(turn)), _row_areas(rows)[:, None]
    spectra = np.fft.rfft(panorama.astype(float), axis=1).transpose(1, 0, 2)
    both = np.ascontiguousarray(np.concatenate([spectra, spectra[:, ::-1]], axis=2)).view(float)
    result = np.empty((rows, len(spectra), 3), complex)
    for row in range(rows // 2):  # The southern rows are those of the panorama upside down.
        cosine = np.sin(polar[row]) * ring + (np.cos(polar[row]) * np.cos(polar))[:, None]
        lobe = np.maximum(cosine, 0) * areas / ((1 + cosine) / 2 * (roughness**4 - 1) + 1) ** 2
        weights = np.fft.rfft(lobe / lobe.sum(), axis=1).real.T
        sums = (np.ascontiguousarray(weights)[:, None] @ both)[:, 0].view(complex)
        result[row], result[-1 - row] = sums[:, :3], sums[:, 3:]
    return np.maximum(np.fft.irfft(result, width, axis=1), 0).astype(np.float32)


def _cube_of(panorama: Pixels, side: int) -> Pixels:
    from scipy.ndimage import map_coordinates  # which is slow to import

    rows, width = panorama.shape[:2]
    steps = ((np.arange(side) + 0.5) * 2 / side - 1).astype(np.float32)
    s, t = np.meshgrid(steps, steps)
    one = np.ones_like(s)
    faces = (one, -t, -s), (-one, -t, s), (s, one, t), (s, -one, -t), (s, -t, one), (-s, -t, -one)
    # Beyond a pole lies the same row, half a turn round.
    over = np.roll(panorama[[0, -1]], width // 2, axis=1)
    padded = np.concatenate([over[:1], panorama, over[1:]])
    planes = [np.pad(padded[..., channel], ((0, 0), (1, 1)), "wrap") for channel in range(3)]
    cube = np.empty((6, side, side, 3), np.float32)
    for face, (x, y, z) in zip(cube, faces, strict=True):
        # A cube map is left-handed, so it is sampled with x negated.
        column = (np.arctan2(-x, -z) / (2 * np.pi) + 0.5) * width + 0.5
        places = np.array([np.arctan2(np.hypot(x, z), y) / np.pi * rows + 0.5, column])
        for channel, plane in enumerate(planes):
            face[..., channel] = map_coordinates(plane, places, order=1, mode="nearest")
    return cube
