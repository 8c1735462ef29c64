"""Every shader of the baseline frame, as one flat enum."""

from enum import unique

from ..graph.mesh_draws import material_program
from ..ir.meshes import Material
from ..shaderlib.program import Program
from ..shaderlib.variant import Access, AnyVariant, Deform, Family, MeshParts, MeshPass, Source


def _mesh(
    stage: MeshPass, deform: Deform, access: Access | None = None, family: Family | None = None
) -> Source:
    modules = (
        f"pipeline/mesh/{stage.value}",
        *(f"mesh/{x.value}" for x in (family, deform, access) if x),
    )
    parts = MeshParts(stage, deform, access, family)
    pulls = stage in (MeshPass.IDS, MeshPass.CUTOUT_IDS)  # its vertices, from a storage buffer
    return Source(modules, () if pulls else parts.layouts, parts)


@unique
class Variant(AnyVariant):
    GBUFFER_PBR_STATIC_SINGLE = _mesh(MeshPass.GBUFFER, Deform.STATIC, Access.SINGLE, Family.PBR)
    GBUFFER_PBR_STATIC_SLOTS = _mesh(MeshPass.GBUFFER, Deform.STATIC, Access.SLOTS, Family.PBR)
    GBUFFER_PBR_STATIC_ARRAYS = _mesh(MeshPass.GBUFFER, Deform.STATIC, Access.ARRAYS, Family.PBR)
    GBUFFER_PBR_SKINNED_SINGLE = _mesh(MeshPass.GBUFFER, Deform.SKINNED, Access.SINGLE, Family.PBR)
    GBUFFER_PBR_SKINNED_SLOTS = _mesh(MeshPass.GBUFFER, Deform.SKINNED, Access.SLOTS, Family.PBR)
    GBUFFER_PBR_SKINNED_ARRAYS = _mesh(MeshPass.GBUFFER, Deform.SKINNED, Access.ARRAYS, Family.PBR)
    GBUFFER_PHONG_STATIC_SINGLE = _mesh(
        MeshPass.GBUFFER, Deform.STATIC, Access.SINGLE, Family.PHONG
    )
    GBUFFER_PHONG_STATIC_SLOTS = _mesh(MeshPass.GBUFFER, Deform.STATIC, Access.SLOTS, Family.PHONG)
    GBUFFER_PHONG_STATIC_ARRAYS = _mesh(
        MeshPass.GBUFFER, Deform.STATIC, Access.ARRAYS, Family.PHONG
    )
    GBUFFER_PHONG_SKINNED_SINGLE = _mesh(
        MeshPass.GBUFFER, Deform.SKINNED, Access.SINGLE, Family.PHONG
    )
    GBUFFER_PHONG_SKINNED_SLOTS = _mesh(
        MeshPass.GBUFFER, Deform.SKINNED, Access.SLOTS, Family.PHONG
    )
    GBUFFER_PHONG_SKINNED_ARRAYS = _mesh(
        MeshPass.GBUFFER, Deform.SKINNED, Access.ARRAYS, Family.PHONG
    )

    LAYERS_STATIC_SINGLE = _mesh(MeshPass.LAYERS, Deform.STATIC, Access.SINGLE)
    LAYERS_STATIC_SLOTS = _mesh(MeshPass.LAYERS, Deform.STATIC, Access.SLOTS)
    LAYERS_STATIC_ARRAYS = _mesh(MeshPass.LAYERS, Deform.STATIC, Access.ARRAYS)
    LAYERS_SKINNED_SINGLE = _mesh(MeshPass.LAYERS, Deform.SKINNED, Access.SINGLE)
    LAYERS_SKINNED_SLOTS = _mesh(MeshPass.LAYERS, Deform.SKINNED, Access.SLOTS)
    LAYERS_SKINNED_ARRAYS = _mesh(MeshPass.LAYERS, Deform.SKINNED, Access.ARRAYS)

    FORWARD_PBR_STATIC_SINGLE = _mesh(MeshPass.FORWARD, Deform.STATIC, Access.SINGLE, Family.PBR)
    FORWARD_PBR_STATIC_SLOTS = _mesh(MeshPass.FORWARD, Deform.STATIC, Access.SLOTS, Family.PBR)
    FORWARD_PBR_STATIC_ARRAYS = _mesh(MeshPass.FORWARD, Deform.STATIC, Access.ARRAYS, Family.PBR)
    FORWARD_PBR_SKINNED_SINGLE = _mesh(MeshPass.FORWARD, Deform.SKINNED, Access.SINGLE, Family.PBR)
    FORWARD_PBR_SKINNED_SLOTS = _mesh(MeshPass.FORWARD, Deform.SKINNED, Access.SLOTS, Family.PBR)
    FORWARD_PBR_SKINNED_ARRAYS = _mesh(MeshPass.FORWARD, Deform.SKINNED, Access.ARRAYS, Family.PBR)
    FORWARD_PHONG_STATIC_SINGLE = _mesh(
        MeshPass.FORWARD, Deform.STATIC, Access.SINGLE, Family.PHONG
    )
    FORWARD_PHONG_STATIC_SLOTS = _mesh(MeshPass.FORWARD, Deform.STATIC, Access.SLOTS, Family.PHONG)
    FORWARD_PHONG_STATIC_ARRAYS = _mesh(
        MeshPass.FORWARD, Deform.STATIC, Access.ARRAYS, Family.PHONG
    )
    FORWARD_PHONG_SKINNED_SINGLE = _mesh(
        MeshPass.FORWARD, Deform.SKINNED, Access.SINGLE, Family.PHONG
    )
    FORWARD_PHONG_SKINNED_SLOTS = _mesh(
        MeshPass.FORWARD, Deform.SKINNED, Access.SLOTS, Family.PHONG
    )
    FORWARD_PHONG_SKINNED_ARRAYS = _mesh(
        MeshPass.FORWARD, Deform.SKINNED, Access.ARRAYS, Family.PHONG
    )

    CUSTOM_PBR_STATIC_SINGLE = _mesh(MeshPass.CUSTOM, Deform.STATIC, Access.SINGLE, Family.PBR)
    CUSTOM_PBR_STATIC_SLOTS = _mesh(MeshPass.CUSTOM, Deform.STATIC, Access.SLOTS, Family.PBR)
    CUSTOM_PBR_STATIC_ARRAYS = _mesh(MeshPass.CUSTOM, Deform.STATIC, Access.ARRAYS, Family.PBR)
    CUSTOM_PBR_SKINNED_SINGLE = _mesh(MeshPass.CUSTOM, Deform.SKINNED, Access.SINGLE, Family.PBR)
    CUSTOM_PBR_SKINNED_SLOTS = _mesh(MeshPass.CUSTOM, Deform.SKINNED, Access.SLOTS, Family.PBR)
    CUSTOM_PBR_SKINNED_ARRAYS = _mesh(MeshPass.CUSTOM, Deform.SKINNED, Access.ARRAYS, Family.PBR)
    CUSTOM_PHONG_STATIC_SINGLE = _mesh(MeshPass.CUSTOM, Deform.STATIC, Access.SINGLE, Family.PHONG)
    CUSTOM_PHONG_STATIC_SLOTS = _mesh(MeshPass.CUSTOM, Deform.STATIC, Access.SLOTS, Family.PHONG)
    CUSTOM_PHONG_STATIC_ARRAYS = _mesh(MeshPass.CUSTOM, Deform.STATIC, Access.ARRAYS, Family.PHONG)
    CUSTOM_PHONG_SKINNED_SINGLE = _mesh(
        MeshPass.CUSTOM, Deform.SKINNED, Access.SINGLE, Family.PHONG
    )
    CUSTOM_PHONG_SKINNED_SLOTS = _mesh(MeshPass.CUSTOM, Deform.SKINNED, Access.SLOTS, Family.PHONG)
    CUSTOM_PHONG_SKINNED_ARRAYS = _mesh(
        MeshPass.CUSTOM, Deform.SKINNED, Access.ARRAYS, Family.PHONG
    )

    CUTOUT_STATIC_SINGLE = _mesh(MeshPass.CUTOUT, Deform.STATIC, Access.SINGLE)
    CUTOUT_STATIC_SLOTS = _mesh(MeshPass.CUTOUT, Deform.STATIC, Access.SLOTS)
    CUTOUT_STATIC_ARRAYS = _mesh(MeshPass.CUTOUT, Deform.STATIC, Access.ARRAYS)
    CUTOUT_SKINNED_SINGLE = _mesh(MeshPass.CUTOUT, Deform.SKINNED, Access.SINGLE)
    CUTOUT_SKINNED_SLOTS = _mesh(MeshPass.CUTOUT, Deform.SKINNED, Access.SLOTS)
    CUTOUT_SKINNED_ARRAYS = _mesh(MeshPass.CUTOUT, Deform.SKINNED, Access.ARRAYS)

    GLOW_STATIC_SINGLE = _mesh(MeshPass.GLOW, Deform.STATIC, Access.SINGLE)
    GLOW_STATIC_SLOTS = _mesh(MeshPass.GLOW, Deform.STATIC, Access.SLOTS)
    GLOW_STATIC_ARRAYS = _mesh(MeshPass.GLOW, Deform.STATIC, Access.ARRAYS)
    GLOW_SKINNED_SINGLE = _mesh(MeshPass.GLOW, Deform.SKINNED, Access.SINGLE)
    GLOW_SKINNED_SLOTS = _mesh(MeshPass.GLOW, Deform.SKINNED, Access.SLOTS)
    GLOW_SKINNED_ARRAYS = _mesh(MeshPass.GLOW, Deform.SKINNED, Access.ARRAYS)

    CUTOUT_IDS_STATIC_SINGLE = _mesh(MeshPass.CUTOUT_IDS, Deform.STATIC, Access.SINGLE)
    CUTOUT_IDS_STATIC_SLOTS = _mesh(MeshPass.CUTOUT_IDS, Deform.STATIC, Access.SLOTS)
    CUTOUT_IDS_STATIC_ARRAYS = _mesh(MeshPass.CUTOUT_IDS, Deform.STATIC, Access.ARRAYS)
    CUTOUT_IDS_SKINNED_SINGLE = _mesh(MeshPass.CUTOUT_IDS, Deform.SKINNED, Access.SINGLE)
    CUTOUT_IDS_SKINNED_SLOTS = _mesh(MeshPass.CUTOUT_IDS, Deform.SKINNED, Access.SLOTS)
    CUTOUT_IDS_SKINNED_ARRAYS = _mesh(MeshPass.CUTOUT_IDS, Deform.SKINNED, Access.ARRAYS)

    IDS_STATIC = _mesh(MeshPass.IDS, Deform.STATIC)
    IDS_SKINNED = _mesh(MeshPass.IDS, Deform.SKINNED)
    DEPTH_STATIC = _mesh(MeshPass.DEPTH, Deform.STATIC)
    DEPTH_SKINNED = _mesh(MeshPass.DEPTH, Deform.SKINNED)
    FLAT_STATIC = _mesh(MeshPass.FLAT, Deform.STATIC)
    FLAT_SKINNED = _mesh(MeshPass.FLAT, Deform.SKINNED)

    LIGHTING = Source(("pipeline/lighting", "pixel/every"))
    VOLUMETRICS = Source(("pipeline/volumetrics", "pixel/every"))
    MOTION_BLUR = Source(("pipeline/motion_blur", "pixel/every"))

    SHRINK = Source(("pipeline/shrink", "pixel/every"))
    HALVE = Source(("pipeline/halve", "pixel/every"))
    GAUSSIAN = Source(("pipeline/gaussian", "pixel/every"))
    COMPOSITE = Source(("pipeline/composite", "pixel/every"))
    TONE_MAPPING = Source(("pipeline/tone_mapping", "pixel/every"))
    CAMERA_MOTION = Source(("pipeline/camera_motion",))
    CUBE_MIP = Source(("pipeline/cube_mip",))
    OUTPUT = Source(("pipeline/output",))


# A variant that has no family, or no access, serves them all.
MESH_VARIANTS = {
    (parts.stage, family, parts.deform, access): variant
    for variant in Variant
    if (parts := variant.mesh)
    for family in Family
    for access in Access
    if parts.family in (family, None) and parts.access in (access, None)
}


def mesh_variant(stage: MeshPass, family: Family, deform: Deform, access: Access) -> Variant:
    return MESH_VARIANTS[stage, family, deform, access]


def single_program(stage: MeshPass, material: Material, deform: Deform) -> Program:
    """Return the program that draws one material's meshes."""
    return material_program(mesh_variant(stage, material.family, deform, Access.SINGLE), material)
