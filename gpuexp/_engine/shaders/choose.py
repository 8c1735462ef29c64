"""Choosing a variant.

No match here has a wildcard arm, which would silently give a new case some other case's shader.
A case that is missing reaches `assert_never`, and mypy reports it.
"""

from typing import TypeVar, assert_never

from .layouts import CardKind
from .variant import Access, Deform, Family, MeshPass, Variant

T = TypeVar("T")

_GBUFFER_PBR = (
    (
        Variant.GBUFFER_PBR_STATIC_SINGLE,
        Variant.GBUFFER_PBR_STATIC_SLOTS,
        Variant.GBUFFER_PBR_STATIC_ARRAYS,
    ),
    (
        Variant.GBUFFER_PBR_SKINNED_SINGLE,
        Variant.GBUFFER_PBR_SKINNED_SLOTS,
        Variant.GBUFFER_PBR_SKINNED_ARRAYS,
    ),
)
_GBUFFER_PHONG = (
    (
        Variant.GBUFFER_PHONG_STATIC_SINGLE,
        Variant.GBUFFER_PHONG_STATIC_SLOTS,
        Variant.GBUFFER_PHONG_STATIC_ARRAYS,
    ),
    (
        Variant.GBUFFER_PHONG_SKINNED_SINGLE,
        Variant.GBUFFER_PHONG_SKINNED_SLOTS,
        Variant.GBUFFER_PHONG_SKINNED_ARRAYS,
    ),
)
_FORWARD_PBR = (
    (
        Variant.FORWARD_PBR_STATIC_SINGLE,
        Variant.FORWARD_PBR_STATIC_SLOTS,
        Variant.FORWARD_PBR_STATIC_ARRAYS,
    ),
    (
        Variant.FORWARD_PBR_SKINNED_SINGLE,
        Variant.FORWARD_PBR_SKINNED_SLOTS,
        Variant.FORWARD_PBR_SKINNED_ARRAYS,
    ),
)
_FORWARD_PHONG = (
    (
        Variant.FORWARD_PHONG_STATIC_SINGLE,
        Variant.FORWARD_PHONG_STATIC_SLOTS,
        Variant.FORWARD_PHONG_STATIC_ARRAYS,
    ),
    (
        Variant.FORWARD_PHONG_SKINNED_SINGLE,
        Variant.FORWARD_PHONG_SKINNED_SLOTS,
        Variant.FORWARD_PHONG_SKINNED_ARRAYS,
    ),
)
_CUSTOM_PBR = (
    (
        Variant.CUSTOM_PBR_STATIC_SINGLE,
        Variant.CUSTOM_PBR_STATIC_SLOTS,
        Variant.CUSTOM_PBR_STATIC_ARRAYS,
    ),
    (
        Variant.CUSTOM_PBR_SKINNED_SINGLE,
        Variant.CUSTOM_PBR_SKINNED_SLOTS,
        Variant.CUSTOM_PBR_SKINNED_ARRAYS,
    ),
)
_CUSTOM_PHONG = (
    (
        Variant.CUSTOM_PHONG_STATIC_SINGLE,
        Variant.CUSTOM_PHONG_STATIC_SLOTS,
        Variant.CUSTOM_PHONG_STATIC_ARRAYS,
    ),
    (
        Variant.CUSTOM_PHONG_SKINNED_SINGLE,
        Variant.CUSTOM_PHONG_SKINNED_SLOTS,
        Variant.CUSTOM_PHONG_SKINNED_ARRAYS,
    ),
)
_LAYERS = (
    (Variant.LAYERS_STATIC_SINGLE, Variant.LAYERS_STATIC_SLOTS, Variant.LAYERS_STATIC_ARRAYS),
    (Variant.LAYERS_SKINNED_SINGLE, Variant.LAYERS_SKINNED_SLOTS, Variant.LAYERS_SKINNED_ARRAYS),
)
_CUTOUT = (
    (Variant.CUTOUT_STATIC_SINGLE, Variant.CUTOUT_STATIC_SLOTS, Variant.CUTOUT_STATIC_ARRAYS),
    (Variant.CUTOUT_SKINNED_SINGLE, Variant.CUTOUT_SKINNED_SLOTS, Variant.CUTOUT_SKINNED_ARRAYS),
)
_CUTOUT_IDS = (
    (
        Variant.CUTOUT_IDS_STATIC_SINGLE,
        Variant.CUTOUT_IDS_STATIC_SLOTS,
        Variant.CUTOUT_IDS_STATIC_ARRAYS,
    ),
    (
        Variant.CUTOUT_IDS_SKINNED_SINGLE,
        Variant.CUTOUT_IDS_SKINNED_SLOTS,
        Variant.CUTOUT_IDS_SKINNED_ARRAYS,
    ),
)
_GLOW = (
    (Variant.GLOW_STATIC_SINGLE, Variant.GLOW_STATIC_SLOTS, Variant.GLOW_STATIC_ARRAYS),
    (Variant.GLOW_SKINNED_SINGLE, Variant.GLOW_SKINNED_SLOTS, Variant.GLOW_SKINNED_ARRAYS),
)


