"""A texture's values as colours, with the key that says which is which."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._engine.ir.formats import Format
from .._engine.ir.resources import Size
from .._engine.pixels.color import to_srgb
from ..techniques._debug_views.views import Legend
from .pixels import Pixels
from .textures import CHANNELS, Texels

AUTO, FULL, UNIT = RANGES = ("auto", "min to max", "0 to 1")

_GROUND = np.array([24, 26, 31, 255], np.uint8)
_MARKS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "NaN": ("#ff00ff", np.isnan),
    "+∞": ("#ff3b30", np.isposinf),
    "-∞": ("#00e5ff", np.isneginf),
}
_OUTLIERS = 1.0  # per cent at each end
_STRETCH = 8  # by how much they must widen the range to be left out of it
_STEPS = 255 * 64
_SAMPLES = 1 << 16
_THINNEST = 1 / 8  # of the picture, so that a table of one row can be seen


@dataclass(frozen=True)
class Scale:
    """`low` to `high` spans a colour map for one channel, or black to full for several."""

    channel: int | None
    low: float
    high: float
    least: float  # of the finite values
    most: float
    encodes: bool  # as sRGB, since floats that are never negative are mostly light
    has_empty: bool  # depth, whose 0 is where nothing was drawn

    @classmethod
    def fitting(cls, sides: Sequence[Texels], channel: int | None, choice: str) -> Self:
        """One for all `sides`, so that equal colours are equal values."""
        last = sides[-1]
        channel = 0 if last.channels == 1 else channel
        channel = channel if channel is None or channel < last.channels else None
        has_empty = last.format is Format.DEPTH
        shown = [_selected(each.values, channel) for each in sides]
        values = np.concatenate([each.ravel() for each in shown])
        counted = np.isfinite(values) & (values != 0) if has_empty else np.isfinite(values)
        values = values if counted.all() else values[counted]
        least, most = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
        low, high = (0.0, 1.0) if choice == UNIT else (least, most)
        if choice == AUTO and last.is_normalized and channel is None:
            low, high = -1.0 if "snorm" in last.format.value else 0.0, 1.0
        elif choice == AUTO and values.size:
            low, high = _without_outliers(values, least, most)
            if channel is None:
                high = _rounded_up(max(-low, high))
                low = -high if least < 0 else 0.0
        is_float = last.stored.dtype.kind == "f" and not last.is_normalized
        encodes = channel is None and is_float and low == 0
        return cls(channel, low, high, least, most, encodes, has_empty)

    def colors(self, texels: NDArray[Any]) -> Pixels:
        """Of an array whose last axis is the channels."""
        values = _selected(texels, self.channel)
        is_finite, span = np.isfinite(values), self.high - self.low
        # Single floats are quicker, but a span at either end of theirs would overflow.
        shares = values.astype(values.dtype if 1e-30 < span < 1e30 else np.float64)
        shares[~is_finite] = self.low
        shares.clip(self.low, self.high, out=shares)
        shares -= self.low
        shares /= span or math.inf
        if self.channel is None:
            colors = np.zeros((*values.shape[:-1], 4), np.uint8)
            levels = _levels(self.encodes).take((shares * _STEPS + 0.5).astype(np.uint16))
            colors[..., : values.shape[-1]], colors[..., 3] = levels, 255
        else:
            colors = _color_map().take(np.rint(255 * shares[..., 0]).astype(np.uint8), axis=0)
        if self.has_empty:
            colors[values[..., 0] == 0, :3] = 0
        if not is_finite.all():
            for color, test in reversed(_MARKS.values()):
                colors[test(values).any(axis=-1), :3] = tuple(bytes.fromhex(color[1:]))
        return colors

    def legend(self, sides: Sequence[Texels]) -> Legend:
        last, entries = sides[-1], []
        if last.channels > 1:
            shown = CHANNELS[: min(last.channels, 3)]
            entries.append(("", f"{shown if self.channel is None else CHANNELS[self.channel]}:"))
        low, high, least, most = _distinct(self.low, self.high, self.least, self.most)
        stops = ["#000", "#fff"] if self.channel is None else map(_css, _color_map()[::51])
        if self.low == self.high:
            entries.append((next(iter(stops)), low))
        else:
            entries += [("", low), (f"linear-gradient(90deg,{','.join(stops)})", high)]
        if self.encodes:
            entries.append(("", "as sRGB"))
        if self.least < self.low or self.most > self.high:
            entries.append(("", f"clipped: values run from {least} to {most}"))
        if self.has_empty:
            entries.append(("#000", "0, nothing drawn"))
        values = [_selected(each.values, self.channel) for each in sides]
        for name, (color, test) in _MARKS.items():
            counts = [_count(test(each)) for each in values]
            if any(counts):
                entries.append((color, f"{name} in {' | '.join(f'{n:,}' for n in counts)}"))
        return tuple(entries)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A texture in the middle of a picture. `places` has the index of each pixel's texel."""

    texels: Texels
    pixels: Pixels
    corner: tuple[int, int]
    places: NDArray[np.intp]

    @classmethod
    def into(cls, size: Size, texels: Texels, scale: Scale) -> Self:
        width, height = texels.size
        across, down = _fitted_size(texels.size, size)
        columns, rows = _nearest(width, across), _nearest(height, down)
        places = rows[:, None] * width + columns
        if across < width or down < height:  # One NaN among millions must still show.
            y, x, _ = np.nonzero(~np.isfinite(_selected(texels.values, scale.channel)))
            places[y * down // height, x * across // width] = y * width + x
        left, top = (size[0] - across) // 2, (size[1] - down) // 2
        pixels = np.full((size[1], size[0], 1), _GROUND.view(np.uint32)).view(np.uint8)
        flat = texels.values.reshape(-1, texels.channels)
        is_small = len(flat) < places.size
        colors = (
            scale.colors(flat).take(places, 0) if is_small else scale.colors(flat.take(places, 0))
        )
        pixels[top : top + down, left : left + across] = colors
        return cls(texels, pixels, (left, top), places)

    def text_at(self, uv: tuple[float, float]) -> str:
        """Of the texel that is drawn at that share of the picture's width and height, if any."""
        x = math.floor(uv[0] * self.pixels.shape[1] + 1e-6) - self.corner[0]
        y = math.floor(uv[1] * self.pixels.shape[0] + 1e-6) - self.corner[1]
        if not (0 <= y < self.places.shape[0] and 0 <= x < self.places.shape[1]):
            return ""
        row, column = divmod(int(self.places[y, x]), self.texels.size[0])
        return self.texels.text_at(column, row)


def _selected(values: NDArray[Any], channel: int | None) -> NDArray[Any]:
    """Contiguous, as NumPy is slow along a short last axis that is not."""
    chosen = range(min(values.shape[-1], 3)) if channel is None else [channel]
    return values if len(chosen) == values.shape[-1] else values.take(chosen, axis=-1)


def _count(marked: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(marked.any(axis=-1))) if marked.any() else 0


def _without_outliers(values: NDArray[Any], least: float, most: float) -> tuple[float, float]:
    """A few highlights, or a marker such as 0xffffffff, would leave the rest all one colour."""
    if values.size > _SAMPLES:  # at random, as a stride could fall on one column or channel
        values = values[np.random.default_rng(0).integers(values.size, size=_SAMPLES)]
    low, high = map(float, np.percentile(values, (_OUTLIERS, 100 - _OUTLIERS), method="nearest"))
    reach = _STRETCH * (high - low) or math.inf
    return low if high - least > reach else least, high if most - low > reach else most


def _rounded_up(value: float) -> float:
    """To 1, 2 or 5 of its power of ten, which holds still while an animation plays."""
    power = 10.0 ** math.floor(math.log10(value or 1))
    return next(step * power for step in (1, 2, 5, 10) if step * power * 1.001 >= value)


def _distinct(*numbers: float) -> list[str]:
    """With the fewest digits, from four, that tell the first two apart."""
    low, high = numbers[:2]
    enough = (n for n in range(4, 10) if low == high or f"{low:.{n}g}" != f"{high:.{n}g}")
    digits = next(enough, 10)
    return [
        f"{int(each):,}" if each.is_integer() and abs(each) < 2**32 else f"{each:.{digits}g}"
        for each in numbers
    ]


def _fitted_size(texture: Size, picture: Size) -> Size:
    """One that has the picture's shape, but for the rounding of its sides, fills it."""
    zoom = min(picture[0] / texture[0], picture[1] / texture[1])
    sides = [
        whole if whole - side * zoom < min(zoom + 1, whole / 16) else round(side * zoom)
        for side, whole in zip(texture, picture, strict=True)
    ]
    across, down = (max(a, math.ceil(b * _THINNEST)) for a, b in zip(sides, picture, strict=True))
    return across, down


def _nearest(texels: int, pixels: int) -> NDArray[np.intp]:
    return (2 * np.arange(pixels) + 1) * texels // (2 * pixels)


def _css(color: Pixels) -> str:
    return f"#{color[:3].tobytes().hex()}"


@functools.cache
def _levels(encodes: bool) -> Pixels:
    shares = np.linspace(0, 1, _STEPS + 1)
    return np.rint(255 * (to_srgb(shares) if encodes else shares)).astype(np.uint8)


@functools.cache
def _color_map() -> Pixels:
    from matplotlib import colormaps  # slow to import

    return np.array(colormaps["viridis"](np.arange(256), bytes=True))
