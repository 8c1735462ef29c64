"""A pass's draws as the tables that wgsl/selection/ reads.

Neighbouring rows with one state and one geometry are a run. It has a command, which is an indirect
draw, for each of its levels, and each command has room in the list for all the run's objects.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import DrawTable, concatenated_ranges, draw_rows
from ..ir.interning import digest, interned, interned_data
from ..ir.live import SHAPES, LiveData, Rows, words_of
from ..ir.meshes import MeshSet
from ..ir.resources import Data
from ..shaders.layouts import SELECTION_COMMAND, SELECTION_COUNTS, SELECTION_ROW
from .levels import Levels
from .shapes import shape_numbers

BLOCK_ITEMS = 256
_UNBOUNDED = 1e15


@dataclass(frozen=True, eq=False)
class Tables:
    draws: DrawTable  # of the meshes' own geometry, which no batch has merged
    rows: Data
    commands: Data
    first_command: NDArray[np.int64]  # of each row
    blocks: int
    levels: int  # the most of any row
    listed: int  # the length of the list

    @property
    def level_counts(self) -> NDArray[np.int64]:
        """The levels of each row."""
        starts = np.append(np.unique(self.first_command), len(self.commands.array))
        return np.asarray(
            starts[np.searchsorted(starts, self.first_command, "right")] - self.first_command
        )


def selection_tables(
    draws: DrawTable, meshes: MeshSet, levels: Levels, facts: NDArray[Any]
) -> Tables:
    """`facts` is what `mesh_facts` gave."""
    draws = _unmerged(draws, meshes, levels)
    rows, mesh = draws.rows, draws.rows["mesh"]
    ends = np.cumsum(rows["instances"])
    begins_run = np.ones(len(rows), bool)
    begins_run[1:] = np.any([np.diff(rows[each]) for each in ("state", "first_index")], axis=0)
    starts, run_of = np.flatnonzero(begins_run), np.cumsum(begins_run) - 1
    first_items, counts = ends - rows["instances"], levels.counts[mesh[starts]]

    run, level = np.arange(len(starts)).repeat(counts), concatenated_ranges(0 * counts, counts)
    commands = np.zeros(len(run), SELECTION_COMMAND.dtype)
    drawn = levels.table[mesh[starts][run], level]
    for column in ("index_count", "first_index", "error"):
        commands[column] = drawn[column]
    commands["base_vertex"], commands["level"] = rows["base_vertex"][starts][run], level
    commands["first_item"] = first_items[starts][run]
    commands["end_item"] = np.append(first_items[starts][1:], ends[-1])[run]
    room = (commands["end_item"] - commands["first_item"]).astype(np.int64)
    commands["first_listed"] = np.cumsum(room) - room

    records = facts.view(f"V{facts.itemsize}")[mesh].view(facts.dtype)
    first_command = (np.cumsum(counts) - counts)[run_of]
    records["first_item"], records["first_command"] = first_items, first_command
    blocks, most = -(-int(ends[-1]) // BLOCK_ITEMS), int(counts.max())
    header = SELECTION_COUNTS.pack(
        items=ends[-1], rows=len(rows), commands=len(commands), blocks=blocks, levels=most
    )
    content = interned_data(np.frombuffer(header + records.tobytes(), np.uint32))
    listed = interned_data(commands)
    if len(live := np.flatnonzero(meshes.is_live[mesh])):
        key = "live selection", content, listed, digest(mesh), digest(live)
        content = interned(
            (*key, "rows"), partial(_live_rows, content, records[live], live, mesh[live])
        )
        listed = interned(
            (*key, "commands"), partial(_live_commands, listed, mesh[live], first_command[live])
        )
    return Tables(draws, content, listed, first_command, blocks, most, int(room.sum()))


def _live_rows(
    content: Data, records: NDArray[Any], places: NDArray[Any], meshes: NDArray[Any]
) -> Data:
    """The rows, of which those at these `places` follow their meshes' boxes."""
    width = records.itemsize // 4

    def boxed(rows: Rows, shapes: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
        own = np.flatnonzero(np.isin(meshes, rows))
        new, shapes = records[own], shapes[np.searchsorted(rows, meshes[own])]
        new["center"], new["extent"] = shapes["center"], shapes["extent"]
        firsts = SELECTION_COUNTS.dtype.itemsize // 4 + places[own] * width
        return (firsts[:, None] + np.arange(width)).ravel(), words_of(new).ravel()

    return LiveData(content.array, SHAPES, (boxed,))


def _live_commands(commands: Data, meshes: NDArray[Any], places: NDArray[Any]) -> Data:
    """The commands, of which those at these `places` follow their meshes' index counts."""

    def counted(rows: Rows, shapes: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
        own = np.flatnonzero(np.isin(meshes, rows))
        new = commands.array[places[own]]
        new["index_count"] = shapes["index_count"][np.searchsorted(rows, meshes[own])]
        return places[own], new

    return LiveData(commands.array, SHAPES, (counted,))


def _unmerged(draws: DrawTable, meshes: MeshSet, levels: Levels) -> DrawTable:
    """A batch's state still serves all its materials, but its objects are drawn as instances."""
    drawn, pages = meshes.table[draws.rows["mesh"]], len(levels.pages)
    keys = draws.rows["state"].astype(np.int64) * pages + drawn["page"]
    pairs, state_of = np.unique(keys, return_inverse=True)
    states = []
    for number, page in (divmod(each, pages) for each in pairs.tolist()):
        old = draws.states[number]
        pipeline = replace(old.pipeline, program=old.pipeline.program.with_constants(LISTED=True))
        states.append(replace(old, pipeline=pipeline, geometry=levels.pages[page]))
    rows = draw_rows(
        len(drawn),
        state=state_of,
        index_count=drawn["index_count"],
        instances=drawn["object_count"],
        first_index=drawn["first_index"],
        base_vertex=drawn["first_vertex"],
        first_instance=drawn["first_object"],
        mesh=draws.rows["mesh"],
    )
    return DrawTable(tuple(states), rows)


def mesh_facts(meshes: MeshSet, levels: Levels) -> NDArray[Any]:
    """A SELECTION_ROW for each mesh, with all that is the same in every pass."""
    table, (firsts, shape_of) = meshes.table, shape_numbers(meshes)
    facts, boxes = np.zeros(len(table), SELECTION_ROW.dtype), np.zeros((len(firsts), 2, 3))
    for number, page in enumerate(meshes.pages):
        own = np.flatnonzero(table["page"][firsts] == number)
        positions, starts = page.vertices[0].array["position"], table["first_vertex"][firsts[own]]
        boxes[own, 0] = np.minimum.reduceat(positions, starts)
        boxes[own, 1] = np.maximum.reduceat(positions, starts)
    low = np.minimum(boxes[shape_of, 0], levels.boxes[:, 0])
    high = np.maximum(boxes[shape_of, 1], levels.boxes[:, 1])
    facts["center"], facts["extent"] = (high + low) / 2, (high - low) / 2
    facts["first_object"], facts["levels"] = table["first_object"], levels.counts
    objects = meshes.objects.array[table["first_object"]]
    for column in ("palette", "first_weight", "morphs"):
        facts[column] = objects[column]
    for shape, first in enumerate(firsts):
        if len(meshes.pages[table["page"][first]].vertices) > 1:
            reach, bones, slack = _deformation(meshes, first, int(objects["morphs"][first]))
            own = np.flatnonzero(shape_of == shape)
            facts["morph_reach"][own], facts["weight_slack"][own] = reach, slack
            facts["bones"][own] = bones * (objects["palette"][own] > 0)
    return facts


def _deformation(meshes: MeshSet, mesh: int, morphs: int) -> tuple[NDArray[Any], int, float]:
    """The farthest that a target moves a vertex, the bones, and how far weights are from a mean."""
    row = meshes.table[mesh]
    skin = meshes.pages[row["page"]].vertices[1].array[row["first_vertex"] :][: row["vertex_count"]]
    deltas = meshes.morph_deltas.array[skin["first_delta"][0] :][: len(skin) * morphs, 0, :3]
    weights = skin["weights"].astype(float)
    slack = _UNBOUNDED if (weights < 0).any() else np.abs(weights.sum(axis=1) - 1).max() + 1e-6
    return np.abs(deltas).max(axis=0, initial=0), int(skin["joints"].max()) + 1, float(slack)
