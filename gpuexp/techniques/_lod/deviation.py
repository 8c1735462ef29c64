"""How far a level departs from its shape."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MAX_PROBES = 2_000
_LANDMARKS = 2_000  # beside the triangles' centres, spread by area
# In each round, how many nearby triangles are tried for each probe that could still be the worst,
# and how many of the worst are then searched for among all triangles.
_ROUNDS = (1, 8), (6, 8), (24, 48)
_NEAREST_BOXES = 48
# A surface of very many triangles is searched by blocks of neighbours, and only the nearest blocks.
_BLOCK, _NEAREST_BLOCKS, _BLOCKS_FROM = 256, 32, 50_000
# A colour that is wrong by the whole range counts as a shift by this share of its triangle's size.
_COLOR_WEIGHT = 0.5
# So does a normal that is off by a radian. Bumps too low to show in an outline still shade.
_NORMAL_WEIGHT = 0.5


@dataclass(frozen=True)
class Surface:
    """`uvs` is None where no map is sampled."""

    positions: Floats
    triangles: NDArray[Any]
    colors: Floats
    normals: Floats
    uvs: Floats | None

    @cached_property
    def corners(self) -> Floats:
        return np.asarray(self.positions.take(self.triangles, axis=0))

    @cached_property
    def sizes(self) -> Floats:
        """Of each triangle: the side of a square of twice its area."""
        axes, corners = np.ascontiguousarray(self.positions.T), self.triangles.T
        a, b, c = (axes.take(each, axis=1) for each in corners)  # NumPy is slow along short rows.
        edges: tuple[Any, Any] = b - a, c - a
        (x, y, z), (u, v, w) = edges
        return np.asarray(
            np.sqrt(np.sqrt((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2))
        )

    def bare(self) -> "Surface":
        colors, normals = np.ones_like(self.colors), np.zeros_like(self.normals)
        return Surface(self.positions, self.triangles, colors, normals, None)

    def at(self, values: Floats, triangles: NDArray[Any], weights: Floats) -> Floats:
        corners = values.take(self.triangles.take(triangles, axis=0), axis=0)
        return np.asarray(np.einsum("nc,nck->nk", weights, corners))

    @cached_property
    def probes(self) -> tuple[NDArray[np.intp], Floats]:
        """Triangles, and weights of their corners: each vertex, edges' middles, and centres."""
        firsts = np.full(len(self.positions), -1)
        firsts[self.triangles.ravel()[::-1]] = np.arange(self.triangles.size)[::-1]
        corners = firsts[firsts >= 0]
        inside = np.array([[2, 2, 2], [3, 3, 0], [0, 3, 3], [3, 0, 3]]) / 6
        # Where there are too many, a larger triangle is more likely to be far off.
        largest = np.argsort(-self.sizes)[: _MAX_PROBES // len(inside)]
        corners = corners[:: len(corners) // (2 * _MAX_PROBES) + 1]
        triangles = np.concatenate([corners // 3, largest.repeat(len(inside))])
        return triangles, np.vstack([np.eye(3)[corners % 3], np.tile(inside, (len(largest), 1))])

    @cached_property
    def _landmarks(self) -> tuple[Any, NDArray[np.intp]]:
        from scipy.spatial import KDTree  # slow to import

        random, count, areas = np.random.default_rng(0), len(self.triangles), self.sizes**2 + 1e-300
        spread = random.choice(count, min(_LANDMARKS, 8 * count), p=areas / areas.sum())
        owners = np.concatenate([np.arange(count), spread])
        others = self.at(self.positions, spread, random.dirichlet((1, 1, 1), len(spread)))
        points = np.vstack([np.einsum("nck->nk", self.corners) / 3, others])
        return KDTree(points, 32, compact_nodes=True, balanced_tree=False), owners

    @cached_property
    def _boxes(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The least and the greatest corner of each triangle, as 3 x triangles."""
        corners = np.ascontiguousarray(self.corners.transpose(1, 2, 0), np.float32)
        return corners.min(axis=0), corners.max(axis=0)

    @cached_property
    def _blocks(self) -> tuple[NDArray[np.intp], NDArray[np.float32], NDArray[np.float32]]:
        """The triangles of each block, and the corners of the blocks' boxes."""
        order = self._landmarks[0].indices  # The tree has put neighbours together.
        order = order[order < len(self.triangles)]
        blocks = np.pad(order, (0, -len(order) % _BLOCK), "edge").reshape(-1, _BLOCK)
        low, high = (each.take(blocks, axis=1) for each in self._boxes)
        return blocks, low.min(axis=2), high.max(axis=2)

    @cached_property
    def has_colors(self) -> bool:
        return bool((self.colors != self.colors[0]).any())

    @cached_property
    def length_of_a_uv(self) -> float:
        assert self.uvs is not None
        some = self.triangles[:: len(self.triangles) // _BLOCKS_FROM | 1]
        spans = [
            np.abs(np.diff(each[some], axis=1)).max(axis=2).sum()
            for each in (self.positions, self.uvs)
        ]
        return float(spans[0] / spans[1]) if spans[1] else 0.0

    def near(self, points: Floats, count: int) -> NDArray[np.intp]:
        """For each point, a few triangles near it. A long one among many small ones is missed."""
        tree, owners = self._landmarks
        found = tree.query(points, min(count, len(owners)))[1]
        return owners[np.reshape(found, (len(points), -1))]

    def nearest_boxes(self, points: Floats) -> NDArray[np.intp]:
        """For each point, the triangles whose boxes are nearest, from a look at them all."""
        low, high = self._boxes
        if len(self.triangles) < _BLOCKS_FROM:
            return _nearest_boxes(points, low, high, _NEAREST_BOXES)
        blocks, *boxes = self._blocks
        near = blocks[_nearest_boxes(points, boxes[0], boxes[1], _NEAREST_BLOCKS)]
        near = near.reshape(len(points), -1)
        best = _nearest_boxes(points, low.take(near, 1), high.take(near, 1), _NEAREST_BOXES)
        return np.take_along_axis(near, best, axis=1)


def _nearest_boxes(
    points: Floats, lows: NDArray[np.float32], highs: NDArray[np.float32], count: int
) -> NDArray[np.intp]:
    """The boxes' corners are 3 x boxes, or 3 x points x boxes if each point has its own."""
    squares = sum(
        np.maximum(np.maximum(low - along, along - high), 0) ** 2
        for low, high, along in zip(
            lows, highs, points.T[..., None].astype(np.float32), strict=True
        )
    )
    count = min(count, lows.shape[-1])
    return np.argpartition(squares, count - 1, axis=1)[:, :count]


def deviation(shape: Surface, level: Surface) -> float:
    """The most, over probes of both, of the distance to the other, in the shape's units.

    A texture that slides counts by how far it does, and a wrong colour or normal by the size of its
    triangle. A probe can only find a point of the other surface that is farther than the nearest,
    so a miss errs toward more detail.
    """
    return _departure(level, shape, shape, level, _departure(shape, level, shape, level, 0.0))


def _departure(
    source: Surface, target: Surface, shape: Surface, level: Surface, most: float
) -> float:
    """The worst probe's error, or `most`. One that is known to be under that needs no more work."""
    own, weights = source.probes
    points = source.at(source.positions, own, weights)
    errors, doubted = np.full(len(own), np.inf), np.arange(len(own))

    def lower(probes: NDArray[np.intp], near: NDArray[np.intp]) -> None:
        found = _errors(source, target, shape, level, own[probes], weights[probes], near)
        errors[probes] = np.minimum(errors[probes], found)

    for neighbours, searched in _ROUNDS:
        lower(doubted, target.near(points[doubted], neighbours))
        worst, doubted = np.split(doubted[np.argsort(-errors[doubted])], [searched])
        lower(worst, target.nearest_boxes(points[worst]))
        most = max(most, errors[worst].max())
        if not len(doubted := doubted[errors[doubted] > most]):
            break
    return float(errors[doubted].max(initial=most))


def _errors(
    source: Surface,
    target: Surface,
    shape: Surface,
    level: Surface,
    own: NDArray[np.intp],
    weights: Floats,
    near: NDArray[np.intp],
) -> Floats:
    """Of each probe, against the best of its `near` triangles."""
    points = source.at(source.positions, own, weights).repeat(near.shape[1], axis=0)
    near_weights, distances = _nearest_on(target.corners.take(near.ravel(), axis=0), points)
    errors = distances.reshape(near.shape)

    def change(source_values: Floats, target_values: Floats) -> Floats:
        there = target.at(target_values, near.ravel(), near_weights)
        here = source.at(source_values, own, weights)
        changes = np.abs(there.reshape(*near.shape, -1) - here[:, None])
        return np.asarray(reduce(np.maximum, np.moveaxis(changes, 2, 0)))

    sizes = level.sizes[own, None] if source is level else level.sizes[near]
    turns = change(source.normals, target.normals).clip(max=1)
    errors = np.maximum(errors, turns * sizes * _NORMAL_WEIGHT)
    if shape.has_colors or level.has_colors:
        wrong = change(source.colors, target.colors).clip(max=1)
        errors = np.maximum(errors, wrong * sizes * _COLOR_WEIGHT)
    if source.uvs is not None and target.uvs is not None:
        # A texture can be no more than wholly wrong, as where a small chart has vanished.
        slides = change(source.uvs, target.uvs) * shape.length_of_a_uv
        errors = np.maximum(errors, np.minimum(slides, source.sizes[own, None] * _COLOR_WEIGHT))
    return np.asarray(errors.min(axis=1))


def _nearest_on(corners: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The weights of each triangle's point that is nearest, and its distance."""
    a, b, c = np.ascontiguousarray(corners.transpose(1, 2, 0))  # NumPy is slow along short rows.
    first, second, offset = b - a, c - a, points.T - a
    ff, fs, ss = _dot(first, first), _dot(first, second), _dot(second, second)
    fo, so = _dot(first, offset), _dot(second, offset)

    def share(part: Floats, whole: Floats) -> Floats:
        return np.asarray(part.clip(0, whole) / (whole + 1e-300))

    # The nearest point of each edge; and that of the plane, held inside, where it loses to those.
    area, zero = (ff * ss - fs * fs).clip(min=0), np.zeros_like(ff)
    inner = share(ss * fo - fs * so, area)
    third = share(so - fo + ff - fs, (ff + ss - 2 * fs).clip(min=0))
    u = np.array([share(fo, ff), zero, 1 - third, inner])
    v = np.array(
        [zero, share(so, ss), third, np.minimum(share(ff * so - fs * fo, area), 1 - inner)]
    )
    best = (u * (u * ff + 2 * (v * fs - fo)) + v * (v * ss - 2 * so)).argmin(axis=0)[None]
    u, v = (np.take_along_axis(each, best, axis=0)[0] for each in (u, v))
    gap = u * first + v * second - offset
    return np.column_stack([1 - u - v, u, v]), np.sqrt(_dot(gap, gap))


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("kn,kn->n", a, b))


def surface_of(shape: Any, level: dict[str, Any] | None = None) -> Surface:
    """Of a shape, or of one of its levels."""
    level = level or {}

    def values(name: str) -> Floats:
        own = getattr(shape, name)[level.get("vertices", slice(None))]
        return np.asarray(level.get(name, own), float)

    triangles = level.get("triangles", shape.triangles)
    uvs = values("uvs") if shape.textured else None
    return Surface(values("positions"), triangles, values("colors"), values("normals"), uvs)
