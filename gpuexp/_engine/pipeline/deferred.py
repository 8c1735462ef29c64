"""One view of the scene: the G-buffer, lighting in compute, then the forward passes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..graph.mesh_draws import Recipe, mesh_draws
from ..ir.draws import Binding, DrawTable
from ..ir.meshes import Material, StillPose
from ..ir.raster_state import Depth, RasterState
from ..ir.resources import NOTHING, Format, Read, Target, Write, onto
from ..ir.tasks import ComputeTask, RenderTask, Task, pixel_task, writes_of
from ..scene.world import Snapshot
from ..shaderlib.program import Program
from ..shaderlib.variant import Deform, Family, MeshPass
from ..shaders.reflect import Constant
from .bindings import (
    background_bindings,
    background_constants,
    is_encoded,
    light_bindings,
    light_constants,
    mesh_bindings,
)
from .forward import ForwardPasses
from .variants import Variant, single_program

LAYERS = "material_layers"
SURFACE_FORMATS = {"gbuffer": Format.RGBA32U, "emissive": Format.RGBA16F}


@dataclass(frozen=True)
class DeferredView:
    """What the views of one kind have in common: the camera's one, or a probe's six."""

    world: Snapshot
    still_pose: StillPose
    environment: Binding | None
    prefix: str = ""  # of the names of its passes and its G-buffer
    clockwise: bool = False
    motion: bool = False
    unseen: tuple[int, ...] = ()  # rows of the mesh set

    def tasks(self, views: dict[str, Write]) -> list[Task]:
        """The passes that fill each of these colour targets, from the view of that name."""
        meshes = self.world.meshes
        seen = ~np.isin(np.arange(len(meshes.table)), self.unseen)
        wired = np.array([each.wireframe > 0 for each in meshes.materials], bool)
        wired = wired[meshes.table["material"]]
        deferring = partial(self._pipeline, MeshPass.GBUFFER)
        opaque, wires = (mesh_draws(meshes, Recipe(deferring, seen & x)) for x in (~wired, wired))
        layers = self._layers_draws(seen, opaque)
        lit = partial(self._pipeline, MeshPass.FORWARD)
        forward = ForwardPasses(meshes, self.still_pose, seen, lit, self.clockwise)
        tasks: list[Task] = []
        for view, color in views.items():
            assert isinstance(color.resource, Target)
            depth = Target(f"{self.prefix}depth", color.resource.size, Format.DEPTH)
            tasks.append(gbuffer := self._gbuffer(view, depth, opaque))
            if len(wires.rows):
                tasks.append(self._wireframes(gbuffer, wires))
            if len(layers.rows):
                tasks.append(self._layers(view, depth, layers))
            tasks.append(self._lighting(view, color))
            over = onto(color.resource, color.layer)
            tasks += forward.tasks(partial(self._forward, view, over, depth))
        return tasks

    def _pipeline(self, stage: MeshPass, material: Material, deform: Deform) -> RasterState | None:
        if material.deferred != (stage is MeshPass.GBUFFER):
            return None
        program = single_program(stage, material, deform)
        if stage is MeshPass.GBUFFER:
            program = program.with_constants(MOTION=self.motion)
        else:
            program = program.with_constants(**self.features({material.family}))
        state = RasterState(program, material.blend, material.depth, material.cull, self.clockwise)
        if material.wins_ties and material.depth is not Depth.IGNORE and not material.transmits:
            return replace(state, own_test=("greater-equal", state.depth_test[1]))
        return state

    def _layers_draws(self, seen: NDArray[np.bool_], opaque: DrawTable) -> DrawTable:
        """Of meshes that tie in depth, the G-buffer keeps the first and this pass the last.

        So it takes the G-buffer's states in the opposite order.
        """
        meshes = self.world.meshes
        draws = mesh_draws(meshes, Recipe(self._layers_pipeline, seen))
        turns = np.full(len(meshes.table), len(opaque.states))
        turns[opaque.rows["mesh"]] = opaque.rows["state"]
        order = np.argsort(-turns[draws.rows["mesh"]], kind="stable")
        return DrawTable(draws.states, draws.rows[order])

    def _layers_pipeline(self, material: Material, deform: Deform) -> RasterState | None:
        if not (material.deferred and material.layered):
            return None
        # Only what the G-buffer shows has an equal depth, so nothing need be cut out again.
        program = single_program(MeshPass.LAYERS, material, deform)
        program = program.with_constants(LAYERS=True, CUTOUT=False)
        test = "equal", False
        return RasterState(program, cull=material.cull, clockwise=self.clockwise, own_test=test)

    def features(self, families: set[Family]) -> dict[str, Constant]:
        is_layered = any(each.layered for each in self.world.meshes.materials)
        return {
            **({"LAYERS": True} if is_layered else {}),
            **light_constants(self.world, self.environment),
            "SHADOWS": bool(self.world.shadow_culls),
            "SUN_ONLY": self.world.sun_only,
            "ENVIRONMENT": self.environment is not None,
            "ENCODED_ENVIRONMENT": is_encoded(self.environment),
            "PBR": Family.PBR in families,
            "PHONG": Family.PHONG in families,
        }

    def _gbuffer(self, view: str, depth: Target, draws: DrawTable) -> RenderTask:
        formats = SURFACE_FORMATS | ({"motion": Format.RG16F} if self.motion else {})
        targets = [Target(self.prefix + name, depth.size, each) for name, each in formats.items()]
        bindings = mesh_bindings(self.world.meshes, view, motion=self.motion)
        attachments = tuple(Write(target) for target in (*targets, depth))
        return RenderTask(f"{self.prefix}gbuffer", attachments, draws, bindings, view)

    def _wireframes(self, gbuffer: RenderTask, draws: DrawTable) -> RenderTask:
        """A pass of their own: whatever draws `gbuffer`'s meshes again takes them as solid."""
        over = tuple(replace(each, fresh=False, loads=True) for each in writes_of(gbuffer))
        return replace(gbuffer, name=f"{self.prefix}wireframes", attachments=over, draws=draws)

    def _layers(self, view: str, depth: Target, draws: DrawTable) -> RenderTask:
        """The G-buffer's attachments are as many bytes as WebGPU promises, so this is a pass."""
        name = self.prefix + LAYERS
        attachments = Write(Target(f"{name}/packed", depth.size, Format.RGBA32U)), Read(depth.name)
        return RenderTask(name, attachments, draws, mesh_bindings(self.world.meshes, view), view)

    def _lighting(self, view: str, color: Write) -> ComputeTask:
        bindings = light_bindings(view) | {
            "environment": self.environment or NOTHING,
            "depth_texture": Read(f"{self.prefix}depth"),
            "gbuffer_texture": Read(f"{self.prefix}gbuffer"),
            "emissive_texture": Read(f"{self.prefix}emissive"),
            **background_bindings(self.world),
        }
        families = {each.family for each in self.world.meshes.materials if each.deferred}
        program = Program(Variant.LIGHTING).with_constants(
            **background_constants(self.world), **self.features(families)
        )
        if "LAYERS" in dict(program.constants):
            bindings["layers_texture"] = stored_layers(self.prefix)
        # A cube's face has no rate or scale.
        return pixel_task(f"{self.prefix}lighting", program, color, bindings, open=not self.prefix)

    def _forward(self, view: str, color: Write, depth: Target, draws: DrawTable) -> RenderTask:
        bindings = mesh_bindings(self.world.meshes, view) | light_bindings(view)
        bindings["environment"] = self.environment or NOTHING
        writes = any(state.pipeline.depth is Depth.TEST_AND_WRITE for state in draws.states)
        attachments = color, onto(depth) if writes else Read(depth.name)
        return RenderTask(f"{self.prefix}forward", attachments, draws, bindings, view)


def stored_layers(prefix: str = "") -> Read:
    return Read(f"{prefix}{LAYERS}/packed", optional=True)
