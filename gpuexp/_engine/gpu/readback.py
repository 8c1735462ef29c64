"""Reads buffers and pictures back from the GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.resources import Format, Resource, TransientBuffer
from ..shaders.structs import round_up
from .device import gpu
from .interrupts import interrupts_held
from .statics import new_buffer

Bytes = NDArray[np.uint8]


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
        mapping = buffer.map_async("READ_NOSYNC")
        device._poll_wait()
        mapping.sync_wait()
        content = keep(np.frombuffer(buffer.read_mapped(copy=False), np.uint8)[:size])
        buffer.unmap()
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

    def array(self, memory: Any, resource: Resource, mip: int) -> NDArray[Any]:
        """A buffer in its own shape, or layers x height x width x channels of a texture."""
        if not isinstance(resource, TransientBuffer):
            return self._texels(memory, resource.format, resource.extent(mip), mip)
        size = round_up(resource.nbytes, 4)
        content = self.read(size, lambda e, into: e.copy_buffer_to_buffer(memory, 0, into, 0, size))
        return content[: resource.nbytes].view(resource.dtype).reshape(resource.shape)

    def _texels(
        self, texture: Any, format: Format, extent: tuple[int, int, int], mip: int
    ) -> NDArray[Any]:
        width, height, layers = extent
        row = width * format.texel_bytes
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
