"""Generated WGSL for what a lit mesh's vertices hand to its fragments.

Shaders work with `Varyings`, which has every member. Only those that a program uses are in the
`VertexOutput`, since a rasteriser pays for each one in every triangle; the rest read as zero.
"""

from collections.abc import Mapping

from .layouts import AnyMap, MapKind, PhysicalMap
from .maps import mask_of
from .reflect import Constant


def varyings_module(maps: int, constants: Mapping[str, Constant]) -> str:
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
