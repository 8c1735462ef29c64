"""Draw tables of meshes: made from a recipe, shown as a DataFrame, and chosen again from one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, assert_never

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError
from ..ir.draws import Binding, DrawTable, Rows, State, draw_rows
from ..ir.live import MATERIALS
from ..ir.meshes import Map, Material, MeshSet, StillPose
from ..ir.raster_state import RasterState
from ..ir.tasks import RenderTask, Task
from ..ir.uniforms import Block, Patch
from ..shaderlib.layouts import AnyMap, MapKind, PhysicalMap
from ..shaderlib.maps import mask_of, unit_names
from ..shaderlib.program import Program
from ..shaderlib.variant import AnyVariant, Deform, MeshPass

if TYPE_CHECKING:
    import pandas as pd

# Of WebGPU's 16 textures, shadows, the environment, the glass's depth and the picture take four.
GLASS_UNITS = 4
MAX_GLASS_MAPS = 16 - GLASS_UNITS

_SPECULAR = PhysicalMap.SPECULAR, PhysicalMap.SPECULAR_COLOR
_VOLUME = PhysicalMap.TRANSMISSION, PhysicalMap.THICKNESS
_LAYERS = tuple(each for each in PhysicalMap if each not in (*_SPECULAR, *_VOLUME))


def maps_for(stage: MeshPass, material: Material) -> tuple[Map, ...] | None:
    """The maps that a stage binds, or None if it needs no material at all."""

    def among(*kinds: AnyMap) -> tuple[Map, ...]:
        return tuple(each for each in material.maps if each.kind in kinds)

    match stage:
        case MeshPass.FORWARD:
            return material.maps
        case MeshPass.GBUFFER:
            return among(*MapKind, *_SPECULAR)
        case MeshPass.LAYERS:
            return among(*_LAYERS)
        case MeshPass.CUSTOM:
            return among(*MapKind, *_SPECULAR, *_LAYERS)
        case MeshPass.CUTOUT | MeshPass.CUTOUT_IDS:
            return among(MapKind.BASE)
        case MeshPass.GLOW:
            return among(MapKind.BASE, MapKind.EMISSIVE)
        case MeshPass.DEPTH | MeshPass.FLAT | MeshPass.IDS:
            return None
    assert_never(stage)


def is_physical(stage: MeshPass, material: Material) -> bool:
    """Whether a stage binds the material's longer record. Those that do not can share a batch."""
    if stage is MeshPass.GBUFFER:
        return any(each.kind in _SPECULAR for each in material.maps)
    is_lit = stage in (MeshPass.LAYERS, MeshPass.FORWARD, MeshPass.CUSTOM)
    return is_lit and bool(material.physical)


def uniform_block(stage: MeshPass, materials: Iterable[Material]) -> Block:
    """The records that a stage binds of these materials, one after another."""
    content, patches = b"", []
    for each in materials:
        record = each.uniform + each.physical * is_physical(stage, each)
        if each.live_row >= 0:
            start = each.live_row * len(each.record)
            patches.append(Patch(MATERIALS, start, len(record), len(content)))
        content += record
    return Block(content, tuple(patches))


def material_program(variant: AnyVariant, material: Material) -> Program:
    """Return a variant of meshes with the constants that one material needs."""
    assert variant.mesh
    program, stage = Program(variant), variant.mesh.stage
    maps = maps_for(stage, material)
    if maps is None:
        return program
    if material.wireframe and stage is not MeshPass.CUTOUT:  # It casts a solid shadow, as in pygfx.
        program = program.with_constants(WIREFRAME=material.wireframe)
    if is_physical(stage, material):
        program = program.with_constants(PHYSICAL=True)
    return program.with_constants(MAPS=mask_of(each.kind for each in maps), CUTOUT=material.cutout)


def single_bindings(stage: MeshPass, material: Material) -> dict[str, Binding]:
    maps = maps_for(stage, material)
    if maps is None:
        return {}
    bindings: dict[str, Binding] = {"materials": uniform_block(stage, [material])}
    for each in maps:
        bindings.update(zip(unit_names(each.kind.value), (each.image, each.sampler), strict=True))
    return bindings


