"""Tasks. Each is one GPU pass, and declares all that it reads and writes through its bindings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from .._shaders.choose import PixelShader, pixel_variant
from .._shaders.program import Program
from ._draws import Binding, Bindings, DrawTable
from ._resources import Format, Read, Size, Target, Write

GROUP_SIDE = 8
REGION_COLORS = {"group": "#3d8bfd", "clip": "#f59f00", "blur": "#d6409f"}


class Region(NamedTuple):
    """The place of one small task in a target that it shares."""

    kind: str
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class RenderTask:
    """Draws to colour targets and perhaps depth. Tasks that share a name are timed as one pass.

    `view` names the feed of the camera by which meshes are culled and, if asked, sorted.
    `detail` is for the builder that made the task to tell techniques more about it; the plan and
    the executor never look at it.
    """

    name: str
    attachments: tuple[Write | Read, ...]  # a Read is depth that is tested, but not changed
    draws: DrawTable
    bindings: Bindings
    view: str | None = None
    back_to_front: bool = False
    detail: object = None
    regions: tuple[Region, ...] = ()  # for diagrams and debug views

    def uses(self) -> Iterator[Binding]:
        yield from self.attachments
        yield from self.bindings.values()
        for state in self.draws.states:
            yield from state.bindings.values()


@dataclass(frozen=True)
class CounterReadback:
    """A u32 in a scratch buffer that counts the pixels a pass shaded, out of `pixels`."""

    buffer: Read
    offset: int
    pixels: int


@dataclass(frozen=True, eq=False)
class ComputeTask:
    """One dispatch, of a fixed number of groups or of the number at the start of a buffer.

    `shader` is set where the program runs a `shade(pixel)` that can be given a coarser rate.
    """

    name: str
    program: Program
    bindings: Bindings
    groups: tuple[int, int, int] | Read
    shader: PixelShader | None = None
    tally: CounterReadback | None = None

    def uses(self) -> Iterator[Binding]:
        yield from self.bindings.values()
        if isinstance(self.groups, Read):
            yield self.groups
        if self.tally:
            yield self.tally.buffer

    @property
    def output(self) -> Target:
        """The target of a task made by `pixel_task`."""
        write = self.bindings["output"]
        assert isinstance(write, Write) and isinstance(write.resource, Target)
        return write.resource

    def resized(self, size: Size) -> Self:
        output = Write(replace(self.output, size=size))
        return replace(self, bindings={**self.bindings, "output": output}, groups=groups_over(size))


Task = RenderTask | ComputeTask


def reads_of(task: Task) -> list[Read]:
    return [use for use in task.uses() if isinstance(use, Read)]


def writes_of(task: Task) -> list[Write]:
    return [use for use in task.uses() if isinstance(use, Write)]


def is_subpass_of(name: str, pass_name: str) -> bool:
    """Whether `name` is that pass, or one named under it."""
    return name == pass_name or name.startswith(f"{pass_name}/")


def groups_over(size: Size, layers: int = 1) -> tuple[int, int, int]:
    return -(-size[0] // GROUP_SIDE), -(-size[1] // GROUP_SIDE), layers


def scaled_size(size: Size, scale: float) -> Size:
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def color_target(name: str, size: Size) -> Target:
    return Target(name, size, Format.RGBA16F)


def pixel_task(
    name: str, shader: PixelShader | Program, output: Target | Write, bindings: Bindings
) -> ComputeTask:
    """A compute pass with one thread for each pixel of `output`."""
    write = output if isinstance(output, Write) else Write(output)
    assert isinstance(write.resource, Target)
    bindings, groups = {**bindings, "output": write}, groups_over(write.resource.size)
    if isinstance(shader, Program):
        return ComputeTask(name, shader, bindings, groups)
    return ComputeTask(name, Program(pixel_variant(shader, coarse=False)), bindings, groups, shader)
