"""The function that an executor is given, and the watch that it keeps for a hang.

A worker in another process hands the task on to a measuring process of its own. That one can be
ended without harm to the executor, and never holds a GPU device that was opened before a fork.
"""

import gc
import secrets
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any

from ..._errors import Error
from .gpu_lock import gpu_held, gpu_name
from .packing import pack
from .process import Order, run_in_process
from .work import Adapter, Outcome, Work, perform

_TURN = threading.Lock()  # The threads of a process share its device, and perhaps a scene.


class Parcel:
    """Work, which is pickled once at most."""

    def __init__(self, work: Work) -> None:
        self.work, self.token = work, secrets.token_hex(8)

    @cached_property
    def packed(self) -> bytes:
        return pack(self.work)


@dataclass(frozen=True)
class Job:
    """Pickling makes an `Order` of it, so a worker knows whether it is the caller's own thread."""

    parcel: Parcel
    task: Any
    adapter: Adapter | None  # The one that it must run on.
    timeout: float
    dropped: threading.Event

    def order(self, *, with_work: bool = True) -> Order:
        work = self.parcel.packed if with_work else None
        return Order(self.parcel.token, work, pack(self.task), self.adapter, self.timeout)

    def __reduce__(self) -> Any:
        return _same, (self.order(),)


def _same(order: Order) -> Order:
    return order


def run(job: Job | Order) -> Outcome | bytes:
    """Another process gives its outcome pickled."""
    return _run_in_thread(job) if isinstance(job, Job) else run_in_process(job)


class _DroppedError(Error):
    """Nobody waits for the task any more."""


def _run_in_thread(job: Job) -> Outcome:
    def check() -> None:
        if job.dropped.is_set():
            raise _DroppedError

    try:
        with _TURN, gpu_held(check):
            outcome = _watched(job, check)
            outcome.adapter, outcome.gpu = Adapter.here(), gpu_name()
    except Exception as error:
        outcome = Outcome.of_error(error)
    outcome.is_in_process = True
    return outcome


def _watched(job: Job, check: Callable[[], None]) -> Outcome:
    """On a thread of its own, which is left behind if it hangs, since no thread can be ended."""
    outcomes: list[Outcome] = []
    last_step, collects = monotonic(), gc.isenabled()

    def after_each() -> None:
        nonlocal last_step
        last_step = monotonic()
        check()

    def measure() -> None:
        outcomes.append(perform(job.parcel.work.steps(job.task), after_each))

    thread = threading.Thread(target=measure, name="gpuexp measurement", daemon=True)
    thread.start()
    while not outcomes and (left := last_step + job.timeout - monotonic()) > 0:
        thread.join(left)
    if outcomes:
        return outcomes[0]
    job.dropped.set()
    if collects:
        gc.enable()  # A trial pauses it.
    frame = sys._current_frames().get(thread.ident or 0)
    modules = [each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame)]
    return Outcome(
        blocks_device=bool(frame)
        and any(name.startswith("gpuexp._engine.gpu.") for name in modules),
        failure=f"a thread on {socket.gethostname()} hung: it made no progress for "
        f"{job.timeout:g} s. It cannot be ended, and may disturb later times",
    )