@dataclass(frozen=True)
class Recipe:
    """How a pass draws meshes: a material's pipeline, or None to leave its meshes out."""

    pipeline: Callable[[Material, Deform], RasterState | None]
    among: NDArray[np.bool_] | None = None


def mesh_draws(meshes: MeshSet, recipe: Recipe) -> DrawTable:
    table = meshes.table
    index = np.arange(len(table)) if recipe.among is None else np.flatnonzero(recipe.among)
    pages = max(len(meshes.pages), 1)
    pairs, pair_of = np.unique(
        table["material"][index].astype(np.int64) * pages + table["page"][index],
        return_inverse=True,
    )
    states, state_of_pair = _states(meshes, recipe, [divmod(int(pair), pages) for pair in pairs])
    state = state_of_pair[pair_of]
    order = np.argsort(state, kind="stable")[np.count_nonzero(state < 0) :]
    drawn = table[index[order]]
    rows = draw_rows(
        len(order),
        state=state[order],
        index_count=drawn["index_count"],
        instances=drawn["object_count"],
        first_index=drawn["first_index"],
        base_vertex=drawn["first_vertex"],
        first_instance=drawn["first_object"],
        mesh=index[order],
    )
    return DrawTable(states, rows)


def _states(
    meshes: MeshSet, recipe: Recipe, pairs: list[tuple[int, int]]
) -> tuple[tuple[State, ...], NDArray[np.intp]]:
    """The states, grouped by pipeline, and which of them each (material, page) uses."""
    groups: dict[RasterState, dict[object, tuple[State, list[int]]]] = {}
    for number, (material_index, page) in enumerate(pairs):
        material, geometry = meshes.materials[material_index], meshes.pages[page]
        deform = Deform.SKINNED if len(geometry.vertices) > 1 else Deform.STATIC
        if pipeline := recipe.pipeline(material, deform):
            parts = pipeline.program.mesh
            assert parts
            constants = meshes.constants | ({"PLAIN_UVS": meshes.plain_uvs} if parts.access else {})
            pipeline = replace(pipeline, program=pipeline.program.with_constants(**constants))
            state = State(pipeline, geometry, single_bindings(parts.stage, material))
            key = material_index if state.bindings else None, page
            groups.setdefault(pipeline, {}).setdefault(key, (state, []))[1].append(number)
    found = [each for group in groups.values() for each in group.values()]
    state_of_pair = np.full(len(pairs), -1, np.intp)
    for index, (_, numbers) in enumerate(found):
        state_of_pair[numbers] = index
    return tuple(state for state, _ in found), state_of_pair


def draws_as_frame(
    tasks: Sequence[RenderTask], meshes: MeshSet | None, still_pose: StillPose | None
) -> "pd.DataFrame":
    import pandas as pd  # slow to import

    assert meshes and still_pose, "a frame that draws meshes knows them"
    index = np.concatenate([task.draws.rows["mesh"] for task in tasks])
    table, facts = meshes.table[index], _facts(meshes, index)
    centres, extents = np.moveaxis(still_pose.bounds[table["first_object"], :2], 1, 0)
    return pd.DataFrame(
        {
            "draw": np.arange(len(index)),
            "name": [meshes.names[mesh] for mesh in index],
            "path": ["/".join(meshes.paths[mesh]) for mesh in index],
            "material": facts["material"],
            "material_name": [meshes.materials[each].name for each in table["material"]],
            "triangles": facts["triangles"],
            "instances": facts["instances"],
            **dict(zip("xyz", (centres + still_pose.origin.astype(float)).T, strict=True)),
            "radius": np.linalg.norm(extents.astype(float), axis=1),
            "distance": np.linalg.norm(centres - still_pose.world_from_view[:3, 3], axis=1),
            "mesh": index,
            "pass_name": np.repeat([t.name for t in tasks], [len(t.draws.rows) for t in tasks]),
        }
    )


