"""Built-in scenes."""

from ._city import city
from ._drive import drive

__all__ = ["city", "drive"]
