"""Frames as an animated picture that a browser plays in a loop."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from .._data.pictures import Pixels

# No lossy codec, since its own noise would look like flicker.
FORMATS: dict[str, dict[str, Any]] = {
    ".webp": {"format": "WEBP", "lossless": True, "quality": 10, "method": 1, "kmax": 0},
    ".apng": {"format": "PNG"},
    ".gif": {"format": "GIF"},
}


def encode(pictures: Sequence[Pixels], extension: str, fps: float) -> bytes:
    frames = [Image.fromarray(each) for each in pictures]
    if extension == ".gif":  # One palette and no dither, or still pixels would change.
        palette = Image.fromarray(np.concatenate(pictures)[::3, ::3]).quantize(256)
        frames = [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames]
    file = io.BytesIO()
    playing: dict[str, Any] = {"append_images": frames[1:], "duration": round(1000 / fps)}
    frames[0].save(file, save_all=True, loop=0, **playing, **FORMATS[extension])
    return file.getvalue()
