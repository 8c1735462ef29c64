"""The sRGB transfer function, and channels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

BRIGHTEST = 60_000  # that is stored in half floats, as in wgsl/color.wgsl


def to_linear(encoded: ArrayLike, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    value = np.asarray(encoded, dtype)
    curve = ((np.maximum(value, 0) + 0.055) / 1.055) ** 2.4
    return np.asarray(np.where(value <= 0.04045, value / 12.92, curve), dtype)


def to_srgb(linear: ArrayLike, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    value = np.asarray(linear, dtype)
    curve = 1.055 * np.maximum(value, 0) ** (1 / 2.4) - 0.055
    return np.asarray(np.where(value <= 0.0031308, value * 12.92, curve), dtype)


def full_scale(colors: NDArray[Any]) -> int:
    """The value that stands for 1 in a vertex's colour."""
    return int(np.iinfo(colors.dtype).max) if colors.dtype.kind == "u" else 1


def as_rgba(values: NDArray[Any], opaque: int = 1) -> NDArray[Any]:
    """Grey, grey and alpha, RGB or RGBA rows, as RGBA."""
    channels = values.shape[-1]
    rgba = np.full((*values.shape[:-1], 4), opaque, values.dtype)
    rgba[..., :3] = values[..., : 3 if channels >= 3 else 1]
    if channels in (2, 4):
        rgba[..., 3] = values[..., -1]
    return rgba
