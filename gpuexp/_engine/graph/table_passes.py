"""Makes a frame's scene tables, and lowers the users' passes that read them.

A pass that calls a function of a bin becomes a task for each of its bins, with that bin's buffers,
maps and material functions.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..._errors import ArgumentError, UnfitError, check_choice
from ..ir.draws import Binding
from ..ir.resources import Read, TransientBuffer, Write
from ..ir.tasks import ComputeTask, Task, programs_of, reads_of, writes_of
from ..shaders.reflect import Constant, Scope
from .compute import Compute
from .frame_data import AnyFrame, FrameData
from .library import by_name
from .lookup import Lookup
from .overrides import with_material_overrides
from .parameters import Parameter
from .pixel_pass import Pass
from .raster import Raster
from .scene_tables import (
    AnyBin,
    Bin,
    SceneTables,
    bins_of,
    build_tables,
    check_limits,
    checked_ids,
    chosen_meshes,
    pulled_geometry,
    pulled_positions,
    word,
)
from .visibility import drawn_pages, id_layout
from .wgsl import Code, modules_of, sources_of

_IDS = by_name({"tables/visibility": "pack_triangle unpack_triangle visible_triangle"})
_OBJECTS = by_name({"tables/objects": "TriangleId NO_OBJECT NO_BIN object_bin object_culls"})
_OBJECTS["current_bin"] = "tables/visibility"
_GEOMETRY = by_name(
    {
        "tables/geometry": "triangle_vertices vertex_position triangle_positions "
        "previous_triangle_positions Barycentrics barycentrics_at"
    }
)
_MATERIALS = by_name(
    {
        "tables/materials": "Triangle VisibleSurface Cutout load_triangle triangle_surface "
        "triangle_glow load_cutout is_cut_away"
    }
)
_POINTS = by_name({"tables/points": "ScenePoint point_count point_pose load_point"})
_SHADING = {"load_triangle", "triangle_surface", "triangle_glow"}
_PER_BIN = {
    *("current_bin", "triangle_vertices", "vertex_position", "triangle_positions"),
    *("previous_triangle_positions", "load_cutout", "is_cut_away", "point_count", "load_point"),
    *("point_pose", *_SHADING),
}
_FOR_FRAGMENTS = re.compile(r"(dpd[xy]|fwidth)(Fine|Coarse)?|textureSample(Bias|Compare)?|discard")

# A program with this constant needs the scene to be posed a moment before, too.
LAST_POSE = "LAST_POSE", True


def scene_tables(frame: FrameData, meshes: object, materials: bool) -> SceneTables:
    check_choice("materials", materials, (False, True))
    if not frame.meshes:
        raise UnfitError("the frame has no meshes, so it has no scene tables")
    functions = (each for each in frame.overrides if "material" in each.functions)
    return build_tables(
        frame.meshes,
        drawn_pages(frame),
        chosen_meshes(frame.meshes, meshes),
        frame.limits,
        has_materials=materials,
        overridden=[each.materials for each in functions if each.materials],
        ids=id_layout(frame),
        tasks=frame.tasks,
        clockwise=frame.mirrored,
    )


def lowered(
    new: Pass | Compute | Raster, lookup: Lookup
) -> tuple[list[Task], dict[str, Parameter]]:
    """Give the tasks that run a pass, and its parameters. Without tables there is one task."""
    if isinstance(new, Pass) or new.tables is None:
        only, values = new._task(lookup)
        return [only], values
    frame, bins = lookup.frame, bins_of(new.tables)
    mentioned, called = _free_names(new, frame)
    if any(each._shared.meshes is not frame.meshes for each in bins):
        raise ArgumentError(f"the tables of {new.name!r} are those of another scene's frame")
    is_per_bin = bool(called & _PER_BIN)

    tasks, parameters = list[Task](), dict[str, Parameter]()
    for place, each in enumerate(bins if is_per_bin else bins[:1]):
        lookup.frame = _with_bin(frame, each, mentioned, called)
        task, own = new._task(lookup)
        parameters |= own
        if isinstance(each, Bin) and called & _SHADING:
            task, own = with_material_overrides(task, each._materials, lookup)
            parameters |= own
            _check_overrides(task, frame)
        if isinstance(task, ComputeTask) and isinstance(task.groups, Read) and is_per_bin:
            _check_groups(task.name, task.groups, len(bins))
            task = replace(task, groups_offset=12 * place)
        check_limits(task, frame.limits)
        tasks.append(task)
    _check_stores(tasks[0], frame)
    return tasks, parameters


def _free_names(new: Compute | Raster, frame: FrameData) -> tuple[set[str], set[str]]:
    """The names that its WGSL takes from gpuexp, and those of them that its entry points reach."""
    assert isinstance(new._code, Code)
    scope = Scope(modules_of(sources_of(new._code, frame.macros)), {})
    entries = [each for x in ("compute", "vertex", "fragment") for each in scope.entry_points(x)]
    mentioned, called = (
        {token.text for each in declarations for token in each.mentions} - scope.names.keys()
        for declarations in (scope.names.values(), scope.used_by(entries))
    )
    return mentioned, called


def _offering(
    frame: AnyFrame,
    modules: Mapping[str, str],
    bindings: Mapping[str, Binding],
    constants: Mapping[str, Constant],
) -> AnyFrame:
    old = frame.library
    library = replace(
        old,
        modules={**old.modules, **modules},
        bindings={**old.bindings, **bindings},
        constants={**old.constants, **constants},
    )
    return replace(frame, library=library)


def _with_bin(frame: AnyFrame, bin: AnyBin, mentioned: set[str], called: set[str]) -> AnyFrame:
    shared, constants = bin._shared, dict(bin._constants)
    bindings = {**bin._bindings, "object_table": shared.object_table}
    bindings["current_bin"] = word(bin.number)
    if mentioned & _IDS.keys():
        ids = checked_ids(shared.ids)
        bindings |= {"id_shift": ids.shift, "triangle_ids": Read(ids.target.name)}
    if not isinstance(bin, Bin):
        return _offering(frame, _OBJECTS | _IDS | _POINTS, bindings, constants)

    shades = bool(called & _SHADING)
    if shades and not shared.has_materials:
        raise ArgumentError(f"{min(called & _SHADING)} needs tables with materials=True")
    is_plain = not (bin.deformed or shades or (bin.cutout and "load_cutout" in called))
    geometry = bin._geometry
    if called & _PER_BIN - {"current_bin"}:
        bindings |= pulled_positions(geometry) if is_plain else pulled_geometry(geometry, 2)
    looks_back = "previous_triangle_positions" in called
    motion = shades and bool(frame.library.constants["STORES_MOTION"])
    constants |= {"POSITIONS_ONLY": is_plain, "MOTION": motion}
    constants["NO_LAST_POSE"] = not (motion or looks_back)
    constants |= dict([LAST_POSE] * looks_back)
    return _offering(frame, _OBJECTS | _IDS | _GEOMETRY | _MATERIALS, bindings, constants)


def _check_stores(task: Task, frame: FrameData) -> None:
    """Check a task that calls `write_surface`, if this one does."""
    uses = (task.bindings.get(f"{name}_store") for name in ("gbuffer", "emissive", "motion"))
    stored = {each.resource.name: each.resource for each in uses if isinstance(each, Write)}
    if stored.keys() & {each.key for each in reads_of(task)}:
        raise ArgumentError(
            f"pass {task.name!r} reads the G-buffer that it writes; read it in a later kernel"
        )
    # Not every adapter can store two half floats, so there compute gives `motion` four.
    for other in frame.tasks if "motion" in stored else ():
        written = (each.resource for each in writes_of(other))
        if any(each.name == "motion" and each != stored["motion"] for each in written):
            raise UnfitError(
                f"{other.name!r} draws onto 'motion', whose format this adapter cannot write in "
                "compute"
            )


def _check_groups(name: str, groups: Read, bins: int) -> None:
    counts = groups.declared
    if not isinstance(counts, TransientBuffer) or counts.nbytes < 12 * bins:
        raise ArgumentError(
            f"pass {name!r} runs for each of {bins} bins, so its groups must start with three "
            "counts for each"
        )


def _check_overrides(task: Task, frame: FrameData) -> None:
    linked = (each for each in frame.overrides if each.is_in(task))
    for override in linked if isinstance(task, ComputeTask) else ():
        scope = Scope(modules_of(override.sources), {})
        for function in scope.used_by([scope.names["material"]]):
            for token in function.value:
                if _FOR_FRAGMENTS.fullmatch(token.text) and token.text not in scope.names:
                    raise UnfitError(
                        f"{override.label} uses {token.text}, which only a fragment shader has; "
                        "use textureSampleGrad, and Fragment's own gradients such as uv_dx"
                    )


def needs_last_pose(tasks: Iterable[Task]) -> bool:
    own = (task for task in tasks if isinstance(task, ComputeTask) or task.procedural)
    return any(LAST_POSE in each.constants for task in own for each in programs_of(task))
