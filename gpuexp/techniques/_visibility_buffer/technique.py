"""`VisibilityBuffer`: lists the tiles that each bin of materials covers, and evaluates them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...graph import Buffer, Compute, Frame

_WGSL = Path(__file__).parent / "wgsl"
_TILE = 8
_HEADER_WORDS = 4  # for each bin, as in wgsl/lists.wgsl


@dataclass(frozen=True)
class VisibilityBuffer:
    """Rasterises only depth and each pixel's triangle, and evaluates materials in compute.

    Each pixel's material is then evaluated once, however many surfaces lie behind it.
    """

    def apply(self, frame: Frame) -> Frame:
        return frame.with_deferred_materials(partial(_kernels, frame))


def _kernels(frame: Frame, bins: int) -> list[Compute]:
    across, down = (-(-side // _TILE) for side in frame.size)
    words, limits = bins * (_HEADER_WORDS + across * down), frame.limits
    if 4 * words > min(limits.buffer_bytes, limits.storage_binding_bytes):
        return [Compute("gbuffer/materials", _WGSL / "unlisted.wgsl", threads=frame.size)]
    lists = Buffer("gbuffer/tiles", dtype="u4", count=words, clear=bins * _HEADER_WORDS)
    # A list's last row of groups is padded, and a software adapter pays for padding in full.
    sizes = bins, across * down, 8 if limits.software else 64
    # An array is uploaded once, where a parameter would be sent in every frame.
    bind = {"lists": lists, "sizes": Buffer("gbuffer/sizes", np.array([*sizes, 0], "u4"))}
    return [
        Compute("gbuffer/classify", _files("classify"), bind=bind, groups=(across, down)),
        Compute("gbuffer/materials", _files("materials"), bind=bind, groups=lists),
    ]


def _files(name: str) -> list[Path]:
    return [_WGSL / "lists.wgsl", _WGSL / f"{name}.wgsl"]
