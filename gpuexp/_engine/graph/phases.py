"""What happens once every technique has been applied: the phases, and the holding of state.

A draw can run more frames than one: the warm-up of a history, and the repeats of a sampling. State
that belongs to any other technique is held still through those, and its passes get a `frame`
uniform of their own.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import get_args

from ..._errors import ArgumentError, brief, check_choice
from ..ir.dynamic_buffers import FRAME
from ..ir.tasks import Task, is_subpass_of, reads_of, writes_of
from ..ir.uniforms import Block
from .frame_data import AnyFrame, Deferred, FrameData, Owner, Phase, Rewrite

PHASES: tuple[Phase, ...] = get_args(Phase)


def defer(frame: AnyFrame, phase: Phase, rewrite: Rewrite, items: tuple[object, ...]) -> AnyFrame:
    check_choice("phase", phase, PHASES)
    if not callable(rewrite):
        raise ArgumentError(f"defer takes a function from a frame to a frame; got {brief(rewrite)}")
    if frame.phase and PHASES.index(phase) < PHASES.index(frame.phase):
        raise ArgumentError(
            f"{frame.author} is too late for the phase {phase!r}: {frame.phase!r} has begun"
        )
    deferred = list(frame.deferred)
    for index, each in enumerate(deferred):
        if each.phase == phase and each.rewrite is rewrite:
            deferred[index] = replace(each, items=each.items + items)
            break
    else:
        deferred.append(Deferred(frame.author, rewrite, phase, items))
    return replace(frame, deferred=tuple(deferred))


def once_present(
    frame: AnyFrame, name: str | None, edit: Callable[[AnyFrame], AnyFrame]
) -> AnyFrame:
    """Run an edit of a pass now or, if a phase may yet add that pass, once it has."""
    may_come = any(each.phase for each in frame.deferred)
    if not isinstance(name, str) or not may_come or _has_pass(frame, name):
        return edit(frame)
    return replace(frame, deferred=(*frame.deferred, Deferred(frame.author, edit, awaits=name)))


def run_next(frame: AnyFrame) -> AnyFrame:
    """Run the first of the frame's deferred rewrites that is due."""

    def turn(each: Deferred) -> int:
        if each.phase:
            return PHASES.index(each.phase)
        # An edit whose pass never comes goes last, and says that there is no such pass.
        return -1 if _has_pass(frame, str(each.awaits)) else len(PHASES)

    due = min(frame.deferred, key=turn)
    rest = tuple(each for each in frame.deferred if each is not due)
    result = due.rewrite(
        replace(frame, deferred=rest, author=due.author, phase=due.phase or frame.phase), *due.items
    )
    if not isinstance(result, type(frame)):
        raise ArgumentError(
            f"what {due.author} deferred must return a Frame; it returned {brief(result)}"
        )
    return result


def _has_pass(frame: FrameData, name: str) -> bool:
    return any(is_subpass_of(each, name) for each in frame.pass_names)


def with_owner(before: AnyFrame, after: AnyFrame) -> AnyFrame:
    """Credit the author of `after` with what has been added since `before`."""
    old = after.owners.get(after.author, Owner(after.author))
    read_again = _read_as_previous(after.tasks) - _read_as_previous(before.tasks)
    resources = after.declared.keys() - before.declared.keys()
    resources |= {name for _, name in read_again if name not in after.declared}
    new = replace(
        old,
        resources=old.resources | resources,
        passes=old.passes | {*after.added[len(before.added) :]},
        repeats=old.repeats or after.sampling is not before.sampling,
    )
    return replace(after, owners={**after.owners, after.author: new})


def with_held_state(frame: AnyFrame) -> AnyFrame:
    """Find the owners whose state some frames must not advance, and give each its own uniform."""
    if not frame.history and frame.sampling.repeats == 1:
        return frame
    state = {name for _, name in _read_as_previous(frame.tasks)}
    written = (use.resource for task in frame.tasks for use in writes_of(task))
    state |= {each.name for each in written if each.start.keep}
    # One that asks for frames and has no state of its own asks for the others.
    stateless = [each for each in frame.owners.values() if not each.resources & state]
    history = max((each.history for each in stateless), default=0)
    repeats = frame.sampling.repeats == 1 or any(each.repeats for each in stateless)
    held, calling = [], {each.author for each in frame.callbacks if not each.is_cache}
    for owner in sorted(frame.owners.values(), key=lambda each: -each.history):
        own, state = owner.resources & state, state - owner.resources
        frames, is_repeated = max(owner.history, history), owner.repeats or repeats
        if (own or owner.author in calling) and (frames < frame.history or not is_repeated):
            held.append(replace(owner, resources=own, history=frames, repeats=is_repeated))

    def rebound(task: Task) -> Task:
        used = {use.name for use in reads_of(task) if use.previous}
        used |= {use.resource.name for use in writes_of(task)}
        for owner in held:
            if task.name in owner.passes or used & owner.resources & frame.declared.keys():
                own = {
                    k: Block(owner.dynamic) for k, v in task.bindings.items() if v == Block(FRAME)
                }
                return replace(task, bindings={**task.bindings, **own})
        return task

    return replace(frame, held=tuple(held), tasks=tuple(map(rebound, frame.tasks)))


def _read_as_previous(tasks: Iterable[Task]) -> set[tuple[str, str]]:
    return {(task.name, use.name) for task in tasks for use in reads_of(task) if use.previous}
