"""Turns a card tree into tasks and ops, with a place in the dynamic buffers for each value."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..._errors import ArgumentError, LimitError
from ..shaderlib.layouts import CardKind
from .card import Card, Edits, Style
from .display_list import NONE, OP, ROOT, TASK, TIME_ROW, FlatScene
from .geometry import NOWHERE, Affine, Box
from .limits import MAX_CARDS, MAX_DEPTH, MAX_GLYPHS
from .paint import Outline, outline_of


class Held(NamedTuple):
    card: Card  # only to know it by
    style: Style
    children: list["Held"]


class TreeSnapshot:
    """`edits` is emptied, and from then on hears of every change to these cards."""

    def __init__(self, root: Card, edits: Edits) -> None:
        self.cards = 0
        self._edits = edits
        edits.clear()
        self.root = self._hold(root, ())

    def _hold(self, card: object, above: tuple[Card, ...]) -> Held:
        if not isinstance(card, Card):
            raise ArgumentError(f"children must be a list of gpuexp.Card; one is {card!r}")
        self.cards += 1
        if self.cards > MAX_CARDS:
            raise LimitError(f"the tree passes the limit of {MAX_CARDS:,} cards")
        if card in above:
            raise ArgumentError(f"{card!r} is among its own descendants")
        if len(above) == MAX_DEPTH:
            raise LimitError(f"the cards are nested past the limit of {MAX_DEPTH} deep")
        above = (*above, card)
        children = [self._hold(child, above) for child in card.children]
        return Held(card, card._hold(self._edits), children)


class Primitive(NamedTuple):
    """The last six fields of an op."""

    row: int
    kind: CardKind
    values: int
    collection_rows: int
    first_glyph: int
    instances: int


class CardSpace(NamedTuple):
    """What a card hands down. A raster is the screen's pixels, shrunk under a wide blur."""

    matrix: Affine  # from the card's corner to the raster
    width: float
    height: float
    zoom: float  # the part of the matrix's scale that no transform gave it
    view: Box  # all of the raster that can reach the screen
    tiles: Box  # the tiles of that which the clips leave


@dataclass(eq=False, slots=True)
class Node:
    """A card at one place in the tree."""

    card: Card
    style: Style
    outline: Outline
    parent: "Node | None"
    order: int
    enclosed: bool  # its bounds size some group's task
    children: list["Node"] = field(default_factory=list)
    parts: list[Primitive] = field(default_factory=list)  # those of `outline.parts`
    group: Primitive | None = None
    group_tasks: list[int] = field(default_factory=list)  # the content, then any blurs
    blurs: list[Primitive] = field(default_factory=list)
    clip_task: int = NONE

    # Placement fills in the rest.
    inner: CardSpace | None = None
    painted: object = None
    boxes: list[tuple[Primitive, Box]] = field(default_factory=list)
    own_bounds: Box = NOWHERE
    bounds: Box = NOWHERE
    shrink: float = 1.0
    sigma: tuple[float, float] = (0.0, 0.0)
    visit: int = 0


class Flattener:
    """`spare_glyphs` is the least room a text gets, so that editing it needs no new frame."""

    def __init__(self, root: Held, spare_glyphs: int) -> None:
        self.nodes: dict[Card, list[Node]] = {}
        self.spare_glyphs = spare_glyphs
        self.primitives, self.glyphs, self.values = 0, 0, TIME_ROW + 1
        self._count = 0
        self._tasks: list[tuple[int, int]] = []
        self._ops: list[tuple[int, ...]] = []
        self._task(CardKind.GROUP)
        self.root = self._visit(root, None, ROOT, NONE, ())
        self.scene = FlatScene(np.array(self._tasks, TASK), np.array(self._ops, OP))
        self.scene.tasks.flags.writeable = self.scene.ops.flags.writeable = False
        del self._tasks, self._ops

    def _visit(
        self, held: Held, parent: Node | None, task: int, mask: int, clips: tuple[Primitive, ...]
    ) -> Node:
        card, style, children = held
        self._count += 1
        outline = outline_of(style, bool(children), self.spare_glyphs)
        enclosed = outline.grouped or bool(parent and parent.enclosed and not parent.outline.clips)
        node = Node(card, style, outline, parent, self._count, enclosed)
        self.nodes.setdefault(card, []).append(node)
        if outline.grouped:
            task, mask, clips = self._group(node, task, mask), NONE, ()
        for kind, collection_rows, glyphs in outline.parts:
            part = self._primitive(kind, collection_rows, glyphs)
            node.parts.append(part)
            if kind is CardKind.CLIP:
                # A mask holds every clip above it in its group, so that an op needs only one.
                clips = (*clips, part)
                node.clip_task = mask = self._task(CardKind.CLIP)
                self._ops += ((mask, NONE, NONE, *each) for each in clips)
            else:
                self._ops.append((task, mask, NONE, *part))
        node.children = [self._visit(child, node, task, mask, clips) for child in children]
        return node

    def _group(self, node: Node, task: int, mask: int) -> int:
        node.group_tasks.append(self._task(CardKind.GROUP))
        for _ in range(2 if node.outline.blurred else 0):
            source = node.group_tasks[-1]
            node.group_tasks.append(self._task(CardKind.BLUR))
            node.blurs.append(self._primitive(CardKind.BLUR, 1))
            self._ops.append((node.group_tasks[-1], NONE, source, *node.blurs[-1]))
        node.group = self._primitive(CardKind.GROUP, 0)
        self._ops.append((task, mask, node.group_tasks[-1], *node.group))
        return node.group_tasks[0]

    def _task(self, kind: CardKind) -> int:
        self._tasks.append((kind, self.values))
        self.values += 1
        return len(self._tasks) - 1

    def _primitive(self, kind: CardKind, collection_rows: int, glyphs: int = 0) -> Primitive:
        made = Primitive(
            self.primitives, kind, self.values, collection_rows, self.glyphs, glyphs or 1
        )
        self.primitives += 1
        self.values += 2 + collection_rows
        self.glyphs += glyphs
        if self.glyphs > MAX_GLYPHS:
            raise LimitError(f"the cards' text passes the limit of {MAX_GLYPHS:,} glyphs")
        return made