def mesh_variant(stage: MeshPass, family: Family, deform: Deform, access: Access) -> Variant:
    match stage:
        case MeshPass.GBUFFER:
            twins = _by_family(family, _GBUFFER_PBR, _GBUFFER_PHONG)
            return _by_access(access, *_by_deform(deform, *twins))
        case MeshPass.FORWARD:
            twins = _by_family(family, _FORWARD_PBR, _FORWARD_PHONG)
            return _by_access(access, *_by_deform(deform, *twins))
        case MeshPass.CUSTOM:
            twins = _by_family(family, _CUSTOM_PBR, _CUSTOM_PHONG)
            return _by_access(access, *_by_deform(deform, *twins))
        case MeshPass.LAYERS:
            return _by_access(access, *_by_deform(deform, *_LAYERS))
        case MeshPass.CUTOUT:
            return _by_access(access, *_by_deform(deform, *_CUTOUT))
        case MeshPass.GLOW:
            return _by_access(access, *_by_deform(deform, *_GLOW))
        case MeshPass.CUTOUT_IDS:
            return _by_access(access, *_by_deform(deform, *_CUTOUT_IDS))
        case MeshPass.IDS:
            return _by_deform(deform, Variant.IDS_STATIC, Variant.IDS_SKINNED)
        case MeshPass.DEPTH:
            return _by_deform(deform, Variant.DEPTH_STATIC, Variant.DEPTH_SKINNED)
        case MeshPass.FLAT:
            return _by_deform(deform, Variant.FLAT_STATIC, Variant.FLAT_SKINNED)
    assert_never(stage)


def _by_family(family: Family, pbr: T, phong: T) -> T:
    match family:
        case Family.PBR:
            return pbr
        case Family.PHONG:
            return phong
    assert_never(family)


def _by_deform(deform: Deform, static: T, skinned: T) -> T:
    match deform:
        case Deform.STATIC:
            return static
        case Deform.SKINNED:
            return skinned
    assert_never(deform)


def _by_access(access: Access, single: T, slots: T, arrays: T) -> T:
    match access:
        case Access.SINGLE:
            return single
        case Access.SLOTS:
            return slots
        case Access.ARRAYS:
            return arrays
    assert_never(access)


def card_variant(kind: CardKind, *, batched: bool) -> Variant:
    match kind:
        case CardKind.CLIP:
            return Variant.CARD_CLIP_BATCH if batched else Variant.CARD_CLIP
        case CardKind.BLUR:
            return Variant.CARD_BLUR_BATCH if batched else Variant.CARD_BLUR
        case (
            CardKind.QUAD
            | CardKind.BOX
            | CardKind.IMAGE
            | CardKind.GRADIENT
            | CardKind.SHADOW
            | CardKind.TEXT
            | CardKind.GROUP
        ):
            return Variant.CARD_ALPHA_BATCH if batched else Variant.CARD_ALPHA
    assert_never(kind)
