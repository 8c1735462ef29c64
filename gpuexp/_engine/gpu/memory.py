"""Makes buffers and textures: static ones, which are uploaded once, and those that passes write."""

from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import wgpu

from ..._errors import LimitError
from ..ir.memory import Allocation, Use
from ..ir.plan import Reset
from ..ir.resources import Data, Format, Image, ImageArray, Sampler, Target, TransientBuffer
from ..shaders.structs import round_up
from .compat import clear_texture
from .counters import Counters
from .device import CLEAR_TEXTURE, forget_with_device, gpu

BUFFER_USAGE = "VERTEX|INDEX|STORAGE|UNIFORM|INDIRECT|COPY_SRC|COPY_DST"
_LEAST_BUFFER = 256  # binding an empty one aborts the process
_STAGING_BYTES = 64 << 20
_uploaded: WeakValueDictionary[Data | Image | ImageArray, Any] = WeakValueDictionary()
_staged = 0


def can_clear_textures() -> bool:
    """Otherwise a texture is cleared by copying one that nothing has written."""
    return CLEAR_TEXTURE in gpu().limits.features


def new_memory(allocation: Allocation) -> Any:
    """With its first contents."""
    resource = allocation.resource
    if isinstance(resource, TransientBuffer):
        buffer = new_buffer(resource.nbytes, BUFFER_USAGE)
        for data in allocation.data:
            fill_buffer(buffer, data)
        return buffer
    usage = wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_SRC
    if Use.ATTACHMENT in allocation.use or resource.samples > 1:
        usage |= wgpu.TextureUsage.RENDER_ATTACHMENT
    if Use.STORAGE in allocation.use:
        usage |= wgpu.TextureUsage.STORAGE_BINDING
    if allocation.data or allocation.keep or allocation.remembered or not can_clear_textures():
        usage |= wgpu.TextureUsage.COPY_DST
    texture = gpu().device.create_texture(
        size=resource.extent(),
        dimension="3d" if resource.volume else "2d",
        format=resource.format.value,
        mip_level_count=resource.mips,
        sample_count=resource.samples,
        usage=usage,
    )
    for mip, level in enumerate(allocation.data):
        for layer, texels in enumerate(level.array):
            gpu().device.queue.write_texture(
                {"texture": texture, "mip_level": mip, "origin": (0, 0, layer)},
                as_bytes(texels),
                {"bytes_per_row": texels[0].nbytes},
                (*resource.stored_extent(mip)[:2], 1),
            )
            note_staging(texels.nbytes)
    return texture


def view_of(texture: Any, dimension: str, layer: int, mip: int | None, texel: str) -> Any:
    """Make a view. `texel` is what a shader reads, which chooses between depth and stencil."""
    format, aspect = texture.format, "all"
    if texel and format.endswith("-stencil8"):
        depth, stencil = format.split("-")
        format, aspect = (stencil, "stencil-only") if texel == "u32" else (depth, "depth-only")
    return texture.create_view(
        format=format,
        aspect=aspect,
        dimension=dimension,
        base_mip_level=mip or 0,
        mip_level_count=None if mip is None else 1,
        base_array_layer=layer,
        array_layer_count={"2d": 1, "cube": 6}.get(dimension),
    )


def bytes_of(held: Any) -> int:
    """Without the padding that a driver adds."""
    if isinstance(held, wgpu.GPUBuffer):
        return int(held.size)
    width, height, layers = held.size
    format, mips = Format(held.format), held.mip_level_count
    target = Target("", (width, height), format, layers, mips, held.dimension == "3d")
    return target.nbytes * int(held.sample_count)


