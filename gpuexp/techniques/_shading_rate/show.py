"""The debug view: the rates' colours over the picture, with a legend."""

import math
from functools import lru_cache

import numpy as np
import PIL.Image
import PIL.ImageColor
import PIL.ImageDraw
import PIL.ImageFont

from ...graph import Compute, Frame, Texture
from .rates import DEFAULT_COLORS, packed
from .shaders import files

_TITLE = "Shading rate (emulated)"
_COLUMNS = 3


def with_rates_shown(frame: Frame, image: Texture, tile: int) -> Frame:
    palette = np.zeros((16, 4), np.float32)
    for color, rate in DEFAULT_COLORS.items():
        palette[packed(rate), :3] = np.divide(PIL.ImageColor.getrgb(color), 255)
    bind = {
        "rates": image,
        "palette": palette,
        "picture": "image",
        "legend": _legend(max(round(frame.size[1] / 42), 10)),
        "output": Texture("image", clear=False),
    }
    view = Compute("rate_view", files("show"), bind=bind, constants={"TILE": tile})
    return frame.claim("the view of the rates").add(view)


@lru_cache(maxsize=4)
def _legend(em: int) -> Texture:
    """A key whose letters are `em` pixels high, with a clear margin above and to the left."""
    font = PIL.ImageFont.load_default(em)
    margin, line = em // 2, round(em * 1.4)
    column = math.ceil(font.getlength(_TITLE) / _COLUMNS) + em // 4
    left = top = margin * 2
    size = left + _COLUMNS * column, top + 4 * line + margin // 2
    key = PIL.Image.new("RGBA", size)
    pen = PIL.ImageDraw.Draw(key)
    pen.rounded_rectangle((margin, margin, size[0] - 1, size[1] - 1), em // 3, (16, 18, 24, 235))
    pen.text((left, top + em / 2), _TITLE, "white", font, "lm")
    for index, (color, rate) in enumerate(DEFAULT_COLORS.items()):
        x, y = left + index % _COLUMNS * column, top + (1 + index // _COLUMNS) * line
        pen.rectangle((x, y, x + em - 1, y + em - 1), color)
        pen.text((x + em * 1.35, y + em / 2), rate, "white", font, "lm")
    return Texture("rate_view/legend", np.array(key))
