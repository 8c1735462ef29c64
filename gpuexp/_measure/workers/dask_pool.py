"""The workers of a Dask cluster, with one task on each GPU.

Each task is pinned to its worker. Left to itself, Dask would hand the task of a worker that died to
three more.
"""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from time import monotonic, sleep
from typing import Any

from ..._errors import Error
from .gpu_lock import CPU
from .job import run
from .pool import WAIT_SECONDS, Pool, Ticket, unpacked
from .process import START_SECONDS, Order
from .work import Adapter, Outcome, Work

_POLL_SECONDS = 0.02
_HEARTBEAT_SECONDS = 6  # In a large cluster, a worker is heard from every five.


@dataclass(eq=False)
class _Worker:
    address: str
    future: Any = None  # Of its task or, at first, of the question for its adapter.
    ticket: Ticket | None = None
    adapter: Adapter | None = None  # None while it can take no task.
    gpu: str = ""
    has_work: bool = False
    is_silent: bool = False
    is_busy: bool = False  # With someone else's work, behind which a task would wait.
    heartbeat: float = 0.0  # By the scheduler's clock.
    heard_at: float = field(default_factory=monotonic)

    @property
    def is_being_asked(self) -> bool:
        return bool(self.future and not self.ticket)


class DaskPool(Pool):
    def __init__(self, client: Any, work: Work, timeout: float, *, every_adapter: bool) -> None:
        super().__init__(work, timeout)
        self._client, self._needs_all = client, every_adapter
        self._workers: dict[str, _Worker] = {}
        self._ended: list[tuple[Any, Outcome]] = []
        self._looked_at = 0.0
        self._began = monotonic()
        self._available_at: dict[Adapter | None, float] = {}
        _ = self._parcel.packed  # What cannot be sent is refused before any waiting.

    def adapters(self) -> list[Adapter]:
        """Wait for a first worker to join, and for the answer of each that is not busy."""
        self._poll()
        while self._awaits_an_answer():
            sleep(_POLL_SECONDS)
            self._poll()
        for worker in self._workers.values():
            if self._needs_all and worker.is_being_asked:
                self._note(
                    f"The worker {worker.address} was busy for {self._timeout:g} s, so its adapter "
                    "is not known, and may be left out."
                )
        gpus = {(each.adapter, each.gpu) for each in self._workers.values() if each.adapter}
        if not gpus:
            why = " ".join(self.notes) or f"None has joined in {self._timeout:g} s."
            raise Error(f"the Dask cluster has no worker that can measure. {why}")
        counts = Counter(adapter for adapter, _ in sorted(gpus))
        software = {adapter for adapter, gpu in gpus if gpu.startswith(CPU)}
        return sorted(counts, key=lambda adapter: (adapter in software, -counts[adapter]))

    def has_room(self, adapter: Adapter | None) -> bool:
        suited = self._suited(adapter)
        tickets = [*self._queued, *(each.ticket for each in suited if each.ticket)]
        waiting = sum(each.adapter == adapter for each in tickets)
        return waiting < max(len({each.gpu for each in suited}), 1)

    def collect(self) -> list[tuple[Any, Outcome]]:
        until = monotonic() + WAIT_SECONDS
        while not self._ended and monotonic() < until:
            self._dispatch()
            sleep(_POLL_SECONDS)
            self._poll()
        ended, self._ended = self._ended, []
        return ended

    def drop_all(self) -> None:
        self._queued, self._ended = [], []
        for worker in self._workers.values():
            if worker.ticket:
                worker.future.release()
                worker.future = worker.ticket = None

    def _awaits_an_answer(self) -> bool:
        asked = [each for each in self._workers.values() if each.is_being_asked]
        is_early = monotonic() - self._began <= self._timeout
        if not self._suited(None):
            return bool(asked) or (is_early and not self._workers)
        return any(not each.is_busy or (self._needs_all and is_early) for each in asked)

    def _suited(self, adapter: Adapter | None) -> list[_Worker]:
        ready = (each for each in self._workers.values() if each.adapter)
        return [each for each in ready if adapter in (None, each.adapter)]

    def _dispatch(self) -> None:
        """A GPU's first idle worker takes all its tasks, as it has the shaders compiled."""
        busy = {each.gpu for each in self._workers.values() if each.ticket}
        is_asking = any(each.is_being_asked for each in self._workers.values())
        suited = {adapter: self._suited(adapter) for adapter in {t.adapter for t in self._queued}}
        for ticket in list(self._queued):
            if free := [each for each in suited[ticket.adapter] if each.gpu not in busy]:
                self._look_for_other_work()
                worker = min(free, key=lambda each: each.is_busy)
                if worker.is_busy and not all(each.is_busy for each in suited[ticket.adapter]):
                    continue  # Another will be free once it has finished a task of ours.
                self._send(worker, self._job(ticket).order(with_work=not worker.has_work))
                worker.ticket, worker.has_work = ticket, True
                busy.add(worker.gpu)
            elif suited[ticket.adapter] or is_asking or not self._has_waited_for(ticket.adapter):
                continue
            else:
                whose = f" with {ticket.adapter}" if ticket.adapter else ""
                outcome = Outcome(failure=f"no worker{whose} is left", is_stranded=True)
                self._ended.append((ticket.task, outcome))
            self._queued.remove(ticket)

    def _has_waited_for(self, adapter: Adapter | None) -> bool:
        """Long enough for a nanny to have restarted its worker."""
        return monotonic() - self._available_at.get(adapter, self._began) > self._timeout

    def _send(self, worker: _Worker, order: Order) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # Once, and it has to go.
            worker.future = self._client.submit(
                run, order, workers=[worker.address], allow_other_workers=False, pure=False
            )

    def _poll(self) -> None:
        for worker in list(self._workers.values()):
            if worker.future and worker.future.done():
                self._receive(worker)
        if monotonic() - self._looked_at >= WAIT_SECONDS:
            self._look_at_cluster()

    def _receive(self, worker: _Worker) -> None:
        try:
            outcome = unpacked(worker.future.result(self._timeout))
        except Exception as error:
            self._lose(worker, f"failed ({type(error).__name__}: {error})")
            return
        ticket, worker.future, worker.ticket = worker.ticket, None, None
        if outcome.adapter:
            worker.adapter, worker.gpu = outcome.adapter, outcome.gpu
        if ticket is None and outcome.failure:
            self._note(f"The worker {worker.address} cannot measure: {outcome.failure}.")
        elif ticket and outcome.is_declined:  # Its measuring process is a new one.
            worker.has_work = False
            self._queued.insert(0, ticket)
        elif ticket:
            self._ended.append((ticket.task, outcome))

    def _look_at_cluster(self) -> None:
        listed = self._client.scheduler_info(n_workers=-1)["workers"]
        self._looked_at = now = monotonic()
        for address in sorted(listed.keys() - self._workers.keys()):
            self._workers[address] = worker = _Worker(address)
            self._send(worker, Order(self._parcel.token, None, None, None, self._timeout))
        for address, worker in list(self._workers.items()):
            patience = max(self._timeout, _HEARTBEAT_SECONDS if worker.adapter else START_SECONDS)
            if address not in listed:
                self._lose(worker, "died, or left the cluster")
                del self._workers[address]
            elif listed[address]["last_seen"] != worker.heartbeat:
                worker.heartbeat, worker.heard_at = listed[address]["last_seen"], now
                if worker.is_silent:  # It is back, and is taken for a new one.
                    del self._workers[address]
            elif now - worker.heard_at > patience:
                self._lose(worker, f"hung: it was not heard from for {patience:g} s")
                worker.is_silent = True
            if worker.adapter:
                self._available_at[None] = self._available_at[worker.adapter] = now
        if any(each.is_being_asked for each in self._workers.values()):
            self._look_for_other_work()

    def _look_for_other_work(self) -> None:
        """A worker is busy if others' tasks fill its threads, or keep it from being heard."""
        threads, now = self._client.nthreads(), monotonic()
        for address, keys in self._client.processing().items():
            if worker := self._workers.get(address):
                others = set(keys) - {worker.future and worker.future.key}
                is_quiet = now - worker.heard_at > _HEARTBEAT_SECONDS
                worker.is_busy = is_quiet or len(others) >= threads.get(address, 1)

    def _lose(self, worker: _Worker, how: str) -> None:
        if worker.ticket:
            outcome = Outcome(failure=f"the worker {worker.address} {how}")
            self._ended.append((worker.ticket.task, outcome))
        elif worker.adapter or worker.future:
            self._note(f"The worker {worker.address} {how}. It had no task.")
        if worker.future:
            worker.future.release()
        worker.future = worker.ticket = worker.adapter = None
