"""Builds a frame, applies the techniques and plans it. It needs no GPU, so any thread will do."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from .._errors import ArgumentError
from .._pipeline.frame import build_frame
from .._plan.plan import Plan, make_plan
from .._scene.scene import Structure
from .._shaders.variant import Variant
from ..graph._feed import BOUNDS, MAIN_VIEW, Feeds
from ..graph._frame import Frame, Technique
from ..graph._limits import Limits
from ..graph._meshes import StillPose
from ..graph._tasks import ComputeTask, reads_of


@dataclass(frozen=True)
class Request:
    """Equal requests build frames that draw the same. It holds nothing that a scene changes."""

    structure: Structure
    generation: int  # of the techniques, which need not be comparable themselves
    broken: Mapping[Variant, str]
    techniques: tuple[Technique, ...] = field(compare=False)
    limits: Limits = field(compare=False)
    still_pose: StillPose | None = field(default=None, compare=False)
    feed_bytes: Mapping[str, int] = field(default_factory=dict, compare=False)

    def with_feeds(self, feeds: Feeds) -> Self:
        still_pose = None
        if self.structure.world:
            camera = feeds[MAIN_VIEW].array["world_from_view"][0].T
            still_pose = StillPose(feeds[BOUNDS].array.copy(), camera.copy())
        sizes = {name: feed.array.nbytes for name, feed in feeds.items()}
        return replace(self, still_pose=still_pose, feed_bytes=sizes)


@dataclass(frozen=True, eq=False)
class CompiledFrame:
    request: Request
    frame: Frame
    plan: Plan
    motion: bool  # whether the scene must be posed a moment before, too


def build(request: Request) -> CompiledFrame:
    world = request.structure.world
    motion = bool(world and world.effects.motion_blur)
    frame = _rewritten(request, motion)
    if motion != any(use.name == "motion" for task in frame.tasks for use in reads_of(task)):
        motion = not motion
        frame = _rewritten(request, motion)
    plan = make_plan(frame, request.feed_bytes)
    live = {span.name for span in plan.spans}
    for task in frame.tasks:
        if isinstance(task, ComputeTask) and task.program.snippet and task.name not in live:
            frame = frame.note(f"the pass {task.name!r} is skipped: nothing reads what it writes")
    return CompiledFrame(request, frame, plan, motion)


def _rewritten(request: Request, motion: bool) -> Frame:
    frame = build_frame(request.structure, request.still_pose, request.limits, motion=motion)
    frame = replace(frame, broken=request.broken)
    names = [type(technique).__name__ for technique in request.techniques]
    for index, (name, technique) in enumerate(zip(names, request.techniques, strict=True)):
        author = name if names.count(name) == 1 else f"{name} (technique {index + 1})"
        frame = technique.apply(replace(frame, author=author))
        if not isinstance(frame, Frame):
            raise ArgumentError(f"{name}.apply must return a Frame; it returned {frame!r}")
    return frame