class Copy:
    """Copies `source` into the memory that a reset names, or clears that if there is none."""

    def __init__(self, reset: Reset, memory: Any, source: Any) -> None:
        self._resource, self._memory, self._source = reset.allocation.resource, memory, source
        self._nbytes = round_up(int(min(reset.start.reset, self._resource.nbytes)), 4)

    def encode(
        self, encoder: Any, _dynamic_buffers: object, _stamps: object, counters: Counters
    ) -> None:
        resource, memory, source = self._resource, self._memory, self._source
        if isinstance(resource, TransientBuffer):
            if source:
                encoder.copy_buffer_to_buffer(source, 0, memory, 0, self._nbytes)
            else:
                encoder.clear_buffer(memory, 0, self._nbytes)
        elif source:
            for mip in range(resource.mips):
                places = ({"texture": each, "mip_level": mip} for each in (source, memory))
                encoder.copy_texture_to_texture(*places, resource.stored_extent(mip))
            counters.calls += resource.mips - 1
        else:
            clear_texture(encoder, memory)
        counters.calls += 1


def new_buffer(size: int, usage: str) -> Any:
    if size > (limit := gpu().limits.buffer_bytes):
        raise LimitError(f"a buffer of {size:,} bytes is needed; this device's limit is {limit:,}")
    return gpu().device.create_buffer(size=round_up(max(size, _LEAST_BUFFER), 4), usage=usage)


def as_bytes(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def buffer_of(data: Data) -> Any:
    buffer = _uploaded.get(data)
    if buffer is None:
        buffer = new_buffer(data.array.nbytes, BUFFER_USAGE)
        fill_buffer(buffer, data)
        _uploaded[data] = buffer
    return buffer


def fill_buffer(buffer: Any, data: Data) -> None:
    content = as_bytes(data.array)
    for start in range(0, len(content), _STAGING_BYTES):
        part = content[start : start + _STAGING_BYTES]
        whole_words = np.pad(part, (0, -len(part) % 4)) if len(part) % 4 else part
        gpu().device.queue.write_buffer(buffer, start, whole_words)
        note_staging(len(part))


def texture_of(image: Image | ImageArray) -> Any:
    texture = _uploaded.get(image)
    if texture is None:
        layers = image.layers if isinstance(image, ImageArray) else (image,)
        texture = _uploaded[image] = upload_texture(layers)
    return texture


def upload_texture(layers: tuple[Image, ...], *, blank: bool = False) -> Any:
    first, device = layers[0], gpu().device
    if max(first.size) > (limit := gpu().limits.texture_side):
        width, height = first.size
        raise LimitError(f"a texture is {width}x{height}; this device's limit is {limit} a side")
    texture = device.create_texture(
        size=(*first.size, len(layers)),
        format=first.format.value,
        mip_level_count=max(first.size).bit_length()
        if blank and first.mipmapped
        else len(first.levels),
        usage=wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST,
    )
    step = max(_STAGING_BYTES // first.pixels.nbytes, 1)
    for start in range(0, 0 if blank else len(layers), step):
        levels = zip(*(layer.levels for layer in layers[start : start + step]), strict=True)
        for mip, level in enumerate(levels):
            pixels = np.stack(level)
            count, height, width = pixels.shape[:3]
            device.queue.write_texture(
                {"texture": texture, "mip_level": mip, "origin": (0, 0, start)},
                as_bytes(pixels),
                {"bytes_per_row": pixels[0, 0].nbytes, "rows_per_image": height},
                (width, height, count),
            )
            note_staging(pixels.nbytes)
    return texture


def note_staging(size: int) -> None:
    """Staging memory piles up until a submit, and running out of it loses the device."""
    global _staged
    _staged += size
    if _staged >= _STAGING_BYTES:
        gpu().device.queue.submit([])
        gpu().wait()
        _staged = 0


@cache
def sampler_of(sampler: Sampler) -> Any:
    return gpu().device.create_sampler(
        address_mode_u=sampler.wrap_u,
        address_mode_v=sampler.wrap_v,
        mag_filter=sampler.mag,
        min_filter=sampler.min,
        mipmap_filter=sampler.mip,
        compare="greater-equal" if sampler.compare else None,
        max_anisotropy=sampler.anisotropy,
    )


@cache
def zero_texture(format: Format) -> Any:
    """What an optional read of nothing sees. Its six layers serve every kind of view."""
    usage = wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.RENDER_ATTACHMENT
    return gpu().device.create_texture(size=(1, 1, 6), format=format.value, usage=usage)


for _forget in (_uploaded.clear, sampler_of.cache_clear, zero_texture.cache_clear):
    forget_with_device(_forget)
