"""Puts kernels in the place of the hardware's draws of a view.

Each round has three steps. `clusters.wgsl` tests clusters and fills their small triangles, a thread
each. `large.wgsl` fills the rest in bands of rows. The pixels are then stored to
the view's targets.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import UnfitError
from ...graph import Buffer, Compute, DrawList, Frame, Texture, View
from .kernels import check_size, sources
from .work import Work, work_of

if TYPE_CHECKING:
    import pandas as pd

# The room in each queue. Work that does not fit is done at once, more slowly.
MAX_RECORDS, MAX_JOBS, MAX_POSTPONED = 1 << 20, 1 << 21, 1 << 23
# Workgroups stride through their work, so these need only keep the GPU busy.
_GROUPS, _SOFTWARE_GROUPS = 8192, 256
# Mesa 22's lavapipe ends a thread's loops after 65,535 turns in all, so a group gets no more work.
_GROUP_CLUSTERS, _GROUP_PIXELS = 256, 1024
_MAX_SIDE = 16384  # half of the guard band
_FIRST_COUNTS = 4  # ahead of those of each bin
_NO_TEST = "fn test_part(box: PosedBox) -> u32 { return standard_test_part(box); }"
_ROUND = np.dtype(
    [
        *(("size", "u4", 2), ("biases", "f4", 2)),
        *((name, "u4") for name in ("number", "is_last", "segments", "meshes")),
        *((name, "u4") for name in ("record_room", "job_room", "solid_bin", "bins")),
    ]
)


def rasterised(frame: Frame, view: View, ids: Texture | None = None) -> tuple[Frame, Work]:
    """Draw a view's depth in compute, and its triangles' `ids` too if that is given.

    Raises:
        UnfitError: With the reason that the hardware has to draw it.
    """
    states = view.states
    _check_view(frame, view, states)
    tables = frame.scene_tables(states, materials=False)
    lists, rounds = view.lists or (_all_of(view),), []
    works: dict[tuple[int, int], Work] = {}  # A selection's rounds share their layout.
    for number, draws in enumerate(lists):
        key = id(draws.meshes.data), id(draws.draws.data)
        if key not in works:
            works[key] = work_of(_name_of(frame, view, states), tables, draws, states)
        if len(works) > 1:
            raise UnfitError("its rounds draw lists of different meshes or levels")
        work = works[key]
        kernels = _Round(frame, view, work, number, ids).kernels(draws)
        rounds.append(kernels)
    return frame.with_rounds(view, rounds), work


def pixels_of(view: View, has_ids: bool) -> Buffer:
    """Give the buffer that a view is drawn into, which the views of a pass share."""
    count, dtype = int(np.prod(view.size)), "u8" if has_ids else "u4"
    return Buffer(f"{view.pass_name}/raster/pixels {count}", dtype=dtype, count=count, clear=False)


def _name_of(frame: Frame, view: View, states: "pd.DataFrame") -> str:
    """The views of a pass share their tables, where those are the same."""

    def layout(each: View) -> list[bytes]:
        return [x.draws.data.tobytes() for x in each.lists]

    alike = (x for x in frame.views(view.pass_name) if layout(x) == layout(view))
    return next(x.name for x in alike if x.states.equals(states)) + "/raster"


def _check_view(frame: Frame, view: View, states: "pd.DataFrame") -> None:
    biases = states[["depth_bias", "slope_bias"]].drop_duplicates()
    if view.conditional or view.subset:
        raise UnfitError("it is cached, or drawn only in some frames")
    if view.depth_only and view.has_wgsl:
        raise UnfitError("it has WGSL of its own")
    if not (view.opaque and view.clears and view.depth_target) or biases.any(axis=1).sum() > 1:
        raise UnfitError("it tests against an earlier pass's depth, or in a way of its own")
    target = view.depth_target.texture
    if target.keep or target.mips != 1 or target.samples > 1 or target.format != "depth32float":
        raise UnfitError(f"{target.name!r} is kept, or is no plain depth32float texture")
    if max(view.size) > _MAX_SIDE:
        raise UnfitError(f"it has more than {_MAX_SIDE:,} pixels a side")
    check_size(frame, "its pixels", (4 if view.depth_only else 8) * int(np.prod(view.size)))


def _all_of(view: View) -> DrawList:
    """Make a list that holds all of a view's objects."""
    empty = DrawList(f"{view.name}/all", view)
    meshes, draws = empty.meshes.data, empty.draws.data
    sizes = np.diff(meshes["first_item"], append=np.uint32(empty.items))
    objects = np.arange(empty.items) + (
        meshes["first_object"].astype(np.int64) - meshes["first_item"]
    ).repeat(sizes)
    arguments = np.zeros((len(draws), 5), np.uint32)
    arguments[:, 0], arguments[:, 2] = 2**32 - 1, draws["first_index"]
    arguments[:, 1] = draws["end_item"] - draws["first_item"]
    return replace(
        empty,
        objects=Buffer(empty.objects.name, objects.astype(np.uint32)),
        arguments=Buffer(empty.arguments.name, arguments.ravel()),
    )


