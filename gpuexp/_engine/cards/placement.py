"""Fills a flat scene's dynamic buffers, culls against the screen's tiles, and follows edits.

Everything is rasterised on the screen's own pixel grid, so a group is never resampled, and
moving one changes no more than the corner of its region. All that is written here is a function
of the cards' present state.
"""

from array import array
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from math import ceil, cos, floor, hypot, inf, log2, radians, sin
from operator import attrgetter

import numpy as np

from ..ir.draws import concatenated_ranges
from ..ir.dynamic_buffers import DynamicBuffer
from ..ir.resources import Size
from . import display_list as names
from .card import LOOK, PLACE, TREE, Card, Style
from .display_list import RATIO_ROW, ROOT, TIME_ROW, DisplayList
from .flatten import CardSpace, Flattener, Node, Primitive
from .geometry import (
    COLLAPSED,
    NOWHERE,
    TILE,
    Affine,
    Box,
    compose,
    grown,
    intersection,
    mapped,
    overlaps,
    size_class,
    snapped,
    union,
)
from .paint import CLIP, QUAD, REACH, TEXT, collections, outline_of
from .resource_cache import ResourceCache
from .style import CLEAR

# A wider blur is drawn on a raster halved until its sigma is below this, which bounds its cost.
_WIDEST_SIGMA = 12
_GLYPH_PIXELS = (1.0, 512.0)
_GLYPH_FLOATS = 8


class _Writer:
    """Gathers a frame's writes to one dynamic buffer, and makes those that change something."""

    def __init__(self, rows: int, width: int) -> None:
        self.dynamic = DynamicBuffer(np.zeros((max(rows, 1), width), np.float32))
        self._width = width
        self._pending: dict[int, Sequence[float]] = {}

    def put(self, first_row: int, values: Sequence[float]) -> None:
        self._pending[first_row] = values

    def flush(self) -> None:
        if not self._pending:
            return
        pending, self._pending = self._pending, {}
        flat: list[float] = []
        for values in pending.values():
            flat += values
        counts = np.array([*map(len, pending.values())]) // self._width
        indices = concatenated_ranges(np.array([*pending]), counts)
        new = np.frombuffer(array("f", flat), np.float32).reshape(-1, self._width)
        changed = (self.dynamic.array.take(indices, axis=0) != new).any(axis=1)
        if changed.any():
            self.dynamic.write(indices[changed], new[changed])


