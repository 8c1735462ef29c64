"""`Texture`: a user's image on the GPU."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError, brief, check_choice, check_count, check_number
from ..ir.formats import Format
from ..ir.names import check_resource_name
from ..ir.resources import Data, InitialContents, Size, Target
from ..ir.tasks import scaled_size
from ..pixels.mipmaps import mip_chain
from .buffer import check_nothing_lost, frozen_copy

_FORMATS = [each.value for each in Format]
_SAMPLE_COUNTS = (1, 2, 4, 8, 16)
_USUAL_KINDS = {"b1": "8unorm", "u1": "8unorm", "u2": "16uint", "f2": "16float"}
_WIDE_KINDS = {"u": "32uint", "i": "32sint", "f": "32float"}


@dataclass(frozen=True, eq=False)
class Texture:
    """An image on the GPU, which passes sample, store to or draw to.

    Args:
        name: What passes bind it by, and `Renderer.read` reads it by.
        data: What it holds as a frame starts; by default zeros. An array of height x width, with
            layers before that and channels after it if it has them. For a compressed format,
            its blocks: bytes or a uint8 array, or a list with one of those for each mip level.
        format: WebGPU's name. By default it is what suits `data`, or else what the first shader to
            store to it declares, or else "rgba16float" ("depth32float" as a `Raster`'s depth).
        size: (width, height), or that and a depth for a 3D texture.
        scale: Its size as a share of the frame's, if it has no `size` or `data`.
        layers: How many 2D images it is an array of. Six make a cube.
        mips: How many mip levels it has, or "all". They are made from uncompressed `data`.
        samples: How many samples each texel has. Only a `Raster` can write more than one.
        keep: Whether it keeps its contents from one frame to the next.
        clear: False spares the cost of starting afresh, if passes write every texel that is read.

    Example:
        half = gx.Texture("half", format="rg16float", scale=0.5)
        edges = gx.Texture("edges", samples=4)
        bricks = gx.Texture("bricks", bytes(32), format="bc1-rgba-unorm", size=(8, 8))
    """

    name: str
    data: Any = field(default=None, repr=False)
    _: KW_ONLY
    format: str | None = None
    size: tuple[int, ...] | None = None
    scale: float = 1.0
    layers: int = 1
    mips: int | Literal["all"] = 1
    samples: int = 1
    keep: bool = False
    clear: bool = True
    _levels: tuple[Data, ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        check_resource_name("a texture's name", self.name)
        check_choice("format", self.format, (None, *_FORMATS))
        check_choice("keep", self.keep, (False, True))
        check_choice("clear", self.clear, (False, True))
        check_number("scale", self.scale, 1 / 4096, 4)
        check_count("layers", self.layers, 1, 1 << 20)
        if not (isinstance(self.mips, str) and self.mips == "all"):
            check_count("mips, unless it is 'all',", self.mips, 1, 32)
        if self.size is not None:
            if not isinstance(self.size, tuple | list) or len(self.size) not in (2, 3):
                raise ArgumentError(
                    f"size must be (width, height) or (width, height, depth); "
                    f"got {brief(self.size)}"
                )
            sides = tuple(check_count("each side", side, 1, 1 << 30) for side in self.size)
            object.__setattr__(self, "size", sides)
            if len(sides) == 3 and self.layers > 1:
                raise ArgumentError(f"the texture {self.name!r} is 3D, so it has no layers")
        if self.scale != 1 and (self.size is not None or self.data is not None):
            raise ArgumentError(
                "scale is a share of the frame's size, so it excludes size and data"
            )
        samples = check_choice("samples", check_count("samples", self.samples, 1), _SAMPLE_COUNTS)
        object.__setattr__(self, "samples", samples)
        is_plain = self.data is None and self.layers == self.mips == 1 and len(self.size or ()) < 3
        if samples > 1 and not is_plain:
            raise ArgumentError(
                f"the texture {self.name!r} is multisampled, so it is 2D and has no data, layers "
                "or mips"
            )
        if self.data is not None and self.format and Format(self.format).is_compressed:
            self._take_blocks(Format(self.format))
        elif self.data is not None:
            self._take_data()

    def view(self, *, mip: int | None = None, layer: int | None = None) -> "TextureView":
        """Return one mip level or one layer of it, to bind or to draw to.

        Args:
            mip: The mip level, from 0.
            layer: The layer, from 0.

        Example:
            second = gx.Texture("pyramid", mips="all").view(mip=1)
        """
        for name, value in (("mip", mip), ("layer", layer)):
            if value is not None:
                check_count(name, value)
        return TextureView(self, mip, layer)

    @classmethod
    def _describing(cls, target: Target) -> Self:
        size = (*target.size, target.layers) if target.volume else target.size
        start, layers = target.start, 1 if target.volume else target.layers
        made = cls(
            target.name,
            format=None if target.is_untyped else target.format.value,
            size=size,
            layers=layers,
            mips=target.mips,
            samples=target.samples,
            keep=start.keep,
            clear=bool(start.reset),
        )
        object.__setattr__(made, "_levels", start.data)
        return made

    def _resource(self, frame_size: Size, declared_format: str | None) -> Target:
        width, height, *depth = self.size or scaled_size(frame_size, self.scale)
        most = max(width, height, *depth).bit_length()
        mips = most if isinstance(self.mips, str) else self.mips
        if mips > most:
            raise ArgumentError(f"the texture {self.name!r} has room for {most} mips, not {mips}")
        name = self.format or declared_format or Format.RGBA16F.value
        format = Format(check_choice(f"the format of {self.name!r}", name, _FORMATS))
        if depth and format.is_depth_or_stencil:
            raise ArgumentError(f"the texture {self.name!r} holds depth, so it cannot be 3D")
        if format.is_compressed and self.data is None and not self._levels:
            raise ArgumentError(f"the texture {self.name!r} is {name}, so it needs blocks as data")
        start = InitialContents(
            self._levels, math.inf if self.clear and not self.keep else 0, self.keep
        )
        layers = depth[0] if depth else self.layers
        is_untyped = not (self.format or declared_format)
        size = width, height
        return Target(
            self.name, size, format, layers, mips, bool(depth), start, is_untyped, self.samples
        )

    def _take_blocks(self, format: Format) -> None:
        what, (across, down) = f"the texture {self.name!r}", format.block
        is_list = isinstance(self.data, list | tuple)
        given = [_block_bytes(what, each) for each in (self.data if is_list else [self.data])]
        if self.size is None and given and given[0].ndim in (3, 4):
            *layers, rows, columns, _ = given[0].shape
            object.__setattr__(self, "size", (columns * across, rows * down))
            object.__setattr__(self, "layers", layers[0] if layers else self.layers)
        size = self.size or ()
        if len(size) != 2 or size[0] % across or size[1] % down:
            raise ArgumentError(
                f"{what} is {format.value}, so it needs size=(width, height), in whole blocks of "
                f"{across}x{down} texels; got {self.size}"
            )
        if is_list and self.mips == 1:
            object.__setattr__(self, "mips", max(len(given), 1))
        target = self._resource((1, 1), None)
        needed = [target.level_bytes(mip) for mip in range(target.mips)]
        if [each.size for each in given] not in (needed, [sum(needed)]):
            raise ArgumentError(
                f"{what} needs {needed} bytes of blocks, by mip level; got "
                f"{[each.size for each in given]}"
            )
        for mip, each in enumerate(given):
            shape = *target.blocks(mip)[::-1], format.block_bytes
            if each.ndim > 2 and each.shape not in (shape, shape[1:]):
                raise ArgumentError(
                    f"mip {mip} of {what} has the shape {each.shape}; as layers, rows and columns "
                    f"of blocks, and bytes, it needs {shape}"
                )
        parts = np.split(np.concatenate([each.ravel() for each in given]), np.cumsum(needed)[:-1])
        levels = tuple(
            frozen_copy(what, part.reshape(*target.blocks(mip)[::-1], -1))
            for mip, part in enumerate(parts)
        )
        object.__setattr__(self, "_levels", levels)
        object.__setattr__(self, "data", tuple(each.array for each in levels))

    def _take_data(self) -> None:
        what = f"the texture {self.name!r}"
        array = frozen_copy(what, self.data).array
        if array.dtype.kind == "V":
            raise ArgumentError(f"the data of {what} must be numbers, and not {array.dtype}")
        stacked = self.layers > 1 or len(self.size or ()) == 3
        has_channels = array.ndim == 4 or (array.ndim == 3 and not stacked and array.shape[2] <= 4)
        if not 2 <= array.ndim <= 4 or (has_channels and array.shape[-1] > 4):
            raise ArgumentError(
                f"the data of {what} must be height x width, with layers before that and 1 to 4 "
                f"channels after it if it has them; got the shape {array.shape}"
            )
        texels = array if has_channels else array[..., None]
        texels = texels if texels.ndim == 4 else texels[None]
        count, height, width = texels.shape[:3]
        size = (width, height, count)[: len(self.size or "xy")]
        if self.size not in (None, size) or self.layers not in (1, count):
            raise ArgumentError(
                f"the data of {what} has the size {(width, height)} and {count} layers, which "
                f"does not fit size={self.size} and layers={self.layers}"
            )
        format = Format(self.format) if self.format else _usual_format(texels)
        texels = _converted(what, texels, format)
        layers = count if len(size) == 2 else 1
        for name, value in (("data", array), ("size", size), ("layers", layers)):
            object.__setattr__(self, name, value)
        object.__setattr__(self, "format", format.value)
        levels = _levels(texels, self._resource((1, 1), None))
        object.__setattr__(self, "_levels", tuple(frozen_copy(what, each) for each in levels))


@dataclass(frozen=True)
class TextureView:
    texture: Texture
    mip: int | None
    layer: int | None


def _block_bytes(what: str, blocks: object) -> NDArray[np.uint8]:
    if isinstance(blocks, bytes | bytearray | memoryview):
        blocks = np.frombuffer(bytes(blocks), np.uint8)
    if not isinstance(blocks, np.ndarray) or blocks.dtype != np.uint8 or not blocks.size:
        raise ArgumentError(
            f"{what} is compressed, so its data must be blocks, as bytes or a uint8 array; gpuexp "
            f"does not compress texels. Got {brief(blocks)}"
        )
    return blocks


def _usual_format(texels: NDArray[Any]) -> Format:
    kind = _USUAL_KINDS.get(texels.dtype.str[1:]) or _WIDE_KINDS[texels.dtype.kind]
    return Format(("r", "rg", "rgba", "rgba")[texels.shape[3] - 1] + kind)


def _converted(what: str, texels: NDArray[Any], format: Format) -> NDArray[Any]:
    if format.is_packed or format.is_depth_or_stencil:
        raise ArgumentError(f"{what} is {format.value}, which starts empty; write it in a pass")
    channels, dtype = texels.shape[3], format.dtype
    if channels != format.channels and (channels, format.channels) != (3, 4):
        raise ArgumentError(
            f"the data of {what} has {channels} channels, but {format.value} has {format.channels}"
        )
    one = np.iinfo(dtype).max if format.is_normalized else 1
    if format.is_normalized and texels.dtype.kind in "bf":
        lowest = -1 if dtype.kind == "i" else 0
        texels = np.rint(np.nan_to_num(texels.astype(np.float32)).clip(lowest, 1) * one)
    with np.errstate(all="ignore"):
        converted = np.full((*texels.shape[:3], format.channels), one, dtype)
        converted[..., :channels] = texels
    check_nothing_lost(what, texels, converted[..., :channels], format.value)
    return converted


def _levels(texels: NDArray[Any], target: Target) -> list[NDArray[Any]]:
    """Box-filtered. Whole numbers are names or counts, which have no mean."""
    if target.mips == 1:
        return [texels]
    if target.format.texel != "f32":
        raise ArgumentError(f"mips cannot be made from the whole numbers of {target.name!r}")
    srgb = target.format is Format.RGBA8_SRGB
    chains = [mip_chain(each if srgb else each.astype(np.float32), srgb=srgb) for each in texels]
    levels = []
    for mip in range(target.mips):
        layers = np.stack([chain[min(mip, len(chain) - 1)] for chain in chains])
        slabs = np.array_split(layers, target.extent(mip)[2])
        level = np.stack([slab.mean(axis=0) for slab in slabs])
        levels.append((level if texels.dtype.kind == "f" else level.round()).astype(texels.dtype))
    return levels
