"""`Card`: a node of a 2D scene, which tells its watchers when it is edited."""

import os
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from math import inf
from typing import Any
from weakref import ref

import numpy as np

from ..._errors import ArgumentError, LimitError, check_choice, check_number
from .geometry import Affine
from .limits import MAX_BLUR, MAX_FONT_SIZE, MAX_LENGTH, MAX_SCALE, MAX_SHADOWS, MAX_TEXT_LENGTH
from .style import (
    Border,
    BoxShadow,
    Color,
    Gradient,
    Picture,
    check_color,
    check_fill,
    check_length,
    check_offset,
    frozen,
    is_sequence,
    one_or_each,
)
from .text import DEFAULT_FONT, find_font

# What an edit changes: the card's own look, where it and all below it are, or the tree.
LOOK, PLACE, TREE = 1, 2, 4

Check = Callable[[str, Any], Any]
Attribute = tuple[Check, int, float, float]

ALIGNMENTS = {"left": 0.0, "center": 0.5, "right": 1.0}
VERTICAL_ALIGNMENTS = {"top": 0.0, "middle": 0.5, "bottom": 1.0}


class Edits(dict["Card", int]):
    """The cards edited since a watcher last looked, with what changed in each."""


class Style:
    """A card's attributes, checked and in the form that drawing needs."""

    held = False  # by a snapshot, so that an edit must go to a copy
    x: float
    y: float
    width: float | None
    height: float | None
    fill: Color | Gradient | Picture | None
    radius: tuple[float, ...]
    border: Border | None
    shadow: tuple[BoxShadow, ...]
    text: str | None
    text_color: Color
    font: str
    font_size: float
    bold: bool
    align: float
    valign: float
    opacity: float
    blur: float
    clip: bool
    rotation: float
    scale: tuple[float, ...]
    transform: Affine | None
    anchor: tuple[float, ...]
    fit: bool


class Children(list["Card"]):
    """A list whose changes count as edits of the card that has it."""

    def __init__(self, cards: Iterable["Card"], owner: "Card") -> None:
        super().__init__(cards)
        self._owner = ref(owner)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _reporting(name: str) -> Callable[..., Any]:
    def method(self: Children, *args: Any, **keywords: Any) -> Any:
        if owner := self._owner():
            owner._report(TREE)
        return getattr(list, name)(self, *args, **keywords)

    return method


for _name in (
    *("append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort"),
    *("__delitem__", "__iadd__", "__imul__", "__setitem__"),
):
    setattr(Children, _name, _reporting(_name))


