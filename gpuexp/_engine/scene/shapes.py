"""pygfx geometry into vertex records, of solids and of wireframes."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError
from ..ir.interning import digest
from ..pixels.color import BRIGHTEST, as_rgba, full_scale
from ..shaderlib.layouts import SKIN, VERTEX
from .materials import Look

_TRIANGLE = [(0, 0), (1, 0), (0, 1)]
_QUAD = [(2, 2), (3, 2), (3, 3), (2, 2), (3, 3), (2, 3)]  # its two triangles


def wire_look(look: Look, thickness: float) -> Look:
    return replace(look, material=replace(look.material, wireframe=thickness))


def wire_shape(shape: "MeshGeometry", geometry: Any) -> "MeshGeometry":
    """No two triangles share a vertex. As in pygfx, a quad shows no diagonal."""
    corners = shape.triangles.ravel()
    vertices, skin = shape.vertices[corners], shape.skin
    places = _QUAD if _has_whole_quads(shape, geometry) else _TRIANGLE
    codes = [x + 4 * y for x, y in places]  # as `wire_corner` in WGSL reads them
    vertices["normal"][:, 3] = np.tile(codes, len(corners) // len(places))
    if skin is not None:
        skin = skin[corners]
        skin["first_delta"] = np.arange(len(corners)) * shape.deltas.shape[1]
    triangles = np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)
    deltas = shape.deltas[corners]
    return replace(
        shape, vertices=vertices, triangles=triangles, skin=skin, deltas=deltas, is_per_vertex=False
    )


def _has_whole_quads(shape: "MeshGeometry", geometry: Any) -> bool:
    indices = getattr(getattr(geometry, "indices", None), "data", None)
    if indices is None or indices.shape[1:] != (4,) or len(shape.triangles) % 2:
        return False
    pairs = shape.vertices["position"][shape.triangles.reshape(-1, 6)]
    return np.array_equal(pairs[:, [0, 2]], pairs[:, [3, 4]])


Floats = NDArray[np.float32]

_BLOCK = 4096


def corners_of(positions: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest corner."""
    axes = positions.T.copy()  # NumPy is many times slower along an axis of three.
    return axes.min(axis=1), axes.max(axis=1)


def box_between(low: Floats, high: Floats) -> Floats:
    return np.array([high / 2 + low / 2, high / 2 - low / 2])


