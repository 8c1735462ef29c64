"""Follows a frame's passes from their encoders to the queue, and times them."""

import math
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
import wgpu

from .._engine.gpu.compat import device_of
from .callers import PassNames, as_line, caller
from .commands import DISPATCHES, Tally
from .hooks import Call, Layer, intercepts, unhooked
from .objects import NOTE, note_of, region_bytes, texture_of
from .queries import BEGIN, END, DeviceQueries, StampPair, queries_of

COPIES = (
    *("encoder.copy_buffer_to_buffer", "encoder.copy_buffer_to_texture", "encoder.clear_buffer"),
    *("encoder.copy_texture_to_buffer", "encoder.copy_texture_to_texture"),
)
CANVAS_LABEL = "present"  # rendercanvas gives it to the texture of a canvas


@dataclass(eq=False, slots=True)
class Span:
    """A pass, or a run of copies between two passes."""

    name: str
    kind: str  # "render", "compute" or "copies"
    queries: DeviceQueries
    stamps: StampPair | None = None
    is_idle: bool = False  # a compute pass with no dispatch, as pygfx begins for every scene
    encoder: Any = None  # until it ends
    is_marked: bool = False  # by an empty pass on either side, which holds the stamp
    began: float = 0.0
    tally: Tally | None = None  # in a frame that is counted
    start_ms: float = math.nan
    gpu_ms: float = math.nan


class Timing(Layer):
    """Records one frame. It does a little for each pass, upload and submit, and nothing per draw.

    Only what is submitted is part of the frame, whenever it was encoded.
    """

    def __init__(self, names: PassNames, *, stamped: bool) -> None:
        self._names, self._is_stamped = names, stamped
        self._threads = {threading.current_thread().name, "gpuexp-wait"}
        self.spans: list[Span] = []
        self.devices: dict[Any, DeviceQueries] = {}
        self.destroyed: list[Any] = []  # devices, which have to outlive the reading of their stamps
        self.canvas_texture: Any = None
        self.submits = self.command_buffers = self.unobserved = 0
        self.uploads = self.uniform_uploads = self.upload_bytes = 0
        self.upload_s = self.encode_s = self.submit_s = self.wait_s = 0.0
        self.queue_s = 0.0  # of `submit_s`, in the queue, which may wait for the GPU
        names.start_frame()

    @intercepts("encoder.begin_render_pass", "encoder.begin_compute_pass", named=True)
    def _begin_pass(self, method: str, call: Call, encoder: Any, **descriptor: Any) -> Any:
        began, kind = self._encoding_clock(), method.split("_")[1]
        self._end_copies(encoder)
        name = as_line(descriptor.get("label") or self._names.of_pass(caller()))
        span = Span(name, kind, self._queries(encoder), None, kind == "compute", encoder)
        span.began = began
        if descriptor.get("timestamp_writes") is not None:
            self._mark_beginning(span)  # A pass has room for one pair, which is the program's.
        elif self._is_stamped and span.queries.has_timestamps:
            span.stamps = span.queries.take()
            descriptor["timestamp_writes"] = span.stamps.writes(BEGIN, END)
        pass_encoder = call(encoder, **descriptor)
        setattr(pass_encoder, NOTE, span)
        vars(encoder).setdefault(NOTE, []).append(span)
        for texture in attachments_of(descriptor):
            if texture.label == CANVAS_LABEL:
                self.canvas_texture = texture
        return pass_encoder

    @intercepts(*(f"compute.{name}" for name in DISPATCHES))
    def _dispatch(self, call: Call, compute_pass: Any, *args: Any, **kwargs: Any) -> None:
        span = note_of(compute_pass)
        if span and span.is_idle:
            span.is_idle = False
            if span.stamps and span.queries.is_software:
                # Mesa 22's lavapipe writes a begin stamp only once the next dispatch has run.
                unhooked("compute.dispatch_workgroups")(compute_pass, 0)
        call(compute_pass, *args, **kwargs)

    @intercepts("render.end", "compute.end")
    def _end_pass(self, call: Call, pass_encoder: Any) -> None:
        call(pass_encoder)
        if span := vars(pass_encoder).pop(NOTE, None):
            self._end(span)
            self.encode_s += self._encoding_clock() - span.began

    @intercepts(*COPIES)
    def _copy(self, call: Call, encoder: Any, *args: Any, **kwargs: Any) -> None:
        spans, queries = vars(encoder).setdefault(NOTE, []), self._queries(encoder)
        if self._is_stamped and queries.has_markers and not (spans and spans[-1].encoder):
            spans.append(Span(self._names.of_copies(caller()), "copies", queries, encoder=encoder))
            self._mark_beginning(spans[-1])
        call(encoder, *args, **kwargs)

    @intercepts("encoder.finish")
    def _finish(self, call: Call, encoder: Any, **descriptor: Any) -> Any:
        began = perf_counter()
        self._end_copies(encoder)
        commands = call(encoder, **descriptor)
        setattr(commands, NOTE, vars(encoder).pop(NOTE, []))
        self.submit_s += perf_counter() - began
        return commands

    @intercepts("queue.submit")
    def _submit(self, call: Call, queue: Any, command_buffers: Any) -> None:
        command_buffers, began = list(command_buffers), perf_counter()
        call(queue, command_buffers)
        seconds = perf_counter() - began
        self.submit_s += seconds
        self.queue_s += seconds
        self._queries(queue)
        self.submits += 1
        for commands in command_buffers:
            spans = vars(commands).pop(NOTE, None)
            self.spans += spans or ()
            self.command_buffers += 1
            self.unobserved += spans is None

    @intercepts("queue.write_buffer")
    def _write_buffer(
        self,
        call: Call,
        queue: Any,
        buffer: Any,
        buffer_offset: int,
        data: Any,
        data_offset: int = 0,
        size: int | None = None,
    ) -> None:
        began = perf_counter()
        call(queue, buffer, buffer_offset, data, data_offset, size)
        self._uploaded(began, int(size or memoryview(data).nbytes - data_offset), buffer.usage)

    @intercepts("buffer.write_mapped")
    def _write_mapped(self, call: Call, buffer: Any, data: Any, buffer_offset: Any = None) -> None:
        began = perf_counter()
        call(buffer, data, buffer_offset)
        self._uploaded(began, memoryview(data).nbytes, buffer.usage)

    @intercepts("queue.write_texture")
    def _write_texture(
        self, call: Call, queue: Any, destination: Any, data: Any, data_layout: Any, size: Any
    ) -> None:
        began = perf_counter()
        call(queue, destination, data, data_layout, size)
        self._uploaded(began, region_bytes(destination["texture"], size), 0)

    @intercepts("promise.wait", "device.poll", "device.poll_wait")
    def _wait(self, call: Call, *args: Any, **kwargs: Any) -> None:
        """Time for which the program waits for the GPU is not the CPU's."""
        began = perf_counter()
        call(*args, **kwargs)
        if threading.current_thread().name in self._threads:
            self.wait_s += perf_counter() - began

    @intercepts("device.destroy")
    def _destroy_device(self, call: Call, device: Any) -> None:
        self.destroyed.append(device)

    def read_stamps(self, wall_ms: float) -> float:
        """Give each span its times, and return how long the GPU was busy with them."""
        busy_ms = 0.0
        for queries in dict.fromkeys(span.queries for span in self.spans):
            spans = [each for each in self.spans if each.queries is queries and not each.is_idle]
            if timed := [(each, each.stamps) for each in spans if each.stamps]:
                times = queries.times([stamps for _, stamps in timed], wall_ms)
                # A valid span that is shorter than the clock's step has a start, but no duration.
                durations = np.where(np.isnan(times.starts), np.nan, np.nan_to_num(times.durations))
                for (span, _), start, ms in zip(timed, times.starts, durations, strict=True):
                    span.start_ms, span.gpu_ms, span.stamps = float(start), float(ms), None
            busy_ms += _union_ms(spans)
        return busy_ms if self.spans and not self.unobserved else math.nan

    def _encoding_clock(self) -> float:
        """It stands still during what is timed apart, such as an upload between two draws."""
        return perf_counter() - self.upload_s - self.submit_s - self.wait_s

    def _uploaded(self, began: float, nbytes: int, usage: int) -> None:
        self.upload_s += perf_counter() - began
        self.uploads += 1
        self.upload_bytes += nbytes
        if usage & wgpu.BufferUsage.UNIFORM:
            self.uniform_uploads += 1

    def _queries(self, wgpu_object: Any) -> DeviceQueries:
        device = device_of(wgpu_object)
        if device not in self.devices:
            self.devices[device] = queries_of(device)
        return self.devices[device]

    def _mark_beginning(self, span: Span) -> None:
        if self._is_stamped and span.queries.has_markers:
            span.stamps, span.is_marked = span.queries.take(), True
            _mark(span.encoder, span.stamps.writes(BEGIN))

    def _end(self, span: Span) -> None:
        if span.is_marked and span.stamps:
            _mark(span.encoder, span.stamps.writes(END))
        span.encoder = None

    def _end_copies(self, encoder: Any) -> None:
        spans = note_of(encoder)
        if spans and spans[-1].kind == "copies" and spans[-1].encoder:
            self._end(spans[-1])


