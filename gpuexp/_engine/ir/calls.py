"""A draw table into draw calls: merged rows are joined."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .draws import DrawTable, Rows, call_starts, concatenated_ranges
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
