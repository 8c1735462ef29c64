"""`FrameData`: what a frame holds, and how its passes are found, by name or by role.

The functions that edit a frame take this class, and the public `Frame` adds them as methods.

A role is what a pass does for the frame. A pass produces most roles by what it writes or calls, so
a user's pass has them too. The rest are given with `Frame.with_role`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, Self, TypeVar

from ..._errors import ArgumentError, Error, check_choice
from ..ir.dynamic_buffers import FRAME
from ..ir.limits import Limits
from ..ir.meshes import MeshSet, StillPose
from ..ir.names import check_pass_name, listed
from ..ir.resources import Resource, Size, Target
from ..ir.schedule import Demands, Schedule, schedule, with_resampling
from ..ir.stored_depth import with_stored_depths
from ..ir.tasks import ComputeTask, RenderTask, Task, is_subpass_of, programs_of, writes_of
from ..ir.uniforms import Upload
from ..shaderlib.variant import AnyVariant
from ..shaders.compose import compose
from ..shaders.reflect import Constant
from ..shaders.source import Macros
from .library import Library
from .parameters import Parameter
from .sampling import Sampling
from .wgsl import Code, Sources


class ConflictError(Error):
    """Two techniques want to change the same thing."""


Phase = Literal["shading", "caching", "selection", "visibility", "multisampling"]


# From a frame to a frame. Both are the public `Frame`, which this module cannot name.
Rewrite = Callable[..., Any]


@dataclass(frozen=True)
class Deferred:
    """A rewrite that runs in a phase, or as soon as the pass that it `awaits` has been added."""

    author: str
    rewrite: Rewrite
    phase: Phase | None = None
    items: tuple[object, ...] = ()
    awaits: str | None = None


@dataclass(frozen=True)
class Owner:
    """What one technique has added to a frame, and the extra frames that it has asked for."""

    author: str
    resources: frozenset[str] = frozenset()
    passes: frozenset[str] = frozenset()
    history: int = 0
    repeats: bool = False

    @property
    def dynamic(self) -> str:
        return f"{FRAME} of {self.author}"

    def advances(self, frames_back: int, is_last_repeat: bool) -> bool:
        """Whether its state moves on in a frame that is so many ahead of the one asked for."""
        return frames_back <= self.history and (self.repeats or is_last_repeat)


@dataclass(frozen=True, eq=False)
class Override:
    label: str
    functions: tuple[str, ...]
    sources: Sources
    constants: Mapping[str, Constant]
    passes: tuple[str, ...] | None
    materials: frozenset[int] | None
    mark: int  # the G-buffer's bit for the materials of a light function, or 0
    bind: Mapping[str, Any] = field(compare=False)  # which shows in the tasks

    def is_in(self, task: Task) -> bool:
        snippets = (each for program in programs_of(task) for each in program.snippets)
        return any(each.label == self.label for each in snippets)

    def covers(self, task: Task) -> bool:
        names = (task.name,) if self.passes is None else self.passes
        if not any(is_subpass_of(task.name, each) for each in names):
            return False
        in_bin = {material for each in programs_of(task) for material in each.materials}
        if self.materials is None or self.mark or in_bin <= self.materials:
            return True
        if in_bin & self.materials:
            raise ArgumentError(
                f"{self.label} divides a bin of the tables of {task.name!r}; ask for those after "
                "it, as in a deferred phase"
            )
        return False


@dataclass(frozen=True)
class Callback:
    """One function of a `FrameContext`. Its place in `frame.callbacks` is its row of CONDITIONS."""

    function: Callable[[Any], object]
    author: str
    is_cache: bool  # added after the phase "shading", so it follows every frame that is drawn
    is_condition: bool = False
    is_count: bool = False  # a condition that is a number of instances
    covers: str | None = None  # the pass that takes it as a condition, once the frame is whole
    writes: tuple[str, ...] = ()
    follows_scene: bool = False

    @property
    def group(self) -> tuple[str, bool]:
        """The callbacks of one group share their state."""
        return self.author, self.is_cache


@dataclass(frozen=True, eq=False, repr=False)
class FrameData:
    """A frame's fields, and the methods that need no kind of pass."""

    tasks: tuple[Task, ...]
    size: Size
    picture_size: Size
    pixel_ratio: float = 1.0
    notes: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)
    options: Mapping[str, Any] = field(default_factory=dict)  # the scene's
    meshes: MeshSet | None = None
    still_pose: StillPose | None = None
    mirrored: bool = False  # the camera is, so front faces wind clockwise
    has_picture: bool = True
    is_linear: bool = False  # it has no meshes, and yet a linear colour that a last pass converts
    library: Library = field(default_factory=Library)
    roles: frozenset[tuple[str, str]] = frozenset()  # each role that is given, and its pass
    macros: Macros = field(default_factory=dict)  # for all of the users' shaders
    # What techniques have added.
    code: tuple[Code, ...] = field(default=(), compare=False)  # as it was given; tasks have it too
    baseline_edits: tuple[tuple[str, Rewrite], ...] = ()  # each with its author
    declared: Mapping[str, Resource] = field(default_factory=dict)
    parameters: Mapping[str, Parameter] = field(default_factory=dict)  # by their buffers' names
    callbacks: tuple[Callback, ...] = ()
    added: tuple[str, ...] = ()
    added_by: Mapping[str, str] = field(default_factory=dict)  # each pass's technique
    placed_before: tuple[tuple[str, str], ...] = ()
    overrides: tuple[Override, ...] = ()
    rebatch: Rewrite | None = None  # batches the tasks that are not yet
    deferred: tuple[Deferred, ...] = ()
    phase: Phase | None = None  # None while the techniques are being applied
    draw_lists: tuple[Any, ...] = field(default=(), compare=False)  # by tasks' numbers
    sampling: Sampling = field(default_factory=Sampling)
    owners: Mapping[str, Owner] = field(default_factory=dict)  # by technique
    held: tuple[Owner, ...] = ()  # those whose state some of a draw's frames do not advance
    last_stop: str = "output"  # the pass ahead of which others go by default
    # Execution options: how commands are sent.
    upload: Upload = Upload.ALWAYS
    recorded: bool = False  # whether draws are replayed from render bundles
    broken: Mapping[AnyVariant, str] = field(default_factory=dict)  # variants that failed to build
    author: str = ""  # the technique that is being applied
    claims: Mapping[str, str] = field(default_factory=dict)

    @property
    def pass_names(self) -> tuple[str, ...]:
        """The names of the passes."""
        return tuple(dict.fromkeys(task.name for task in self.tasks))

    @property
    def _draws_to_final(self) -> bool:
        """Cards are drawn straight into the final picture, with no conversion after them."""
        return self.has_picture and not self.meshes and not self.is_linear

    @property
    def history(self) -> int:
        """How many earlier frames a picture depends on."""
        return max((each.history for each in self.owners.values()), default=0)

    @property
    def resource_names(self) -> tuple[str, ...]:
        """What a `Pass` can read."""
        written = resources_at(self, len(self.tasks))
        readers = {name[5:] for name in self.library.modules if name.startswith("read_")}
        offered = readers - ({"shading_rate"} - written.keys()) | (
            {"color"} if self.has_picture else set()
        )
        offered |= {
            name
            for name, each in written.items()
            if isinstance(each, Target) and each.format.texel == "f32" and not each.volume
            if name.isidentifier()
        }
        return tuple(sorted(offered))

    def note(self, text: str) -> Self:
        """Record something, such as why a technique does not apply, in the results.

        Args:
            text: A sentence.

        Example:
            frame.note("HalfFog: the scene has no fog")
        """
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, str(text)))))

    def claim(self, what: str) -> Self:
        """Record that this technique changes `what`. Another that claims it too is an error.

        Args:
            what: Words that complete the message "both change ...".

        Example:
            frame.claim("the order of the draws")
        """
        other = self.claims.get(what, self.author)
        if other != self.author:
            raise ConflictError(f"{other} and {self.author} conflict: both change {what}")
        return replace(self, claims={**self.claims, what: self.author})

    def _schedule(self) -> Schedule:
        demands = Demands(self.has_picture, self.declared, self.placed_before, self.resource_names)
        if why := why_missing(self, "surface"):
            demands = replace(demands, reasons=dict.fromkeys(("gbuffer", "emissive"), why))
        own = [x for x in self.tasks if not (isinstance(x, RenderTask) and x.is_delegated)]
        return schedule(tuple(with_resampling(with_stored_depths(own))), demands)

    def _with_tasks(self, tasks: Iterable[Task]) -> Self:
        return replace(self, tasks=tuple(tasks))

    def _with_changed(self, changed: Mapping[Task, Task]) -> Self:
        return self._with_tasks(changed.get(task, task) for task in self.tasks)._batched()

    def _batched(self) -> Self:
        batched: Self = self.rebatch(self) if self.rebatch else self
        return batched

    def _pixel_pass(self, name: str) -> ComputeTask:
        name = only_pass_named(self, name)
        self._find(name)
        tasks = (task for task in self.tasks if isinstance(task, ComputeTask))
        passes = {task.name: task for task in tasks if task.is_pixel_pass}
        if name not in passes:
            self.claim(f"the pass {name!r}")  # says so if another technique took it over
            raise ArgumentError(f"{name!r} is not a pixel pass; these are: {listed(passes)}")
        return passes[name]

    def _find(self, name: str) -> list[int]:
        names = passes_named(self, check_pass_name(name))
        found = [
            index
            for index, task in enumerate(self.tasks)
            if any(is_subpass_of(task.name, each) for each in names)
        ]
        if not found:
            self.claim(f"the pass {name!r}")  # says so if another technique removed it
            raise ArgumentError(f"there is no pass {name!r}; there are: {listed(self.pass_names)}")
        return found

    def _mesh_tasks(self, name: str) -> list[RenderTask]:
        named = {self.tasks[index] for index in self._find(name)}
        tasks = [task for task in self.tasks if isinstance(task, RenderTask) and task.view]
        if not (found := [task for task in tasks if task in named]):
            names = listed(task.name for task in tasks)
            raise ArgumentError(f"the pass {name!r} draws no meshes; these do: {names}")
        return found


