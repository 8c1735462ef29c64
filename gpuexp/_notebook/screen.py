"""How many pixels to draw for a canvas."""

import math
from dataclasses import dataclass

from .._engine.ir.resources import Size
from .._report.text.wording import TIMES

_MAX_PIXELS = 5120 * 2880  # a frame's targets take about 60 bytes a pixel
_DRAFT_MS = 40
_COARSEST = 4


@dataclass(frozen=True)
class Screen:
    """A canvas: its size in CSS pixels, the physical pixels drawn, and why those may be fewer."""

    logical: tuple[float, float]
    size: Size
    note: str = ""

    @classmethod
    def fitting(cls, logical: tuple[float, float], wanted: Size, longest_side: int) -> "Screen":
        share = min(longest_side / max(wanted), math.sqrt(_MAX_PIXELS / math.prod(wanted)))
        if share >= 1:
            return cls(logical, wanted)
        width, height = (max(int(side * share), 1) for side in wanted)
        note = (
            f"{as_text(wanted)} pixels is more than the viewport can draw on this "
            f"device, so the size is clamped to {as_text((width, height))}."
        )
        return cls(logical, (width, height), note)

    def pixel_ratio(self, size: Size) -> float:
        """The one that keeps the logical size when drawing at `size`."""
        return min(max(round(size[0] / self.logical[0], 4), 1 / 64), 64)

    def reduced(self, divisor: int) -> Size:
        return max(round(self.size[0] / divisor), 1), max(round(self.size[1] / divisor), 1)


def as_text(size: Size) -> str:
    return f"{size[0]} {TIMES} {size[1]}"


def draft_divisor(pixel_ms: float) -> int:
    """By how much to divide each side, for a picture whose pixels cost this much at full size."""
    return min(max(math.ceil(math.sqrt(max(pixel_ms, 0) / _DRAFT_MS)), 1), _COARSEST)
