"""Opaque meshes, sorted into bins that one dispatch can each evaluate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import Bindings
from ..ir.limits import Limits
from ..ir.meshes import MeshSet
from ..ir.resources import Data
from ..ir.tasks import RenderTask
from ..shaders.program import Program
from ..shaders.variant import Deform, Family, MeshPass
from .material_arrays import array_sets
from .triangle_ids import pulled_geometry


@dataclass(frozen=True, eq=False)
class Bin:
    """Meshes that agree in their shader, their geometry's buffers and their maps' arrays."""

    program: Program  # the constants and the material functions that a kernel needs for it
    bindings: Bindings


@dataclass(frozen=True, eq=False)
class Binned:
    """The arrays have a row for each mesh."""

    bins: tuple[Bin, ...]
    bin: NDArray[np.int64]
    base_vertex: NDArray[np.int64]


def material_bins(meshes: MeshSet, limits: Limits, tasks: Sequence[RenderTask]) -> Binned:
    materials = meshes.table["material"]
    bin_of, base_vertex = np.zeros((2, len(materials)), np.int64)
    kinds: dict[tuple[Program, tuple[tuple[str, Data], ...]], int] = defaultdict(lambda: len(kinds))
    kind_of = np.full(len(materials), -1)
    for task in tasks:
        rows = task.draws.rows
        kind_of_state = np.zeros(len(task.draws.states), np.int64)
        for number in np.unique(rows["state"]).tolist():
            state = task.draws.states[number]
            program = _in_compute(state.pipeline.program)
            streams = 2 if dict(program.constants)["SKINNED"] else 1
            geometry = tuple(pulled_geometry(state.geometry, streams).items())
            kind_of_state[number] = kinds[program, geometry]
        kind_of[rows["mesh"]] = kind_of_state[rows["state"]]
        base_vertex[rows["mesh"]] = rows["base_vertex"]

    bins: list[Bin] = []
    for (program, geometry), kind in kinds.items():
        own = np.flatnonzero(kind_of == kind)
        bin_of_material = np.zeros(len(meshes.materials), np.int64)
        for each in array_sets(
            meshes, limits, MeshPass.GBUFFER, sorted({*materials[own].tolist()})
        ):
            bin_of_material[list(each.materials)] = len(bins)
            bindings = {**each.bindings, **dict(geometry)}
            bins.append(Bin(program.with_constants(MAPS=each.maps), bindings))
        bin_of[own] = bin_of_material[materials[own]]
    return Binned(tuple(bins), bin_of, base_vertex)


def _in_compute(program: Program) -> Program:
    parts = program.mesh
    assert parts
    return replace(program, variant=None).with_constants(
        MAPS=0,
        SLOTS=1,
        CUTOUT=False,
        LISTED=False,
        NO_LAST_POSE=not dict(program.constants).get("MOTION"),
        PHONG_FAMILY=parts.family is Family.PHONG,
        SKINNED=parts.deform is Deform.SKINNED,
    )
