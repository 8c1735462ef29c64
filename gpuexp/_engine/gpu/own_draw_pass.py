"""Encodes a render task that draws a user's own vertices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.dynamic_buffers import DynamicBuffers
from ..ir.plan import PlannedTask
from ..ir.resources import Read
from ..ir.tasks import RenderTask
from .binder import Binder
from .counters import Counters
from .pipelines import render_pipeline
from .render_pass import Attachments


class OwnDrawPass:
    """`arguments` is the buffer of its indirect draws, if it has one, and their bytes."""

    def __init__(self, planned: PlannedTask, binder: Binder) -> None:
        task = planned.step.task
        assert isinstance(task, RenderTask) and task.own_draw
        self._draw = draw = task.own_draw
        self._attachments = Attachments(task, planned, binder)
        built = render_pipeline(
            draw.state, self._attachments.formats, tuple(each.layout for each in draw.buffers)
        )
        self._pipeline, self._groups = built.pipeline, binder.groups(built.groups, planned, {})
        self._vertices = [binder.exactly(planned.reads[each.source.key]) for each in draw.buffers]
        self._indices = draw.indices and binder.exactly(planned.reads[draw.indices.key])
        self._words = 5 if draw.indices else 4
        self.arguments: tuple[Any, int] | None = None
        if isinstance(draw.counts, Read):
            self.arguments = binder.exactly(planned.reads[draw.counts.key])[::2]

    def counted(self, arguments: NDArray[Any]) -> tuple[int, int]:
        """The triangles, and no draws, as `encode` counts those."""
        return self.triangles(arguments), 0

    def triangles(self, arguments: NDArray[Any]) -> int:
        """Of draws whose arguments start with their counts of vertices and instances."""
        vertices, instances = arguments.reshape(-1, self._words)[:, :2].T.astype(np.int64)
        each = {"triangle-list": vertices // 3, "triangle-strip": np.maximum(vertices - 2, 0)}
        return int((each.get(self._draw.state.topology, 0) * instances).sum())

    def encode(self, encoder: Any, feeds: DynamicBuffers, stamps: Any, counters: Counters) -> None:
        render_pass = self._attachments.begin(encoder, stamps, counters)
        render_pass.set_pipeline(self._pipeline)
        for index, bound in self._groups:
            render_pass.set_bind_group(index, bound.group)
            counters.texture_binds += bound.textures
        for slot, part in enumerate(self._vertices):
            render_pass.set_vertex_buffer(slot, *part)
        if self._indices:
            render_pass.set_index_buffer(self._indices[0], "uint32", *self._indices[1:])
        draws = 1
        if self.arguments:
            buffer, nbytes = self.arguments
            draw = render_pass.draw_indexed_indirect if self._indices else render_pass.draw_indirect
            draws = nbytes // (4 * self._words)
            counters.indirect_draws += draws
            for index in range(draws):
                draw(buffer, index * 4 * self._words)
        elif not isinstance(counts := self._draw.counts, Read):
            if given := self._draw.instances:
                counts = counts[0], int(feeds[given[0]].array[given[1]])
            (render_pass.draw_indexed if self._indices else render_pass.draw)(*counts)
            counters.triangles += self.triangles(np.resize(counts, self._words))
        render_pass.end()
        binds = 1 + len(self._groups) + len(self._vertices) + bool(self._indices)
        counters.draw_calls += draws
        counters.add(Counters(draws=draws, binds=binds, calls=binds + draws))
