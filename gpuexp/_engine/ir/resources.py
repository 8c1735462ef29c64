"""What a shader variable can be bound to.

Static resources (`Data`, `Image`, `ImageArray`) compare by identity, are never changed, and are
uploaded once. `Target` and `TransientBuffer` are made and used within a frame, and go by name.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..pixels.mipmaps import mip_chain
from ..shaders.parse import Line
from .formats import Format as Format

Size = tuple[int, int]
Filter = Literal["nearest", "linear"]
Wrap = Literal["repeat", "mirror-repeat", "clamp-to-edge"]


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
    anisotropy: int = 1


@dataclass(frozen=True)
class Stream:
    """A storage buffer that follows a dynamic buffer. Only the rows that changed are uploaded."""

    dynamic: str
    part: tuple[int, int] | None = None  # the offset and the size that are bound, in bytes


@dataclass(frozen=True)
class ImageStream:
    """An RGBA8 texture that follows a dynamic buffer of its rows, and uploads those that change."""

    dynamic: str


@dataclass(frozen=True)
class InitialContents:
    """What a resource holds before a frame's first use of it. By default, anything."""

    data: tuple[Data, ...] = ()  # its first contents, by mip level; zeros if there are none
    reset: float = 0  # how many of its first bytes go back to those at every frame
    keep: bool = False


CLEARED = InitialContents(reset=math.inf)


@dataclass(frozen=True)
class Target:
    """A texture that tasks write. `layers` is the depth of a `volume`."""

    name: str
    size: Size
    format: Format
    layers: int = 1
    mips: int = 1
    volume: bool = False
    start: InitialContents = field(default=InitialContents(), compare=False)
    is_untyped: bool = field(default=False, compare=False)  # its first binding sets its format
    samples: int = 1

    def extent(self, mip: int = 0) -> tuple[int, int, int]:
        width, height, depth = (max(side >> mip, 1) for side in (*self.size, self.layers))
        return width, height, depth if self.volume else self.layers

    def blocks(self, mip: int = 0) -> tuple[int, int, int]:
        """A level's extent in its format's blocks."""
        (width, height, layers), (across, down) = self.extent(mip), self.format.block
        return -(-width // across), -(-height // down), layers

    def stored_extent(self, mip: int = 0) -> tuple[int, int, int]:
        """A level's extent, rounded up to whole blocks, as a copy needs it."""
        (columns, rows, layers), (across, down) = self.blocks(mip), self.format.block
        return columns * across, rows * down, layers

    def level_bytes(self, mip: int) -> int:
        return math.prod(self.blocks(mip)) * self.format.block_bytes * self.samples

    @property
    def nbytes(self) -> int:
        return sum(map(self.level_bytes, range(self.mips)))


@dataclass(frozen=True)
class TransientBuffer:
    """A buffer that tasks write."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    start: InitialContents = field(default=InitialContents(), compare=False)
    is_untyped: bool = field(default=False, compare=False)  # its first binding sets its dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


Resource = Target | TransientBuffer


@dataclass(frozen=True)
class Read:
    """What the latest earlier task wrote under `name`.

    If none did, it is the `declared` resource as the frame starts, or else what a later task
    writes. An optional read of something that no task writes sees zeros. The writes of the pass
    `past`, and of those named under it, do not count. `previous` is how the last frame left it.
    """

    name: str
    layer: int = 0
    mip: int | None = None
    optional: bool = False
    past: str | None = None
    previous: bool = False
    declared: Resource | None = None
    as_storage: bool = False  # a texture, through a storage binding
    line: Line | None = field(default=None, compare=False)  # of the user's WGSL, for messages

    @property
    def key(self) -> str:
        """A task reads one version under each."""
        return f"previous {self.name}" if self.previous else self.name


NOTHING = Read("nothing", optional=True)


@dataclass(frozen=True)
class Write:
    """A fresh write makes a new version of its resource; any other changes the last in place.

    A render pass starts the layer that it draws to at zero, unless it `loads` it. When it
    ends, it writes the mean of a multisampled colour target's samples to `resolve`.
    """

    resource: Resource
    layer: int = 0
    mip: int = 0
    fresh: bool = True
    loads: bool = False
    resolve: "Write | None" = None


def onto(target: Target, layer: int = 0) -> Write:
    """A write that draws over what is there."""
    return Write(target, layer, fresh=False, loads=True)
