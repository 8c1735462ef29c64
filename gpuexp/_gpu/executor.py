"""The one executor. Only it encodes, uploads, counts and times, for 2D and 3D alike."""

import math
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from .._plan.plan import Plan
from ..graph._feed import Feeds
from ..graph._resources import TransientBuffer
from ..graph._tasks import ComputeTask, RenderTask
from .binder import Binder
from .compute_pass import ComputePass
from .counters import Counters
from .device import gpu, translated_errors
from .readback import Bytes, Reader
from .render_pass import RenderPass
from .timer import Queries, Ticks, Times, times_of


@dataclass(frozen=True)
class _Readback:
    span: int
    buffer: Any
    offset: int
    pixels: int


class Executor:
    """Runs one plan. It takes over what fits from the executor of the `previous` one."""

    def __init__(self, plan: Plan, feeds: Feeds, previous: "Executor | None" = None) -> None:
        self._gpu = gpu()
        self._names = [span.name for span in plan.spans]
        self._passes: list[tuple[int, RenderPass | ComputePass, Any]] = []
        self._tallies: list[_Readback] = []
        self._draws = [0] * len(plan.spans)
        self.upload_ms = 0.0  # of the last submit
        self._ticks: Ticks | None = None
        self._stamp_reader: Reader = previous._stamp_reader if previous else Reader()
        self._picture_reader: Reader = previous._picture_reader if previous else Reader()
        with translated_errors():
            self._queries: Queries | None = previous._queries if previous else None
            if gpu().info.timestamps and (
                not self._queries or self._queries.spans < len(self._names)
            ):
                self._queries = Queries(len(self._names))
            self._binder: Binder = Binder(plan, feeds, previous._binder if previous else None)
            self._add_passes(plan)
            self._final = self._binder.memory(plan.final)
            last = plan.spans[-1].tasks[-1]
            output = next((span.tasks[0] for span in plan.spans if span.name == "output"), last)
            self._linear = self._binder.memory(output.reads.get("color", plan.final))
            self._binder.finish()
        self._zeroed = [
            (buffer, each.resource.zeroed)
            for each, buffer in self._binder.pooled.items()
            if isinstance(each.resource, TransientBuffer) and each.resource.zeroed
        ]

    @property
    def is_lost(self) -> bool:
        """Whether its device has been replaced. Nothing of it may be used then."""
        return self._gpu is not gpu()

    def _add_passes(self, plan: Plan) -> None:
        binder = self._binder
        for index, span in enumerate(plan.spans):
            for planned in span.tasks:
                task = planned.step.task
                stamps = self._queries and self._queries.writes(
                    index, begins=planned is span.tasks[0], ends=planned is span.tasks[-1]
                )
                if isinstance(task, RenderTask):
                    self._passes.append((index, RenderPass(planned, binder, plan), stamps))
                else:
                    self._passes.append((index, ComputePass(planned, binder), stamps))
                if isinstance(task, ComputeTask) and (tally := task.tally):
                    name = tally.buffer.name
                    buffer = binder.memory(planned.reads.get(name) or planned.writes[name])
                    self._tallies.append(_Readback(index, buffer, tally.offset, tally.pixels))

    def submit(self, feeds: Feeds, *, timed: bool) -> Counters:
        counters, device = Counters(calls=3 + len(self._zeroed)), gpu().device
        self._draws = [0] * len(self._names)
        with translated_errors():
            began = perf_counter()
            self._binder.uniforms.upload(feeds, counters)
            for name, stream in (self._binder.streams | self._binder.image_streams).items():
                stream.upload(feeds[name], counters)
            self.upload_ms = (perf_counter() - began) * 1000
            encoder = device.create_command_encoder()
            for buffer, size in self._zeroed:
                encoder.clear_buffer(buffer, 0, size)
            for span, each, stamps in self._passes:
                before = counters.draws
                each.encode(encoder, feeds, stamps if timed else None, counters)
                self._draws[span] += counters.draws - before
            device.queue.submit([encoder.finish()])
        return counters

    def collect(self, wall_ms: float, *, timed: bool) -> tuple[float, list[dict[str, Any]]]:
        """Once the frame is done: its time on the GPU, and a row for each pass."""
        spans = len(self._names)
        times = Times(np.full(spans, np.nan), np.full(spans, np.nan), math.nan)
        shaded: dict[int, float] = {}
        if timed and (self._queries or self._tallies):
            content = self._stamp_reader.read(16 * spans + 4 * len(self._tallies), self._copy_out)
            counts = content[16 * spans :].view(np.uint32).tolist()
            for tally, count in zip(self._tallies, counts, strict=True):
                shaded[tally.span] = shaded.get(tally.span, 0) + count / tally.pixels
            if self._queries:
                ticks = content[: 16 * spans].view(np.uint64).reshape(-1, 2)
                times = times_of(ticks, self._ticks, gpu().tick_ns, wall_ms)
                self._ticks = ticks
        columns = zip(self._names, times.starts.tolist(), times.durations.tolist(), strict=True)
        return times.whole, [
            {
                "pass_name": name,
                "start_ms": start,
                "gpu_ms": duration,
                "draws": self._draws[span],
                "shaded": shaded.get(span, math.nan),
            }
            for span, (name, start, duration) in enumerate(columns)
        ]

    def _copy_out(self, encoder: Any, buffer: Any) -> None:
        if self._queries:
            self._queries.copy(encoder, len(self._names), buffer)
        for index, tally in enumerate(self._tallies):
            place = 16 * len(self._names) + 4 * index
            encoder.copy_buffer_to_buffer(tally.buffer, tally.offset, buffer, place, 4)

    def textures(self) -> tuple[Any, Any]:
        """The last frame's picture, and its colour ahead of the conversion to sRGB."""
        return self._final, self._linear

    def picture(self) -> Bytes:
        with translated_errors():
            return self._picture_reader.picture(self._final)
