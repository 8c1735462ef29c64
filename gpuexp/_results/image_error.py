"""How far a picture is from the baseline's: FLIP, PSNR and the largest difference.

Pictures have premultiplied alpha, so their colour channels show them over black. Where two
differ in coverage, they are also compared over white, and the larger error counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
ErrorMap = NDArray[np.float32]
Indices = NDArray[np.intp]

# FLIP takes about a second for this many pixels, and ten at 4K.
_WHOLE_PIXELS = 1_000_000
_PIXELS_PER_DEGREE = 67.0206  # FLIP's default: a 0.7 m wide 4K screen at 0.7 m.
REACH = 10  # The radius of FLIP's widest filter at that density.
TILE = 48
_SAMPLED_TILES = 128


@dataclass(frozen=True)
class ImageError:
    flip: float
    psnr: float
    max_error: int
    sampled: bool  # Whether `flip` is an estimate from a sample of tiles.


@dataclass(frozen=True)
class Tiles:
    """Some tiles of a frame. Their sums of FLIP, times `weights`, add up to the frame's mean."""

    places: Indices  # The row and column of each, in tiles.
    weights: NDArray[np.float64]
    shape: tuple[int, int]  # The frame's height and width.

    def windows(self) -> tuple[Indices, Indices]:
        """The rows and columns of each with its surroundings. FLIP repeats the edge, too."""
        rows, columns = (self._span(axis).clip(0, self.shape[axis] - 1) for axis in (0, 1))
        return rows, columns

    def mean(self, errors: ErrorMap) -> float:
        """From the FLIP of each of the `windows`."""
        rows, columns = (self._span(axis) < self.shape[axis] for axis in (0, 1))
        core = np.s_[:, REACH:-REACH, REACH:-REACH]
        inside = (rows[:, :, None] & columns[:, None, :])[core]
        return float(errors[core].sum(axis=(1, 2), dtype=np.float64, where=inside) @ self.weights)

    def _span(self, axis: int) -> Indices:
        side = min(TILE, self.shape[axis])
        return self.places[:, axis, None] * TILE + np.arange(-REACH, side + REACH)


@dataclass(frozen=True)
class TileSample:
    """`reference` and `image` hold the pixels of the tiles' windows."""

    tiles: Tiles
    reference: Pixels
    image: Pixels


def image_error(reference: Pixels, image: Pixels) -> ImageError:
    if np.array_equal(reference, image):
        return ImageError(0.0, math.inf, 0, sampled=False)
    difference = absolute_difference(reference, image)
    color, alpha = difference[..., :3], difference[..., 3].astype(np.int32)
    squares = np.maximum(np.einsum("ijk,ijk->ij", color, color, dtype=np.int32), 3 * alpha**2)
    flip, sampled = mean_flip(reference, image)
    decibels = psnr(int(squares.sum(dtype=np.int64)), squares.size)
    return ImageError(flip, decibels, int(difference.max()), sampled)


def psnr(squares: int, pixels: int) -> float:
    """`squares` is the sum of squared differences, over three channels."""
    return 10 * math.log10(255**2 * 3 * pixels / squares) if squares else math.inf


def absolute_difference(a: Pixels, b: Pixels) -> Pixels:
    difference: Pixels = np.maximum(a, b) - np.minimum(a, b)
    return difference


def largest_difference(a: Pixels, b: Pixels) -> Pixels:
    """For each pixel, in any channel."""
    red, green, blue, alpha = np.moveaxis(absolute_difference(a, b), -1, 0)
    largest: Pixels = np.maximum(np.maximum(red, green), np.maximum(blue, alpha))
    return largest


def flip_map(reference: Pixels, image: Pixels) -> ErrorMap:
    """FLIP at each pixel, to look at: a large picture is shrunk and seen from nearer by."""
    factor = math.ceil(math.sqrt(image.shape[0] * image.shape[1] / _WHOLE_PIXELS))
    return _flip(shrink(reference, factor), shrink(image, factor), _PIXELS_PER_DEGREE / factor)


def shrink(image: Pixels, factor: int) -> Pixels:
    """Each `factor` by `factor` block's mean."""
    if factor == 1:
        return image
    if image.ndim == 3:  # By channel, or Pillow would multiply by alpha a second time.
        return np.dstack([shrink(channel, factor) for channel in np.moveaxis(image, -1, 0)])
    return np.array(Image.fromarray(image).reduce(factor))


