"""The passes that follow lighting: blended meshes, and transmissive ones.

Depth peeling finds each pixel's two nearest transmissive surfaces. Each refracts a copy of all that
lies behind it, so blended meshes are parted at both. Farther surfaces tint the picture in place.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..graph.mesh_draws import MAX_GLASS_MAPS, Recipe, mesh_draws
from ..ir.draws import Binding, DrawTable
from ..ir.meshes import Material, MeshSet, StillPose
from ..ir.raster_state import Blend, Cull, Depth, RasterState
from ..ir.resources import NOTHING, Format, Read, Sampler, Target, Write
from ..ir.sorting import back_to_front
from ..ir.tasks import ComputeTask, RenderTask, Task, groups_over, writes_of
from ..shaderlib.layouts import GlassSide
from ..shaderlib.program import Program
from ..shaderlib.variant import Deform, MeshPass, PassVariant
from ..shaders.reflect import Constant
from .bindings import mesh_bindings
from .variants import Variant, single_program

Pipeline = Callable[[Material, Deform], RasterState | None]

_COARSEST = 4  # rows, at least, of the refracted picture's last level


class ForwardPasses:
    """The draws of the meshes that are `seen`, which several views can share.

    `lit` gives the pipeline that a material would have with no transmissive mesh in the scene.
    """

    def __init__(
        self,
        meshes: MeshSet,
        pose: StillPose,
        seen: NDArray[np.bool_],
        lit: Pipeline,
        clockwise: bool,
    ) -> None:
        self._meshes, self._pose, self._lit = meshes, pose, lit
        transmits = np.array([each.transmits for each in meshes.materials], bool)
        self._glass = seen & transmits[meshes.table["material"]]
        self._others = seen & ~self._glass
        self._has_glass = bool(self._glass.any())
        if not self._has_glass:
            self._blended = self._sorted(lit)
            return
        depth = partial(depth_pipeline, clockwise=clockwise)
        self._nearest_depth = mesh_draws(meshes, Recipe(depth, self._glass))
        self._second_depth = mesh_draws(meshes, Recipe(partial(depth, is_hidden=True), self._glass))
        self._farther = self._parted(GlassSide.BEHIND)
        self._tint = self._transmissive(GlassSide.BEHIND, Blend.MULTIPLY, ONLY_TINT=True)
        self._own_light = self._transmissive(GlassSide.BEHIND, Blend.ADD, ONLY_OWN_LIGHT=True)
        self._second = self._transmissive(GlassSide.AT)
        self._blended = self._parted(GlassSide.NOT_AHEAD)
        self._nearest = self._transmissive(GlassSide.AT, is_hidden=False)
        self._ahead = self._parted(GlassSide.AHEAD)

    def tasks(self, task_of: Callable[[DrawTable], RenderTask]) -> list[Task]:
        """`task_of` gives a view's pass "forward", with some draws."""
        blended = replace(task_of(self._blended), back_to_front=True)
        tasks = self._with_glass(blended, task_of) if self._has_glass else [blended]
        return [each for each in tasks if isinstance(each, ComputeTask) or len(each.draws.rows)]

    def _with_glass(
        self, blended: RenderTask, task_of: Callable[[DrawTable], RenderTask]
    ) -> list[Task]:
        name, view, color = blended.name, blended.view, writes_of(blended)[0]
        assert view and isinstance(color.resource, Target)
        size, posing = color.resource.size, mesh_bindings(self._meshes, view)
        nearest, second = (Target(f"{name}/{x}", size, Format.DEPTH) for x in ("depth", "second"))
        refraction = f"{name}/refraction"

        def by(depth: Target) -> dict[str, Binding]:
            return {"glass_depth": Read(depth.name, optional=True)}

        def drawing(part: str, draws: DrawTable, depth: Target, **more: Binding) -> RenderTask:
            task = task_of(draws)
            return replace(task, name=name + part, bindings={**task.bindings, **by(depth), **more})

        def in_order(task: RenderTask) -> RenderTask:
            return replace(task, back_to_front=True)

        peeling = posing | by(nearest)
        between = by(second)["glass_depth"]
        return [
            RenderTask(nearest.name, (Write(nearest),), self._nearest_depth, posing, view),
            RenderTask(nearest.name, (Write(second),), self._second_depth, peeling, view),
            in_order(drawing("/farther", self._farther, second)),
            drawing("/farther", self._tint, second, refracted_picture=NOTHING),
            drawing("/farther", self._own_light, second, refracted_picture=NOTHING),
            *_refracted_picture_tasks(refraction, color),
            drawing("/farther", self._second, second, refracted_picture=Read(refraction)),
            in_order(drawing("", self._blended, nearest, second_glass_depth=between)),
            *_refracted_picture_tasks(refraction, color),
            drawing("", self._nearest, nearest, refracted_picture=Read(refraction)),
            in_order(drawing("/ahead", self._ahead, nearest)),
        ]

    def _sorted(self, pipeline: Pipeline) -> DrawTable:
        draws = mesh_draws(self._meshes, Recipe(pipeline, self._others))
        rows = self._meshes.table[draws.rows["mesh"]]
        objects, pose = rows["first_object"], self._pose
        order = back_to_front(pose.bounds[objects, 0], objects, rows["rank"], pose.world_from_view)
        return DrawTable(draws.states, draws.rows[order])

    def _parted(self, side: GlassSide) -> DrawTable:
        """The blended meshes, on one side of a transmissive surface."""

        def pipeline(material: Material, deform: Deform) -> RasterState | None:
            # With every map there is no texture unit left for the second surface's depth.
            sees_both = len(material.maps) <= MAX_GLASS_MAPS
            state = self._lit(material, deform)
            if not state or (side is GlassSide.BEHIND and not sees_both):
                return None
            program = state.program.with_constants(GLASS_SIDE=side.value)
            if side is GlassSide.NOT_AHEAD and sees_both:
                program = program.with_constants(SECOND_GLASS=True)
            return replace(state, program=program)

        return self._sorted(pipeline)

    def _transmissive(
        self,
        side: GlassSide,
        blend: Blend | None = None,
        *,
        is_hidden: bool = True,
        **constants: Constant,
    ) -> DrawTable:
        def pipeline(material: Material, deform: Deform) -> RasterState:
            state = self._lit(material, deform)
            assert state
            program = state.program.with_constants(
                GLASS_SIDE=side.value, TRANSMISSION=True, LAYERS=True, **constants
            )
            # The scene's depth stays that of what is seen through it, which fog and motion go by.
            depth = Depth.IGNORE if material.depth is Depth.IGNORE else Depth.TEST
            cull = _cull_of(material, is_hidden)
            return replace(
                state, program=program, blend=blend or state.blend, depth=depth, cull=cull
            )

        return mesh_draws(self._meshes, Recipe(pipeline, self._glass))


