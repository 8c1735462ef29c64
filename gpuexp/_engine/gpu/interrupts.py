"""Keeps Ctrl-C out of wgpu.

Its callbacks and finalisers swallow a `KeyboardInterrupt`. That loses the interrupt, and leaves
whoever waits for the callback waiting for ever.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_held: list[FrameType | None] = []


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
    handler = signal.getsignal(signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or handler is _hold or not callable(handler):
        yield
        return
    _held.clear()
    signal.signal(signal.SIGINT, _hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if _held:
            frame = _held.pop()
            _held.clear()
            handler(signal.SIGINT, frame)
