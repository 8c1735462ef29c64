"""What the card scenes share: a grid that fits any count, colours, and poster art."""

import colorsys
import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from .._scene.cards.card import Card
from .._scene.cards.style import Gradient

PAGE = (1280.0, 720.0)
PERIOD = 4.0  # seconds, after which every animation repeats

_MARGIN, _HEADER = 36.0, 78.0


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
    """A sun over ridges, in colours of its own."""
    rng = np.random.default_rng(number)
    width, height, tint = 300, 256, number * 0.381966
    y, x = np.mgrid[:height, :width] / height

    def color(shift: float, saturation: float, value: float) -> NDArray[np.float64]:
        return np.array(hue(tint + shift, saturation, value)[:3])

    def cover(amount: NDArray[np.float64], paint: NDArray[np.float64]) -> None:
        pixels[:] += (paint - pixels) * amount.clip(0, 1)[..., None]

    pixels = np.tile(color(0.0, 0.8, 0.38), (height, width, 1))
    cover((y / 0.68) ** 1.4, color(0.16, 0.55, 1.0))
    distance = np.hypot(x - rng.uniform(0.25, 0.9), y - rng.uniform(0.24, 0.46))
    cover(0.55 * np.exp(-distance * 7), color(0.22, 0.25, 1.0))
    cover((rng.uniform(0.06, 0.14) - distance) * height, color(0.22, 0.1, 1.0))
    for ridge in range(4):
        waves = [
            np.sin(x * rate + rng.uniform(0, 7)) / rate
            for rate in rng.uniform(5, 11) * 2.3 ** np.arange(3)
        ]
        line = 0.56 + 0.1 * ridge + 0.35 * sum(waves)
        cover(
            (y - line) * height, color(0.1 - 0.035 * ridge, 0.6 + 0.07 * ridge, 0.66 - 0.17 * ridge)
        )
    return np.asarray(np.rint(pixels * 255), np.uint8)
