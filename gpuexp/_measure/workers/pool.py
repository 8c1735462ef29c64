"""Hands tasks to an executor, and takes back an outcome for each, whatever becomes of a worker."""

import threading
from abc import ABC, abstractmethod
from concurrent import futures
from dataclasses import dataclass, field
from typing import Any, Self

from ..._errors import ArgumentError, Error
from .. import provenance
from .job import Job, Parcel, run
from .packing import unpack
from .work import Adapter, Outcome, Work

WAIT_SECONDS = 0.25  # The longest that `collect` takes, with nothing to give.
_MAX_REFUSALS = 200  # Of one task, by workers with other adapters.


@dataclass(eq=False)
class Ticket:
    task: Any
    adapter: Adapter | None
    refusals: int = 0
    dropped: threading.Event = field(default_factory=threading.Event)


class Pool(ABC):
    """`notes` tell of workers that were lost, or that cannot measure."""

    def __init__(self, work: Work, timeout: float) -> None:
        self._parcel, self._timeout = Parcel(work), timeout
        self._queued: list[Ticket] = []
        self.notes: list[str] = []
        self.is_device_blocked = False  # The caller's own.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.drop_all()

    @abstractmethod
    def adapters(self) -> list[Adapter]:
        """Those that are known in advance, hardware first, and then by their number of GPUs."""

    @abstractmethod
    def has_room(self, adapter: Adapter | None) -> bool:
        """Whether another task would start at once."""

    def submit(self, task: Any, adapter: Adapter | None = None) -> None:
        self._queued.append(Ticket(task, adapter))

    @abstractmethod
    def collect(self) -> list[tuple[Any, Outcome]]:
        """The tasks that have ended. It also starts those that wait."""

    @abstractmethod
    def drop_all(self) -> None:
        """No task that was submitted so far will be collected."""

    def _job(self, ticket: Ticket) -> Job:
        return Job(self._parcel, ticket.task, ticket.adapter, self._timeout, ticket.dropped)

    def _note(self, text: str) -> None:
        self.notes.append(provenance.as_line(text))


def unpacked(result: Outcome | bytes) -> Outcome:
    return result if isinstance(result, Outcome) else unpack(result)


class FuturesPool(Pool):
    """Its workers have no names, so it learns how many GPUs there are from what comes back."""

    def __init__(self, executor: futures.Executor, work: Work, timeout: float) -> None:
        super().__init__(work, timeout)
        self._executor: futures.Executor | None = executor
        self._running: dict[futures.Future[Any], Ticket] = {}
        self._gpus: set[str] = set()
        self._width = 1
        self._is_in_process = False

    def adapters(self) -> list[Adapter]:
        return []

    def has_room(self, adapter: Adapter | None) -> bool:
        return len(self._queued) + len(self._running) < self._width

    def collect(self) -> list[tuple[Any, Outcome]]:
        while self._queued and len(self._running) < self._width:
            self._running[self._start(self._queued[0])] = self._queued[0]
            del self._queued[0]
        done, _ = futures.wait(self._running, WAIT_SECONDS, futures.FIRST_COMPLETED)
        ended = []
        for future in done:
            ticket = self._running.pop(future)
            if outcome := self._outcome(future, ticket):
                ended.append((ticket.task, outcome))
            else:
                self._queued.insert(0, ticket)
        return ended

    def drop_all(self) -> None:
        running, self._running, self._queued = self._running, {}, []
        for future, ticket in running.items():
            ticket.dropped.set()
            future.cancel()
        if self._is_in_process or isinstance(self._executor, futures.ThreadPoolExecutor):
            futures.wait(running, self._timeout)  # The caller may go on to use the device.

    def _start(self, ticket: Ticket) -> "futures.Future[Any]":
        job = self._job(ticket)
        if self._executor:
            try:
                return self._executor.submit(run, job)
            except futures.BrokenExecutor as error:
                self._give_up_executor(error)
            except RuntimeError as error:
                raise Error(f"the executor takes no work: {error}") from error
        future: futures.Future[Any] = futures.Future()
        future.set_running_or_notify_cancel()
        order = job.order()

        def stand_in() -> None:
            try:
                future.set_result(run(order))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=stand_in, daemon=True).start()
        return future

    def _outcome(self, future: "futures.Future[Any]", ticket: Ticket) -> Outcome | None:
        """None if the task must be sent again."""
        try:
            outcome = unpacked(future.result())
        except futures.BrokenExecutor as error:
            self._give_up_executor(error)
            return None
        except ArgumentError:  # It cannot be pickled.
            raise
        except Exception as error:
            return Outcome(failure=f"its worker was lost: {type(error).__name__}: {error}")
        self._is_in_process = outcome.is_in_process
        if outcome.blocks_device:
            self._executor, self.is_device_blocked = None, True
            self._note("This process's GPU device is stuck, so the rest was measured in a new one.")
        if outcome.gpu and self._executor and not outcome.is_in_process:
            self._gpus.add(outcome.gpu)
            self._width = len(self._gpus) + 1  # One more, to find any other.
        if not outcome.is_declined:
            return outcome
        ticket.refusals += 1
        if ticket.refusals < _MAX_REFUSALS:
            return None
        return Outcome(failure=f"no worker with {ticket.adapter} is left", is_stranded=True)

    def _give_up_executor(self, error: BaseException) -> None:
        """A pool of processes is of no use once one has died."""
        if self._executor:
            self._note(
                f"A worker died, and its executor takes no more work ({type(error).__name__}). "
                "The rest was measured in a new process on this machine."
            )
        self._executor, self._width = None, 1
