"""Waits for the GPU without sleeping, or for only some of its work.

A thread that sleeps wakes late, and its next frame's time scatters. On a virtual machine, that can
be most of the noise in a short frame.
"""

import itertools
from time import perf_counter, sleep
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi, lib

from .interrupts import interrupts_held

_LONGEST_SECONDS = 1.0  # Beside so long a wait, the cost of waking is nothing.
_NAP_SECONDS = 1e-4

_numbers = itertools.count(1)
_unfinished: set[int] = set()


def _finish(_status: int, _message: Any, number: Any, _: Any) -> None:
    _unfinished.discard(int(ffi.cast("uintptr_t", number)))


# wgpu-py's own promise of this is kept by a second thread, which would take turns with this one.
_on_finished = ffi.callback("WGPUQueueWorkDoneCallback", _finish)


class Fence:
    """Marks the work that has been submitted so far."""

    def __init__(self, device: Any, *, spins: bool) -> None:
        self._device, self._spins, self._number = device, spins, next(_numbers)
        request = {
            "mode": lib.WGPUCallbackMode_AllowProcessEvents,
            "callback": _on_finished,
            "userdata1": ffi.cast("void *", self._number),
        }
        with interrupts_held():
            _unfinished.add(self._number)
            lib.wgpuQueueOnSubmittedWorkDone(device.queue._internal, request)

    def spin(self) -> None:
        """It gives up on very long work."""
        until = perf_counter() + _LONGEST_SECONDS
        with interrupts_held():
            while self._number in _unfinished and perf_counter() < until:
                self._device._poll()

    def wait(self) -> None:
        """Later work goes on. wgpu-py's blocking wait is for all of it, so this one naps."""
        with interrupts_held():
            if self._spins:
                self.spin()
            while self._number in _unfinished:
                self._device._poll()
                if self._number in _unfinished:
                    sleep(_NAP_SECONDS)


def spin_until_idle(device: Any) -> None:
    """It gives up on very long work, so a blocking wait must follow."""
    Fence(device, spins=True).spin()
