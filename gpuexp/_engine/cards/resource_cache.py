"""Text and pictures, made ready for the GPU at the size at which they are drawn."""

from math import floor
from typing import NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from .card import Style
from .geometry import Box, union
from .style import Picture
from .text import PHASES, lay_out, rasterise
from .texture_cache import Texels, TextureCache

_LARGEST_PICTURE = 4096
_SUBPIXEL_BELOW = 48  # larger glyphs look evenly spaced on whole pixels
_SPARE_RUNS = 256


class TextRun(NamedTuple):
    """In pixels of the raster, from the card's corner."""

    glyphs: list[float]  # for each: x, y, width, height, its corner in the cache, and two zeros
    bounds: Box


class ResourceCache:
    def __init__(self) -> None:
        self.textures = TextureCache()
        self.missing: set[str] = set()
        self._runs: dict[tuple[object, ...], TextRun] = {}
        self._most_runs = _SPARE_RUNS

    def expect(self, cards: int) -> None:
        """Keep enough text for a scene's cards, and not all that a running counter has shown."""
        self._most_runs = 2 * cards + _SPARE_RUNS

    def picture(self, picture: Picture, width: float, height: float) -> Texels:
        """The picture, halved on each axis for as long as it covers this many pixels."""
        full_height, full_width = picture.pixels.shape[:2]
        size = _reduced(full_width, width), _reduced(full_height, height)
        return self.textures.entry((picture, size), lambda: _premultiplied(picture, size))

    def text(self, style: Style, width: float, height: float, pixels: float) -> TextRun:
        """A card's text, with `pixels` to the em."""
        font = style.font, style.font_size, style.bold, pixels
        key = style.text, font, width, height, style.align, style.valign
        if key not in self._runs:
            if len(self._runs) >= self._most_runs:
                self._runs.clear()
            self._runs[key] = self._text(style, width, height, pixels)
        return self._runs[key]

    def _text(self, style: Style, width: float, height: float, pixels: float) -> TextRun:
        em = style.font_size
        if not em or not style.text:
            return TextRun([], union(()))
        text = lay_out(style.text, style.font, style.bold, width / em, style.align)
        self.missing.update(text.missing)
        top = (height / em - text.height) * style.valign
        phases = PHASES if pixels < _SUBPIXEL_BELOW else 1
        glyphs: list[float] = []
        boxes = []
        for font, glyph, x, y, _ in text.glyphs:
            left, phase = divmod(floor(x * pixels * phases + 0.5), phases)
            key = font, glyph, pixels, phase, style.bold
            if bitmap := rasterise(*key):
                u, v, w, h = self.textures.entry(key, bitmap.as_white)
                left, up = left + bitmap.left, floor((top + y) * pixels + 0.5) + bitmap.top
                glyphs += left, up, w, h, u, v, 0, 0
                boxes.append((left, up, left + w, up + h))
        return TextRun(glyphs, union(boxes))


def _premultiplied(picture: Picture, size: tuple[int, int]) -> NDArray[np.uint8]:
    image = PIL.Image.fromarray(picture.pixels).convert("RGBa")
    return np.asarray(image.resize(size, PIL.Image.Resampling.HAMMING))


def _reduced(full: int, drawn: float) -> int:
    halvings = int(full / (drawn + 1e-9) * 0.500001).bit_length()
    side = -(-full >> halvings)
    while side > _LARGEST_PICTURE:
        side = -(-side >> 1)
    return side
