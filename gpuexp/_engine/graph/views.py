"""Views: the cameras that a frame's passes draw meshes for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError, brief
from ..ir.draws import Bindings, concatenated_ranges
from ..ir.formats import Format
from ..ir.limits import Limits
from ..ir.meshes import MeshSet
from ..ir.names import listed
from ..ir.raster_state import Blend, RasterState
from ..ir.resources import Read, Size, Stream, Target, Write
from ..ir.schedule import ScheduleError
from ..ir.tasks import RenderTask, Task, is_subpass_of, programs_of, writes_of
from ..ir.uniforms import Block
from ..shaderlib.layouts import VIEW
from .buffer import Buffer
from .frame_data import FrameData
from .texture import Texture, TextureView

if TYPE_CHECKING:
    import pandas as pd

_NEARER = ("greater", "greater-equal")


@dataclass(frozen=True, eq=False)
class View:
    """One camera of one pass of meshes: the picture's, a shadow map's, or that of a probe's face.

    Attributes:
        name: The name of its pass, with "/" and a number after it if the pass has several views.
        pass_name: The name of its pass.
        size: Of what it draws to, in pixels.
        depth_target: The layer of the depth texture that it tests against, if it has one.
        depth: The same, but only if a mesh that lies behind that depth can change nothing.
        lists: The `DrawList` of each round in which it draws; none if the CPU makes its draws.
        runs: Whether the frame needs the pass.
        conditional: Whether it has a condition, and so may be skipped.

    Example:
        sun = frame.views("shadows")[0]
        gx.Raster("from_the_sun", meshes="gbuffer", view=sun, depth=texture)
    """

    name: str
    pass_name: str
    size: Size
    depth_target: TextureView | None = field(repr=False)
    depth: TextureView | None = field(repr=False)
    lists: tuple[Any, ...] = field(repr=False)  # A DrawList is made from a View.
    runs: bool = field(repr=False)
    conditional: bool = field(repr=False)
    _task: RenderTask = field(repr=False)
    _meshes: MeshSet = field(repr=False)
    _limits: Limits = field(repr=False)

    @property
    def camera(self) -> Buffer:
        """Its camera, to bind to a uniform of the library's type `View`."""
        return Buffer._bound_to(Block(str(self._task.view)), f"{self.name}/camera", VIEW.dtype, 1)

    @property
    def objects(self) -> int:
        """The number of meshes and instances in the whole scene."""
        return len(self._meshes.objects.array)

    @property
    def meshes(self) -> int:
        """The number of meshes that it draws."""
        return len(self._task.draws.rows)

    @property
    def drawn_objects(self) -> NDArray[np.intp]:
        """The objects of those meshes, as rows of the scene's `transforms`."""
        drawn = self._meshes.table[np.unique(self._task.draws.rows["mesh"])]
        return concatenated_ranges(drawn["first_object"], drawn["object_count"])

    @property
    def states(self) -> "pd.DataFrame":
        """A row for each mesh, in drawing order, with how the hardware rasterises it.

        The columns are `mesh`, `cull`, `clockwise`, `depth_test`, `depth_write`, `depth_bias` and
        `slope_bias`.
        """
        import pandas as pd  # slow to import

        rows, each = self._task.draws.rows, (x.pipeline for x in self._task.draws.states)
        columns = ["cull", "clockwise", "depth_test", "depth_write", "depth_bias", "slope_bias"]
        values = [(x.cull.value, x.clockwise, *x.depth_test, *x.biases) for x in each]
        table = pd.DataFrame(values, columns=columns).iloc[rows["state"]].reset_index(drop=True)
        table.insert(0, "mesh", rows["mesh"])
        return table

    @property
    def clears(self) -> bool:
        """Whether it starts from empty targets, and not from what an earlier pass has left."""
        return all(isinstance(use, Write) and not use.loads for use in self._task.attachments)

    @property
    def depth_only(self) -> bool:
        """Whether it writes depth, and nothing else."""
        writes = writes_of(self._task)
        return bool(self.depth_target) and writes == [*self._task.attachments] == writes[:1]

    @property
    def has_wgsl(self) -> bool:
        """Whether a technique's WGSL takes part in drawing it."""
        return any(program.snippets for program in programs_of(self._task))

    @property
    def subset(self) -> Buffer | None:
        """A u32 for each object, if it draws only some: those whose word is not 0."""
        if not (name := self._task.chosen):
            return None
        return Buffer._bound_to(Stream(name), name, "u4", self.objects)

    @property
    def sorts(self) -> bool:
        """Whether it draws its objects from back to front."""
        return self._task.is_sorted

    @property
    def projects(self) -> bool:
        """Whether its WGSL places the vertices, so that the camera does not tell what is seen."""
        return not self._task.culls

    @property
    def opaque(self) -> bool:
        """Whether the nearest surface wins, so that the order of its draws does not matter."""
        return _is_opaque(self._task)


