"""Turns a draw table into draw calls, and cuts those down to what a frame needs."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .draws import DrawTable, Rows, call_starts, concatenated_ranges
from .dynamic_buffers import DynamicBuffers
from .live import QUAD_INDICES, SHAPES
from .meshes import MeshSet
from .resources import Data

ARGUMENTS = ("index_count", "instances", "first_index", "base_vertex", "first_instance")


@dataclass(frozen=True, eq=False)
class Calls:
    """A row for each call. Those that are `gathered` take their indices from `indices`."""

    table: Rows
    gathered: NDArray[np.bool_]
    indices: Data | None
    source: Rows  # the rows that they draw
    starts: NDArray[np.intp]  # each call's first row in `source`

    def __len__(self) -> int:
        return len(self.table)


def calls_of(draws: DrawTable, order: NDArray[np.intp] | None = None) -> Calls:
    rows = draws.rows if order is None else draws.rows[order]
    starts = call_starts(rows)
    table = rows[starts]
    if len(starts) == len(rows):
        return call_for_each(rows)

    follows = np.ones(len(rows), bool)
    follows[starts] = False
    call_of = np.cumsum(~follows) - 1
    adds_instances = follows & (rows["first_instance"] != np.roll(rows["first_instance"], 1))
    adds_indices = follows & ~adds_instances
    np.add.at(table["instances"], call_of[adds_instances], rows["instances"][adds_instances])
    np.add.at(table["index_count"], call_of[adds_indices], rows["index_count"][adds_indices])

    # Sorting or filtering leaves gaps between a call's index ranges, so they are copied together.
    ends = rows["first_index"] + rows["index_count"]
    gathered = np.zeros(len(table), bool)
    gathered[call_of[adds_indices & (rows["first_index"] != np.roll(ends, 1))]] = True
    if not gathered.any():
        return Calls(table, gathered, None, rows, starts)
    counts = table["index_count"][gathered]
    table["first_index"][gathered] = np.cumsum(counts) - counts
    return Calls(table, gathered, _gather(draws, rows[gathered[call_of]]), rows, starts)


def call_for_each(rows: Rows) -> Calls:
    """These rows as calls, with none joined."""
    return Calls(rows, np.zeros(len(rows), bool), None, rows, np.arange(len(rows)))


def _gather(draws: DrawTable, rows: Rows) -> Data:
    places = concatenated_ranges(rows["first_index"], rows["index_count"])
    sources = list(dict.fromkeys(state.geometry.indices for state in draws.states))
    source_of_state = np.array([sources.index(state.geometry.indices) for state in draws.states])
    source_of_place = source_of_state[rows["state"]].repeat(rows["index_count"])
    indices = np.empty(len(places), np.uint32)
    for number, source in enumerate(sources):
        own = source_of_place == number
        indices[own] = source.array[places[own]]
    return Data(indices)


_MAX_RUNS = 256  # beyond one for each mesh. Each is a call, which costs more than a few instances.


def draws_of_objects(draws: DrawTable, meshes: MeshSet, objects: NDArray[np.intp]) -> DrawTable:
    """It has these objects, which ascend, and may have instances that lie between them."""
    starts = meshes.table["first_object"]
    owners = np.searchsorted(starts, objects, "right") - 1
    gaps, is_first = np.diff(objects, prepend=-1), np.diff(owners, prepend=-1) > 0
    breaks = np.flatnonzero((gaps > 1) & ~is_first)
    is_first[breaks[np.argsort(-gaps[breaks], kind="stable")[:_MAX_RUNS]]] = True
    firsts, lasts = objects[is_first], objects[np.roll(is_first, -1)]
    run_meshes, rows = owners[is_first], draws.rows

    low, high = (np.searchsorted(run_meshes, rows["mesh"], side) for side in ("left", "right"))
    # A batch may hold a copy of each instance's vertices, and then draws them all or none.
    is_instanced = rows["instances"] > 1
    counts = np.where(is_instanced, high - low, high > low)
    runs, chosen = concatenated_ranges(low, counts), rows.repeat(counts)
    is_cut = is_instanced.repeat(counts)
    chosen["first_instance"] += (firsts[runs] - starts[chosen["mesh"]]) * is_cut
    chosen["instances"][is_cut] = (lasts - firsts + 1)[runs[is_cut]]
    return DrawTable(draws.states, chosen)


class LiveCounts:
    """Gives the same `Calls` for as long as no count changes."""

    def __init__(self, meshes: MeshSet | None) -> None:
        self._meshes = meshes
        self._given: Calls | None = None
        self._of_meshes = self._of_quads = np.empty(0, np.intp)
        self._shortened: Calls | None = None

    def apply(self, calls: Calls, dynamic_buffers: DynamicBuffers) -> Calls:
        if calls is not self._given or self._shortened is None:
            self._find_live(calls)
            self._given = self._shortened = calls
        for own in (self._of_meshes, self._of_quads):
            if not len(own):
                continue
            table = self._shortened.table
            if own is self._of_meshes:
                counts = dynamic_buffers[SHAPES].array["index_count"][table["mesh"][own]]
            else:
                counts = dynamic_buffers[QUAD_INDICES].array[table["live_count"][own]]
            if not np.array_equal(counts, table["index_count"][own]):
                self._shortened = replace(calls, table=table.copy())
                self._shortened.table["index_count"][own] = counts
        return self._shortened

    def _find_live(self, calls: Calls) -> None:
        table, meshes = calls.table, self._meshes
        self._of_quads = np.flatnonzero(table["live_count"] >= 0)
        if meshes and meshes.has_live_indices.any():
            own = np.flatnonzero(table["mesh"] >= 0)
            self._of_meshes = own[meshes.has_live_indices[table["mesh"][own]]]
