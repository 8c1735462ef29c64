"""Phases: rewrites that wait until every technique has been applied, and the order they run in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

from ..._errors import ArgumentError, brief, check_choice
from ..ir.tasks import is_subpass_of

if TYPE_CHECKING:
    from .frame import Frame

Phase = Literal["shading", "caching", "selection", "visibility", "multisampling"]
PHASES: tuple[Phase, ...] = get_args(Phase)
Rewrite = Callable[["Frame"], "Frame"]


@dataclass(frozen=True)
class Deferred:
    """A rewrite that runs in a phase, or as soon as the pass that it `awaits` has been added."""

    author: str
    rewrite: Callable[..., "Frame"]
    phase: Phase | None = None
    items: tuple[object, ...] = ()
    awaits: str | None = None


def defer(
    frame: "Frame", phase: Phase, rewrite: Callable[..., "Frame"], items: tuple[object, ...]
) -> "Frame":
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


def once_present(frame: "Frame", name: str | None, edit: Rewrite) -> "Frame":
    """Run an edit of a pass now or, if a phase may yet add that pass, once it has."""
    may_come = any(each.phase for each in frame.deferred)
    if not isinstance(name, str) or not may_come or _has_pass(frame, name):
        return edit(frame)
    return replace(frame, deferred=(*frame.deferred, Deferred(frame.author, edit, awaits=name)))


def run_next(frame: "Frame") -> "Frame":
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


def _has_pass(frame: "Frame", name: str) -> bool:
    return any(is_subpass_of(each, name) for each in frame.pass_names)
