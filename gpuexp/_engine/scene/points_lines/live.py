"""The slots of the live materials and live geometry of points and lines."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir.live import QUAD_INDICES, words_of
from ...shaderlib.points_lines import Form
from ..changes import Changes, Part
from ..edits import Spans, joined
from ..shapes import MovingBox
from ..textures import LiveReader, TextureReader
from .nodes import Nodes, blank_records, read_nodes
from .pieces import STYLES, NodePages, cut_loose
from .styles import Needs, Style, read_style

_REACH = 2  # A node's record depends on no node that is farther from it.


class LiveStyle:
    """Its factors change in place. Whatever chooses a pipeline or a texture has to stay."""

    def __init__(
        self, changes: Changes, owner: Any, textures: TextureReader, notes: list[str], row: int
    ) -> None:
        self._changes, self._owner, self._row = changes, owner, row
        read = partial(read_style, textures=textures, notes=notes)
        self._read = LiveReader(changes, textures, owner, read)
        source = changes.watch_slot(self, Part.MATERIAL, owner)
        found = self._read(source)
        assert found
        style, self.needs = found
        self._fixed = _fixed(source, style, self.needs)
        self.style = replace(style, live_row=row)

    def follow(self, spans: Spans) -> bool:
        source = self._changes.watch_slot(self, Part.MATERIAL, self._owner)
        if not (found := self._read(source)):
            return False
        style, needs = found
        record = np.frombuffer(style.uniform, np.uint32)[None]
        self._changes.dynamic_buffers[STYLES].update(np.array([self._row]), record)
        return _fixed(source, style, needs) == self._fixed


def _fixed(source: Any, style: Style, needs: Needs) -> tuple[object, ...]:
    dashes = style.dashed and style.record["space"]
    order = source.render_queue, source.alpha_mode
    return replace(style, uniform=b""), needs, style.joined, dashes, order


class LiveNodes:
    """Its nodes change in place, within the room that `nodes` has for them.

    `first_count` is the row of its first piece in the dynamic buffer of index counts.
    """

    def __init__(
        self,
        changes: Changes,
        owner: Any,
        style: Style,
        needs: Needs,
        pages: NodePages,
        notes: list[str],
        first_count: int,
    ) -> None:
        self._changes, self._owner, self._needs, self._notes = changes, owner, needs, notes
        self._pages, self._is_strip, self.first_count = pages, style.is_strip, first_count
        geometry = self._geometry = changes.watch_slot(self, Part.GEOMETRY, owner)
        shown = read_nodes(geometry, needs, notes)
        given = getattr(getattr(geometry, "positions", None), "nitems", 0)
        # A strip can have a node more than was given, to close a loop.
        needed = max(len(shown.records) if shown else 0, given + style.is_strip, 2)
        (room,) = changes.live.room(owner, (needed + needed % style.stride,))[:1]
        records = blank_records(needs.form, room)
        self._box = MovingBox(records["position"])
        self.nodes = Nodes(records, np.zeros((2, 3), np.float32), bool(shown and shown.translucent))
        self._take_all(shown)
        self.places = pages.add(records, style.stride, style.is_strip, live=True)

    def index_counts(self) -> list[int]:
        stride = self._needs.stride
        quads = ((self._count - each.skipped - self._is_strip) // stride for each in self.places)
        return [6 * min(max(n, 0), at.quads) for n, at in zip(quads, self.places, strict=True)]

    def follow(self, spans: Spans) -> bool:
        geometry = self._changes.watch_slot(self, Part.GEOMETRY, self._owner)
        is_same, self._geometry = geometry is self._geometry, geometry
        changed = self._take_rows(spans) if is_same and id(geometry) not in spans else None
        if changed is None:
            shown = read_nodes(geometry, self._needs, self._notes)
            is_larger = shown and len(shown.records) > len(self.nodes.records)
            if shown and (is_larger or shown.translucent != self.nodes.translucent):
                return False
            changed = self._take_all(shown)
        self._send(*changed)
        return True

    def _take_all(self, shown: Nodes | None) -> tuple[int, int]:
        self._count = len(shown.records) if shown else 0
        self._first = shown.first if shown else None
        if shown:
            words_of(self.nodes.records)[: self._count] = words_of(shown.records)
        self.nodes.box[:] = self._box.around(self._count, 0, self._count)
        return 0, self._count

    def _take_rows(self, spans: Spans) -> tuple[int, int] | None:
        """Convert only the marked nodes and those that the draw range has gained, if that will do.

        Returns the records that have changed.
        """
        needs, first = self._needs, self._first
        if first is None or needs.loops or (needs.form >= Form.LINE and not self._is_strip):
            return None
        origin, count = self._geometry.positions.draw_range
        if origin != first or count <= _REACH:
            return None
        marked = joined(spans.values())
        spanned = [(max(marked[0] - first, 0), min(marked[1] - first, count))]
        spanned = [each for each in spanned if each[0] < each[1]]
        if count != self._count:
            spanned.append((min(count, self._count) - 1, count))
        if not spanned:
            return 0, 0
        start, end = joined(spanned)
        start, end = max(start - _REACH, 0), min(end + _REACH, count)
        low, high = max(start - _REACH, 0), min(end + _REACH, count)
        part = read_nodes(self._geometry, needs, self._notes, (first + low, high - low))
        is_whole = part and part.first == first + low and len(part.records) == high - low
        if not part or not is_whole or part.translucent != self.nodes.translucent:
            return None
        words_of(self.nodes.records)[start:end] = words_of(part.records)[start - low : end - low]
        self._count = count
        self.nodes.box[:] = self._box.around(count, start, end)
        return start, end

    def _send(self, start: int, end: int) -> None:
        records, dynamic_buffers = self.nodes.records, self._changes.dynamic_buffers
        for place in self.places:
            size = place.quads * self._needs.stride + self._is_strip
            low, high = max(start - place.skipped, 0), min(end - place.skipped, size)
            if low < high:
                part: NDArray[Any] = records[place.skipped :][low:high]
                if self._is_strip and len(self.places) > 1:
                    part = cut_loose(part, low, size)
                rows = slice(place.first_node + low, place.first_node + high)
                dynamic_buffers[self._pages.dynamic_buffers[place.page]].update(
                    rows, words_of(part)
                )
        rows = slice(self.first_count, self.first_count + len(self.places))
        dynamic_buffers[QUAD_INDICES].update(rows, np.array(self.index_counts()))
