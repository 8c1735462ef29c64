"""Polygons into triangles that cover the same area."""

import numpy as np

from .surface import Floats, Integers, ranges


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