def _flip(reference: Pixels, image: Pixels, density: float = _PIXELS_PER_DEGREE) -> ErrorMap:
    errors = _color_flip(reference[..., :3], image[..., :3], density)
    if np.array_equal(reference[..., 3], image[..., 3]):
        return errors
    # White shows only through what one lacks of the other's coverage, so other pixels are as above.
    cover = np.maximum(reference[..., 3:], image[..., 3:])
    first, second = (
        each[..., :3] + np.minimum(cover - each[..., 3:], 255 - each[..., :3])
        for each in (reference, image)
    )
    return np.maximum(errors, _color_flip(first, second, density))


def _color_flip(reference: Pixels, image: Pixels, density: float) -> ErrorMap:
    if np.array_equal(reference, image):
        return np.zeros(image.shape[:2], np.float32)
    import flip_evaluator

    pair = [np.ascontiguousarray(each, np.float32) / 255 for each in (reference, image)]
    errors, _, _ = flip_evaluator.evaluate(
        *pair, "LDR", applyMagma=False, computeMeanError=False, parameters={"ppd": density}
    )
    return np.array(errors[..., 0], np.float32)


def mean_flip(reference: Pixels, image: Pixels) -> tuple[float, bool]:
    """FLIP is zero away from any difference, so only tiles near one are evaluated.

    If they are too many, an even sample of them is, at full resolution: shrinking the picture
    would hide just the errors that coarse shading makes.
    """
    shape = height, width = image.shape[0], image.shape[1]
    strength = _difference_near_tiles(largest_difference(reference, image))
    tiles = np.argwhere(strength > 0)
    touched = len(tiles)
    if not touched:
        return 0.0, False
    areas = _areas(tiles, shape)
    sampled = touched > _SAMPLED_TILES and height * width > _WHOLE_PIXELS
    if sampled:
        # From the weakest to the strongest, each pick standing for the same number of pixels.
        ranked = np.argsort(strength[strength > 0], kind="stable")
        picks = (np.arange(_SAMPLED_TILES) + 0.5) * areas.sum() / _SAMPLED_TILES
        chosen = tiles[ranked[np.searchsorted(areas[ranked].cumsum(), picks)]]
    elif touched * (TILE + 2 * REACH) ** 2 < height * width:
        chosen = tiles
    else:
        return float(_flip(reference, image).mean(dtype=np.float64)), False

    stands_for = areas.sum() / len(chosen) / _areas(chosen, shape) if sampled else np.ones(touched)
    sample = Tiles(chosen, stands_for / (height * width), shape)
    rows, columns = sample.windows()
    gather = rows[:, :, None], columns[:, None, :]
    return mean_flips([TileSample(sample, reference[gather], image[gather])])[0], sampled


def mean_flips(samples: Sequence[TileSample]) -> list[float]:
    """For frames of one size. Their windows go in one tall strip, which FLIP spreads over cores."""
    if not samples:
        return []
    reference = np.concatenate([each.reference for each in samples])
    image = np.concatenate([each.image for each in samples])
    strips = [each.reshape(-1, *each.shape[2:]) for each in (reference, image)]
    errors = _flip(strips[0], strips[1]).reshape(image.shape[:3])
    parts = np.split(errors, np.cumsum([len(each.image) for each in samples])[:-1])
    return [each.tiles.mean(part) for each, part in zip(samples, parts, strict=True)]


def _areas(tiles: Indices, shape: tuple[int, int]) -> Indices:
    areas: Indices = np.minimum(TILE, np.array(shape) - tiles * TILE).prod(axis=1)
    return areas


def _difference_near_tiles(largest: Pixels) -> NDArray[np.float64]:
    """For each tile, a cheap stand-in for its FLIP that is zero only where FLIP is."""
    sums = np.sqrt(largest, dtype=np.float32)
    for _ in range(2):
        starts = range(0, len(sums), TILE)
        sums = np.array([sums[max(at - REACH, 0) : at + TILE + REACH].mean(0) for at in starts]).T
    return sums.astype(np.float64)
