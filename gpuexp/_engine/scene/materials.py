"""pygfx materials into values, with what a `MeshPhysicalMaterial` adds.

pygfx has no transmission, so that and the volume are plain attributes, with three.js's names.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pygfx as gfx

from ..._errors import ArgumentError, brief, check_number
from ..graph.mesh_draws import MAX_GLASS_MAPS
from ..ir.meshes import Map, Material, blank_record
from ..ir.raster_state import Blend, Cull, Depth
from ..ir.resources import ImageArray
from ..pixels.color import to_linear
from ..shaderlib.layouts import (
    MATERIAL,
    AnyMap,
    MapKind,
    MaterialFlag,
    Model,
    PhysicalMap,
    Reflection,
)
from ..shaderlib.variant import Family
from .textures import TextureReader, read_sampler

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


SUPPORTED = (gfx.MeshBasicMaterial, gfx.MeshNormalMaterial)

_COMMON_MAPS = {MapKind.BASE: "map", MapKind.OCCLUSION: "ao_map"}
_LIT_MAPS = _COMMON_MAPS | {MapKind.NORMAL: "normal_map", MapKind.EMISSIVE: "emissive_map"}
_MAP_NAMES = {
    Model.UNLIT: _COMMON_MAPS | {MapKind.ROUGHNESS: "specular_map"},
    Model.PHONG: _LIT_MAPS | {MapKind.ROUGHNESS: "specular_map"},
    Model.PBR: _LIT_MAPS | {MapKind.ROUGHNESS: "roughness_map", MapKind.METALNESS: "metalness_map"},
}
_LIGHT_FACTORS: dict[AnyMap, str] = {MapKind.BASE: "color", MapKind.EMISSIVE: "emissive"}
_ENCODED_FLAGS: dict[AnyMap, int] = {
    MapKind.BASE: MaterialFlag.ENCODED_BASE.value,
    MapKind.EMISSIVE: MaterialFlag.ENCODED_EMISSIVE.value,
    PhysicalMap.SPECULAR_COLOR: MaterialFlag.ENCODED_SPECULAR.value,
    PhysicalMap.SHEEN_COLOR: MaterialFlag.ENCODED_SHEEN.value,
}
_BLENDS = {"add": Blend.ADD, "subtract": Blend.SUBTRACT, "multiply": Blend.MULTIPLY}
_CULLS = {"front": Cull.BACK, "back": Cull.FRONT, "both": Cull.NONE}
_LEFT_OUT = {
    "clipping_plane_count": "clipping planes are ignored",
    "light_map": "light maps are left out",
    "iridescence": "iridescence is left out",
    "anisotropy": "anisotropy is left out",
}


@dataclass(frozen=True)
class Look:
    """A material, and what it asks of a mesh's vertices."""

    material: Material
    color_mode: str
    uv_channels: tuple[int, ...]
    follows_alpha: bool  # pygfx's "auto": blended only if something in it is translucent
    queue: int

    def with_translucent_vertices(self) -> Material:
        return replace(self.material, blend=Blend.OVER) if self.follows_alpha else self.material


