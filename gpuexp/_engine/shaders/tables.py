"""Generated WGSL for shaders that read the scene's tables, in the place of vertex buffers."""

from collections.abc import Mapping

from .layouts import ALL_MAPS
from .maps import unit_names
from .reflect import Constant
from .structs import Attribute, VertexLayout, vertex_struct
from .variant import Deform, Family

# An attribute, from the words that hold it.
_UNPACKED = {
    Attribute.U32: "{0}",
    Attribute.U16X4: "vec4u({0} & 0xffffu, {0} >> 16u, {1} & 0xffffu, {1} >> 16u)",
    Attribute.F32X2: "bitcast<vec2f>(vec2u({0}, {1}))",
    Attribute.F32X3: "bitcast<vec3f>(vec3u({0}, {1}, {2}))",
    Attribute.F32X4: "bitcast<vec4f>(vec4u({0}, {1}, {2}, {3}))",
    Attribute.F16X4: "vec4f(unpack2x16float({0}), unpack2x16float({1}))",
    Attribute.SNORM16X4: "vec4f(unpack2x16snorm({0}), unpack2x16snorm({1}))",
}


def vertices_module(layouts: tuple[VertexLayout, ...], *, positions_only: bool = False) -> str:
    """`vertex_at(place)`, from a storage buffer in which the layouts' records alternate."""
    members, stride = [], 0
    for layout in layouts:
        for name, kind in layout.attributes.items():
            if positions_only and name != "position":
                continue
            count = layout.dtype[name].itemsize // 4
            words = (f"vertex_words[at + {stride + word}u]" for word in range(count))
            members.append(f"vertex.{name} = {_UNPACKED[kind].format(*words)};")
            stride += count
    return "\n".join(
        [
            vertex_struct(layouts),
            "@group(2) var<storage> vertex_words: array<u32>;",
            "@group(2) var<storage> vertex_indices: array<u32>;",
            f"fn vertex_at(place: u32) -> VertexIn {{ let at = place * {stride}u;",
            f"var vertex: VertexIn; {' '.join(members)} return vertex; }}",
        ]
    )


def parts_of(constants: Mapping[str, Constant]) -> tuple[Family, Deform]:
    """A kernel is a user's whole WGSL, and so has constants in the place of a variant."""
    family = Family.PHONG if constants.get("PHONG_FAMILY") else Family.PBR
    return family, Deform.SKINNED if constants.get("SKINNED") else Deform.STATIC


def gradient_maps_module(mask: int) -> str:
    """As `maps_module` for arrays, but through `sample_layer`, which gives the gradients."""
    units = {kind.value: unit_names(kind.value) for kind in ALL_MAPS if mask >> kind & 1}
    return "\n".join(
        [
            *(f"@group(1) var {texture}: texture_2d_array<f32>;" for texture, _ in units.values()),
            *(f"@group(1) var {sampler}: sampler;" for _, sampler in units.values()),
            "fn sample_map(kind: u32, slot: u32, uv: vec2f, layer: f32) -> vec4f {",
            *(
                f"if kind == {kind}u {{"
                f" return sample_layer({texture}, {sampler}, kind, uv, layer); }}"
                for kind, (texture, sampler) in units.items()
            ),
            "return vec4f(1.0); }",
        ]
    )


def motion_store_module(constants: Mapping[str, Constant]) -> str:
    head = "fn store_motion(xy: vec2u, motion: vec2f)"
    if not constants.get("STORES_MOTION"):
        return f"{head} {{}}"
    format = "rgba16float" if constants.get("WIDE_MOTION") else "rg16float"
    return (
        f"@group(0) var motion_store: texture_storage_2d<{format}, write>;\n"
        f"{head} {{ textureStore(motion_store, xy, vec4f(motion, 0.0, 0.0)); }}"
    )
