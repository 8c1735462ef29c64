"""A frame into a plan: its live tasks in order, with their calls, memory and uniform slots."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

from ..shaders.access import LOADS
from ..shaders.compose import compose
from ..shaders.variables import Variable
from .calls import Calls, calls_of
from .fitting import can_filter, check_fit
from .limits import Limits
from .memory import Allocation, allocate
from .meshes import MeshSet
from .resources import InitialContents, Read, Resource, Size, Target, Write
from .schedule import FINAL, Schedule, ScheduleError, Step, Version
from .tasks import RenderTask, Task, accesses_of, programs_of
from .uniform_slots import UniformLayout, lay_out
from .uniforms import Upload

# To reset less, such as a counter, takes less time than the pass that would stamp it.
_MIN_TIMED_RESET_BYTES = 1 << 16


@dataclass(frozen=True, eq=False)
class Reset:
    """Puts a resource back to how it starts a frame."""

    allocation: Allocation
    start: InitialContents
    is_timed: bool = False  # as a part of the pass that it comes before


@dataclass(frozen=True, eq=False)
class PlannedTask:
    step: Step
    reads: Mapping[str, Allocation]
    writes: Mapping[str, Allocation]
    calls: Calls | None = None
    resets: tuple[Reset, ...] = ()  # of what it is the first to use
    clears: frozenset[str] = frozenset()  # attachments that hold nothing yet to draw over
    discards: frozenset[str] = frozenset()  # multisampled ones that nothing uses afterwards


@dataclass(frozen=True, eq=False)
class Span:
    """Consecutive tasks of one name, which are timed as one pass."""

    name: str
    tasks: tuple[PlannedTask, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    spans: tuple[Span, ...]
    readable: Mapping[str, Allocation]  # what holds each of these when the frame is done
    uniforms: UniformLayout
    meshes: MeshSet | None
    recorded: bool
    dynamic: Mapping[str, int]  # the buffers that the CPU writes, and their bytes


@dataclass(frozen=True)
class PlanOptions:
    """What a plan needs to know of a frame, beside its schedule."""

    limits: Limits
    picture_size: Size | None  # None if it has no picture
    meshes: MeshSet | None
    declared: Collection[str]  # the resources that techniques added
    dynamic: Mapping[str, int]
    checks_reads: bool  # The built-in passes alone always fit together.
    upload: Upload
    recorded: bool
    inputs: Collection[str]  # the `Arrays` that kernels are given


def make_plan(ordered: Schedule, options: PlanOptions, dynamic_bytes: Mapping[str, int]) -> Plan:
    if options.picture_size:
        _check_picture(ordered.last[FINAL], options.picture_size)
    readable = {name for name in ordered.last if name.isidentifier() or name in options.declared}
    memory = allocate(ordered, readable, options.limits)
    written = {version for step in ordered.steps for version in step.writes.values()}
    calls_once = cache(calls_of)  # the layers of a shadow map share one table
    started: set[Version] = set()
    last_use = {v: x for x in ordered.steps for v in (*x.reads.values(), *x.writes.values())}
    lasting = {*ordered.remembered, *(ordered.last[name] for name in readable)}
    tasks = []
    for step in ordered.steps:
        if options.checks_reads:
            _check_reads(step, options.limits)
        current = [each for key, each in step.reads.items() if key == each.resource.name]
        first = [
            each for each in dict.fromkeys([*current, *step.writes.values()]) if each not in started
        ]
        started.update(first)
        # A pass that may be skipped cannot be relied on to clear anything.
        clears = [] if step.task.only_when else _cleared_by_drawing(step, first)
        resets = (
            Reset(memory[each], each.resource.start, _is_timed(each.resource, step.task, options))
            for each in first
            if each.resource.start.reset and each in written and each not in clears
        )
        reads = {
            key: replace(memory[each], side=1) if key != each.resource.name else memory[each]
            for key, each in step.reads.items()
        }
        tasks.append(
            PlannedTask(
                step,
                reads,
                {name: memory[version] for name, version in step.writes.items()},
                calls_once(step.task.draws) if isinstance(step.task, RenderTask) else None,
                tuple(resets),
                frozenset(each.resource.name for each in clears),
                frozenset(
                    name
                    for name, each in step.writes.items()
                    if last_use[each] is step and each not in lasting and _is_scratch(each.resource)
                ),
            )
        )
    by_name = groupby(tasks, lambda task: task.step.task.name)
    uses = (use for step in ordered.steps for use in step.task.uses())
    return Plan(
        tuple(Span(name, tuple(group)) for name, group in by_name),
        {name: memory[ordered.last[name]] for name in readable},
        lay_out(uses, options.upload, dynamic_bytes, options.limits.uniform_alignment),
        options.meshes,
        options.recorded,
        options.dynamic,
    )


def _is_timed(resource: Resource, task: Task, options: PlanOptions) -> bool:
    """Whether resetting a resource is a cost of the task that first uses it.

    A kernel's inputs are put back only so that it can run again, and scratch memory that it
    merely stores to is cleared only so that each run is the same.
    """
    if min(resource.start.reset, resource.nbytes) < _MIN_TIMED_RESET_BYTES or task.only_when:
        return False
    if options.picture_size:
        return True
    return resource.name not in options.inputs and any(
        LOADS in kinds
        and resource.name == (use.name if isinstance(use, Read) else use.resource.name)
        for use, kinds in accesses_of(task)
    )


def _is_scratch(resource: Resource) -> bool:
    """Whether to discard it after its last use. A tiled GPU then never writes its samples out."""
    return isinstance(resource, Target) and resource.samples > 1 and not resource.start.keep


def _check_picture(final: Version, size: Size) -> None:
    target = final.resource
    if not isinstance(target, Target) or target.size != size:
        raise ScheduleError(f"the last pass writes the picture, {FINAL!r}, so it must have scale 1")
    images = target.layers * target.mips * target.samples
    if target.format.value not in ("rgba8unorm", "rgba16float") or images > 1:
        raise ScheduleError(f"the picture, {FINAL!r}, must be one rgba8unorm or rgba16float image")


def _cleared_by_drawing(step: Step, first: list[Version]) -> list[Version]:
    attachments = step.task.attached if isinstance(step.task, RenderTask) else ()
    versions = (step.writes[use.resource.name] for use in attachments if isinstance(use, Write))
    return [
        each
        for each in versions
        if each in first and isinstance(target := each.resource, Target)
        if target.layers * target.mips == 1 and not (target.start.data or target.start.keep)
    ]


def _check_reads(step: Step, limits: Limits) -> None:
    """Against what is really read, which a later technique may have written or replaced."""
    for program in programs_of(step.task):
        for variable in compose(program).variables:
            use = step.task.bindings.get(variable.name)
            if not isinstance(use, Read) or use.key not in step.reads:
                continue
            resource = step.reads[use.key].resource
            if variable.line.by_user:
                layer = use.layer if variable.dimension == "2d" else None
                check_fit(variable, resource, use.mip, layer, limits)
            if needed := _unmet_need(variable, resource, limits):
                held = resource.format.value if isinstance(resource, Target) else "a buffer"
                fault = f"the pass {step.task.name!r} reads {use.name!r}, which is {held}; {needed}"
                raise use.line.error(fault) if use.line else ScheduleError(fault)


def _unmet_need(variable: Variable, resource: Resource, limits: Limits) -> str | None:
    if variable.kind != "texture":
        return None
    is_flat = variable.dimension != "3d"
    if not isinstance(resource, Target) or resource.volume == is_flat:
        return "it needs a 2D texture"
    if variable.multisampled != (resource.samples > 1):
        return f"it needs one that is {'' if variable.multisampled else 'not '}multisampled"
    if variable.texel != "f32" or variable.multisampled:
        fits = resource.format.is_read_as(variable.texel)
        return None if fits else f"it needs a texture of {variable.texel}"
    if variable.filters and not can_filter(resource, limits):
        return "it needs one that this adapter can filter, such as rgba16float"
    return None
