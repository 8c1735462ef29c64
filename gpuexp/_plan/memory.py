"""Gives each version of a resource its memory. Those whose lives do not overlap share it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from enum import Flag, auto

from .._errors import LimitError
from ..graph._limits import Limits
from ..graph._resources import Format, Target, TransientBuffer
from ..graph._schedule import Schedule, Version
from ..graph._tasks import RenderTask

MAX_TARGET_BYTES = 6 << 30

TEXEL_BYTES = {
    Format.R8: 1,
    Format.RGBA8: 4,
    Format.RGBA8_SRGB: 4,
    Format.RG16F: 4,
    Format.RGBA16F: 8,
    Format.R32U: 4,
    Format.RGBA32U: 16,
    Format.DEPTH: 4,
}


class Use(Flag):
    """How a texture is written. Allowing a way that is not needed can cost its compression."""

    ATTACHMENT = auto()
    STORAGE = auto()


@dataclass(frozen=True)
class Allocation:
    """The `number`th pooled resource of its kind. The resource's name is blank."""

    resource: Target | TransientBuffer
    use: Use
    number: int


def allocate(schedule: Schedule, limits: Limits) -> dict[Version, Allocation]:
    uses: dict[Version, Use] = defaultdict(lambda: Use(0))
    last_step: dict[Version, int] = {}
    for index, step in enumerate(schedule.steps):
        for version in step.writes.values():
            uses[version] |= Use.ATTACHMENT if isinstance(step.task, RenderTask) else Use.STORAGE
        last_step |= dict.fromkeys([*step.reads.values(), *step.writes.values()], index)
    last_step[schedule.final] = len(schedule.steps)

    allocations: dict[Version, Allocation] = {}
    free: dict[tuple[Target | TransientBuffer, Use], list[Allocation]] = defaultdict(list)
    made = Counter[tuple[Target | TransientBuffer, Use]]()
    for index, step in enumerate(schedule.steps):
        for version in step.writes.values():
            if version not in allocations:
                _check(version.resource, limits)
                kind = replace(version.resource, name=""), uses[version]
                # A scratch buffer is zeroed as the frame begins, so it serves one purpose a frame.
                if free[kind] and isinstance(version.resource, Target):
                    allocations[version] = free[kind].pop()
                else:
                    allocations[version] = Allocation(*kind, made[kind])
                    made[kind] += 1
        for version in dict.fromkeys([*step.reads.values(), *step.writes.values()]):
            if last_step[version] == index:
                ended = allocations[version]
                free[ended.resource, ended.use].append(ended)

    total = sum(_bytes(resource) * count for (resource, _), count in made.items())
    if total > MAX_TARGET_BYTES:
        raise LimitError(
            f"the frame's targets need {total / 2**30:.1f} GiB, and the limit is "
            f"{MAX_TARGET_BYTES >> 30} GiB; draw at a smaller size, or with smaller shadow maps"
        )
    return allocations


def _bytes(resource: Target | TransientBuffer) -> int:
    if isinstance(resource, TransientBuffer):
        return resource.nbytes
    return resource.size[0] * resource.size[1] * resource.layers * TEXEL_BYTES[resource.format]


def _check(resource: Target | TransientBuffer, limits: Limits) -> None:
    if isinstance(resource, TransientBuffer):
        return
    width, height = resource.size
    if max(width, height) > limits.texture_side or resource.layers > limits.texture_layers:
        raise LimitError(
            f"the target {resource.name!r} is {width}x{height}x{resource.layers}; this device's "
            f"limits are {limits.texture_side} a side and {limits.texture_layers} layers"
        )