class _TakesPasses(Protocol):
    def add(self, new: Any, /) -> Self: ...


AnyFrame = TypeVar("AnyFrame", bound=FrameData)
PublicFrame = TypeVar("PublicFrame", bound=_TakesPasses)  # for a pass's own `apply`


def resources_at(frame: FrameData, index: int) -> dict[str, Resource]:
    """Each as the last pass ahead of `index` leaves it, or else as a later one does."""
    tasks = (*frame.tasks[index:], *frame.tasks[:index])
    written = {each.resource.name: each.resource for task in tasks for each in writes_of(task)}
    return written | dict(frame.declared)


def calling(frame: FrameData, functions: Sequence[str]) -> list[Task]:
    """Find the tasks that call any of these functions, which can be overridden."""
    return [
        task
        for task in frame.tasks
        if any(compose(each).hooks.intersection(functions) for each in programs_of(task))
    ]


# By role: the resource that its producers write.
WRITTEN = {"surface": "gbuffer", "depth": "depth", "motion": "motion", "shadow_maps": "shadow_maps"}
WRITTEN["visibility"] = "gbuffer/ids"
# Their producers call the WGSL function of the same name.
CALLED = ("background",)
GIVEN = ("opaque", "lit", "blended", "transmissive")
ROLES = (*WRITTEN, *CALLED, *GIVEN)


