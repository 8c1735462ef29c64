"""Levels from fast-simplification's quadric edge collapses, which know only positions."""

import threading
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import fast_simplification
import numpy as np
from numpy.typing import NDArray

from .deviation import deviation, surface_of

Level = dict[str, Any]

MAX_LEVELS = 7
_MIN_TRIANGLES = 8
_LEAST_SAVING = 0.75  # A level keeps at most this share of the one before.
# A mesh of more triangles is dense. Its levels are made each from the last, until one is not dense.
_DENSE = 50_000
_FIRST_DENSE_RATIO = 3  # so that there is a level to choose even where it fills the picture
_EXACT = 1e-7  # of a mesh's size: a level with no more error has only merged flat parts
_MAX_RESTART_RATIO = 50  # A level that is so much smaller than its mesh is small enough.

_known: WeakKeyDictionary[Any, list[Level]] = WeakKeyDictionary()
_library = threading.Lock()  # It keeps the mesh that it works on in a global.


def simplified(shape: Any) -> list[Level]:
    if shape not in _known:
        _known[shape] = _levels(shape) if len(shape.triangles) > 2 * _MIN_TRIANGLES else []
    return _known[shape]


def _levels(shape: Any) -> list[Level]:
    mesh, surface = _Welded(shape), surface_of(shape)
    count = len(shape.triangles)
    first = _FIRST_DENSE_RATIO if count > _DENSE else None
    steps = MAX_LEVELS - bool(first)
    ratio = max((count / (first or 1) / _MIN_TRIANGLES) ** (1 / steps), 2)
    levels: list[Level] = []
    is_shut = True
    while len(levels) < MAX_LEVELS and count > _MIN_TRIANGLES:
        wanted = max(int(count / (first if first and not levels else ratio)), _MIN_TRIANGLES)
        # Borders and seams stay shut for as long as the rest can give way.
        level = mesh.level(wanted, 1.2 * wanted, keep_borders=True) if is_shut else None
        if not level:
            most = 1.2 * wanted if mesh.can_restart else _LEAST_SAVING * count
            level = mesh.level(wanted, most, keep_borders=False)
            if not level and mesh.can_restart:
                mesh.restart()
                continue
            is_shut = False
        if not level:
            break
        count = len(level["triangles"])
        levels.append(level | {"error": deviation(surface, surface_of(shape, level))})
        if levels[-1]["error"] < _EXACT * mesh.size and mesh.can_restart:
            mesh.restart()
    # One that is no nearer than a coarser one would never be chosen.
    errors = [each["error"] for each in levels]
    return [
        each
        for at, each in enumerate(levels, 1)
        if each["error"] < min(errors[at:], default=np.inf)
    ]


class _Base(NamedTuple):
    """What the next level is made from."""

    points: NDArray[np.float64]
    triangles: NDArray[Any]
    vertices: NDArray[np.intp]  # of the shape, which its points stand for
    point_of: NDArray[np.intp]  # each of those


