"""Materials that one shader can index: images as layers of arrays, and factors as a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import Binding, Bindings
from ..ir.limits import Limits
from ..ir.live import MATERIALS, LiveData, Rows
from ..ir.meshes import MeshSet
from ..ir.resources import Data, Image, ImageArray, Sampler
from ..shaderlib.layouts import AnyMap, MapKind
from ..shaderlib.maps import mask_of, unit_names
from ..shaderlib.variant import MeshPass
from .mesh_draws import GLASS_UNITS, is_physical, maps_for

_ARRAY_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class ArraySet:
    """Materials that agree in the array and the sampler of each map that they have."""

    materials: tuple[int, ...]
    bindings: Bindings
    maps: int  # the value of the `MAPS` constant


@dataclass(frozen=True, eq=False)
class _Library:
    """Every image as a layer of an array texture, and every material as a row of one table."""

    arrays: Mapping[Image, ImageArray]
    table: Data
    physical_table: Data


@dataclass
class _Open:
    units: dict[AnyMap, tuple[ImageArray, Sampler]] = field(default_factory=dict)
    materials: list[int] = field(default_factory=list)


_libraries: WeakKeyDictionary[MeshSet, dict[int, _Library]] = WeakKeyDictionary()


def array_sets(
    meshes: MeshSet, limits: Limits, stage: MeshPass, materials: Sequence[int]
) -> list[ArraySet]:
    """A material fits any set that agrees on the maps it has, so the fullest go first."""
    known = _libraries.setdefault(meshes, {})
    if limits.texture_layers not in known:
        known[limits.texture_layers] = _library(meshes, limits.texture_layers)
    library = known[limits.texture_layers]
    maps = {each: maps_for(stage, meshes.materials[each]) or () for each in materials}
    opened: list[_Open] = []
    for material in sorted(materials, key=lambda each: -len(maps[each])):
        units = {m.kind: (library.arrays[m.image], m.sampler) for m in maps[material]}
        for found in opened:
            agrees = all(found.units.get(kind, unit) == unit for kind, unit in units.items())
            if agrees and len(found.units | units) <= limits.texture_units - GLASS_UNITS:
                break
        else:
            opened.append(found := _Open())
        found.units |= units
        found.materials.append(material)
    physical = any(is_physical(stage, meshes.materials[each]) for each in materials)
    return [_closed(each, library.physical_table if physical else library.table) for each in opened]


def _closed(found: _Open, table: Data) -> ArraySet:
    bindings: dict[str, Binding] = {"materials": table}
    for kind, unit in found.units.items():
        bindings.update(zip(unit_names(kind.value), unit, strict=True))
    return ArraySet(tuple(found.materials), bindings, mask_of(found.units))


def _library(meshes: MeshSet, most_layers: int) -> _Library:
    alike: dict[object, dict[Image, None]] = defaultdict(dict)
    for material in meshes.materials:
        for image in (each.image for each in material.maps):
            alike[image.size, image.format, image.mipmapped, type(image)][image] = None
    arrays: dict[Image, ImageArray] = {}
    layers: dict[Image, int] = {}
    for images in map(tuple, alike.values()):
        step = max(min(most_layers, _ARRAY_BYTES // images[0].pixels.nbytes), 1)
        for start in range(0, len(images), step):
            array = ImageArray(images[start : start + step])
            arrays |= dict.fromkeys(array.layers, array)
            layers |= {image: layer for layer, image in enumerate(array.layers)}
    table, physical = meshes.records(physical=False), meshes.records(physical=True)
    for row, material in enumerate(meshes.materials):
        for each in material.maps:
            physical["maps"]["layer"][row, each.kind] = layers[each.image]
    table["maps"] = physical["maps"][:, : len(MapKind)]
    live_rows = np.array([each.live_row for each in meshes.materials])
    return _Library(arrays, _following(table, live_rows), _following(physical, live_rows))


def _following(table: NDArray[Any], live_rows: NDArray[Any]) -> Data:
    """A table of materials, in which the live ones change all but their maps' layers."""

    def layered(rows: Rows, words: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
        own = np.flatnonzero(np.isin(live_rows, rows))
        words = words[np.searchsorted(rows, live_rows[own]), : table.itemsize // 4]
        records = np.ascontiguousarray(words).view(table.dtype)[:, 0]
        records["maps"]["layer"] = table["maps"]["layer"][own]
        return own, records

    return LiveData(table, MATERIALS, (layered,)) if (live_rows >= 0).any() else Data(table)
