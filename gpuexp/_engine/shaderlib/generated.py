"""WGSL that is generated from a program's constants."""

from collections.abc import Mapping

from ..shaders.reflect import Constant
from ..shaders.structs import Attribute, VertexLayout, vertex_struct
from .layouts import ALL_MAPS, MATERIAL, PHYSICAL_MATERIAL, AnyMap, MapKind, PhysicalMap
from .maps import mask_of, unit_names
from .variant import Deform, Family


def varyings_module(maps: int, constants: Mapping[str, Constant]) -> str:
    """Return the WGSL of what a lit mesh's vertices hand to its fragments.

    Shaders work with `Varyings`, which has every member. Only those that a program uses are in the
    `VertexOutput`, since a rasteriser pays for each one in every triangle; the rest read as zero.
    """

    def any_of(*kinds: AnyMap) -> bool:
        return bool(maps & mask_of(kinds))

    motion, fragment = (bool(constants.get(each)) for each in ("MOTION", "FRAGMENT"))
    members = [
        ("position", "vec3f", True),
        ("normal", "vec3f", True),
        ("color", "vec4f", True),
        ("ids", "vec2u", True),  # the material, and flags
        ("tangent", "vec4f", any_of(MapKind.NORMAL, PhysicalMap.COAT_NORMAL)),
        ("uvs", "vec4f", any_of(MapKind.BASE, MapKind.EMISSIVE)),
        ("shape_uvs", "vec4f", any_of(MapKind.NORMAL, MapKind.OCCLUSION)),
        ("finish_uvs", "vec4f", any_of(MapKind.ROUGHNESS, MapKind.METALNESS)),
        ("previous_clip", "vec3f", motion),
        ("corner", "vec2f", "WIREFRAME" in constants),
        ("uv", "vec2f", fragment),
        ("object", "u32", fragment or bool(constants.get("TRANSMISSION"))),
    ]
    if constants.get("PHYSICAL"):
        members += [
            ("specular_uvs", "vec4f", any_of(PhysicalMap.SPECULAR, PhysicalMap.SPECULAR_COLOR)),
            ("coat_uvs", "vec4f", any_of(PhysicalMap.COAT, PhysicalMap.COAT_ROUGHNESS)),
            ("coat_normal_uv", "vec2f", any_of(PhysicalMap.COAT_NORMAL)),
            ("sheen_uvs", "vec4f", any_of(PhysicalMap.SHEEN_COLOR, PhysicalMap.SHEEN_ROUGHNESS)),
            ("volume_uvs", "vec4f", any_of(PhysicalMap.TRANSMISSION, PhysicalMap.THICKNESS)),
        ]
    used = [(name, kind) for name, kind, is_used in members if is_used]
    names = ["clip", *(name for name, _ in used)]
    return "\n".join(
        [
            "struct Varyings { clip: vec4f,",
            *(f"{name}: {kind}," for name, kind, _ in members),
            "}",
            "struct VertexOutput { @builtin(position) @invariant clip: vec4f,",
            *(
                f"@location({index}) {'@interpolate(flat) ' * ('u' in kind)}{name}: {kind},"
                for index, (name, kind) in enumerate(used)
            ),
            "}",
            "fn to_output(all: Varyings) -> VertexOutput {",
            f"return VertexOutput({', '.join(f'all.{name}' for name in names)});",
            "}",
            "fn from_output(interpolated: VertexOutput) -> Varyings { var all: Varyings;",
            *(f"all.{name} = interpolated.{name};" for name in names),
            "return all; }",
            # With a `start` of 0, and weights that are gradients, it gives gradients.
            "fn interpolate(a: Varyings, b: Varyings, c: Varyings, start: f32, weights: vec2f)",
            "-> Varyings { var all = a;",
            *(
                f"all.{name} = a.{name} * start + (b.{name} - a.{name}) * weights.x"
                f" + (c.{name} - a.{name}) * weights.y;"
                for name in ["clip", *(name for name, kind in used if "u" not in kind)]
            ),
            "return all; }",
        ]
    )


_NEEDS = {
    "maps": ("PHYSICAL",),
    "material": ("PHYSICAL", "LAYERS"),
    "stored": ("LAYERS",),
    "light": ("LAYERS",),
    "transmission": ("TRANSMISSION",),
    "order": ("GLASS_SIDE",),
    "second": ("SECOND_GLASS",),
}

_SURFACE = """struct Surface {{
    albedo: vec3f,
    occlusion: f32,
    normal: vec3f,
    gloss: f32,      // roughness, or shininess
    specular: vec3f, // the reflectance of a dielectric, or the specular colour
    metalness: f32,  // or the specular strength
    emissive: vec3f,
    environment: f32,
    model: u32,
    reflection: u32,
    receives_shadow: u32,
    marks: u32,      // four bits that choose light functions, six of a tag, and MARK_LAYERED
{}}}"""


def physical_module(name: str, constants: Mapping[str, Constant]) -> str | None:
    """Return WGSL that only scenes with physical materials pay for, or None for another name.

    `optional/name` gives `physical/name` if the program has the constants that it needs, and
    otherwise `physical/no_name`, whose functions of the same names do nothing.

    | constant | means |
    |---|---|
    | `PHYSICAL` | its materials are the longer records |
    | `LAYERS` | a `Surface` has `layers` |
    | `TRANSMISSION` | it shows the picture that lies behind |
    | `GLASS_SIDE` | it keeps to a transmissive surface, or to one side of it |
    | `SECOND_GLASS` | and leaves out what lies behind the second such surface |
    """
    kind, _, item = name.partition("/")
    if kind == "optional":
        is_needed = all(constants.get(each) for each in _NEEDS[item])
        return f"#import physical/{'' if is_needed else 'no_'}{item}"
    if name == "struct/Material":
        return (PHYSICAL_MATERIAL if constants.get("PHYSICAL") else MATERIAL).wgsl
    if name == "struct/Surface" and constants.get("LAYERS"):
        return "#import physical/layers\n" + _SURFACE.format("    layers: Layers,\n")
    return _SURFACE.format("") if name == "struct/Surface" else None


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
