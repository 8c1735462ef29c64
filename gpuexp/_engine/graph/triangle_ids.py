"""Passes that fill the G-buffer, turned into passes that draw only depth and triangles' ids.

An id is an object's row and a triangle's place in its index buffer. So it does not depend on
which call drew the triangle, and the draw table keeps its rows. See wgsl/mesh/triangles.wgsl.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import Binding, DrawTable, Geometry, State, concatenated_ranges
from ..ir.formats import Format
from ..ir.interning import digest, interned, interned_data
from ..ir.live import Rows, derived, words_of
from ..ir.meshes import MeshSet
from ..ir.resources import Data, Image, Size, Target, Write
from ..ir.tasks import RenderTask, programs_of
from ..shaders.compose import compose
from ..shaders.layouts import MapKind
from ..shaders.maps import mask_of
from ..shaders.variant import Access, Family, MeshPass, mesh_variant

MAX_BINS = 1 << 10
_FIRST_CORNER = 1 << 30
_WIDE_IDS = 31
_TABLE_WIDTH = 4096


def id_layout(meshes: MeshSet, tasks: Sequence[RenderTask], size: Size) -> tuple[Target, Data]:
    """The target, and `id_shift`. Filling costs by the byte, so an id is one word if it fits."""
    states = (state for task in tasks for state in task.draws.states)
    triangles = max(len(state.geometry.indices.array) // 3 for state in states)
    shift = (triangles - 1).bit_length() + 1
    fits = shift < _WIDE_IDS and shift + len(meshes.objects.array).bit_length() <= 32
    target = Target("gbuffer/ids", size, Format.R32U if fits else Format.RG32U)
    return target, word(shift if fits else _WIDE_IDS)


def word(value: int) -> Data:
    """A uniform that is uploaded only once."""
    return interned_data(np.array([value], np.uint32))


def object_table(meshes: MeshSet, bins: NDArray[np.int64], bases: NDArray[np.int64]) -> Image:
    """From each mesh's bin and the base vertex that it is drawn with."""
    count, table = max(len(meshes.objects.array), 1), meshes.table
    texels = np.zeros((-(-count // _TABLE_WIDTH), min(count, _TABLE_WIDTH), 1), np.uint32)
    objects = concatenated_ranges(table["first_object"], table["object_count"])
    texels.reshape(-1)[objects] = (bases * MAX_BINS + bins).repeat(table["object_count"])
    return interned(("object table", digest(texels)), lambda: Image(texels, Format.R32U))


def pulled_geometry(geometry: Geometry, streams: int) -> dict[str, Data]:
    """Its indices and its first few vertex buffers, as the module `vertices` binds them."""
    first, *others = sources = geometry.vertices[:streams]

    def interleaved() -> Data:
        rest = [words_of(each.array) for each in others]

        def joined(rows: Rows, values: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
            return rows, np.hstack([words_of(values), *(each[rows] for each in rest)])

        return derived(first, np.hstack([words_of(first.array), *rest]), joined)

    words = interned(("interleaved", sources), interleaved) if others else first
    return {"vertex_words": words, "vertex_indices": geometry.indices}


def id_task(task: RenderTask, target: Target, shared: dict[str, Binding]) -> RenderTask:
    rows, depth = task.draws.rows, task.attachments[-1]
    based = set(np.unique(rows["state"][rows["base_vertex"] != 0]).tolist())
    with_bases = {task.draws.states[number].geometry for number in based}
    states = tuple(_id_state(each, each.geometry in with_bases) for each in task.draws.states)
    first = task.attachments[0]
    assert isinstance(first, Write)
    new = replace(task, draws=DrawTable(states, rows))
    unused = _variables(task) - _variables(new)  # such as those of material functions
    bindings = {name: each for name, each in task.bindings.items() if name not in unused}
    attachments = replace(first, resource=target), depth
    return replace(new, attachments=attachments, bindings=bindings | shared)


def _variables(task: RenderTask) -> set[str]:
    return {each.name for program in programs_of(task) for each in compose(program).variables}


def _id_state(state: State, has_base_vertex: bool) -> State:
    old = state.pipeline.program
    parts, constants = old.mesh, dict(old.constants)
    assert parts and parts.access
    cuts_out = bool(constants.get("CUTOUT"))
    stage = MeshPass.CUTOUT_IDS if cuts_out else MeshPass.IDS
    variant = mesh_variant(stage, Family.PBR, parts.deform, parts.access)
    # What the pass does not use would only multiply its pipelines.
    maps = int(constants.get("MAPS", 0)) & mask_of([MapKind.BASE]) if cuts_out else 0
    slots = constants.get("SLOTS", 1) if cuts_out and parts.access is Access.SLOTS else 1
    program = replace(old, variant=variant, snippets=()).with_constants(
        MAPS=maps,
        SLOTS=slots,
        MOTION=False,
        FRAGMENT=False,
        BASE_VERTEX=has_base_vertex,
        NO_LAST_POSE=True,
    )
    assert variant.mesh
    pulled = pulled_geometry(state.geometry, len(variant.mesh.layouts))
    bindings = {**(state.bindings if cuts_out else {}), **pulled}
    geometry = Geometry((), _with_first_corners(state.geometry.indices))
    return State(replace(state.pipeline, program=program), geometry, bindings)


def _with_first_corners(indices: Data) -> Data:
    def marked() -> Data:
        array = indices.array.copy()
        array[::3] = _FIRST_CORNER + np.arange(len(array) // 3, dtype=np.uint32)
        return derived(indices, array, _other_corners)

    return interned(("first corners", indices), marked)


def _other_corners(rows: Rows, indices: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
    return rows[rows % 3 > 0], indices[rows % 3 > 0]
