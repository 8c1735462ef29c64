"""Tasks. Each is one GPU pass, and declares all that it reads and writes through its bindings."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from ..shaderlib.program import Program
from ..shaders.access import LOADS, STORES, accesses
from ..shaders.compose import compose
from .draws import Binding, Bindings, DrawTable, Geometry
from .raster_state import RasterState
from .resources import Format, Read, Size, Target, Write

GROUP_SIDE = 8
REGION_COLORS = {"group": "#3d8bfd", "clip": "#f59f00", "blur": "#d6409f"}

# Rows of dynamic buffers, by name. A task runs only in a frame in which none of them is 0.
Conditions = tuple[tuple[str, int], ...]


class Region(NamedTuple):
    """The place of one small task in a target that it shares."""

    kind: str
    x: int
    y: int
    width: int
    height: int


class RowLayout(NamedTuple):
    stride: int
    per_instance: bool
    attributes: tuple[tuple[int, str, int], ...]  # each one's location, format and offset


@dataclass(frozen=True)
class VertexBuffer:
    source: Read
    layout: RowLayout


@dataclass(frozen=True)
class ProceduralDraw:
    """A user's vertices: `counts` of them and of instances, or the draws that a buffer lists."""

    state: RasterState
    buffers: tuple[VertexBuffer, ...]
    indices: Read | None
    counts: tuple[int, int] | Read
    instances: tuple[str, int] | None = None  # or a dynamic buffer's row with their count


@dataclass(frozen=True, eq=False)
class IndirectDraws:
    """In the place of a table's rows: indirect draws, each of a range of a list of objects."""

    objects: Read
    arguments: Read
    counts: Read | None  # of the triangles and the draws, if a kernel counts them
    meshes: NDArray[Any]  # the mesh of each row
    first_draw: NDArray[Any]  # of each row
    levels: NDArray[Any]  # of each row
    first_listed: NDArray[Any]  # of each draw; in a sorted list, of the most that it can have
    pages: tuple[Geometry, ...]  # the mesh set's, with the levels
    has_offsets: bool  # whether the arguments say where in the list a draw starts
    number: int  # of the frame's draw list that it stands for
    round: int  # among the tasks of one view

    @property
    def buffers(self) -> tuple[Read, ...]:
        return self.objects, self.arguments, *([self.counts] if self.counts else [])


@dataclass(frozen=True, eq=False)
class Batched:
    """What a task drew before it was batched, and a row for each batch of what it draws now."""

    before: DrawTable
    report: Callable[[DrawTable], Iterable[tuple[Any, ...]]] = field(compare=False)


@dataclass(frozen=True, eq=False)
class RenderTask:
    """Draws to colour targets and perhaps depth. Tasks that share a name are timed as one pass.

    `view` names the dynamic buffer of the camera by which meshes are culled and, if asked, sorted.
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
    culls: bool = True
    keeps_order: bool = False  # batching joins only neighbours
    batched: Batched | None = None
    procedural: ProceduralDraw | None = None  # in place of `draws`
    indirect: IndirectDraws | None = None
    only_when: Conditions = ()
    chosen: str | None = None  # a dynamic buffer with 0 for each object that need not be drawn
    # A dynamic buffer with the drawing order of its rows, or of its objects if it is `indirect`.
    order: str | None = None
    stencil_reference: int = 0
    is_delegated: bool = False  # other tasks do its drawing, so it is never scheduled

    @property
    def attached(self) -> tuple[Write | Read, ...]:
        """Its attachments, and then the targets that they are resolved to."""
        resolves = (use.resolve for use in self.attachments if isinstance(use, Write))
        return *self.attachments, *filter(None, resolves)

    @property
    def continues(self) -> bool:
        """Whether it is a later round of the view that an earlier task has begun."""
        return bool(self.indirect and self.indirect.round)

    @property
    def is_sorted(self) -> bool:
        """Whether its objects are put in order for each view. Adding light needs no order."""
        states = (each.pipeline for each in self.draws.states)
        return self.back_to_front and not all(each.only_adds for each in states)

    def uses(self) -> Iterator[Binding]:
        yield from self.attached
        yield from self.bindings.values()
        for state in self.draws.states:
            yield from state.bindings.values()
        if self.indirect:
            yield from self.indirect.buffers
        if own := self.procedural:
            sources = own.indices, own.counts, *(each.source for each in own.buffers)
            yield from (each for each in sources if isinstance(each, Read))


@dataclass(frozen=True)
class CounterReadback:
    """The first u32 of a buffer counts the pixels that a pass shaded, out of `pixels`."""

    buffer: Read
    pixels: int


@dataclass(frozen=True, eq=False)
class ComputeTask:
    """One dispatch, of a fixed number of groups or of the number at the start of a buffer.

    A pixel pass runs a `shade(pixel)` that can be scaled, or be called by other kernels.
    """

    name: str
    program: Program
    bindings: Bindings
    groups: tuple[int, int, int] | Read
    is_pixel_pass: bool = False
    shaded: CounterReadback | None = None
    triangles: Read | None = None  # starts with the low and the high word of those that it drew
    groups_offset: int = 0  # in bytes, where a buffer holds several dispatches' numbers
    step_of: str | None = None  # the name of the view whose draw lists it serves
    only_when: Conditions = ()

    def uses(self) -> Iterator[Binding]:
        yield from self.bindings.values()
        if isinstance(self.groups, Read):
            yield self.groups
        if self.shaded:
            yield self.shaded.buffer
        if self.triangles:
            yield self.triangles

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


def programs_of(task: Task) -> set[Program]:
    if isinstance(task, ComputeTask):
        return {task.program}
    states = (
        [task.procedural.state]
        if task.procedural
        else (each.pipeline for each in task.draws.states)
    )
    return {each.program for each in states}


def accesses_of(task: Task) -> Iterator[tuple[Read | Write, Collection[str]]]:
    """Yield each resource that a task uses, and whether its code loads from it or stores to it."""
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
    name: str, program: Program, output: Target | Write, bindings: Bindings, *, open: bool = False
) -> ComputeTask:
    """A compute pass with one thread for each pixel of `output`. If `open`, it is a pixel pass."""
    write = output if isinstance(output, Write) else Write(output)
    assert isinstance(write.resource, Target)
    bindings, groups = {**bindings, "output": write}, groups_over(write.resource.size)
    return ComputeTask(name, program, bindings, groups, is_pixel_pass=open)
