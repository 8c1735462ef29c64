"""Packs rectangles into a larger one, in rows."""

from dataclasses import dataclass

from ..ir.resources import Size


@dataclass
class _Shelf:
    top: int
    height: int
    used: int = 0


class Shelves:
    """Tightest when the tallest come first. `width` and `height` may be raised at any time."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.bottom = 0
        self._shelves: list[_Shelf] = []

    def place(self, size: Size) -> tuple[int, int] | None:
        """The corner of a free place, or None if there is none."""
        width, height = size
        shelf = min(
            (s for s in self._shelves if s.height >= height and s.used + width <= self.width),
            key=lambda each: each.height,
            default=None,
        )
        can_open = width <= self.width and self.bottom + height <= self.height
        if can_open and (shelf is None or shelf.height > 2 * height):
            shelf = _Shelf(self.bottom, height)
            self._shelves.append(shelf)
            self.bottom += height
        if shelf is None:
            return None
        shelf.used += width
        return shelf.used - width, shelf.top