def _with_part_tests(kernel: Compute, tests: Sequence[tuple[Any, Any, Any]]) -> Compute:
    """Chain a draw list's `part_tests` into a kernel that calls `test_part`."""
    for number, (wgsl, bind, constants) in enumerate(tests or [(_NO_TEST, None, None)], 1):
        name = f"the test of parts (number {number})"
        kernel = kernel.with_override("test_part", wgsl, name=name, bind=bind, constants=constants)
    return kernel


class _Round:
    """The buffers and the kernels of one round of a view."""

    def __init__(
        self,
        frame: Frame,
        view: View,
        work: Work,
        number: int,
        ids: Texture | None,
    ) -> None:
        self._frame, self._view, self._tables, self._work = frame, view, work.tables, work
        self._number, self._ids = number, ids
        self._is_last = number + 1 >= len(view.lists)
        bins = work.tables.bins
        self._large_bins = [each for each in bins if each.cutout] or [bins[0]]
        # Clipping makes up to six triangles of one.
        self._records = min(6 * work.triangles, MAX_RECORDS)
        self._jobs = min(self._records * view.size[1], MAX_JOBS)

    def kernels(self, draws: DrawList) -> list[Compute]:
        view, work, limits = self._view, self._work, self._frame.limits
        bind = self._buffers(draws)
        check_size(self._frame, "its tables", max(x.data.nbytes for x in work.buffers.values()))
        id_format = str(self._ids.format) if self._ids else ""

        def kernel(*files: str, **options: Any) -> Compute:
            wgsl = sources("ranks", "tables", "id_pixels" if self._ids else "depth_pixels", *files)
            return Compute(
                f"{view.pass_name}/raster",
                {name: code.replace("ID_FORMAT", id_format) for name, code in wgsl.items()},
                bind=bind | options.pop("bind", {}),
                constants={"UNIT_BITS": work.unit_bits, **options.pop("constants", {})},
                view=view,
                zero_workgroup=False,
                **options,
            )

        busy = _SOFTWARE_GROUPS if limits.software else _GROUPS
        clusters, pixels = int(work.clusters.max()), int(np.prod(view.size))
        clearing = 1 if self._number else pixels // 2048 + 1
        small = kernel(
            *("pixels", "triangles", "counting", "clusters"),
            constants={"CULLS": bool(draws.part_tests)},
            groups=min(clusters, max(busy, clusters // _GROUP_CLUSTERS), limits.groups_a_side),
            tables=self._tables,
        )
        large = kernel(
            *("pixels", "triangles", "large"),
            groups=min(self._jobs // 16 + 1, max(busy, pixels // _GROUP_PIXELS), _GROUPS),
            tables=self._large_bins,
        )
        targets: dict[str, Any] = {"depths": view.depth_target}
        storing: dict[str, Any] = {"bind": targets, "threads": view.size}
        if self._is_last:
            storing["triangles"] = bind["counts"]
        if self._ids and self._is_last:
            targets |= {"ids": self._ids, **work.ranked}
            storing |= {"entry": "store_ids", "tables": self._tables.bins[0]}
            store = kernel("store_depth", "store_ids", **storing)
        else:
            store = kernel("store_depth", **storing)
        begin = kernel("begin", groups=min(clearing, limits.groups_a_side))
        return [begin, _with_part_tests(small, draws.part_tests), large, store]

    def _buffers(self, draws: DrawList) -> dict[str, Buffer]:
        view, work = self._view, self._work

        def scratch(name: str, count: int) -> Buffer:
            """The views of a pass are drawn in turn, so they share those of one size."""
            own = f"{view.pass_name}/raster/{name} {count}"
            return Buffer(own, dtype="u4", count=max(int(count), 4), clear=False)

        can_postpone = bool(draws.part_tests) and len(view.lists) > 1
        rooms = work.clusters * can_postpone
        rooms = rooms * MAX_POSTPONED // max(int(rooms.sum()), MAX_POSTPONED)
        segments = np.bincount(work.segments["bin"], minlength=len(rooms))
        ends = np.cumsum(segments)
        ranges = np.column_stack([ends - segments, ends, np.cumsum(rooms) - rooms, rooms])
        biases = view.states[["depth_bias", "slope_bias"]].drop_duplicates().sum().tolist()
        values = view.size, biases, self._number, self._is_last, ends[-1], work.meshes
        queues = self._records, self._jobs, self._large_bins[0].number, len(ends)
        own = f"{view.name}/raster"
        return {
            **work.buffers,
            "this_round": Buffer(
                f"{own}/round {self._number + 1}", np.array([(*values, *queues)], _ROUND)
            ),
            "bin_ranges": Buffer(f"{own}/bins", ranges.astype(np.uint32).ravel()),
            "listed_objects": draws.objects,
            "listed_arguments": draws.arguments,
            "counts": Buffer(
                f"{own}/counts", dtype="u4", count=_FIRST_COUNTS + len(ends), clear=False
            ),
            "starts": scratch("starts", ends[-1] + 1),
            "postponed": scratch("postponed", 2 * rooms.sum()),
            "records": Buffer(
                f"{view.pass_name}/raster/records {self._records}", count=self._records, clear=False
            ),
            "jobs": scratch("jobs", self._jobs),
            "pixels": pixels_of(view, bool(self._ids)),
        }
