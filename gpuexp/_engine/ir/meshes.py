"""A scene's meshes and materials, as the builders and techniques see them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..shaderlib.layouts import MATERIAL, PHYSICAL_MATERIAL, AnyMap
from ..shaderlib.variant import Family
from .draws import Geometry
from .live import LiveData
from .raster_state import Blend, Cull, Depth
from .resources import Data, Image, Sampler

_POSE_ROW_BYTES = 48
_POSE_PART = (128 << 20) // 768 * 768  # whole rows, within WebGPU's least binding, and aligned


@dataclass(frozen=True)
class Map:
    kind: AnyMap
    image: Image
    sampler: Sampler


@dataclass(frozen=True)
class Material:
    """Compares by value over all that affects shading: equal images are one object."""

    family: Family
    uniform: bytes  # a MATERIAL struct
    maps: tuple[Map, ...]
    blend: Blend
    depth: Depth
    cull: Cull
    cutout: bool
    glows: bool
    wireframe: float = 0.0  # the thickness of its wires, in logical pixels
    name: str = field(default="", compare=False)
    physical: bytes = b""  # the rest of a PHYSICAL_MATERIAL struct, if it needs one
    layered: bool = False  # it has clearcoat or sheen
    transmits: bool = False
    has_volume: bool = False  # it transmits, and has a thickness
    wins_ties: bool = False  # it shows where its depth equals another's
    live_row: int = -1  # in the buffer of materials, which then has its present factors

    @property
    def record(self) -> bytes:
        """The whole PHYSICAL_MATERIAL struct."""
        return self.uniform + (self.physical or _NOT_PHYSICAL)

    @property
    def deferred(self) -> bool:
        is_solid = self.blend is Blend.REPLACE and self.depth is Depth.TEST_AND_WRITE
        return is_solid and not self.transmits


def blank_record() -> NDArray[Any]:
    """A PHYSICAL_MATERIAL with no maps."""
    record = np.zeros((), PHYSICAL_MATERIAL.dtype)
    record["maps"]["layer"] = -1
    return record


_NOT_PHYSICAL = blank_record().tobytes()[MATERIAL.dtype.itemsize :]


def has_plain_uvs(records: NDArray[Any]) -> bool:
    """Whether no map of these materials has a transform, or lies on the second UV set."""
    maps = records["maps"][records["maps"]["layer"] >= 0]
    is_moved = (maps["u"] != (1, 0, 0)).any() or (maps["v"] != (0, 1, 0)).any()
    return not (is_moved or maps["uv_set"].any())


MESH = np.dtype(
    [
        ("material", "i4"),
        ("page", "i4"),
        ("first_vertex", "i8"),
        ("vertex_count", "i8"),
        ("first_index", "i8"),
        ("index_count", "i8"),
        ("first_object", "i8"),  # an instanced mesh has one object for each instance
        ("object_count", "i8"),
        ("skin", "i4"),  # its matrix palette, or -1
        ("rank", "i4"),  # blended meshes are drawn by rank, and only then by distance
        ("casts_shadow", "?"),
        ("mirrored", "?"),  # its triangles are turned round
    ]
)


@dataclass(frozen=True, eq=False)
class MeshSet:
    """Geometry lies in a few large pages. A page of skinned meshes has a second vertex buffer."""

    table: NDArray[Any]
    paths: tuple[tuple[str, ...], ...]  # the names on the way from the root to each mesh
    materials: tuple[Material, ...]
    pages: tuple[Geometry, ...]
    objects: Data
    morph_deltas: Data
    pose_rows: int

    @property
    def pose_parts(self) -> tuple[tuple[int, int], ...]:
        """The offset and the size of each binding that the pose buffer needs."""
        size = self.pose_rows * _POSE_ROW_BYTES
        return tuple((at, min(size - at, _POSE_PART)) for at in range(0, size, _POSE_PART))

    @property
    def constants(self) -> dict[str, bool]:
        """For every shader that poses these meshes."""
        return {"SPLIT_POSE": True} if len(self.pose_parts) > 1 else {}

    def records(self, *, physical: bool) -> NDArray[Any]:
        """A new table, with a row for each material."""
        if not physical:
            uniforms = (each.uniform for each in self.materials)
            return np.frombuffer(bytearray().join(uniforms), MATERIAL.dtype)
        uniforms = (each.record for each in self.materials)
        return np.frombuffer(bytearray().join(uniforms), PHYSICAL_MATERIAL.dtype)

    @cached_property
    def names(self) -> list[str]:
        """A short name for each mesh that no other has: its own, with its parent's or a number."""
        materials = (self.materials[each].name for each in self.table["material"])
        paths = [
            path or (name or "mesh",) for path, name in zip(self.paths, materials, strict=True)
        ]
        leaves, pairs = Counter(path[-1] for path in paths), Counter(path[-2:] for path in paths)
        names, seen = [], Counter[str]()
        for path in paths:
            name = path[-1]
            if leaves[name] > 1 and pairs[path[-2:]] == 1:
                name = "/".join(path[-2:])
            elif leaves[name] > 1:
                seen[name] += 1
                name += f" #{seen[name]}"
            names.append(name)
        return names

    @cached_property
    def plain_uvs(self) -> bool:
        """Whether shaders can skip texture transforms and the second UV set.

        It is asked of the whole scene, so that it splits no batch and adds no pipeline.
        """
        return has_plain_uvs(self.records(physical=True))

    @cached_property
    def is_live(self) -> NDArray[np.bool_]:
        """Whether each mesh's vertices change from frame to frame."""
        pages = [isinstance(each.vertices[0], LiveData) for each in self.pages]
        return np.asarray(np.array(pages, bool)[self.table["page"]])

    @cached_property
    def has_live_indices(self) -> NDArray[np.bool_]:
        """Whether its triangles do too. Its counts in the table are then the room that it has."""
        pages = [isinstance(each.indices, LiveData) for each in self.pages]
        return np.asarray(np.array(pages, bool)[self.table["page"]])


@dataclass(frozen=True, eq=False)
class StillPose:
    """Where things stood when a frame was built: the BOUNDS buffer, and the camera's matrix."""

    bounds: NDArray[np.float32]
    world_from_view: NDArray[np.float32]
    origin: NDArray[np.float32]  # the point of the world that both are relative to
