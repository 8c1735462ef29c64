"""The vertices of glTF primitives, and their triangles as indexed pygfx geometries."""

from itertools import count, takewhile
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from .accessors import Accessors, as_floats, check_range
from .document import Document
from .entry import Entry

_NAME = "KHR_draco_mesh_compression"


def decode(document: Document, primitive: Entry, *, has_faces: bool) -> dict[str, NDArray[Any]]:
    """The packed attributes by name, and "indices". Empty where the accessors are to be read."""
    packed, attributes = primitive.extension(_NAME), primitive.child("attributes")
    if packed is None or "bufferView" in attributes.resolve("POSITION", "accessors"):
        return {}
    try:
        import DracoPy
    except ImportError as error:
        raise primitive.top.error(
            f"is compressed with Draco ({_NAME}), which needs: pip install DracoPy"
        ) from error
    data = bytes(document.view(packed))
    try:
        mesh = DracoPy.decode(data)
        corners = mesh.faces if has_faces else range(len(mesh.points))
        arrays: dict[str, NDArray[Any]] = {"indices": np.asarray(corners, np.uint32).ravel()}
    except Exception as error:  # DracoPy's own errors share no base class
        raise packed.error(f"cannot be decoded ({error})") from error
    ids = packed.child("attributes")
    for name in ids.keys():  # noqa: SIM118
        found = mesh.get_attribute_by_unique_id(ids.count(name))
        if found is None or found["data"] is None:
            raise ids.error("is not in the compressed data", name)
        values = np.asarray(found["data"])
        if name.startswith("JOINTS_"):
            arrays[name] = values.astype(np.uint32)
        else:
            arrays[name] = as_floats(attributes.resolve(name, "accessors"), values)
    return arrays


POINTS, LINES, LINE_LOOP, _LINE_STRIP, _TRIANGLES, _STRIP, _FAN = range(7)


def count_triangles(primitive: Entry) -> int:
    """From the JSON alone. A point or a segment is drawn as two."""
    mode, attributes = _mode(primitive), primitive.child("attributes")
    if "POSITION" not in attributes:
        return 0
    owner, key = (primitive, "indices") if "indices" in primitive else (attributes, "POSITION")
    corners = owner.resolve(key, "accessors").count("count")
    if mode < _TRIANGLES:
        return corners if mode == LINES else 2 * corners
    return corners // 3 if mode == _TRIANGLES else max(corners - 2, 0)


def read_geometry(document: Document, vertices: "Vertices", uv_channels: set[int]) -> Any:
    """The geometry, or None if there is nothing to draw. It has at least those `uv_channels`."""
    arrays = {"positions": vertices.positions, "indices": vertices.triangles()}
    if not len(arrays["indices"]):
        return None
    if "NORMAL" in vertices:
        arrays["normals"] = vertices.read("NORMAL", "VEC3")
        if "TANGENT" in vertices:
            arrays["tangents"] = vertices.read("TANGENT", "VEC4")
    if "COLOR_0" in vertices:
        arrays["colors"] = vertices.read("COLOR_0", "VEC3", "VEC4")
    for channel in uv_channels.union(vertices.sets("TEXCOORD")):
        name = f"TEXCOORD_{channel}"
        if name not in vertices:
            document.note("A textured mesh has no texture coordinates, so (0, 0) is used for them.")
        uv = vertices.read(name, "VEC2") if name in vertices else vertices.zeros(2)
        arrays[f"texcoords{channel or ''}"] = uv
    if "JOINTS_0" in vertices:
        arrays["skin_indices"], arrays["skin_weights"] = _influences(document, vertices)
    geometry = gfx.Geometry(**arrays)
    if targets := vertices.primitive.children("targets"):
        geometry.morph_targets_relative = True
        geometry.morph_positions = [vertices.offsets(target, "POSITION") for target in targets]
        moved = {key for target in targets for key in target.keys()}  # noqa: SIM118
        if "NORMAL" in vertices and "NORMAL" in moved:
            geometry.morph_normals = [vertices.offsets(target, "NORMAL") for target in targets]
        if moved - {"POSITION", "NORMAL"}:
            document.note("Morph targets move positions and normals; their other data is left out.")
    return geometry


