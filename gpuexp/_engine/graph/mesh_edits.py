"""Changes to how a frame's passes draw meshes, and to where, when and what one view draws."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

import numpy as np

from ..._errors import ArgumentError, brief, check_choice, check_count
from ..ir.draws import DrawTable, concatenated_ranges
from ..ir.dynamic_buffers import POSE, written_by_cpu
from ..ir.fitting import view_misfit
from ..ir.formats import Format
from ..ir.interning import interned_data
from ..ir.names import check_pass_name, listed
from ..ir.raster_state import COMPARISONS, RasterState
from ..ir.resources import Data, Read, Stream, Target, Write, onto
from ..ir.tasks import RenderTask, Task
from .buffer import Buffer
from .callbacks import OnFrame, check_callback, conditioned, written_buffers
from .frame_data import AnyFrame, FrameData, resources_at
from .lookup import Lookup
from .mesh_draws import rows_of_meshes
from .texture import Texture, TextureView
from .views import View, check_view, rounds_of

TAG_SHIFT, MAX_TAG = 4, 63
_NAMES_SHOWN = 12


def with_states(
    frame: FrameData, tasks: Collection[RenderTask], edit: Callable[[RasterState, int], RasterState]
) -> dict[Task, RenderTask]:
    """Each task, unbatched, with `edit` applied to each state and a material that uses it."""
    assert frame.meshes
    materials = frame.meshes.table["material"]

    @cache  # The layers of a shadow map share one table.
    def edited(table: DrawTable) -> DrawTable:
        material_of = dict(zip(table.rows["state"], materials[table.rows["mesh"]], strict=True))
        states = (
            replace(state, pipeline=edit(state.pipeline, int(material_of.get(index, -1))))
            for index, state in enumerate(table.states)
        )
        return DrawTable(tuple(states), table.rows)

    return {task: replace(task, draws=edited(unbatched(task)), batched=None) for task in tasks}


def unbatched(task: RenderTask) -> DrawTable:
    if not task.batched:
        return task.draws
    before = task.batched.before
    if not task.keeps_order:
        return before
    return DrawTable(before.states, rows_of_meshes(before, task.draws.rows["mesh"]))


def with_depth(frame: AnyFrame, name: str, test: str | None, write: bool | None) -> AnyFrame:
    check_choice("test", test, (None, *COMPARISONS))
    check_choice("write", write, (None, False, True))
    tasks = frame._mesh_tasks(name)

    def edit(state: RasterState, _: int) -> RasterState:
        old_test, old_write = state.depth_test
        return replace(state, own_test=(test or old_test, old_write if write is None else write))

    def keeping(task: RenderTask, use: Write | Read) -> Write | Read:
        if isinstance(use, Read):
            target = resources_at(frame, frame.tasks.index(task))[use.name]
            return onto(target, use.layer) if write and isinstance(target, Target) else use
        # A pass with several views starts each of them afresh.
        return replace(use, fresh=False, loads=True) if _is_depth(use) and len(tasks) == 1 else use

    for task in tasks:
        if not any(isinstance(use, Read) or _is_depth(use) for use in task.attachments):
            raise ArgumentError(f"the pass {task.name!r} has no depth to test against")
    edited = with_states(frame, tasks, edit)
    changed: dict[Task, Task] = {
        task: replace(
            edited[task], attachments=tuple(keeping(task, use) for use in task.attachments)
        )
        for task in tasks
    }
    return frame.claim(f"the depth test of {name!r}")._with_changed(changed)


def _is_depth(write: Write) -> bool:
    return isinstance(write.resource, Target) and write.resource.format is Format.DEPTH


def with_tags(frame: AnyFrame, tags: Mapping[str, int]) -> AnyFrame:
    if not isinstance(tags, Mapping):
        raise ArgumentError(f"tags must map names of nodes to numbers; got {brief(tags)}")
    paths = frame.meshes.paths if frame.meshes else ()
    known = sorted({name for path in paths for name in path if name})
    for name, tag in tags.items():
        check_count(f"the tag of {name!r}", tag, 0, MAX_TAG)
        if name not in known:
            nearest = listed(get_close_matches(str(name), known, _NAMES_SHOWN, cutoff=0))
            raise ArgumentError(
                f"no visible mesh is named {name!r}, or lies under that name; "
                f"the nearest names are: {nearest}"
            )
    # Of the names on the way to a mesh, the innermost wins.
    codes = [next((tags[name] for name in reversed(path) if name in tags), 0) for path in paths]
    frame = frame.claim("the objects' tags")
    mask = MAX_TAG << TAG_SHIFT
    return with_marks(frame, np.array(codes) << TAG_SHIFT, mask) if tags else frame


def with_marks(frame: AnyFrame, marks: np.ndarray, mask: int) -> AnyFrame:
    """Sets the bits of `mask` for each mesh, which the G-buffer then carries to its pixels."""
    meshes, library = frame.meshes, frame.library
    old = library.bindings["objects"]
    assert meshes and isinstance(old, Data)
    counts = meshes.table["object_count"]
    rows = concatenated_ranges(meshes.table["first_object"], counts)
    objects = np.frombuffer(bytearray(old.array.tobytes()), old.array.dtype)
    objects["marks"][rows] = objects["marks"][rows] & ~np.uint32(mask) | np.repeat(marks, counts)
    new = interned_data(objects)
    tasks = (
        replace(task, bindings={**task.bindings, "objects": new})
        if task.bindings.get("objects") is old
        else task
        for task in frame.tasks
    )
    library = replace(library, bindings={**library.bindings, "objects": new})
    return replace(frame, tasks=tuple(tasks), library=library)


def with_duplicate(frame: AnyFrame, name: str, new_name: str) -> AnyFrame:
    tasks = frame._mesh_tasks(name)
    if check_pass_name(new_name) in frame.pass_names:
        raise ArgumentError(f"there is already a pass named {new_name!r}")
    if any(task.indirect for task in tasks):
        raise ArgumentError(f"{name!r} draws a DrawList; draw that again with a gx.Raster")
    index, copies = frame.tasks.index(tasks[0]), (replace(each, name=new_name) for each in tasks)
    frame = frame.claim(f"the name {new_name!r}")
    return frame._with_tasks((*frame.tasks[:index], *copies, *frame.tasks[index:]))


def with_view(
    frame: AnyFrame,
    view: View,
    depth: Texture | TextureView | None,
    clear: bool | None,
    only: Buffer | None,
    transforms: Buffer | None,
    when: OnFrame | None,
) -> AnyFrame:
    check_view(view)
    check_choice("clear", clear, (None, False, True))
    ((old, *later),) = rounds_of(frame, view)
    if old.indirect or later:
        raise ArgumentError(f"the view {view.name!r} draws a DrawList; use with_view before that")
    task = old
    if depth is not None:
        lookup = Lookup(frame, frame.tasks.index(old), old.name)
        task, frame = _with_depth_target(task, depth, lookup), lookup.added_to(frame, {})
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
            key: replace(use, dynamic=own)
            if isinstance(use, Stream) and use.dynamic == POSE
            else use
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


def _written(frame: FrameData, what: str, buffer: object, count: int, size: int) -> str:
    """Check a buffer that a callback writes, and name the dynamic buffer that holds it."""
    if not isinstance(buffer, Buffer) or buffer.name not in written_buffers(frame):
        raise ArgumentError(
            f"{what} must be a gx.Buffer among the writes= of an earlier on_frame; "
            f"got {brief(buffer)}"
        )
    if buffer.count != count or written_buffers(frame)[buffer.name] != count * size:
        raise ArgumentError(f"{what} must have {count:,} elements of {size} bytes")
    return written_by_cpu(buffer.name)
