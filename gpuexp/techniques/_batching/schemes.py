"""The three ways to share a draw among materials.

A scheme is given the materials that agree in all fixed state, and divides them into batches.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from ..._shaders.layouts import MATERIAL, MapKind
from ..._shaders.maps import SLOT_UNITS, UNIT_OF, mask_of, slot_unit, unit_names
from ..._shaders.variant import Access, MeshPass
from ...graph._draws import Binding, Bindings
from ...graph._limits import Limits
from ...graph._mesh_draws import maps_for, single_bindings
from ...graph._meshes import Map, MeshSet
from ...graph._resources import NOTHING, Data, Image, ImageArray, Sampler
from ...graph._uniforms import Block

MOST_SLOTS = 8
_FORWARD_UNITS = 2  # the shadow maps and the environment
_ARRAY_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class Batch:
    materials: tuple[int, ...]  # in slot order
    access: Access
    bindings: Bindings
    constants: Mapping[str, int]
    reason: str  # why it does not take the next material too


class Scheme(Protocol):
    one_skin: bool

    def batches(self, stage: MeshPass, materials: Sequence[int]) -> list[Batch]: ...


def _maps(meshes: MeshSet, stage: MeshPass, material: int) -> tuple[Map, ...]:
    return maps_for(stage, meshes.materials[material]) or ()


def _alone(meshes: MeshSet, stage: MeshPass, material: int, reason: str) -> Batch:
    mask = mask_of(each.kind for each in _maps(meshes, stage, material))
    bindings = single_bindings(stage, meshes.materials[material])
    return Batch((material,), Access.SINGLE, bindings, {"MAPS": mask}, reason)


@dataclass
class ByMaterial:
    meshes: MeshSet
    one_skin: bool = False

    def batches(self, stage: MeshPass, materials: Sequence[int]) -> list[Batch]:
        return [_alone(self.meshes, stage, material, "material") for material in materials]


@dataclass
class BySlots:
    meshes: MeshSet
    limits: Limits
    slots: int
    one_skin: bool = True

    def batches(self, stage: MeshPass, materials: Sequence[int]) -> list[Batch]:
        units = self.limits.texture_units - _FORWARD_UNITS * (
            stage in (MeshPass.FORWARD, MeshPass.CUSTOM)
        )
        size = max(min(self.slots, units // SLOT_UNITS), 1)
        fitting = [each for each in materials if self._fits_a_slot(stage, each)]
        return [
            *(self._batch(stage, fitting[at : at + size]) for at in range(0, len(fitting), size)),
            *(
                _alone(self.meshes, stage, each, "more maps than a slot has")
                for each in sorted(set(materials) - set(fitting))
            ),
        ]

    def _fits_a_slot(self, stage: MeshPass, material: int) -> bool:
        maps = _maps(self.meshes, stage, material)
        units = {UNIT_OF[each.kind] for each in maps}
        return len({(UNIT_OF[each.kind], each.image, each.sampler) for each in maps}) == len(units)

    def _batch(self, stage: MeshPass, materials: Sequence[int]) -> Batch:
        maps = [_maps(self.meshes, stage, each) for each in materials]
        kinds, count = {each.kind for own in maps for each in own}, len(materials)
        uniforms = b"".join(self.meshes.materials[each].uniform for each in materials)
        bindings: dict[str, Binding] = {"materials": Block(uniforms)}
        for slot, own in enumerate(maps):
            units: dict[int, tuple[Binding, Sampler]] = {
                slot_unit(kind, slot, count): (NOTHING, Sampler()) for kind in kinds
            }
            units |= {slot_unit(each.kind, slot, count): (each.image, each.sampler) for each in own}
            for unit, bound in units.items():
                bindings.update(zip(unit_names(unit), bound, strict=True))
        constants = {"MAPS": mask_of(kinds), "SLOTS": count}
        return Batch(tuple(materials), Access.SLOTS, bindings, constants, "slots full")


@dataclass(frozen=True, eq=False)
class _Library:
    """Every image as a layer of an array texture, and every material as a row of one table."""

    arrays: Mapping[Image, ImageArray]
    table: Data


_libraries: WeakKeyDictionary[MeshSet, dict[int, _Library]] = WeakKeyDictionary()


def _library(meshes: MeshSet, most_layers: int) -> _Library:
    alike: dict[object, dict[Image, None]] = defaultdict(dict)
    for material in meshes.materials:
        for image in (each.image for each in material.maps):
            alike[image.size, image.format, image.mipmapped][image] = None
    arrays: dict[Image, ImageArray] = {}
    layers: dict[Image, int] = {}
    for images in map(tuple, alike.values()):
        step = max(min(most_layers, _ARRAY_BYTES // images[0].pixels.nbytes), 1)
        for start in range(0, len(images), step):
            array = ImageArray(images[start : start + step])
            arrays |= dict.fromkeys(array.layers, array)
            layers |= {image: layer for layer, image in enumerate(array.layers)}
    uniforms = bytearray().join(material.uniform for material in meshes.materials)
    table = np.frombuffer(uniforms, MATERIAL.dtype)
    for row, material in enumerate(meshes.materials):
        for each in material.maps:
            table["maps"]["layer"][row, each.kind] = layers[each.image]
    return _Library(arrays, Data(table))


@dataclass
class _Open:
    units: dict[MapKind, tuple[ImageArray, Sampler]] = field(default_factory=dict)
    materials: list[int] = field(default_factory=list)


class ByArrays:
    one_skin = False

    def __init__(self, meshes: MeshSet, limits: Limits) -> None:
        known = _libraries.setdefault(meshes, {})
        if limits.texture_layers not in known:
            known[limits.texture_layers] = _library(meshes, limits.texture_layers)
        self._meshes, self._library = meshes, known[limits.texture_layers]

    def batches(self, stage: MeshPass, materials: Sequence[int]) -> list[Batch]:
        """A material fits any batch that agrees on the maps it has, so the fullest go first."""
        maps = {each: _maps(self._meshes, stage, each) for each in materials}
        opened: list[_Open] = []
        for material in sorted(materials, key=lambda each: -len(maps[each])):
            units = {m.kind: (self._library.arrays[m.image], m.sampler) for m in maps[material]}
            for batch in opened:
                if all(batch.units.get(kind, unit) == unit for kind, unit in units.items()):
                    break
            else:
                opened.append(batch := _Open())
            batch.units |= units
            batch.materials.append(material)
        return [self._batch(each) for each in opened]

    def _batch(self, batch: _Open) -> Batch:
        bindings: dict[str, Binding] = {"materials": self._library.table}
        for kind, unit in batch.units.items():
            bindings.update(zip(unit_names(kind.value), unit, strict=True))
        constants, reason = {"MAPS": mask_of(batch.units)}, "texture size, format or sampler"
        return Batch(tuple(batch.materials), Access.ARRAYS, bindings, constants, reason)
