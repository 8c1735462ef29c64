"""Frame building: what is left of a display list after culling, as a tree of tasks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.draws import Binding, Geometry, concatenated_ranges
from ..ir.raster_state import Blend, RasterState
from ..ir.resources import Data, ImageStream, Size, Stream
from ..shaders.choose import card_variant
from ..shaders.layouts import CARD_INSTANCE, CardKind
from ..shaders.program import Program
from . import display_list as names
from .display_list import NONE, ROOT, DisplayList

CARDS = "cards"

SHARED_BINDINGS: dict[str, Binding] = {
    "primitives": Stream(names.PRIMITIVES),
    "regions": Stream(names.REGIONS),
    "glyphs": Stream(names.GLYPHS),
    "textures": ImageStream(names.TEXTURES),
}

_QUAD = Data(np.array([0, 1, 2, 2, 1, 3], np.uint32))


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
    program = Program(card_variant(CardKind(min(kinds)), batched=batched))
    return RasterState(program.with_constants(KINDS=sum(1 << kind for kind in kinds)), Blend.OVER)
