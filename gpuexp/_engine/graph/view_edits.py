"""Changes to where, when and which of its objects one view of a pass draws."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..._errors import ArgumentError, brief, check_choice
from ..ir.dynamic_buffers import POSE, written_by_cpu
from ..ir.fitting import view_misfit
from ..ir.names import check_pass_name
from ..ir.resources import Stream, Target, Write
from ..ir.tasks import RenderTask, Task
from .buffer import Buffer
from .callbacks import OnFrame, check_callback, conditioned, written_buffers
from .lookup import Lookup
from .texture import Texture, TextureView
from .views import View, check_view, rounds_of

if TYPE_CHECKING:
    from .frame import Frame


def with_duplicate(frame: "Frame", name: str, new_name: str) -> "Frame":
    tasks = frame._mesh_tasks(name)
    if check_pass_name(new_name) in frame.pass_names:
        raise ArgumentError(f"there is already a pass named {new_name!r}")
    if any(task.indirect for task in tasks):
        raise ArgumentError(f"{name!r} draws a DrawList; draw that again with a gx.Raster")
    index, copies = frame.tasks.index(tasks[0]), (replace(each, name=new_name) for each in tasks)
    frame = frame.claim(f"the name {new_name!r}")
    return frame._with_tasks((*frame.tasks[:index], *copies, *frame.tasks[index:]))


def with_view(
    frame: "Frame",
    view: View,
    depth: Texture | TextureView | None,
    clear: bool | None,
    only: Buffer | None,
    transforms: Buffer | None,
    when: OnFrame | None,
) -> "Frame":
    check_view(view)
    check_choice("clear", clear, (None, False, True))
    ((old, *later),) = rounds_of(frame, view)
    if old.indirect or later:
        raise ArgumentError(f"the view {view.name!r} draws a DrawList; use with_view before that")
    task = old
    if depth is not None:
        lookup = Lookup(frame, frame.tasks.index(old), old.name)
        task, frame = _with_depth_target(task, depth, lookup), frame._with_additions(lookup, {})
    if clear is not None:
        attachments = (
            replace(use, loads=not clear, fresh=use.fresh and clear)
            if isinstance(use, Write)
            else use
            for use in task.attachments
        )
        task = replace(task, attachments=tuple(attachments))
    if only is not None:
        if task.is_sorted:
            raise ArgumentError(f"the view {view.name!r} sorts its objects, so it takes no only=")
        task = replace(task, chosen=_written(frame, "only", only, view.objects, 4))
    if transforms is not None:
        assert frame.meshes
        own = _written(frame, "transforms", transforms, frame.meshes.pose_rows, 48)
        bindings = {
            key: replace(use, feed=own) if isinstance(use, Stream) and use.feed == POSE else use
            for key, use in task.bindings.items()
        }
        task = replace(task, bindings=bindings)
    if when is not None:
        check_callback("when", when)
    new: Task
    frame, (new,) = conditioned(frame, [task], when)
    return frame._with_tasks(new if each is old else each for each in frame.tasks)


def _with_depth_target(task: RenderTask, depth: object, lookup: Lookup) -> RenderTask:
    if not isinstance(depth, Texture | TextureView):
        raise ArgumentError(f"depth must be a gx.Texture or a view of one; got {brief(depth)}")
    *colors, old = task.attachments
    found = lookup.find(depth, written=True)
    before, target = old.resource if isinstance(old, Write) else None, found.resource
    if not isinstance(before, Target) or not before.format.has_depth:
        raise ArgumentError(f"the pass {task.name!r} writes no depth")
    assert isinstance(old, Write) and isinstance(target, Target)
    if misfit := view_misfit(target, found.mip, found.layer):
        raise ArgumentError(misfit)
    size = before.extent(old.mip)[:2]
    wanted = size, before.format, before.samples
    if (target.extent(found.mip or 0)[:2], target.format, target.samples) != wanted:
        raise ArgumentError(
            f"the depth of {task.name!r} must be {size[0]}x{size[1]} of {before.format.value}, "
            f"with samples={before.samples}"
        )
    return replace(task, attachments=(*colors, found.write(loads=old.loads)))


def _written(frame: "Frame", what: str, buffer: object, count: int, size: int) -> str:
    """Check a buffer that a callback writes, and name the dynamic buffer that holds it."""
    if not isinstance(buffer, Buffer) or buffer.name not in written_buffers(frame):
        raise ArgumentError(
            f"{what} must be a gx.Buffer among the writes= of an earlier on_frame; "
            f"got {brief(buffer)}"
        )
    if buffer.count != count or written_buffers(frame)[buffer.name] != count * size:
        raise ArgumentError(f"{what} must have {count:,} elements of {size} bytes")
    return written_by_cpu(buffer.name)
