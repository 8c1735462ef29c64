"""Keeps the GPU's copies of uniforms, dynamic buffers and live textures up to date."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import concatenated_ranges
from ..ir.dynamic_buffers import DynamicBuffer, DynamicBuffers
from ..ir.live import LiveData, LiveImage, words_of
from ..ir.resources import Image, ImageArray
from ..ir.uniform_slots import SharedSlots, UniformLayout
from ..ir.uniforms import Upload
from .counters import Counters
from .device import forget_with_device, gpu
from .memory import BUFFER_USAGE, as_bytes, new_buffer, upload_texture

_GAP_BYTES = 1 << 10  # unchanged bytes that are sent along, to spare a write
_MAX_WRITES = 8  # more cost as much as a pass that scatters the rows
_SMALL_BYTES = 16 << 10
# Until the next submit each write holds about 2 kB, and running out of that loses the device.
_WRITES_A_SUBMIT = 100_000
_UNKNOWN = 0xFFFF_FFFF  # a NaN, which no table holds


_SCATTER_THREADS = 64
_ALIGNMENT = 256
_WINDOW_BYTES = 64 << 20  # of the buffer that one dispatch reaches: within any binding limit


class HeapBuffer:
    """It outlasts plans. While it is `trusted`, `shadow` is what the GPU holds."""

    def __init__(self, size: int) -> None:
        self.buffer = new_buffer(size, "UNIFORM|STORAGE|COPY_DST")
        self.shadow = np.zeros(self.buffer.size // 4, np.uint32)
        self.trusted = False


class Uniforms:
    """WebGPU keeps no uniform state for a program, so skipping an upload means keeping a slot."""

    def __init__(self, layout: UniformLayout, heap: HeapBuffer | None) -> None:
        size = layout.constants.nbytes
        fits = heap and heap.trusted and size <= heap.buffer.size <= max(4 * size, 1 << 16)
        self.heap = heap if heap and fits else HeapBuffer(size + size // 4)
        self.layout = layout
        self._words = layout.constants.copy()
        self._seen: dict[object, tuple[DynamicBuffer, int]] = {}
        self._slots = list(zip(layout.starts.tolist(), layout.sizes.tolist(), strict=True))
        counts = -(-layout.sizes // 4)
        self._slot_of_word = np.full(len(self._words), -1, np.int32)
        self._slot_of_word[concatenated_ranges(layout.starts // 4, counts)] = np.repeat(
            np.arange(len(counts)), counts
        )
        self._shared = {table: SharedSlots(table) for table in layout.shared}
        self._pointers = {table.pointers * 4 for table in layout.shared}
        self._settled = self._sent = False

    def upload(self, dynamic_buffers: DynamicBuffers, counters: Counters) -> None:
        for name, (sources, places) in self.layout.copies.items():
            dynamic = dynamic_buffers[name]
            if self._seen.get(name) != (dynamic, dynamic.version):
                self._settled = False
                self._words[places] = as_bytes(dynamic.array).view(np.uint32)[sources]
                self._seen[name] = dynamic, dynamic.version
        for table, slots in self._shared.items():
            dynamic = dynamic_buffers[table.dynamic]
            if self._seen.get(table) != (dynamic, dynamic.version):
                self._settled = False
                slots.update(as_bytes(dynamic.array).view(np.uint32), self._words)
                self._seen[table] = dynamic, dynamic.version
        if self._settled:
            return
        heap, always = self.heap, self.layout.upload is Upload.ALWAYS
        ranges = self._changed() if heap.trusted and not always else self._slots
        if not always and not (heap.trusted and self._sent):
            ranges = self._skip_unused(ranges)
        heap.trusted = False  # and stays so if the writes are interrupted
        uniforms = len(ranges)
        if ranges and self.layout.upload is Upload.PACKED:
            ranges, uniforms = [(ranges[0][0], sum(ranges[-1]) - ranges[0][0])], 1
        elif self._pointers:
            # Pointing draws at other slots is a call and bytes, but it sends no uniform.
            uniforms -= sum(start in self._pointers for start, _ in ranges)
        write, buffer, content = gpu().device.queue.write_buffer, heap.buffer, self._words.data
        for first in range(0, len(ranges), _WRITES_A_SUBMIT):
            if first:
                gpu().device.queue.submit([])
                gpu().wait()
                counters.calls += 2
            for start, size in ranges[first : first + _WRITES_A_SUBMIT]:
                write(buffer, start, content, start, size)
                counters.upload_bytes += size
        counters.uniform_uploads += uniforms
        counters.calls += len(ranges)
        if not always:
            for start, size in ranges:
                words = slice(start // 4, (start + size) // 4)
                heap.shadow[words] = self._words[words]
            heap.trusted = self._settled = self._sent = True

    def _skip_unused(self, ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """A free slot is not sent, but taken as it is, so that it differs only once it is used."""
        heap = self.heap
        if not heap.trusted:
            heap.shadow[:] = _UNKNOWN
        unused = {slot * 4 for each in self._shared.values() for slot in each.unused()}
        for start, size in ranges:
            if start in unused:
                words = slice(start // 4, (start + size) // 4)
                self._words[words] = heap.shadow[words]
        return [each for each in ranges if each[0] not in unused]

    def _changed(self) -> list[tuple[int, int]]:
        words = (self._words != self.heap.shadow[: len(self._words)]).nonzero()[0]
        # What an earlier layout left between the slots is never read.
        slots = dict.fromkeys(self._slot_of_word[words].tolist())
        return [self._slots[slot] for slot in slots if slot >= 0]


class TextureRows:
    """One level of one layer of a texture, which follows a dynamic buffer of its rows."""

    _unsent = -1  # the version after which a new dynamic buffer's rows are sent

    def __init__(self, texture: Any, mip: int = 0, layer: int = 0) -> None:
        self.texture, self._mip, self._layer = texture, mip, layer
        self._dynamic: DynamicBuffer | None = None
        self._version = 0

    def upload(self, dynamic: DynamicBuffer, counters: Counters) -> None:
        if dynamic is self._dynamic and dynamic.version == self._version:
            return
        rows = dynamic.changed_since(self._version if dynamic is self._dynamic else self._unsent)
        if len(rows):
            band, origin = dynamic.array[rows[0] : rows[-1] + 1], (0, int(rows[0]), self._layer)
            gpu().device.queue.write_texture(
                {"texture": self.texture, "mip_level": self._mip, "origin": origin},
                as_bytes(band),
                {"bytes_per_row": band[0].nbytes},
                (band.shape[1], len(band), 1),
            )
            counters.upload_bytes += band.nbytes
            counters.calls += 1
        self._dynamic, self._version = dynamic, dynamic.version


class StreamTexture(TextureRows):
    _unsent = 0  # A new buffer starts blank, and nothing samples its unwritten rows.

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, usage = shape, "TEXTURE_BINDING|COPY_DST"
        size = shape[1], shape[0], 1
        super().__init__(gpu().device.create_texture(size=size, format="rgba8unorm", usage=usage))


class StreamBuffer:
    def __init__(self, size: int) -> None:
        self.size = size
        self.buffer: Any = new_buffer(size, BUFFER_USAGE)
        self._dynamic: DynamicBuffer | None = None
        self._version = 0

    def upload(self, dynamic: DynamicBuffer, counters: Counters) -> None:
        if dynamic is self._dynamic and dynamic.version == self._version:
            return
        rows = dynamic.changed_since(self._version if dynamic is self._dynamic else -1)
        if len(rows):
            self._send(as_bytes(dynamic.array).reshape(len(dynamic.array), -1), rows, counters)
        self._dynamic, self._version = dynamic, dynamic.version

    def _send(self, content: NDArray[np.uint8], rows: NDArray[np.intp], counters: Counters) -> None:
        stride, first, last = content.shape[1], int(rows[0]), int(rows[-1])
        runs = [(first, last + 1)]
        if (last + 1 - first - len(rows)) * stride > _GAP_BYTES:
            breaks = (rows[1:] - rows[:-1] > _GAP_BYTES // stride + 1).nonzero()[0]
            span = (last + 1 - first) * stride
            if len(breaks) < _MAX_WRITES:
                starts, ends = rows[breaks + 1].tolist(), (rows[breaks] + 1).tolist()
                runs = list(zip([first, *starts], [*ends, last + 1], strict=True))
            elif span > max(_SMALL_BYTES, 2 * len(rows) * stride) and not stride % 4:
                scatter(self.buffer, rows, content[rows], counters)
                return
        for start, end in runs:
            gpu().device.queue.write_buffer(self.buffer, start * stride, content[start:end])
            counters.upload_bytes += (end - start) * stride
            counters.calls += 1


def scatter(
    buffer: Any, rows: NDArray[np.intp], content: NDArray[np.uint8], counters: Counters
) -> None:
    """Send scattered rows in one write, and let the GPU put each in its place.

    `rows` are in order, and `content` has each one's bytes.
    """
    device, pipeline, stride = gpu().device, _scatter_pipeline(), content.shape[1]
    window = max(_WINDOW_BYTES // stride // _ALIGNMENT, 1) * _ALIGNMENT  # rows
    encoder = device.create_command_encoder()
    compute_pass = encoder.begin_compute_pass()
    compute_pass.set_pipeline(pipeline)
    for first in range(rows[0] // window * window, rows[-1] + 1, window):
        own = slice(*np.searchsorted(rows, (first, first + window)))
        if not (count := len(rows[own])):
            continue
        places = (rows[own] - first).astype(np.uint32)
        parts = (
            np.array([count, stride // 4], np.uint32),
            places,
            content[own].view(np.uint32).ravel(),
        )
        words = np.concatenate(parts)
        source = device.create_buffer(size=words.nbytes, usage="STORAGE|COPY_DST")
        device.queue.write_buffer(source, 0, words)
        size = min(window * stride, buffer.size - first * stride)
        bound = {"buffer": source}, {"buffer": buffer, "offset": first * stride, "size": size}
        entries = [{"binding": index, "resource": each} for index, each in enumerate(bound)]
        layout = pipeline.get_bind_group_layout(0)
        compute_pass.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
        compute_pass.dispatch_workgroups(min(-(-count // _SCATTER_THREADS), 65_535))
        counters.upload_bytes += words.nbytes
        counters.calls += 6
    compute_pass.end()
    device.queue.submit([encoder.finish()])
    counters.calls += 6


@cache
def _scatter_pipeline() -> Any:
    device = gpu().device
    module = device.create_shader_module(
        code=(files(__package__) / "scatter.wgsl").read_text("utf-8")
    )
    return device.create_compute_pipeline(layout="auto", compute={"module": module})


forget_with_device(_scatter_pipeline.cache_clear)


class _LiveBuffer:
    def __init__(self, data: LiveData) -> None:
        self._data, self.stream = data, StreamBuffer(data.array.nbytes)
        self._derived = DynamicBuffer(words_of(data.array).copy()) if data.steps else None
        self._seen: tuple[DynamicBuffer, int] | None = None

    def upload(self, dynamic_buffers: DynamicBuffers, counters: Counters) -> None:
        dynamic, seen = dynamic_buffers[self._data.dynamic], self._seen
        if self._derived and seen != (dynamic, dynamic.version):
            rows = dynamic.changed_since(seen[1] if seen and seen[0] is dynamic else -1)
            values = dynamic.array[rows]
            for step in self._data.steps:
                rows, values = step(rows, values)
            self._derived.update(rows, words_of(values))
            self._seen = dynamic, dynamic.version
        self.stream.upload(self._derived or dynamic, counters)


class _LiveTexture:
    def __init__(self, layers: tuple[Image, ...]) -> None:
        self.texture = upload_texture(layers, blank=all(map(is_live, layers)))
        self._levels = [
            (name, TextureRows(self.texture, mip, layer))
            for layer, image in enumerate(layers)
            if isinstance(image, LiveImage)
            for mip, name in enumerate(image.dynamic_buffers)
        ]

    def upload(self, dynamic_buffers: DynamicBuffers, counters: Counters) -> None:
        for name, level in self._levels:
            level.upload(dynamic_buffers[name], counters)


class LiveResources:
    """What the `previous` plan's had is used again, so that it need not be uploaded whole."""

    def __init__(self, previous: "LiveResources | None") -> None:
        self._buffers: dict[LiveData, _LiveBuffer] = {}
        self._textures: dict[Image | ImageArray, _LiveTexture] = {}
        self._previous = previous

    def finish(self) -> None:
        self._previous = None

    def buffer(self, data: LiveData) -> Any:
        if data not in self._buffers:
            old = self._previous._buffers.get(data) if self._previous else None
            self._buffers[data] = old or _LiveBuffer(data)
        return self._buffers[data].stream.buffer

    def texture(self, image: Image | ImageArray) -> Any:
        if image not in self._textures:
            old = self._previous._textures.get(image) if self._previous else None
            layers = image.layers if isinstance(image, ImageArray) else (image,)
            self._textures[image] = old or _LiveTexture(layers)
        return self._textures[image].texture

    def upload(self, dynamic_buffers: DynamicBuffers, counters: Counters) -> None:
        for buffer in self._buffers.values():
            buffer.upload(dynamic_buffers, counters)
        for texture in self._textures.values():
            texture.upload(dynamic_buffers, counters)


def is_live(image: Image | ImageArray) -> bool:
    layers = image.layers if isinstance(image, ImageArray) else (image,)
    return any(isinstance(each, LiveImage) for each in layers)
