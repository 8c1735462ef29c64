"""The immutable values that style a card: colours, gradients, borders, shadows and pictures."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import PIL.Image
import PIL.ImageOps
import pygfx as gfx
from numpy.typing import NDArray

from ..._errors import ArgumentError, FileError, LimitError, check_choice, check_number
from ..._limits import MAX_IMAGE_SIDE
from ..ir.interning import digest, interned
from ..pixels.color import as_rgba
from .limits import MAX_BLUR, MAX_LENGTH, MAX_STOPS

T = TypeVar("T")

Color = tuple[float, ...]  # premultiplied and sRGB-encoded
CLEAR: Color = (0.0, 0.0, 0.0, 0.0)
GRADIENT_KINDS = ("linear", "radial", "conic")


def check_color(name: str, value: Any) -> Color:
    try:
        if isinstance(value, str):
            red, green, blue, alpha = _named_color(value)
        else:
            red, green, blue, alpha = map(float, (*value, 1) if len(value) == 3 else value)
    except (TypeError, ValueError):
        red = green = blue = alpha = -1.0
    if not (0 <= red <= 1 and 0 <= green <= 1 and 0 <= blue <= 1 and 0 <= alpha <= 1):
        raise ArgumentError(
            f"{name} must be a colour: a name, '#rrggbb', '#rrggbbaa', or 3 or 4 numbers "
            f"from 0 to 1; got {value!r}"
        )
    return red * alpha, green * alpha, blue * alpha, alpha


@lru_cache(maxsize=4096)
def _named_color(name: str) -> Color:
    return CLEAR if name == "transparent" else tuple(gfx.Color(name).rgba)


def check_length(name: str, value: object) -> float:
    if type(value) is float and 0 <= value <= MAX_LENGTH:  # the common case, at a tenth of the cost
        return value
    return check_number(name, value, 0, MAX_LENGTH)


def check_offset(name: str, value: object) -> float:
    return check_number(name, value, -MAX_LENGTH, MAX_LENGTH)


def one_or_each(name: str, value: Any, count: int, check: Callable[[str, Any], T]) -> tuple[T, ...]:
    """`count` values, from that many or from one for all."""
    if type(value) is float or not is_sequence(value):
        return (check(name, value),) * count
    if len(value) != count:
        raise ArgumentError(f"{name} must be one value or {count}; got {value!r}")
    return tuple(check(name, each) for each in value)


def is_sequence(value: object) -> bool:
    return isinstance(value, (tuple, list)) or (isinstance(value, np.ndarray) and value.ndim > 0)


def frozen(value: Any) -> Any:
    """A copy that later edits to a list or an array cannot reach."""
    if type(value) is float or not is_sequence(value):
        return value
    return tuple([each if type(each) is float else frozen(each) for each in value])


def _freeze(style: Any, **derived: object) -> None:
    vars(style).update({name: frozen(value) for name, value in vars(style).items()}, **derived)


@dataclass(frozen=True)
class Gradient:
    """A fill that runs through several colours.

    Args:
        colors: Up to 64 colours.
        kind: "linear", "radial" or "conic".
        stops: Where each colour lies, rising from 0 to 1. By default they are evenly spaced.
        angle: In degrees, clockwise from up. A linear gradient heads this way, by default down. A
            conic one starts here, by default at the top.
        center: The centre, in shares of the card's size. A radial gradient is a circle from there
            to the farthest corner.
        speed: How many times a second the colours cycle.

    Example:
        gx.Card(fill=gx.Gradient(["#3b2a68", "#1c5d8c"], angle=135))
    """

    colors: Sequence[Any]
    kind: str = "linear"
    _: KW_ONLY
    stops: Sequence[float] | None = None
    angle: float | None = None
    center: tuple[float, float] = (0.5, 0.5)
    speed: float = 0.0
    _values: tuple[float, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        kind = GRADIENT_KINDS.index(check_choice("kind", self.kind, GRADIENT_KINDS))
        if not is_sequence(self.colors) or not 2 <= len(self.colors) <= MAX_STOPS:
            raise ArgumentError(f"colors must list 2 to {MAX_STOPS} colours; got {self.colors!r}")
        count = len(self.colors)
        stops = [index / (count - 1) for index in range(count)]
        if self.stops is not None:
            given = self.stops if is_sequence(self.stops) else ()
            stops = [check_number("each of stops", each, 0, 1) for each in given]
            if len(stops) != count or stops != sorted(stops):
                raise ArgumentError(
                    f"stops must be {count} rising numbers, one a colour; got {self.stops!r}"
                )
        angle = (180, 0, 0)[kind] if self.angle is None else check_number("angle", self.angle)
        center = one_or_each("center", self.center, 2, check_offset)
        values = [*center, angle / 360 % 1, check_offset("speed", self.speed), kind, count]
        values += stops[:2]
        for color, stop in zip(self.colors, stops, strict=True):
            values += (*check_color("each of colors", color), stop, 0, 0, 0)
        _freeze(self, _values=tuple(values))


@dataclass(frozen=True, init=False)
class Border:
    """A line inside a card's edge.

    Args:
        width: One width, or four for the top, right, bottom and left.
        color: One colour, or four in the same order.

    Example:
        gx.Card(0, 0, 80, 40, border=gx.Border(2, "#ffffff40"))
    """

    width: float | Sequence[float]
    color: Any
    _widths: tuple[float, ...] = field(init=False, repr=False, compare=False)
    _colors: tuple[float, ...] = field(init=False, repr=False, compare=False)

    def __init__(self, width: float | Sequence[float] = 1.0, color: Any = "#000") -> None:
        width, color = frozen(width), frozen(color)
        if type(color) is tuple and color and hasattr(color[0], "__len__"):
            colors = sum(one_or_each("color", color, 4, check_color), ())
        else:
            colors = check_color("color", color) * 4
        widths = one_or_each("width", width, 4, check_length)
        self.__dict__.update(width=width, color=color, _widths=widths, _colors=colors)


@dataclass(frozen=True)
class BoxShadow:
    """A blurred copy of a card's outline, drawn outside the card or inside its border.

    Args:
        x: How far it is moved to the right.
        y: How far it is moved down.
        blur: The sigma of its blur, up to 256. That is half of CSS's blur radius.
        color: Its colour.
        spread: How far the outline is grown before it is blurred.
        inset: Whether it shows inside the card, and not outside.

    Example:
        gx.Card(0, 0, 80, 40, fill="#fff", shadow=gx.BoxShadow(0, 3, 4))
    """

    x: float = 0.0
    y: float = 0.0
    blur: float = 0.0
    color: Any = "#0008"
    _: KW_ONLY
    spread: float = 0.0
    inset: bool = False
    _values: tuple[float, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_choice("inset", self.inset, (False, True))
        shape = (
            check_offset("x", self.x),
            check_offset("y", self.y),
            check_number("blur", self.blur, 0, MAX_BLUR),
            check_offset("spread", self.spread),
        )
        _freeze(self, _values=(*check_color("color", self.color), *shape))


@dataclass(frozen=True, eq=False)
class Picture:
    """Straight RGBA bytes. Equal pixels give the same object."""

    pixels: NDArray[np.uint8]


def check_fill(name: str, value: Any) -> Color | Gradient | Picture | None:
    if value is None or isinstance(value, Gradient | Picture):
        return value
    if isinstance(value, PathLike):
        try:
            with PIL.Image.open(value) as image:
                return check_fill(name, image)
        except (OSError, PIL.Image.DecompressionBombError) as error:
            raise FileError(f"{value} cannot be read as an image: {error}") from error
    if isinstance(value, PIL.Image.Image):
        _check_size(*value.size)
        upright = PIL.ImageOps.exif_transpose(value)
        deep = upright.mode.startswith("I;16")  # converting would clip it
        return _picture(np.asarray(upright if deep else upright.convert("RGBA")))
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return _picture(value)
    try:
        return check_color(name, value)
    except ArgumentError as error:
        others = "a gpuexp.Gradient, an image (an array, a PIL image or a pathlib.Path), or"
        raise ArgumentError(str(error).replace("must be", f"must be {others}", 1)) from None


def _check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_IMAGE_SIDE:
        raise LimitError(f"an image is {width}x{height}; the limit is {MAX_IMAGE_SIDE} a side")


def _picture(given: NDArray[Any]) -> Picture:
    array = np.atleast_3d(given)
    if array.ndim != 3 or not array.size or array.shape[2] > 4 or array.dtype.kind not in "buif":
        raise ArgumentError(
            "an image must be height x width numbers, with up to 4 channels; "
            f"got {given.dtype} of shape {given.shape}"
        )
    _check_size(array.shape[1], array.shape[0])

    def convert() -> Picture:
        full = 1 if array.dtype.kind in "bf" else 65535 if array.dtype.str[1:] == "u2" else 255
        if not 0 <= array.min() <= array.max() <= full:
            raise ArgumentError(f"the values of a {array.dtype} image must be from 0 to {full}")
        scaled = array if full == 255 else np.rint(array * np.float32(255 / full))
        pixels = as_rgba(scaled.astype(np.uint8), 255)
        pixels.flags.writeable = False
        return Picture(pixels)

    return interned(("picture", digest(array)), convert)
