"""Judges a kernel's output as a picture, with the measures and the charts that scenes have."""

import math
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from .._data.array_error import Array
from .._data.pictures import Pictures, Pixels
from .._engine.gpu.device import device_limits
from .._engine.pixels.color import as_rgba, to_srgb
from .image_error.errors import Row
from .image_error.meter import Meter, upload

_MIN_SIDE = 8  # An array of small matrices has the axes of a picture too.
_MAX_NEGATIVE, _MAX_OVER_WHITE = 0.25, 0.05  # shares of its values


class HashedArray(NamedTuple):
    array: Array
    hash: str


class _Judged(NamedTuple):
    row: Row
    pictures: Pictures
    standard: str  # the hash of the baseline's output


def picture_among(outputs: Mapping[str, HashedArray], textures: Collection[str]) -> str | None:
    """Name the first output that is RGB, RGBA or a texture of greys, in bytes or in floats."""
    for name, (array, _) in outputs.items():
        has_axes = array.shape[2:] in ((3,), (4,)) or (array.ndim == 2 and name in textures)
        is_color = array.dtype == np.uint8 or array.dtype.kind == "f"
        if has_axes and is_color and min(array.shape[:2]) >= _MIN_SIDE and _fits(array):
            return name
    return None


def _fits(array: Array) -> bool:
    return max(array.shape[:2]) <= device_limits().texture_side and bool(
        np.mean(_colors(array) < 0) <= _MAX_NEGATIVE
    )


def _colors(array: Array) -> Array:
    """Return a sample of a picture's values, without alpha."""
    step = math.ceil(max(array.shape[:2]) / 256)
    return np.atleast_3d(array)[::step, ::step, :3]


class OutputPicture:
    """Keeps each arm's worst picture of one output. `first` is what the baseline's first run left.

    Bytes are shown as they are, and floats are linear light. Alpha is left out, as kernels seldom
    mean coverage by it. Light that is mostly too bright to show is tone mapped, alike in all arms.
    """

    def __init__(self, name: str, baseline: str, first: HashedArray) -> None:
        self.name, self._baseline, self._first = name, baseline, first
        colors = np.nan_to_num(_colors(first.array))
        self.is_tone_mapped = colors.dtype.kind == "f" and bool(
            np.mean(colors > 1) > _MAX_OVER_WHITE
        )
        self._mid_grey = max(float(np.median(colors)), 1.0) if self.is_tone_mapped else 0.0
        self._shown = self._as_pixels(first.array)
        self._size = self._shown.shape[1], self._shown.shape[0]
        self._meter: Meter | None = None
        self._worst: dict[str, _Judged] = {}
        self._seen: set[tuple[str, str, str]] = set()

    def add(self, arm: str, expected: HashedArray, own: HashedArray, time: float) -> None:
        """Judge what one run left, `time` after the first."""
        key = arm, expected.hash, own.hash
        is_known = key in self._seen or (arm in self._worst and own.hash == expected.hash)
        if is_known or own.array.shape != self._first.array.shape:
            return
        self._seen.add(key)
        is_first = expected.hash == self._first.hash
        standard = self._shown if is_first else self._as_pixels(expected.array)
        image = standard if own.hash == expected.hash else self._as_pixels(own.array)
        row: Row = {"time": 0.0 if is_first else time, "flip": 0.0, "flicker": math.nan}
        row |= {"psnr": math.inf, "max_error": 0, "differing": 0, "non_finite": 0}
        heat = np.zeros(image.shape[:2], np.uint8)
        if not np.array_equal(standard, image):
            meter = self._meter = self._meter or Meter(self._size)
            pair = upload(standard), upload(image)
            difference = meter.difference(*pair)
            row["flip"] = meter.flip(*pair, difference)
            row |= {name: getattr(difference, name) for name in ("psnr", "max_error", "differing")}
            heat = meter.flip_map(*pair)
        if arm not in self._worst or row["flip"] > self.flip(arm):
            pictures = Pictures({self._baseline: standard, arm: image}, self._size, {arm: heat})
            self._worst[arm] = _Judged(row, pictures, expected.hash)

    def release(self) -> None:
        """Free its GPU memory, which would weigh on the trials."""
        self._meter = None

    def flip(self, arm: str) -> float:
        return float(self._worst[arm].row["flip"]) if arm in self._worst else math.nan

    def errors(self) -> list[Row]:
        return [{"arm": arm, **each.row, "worst": True} for arm, each in self._worst.items()]

    def pictures(self) -> Pictures:
        whole = Pictures({}, self._size)
        for arm, (_, own, standard) in self._worst.items():
            whole.images[arm], whole.heat_maps[arm] = own.images[arm], own.heat_maps[arm]
            if standard != self._first.hash:
                whole.worst_frames[arm] = own
        return whole

    def _as_pixels(self, array: Array) -> Pixels:
        values = np.atleast_3d(array)[..., :3]
        if values.dtype != np.uint8:
            with np.errstate(all="ignore"):
                light = np.maximum(values, 0, dtype=np.float32)
                light = 1 - 1 / (1 + light / self._mid_grey) if self._mid_grey else light
                values = _srgb_of_halves()[light.astype(np.float16).view(np.uint16)]
        return as_rgba(values, 255)


@cache
def _srgb_of_halves() -> Pixels:
    """Tabulate the sRGB byte of each 16-bit float, by its bits. NaN is black."""
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    levels: Pixels = np.rint(255 * to_srgb(np.nan_to_num(halves).clip(0, 1))).astype(np.uint8)
    return levels
