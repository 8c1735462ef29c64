"""Finds motion vectors in compute while only the camera moves.

A raster pass pays for each byte that it clears and fills, which on some GPUs is most of its time.
"""

from dataclasses import replace
from itertools import takewhile

from ..graph.frame import Frame
from ..ir.dynamic_buffers import MAIN_VIEW
from ..ir.fitting import ADAPTER_FORMATS
from ..ir.resources import Read, Target, Write
from ..ir.stored_depth import with_states
from ..ir.tasks import ComputeTask, RenderTask, Task, groups_over, programs_of, reads_of, writes_of
from ..ir.uniforms import Block
from ..shaderlib.program import Program
from ..shaderlib.variant import MeshPass
from .deferred import SURFACE_FORMATS
from .variants import Variant

_ATTACHED = [*SURFACE_FORMATS, "motion", "depth"]


def with_camera_motion(frame: Frame) -> Frame:
    """Take the motion target from the G-buffer's pass, and fill it from depth afterwards.

    The meshes must stand still. A frame that does not draw them in the standard way is returned.
    """
    tasks, writers = frame.tasks, (x for x in frame.tasks if _writes(x, "motion"))
    rounds = [x for x in takewhile(_is_standard, writers) if isinstance(x, RenderTask)]
    if not rounds or ADAPTER_FORMATS not in frame.limits.features:  # to store two half floats
        return frame
    first, end = tasks.index(rounds[0]), tasks.index(rounds[-1]) + 1
    *_, motion, depth = writes_of(rounds[0])
    between = [each for each in tasks[first:end] if each not in rounds]
    if depth.loads or any(_writes(each, "depth") for each in between):
        return frame
    if any(use.name == "motion" for each in between for use in reads_of(each)):
        return frame
    assert isinstance(motion.resource, Target)
    kernel = ComputeTask(
        rounds[-1].name,
        Program(Variant.CAMERA_MOTION).with_constants(STORES_MOTION=True),
        {"view": Block(MAIN_VIEW), "depth_texture": Read("depth"), "motion_store": motion},
        groups_over(motion.resource.size),
    )
    drawing = (_without_motion(x) if x in rounds else x for x in tasks[first:end])
    return replace(frame, tasks=(*tasks[:first], *drawing, kernel, *tasks[end:]))


def _writes(task: Task, name: str) -> bool:
    return any(use.resource.name == name for use in writes_of(task))


def _is_standard(task: Task) -> bool:
    """Whether it is the G-buffer's pass with no user's code, which might move a vertex."""
    if not isinstance(task, RenderTask) or task.is_delegated or task.only_when:
        return False
    return (
        task.view == MAIN_VIEW
        and task.name == "gbuffer"
        and [use.resource.name for use in writes_of(task)] == _ATTACHED
        and all(
            each.mesh and each.mesh.stage is MeshPass.GBUFFER and not each.snippets
            for each in programs_of(task)
        )
    )


def _without_motion(task: Task) -> Task:
    assert isinstance(task, RenderTask)
    kept = (x for x in task.attachments if not isinstance(x, Write) or x.resource.name != "motion")
    task = replace(task, attachments=tuple(kept))
    return with_states(task, lambda each: each.with_constants(MOTION=False), lambda state: state)
