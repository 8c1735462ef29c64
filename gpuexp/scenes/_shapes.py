"""Low-polygon modelling: faces and smooth surfaces gathered into one pygfx geometry."""

from typing import Any, Self

import numpy as np
import pygfx as gfx
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]


def unit(vectors: ArrayLike) -> Floats:
    array = np.asarray(vectors, float)
    scaled: Floats = array / np.maximum(np.sqrt((array * array).sum(-1, keepdims=True)), 1e-12)
    return scaled


def smoothstep(start: float, end: float, values: ArrayLike) -> Floats:
    """0 at `start` and 1 at `end`, which may be the lower."""
    share: Any
    if isinstance(values, float):  # as in every frame of the forest, where NumPy would be slow
        share = np.float64(min(max((values - start) / (end - start), 0), 1))
    else:
        share = np.clip((np.asarray(values, float) - start) / (end - start), 0, 1)
    eased: Floats = share * share * (3 - 2 * share)
    return eased


def mix(first: ArrayLike, second: ArrayLike, share: ArrayLike) -> Floats:
    """Between two vectors or colours, for each of `share`."""
    weight = np.asarray(share, float)[..., None]
    mixed: Floats = np.asarray(first) * (1 - weight) + np.asarray(second) * weight
    return mixed


def _sheet_triangles(rows: int, columns: int, *, closed: bool = False) -> NDArray[np.intp]:
    """Those of a grid of points. `closed` joins its last column to its first."""
    index = np.arange(rows * columns).reshape(rows, columns)
    if closed:
        index = np.column_stack([index, index[:, 0]])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def about_y(angle: float) -> tuple[float, float, float, float]:
    """The quaternion of a turn about the vertical."""
    return (0.0, float(np.sin(angle / 2)), 0.0, float(np.cos(angle / 2)))


def rectangle(width: float, depth: float, x: float = 0.0, z: float = 0.0) -> Floats:
    """An (x, z) outline, anticlockwise from above."""
    corners = np.array([(-1, 1), (1, 1), (1, -1), (-1, -1)])
    return np.asarray(corners * (width / 2, depth / 2) + (x, z))


def polygon(sides: int, radius: float) -> Floats:
    """A regular (x, z) outline, anticlockwise from above."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.column_stack([radius * np.cos(angles), -radius * np.sin(angles)])


def at_height(outline: Floats, y: float) -> Floats:
    return np.insert(outline, 1, y, axis=1)


class MeshBuilder:
    """A mesh under construction. `color` is linear, and multiplies the material's."""

    def __init__(self) -> None:
        self._vertices: list[Floats] = []  # rows of position, normal, texture coordinate, colour
        self._triangles: list[NDArray[np.integer[Any]]] = []
        self._count = 0

    def triangles(
        self,
        points: ArrayLike,
        triangles: ArrayLike,
        uv: ArrayLike = 0.0,
        color: ArrayLike = 1.0,
        normals: ArrayLike | None = None,
    ) -> Self:
        """Add anticlockwise triangles, shaded smoothly across the vertices that they share."""
        positions, corners = np.asarray(points, float), np.asarray(triangles)
        if normals is None:
            a, b, c = positions[corners.T]
            normals = np.zeros_like(positions)
            np.add.at(normals, corners, np.cross(b - a, c - a)[:, None])
        rows = np.empty((len(positions), 11))
        rows[:, :3], rows[:, 3:6], rows[:, 6:8], rows[:, 8:] = positions, unit(normals), uv, color
        self._vertices.append(rows)
        self._triangles.append(corners + self._count)
        self._count += len(rows)
        return self

    def face(self, points: ArrayLike, uv: ArrayLike = 0.0, color: ArrayLike = 1.0) -> Self:
        """Add a flat, convex, anticlockwise polygon."""
        fan = [(0, i, i + 1) for i in range(1, len(np.asarray(points)) - 1)]
        return self.triangles(points, fan, uv, color)

    def surface(
        self, grid: ArrayLike, uv: ArrayLike = 0.0, color: ArrayLike = 1.0, *, closed: bool = False
    ) -> Self:
        """Add a smooth sheet. From its front, columns run to the right and rows upward."""
        points = np.asarray(grid, float)
        rows, columns, _ = points.shape
        return self.triangles(
            points.reshape(-1, 3),
            _sheet_triangles(rows, columns, closed=closed),
            np.broadcast_to(uv, (rows, columns, 2)).reshape(-1, 2),
            np.broadcast_to(color, (rows, columns, 3)).reshape(-1, 3),
        )

    def copies(
        self,
        points: Floats,
        triangles: ArrayLike,
        uv: ArrayLike = 0.0,
        color: ArrayLike = 1.0,
        normals: ArrayLike | None = None,
    ) -> Self:
        """Add many pieces that have the same triangles. `points` is pieces x vertices x 3."""
        pieces, vertices, _ = points.shape
        return self.triangles(
            points.reshape(-1, 3),
            (vertices * np.arange(pieces)[:, None, None] + np.asarray(triangles)).reshape(-1, 3),
            np.broadcast_to(uv, (pieces, vertices, 2)).reshape(-1, 2),
            np.broadcast_to(color, points.shape).reshape(-1, 3),
            None if normals is None else np.broadcast_to(normals, points.shape).reshape(-1, 3),
        )

    def sides(self, low: Floats, high: Floats, uv: ArrayLike = 0.0, color: ArrayLike = 1.0) -> Self:
        """Join two rings of points with flat faces."""
        for i in range(len(low)):
            self.face([low[i - 1], low[i], high[i], high[i - 1]], uv, color)
        return self

    def cone(
        self, ring: Floats, tip: ArrayLike, uv: ArrayLike = 0.0, color: ArrayLike = 1.0
    ) -> Self:
        for i in range(len(ring)):
            self.face(np.array([ring[i - 1], ring[i], tip]), uv, color)
        return self

    def geometry(self) -> Any:
        rows = np.concatenate(self._vertices).astype(np.float32)
        positions, normals, texcoords, colors = map(np.copy, np.split(rows, [3, 6, 8], axis=1))
        indices = np.concatenate(self._triangles).astype(np.int32)
        return gfx.Geometry(
            positions=positions,
            normals=normals,
            texcoords=texcoords,
            colors=colors,
            indices=indices,
        )
