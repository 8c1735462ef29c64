"""Gives each version of a resource its memory. Those whose lives do not overlap share it."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Flag, auto

from ..._errors import LimitError
from .limits import Limits
from .resources import Data, InitialContents, Read, Resource, Target, TransientBuffer
from .schedule import Schedule, Version
from .tasks import RenderTask, reads_of

MAX_TARGET_BYTES = 6 << 30


class Use(Flag):
    """How a texture is written. Allowing a way that is not needed can cost its compression."""

    ATTACHMENT = auto()
    STORAGE = auto()
    UNCHANGED = auto()  # only read in such a way, so it must not inherit what was written


@dataclass(frozen=True)
class Allocation:
    """The `number`th resource of its kind. One whose name is blank is shared within a frame.

    One that the next frame reads has two sides, and side 1 is the last frame's. They swap at every
    frame, unless it is kept: then it is copied.
    """

    resource: Resource
    use: Use
    number: int
    data: tuple[Data, ...] = ()
    keep: bool = False
    remembered: bool = False
    side: int = 0

    @property
    def swaps(self) -> bool:
        return self.remembered and not self.keep


def allocate(
    schedule: Schedule, readable: Collection[str], limits: Limits
) -> dict[Version, Allocation]:
    """What the frame leaves under the `readable` names is not drawn over."""
    uses: dict[Version, Use] = defaultdict(lambda: Use(0))
    written: set[Version] = set()
    last_step: dict[Version, int] = {}
    for index, step in enumerate(schedule.steps):
        attachments = step.task.attached if isinstance(step.task, RenderTask) else ()
        drawn = {use.key if isinstance(use, Read) else use.resource.name for use in attachments}
        for name, version in step.writes.items():
            uses[version] |= Use.ATTACHMENT if name in drawn else Use.STORAGE
        for key in drawn & step.reads.keys():
            uses[step.reads[key]] |= Use.ATTACHMENT
        for use in reads_of(step.task):
            if use.as_storage and use.key in step.reads:
                uses[step.reads[use.key]] |= Use.STORAGE
        written.update(step.writes.values())
        last_step |= dict.fromkeys([*step.reads.values(), *step.writes.values()], index)
    for version in uses.keys() - written:
        uses[version] |= Use.UNCHANGED
    for name in schedule.last.keys() & readable:
        last_step[schedule.last[name]] = len(schedule.steps)

    allocations: dict[Version, Allocation] = {}
    free: dict[tuple[Resource, Use], list[Allocation]] = defaultdict(list)
    made = Counter[tuple[Resource, Use]]()
    for index, step in enumerate(schedule.steps):
        versions = dict.fromkeys([*step.writes.values(), *step.reads.values()])
        for version in (each for each in versions if each not in allocations):
            resource, remembered = version.resource, version in schedule.remembered
            check_limits(resource, limits)
            start = resource.start
            # A buffer starts afresh as the frame begins, so it serves one purpose a frame.
            is_shared = isinstance(resource, Target) and version in written
            if is_shared and not (start.data or start.keep or remembered):
                resource = replace(resource, name="", start=InitialContents())
            kind = resource, uses[version]
            if free[kind]:
                allocations[version] = free[kind].pop()
            else:
                allocations[version] = Allocation(
                    *kind, made[kind], start.data, start.keep, remembered
                )
                made[kind] += 1
        for version in versions:
            ended = allocations[version]
            if last_step[version] == index and not ended.resource.name:
                free[ended.resource, ended.use].append(ended)

    total = sum(each.resource.nbytes * (1 + each.remembered) for each in set(allocations.values()))
    if total > MAX_TARGET_BYTES:
        raise LimitError(
            f"the frame's targets need {total / 2**30:.1f} GiB, and the limit is "
            f"{MAX_TARGET_BYTES >> 30} GiB; draw at a smaller size, or with smaller shadow maps"
        )
    return allocations


def check_limits(resource: Resource, limits: Limits) -> None:
    if isinstance(resource, TransientBuffer):
        if resource.nbytes > limits.buffer_bytes:
            raise LimitError(
                f"the buffer {resource.name!r} has {resource.nbytes:,} bytes; this device's limit "
                f"is {limits.buffer_bytes:,}"
            )
        return
    if (feature := resource.format.feature) and feature not in limits.features:
        raise LimitError(
            f"the texture {resource.name!r} is {resource.format.value}, which needs the feature "
            f"{feature}; this device does not have it"
        )
    if resource.samples not in limits.sample_counts:
        raise LimitError(
            f"the texture {resource.name!r} has {resource.samples} samples; this device offers "
            + ", ".join(map(str, limits.sample_counts))
        )
    width, height = resource.size
    side, layers = limits.texture_side, limits.texture_layers
    if resource.volume:
        side = layers = limits.volume_side
    if max(width, height) > side or resource.layers > layers:
        raise LimitError(
            f"the target {resource.name!r} is {width}x{height}x{resource.layers}; this device's "
            f"limits are {side} a side and {layers} layers"
        )
