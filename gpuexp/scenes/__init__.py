"""Built-in scenes."""

from ._cards.panels import panels
from ._cards.scene import cards
from ._city.scene import city
from ._drive.scene import drive
from ._forest.scene import forest
from ._triangles.scene import triangles

__all__ = ["cards", "city", "drive", "forest", "panels", "triangles"]
