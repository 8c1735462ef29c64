"""Lays out what the kernels need to know of one view: its clusters, draws and ranks.

wgsl/tables.wgsl declares the same tables.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..._errors import UnfitError
from ...graph import Buffer, DrawList, SceneTables
from .clusters import CLUSTER_TRIANGLES, Parts, cluster_counts, clusters_of, counted_within
from .memo import remembered

if TYPE_CHECKING:
    import pandas as pd

_MAX_UNIT_BITS = 5  # Each past the first takes a bit from the depth.
_CULL_FLAGS, _CLOCKWISE, _BIASED = {"none": 0, "back": 1, "front": 2}, 4, 8
_PART_KEYS = ["bin", "first", "count", "first_vertex", "moves", "id_offset", "rank_offset"]


@dataclass(frozen=True)
class Work:
    """The tables of one draw list, and the most work that it can hold."""

    tables: SceneTables
    buffers: dict[str, Buffer]
    ranked: dict[str, Buffer]  # those that turn a rank back into a triangle
    segments: "pd.DataFrame"  # a row for each draw and bin, by bin
    clusters: NDArray[np.int64]  # of each bin, in all instances
    triangles: int
    meshes: int
    unit_bits: int


def work_of(name: str, tables: SceneTables, draws: DrawList, states: "pd.DataFrame") -> Work:
    """`states` is that of the list's view. Buffers are named under `name`."""
    listed, commands = draws.meshes.data, draws.draws.data
    by_object = tables.meshes.set_index("first_object")
    meshes = by_object.loc[listed["first_object"]].reset_index()
    states = states.drop_duplicates("mesh").set_index("mesh").loc[meshes["mesh"]]

    # A row for each level of each mesh.
    levels = listed["levels"].astype(np.int64)
    starts, mesh = np.cumsum(levels) - levels, np.arange(len(listed)).repeat(levels)
    draw = listed["first_draw"][mesh] + counted_within(levels)
    rows = meshes.loc[mesh, ["bin", "first_vertex", "first_triangle", "objects", "live"]]
    rows = rows.assign(draw=draw, first=commands["first_index"][draw].astype(np.int64) // 3)
    count = commands["index_count"][draw].astype(np.int64) // 3
    count[starts] = meshes["triangles"]  # A live mesh's draw may have fewer at present.
    ends = np.cumsum(count)
    ends -= (ends - count)[starts][mesh]
    rows["count"], rows["rank_offset"] = count, ends - count
    rows["id_offset"] = rows["first"] - rows["first_triangle"]
    rows["moves"] = rows["live"] | np.array([x.deformed for x in tables.bins])[rows["bin"]]
    bin_triangles = np.array([len(each.triangles) for each in tables.bins])
    if (rows["first"] + count > bin_triangles[rows["bin"]]).any():
        raise UnfitError("it has levels of detail that the camera's view lacks")

    parts = rows.groupby(_PART_KEYS)
    buffers, sizes = _clusters(tables, parts.size().index.to_frame(index=False))
    part = parts.ngroup().to_numpy()
    rows["first_cluster"], rows["clusters"] = (np.cumsum(sizes) - sizes)[part], sizes[part]
    rows["first_listed"] = commands["first_listed"][draw]
    segments = rows.drop_duplicates(["bin", "draw"]).sort_values("bin", kind="stable")
    columns = ["draw", "first_listed", "first_cluster", "clusters", "first_triangle"]
    buffers["segments"] = _words(f"{name}/segments", segments[columns].to_numpy())
    # A segment goes through all of its draw's objects, even those of another bin.
    room = (commands["end_item"] - commands["first_item"])[segments["draw"]].astype(np.int64)
    most = np.bincount(segments["bin"], segments["clusters"] * room, len(tables.bins))

    objects = meshes["objects"].to_numpy()
    order, units, bits = _ranking(states, ends[starts + levels - 1], objects)
    first_units = np.empty(len(order), np.int64)
    first_units[order] = np.cumsum((units * objects)[order]) - (units * objects)[order]
    flags = states["cull"].map(_CULL_FLAGS) + _CLOCKWISE * states["clockwise"]
    flags += _BIASED * (states[["depth_bias", "slope_bias"]] != 0).any(axis=1)
    instance, ranks = counted_within(objects), np.zeros((draws.view.objects, 2), np.uint32)
    own = meshes["first_object"].to_numpy().repeat(objects) + instance
    ranks[own, 0] = first_units.repeat(objects) + instance * units.repeat(objects)
    ranks[own, 1] = flags.to_numpy().repeat(objects)
    buffers["ranks"] = _words(f"{name}/ranks", ranks)
    ranked_meshes = np.column_stack([first_units, units, meshes["first_object"], starts])[order]
    ranked_levels = np.column_stack([ends, rows["rank_offset"] - rows["id_offset"]])
    return Work(
        tables,
        buffers,
        {
            "ranked_meshes": _words(f"{name}/ranked meshes", ranked_meshes),
            "ranked_levels": _words(f"{name}/ranked levels", ranked_levels),
        },
        segments,
        most.astype(np.int64),
        int(meshes["triangles"] @ objects),
        len(meshes),
        bits,
    )


def _words(name: str, table: NDArray[Any]) -> Buffer:
    """A negative number wraps round."""
    return Buffer(name, table.astype(np.uint32).ravel())


def _ranking(
    states: "pd.DataFrame", triangles: NDArray[Any], objects: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.int64], int]:
    """Give the meshes in the order in which they win ties, their objects' units, and a unit's bits.

    The hardware keeps the first at a depth, unless a later one passes at an equal depth.
    """
    turn = np.arange(1, len(states) + 1)
    order = np.argsort(np.where(states["depth_test"] == "greater-equal", -turn, turn))
    for bits in range(1, _MAX_UNIT_BITS + 1):
        units = cluster_counts(np.maximum(triangles, 1), 1 << bits)
        if units @ objects < 2**32 - 1:
            return order, units, bits
    raise UnfitError(f"it has {triangles @ objects:,} triangles, which is too many to number")


