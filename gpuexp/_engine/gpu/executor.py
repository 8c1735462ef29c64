"""The one executor. Only it encodes, uploads, counts and times, for 2D and 3D alike."""

import math
from collections.abc import Callable, Mapping
from copy import copy as shallow_copy
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.dynamic_buffers import DynamicBuffers
from ..ir.memory import Allocation, Use
from ..ir.plan import Plan, PlannedTask
from ..ir.resources import Resource
from ..ir.schedule import FINAL, Step
from ..ir.sorting import SortedLists
from ..ir.tasks import ComputeTask, reads_of, writes_of
from .binder import Binder
from .commands import (
    IdleSpans,
    Readback,
    Submission,
    all_hold,
    commands_of,
    compile_pipelines,
    holding_copies,
)
from .counters import Counters
from .device import gpu, translated_errors
from .eviction import Evictor, shared_evictor
from .passes import ComputePass
from .readback import Bytes, StagingReader
from .timer import Queries, StampRing, Ticks, Times, times_of, times_with_idle_spans


@dataclass(frozen=True)
class Ticket:
    """What a submit leaves to be collected once the GPU is done. It holds until the next submit."""

    counters: Counters
    draws: list[int]  # of each span
    queries: Queries | None  # with a pair of stamps for each span of each repeat
    readbacks: list[Readback]
    repeats: int = 1
    upload_ms: float = 0.0
    submit_ms: float = 0.0
    idle: frozenset[int] = frozenset()  # spans that had nothing to do


