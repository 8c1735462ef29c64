"""Buffers and textures that are uploaded once, and shared while any renderer uses them."""

from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import wgpu

from ..._errors import LimitError
from ..ir.resources import Data, Format, Image, ImageArray, Sampler
from ..shaders.structs import round_up
from .device import forget_with_device, gpu

BUFFER_USAGE = "VERTEX|INDEX|STORAGE|UNIFORM|INDIRECT|COPY_SRC|COPY_DST"
_LEAST_BUFFER = 256  # binding an empty one aborts the process
_STAGING_BYTES = 64 << 20

_uploaded: WeakValueDictionary[Data | Image | ImageArray, Any] = WeakValueDictionary()
_staged = 0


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
