"""Encodes a render task whose objects the GPU has listed, as indirect draws."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from wgpu.backends.wgpu_native import extras

from ..ir.dynamic_buffers import DynamicBuffer, DynamicBuffers
from ..ir.interning import interned_data
from ..ir.plan import Plan, PlannedTask
from ..ir.tasks import RenderTask
from .binder import Binder
from .counters import Counters
from .device import INDIRECT_COUNT, gpu
from .render_pass import Attachments, StateSetter, states_of

_ARGUMENT_BYTES = 20


class ListedPass:
    """It makes one call for each state, so a bundle would spare little, and has no multi-draw.

    `counts` is the buffer that tells what was drawn, and the bytes of it that do.
    """

    def __init__(self, planned: PlannedTask, binder: Binder, plan: Plan) -> None:
        task = planned.step.task
        assert isinstance(task, RenderTask) and task.indirect and plan.meshes
        self._task, self._listed = task, task.indirect
        self._attachments = Attachments(task, planned, binder)
        self._states = states_of(task, planned, binder, self._attachments.formats)
        self._objects, self._arguments, *counts = (
            binder.memory(planned.reads[each.key]) for each in task.indirect.buffers
        )
        every_draw = _ARGUMENT_BYTES * len(task.indirect.first_listed)
        self.counts = (counts[0], 12) if counts else (self._arguments, every_draw)
        _, runs = np.unique(task.indirect.first_draw, return_index=True)
        self._spans = self._spans_of(
            task.draws.rows["state"][runs].repeat(task.indirect.levels[runs])
        )
        self._first_listed, self._order_version = task.indirect.first_listed, -1
        # wgpu spends the CPU's time on each draw of a multi-draw, unless a buffer holds its count.
        # On Direct3D 12, that work is also what gives `vertex_index` its base.
        self._counts = None
        if INDIRECT_COUNT in gpu().limits.features and gpu().info.backend == "Vulkan":
            every_count = np.arange(len(task.indirect.first_listed) + 1, dtype=np.uint32)
            self._counts = binder.buffer(interned_data(every_count))

    def counted(self, words: NDArray[Any]) -> tuple[int, int]:
        """The triangles that were drawn, and the draws that were not empty."""
        if self._listed.counts:
            low, high, draws = words.tolist()
            return high << 32 | low, draws
        end = self._spans[-1][2]
        indices, instances = words.reshape(-1, 5)[:end, :2].T.astype(np.int64)
        return int(indices // 3 @ instances), int(np.count_nonzero(instances))

    def _spans_of(self, states: NDArray[Any]) -> list[tuple[int, int, int]]:
        """A state, and a range of commands, for each call; from the state of each command."""
        edges = np.flatnonzero(np.diff(states, prepend=-1, append=-1)).tolist()
        return [(int(states[first]), first, end) for first, end in pairwise(edges)]

    def _follow(self, order: DynamicBuffer) -> None:
        """Takes its commands from the feed that `SortedLists` keeps."""
        if self._order_version != order.version:
            items, starts = order.array.T
            rows, self._first_listed = self._task.draws.rows, starts[starts < starts[-1]]
            drawn = np.searchsorted(rows["instances"].cumsum(), items[self._first_listed], "right")
            self._spans, self._order_version = self._spans_of(rows["state"][drawn]), order.version

    def encode(self, encoder: Any, feeds: DynamicBuffers, stamps: Any, counters: Counters) -> None:
        if self._task.order:
            self._follow(feeds[self._task.order])
        render_pass = self._attachments.begin(encoder, stamps, counters)
        setter = StateSetter(render_pass, counters)
        for number, first, end in self._spans:
            state = self._states[number]
            if self._listed.has_offsets:
                setter.set(state, state.indices, (*state.vertices, self._objects))
                self._multi_draw(render_pass, first * _ARGUMENT_BYTES, end - first)
                counters.calls += 1
                counters.draw_calls += 1
                continue
            setter.set(state, state.indices, state.vertices)
            for command, start in enumerate(self._first_listed[first:end].tolist(), first):
                setter.set_part(len(state.vertices), self._objects, 4 * start)
                render_pass.draw_indexed_indirect(self._arguments, command * _ARGUMENT_BYTES)
            counters.calls += end - first
            counters.draw_calls += end - first
        render_pass.end()

    def _multi_draw(self, render_pass: Any, offset: int, count: int) -> None:
        if self._counts is None:
            extras.multi_draw_indexed_indirect(
                render_pass, self._arguments, offset=offset, count=count
            )
        else:
            extras.multi_draw_indexed_indirect_count(
                render_pass,
                self._arguments,
                offset=offset,
                count_buffer=self._counts,
                count_buffer_offset=4 * count,
                max_count=count,
            )
