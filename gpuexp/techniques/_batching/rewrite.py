"""A pass's draw table, with its rows gathered into batches. All passes go through the same code."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..._engine.ir.draws import DrawTable, Geometry, State
from ..._engine.ir.meshes import MeshSet
from ..._engine.ir.raster_state import RasterState
from ..._engine.ir.resources import Data
from ..._engine.pipeline.variants import mesh_variant
from ..._engine.shaderlib.variant import Access, AnyVariant, Family
from .merge import Merged
from .schemes import Batch, Scheme


@dataclass(frozen=True)
class Kind:
    """What the rows of one batch have to agree in."""

    pipeline: RasterState
    skin: int


@dataclass(frozen=True, eq=False)
class Label:
    """Where a state came from. `batch` is None for rows that are drawn as in the baseline."""

    kind: Kind
    batch: Batch | None
    unbatched: str = ""  # and why


@dataclass(frozen=True, eq=False)
class Rewritten:
    draws: DrawTable
    labels: tuple[Label, ...]  # one for each state
    variants: frozenset[tuple[Family, AnyVariant]]  # the batched ones, with who needs them


@dataclass(frozen=True)
class _Item:
    """The rows that share all of these."""

    state: int
    material: int
    skin: int
    page: int  # of the merged geometry


class Rewriter:
    def __init__(
        self, meshes: MeshSet, merged: Merged, scheme: Scheme, failed: Collection[Family]
    ) -> None:
        self._meshes, self._merged, self._scheme, self._failed = meshes, merged, scheme, failed

    def rewrite(self, draws: DrawTable, *, ordered: bool) -> Rewritten:
        """An `ordered` table keeps its order, so only neighbours come to share a call."""
        items, item_of = self._items(draws)
        labels = self._labels(draws, items)
        slots = np.array([_slot(item, label) for item, label in zip(items, labels, strict=True)])
        slot_streams = _SlotStreams(self._merged, draws.rows["mesh"], slots[item_of])

        numbers: dict[tuple[object, ...], int] = {}
        states: list[State] = []
        state_labels: list[Label] = []
        state_of_item = np.zeros(len(items), np.int32)
        # Batches of one kind stay together, so that no pipeline is bound twice.
        ranks = {kind: rank for rank, kind in enumerate(dict.fromkeys(x.kind for x in labels))}
        for index in sorted(range(len(items)), key=lambda each: ranks[labels[each].kind]):
            item, label, old = items[index], labels[index], draws.states[items[index].state]
            geometry = self._merged.pages[item.page] if item.page >= 0 else old.geometry
            key = (label.batch, geometry) if label.batch else (old,)
            if key not in numbers:
                numbers[key] = len(states)
                if label.batch and label.batch.access is Access.SLOTS:
                    geometry = slot_streams.added_to(item.page)
                states.append(_state(label, label.batch, geometry) if label.batch else old)
                state_labels.append(label)
            state_of_item[index] = numbers[key]

        rows = draws.rows.copy()
        rows["state"] = state_of_item[item_of]
        rows["merged"] = np.array([bool(label.batch) for label in labels])[item_of]
        copied = rows["merged"] & (self._merged.page[rows["mesh"]] >= 0)
        rows["index_count"][copied] *= rows["instances"][copied]
        rows["first_index"][copied] = self._merged.first_index[rows["mesh"][copied]]
        for column, value in (("instances", 1), ("base_vertex", 0), ("first_instance", 0)):
            rows[column][copied] = value
        if not ordered:
            rows = rows[np.argsort(rows["state"], kind="stable")]
        variants = frozenset(
            (self._meshes.materials[item.material].family, variant)
            for item, label, state in zip(items, labels, state_of_item.tolist(), strict=True)
            if label.batch and label.batch.access is not Access.SINGLE
            if (variant := states[state].pipeline.program.variant)
        )
        return Rewritten(DrawTable(tuple(states), rows), tuple(state_labels), variants)

    def _items(self, draws: DrawTable) -> tuple[list[_Item], NDArray[np.intp]]:
        """In the order of their first rows."""
        mesh, table = draws.rows["mesh"], self._meshes.table
        skin = table["skin"][mesh] if self._scheme.one_skin else np.full(len(mesh), -1)
        columns = np.array(
            [draws.rows["state"], table["material"][mesh], skin, self._merged.page[mesh]]
        )
        keys = np.ravel_multi_index(tuple(columns + 1), tuple(columns.max(axis=1) + 2))
        _, firsts, item_of = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        items = [_Item(*each) for each in columns[:, firsts[order]].T.tolist()]
        return items, np.argsort(order)[item_of]

    def _labels(self, draws: DrawTable, items: list[_Item]) -> list[Label]:
        labels: dict[_Item, Label] = {}
        members: dict[Kind, list[_Item]] = defaultdict(list)
        pipelines = {
            pipeline: replace(pipeline, program=pipeline.program.with_constants(MAPS=0))
            for pipeline in {state.pipeline for state in draws.states}
        }
        for item in items:
            kind = Kind(pipelines[draws.states[item.state].pipeline], item.skin)
            if self._meshes.materials[item.material].family in self._failed:
                labels[item] = Label(kind, None, "its batched shader failed")
            else:
                members[kind].append(item)
        for kind, own in members.items():
            parts = kind.pipeline.program.mesh
            assert parts
            materials = list(dict.fromkeys(item.material for item in own))
            if parts.access:
                batches = self._scheme.batches(parts.stage, materials)
            else:
                batches = [Batch(tuple(materials), Access.SINGLE, {}, {}, "")]
            batch_of = {material: batch for batch in batches for material in batch.materials}
            for item in own:
                batch = batch_of[item.material]
                # Vertices that several meshes share cannot each name a slot.
                shared = batch.access is Access.SLOTS and item.page < 0
                labels[item] = (
                    Label(kind, None, "shared geometry") if shared else Label(kind, batch)
                )
        return [labels[item] for item in items]


def _slot(item: _Item, label: Label) -> int:
    batch = label.batch
    return batch.materials.index(item.material) if batch and batch.access is Access.SLOTS else 0


def _state(label: Label, batch: Batch, geometry: Geometry) -> State:
    pipeline = label.kind.pipeline
    parts = pipeline.program.mesh
    assert parts
    variant = mesh_variant(parts.stage, parts.family or Family.PBR, parts.deform, batch.access)
    program = replace(pipeline.program, variant=variant).with_constants(**batch.constants)
    return State(replace(pipeline, program=program), geometry, batch.bindings)


class _SlotStreams:
    """The vertex buffer that gives each merged vertex its slot, in one pass."""

    def __init__(self, merged: Merged, meshes: NDArray[np.int32], slots: NDArray[np.int64]) -> None:
        self._merged = merged
        self._slots = np.zeros(len(merged.page), np.uint32)
        self._slots[meshes] = slots
        self._pages: dict[int, Geometry] = {}

    def added_to(self, page: int) -> Geometry:
        if page not in self._pages:
            own, plain = self._merged.page == page, self._merged.pages[page]
            stream = Data(self._slots[own].repeat(self._merged.vertex_count[own]))
            self._pages[page] = Geometry((*plain.vertices, stream), plain.indices)
        return self._pages[page]
