"""Levels from fast-simplification's quadric edge collapses, which know only positions."""

import threading
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import fast_simplification
import numpy as np
from numpy.typing import NDArray

from .deviation import deviation, surface_of

Level = dict[str, Any]

MAX_LEVELS = 7
_MIN_TRIANGLES = 8
_LEAST_SAVING = 0.75  # A level keeps at most this share of the one before.

_known: WeakKeyDictionary[Any, list[Level]] = WeakKeyDictionary()
_library = threading.Lock()  # It keeps the mesh that it works on in a global.


def simplified(shape: Any) -> list[Level]:
    if shape not in _known:
        _known[shape] = _levels(shape) if len(shape.triangles) > 2 * _MIN_TRIANGLES else []
    return _known[shape]


def _levels(shape: Any) -> list[Level]:
    mesh, surface = _Welded(shape), surface_of(shape)
    count = len(shape.triangles)
    ratio = max((count / _MIN_TRIANGLES) ** (1 / MAX_LEVELS), 2)
    levels: list[Level] = []
    is_shut = True
    while len(levels) < MAX_LEVELS and count > _MIN_TRIANGLES:
        wanted = max(int(count / ratio), _MIN_TRIANGLES)
        # Borders and seams stay shut for as long as the rest can give way.
        level = mesh.level(wanted, 1.2 * wanted, keep_borders=True) if is_shut else None
        if not level:
            is_shut = False
            level = mesh.level(wanted, _LEAST_SAVING * count, keep_borders=False)
        if not level:
            break
        count = len(level["triangles"])
        levels.append(level | {"error": deviation(surface, surface_of(shape, level))})
    # One that is no nearer than a coarser one would never be chosen.
    errors = [each["error"] for each in levels]
    return [
        each
        for at, each in enumerate(levels, 1)
        if each["error"] < min(errors[at:], default=np.inf)
    ]


class _Welded:
    """A shape's vertices, joined where they differ in nothing that must stay apart."""

    def __init__(self, shape: Any) -> None:
        self._shape = shape
        positions = shape.positions.astype(float)
        self._centre = (positions.max(axis=0) + positions.min(axis=0)) / 2
        self._size = float(np.ptp(positions, axis=0).max()) or 1.0
        # The library's thresholds are absolute, and suit a size of 1.
        self._rest = (positions - self._centre) / self._size
        keys = np.hstack([self._rest, shape.uvs]) if shape.textured else self._rest
        _, firsts, point_of = np.unique(keys.round(6) + 0, True, True, axis=0)
        self._point_of, self._points = point_of.ravel(), self._rest[firsts]
        self._triangles = _proper(self._point_of[shape.triangles])

    def level(self, wanted: int, most: float, *, keep_borders: bool) -> Level | None:
        """Each corner takes all but its position from one of the shape's vertices."""
        with _library:
            points, triangles, collapses = fast_simplification.simplify(
                self._points,
                self._triangles,
                target_count=min(wanted, len(self._triangles)),
                return_collapses=True,
                preserve_border=keep_borders,
            )
        if not 0 < len(triangles) <= most or not np.isfinite(points).all():
            return None
        survivor = np.arange(len(self._points))
        survivor[collapses[:, 1]] = collapses[:, 0]
        while not np.array_equal(further := survivor[survivor], survivor):
            survivor = further
        # The library keeps, in their order, the points that a triangle still uses.
        kept = np.unique(_proper(survivor[self._triangles]))
        if len(kept) != len(points):
            return None
        renumbered = np.full(len(survivor), -1)
        renumbered[kept] = np.arange(len(kept))
        owners = renumbered[survivor[self._point_of]]  # of each vertex; -1 if its part has vanished

        order = np.lexsort((np.linalg.norm(self._rest - points[owners], axis=1), owners))
        nearest = order[np.diff(owners[order], prepend=-1) > 0]
        sources = self._facing(nearest[triangles], points[triangles])
        vertices, corners = np.unique(sources, return_inverse=True)
        moved = points[owners[vertices]]
        level = {
            "vertices": vertices,
            "triangles": corners.reshape(-1, 3),
            "positions": moved * self._size + self._centre,
        }
        if self._shape.textured:  # A vertex that moves must not take its texel along.
            shifts = np.einsum(
                "vi,vij->vj", moved - self._rest[vertices], self._uv_slopes[vertices]
            )
            level["uvs"] = self._shape.uvs[vertices] + shifts
        return level

    @cached_property
    def _uv_slopes(self) -> NDArray[np.float64]:
        """How UVs change along the surface at each vertex: the mean of its triangles', by area."""
        triangles = self._shape.triangles
        edges, changes = (
            each[triangles[:, 1:]] - each[triangles[:, :1]]
            for each in (self._rest, self._shape.uvs)
        )
        normals = np.cross(edges[:, 0], edges[:, 1])
        areas = np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
        duals = np.stack([np.cross(edges[:, 1], normals), np.cross(normals, edges[:, 0])], axis=2)
        sums, weights = np.zeros((len(self._rest), 3, 4)), np.full((len(self._rest), 1, 1), 1e-300)
        np.add.at(sums, triangles, ((duals / areas[..., None]) @ changes)[:, None])
        np.add.at(weights, triangles, areas[:, None, None])
        return np.asarray(sums / weights)

    def _facing(self, corners: NDArray[np.intp], points: NDArray[Any]) -> NDArray[np.intp]:
        """At a crease, of the vertices in one place, that whose normal suits the triangle best."""
        faces = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])[:, None]
        order, counts = np.argsort(self._point_of, kind="stable"), np.bincount(self._point_of)
        starts, places = np.cumsum(counts) - counts, self._point_of[corners]
        best, best_fit = corners, np.full(corners.shape, -np.inf)
        for number in range(min(counts.max(), 12)):
            option = order[starts[places] + np.minimum(number, counts[places] - 1)]
            fit = (self._shape.normals[option] * faces).sum(axis=2)
            best, best_fit = np.where(fit > best_fit, option, best), np.maximum(fit, best_fit)
        return best


def _proper(triangles: NDArray[Any]) -> NDArray[Any]:
    """Those with three different corners."""
    return np.asarray(triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)])
