"""What a `MeshPhysicalMaterial` adds: specular maps, clearcoat, sheen, transmission and volume.

pygfx has no transmission, so that and the volume are plain attributes, with three.js's names.
"""

import math
from numbers import Real
from typing import Any

import numpy as np
import pygfx as gfx

from ..._errors import ArgumentError, brief, check_number
from ..pixels.color import to_linear
from ..shaders.layouts import MaterialFlag, PhysicalMap

_SPECULAR_MAPS = {
    PhysicalMap.SPECULAR: "specular_intensity_map",
    PhysicalMap.SPECULAR_COLOR: "specular_map",
}
_COAT_MAPS = {
    PhysicalMap.COAT: "clearcoat_map",
    PhysicalMap.COAT_ROUGHNESS: "clearcoat_roughness_map",
    PhysicalMap.COAT_NORMAL: "clearcoat_normal_map",
}
_SHEEN_MAPS = {
    PhysicalMap.SHEEN_COLOR: "sheen_color_map",
    PhysicalMap.SHEEN_ROUGHNESS: "sheen_roughness_map",
}
_VOLUME_MAPS = {
    PhysicalMap.TRANSMISSION: "transmission_map",
    PhysicalMap.THICKNESS: "thickness_map",
}
_MAX_LENGTH = 1e15  # also of its inverse, so that their product is a finite float32


def is_layered(source: Any) -> bool:
    return isinstance(source, gfx.MeshPhysicalMaterial) and (
        source.clearcoat > 0 or _has_sheen(source)
    )


def transmits(source: Any) -> bool:
    return isinstance(source, gfx.MeshPhysicalMaterial) and _transmission(source) > 0


def physical_maps(source: Any) -> dict[PhysicalMap, str]:
    """The attributes of the maps that have an effect. A map scales a factor, which may be 0."""
    if not isinstance(source, gfx.MeshPhysicalMaterial):
        return {}
    names = _SPECULAR_MAPS | (_COAT_MAPS if source.clearcoat > 0 else {})
    names |= _SHEEN_MAPS if _has_sheen(source) else {}
    if not transmits(source):
        return names
    for name in _VOLUME_MAPS.values():
        if not isinstance(given := getattr(source, name, None), gfx.TextureMap | None):
            raise ArgumentError(f"a material's {name} must be a TextureMap; got {brief(given)}")
    return names | _VOLUME_MAPS


def fill_physical(record: Any, source: Any) -> None:
    uniforms = source.uniform_buffer.data
    head_on = ((source.ior - 1) / (source.ior + 1)) ** 2 * to_linear(uniforms["specular_color"][:3])
    record["specular"] = np.minimum(head_on, 1) * source.specular_intensity
    record["head_on"], record["specular_strength"] = head_on, source.specular_intensity
    record["flags"] |= MaterialFlag.LAYERED.value * is_layered(source)
    if source.clearcoat > 0:
        record["coat"], record["coat_gloss"] = source.clearcoat, source.clearcoat_roughness
        record["coat_normal_scale"] = source.clearcoat_normal_scale
    if _has_sheen(source):
        record["sheen"] = to_linear(uniforms["sheen_color"][:3]) * source.sheen
        record["sheen_gloss"] = source.sheen_roughness
    if transmits(source):
        thickness = check_number("a material's thickness", getattr(source, "thickness", 0), 0)
        record["transmission"], record["thickness"] = (
            _transmission(source),
            min(thickness, _MAX_LENGTH),
        )
        record["ior"], record["absorption"] = max(source.ior, 1), _absorption(source)


def _has_sheen(source: Any) -> bool:
    return bool(source.sheen > 0 and max(source.sheen_color.rgb) > 0)


def _transmission(source: Any) -> float:
    return check_number("a material's transmission", getattr(source, "transmission", 0), 0, 1)


def _absorption(source: Any) -> Any:
    """Beer's law: white light has the attenuation colour after the attenuation distance."""
    distance = getattr(source, "attenuation_distance", math.inf)
    if not (isinstance(distance, Real) and distance == math.inf):
        distance = check_number("a material's attenuation_distance", distance, 0)
    given = getattr(source, "attenuation_color", "#fff")
    try:
        color = gfx.Color(given)
    except (TypeError, ValueError) as error:
        raise ArgumentError(
            f"a material's attenuation_color must be a colour; got {brief(given)}"
        ) from error
    return -np.log(np.clip(to_linear(color.rgb), 1e-12, 1)) / max(distance, 1 / _MAX_LENGTH)
