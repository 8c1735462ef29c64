"""One texture that holds every glyph and picture, so that none of them breaks a batch."""

from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import NDArray

from ..._errors import LimitError
from ..ir.dynamic_buffers import DynamicBuffer
from .limits import MAX_CACHE_SIDE
from .shelves import Shelves

Texels = tuple[int, int, int, int]  # x, y, width, height

_FIRST_SIDE = 512


class TextureCache:
    """Premultiplied RGBA. An entry never moves; when the texture grows, `dynamic` is a new one."""

    def __init__(self) -> None:
        self.dynamic = DynamicBuffer(np.zeros((_FIRST_SIDE, _FIRST_SIDE, 4), np.uint8))
        self._shelves = Shelves(_FIRST_SIDE, _FIRST_SIDE)
        self._entries: dict[Hashable, Texels] = {}

    @property
    def side(self) -> int:
        return self._shelves.width

    def entry(self, key: Hashable, make: Callable[[], NDArray[np.uint8]]) -> Texels:
        if key not in self._entries:
            pixels = make()
            height, width = pixels.shape[:2]
            # Rounded heights let glyphs of one size share shelves.
            while not (corner := self._shelves.place((width, -(-height // 4) * 4))):
                self._grow()
            x, y = corner
            self.dynamic.array[y : y + height, x : x + width] = pixels
            self.dynamic.touch(slice(y, y + height))
            self._entries[key] = x, y, width, height
        return self._entries[key]

    def make_room(self) -> None:
        """Grow now if it is over half full, so that the next edits find a place."""
        if self._shelves.bottom > self.side // 2 and self.side < MAX_CACHE_SIDE // 2:
            self._grow()

    def _grow(self) -> None:
        side = self.side
        if side == MAX_CACHE_SIDE:
            raise LimitError(
                "the cards' images and glyphs, at the sizes drawn, do not fit in the texture "
                f"cache of {side}x{side} pixels"
            )
        pixels = np.zeros((2 * side, 2 * side, 4), np.uint8)
        pixels[:side, :side] = self.dynamic.array
        self.dynamic = DynamicBuffer(pixels)
        self.dynamic.touch(slice(self._shelves.bottom))
        self._shelves.width = self._shelves.height = 2 * side
