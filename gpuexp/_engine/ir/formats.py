"""Texture formats, and the NumPy arrays that hold their texels."""

import re
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KINDS = {"unorm": "u", "snorm": "i", "uint": "u", "sint": "i", "float": "f"}
_ASTC_BLOCKS = "4x4 5x4 5x5 6x5 6x6 8x5 8x6 8x8 10x5 10x6 10x8 10x10 12x10 12x12"
_COLORS = (
    *(f"bc{number}-rgba-" for number in "1237"),
    *(f"etc2-{channels}" for channels in ("rgb8", "rgb8a1", "rgba8")),
    *(f"astc-{block}-" for block in _ASTC_BLOCKS.split()),
)
_COMPRESSED = (
    *(start + end for start in _COLORS for end in ("unorm", "unorm-srgb")),
    *(a + b for a in ("bc4-r-", "bc5-rg-", "eac-r11", "eac-rg11") for b in ("unorm", "snorm")),
    *("bc6h-rgb-ufloat", "bc6h-rgb-float"),
)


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
    DEPTH16 = "depth16unorm"
    DEPTH24 = "depth24plus"
    DEPTH24_STENCIL = "depth24plus-stencil8"
    DEPTH32_STENCIL = "depth32float-stencil8"
    STENCIL = "stencil8"
    _ignore_ = "each"
    for each in _COMPRESSED:
        vars()[each] = each

    @cached_property
    def _parts(self) -> tuple[str, str, str]:
        """The channels, bits and kind of the texels that are read back. A packed one is a word."""
        if self.has_depth or self.is_compressed:
            channels = re.search(r"-(r|rg|rgb|rgba)(-|8[su]|11)", self.value)
            return "r" if self.has_depth else channels[1] if channels else "rgba", "32", "float"
        found = re.match(r"(r|rg|rgba)(8|16|32)([a-z]+)", self.value.replace("stencil8", "r8uint"))
        return (found[1], found[2], found[3]) if found else ("r", "32", "packed")

    @property
    def has_depth(self) -> bool:
        return str(self.value).startswith("depth")

    @property
    def has_stencil(self) -> bool:
        return str(self.value).endswith("stencil8")

    @property
    def is_depth_or_stencil(self) -> bool:
        return self.has_depth or self.has_stencil

    @property
    def is_compressed(self) -> bool:
        return self.value in _COMPRESSED

    @property
    def is_packed(self) -> bool:
        return self._parts[2] == "packed"

    @property
    def is_normalized(self) -> bool:
        return self._parts[2].endswith("norm")

    @property
    def channels(self) -> int:
        return len(self._parts[0])

    @property
    def components(self) -> int:
        """The number of channels that a shader sees."""
        return {Format.RGB10A2: 4, Format.RG11B10F: 3}.get(self, self.channels)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{_KINDS.get(self._parts[2], 'u')}{int(self._parts[1]) // 8}")

    @cached_property
    def block(self) -> tuple[int, int]:
        """The width and height of the texels that are stored together."""
        if found := re.match(r"astc-(\d+)x(\d+)", self.value):
            return int(found[1]), int(found[2])
        return (4, 4) if self.is_compressed else (1, 1)

    @cached_property
    def block_bytes(self) -> int:
        """The size of one block, which is one texel unless the format is compressed."""
        if self.is_compressed:
            return 8 if self.value.startswith(("bc1", "bc4", "etc2-rgb8", "eac-r11")) else 16
        sizes = {Format.DEPTH16: 2, Format.DEPTH32_STENCIL: 5}
        return sizes.get(self, self.channels * self.dtype.itemsize)

    @property
    def feature(self) -> str | None:
        """The WebGPU feature that a device needs for it."""
        if family := self.is_compressed and re.match("bc|etc2|astc|eac", self.value):
            return f"texture-compression-{family[0].replace('eac', 'etc2')}"
        return self.value if self is Format.DEPTH32_STENCIL else None

    @property
    def texel(self) -> str:
        """What a shader samples from it."""
        kinds = {"uint": "u32", "sint": "i32"}
        return "depth" if self.has_depth else kinds.get(self._parts[2], "f32")

    def is_read_as(self, texel: str) -> bool:
        """Whether a shader may declare it so. Depth can be f32 too, and stencil is u32."""
        others = ("f32",) * self.has_depth + ("u32",) * self.has_stencil
        return texel in (self.texel, *others)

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
