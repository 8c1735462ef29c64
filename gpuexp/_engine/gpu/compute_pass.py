"""Encodes a compute task."""

from typing import Any

from ..ir.dynamic_buffers import DynamicBuffers
from ..ir.plan import PlannedTask
from ..ir.resources import Read
from ..ir.tasks import ComputeTask
from .binder import Binder
from .counters import Counters
from .device import gpu
from .pipelines import compute_pipeline


class ComputePass:
    def __init__(self, planned: PlannedTask, binder: Binder) -> None:
        task = planned.step.task
        assert isinstance(task, ComputeTask)
        built = compute_pipeline(task.program)
        self._pipeline = built.pipeline
        self._groups = binder.groups(built.groups, planned, {})
        self._counts, self._offset = task.groups, task.groups_offset
        if isinstance(task.groups, Read):
            self._arguments = binder.memory(planned.reads[task.groups.key])
        # Mesa 22's lavapipe writes a begin stamp only once the next dispatch has run, so that
        # 33 ms read as 0.1 ms. An empty dispatch takes that place.
        self._primes_stamp = gpu().info.software

    def encode(self, encoder: Any, feeds: DynamicBuffers, stamps: Any, counters: Counters) -> None:
        compute_pass = encoder.begin_compute_pass(timestamp_writes=stamps)
        compute_pass.set_pipeline(self._pipeline)
        for index, bound in self._groups:
            compute_pass.set_bind_group(index, bound.group)
            counters.texture_binds += bound.textures
        if stamps and self._primes_stamp:
            compute_pass.dispatch_workgroups(0)
            counters.calls += 1
        if isinstance(self._counts, Read):
            compute_pass.dispatch_workgroups_indirect(self._arguments, self._offset)
        else:
            compute_pass.dispatch_workgroups(*self._counts)
        compute_pass.end()
        counters.binds += 1 + len(self._groups)
        counters.calls += 4 + len(self._groups)
