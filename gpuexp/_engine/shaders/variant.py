"""Every shader that exists, as one flat enum.

A variant's source is its WGSL modules, joined. Modules of one role (static or skinned; single,
slots or arrays; PBR or Blinn-Phong) define the same functions, so any of them fits. What changes
no interface, such as the set of maps in use, is a constant of the `Program` instead.
"""

from dataclasses import dataclass
from enum import Enum, unique

from .layouts import CARD_INSTANCE, SKIN, SLOT, VERTEX, CardKind
from .structs import VertexLayout


class MeshPass(Enum):
    """What a mesh draw produces."""

    GBUFFER = "gbuffer"
    LAYERS = "layers"  # clearcoat and sheen, beside the G-buffer
    FORWARD = "forward"
    CUTOUT = "cutout"  # depth alone, through the base colour's alpha
    GLOW = "glow"
    DEPTH = "depth"
    FLAT = "flat"  # one colour an object, for debug views
    CUSTOM = "custom"  # whatever a user's WGSL returns
    IDS = "ids"  # each pixel's triangle
    CUTOUT_IDS = "cutout_ids"


class Family(Enum):
    PBR = "pbr"
    PHONG = "phong"  # unlit materials too


class Deform(Enum):
    STATIC = "static"
    SKINNED = "skinned"  # morphed meshes too


class Access(Enum):
    """How a draw reaches its materials."""

    SINGLE = "single"
    SLOTS = "slots"
    ARRAYS = "arrays"


@dataclass(frozen=True)
class MeshParts:
    stage: MeshPass
    deform: Deform
    access: Access | None
    family: Family | None

    @property
    def layouts(self) -> tuple[VertexLayout, ...]:
        return mesh_layouts(self.deform, self.access)


def mesh_layouts(deform: Deform, access: Access | None) -> tuple[VertexLayout, ...]:
    skin = (SKIN,) if deform is Deform.SKINNED else ()
    return VERTEX, *skin, *((SLOT,) if access is Access.SLOTS else ())


@dataclass(frozen=True)
class Source:
    modules: tuple[str, ...]
    layouts: tuple[VertexLayout, ...] = ()
    mesh: MeshParts | None = None


def _mesh(
    stage: MeshPass, deform: Deform, access: Access | None = None, family: Family | None = None
) -> Source:
    modules = tuple(f"mesh/{part.value}" for part in (stage, family, deform, access) if part)
    parts = MeshParts(stage, deform, access, family)
    pulls = stage in (MeshPass.IDS, MeshPass.CUTOUT_IDS)  # its vertices, from a storage buffer
    return Source(modules, () if pulls else parts.layouts, parts)


@unique
class Variant(Enum):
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

    LIGHTING = Source(("pixel/lighting", "pixel/every"))
    VOLUMETRICS = Source(("pixel/volumetrics", "pixel/every"))
    MOTION_BLUR = Source(("pixel/motion_blur", "pixel/every"))
    CUSTOM = Source(("pixel/every",))

    RESAMPLE = Source(("pixel/resample", "pixel/every"))
    SHRINK = Source(("pixel/shrink", "pixel/every"))
    HALVE = Source(("physical/halve", "pixel/every"))
    GAUSSIAN = Source(("pixel/gaussian", "pixel/every"))
    COMPOSITE = Source(("pixel/composite", "pixel/every"))
    TONE_MAPPING = Source(("pixel/tone_mapping", "pixel/every"))
    CUBE_MIP = Source(("pixel/cube_mip",))
    OUTPUT = Source(("pixel/output",))

    CARD_ALPHA = Source(("cards/alpha", "cards/op"), (CARD_INSTANCE,))
    CARD_ALPHA_BATCH = Source(("cards/alpha", "cards/batch"), (CARD_INSTANCE,))
    CARD_CLIP = Source(("cards/clip", "cards/op"), (CARD_INSTANCE,))
    CARD_CLIP_BATCH = Source(("cards/clip", "cards/batch"), (CARD_INSTANCE,))
    CARD_BLUR = Source(("cards/blur", "cards/op"), (CARD_INSTANCE,))
    CARD_BLUR_BATCH = Source(("cards/blur", "cards/batch"), (CARD_INSTANCE,))
    ATLAS_VIEW = Source(("cards/atlas_view",))

    @property
    def source_key(self) -> str:
        return "+".join(self.value.modules)

    @property
    def layouts(self) -> tuple[VertexLayout, ...]:
        """Its vertex and instance buffers, in slot order. Compute shaders have none."""
        return self.value.layouts

    @property
    def mesh(self) -> MeshParts | None:
        return self.value.mesh

    @classmethod
    def from_source_key(cls, key: str) -> "Variant | None":
        return next((variant for variant in cls if variant.source_key == key), None)


# A variant that has no family, or no access, serves them all.
_MESH_VARIANTS = {
    (parts.stage, family, parts.deform, access): variant
    for variant in Variant
    if (parts := variant.mesh)
    for family in Family
    for access in Access
    if parts.family in (family, None) and parts.access in (access, None)
}
# Alone, and batched.
_CARD_VARIANTS = dict.fromkeys(CardKind, (Variant.CARD_ALPHA, Variant.CARD_ALPHA_BATCH)) | {
    CardKind.CLIP: (Variant.CARD_CLIP, Variant.CARD_CLIP_BATCH),
    CardKind.BLUR: (Variant.CARD_BLUR, Variant.CARD_BLUR_BATCH),
}


def mesh_variant(stage: MeshPass, family: Family, deform: Deform, access: Access) -> Variant:
    return _MESH_VARIANTS[stage, family, deform, access]


def card_variant(kind: CardKind, *, batched: bool) -> Variant:
    return _CARD_VARIANTS[kind][batched]