def held_ms(times: Mapping[str, float], submit_ms: float) -> float:
    """Return how much of a frame's time in submits was spent waiting for the GPU.

    Some drivers hold a submit until the last one has run. The CPU's and the GPU's times then add up
    to more than the frame's. Without GPU times it cannot be told.
    """
    overlap = times["sync_ms"] + times["cpu_ms"] + times["gpu_ms"] - times["wall_ms"]
    return float(min(overlap, submit_ms)) if overlap > 0 else 0.0


def attachments_of(descriptor: dict[str, Any]) -> Iterator[Any]:
    """Yield the textures that a pass renders to."""
    for each in descriptor.get("color_attachments", ()):
        if each:
            yield texture_of(each["view"])
            if resolved := each.get("resolve_target"):
                yield texture_of(resolved)
    if depth := descriptor.get("depth_stencil_attachment"):
        yield texture_of(depth["view"])


def _mark(encoder: Any, writes: dict[str, Any]) -> None:
    unhooked("compute.end")(
        unhooked("encoder.begin_compute_pass")(encoder, timestamp_writes=writes)
    )


def _union_ms(spans: list[Span]) -> float:
    """Passes overlap on some GPUs, and between two submits the GPU waits for the program."""
    if any(math.isnan(span.gpu_ms) for span in spans):
        return math.nan
    total = reached = 0.0
    for span in sorted(spans, key=lambda each: each.start_ms):
        end = span.start_ms + span.gpu_ms
        total += max(end - max(reached, span.start_ms), 0)
        reached = max(reached, end)
    return total
