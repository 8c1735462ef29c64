"""Compares pictures where they are, on the GPU, so that few of their pixels are read back."""

import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import LimitError
from .device import forget_with_device, gpu, translated_errors
from .interrupts import interrupts_held
from .readback import Bytes, Reader
from .statics import new_buffer

CELL = 12  # The side of the squares that totals are kept for.

_TOTALS = np.dtype(
    [
        (name, np.uint32)
        for name in ("largest", "absolute", "squares", "differing", "non_finite", "checksum")
    ]
)
_RGBA8 = "rgba8unorm"
_ROW_ALIGNMENT = 256
_WORKGROUP_SIDE = 8

Size = tuple[int, int]


@dataclass(frozen=True)
class GpuPicture:
    texture: Any
    linear: Any  # Its colour ahead of the conversion to 8 bits, where NaN can still be seen.

    @property
    def size(self) -> Size:
        return self.texture.size[0], self.texture.size[1]


@translated_errors()
def upload(pixels: Bytes) -> GpuPicture:
    height, width = pixels.shape[:2]
    if max(width, height) > (limit := gpu().limits.texture_side):
        raise LimitError(f"a picture is {width}x{height}; this device's limit is {limit} a side")
    texture = new_texture((width, height))
    layout = {"bytes_per_row": 4 * width}
    gpu().device.queue.write_texture(
        {"texture": texture}, np.ascontiguousarray(pixels), layout, texture.size
    )
    return GpuPicture(texture, texture)


def conformed(picture: GpuPicture, size: Size) -> GpuPicture:
    """As RGBA8 of this size, which is what a `Differ` takes."""
    if (picture.size, picture.texture.format) == (size, _RGBA8):
        return picture
    with translated_errors(), interrupts_held():
        output, encoder = new_texture(size), gpu().device.create_command_encoder()
        dispatch(encoder, "resample", [picture.texture.create_view(), output.create_view()], size)
        gpu().device.queue.submit([encoder.finish()])
    return GpuPicture(output, picture.linear)


@translated_errors()
@interrupts_held()
def snapshot(picture: GpuPicture) -> GpuPicture:
    """A copy of a conformed picture that outlasts its renderer's next draw."""
    copy, encoder = new_texture(picture.size), gpu().device.create_command_encoder()
    encoder.copy_texture_to_texture({"texture": picture.texture}, {"texture": copy}, copy.size)
    gpu().device.queue.submit([encoder.finish()])
    return GpuPicture(copy, copy)


class Differ:
    """Compares and reads conformed pictures of one size."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self._cells = math.ceil(size[0] / CELL), math.ceil(size[1] / CELL)
        self._bytes = math.prod(self._cells) * _TOTALS.itemsize
        with translated_errors():
            self._totals = new_buffer(self._bytes, "STORAGE|COPY_SRC")
        self._totals_reader, self._pixel_reader = Reader(), Reader()

    @translated_errors()
    def totals(self, reference: GpuPicture, picture: GpuPicture) -> NDArray[np.void]:
        """Rows by columns of cells, each with the fields of `Totals` in difference.wgsl."""

        def compare(encoder: Any, buffer: Any) -> None:
            textures = reference.texture, picture.texture, picture.linear
            resources = [*(each.create_view() for each in textures), {"buffer": self._totals}]
            dispatch(encoder, "difference", resources, self._cells)
            encoder.copy_buffer_to_buffer(self._totals, 0, buffer, 0, self._bytes)

        content = self._totals_reader.read(self._bytes, compare)
        return content.view(_TOTALS).reshape(self._cells[::-1])

    @translated_errors()
    def pixels(self, picture: GpuPicture) -> Bytes:
        return self._pixel_reader.picture(picture.texture)

    @translated_errors()
    def windows(self, picture: GpuPicture, rows: NDArray[Any], columns: NDArray[Any]) -> Bytes:
        """For each n, the pixels at `rows[n]` by `columns[n]`, which rise in steps of 0 or 1."""
        count, height, width = *rows.shape, columns.shape[1]
        stride = math.ceil(4 * width / _ROW_ALIGNMENT) * _ROW_ALIGNMENT

        def copy(encoder: Any, buffer: Any) -> None:
            for index, (ys, xs) in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
                encoder.copy_texture_to_buffer(
                    {"texture": picture.texture, "origin": (xs[0], ys[0], 0)},
                    {"buffer": buffer, "offset": index * height * stride, "bytes_per_row": stride},
                    (xs[-1] - xs[0] + 1, ys[-1] - ys[0] + 1, 1),
                )

        content = self._pixel_reader.read(count * height * stride, copy)
        texels: NDArray[np.uint32] = content.view(np.uint32).reshape(count, height, -1)[
            np.arange(count)[:, None, None],
            (rows - rows[:, :1])[:, :, None],
            (columns - columns[:, :1])[:, None, :],
        ]
        return texels.view(np.uint8).reshape(count, height, width, 4)


def new_texture(size: Size) -> Any:
    usage = "TEXTURE_BINDING|STORAGE_BINDING|COPY_SRC|COPY_DST"
    return gpu().device.create_texture(size=(*size, 1), format=_RGBA8, usage=usage)


def dispatch(encoder: Any, kernel: str, resources: list[Any], threads: Size) -> None:
    pipeline, layout = _pipeline(kernel)
    entries = [{"binding": index, "resource": each} for index, each in enumerate(resources)]
    group = gpu().device.create_bind_group(layout=layout, entries=entries)
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group)
    compute.dispatch_workgroups(*(math.ceil(side / _WORKGROUP_SIDE) for side in threads))
    compute.end()


def source_of(kernel: str) -> str:
    return f"const CELL = {CELL}u;\n" + (files(__package__) / f"{kernel}.wgsl").read_text("utf-8")


@cache
def _pipeline(kernel: str) -> tuple[Any, Any]:
    module = gpu().device.create_shader_module(code=source_of(kernel))
    pipeline = gpu().device.create_compute_pipeline(
        layout="auto", compute={"module": module, "entry_point": "main"}
    )
    return pipeline, pipeline.get_bind_group_layout(0)


forget_with_device(_pipeline.cache_clear)
