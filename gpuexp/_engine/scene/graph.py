"""Walks a pygfx scene graph, and sorts what is visible by kind."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import pygfx as gfx
from pygfx.renderers.wgpu.engine.utils import registry

from .materials import SUPPORTED

_HELPERS = gfx.SkeletonHelper, gfx.DirectionalLightHelper, gfx.SpotLightHelper
_from_store = itemgetter(
    "visible", "geometry", "render_order", "receive_shadow", "nonlinear_transform"
)


def stored_attributes(node: Any) -> tuple[bool, Any, float, bool, str | None]:
    """Give a node's visibility, geometry, render order, `receive_shadow` and nonlinear transform.

    Each of those properties takes pygfx longer than this takes for all.
    """
    found: tuple[bool, Any, float, bool, str | None] = _from_store(node._store)
    return found


@dataclass(slots=True)
class FoundMesh:
    mesh: Any
    path: tuple[str, ...]
    group_order: float
    geometry: Any
    render_order: float
    receives_shadow: bool


@dataclass
class SceneGraph:
    meshes: list[FoundMesh] = field(default_factory=list)
    points_lines: list[FoundMesh] = field(default_factory=list)
    lights: list[Any] = field(default_factory=list)
    backgrounds: list[Any] = field(default_factory=list)
    helpers: list[Any] = field(default_factory=list)  # whose shape follows other objects
    nodes: list[Any] = field(default_factory=list)  # all that were met
    unread: set[int] = field(default_factory=set)  # the ids of invisible ones that were passed by
    hidden: set[int] = field(default_factory=set)  # and of those that were read, but do not show


def walk(root: Any, notes: list[str], may_show: Callable[[Any], bool]) -> SceneGraph:
    """An invisible node is passed by, unless it `may_show` later."""
    graph, is_bent = SceneGraph(), False
    pending: list[tuple[Any, tuple[str, ...], float]] = [(root, (), 0.0)]
    while pending:
        node, path, group_order = pending.pop()
        graph.nodes.append(node)
        visible, geometry, order, receives_shadow, transform = stored_attributes(node)
        if not may_show(node) and not visible:
            graph.unread.add(id(node))
            continue
        if not visible or (graph.hidden and id(node.parent) in graph.hidden):
            graph.hidden.add(id(node))
        if node.name and path[-1:] != (node.name,):
            path = (*path, str(node.name))
        found = FoundMesh(node, path, group_order, geometry, order, receives_shadow)
        if is_mesh(node):
            graph.meshes.append(found)
            is_bent |= bool(transform)
        elif is_points_or_line(node):
            if isinstance(node, _HELPERS):
                graph.helpers.append(node)
                refresh_helper(node)
                found.geometry = node.geometry
            graph.points_lines.append(found)
            is_bent |= bool(transform)
        elif isinstance(node, gfx.Group):
            group_order = node.render_order
        elif isinstance(node, gfx.Light):
            graph.lights.append(node)
        elif isinstance(node, gfx.Background) and node.material:
            graph.backgrounds += [node] * (id(node) not in graph.hidden)
        elif node.material:
            kind, material = type(node).__name__, type(node.material).__name__
            notes.append(f"{kind} objects with a {material} are left out")
        if children := node.children:
            pending += [(child, path, group_order) for child in reversed(children)]
    if is_bent:
        notes.append("nonlinear transforms are ignored")
    drawn = [found.mesh for found in (*graph.meshes, *graph.points_lines)] + graph.backgrounds
    for node in {(type(each), type(each.material)): each for each in drawn}.values():
        shader = registry.get_render_function(node)
        if shader and not getattr(shader, "__module__", "").startswith("pygfx."):
            kinds = f"{type(node).__name__} with {type(node.material).__name__}"
            notes.append(f"{kinds} has a pygfx shader of its own, but is drawn with the stock one")
    return graph


def is_mesh(node: Any) -> bool:
    return isinstance(node, gfx.Mesh) and isinstance(node.material, SUPPORTED)


def is_points_or_line(node: Any) -> bool:
    if isinstance(node, gfx.Points):
        return isinstance(node.material, gfx.PointsMaterial)
    return isinstance(node, gfx.Line) and isinstance(node.material, gfx.LineMaterial)


def refresh_helper(node: Any) -> None:
    """A helper takes its shape only when pygfx's renderer asks it to."""
    node._update_object()
