"""Mipmaps, made once on the CPU so that every arm samples the very same texels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from .color import to_linear, to_srgb

_LINEAR_OF_BYTE = (to_linear(np.arange(256) / 255) * 255).astype(np.float32)


def mip_chain(pixels: NDArray[Any], *, srgb: bool) -> tuple[NDArray[Any], ...]:
    """All levels down to 1x1, box-filtered; in linear light if `srgb`."""
    if pixels.dtype == np.uint8 and not srgb:
        # As RGBA, Pillow would weight the colours by alpha, and lose those of clear texels.
        whole = PIL.Image.frombytes("CMYK", pixels.shape[1::-1], pixels.tobytes())
        return pixels, *_halvings(whole)
    planes = (
        _LINEAR_OF_BYTE[plane] if srgb and channel < 3 else plane.astype(np.float32)
        for channel, plane in enumerate(np.moveaxis(pixels, -1, 0))
    )
    levels = [pixels]
    for channels in zip(*(_halvings(PIL.Image.fromarray(plane)) for plane in planes), strict=True):
        level = np.stack(channels, axis=-1)
        if srgb:
            level[..., :3] = to_srgb(level[..., :3] / 255) * 255
        levels.append((level.round() if srgb else level).astype(pixels.dtype))
    return tuple(levels)


def _halvings(image: PIL.Image.Image) -> Iterator[NDArray[Any]]:
    while max(image.size) > 1:
        if image.width % 2 or image.height % 2:
            size = max(image.width // 2, 1), max(image.height // 2, 1)
            image = image.resize(size, PIL.Image.Resampling.BOX)
        else:
            image = image.reduce(2)  # the same, several times faster
        yield np.asarray(image)
