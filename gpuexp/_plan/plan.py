"""A frame into a plan: its live tasks in order, with their calls, memory and uniform slots."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from ..graph._frame import Frame
from ..graph._meshes import MeshSet
from ..graph._resources import Target
from ..graph._schedule import FINAL, ScheduleError, Step, schedule
from ..graph._tasks import RenderTask
from .calls import Calls, calls_of
from .memory import Allocation, allocate
from .uniforms import UniformLayout, lay_out


@dataclass(frozen=True, eq=False)
class PlannedTask:
    step: Step
    reads: Mapping[str, Allocation]
    writes: Mapping[str, Allocation]
    calls: Calls | None


@dataclass(frozen=True, eq=False)
class Span:
    """Consecutive tasks of one name, which are timed as one pass."""

    name: str
    tasks: tuple[PlannedTask, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    spans: tuple[Span, ...]
    final: Allocation
    uniforms: UniformLayout
    meshes: MeshSet | None
    recorded: bool


def make_plan(frame: Frame, feed_bytes: Mapping[str, int]) -> Plan:
    ordered = schedule(frame.tasks, frame.resource_names)
    final = ordered.final.resource
    if not isinstance(final, Target) or final.size != frame.size:
        raise ScheduleError(f"the last pass writes the picture, {FINAL!r}, so it must have scale 1")
    memory = allocate(ordered, frame.limits)
    calls_once = cache(calls_of)  # the layers of a shadow map share one table
    tasks = [
        PlannedTask(
            step,
            {name: memory[version] for name, version in step.reads.items()},
            {name: memory[version] for name, version in step.writes.items()},
            calls_once(step.task.draws) if isinstance(step.task, RenderTask) else None,
        )
        for step in ordered.steps
    ]
    by_name = groupby(tasks, lambda task: task.step.task.name)
    uses = (use for step in ordered.steps for use in step.task.uses())
    return Plan(
        tuple(Span(name, tuple(group)) for name, group in by_name),
        memory[ordered.final],
        lay_out(uses, frame.upload, feed_bytes, frame.limits.uniform_alignment),
        frame.meshes,
        frame.recorded,
    )
