"""The baseline: a target and a pass for each task, and a draw with its uniforms for each op."""

from functools import cache

import numpy as np

from ..ir.draws import Bindings, DrawTable, State, draw_rows
from ..ir.resources import NOTHING, Format, Read, Target, Write
from ..ir.tasks import RenderTask
from ..ir.uniforms import Heap, HeapOffsets, UniformTable
from ..shaders.layouts import CardKind
from .display_list import NONE, RATIO_ROW, ROOT, TIME_ROW, VALUES, DisplayList
from .tree import (
    CARDS,
    SHARED_BINDINGS,
    TaskTree,
    TreeTask,
    card_pipeline,
    instance_data,
    task_tree,
)

_UNIFORMS = 6  # rows of the table for each op
_ROW_BYTES = 16


def card_tasks(cards: DisplayList, output: str) -> list[RenderTask]:
    """The deepest come first, by kind, so that few spans have to be timed."""
    tree = task_tree(cards)
    ops, table = tree.ops, _uniform_table(tree)
    corners = np.zeros((len(tree.tasks), 3))
    geometry, firsts = instance_data(ops, np.arange(len(ops)) * _UNIFORMS, corners)
    rows = draw_rows(len(ops), index_count=6, instances=ops["instances"], first_instance=firsts)
    keys = list(zip(*(ops[name].tolist() for name in ("kind", "mask", "source")), strict=True))
    edges = np.searchsorted(ops["task"], np.arange(len(tree.tasks) + 1)).tolist()
    bindings: Bindings = SHARED_BINDINGS | {"heap": Heap(table), "slots": HeapOffsets(table)}
    pipeline = cache(lambda kind: card_pipeline({kind}, batched=False))

    def name_of(task: int) -> str:
        return output if task == ROOT else f"{tree.kind(task).name.lower()} {task}"

    def state(kind: int, mask: int, source: int) -> State:
        inputs = {"mask": mask, "source": source}
        reads = {
            key: NOTHING if task == NONE else Read(name_of(task)) for key, task in inputs.items()
        }
        return State(pipeline(kind), geometry, reads)

    def render_task(task: int) -> RenderTask:
        own, kind = slice(edges[task], edges[task + 1]), tree.kind(task)
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys[own]))}
        draws = rows[own].copy()
        draws["state"] = [numbers[key] for key in keys[own]]
        format = Format.R8 if kind is CardKind.CLIP else Format.RGBA8
        return RenderTask(
            CARDS if task == ROOT else f"{CARDS}/{kind.name.lower()}",
            (Write(Target(name_of(task), tree.size(task), format)),),
            DrawTable(tuple(state(*key) for key in numbers), draws),
            bindings if numbers else {},
            detail=TreeTask(tree, task),
        )

    depths = range(tree.depths.max(), -1, -1)
    return [render_task(task) for depth in depths for task in tree.level(depth)]


def _uniform_table(tree: TaskTree) -> UniformTable:
    """In the order that `wgsl/cards/op.wgsl` reads. A row of no bytes is never uploaded."""
    ops = tree.ops
    values = ops["values"].astype(np.int64)
    uniforms = (
        (RATIO_ROW, 4),
        (tree.tasks["resolution"][ops["task"]], 8),
        (TIME_ROW, 4),
        (values, 4),  # alpha
        (values + 1, 8),  # dimensions
        (values + 2, ops["collection_rows"] * _ROW_BYTES),
    )
    starts, sizes = np.zeros((2, len(ops), _UNIFORMS), np.int64)
    for column, (row, size) in enumerate(uniforms):
        starts[:, column], sizes[:, column] = row * _ROW_BYTES, size
    return UniformTable(VALUES, starts.ravel(), sizes.ravel())