class MaterialReader:
    """A deferred pass has one environment, so the reader also settles which that is."""

    def __init__(
        self, textures: TextureReader, notes: list[str], environment: Any, has_probe: bool
    ) -> None:
        self.textures, self._notes, self._has_probe = textures, notes, has_probe
        self.environment: ImageArray | None = None
        self.environment_scale = 1.0
        self._lights_all = has_probe or self._use_environment(environment)

    def read(self, source: Any) -> Look:
        model = _model_of(source)
        self._note_what_is_left_out(source, model)
        mode = str(source.color_mode)
        record = blank_record()
        _fill_factors(record, source, model, tinted=mode in ("auto", "uniform"))
        record["reflection"] = self._reflection(source, model)
        maps, channels = self._maps(record, source, mode in ("auto", "vertex_map", "face_map"))

        base = next((each.image for each in maps if each.kind is MapKind.BASE), None)

        def is_translucent() -> bool:
            return bool(record["color"][3] < 1 or (base and self.textures.is_translucent(base)))

        blend = blend_of(source, is_translucent, self._notes)
        if source.alpha_method == "opaque":
            record["flags"] |= MaterialFlag.IGNORE_ALPHA.value
        depth = Depth.TEST_AND_WRITE if source.depth_write else Depth.TEST
        layered, is_glass = is_layered(source), transmits(source)
        is_physical = layered or is_glass or any(isinstance(m.kind, PhysicalMap) for m in maps)
        packed, size = record.tobytes(), MATERIAL.dtype.itemsize
        material = Material(
            family=Family.PBR if model is Model.PBR else Family.PHONG,
            uniform=packed[:size],
            maps=maps,
            blend=blend,
            depth=depth if source.depth_test else Depth.IGNORE,
            cull=_CULLS[str(source.side)],
            cutout=bool(source.alpha_test),
            glows=bool(record["emissive"].any()),
            name=str(getattr(source, "name", "") or ""),
            physical=packed[size:] * is_physical,
            layered=layered,
            transmits=is_glass,
            has_volume=bool(record["thickness"] > 0),
            wins_ties=source.depth_compare == "<=",
        )
        return Look(material, mode, channels, source.alpha_mode == "auto", source.render_queue)

    def _maps(
        self, record: Any, source: Any, with_base: bool
    ) -> tuple[tuple[Map, ...], tuple[int, ...]]:
        maps: list[Map] = []
        channels: list[int] = []
        for kind, name in sorted(_map_names(source).items()):
            texture_map = getattr(source, name, None)
            if texture_map is None or (kind is MapKind.BASE and not with_base):
                continue
            if len(maps) == MAX_GLASS_MAPS and transmits(source):
                self._notes.append(
                    f"a transmissive material can have {MAX_GLASS_MAPS} maps; {name} is left out"
                )
                continue
            factor = _LIGHT_FACTORS.get(kind)
            scale = self.textures.scale_of(texture_map.texture) if factor else 1
            image = self.textures.image(
                texture_map.texture, is_color=kind in _ENCODED_FLAGS, scale=scale
            )
            if image is None:
                continue
            if texture_map.uv_channel not in channels:
                if len(channels) == 2:
                    self._notes.append("maps on a material's third UV set are left out")
                    continue
                channels.append(texture_map.uv_channel)
            rows = texture_map.uniform_buffer.data["transform"][:3, :2].T
            if texture_map.texture.dim == 1:
                low, high = source.maprange
                rows = np.array([[1, 0, -low], [0, 0, 0]]) / (high - low or 1)
            record["maps"][kind] = rows[0], channels.index(texture_map.uv_channel), rows[1], 0
            if factor:
                record[factor][:3] *= scale
            if image.encoded:
                record["flags"] |= _ENCODED_FLAGS[kind]
            maps.append(Map(kind, image, read_sampler(texture_map)))
        return tuple(maps), tuple(channels)

    def _reflection(self, source: Any, model: Model) -> Reflection:
        has_own = self._use_environment(getattr(source, "env_map", None))
        if model is Model.PBR:
            return Reflection.LIT if has_own or self._lights_all else Reflection.NONE
        if has_own:
            return Reflection[source.env_combine_mode]
        return Reflection.LIT if self._has_probe and model is Model.PHONG else Reflection.NONE

    def _use_environment(self, texture_map: Any) -> bool:
        is_read = isinstance(texture_map, ImageArray)  # a panorama
        cube = texture_map if is_read else texture_map and self.textures.cube(texture_map.texture)
        if cube and self._has_probe:
            self._notes.append("the probe takes the place of environment maps")
        elif cube and cube is not (self.environment or cube):
            self._notes.append("a frame has one environment map; the first serves all materials")
        if cube and not is_read and not self.environment:
            self.environment_scale = self.textures.scale_of(texture_map.texture)
        self.environment = self.environment or cube
        return bool(cube)

    def _note_what_is_left_out(self, source: Any, model: Model) -> None:
        notes = self._notes
        notes += [note for name, note in _LEFT_OUT.items() if getattr(source, name, None)]
        if isinstance(source, gfx.MeshToonMaterial):
            notes.append("toon materials are drawn as Blinn-Phong")
        is_physical = isinstance(source, gfx.MeshPhysicalMaterial)
        if model is Model.PBR and source.specular_map and not is_physical:
            notes.append("a standard material's specular map is left out; a physical one's is used")
        if getattr(source, "transmission", 0) and not is_physical:
            notes.append("transmission is left out of all but a MeshPhysicalMaterial")
        if getattr(source, "env_mapping_mode", "") == "CUBE-REFRACTION":
            notes.append("refraction is drawn as reflection")
        if source.depth_compare not in ("<", "<="):
            notes.append(f"depth_compare {source.depth_compare!r} is drawn as '<'")
        if source.alpha_test and source.alpha_compare not in ("<", ">="):
            notes.append(f"alpha_compare {source.alpha_compare!r} is approximated")