def producers(frame: FrameData, role: str) -> tuple[str, ...]:
    """List the passes that produce a role, without those that are named under another of them."""
    check_choice("role", role, ROLES)
    if role in WRITTEN:
        writes = ((task.name, use) for task in frame.tasks for use in writes_of(task))
        found = [name for name, use in writes if use.resource.name == WRITTEN[role]]
    elif role in CALLED:
        found = [
            name
            for name in (x.name for x in calling(frame, [role]))
            if not is_subpass_of(name, "probe")
        ]
    else:
        given = [name for each, name in frame.roles if each == role]
        found = [x for name in frame.pass_names for x in given if is_subpass_of(name, x)]
    names = dict.fromkeys(found)
    return tuple(x for x in names if not any(x != y and is_subpass_of(x, y) for y in names))


def with_role(frame: AnyFrame, role: str, name: str) -> AnyFrame:
    check_choice("role", role, GIVEN)
    frame._find(name)
    return replace(frame, roles=frame.roles | {(role, name)})


def handed_over(frame: AnyFrame, old: str, new: str) -> AnyFrame:
    """Give the roles of a pass that has been replaced to its replacement."""
    if is_subpass_of(new, old):
        return frame
    return replace(frame, roles=frozenset((x, new if y == old else y) for x, y in frame.roles))


def passes_named(frame: FrameData, name: str) -> tuple[str, ...]:
    """Find what a name stands for: the pass of that name or, with none, the role's producers."""
    is_role = isinstance(name, str) and name in ROLES
    if not is_role or any(is_subpass_of(each, name) for each in frame.pass_names):
        return (name,)
    if found := producers(frame, name):
        return found
    raise ArgumentError(
        f"no pass produces the role {name!r}{why_missing(frame, name)}; the passes are: "
        + listed(frame.pass_names)
    )


def only_pass_named(frame: FrameData, name: str) -> str:
    found = passes_named(frame, name)
    if len(found) > 1:
        raise ArgumentError(f"several passes produce {name!r}, so name one: {listed(found)}")
    return found[0]


def why_missing(frame: FrameData, role: str) -> str:
    """Give a clause that names the technique which took the G-buffer away, if one did."""
    author = frame.claims.get("the pass 'gbuffer'") if role == "surface" else None
    return f", as {author} leaves the frame without a G-buffer" if author else ""
