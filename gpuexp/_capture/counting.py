"""Counts a frame's draws, triangles, binds and memory. Such a frame is too slow to be timed."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import wgpu

from .callers import caller, module_of
from .commands import BINDS, DISPATCHES, DRAWS, IndirectDraws, Tally, triangles_of
from .hooks import Call, Layer, intercepts, unhooked
from .objects import note_of
from .owners import pygfx_topology
from .timing import COPIES, Span, attachments_of

FIXED_STATE = (
    *("set_viewport", "set_scissor_rect", "set_blend_constant", "set_stencil_reference"),
    *("begin_occlusion_query", "end_occlusion_query"),
)
COMMANDS = (
    *(f"render.{name}" for name in (*BINDS, *DRAWS, *FIXED_STATE, "execute_bundles")),
    *(f"compute.{name}" for name in (*BINDS[:2], *DISPATCHES)),
)


class Counting(Layer):
    """Gives each span of a `Timing`, which must be beneath it, a tally."""

    def __init__(self) -> None:
        self.outside = Tally()  # copies and attachments
        self.overwritten: set[Any] = set()  # by those
        self._arguments: dict[Tally, Any] = {}  # a copy of its indirect draws' arguments

    @intercepts("encoder.begin_render_pass", "encoder.begin_compute_pass")
    def _begin_pass(self, call: Call, encoder: Any, **descriptor: Any) -> Any:
        pass_encoder = call(encoder, **descriptor)
        textures = set(attachments_of(descriptor))
        note_of(pass_encoder).tally = Tally(calls=2, used=textures)
        self.overwritten |= textures
        return pass_encoder

    @intercepts(*COMMANDS, named=True)
    def _command(self, name: str, call: Call, pass_encoder: Any, *args: Any, **kwargs: Any) -> None:
        call(pass_encoder, *args, **kwargs)
        if (span := note_of(pass_encoder)) and span.tally:
            self.count(span, name, args, kwargs)

    def count(self, span: Span, name: str, args: Any, kwargs: Any) -> bool:
        """Add a command to its pass. Return whether it is a bind that changed nothing."""
        tally = span.tally
        assert tally
        tally.calls += 1
        if name in FIXED_STATE:
            return False
        is_redundant = getattr(tally, name)(*args, **kwargs)
        if name == "set_pipeline" and tally.topology is None and span.kind == "render":
            frame = caller()
            tally.topology = pygfx_topology(module_of(frame), frame.f_locals)
        return bool(is_redundant)

    @intercepts("render.end")
    def _end_pass(self, call: Call, render_pass: Any) -> None:
        """Copy the arguments of indirect draws now, as a later pass may write others."""
        span = note_of(render_pass)
        encoder = span and span.encoder
        call(render_pass)
        if span and span.tally and (ranges := list(_ranges(span.tally.indirect))):
            size = sum(length for _, _, length in ranges)
            copy = self._arguments[span.tally] = span.queries.new_buffer(size, "MAP_READ|COPY_DST")
            place = 0
            for buffer, offset, length in ranges:
                unhooked("encoder.copy_buffer_to_buffer")(
                    encoder, buffer, offset, copy, place, length
                )
                place += length

    @intercepts(*COPIES, "encoder.resolve_query_set", named=True)
    def _copy(self, name: str, call: Call, encoder: Any, *args: Any, **kwargs: Any) -> None:
        call(encoder, *args, **kwargs)
        self.outside.calls += 1
        place = {"clear_buffer": 0, "copy_buffer_to_buffer": 2, "resolve_query_set": 3}.get(name, 1)
        target = (
            args[place] if place < len(args) else kwargs.get("destination", kwargs.get("buffer"))
        )
        source = args[0] if args else kwargs.get("source", target)
        self.overwritten.add(_resource_of(target))
        self.outside.used.add(_resource_of(target))
        if name != "resolve_query_set":
            self.outside.used.add(_resource_of(source))

    def total(self, spans: list[Span]) -> Tally:
        """Once the frame is done, count its indirect draws and add up its passes."""
        total = Tally()
        total.add(self.outside)
        for span in spans:
            if span.tally:
                copy = self._arguments.pop(span.tally, None)
                words = span.queries.read(copy).view(np.uint32) if copy else np.zeros(0, np.uint32)
                _count_indirect(span.tally, words.astype(np.int64))
                total.add(span.tally)
        return total


def _resource_of(place: Any) -> Any:
    if isinstance(place, wgpu.GPUBuffer):
        return place
    return place["texture"] if "texture" in place else place["buffer"]


def _is_readable(draws: IndirectDraws) -> bool:
    buffers = filter(None, (draws.buffer, draws.count_buffer))
    return draws.count > 0 and all(each.usage & wgpu.BufferUsage.COPY_SRC for each in buffers)


def _ranges(indirect: list[IndirectDraws]) -> Iterator[tuple[Any, int, int]]:
    for draws in filter(_is_readable, indirect):
        yield draws.buffer, draws.offset, 4 * draws.words * draws.count
        if draws.count_buffer:
            yield draws.count_buffer, draws.count_offset, 4


def _count_indirect(tally: Tally, words: Any) -> None:
    for draws in tally.indirect:
        count: float = draws.count
        if _is_readable(draws) and len(words):
            arguments, words = np.split(words, [draws.words * draws.count])
            if draws.count_buffer:
                count, words = min(int(words[0]), draws.count), words[1:]
            vertices, instances = arguments.reshape(-1, draws.words)[: int(count), :2].T
            tally.triangles += triangles_of(draws.topology, vertices, instances).sum().item()
        elif draws.count:
            count, tally.triangles = math.nan if draws.count_buffer else count, math.nan
        tally.draws += count
        tally.indirect_draws += count
    tally.indirect = []
