"""A worker's measuring process, from outside: started when needed, and ended if it hangs."""

import atexit
import contextlib
import json
import os
import pickle
import queue
import secrets
import signal
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass, field, replace
from typing import Any

from .work import Adapter, Outcome

START_SECONDS = 120.0  # At least, to import gpuexp and open the device.
_IDLE_SECONDS = 30.0  # It is kept this long, for its compiled shaders.

# Its standard output is the channel, so that is moved aside before anything can print.
_START = """import json, os, sys
channel = os.dup(1)
os.dup2(2, 1)
sys.path[:] = json.loads(sys.argv[1])
from gpuexp._measure.workers.serving import serve
serve(channel)"""


@dataclass(frozen=True)
class Order:
    """A task, pickled. With none, it only asks for the worker's adapter."""

    token: str
    work: bytes | None  # None if the worker should have it from an earlier order.
    task: bytes | None
    adapter: Adapter | None
    timeout: float
    paths: tuple[str, ...] = field(default_factory=lambda: _paths())  # Of the caller's modules.
    nonce: str = field(default_factory=secrets.token_hex)  # Dask would reuse an equal one's result.


def _paths() -> tuple[str, ...]:
    return tuple(os.path.abspath(each) for each in sys.path)  # noqa: PTH100 (links stay)


class _Process:
    def __init__(self) -> None:
        self.setting = _setting()
        self._token: str | None = None
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # In a session of its own, where Ctrl-C does not reach. It ends when its input is closed.
        self._child = subprocess.Popen(
            [sys.executable, "-c", _START, json.dumps(_paths())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._has_spoken = False
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def run(self, order: Order) -> Outcome | bytes:
        if order.token == self._token:
            order = replace(order, work=None)
        threading.Thread(target=self._send, args=(order,), daemon=True).start()
        which = f"the measuring process {self._child.pid} on {socket.gethostname()}"
        while True:
            seconds = order.timeout if self._has_spoken else max(order.timeout, START_SECONDS)
            try:
                message = self._messages.get(timeout=seconds)
            except queue.Empty:
                self.end()
                return Outcome(
                    failure=f"{which} hung: it made no progress for {seconds:g} s, and was ended"
                )
            self._has_spoken = True
            if message is None:
                self.end()
                return Outcome(failure=f"{which} died{_how(self._child.returncode)}")
            if message:  # An empty one is a sign of life.
                self._token, outcome = message
                return bytes(outcome)

    def end(self) -> None:
        self._child.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # A driver can hold it in the kernel.
            self._child.wait(10)
        with contextlib.suppress(OSError):
            assert self._child.stdin
            self._child.stdin.close()

    def _send(self, order: Order) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError, ValueError):  # The listener tells of its death.
            pickle.dump(order, self._child.stdin)
            self._child.stdin.flush()

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as channel, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._messages.put(pickle.load(channel))
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(1)  # For its own exit status.
        self._messages.put(None)


def _setting() -> object:
    return dict(os.environ), _paths(), os.path.realpath(os.curdir)


def _how(status: int | None) -> str:
    if status is None:
        return ""
    return f" ({signal.strsignal(-status)})" if status < 0 else f" (exit status {status})"


class _Keeper:
    """Holds this worker's one measuring process."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: _Process | None = None
        self._timer: threading.Timer | None = None

    def run(self, order: Order) -> Outcome | bytes:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._process and not (
                self._process.is_alive and self._process.setting == _setting()
            ):
                self.end()
            self._process = self._process or _Process()
            try:
                return self._process.run(order)
            except BaseException:  # Such as Ctrl-C, which reaches a pool's workers too.
                self.end()
                raise
            finally:
                self._timer = threading.Timer(_IDLE_SECONDS, self._end_if_idle)
                self._timer.daemon = True
                self._timer.start()

    def end(self) -> None:
        process, self._process = self._process, None
        if process:
            process.end()

    def _end_if_idle(self) -> None:
        with self._lock:
            if self._timer is threading.current_thread():
                self.end()


_keeper = _Keeper()
atexit.register(_keeper.end)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_keeper.forget)


def run_in_process(order: Order) -> Outcome | bytes:
    return _keeper.run(order)
