"""A user's choice of the lights that a point loops over, in the place of all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from .._errors import ArgumentError
from .._shaders.compose import compose
from .._shaders.program import Program, Snippet
from .._shaders.reflect import Scope
from ._draws import Binding
from ._linking import Linker
from ._lookup import Lookup
from ._mesh_edits import with_states
from ._tasks import RenderTask, Task, programs_of
from ._wgsl import (
    Wgsl,
    check_mapping,
    check_overrides,
    check_signature,
    checked_constants,
    modules_of,
    sources_of,
)

if TYPE_CHECKING:
    from ._frame import Frame

_SIGNATURES = {
    "light_list": "fn light_list(position: vec3f, along_ray: bool) -> vec2u",
    "listed_light": "fn listed_light(slot: u32) -> u32",
}


def with_light_lists(
    frame: "Frame",
    wgsl: Wgsl,
    passes: str | Sequence[str] | None,
    bind: Mapping[str, Any] | None,
    constants: Mapping[str, Any] | None,
) -> "Frame":
    number = frame.hooks.count("light lists") + 1
    label = "the light lists" + f" (number {number})" * (number > 1)
    sources = sources_of(wgsl, label)
    values = checked_constants(check_mapping("constants", constants), sources, label)
    scope = Scope(modules_of(sources), values)
    for name, signature in _SIGNATURES.items():
        if name not in scope.names:
            raise ArgumentError(f"the WGSL of {label} must define {signature}")
        check_signature(scope.names[name], scope, signature)
    check_overrides(scope, [scope.names[name] for name in _SIGNATURES], values)
    frame, tasks = _looping_tasks(frame, passes)
    if not tasks:
        return frame

    first = frame.tasks.index(tasks[0])
    lookup = Lookup(frame, first, tasks[0].name)
    linker = Linker(lookup, label, sources, check_mapping("bind", bind))
    snippet = linker.snippet(values, more_hooks=tuple((name, name) for name in _SIGNATURES))
    changed = {task: _hooked(frame, task, linker, snippet) for task in tasks}
    now = [changed.get(task, task) for task in frame.tasks]
    frame = frame._with_additions(lookup, linker.parameters)
    frame = frame._with_tasks([*now[:first], *lookup.decoders.values(), *now[first:]])
    return replace(frame, hooks=(*frame.hooks, "light lists"))._batched()


def _looping_tasks(
    frame: "Frame", passes: str | Sequence[str] | None
) -> tuple["Frame", list[Task]]:
    def loops(task: Task) -> bool:
        return any("light_list" in compose(each).hooks for each in programs_of(task))

    if passes is None:
        tasks = list(filter(loops, frame.tasks))
        unused = "the light lists are not used: no pass loops over lights"
        return frame if tasks else frame.note(unused), tasks
    names: list[Any] = list(passes) if isinstance(passes, list | tuple) else [passes]
    if not names:
        raise ArgumentError("passes is empty; leave it out to choose them all")
    chosen: set[int] = set()
    for name in names:
        if not (found := [at for at in frame._find(name) if loops(frame.tasks[at])]):
            frame = frame.note(f"the light lists are not used in {name!r}, which asks for none")
        chosen.update(found)
    return frame, [frame.tasks[at] for at in sorted(chosen)]


def _hooked(frame: "Frame", task: Task, linker: Linker, snippet: Snippet) -> Task:
    bindings: dict[str, Binding] = {}

    @cache
    def linked(program: Program) -> Program:
        bound = {each.name for each in compose(program).variables}
        hooked = replace(program, snippets=(*program.snippets, snippet))
        hooked, own = linker.link(hooked, snippet, bound)
        bindings.update(own)
        return hooked

    if not isinstance(task, RenderTask):
        task = replace(task, program=linked(task.program))
    elif own := task.own_draw:
        state = replace(own.state, program=linked(own.state.program))
        task = replace(task, own_draw=replace(own, state=state))
    else:
        task = with_states(
            frame, [task], lambda state, _: replace(state, program=linked(state.program))
        )[task]
    return replace(task, bindings={**bindings, **task.bindings})
