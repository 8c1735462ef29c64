"""Which side of a model is its front. Many exporters ignore glTF's rule that it faces +z."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_MAX_MESHES = 2_000
_TRIANGLES = 20_000  # that are looked at, evenly through the meshes
_SURFACE_POINTS = 60_000
_CELLS = 64  # across the model
_MIN_DETAIL = 60  # cells
_CLEARLY_MORE = 2.0


def best_view(meshes: Sequence[Any], views: Sequence[Floats]) -> Floats:
    """Return the first of the views, unless another shows far more of the model's detail.

    Args:
        meshes: pygfx meshes.
        views: Rotations, whose columns are a camera's right, up and back in the world.
    """
    is_plain = all(type(mesh) is gfx.Mesh for mesh in meshes)
    if not is_plain or not 0 < len(meshes) <= _MAX_MESHES:
        return views[0]
    triangles, is_opaque = _some_triangles(meshes)
    a, b, c = triangles.transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) * is_opaque
    if len(triangles) < _MIN_DETAIL or not 0 < areas.sum() < np.inf:
        return views[0]
    random = np.random.default_rng(0)
    chosen = triangles.repeat(random.multinomial(_SURFACE_POINTS, areas / areas.sum()), axis=0)
    surface = np.einsum("nk,nkj->nj", random.dirichlet((1, 1, 1), len(chosen)), chosen)
    centres = triangles.mean(axis=1)
    details = [_detail(surface @ view, centres @ view) for view in views]
    is_clear = max(details) >= max(_CLEARLY_MORE * details[0], _MIN_DETAIL)
    return views[int(np.argmax(details))] if is_clear else views[0]


def _some_triangles(meshes: Sequence[Any]) -> tuple[Floats, NDArray[np.bool_]]:
    """Return their corners in the world, and whether each hides what is behind it."""
    step = sum(mesh.geometry.indices.nitems for mesh in meshes) // _TRIANGLES + 1
    found, opaque = [], []
    for mesh in meshes:
        corners = mesh.geometry.positions.data[mesh.geometry.indices.data.reshape(-1, 3)[::step]]
        found.append(corners @ mesh.world.matrix[:3, :3].T + mesh.world.matrix[:3, 3])
        opaque.append(np.full(len(corners), mesh.material.alpha_mode != "blend"))
    triangles = np.concatenate(found)
    is_finite = (abs(triangles) < 1e18).all(axis=(1, 2))
    return triangles[is_finite], np.concatenate(opaque)[is_finite]


def _detail(surface: Floats, centres: Floats) -> int:
    """Count the cells of a coarse picture in which the centre of a triangle is not hidden."""
    points = np.concatenate([surface, centres]).T.copy()
    side = np.ptp(points[:2], axis=1).max() / (_CELLS - 1) or 1
    x, y = ((points[:2] - points[:2].min(axis=1, keepdims=True)) / side).astype(int)
    cells, depths, count = y * _CELLS + x, points[2], len(surface)
    nearest = np.full(_CELLS**2, -np.inf)
    np.maximum.at(nearest, cells[:count], depths[:count])
    is_seen = depths[count:] >= nearest[cells[count:]] - side
    return len(np.unique(cells[count:][is_seen]))
