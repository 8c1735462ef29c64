"""Built-in scenes."""

from ._cards import cards
from ._city import city
from ._drive import drive
from ._forest import forest
from ._panels import panels

__all__ = ["cards", "city", "drive", "forest", "panels"]
