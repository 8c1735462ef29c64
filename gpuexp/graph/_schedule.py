"""Orders tasks by what they read and write, and culls those that the picture does not need."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from .._errors import Error
from ._resources import Target, TransientBuffer
from ._tasks import Task, is_subpass_of, reads_of, writes_of

FINAL = "image"


class ScheduleError(Error):
    """The passes of a frame do not fit together."""


@dataclass(frozen=True, eq=False)
class Version:
    """One life of a resource, from a fresh write through every change in place."""

    resource: Target | TransientBuffer


@dataclass(frozen=True, eq=False)
class Step:
    """A task, with the version behind each name. An optional read of nothing has none."""

    task: Task
    reads: Mapping[str, Version]
    writes: Mapping[str, Version]
    needs: tuple[Task, ...]


@dataclass(frozen=True, eq=False)
class Schedule:
    steps: tuple[Step, ...]
    final: Version


def schedule(tasks: Sequence[Task], offered: Iterable[str] = ()) -> Schedule:
    """Tasks keep their order as far as their dependencies allow. `offered` is for messages."""
    writers: dict[str, list[int]] = defaultdict(list)
    written: list[dict[str, Version]] = [{} for _ in tasks]
    needs: list[set[int]] = [set() for _ in tasks]
    faults: dict[int, str] = {}
    for index, task in enumerate(tasks):
        for write in writes_of(task):
            name, earlier = write.resource.name, writers[write.resource.name]
            version = Version(write.resource)
            if not write.fresh and earlier:
                version = written[earlier[-1]][name]
                needs[index].add(earlier[-1])
                if version.resource != write.resource:
                    faults[index] = (
                        f"the pass {task.name!r} draws onto {name!r} at full size, but "
                        f"{tasks[earlier[-1]].name!r} leaves it at another size or format"
                    )
            written[index][name] = version
            earlier.append(index)

    read: list[dict[str, Version]] = [{} for _ in tasks]
    waits: list[set[int]] = [set() for _ in tasks]
    for index, task in enumerate(tasks):
        for use in reads_of(task):
            others = [each for each in writers.get(use.name, ()) if each != index]
            if use.past:
                others = [each for each in others if not is_subpass_of(tasks[each].name, use.past)]
            if not others:
                if not use.optional:
                    faults[index] = (
                        f"the pass {task.name!r} reads {use.name!r}, which no pass writes; "
                        f"a pass can read: {', '.join(map(repr, offered))}"
                    )
                continue
            source = max((each for each in others if each < index), default=others[-1])
            version = read[index][use.name] = written[source][use.name]
            needs[index].add(source)
            # A later change in place has to wait until this task has read the earlier content.
            for later in others:
                if later > source and written[later][use.name] is version:
                    waits[later].add(index)

    if not writers[FINAL]:
        raise ScheduleError(f"no pass writes {FINAL!r}, the picture itself")
    live = _reachable(writers[FINAL][-1], needs)
    for index in sorted(live & faults.keys()):
        raise ScheduleError(faults[index])
    order = _stable_order({each: (needs[each] | waits[each]) & live for each in live}, tasks)
    steps = (
        Step(tasks[each], read[each], written[each], tuple(tasks[n] for n in sorted(needs[each])))
        for each in order
    )
    return Schedule(tuple(steps), written[writers[FINAL][-1]][FINAL])


def _reachable(root: int, needs: Sequence[set[int]]) -> set[int]:
    live, pending = {root}, [root]
    while pending:
        new = needs[pending.pop()] - live
        live |= new
        pending += new
    return live


def _stable_order(graph: Mapping[int, set[int]], tasks: Sequence[Task]) -> list[int]:
    sorter = TopologicalSorter(graph)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(repr(tasks[index].name) for index in error.args[1])
        raise ScheduleError(f"these passes need each other in a cycle: {cycle}") from None
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order