class Card:
    """A rectangle of a 2D interface, which is drawn under its children.

    Lengths are in logical pixels. A colour is a name, "#rrggbb", "#rrggbbaa", or three or four
    numbers from 0 to 1. Every argument is also an attribute, and an edit shows at the next draw.
    `opacity`, `blur` and the transforms act on the card and its children as one.

    Args:
        x: The distance from the parent's left edge.
        y: The distance from the parent's top edge.
        width: By default it is the parent's. The root's parent is the view.
        height: By default it is the parent's.
        fill: A colour, a `Gradient`, or an image that is stretched to the card. An image is an
            array, a PIL image or a `Path`.
        radius: One corner radius, or four clockwise from the top left.
        border: A `Border`.
        shadow: A `BoxShadow`, or a list of up to 16 with the topmost first.
        text: Text, which wraps between words at the card's width.
        text_color: The colour of the text.
        font: The name of an installed family, or a font file. By default it is Noto Sans.
        font_size: The size of the text, up to 2,048.
        bold: Whether the outlines are thickened. For a true bold face, give its file as `font`.
        align: "left", "center" or "right".
        valign: "top", "middle" or "bottom".
        opacity: From 0 to 1.
        blur: The sigma of a Gaussian blur, up to 256.
        clip: Whether the text and the children are cut to the inside of the border.
        rotation: In degrees, clockwise about the card's centre.
        scale: A factor, or one for each axis. It is applied before `rotation`.
        transform: A 2x3 or 3x3 affine matrix, which is applied after `rotation`.
        anchor: Where it sits in its parent before `x` and `y` move it. (1, 1) is the bottom right.
        fit: Whether it is scaled to the largest size that its parent holds.
        children: Cards, which are painted in order.

    Example:
        label = gx.Card(12, 8, text="Now playing", bold=True)
        scene = gx.Scene(gx.Card(16, 16, 200, 64, fill="#246", radius=12, children=[label]))
    """

    _style: Style
    _watchers: list["ref[Edits]"]

    def __init__(
        self,
        x: float = 0.0,
        y: float = 0.0,
        width: float | None = None,
        height: float | None = None,
        *,
        fill: Any = None,
        radius: float | Sequence[float] = 0.0,
        border: Border | None = None,
        shadow: BoxShadow | Sequence[BoxShadow] | None = None,
        text: str | None = None,
        text_color: Any = "#fff",
        font: str | os.PathLike[str] | None = None,
        font_size: float = 16.0,
        bold: bool = False,
        align: str = "left",
        valign: str = "top",
        opacity: float = 1.0,
        blur: float = 0.0,
        clip: bool = False,
        rotation: float = 0.0,
        scale: float | tuple[float, float] = 1.0,
        transform: Any = None,
        anchor: tuple[float, float] = (0.0, 0.0),
        fit: bool = False,
        children: Iterable["Card"] = (),
    ) -> None:
        vars(self).update(_style=Style(), _watchers=[])
        self.x, self.y, self.width, self.height = x, y, width, height
        self.fill, self.radius, self.border, self.shadow = fill, radius, border, shadow
        self.text, self.text_color, self.font, self.font_size = text, text_color, font, font_size
        self.bold, self.align, self.valign = bold, align, valign
        self.opacity, self.blur, self.clip = opacity, blur, clip
        self.rotation, self.scale, self.transform = rotation, scale, transform
        self.anchor, self.fit = anchor, fit
        self.children: list[Card] = children  # type: ignore[assignment]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _ATTRIBUTES:
            if name == "children":
                return self._adopt(value)
            valid = ", ".join((*_ATTRIBUTES, "children"))
            raise ArgumentError(f"a Card has no attribute {name!r}; it has: {valid}")
        check, change, low, high = _ATTRIBUTES[name]
        own, style = self.__dict__, self._style
        if type(value) is float and low <= value <= high:
            own[name] = checked = value
        elif type(checked := check(name, value)) is Picture:
            own[name] = checked.pixels
        else:
            own[name] = value if checked is value else frozen(value)
        if getattr(style, name, ...) != checked:
            if style.held:
                own["_style"] = style = copy(style)
                style.held = False
            setattr(style, name, checked)
            self._report(change)
        return None

    def _adopt(self, children: Any) -> None:
        old = vars(self).get("children")
        if children is old and old is not None:
            return
        cards = list(children) if isinstance(children, Iterable) else [None]
        if not all(isinstance(card, Card) for card in cards):
            raise ArgumentError(f"children must be a list of gpuexp.Card; got {children!r}")
        vars(self)["children"] = Children(cards, self)  # type: ignore[arg-type]
        if cards != old:
            self._report(TREE)

    def _report(self, change: int) -> None:
        for watcher in self._watchers:
            if (edits := watcher()) is not None:
                edits[self] = edits.get(self, 0) | change

    def _hold(self, edits: Edits) -> Style:
        """The style, which will stay as it is. Changes to the card go to `edits`."""
        others = [each for each in self._watchers if each() is not None and each() is not edits]
        self._watchers[:] = (*others, ref(edits))
        self._style.held = True
        return self._style

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_ATTRIBUTES, "children")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Card.__init__(self, **state)

    def __repr__(self) -> str:
        text = "" if self.text is None else f" {self.text[:40]!r}"
        box = f"{self.x}, {self.y}, {self.width}, {self.height}"
        return f"<gpuexp.Card({box}){text} with {len(self.children)} children>"


