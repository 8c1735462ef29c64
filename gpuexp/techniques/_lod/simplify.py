"""Levels from fast-simplification's quadric edge collapses, which know only positions."""

import threading
from typing import Any
from weakref import WeakKeyDictionary

import fast_simplification
import numpy as np
from numpy.typing import NDArray

from .deviation import deviation, surface_of

Level = dict[str, Any]

MOST_LEVELS = 7
_FEWEST_TRIANGLES = 8
_LEAST_SAVING = 0.75  # A level keeps at most this share of the one before.

_known: WeakKeyDictionary[Any, list[Level]] = WeakKeyDictionary()
_library = threading.Lock()  # It keeps the mesh that it works on in a global.


def simplified(shape: Any) -> list[Level]:
    if shape not in _known:
        _known[shape] = _levels(shape) if len(shape.triangles) > 2 * _FEWEST_TRIANGLES else []
    return _known[shape]


def _levels(shape: Any) -> list[Level]:
    mesh, surface = _Welded(shape), surface_of(shape)
    count = len(shape.triangles)
    ratio = max((count / _FEWEST_TRIANGLES) ** (1 / MOST_LEVELS), 2)
    levels: list[Level] = []
    while len(levels) < MOST_LEVELS and count > _FEWEST_TRIANGLES:
        wanted = max(int(count / ratio), _FEWEST_TRIANGLES)
        # Borders and seams stay shut for as long as that leaves something to take away.
        if not any(mesh.collapse(wanted, keep_borders=each) for each in (True, False)):
            break
        level, count = mesh.level(), len(mesh.triangles)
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
        self._place_of = point_of.ravel()  # each vertex's point, before any collapse
        self._point_of = self._place_of.copy()  # and now; -1 once its part has vanished
        self.points, corners = self._rest[firsts], self._place_of[shape.triangles]
        self.triangles = corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]

    def collapse(self, wanted: int, *, keep_borders: bool) -> bool:
        """Whether that saved enough. If not, nothing has changed."""
        if len(self.triangles) <= wanted:
            return False
        with _library:
            points, triangles, collapses = fast_simplification.simplify(
                self.points,
                self.triangles,
                target_count=wanted,
                return_collapses=True,
                preserve_border=keep_borders,
            )
        if not 0 < len(triangles) <= _LEAST_SAVING * len(self.triangles):
            return False
        survivor = np.arange(len(self.points))
        survivor[collapses[:, 1]] = collapses[:, 0]
        while not np.array_equal(further := survivor[survivor], survivor):
            survivor = further
        # The library keeps, in their order, the points that a triangle still uses.
        corners = survivor[self.triangles]
        kept = np.unique(corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)])
        if len(kept) != len(points) or not np.isfinite(points).all():
            return False
        renumbered = np.full(len(self.points) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        self._point_of = renumbered[np.append(survivor, -1)[self._point_of]]
        self.points, self.triangles = points, triangles
        return True

    def level(self) -> Level:
        """Each corner takes all but its position from one of the shape's vertices."""
        shape, alive = self._shape, np.flatnonzero(self._point_of >= 0)
        owners = self._point_of[alive]
        distances = np.linalg.norm(self._rest[alive] - self.points[owners], axis=1)
        order = np.lexsort((distances, owners))
        nearest = alive[order][np.diff(owners[order], prepend=-1) > 0]
        sources = self._facing(nearest[self.triangles])
        vertices, triangles = np.unique(sources, return_inverse=True)
        level = {"vertices": vertices, "triangles": triangles.reshape(-1, 3)}
        if shape.textured:  # A vertex that moved would take its texel along.
            return level
        moved = self.points[self._point_of[vertices]]
        return level | {"positions": moved * self._size + self._centre}

    def _facing(self, corners: NDArray[np.intp]) -> NDArray[np.intp]:
        """At a crease, of the vertices in one place, that whose normal suits the triangle best."""
        a, b, c = np.moveaxis(self.points[self.triangles], 1, 0)
        faces = np.cross(b - a, c - a)[:, None]
        order, counts = np.argsort(self._place_of, kind="stable"), np.bincount(self._place_of)
        starts, places = np.cumsum(counts) - counts, self._place_of[corners]
        best, best_fit = corners, np.full(corners.shape, -np.inf)
        for number in range(min(counts.max(), 12)):
            option = order[starts[places] + np.minimum(number, counts[places] - 1)]
            fit = (self._shape.normals[option] * faces).sum(axis=2)
            best, best_fit = np.where(fit > best_fit, option, best), np.maximum(fit, best_fit)
        return best
