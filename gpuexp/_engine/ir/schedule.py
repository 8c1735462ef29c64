"""Orders tasks by what they read and write, and culls those that nothing needs."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from ..._errors import Error
from ..shaderlib.program import Program
from ..shaderlib.variant import PassVariant
from .draws import Bindings
from .names import listed
from .resources import Read, Resource, Sampler, Target, Write
from .tasks import Task, color_target, is_subpass_of, pixel_task, reads_of, writes_of

FINAL = "image"


class ScheduleError(Error):
    """The passes of a frame do not fit together."""


@dataclass(frozen=True, eq=False)
class Version:
    """One life of a resource, from its start or a fresh write through every change in place."""

    resource: Resource


@dataclass(frozen=True, eq=False)
class Step:
    """A task, with the version behind each key. An optional read of nothing has none."""

    task: Task
    reads: Mapping[str, Version]
    writes: Mapping[str, Version]
    needs: tuple[Task, ...]


@dataclass(frozen=True, eq=False)
class Schedule:
    steps: tuple[Step, ...]
    last: Mapping[str, Version]  # of each name, as the frame leaves it
    remembered: frozenset[Version]  # those that the next frame reads


@dataclass(frozen=True)
class Demands:
    """What a frame asks of its schedule."""

    picture: bool = True  # without one, every task runs
    outputs: Collection[str] = ()  # a task that writes only these runs, even if none reads them
    order: Collection[tuple[str, str]] = ()  # a pass, and one that it was placed before
    offered: Iterable[str] = ()  # for messages
    reasons: Mapping[str, str] = field(default_factory=dict)  # why no pass writes a resource


def schedule(tasks: Sequence[Task], demands: Demands) -> Schedule:
    """Tasks keep their order as far as their dependencies allow."""
    graph = _Dependencies(tasks, demands)
    live = graph.live()
    for index in sorted(live & graph.faults.keys()):
        raise ScheduleError(graph.faults[index])
    steps = tuple(
        Step(tasks[at], graph.read[at], graph.written[at], graph.needed_by(at))
        for at in graph.ordered(live)
    )
    last = {version.resource.name: version for step in steps for version in step.reads.values()}
    last |= {name: version for at in sorted(live) for name, version in graph.written[at].items()}
    remembered = (v for step in steps for key, v in step.reads.items() if key != v.resource.name)
    return Schedule(steps, last, frozenset(remembered))


class _Dependencies:
    def __init__(self, tasks: Sequence[Task], demands: Demands) -> None:
        self._tasks, self._demands = tasks, demands
        self.read: list[dict[str, Version]] = [{} for _ in tasks]
        self.written: list[dict[str, Version]] = [{} for _ in tasks]
        self.faults: dict[int, str] = {}
        self._writers: dict[str, list[int]] = defaultdict(list)
        self._initial: dict[str, Version] = {}
        self._needs: list[set[int]] = [set() for _ in tasks]
        self._waits: list[set[int]] = [set() for _ in tasks]
        self._remembers: list[set[int]] = [set() for _ in tasks]  # what the last frame must run
        for index, task in enumerate(tasks):
            for write in writes_of(task):
                if write.resource.name not in self.written[index]:
                    self._add_write(index, write)
        for index, task in enumerate(tasks):
            for use in reads_of(task):
                self._add_read(index, use)

    def needed_by(self, index: int) -> tuple[Task, ...]:
        return tuple(self._tasks[each] for each in sorted(self._needs[index]))

    def _add_write(self, index: int, write: Write) -> None:
        name, earlier = write.resource.name, self._writers[write.resource.name]
        version = Version(write.resource)
        if not write.fresh and not earlier:
            self._initial[name] = version
        elif not write.fresh:
            version = self.written[earlier[-1]][name]
            self._needs[index].add(earlier[-1])
            if version.resource != write.resource:
                self.faults[index] = (
                    f"the pass {self._tasks[index].name!r} draws onto {name!r}, but "
                    f"{self._tasks[earlier[-1]].name!r} leaves it at another size or format"
                )
        self.written[index][name] = version
        earlier.append(index)

    def _add_read(self, index: int, use: Read) -> None:
        writers = self._writers.get(use.name, [])
        others = [each for each in writers if each != index]
        if use.past:
            others = [at for at in others if not is_subpass_of(self._tasks[at].name, use.past)]
        earlier = [each for each in others if each < index]
        if use.previous and writers:
            self.read[index][use.key] = self.written[writers[-1]][use.name]
            self._remembers[index].add(writers[-1])
            return
        if use.declared and not earlier and not use.previous:
            source, version = -1, self._initial.setdefault(use.name, Version(use.declared))
            start = use.declared.start
            name = self._tasks[index].name
            is_own = any(is_subpass_of(name, self._tasks[each].name) for each in writers)
            if others and not (start.data or start.keep or is_own):
                self.faults[index] = (
                    f"{self._reading(index, use)} before {self._tasks[others[0]].name!r} writes "
                    f"it; add it after that pass, or read {_previous(use.name)}"
                )
        elif others:
            source = earlier[-1] if earlier else others[-1]
            version = self.written[source][use.name]
            self._needs[index].add(source)
        else:
            if not use.optional:
                fault = self._unwritten(index, use)
                self.faults[index] = str(use.line.error(fault)) if use.line else fault
            return
        self.read[index][use.key] = version
        # A later change in place has to wait until this task has read the earlier content.
        for later in others:
            if later > source and self.written[later][use.name] is version:
                self._waits[later].add(index)

    def _reading(self, index: int, use: Read) -> str:
        what = _previous(use.name) if use.previous else repr(use.name)
        return f"the pass {self._tasks[index].name!r} reads {what}"

    def _unwritten(self, index: int, use: Read) -> str:
        if use.name in self.written[index]:
            return (
                f"{self._reading(index, use)}, which only it writes; read {_previous(use.name)} "
                "for what it wrote in the last frame"
            )
        offered = self._demands.offered
        if use.previous:
            offered = sorted(
                name for name, at in self._writers.items() if at and name.isidentifier()
            )
        why = self._demands.reasons.get(use.name) or f"; a pass can read: {listed(offered)}"
        return f"{self._reading(index, use)}, which no pass writes{why}"

    def live(self) -> set[int]:
        if not self._demands.picture:
            return set(range(len(self._tasks)))
        if not self._writers[FINAL]:
            raise ScheduleError(f"no pass writes {FINAL!r}, the picture itself")
        needed, outputs = set[int]().union(*self._needs), set(self._demands.outputs)
        live = {self._writers[FINAL][-1]} | {
            index
            for index, written in enumerate(self.written)
            if (index not in needed and written.keys() <= outputs)
            or any(version.resource.start.keep for version in written.values())
        }
        pending = list(live)
        while pending:
            index = pending.pop()
            new = (self._needs[index] | self._remembers[index]) - live
            live |= new
            pending += new
        return live

    def ordered(self, live: set[int]) -> list[int]:
        names = [task.name for task in self._tasks]
        graph = {each: (self._needs[each] | self._waits[each]) & live for each in live}
        order = _stable_order(graph)
        if isinstance(order, CycleError):
            raise ScheduleError(self._cycle(order.args[1]))
        for early, late in self._demands.order:
            first = {each for each in live if names[each] == early}
            for each in live - first:
                if is_subpass_of(names[each], late) and each > max(first, default=each):
                    graph[each] |= first
            order = _stable_order(graph)
            if isinstance(order, CycleError):
                raise ScheduleError(
                    f"the pass {early!r} cannot go before {late!r}: {self._cycle(order.args[1])}"
                )
        return order

    def _cycle(self, cycle: list[int]) -> str:
        # The read that closes it is the one of something that a later task writes.
        late = (
            name
            for index in cycle
            for name, version in self.read[index].items()
            if any(each > index and self.written[each].get(name) is version for each in cycle)
        )
        path = " -> ".join(repr(self._tasks[index].name) for index in cycle)
        advice = next((f"; read {_previous(name)} for the last frame's" for name in late), "")
        return f"these passes need each other in a cycle: {path}{advice}"


def _previous(name: str) -> str:
    return f"gx.previous({name!r})"


def _stable_order(graph: Mapping[int, set[int]]) -> list[int] | CycleError:
    sorter = TopologicalSorter(graph)
    try:
        sorter.prepare()
    except CycleError as error:
        return error
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order


def with_resampling(tasks: Iterable[Task]) -> Iterator[Task]:
    """The added pass is named under the one that was scaled, which so pays for it."""
    latest: dict[str, tuple[str, Resource]] = {}
    for task in tasks:
        for write in writes_of(task):
            new = write.resource
            writer, old = latest.get(new.name, ("", new))
            if not write.fresh and old != new and _is_color(old) and _is_color(new):
                assert isinstance(new, Target)
                name, target = (
                    f"{writer.partition('/')[0]}/resample",
                    color_target(new.name, new.size),
                )
                source: Bindings = {"source": Read(new.name), "linear_sampler": Sampler()}
                yield pixel_task(name, Program(PassVariant.RESAMPLE), target, source)
            latest[new.name] = task.name, new
        yield task


def _is_color(resource: Resource) -> bool:
    return isinstance(resource, Target) and resource == color_target(resource.name, resource.size)
