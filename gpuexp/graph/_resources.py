"""What a shader variable can be bound to.

Static resources (`Data`, `Image`, `ImageArray`) compare by identity, are never changed, and are
uploaded once. `Target` and `TransientBuffer` are made and used within a frame, and go by name.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, Literal

from numpy.typing import NDArray

from .._pixels.mipmaps import mip_chain

Size = tuple[int, int]
Filter = Literal["nearest", "linear"]
Wrap = Literal["repeat", "mirror-repeat", "clamp-to-edge"]


class Format(Enum):
    R8 = "r8unorm"
    RGBA8 = "rgba8unorm"
    RGBA8_SRGB = "rgba8unorm-srgb"
    RG16F = "rg16float"
    RGBA16F = "rgba16float"
    R32U = "r32uint"
    RGBA32U = "rgba32uint"
    DEPTH = "depth32float"


@dataclass(frozen=True, eq=False)
class Data:
    """A vertex, index or storage buffer."""

    array: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Image:
    """A texture, from height x width x channels pixels of the format's own element type.

    An `encoded` one holds sRGB values that are filtered as they are and then decoded, as in pygfx.
    """

    pixels: NDArray[Any]
    format: Format
    mipmapped: bool = False
    encoded: bool = False

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def levels(self) -> tuple[NDArray[Any], ...]:
        if not self.mipmapped:
            return (self.pixels,)
        return mip_chain(self.pixels, srgb=self.format is Format.RGBA8_SRGB)


@dataclass(frozen=True, eq=False)
class ImageArray:
    """An array texture or a cube, of images that agree in size, format and mipmaps."""

    layers: tuple[Image, ...]


@dataclass(frozen=True)
class Sampler:
    mag: Filter = "linear"
    min: Filter = "linear"
    mip: Filter = "linear"
    wrap_u: Wrap = "clamp-to-edge"
    wrap_v: Wrap = "clamp-to-edge"
    compare: bool = False


@dataclass(frozen=True)
class Stream:
    """A storage buffer that follows a feed. Only the rows that changed are uploaded."""

    feed: str


@dataclass(frozen=True)
class ImageStream:
    """An RGBA8 texture that follows a feed of its rows. Only those that changed are uploaded."""

    feed: str


@dataclass(frozen=True)
class Target:
    """A texture that tasks write. Its memory goes back to a pool after its last reader."""

    name: str
    size: Size
    format: Format
    layers: int = 1
    mips: int = 1


@dataclass(frozen=True)
class TransientBuffer:
    """A buffer that tasks write. Its first `zeroed` bytes start every frame at zero."""

    name: str
    nbytes: int
    zeroed: int


@dataclass(frozen=True)
class Read:
    """What the latest earlier task wrote under `name`, or else what a later one does.

    An optional read of something that no task writes sees zeros. The writes of the pass `past`,
    and of those named under it, do not count.
    """

    name: str
    layer: int = 0
    mip: int | None = None
    optional: bool = False
    past: str | None = None


NOTHING = Read("nothing", optional=True)


@dataclass(frozen=True)
class Write:
    """A fresh write makes a new version of its resource; any other changes the last in place.

    A render pass starts the layer that it draws to at zero, unless it `loads` it.
    """

    resource: Target | TransientBuffer
    layer: int = 0
    mip: int = 0
    fresh: bool = True
    loads: bool = False


def onto(target: Target, layer: int = 0) -> Write:
    """A write that draws over what is there."""
    return Write(target, layer, fresh=False, loads=True)
