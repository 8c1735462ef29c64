"""The role `visibility`: how its ids are laid out, and how a pass of meshes draws them.

An id is an object and one of its mesh's triangles. It does not depend on the call or the buffers
that drew the triangle, so a pass keeps its draws. See wgsl/tables/ids.wgsl.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._errors import UnfitError
from ..ir.draws import DrawTable, Geometry, State
from ..ir.formats import Format
from ..ir.interning import interned
from ..ir.live import Rows, derived
from ..ir.meshes import MeshSet
from ..ir.resources import Data, Image, Target, Write
from ..ir.tasks import RenderTask, Task, is_subpass_of, programs_of
from ..shaderlib.layouts import MapKind
from ..shaderlib.maps import mask_of
from ..shaderlib.variant import Access, Family, MeshPass
from ..shaders.compose import compose
from .frame_data import WRITTEN, AnyFrame, FrameData, producers
from .library import Library
from .scene_tables import IdLayout, check_limits, checked_ids, object_table, pulled_geometry, word

_FIRST_CORNER = 1 << 30
_WIDE_IDS = 31


def with_triangle_ids(frame: AnyFrame) -> AnyFrame:
    tasks = [task for task in _opaque_tasks(frame) if _draws_surfaces(task)]
    if not tasks or not frame.meshes:
        raise UnfitError("the frame has no opaque meshes in gpuexp's own pass 'gbuffer'")
    ids, pages = checked_ids(id_layout(frame)), drawn_pages(frame)
    if any(
        task.indirect.pages not in (pages, frame.meshes.pages) for task in tasks if task.indirect
    ):
        raise UnfitError("the opaque meshes' draw lists have different levels of detail")
    drawing: dict[Task, Task] = {
        task: _id_task(task, frame.meshes, ids, frame.library) for task in tasks
    }
    for task in drawing.values():
        check_limits(task, frame.limits)
    return frame._with_tasks(drawing.get(each, each) for each in frame.tasks)


def _opaque_tasks(frame: FrameData) -> list[RenderTask]:
    names = producers(frame, "opaque")
    tasks = (task for task in frame.tasks if isinstance(task, RenderTask))
    return [task for task in tasks if any(is_subpass_of(task.name, each) for each in names)]


def drawn_pages(frame: FrameData) -> tuple[Geometry, ...]:
    """Give the scene's geometry, with any levels of detail that the camera's view draws."""
    assert frame.meshes
    listed = (task.indirect.pages for task in _opaque_tasks(frame) if task.indirect)
    return next((each for each in listed if each != frame.meshes.pages), frame.meshes.pages)


def id_layout(frame: FrameData) -> IdLayout | None:
    """Filling costs by the byte, so an id is one word if it fits. Levels of detail count too."""
    if frame.phase != "visibility" or not (meshes := frame.meshes):
        return None
    table, pairs = meshes.table, zip(meshes.pages, drawn_pages(frame), strict=True)
    sizes = [(len(plain.indices.array), len(drawn.indices.array)) for plain, drawn in pairs]
    # Levels lie at the end of their page.
    own, grown = np.array(sizes, np.int64).reshape(-1, 2)[table["page"]].T
    indices = np.where(grown > own, grown - table["first_index"], table["index_count"])
    shift = (int(indices.max(initial=3)) // 3 - 1).bit_length() + 1
    fits = shift < _WIDE_IDS and shift + len(meshes.objects.array).bit_length() <= 32
    target = Target(WRITTEN["visibility"], frame.size, Format.R32U if fits else Format.RG32U)
    return IdLayout(target, word(shift if fits else _WIDE_IDS))


def _draws_surfaces(task: RenderTask) -> bool:
    parts = task.draws.states[0].pipeline.program.mesh if task.draws.states else None
    return bool(parts and parts.stage is MeshPass.GBUFFER)


def _id_task(task: RenderTask, meshes: MeshSet, ids: IdLayout, library: Library) -> RenderTask:
    """Turn a pass that fills the G-buffer into one that draws only depth and ids."""
    rows, depth = task.draws.rows, task.attachments[-1]
    based = set(np.unique(rows["state"][rows["base_vertex"] != 0]).tolist())
    with_bases = {task.draws.states[number].geometry for number in based}
    states = tuple(
        _id_state(each, each.geometry in with_bases, library) for each in task.draws.states
    )
    first = task.attachments[0]
    assert isinstance(first, Write)
    new = replace(task, draws=DrawTable(states, rows))
    unused = _variables(task) - _variables(new)  # such as those of material functions
    bindings = {name: each for name, each in task.bindings.items() if name not in unused}
    bindings |= {"id_shift": ids.shift, "object_table": _drawn_objects(meshes, rows)}
    return replace(new, attachments=(replace(first, resource=ids.target), depth), bindings=bindings)


def _drawn_objects(meshes: MeshSet, rows: NDArray[Any]) -> Image:
    """Where each object is in the buffers that are drawn, which a batch may have merged."""
    first_vertex, first_index, indices = np.zeros((3, len(meshes.table)), np.int64)
    first_vertex[rows["mesh"]], first_index[rows["mesh"]] = rows["base_vertex"], rows["first_index"]
    indices[rows["mesh"]] = rows["index_count"]
    copied = indices > meshes.table["index_count"]
    return object_table(meshes, first_vertex, first_index // 3, copied=copied)


def _variables(task: RenderTask) -> set[str]:
    return {each.name for program in programs_of(task) for each in compose(program).variables}


def _id_state(state: State, has_base_vertex: bool, library: Library) -> State:
    old = state.pipeline.program
    parts, constants = old.mesh, dict(old.constants)
    assert parts and parts.access
    cuts_out = bool(constants.get("CUTOUT"))
    stage = MeshPass.CUTOUT_IDS if cuts_out else MeshPass.IDS
    variant = library.mesh_variants[stage, Family.PBR, parts.deform, parts.access]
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
