"""Overrides: a user's WGSL function in the place of one of the renderer's, or around it.

An override stands for the whole frame. It is linked into the passes that call the function now,
and in the phase "shading" into those that later techniques have added.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from ..._errors import ArgumentError, LimitError, brief, check_choice
from ..ir.draws import Binding
from ..ir.names import check_pass_names, listed
from ..ir.raster_state import RasterState
from ..ir.tasks import ComputeTask, Task, is_subpass_of
from ..shaderlib.program import Program
from ..shaders.compose import Snippet, compose
from ..shaders.reflect import Scope
from .frame_data import AnyFrame, FrameData, Override, calling
from .languages import Prepared
from .linking import Linker
from .lookup import Lookup
from .mesh_edits import TAG_SHIFT, with_marks, with_states
from .parameters import Parameter
from .phases import defer
from .wgsl import (
    Wgsl,
    check_mapping,
    check_overrides,
    check_signature,
    checked_constants,
    code_of,
    modules_of,
    sources_of,
)

Materials = str | int | Iterable[str | int] | None

SIGNATURES = {
    "material": "fn material(in: Fragment) -> Surface",
    "light": "fn light(surface: Surface, position: vec3f) -> vec3f",
    "light_list": "fn light_list(position: vec3f, along_ray: bool) -> vec2u",
    "listed_light": "fn listed_light(slot: u32) -> u32",
    "background": "fn background(uv: vec2f) -> vec4f",
}


def callers(frame: FrameData, functions: Sequence[str]) -> list[Task]:
    """Find the tasks that call any of these functions."""
    for each in functions:
        check_choice("function", each, tuple(SIGNATURES))
    return calling(frame, functions)


def with_override(
    frame: AnyFrame,
    functions: str | Sequence[str],
    wgsl: Wgsl,
    materials: Materials,
    passes: str | Sequence[str] | None,
    bind: Mapping[str, Any] | None,
    constants: Mapping[str, Any] | None,
) -> AnyFrame:
    names: tuple[Any, ...] = (*functions,) if isinstance(functions, list | tuple) else (functions,)
    for name in names or (None,):
        check_choice("function", name, tuple(SIGNATURES))
    number = 1 + sum(each.functions[0] == names[0] for each in frame.overrides)
    label = f"the {names[0]} function" + f" (number {number})" * (number > 1)
    if not (meshes := frame.meshes):
        return frame.note(f"{label} is not used: the frame draws no meshes")
    code = code_of(wgsl, label)
    sources, frame = sources_of(code, frame.macros), replace(frame, code=(*frame.code, code))
    values = checked_constants(check_mapping("constants", constants), sources, label)
    scope = Scope(modules_of(sources), values)
    for name in names:
        if name not in scope.names:
            raise ArgumentError(f"the WGSL of {label} must define {SIGNATURES[name]}")
        check_signature(scope.names[name], scope, SIGNATURES[name])
    check_overrides(scope, [scope.names[name] for name in names], values)

    chosen, mark = _chosen(frame, materials), 0
    if chosen is not None and names not in (("material",), ("light",)):
        raise ArgumentError("materials is for a material function alone, or a light function alone")
    if chosen is not None and names == ("light",):
        # Deferred lighting knows no materials, so a bit in the G-buffer chooses.
        if (mark := 1 << sum(bool(each.mark) for each in frame.overrides)) >> TAG_SHIFT:
            raise LimitError(f"a frame can have {TAG_SHIFT} light functions for chosen materials")
        frame = with_marks(frame, np.isin(meshes.table["material"], [*chosen]) * mark, mark)
    bound = check_mapping("bind", bind)
    new = Override(label, names, sources, values, check_pass_names(passes), chosen, mark, bound)
    frame = _linked(replace(frame, overrides=(*frame.overrides, new)))
    return defer(frame, frame.phase or "shading", _finished, ())


def _finished(frame: AnyFrame) -> AnyFrame:
    """Link every override into the passes that lack it, and report those that nothing calls."""
    frame = _linked(frame)
    for override in frame.overrides:
        tasks, function = callers(frame, override.functions), override.functions[0]
        unused = [
            name
            for name in override.passes or ()
            if not any(is_subpass_of(task.name, name) for task in tasks)
        ]
        missing = [name for name in unused if name not in frame.pass_names]
        if missing or (unused and len(unused) == len(override.passes or ())):
            raise ArgumentError(
                f"no pass {(missing or unused)[0]!r} calls the {function} function; these do: "
                + listed(task.name for task in tasks)
            )
        if unused:
            frame = frame.note(f"{override.label} is not called by {listed(unused)}")
        elif not tasks:
            frame = frame.note(f"{override.label} is not used: no pass calls it")
    return frame


def _linked(frame: AnyFrame) -> AnyFrame:
    """Link the overrides in their order, so that they chain alike in every pass."""
    for override in frame.overrides:
        covered = filter(override.covers, callers(frame, override.functions))
        if tasks := [task for task in covered if not override.is_in(task)]:
            frame = _linked_into(frame, override, tasks)
    return frame._batched()


def _linked_into(frame: AnyFrame, override: Override, tasks: list[Task]) -> AnyFrame:
    first = frame.tasks.index(tasks[0])
    lookup = Lookup(frame, first, tasks[0].name)
    linker = Linker(lookup, override.label, Prepared(override.sources, override.bind))
    hooks = {name: name for name in override.functions}
    if override.mark:
        hooks["light"] = "chosen_light"
        linker.add(
            f"fn chosen_light(surface: Surface, position: vec3f) -> vec3f {{ "
            f"if (surface.marks & {override.mark}u) != 0u {{ return light(surface, position); }} "
            "return standard_light(surface, position); }"
        )
    snippet = linker.snippet(override.constants, hooks=tuple(hooks.items()))
    changed = {task: _overridden(frame, task, override, linker, snippet) for task in tasks}
    now = [changed.get(task, task) for task in frame.tasks]
    frame = lookup.added_to(frame, linker.parameters)
    return frame._with_tasks([*now[:first], *lookup.decoders.values(), *now[first:]])


def with_material_overrides(
    task: Task, materials: frozenset[int], lookup: Lookup
) -> tuple[Task, dict[str, Parameter]]:
    """Link the functions of these materials into a user's pass that shades a bin of them."""
    if isinstance(task, ComputeTask):
        task = replace(task, program=replace(task.program, materials=materials))
    elif own := task.procedural:
        state = replace(own.state, program=replace(own.state.program, materials=materials))
        task = replace(task, procedural=replace(own, state=state))
    parameters: dict[str, Parameter] = {}
    for each in lookup.frame.overrides:
        if "material" in each.functions and each.covers(task):
            linker = Linker(lookup, each.label, Prepared(each.sources, each.bind))
            snippet = linker.snippet(each.constants, hooks=tuple((x, x) for x in each.functions))
            task = _overridden(lookup.frame, task, each, linker, snippet)
            parameters |= linker.parameters
    return task, parameters


