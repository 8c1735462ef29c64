"""How far a level departs from its shape."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Floats = NDArray[np.float64]

_MOST_PROBES = 2_000
_LANDMARKS = 2_000  # beside the triangles' centres, spread by area
_NEIGHBOURS = 4, 16, 96  # the triangles that are tried for a probe, for fewer and fewer probes
# A colour that is wrong by the whole range counts as a shift by this share of its triangle's size.
_COLOR_WEIGHT = 0.5


@dataclass(frozen=True)
class Surface:
    """`uvs` is None where no map is sampled."""

    positions: Floats
    triangles: NDArray[Any]
    colors: Floats
    uvs: Floats | None

    @cached_property
    def corners(self) -> Floats:
        return np.asarray(self.positions[self.triangles])

    @cached_property
    def sizes(self) -> Floats:
        """Of each triangle: the side of a square of twice its area."""
        a, b, c = np.moveaxis(self.corners, 1, 0)
        return np.asarray(np.linalg.norm(np.cross(b - a, c - a), axis=1) ** 0.5)

    @cached_property
    def length_of_a_uv(self) -> float:
        assert self.uvs is not None
        spans = [
            np.abs(np.diff(each[self.triangles], axis=1)).max(axis=2).sum()
            for each in (self.positions, self.uvs)
        ]
        return float(spans[0] / spans[1]) if spans[1] else 0.0

    def bare(self) -> "Surface":
        return Surface(self.positions, self.triangles, np.ones_like(self.colors), None)

    def at(self, values: Floats, triangles: NDArray[Any], weights: Floats) -> Floats:
        return np.asarray(np.einsum("nc,nck->nk", weights, values[self.triangles[triangles]]))

    @cached_property
    def probes(self) -> tuple[NDArray[np.intp], Floats]:
        """Triangles, and weights of their corners: each vertex, edges' middles, and centres."""
        corners = np.unique(self.triangles, return_index=True)[1]
        inside = np.array([[2, 2, 2], [3, 3, 0], [0, 3, 3], [3, 0, 3]]) / 6
        # Where there are too many, a larger triangle is more likely to be far off.
        largest = np.argsort(-self.sizes)[: _MOST_PROBES // len(inside)]
        corners = corners[:: len(corners) // (2 * _MOST_PROBES) + 1]
        triangles = np.concatenate([corners // 3, largest.repeat(len(inside))])
        return triangles, np.vstack([np.eye(3)[corners % 3], np.tile(inside, (len(largest), 1))])

    @cached_property
    def _landmarks(self) -> tuple[KDTree, NDArray[np.intp]]:
        random, count, areas = np.random.default_rng(0), len(self.triangles), self.sizes**2 + 1e-300
        spread = random.choice(count, min(_LANDMARKS, 8 * count), p=areas / areas.sum())
        owners = np.concatenate([np.arange(count), spread])
        weights = np.vstack([np.full((count, 3), 1 / 3), random.dirichlet((1, 1, 1), len(spread))])
        return KDTree(self.at(self.positions, owners, weights)), owners

    def nearest(self, points: Floats, count: int) -> tuple[NDArray[np.intp], Floats, Floats]:
        """For each point, a few triangles near it; and their nearest points, with distances."""
        tree, owners = self._landmarks
        found = tree.query(points, min(count, len(owners)))[1]
        triangles = owners[np.reshape(found, (len(points), -1))]
        weights, distances = _nearest_on(self.corners[triangles], points[:, None])
        return triangles, weights, distances


def deviation(shape: Surface, level: Surface) -> float:
    """The most, over probes of both, of the distance to the other, in the shape's units.

    A texture that slides counts by how far it does. A probe can only find a point of the other
    surface that is farther than the nearest, so a miss errs toward more detail.
    """
    return max(_departure(shape, level, shape, level), _departure(level, shape, shape, level))


def _departure(source: Surface, target: Surface, shape: Surface, level: Surface) -> float:
    own, weights = source.probes
    errors, doubted = np.full(len(own), np.inf), np.arange(len(own))
    for count in _NEIGHBOURS:
        probes = own[doubted], weights[doubted]
        errors[doubted] = _errors(source, target, shape, level, *probes, count)
        doubted = np.argsort(-errors)[: len(doubted) // 8 + 8]
    return float(errors.max())


def _errors(
    source: Surface,
    target: Surface,
    shape: Surface,
    level: Surface,
    own: NDArray[np.intp],
    weights: Floats,
    count: int,
) -> Floats:
    near, near_weights, errors = target.nearest(source.at(source.positions, own, weights), count)

    def change(source_values: Floats, target_values: Floats) -> Floats:
        there = target.at(target_values, near.ravel(), near_weights.reshape(-1, 3))
        here = source.at(source_values, own, weights)
        return np.asarray(np.abs(there.reshape(*near.shape, -1) - here[:, None]).max(axis=2))

    if np.ptp(shape.colors, axis=0).any() or np.ptp(level.colors, axis=0).any():
        sizes = level.sizes[own, None] if source is level else level.sizes[near]
        wrong = change(source.colors, target.colors).clip(max=1)
        errors = np.maximum(errors, wrong * sizes * _COLOR_WEIGHT)
    if source.uvs is not None and target.uvs is not None:
        # A texture can be no more than wholly wrong, as where a small chart has vanished.
        slides = change(source.uvs, target.uvs) * shape.length_of_a_uv
        errors = np.maximum(errors, np.minimum(slides, source.sizes[own, None] * _COLOR_WEIGHT))
    return np.asarray(errors.min(axis=1))


def _nearest_on(corners: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The weights of each triangle's point that is nearest, and its distance."""
    offsets = corners - points[..., None, :]
    following = np.roll(offsets, -1, axis=-2)
    edges = following - offsets
    along = (-_dot(offsets, edges) / np.maximum(_dot(edges, edges), 1e-300)).clip(0, 1)[..., None]
    on_edges = (1 - along) * np.eye(3) + along * np.roll(np.eye(3), -1, axis=0)
    normal = np.cross(edges[..., 0, :], edges[..., 1, :])
    areas = _dot(np.cross(following, np.roll(following, -1, axis=-2)), normal[..., None, :])
    areas = areas.clip(min=0) + 1e-300  # Outside, this is some point of the triangle, and loses.
    options = np.concatenate([on_edges, (areas / areas.sum(-1, keepdims=True))[..., None, :]], -2)
    reached = options @ offsets
    squares = _dot(reached, reached)
    best = squares.argmin(axis=-1)[..., None, None]
    return np.take_along_axis(options, best, axis=-2)[..., 0, :], np.sqrt(squares.min(axis=-1))


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...k,...k->...", a, b))


def surface_of(shape: Any, level: dict[str, Any] | None = None) -> Surface:
    """Of a shape, or of one of its levels."""
    level = level or {}

    def values(name: str) -> Floats:
        own = getattr(shape, name)[level.get("vertices", slice(None))]
        return np.asarray(level.get(name, own), float)

    triangles = level.get("triangles", shape.triangles)
    return Surface(
        values("positions"), triangles, values("colors"), values("uvs") if shape.textured else None
    )
