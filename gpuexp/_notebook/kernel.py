"""The notebook's kernel: what the viewport knows of it, and how it takes turns with its cells.

JupyterLab delivers widget messages on a thread of their own, even while a cell runs. Nothing is
done there: it is handed to the loop that runs cells, so a viewport cannot draw, or touch its scene,
in the middle of a cell's measurement.
"""

import asyncio
import threading
from collections.abc import Callable, Mapping

from IPython import get_ipython


def namespace() -> Mapping[str, object]:
    return getattr(get_ipython(), "user_ns", {})


def cells_run() -> int:
    return getattr(get_ipython(), "execution_count", 0)


def after_each_cell(action: Callable[[], object]) -> Callable[[], None]:
    """Returns what ends it."""
    if not (shell := get_ipython()):
        return lambda: None

    def ran(_: object) -> None:
        action()

    shell.events.register("post_run_cell", ran)
    return lambda: shell.events.unregister("post_run_cell", ran)


def label_of(filename: str) -> str:
    """Such as "Cell In[3]", for the file that stands for a cell."""
    # IPython 7, which Colab has, does not know which file is which cell's.
    name_of = getattr(getattr(get_ipython(), "compile", None), "format_code_name", None)
    return " ".join((name_of and name_of(filename)) or ("File", filename))


def current_cell() -> str | None:
    """The running cell's id, where the front end gives one."""
    kernel = getattr(get_ipython(), "kernel", None)
    cell = kernel.get_parent().get("metadata", {}).get("cellId") if kernel else None
    return str(cell) if cell else None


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
