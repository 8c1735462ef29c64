"""glTF materials as pygfx materials. glTF's colours are linear, and pygfx's are sRGB."""

import math
from typing import Any

import numpy as np
import pygfx as gfx

from ..._engine.scene.materials import maps_of
from .document import Document
from .entry import Entry
from .textures import Textures

_PHYSICAL = ("ior", "specular", "clearcoat", "sheen", "transmission")
_VARIANTS = "KHR_materials_variants"


class Materials:
    def __init__(self, document: Document, variant: int | None) -> None:
        self._document, self._variant = document, variant
        self._textures = Textures(document)
        self._made: dict[tuple[str, bool], Any] = {}

    def of(self, primitive: Entry) -> Any:
        """A primitive's material. One that is used with and without normals is made twice."""
        if mapping := self._mapping(primitive):
            entry = mapping.resolve("material", "materials")
        elif "material" in primitive:
            entry = primitive.resolve("material", "materials")
        else:
            entry = Entry(primitive.path, {}, "the default material", primitive.top)
        flat = "NORMAL" not in primitive.child("attributes")
        if (entry.where, flat) not in self._made:
            material = self._made[entry.where, flat] = self._make(entry)
            material.flat_shading = flat
        return self._made[entry.where, flat]

    def _mapping(self, primitive: Entry) -> Entry | None:
        """What the chosen variant puts in place of the primitive's own material."""
        if self._variant is not None and (extension := primitive.extension(_VARIANTS)):
            for mapping in extension.children("mappings"):
                if self._variant in mapping.indices("variants", "variants", variants(primitive)):
                    return mapping
        return None

    def _note_clamping(self, key: str, values: list[float]) -> None:
        if not all(-1e-3 < value < 1.001 for value in values):
            self._document.note(f"Values of {key} outside glTF's range, 0 to 1, are clamped.")

    def _color(self, owner: Entry, key: str, default: tuple[float, ...]) -> Any:
        self._note_clamping(key, owner.numbers(key, default))
        return color(owner, key, default)

    def _make(self, entry: Entry) -> Any:
        pbr = entry.child("pbrMetallicRoughness")
        if entry.extension("KHR_materials_unlit"):
            material = gfx.MeshBasicMaterial()
            self._base(material, pbr, "baseColor")
        else:
            material = self._lit(entry)
            if legacy := entry.extension("KHR_materials_pbrSpecularGlossiness"):
                self._specular_glossiness(material, legacy)
            else:
                self._metallic_roughness(material, pbr)
        mode = entry.choice("alphaMode", ("OPAQUE", "MASK", "BLEND"), "OPAQUE")
        material.alpha_mode = "blend" if mode == "BLEND" else "solid"
        if mode == "MASK":
            material.alpha_test = cutoff = entry.number("alphaCutoff", 0.5)
            if cutoff > 1:  # nothing passes, but pygfx clamps it to 1
                material.opacity = 0
        material.side = "both" if entry.flag("doubleSided") else "front"
        material.name = entry.name
        return material

    def _base(self, material: Any, owner: Entry, prefix: str) -> None:
        material.color = self._color(owner, f"{prefix}Factor", (1, 1, 1, 1))
        material.map = self._textures.map(owner, f"{prefix}Texture", "color")

    def _share(self, owner: Entry, key: str) -> float:
        value = owner.number(key, 0)
        self._note_clamping(key, [value])
        return min(max(value, 0), 1)

    def _physical(self, entry: Entry) -> Any:
        material, textures = gfx.MeshPhysicalMaterial(), self._textures
        if ior := entry.extension("KHR_materials_ior"):
            material.ior = ior.number("ior", 1.5) or 1000.0  # 0 stands for infinity
        if specular := entry.extension("KHR_materials_specular"):
            material.specular_intensity = specular.number("specularFactor", 1)
            tint = specular.numbers("specularColorFactor", (1, 1, 1))  # which may pass 1
            material.specular = gfx.Color.from_physical(*np.clip(tint, 0, 1e30))
            material.specular_intensity_map = textures.map(specular, "specularTexture")
            # pygfx decodes this map itself, as it does an emissive one.
            material.specular_map = textures.map(specular, "specularColorTexture", "emission")
        if coat := entry.extension("KHR_materials_clearcoat"):
            material.clearcoat = self._share(coat, "clearcoatFactor")
            material.clearcoat_map = textures.map(coat, "clearcoatTexture")
            material.clearcoat_roughness = self._share(coat, "clearcoatRoughnessFactor")
            material.clearcoat_roughness_map = textures.map(coat, "clearcoatRoughnessTexture")
            material.clearcoat_normal_map = textures.map(coat, "clearcoatNormalTexture")
            scale = coat.child("clearcoatNormalTexture").number("scale", 1)
            material.clearcoat_normal_scale = scale, scale
        if sheen := entry.extension("KHR_materials_sheen"):
            material.sheen = 1
            material.sheen_color = self._color(sheen, "sheenColorFactor", (0, 0, 0))
            material.sheen_color_map = textures.map(sheen, "sheenColorTexture", "color")
            material.sheen_roughness = self._share(sheen, "sheenRoughnessFactor")
            material.sheen_roughness_map = textures.map(sheen, "sheenRoughnessTexture")
        if transmission := entry.extension("KHR_materials_transmission"):
            material.transmission = self._share(transmission, "transmissionFactor")
            material.transmission_map = textures.map(transmission, "transmissionTexture")
            self._volume(material, entry.child("extensions").child("KHR_materials_volume"))
        return material

    def _volume(self, material: Any, volume: Entry) -> None:
        material.thickness = volume.number("thicknessFactor", 0)
        material.thickness_map = self._textures.map(volume, "thicknessTexture")
        material.attenuation_color = self._color(volume, "attenuationColor", (1, 1, 1))
        material.attenuation_distance = volume.number("attenuationDistance", math.inf)
        if material.thickness < 0:
            raise volume.error(f"must be at least 0, not {material.thickness}", "thicknessFactor")
        if material.attenuation_distance <= 0:
            # Exporters write 0 for none.
            self._document.note("An attenuationDistance that is not above 0 is left out.")
            material.attenuation_distance = math.inf

    def _lit(self, entry: Entry) -> Any:
        is_physical = any(entry.extension(f"KHR_materials_{name}") for name in _PHYSICAL)
        material = self._physical(entry) if is_physical else gfx.MeshStandardMaterial()
        material.normal_map = self._textures.map(entry, "normalTexture")
        material.normal_scale = (entry.child("normalTexture").number("scale", 1),) * 2
        material.ao_map = self._textures.map(entry, "occlusionTexture")
        material.ao_map_intensity = entry.child("occlusionTexture").number("strength", 1)
        material.emissive = self._color(entry, "emissiveFactor", (0, 0, 0))
        material.emissive_map = self._textures.map(entry, "emissiveTexture", "emission")
        if strength := entry.extension("KHR_materials_emissive_strength"):
            material.emissive_intensity = strength.number("emissiveStrength", 1)
        return material

    def _metallic_roughness(self, material: Any, pbr: Entry) -> None:
        self._base(material, pbr, "baseColor")
        material.metalness = pbr.number("metallicFactor", 1)
        material.roughness = pbr.number("roughnessFactor", 1)
        both = self._textures.map(pbr, "metallicRoughnessTexture")
        material.metalness_map = material.roughness_map = both

    def _specular_glossiness(self, material: Any, legacy: Entry) -> None:
        self._document.note(
            "KHR_materials_pbrSpecularGlossiness is approximated: "
            "its materials are drawn as non-metals, without their specular colour."
        )
        self._base(material, legacy, "diffuse")
        gloss = min(max(legacy.number("glossinessFactor", 1), 0), 1)
        material.roughness_map = gloss_map = self._textures.map(legacy, "specularGlossinessTexture")
        if gloss_map is None:
            material.roughness = 1 - gloss
        else:
            source = gloss_map.texture
            rough = (255 - gloss * source.data[..., 3:]).astype(np.uint8).repeat(4, axis=2)
            gloss_map.texture = gfx.Texture(rough, dim=2, generate_mipmaps=source.generate_mipmaps)


def variants(entry: Entry) -> Entry:
    """The object that lists the file's variants."""
    return entry.top.child("extensions").child(_VARIANTS)


def color(owner: Entry, key: str, default: tuple[float, ...]) -> Any:
    return gfx.Color.from_physical(*np.clip(owner.numbers(key, default), 0, 1))


def uv_channels(material: Any) -> set[int]:
    return {texture_map.uv_channel for texture_map in maps_of(material)}