class _Welded:
    """A shape's vertices, joined where they differ in nothing that must stay apart."""

    def __init__(self, shape: Any) -> None:
        self._shape = shape
        positions = shape.positions.astype(float)
        self._centre = (positions.max(axis=0) + positions.min(axis=0)) / 2
        self.size = float(np.ptp(positions, axis=0).max()) or 1.0
        # The library's thresholds are absolute, and suit a size of 1.
        self._rest = (positions - self._centre) / self.size
        keys = np.hstack([self._rest, shape.uvs]) if shape.textured else self._rest
        # NumPy sorts whole numbers many times faster than rows, so each column refines a rank.
        keys = np.rint(keys * 1e6)
        ranks = (keys[:, :3] + 2**19).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        for column in (each for each in keys.T[3:] if np.ptp(each)):
            earlier, own = (np.unique(each, return_inverse=True)[1] for each in (ranks, column))
            ranks = earlier * len(own) + own
        _, firsts, self._point_of = np.unique(ranks, True, True)
        triangles, vertices = _proper(self._point_of[shape.triangles]), np.arange(len(keys))
        self._base = self._whole = _Base(self._rest[firsts], triangles, vertices, self._point_of)
        self._has_restarted = False

    @property
    def can_restart(self) -> bool:
        is_worth_it = len(self._whole.triangles) < _MAX_RESTART_RATIO * len(self._base.triangles)
        return is_worth_it and self._base is not self._whole and not self._has_restarted

    def restart(self) -> None:
        """Go back to the whole mesh for good. A flat one's levels are too ragged to go on from."""
        self._base, self._has_restarted = self._whole, True

    def level(self, wanted: int, most: float, *, keep_borders: bool) -> Level | None:
        """Each corner takes all but its position from one of the shape's vertices."""
        base = self._base
        if base is not self._whole:
            base = _without_needles(base, self._shape.normals[base.vertices], wanted)
        # Finer levels need a larger size, or the first threshold would pass every edge in turn.
        is_dense = len(base.triangles) > _DENSE
        size = 1 << (wanted // 5_000).bit_length() if is_dense else 1
        with _library:
            points, triangles, collapses = fast_simplification.simplify(
                base.points * size,
                base.triangles,
                target_count=min(wanted, len(base.triangles)),
                return_collapses=True,
                preserve_border=keep_borders,
            )
        if not 0 < len(triangles) <= most or not np.isfinite(points := points / size).all():
            return None
        survivor = np.arange(len(base.points))
        survivor[collapses[:, 1]] = collapses[:, 0]
        while not np.array_equal(further := survivor[survivor], survivor):
            survivor = further
        # The library keeps, in their order, the points that a triangle still uses.
        kept = np.flatnonzero(np.bincount(_proper(survivor[base.triangles]).ravel()))
        if len(kept) != len(points):
            return None
        renumbered = np.full(len(survivor), -1)
        renumbered[kept] = np.arange(len(kept))
        owners = renumbered[survivor[base.point_of]]  # of each vertex; -1 if its part has vanished

        distances = np.linalg.norm(self._rest[base.vertices] - points[owners], axis=1)
        order = np.lexsort((distances, owners))
        nearest = base.vertices[order[np.diff(owners[order], prepend=-1) > 0]]
        if is_dense and not self._has_restarted:
            self._base = _Base(points, triangles, nearest, np.arange(len(points)))
        sources = self._facing(nearest[triangles], points, triangles)
        is_used, owner_of = np.zeros(len(self._rest), bool), np.empty(len(self._rest), np.intp)
        is_used[sources], owner_of[sources] = True, triangles
        vertices, corners = np.flatnonzero(is_used), (is_used.cumsum() - 1)[sources]
        moved = points[owner_of[vertices]]
        level = {
            "vertices": vertices,
            "triangles": corners,
            "positions": moved * self.size + self._centre,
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
        from scipy.sparse import csc_array  # slow to import

        triangles = self._shape.triangles
        edges, changes = (
            each[triangles[:, 1:]] - each[triangles[:, :1]]
            for each in (self._rest, self._shape.uvs)
        )
        normals = np.cross(edges[:, 0], edges[:, 1])
        areas = np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
        duals = np.stack([np.cross(edges[:, 1], normals), np.cross(normals, edges[:, 0])], axis=2)
        slopes = ((duals / areas[..., None]) @ changes).reshape(-1, 12)
        ends = np.arange(0, triangles.size + 1, 3)
        touching = csc_array(
            (np.ones(triangles.size), triangles.ravel(), ends), (len(self._rest), len(triangles))
        )
        return np.asarray(touching @ slopes / (touching @ areas + 1e-300)).reshape(-1, 3, 4)

    @cached_property
    def _twins(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        """The vertices in the order of their points, and each point's first place and count."""
        counts = np.bincount(self._point_of)
        return np.argsort(self._point_of, kind="stable"), np.cumsum(counts) - counts, counts

    def _facing(
        self, corners: NDArray[np.intp], points: NDArray[Any], triangles: NDArray[Any]
    ) -> NDArray[np.intp]:
        """At a crease, of the vertices in one place, that whose normal suits the triangle best."""
        order, starts, counts = self._twins
        creased = np.nonzero(counts[self._point_of[corners]] > 1)
        a, b, c = points[triangles[creased[0]].T]
        faces, best = np.cross(b - a, c - a), corners[creased]
        places, best_fit = self._point_of[best], np.full(len(best), -np.inf)
        for number in range(min(counts.max(), 12)):
            option = order[starts[places] + np.minimum(number, counts[places] - 1)]
            fit = (self._shape.normals[option] * faces).sum(axis=1)
            best, best_fit = np.where(fit > best_fit, option, best), np.maximum(fit, best_fit)
        corners[creased] = best
        return corners


def _without_needles(base: _Base, normals: NDArray[Any], wanted: int) -> _Base:
    """Collapse the edges of smooth parts that are far shorter than `wanted` triangles' will be.

    The library leaves every point of a thin triangle alone, as around the poles of a dense sphere,
    and wrecks the rest of the mesh to reach its count. Each point of `base` has one vertex.
    """
    from scipy.sparse import csr_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    points, triangles, count = base.points, base.triangles, len(base.points)
    a, b, c = points[triangles.T]
    side = (np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / wanted) ** 0.5 / 4
    starts, ends = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    # Around an inner point, the edges that leave it end where those that reach it start.
    is_inner = np.bincount(starts, ends, count) == np.bincount(ends, starts, count)
    cells = np.rint(np.hstack([points / (side or 1), 2 * normals])).astype(np.int64)
    keys = cells @ 1021 ** np.arange(6)
    is_short = (keys[starts] == keys[ends]) & is_inner[starts] & is_inner[ends]
    edges = np.ones(is_short.sum(), bool), (starts[is_short], ends[is_short])
    groups = connected_components(csr_array(edges, (count, count)), directed=False)[1].astype(
        np.intp
    )
    firsts = np.unique(groups, return_index=True)[1]
    rest = _proper(groups[triangles])
    return _Base(points[firsts], rest, base.vertices, groups) if len(rest) else base


def _proper(triangles: NDArray[Any]) -> NDArray[Any]:
    """Those with three different corners."""
    a, b, c = triangles.T
    return triangles.compress((a != b) & (b != c) & (c != a), axis=0)
