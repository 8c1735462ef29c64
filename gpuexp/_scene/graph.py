"""Walks a pygfx scene graph, and sorts what is visible by kind."""

from dataclasses import dataclass, field
from typing import Any

import pygfx as gfx
from pygfx.renderers.wgpu.engine.utils import registry

from .materials import SUPPORTED


@dataclass(slots=True)
class FoundMesh:
    mesh: Any
    path: tuple[str, ...]
    group_order: float


@dataclass
class Graph:
    meshes: list[FoundMesh] = field(default_factory=list)
    points_lines: list[FoundMesh] = field(default_factory=list)
    lights: list[Any] = field(default_factory=list)
    backgrounds: list[Any] = field(default_factory=list)


def walk(root: Any, notes: list[str]) -> Graph:
    graph = Graph()
    pending: list[tuple[Any, tuple[str, ...], float]] = [(root, (), 0.0)]
    while pending:
        node, path, group_order = pending.pop()
        if not node.visible:
            continue
        if node.name and path[-1:] != (node.name,):
            path = (*path, str(node.name))
        if isinstance(node, gfx.Mesh) and isinstance(node.material, SUPPORTED):
            graph.meshes.append(FoundMesh(node, path, group_order))
        elif _is_points_or_line(node):
            _refresh_helper(node, notes)
            graph.points_lines.append(FoundMesh(node, path, group_order))
        elif isinstance(node, gfx.Group):
            group_order = node.render_order
        elif isinstance(node, gfx.Light):
            graph.lights.append(node)
        elif isinstance(node, gfx.Background) and node.material:
            graph.backgrounds.append(node)
        elif node.material:
            kind, material = type(node).__name__, type(node.material).__name__
            notes.append(f"{kind} objects with a {material} are left out")
        pending += [(child, path, group_order) for child in reversed(node.children)]
    drawn = [found.mesh for found in (*graph.meshes, *graph.points_lines)]
    if any(node.nonlinear_transform for node in drawn):
        notes.append("nonlinear transforms are ignored")
    drawn += graph.backgrounds
    for node in {(type(each), type(each.material)): each for each in drawn}.values():
        shader = registry.get_render_function(node)
        if shader and not getattr(shader, "__module__", "").startswith("pygfx."):
            kinds = f"{type(node).__name__} with {type(node.material).__name__}"
            notes.append(f"{kinds} has a pygfx shader of its own, but is drawn with the stock one")
    return graph


def _is_points_or_line(node: Any) -> bool:
    if isinstance(node, gfx.Points):
        return isinstance(node.material, gfx.PointsMaterial)
    return isinstance(node, gfx.Line) and isinstance(node.material, gfx.LineMaterial)


def _refresh_helper(node: Any, notes: list[str]) -> None:
    """These have no shape until pygfx's renderer asks them for it."""
    if isinstance(node, gfx.SkeletonHelper | gfx.DirectionalLightHelper | gfx.SpotLightHelper):
        node._update_object()
        notes.append(f"a {type(node).__name__} changes its shape only at scene.update()")
