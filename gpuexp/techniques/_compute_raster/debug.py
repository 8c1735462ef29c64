"""The debug views: each pixel's cluster, and the size of its triangle."""

import numpy as np

from ...graph import Buffer, Compute, Frame, Pass, SceneTables, Texture
from .clusters import CLUSTER_TRIANGLES, counted_within
from .kernels import sources
from .work import Work

# For triangles of about 1/4, 1, 4, ... pixels.
SIZE_COLORS = (
    *("#e03131", "#f76707", "#ffd43b", "#94d82d"),
    *("#12b886", "#22b8cf", "#4c6ef5", "#9c36b5"),
)

_NAME = "raster_view"
_OVER_GREY = """
fn shade(pixel: Pixel) -> vec4f {
    let color = read_color(pixel.uv);
    let paint = read_raster_paint(pixel.uv);
    return vec4f(vec3f(0.3 * luminance_of(color.rgb)), color.a) * (1.0 - paint.a) + paint;
}"""


def with_sizes_shown(frame: Frame, tables: SceneTables) -> Frame:
    colors = np.array([int(each[1:], 16) for each in SIZE_COLORS], np.uint32)
    return _painted(frame, tables, "paint_sizes", colors=Buffer(f"{_NAME}/colors", colors))


def with_clusters_shown(frame: Frame, tables: SceneTables, work: Work) -> Frame:
    """Turn the clusters' lists of triangles round, into a cluster for each triangle of each bin."""
    sizes = np.array([len(each.triangles) for each in work.tables.bins])
    bin_starts, segments, meshes = np.cumsum(sizes) - sizes, work.segments, work.tables.meshes
    parts = segments.drop_duplicates(["first_cluster", "clusters"])
    counts = parts["clusters"].to_numpy()
    numbers = parts["first_cluster"].to_numpy().repeat(counts) + counted_within(counts)
    starts = (bin_starts[parts["bin"]] + parts["first_triangle"].to_numpy()).repeat(counts)
    rows = work.buffers["cluster_triangles"].data.reshape(-1, CLUSTER_TRIANGLES)[numbers]
    clusters = np.zeros(sizes.sum(), np.uint32)
    clusters[rows + starts[:, None]] = numbers[:, None]

    objects = meshes["objects"].to_numpy()
    own = meshes["first_object"].to_numpy().repeat(objects) + counted_within(objects)
    firsts = np.zeros(own.max() + 1, np.uint32)
    firsts[own] = (bin_starts[meshes["bin"]] + meshes["first_triangle"].to_numpy()).repeat(objects)
    return _painted(
        frame,
        tables,
        "paint_clusters",
        first_triangles=Buffer(f"{_NAME}/first triangles", firsts),
        clusters=Buffer(f"{_NAME}/clusters", clusters),
    )


def _painted(frame: Frame, tables: SceneTables, file: str, **bind: Buffer) -> Frame:
    paint = {"paint": Texture("raster_paint", size=frame.size)}
    kernel = Compute(_NAME, sources("paint", file), bind=bind | paint, tables=tables)
    return frame.add(kernel).add(Pass(f"{_NAME}/show", _OVER_GREY, reads=["color", "raster_paint"]))
