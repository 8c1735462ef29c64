"""A graph's points and lines into layers of pieces, and the rigging that keeps them posed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ...ir.dynamic_buffers import DynamicBuffer
from ...ir.live import QUAD_INDICES
from ...ir.raster_state import Blend, Depth
from ...shaderlib.points_lines import SizeSpace
from ..changes import Changes, Part
from ..graph import FoundMesh
from ..instances import InstanceSource
from ..rig import InstanceRun, Palettes, Rigging
from ..textures import TextureReader
from ..transforms import Transforms
from .live import LiveNodes, LiveStyle
from .nodes import Nodes, read_nodes
from .pieces import STYLES, Layer, NodePages, Piece, Place
from .styles import Needs, Style, read_style


@dataclass(frozen=True)
class Dashed:
    """A line whose dashes run on from segment to segment."""

    transform: int
    space: SizeSpace
    records: NDArray[Any]
    first_distance: int


@dataclass(frozen=True)
class _Object:
    thing: Any
    key: tuple[float, float, float]  # pygfx's queue, its group's render order and its own
    count: int
    box: NDArray[np.float32]
    parts: list[tuple[Style, Place]]
    slot: LiveNodes | None
    instances: InstanceSource | None


class PointsLinesReader:
    def __init__(
        self, transforms: Transforms, textures: TextureReader, notes: list[str], changes: Changes
    ) -> None:
        self._changes = changes
        self._live_styles: list[LiveStyle] = []
        self._live_nodes: dict[tuple[int, Needs], LiveNodes] = {}
        self._index_counts: list[int] = []
        self.users: dict[LiveNodes, list[int]] = {}  # the rows of the rigging that have each
        self._transforms, self._textures, self._notes = transforms, textures, notes
        self._styles: dict[int, tuple[Style, Needs]] = {}
        self._geometries: dict[tuple[int, Needs], tuple[Nodes, list[Place]] | None] = {}
        self._pages = NodePages()
        self._objects: list[_Object] = []
        self.dashed: list[Dashed] = []
        self.distances = 0

    def add(self, found: FoundMesh) -> None:
        thing, material = found.mesh, found.mesh.material
        style, needs = self._style(thing)
        slot = self._slot(thing, style, needs)
        placed = (slot.nodes, slot.places) if slot else self._placed(thing.geometry, style, needs)
        source = (
            InstanceSource(thing, self._changes) if isinstance(thing, gfx.InstancedLine) else None
        )
        count = source.drawn.stop - source.drawn.start if source else 1
        if not placed or not count:
            return
        nodes, places = placed
        if nodes.translucent and material.alpha_mode == "auto":
            style = replace(style, blend=Blend.OVER)
        if thing.cast_shadow:
            self._notes.append("points and lines cast no shadows")
        parts = [(style, each) for each in places]
        if style.dashed and style.is_strip:
            first, space = self.distances, SizeSpace(style.record["space"])
            self.dashed.append(Dashed(self._transforms.index(thing), space, nodes.records, first))
            self.distances += len(nodes.records)
            parts = [
                (style.with_first_distance(first + x.skipped - x.first_node), x) for x in places
            ]
        order = material.render_queue, found.group_order, thing.render_order
        self._objects.append(_Object(thing, order, count, nodes.box, parts, slot, source))

    def _style(self, thing: Any) -> tuple[Style, Needs]:
        owner = self._changes.owner(Part.MATERIAL, thing)
        key = id(thing.material if owner is None else owner)
        if key not in self._styles and owner is None:
            self._changes.watch_static(Part.MATERIAL, thing.material)
            self._styles[key] = read_style(thing.material, self._textures, self._notes)
        elif key not in self._styles:
            row = len(self._live_styles)
            slot = LiveStyle(self._changes, owner, self._textures, self._notes, row)
            self._live_styles.append(slot)
            self._styles[key] = slot.style, slot.needs
        return self._styles[key]

    def _slot(self, thing: Any, style: Style, needs: Needs) -> LiveNodes | None:
        if (owner := self._changes.owner(Part.GEOMETRY, thing)) is None:
            return None
        if (key := (id(owner), needs)) not in self._live_nodes:
            first = len(self._index_counts)
            slot = LiveNodes(self._changes, owner, style, needs, self._pages, self._notes, first)
            self._live_nodes[key] = slot
            self._index_counts += slot.index_counts()
        return self._live_nodes[key]

    def _placed(
        self, geometry: Any, style: Style, needs: Needs
    ) -> tuple[Nodes, list[Place]] | None:
        if (key := (id(geometry), needs)) not in self._geometries:
            self._changes.watch_static(Part.GEOMETRY, geometry)
            read = read_nodes(geometry, needs, self._notes)
            places = read and self._pages.add(read.records, style.stride, style.is_strip)
            self._geometries[key] = (read, places) if read and places else None
        return self._geometries[key]

    def _add_dynamic_buffers(self) -> None:
        dynamic_buffers, styles = self._changes.dynamic_buffers, self._live_styles
        if styles:
            records = bytearray().join(each.style.uniform for each in styles)
            dynamic_buffers[STYLES] = DynamicBuffer(
                np.frombuffer(records, np.uint32).reshape(len(styles), -1)
            )
        if self._index_counts:
            dynamic_buffers[QUAD_INDICES] = DynamicBuffer(np.array(self._index_counts))

    def finish(self) -> tuple[Rigging, list[tuple[Layer, NDArray[Any]]]]:
        """With each layer comes a row for each piece: its first object, rank and queue."""
        objects = sorted(self._objects, key=lambda each: each.key)
        pages = self._pages.finish(self._changes)
        self._add_dynamic_buffers()
        ranks = {key: rank for rank, key in enumerate(dict.fromkeys(x.key for x in objects))}
        starts = np.cumsum([0, *(each.count for each in objects)])
        nodes = [self._transforms.index(each.thing) for each in objects]
        pieces: dict[bool, list[Piece]] = {True: [], False: []}
        keys: dict[bool, list[tuple[int, int, float]]] = {True: [], False: []}
        instances = {}
        for number, each in enumerate(objects):
            if source := each.instances:
                instances[source] = [
                    InstanceRun(number, source.drawn.start + np.arange(each.count))
                ]
            if each.slot:
                self.users.setdefault(each.slot, []).append(number)
            for part, (style, at) in enumerate(each.parts):
                writes, first = style.depth is Depth.TEST_AND_WRITE, int(starts[number])
                piece = Piece(style, pages[at.page], at.first_node, at.quads, first, each.count)
                if each.slot:
                    piece = replace(piece, live_count=each.slot.first_count + part)
                pieces[writes].append(piece)
                keys[writes].append((first, ranks[each.key], each.key[0]))
        never = np.zeros(len(objects), bool)
        rigging = Rigging(
            nodes=np.array(nodes, np.intp),
            first_object=starts[:-1],
            mirrored=never,
            boxes=np.array([each.box for each in objects], np.float32).reshape(-1, 2, 3),
            deformed=never,
            posed_by_bones=never,
            instances=instances,
            palettes=Palettes(),
            morphs=[],
            first_bone=int(starts[-1]),
        )
        filled = (writes for writes in pieces if pieces[writes])
        return rigging, [(Layer(x, tuple(pieces[x])), np.array(keys[x], np.intp)) for x in filled]


def count_of(thing: Any) -> int:
    return int(thing.instance_buffer.draw_range[1]) if isinstance(thing, gfx.InstancedLine) else 1
