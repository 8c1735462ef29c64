"""Cuts meshes and clouds into clusters of neighbours, with boxes and cones of normals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CLUSTER_TRIANGLES = 64
# As in wgsl/tables.wgsl.
CLUSTER = np.dtype(
    [
        *(("center", "f4", 3), ("count", "u4"), ("extent", "f4", 3), ("rank_shift", "u4")),
        *(("cone", "u4", 2), ("padding", "u4", 2)),
    ]
)
POINT_CLUSTER = np.dtype(
    [("center", "f4", 3), ("largest", "u4"), ("extent", "f4", 3), ("count", "u4")]
)
_CHUNK = 1 << 16  # triangles at a time, so that NumPy's temporaries stay in the cache
_CELLS = 1024
# Snapping to the screen can turn a triangle round that is seen almost edge on.
_CONE_MARGIN = 0.05
_SPREAD = np.array([int(f"{cell:b}", 8) for cell in range(_CELLS)], np.uint32)


@dataclass(frozen=True)
class Parts:
    """Ranges of a bin's triangles: one for each level of each geometry."""

    first_triangle: NDArray[np.int64]
    triangles: NDArray[np.int64]
    first_vertex: NDArray[np.int64]
    moves: NDArray[np.bool_]  # whether its vertices do, so that no bounds hold


def cluster_counts(triangles: NDArray[Any], size: int = CLUSTER_TRIANGLES) -> NDArray[np.int64]:
    return np.asarray(-(-triangles // size), np.int64)


def counted_within(counts: NDArray[Any]) -> NDArray[np.int64]:
    """Count from 0 up to each of these in turn."""
    return np.asarray(np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts))


def _morton_codes(points: NDArray[Any]) -> NDArray[np.uint32]:
    """Give the place of each of 3 x N points on a Z-order curve through a cube around them."""
    cells = points - np.fmin.reduce(points, axis=1, keepdims=True)
    cells *= _CELLS / np.fmax.reduce(cells, axis=None)
    x, y, z = _SPREAD.take(cells.astype(np.int32), mode="clip")
    return np.asarray(x | y << 1 | z << 2)


def _in_runs(
    codes: NDArray[np.uint32], sizes: NDArray[np.int64], run: int
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Sort each of several ranges by its codes, and cut it into runs.

    Returns:
        A row for each run, of places within its range; and how many of those are its own. A
        range's last run is filled with repeats.
    """
    # With its place in the low word, a key sorts several times faster than by `argsort`.
    keys = codes.astype(np.uint64) << np.uint64(32)
    runs, starts = cluster_counts(sizes, run), np.cumsum(sizes) - sizes
    rows = np.minimum(np.arange(run, dtype=np.uint32), np.uint32(sizes - 1).repeat(runs)[:, None])
    for part in np.flatnonzero(sizes > run):
        size, first = sizes[part], runs[:part].sum()
        own = keys[starts[part] :][:size]
        own |= np.arange(size, dtype=np.uint64)
        own.sort()
        places = rows[first:][: runs[part]].reshape(-1)
        places[:size], places[size:] = own, own[-1] & np.uint64(0xFFFFFFFF)
    return rows, np.minimum(sizes.repeat(runs) - run * counted_within(runs), run)


def clusters_of(
    positions: NDArray[np.float32], triangles: NDArray[np.uint32], parts: Parts
) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """Give a `CLUSTER` for each cluster, and a row of its triangles, counted within its part."""
    columns = np.ascontiguousarray(positions.T)

    def corners(places: NDArray[Any], first_vertex: Any) -> NDArray[np.float32]:
        """Gather axis x corner x the shape of `places`."""
        vertices = np.moveaxis(triangles.take(places, axis=0), -1, 0) + first_vertex
        return np.asarray(columns.take(vertices, axis=1))

    codes = np.zeros(parts.triangles.sum(), np.uint32)
    starts = np.cumsum(parts.triangles) - parts.triangles
    with np.errstate(all="ignore"):
        for part in np.flatnonzero((parts.triangles > CLUSTER_TRIANGLES) & ~parts.moves):
            count, first_vertex = parts.triangles[part], parts.first_vertex[part]
            places = parts.first_triangle[part] + np.arange(count)
            chunks = np.split(places, range(_CHUNK, count, _CHUNK))
            centers = np.hstack([corners(each, first_vertex).sum(axis=1) for each in chunks])
            codes[starts[part] :][:count] = _morton_codes(centers)
        rows, counts = _in_runs(codes, parts.triangles, CLUSTER_TRIANGLES)
        clusters = np.zeros(len(rows), CLUSTER)
        part_of = np.arange(len(starts)).repeat(cluster_counts(parts.triangles))
        for first in range(0, len(rows), step := _CHUNK // CLUSTER_TRIANGLES):
            own = part_of[first:][:step]
            places = rows[first:][:step].T + parts.first_triangle[own]
            _bound(clusters[first:][:step], corners(places, parts.first_vertex[own]))
    clusters["count"] = counts
    clusters["extent"][parts.moves[part_of]] = -1
    return clusters, rows


def _bound(clusters: NDArray[Any], corners: NDArray[np.float32]) -> None:
    """Fill in their boxes and cones, from axis x corner x triangle x cluster."""
    _fit_boxes(clusters, corners.min(axis=(1, 2)), corners.max(axis=(1, 2)))
    # Scaled, so that no product underflows.
    (ux, vx), (uy, vy), (uz, vz) = (corners[:, 1:] - corners[:, :1]) / clusters["extent"].max(1)
    normals = np.array([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx])
    lengths = np.sqrt((normals * normals).sum(axis=0))
    normals /= np.maximum(lengths, np.float32(1e-20))
    axis = normals.sum(axis=1)
    axis /= np.sqrt((axis * axis).sum(axis=0))
    cosines = np.where(lengths > 0, (normals * axis[:, None]).sum(axis=0), 1).min(axis=0)
    angles = np.arccos(cosines.clip(-1, 1)) + _CONE_MARGIN
    cones = np.where(angles < np.pi / 2, [*np.nan_to_num(axis), np.sin(angles)], 0)
    clusters["cone"] = np.ascontiguousarray(cones.T, np.float16).view(np.uint32)


def point_clusters_of(
    positions: NDArray[np.float32],
    sizes: NDArray[np.float32],
    firsts: NDArray[np.int64],
    counts: NDArray[np.int64],
    run: int,
) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """Give a `POINT_CLUSTER` for each `run` of nearby points, and a row of those in their piece."""
    columns = np.ascontiguousarray(positions.T)
    with np.errstate(all="ignore"):
        codes = [_morton_codes(columns[:, x:][:, :n]) for x, n in zip(firsts, counts, strict=True)]
        rows, own_counts = _in_runs(np.concatenate(codes), counts, run)
        places = rows + firsts.repeat(cluster_counts(counts, run))[:, None]
        own, clusters = columns.take(places, axis=1), np.zeros(len(rows), POINT_CLUSTER)
        _fit_boxes(clusters, own.min(axis=2), own.max(axis=2))
    largest = np.ascontiguousarray(sizes).take(places).argmax(axis=1)
    clusters["largest"], clusters["count"] = rows[np.arange(len(rows)), largest], own_counts
    return clusters, rows


def _fit_boxes(clusters: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> None:
    center = (low + high) / 2
    clusters["center"], clusters["extent"] = center.T, np.maximum(high - center, center - low).T
