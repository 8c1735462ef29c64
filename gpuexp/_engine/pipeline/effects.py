"""What follows the lighting: fog, glow, motion blur, tone mapping, and the conversion to sRGB."""

import pygfx as gfx

from ..graph.mesh_draws import Recipe, mesh_draws
from ..ir.draws import Binding
from ..ir.dynamic_buffers import MAIN_VIEW
from ..ir.meshes import Material
from ..ir.raster_state import Blend, Depth, RasterState
from ..ir.resources import Format, Read, Sampler, Size, Target, Write
from ..ir.schedule import FINAL
from ..ir.tasks import ComputeTask, RenderTask, Task, color_target, pixel_task, scaled_size
from ..ir.uniforms import Block
from ..pixels.color import to_linear
from ..scene.options import Fog
from ..scene.world import Snapshot
from ..shaderlib.layouts import EFFECT, FOG
from ..shaderlib.program import Program
from ..shaderlib.variant import Deform, MeshPass
from .bindings import light_bindings, mesh_bindings
from .variants import Variant, single_program

OVERLAY = "overlay"

# The glow is blurred at about this height, so that it covers the same share of any picture.
_BLOOM_HEIGHT = 180


def _filtering(source: str, **effect: object) -> dict[str, Binding]:
    bindings: dict[str, Binding] = {"source": Read(source), "linear_sampler": Sampler()}
    return bindings | ({"effect": Block(EFFECT.pack(**effect))} if effect else {})


def fog_task(world: Snapshot, fog: Fog, size: Size) -> ComputeTask:
    uniform = FOG.pack(
        color=to_linear(gfx.Color(fog.color).rgb),
        density=fog.density,
        anisotropy=fog.anisotropy,
        distance=fog.distance,
        steps=fog.steps,
    )
    bindings = light_bindings(MAIN_VIEW)
    bindings |= {"depth_texture": Read("depth"), "fog": Block(uniform)}
    program = Program(Variant.VOLUMETRICS).with_constants(
        SHADOWS=bool(world.shadow_culls), CASCADES=world.effects.cascades, FAR=world.is_far
    )
    return pixel_task("volumetrics", program, color_target("fog", size), bindings, open=True)


def glow_tasks(world: Snapshot, size: Size, clockwise: bool) -> list[Task]:
    def pipeline(material: Material, deform: Deform) -> RasterState | None:
        if not material.glows:
            return None
        depth = Depth.IGNORE if material.depth is Depth.IGNORE else Depth.REDRAW
        program = single_program(MeshPass.GLOW, material, deform)
        return RasterState(program, Blend.ADD, depth, material.cull, clockwise)

    glow = RenderTask(
        "glow",
        (Write(color_target("glow", size)), Read("depth")),
        mesh_draws(world.meshes, Recipe(pipeline)),
        mesh_bindings(world.meshes, MAIN_VIEW),
        MAIN_VIEW,
    )
    small = color_target("bloom", scaled_size(size, min(_BLOOM_HEIGHT / size[1], 1)))
    step = min(size[1] / _BLOOM_HEIGHT, 1)
    blur = Program(Variant.GAUSSIAN)
    return [
        glow,
        pixel_task("bloom", Program(Variant.SHRINK), small, _filtering("glow")),
        pixel_task("bloom", blur, small, _filtering("bloom", direction=(step, 0))),
        pixel_task("bloom", blur, small, _filtering("bloom", direction=(0, step))),
    ]


def composite_task(bloom: float, size: Size) -> ComputeTask:
    bindings = _filtering("color", strength=bloom)
    bindings |= {name: Read(name, optional=True) for name in ("fog", "bloom")}
    return pixel_task(
        "composite", Program(Variant.COMPOSITE), color_target("color", size), bindings
    )


def motion_blur_task(shutter: float, size: Size) -> ComputeTask:
    bindings = _filtering("color", strength=shutter) | {"view": Block(MAIN_VIEW)}
    bindings |= {f"{name}_texture": Read(name) for name in ("depth", "motion")}
    program, target = Program(Variant.MOTION_BLUR), color_target("color", size)
    return pixel_task("motion_blur", program, target, bindings, open=True)


def tone_mapping_task(name: str, size: Size) -> ComputeTask:
    program = Program(Variant.TONE_MAPPING).with_constants(AGX=name == "agx")
    return pixel_task("tone_mapping", program, color_target("color", size), _filtering("color"))


def output_task(size: Size) -> ComputeTask:
    bindings = _filtering("color") | {"overlay": Read(OVERLAY, optional=True)}
    return pixel_task(
        "output", Program(Variant.OUTPUT), Target(FINAL, size, Format.RGBA8), bindings
    )
