"""Makes the buffers and textures that passes write, and puts them back to how a frame starts."""

from typing import Any

import wgpu

from ..ir.formats import Format
from ..ir.memory import Allocation, Use
from ..ir.plan import Reset
from ..ir.resources import Target, TransientBuffer
from ..shaders.structs import round_up
from .compat import clear_texture
from .counters import Counters
from .device import CLEAR_TEXTURE, gpu
from .statics import BUFFER_USAGE, as_bytes, fill_buffer, new_buffer, note_staging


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


def aspect_of(format: Format, texel: str) -> str:
    """The part of a depth and stencil texture that a shader reads as `texel`, if one does."""
    if texel and format.has_depth and format.has_stencil:
        return "stencil-only" if texel == "u32" else "depth-only"
    return "all"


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

    def encode(self, encoder: Any, _feeds: object, _stamps: object, counters: Counters) -> None:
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
