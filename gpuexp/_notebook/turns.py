"""Makes all of a viewport's work take turns with the notebook's cells.

JupyterLab delivers widget messages on a thread of their own, even while a cell runs. Nothing is
done there: it is handed to the loop that runs cells, so a viewport cannot draw, or touch its scene,
in the middle of a cell's measurement.
"""

import asyncio
import threading
from collections.abc import Callable

Action = Callable[[], object]
# Has an action done in the viewport's turn, and then draws. The flag says that more will follow.
Change = Callable[[Action, bool], None]


class Turns:
    """With no running loop, as in a script, actions run at once and timers never fire."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._thread = threading.get_ident()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._closed = False
        try:
            self._loop: asyncio.AbstractEventLoop | None = asyncio.get_running_loop()
        except RuntimeError:
            self._loop = None

    @property
    def mine(self) -> bool:
        return threading.get_ident() == self._thread

    def post(self, action: Action) -> None:
        """From any thread."""
        if self.mine:
            self._run(action)
        elif self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._run, action)

    def after(self, name: str, seconds: float, action: Action) -> None:
        """Replaces the timer of that name."""

        def fire() -> None:
            del self._timers[name]
            self._run(action)

        self.cancel(name)
        if self._loop and not self._closed and not self._loop.is_closed():
            self._timers[name] = self._loop.call_later(seconds, fire)

    def waiting(self, name: str) -> bool:
        return name in self._timers

    def cancel(self, *names: str) -> None:
        for name in names:
            if timer := self._timers.pop(name, None):
                timer.cancel()

    def close(self) -> None:
        self._closed = True
        self.cancel(*self._timers)

    def _run(self, action: Action) -> None:
        try:
            if not self._closed:
                action()
        except Exception as error:  # a callback has no cell in which to raise
            self._on_error(error)