def check_view(view: object) -> None:
    if not isinstance(view, View):
        raise ArgumentError(f"view must be one of frame.views(name); got {brief(view)}")


def seen_from(view: View | None, bindings: Bindings) -> Bindings:
    """Bind the library's `view`, if it is used, to the camera of this one."""
    if not view or "view" not in bindings:
        return bindings
    return {**bindings, "view": Block(str(view._task.view))}


def tasks_by_view(frame: FrameData) -> dict[str, list[RenderTask]]:
    """Group the tasks that draw meshes by their view's name. Each of them is one round."""
    views: list[list[RenderTask]] = []
    for task in (each for each in frame.tasks if isinstance(each, RenderTask) and each.view):
        if task.continues:
            views[-1].append(task)
        else:
            views.append([task])
    counts, seen, named = Counter(each[0].name for each in views), Counter[str](), {}
    for rounds in views:
        name = rounds[0].name
        named[name + f"/{seen[name]}" * (counts[name] > 1)] = rounds
        seen[name] += 1
    return named


def rounds_of(frame: FrameData, name: str | View) -> list[list[RenderTask]]:
    """Find the tasks of one view, or of each view of a pass."""
    views = tasks_by_view(frame)
    if not isinstance(name, View):
        tasks = frame._mesh_tasks(name)
        return [each for each in views.values() if each[0] in tasks]
    if name.name not in views:
        raise ArgumentError(f"there is no view {name.name!r}; there are: {listed(views)}")
    return [views[name.name]]


def views_of(frame: FrameData, pass_name: str | None) -> tuple[View, ...]:
    wanted = frame.tasks if pass_name is None else frame._mesh_tasks(pass_name)
    live = live_passes(frame)
    return tuple(
        _view(frame, name, rounds, rounds[0].name in live)
        for name, rounds in tasks_by_view(frame).items()
        if rounds[0] in wanted
    )


def live_passes(frame: FrameData) -> set[str]:
    """List the passes that run. Giving another a kept resource would bring it back to life."""
    try:
        return {step.task.name for step in frame._schedule().steps}
    except ScheduleError:  # It is built again with motion vectors, or else the plan says why not.
        return set(frame.pass_names)


def _view(frame: FrameData, name: str, rounds: Sequence[RenderTask], runs: bool) -> View:
    assert frame.meshes
    task = rounds[0]
    size, target, is_given = _targets(task, frame.tasks[: frame.tasks.index(task)])
    # The few objects of a subset would not pay for a look at the depth.
    hides = not task.chosen and _depth_decides(task) and (is_given or _is_opaque(task))
    lists = tuple(frame.draw_lists[each.indirect.number] for each in rounds if each.indirect)
    depth = target if hides else None
    covered = (is_subpass_of(task.name, x.covers) for x in frame.callbacks if x.covers)
    conditional = bool(task.only_when) or any(covered)
    return View(
        name,
        task.name,
        size,
        target,
        depth,
        lists,
        runs,
        conditional,
        task,
        frame.meshes,
        frame.limits,
    )


def _targets(task: RenderTask, earlier: Sequence[Task]) -> tuple[Size, TextureView | None, bool]:
    """Find a task's size and its depth, and whether an earlier task has filled that."""
    written = {each.resource.name: each.resource for one in earlier for each in writes_of(one)}
    use = task.attachments[-1]
    target = written.get(use.name) if isinstance(use, Read) else use.resource
    if not isinstance(target, Target):  # It tests against a depth that nothing has drawn.
        first = task.attachments[0]
        target = first.resource if isinstance(first, Write) else None
        return target.size if isinstance(target, Target) else (1, 1), None, False
    mip, depth = use.mip or 0, None
    if target.format is Format.DEPTH:
        depth = Texture._describing(target).view(mip=mip, layer=use.layer)
    is_given = target.name in written and (isinstance(use, Read) or use.loads)
    return target.extent(mip)[:2], depth, is_given


def _is_opaque(task: RenderTask) -> bool:
    def is_opaque(state: RasterState) -> bool:
        replaces = state.blend is Blend.REPLACE and not any(state.own_equations or ())
        return replaces and state.depth_test[1] and state.depth_test[0] in _NEARER

    return not task.back_to_front and all(is_opaque(each.pipeline) for each in task.draws.states)


def _depth_decides(task: RenderTask) -> bool:
    """A fragment function that writes to a buffer may run for hidden surfaces too."""
    tests = {each.pipeline.depth_test[0] for each in task.draws.states}
    stores = any(isinstance(each, Write) for each in task.bindings.values())
    return tests <= {*_NEARER, "equal"} and not stores
