"""Hands the drawing of a view or of some points, or the clearing of targets, over to kernels.

The task that drew them stays in the frame, so that its view, draws and lists can still be asked
for, but is left out of the schedule.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._errors import ArgumentError, UnfitError, brief, check_count
from ..ir.draws import DrawTable
from ..ir.formats import Format
from ..ir.resources import Read, Target, Write, onto
from ..ir.tasks import ComputeTask, RenderTask, Task, is_subpass_of
from ..shaderlib.program import Program
from ..shaders.compose import Snippet
from .compute import Compute
from .frame_data import AnyFrame
from .pass_edits import lowered_at
from .raster import Raster
from .scene_tables import PointBin
from .views import View, check_view, rounds_of

Passes = Sequence[Compute | Raster]

_STORABLE = {
    *(Format.RGBA8, Format.RGBA16F, Format.R32F, Format.RG32F, Format.RGBA32F),
    *(Format.R32U, Format.RG32U, Format.RGBA32U),
}
_CLEAR = """@group(0) var cleared: texture_storage_2d<{}, write>;
@compute @workgroup_size(16, 16)
fn clear(@builtin(global_invocation_id) thread: vec3u) {{
    if all(thread.xy < textureDimensions(cleared)) {{
        textureStore(cleared, thread.xy, vec4<{}>());
    }}
}}"""


def with_rounds(frame: AnyFrame, view: View, rounds: Sequence[Passes]) -> AnyFrame:
    check_view(view)
    (tasks,) = rounds_of(frame, view)
    if not isinstance(rounds, list | tuple) or len(rounds) != len(tasks):
        raise ArgumentError(
            f"the view {view.name!r} is drawn in {len(tasks)} rounds, so give a list of passes for "
            f"each; got {brief(rounds)}"
        )
    frame = frame.claim(f"what draws the view {view.name!r}")
    for task, passes in zip(tasks, rounds, strict=True):
        frame = _with_passes(frame, task, replace(task, is_delegated=True), passes)
    return frame


def with_points(frame: AnyFrame, bins: Sequence[PointBin], passes: Passes) -> AnyFrame:
    if not isinstance(bins, list | tuple) or {type(each) for each in bins} != {PointBin}:
        raise ArgumentError(f"bins must be some of frame.scene_tables().points; got {brief(bins)}")
    states = [each._state for each in bins]
    tasks = (task for task in frame.tasks if isinstance(task, RenderTask))
    task = next((x for x in tasks if any(each is states[0] for each in x.draws.states)), None)
    if not task:
        raise ArgumentError("no pass of this frame draws those points")
    if task.order:
        raise UnfitError(f"{task.name!r} draws its points and lines in order, as some are blended")
    numbers = [n for n, each in enumerate(task.draws.states) if any(each is x for x in states)]
    rows = task.draws.rows[~np.isin(task.draws.rows["state"], numbers)]
    rest = replace(task, draws=DrawTable(task.draws.states, rows), is_delegated=not len(rows))
    return _with_passes(frame, task, rest, passes)


def with_kernel_clears(frame: AnyFrame, min_pixels: int) -> AnyFrame:
    min_pixels = check_count("min_pixels", min_pixels, 1)

    def cleared(use: Write | Read) -> Target | None:
        if not isinstance(use, Write) or use.loads or not use.fresh:
            return None
        target = use.resource
        assert isinstance(target, Target)
        is_plain = (target.layers, target.mips, target.samples) == (1, 1, 1)
        is_large = target.size[0] * target.size[1] >= min_pixels
        return target if is_plain and is_large and target.format in _STORABLE else None

    tasks: list[Task] = []
    for task in frame.tasks:
        if isinstance(task, RenderTask) and not task.is_delegated:
            targets = [cleared(use) for use in task.attachments]
            tasks += [_clearing(task, each) for each in targets if each]
            if any(targets):
                pairs = zip(targets, task.attachments, strict=True)
                task = replace(task, attachments=tuple(onto(x) if x else use for x, use in pairs))
        tasks.append(task)
    return frame._with_tasks(tasks)


def _clearing(task: RenderTask, target: Target) -> ComputeTask:
    snippet = Snippet("clear", (), _CLEAR.format(target.format.value, target.format.texel))
    program = Program(None, snippets=(snippet,), entry_points=("clear",))
    groups = -(-target.size[0] // 16), -(-target.size[1] // 16), 1
    bindings = {snippet.key("cleared"): Write(target)}
    return ComputeTask(f"{task.name}/clear", program, bindings, groups, only_when=task.only_when)


def _with_passes(frame: AnyFrame, old: RenderTask, rest: RenderTask, passes: Passes) -> AnyFrame:
    """Put the passes, and then what is left of a task, in its place."""
    if not isinstance(passes, list | tuple) or not all(
        isinstance(each, Compute | Raster) and is_subpass_of(each.name, old.name) for each in passes
    ):
        raise ArgumentError(
            f"expected a list of gx.Compute or gx.Raster, named '{old.name}/...'; "
            f"got {brief(passes)}"
        )
    for each in passes:
        index, earlier = frame.tasks.index(old), frame.parameters
        frame, tasks = lowered_at(frame, each, index)
        if any(frame.parameters[name] is not value for name, value in earlier.items()):
            raise ArgumentError(f"two parts of {each.name!r} have a parameter of the same name")
        new = (replace(task, only_when=(*old.only_when, *task.only_when)) for task in tasks)
        frame = frame._with_tasks((*frame.tasks[:index], *new, *frame.tasks[index:]))
    return frame._with_tasks(rest if each is old else each for each in frame.tasks)