class MovingBox:
    """Follows positions that change in place, reading only the blocks in which some have."""

    def __init__(self, positions: Floats) -> None:
        self._positions = positions
        self._blocks = np.zeros((-(-len(positions) // _BLOCK), 2, 3), np.float32)

    def around(self, count: int, start: int, end: int) -> Floats:
        """The box of the first `count`, after these rows have changed."""
        for block in range(start // _BLOCK, -(-min(end, count) // _BLOCK)):
            rows = slice(block * _BLOCK, min((block + 1) * _BLOCK, count))
            self._blocks[block] = corners_of(self._positions[rows])
        if not len(blocks := self._blocks[: -(-count // _BLOCK)]):
            return np.zeros((2, 3), np.float32)
        return box_between(blocks[:, 0].min(axis=0), blocks[:, 1].max(axis=0))


Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class MeshGeometry:
    vertices: NDArray[Any]
    triangles: NDArray[np.uint32]
    box: NDArray[np.float32]  # centre and half extent
    translucent: bool
    skin: NDArray[Any] | None  # for skinned and for morphed meshes
    deltas: NDArray[np.float32]  # vertex x target x (position, normal) x 4
    bones: int
    is_per_vertex: bool = False  # each vertex comes from the geometry's same row, and no other
    is_live: bool = False
    has_live_indices: bool = False

    @staticmethod
    def empty() -> "MeshGeometry":
        """One vertex, and no triangle."""
        arrays: Arrays = dict.fromkeys(("positions", "normals"), np.zeros((1, 3)))
        return _shape(arrays, np.zeros((0, 3), np.uint32), relative=False)


class Layout(NamedTuple):
    """What a mesh and its material ask of a geometry."""

    color_mode: str
    channels: tuple[int, ...]
    skinned: bool
    morphed: bool
    wireframe: bool


class ShapeReader:
    """Packs each distinct geometry once. It lasts for one reading of a scene."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._by_object: dict[Hashable, MeshGeometry | None] = {}
        self._by_content: dict[Hashable, MeshGeometry | None] = {}

    def read(self, geometry: Any, layout: Layout) -> MeshGeometry | None:
        """None if there is nothing to draw."""
        key = id(geometry), layout
        if key not in self._by_object:
            arrays = _arrays(geometry, layout)
            digests = ((name, digest(each)) for name, each in arrays.items())
            content = layout.color_mode, layout.wireframe, _is_relative(geometry), *digests
            if content not in self._by_content:
                self._by_content[content] = _packed(geometry, arrays, layout, self._notes)
            self._by_object[key] = self._by_content[content]
        return self._by_object[key]


def read_shape(geometry: Any, layout: Layout, notes: list[str]) -> MeshGeometry | None:
    """Pack a geometry, or return None if there is nothing to draw."""
    return _packed(geometry, _arrays(geometry, layout), layout, notes)


def _packed(geometry: Any, arrays: Arrays, layout: Layout, notes: list[str]) -> MeshGeometry | None:
    if any(f"uv{index}" not in arrays for index in range(len(layout.channels))):
        notes.append("a mesh lacks the UVs that its maps need; (0, 0) is used")
    shape = _pack(arrays, layout.color_mode, _is_relative(geometry), notes)
    return wire_shape(shape, geometry) if shape and layout.wireframe else shape


def read_vertices(geometry: Any, layout: Layout, rows: slice) -> MeshGeometry | None:
    """Pack some rows of a geometry whose shape `is_per_vertex`. None if one is not finite."""
    arrays = {name: each[rows] for name, each in _arrays(geometry, layout).items()}
    if not np.isfinite(arrays["positions"]).all():
        return None
    return _shape(arrays, np.zeros((0, 3), np.uint32), relative=False)


def _is_relative(geometry: Any) -> bool:
    return bool(getattr(geometry, "morph_targets_relative", False))


def _pack(arrays: Arrays, color_mode: str, relative: bool, notes: list[str]) -> MeshGeometry | None:
    if "positions" not in arrays:
        return None
    count = len(arrays["positions"])
    faces = arrays.pop("indices", np.arange(count))
    triangles, face_of = _triangles_of(faces, arrays["positions"], notes)
    if not len(triangles):
        return None
    is_per_vertex = "normals" in arrays and bool(np.isfinite(arrays["positions"]).all())
    if "normals" not in arrays:
        arrays["normals"] = _smooth_normals(_columns(arrays["positions"], 3), triangles)

    per_face = {"face": ("colors",), "face_map": ("uv0", "uv1")}.get(color_mode, ())
    for name, values in arrays.items():
        needed = face_of[-1] + 1 if name in per_face else count
        if len(values) < needed:
            raise ArgumentError(f"a geometry has {len(values)} {name} where it needs {needed}")
        if per_face:
            corners = face_of.repeat(3) if name in per_face else triangles.ravel()
            arrays[name] = values[corners]
        else:
            arrays[name] = values[:count]
    if per_face:
        triangles = np.arange(triangles.size).reshape(-1, 3)
    return _shape(arrays, triangles.astype(np.uint32), relative, is_per_vertex and not per_face)


def _triangles_of(
    faces: NDArray[Any], positions: NDArray[Any], notes: list[str]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The valid triangles, and the face that each came from.

    Once meshes are merged, a stray or wild index would reach into the next mesh.
    """
    is_quads = faces.ndim == 2 and faces.shape[1] == 4
    indices = (faces[:, [0, 1, 2, 0, 2, 3]] if is_quads else faces).ravel().astype(np.int64)
    triangles = indices[: len(indices) // 3 * 3].reshape(-1, 3)
    is_whole = len(indices) and not len(indices) % 3 and np.isfinite(positions).all()
    if is_whole and indices.min() >= 0 and indices.max() < len(positions):
        return triangles, np.arange(len(triangles)) >> is_quads
    valid = np.asarray(((triangles >= 0) & (triangles < len(positions))).all(axis=1))
    if len(positions):
        finite = np.isfinite(positions.reshape(len(positions), -1))
        valid[valid] = finite[triangles[valid]].all(axis=(1, 2))
    if len(indices) % 3 or not valid.all():
        notes.append("triangles that are incomplete, out of range or NaN are left out")
    return triangles[valid], np.flatnonzero(valid) // (2 if is_quads else 1)


def _arrays(geometry: Any, layout: Layout) -> Arrays:
    color_mode, channels, skinned, morphed, _ = layout
    names = {name: name for name in ("positions", "indices", "normals", "tangents")}
    names |= {f"uv{index}": f"texcoords{each or ''}" for index, each in enumerate(channels)}
    if color_mode in ("auto", "vertex", "face"):
        names["colors"] = "colors"
    if skinned:
        names |= {"joints": "skin_indices", "weights": "skin_weights"}
    arrays: Arrays = {}
    for name, attribute in names.items():
        buffer = getattr(geometry, attribute, None)
        if buffer is not None and buffer.data is not None:
            arrays[name] = np.asarray(buffer.data)
    if "indices" in arrays:
        start, length = geometry.indices.draw_range
        arrays["indices"] = arrays["indices"][start : start + length]
    for name in ("morph_positions", "morph_normals") if morphed else ():
        if len(targets := getattr(geometry, name, None) or ()):
            arrays[name] = np.stack([np.asarray(each)[:, :3] for each in targets], axis=1)
    return arrays


def _columns(values: NDArray[Any], count: int) -> NDArray[np.float32]:
    values = values.reshape(len(values), -1)[:, :count]
    padded = np.zeros((len(values), count), np.float32)
    padded[:, : values.shape[1]] = values
    if not (finite := np.isfinite(padded)).all():
        padded[~finite] = 0
    return padded


def _unit(vectors: NDArray[Any]) -> NDArray[Any]:
    squares = np.square(vectors, dtype=float)  # NumPy is slow to add along an axis of three.
    lengths = np.sqrt(squares[:, :1] + squares[:, 1:2] + squares[:, 2:])
    return np.asarray(vectors / np.maximum(lengths, 1e-30))


def _smooth_normals(positions: NDArray[Any], triangles: NDArray[Any]) -> NDArray[Any]:
    a, b, c = positions[triangles.T].astype(float)
    normals = np.zeros((len(positions), 3))
    np.add.at(normals, triangles, _unit(np.cross(b - a, c - a))[:, None])
    return normals


def _shape(
    arrays: Arrays, triangles: NDArray[np.uint32], relative: bool, is_per_vertex: bool = False
) -> MeshGeometry:
    positions, normals = _columns(arrays["positions"], 3), _unit(_columns(arrays["normals"], 3))
    vertices = np.zeros(len(positions), VERTEX.dtype)
    vertices["position"] = positions
    vertices["normal"][:, :3] = np.rint(normals * 32767)
    if "tangents" in arrays:
        tangents = _columns(arrays["tangents"], 4)
        vertices["tangent"][:, :3] = np.round(_unit(tangents[:, :3]) * 32767)
        vertices["tangent"][:, 3] = np.where(tangents[:, 3] < 0, -32767, 32767)
    for index in range(2):
        if f"uv{index}" in arrays:
            vertices["uv"][:, 2 * index : 2 * index + 2] = _columns(arrays[f"uv{index}"], 2)
    vertices["color"] = 1
    if (colors := arrays.get("colors")) is not None:
        colors = _columns(colors, colors[0].size) / full_scale(colors)
        vertices["color"] = as_rgba(colors).clip(0, BRIGHTEST)

    deltas = _morph_deltas(arrays, (positions, normals), relative)
    skin, bones = None, 0
    if deltas.size or ("joints" in arrays and "weights" in arrays):
        skin = np.zeros(len(positions), SKIN.dtype)
        skin["first_delta"] = np.arange(len(positions)) * deltas.shape[1]
        if "joints" in arrays and "weights" in arrays:
            skin["weights"] = _columns(arrays["weights"], 4)
            skin["joints"] = _columns(arrays["joints"], 4).clip(0, 65535) * (skin["weights"] != 0)
            bones = int(skin["joints"].max()) + 1
    translucent = bool((vertices["color"][:, 3] < 1).any())
    box = box_between(*corners_of(positions))
    is_per_vertex &= skin is None
    return MeshGeometry(vertices, triangles, box, translucent, skin, deltas, bones, is_per_vertex)


def _morph_deltas(
    arrays: Arrays, rest: tuple[NDArray[Any], NDArray[Any]], relative: bool
) -> NDArray[np.float32]:
    targets = [arrays.get("morph_positions"), arrays.get("morph_normals")]
    count = min((each.shape[1] for each in targets if each is not None), default=0)
    deltas = np.zeros((len(rest[0]), count, 2, 4), np.float32)
    for index, values in enumerate(targets):
        if values is not None:
            start = 0 if relative else rest[index][:, None]
            deltas[:, :, index, :3] = np.nan_to_num(values[:, :count]) - start
    return deltas
