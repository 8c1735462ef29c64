"""Meshes as wireframes: each corner says where in its face it lies, beside its normal."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .materials import Look

if TYPE_CHECKING:
    from .shapes import MeshGeometry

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
