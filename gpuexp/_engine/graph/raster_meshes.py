"""What a `Raster` draws when it has the scene's meshes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ..ir.draws import Binding, DrawTable
from ..ir.dynamic_buffers import MAIN_VIEW
from ..ir.meshes import Material
from ..ir.raster_state import RasterState
from ..ir.tasks import RenderTask
from ..shaders.parse import text_of
from ..shaders.program import Program, Snippet
from ..shaders.reflect import Constant, Scope
from ..shaders.variables import variable_of
from ..shaders.variant import Deform, MeshPass
from .draw_frames import meshes_of, rows_of_meshes
from .draw_list import DrawList
from .linking import Linker
from .lookup import Lookup
from .mesh_draws import Recipe, mesh_draws, single_program

if TYPE_CHECKING:
    from .raster import Raster

_MESH_VARIABLES = (
    *("view", "objects", "morph_deltas"),
    *("pose", "more_pose", "previous_pose", "more_previous_pose"),
)


def mesh_task(
    raster: "Raster",
    state: RasterState,
    constants: Mapping[str, Constant],
    scope: Scope,
    lookup: Lookup,
    linker: Linker,
) -> RenderTask:
    frame, chosen = lookup.frame, raster.meshes
    if isinstance(chosen, str):
        sources = frame._mesh_tasks(chosen)
        drawn = np.concatenate([task.draws.rows["mesh"] for task in sources])
        order = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        sorts = any(task.back_to_front for task in sources)
    elif isinstance(chosen, DrawList):
        order, sorts = chosen._layout.mesh, chosen.sort
    else:
        assert chosen is not None
        order, sorts = meshes_of(chosen, frame.meshes), False
    assert frame.meshes
    camera, clockwise = MAIN_VIEW, frame.mirrored
    if raster.view and (seen := raster.view._task).view != MAIN_VIEW:
        camera = str(seen.view)
        clockwise = any(each.pipeline.clockwise for each in seen.draws.states)
    snippet = _snippet(scope, constants, linker) if scope.names else None
    bindings: dict[str, Binding] = {name: frame.library.bindings[name] for name in _MESH_VARIABLES}

    @cache
    def linked(program: Program) -> Program:
        if snippet:
            custom = replace(program, snippets=(snippet,)).with_constants(FRAGMENT=True)
            if "fragment_motion" in linker.free_names and frame.producers("motion"):
                custom = custom.with_constants(MOTION=True)
            program, own = linker.link(custom, snippet)
            bindings.update(own)
        return program

    def pipeline(material: Material, deform: Deform) -> RasterState:
        plain = MeshPass.CUTOUT if material.cutout else MeshPass.DEPTH
        program = linked(single_program(MeshPass.CUSTOM if snippet else plain, material, deform))
        cull = state.cull if raster.cull else material.cull
        own = replace(state, program=program, cull=cull, clockwise=clockwise)
        if material.wins_ties and own.depth_test == ("greater", True):
            return replace(own, own_test=("greater-equal", True))
        return own

    table = mesh_draws(
        frame.meshes, Recipe(pipeline, np.isin(range(len(frame.meshes.table)), order))
    )
    task = RenderTask(
        raster.name,
        (),
        DrawTable(table.states, rows_of_meshes(table, order)),
        bindings,
        camera,
        back_to_front=sorts,
        culls="project" not in scope.names,
        keeps_order=frame.batcher is not None and not isinstance(chosen, str),
    )
    return chosen._drawn_by(task, lookup) if isinstance(chosen, DrawList) else task


def _snippet(scope: Scope, constants: Mapping[str, Constant], linker: Linker) -> Snippet:
    fragment = scope.names.get("fragment")
    result = text_of(fragment.type) if fragment else ""
    place = "" if fragment and scope.struct(fragment.type, fragment.line) else "@location(0)"
    steps = [
        f"{'let out = ' * bool(result)}fragment(fragment_of(in, front));" if fragment else "",
        "if is_missing(in) { discard; }",
    ]
    # Derivatives need the fragments that are cut out, but those must store nothing.
    used = scope.used_by([fragment] if fragment else [])
    stores = any(
        variable_of(each, scope, laid_out=False).is_written for each in used if each.is_resource
    )
    linker.add(
        "@fragment fn gx_fragment(given: VertexOutput, @builtin(front_facing) front: bool) "
        + (f"-> {place} {result} " if result else "")
        + f"{{ let in = from_output(given); {' '.join(steps[:: -1 if stores else 1])} "
        + ("return out; }" if result else "}")
    )
    return linker.snippet(constants, hooks=(("project", "project"),) * ("project" in scope.names))
