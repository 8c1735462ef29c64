"""Waits for the GPU: by spinning, for only some of its work, or until Ctrl-C.

A thread that sleeps wakes late, and its next frame's time scatters. On a virtual machine, that can
be most of the noise in a short frame.

wgpu's callbacks and finalisers swallow a `KeyboardInterrupt`. That loses the interrupt, and leaves
whoever waits for the callback waiting for ever, so Ctrl-C is held back inside wgpu.

Nothing in WebGPU stops a shader that is running. A wait for one that never ends can only be given
up, and the device is then of no use until the work ends or the driver resets it.
"""

import _signal  # type: ignore[import-not-found]
import ctypes
import itertools
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial
from queue import SimpleQueue
from time import perf_counter, sleep
from types import FrameType
from typing import Any

from .compat import poll, poll_until_idle, work_done_notifier

STILL_RUNNING = (
    "the GPU is still running work that Ctrl-C could not stop. If it is only slow, try again once "
    "it has ended. If a loop in your WGSL never ends, fix that, and restart Python or the "
    "notebook's kernel to free the GPU"
)

_LONGEST_SECONDS = 1.0  # Beside so long a wait, the cost of waking is nothing.
_NAP_SECONDS = 1e-4
_LOOK_SECONDS = 0.05  # between two looks for a Ctrl-C
_GRACE_SECONDS = 2.0  # in which the work may still end after one

_abandoned: list[Future[None]] = []  # waits that Ctrl-C gave up
_numbers = itertools.count(1)
_unfinished: set[int] = set()
_held: list[FrameType | None] = []  # interrupts that have yet to take effect
_notify_when_done = work_done_notifier(_unfinished.discard)


def _hold(_: int, frame: FrameType | None) -> None:
    _held.append(frame)


def is_interrupt_held() -> bool:
    """Whether a Ctrl-C is waiting for this thread to leave `interrupts_held`."""
    return bool(_held) and threading.current_thread() is threading.main_thread()


def drop_held_interrupt() -> None:
    """Forget the Ctrl-C that is waiting, for a caller that raises its own."""
    _held.clear()


@contextmanager
def interrupts_held() -> Iterator[None]:
    """An interrupt takes effect when the outermost such block ends."""
    # `signal` wraps these to make an enum of each handler, by an exception that takes 10 µs.
    handler = _signal.getsignal(_signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or handler is _hold or not callable(handler):
        yield
        return
    _held.clear()
    _signal.signal(_signal.SIGINT, _hold)
    try:
        yield
    finally:
        _signal.signal(_signal.SIGINT, handler)
        if _held:
            frame = _held.pop()
            _held.clear()
            handler(signal.SIGINT, frame)


class Fence:
    """Marks the work that has been submitted so far."""

    def __init__(self, device: Any, *, spins: bool) -> None:
        self._device, self._spins, self._number = device, spins, next(_numbers)
        with interrupts_held():
            _unfinished.add(self._number)
            _notify_when_done(device, self._number)

    def spin(self) -> bool:
        """Return whether the work is done. It gives up on very long work."""
        until = perf_counter() + _LONGEST_SECONDS
        with interrupts_held():
            while self._number in _unfinished and perf_counter() < until:
                poll(self._device)
        return self._number not in _unfinished

    def wait(self) -> None:
        """Later work goes on. wgpu-py's blocking wait is for all of it, so this one naps."""
        with interrupts_held():
            if self._spins:
                self.spin()
            while self._number in _unfinished:
                if is_interrupt_held():
                    _sleep_until_idle(self._device)
                poll(self._device)
                if self._number in _unfinished:
                    sleep(_NAP_SECONDS)


def wait_until_idle(device: Any, *, spins: bool) -> None:
    """Wait for all submitted work. Work that has been abandoned is not waited for again."""
    if has_abandoned_work():
        return
    with interrupts_held():
        # A canvas may close its renderer as Python exits, when no other thread runs any more.
        if sys.is_finalizing() or (spins and Fence(device, spins=True).spin()):
            poll_until_idle(device)
        else:
            _sleep_until_idle(device)


def has_abandoned_work() -> bool:
    """Whether the GPU is still running work for which Ctrl-C ended the wait."""
    if _abandoned and _abandoned[0].done():
        _abandoned.clear()
    return bool(_abandoned)


def _sleep_until_idle(device: Any) -> None:
    """Wait through another thread, as Python handles no signal inside wgpu's own wait."""
    idle = Future[None]()
    _waiter().put((partial(poll_until_idle, device), idle))
    looks_left = round(_GRACE_SECONDS / _LOOK_SECONDS)
    while looks_left:
        try:
            return idle.result(_LOOK_SECONDS)
        except TimeoutError:
            looks_left -= is_interrupt_held()
    _abandoned.append(idle)
    # Releasing a device waits for its work, so Python could not exit if this one were ever freed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(device))
    drop_held_interrupt()
    raise KeyboardInterrupt(STILL_RUNNING)


@cache
def _waiter() -> SimpleQueue[tuple[Callable[[], None], Future[None]]]:
    """Start the thread that waits. It is a daemon, as Python would join a pool's at exit."""
    waits = SimpleQueue[tuple[Callable[[], None], Future[None]]]()

    def serve_one(wait: Callable[[], None], idle: Future[None]) -> None:
        try:
            wait()
        except Exception as error:
            idle.set_exception(error)
        else:
            idle.set_result(None)

    def serve() -> None:
        while True:
            serve_one(*waits.get())

    threading.Thread(target=serve, name="gpuexp-wait", daemon=True).start()
    return waits


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_waiter.cache_clear)
