"""What one card draws: which primitives, and the collection of uniforms for each.

`wgsl/cards/vertex.wgsl` reads the collections in the order in which they are listed here.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..shaderlib.layouts import CardKind
from .card import Style
from .geometry import Box
from .resource_cache import ResourceCache
from .style import CLEAR, Border, BoxShadow, Gradient, Picture

REACH = 3  # sigmas, past which a Gaussian adds under one level of 255

# Looking a member up on its enum costs a third of a microsecond, many times for each edit.
QUAD, BOX, IMAGE, GRADIENT = CardKind.QUAD, CardKind.BOX, CardKind.IMAGE, CardKind.GRADIENT
SHADOW, TEXT, CLIP = CardKind.SHADOW, CardKind.TEXT, CardKind.CLIP

_NO_BORDER = Border(0, CLEAR)
_BOX_ROWS, _SHADOW_ROWS, _CLIP_ROWS = 7, 5, 2


class Outline(NamedTuple):
    """What scene building needs of a card. An edit that keeps it only writes dynamic buffers."""

    parts: tuple[tuple[CardKind, int, int], ...]  # kind, rows of its collection, room for glyphs
    grouped: bool
    blurred: bool
    clips: bool


def outline_of(style: Style, has_children: bool, spare_glyphs: int) -> Outline:
    insets = sum(each.inset for each in style.shadow) if style.shadow else 0
    parts = [(SHADOW, _SHADOW_ROWS, 0)] * (len(style.shadow) - insets)
    if isinstance(style.fill, Gradient):
        parts.append((GRADIENT, _BOX_ROWS - 1 + len(style.fill._values) // 4, 0))
    elif isinstance(style.fill, Picture):
        parts.append((IMAGE, _BOX_ROWS, 0))
    elif style.border or (style.fill and any(style.radius)):
        parts.append((BOX, _BOX_ROWS, 0))
    elif style.fill:
        parts.append((QUAD, 0, 0))
    parts += [(SHADOW, _SHADOW_ROWS, 0)] * insets
    # One primitive can fade by its own alpha; several must first be drawn together.
    layered = has_children or len(parts) + (style.text is not None) > 1
    if style.clip:
        parts.append((CLIP, _CLIP_ROWS, 0))
    if style.text is not None:
        # Shaping can split a character that is not ASCII into several glyphs.
        most = len(style.text) * (1 if style.text.isascii() else 3)
        parts.append((TEXT, 1, max(spare_glyphs, 1 << (most - 1).bit_length())))
    blurred = style.blur > 0
    return Outline(tuple(parts), blurred or (layered and style.opacity < 1), blurred, style.clip)


def collections(
    style: Style,
    outline: Outline,
    size: tuple[float, float],
    drawn: tuple[float, float],
    resources: ResourceCache,
) -> Iterator[tuple[tuple[float, ...], Box]]:
    """For each part, its collection and the box that it can touch. `drawn` is in pixels."""
    box = 0.0, 0.0, size[0], size[1]
    border, fill = style.border or _NO_BORDER, style.fill
    shape = style.radius + border._widths
    shadows = iter(style.shadow and _painting_order(style.shadow))
    for kind, _, _ in outline.parts:
        if kind is QUAD:
            yield (), box
        elif kind is CLIP:
            yield shape, box
        elif kind is TEXT:
            yield style.text_color, box
        elif kind is SHADOW:
            shadow = next(shadows)
            edges = shape if shadow.inset else (*style.radius, *CLEAR)
            yield (*edges, *shadow._values, shadow.inset, 0, 0, 0), _shadow_box(shadow, box)
        elif isinstance(fill, Gradient):
            yield shape + border._colors + fill._values, box
        elif isinstance(fill, Picture):
            yield shape + border._colors + resources.picture(fill, *drawn), box
        else:
            yield shape + border._colors + (fill or CLEAR), box


def _painting_order(shadows: tuple[BoxShadow, ...]) -> list[BoxShadow]:
    """The first listed is on top, as in CSS."""
    return [each for inset in (False, True) for each in shadows[::-1] if each.inset == inset]


def _shadow_box(shadow: BoxShadow, box: Box) -> Box:
    if shadow.inset:
        return box
    x, y, blur, spread = shadow._values[4:]
    margin = max(spread, 0) + REACH * blur
    return x - margin, y - margin, box[2] + x + margin, box[3] + y + margin
