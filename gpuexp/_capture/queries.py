"""Timestamps and read-backs on a device that belongs to another program."""

import heapq
from collections.abc import Sequence
from itertools import groupby
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from .._engine.gpu.compat import read_mapped, timestamp_period
from .._engine.gpu.timer import Times, times_of
from .._engine.gpu.waiting import interrupts_held, wait_until_idle
from .._engine.shaders.structs import round_up
from .hooks import unhooked
from .instrument import TIMESTAMPS
from .objects import NOTE

BEGIN, END = "beginning_of_pass_write_index", "end_of_pass_write_index"
_PAIRS_A_SET = 2048
_PAIR_BYTES = 16
_RESOLVE_ALIGNMENT = 256


class StampPair:
    """A begin and an end query, which are free again once this is dropped.

    It goes with its pass from the encoder to the command buffer. So a command buffer that is
    submitted in a later frame shares no query with that frame's own.
    """

    __slots__ = ("_free", "index", "query_set")

    def __init__(self, index: int, query_set: Any, free: list[int]) -> None:
        self.index, self.query_set, self._free = index, query_set, free

    def __del__(self) -> None:
        self._free.append(self.index)

    def writes(self, *ends: str) -> dict[str, Any]:
        first = 2 * (self.index % _PAIRS_A_SET)
        return {"query_set": self.query_set} | {end: first + (end == END) for end in ends}


class DeviceQueries:
    """gpuexp's queries and buffers on one device. All programs on it share them."""

    def __init__(self, device: Any) -> None:
        self.device, self.info = device, device.adapter.info
        self.is_software = self.info["adapter_type"] == "CPU"
        self.has_timestamps = TIMESTAMPS in device.features
        # Metal stamps only a pass that does some work, so an empty one marks no moment.
        self.has_markers = self.has_timestamps and self.info["backend_type"] != "Metal"
        self._sets: list[Any] = []
        self._free: list[int] = []  # a heap
        self._returned: list[int] = []
        self._last_ticks = np.zeros((0, 2), np.uint64)
        self._buffers: tuple[Any, Any] | None = None

    def take(self) -> StampPair:
        """The lowest free pair, so that a frame's pairs resolve in few runs."""
        while self._returned:
            heapq.heappush(self._free, self._returned.pop())
        if not self._free:
            first = len(self._sets) * _PAIRS_A_SET
            self._sets.append(
                self.device.create_query_set(type="timestamp", count=2 * _PAIRS_A_SET)
            )
            self._free = list(range(first, first + _PAIRS_A_SET))
            self._last_ticks = np.pad(self._last_ticks, ((0, _PAIRS_A_SET), (0, 0)))
        index = heapq.heappop(self._free)
        return StampPair(index, self._sets[index // _PAIRS_A_SET], self._returned)

    def wait(self) -> None:
        wait_until_idle(self.device, spins=not self.is_software)

    def times(self, pairs: Sequence[StampPair], wall_ms: float) -> Times:
        """Read pairs whose passes are done. A driver may wait for ever on one never submitted."""
        indices = np.array([pair.index for pair in pairs])
        ticks = np.empty((len(pairs), 2), np.uint64)
        order = np.argsort(indices)
        ticks[order] = self._resolve(indices[order].tolist())
        before = self._last_ticks[indices]
        self._last_ticks[indices] = ticks
        return times_of(ticks, before, timestamp_period(self.device), wall_ms)

    def new_buffer(self, size: int, usage: str) -> Any:
        buffer = unhooked("device.create_buffer")(self.device, size=size, usage=usage)
        setattr(buffer, NOTE, "gpuexp's own")
        return buffer

    @interrupts_held()
    def read(self, buffer: Any) -> NDArray[np.uint8]:
        """Return the contents of a buffer for mapping, once all submitted work is done."""
        self.wait()
        return read_mapped(self.device, buffer, lambda raw: np.frombuffer(raw, np.uint8).copy())

    def _resolve(self, indices: list[int]) -> NDArray[np.uint64]:
        runs, size = [], 0
        for _, run in groupby(
            enumerate(indices), lambda at: (at[1] - at[0], at[1] // _PAIRS_A_SET)
        ):
            members = [index for _, index in run]
            runs.append((members[0], len(members), size))
            size += round_up(len(members) * _PAIR_BYTES, _RESOLVE_ALIGNMENT)
        # An error can leave a buffer mapped, and a submit with it then aborts the process.
        buffers, self._buffers = self._buffers, None
        if buffers is None or buffers[0].size < size:
            resolved = self.new_buffer(size, "QUERY_RESOLVE|COPY_SRC")
            buffers = resolved, self.new_buffer(size, "MAP_READ|COPY_DST")
        resolved, mapped = buffers
        encoder = self.device.create_command_encoder()
        for first, count, offset in runs:
            which, place = divmod(first, _PAIRS_A_SET)
            encoder.resolve_query_set(self._sets[which], 2 * place, 2 * count, resolved, offset)
        encoder.copy_buffer_to_buffer(resolved, 0, mapped, 0, size)
        self.device.queue.submit([encoder.finish()])
        content = self.read(mapped)
        self._buffers = buffers
        parts = [content[offset : offset + count * _PAIR_BYTES] for _, count, offset in runs]
        return np.concatenate(parts).view(np.uint64).reshape(-1, 2)


_by_device = WeakValueDictionary[int, DeviceQueries]()


def queries_of(device: Any) -> DeviceQueries:
    """Return a device's queries, which last as long as anything holds them."""
    if (found := _by_device.get(device.uid)) is None:
        found = _by_device[device.uid] = DeviceQueries(device)
    return found