def blend_of(source: Any, is_translucent: Callable[[], bool], notes: list[str]) -> Blend:
    """`is_translucent` may read a whole texture, so it is asked only where that decides."""
    mode = source.alpha_mode
    if mode not in ("auto", "solid", "blend", *_BLENDS):
        drawn_as = "solid" if source.alpha_method == "opaque" else "blend"
        notes.append(f"alpha mode {mode!r} is drawn as {drawn_as!r}")
    if source.alpha_method == "opaque":
        return Blend.REPLACE
    if mode == "auto" or source.alpha_method == "stochastic":
        return Blend.OVER if is_translucent() else Blend.REPLACE
    return _BLENDS.get(mode, Blend.OVER)


def textures_of(source: Any) -> list[Any]:
    """The pygfx textures that drawing a material would read."""
    maps = *maps_of(source), getattr(source, "env_map", None)
    return [each.texture for each in maps if each]


def maps_of(source: Any) -> list[Any]:
    """Those that lie on a mesh's UVs."""
    return [found for name in _map_names(source).values() if (found := getattr(source, name, None))]


def _map_names(source: Any) -> dict[AnyMap, str]:
    return dict([*_MAP_NAMES[_model_of(source)].items(), *physical_maps(source).items()])


def _model_of(source: Any) -> Model:
    if isinstance(source, gfx.MeshStandardMaterial):
        return Model.PBR
    lit = isinstance(source, gfx.MeshPhongMaterial | gfx.MeshToonMaterial)
    return Model.PHONG if lit else Model.UNLIT


def _fill_factors(record: Any, source: Any, model: Model, *, tinted: bool) -> None:
    uniforms = source.uniform_buffer.data
    color = uniforms["color"] if tinted else np.ones(4)
    record["color"] = *to_linear(color[:3]), color[3] * source.opacity
    record["cutoff"] = source.alpha_test
    record["model"] = model
    record["flags"] = (
        MaterialFlag.FLAT * getattr(source, "flat_shading", False)
        | MaterialFlag.KEEP_BELOW_CUTOFF * source.alpha_compare.startswith(">")
        | MaterialFlag.SHOW_NORMALS * isinstance(source, gfx.MeshNormalMaterial)
    )
    record["occlusion"] = getattr(source, "ao_map_intensity", 1)
    record["environment"] = getattr(source, "reflectivity", 0)
    if model is not Model.UNLIT:
        record["emissive"] = to_linear(uniforms["emissive_color"][:3]) * source.emissive_intensity
        record["normal_scale"] = source.normal_scale
    if isinstance(source, gfx.MeshPhongMaterial):
        record["specular"] = to_linear(uniforms["specular_color"][:3])
        record["gloss"] = min(max(source.shininess, 0), 6e4)
    if model is Model.PBR:
        record["specular"] = 0.04
        record["gloss"], record["metalness"] = source.roughness, source.metalness
        record["environment"] = source.env_map_intensity
    if isinstance(source, gfx.MeshPhysicalMaterial):
        fill_physical(record, source)
