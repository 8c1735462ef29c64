"""What measuring needs to know of a frame: whether its work can vary, and the bytes it moves."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..graph.frame import Frame
from ..ir.dynamic_buffers import CLOCK, FRAME
from ..ir.plan import Plan
from ..ir.resources import Read, Resource, TransientBuffer
from ..ir.tasks import Task, accesses_of, programs_of, reads_of, writes_of
from ..ir.uniforms import Block
from ..shaders.access import LOADS, STORES


def varies_by_itself(frame: Frame) -> bool:
    """Whether something carries over from the last draw, or a pass knows the frame or the time."""
    caches = {each.group for each in frame.callbacks if each.follows_scene}
    if frame.history or frame.held or any(each.group not in caches for each in frame.callbacks):
        return True
    outlasting = {name for name, each in frame.declared.items() if each.start.reset < math.inf}
    return any(callable(each.value) for each in frame.parameters.values()) or any(
        _knows_the_time(task)
        or any(use.previous for use in reads_of(task))
        # Any condition is a cache's by now, and its pass runs only when the scene has changed.
        or any(use.resource.name in outlasting and not task.only_when for use in writes_of(task))
        for task in frame.tasks
    )


def _knows_the_time(task: Task) -> bool:
    """The built-in passes that read the clock do the same work at every time."""
    dynamic_buffers = {use.source for use in task.uses() if isinstance(use, Block)}
    return bool(dynamic_buffers & {FRAME, CLOCK}) and any(
        each.snippets for each in programs_of(task)
    )


@dataclass(frozen=True)
class Traffic:
    read_bytes: int
    written_bytes: int
    footprint: int  # of what is read or written
    written: frozenset[str]


def traffic_of(plan: Plan, names: Collection[str]) -> Traffic:
    """Only `names` count, so that an arm gains nothing by moving data through its own buffers."""
    sizes: dict[str, dict[tuple[str, int], int]] = {LOADS: {}, STORES: {}}
    for step in (task.step for span in plan.spans for task in span.tasks):
        for use, kinds in accesses_of(step.task):
            name = use.name if isinstance(use, Read) else use.resource.name
            if name not in names or (isinstance(use, Read) and use.key not in step.reads):
                continue
            resource = step.reads[use.key].resource if isinstance(use, Read) else use.resource
            for kind in kinds:
                sizes[kind] |= {(name, mip): size for mip, size in _levels(resource, use.mip)}
    read, written = sizes[LOADS], sizes[STORES]
    footprint, outputs = sum((read | written).values()), frozenset(name for name, _ in written)
    return Traffic(sum(read.values()), sum(written.values()), footprint, outputs)


def _levels(resource: Resource, mip: int | None) -> Iterator[tuple[int, int]]:
    if isinstance(resource, TransientBuffer):
        yield 0, resource.nbytes
        return
    for level in range(resource.mips) if mip is None else [mip]:
        yield level, resource.level_bytes(level)