class Executor:
    """Runs one plan. It takes over what fits from the executor of the `previous` one."""

    def __init__(
        self, plan: Plan, dynamic_buffers: DynamicBuffers, previous: "Executor | None" = None
    ) -> None:
        self._gpu, self._plan = gpu(), plan
        self._names = [span.name for span in plan.spans]
        self._sorted = SortedLists(plan)
        dynamic_buffers = {**dynamic_buffers, **self._sorted.dynamic_buffers}
        self._idle = IdleSpans(plan)
        self._ticks: Ticks | None = None
        self._dynamic_buffers: DynamicBuffers = {}  # of the last submit
        self._is_restored = False  # whether the next frame's resources are as it starts them
        self._evictor: Evictor | None = previous._evictor if previous else None
        self._repeat_queries: Queries | None = None
        self._stamp_reader: StagingReader = previous._stamp_reader if previous else StagingReader()
        self._picture_reader: StagingReader = (
            previous._picture_reader if previous else StagingReader()
        )
        self._side: int = previous._side if previous else 0  # that the next frame writes
        with translated_errors():
            self._queries: Queries | None = previous._queries if previous else None
            room = self._queries.spans if self._queries else 0
            if gpu().info.timestamps and room < len(self._names):
                self._queries = Queries(len(self._names))
            compile_pipelines(plan)
            self._binder: Binder = Binder(
                plan, dynamic_buffers, previous._binder if previous else None
            )
            self._sides = [commands_of(plan, self._binder, self._queries, None)] * 2
            if any(each.swaps for each in self._binder.pooled):
                self._binder.side = 1
                self._sides[1] = commands_of(plan, self._binder, self._queries, self._sides[0])
            self._binder.finish()
        self._last = self._sides[1 - self._side]
        self._gpu_bytes = self._binder.held_bytes()
        # Whether all that reaches across frames holds what a frame left in it.
        self.has_previous: bool = bool(previous and previous.has_previous) and all(
            previous and each in previous._binder.pooled
            for each in self._binder.pooled
            if each.keep or each.remembered
        )

    @property
    def is_lost(self) -> bool:
        """Whether its device has been replaced. Nothing of it may be used then."""
        return self._gpu is not gpu()

    def submit(
        self,
        dynamic_buffers: DynamicBuffers,
        *,
        timed: bool,
        ring: StampRing | None = None,
        held: frozenset[str] = frozenset(),
    ) -> Ticket:
        """Submit a frame, and do not wait. It leaves the `held` resources as it found them.

        A frame that is not `timed` pass by pass can be timed by a `ring`.
        """
        with translated_errors():
            saves, restores = holding_copies(self._binder, held, self._side) if held else ((), ())
            if saves:
                self._gpu_bytes = self._binder.held_bytes()
            counters = Counters(gpu_bytes=self._gpu_bytes)
            began = perf_counter()
            self._dynamic_buffers = dynamic_buffers = self._sorted.follow(dynamic_buffers)
            self._binder.uniforms.upload(dynamic_buffers, counters)
            for name, stream in (self._binder.streams | self._binder.image_streams).items():
                stream.upload(dynamic_buffers[name], counters)
            self._binder.live.upload(dynamic_buffers, counters)
            upload_ms = (perf_counter() - began) * 1000
            idle = self._idle.among(dynamic_buffers)
            # Every query is written once, since a driver may wait for one that never was.
            unstamped = frozenset() if self._ticks is None else idle

            def own_stamps(stamps: Any, span: int) -> Any:
                return stamps if timed and span not in unstamped else None

            stamps_for = ring.take(len(self._names)) if ring else own_stamps
            submission = Submission()
            for copy in saves:
                copy.encode(submission.encoder(), None, None, counters)
            draws = self._encode_frame(submission, counters, stamps_for)
            for copy in restores:
                copy.encode(submission.encoder(), None, None, counters)
            began = perf_counter()  # wgpu does its own work on the commands only now.
            submission.submit()
            submit_ms = (perf_counter() - began) * 1000
        counters.calls += submission.calls
        self._advance()
        queries, readbacks = (self._queries, self._readbacks()) if timed else (None, [])
        return Ticket(counters, draws, queries, readbacks, 1, upload_ms, submit_ms, idle)

    def using(self, memory: Mapping[str, Any]) -> "Executor":
        """Gives an executor that has these textures and buffers for the resources of their names.

        It shares the rest with this one. The plan must have nothing that the next frame reads.
        """
        other = shallow_copy(self)
        other._binder = binder = self._binder.borrowed(side=0)
        binder.pooled |= {self._plan.readable[name]: each for name, each in memory.items()}
        with translated_errors():
            other._sides = [commands_of(self._plan, binder, None, None)] * 2
        return other

    def restore(self, *, cold: bool) -> None:
        """Puts resources back to how a frame starts, so that the next `submit` need not.

        With `cold`, the caches are then emptied.
        """
        with translated_errors():
            submission = Submission()
            self._encode_restore(submission, cold)
            submission.submit()

    def repeat(
        self, repeats: int, counters: Counters, *, cold: bool
    ) -> tuple[float, list[dict[str, Any]]]:
        """Runs the last frame so many times in one submit, each restored ahead of its stamps.

        Returns what `collect` does, of the mean repeat.
        """
        spans, began = len(self._names), perf_counter()
        with translated_errors():
            queries = self._repeat_queries
            if self._queries and spans and not (queries and queries.spans == repeats * spans):
                queries = self._repeat_queries = Queries(repeats * spans)
                self._ticks = None
            submission = Submission()
            for repeat in range(repeats):

                def moved(stamps: Any, span: int, first: int = repeat * spans) -> Any:
                    return queries and queries.writes_like(stamps, first + span)

                self._encode_restore(submission, cold)
                draws = self._encode_frame(submission, Counters(), moved)
                self._advance()
            submission.submit()
            gpu().wait()
        idle = self._idle.among(self._dynamic_buffers)
        ticket = Ticket(counters, draws, queries, self._readbacks(), repeats, idle=idle)
        return self.collect(ticket, (perf_counter() - began) * 1000)

    def _readbacks(self) -> list[Readback]:
        """List what the last frame's passes counted, but for those that it skipped."""
        return [
            each for each in self._last.readbacks if all_hold(each.only_when, self._dynamic_buffers)
        ]

    def _encode_restore(self, submission: Submission, cold: bool) -> None:
        commands = self._sides[self._side]
        for copy in (*commands.opening, *commands.early):
            copy.encode(submission.encoder(), None, None, Counters())
        if cold:
            self._evictor = self._evictor or shared_evictor()
            self._evictor.encode(submission.encoder())
        self._is_restored = True

    def _encode_frame(
        self, submission: Submission, counters: Counters, stamps_for: Callable[[Any, int], Any]
    ) -> list[int]:
        """Gives each span's draws."""
        commands, draws = self._sides[self._side], [0] * len(self._names)
        is_restored, self._is_restored = self._is_restored, False
        for copy in () if is_restored else commands.opening:
            copy.encode(submission.encoder(), self._dynamic_buffers, None, counters)
        for span, each, stamps in commands.passes:
            if not (is_restored and each in commands.early):
                before = counters.draws
                each.encode(
                    submission.encoder(), self._dynamic_buffers, stamps_for(stamps, span), counters
                )
                draws[span] += counters.draws - before
        return draws

    def _advance(self) -> None:
        self._last, self._side, self.has_previous = self._sides[self._side], 1 - self._side, True

    def collect(self, ticket: Ticket, wall_ms: float) -> tuple[float, list[dict[str, Any]]]:
        """Once the frame is done: its time on the GPU, and a row for each pass.

        What the GPU counted is added to the ticket's counters.
        """
        spans, readbacks, counters = len(self._names), ticket.readbacks, ticket.counters
        queries, repeats = ticket.queries, ticket.repeats
        times = Times(np.full(spans, np.nan), np.full(spans, np.nan), math.nan)
        shaded: dict[int, float] = {}
        if spans and (queries or readbacks):
            ends = np.cumsum([16 * spans * repeats, *(each.nbytes for each in readbacks)]).tolist()
            copy_out = partial(self._copy_out, ticket, spans * repeats)
            stamps, *counts, _ = np.split(self._stamp_reader.read(ends[-1], copy_out), ends)
            for each, content in zip(readbacks, counts, strict=True):
                words = content.view(np.uint32)
                if each.draws:
                    triangles, draws = each.draws.counted(words)
                    counters.add(Counters(triangles=triangles, draws=draws, indirect_draws=draws))
                    ticket.draws[each.span] += draws
                elif not each.pixels:
                    counters.triangles += int(words[1]) << 32 | int(words[0])
                else:
                    shaded[each.span] = shaded.get(each.span, 0) + int(words[0]) / each.pixels
            if queries:
                ticks = stamps.view(np.uint64).reshape(-1, 2)
                before, tick_ns = queries.exchange(ticks), gpu().tick_ns
                if ticket.idle:
                    times = times_with_idle_spans(
                        ticks, before, tick_ns, wall_ms, ticket.idle, repeats
                    )
                else:
                    times = times_of(ticks, before, tick_ns, wall_ms, repeats)
                self._ticks = ticks
        columns = zip(self._names, times.starts.tolist(), times.durations.tolist(), strict=True)
        return times.whole, [
            {
                "pass_name": name,
                "start_ms": start,
                "gpu_ms": duration,
                "draws": ticket.draws[span],
                "shaded": shaded.get(span, math.nan),
            }
            for span, (name, start, duration) in enumerate(columns)
        ]

    def _copy_out(self, ticket: Ticket, spans: int, encoder: Any, buffer: Any) -> None:
        place = 16 * spans
        if ticket.queries:
            ticket.queries.copy(encoder, spans, buffer)
        for each in ticket.readbacks:
            encoder.copy_buffer_to_buffer(each.buffer, 0, buffer, place, each.nbytes)
            place += each.nbytes

    def textures(self) -> tuple[Any, Any]:
        """The last frame's picture, and its colour ahead of the conversion to sRGB."""
        final = self._last.readable[FINAL]
        return final, self._last.readable.get("color", final)

    def memory(self, name: str) -> Any:
        """The texture or buffer that the last frame left under that name."""
        return self._last.readable[name]

    def picture(self) -> Bytes:
        with translated_errors():
            return self._picture_reader.picture(self._last.readable[FINAL])

    def resource(self, name: str) -> Resource | None:
        """What the frame leaves under that name, if it can be read."""
        return self._plan.readable[name].resource if name in self._plan.readable else None

    def read(self, name: str, mip: int, stencil: bool = False) -> NDArray[Any]:
        with translated_errors():
            resource = self._plan.readable[name].resource
            return self._picture_reader.array(self._last.readable[name], resource, mip, stencil)

    def decode(self, task: ComputeTask) -> NDArray[Any]:
        """Runs one more task on what the last frame left, and reads the texture that it writes."""
        target = writes_of(task)[0].resource
        allocation = Allocation(target, Use.STORAGE, 0)
        reads = {use.key: self._plan.readable[use.name] for use in reads_of(task)}
        planned = PlannedTask(Step(task, {}, {}, ()), reads, {target.name: allocation})
        with translated_errors():
            binder = self._binder.borrowed(side=1 - self._side)
            encoder = gpu().device.create_command_encoder()
            ComputePass(planned, binder).encode(encoder, {}, None, Counters())
            gpu().device.queue.submit([encoder.finish()])
            return self._picture_reader.array(binder.memory(allocation), target, 0)
