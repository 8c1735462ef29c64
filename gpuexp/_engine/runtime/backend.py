"""Builds a frame, applies the techniques and plans it. It needs no GPU, so any thread will do."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Self

from ..._errors import ArgumentError, check_macros
from ..graph.callbacks import lower_conditions, written_buffers
from ..graph.frame import Frame, Technique
from ..graph.frame_data import Rewrite
from ..graph.languages import mentions
from ..graph.linking import hidden_readers
from ..graph.phases import run_next, with_held_state, with_owner
from ..graph.table_passes import needs_last_pose
from ..ir.dynamic_buffers import BOUNDS, FRAME, MAIN_VIEW, DynamicBuffers
from ..ir.limits import Limits
from ..ir.meshes import StillPose
from ..ir.plan import Plan, PlanOptions, make_plan
from ..ir.tasks import reads_of
from ..pipeline.camera_motion import with_camera_motion
from ..pipeline.frame import build_frame
from ..scene.scene import Structure
from ..shaderlib.layouts import FRAME_INFO
from ..shaderlib.variant import AnyVariant
from ..shaders.source import Macros
from .likeness import is_same_work


@dataclass(frozen=True)
class Request:
    """Equal requests build frames that draw the same. It holds nothing that a scene changes."""

    structure: Structure
    generation: int  # of the techniques, which need not be comparable themselves
    broken: Mapping[AnyVariant, str]
    techniques: tuple[Technique, ...] = field(compare=False)
    limits: Limits = field(compare=False)
    still_pose: StillPose | None = field(default=None, compare=False)
    dynamic_bytes: Mapping[str, int] = field(default_factory=dict, compare=False)
    is_still: bool = False  # whether no mesh has been seen to move with time

    def with_dynamic_buffers(self, dynamic_buffers: DynamicBuffers) -> Self:
        still_pose = None
        if self.structure.world:
            view = dynamic_buffers[MAIN_VIEW].array[0].copy()
            camera = view["world_from_view"].T
            camera[:3, 3] = view["relative_eye"]
            still_pose = StillPose(dynamic_buffers[BOUNDS].array.copy(), camera, view["origin"])
        sizes = {name: dynamic.array.nbytes for name, dynamic in dynamic_buffers.items()}
        return replace(self, still_pose=still_pose, dynamic_bytes=sizes)


@dataclass(frozen=True, eq=False)
class CompiledFrame:
    request: Request
    frame: Frame
    plan: Plan
    motion: bool  # whether the scene must be posed a moment before, too
    needs_stillness: bool  # whether the plan has motion vectors for the camera's movement alone

    def serves(self, request: Request) -> bool:
        """Whether it draws what the request asks for."""
        if request.is_still != self.request.is_still and not self.needs_stillness:
            request = replace(request, is_still=self.request.is_still)
        return request == self.request


def build(request: Request, last: CompiledFrame | None = None) -> CompiledFrame:
    """It has the plan of the `last` one if only the values of parameters differ."""
    world = request.structure.world
    is_same_scene = last and last.request.structure == request.structure
    motion = last.motion if last and is_same_scene else bool(world and world.effects.motion_blur)
    frame = _rewritten(request, motion)
    reads_motion = any(use.name == "motion" for task in frame.tasks for use in reads_of(task))
    reads_motion = reads_motion or needs_last_pose(frame.tasks)
    if world and motion != reads_motion:
        motion = not motion
        frame = _rewritten(request, motion)
    has_same_buffers = last and last.plan.dynamic == written_buffers(frame)
    planned = with_camera_motion(frame) if motion and request.is_still else frame
    needs_stillness = planned is not frame
    may_fit = last and is_same_scene and last.needs_stillness == needs_stillness
    if last and may_fit and has_same_buffers and is_same_work(last.frame, frame):
        plan = last.plan
    else:
        sizes = {name: each.nbytes for name, each in frame.parameters.items()}
        infos = FRAME, *(each.dynamic for each in frame.held)
        sizes |= dict.fromkeys(infos, FRAME_INFO.dtype.itemsize)
        plan = make_plan(
            planned._schedule(), _plan_options(frame, request), {**request.dynamic_bytes, **sizes}
        )
    live = {span.name for span in plan.spans}
    for name in frame.added:
        if name in frame.pass_names and name not in live:
            frame = frame.note(f"the pass {name!r} is skipped: nothing reads what it writes")
    return CompiledFrame(request, frame, plan, motion, needs_stillness)


def _plan_options(frame: Frame, request: Request) -> PlanOptions:
    return PlanOptions(
        frame.limits,
        frame.picture_size if frame.has_picture else None,
        frame.meshes,
        frame.declared.keys(),
        written_buffers(frame),
        bool(frame.added or frame.overrides or frame.declared),
        frame.upload,
        frame.recorded,
        {each.name for each in request.structure.arrays},
    )


def _rewritten(
    request: Request,
    motion: bool,
    scale: float = 1.0,
    hidden: Set[str] = frozenset(),
    edits: Sequence[tuple[str, Rewrite]] = (),
) -> Frame:
    parts = request.structure, request.still_pose, request.limits, request.dynamic_bytes
    frame = build_frame(*parts, motion=motion, scale=scale)
    modules = {name: each for name, each in frame.library.modules.items() if name not in hidden}
    frame = replace(frame, macros=_macros_of(request.techniques))
    frame = replace(frame, broken=request.broken, library=replace(frame.library, modules=modules))
    if request.structure.passes:
        name = "the scene"
        frame = with_owner(frame, request.structure.passes.apply(replace(frame, author=name)))
    for author, rewrite in edits:
        before, frame = frame, rewrite(replace(frame, author=author))
        if not isinstance(frame, Frame) or frame.baseline_edits:
            raise ArgumentError(
                f"what {author} gave to with_baseline must return a Frame, and not call it again"
            )
        frame = with_owner(before, frame)
    names = [type(technique).__name__ for technique in request.techniques]
    for index, (name, technique) in enumerate(zip(names, request.techniques, strict=True)):
        author = name if names.count(name) == 1 else f"{name} (technique {index + 1})"
        before, frame = frame, technique.apply(replace(frame, author=author))
        if not isinstance(frame, Frame):
            raise ArgumentError(f"{name}.apply must return a Frame; it returned {frame!r}")
        frame = with_owner(before, frame)
        if len(frame.baseline_edits) > len(edits):
            return _rewritten(request, motion, scale, hidden, frame.baseline_edits)
        if scale == 1 and frame.sampling.scale != 1:
            return _rewritten(request, motion, frame.sampling.scale, hidden, edits)
    if frame.sampling.scale != scale:
        raise ArgumentError("with_sampling's scale must not depend on frame.size; use picture_size")
    # A pass can read what a later technique writes, and the user's names come before gpuexp's.
    if late := hidden_readers(frame):
        return _rewritten(request, motion, scale, hidden | late, edits)
    while frame.deferred:
        before, frame = frame, run_next(frame)
        # What later phases keep are caches, which must follow every frame that is drawn.
        if frame.phase in (None, "shading"):
            frame = with_owner(before, frame)
    files = tuple(x for code in frame.code for _, shader in code.parts for x in shader._files)
    for name in (each for each in frame.macros if not mentions(files, each)):
        frame = frame.note(f"the macro {name} changes nothing: no shader mentions it")
    return with_held_state(lower_conditions(frame))


def _macros_of(techniques: Sequence[Technique]) -> Macros:
    """Gather macros ahead of all techniques, as an earlier one's shader may need them."""
    given = (check_macros(getattr(each, "shader_macros", {})) for each in techniques)
    return {name: value for each in given for name, value in each.items()}
