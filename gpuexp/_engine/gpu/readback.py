"""Reads buffers and pictures back from the GPU."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.memory import Allocation, Use
from ..ir.resources import Format, Resource, Target, TransientBuffer
from ..shaders.structs import round_up
from .compat import read_mapped
from .device import gpu, translated_errors
from .memory import new_buffer, new_memory, view_of
from .waiting import interrupts_held

Bytes = NDArray[np.uint8]

_LOAD = """@group(0) @binding(0) var source: {texture};
struct Corner {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) sample: u32 }}
@vertex fn cover(@builtin(vertex_index) i: u32) -> Corner {{
    let corner = vec2f(vec2u((i % 3u) & 1u, (i % 3u) >> 1u));
    return Corner(vec4f(corner * 4.0 - 1.0, 0.0, 1.0), i / 3u);
}}
@fragment fn load(in: Corner) -> @location(0) vec4<{number}> {{
    return vec4<{number}>(textureLoad(source, vec2i(in.at.xy), i32(in.sample)));
}}"""


class StagingReader:
    """Keeps its buffer from one read to the next."""

    def __init__(self) -> None:
        self._buffer: Any = None

    @interrupts_held()
    def read(
        self, size: int, copy: Callable[[Any, Any], None], keep: Callable[[Bytes], Bytes] = np.copy
    ) -> Bytes:
        """`copy(encoder, buffer)` fills the buffer, and `keep` copies what is wanted of it."""
        # An error can leave the buffer mapped, and a submit with it then aborts the process.
        buffer, self._buffer = self._buffer, None
        if buffer is None or not size <= buffer.size <= 4 * size + 4096:
            buffer = new_buffer(size, "MAP_READ|COPY_DST")
        device = gpu().device
        encoder = device.create_command_encoder()
        copy(encoder, buffer)
        device.queue.submit([encoder.finish()])
        gpu().wait()  # Ctrl-C can end this, so no mapping may be pending yet.
        content = read_mapped(device, buffer, lambda raw: keep(np.frombuffer(raw, np.uint8)[:size]))
        self._buffer = buffer
        return content

    def picture(self, texture: Any) -> Bytes:
        """Height x width x 4 bytes, of an RGBA8 or RGBA16F texture."""
        format = Format(texture.format)
        texels = self._texels(texture, format, texture.size, 0)[0]
        if format is Format.RGBA8:
            return np.asarray(texels, np.uint8)
        values = np.nan_to_num(texels.astype(np.float32))
        return np.asarray(np.round(values.clip(0, 1) * 255), np.uint8)

    def array(
        self, memory: Any, resource: Resource, mip: int, stencil: bool = False
    ) -> NDArray[Any]:
        """A buffer in its own shape, or layers (or samples) x height x width x channels."""
        if not isinstance(resource, TransientBuffer):
            format, extent = resource.format, resource.extent(mip)
            is_opaque = format.is_depth_or_stencil and format is not Format.DEPTH
            if not (is_opaque or format.is_compressed or resource.samples > 1):
                return self._texels(memory, format, extent, mip)
            copies = _drawn_copies(memory, resource, mip, Format.STENCIL if stencil else format)
            texels = [self._texels(x, Format(x.format), x.size, 0) for x in copies]
            return np.concatenate(texels)[..., : format.channels]
        size = round_up(resource.nbytes, 4)
        content = self.read(size, lambda e, into: e.copy_buffer_to_buffer(memory, 0, into, 0, size))
        return content[: resource.nbytes].view(resource.dtype).reshape(resource.shape)

    def _texels(
        self, texture: Any, format: Format, extent: tuple[int, int, int], mip: int
    ) -> NDArray[Any]:
        width, height, layers = extent
        row = width * format.block_bytes
        stride = round_up(row, 256)
        band = gpu().limits.buffer_bytes // stride

        def rows(layer: int, top: int, count: int) -> Bytes:
            def copy(encoder: Any, buffer: Any) -> None:
                source = {"texture": texture, "mip_level": mip, "origin": (0, top, layer)}
                target = {"buffer": buffer, "bytes_per_row": stride}
                encoder.copy_texture_to_buffer(source, target, (width, count, 1))

            return self.read(
                stride * count, copy, lambda raw: raw.reshape(count, -1)[:, :row].copy()
            )

        bands = [
            rows(layer, top, min(band, height - top))
            for layer in range(layers)
            for top in range(0, height, band)
        ]
        content = bands[0] if len(bands) == 1 else np.concatenate(bands)
        return content.view(format.dtype).reshape(layers, height, width, format.channels)


def decompressed(target: Target, mip: int) -> NDArray[Any]:
    """Decode a level of a compressed texture that no pass uses, so that it is not on the GPU."""
    with translated_errors():
        texture = new_memory(Allocation(target, Use(0), 0, target.start.data))
        return StagingReader().array(texture, target, mip)


def _drawn_copies(texture: Any, target: Target, mip: int, read: Format) -> Iterator[Any]:
    """Draw each layer or sample of a texture that cannot be copied to a buffer to one that can."""
    device, texel = gpu().device, read.texel
    number, shape = texel.replace("depth", "f32"), "multisampled_" * (target.samples > 1) + "2d"
    declared = f"texture_depth_{shape}" if texel == "depth" else f"texture_{shape}<{texel}>"
    module = device.create_shader_module(code=_LOAD.format(texture=declared, number=number))
    if read.is_depth_or_stencil or read.is_compressed:
        read = (
            Format.RGBA32F if read.is_compressed else Format.R32F if read.has_depth else Format.R8U
        )
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": read.value}]},
    )
    size, usage = (*target.extent(mip)[:2], 1), "RENDER_ATTACHMENT|COPY_SRC"
    copy = device.create_texture(size=size, format=read.value, usage=usage)
    for layer, sample in np.ndindex(target.layers, target.samples):
        source = view_of(texture, "2d", layer, mip, texel)
        group = device.create_bind_group(
            layout=pipeline.get_bind_group_layout(0), entries=[{"binding": 0, "resource": source}]
        )
        encoder = device.create_command_encoder()
        attachment = {"view": copy.create_view(), "load_op": "clear", "store_op": "store"}
        render_pass = encoder.begin_render_pass(color_attachments=[attachment])
        render_pass.set_pipeline(pipeline)
        render_pass.set_bind_group(0, group)
        render_pass.draw(3, 1, 3 * sample)
        render_pass.end()
        device.queue.submit([encoder.finish()])
        yield copy
