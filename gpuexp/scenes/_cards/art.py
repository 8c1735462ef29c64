"""What the card scenes share: a grid that fits any count, colours, and poster art."""

import colorsys
import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import PIL.ImageColor
from numpy.typing import NDArray

from ..._engine.cards.card import Card
from ..._engine.cards.style import Gradient

PAGE = (1280.0, 720.0)
PERIOD = 4.0  # seconds, after which every animation repeats

_MARGIN, _HEADER = 36.0, 78.0

# The zenith, the horizon, the sun, the farthest ridge and the nearest.
_PALETTES = (
    "#3b2a68 #ff9e6d #fff1c9 #b0527a #2a1538",
    "#1c5d8c #bfe6ee #ffffff #5a93b5 #0f2c47",
    "#c2452d #ffcf7a #fff8e0 #c9683a #47181a",
    "#0b1030 #4459a8 #f2f4ff #2c3a7c #090d26",
    "#2f7f86 #f3eec2 #fffdf0 #6aa58a #123a38",
    "#6a4fb3 #ffc2d4 #fff5f7 #a56cb8 #2f1f5c",
    "#e0913a #ffe9b3 #ffffff #dba05a #6b3318",
    "#07202e #2fbf9f #e8fff7 #17706e #04151f",
    "#7d1f4b #ff7a6b #ffe3b8 #a8355a #260b26",
    "#4f7fd1 #ffd9c0 #fffaf0 #8a8fc4 #232b5c",
    "#26303f #aab7c4 #ff6b57 #66768a #151b25",
)


@dataclass(frozen=True)
class Grid:
    """Cells of one shape, as large as fit the page. `scale` is of their design size."""

    scale: float
    corners: list[tuple[float, float]]


def fit_grid(count: int, cell: tuple[float, float]) -> Grid:
    width, height = PAGE[0] - 2 * _MARGIN, PAGE[1] - _HEADER - _MARGIN / 2

    def scale_of(columns: int) -> float:
        return min(width / columns / cell[0], height / max(-(-count // columns), 1) / cell[1])

    columns = max(range(1, 4 * math.isqrt(count) + 4), key=scale_of)
    scale = scale_of(columns)
    across, down = width / columns, cell[1] * scale
    left = _MARGIN + (across - cell[0] * scale) / 2
    cells = (divmod(index, columns) for index in range(count))
    return Grid(scale, [(left + x * across, _HEADER + y * down) for y, x in cells])


def page(title: str, caption: str, backdrop: Gradient, content: list[Card]) -> Card:
    """A page of one design size, scaled to whatever view it is drawn in."""
    width = PAGE[0] - 2 * _MARGIN - 16
    header = [
        Card(_MARGIN + 8, 18, width, 44, text=title, font_size=28, bold=True, valign="middle"),
        Card(
            _MARGIN + 8,
            18,
            width,
            44,
            text=caption,
            text_color="#ffffff99",
            align="right",
            valign="middle",
        ),
    ]
    sheet = Card(0, 0, *PAGE, fit=True, anchor=(0.5, 0.5), children=[*header, *content])
    return Card(fill=backdrop, children=[sheet])


def spread(count: int, share: float) -> list[int]:
    """That share of the indices, and at least one unless it is 0, scattered over the page."""
    wanted = min(max(round(count * share), share > 0), count)
    return sorted(range(count), key=lambda index: (index * 0.618034 + 0.58) % 1)[:wanted]


def wave(time: float, index: int) -> float:
    """From 0 to 1 and back, at a phase of each index's own."""
    return 0.5 + 0.5 * math.sin(2 * math.pi * (time / PERIOD + index * 0.381966))


def hue(turns: float, saturation: float, value: float, alpha: float = 1.0) -> tuple[float, ...]:
    return (*colorsys.hsv_to_rgb(turns % 1, saturation, value), alpha)


@cache
def poster_art(number: int) -> NDArray[np.uint8]:
    """A sun or a moon over ridges, which are sharp peaks or soft hills."""
    rng = np.random.default_rng(number)
    width, height = 300, 256
    y, x = ((axis / height).astype(np.float32) for axis in np.ogrid[:height, :width])
    zenith, horizon, sun, far, near = (
        np.array(PIL.ImageColor.getrgb(each), np.float32)[:, None, None]
        for each in _PALETTES[number % len(_PALETTES)].split()
    )

    def cover(amount: NDArray[Any], paint: NDArray[Any]) -> None:
        pixels[:] += (paint - pixels) * amount.clip(0, 1)

    pixels = np.tile(zenith, (1, height, width))
    cover((y / 0.66) ** 1.3, horizon)
    distance = np.hypot(x - rng.uniform(0.25, 0.9), y - rng.uniform(0.26, 0.48))
    cover(0.6 * np.exp(-distance * 6), sun)
    cover((rng.uniform(0.06, 0.15) - distance) * height, sun)
    for ridge in range(4):
        rates = (rng.uniform(4, 9) * 2.3 ** np.arange(3)).tolist()
        turns = [(x * rate + rng.uniform(0, 7), rate) for rate in rates]
        if number % 5 < 3:
            swell = sum(np.arcsin(np.sin(turn)) * 0.4 / rate for turn, rate in turns)
        else:
            swell = sum(np.sin(turn) * 2 / rate**2 for turn, rate in turns) / (number % 5 - 2)
        depth = y - (0.58 + 0.1 * ridge + swell)
        mist = (depth * 2).clip(0, 1) * (0.5 - ridge / 6)
        color = far + (near - far) * ridge / 3
        cover(depth * height, color + (horizon - color) * mist)
    return np.asarray(np.rint(pixels.transpose(1, 2, 0)), np.uint8)
