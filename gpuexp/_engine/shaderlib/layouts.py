"""The memory layouts that the 3D renderer shares between Python and WGSL."""

from enum import IntEnum, IntFlag

from ..shaders.structs import Array, Attribute, Struct, Type, VertexLayout


class MapKind(IntEnum):
    BASE = 0
    NORMAL = 1
    OCCLUSION = 2
    ROUGHNESS = 3  # Blinn-Phong keeps its specular map here
    METALNESS = 4
    EMISSIVE = 5


class PhysicalMap(IntEnum):
    """They follow `MapKind`, in the longer record of a physical material."""

    SPECULAR = 6
    SPECULAR_COLOR = 7
    COAT = 8
    COAT_ROUGHNESS = 9
    COAT_NORMAL = 10
    SHEEN_COLOR = 11
    SHEEN_ROUGHNESS = 12
    TRANSMISSION = 13
    THICKNESS = 14


AnyMap = MapKind | PhysicalMap
ALL_MAPS: tuple[AnyMap, ...] = (*MapKind, *PhysicalMap)


class GlassSide(IntEnum):
    """Which fragments a draw keeps, by the depth of a transmissive surface at their pixel."""

    AT = 1
    AHEAD = 2
    BEHIND = 3
    NOT_AHEAD = 4  # behind it, or where there is none


class Model(IntEnum):
    UNLIT = 0
    PHONG = 1
    PBR = 2


class Reflection(IntEnum):
    """How a surface uses the environment map."""

    NONE = 0
    LIT = 1
    MULTIPLY = 2
    MIX = 3
    ADD = 4


class MaterialFlag(IntFlag):
    FLAT = 1
    KEEP_BELOW_CUTOFF = 2
    SHOW_NORMALS = 4
    IGNORE_ALPHA = 8
    ENCODED_BASE = 16
    ENCODED_EMISSIVE = 32
    ENCODED_SPECULAR = 1 << 16
    ENCODED_SHEEN = 1 << 17
    LAYERED = 1 << 18


class LightKind(IntEnum):
    DIRECTIONAL = 0
    POINT = 1
    SPOT = 2


class LightFlag(IntFlag):
    GLTF_FALLOFF = 1  # toward the edge of its range and of its cone
    LIT_SIDES_CAST = 2  # so that a lit surface is in the shadow map itself


class Backdrop(IntEnum):
    GRADIENT = 0
    IMAGE = 1
    SKYBOX = 2


class CardKind(IntEnum):
    """What a card primitive draws. The last three are also the kinds of task."""

    QUAD = 0
    BOX = 1
    IMAGE = 2
    GRADIENT = 3
    SHADOW = 4
    TEXT = 5
    GROUP = 6
    CLIP = 7
    BLUR = 8


ENUMS = (
    CardKind,
    MapKind,
    PhysicalMap,
    GlassSide,
    Model,
    Reflection,
    MaterialFlag,
    LightKind,
    LightFlag,
    Backdrop,
)

# `owner` is added to the instance index to find the object. Only merged geometry sets it.
VERTEX = VertexLayout(
    position=Attribute.F32X3,
    normal=Attribute.SNORM16X4,
    tangent=Attribute.SNORM16X4,
    uv=Attribute.F32X4,
    color=Attribute.F16X4,
    owner=Attribute.U32,
)
SKIN = VertexLayout(joints=Attribute.U16X4, weights=Attribute.F32X4, first_delta=Attribute.U32)
SLOT = VertexLayout(slot=Attribute.U32)

# `corner`, `mask` and `source` are where those tasks lie: x, y and a layer, or -1 for none.
CARD_INSTANCE = VertexLayout(
    per_instance=True,
    primitive=Attribute.U32,
    kind=Attribute.U32,
    glyph=Attribute.U32,
    uniforms=Attribute.U32,
    task=Attribute.U32,
    mask_task=Attribute.U32,
    corner=Attribute.F32X2,
    mask=Attribute.F32X3,
    source=Attribute.F32X3,
)

VIEW = Struct(
    "View",
    # All is drawn relative to `origin`, a point of the world near the camera. This comes first:
    # Mesa 22's lavapipe crashes if a branch starts from any other word of a fourth uniform buffer.
    clip_from_relative=Type.MAT4,
    previous_clip_from_relative=Type.MAT4,
    clip_from_world=Type.MAT4,
    previous_clip_from_world=Type.MAT4,
    view_from_clip=Type.MAT4,
    world_from_view=Type.MAT4,
    size=Type.VEC2,
    orthographic=Type.U32,
    mip_bias=Type.F32,
    dither=Type.F32,  # added to the noise of fog and blur, so that jittered samples average it
    logical_height=Type.F32,
    origin=Type.VEC3,
    exposure=Type.F32,
    relative_eye=Type.VEC3,
)