def _clusters(
    tables: SceneTables, parts: "pd.DataFrame"
) -> tuple[dict[str, Buffer], NDArray[np.int64]]:
    """Give the buffers of these parts' clusters, in turn, and how many each part has."""
    sizes = cluster_counts(parts["count"].to_numpy())

    if not sizes.any():
        raise UnfitError("it has no triangles")
    if 4 * CLUSTER_TRIANGLES * sizes.sum() >= 2**31:
        raise UnfitError(
            f"its geometries have {parts['count'].sum():,} triangles, too many to bind"
        )

    def make() -> tuple[Buffer, Buffer]:
        clusters, triangles = [], []
        for number, own in parts[sizes > 0].groupby("bin"):
            bin = tables.bins[int(str(number))]
            ranges = Parts(
                *(own[x].to_numpy() for x in ("first", "count", "first_vertex", "moves"))
            )
            records, rows = clusters_of(bin.positions, bin.triangles, ranges)
            ids, ranks = (own[x].to_numpy().repeat(sizes[own.index]) for x in _PART_KEYS[-2:])
            records["rank_shift"] = (ranks - ids).astype(np.uint32)
            rows += ids.astype(np.uint32)[:, None]
            clusters.append(records)
            triangles.append(rows.ravel())
        records, rows = np.concatenate(clusters), np.concatenate(triangles)
        # Views that draw the same parts, as the camera and a light often do, share the buffers.
        name = f"raster/{crc32(rows.data, crc32(records.tobytes())):08x}"
        return Buffer(f"{name}/clusters", records), Buffer(f"{name}/triangles", rows)

    arrays = [array for each in tables.bins for array in (each.positions, each.triangles)]
    clusters, triangles = remembered(arrays, parts.to_numpy(np.int64).tobytes(), make)
    return {"clusters": clusters, "cluster_triangles": triangles}, sizes
