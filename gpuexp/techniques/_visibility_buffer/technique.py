"""`VisibilityBuffer`."""

from dataclasses import dataclass
from functools import partial

from ...graph import Frame
from .resolve import tiled_kernels, with_deferred_materials


@dataclass(frozen=True)
class VisibilityBuffer:
    """Rasterises only depth and each pixel's triangle, and evaluates materials in compute.

    Each pixel's material is then evaluated once, however many surfaces lie behind it.

    Example:
        arms = {"plain": [gx.Batching()], "ids": [gx.Batching(), gx.VisibilityBuffer()]}
        gx.compare(gx.scenes.city(), arms, metric="gbuffer")
    """

    def apply(self, frame: Frame) -> Frame:
        return with_deferred_materials(frame, partial(tiled_kernels, frame))
