"""The debug view: the rates' colours over the picture, with a legend."""

import math
from functools import lru_cache

import numpy as np
import PIL.Image
import PIL.ImageColor
import PIL.ImageDraw
import PIL.ImageFont

from ..._shaders.program import Program
from ..._shaders.variant import Variant
from ...graph._draws import Binding
from ...graph._frame import Frame
from ...graph._resources import Format, Image, Read, Target
from ...graph._schedule import FINAL
from ...graph._tasks import pixel_task
from ...graph._uniforms import Block
from .rates import DEFAULT_COLORS, packed

_TITLE = "Shading rate (emulated)"
_COLUMNS = 3


def with_rates_shown(frame: Frame, image: dict[str, Binding]) -> Frame:
    palette = np.zeros((16, 4), np.float32)
    for color, rate in DEFAULT_COLORS.items():
        palette[packed(rate), :3] = np.divide(PIL.ImageColor.getrgb(color), 255)
    bindings: dict[str, Binding] = {
        **image,
        "palette": Block(palette.tobytes()),
        "picture": Read(FINAL),
        "legend": _legend(max(round(frame.size[1] / 42), 10)),
    }
    output = Target(FINAL, frame.size, Format.RGBA8)
    task = pixel_task("rate_view", Program(Variant.RATE_SHOW), output, bindings)
    return frame._claim("the view of the rates")._with_tasks((*frame.tasks, task))


@lru_cache(maxsize=4)
def _legend(em: int) -> Image:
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
    return Image(np.array(key), Format.RGBA8)
