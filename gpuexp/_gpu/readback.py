"""Reads buffers and pictures back from the GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._shaders.structs import round_up
from ..graph._resources import Format
from .device import gpu
from .interrupts import interrupts_held
from .statics import new_buffer

Bytes = NDArray[np.uint8]


class Reader:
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
        mapping = buffer.map_async("READ_NOSYNC")
        gpu().wait()
        mapping.sync_wait()
        content = keep(np.frombuffer(buffer.read_mapped(copy=False), np.uint8)[:size])
        buffer.unmap()
        self._buffer = buffer
        return content

    def picture(self, texture: Any) -> Bytes:
        """Height x width x 4 bytes, of an RGBA8 or RGBA16F texture."""
        width, height, _ = texture.size
        halves = texture.format == Format.RGBA16F.value
        row = width * (8 if halves else 4)
        stride = round_up(row, 256)
        band = gpu().limits.buffer_bytes // stride
        bands = [
            self._rows(texture, top, min(band, height - top), row, stride)
            for top in range(0, height, band)
        ]
        pixels = bands[0] if len(bands) == 1 else np.concatenate(bands)
        if halves:
            values = np.nan_to_num(pixels.view(np.float16).astype(np.float32))
            pixels = np.round(values.clip(0, 1) * 255).astype(np.uint8)
        return pixels.reshape(height, width, 4)

    def _rows(self, texture: Any, top: int, count: int, row: int, stride: int) -> Bytes:
        def copy(encoder: Any, buffer: Any) -> None:
            encoder.copy_texture_to_buffer(
                {"texture": texture, "origin": (0, top, 0)},
                {"buffer": buffer, "bytes_per_row": stride},
                (texture.size[0], count, 1),
            )

        return self.read(stride * count, copy, lambda raw: raw.reshape(count, -1)[:, :row].copy())
