"""A card tree as it is at one moment, which another thread can read while the cards are edited."""

from typing import NamedTuple

from ..._errors import ArgumentError, LimitError
from .card import Card, Edits, Style
from .limits import MAX_CARDS, MAX_DEPTH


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
