"""The nine rates, their packing, and the colours that stand for them."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import pygfx as gfx

from ..._errors import ArgumentError, check_choice

Rate = Literal["1x1", "1x2", "2x1", "2x2", "1x4", "4x1", "2x4", "4x2", "4x4"]
RATES: tuple[Rate, ...] = get_args(Rate)  # from fine to coarse

Rgb = tuple[float, float, float]

DEFAULT_COLORS: Mapping[Any, Rate] = {
    "#ff0000": "1x1",
    "#ffff00": "1x2",
    "#ff8000": "2x1",
    "#00ff00": "2x2",
    "#ff00ff": "1x4",
    "#ffffff": "4x1",
    "#00ffff": "2x4",
    "#8000ff": "4x2",
    "#0000ff": "4x4",
}

MAX_MASK_COLORS = 32  # as in wgsl/mask.wgsl
_GIVEN = 16


def packed(rate: str) -> int:
    """As in Vulkan: the logarithm of the width, above two bits for that of the height."""
    width, height = (int(side).bit_length() - 1 for side in rate.split("x"))
    return width << 2 | height


def packed_if_given(rate: Rate | None) -> int:
    """For a pass or an object, which need not have a rate."""
    return 0 if rate is None else _GIVEN | packed(rate)


def color_table(colors: Mapping[Any, Rate] | None) -> list[tuple[Rgb, Rate]]:
    """The rows of a look-up table, from fine to coarse."""
    colors = DEFAULT_COLORS if colors is None else colors
    if not isinstance(colors, Mapping) or not 1 <= len(colors) <= MAX_MASK_COLORS:
        raise ArgumentError(
            f"colors must map 1 to {MAX_MASK_COLORS} colours to rates, as in "
            f"{{'red': '1x1', 'blue': '4x4'}}; got {colors!r}"
        )
    table: dict[Rgb, Rate] = {}
    for color, rate in colors.items():
        rgb = _rgb(color)
        check_choice(f"the rate of the colour {color!r}", rate, RATES)
        if table.setdefault(rgb, rate) != rate:
            raise ArgumentError(f"colors gives the colour {color!r} both {table[rgb]} and {rate}")
    return sorted(table.items(), key=lambda row: RATES.index(row[1]))


def _rgb(color: object) -> Rgb:
    try:
        red, green, blue = gfx.Color(color).rgb
        if all(0 <= value <= 1 for value in (red, green, blue)):
            return red, green, blue
    except (TypeError, ValueError):
        pass
    raise ArgumentError(
        f"each key of colors must be a colour, such as 'red', '#f00' or (1, 0, 0); got {color!r}"
    )
