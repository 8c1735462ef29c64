"""Calls a frame's callbacks and conditions for one renderer, and keeps their state."""

from collections.abc import Collection
from time import perf_counter

import numpy as np

from ..._errors import ArgumentError, brief, check_count
from ..graph.context import FrameContext, Memory
from ..graph.frame import Frame
from ..graph.state import Owner
from ..ir.dynamic_buffers import CONDITIONS, FRAME, DynamicBuffer, DynamicBuffers, written_by_cpu
from ..ir.resources import Resource, TransientBuffer

Group = tuple[str, bool]


class CallbackRunner:
    """Its state describes what one executor holds, so a new executor needs a new runner.

    Attributes:
        buffers: What the last `run` gave the frame.
        ms: How long that took.
    """

    def __init__(self) -> None:
        self.buffers: dict[str, DynamicBuffer] = {}
        self.ms = 0.0
        self._memories: dict[Group, Memory] = {}
        self._roles: list[object] = []
        self._is_submitted = False

    def run(
        self, frame: Frame, others: DynamicBuffers, time: float, held: Collection[Owner]
    ) -> DynamicBuffers:
        """Add what the callbacks write to the `others`. Call `submitted` once the frame is."""
        if not frame.callbacks:
            self.buffers, self.ms, self._roles = {}, 0.0, []
            return others
        began, was_submitted, self._is_submitted = perf_counter(), self._is_submitted, False
        # One plan can serve other techniques, whose callbacks must not meet this state.
        roles: list[object] = [
            (each.group, each.writes, getattr(each.function, "__qualname__", type(each.function)))
            for each in frame.callbacks
        ]
        if not was_submitted or roles != self._roles:
            self._memories, self._roles = _fresh_memories(frame), roles
        memories, contexts = dict(self._memories), {}
        infos = {(each.author, False): each.feed for each in frame.held}
        for group in {(each.author, False) for each in held} & memories.keys():
            memories[group] = memories[group].fork()
        answers = np.zeros(len(frame.callbacks), np.int64)
        self.buffers = {CONDITIONS: DynamicBuffer(answers)} | {
            written_by_cpu(name): buffer
            for memory in memories.values()
            for name, buffer in memory.buffers.items()
        }
        together = {**others, **self.buffers}
        for group, memory in memories.items():
            info = others[infos.get(group, FRAME)].array[0]
            contexts[group] = FrameContext(memory, info, time, together, frame.meshes, frame.tasks)
            memory.is_first = False
        for row, each in sorted(enumerate(frame.callbacks), key=lambda x: x[1].is_condition):
            result = each.function(contexts[each.group])
            if each.is_count:
                answers[row] = check_count("what instances= returns", result, 0, 2**32 - 1)
            elif each.is_condition:
                answers[row] = _checked_flag(result, each.author)
        self.ms = (perf_counter() - began) * 1000
        return together

    def submitted(self) -> None:
        self._is_submitted = True


def _fresh_memories(frame: Frame) -> dict[Group, Memory]:
    buffers: dict[Group, dict[str, DynamicBuffer]] = {}
    for each in frame.callbacks:
        own = {name: _initial(frame.declared[name]) for name in each.writes}
        buffers.setdefault(each.group, {}).update(own)
    return {group: Memory(own) for group, own in buffers.items()}


def _initial(buffer: Resource) -> DynamicBuffer:
    assert isinstance(buffer, TransientBuffer)
    data = buffer.start.data
    return DynamicBuffer(data[0].array.copy() if data else np.zeros(buffer.shape, buffer.dtype))


def _checked_flag(result: object, author: str) -> bool:
    if not isinstance(result, int | np.integer | np.bool_):
        raise ArgumentError(
            f"a condition of {author} must return True or False; it returned {brief(result)}"
        )
    return bool(result)
