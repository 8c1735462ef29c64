"""What a parser finds in a file: polygons with their values and materials, cut into triangles."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]

CLAY = (0.8, 0.8, 0.8)


@dataclass(frozen=True)
class Attribute:
    values: Floats
    rows: Integers  # of `values`, for each corner of each polygon


@dataclass(frozen=True)
class Map:
    file: str  # from the model's folder
    scale: tuple[float, float] = (1, 1)  # of UVs with v upwards, ahead of the offset
    offset: tuple[float, float] = (0, 0)
    clamps: bool = False


@dataclass
class Material:
    name: str = ""
    numbers: dict[str, list[float]] = field(default_factory=dict)  # by MTL's keys, in lower case
    maps: dict[str, Map] = field(default_factory=dict)  # by the keys that they stand for


@dataclass
class Surface:
    sizes: Integers  # how many corners each polygon has
    positions: Attribute
    normals: Attribute | None = None  # zeros where a corner has none
    texcoords: Attribute | None = None  # with v upwards
    colors: Attribute | None = None  # sRGB, from 0 to 1
    material: Material = field(default_factory=Material)
    smoothing: Integers | None = None  # each polygon's smoothing group, or 0 for none


def point_cloud(positions: Floats, colors: Floats | None) -> Surface:
    """A file with no faces, as polygons of one corner each."""
    rows = np.arange(len(positions))
    painted = None if colors is None else Attribute(colors, rows)
    return Surface(np.ones_like(rows), Attribute(positions, rows), colors=painted)


def left_out(what: str) -> str:
    return f"{what} are left out: only faces are read, or the vertices of a file with none."


def ranges(starts: Integers, sizes: Integers, step: int = 1) -> Integers:
    """Runs of `sizes` numbers from each start, end to end."""
    firsts = sizes.cumsum() - sizes
    runs: Integers = (starts - step * firsts).repeat(sizes) + step * np.arange(sizes.sum())
    return runs


def unit_colors(colors: Floats) -> Floats:
    """Colours that a file gives with no type run to 1, or to 255."""
    return colors / 255 if (colors > 1.01).any() else colors


def triangulate(points: Floats, sizes: Integers) -> Integers:
    """Triangle x 3 rows of `points`, which has the corners of one polygon after another."""
    if (sizes == 3).all():
        return np.arange(len(points)).reshape(-1, 3)
    fans, polygon = _fans(sizes)
    areas = _areas(points, fans)
    normals = polygon_normals(points, sizes)[polygon]
    # A fan covers its polygon unless one of its triangles faces the other way.
    backwards = (areas * normals).sum(axis=1) < -1e-9 * np.square(normals).sum(axis=1)
    concave = np.isin(polygon, polygon[backwards])

    starts = sizes.cumsum() - sizes
    quads = concave & (sizes[polygon] == 4)
    first = starts[polygon[quads], None]
    fans[quads] = first + (fans[quads] - first + 1) % 4  # along the other diagonal
    clipped = concave & ~quads
    triangles = [fans[~clipped]]
    indices, places = np.unique(polygon[clipped], return_index=True)
    for start, size, normal in zip(
        starts[indices], sizes[indices], normals[clipped][places], strict=True
    ):
        triangles.append(start + _clip_ears(points[start : start + size], normal))
    return np.concatenate(triangles)


def polygon_normals(points: Floats, sizes: Integers) -> Floats:
    """Each as long as twice its polygon's area."""
    counts = sizes - 2
    return np.add.reduceat(_areas(points, _fans(sizes)[0]), counts.cumsum() - counts)


def _fans(sizes: Integers) -> tuple[Integers, Integers]:
    """Triangles round each polygon's first corner, and the polygon of each."""
    starts, polygon = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes - 2)
    second = ranges(starts + 1, sizes - 2)
    return np.column_stack([starts[polygon], second, second + 1]), polygon


def _areas(points: Floats, triangles: Integers) -> Floats:
    a, b, c = points[triangles.T]
    return np.cross(b - a, c - a)


def _clip_ears(points: Floats, normal: Floats) -> Integers:
    from mapbox_earcut import triangulate_float64

    flat = np.delete(points - points[0], abs(normal).argmax(), axis=1)
    ends = np.array([len(points)], np.uint32)
    triangles = triangulate_float64(np.ascontiguousarray(flat, float), ends).reshape(-1, 3)
    flipped = _areas(points, triangles.astype(np.int64)) @ normal < 0
    return np.where(flipped[:, None], triangles[:, ::-1], triangles).astype(np.int64)
