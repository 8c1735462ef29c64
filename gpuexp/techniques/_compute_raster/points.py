"""Puts kernels in the place of the hardware's draws of opaque points.

Points are unlit, and are drawn after the lighting. So they have a visibility buffer of their own,
which starts from the meshes' depth.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._errors import UnfitError
from ...graph import Buffer, Compute, Frame, PointBin, Texture
from .clusters import cluster_counts, point_clusters_of
from .kernels import check_size, sources
from .memo import remembered

_NAME = "points_lines/raster"
_CLUSTER_POINTS, _MAX_SHARE = 256, 8  # as in wgsl/points.wgsl
_BUSY_GROUPS = 4096  # With fewer workgroups than this, each takes one cluster.
_SOFTWARE_GROUPS = 256
MAX_QUEUED = 1 << 20  # large points; any more are filled at once, more slowly
_NO_MOTION = "fn store_point_motion(xy: vec2u, motion: vec2f) {}"
_MOTION = """@group(0) @binding(7) var motion: texture_storage_2d<{}, write>;
fn store_point_motion(xy: vec2u, moved: vec2f) {{ textureStore(motion, xy, moved.xyxy); }}"""


def with_points(frame: Frame, bins: Sequence[PointBin]) -> Frame:
    """Draw these bins in compute.

    Raises:
        UnfitError: With the reason that the hardware has to draw them.
    """
    depth, moved = frame.resources["depth"], frame.resources["motion"]
    assert isinstance(depth, Texture) and isinstance(moved, Texture)
    if depth.keep:
        raise UnfitError("'depth' is kept")
    total = sum(
        int(each.pieces["points"].astype(np.int64) @ each.pieces["instances"]) for each in bins
    )
    if total + 1 >= 2**32:
        raise UnfitError(f"its {total:,} points are too many to number")
    shared = {
        "pixels": Buffer(
            f"{_NAME}/pixels", dtype="u8", count=int(np.prod(frame.size)), clear=False
        ),
        "counts": Buffer(f"{_NAME}/counts", dtype="u4", count=4, clear=False),
        "large": Buffer(f"{_NAME}/large", count=min(total, MAX_QUEUED), clear=False),
    }
    check_size(frame, "its pixels", 8 * int(np.prod(frame.size)))
    motion = _MOTION.format(moved.format) if frame.producers("motion") else _NO_MOTION
    storing = sources("point_tables", "point_pixels") | {"motion": motion}

    def over_pixels(entry: str, bin: PointBin, **bind: Any) -> Compute:
        bind |= shared
        return Compute(_NAME, storing, entry=entry, bind=bind, threads=frame.size, tables=bin)

    early, late, coloring, first_rank = [], [], [], 1
    for bin in bins:
        points, instances = (bin.pieces[x].to_numpy(np.int64) for x in ("points", "instances"))
        clusters = cluster_counts(points, _CLUSTER_POINTS)
        work, ranks = clusters * instances, points * instances
        end_rank = first_rank + int(ranks.sum())
        starts = (np.cumsum(each) - each for each in (work, clusters, ranks))
        pieces = np.column_stack([next(starts), next(starts), clusters, next(starts), points])
        pieces[:, 3] += first_rank
        share = int(np.clip(work.sum() // _BUSY_GROUPS, 1, _MAX_SHARE))
        own, sizes = f"{_NAME}/{bin.number}", [len(pieces), work.sum(), share, end_rank]
        tables = {
            "pieces": Buffer(f"{own}/pieces", pieces.astype(np.uint32).ravel()),
            "range": Buffer(f"{own}/range", np.array(sizes, np.uint32)),
        }
        groups = -(-int(work.sum()) // share)
        rows = -(-groups // frame.limits.groups_a_side)
        waits = Buffer(f"{own}/waits", dtype="u4", count=int(work.sum()), keep=True)
        kernel = Compute(
            _NAME,
            sources("point_tables", "counting", "points"),
            bind={**tables, **_clusters(own, bin), **shared, "waits": waits},
            groups=(-(-groups // rows), rows),
            constants={"LATE": False},
            tables=bin,
            zero_workgroup=False,
        )
        early.append(kernel)
        late.append(replace(kernel, constants={"LATE": True}))
        coloring.append(over_pixels("store", bin, colors="color", depths="depth", **tables))
        first_rank = end_rank
    begin, large = (over_pixels(entry, bins[0]) for entry in ("begin", "draw_large"))
    groups = min(total, _SOFTWARE_GROUPS if frame.limits.software else _BUSY_GROUPS)
    large = replace(large, threads=None, groups=groups, triangles=shared["counts"])
    return frame.with_points(bins, [begin, *early, *late, large, *coloring])


def _clusters(name: str, bin: PointBin) -> dict[str, Buffer]:
    firsts, counts = (bin.pieces[x].to_numpy(np.int64) for x in ("first_point", "points"))

    def make() -> dict[str, Buffer]:
        clusters, rows = point_clusters_of(
            bin.positions, bin.sizes, firsts, counts, _CLUSTER_POINTS
        )
        if bin.live:
            clusters["extent"] = -1
        return {
            "clusters": Buffer(f"{name}/clusters", clusters),
            "cluster_points": Buffer(f"{name}/cluster points", rows.ravel()),
        }

    return remembered([bin.positions], (name, firsts.tobytes(), counts.tobytes()), make)
