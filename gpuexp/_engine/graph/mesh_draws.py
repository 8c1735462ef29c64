"""The baseline's draws: one for each mesh, sorted by pipeline and then by material."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import Binding, DrawTable, State, draw_rows
from ..ir.live import MATERIALS
from ..ir.meshes import Map, Material, MeshSet
from ..ir.raster_state import RasterState
from ..ir.uniforms import Block, Patch
from ..shaderlib.layouts import AnyMap, MapKind, PhysicalMap
from ..shaderlib.maps import mask_of, unit_names
from ..shaderlib.program import Program
from ..shaderlib.variant import AnyVariant, Deform, MeshPass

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
