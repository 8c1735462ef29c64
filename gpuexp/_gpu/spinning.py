"""Waits for the GPU without sleeping.

A thread that sleeps wakes late, and its next frame's time scatters. On a virtual machine, that can
be most of the noise in a short frame.
"""

import itertools
from time import perf_counter
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi, lib

from .interrupts import interrupts_held

_LONGEST_SECONDS = 1.0  # Beside so long a wait, the cost of waking is nothing.

_tickets = itertools.count(1)
_unfinished: set[int] = set()


def _finish(_status: int, _message: Any, ticket: Any, _: Any) -> None:
    _unfinished.discard(int(ffi.cast("uintptr_t", ticket)))


# wgpu-py's own promise of this is kept by a second thread, which would take turns with this one.
_on_finished = ffi.callback("WGPUQueueWorkDoneCallback", _finish)


def spin_until_idle(device: Any) -> None:
    """It gives up on very long work, so a blocking wait must follow."""
    ticket, until = next(_tickets), perf_counter() + _LONGEST_SECONDS
    request = {
        "mode": lib.WGPUCallbackMode_AllowProcessEvents,
        "callback": _on_finished,
        "userdata1": ffi.cast("void *", ticket),
    }
    with interrupts_held():
        _unfinished.add(ticket)
        lib.wgpuQueueOnSubmittedWorkDone(device.queue._internal, request)
        while ticket in _unfinished and perf_counter() < until:
            device._poll()
