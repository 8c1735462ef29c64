"""How far a picture is from the baseline's: FLIP, PSNR and the largest difference.

Pictures have premultiplied alpha, so their colour channels show them over black.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
ErrorMap = NDArray[np.float32]

# FLIP takes about a second for this many pixels, and ten at 4K.
_WHOLE_PIXELS = 1_000_000
_PIXELS_PER_DEGREE = 67.0206  # FLIP's default: a 0.7 m wide 4K screen at 0.7 m.
REACH = 10  # The radius of FLIP's widest filter at that density.
_TILE = 48
_SAMPLED_TILES = 128


@dataclass(frozen=True)
class ImageError:
    flip: float
    psnr: float
    max_error: int
    sampled: bool  # Whether `flip` is an estimate from a sample of tiles.


def image_error(reference: Pixels, image: Pixels) -> ImageError:
    if np.array_equal(reference, image):
        return ImageError(0.0, math.inf, 0, sampled=False)
    difference = absolute_difference(reference, image)
    color = difference[..., :3]
    squares = float(np.einsum("ijk,ijk->", color, color, dtype=np.int64)) / color.size
    psnr = 10 * math.log10(255**2 / squares) if squares else math.inf
    flip, sampled = _mean_flip(reference, image, color)
    return ImageError(flip, psnr, int(difference.max()), sampled)


def absolute_difference(a: Pixels, b: Pixels) -> Pixels:
    difference: Pixels = np.maximum(a, b) - np.minimum(a, b)
    return difference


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
    if np.array_equal(reference, image):
        return np.zeros(image.shape[:2], np.float32)
    import flip_evaluator

    pair = [np.ascontiguousarray(each[..., :3], np.float32) / 255 for each in (reference, image)]
    errors, _, _ = flip_evaluator.evaluate(
        *pair, "LDR", applyMagma=False, computeMeanError=False, parameters={"ppd": density}
    )
    return np.array(errors[..., 0], np.float32)


def _mean_flip(reference: Pixels, image: Pixels, difference: Pixels) -> tuple[float, bool]:
    """FLIP is zero away from any difference, so only tiles near one are evaluated.

    If they are too many, an even sample of them is, at full resolution: shrinking the picture
    would hide just the errors that coarse shading makes.
    """
    height, width = image.shape[:2]
    strength = _difference_near_tiles(difference)
    tiles = np.argwhere(strength > 0)
    touched = len(tiles)
    if not touched:
        return 0.0, False
    areas = np.minimum(_TILE, np.array([height, width]) - tiles * _TILE).prod(axis=1)
    sampled = touched > _SAMPLED_TILES and height * width > _WHOLE_PIXELS
    if sampled:
        # From the weakest to the strongest, each pick standing for the same number of pixels.
        ranked = np.argsort(strength[strength > 0], kind="stable")
        picks = (np.arange(_SAMPLED_TILES) + 0.5) * areas.sum() / _SAMPLED_TILES
        chosen = tiles[ranked[np.searchsorted(areas[ranked].cumsum(), picks)]]
    elif touched * (_TILE + 2 * REACH) ** 2 < height * width:
        chosen = tiles
    else:
        return float(_flip(reference, image).mean(dtype=np.float64)), False

    # Each tile with its surroundings, in one tall strip. FLIP repeats the edge, as clip does.
    span = np.arange(-REACH, _TILE + REACH)
    rows = (chosen[:, 0, None] * _TILE + span)[:, :, None]
    columns = (chosen[:, 1, None] * _TILE + span)[:, None, :]
    gather = rows.clip(0, height - 1), columns.clip(0, width - 1)
    strips = [each[gather].reshape(-1, len(span), 4) for each in (reference, image)]
    core = np.s_[:, REACH:-REACH, REACH:-REACH]
    errors = _flip(strips[0], strips[1]).reshape(-1, len(span), len(span))[core]
    inside = ((rows < height) & (columns < width))[core]
    means = errors.mean(axis=(1, 2), dtype=np.float64, where=inside)
    mean = np.average(means, weights=None if sampled else areas)
    return float(mean * areas.sum() / (height * width)), sampled


def _difference_near_tiles(difference: Pixels) -> NDArray[np.float64]:
    """For each tile, a cheap stand-in for its FLIP that is zero only where FLIP is."""
    largest = np.maximum(np.maximum(difference[..., 0], difference[..., 1]), difference[..., 2])
    sums = np.sqrt(largest, dtype=np.float32)
    for _ in range(2):
        starts = range(0, len(sums), _TILE)
        sums = np.array([sums[max(at - REACH, 0) : at + _TILE + REACH].mean(0) for at in starts]).T
    return sums.astype(np.float64)