def _overridden(
    frame: FrameData, task: Task, override: Override, linker: Linker, snippet: Snippet
) -> Task:
    bindings: dict[str, Binding] = {}

    @cache
    def linked(program: Program) -> Program:
        bound = {each.name for each in compose(program).variables}
        program = replace(program, snippets=(*program.snippets, snippet))
        if "material" in override.functions:
            program = program.with_constants(FRAGMENT=True)
        program, own = linker.link(program, snippet, bound)
        bindings.update(own)
        return program

    def edit(state: RasterState, material: int) -> RasterState:
        is_chosen = override.mark or override.materials is None or material in override.materials
        is_chosen = is_chosen or bool(state.program.materials)  # `covers` has chosen the bin
        return replace(state, program=linked(state.program)) if is_chosen else state

    if isinstance(task, ComputeTask):
        task = replace(task, program=linked(task.program))
    elif own := task.procedural:
        task = replace(task, procedural=replace(own, state=edit(own.state, -1)))
    else:
        task = with_states(frame, [task], edit)[task]
    return replace(task, bindings={**bindings, **task.bindings})


def _chosen(frame: FrameData, materials: Materials) -> frozenset[int] | None:
    """Find materials by name, or by the number that `frame.draws` gives."""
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
    return frozenset(chosen)
