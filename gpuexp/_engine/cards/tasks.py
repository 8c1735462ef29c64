"""A display list, once culled, into a tree of tasks and the baseline's passes for them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import Binding, Bindings, DrawTable, Geometry, State, concatenated_ranges, draw_rows
from ..ir.raster_state import Blend, RasterState
from ..ir.resources import NOTHING, Data, Format, ImageStream, Read, Size, Stream, Target, Write
from ..ir.tasks import RenderTask
from ..ir.uniforms import Heap, HeapOffsets, UniformTable
from ..shaderlib.layouts import CARD_INSTANCE, CardKind
from ..shaderlib.program import Program
from ..shaderlib.variant import AnyVariant, Source
from . import display_list as names
from .display_list import NONE, RATIO_ROW, ROOT, TIME_ROW, VALUES, DisplayList

CARDS = "cards"

SHARED_BINDINGS: dict[str, Binding] = {
    "primitives": Stream(names.PRIMITIVES),
    "regions": Stream(names.REGIONS),
    "glyphs": Stream(names.GLYPHS),
    "textures": ImageStream(names.TEXTURES),
}

_QUAD = Data(np.array([0, 1, 2, 2, 1, 3], np.uint32))


class CardVariant(AnyVariant):
    ALPHA = Source(("cards/alpha", "cards/op"), (CARD_INSTANCE,))
    ALPHA_BATCH = Source(("cards/alpha", "cards/batch"), (CARD_INSTANCE,))
    CLIP = Source(("cards/clip", "cards/op"), (CARD_INSTANCE,))
    CLIP_BATCH = Source(("cards/clip", "cards/batch"), (CARD_INSTANCE,))
    BLUR = Source(("cards/blur", "cards/op"), (CARD_INSTANCE,))
    BLUR_BATCH = Source(("cards/blur", "cards/batch"), (CARD_INSTANCE,))
    ATLAS_VIEW = Source(("cards/atlas_view",))


# Alone, and batched.
_VARIANTS = dict.fromkeys(CardKind, (CardVariant.ALPHA, CardVariant.ALPHA_BATCH)) | {
    CardKind.CLIP: (CardVariant.CLIP, CardVariant.CLIP_BATCH),
    CardKind.BLUR: (CardVariant.BLUR, CardVariant.BLUR_BATCH),
}


@dataclass(frozen=True, eq=False)
class TaskTree:
    """Each task's ops read only its children. Arrays about tasks are indexed by task."""

    tasks: NDArray[Any]
    sizes: NDArray[np.int32]
    depths: NDArray[np.int64]  # NONE where nothing visible needs the task
    ops: NDArray[Any]  # by task, and within one in paint order

    def kind(self, task: int) -> CardKind:
        return CardKind(self.tasks["kind"][task])

    def size(self, task: int) -> Size:
        width, height = self.sizes[task].tolist()
        return width, height

    def level(self, depth: int) -> list[int]:
        """The tasks at one depth, which are independent of each other, by kind."""
        found = np.flatnonzero(self.depths == depth)
        return list(found[np.argsort(self.tasks["kind"][found], kind="stable")].tolist())


@dataclass(frozen=True)
class TreeTask:
    """The `detail` of a render task that draws one task of a tree."""

    tree: TaskTree
    task: int


def task_tree(cards: DisplayList) -> TaskTree:
    tasks, ops = cards.scene.tasks, cards.scene.ops
    ops = ops[np.frombuffer(cards.visible, bool)[ops["primitive"]]]
    # A task with nothing to draw goes, and with it the op that would read it.
    while True:
        drawn = np.zeros(len(tasks) + 1, bool)
        drawn[ops["task"]] = drawn[NONE] = True
        if (kept := drawn[ops["source"]]).all():
            break
        ops = ops[kept]
    depths = np.full(len(tasks), NONE)
    level, depth = np.array([ROOT]), 0
    while len(level):
        depths[level] = depth
        own = ops[depths[ops["task"]] == depth]
        level = np.concatenate([own["mask"], own["source"]])
        level, depth = level[level != NONE], depth + 1
    ops = ops[depths[ops["task"]] != NONE]
    sizes = np.frombuffer(cards.task_sizes, np.int32).reshape(-1, 2)
    return TaskTree(tasks, sizes, depths, ops[np.argsort(ops["task"], kind="stable")])


def instance_data(
    ops: NDArray[Any], uniforms: NDArray[Any], places: NDArray[Any]
) -> tuple[Geometry, NDArray[np.int64]]:
    """A quad for each op or glyph, and each op's first. `places` has each task's x, y and layer."""
    counts = ops["instances"].astype(np.int64)
    places = np.vstack([places, (0, 0, NONE)])  # so that NONE finds no layer
    records = np.zeros(len(ops), CARD_INSTANCE.dtype)
    for name in ("primitive", "kind", "task"):
        records[name] = ops[name]
    records["uniforms"] = uniforms
    records["mask_task"] = np.maximum(ops["mask"], 0)
    records["corner"] = places[ops["task"], :2]
    records["mask"], records["source"] = places[ops["mask"]], places[ops["source"]]
    instances = records.repeat(counts)
    instances["glyph"] = concatenated_ranges(ops["first_glyph"], counts)
    return Geometry((Data(instances),), _QUAD), np.cumsum(counts) - counts


def card_pipeline(kinds: set[int], *, batched: bool) -> RasterState:
    """For kinds that one batcher takes."""
    program = Program(_VARIANTS[CardKind(min(kinds))][batched])
    return RasterState(program.with_constants(KINDS=sum(1 << kind for kind in kinds)), Blend.OVER)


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
