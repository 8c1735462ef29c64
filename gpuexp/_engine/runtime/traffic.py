"""The bytes that a plan's kernels must move, if they touch the whole of each array once."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..ir.plan import Plan
from ..ir.resources import Read, Resource, TransientBuffer, Write
from ..ir.tasks import Task, programs_of
from ..shaders.access import LOADS, STORES, accesses
from ..shaders.compose import compose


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
        for use, kinds in _uses(step.task):
            name = use.name if isinstance(use, Read) else use.resource.name
            if name not in names or (isinstance(use, Read) and use.key not in step.reads):
                continue
            resource = step.reads[use.key].resource if isinstance(use, Read) else use.resource
            for kind in kinds:
                sizes[kind] |= {(name, mip): size for mip, size in _levels(resource, use.mip)}
    read, written = sizes[LOADS], sizes[STORES]
    footprint, outputs = sum((read | written).values()), frozenset(name for name, _ in written)
    return Traffic(sum(read.values()), sum(written.values()), footprint, outputs)


def _uses(task: Task) -> Iterator[tuple[Read | Write, Collection[str]]]:
    for program in programs_of(task):
        for name, kinds in accesses(compose(program)).items():
            if isinstance(use := task.bindings.get(name), Read | Write):
                yield use, kinds
    # The rest are attachments, vertices and indirect arguments.
    bound = [each for each in task.bindings.values() if isinstance(each, Read | Write)]
    names = {each.resource.name for each in bound if isinstance(each, Write)}
    for other in task.uses():
        if isinstance(other, Write) and other not in bound:
            yield other, [STORES]
        elif isinstance(other, Read) and other not in bound and other.name not in names:
            yield other, [LOADS]


def _levels(resource: Resource, mip: int | None) -> Iterator[tuple[int, int]]:
    if isinstance(resource, TransientBuffer):
        yield 0, resource.nbytes
        return
    for level in range(resource.mips) if mip is None else [mip]:
        yield level, resource.level_bytes(level)
