"""Python that runs ahead of every frame: callbacks that write buffers, and passes' conditions."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..._errors import ArgumentError, brief, check_choice
from ..ir.dynamic_buffers import CONDITIONS
from ..ir.names import listed
from ..ir.resources import Resource, TransientBuffer, Write
from ..ir.tasks import RenderTask, Task, is_subpass_of, reads_of, writes_of
from .buffer import Buffer
from .context import FrameContext
from .frame_data import AnyFrame, Callback, FrameData
from .lookup import Lookup

OnFrame = Callable[[FrameContext], object]


def check_callback(what: str, function: object) -> None:
    try:
        inspect.signature(function).bind(None)  # type: ignore[arg-type]
    except TypeError:
        raise ArgumentError(
            f"{what} must be a function of one argument, as in lambda now: now.index % 2 == 0; "
            f"got {brief(function)}"
        ) from None
    except ValueError:  # Some built-in functions do not say what they take.
        pass


def on_frame(
    frame: AnyFrame, callback: OnFrame, writes: Buffer | Sequence[Buffer], follows_scene: bool
) -> AnyFrame:
    check_callback("on_frame's callback", callback)
    check_choice("follows_scene", follows_scene, (False, True))
    buffers = writes if isinstance(writes, list | tuple) else [writes]
    lookup, names = Lookup(frame, len(frame.tasks), ""), []
    for each in buffers:
        if not isinstance(each, Buffer):
            raise ArgumentError(f"writes must be a list of gx.Buffer; got {brief(writes)}")
        found = lookup.find(each, written=True)
        resource = found.resource
        if not found.is_declared or not isinstance(resource, TransientBuffer):
            raise ArgumentError(f"{each.name!r} is the frame's own; choose another name")
        if (size := resource.nbytes // resource.shape[0]) % 4:
            raise ArgumentError(
                f"the elements of {each.name!r} have {size} bytes; a callback can write only "
                "multiples of 4"
            )
        frame = frame.claim(f"the contents of {each.name!r}")
        names.append(each.name)
    frame = lookup.added_to(frame, {})
    return _with_callback(frame, callback, writes=tuple(names), follows_scene=follows_scene)


def with_condition(frame: AnyFrame, name: str, when: OnFrame) -> AnyFrame:
    check_callback("when", when)
    frame._find(name)
    return _with_callback(frame, when, is_condition=True, covers=name)


def conditioned(
    frame: AnyFrame, tasks: Iterable[Task], when: OnFrame | None, instances: object = None
) -> tuple[AnyFrame, list[Task]]:
    """Give a new pass's tasks its `when`, and the last its `instances` if that is a function."""
    if callable(instances):
        *earlier, last = tasks
        assert isinstance(last, RenderTask) and last.procedural
        row = len(frame.callbacks)
        frame = _with_callback(frame, instances, is_condition=True, is_count=True)
        last = replace(last, procedural=replace(last.procedural, instances=(CONDITIONS, row)))
        tasks = [_only_if(each, row) for each in (*earlier, last)]
    if when is None:
        return frame, list(tasks)
    row = len(frame.callbacks)
    return _with_callback(frame, when, is_condition=True), [_only_if(each, row) for each in tasks]


def with_kept(frame: AnyFrame, name: str) -> AnyFrame:
    written = [use.resource for task in frame.tasks for use in writes_of(task)]
    if not isinstance(name, str) or not (own := {each for each in written if each.name == name}):
        names = listed(each.name for each in written)
        raise ArgumentError(f"no pass writes {brief(name)}; they write: {names}")
    for task in frame.tasks:
        is_written = any(use.fresh and use.resource.name == name for use in writes_of(task))
        if len(own) > 1 or (is_written and any(use.key == name for use in reads_of(task))):
            raise ArgumentError(f"{name!r} cannot be kept: a pass makes it anew from itself")
    (old,) = own
    kept = replace(old, start=replace(old.start, reset=0, keep=True))
    tasks = (_writing(task, kept, fresh=False) for task in frame.tasks)
    return replace(frame, tasks=tuple(tasks), declared={**frame.declared, name: kept})


def written_buffers(frame: FrameData) -> dict[str, int]:
    """Give the name and the size in bytes of each buffer that a callback writes."""
    return {name: frame.declared[name].nbytes for each in frame.callbacks for name in each.writes}


def lower_conditions(frame: AnyFrame) -> AnyFrame:
    """Attach each condition to all of its pass, and keep what a skipped pass last wrote.

    It runs on the whole frame, so that it does not matter which technique came first.
    """
    if not frame.callbacks:
        return frame
    tasks, dynamic = list(frame.tasks), written_buffers(frame)
    for row, each in enumerate(frame.callbacks):
        if name := each.covers:
            tasks = [_only_if(x, row) if is_subpass_of(x.name, name) else x for x in tasks]
    owners = dict(frame.owners)
    for index in range(len(tasks)):
        for write in writes_of(task := tasks[index]):
            name = write.resource.name
            if name in dynamic:
                raise ArgumentError(
                    f"a callback writes {name!r}, so the pass {task.name!r} can only read it"
                )
            if task.only_when and write.fresh and not write.resource.start.keep:
                tasks[index:] = _keeping(tasks[index:], write)
                for each in (frame.callbacks[row] for _, row in task.only_when):
                    if not each.is_cache and (owner := owners.get(each.author)):
                        owners[each.author] = replace(owner, resources=owner.resources | {name})
    return replace(frame, tasks=tuple(tasks), owners=owners)


def _keeping(tasks: Sequence[Task], first: Write) -> list[Task]:
    """Keep, from frame to frame, the version of a resource that the first task starts."""
    writer, resource, name = tasks[0], first.resource, first.resource.name
    problem = f"the pass {writer.name!r} has a condition, so a frame that skips it keeps {name!r}"
    advice = "let it write a resource of its own, which a later pass reads"
    if any(use.key == name for use in reads_of(writer)) or (
        resource.start.reset and (first.loads or not isinstance(writer, RenderTask))
    ):
        raise ArgumentError(f"{problem}; but it builds on this frame's {name!r}, so {advice}")
    kept = replace(resource, start=replace(resource.start, reset=0, keep=True))
    edited = list(tasks)
    for index, task in enumerate(tasks):
        if not (writes := [use for use in writes_of(task) if use.resource.name == name]):
            continue
        if index and writes[0].fresh:
            break
        if not {*writer.only_when} <= {*task.only_when}:
            raise ArgumentError(f"{problem}; but {task.name!r} then changes that, so {advice}")
        edited[index] = _writing(task, kept)
    return edited


def _writing(task: Task, resource: Resource, **changes: Any) -> Task:
    """Make a task write this resource in the place of the one of the same name."""

    def edited(use: Any) -> Any:
        if not isinstance(use, Write):
            return use
        if use.resource.name == resource.name:
            return replace(use, resource=resource, **changes)
        return replace(use, resolve=edited(use.resolve))

    if all(use.resource.name != resource.name for use in writes_of(task)):
        return task
    task = replace(task, bindings={key: edited(use) for key, use in task.bindings.items()})
    if isinstance(task, RenderTask):
        return replace(task, attachments=tuple(map(edited, task.attachments)))
    return task


def _with_callback(frame: AnyFrame, function: OnFrame, **role: Any) -> AnyFrame:
    new = Callback(function, frame.author, frame.phase not in (None, "shading"), **role)
    return replace(frame, callbacks=(*frame.callbacks, new))


def _only_if(task: Task, row: int) -> Task:
    return replace(task, only_when=(*task.only_when, (CONDITIONS, row)))