class Placement:
    def __init__(
        self, flat: Flattener, resources: ResourceCache, size: Size, ratio: float, *, cull: bool
    ) -> None:
        self._flat, self.resources, self._ratio, self._cull = flat, resources, ratio, cull
        resources.expect(len(flat.nodes))
        self._primitives = _Writer(flat.primitives, 12)
        self._regions = _Writer(len(flat.scene.tasks), 4)
        self._glyphs = _Writer(flat.glyphs, _GLYPH_FLOATS)
        self._values = _Writer(flat.values, 4)
        self._resolution_rows = flat.scene.tasks["resolution"].tolist()
        self._sizes = [(0, 0)] * len(flat.scene.tasks)
        self._visible = bytearray(b"\1" * flat.primitives)
        self._published: DisplayList | None = None
        self._visit = 0

        view = (0.0, 0.0, *size)
        matrix = (ratio, 0.0, 0.0, ratio, 0.0, 0.0)
        self._screen = CardSpace(
            matrix, size[0] / ratio, size[1] / ratio, ratio, view, snapped(view, TILE)
        )
        self._values.put(RATIO_ROW, (ratio, 0, 0, 0))
        self._allocate(ROOT, (0, 0, *size), size)
        self._place(flat.root, self._screen, {}, deep=True)
        for writer in (self._primitives, self._regions, self._glyphs, self._values):
            writer.flush()

    def follow(self, edits: Mapping[Card, int]) -> bool:
        """Apply edits; or return False, if they need the scene to be built again."""
        nodes = [node for card in edits for node in self._flat.nodes.get(card, ())]
        nodes.sort(key=attrgetter("order"))
        for node in nodes:
            change, style, spare = edits[node.card], node.card._style, self._flat.spare_glyphs
            if change & TREE and node.card.children != [each.card for each in node.children]:
                return False
            reshaped = change & LOOK or node.outline.blurred != (style.blur > 0)
            if reshaped and outline_of(style, bool(node.children), spare) != node.outline:
                return False
            node.style = style
        self._visit += 1
        stale: list[tuple[int, Node]] = []
        queued: set[Node] = set()

        def enclose_later(node: Node | None) -> None:
            if node and node.enclosed and not node.outline.clips and node not in queued:
                queued.add(node)
                heappush(stale, (-node.order, node))

        for node in nodes:
            if node.visit != self._visit:
                before = node.bounds
                self._place(node, self._outer(node), edits, deep=bool(edits[node.card] & PLACE))
                if node.bounds != before:
                    enclose_later(node.parent)
        while stale:  # children before their parents
            node = heappop(stale)[1]
            before = node.bounds
            self._enclose(node, self._outer(node))
            if node.bounds != before:
                enclose_later(node.parent)
        return True

    def publish(self, time: float) -> tuple[DisplayList, dict[str, DynamicBuffer]]:
        self._values.put(TIME_ROW, (time, 0, 0, 0))
        writers = {
            names.PRIMITIVES: self._primitives,
            names.REGIONS: self._regions,
            names.GLYPHS: self._glyphs,
            names.VALUES: self._values,
        }
        for writer in writers.values():
            if self._published is None:
                # The viewport draws its old frame, with the old buffers, until the new is built.
                writer.dynamic = DynamicBuffer(writer.dynamic.array.copy())
            writer.flush()
        if self._published is None:
            sizes = np.array(self._sizes, np.int32).tobytes()
            self._published = DisplayList(self._flat.scene, sizes, bytes(self._visible))
        dynamic_buffers = {name: writer.dynamic for name, writer in writers.items()}
        return self._published, dynamic_buffers | {names.TEXTURES: self.resources.textures.dynamic}

    def _outer(self, node: Node) -> CardSpace:
        return (node.parent and node.parent.inner) or self._screen

    def _place(
        self, node: Node, outer: CardSpace, edits: Mapping[Card, int], *, deep: bool
    ) -> None:
        node.visit = self._visit
        style = node.style
        matrix, width, height, zoom = _locate(style, outer)
        view, tiles = outer.view, outer.tiles
        if node.outline.blurred:
            a, b, c, d, x, y = matrix
            across, down = style.blur * hypot(a, c), style.blur * hypot(b, d)
            node.shrink = k = 2.0 ** -ceil(
                log2(max(across / _WIDEST_SIGMA, down / _WIDEST_SIGMA, 1))
            )
            node.sigma = across * k, down * k
            matrix, zoom = (a * k, b * k, c * k, d * k, x * k, y * k), zoom * k
            reach = REACH * _WIDEST_SIGMA + 1
            view, tiles = snapped(grown(view, reach, reach, k)), grown(tiles, reach, reach, k)
        space = CardSpace(matrix, width, height, zoom, view, tiles)
        if node.parts:
            space = self._draw(node, space, bool(edits.get(node.card, 0) & LOOK))
        node.inner = space
        if deep:
            for child in node.children:
                self._place(child, space, edits, deep=True)
        if node.enclosed:
            self._enclose(node, outer)

    def _draw(self, node: Node, space: CardSpace, edited: bool) -> CardSpace:
        """Write a card's own primitives. Returns the space of its children."""
        style, matrix = node.style, space.matrix
        stretch = hypot(matrix[0], matrix[1]), hypot(matrix[2], matrix[3])
        pixels = _glyph_pixels(style, space, max(stretch)) if style.text is not None else 0.0
        painted = space.width, space.height, stretch, pixels
        if edited or painted != node.painted:
            node.painted = painted
            self._paint(node, space, stretch, pixels)
        bounds = []
        for part, box in node.boxes:
            own = _text_matrix(matrix, style.font_size / pixels) if part.kind is TEXT else matrix
            self._move(part, own, style.fill if part.kind is QUAD else CLEAR)  # type: ignore[arg-type]
            if part.kind is CLIP:
                self._fit([node.clip_task], mapped(matrix, box, any_turn=True), space.view)
                tiles = intersection(space.tiles, snapped(mapped(matrix, box), TILE))
                space = space._replace(tiles=tiles)
            elif part.kind is TEXT and node.outline.clips:
                self._show(part, mapped(own, box), space.tiles)
                continue
            else:
                # An empty text is as visible as its card, so that it can come and go.
                seen = mapped(own, box) if box is not NOWHERE else mapped(matrix, (0, 0, 0, 0))
                self._show(part, seen, space.tiles)
            if node.enclosed:
                bounds.append(mapped(own, box, any_turn=True))
        node.own_bounds = union(bounds) if bounds else NOWHERE
        return space

    def _paint(
        self, node: Node, space: CardSpace, stretch: tuple[float, float], pixels: float
    ) -> None:
        style, size = node.style, (space.width, space.height)
        alpha = 1.0 if node.group else style.opacity
        drawn = size[0] * stretch[0], size[1] * stretch[1]
        made = collections(style, node.outline, size, drawn, self.resources)
        common = alpha, 0.0, 0.0, 0.0, size[0], size[1], 0.0, 0.0
        node.boxes = []
        for index, (collection, box) in enumerate(made):
            part = node.parts[index]
            self._values.put(part.values, common + collection)
            if part.kind is TEXT:
                glyphs, box = self.resources.text(style, *size, pixels)
                room = part.instances * _GLYPH_FLOATS
                self._glyphs.put(part.first_glyph, glyphs[:room] + [0] * (room - len(glyphs)))
                box = box if glyphs else NOWHERE
            node.boxes.append((part, box))

    def _enclose(self, node: Node, outer: CardSpace) -> None:
        """Find a card's bounds and, if it is a group, fit its tasks around them."""
        inside = () if node.outline.clips else (child.bounds for child in node.children)
        style, space, own = node.style, node.inner, node.own_bounds
        assert space
        if style.width and style.height:  # room for text and children to change inside it
            box = (0, 0, style.width, style.height)
            own = union((own, mapped(space.matrix, box, any_turn=True)))
        node.bounds = bounds = union((own, *inside))
        if not node.group:
            return
        # Edges are soft, and a shadow's or a glyph's by up to a pixel.
        bounds = grown(bounds, 1 + REACH * node.sigma[0], 1 + REACH * node.sigma[1])
        left, top, width, height = self._fit(node.group_tasks, bounds, space.view)
        for blur, step in zip(node.blurs, ((0, 1), (1, 0)), strict=False):
            self._move(blur, (1, 0, 0, 1, left, top))
            sigma = node.sigma[step[1]]
            self._values.put(blur.values, (1, 0, 0, 0, width, height, 0, 0, *step, sigma, 0))
        k = 1 / node.shrink
        self._move(node.group, (k, 0, 0, k, left * k, top * k))
        self._values.put(node.group.values, (style.opacity, 0, 0, 0, width, height, 0, 0))
        node.bounds = grown(bounds, 0, 0, k)
        self._show(node.group, node.bounds, outer.tiles)

    def _fit(self, tasks: list[int], bounds: Box, view: Box) -> Box:
        """Give tasks the part of `bounds` that is in view, in targets that ignore where it is."""
        seen = snapped(intersection(bounds, view))
        region = (
            (0.0,) * 4 if seen is NOWHERE else (*seen[:2], seen[2] - seen[0], seen[3] - seen[1])
        )
        width, height = int(view[2] - view[0]), int(view[3] - view[1])
        size = (
            min(size_class(min(bounds[2] - bounds[0], width)), width),
            min(size_class(min(bounds[3] - bounds[1], height)), height),
        )
        region = (region[0], region[1], min(region[2], size[0]), min(region[3], size[1]))
        for task in tasks:
            self._allocate(task, region, size)
        return region

    def _allocate(self, task: int, region: Box, size: Size) -> None:
        self._regions.put(task, region)
        if size != self._sizes[task]:
            self._sizes[task], self._published = size, None
            self._values.put(self._resolution_rows[task], (*size, 0, 0))

    def _move(self, part: Primitive, matrix: Affine, color: Sequence[float] = CLEAR) -> None:
        a, b, c, d, x, y = matrix
        r = self._ratio  # the shader multiplies by its pixel ratio uniform
        self._primitives.put(part.row, (a / r, b / r, c / r, d / r, x, y, 0.0, 0.0, *color))

    def _show(self, part: Primitive, bounds: Box, tiles: Box) -> None:
        visible = not self._cull or overlaps(bounds, tiles)
        if visible != self._visible[part.row]:
            self._visible[part.row], self._published = visible, None


