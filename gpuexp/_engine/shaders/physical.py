"""The WGSL that only scenes with physical materials pay for.

`#import optional/name` gives `physical/name` if the program has the constants that it needs, and
otherwise `physical/no_name`, whose functions of the same names do nothing.

| constant | means |
|---|---|
| `PHYSICAL` | its materials are the longer records |
| `LAYERS` | a `Surface` has `layers` |
| `TRANSMISSION` | it shows the picture that lies behind |
| `GLASS_SIDE` | it keeps to a transmissive surface, or to one side of it |
| `SECOND_GLASS` | and leaves out what lies behind the second such surface |
"""

from collections.abc import Mapping

from .layouts import MATERIAL, PHYSICAL_MATERIAL
from .reflect import Constant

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
    """None if the module of that name is not one of these."""
    kind, _, item = name.partition("/")
    if kind == "optional":
        is_needed = all(constants.get(each) for each in _NEEDS[item])
        return f"#import physical/{'' if is_needed else 'no_'}{item}"
    if name == "struct/Material":
        return (PHYSICAL_MATERIAL if constants.get("PHYSICAL") else MATERIAL).wgsl
    if name == "struct/Surface" and constants.get("LAYERS"):
        return "#import physical/layers\n" + _SURFACE.format("    layers: Layers,\n")
    return _SURFACE.format("") if name == "struct/Surface" else None
