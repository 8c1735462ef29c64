"""glTF's points and lines as pygfx objects: unlit, and one pixel wide, as the format advises."""

from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..._engine.pixels.color import as_rgba, to_linear, to_srgb
from ..._engine.scene.materials import maps_of
from .accessors import check_range
from .document import Document
from .primitives import LINE_LOOP, LINES, POINTS, Vertices

Part = tuple[Any, Any]  # a geometry and its material


def read_points_or_lines(document: Document, vertices: Vertices, surface: Any) -> Part | None:
    """`surface` is the primitive's material, as a mesh would have it."""
    if not len(nodes := _nodes(vertices)):
        return None
    check_range(vertices.primitive, nodes, len(vertices.positions), "vertices")
    if "NORMAL" in vertices and isinstance(surface, gfx.MeshStandardMaterial):
        document.note("Points and lines are drawn unlit: their normals are left out.")
    if any(maps_of(surface)):
        document.note("The textures of points and lines are left out.")
    if "JOINTS_0" in vertices or vertices.primitive.children("targets"):
        document.note("Points and lines do not follow skins or morph targets.")

    colors = np.r_[to_linear(surface.color.rgb), surface.color.a][None]
    if "COLOR_0" in vertices:
        colors = colors * as_rgba(vertices.read("COLOR_0", "VEC3", "VEC4"))[nodes]
    if isinstance(surface, gfx.MeshStandardMaterial):
        colors[:, :3] += to_linear(surface.emissive.rgb) * surface.emissive_intensity
    colors[:, :3] = to_srgb(colors[:, :3].clip(0, 1))  # which pygfx takes for points and lines

    geometry = gfx.Geometry(positions=vertices.positions[nodes])
    is_points = vertices.mode == POINTS
    material = gfx.PointsMaterial(size=1) if is_points else gfx.LineSegmentMaterial(thickness=1)
    if "COLOR_0" in vertices:
        geometry.colors, material.color_mode = gfx.Buffer(colors.astype(np.float32)), "vertex"
    else:
        material.color = colors[0]
    for name in ("alpha_mode", "alpha_test", "opacity", "name"):
        setattr(material, name, getattr(surface, name))
    return geometry, material


def make_points_or_lines(part: Part, instances: NDArray[np.float64] | None) -> Any:
    """Instances become more vertices, since pygfx has no instanced points."""
    geometry, material = part
    if instances is not None:
        placed = geometry.positions.data @ instances[:, :3, :3].mT + instances[:, None, :3, 3]
        arrays = {"positions": placed.reshape(-1, 3).astype(np.float32)}
        if hasattr(geometry, "colors"):
            arrays["colors"] = np.tile(geometry.colors.data, (len(instances), 1))
        geometry = gfx.Geometry(**arrays)
    kind = gfx.Points if isinstance(material, gfx.PointsMaterial) else gfx.Line
    return kind(geometry, material)


def _nodes(vertices: Vertices) -> NDArray[Any]:
    """The vertex of each point, or the two of each segment."""
    corners, mode = vertices.corners(), vertices.mode
    if mode == POINTS:
        return corners
    if mode == LINES:
        return corners[: len(corners) // 2 * 2]
    if mode == LINE_LOOP and len(corners) > 2:
        corners = np.r_[corners, corners[0]]
    return corners.repeat(2)[1:-1]
