"""`TaskAtlas`: a card frame's offscreen tasks, packed into a few shared passes."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._engine.cards.display_list import NONE, ROOT, VALUES
from ..._engine.cards.shelves import Shelves
from ..._engine.cards.tasks import (
    CARDS,
    SHARED_BINDINGS,
    TaskTree,
    TreeTask,
    card_pipeline,
    instance_data,
)
from ..._engine.graph.frame import Frame
from ..._engine.ir.draws import Binding, DrawTable, State, draw_rows
from ..._engine.ir.dynamic_buffers import CLOCK
from ..._engine.ir.resources import NOTHING, Format, Read, Size, Stream, Target, Write
from ..._engine.ir.tasks import Region, RenderTask
from ..._engine.ir.uniforms import Block
from ..._engine.shaders.structs import round_up
from ..._errors import check_count
from .._debug_views.atlas import show_layer

_SIZE_STEP = 64  # arrays of nearly one size come from one pool


@dataclass(frozen=True)
class TaskAtlas:
    """Packs the offscreen tasks of cards into shared textures, so that they share passes.

    The picture stays the same. A frame with no cards is left as it is, with a note.

    Args:
        size: The largest side of a layer, from 16 to 16,384, unless one task is larger.
        show: The number of a layer, from 0, to draw in place of the picture.

    Example:
        gx.compare(gx.scenes.panels(), {"baseline": [], "atlas": [gx.TaskAtlas()]})
    """

    size: int = 2048
    _: KW_ONLY
    show: int | None = None

    def __post_init__(self) -> None:
        check_count("size", self.size, 16, 16_384)
        if self.show is not None:
            check_count("show", self.show)

    def apply(self, frame: Frame) -> Frame:
        packed = self._pack(frame.claim("how card tasks get their targets"))
        return packed if self.show is None else show_layer(packed, self.show)

    def _pack(self, frame: Frame) -> Frame:
        found = {
            task.detail: task
            for task in frame.tasks
            if isinstance(task, RenderTask) and isinstance(task.detail, TreeTask)
        }
        if not found:
            return frame.note("TaskAtlas does not apply: the frame draws no cards")
        tree = next(iter(found)).tree
        if len(found) != np.count_nonzero(tree.depths != NONE):
            return frame.note("TaskAtlas does not apply: another technique removed card passes")

        side = min(self.size, frame.limits.texture_side)
        places = np.zeros((len(tree.tasks), 3), np.int64)
        arrays = {
            depth: _pack_level(tree, depth, side, places)
            for depth in range(tree.depths.max(), 0, -1)
        }
        if any(array.layers > frame.limits.texture_layers for array in arrays.values()):
            return frame.note(f"TaskAtlas does not apply: size={side} needs too many layers")

        root = found[TreeTask(tree, ROOT)]
        passes = _passes(tree, places, arrays, root, frame.pixel_ratio)
        old = set(found.values())
        return frame._with_tasks(
            new
            for task in frame.tasks
            for new in (passes if task is root else () if task in old else (task,))
        )


def _pack_level(tree: TaskTree, depth: int, side: int, places: NDArray[Any]) -> Target:
    """Fills in the `places` of one level's tasks, and returns the array that holds them."""
    tasks = sorted(tree.level(depth), key=lambda task: tree.size(task)[::-1], reverse=True)
    sizes = tree.sizes[tasks].astype(np.int64)
    widest, tallest = sizes.max(axis=0).tolist()
    most = max(side, widest), max(side, tallest)
    # Where one layer is plenty, a squarer one has less to clear, and is easier to look at.
    square = round_up(int((sizes.prod(axis=1).sum() * 2) ** 0.5), _SIZE_STEP)
    for width in dict.fromkeys((min(max(square, widest), most[0]), most[0])):
        layers: list[Shelves] = []
        for task in tasks:
            places[task] = _first_fit(layers, tree.size(task), (width, most[1]))
        if len(layers) == 1:
            break
    used = (places[tasks, :2] + sizes).max(axis=0).tolist()
    width, height = (min(round_up(u, _SIZE_STEP), m) for u, m in zip(used, most, strict=True))
    return Target(f"atlas {tree.depths.max() - depth}", (width, height), Format.RGBA8, len(layers))


def _first_fit(layers: list[Shelves], size: Size, layer_size: Size) -> tuple[int, int, int]:
    for layer, shelves in enumerate(layers):
        if corner := shelves.place(size):
            return *corner, layer
    layers.append(Shelves(*layer_size))
    layers[-1].place(size)
    return 0, 0, len(layers) - 1


def _passes(
    tree: TaskTree, places: NDArray[Any], arrays: dict[int, Target], root: RenderTask, ratio: float
) -> list[RenderTask]:
    """In each target, the alpha, clip and blur batchers make one draw each.

    Tasks do not overlap, a task's ops all go to one batcher, and instances are drawn in order.
    So paint order holds, wherever the cards move.
    """
    task_of = tree.ops["task"]
    batch_of = np.array([tree.depths[task_of], places[task_of, 2], tree.tasks["kind"][task_of]])
    order = np.lexsort(batch_of[::-1])
    ops, batch_of = tree.ops[order], batch_of[:, order]
    geometry, firsts = instance_data(ops, ops["values"], places)

    def draws(depth: int, layer: int) -> DrawTable:
        below = Read(arrays[depth + 1].name) if depth + 1 in arrays else NOTHING
        here = (batch_of[0] == depth) & (batch_of[1] == layer)
        batches = [here & (batch_of[2] == kind) for kind in np.unique(batch_of[2, here])]
        pipelines = (
            card_pipeline(set(ops["kind"][each].tolist()), batched=True) for each in batches
        )
        rows = draw_rows(
            len(batches),
            state=np.arange(len(batches)),
            index_count=6,
            instances=[ops["instances"][each].sum() for each in batches],
            first_instance=[firsts[each][0] for each in batches],
        )
        reads = {"mask": below, "source": below}
        return DrawTable(tuple(State(each, geometry, reads) for each in pipelines), rows)

    def bindings(size: Size) -> dict[str, Binding]:
        return SHARED_BINDINGS | {
            "heap": Stream(VALUES),
            "pixel_ratio": Block(np.array([ratio], np.float32).tobytes()),
            "resolution": Block(np.array(size, np.float32).tobytes()),
            "clock": Block(CLOCK),
        }

    def regions(depth: int, layer: int) -> tuple[Region, ...]:
        tasks = np.flatnonzero((tree.depths == depth) & (places[:, 2] == layer)).tolist()
        boxes = np.hstack([places[tasks, :2], tree.sizes[tasks]]).tolist()
        kinds = (tree.kind(task).name.lower() for task in tasks)
        return tuple(Region(kind, *box) for kind, box in zip(kinds, boxes, strict=True))

    passes = [
        RenderTask(
            f"{CARDS}/atlas",
            (Write(array, layer, fresh=layer == 0),),
            draws(depth, layer),
            bindings(array.size),
            regions=regions(depth, layer),
        )
        for depth, array in arrays.items()
        for layer in range(array.layers)
    ]
    return [
        *passes,
        replace(root, draws=draws(0, 0), bindings=bindings(tree.size(ROOT)), detail=None),
    ]
