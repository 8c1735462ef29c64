"""The drive's translucent overlay: a minimap and a speedometer."""

from collections.abc import Callable

import numpy as np

from ..._engine.cards.card import Card
from ..._engine.cards.style import Border
from .._shapes import Floats
from .._textures import rgb
from .road import PERIOD, middle_x

_SIDE = 190.0
_MARGIN = 28.0
_MAP_SCALE = 0.62  # logical pixels for a metre
_MAP_ORIGIN = _SIDE * 0.68  # where the car is
_SWEEP = np.radians(250)
_FULL_SCALE = 240.0
_TICKS = 32
_AMBER = "#ffb347"


def build_dashboard(speed: float) -> tuple[Card, Callable[[float], None]]:
    """The overlay, and the function that shows a place along the road on it."""
    route = _route()
    car = Card(_SIDE / 2 - 7, _MAP_ORIGIN - 7, 14, 14, radius=7, fill="#10a0e8")
    car.border = Border(2.5, "#fff")

    def show(along: float) -> None:
        route.x = -_MAP_SCALE * float(middle_x(along))
        route.y = _MAP_ORIGIN - _MAP_SCALE * (1.5 * PERIOD - along)

    minimap = _dial(0, [route, car])
    minimap.children[0].clip = True
    return Card(children=[minimap, _dial(1, _speedometer(speed * 3.6))]), show


def _dial(side: int, children: list[Card]) -> Card:
    """A round pane in the bottom left or right corner, which grows with the picture."""
    inset, corner = _MARGIN * (1 - 2 * side), (side, 1)
    pane = Card(inset, -_MARGIN, _SIDE, _SIDE, anchor=corner, radius=_SIDE / 2, children=children)
    pane.fill, pane.border = "#0c1220a8", Border(2, "#ffffff50")
    return Card(0, 0, 1280, 720, anchor=corner, fit=True, children=[pane])


def _route() -> Card:
    """The road, from half a period before its start to half a period after its end."""
    height = 2 * PERIOD * _MAP_SCALE
    middle = middle_x(np.linspace(1.5 * PERIOD, -0.5 * PERIOD, round(2 * height)))[:, None]
    away = abs(np.linspace(-_SIDE / 2, _SIDE / 2, round(2 * _SIDE)) - _MAP_SCALE * middle)
    contours = 0.1 * np.clip(1.2 - abs(away % 22 - 21), 0, 1)
    picture = np.ones((*away.shape, 2))
    picture[..., 1] = np.maximum(0.8 * np.clip(4 - away, 0, 1), contours)
    return Card(0, 0, _SIDE, height, fill=picture)


def _speedometer(kilometres_an_hour: float) -> list[Card]:
    reading = f"{kilometres_an_hour:.0f}"
    return [
        Card(fill=_ticks(min(kilometres_an_hour / _FULL_SCALE, 1))),
        Card(0, -4, text=reading, font_size=52, bold=True, align="center", valign="middle"),
        Card(0, 38, text="km/h", font_size=17, text_color=_AMBER, align="center", valign="middle"),
    ]


def _ticks(share: float) -> Floats:
    """The dial's marks, lit up to `share` of its sweep: one picture, so that they cost one draw."""
    x, y = np.meshgrid(*[np.linspace(-_SIDE / 2, _SIDE / 2, round(3 * _SIDE))] * 2)
    radius, place = np.hypot(x, y), (np.arctan2(x, -y) / _SWEEP + 0.5) * _TICKS
    tick = np.rint(place).clip(0, _TICKS)
    half_length = np.where(tick % 4, 5, 8.5)
    beside = abs(place - tick) * _SWEEP / _TICKS * radius - 2
    beyond = abs(radius - (_SIDE / 2 - 11 - half_length)) - half_length
    picture = np.where((tick < share * _TICKS)[..., None], (*rgb(_AMBER), 1), (1, 1, 1, 0.4))
    picture[..., 3] *= np.clip(0.5 - np.maximum(beside, beyond), 0, 1)
    return picture