# What does not change between frames. `palette` and `first_weight` index the pose buffer.
OBJECT = Struct(
    "Object",
    material=Type.U32,
    receives_shadow=Type.U32,
    marks=Type.U32,
    palette=Type.U32,
    first_weight=Type.U32,
    morphs=Type.U32,
)

# The two rows of a texture transform. `layer` is negative where the material lacks the map.
MAP = Struct("Map", u=Type.VEC3, uv_set=Type.U32, v=Type.VEC3, layer=Type.F32)

MATERIAL = Struct(
    "Material",
    color=Type.VEC4,
    emissive=Type.VEC3,
    cutoff=Type.F32,
    specular=Type.VEC3,
    gloss=Type.F32,
    normal_scale=Type.VEC2,
    metalness=Type.F32,
    occlusion=Type.F32,
    environment=Type.F32,
    model=Type.U32,
    reflection=Type.U32,
    flags=Type.U32,
    maps=Array(MAP, len(MapKind)),
)

# Its first bytes are a MATERIAL.
PHYSICAL_MATERIAL = Struct(
    "Material",
    **MATERIAL.fields | {"maps": Array(MAP, len(ALL_MAPS))},
    head_on=Type.VEC3,  # `specular` before it is clamped, and scaled by the strength
    specular_strength=Type.F32,
    sheen=Type.VEC3,
    sheen_gloss=Type.F32,
    coat_normal_scale=Type.VEC2,
    coat=Type.F32,
    coat_gloss=Type.F32,
    absorption=Type.VEC3,  # for each unit of length in the world
    transmission=Type.F32,
    thickness=Type.F32,
    ior=Type.F32,
)

LIGHT = Struct(
    "Light",
    position=Type.VEC3,
    kind=Type.U32,
    direction=Type.VEC3,
    reach=Type.F32,
    color=Type.VEC3,
    decay=Type.F32,
    cone=Type.VEC2,
    shadow_layer=Type.F32,
    shadow_bias=Type.F32,
    remainder=Type.VEC3,  # what `position` lost when it was rounded to 32 bits
    flags=Type.U32,
)

MAX_CASCADES = 6

SURROUNDINGS = Struct(
    "Surroundings",
    corners=Array(Type.VEC4, 4),
    sky_from_world=Type.MAT4,
    ambient=Type.VEC3,
    lights=Type.U32,
    panorama_mean=Type.VEC3,
    environment_scale=Type.F32,  # its texels are divided by this, to fit half floats
    cascades=Array(Type.VEC4, MAX_CASCADES),  # the sphere that each covers: centre and radius
    shadow_depth=Type.VEC4,  # a plane's equation, which gives 1 or -1 where cascades end
    exposure=Type.F32,
)

FOG = Struct(
    "Fog",
    color=Type.VEC3,
    density=Type.F32,
    anisotropy=Type.F32,
    distance=Type.F32,
    steps=Type.U32,
)

EFFECT = Struct("Effect", direction=Type.VEC2, strength=Type.F32)

FRAME_INFO = Struct(
    "FrameInfo",
    size=Type.VEC2,
    time=Type.F32,
    index=Type.U32,
    has_previous=Type.U32,
    repeat=Type.U32,
    jitter=Type.VEC2,
)

# A mesh of a draw list, with a box around its geometry at rest.
LISTED_MESH = Struct(
    "ListedMesh",
    center=Type.VEC3,
    first_item=Type.U32,
    extent=Type.VEC3,
    first_object=Type.U32,
    morph_reach=Type.VEC3,
    first_draw=Type.U32,
    levels=Type.U32,
    palette=Type.U32,
    bones=Type.U32,
    first_weight=Type.U32,
    morphs=Type.U32,
    weight_slack=Type.F32,
)

LISTED_DRAW = Struct(
    "ListedDraw",
    index_count=Type.U32,
    first_index=Type.U32,
    base_vertex=Type.U32,
    first_instance=Type.U32,
    first_listed=Type.U32,
    first_item=Type.U32,
    end_item=Type.U32,
    level=Type.U32,
    error=Type.F32,
    page=Type.U32,
)

STRUCTS = (
    *(VIEW, OBJECT, MAP, LIGHT, SURROUNDINGS, FOG, EFFECT, FRAME_INFO),
    *(LISTED_MESH, LISTED_DRAW),
)
