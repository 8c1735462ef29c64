"""Whose state a resource is, so that one technique's extra frames do not advance another's.

A draw can run more frames than one: the warm-up of a history, and the repeats of a sampling. State
that belongs to any other technique is held still through those, and its passes get a `frame`
uniform of their own.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..ir.dynamic_buffers import FRAME
from ..ir.tasks import Task, reads_of, writes_of
from ..ir.uniforms import Block

if TYPE_CHECKING:
    from .frame import Frame


@dataclass(frozen=True)
class Owner:
    """What one technique has added to a frame, and the extra frames that it has asked for."""

    author: str
    resources: frozenset[str] = frozenset()
    passes: frozenset[str] = frozenset()
    history: int = 0
    repeats: bool = False

    @property
    def feed(self) -> str:
        return f"{FRAME} of {self.author}"

    def advances(self, frames_back: int, is_last_repeat: bool) -> bool:
        """Whether its state moves on in a frame that is so many ahead of the one asked for."""
        return frames_back <= self.history and (self.repeats or is_last_repeat)


def with_owner(before: "Frame", after: "Frame") -> "Frame":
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


def with_held_state(frame: "Frame") -> "Frame":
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
                own = {k: Block(owner.feed) for k, v in task.bindings.items() if v == Block(FRAME)}
                return replace(task, bindings={**task.bindings, **own})
        return task

    return replace(frame, held=tuple(held), tasks=tuple(map(rebound, frame.tasks)))


def _read_as_previous(tasks: Iterable[Task]) -> set[tuple[str, str]]:
    return {(task.name, use.name) for task in tasks for use in reads_of(task) if use.previous}
