"""A worker's measuring process, from inside."""

import contextlib
import gc
import os
import pickle
import queue
import sys
import threading
import traceback
import warnings
from time import monotonic
from typing import Any, NoReturn

from ..._errors import Error
from ..progress import Steps
from .gpu_lock import gpu_held, gpu_name
from .packing import pack, unpack
from .process import Order
from .work import Adapter, Outcome, Work, perform

_SIGN_OF_LIFE_SECONDS = 0.2  # At most so often, as each wakes the worker beside a trial.


def serve(channel: int) -> NoReturn:
    orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    server = _Server(channel)
    while True:
        server.answer(orders.get())


def _listen(orders: "queue.SimpleQueue[Order]") -> None:
    try:
        while True:
            orders.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # The worker is gone. This frees the GPU, even from an endless shader.


class _Server:
    def __init__(self, channel: int) -> None:
        self._channel = os.fdopen(channel, "wb")
        self._token: str | None = None
        self._work: Work | None = None
        self._last_sign = 0.0

    def answer(self, order: Order) -> None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                adapter = Adapter.here()
                outcome = self._outcome(order, adapter)
                outcome.adapter, outcome.gpu = adapter, gpu_name()
            except Exception as error:
                outcome = Outcome.of_error(error)
        outcome.warnings = [str(each.message) for each in caught]
        if outcome.error:
            outcome.error = _portable(outcome.error, outcome.failure)
        sys.stdout.flush()
        self._send((self._token, pack(outcome)))

    def _outcome(self, order: Order, adapter: Adapter) -> Outcome:
        if order.task is None:
            return Outcome()
        lacks_work = order.token != self._token and order.work is None
        if lacks_work or order.adapter not in (None, adapter):
            return Outcome(is_declined=True)
        with gpu_held(self._show_life):
            return perform(self._steps(order, order.task), self._show_life)

    def _steps(self, order: Order, task: bytes) -> Steps[Any]:
        if order.token != self._token:
            if self._work:
                self._work.close()
            self._work = self._token = None
            gc.unfreeze()
            gc.collect()
            sys.path += [each for each in order.paths if each not in sys.path]
            assert order.work
            self._work, self._token = unpack(order.work), order.token
            gc.freeze()  # So that each task's collection need not go through every module.
            yield 0, "Setting up"
        assert self._work
        return (yield from self._work.steps(unpack(task)))

    def _show_life(self) -> None:
        if monotonic() - self._last_sign >= _SIGN_OF_LIFE_SECONDS:
            self._last_sign = monotonic()
            self._send(())

    def _send(self, message: object) -> None:
        pickle.dump(message, self._channel)
        self._channel.flush()


def _portable(error: BaseException, explanation: str) -> BaseException:
    """A copy that the caller can unpickle, with the traceback as a note."""
    copy: BaseException = Error(explanation)
    with contextlib.suppress(Exception):
        copy = unpack(pack(error))
    if not isinstance(error, Error):  # Whose message says it all.
        frames = "".join(traceback.format_tb(error.__traceback__))
        copy.add_note(f"On the worker:\n{frames.rstrip()}")
    return copy
