"""A picture in under a kilobyte: a hash to tell whether it changed, and cells to tell how much."""

import base64
import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .pictures import Pixels, absolute_difference
from .records import expect

_CELLS = (16, 9)


@dataclass(frozen=True)
class Thumbnail:
    size: tuple[int, int]
    sha256: str  # Its first 16 digits.
    cells: str  # In base64, the mean of each cell: red, green, blue, alpha and detail in turn.


@dataclass(frozen=True)
class PictureSignature:
    """Each arm's picture at fixed animation times, so that two runs' can be compared."""

    times: list[float]
    arms: dict[str, list[str | None]]  # A key of `pictures` for each time.
    pictures: dict[str, Thumbnail]

    def of(self, arm: str) -> dict[float, Thumbnail]:
        """Return an arm's thumbnails by animation time."""
        keys = zip(self.times, self.arms[arm], strict=True)
        return {time: self.pictures[key] for time, key in keys if key}

    def check(self, arms: Iterable[str]) -> None:
        sizes = {
            len(base64.b64decode(each.cells)) for arm in arms for each in self.of(arm).values()
        }
        expect(sizes <= {5 * math.prod(_CELLS)}, "its picture signature is not valid")


def picture_hash(image: Pixels) -> str:
    digest = hashlib.sha256(repr(image.shape).encode())
    digest.update(np.ascontiguousarray(image).data)
    return digest.hexdigest()[:16]


def thumbnail(image: Pixels) -> Thumbnail:
    height, width = image.shape[:2]
    # A blur keeps a cell's colour, but not the steps between its neighbouring pixels.
    grey = np.asarray(Image.fromarray(image).convert("L"))
    detail = np.zeros_like(grey)
    detail[1:] = absolute_difference(grey[1:], grey[:-1])
    np.maximum(detail[:, 1:], absolute_difference(grey[:, 1:], grey[:, :-1]), out=detail[:, 1:])
    planes = [*Image.fromarray(image).split(), Image.fromarray(detail)]
    cells = b"".join(plane.resize(_CELLS, Image.Resampling.BOX).tobytes() for plane in planes)
    return Thumbnail((width, height), picture_hash(image), base64.b64encode(cells).decode())


def distance(old: Thumbnail, new: Thumbnail) -> int | None:
    """The largest change of a cell, of 255. None if no pixel has changed."""
    if old.sha256 == new.sha256:
        return None
    before, after = (np.frombuffer(base64.b64decode(each.cells), "u1") for each in (old, new))
    return int(absolute_difference(before, after).max())
