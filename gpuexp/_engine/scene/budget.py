"""Refuses a scene that is too large from the shapes of its arrays, before any is copied."""

import math
from typing import Any

from ..._errors import LimitError
from ..._limits import MAX_IMAGE_SIDE, MAX_INSTANCES, MAX_POINTS, MAX_TEXTURE_BYTES, MAX_TRIANGLES
from .graph import SceneGraph
from .instances import instance_count
from .materials import textures_of
from .points_lines.reader import count_of


def check_budget(graph: SceneGraph, environment: Any) -> None:
    """An array that many objects share counts once."""
    meshes = [found.mesh for found in graph.meshes]
    objects = sum(1 if count is None else count for count in map(instance_count, meshes))
    others = [found.mesh for found in graph.points_lines]
    objects += sum(map(count_of, others))
    if objects > MAX_INSTANCES:
        raise LimitError(
            f"the scene has {objects:,} meshes and instances; the limit is {MAX_INSTANCES:,}"
        )
    geometries = {id(found.geometry): found.geometry for found in graph.meshes}
    triangles = sum(dict(map(_triangles, geometries.values())).values())
    if triangles > MAX_TRIANGLES:
        raise LimitError(
            f"the scene's geometries have {triangles:,} triangles; the limit is {MAX_TRIANGLES:,}"
        )
    nodes = sum(dict(_nodes(each.geometry) for each in others).values())
    if nodes > MAX_POINTS:
        raise LimitError(
            f"the scene's points and lines have {nodes:,} vertices; the limit is {MAX_POINTS:,}"
        )
    sizes = {id(texture.data): texture.size for texture in _textures(meshes, graph, environment)}
    for width, height, _ in sizes.values():
        if max(width, height) > MAX_IMAGE_SIDE:
            raise LimitError(f"a texture is {width}x{height}; the limit is {MAX_IMAGE_SIDE} a side")
    if (total := 4 * sum(map(math.prod, sizes.values()))) > MAX_TEXTURE_BYTES:
        raise LimitError(
            f"the scene's textures need {total / 2**30:.1f} GiB; "
            f"the limit is {MAX_TEXTURE_BYTES >> 30} GiB"
        )


def _triangles(geometry: Any) -> tuple[tuple[int, int], int]:
    """Which arrays it is made of, and how many triangles they give."""
    positions = getattr(getattr(geometry, "positions", None), "data", None)
    indices = getattr(getattr(geometry, "indices", None), "data", None)
    key = id(positions), id(indices)
    if positions is None:
        return key, 0
    if indices is None:
        return key, len(positions) // 3
    is_quads = indices.shape[1:] == (4,)
    return key, indices.size // (2 if is_quads else 3)


def _nodes(geometry: Any) -> tuple[int, int]:
    positions = getattr(getattr(geometry, "positions", None), "data", None)
    return id(positions), 0 if positions is None else len(positions)


def _textures(meshes: list[Any], graph: SceneGraph, environment: Any) -> list[Any]:
    materials = {id(each.material): each.material for each in (*meshes, *graph.backgrounds)}
    found = [texture for material in materials.values() for texture in textures_of(material)]
    for material in (each.mesh.material for each in graph.points_lines):
        found += filter(
            None, (material.map and material.map.texture, getattr(material, "sprite", None))
        )
    if environment:
        found.append(environment.texture)
    return [texture for texture in found if texture.data is not None]
