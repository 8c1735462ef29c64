"""Moving a model that lies far from the origin, as surveys and maps do, to where floats hold it."""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

_STEPS_ACROSS = 4096  # with fewer 32-bit floats across a model, the steps show in a picture
_STEPS_ALONG_AN_EDGE = 100


def is_coarse(points: Points, edge: float = np.inf) -> bool:
    """Whether 32-bit floats are too far apart here for the shape, or for an edge of that length."""
    extent, reach = np.ptp(points, axis=0).max(), abs(points).max()
    finest = min(extent / _STEPS_ACROSS, edge / _STEPS_ALONG_AN_EDGE)
    return bool(0 < 2 * extent < reach and reach * np.finfo(np.float32).eps > finest)


def new_origin(points: Points, notes: list[str], edge: float = np.inf) -> Points:
    """A round point among `points` if they need one, with a note; else zeros."""
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points) or not is_coarse(points, edge):
        return np.zeros(3)
    low, high = points.min(axis=0), points.max(axis=0)
    digits = -int(np.floor(np.log10((high - low).max())))
    origin: Points = np.round(low / 2 + high / 2, digits) + 0.0  # the sum has no negative zero
    notes.append(
        "The model is too far from the origin for 32-bit floats, so it is recentred: the file's "
        f"point ({', '.join(f'{value:.15g}' for value in origin)}) is now at (0, 0, 0)."
    )
    return origin
