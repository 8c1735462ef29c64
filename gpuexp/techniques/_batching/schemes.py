"""The three ways to share a draw among materials.

A scheme is given the materials that agree in all fixed state, and divides them into batches.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..._engine.graph.material_arrays import array_sets
from ..._engine.graph.mesh_draws import GLASS_UNITS, maps_for, single_bindings, uniform_block
from ..._engine.ir.draws import Binding, Bindings
from ..._engine.ir.limits import Limits
from ..._engine.ir.meshes import Map, MeshSet
from ..._engine.ir.resources import NOTHING, Sampler
from ..._engine.shaderlib.maps import SLOT_UNITS, UNIT_OF, mask_of, slot_unit, unit_names
from ..._engine.shaderlib.variant import Access, MeshPass

MAX_SLOTS = 8
_FORWARD_UNITS = 2  # the shadow maps and the environment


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
        has_glass = any(each.transmits for each in self.meshes.materials)
        taken = GLASS_UNITS if has_glass else _FORWARD_UNITS
        units = self.limits.texture_units - taken * (stage in (MeshPass.FORWARD, MeshPass.CUSTOM))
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
        uniforms = uniform_block(stage, (self.meshes.materials[each] for each in materials))
        bindings: dict[str, Binding] = {"materials": uniforms}
        for slot, own in enumerate(maps):
            units: dict[int, tuple[Binding, Sampler]] = {
                slot_unit(kind, slot, count): (NOTHING, Sampler()) for kind in kinds
            }
            units |= {slot_unit(each.kind, slot, count): (each.image, each.sampler) for each in own}
            for unit, bound in units.items():
                bindings.update(zip(unit_names(unit), bound, strict=True))
        constants = {"MAPS": mask_of(kinds), "SLOTS": count}
        return Batch(tuple(materials), Access.SLOTS, bindings, constants, "slots full")


@dataclass
class ByArrays:
    meshes: MeshSet
    limits: Limits
    one_skin: bool = False

    def batches(self, stage: MeshPass, materials: Sequence[int]) -> list[Batch]:
        reason = "texture size, format or sampler"
        return [
            Batch(each.materials, Access.ARRAYS, each.bindings, {"MAPS": each.maps}, reason)
            for each in array_sets(self.meshes, self.limits, stage, materials)
        ]
