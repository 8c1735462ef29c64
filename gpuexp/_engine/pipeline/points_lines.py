"""Points and lines, drawn unlit onto the lit picture."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ..graph.mesh_draws import Recipe, mesh_draws
from ..ir.draws import Binding, DrawTable, Geometry, State, draw_rows
from ..ir.dynamic_buffers import MAIN_VIEW
from ..ir.interning import interned
from ..ir.meshes import Material, MeshSet
from ..ir.raster_state import EQUATIONS, Depth, RasterState
from ..ir.resources import NOTHING, Data, Format, Read, Sampler, Stream, Target, Write, onto
from ..ir.tasks import RenderTask, Task, writes_of
from ..ir.uniforms import Block, Patch
from ..scene.points_lines.pieces import DISTANCES, POSE, PREVIOUS_POSE, STYLES, Layer
from ..scene.points_lines.styles import Style
from ..scene.scene import Structure
from ..shaderlib.points_lines import LABEL, PICTURE, STYLE, Form, bound_as, records_module
from ..shaderlib.program import Program, fixed_module
from ..shaderlib.variant import Deform
from ..shaders.compose import Snippet
from ..shaders.reflect import Constant
from .bindings import mesh_bindings
from .forward import depth_pipeline

PASS, BLENDED_PASS = "points_lines", "points_lines/blended"
_MESHES_DEPTH = "forward/nearest"


def with_points_and_lines(tasks: Sequence[Task], structure: Structure) -> list[Task]:
    """Those that write depth go ahead of the camera's blended meshes.

    The others go both before and after those, and each fragment is drawn on its own side of the
    nearest one.
    """
    world = structure.world
    assert world
    targets = {
        use.resource.name: use.resource
        for task in tasks
        for use in writes_of(task)
        if isinstance(use.resource, Target)
    }
    picture = PICTURE.pack(
        size=structure.size, pixel_ratio=structure.pixel_ratio, exposure=world.effects.exposure
    )
    before: list[Task] = []
    after: list[Task] = []
    for layer in sorted(world.points_lines, key=lambda each: not each.writes_depth):
        if layer.writes_depth:
            before.append(_task(layer, targets, picture))
            continue
        nearest = Target(_MESHES_DEPTH, targets["depth"].size, Format.DEPTH)
        finding = _nearest_blended(world.meshes, nearest, structure.mirrored_camera)
        is_tested = any(each.style.depth is Depth.TEST for each in layer.pieces)
        if is_parted := is_tested and len(finding.draws.rows) > 0:
            before += finding, _task(layer, targets, picture, behind=True)
        after.append(_task(layer, targets, picture, behind=False if is_parted else None))
    lit = [task.name for task in tasks].index("lighting") + 1
    return [*tasks[:lit], *before, *tasks[lit:], *after]


def _nearest_blended(meshes: MeshSet, depth: Target, clockwise: bool) -> RenderTask:
    def pipeline(material: Material, deform: Deform) -> RasterState | None:
        return None if material.deferred else depth_pipeline(material, deform, clockwise)

    draws, posing = mesh_draws(meshes, Recipe(pipeline)), mesh_bindings(meshes, MAIN_VIEW)
    return RenderTask("forward/depth", (Write(depth),), draws, posing, MAIN_VIEW)


def _task(
    layer: Layer, targets: dict[str, Target], picture: bytes, behind: bool | None = None
) -> RenderTask:
    """`behind` says which side of the nearest blended mesh it draws, or is None for both."""
    # A pixel's motion is that of the surface whose depth it holds.
    motion = layer.writes_depth and "motion" in targets
    attachments: list[Write | Read] = [onto(targets["color"])]
    attachments += [onto(targets["motion"])] if motion else []
    attachments.append(onto(targets["depth"]) if layer.writes_depth else Read("depth"))
    bindings: dict[str, Binding] = {
        "view": Block(MAIN_VIEW),
        "pose": Stream(POSE),
        "previous_pose": Stream(PREVIOUS_POSE if motion else POSE),
        bound_as("picture"): Block(picture),
        bound_as("distances"): Stream(DISTANCES),
        bound_as("sprite_sampler"): Sampler(),
    }
    if behind is not None:
        bindings[bound_as("meshes_depth")] = Read(_MESHES_DEPTH, optional=True)
    name = PASS if layer.writes_depth else BLENDED_PASS
    draws = _draws(layer, motion, behind)
    return RenderTask(name, tuple(attachments), draws, bindings, order=layer.order)


def _draws(layer: Layer, motion: bool, behind: bool | None) -> DrawTable:
    pieces = layer.pieces
    numbers: dict[tuple[Style, Data], int] = {}
    rows = draw_rows(
        len(pieces),
        state=[numbers.setdefault((each.style, each.nodes), len(numbers)) for each in pieces],
        index_count=[6 * each.quads for each in pieces],
        instances=[each.objects for each in pieces],
        base_vertex=[4 * each.first_node // each.style.stride for each in pieces],
        first_instance=[each.first_object for each in pieces],
        live_count=[each.live_count for each in pieces],
    )
    if behind:  # Those that test no depth are on top. The rows stay, as `order` counts them.
        rows["instances"] *= [each.style.depth is Depth.TEST for each in pieces]
    quads = _quads(1 << (max(each.quads for each in pieces) - 1).bit_length())
    states = (
        State(_pipeline(x, motion, behind), quads, _bindings(x, nodes)) for x, nodes in numbers
    )
    return DrawTable(tuple(states), rows)


def _quads(count: int) -> Geometry:
    """Corners find their node from their number. An instance for each quad would be slower."""

    def make() -> Geometry:
        indices = np.arange(0, 4 * count, 4)[:, None] + np.array([0, 1, 2, 2, 1, 3])
        return Geometry((), Data(indices.astype(np.uint32).ravel()))

    return interned(("quads", count), make)


def _pipeline(style: Style, motion: bool, behind: bool | None) -> RasterState:
    constants = {"SMOOTH": style.smooth, "MAPPED": bool(style.color_map), "MOTION": motion}
    if style.form >= Form.LINE:
        constants |= {"DASHED": style.dashed, "JOINED": style.joined}
    if behind is not None and style.depth is Depth.TEST:
        constants["BEHIND"] = behind
    state = RasterState(quad_program(style.form, **constants), style.blend, style.depth)
    return replace(state, own_equations=(EQUATIONS[style.blend], None)) if motion else state


def _patches(style: Style) -> tuple[Patch, ...]:
    """A live style's dynamic buffer has all but the last field, which is each piece's own."""
    assert STYLE.dtype.fields
    size = STYLE.dtype.fields["first_distance"][1]
    return (Patch(STYLES, style.live_row * len(style.uniform), size, 0),) * (style.live_row >= 0)


def _bindings(style: Style, nodes: Data) -> dict[str, Binding]:
    bindings: dict[str, Binding] = {
        "style": Block(style.uniform, _patches(style)),
        "nodes": nodes,
        "color_map": style.color_map or NOTHING,
        "color_sampler": style.sampler,
        "sprite": style.sprite or NOTHING,
    }
    return {bound_as(name): each for name, each in bindings.items()}


@cache
def quad_program(form: Form, **constants: Constant) -> Program:
    """With the constant `BEHIND`, it keeps to one side of the nearest blended mesh."""
    parts = ["parted" if "BEHIND" in constants else "unparted"]
    parts += ("dashes", "lines") if form >= Form.LINE else ("markers", "points")
    names = "points_lines/nodes", *(f"pipeline/points_lines/{each}" for each in parts)
    code = [records_module(), *map(fixed_module, names)]
    values = tuple(sorted({"FORM": form.value, **constants}.items()))
    snippet = Snippet(LABEL, (), "\n".join(code), values)
    return Program(None, snippets=(snippet,), entry_points=("quad_corner", "quad_fragment"))
