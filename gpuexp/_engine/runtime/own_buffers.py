"""The dynamic buffers that belong to one renderer, and not to the scene that arms share.

They hold WGSL's `frame`, the jittered view, parameters, and what callbacks and conditions give.
"""

from collections.abc import Collection, Iterable
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError, brief, check_count
from ..graph.context import FrameContext, Memory
from ..graph.frame import Frame
from ..graph.frame_data import Owner
from ..graph.sampling import FRAMES_A_SECOND, Sampling
from ..ir.dynamic_buffers import (
    CONDITIONS,
    FRAME,
    MAIN_VIEW,
    DynamicBuffer,
    DynamicBuffers,
    written_by_cpu,
)
from ..ir.resources import Resource, TransientBuffer
from ..shaderlib.layouts import FRAME_INFO

_TIME_SLACK = 1e-3  # of a frame
_PLAIN = Sampling()
_GOLDEN = 0.6180339887498949


class OwnBuffers:
    def __init__(self) -> None:
        self.dynamic_buffers: dict[str, DynamicBuffer] = {}
        self._draws = 0
        self._started: set[str] = set()  # owners whose state holds what a frame left in it
        self._last: tuple[float, NDArray[Any] | None] | None = None  # its time, and its view

    def beside(
        self,
        scenes: DynamicBuffers,
        frame: Frame,
        time: float,
        repeat: int,
        *,
        has_previous: bool,
        held: Collection[Owner],
    ) -> DynamicBuffers:
        """Add the frame's own facts, view and parameters to the scene's dynamic buffers."""
        sampling = frame.sampling

        def index(history: int) -> int:
            # With a history, the picture must not depend on how many frames have been drawn.
            return round(time * FRAMES_A_SECOND) if history else self._draws

        phase = (index(frame.history) * sampling.repeats + repeat) % len(sampling.jitter)

        def info(history: int, is_started: bool) -> NDArray[Any]:
            jitter = sampling.jitter[phase]
            facts = frame.size, time, index(history) % 2**32, is_started, repeat, jitter
            return np.array([facts], FRAME_INFO.dtype)

        contents = {FRAME: info(frame.history, has_previous)}
        for owner in frame.held:
            contents[owner.dynamic] = info(owner.history, owner.author in self._started)
        self._started |= {each.author for each in frame.owners.values()} - {
            each.author for each in held
        }
        if sampling != _PLAIN:
            contents[MAIN_VIEW] = _sampled(scenes[MAIN_VIEW].array, frame, phase)
        for name, parameter in frame.parameters.items():
            contents[name] = np.frombuffer(parameter.at(time), np.uint8)[None]
        self.dynamic_buffers = {
            name: self._holding(name, content) for name, content in contents.items()
        }
        return {**scenes, **self.dynamic_buffers}

    def restart(self, owners: Iterable[Owner]) -> None:
        """Tell these owners' passes, in their next frame, that they have no previous one."""
        self._started -= {each.author for each in owners}

    def count_draw(
        self, scenes: DynamicBuffers, time: float, frame: Frame, *, is_warm_up: bool
    ) -> None:
        view = scenes.get(MAIN_VIEW) if frame.history else None
        self._draws += not is_warm_up
        self._last = time, view.array[0].copy() if view else None

    def skip_draw(self) -> None:
        self._draws += 1

    def follows_on(self, scenes: DynamicBuffers, time: float, *, motion: bool) -> bool:
        """Whether the last draw was of the moment, and from the camera, that motion starts at."""
        if not self._last or abs((time - self._last[0]) * FRAMES_A_SECOND - 1) > _TIME_SLACK:
            return False
        last, view = self._last[1], scenes.get(MAIN_VIEW)
        if last is None or not view or not motion:
            return True
        now, camera = view.array[0], last["clip_from_relative"].astype(float)
        camera[3] += (now["origin"] - last["origin"]) @ camera[:3]
        before, slack = now["previous_clip_from_relative"], 1e-5 * np.abs(camera).max()
        return np.allclose(before, camera, rtol=1e-4, atol=slack)

    def _holding(self, name: str, content: NDArray[Any]) -> DynamicBuffer:
        dynamic = self.dynamic_buffers.get(name)
        if dynamic is None or dynamic.array.nbytes != content.nbytes:
            dynamic = DynamicBuffer(np.zeros_like(content))
        dynamic.assign(content.tobytes())
        return dynamic


def _sampled(view: NDArray[Any], frame: Frame, phase: int) -> NDArray[Any]:
    """The last frame's camera gets this one's jitter, so that none of it shows as motion."""
    shift = np.eye(4)  # for matrices that are stored by columns
    shift[3, :2] = np.multiply(frame.sampling.jitter[phase], (-2, 2)) / frame.size
    own = view.copy()
    for space in ("world", "relative"):
        for name in (f"clip_from_{space}", f"previous_clip_from_{space}"):
            own[name] = view[name] @ shift
    own["view_from_clip"] = (2 * np.eye(4) - shift) @ view["view_from_clip"]
    own["size"], own["mip_bias"] = frame.size, frame.sampling.mip_bias
    own["dither"] = phase * _GOLDEN % 1
    return own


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
        infos = {(each.author, False): each.dynamic for each in frame.held}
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
