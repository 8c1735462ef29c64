"""Shadow maps: the layers of one depth texture."""

from functools import partial

from ..graph.mesh_draws import Recipe, mesh_draws
from ..ir.dynamic_buffers import shadow_view
from ..ir.meshes import Material
from ..ir.raster_state import Cull, Depth, RasterState
from ..ir.resources import Format, Target, Write
from ..ir.tasks import RenderTask
from ..scene.world import Snapshot
from ..shaderlib.variant import Deform, MeshPass
from .bindings import mesh_bindings
from .variants import single_program


def shadow_tasks(world: Snapshot) -> list[RenderTask]:
    meshes, side = world.meshes, world.effects.shadow_size
    target = Target("shadow_maps", (side, side), Format.DEPTH, layers=len(world.shadow_culls))
    draws = {
        cull: mesh_draws(meshes, Recipe(partial(_pipeline, cull), meshes.table["casts_shadow"]))
        for cull in set(world.shadow_culls)
    }
    return [
        RenderTask(
            "shadows",
            (Write(target, layer, fresh=layer == 0),),
            draws[cull],
            mesh_bindings(meshes, shadow_view(layer)),
            shadow_view(layer),
        )
        for layer, cull in enumerate(world.shadow_culls)
    ]


def _pipeline(cull: Cull, material: Material, deform: Deform) -> RasterState:
    if material.cutout:
        # Cut-outs are mostly single sheets, which would cast nothing with their lit side culled.
        program = single_program(MeshPass.CUTOUT, material, deform)
        return RasterState(program, depth=Depth.WRITE_BIASED)
    program = single_program(MeshPass.DEPTH, material, deform)
    return RasterState(program, depth=Depth.TEST_AND_WRITE, cull=cull)