def _locate(style: Style, outer: CardSpace) -> tuple[Affine, float, float, float]:
    """A card's matrix, size and zoom."""
    width = outer.width if style.width is None else style.width
    height = outer.height if style.height is None else style.height
    fit = 1.0
    if style.fit and (width or height):
        fit = min(outer.width / width if width else inf, outer.height / height if height else inf)
    x = style.x + style.anchor[0] * (outer.width - width * fit)
    y = style.y + style.anchor[1] * (outer.height - height * fit)
    a, b, c, d, left, top = outer.matrix
    matrix = a * fit, b * fit, c * fit, d * fit, a * x + c * y + left, b * x + d * y + top
    if style.rotation or style.transform or style.scale != (1.0, 1.0):
        (sx, sy), angle = style.scale, radians(style.rotation % 360)
        u, v = cos(angle), sin(angle)
        matrix = compose(matrix, (1.0, 0.0, 0.0, 1.0, width / 2, height / 2))
        if style.transform:
            matrix = compose(matrix, style.transform)
        matrix = compose(matrix, (u * sx, v * sx, -v * sy, u * sy, 0.0, 0.0))
        matrix = compose(matrix, (1.0, 0.0, 0.0, 1.0, -width / 2, -height / 2))
    # Nested scales can pass what float32 holds. Such a card is left out.
    if not hypot(*matrix) < 1e12:
        matrix = COLLAPSED
    return matrix, width, height, outer.zoom * fit


def _glyph_pixels(style: Style, space: CardSpace, stretch: float) -> float:
    """Pixels to the em. Under a transform it rises in steps, so that a zoom reuses glyphs."""
    if not 1e-9 < space.zoom < 1e9 or stretch < 1e-9:
        return _GLYPH_PIXELS[0]
    turned = bool(space.matrix[1] or space.matrix[2])  # resampled, so it needs finer glyphs
    steps = ceil(2 * log2(stretch / space.zoom) - 1e-6) + turned
    pixels: float = style.font_size * space.zoom * 2 ** (steps / 2)
    return min(max(pixels, _GLYPH_PIXELS[0]), _GLYPH_PIXELS[1])


def _text_matrix(matrix: Affine, texel: float) -> Affine:
    """From a text's raster. Where its texels are the size of pixels, they land on them."""
    a, b, c, d, x, y = matrix
    if not b and not c and abs(a * texel - 1) < 1e-6 and abs(d * texel - 1) < 1e-6:
        return 1.0, 0.0, 0.0, 1.0, floor(x + 0.5), floor(y + 0.5)
    return a * texel, b * texel, c * texel, d * texel, x, y