class Vertices:
    """The attributes of one primitive, compressed or not, checked to be of one length."""

    def __init__(self, document: Document, accessors: Accessors, primitive: Entry) -> None:
        self._document, self._accessors, self.primitive = document, accessors, primitive
        self.mode = _mode(primitive)
        self.has_faces = self.mode >= _TRIANGLES
        self._attributes = primitive.child("attributes")
        self._decoded = decode(document, primitive, has_faces=self.has_faces)
        self.positions = self._read("POSITION", "VEC3")

    def __contains__(self, name: str) -> bool:
        return name in self._attributes

    def sets(self, prefix: str) -> list[int]:
        return list(takewhile(lambda index: f"{prefix}_{index}" in self, count()))

    def read(self, name: str, *types: str) -> NDArray[Any]:
        return self._one_each(self._attributes, name, self._read(name, *types))

    def zeros(self, width: int) -> NDArray[np.float32]:
        self._document.reserve(4 * width * len(self.positions))
        return np.zeros((len(self.positions), width), np.float32)

    def offsets(self, target: Entry, name: str) -> NDArray[np.float32]:
        if name not in target:
            return self.zeros(3)
        return self._one_each(target, name, self._accessors.floats(target, name, "VEC3"))

    def corners(self) -> NDArray[Any]:
        if self._decoded:
            return self._decoded["indices"]
        if "indices" in self.primitive:
            return self._accessors.integers(self.primitive, "indices", "SCALAR")[:, 0]
        return np.arange(len(self.positions))

    def triangles(self) -> NDArray[np.int32]:
        corners, mode = self.corners(), _TRIANGLES if self._decoded else self.mode
        if mode == _TRIANGLES:
            triangles = corners[: len(corners) // 3 * 3].reshape(-1, 3)
        elif mode == _FAN:
            triangles = np.column_stack(np.broadcast_arrays(corners[1:-1], corners[2:], corners[0]))
        else:
            triangles = np.column_stack([corners[:-2], corners[1:-1], corners[2:]])
            triangles[1::2] = triangles[1::2, [0, 2, 1]]  # every other one is wound backwards
        check_range(self.primitive, triangles, len(self.positions), "vertices")
        return triangles.astype(np.int32)

    def _read(self, name: str, *types: str) -> NDArray[Any]:
        if name in self._decoded:
            if f"VEC{self._decoded[name].shape[-1]}" not in types:
                raise self._attributes.error(f"must be {' or '.join(types)}", name)
            return self._decoded[name]
        if name.startswith("JOINTS_"):
            return self._accessors.integers(self._attributes, name, *types)
        return self._accessors.floats(self._attributes, name, *types)

    def _one_each(self, owner: Entry, name: str, values: NDArray[Any]) -> NDArray[Any]:
        if len(values) != len(self.positions):
            raise owner.error(
                f"has {len(values):,} values for {len(self.positions):,} vertices", name
            )
        return values


def _mode(primitive: Entry) -> int:
    return primitive.choice("mode", range(_FAN + 1), _TRIANGLES)


def _influences(document: Document, vertices: Vertices) -> tuple[NDArray[Any], NDArray[Any]]:
    """Four joints a vertex, with weights that add up to 1."""
    sets = vertices.sets("JOINTS")
    joints = np.hstack([vertices.read(f"JOINTS_{index}", "VEC4") for index in sets])
    weights = np.hstack([vertices.read(f"WEIGHTS_{index}", "VEC4") for index in sets])
    if len(sets) > 1:
        if (np.count_nonzero(weights, axis=1) > 4).any():
            document.note("Vertices with more than four joints follow only their strongest four.")
        strongest = np.argsort(-weights, axis=1, kind="stable")[:, :4]
        joints, weights = (np.take_along_axis(array, strongest, 1) for array in (joints, weights))
    joints[weights == 0] = 0  # exporters leave anything in unused places
    weights[weights.sum(axis=1) == 0] = (1, 0, 0, 0)
    return joints, weights / weights.sum(axis=1, keepdims=True)
