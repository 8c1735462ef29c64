"""The arms' pictures: of the worst frame, whole or reduced, and as thumbnails for a diff."""

import base64
import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._errors import ArgumentError, check_count
from . import flip
from .records import expect

Pixels = NDArray[np.uint8]
Box = tuple[int, int, int, int]  # x, y, width, height, in pixels of the full-size picture
_CLOSE_UP = (192, 128)
_MAX_MAPPED_PIXELS = 1_000_000  # On the CPU, which takes about a second for these.

REFERENCE = ""  # The key of a reference that is no arm. No arm's name is blank.

_CELLS = (16, 9)


@dataclass(frozen=True)
class Clip:
    """Consecutive frames of one part of the picture. The first key is the reference's."""

    frames: dict[str, Pixels]  # Frames x height x width x 4.
    times: list[float]
    box: Box


@dataclass(frozen=True)
class Pictures:
    """One frame of each arm that has a picture. The first is the reference, or the baseline.

    An arm whose own worst frame is another has that in `worst_frames`, beside the reference's.
    Reduced pictures cannot give close-ups, so they bring theirs with them. A heat map that a file
    lacks is computed when it is wanted.
    """

    images: dict[str, Pixels]
    size: tuple[int, int]
    heat_maps: dict[str, Pixels] = field(default_factory=dict)  # FLIP, 255 for 1
    close_ups: dict[str, Pixels] = field(default_factory=dict)
    close_up_box: Box | None = None
    worst_frames: dict[str, "Pictures"] = field(default_factory=dict)
    flicker_maps: dict[str, Pixels] = field(default_factory=dict)  # Of an arm's worst pair.
    clip: Clip | None = None

    @property
    def reference(self) -> str:
        return next(iter(self.images))

    def worst_of(self, arm: str) -> "Pictures":
        return self.worst_frames.get(arm, self)

    def heat_map(self, arm: str) -> Pixels:
        if arm not in self.heat_maps:
            self.heat_maps[arm] = _heat(self.images[self.reference], self.images[arm])
        return self.heat_maps[arm]

    def reduced(self, width: int) -> "Pictures":
        """At most `width` pixels wide, and without the clip."""

        def fit(image: Pixels) -> Pixels:
            return shrink(image, math.ceil(image.shape[1] / width))

        if all(image.shape[1] <= width for image in self.images.values()):
            return replace(self, clip=None)
        box = self.box("auto")
        return Pictures(
            {arm: fit(image) for arm, image in self.images.items()},
            self.size,
            {arm: fit(self.heat_map(arm)) for arm in self.images},
            {arm: self.close_up(arm, box) for arm in self.images},
            box,
            {arm: each.reduced(width) for arm, each in self.worst_frames.items()},
            {arm: fit(each) for arm, each in self.flicker_maps.items()},
        )

    def box(self, crop: object) -> Box:
        """The user's `crop`, checked. "auto" is where the arms differ most."""
        if isinstance(crop, str) and crop == "auto":
            return self.close_up_box or self._most_different()
        if not isinstance(crop, tuple | list) or len(crop) != 4:
            raise ArgumentError(f"crop must be 'auto' or (x, y, width, height); got {crop!r}")
        x = check_count("crop's x", crop[0], 0, self.size[0] - 1)
        y = check_count("crop's y", crop[1], 0, self.size[1] - 1)
        width = check_count("crop's width", crop[2], 1, self.size[0] - x)
        box = x, y, width, check_count("crop's height", crop[3], 1, self.size[1] - y)
        if self.close_up_box not in (None, box):
            raise ArgumentError("these pictures were saved reduced, so only crop='auto' is left")
        return box

    def close_up(self, arm: str, box: Box) -> Pixels:
        return self.close_ups[arm] if self.close_ups else _cut(self.images[arm], box)

    def close_up_heat_map(self, arm: str, box: Box) -> Pixels:
        reference = self.reference
        if self.close_ups:
            return _heat(self.close_ups[reference], self.close_ups[arm])
        if arm in self.heat_maps and self.heat_maps[arm].shape == self.size[::-1]:
            return _cut(self.heat_maps[arm], box)
        (x, y, width, height), reach = box, flip.reach()
        left, top = min(x, reach), min(y, reach)
        around = x - left, y - top, width + left + reach, height + top + reach
        pair = self.close_up(reference, around), self.close_up(arm, around)
        heat = _heat(*pair)
        if heat.shape != pair[0].shape[:2]:  # So large a crop that the map was shrunk.
            return heat
        return _cut(heat, (left, top, width, height))

    def _most_different(self) -> Box:
        width, height = (
            min(side, max(full // 2, 1)) for side, full in zip(_CLOSE_UP, self.size, strict=True)
        )
        reference, *others = self.images.values()
        total = np.zeros(reference.shape[:2], np.int64)
        for image in others:
            total += absolute_difference(reference, image).sum(axis=-1, dtype=np.uint16)
        if not total.any():
            return (self.size[0] - width) // 2, (self.size[1] - height) // 2, width, height
        return *densest_window(total, width, height), width, height


def densest_window(values: NDArray[np.int64], width: int, height: int) -> tuple[int, int]:
    """The x and y of the window with the largest sum."""
    table = np.pad(values.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    rows = table[height:] - table[:-height]
    windows = rows[:, width:] - rows[:, :-width]
    # Many windows hold all of a small difference; the middle one centres it.
    best = np.argwhere(windows == windows.max())
    y, x = best[np.abs(best - best.mean(axis=0)).sum(axis=1).argmin()]
    return int(x), int(y)


def _cut(image: Pixels, box: Box) -> Pixels:
    x, y, width, height = box
    return image[y : y + height, x : x + width]


def _heat(reference: Pixels, image: Pixels) -> Pixels:
    """A large picture is shrunk, and seen from as much nearer."""
    factor = math.ceil(math.sqrt(image.shape[0] * image.shape[1] / _MAX_MAPPED_PIXELS))
    pair = shrink(reference, factor), shrink(image, factor)
    return np.round(flip.flip_map(*pair, flip.PIXELS_PER_DEGREE / factor) * 255).astype(np.uint8)


def absolute_difference(a: Pixels, b: Pixels) -> Pixels:
    difference: Pixels = np.maximum(a, b) - np.minimum(a, b)
    return difference


def shrink(image: Pixels, factor: int) -> Pixels:
    """Each `factor` by `factor` block's mean."""
    if factor == 1:
        return image
    if image.ndim == 3:  # By channel, or Pillow would multiply by alpha a second time.
        return np.dstack([shrink(channel, factor) for channel in np.moveaxis(image, -1, 0)])
    return np.array(Image.fromarray(image).reduce(factor))


@dataclass(frozen=True)
class Thumbnail:
    """A picture in under a kilobyte: a hash to tell if it changed, and cells to tell how much."""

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
