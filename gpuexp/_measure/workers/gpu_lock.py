"""Lets one measurement at a time use a GPU, among all the workers of a machine."""

import contextlib
import hashlib
import socket
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from ..._data.files import check_writable
from ..._engine.gpu.device import adapter_info

CPU = "the CPU"

_WAIT_SECONDS = 0.25


def gpu_name() -> str:
    """Without its driver, since two drivers of one card share it, as software ones do the CPU."""
    info = adapter_info()
    return f"{CPU if info.software else info.name} of {socket.gethostname()}"


@contextlib.contextmanager
def gpu_held(while_waiting: Callable[[], object]) -> Iterator[None]:
    """The system frees a file's lock however its process ends."""
    import filelock

    name = hashlib.sha256(gpu_name().encode()).hexdigest()[:16]
    # On Windows, a folder that refuses the file would pass for a lock that is never freed.
    path = Path(tempfile.gettempdir()) / f"gpuexp-{name}.lock"
    check_writable(path)
    lock = filelock.FileLock(path, mode=0o666)
    while not lock.is_locked:
        while_waiting()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(_WAIT_SECONDS)
    try:
        yield
    finally:
        lock.release()
