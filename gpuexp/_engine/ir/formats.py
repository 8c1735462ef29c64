"""Texture formats, and the NumPy arrays that hold their texels."""

import re
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KINDS = {"unorm": "u", "snorm": "i", "uint": "u", "sint": "i", "float": "f"}


class Format(Enum):
    R8 = "r8unorm"
    RG8 = "rg8unorm"
    RGBA8 = "rgba8unorm"
    RGBA8_SRGB = "rgba8unorm-srgb"
    RGBA8_SNORM = "rgba8snorm"
    R8U = "r8uint"
    RGBA8U = "rgba8uint"
    R16U = "r16uint"
    RG16U = "rg16uint"
    RGBA16U = "rgba16uint"
    R16F = "r16float"
    RG16F = "rg16float"
    RGBA16F = "rgba16float"
    R32F = "r32float"
    RG32F = "rg32float"
    RGBA32F = "rgba32float"
    R32U = "r32uint"
    RG32U = "rg32uint"
    RGBA32U = "rgba32uint"
    R32I = "r32sint"
    RG32I = "rg32sint"
    RGBA32I = "rgba32sint"
    RGB10A2 = "rgb10a2unorm"
    RG11B10F = "rg11b10ufloat"
    DEPTH = "depth32float"

    @cached_property
    def _parts(self) -> tuple[str, str, str]:
        """Its channels, their bits and their kind. A packed one is one word."""
        found = re.match(r"(r|rg|rgba|depth)(8|16|32)([a-z]+)", self.value)
        return (found[1], found[2], found[3]) if found else ("r", "32", "packed")

    @property
    def is_packed(self) -> bool:
        return self._parts[2] == "packed"

    @property
    def is_normalized(self) -> bool:
        return self._parts[2].endswith("norm")

    @property
    def channels(self) -> int:
        return 1 if self is Format.DEPTH else len(self._parts[0])

    @property
    def components(self) -> int:
        """As a shader sees them."""
        return {Format.RGB10A2: 4, Format.RG11B10F: 3}.get(self, self.channels)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{_KINDS.get(self._parts[2], 'u')}{int(self._parts[1]) // 8}")

    @property
    def texel_bytes(self) -> int:
        return self.channels * self.dtype.itemsize

    @property
    def texel(self) -> str:
        """What a shader samples from it."""
        kinds = {"uint": "u32", "sint": "i32"}
        return "depth" if self is Format.DEPTH else kinds.get(self._parts[2], "f32")

    def unpacked(self, texels: NDArray[Any]) -> NDArray[Any]:
        """A packed format's words as floats, a channel each."""
        if self is Format.RGB10A2:
            largest = np.array([1023, 1023, 1023, 3], np.uint32)
            fields = texels >> np.array([0, 10, 20, 30], np.uint32) & largest
            return np.asarray(fields / largest, np.float32)
        if self is Format.RG11B10F:  # Half floats that lack the sign and the lowest bits.
            fields = texels >> np.array([0, 11, 22]) & np.array([2047, 2047, 1023])
            halves = (fields << np.array([4, 4, 5])).astype(np.uint16).view(np.float16)
            return np.asarray(halves, np.float32)
        return texels
