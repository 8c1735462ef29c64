"""Changes to the state with which a frame's passes draw meshes, whether or not they are batched."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ..._errors import ArgumentError, brief, check_choice, check_count
from ..ir.draws import DrawTable, concatenated_ranges
from ..ir.formats import Format
from ..ir.interning import interned_data
from ..ir.names import listed
from ..ir.raster_state import COMPARISONS, RasterState
from ..ir.resources import Data, Read, Target, Write, onto
from ..ir.tasks import RenderTask, Task
from .draw_frames import rows_of_meshes
from .lookup import resources_at

if TYPE_CHECKING:
    from .frame import Frame

TAG_SHIFT, MAX_TAG = 4, 63
_NAMES_SHOWN = 12


def with_states(
    frame: "Frame", tasks: Collection[RenderTask], edit: Callable[[RasterState, int], RasterState]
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


def with_depth(frame: "Frame", name: str, test: str | None, write: bool | None) -> "Frame":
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


def with_tags(frame: "Frame", tags: Mapping[str, int]) -> "Frame":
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


def with_marks(frame: "Frame", marks: np.ndarray, mask: int) -> "Frame":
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
