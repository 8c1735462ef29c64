"""Counts the commands of one pass or bundle, and follows what they bind."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .objects import note_of

BINDS = ("set_pipeline", "set_bind_group", "set_vertex_buffer", "set_index_buffer")
_SINGLE_DRAWS = ("draw", "draw_indexed", "draw_indirect", "draw_indexed_indirect")
DRAWS = (
    *_SINGLE_DRAWS,
    *("multi_draw_indirect", "multi_draw_indexed_indirect"),
    *("multi_draw_indirect_count", "multi_draw_indexed_indirect_count"),
)
DISPATCHES = ("dispatch_workgroups", "dispatch_workgroups_indirect")
BUNDLE_COMMANDS = (*BINDS, *_SINGLE_DRAWS)


def triangles_of(topology: str | None, vertices: Any, instances: Any) -> Any:
    """Return the triangles of a draw, or of arrays of draws. NaN if the topology is not known."""
    if topology == "triangle-list":
        return vertices // 3 * instances
    if topology == "triangle-strip":
        return (vertices - 2) * (vertices > 2) * instances
    return vertices * (0 if topology else math.nan)


@dataclass(frozen=True)
class IndirectDraws:
    """Draws whose arguments are in a buffer, which has to be read to count them."""

    topology: str | None
    words: int  # of one draw's arguments
    buffer: Any
    offset: int
    count: int  # the most, if a buffer gives the count
    count_buffer: Any = None
    count_offset: int = 0


@dataclass(eq=False)
class Tally:
    """Has a method for each of wgpu's commands, with the same arguments.

    A bind returns whether it changed nothing. A count that cannot be known is NaN.
    """

    draws: float = 0
    draw_calls: float = 0
    indirect_draws: float = 0
    triangles: float = 0
    dispatches: int = 0
    binds: float = 0
    texture_binds: float = 0
    calls: int = 0
    indirect: list[IndirectDraws] = field(default_factory=list)
    used: set[Any] = field(default_factory=set)  # buffers and textures
    written: set[Any] = field(default_factory=set)  # buffers that its shaders may write
    # False once it has met a bind group or a bundle whose contents are not known.
    knows_used: bool = True
    knows_written: bool = True
    pipeline: Any = None
    topology: str | None = None
    groups: dict[int, Any] = field(default_factory=dict)
    _bound: dict[Any, Any] = field(default_factory=dict)

    def set_pipeline(self, pipeline: Any) -> bool:
        note = note_of(pipeline)
        self.pipeline, self.topology = pipeline, note and note.topology
        return self._bind("pipeline", pipeline)

    def set_bind_group(
        self,
        index: int,
        bind_group: Any,
        dynamic_offsets_data: Sequence[int] = (),
        dynamic_offsets_data_start: int | None = None,
        dynamic_offsets_data_length: int | None = None,
    ) -> bool:
        start, length = dynamic_offsets_data_start or 0, dynamic_offsets_data_length
        offsets = tuple(dynamic_offsets_data[start : None if length is None else start + length])
        self.groups[index] = bind_group
        if note := note_of(bind_group):
            self.texture_binds += len(note.textures)
            self.used.update(note.buffers.values(), note.textures)
        else:
            self.texture_binds, self.knows_used = math.nan, False
        return self._bind(index, (bind_group, offsets))

    def set_vertex_buffer(self, slot: int, buffer: Any, offset: int = 0, size: Any = None) -> bool:
        self.used.add(buffer)
        return self._bind(("vertices", slot), (buffer, offset, size or buffer.size - offset))

    def set_index_buffer(
        self, buffer: Any, index_format: str, offset: int = 0, size: Any = None
    ) -> bool:
        self.used.add(buffer)
        return self._bind("indices", (buffer, index_format, offset, size or buffer.size - offset))

    def draw(self, vertex_count: int, instance_count: int = 1, *_: Any, **__: Any) -> None:
        self.draws += 1
        self.draw_calls += 1
        self.triangles += triangles_of(self.topology, int(vertex_count), int(instance_count))
        self._run_shaders()

    def draw_indexed(self, index_count: int, instance_count: int = 1, *_: Any, **__: Any) -> None:
        self.draw(index_count, instance_count)

    def draw_indirect(self, indirect_buffer: Any, indirect_offset: int) -> None:
        self._draw_indirect(4, indirect_buffer, indirect_offset, 1)

    def draw_indexed_indirect(self, indirect_buffer: Any, indirect_offset: int) -> None:
        self._draw_indirect(5, indirect_buffer, indirect_offset, 1)

    def multi_draw_indirect(self, buffer: Any, offset: int, count: int) -> None:
        self._draw_indirect(4, buffer, offset, count)

    def multi_draw_indexed_indirect(self, buffer: Any, offset: int, count: int) -> None:
        self._draw_indirect(5, buffer, offset, count)

    def multi_draw_indirect_count(
        self, buffer: Any, offset: int, count_buffer: Any, count_offset: int, most: int
    ) -> None:
        self._draw_indirect(4, buffer, offset, most, count_buffer, count_offset)

    def multi_draw_indexed_indirect_count(
        self, buffer: Any, offset: int, count_buffer: Any, count_offset: int, most: int
    ) -> None:
        self._draw_indirect(5, buffer, offset, most, count_buffer, count_offset)

    def dispatch_workgroups(self, *_: Any, **__: Any) -> None:
        self.dispatches += 1
        self._run_shaders()

    def dispatch_workgroups_indirect(self, indirect_buffer: Any, indirect_offset: int) -> None:
        self.used.add(indirect_buffer)
        self.dispatch_workgroups()

    def execute_bundles(self, bundles: Sequence[Any]) -> None:
        """A bundle leaves nothing bound."""
        for bundle in bundles:
            self.add(note_of(bundle) or _unknown_bundle())
        self._bound.clear()
        self.groups.clear()

    def add(self, other: "Tally") -> None:
        for name in COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.indirect += other.indirect
        self.used |= other.used
        self.written |= other.written
        self.knows_used &= other.knows_used
        self.knows_written &= other.knows_written

    def _bind(self, slot: Any, value: Any) -> bool:
        self.binds += 1
        is_redundant = bool(self._bound.get(slot) == value)
        self._bound[slot] = value
        return is_redundant

    def _draw_indirect(self, words: int, buffer: Any, offset: int, count: int, *rest: Any) -> None:
        draws = IndirectDraws(self.topology, words, buffer, int(offset), int(count), *rest)
        self.indirect.append(draws)
        self.used.update((buffer, *rest[:1]))
        self.draw_calls += 1
        self._run_shaders()

    def _run_shaders(self) -> None:
        pipeline = note_of(self.pipeline)
        places = pipeline and pipeline.writes
        if places is not None and not places:
            return
        for index, group in self.groups.items():
            if note := note_of(group):
                self.written.update(
                    buffer
                    for binding, buffer in note.buffers.items()
                    if places is None or (index, binding) in places
                )
            else:
                self.knows_written = False


COUNTS = (
    *("draws", "binds", "texture_binds", "triangles", "calls"),
    *("draw_calls", "indirect_draws", "dispatches"),
)


def _unknown_bundle() -> Tally:
    unknown = Tally(knows_used=False, knows_written=False)
    for name in set(COUNTS) - {"calls", "dispatches"}:
        setattr(unknown, name, math.nan)
    return unknown
