"""A user's material function or light function, in the place of the standard one or around it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._errors import ArgumentError, LimitError, brief
from .._shaders.compose import compose
from .._shaders.program import Program
from .._shaders.reflect import Scope
from ._draws import Binding
from ._linking import Linker
from ._lookup import Lookup
from ._mesh_edits import TAG_SHIFT, with_marks, with_states
from ._names import listed
from ._raster_state import RasterState
from ._tasks import ComputeTask, RenderTask, Task, is_subpass_of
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

Hook = Literal["material", "light"]
Materials = str | int | Iterable[str | int] | None

_SIGNATURES = {
    "material": "fn material(in: Fragment) -> Surface",
    "light": "fn light(surface: Surface, position: vec3f) -> vec3f",
}


def with_hook(
    frame: "Frame",
    hook: Hook,
    wgsl: Wgsl,
    materials: Materials,
    passes: str | Iterable[str] | None,
    bind: Mapping[str, Any] | None,
    constants: Mapping[str, Any] | None,
) -> "Frame":
    if not frame.meshes:
        return frame.note(f"the {hook} function is not used: the frame draws no meshes")
    number = frame.hooks.count(hook) + frame.hooks.count(f"chosen {hook}") + 1
    label = f"the {hook} function" + f" (number {number})" * (number > 1)
    sources = sources_of(wgsl, label)
    values = checked_constants(check_mapping("constants", constants), sources, label)
    scope = Scope(modules_of(sources), values)
    function = scope.names.get(hook)
    if not function:
        raise ArgumentError(f"the WGSL of {label} must define {_SIGNATURES[hook]}")
    check_signature(function, scope, _SIGNATURES[hook])
    check_overrides(scope, [function], values)
    chosen = _chosen(frame, materials)
    tasks = _hooked_tasks(frame, hook, passes)
    if not tasks:
        return frame.note(f"{label} is not used: no pass calls it")

    lookup = Lookup(frame, frame.tasks.index(tasks[0]), tasks[0].name)
    linker = Linker(lookup, label, sources, check_mapping("bind", bind))
    bit = 0
    if hook == "light" and chosen is not None:
        # Deferred lighting knows no materials, so a bit in the G-buffer chooses.
        if (bit := 1 << frame.hooks.count("chosen light")) >> TAG_SHIFT:
            raise LimitError(f"a frame can have {TAG_SHIFT} light functions for chosen materials")
        linker.add(
            f"fn chosen_light(surface: Surface, position: vec3f) -> vec3f {{ "
            f"if (surface.marks & {bit}u) != 0u {{ return light(surface, position); }} "
            "return standard_light(surface, position); }"
        )
    snippet = linker.snippet(values, hook=(hook, "chosen_light" if bit else hook))
    bindings: dict[str, Binding] = {}

    @cache
    def linked(program: Program) -> Program:
        program = replace(program, snippets=(*program.snippets, snippet))
        if hook == "material":
            program = program.with_constants(FRAGMENT=True)
        program, own = linker.link(program, snippet)
        bindings.update(own)
        return program

    def edit(state: RasterState, material: int) -> RasterState:
        is_chosen = hook == "light" or chosen is None or material in chosen
        return replace(state, program=linked(state.program)) if is_chosen else state

    changed: dict[Task, Task] = {}
    for task in tasks:
        linked.cache_clear()
        bindings.clear()
        new: Task
        if isinstance(task, RenderTask):
            new = with_states(frame, [task], edit)[task]
        else:
            new = replace(task, program=linked(task.program))
        changed[task] = replace(new, bindings={**bindings, **task.bindings})
    hooks = (*frame.hooks, f"chosen {hook}" if bit else hook)
    frame = replace(frame._with_additions(lookup, linker.parameters), hooks=hooks)
    tasks_now = [changed.get(task, task) for task in frame.tasks]
    first = frame.tasks.index(tasks[0])
    frame = frame._with_tasks([*tasks_now[:first], *lookup.decoders.values(), *tasks_now[first:]])
    if bit and frame.meshes:
        marks = np.isin(frame.meshes.table["material"], list(chosen or ())) * bit
        frame = with_marks(frame, marks, bit)
    return frame._batched()


def _hooked_tasks(frame: "Frame", hook: Hook, passes: str | Iterable[str] | None) -> list[Task]:
    def calls_it(task: Task) -> bool:
        if isinstance(task, ComputeTask):
            return hook in compose(task.program).hooks
        states = task.draws.states[:1] if task.view else ()
        return any(hook in compose(state.pipeline.program).hooks for state in states)

    tasks = [task for task in frame.tasks if calls_it(task)]
    if passes is None:
        return tasks
    names = list(passes) if isinstance(passes, list | tuple) else [passes]
    if not names:
        raise ArgumentError("passes is empty; leave it out to choose them all")
    for name in names:
        if not any(is_subpass_of(task.name, str(name)) for task in tasks):
            callers = listed(task.name for task in tasks)
            raise ArgumentError(f"no pass {name!r} calls the {hook} function; these do: {callers}")
    return [task for task in tasks if any(is_subpass_of(task.name, str(each)) for each in names)]


def _chosen(frame: "Frame", materials: Materials) -> set[int] | None:
    """By name, or by the number that `frame.draws` gives."""
    assert frame.meshes
    if materials is None:
        return None
    names = [material.name for material in frame.meshes.materials]
    given: list[object] = [materials]
    if isinstance(materials, Iterable) and not isinstance(materials, str):
        given = list(materials)
    chosen: set[int] = set()
    for each in given:
        if type(each) is not bool and isinstance(each, Integral) and 0 <= int(each) < len(names):
            chosen.add(int(each))
        elif isinstance(each, str) and each and each in names:
            chosen |= {index for index, name in enumerate(names) if name == each}
        else:
            raise ArgumentError(
                f"there is no material {brief(each)}; they have the numbers 0 to {len(names) - 1}, "
                f"and the names: {listed([name for name in names if name][:40])}"
            )
    if not chosen:
        raise ArgumentError("materials is empty; leave it out to choose them all")
    return chosen