def _facts(meshes: MeshSet, index: NDArray[Any]) -> dict[str, NDArray[Any]]:
    table = meshes.table[index]
    triangles = table["index_count"] // 3 * table["object_count"]
    return {
        "material": table["material"],
        "triangles": triangles,
        "instances": table["object_count"],
    }


def draws_from_frame(
    tasks: Sequence[RenderTask], draws: "pd.DataFrame", meshes: MeshSet | None
) -> dict[Task, Task]:
    """Each task, with the rows that the `draw` column picks, or with the meshes of other rows."""
    assert meshes
    for task in (each for each in tasks if each.indirect):
        raise ArgumentError(f"the pass {task.name!r} draws a gx.DrawList, so has no rows to choose")
    drawn = np.concatenate([task.draws.rows["mesh"] for task in tasks])
    picked = _column(draws, "draw")
    is_own = bool(np.isin(picked, range(len(drawn))).all())
    if "pass_name" in draws:
        is_own &= bool(draws["pass_name"].isin([task.name for task in tasks]).all())
    if "mesh" in draws:
        is_own = is_own and np.array_equal(drawn[picked], _column(draws, "mesh"))
    elif not is_own:
        raise ArgumentError(f"the 'draw' column must keep its values, from 0 to {len(drawn) - 1}")

    if is_own:
        _check_unedited(draws, meshes, drawn[picked])
    else:
        wanted = meshes_of(draws, meshes)
        for mesh in np.setdiff1d(wanted, drawn)[:1]:
            raise ArgumentError(
                f"the pass {tasks[0].name!r} does not draw mesh {mesh}, "
                f"{'/'.join(meshes.paths[mesh])!r}; choose among its own draws"
            )
        wanted = wanted[np.sort(np.unique(wanted, return_index=True)[1])]
    changed: dict[Task, Task] = {}
    start = 0
    for task in tasks:
        rows = task.draws.rows
        if is_own:
            own = picked[(picked >= start) & (picked < start + len(rows))] - start
        else:
            own = places_of(rows["mesh"], wanted)
        # Filtering keeps a blended pass sorted by the camera; any other order is the user's own.
        changed[task] = replace(
            task,
            draws=DrawTable(task.draws.states, rows[own]),
            back_to_front=task.back_to_front and bool((np.diff(own) >= 0).all()),
            keeps_order=task.batched is not None,
        )
        start += len(rows)
    return changed


def meshes_of(draws: "pd.DataFrame", meshes: MeshSet | None) -> NDArray[np.int64]:
    index = _column(draws, "mesh")
    if not meshes or not np.isin(index, range(len(meshes.table))).all():
        raise ArgumentError("the 'mesh' column must keep the values that frame.draws(name) gave it")
    _check_unedited(draws, meshes, index)
    return index


def rows_of_meshes(table: DrawTable, meshes: NDArray[Any]) -> Rows:
    return table.rows[places_of(table.rows["mesh"], meshes)]


def places_of(drawn: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    """Where each wanted mesh is drawn, if it is."""
    known, firsts = np.unique(drawn, return_index=True)
    return firsts[np.searchsorted(known, wanted[np.isin(wanted, known)])]


def _column(draws: object, name: str) -> NDArray[np.int64]:
    import pandas as pd  # slow to import

    if not isinstance(draws, pd.DataFrame) or name not in draws:
        raise ArgumentError(f"expected rows of frame.draws(name), with their {name!r} column")
    values = pd.to_numeric(draws[name], errors="coerce").to_numpy(float, na_value=np.nan)
    if not (np.isfinite(values) & (values == values.round())).all():
        raise ArgumentError(f"the {name!r} column must keep its values, which are whole numbers")
    return values.astype(np.int64)


def _check_unedited(draws: "pd.DataFrame", meshes: MeshSet, index: NDArray[Any]) -> None:
    for name, values in _facts(meshes, index).items():
        if name in draws and not np.array_equal(draws[name].to_numpy(object), values):
            raise ArgumentError(
                f"the {name!r} column was edited, but rows can only be chosen and ordered; "
                "frame.with_material changes a material, and gx.Arm(scene=) anything else"
            )
