"""Meshes as wireframes: each corner says where in its face it lies, in the second UV set."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._shaders.layouts import MATERIAL
from .materials import Look
from .shapes import Shape

_TRIANGLE = [(0, 0), (1, 0), (0, 1)]
_QUAD = [(2, 2), (3, 2), (3, 3), (2, 2), (3, 3), (2, 3)]  # its two triangles


def wire_look(look: Look, thickness: float, notes: list[str]) -> Look:
    material = look.material
    record = np.frombuffer(material.uniform, MATERIAL.dtype).copy()
    maps = record["maps"][0]
    if len(look.uv_channels) > 1:
        notes.append("maps on a wireframe's second UV set are left out")
        maps["layer"][maps["uv_set"] == 1] = -1
    if material.glows:
        notes.append("emissive wireframes add nothing to bloom")
    kept = tuple(each for each in material.maps if maps["layer"][each.kind] >= 0)
    wired = replace(material, uniform=record.tobytes(), maps=kept, glows=False, wireframe=thickness)
    return replace(look, material=wired, uv_channels=look.uv_channels[:1])


def wire_shape(shape: Shape, geometry: Any) -> Shape:
    """No two triangles share a vertex. As in pygfx, a quad shows no diagonal."""
    corners = shape.triangles.ravel()
    vertices, skin = shape.vertices[corners], shape.skin
    places = _QUAD if _has_whole_quads(shape, geometry) else _TRIANGLE
    vertices["uv"][:, 2:] = np.tile(places, (len(corners) // len(places), 1))
    if skin is not None:
        skin = skin[corners]
        skin["first_delta"] = np.arange(len(corners)) * shape.deltas.shape[1]
    triangles = np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)
    deltas = shape.deltas[corners]
    return replace(shape, vertices=vertices, triangles=triangles, skin=skin, deltas=deltas)


def _has_whole_quads(shape: Shape, geometry: Any) -> bool:
    indices = getattr(getattr(geometry, "indices", None), "data", None)
    if indices is None or indices.shape[1:] != (4,) or len(shape.triangles) % 2:
        return False
    pairs = shape.vertices["position"][shape.triangles.reshape(-1, 6)]
    return np.array_equal(pairs[:, [0, 2]], pairs[:, [3, 4]])