def depth_pipeline(
    material: Material, deform: Deform, clockwise: bool, *, is_hidden: bool = False
) -> RasterState:
    """Finds the nearest surface, or the nearest that is hidden by the one in `glass_depth`."""
    discards = is_hidden or material.cutout or material.wireframe
    program = single_program(MeshPass.CUTOUT if discards else MeshPass.DEPTH, material, deform)
    if material.wireframe:
        program = program.with_constants(WIREFRAME=material.wireframe)
    if is_hidden:
        program = program.with_constants(GLASS_SIDE=GlassSide.BEHIND.value)
    cull = _cull_of(material, is_hidden)
    return RasterState(program, Blend.REPLACE, Depth.TEST_AND_WRITE, cull, clockwise)


def _cull_of(material: Material, is_hidden: bool) -> Cull:
    """A volume's near side has absorbed for its whole thickness, so its far side is left out."""
    has_far_side = is_hidden and material.has_volume and material.cull is Cull.NONE
    return Cull.BACK if has_far_side else material.cull


def _refracted_picture_tasks(name: str, color: Write) -> list[ComputeTask]:
    """Copies the picture so far, with mipmaps. The passes and their target have that name."""
    assert isinstance(color.resource, Target)
    size = color.resource.size
    target = Target(name, size, Format.RGBA16F, mips=max(size[1] // _COARSEST, 1).bit_length())
    sources = [Read(color.resource.name, color.layer, mip=0)]
    sources += [Read(name, mip=mip) for mip in range(target.mips - 1)]
    return [
        ComputeTask(
            name,
            Program(Variant.HALVE if mip else PassVariant.RESAMPLE),
            {
                "linear_sampler": Sampler(),
                "source": source,
                "output": Write(target, mip=mip, fresh=not mip),
            },
            groups_over(target.extent(mip)[:2]),
        )
        for mip, source in enumerate(sources)
    ]