def _optional(check: Check, default: Any = None) -> Check:
    return lambda name, value: default if value is None else check(name, value)


def _several(count: int, check: Callable[[str, Any], float]) -> Check:
    return lambda name, value: one_or_each(name, value, count, check)


def _between(low: float, high: float) -> Callable[[str, Any], float]:
    return lambda name, value: check_number(name, value, low, high)


def _among(choices: dict[str, float]) -> Callable[[str, Any], float]:
    return lambda name, value: choices[check_choice(name, value, choices)]


def _flag(name: str, value: Any) -> bool:
    return check_choice(name, bool(value) if isinstance(value, np.bool_) else value, (False, True))


def _border(name: str, value: Any) -> Border:
    if not isinstance(value, Border):
        raise ArgumentError(f"{name} must be a gpuexp.Border or None; got {value!r}")
    return value


def _shadows(name: str, value: Any) -> tuple[BoxShadow, ...]:
    shadows = tuple(value) if is_sequence(value) else (value,)
    if len(shadows) > MAX_SHADOWS or not all(isinstance(each, BoxShadow) for each in shadows):
        raise ArgumentError(
            f"{name} must be a gpuexp.BoxShadow, a list of up to {MAX_SHADOWS}, or None; "
            f"got {value!r}"
        )
    return shadows


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise ArgumentError(f"{name} must be a string or None; got {value!r}")
    if len(value) > MAX_TEXT_LENGTH:
        raise LimitError(f"a text has {len(value):,} characters; the limit is {MAX_TEXT_LENGTH:,}")
    return value


def _matrix(name: str, value: Any) -> Affine:
    rows: Any = frozen(value) if is_sequence(value) else ()
    if rows[2:] == ((0, 0, 1),):
        rows = rows[:2]
    if len(rows) != 2 or not all(is_sequence(row) and len(row) == 3 for row in rows):
        raise ArgumentError(f"{name} must be an affine matrix, 2x3 or 3x3, or None; got {value!r}")
    a, c, x, b, d, y = (check_offset(f"each entry of {name}", each) for each in rows[0] + rows[1])
    return a, b, c, d, x, y


def _attribute(check: Check, change: int = LOOK, low: float = inf, high: float = -inf) -> Attribute:
    """An animation sets thousands of floats a second. Those in the range need no other check."""
    return check, change, low, high


def _number(low: float, high: float, change: int = LOOK) -> Attribute:
    return _attribute(_between(low, high), change, low, high)


_ATTRIBUTES = {
    "x": _number(-MAX_LENGTH, MAX_LENGTH, PLACE),
    "y": _number(-MAX_LENGTH, MAX_LENGTH, PLACE),
    "width": _attribute(_optional(check_length), PLACE, 0, MAX_LENGTH),
    "height": _attribute(_optional(check_length), PLACE, 0, MAX_LENGTH),
    "fill": _attribute(check_fill),
    "radius": _attribute(_several(4, check_length)),
    "border": _attribute(_optional(_border)),
    "shadow": _attribute(_optional(_shadows, ())),
    "text": _attribute(_optional(_text)),
    "text_color": _attribute(check_color),
    "font": _attribute(_optional(find_font, DEFAULT_FONT)),
    "font_size": _number(0, MAX_FONT_SIZE),
    "bold": _attribute(_flag),
    "align": _attribute(_among(ALIGNMENTS)),
    "valign": _attribute(_among(VERTICAL_ALIGNMENTS)),
    "opacity": _number(0, 1),
    "blur": _number(0, MAX_BLUR, PLACE),
    "clip": _attribute(_flag),
    "rotation": _attribute(check_number, PLACE),
    "scale": _attribute(_several(2, _between(-MAX_SCALE, MAX_SCALE)), PLACE),
    "transform": _attribute(_optional(_matrix), PLACE),
    "anchor": _attribute(_several(2, _between(0, 1)), PLACE),
    "fit": _attribute(_flag, PLACE),
}
