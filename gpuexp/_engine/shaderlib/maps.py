"""Generated WGSL that binds and samples a draw's texture maps.

It is generated because the number of bindings varies: only the maps in use are declared, and the
slots scheme declares them once a slot. Each form defines `sample_map(kind, slot, uv, layer)`,
which is always called with a constant kind.
"""

from collections.abc import Iterable
from typing import assert_never

from .layouts import ALL_MAPS, AnyMap, MapKind, PhysicalMap
from .variant import Access

# A slot has four texture units. Occlusion, roughness and metalness share one, as glTF packs them.
SLOT_UNITS = 4
UNIT_OF: dict[AnyMap, int] = {
    MapKind.BASE: 0,
    MapKind.NORMAL: 1,
    MapKind.OCCLUSION: 2,
    MapKind.ROUGHNESS: 2,
    MapKind.METALNESS: 2,
    MapKind.EMISSIVE: 3,
    # These have a unit only if the material leaves it free, or has the same image there.
    PhysicalMap.SHEEN_COLOR: 0,
    PhysicalMap.COAT_NORMAL: 1,
    PhysicalMap.COAT: 2,
    PhysicalMap.COAT_ROUGHNESS: 2,
    PhysicalMap.SHEEN_ROUGHNESS: 3,
    PhysicalMap.SPECULAR: 3,
    PhysicalMap.SPECULAR_COLOR: 3,
    PhysicalMap.TRANSMISSION: 3,
    PhysicalMap.THICKNESS: 3,
}


def mask_of(kinds: Iterable[AnyMap]) -> int:
    """The value of the `MAPS` constant."""
    return sum(1 << kind for kind in set(kinds))


def slot_unit(kind: AnyMap, slot: int, slots: int) -> int:
    return UNIT_OF[kind] * slots + slot


def unit_names(unit: int) -> tuple[str, str]:
    """The WGSL names of a unit's texture and sampler. Outside slots, a map's kind is its unit."""
    return f"map_{unit}", f"map_sampler_{unit}"


def maps_module(access: Access, mask: int, slots: int) -> str:
    units: set[int] = set()
    body = []
    for kind in ALL_MAPS:
        if mask >> kind & 1:
            used, sampling = _sampling(access, kind, slots)
            units.update(used)
            body.append(f"if kind == {kind.value}u {{ {sampling} }}")
    texture = "texture_2d_array<f32>" if access is Access.ARRAYS else "texture_2d<f32>"
    declarations = [
        f"@group(1) var {name}: {kind};"
        for unit in sorted(units)
        for name, kind in zip(unit_names(unit), (texture, "sampler"), strict=True)
    ]
    head = "fn sample_map(kind: u32, slot: u32, uv: vec2f, layer: f32) -> vec4f {"
    if access is Access.SLOTS:
        # A quad's fragments are of one triangle, so all take the same branch on the slot, and keep
        # their gradients. Explicit ones would not choose quite the baseline's mip levels.
        head = f"@diagnostic(off, derivative_uniformity) {head}"
    return "\n".join([*declarations, head, *body, "return vec4f(1.0);", "}"])


def _sampling(access: Access, kind: AnyMap, slots: int) -> tuple[list[int], str]:
    def sampled(unit: int, place: str = "uv") -> str:
        return f"return textureSampleBias({', '.join(unit_names(unit))}, {place}, view.mip_bias);"

    match access:
        case Access.SINGLE:
            return [kind.value], sampled(kind.value)
        case Access.ARRAYS:
            return [kind.value], sampled(kind.value, "uv, i32(layer)")
        case Access.SLOTS:
            units = [slot_unit(kind, slot, slots) for slot in range(slots)]
            chain = (f"if slot == {slot}u {{ {sampled(unit)} }}" for slot, unit in enumerate(units))
            return units, " ".join(chain)
    assert_never(access)
