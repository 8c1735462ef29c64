"""Flicker between two frames, measured on the GPU. docs/image-error.md gives the formula."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .device import gpu, translated_errors
from .difference import CELL, GpuPicture, Size, dispatch, new_texture
from .readback import Bytes, Reader
from .statics import new_buffer
from .tint import fit_tint

_MOST_FITTED_PIXELS = 250_000
_MOST_UNEXPLAINED = 0.25  # Of the first frame's error, by a tint that is taken for one.
_HISTOGRAM_WORDS = 1 + 4 * 256 * 2

Pair = tuple[GpuPicture, GpuPicture]  # The reference, and the picture of the same time.


@dataclass(frozen=True)
class Flicker:
    cells: NDArray[np.float64]  # Each one's share of the frame's flicker, which is their sum.
    texture: Any
    channel: int  # Of `texture`, which has each pixel's.


class FlickerMeter:
    """For conformed pictures of one size."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._cells = math.ceil(size[0] / CELL), math.ceil(size[1] / CELL)
        with translated_errors():
            self._histogram = new_buffer(4 * _HISTOGRAM_WORDS, "STORAGE|COPY_SRC|COPY_DST")
            self._curve = new_buffer(4 * 4 * 256, "STORAGE|COPY_DST")
            self._totals = new_buffer(16 * math.prod(self._cells), "STORAGE|COPY_SRC")
        self._histogram_reader, self._totals_reader = Reader(), Reader()

    @translated_errors()
    def measure(self, before: Pair, after: Pair) -> Flicker:
        # Fitted to both frames, a tint could explain away a blink on a plain picture.
        gpu().device.queue.write_buffer(self._curve, 0, self._tint(before))
        texture, size = new_texture(self._size), 16 * math.prod(self._cells)

        def run(encoder: Any, buffer: Any) -> None:
            views = [each.texture.create_view() for each in (*before, *after)]
            buffers = [{"buffer": self._curve}, {"buffer": self._totals}]
            dispatch(encoder, "flicker", [*views, *buffers, texture.create_view()], self._cells)
            encoder.copy_buffer_to_buffer(self._totals, 0, buffer, 0, size)

        totals = self._totals_reader.read(size, run).view(np.uint32).reshape(*self._cells[::-1], 4)
        plain, tinted, error, unexplained = totals.sum(axis=(0, 1), dtype=np.int64)
        # The best tint for a stale picture is a flat grey, which would explain away all motion.
        channel = int(tinted < plain and unexplained <= _MOST_UNEXPLAINED * error)
        return Flicker(totals[..., channel] / (255.0 * math.prod(self._size)), texture, channel)

    def _tint(self, pair: Pair) -> NDArray[np.float32]:
        """Channels by levels: what the picture makes of each of the reference's levels."""
        # Odd, so that the grid does not keep to one pixel of coarse shading's blocks.
        stride = math.ceil(math.sqrt(math.prod(self._size) / _MOST_FITTED_PIXELS)) | 1
        empty = np.zeros(_HISTOGRAM_WORDS, np.uint32)
        empty[0] = stride
        gpu().device.queue.write_buffer(self._histogram, 0, empty)

        def run(encoder: Any, buffer: Any) -> None:
            views = [each.texture.create_view() for each in pair]
            grid = math.ceil(self._size[0] / stride), math.ceil(self._size[1] / stride)
            dispatch(encoder, "tint", [*views, {"buffer": self._histogram}], grid)
            encoder.copy_buffer_to_buffer(self._histogram, 0, buffer, 0, empty.nbytes)

        words = self._histogram_reader.read(empty.nbytes, run).view(np.uint32)[1:]
        counts, sums = np.moveaxis(words.reshape(4, 256, 2).astype(np.float64), -1, 0)
        return np.ascontiguousarray(fit_tint(counts, sums), np.float32)


@translated_errors()
def flicker_map(flicker: Flicker) -> Bytes:
    """Each pixel's flicker, with 255 for 1."""
    return Reader().picture(flicker.texture)[..., flicker.channel].copy()
