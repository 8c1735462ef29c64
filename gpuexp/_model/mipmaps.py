"""Mipmaps, made once on the CPU so that every arm samples the very same texels."""

from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from .color import to_linear, to_srgb

_LINEAR_OF_BYTE = to_linear(np.arange(256) / 255) * 255


def mip_chain(pixels: NDArray[Any], *, srgb: bool) -> tuple[NDArray[Any], ...]:
    """All levels down to 1x1, box-filtered in linear light."""
    planes = [
        PIL.Image.fromarray(
            _LINEAR_OF_BYTE[plane] if srgb and channel < 3 else plane.astype(np.float32)
        )
        for channel, plane in enumerate(np.moveaxis(pixels, -1, 0))
    ]
    levels = [pixels]
    while max(planes[0].size) > 1:
        size = (max(planes[0].width // 2, 1), max(planes[0].height // 2, 1))
        planes = [plane.resize(size, PIL.Image.Resampling.BOX) for plane in planes]
        level = np.stack([np.asarray(plane) for plane in planes], axis=-1)
        if srgb:
            level[..., :3] = to_srgb(level[..., :3] / 255) * 255
        levels.append((level.round() if pixels.dtype == np.uint8 else level).astype(pixels.dtype))
    return tuple(levels)
