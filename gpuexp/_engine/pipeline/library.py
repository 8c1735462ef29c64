"""What a 3D frame offers to users' WGSL."""

from collections.abc import Mapping

import numpy as np

from ..graph.library import Input, Library, by_name
from ..ir.dynamic_buffers import (
    BOUNDS,
    LIGHTS,
    MAIN_VIEW,
    POSE,
    SURROUNDINGS_BUFFER,
    WORLD_BOUNDS,
    WORLD_POSE,
    WORLD_SHADOW_MATRICES,
)
from ..ir.fitting import ADAPTER_FORMATS
from ..ir.formats import Format
from ..ir.limits import Limits
from ..ir.resources import NOTHING, ImageArray, Read, Size, Stream, Target, TransientBuffer, Write
from ..ir.uniforms import Block
from ..shaderlib.layouts import LIGHT, SURROUNDINGS, VIEW
from ..shaderlib.variant import Family
from .bindings import (
    SURFACE_BINDINGS,
    background_bindings,
    background_constants,
    light_bindings,
    mesh_bindings,
)
from .deferred import SURFACE_FORMATS, DeferredView, stored_layers
from .variants import MESH_VARIANTS

_MODULES = {
    "struct/View": "View",
    "struct/Light": "Light",
    "struct/Surroundings": "Surroundings",
    "struct/ListedMesh": "ListedMesh",
    "struct/ListedDraw": "ListedDraw",
    "mesh/posed_box": "PosedBox posed_box",
    "enum/LightKind": "LIGHT_KIND_DIRECTIONAL LIGHT_KIND_POINT LIGHT_KIND_SPOT",
    "view": "view view_position world_position relative_position to_relative ray_through "
    "toward_eye uv_of",
    "surface": "Surface MODEL_UNLIT MODEL_PHONG MODEL_PBR pack_surface",
    "produce": "pbr_surface pack_emissive point_motion",
    "mesh/store": "write_surface write_background",
    "background": "background_color standard_background",
    "read/depth": "read_depth stored_depth",
    "read/position": "read_position",
    "read/normal": "read_normal",
    "read/albedo": "read_albedo",
    "read/motion": "read_motion",
    "read/finish": "read_roughness read_metalness read_occlusion read_tag",
    "read/surface": "read_surface",
    "read/shading_rate": "read_shading_rate",
    "light/lights": "lights surroundings Incident incident light_count light_list listed_light "
    "relative_light_position",
    "light/brdf": "diffuse_color",
    "light/shade": "ambient_light light_shadow reflected_light standard_light lit_color",
}


def world_library(
    view: DeferredView, size: Size, limits: Limits, dynamic_bytes: Mapping[str, int]
) -> Library:
    world, environment = view.world, view.environment

    def rows(name: str, binding: Stream | Block, dtype: np.dtype[np.generic]) -> Input:
        dynamic = binding.dynamic if isinstance(binding, Stream) else str(binding.source)
        shape = max(dynamic_bytes[dynamic] // dtype.itemsize, 1), *dtype.shape
        return Input(binding, TransientBuffer(name, dtype.base, shape))

    side, maps = world.effects.shadow_size, max(len(world.shadow_culls), 1)
    pose, bounds = (WORLD_POSE, WORLD_BOUNDS) if world.is_far else (POSE, BOUNDS)
    inputs = [
        rows("view", Block(MAIN_VIEW), VIEW.dtype),
        rows("surroundings", Block(SURROUNDINGS_BUFFER), SURROUNDINGS.dtype),
        rows("lights", Stream(LIGHTS), LIGHT.dtype),
        rows("shadow_matrices", Stream(WORLD_SHADOW_MATRICES), np.dtype(("f4", (4, 4)))),
        rows("transforms", Stream(pose), np.dtype(("f4", (3, 4)))),
        rows("bounds", Stream(bounds), np.dtype(("f4", (3, 3)))),
        Input(Read("motion"), Target("motion", size, Format.RG16F)),
        Input(
            Read("shadow_maps", optional=True),
            Target("shadow_maps", (side, side), Format.DEPTH, maps),
        ),
    ]
    if isinstance(environment, ImageArray):
        face = environment.layers[0]
        mips = max(face.size).bit_length() if face.mipmapped else 1
        inputs.append(Input(environment, Target("environment", face.size, face.format, 6, mips)))
    # Not every adapter can store two half floats from compute.
    is_wide = ADAPTER_FORMATS not in limits.features
    stored = SURFACE_FORMATS | {"motion": Format.RGBA16F if is_wide else Format.RG16F}
    constants = view.features(set(Family)) | background_constants(world)
    constants |= {"STORES_MOTION": view.motion, "WIDE_MOTION": is_wide}
    always = Library()
    return Library(
        {**always.modules, **by_name(_MODULES)},
        {
            **always.bindings,
            **mesh_bindings(world.meshes, MAIN_VIEW, motion=view.motion),
            **light_bindings(MAIN_VIEW),
            **background_bindings(world),
            **SURFACE_BINDINGS,
            **{f"{k}_store": Write(Target(k, size, v), fresh=False) for k, v in stored.items()},
            "layers_texture": stored_layers(),
            "environment": environment or NOTHING,
        },
        {**constants, **world.meshes.constants},
        {**always.inputs, **{each.resource.name: each for each in inputs}},
        MESH_VARIANTS,
    )
