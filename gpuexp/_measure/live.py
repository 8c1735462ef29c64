"""A renderer for a live view: its frames are built on the backend's thread, and never stall it.

That thread touches neither the scene nor the GPU. It gets a `Request`, which nothing changes, and
publishes what it has built through a queue.
"""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any

from .._scene.scene import Scene
from .backend import Published, Request, build
from .renderer import Renderer

_backend = ThreadPoolExecutor(1, "gpuexp-backend")  # its thread starts with the first request

# A build as quick as this is waited for, which spares drawing a frame that is out of date.
_PATIENCE_SECONDS = 0.05


class NothingPublished(Exception):
    """The first frame is still being built."""


def flush() -> Future[None]:
    """Done once every earlier request has been built and published."""
    return _backend.submit(lambda: None)


class LiveRenderer(Renderer):
    """While `building`, `draw` draws the last frame that was published, with the scene's motion.

    `on_published` is called on the backend's thread when there is something new to draw. A mistake
    in a technique is raised by the `draw` after that.
    """

    def __init__(self, scene: Scene, on_published: Callable[[], object]) -> None:
        super().__init__(scene)
        self.building = False
        self.rebuilt = False  # the last draw was a frame's first, which also pays for setting up
        self._on_published = on_published

    def draw(self, time: float = 0.0) -> dict[str, Any]:
        self.building, before = False, self._published
        row = super().draw(time)
        self.rebuilt = self._published is not before
        return row

    def close(self) -> None:
        if self._job:
            self._job.cancel()
        super().close()

    def _forget(self) -> None:
        super()._forget()
        self._queue: SimpleQueue[tuple[Request, Published | Exception]] = SimpleQueue()
        self._job: Future[None] | None = None
        self._asked: Request | None = None
        self._answer: Published | Exception | None = None

    def _publish(self, request: Request) -> Published | None:
        patience = 0.0
        if request != self._asked:
            if self._job:
                self._job.cancel()  # only the newest wish is worth building
            self._asked, self._answer, patience = request, None, _PATIENCE_SECONDS
            self._job = _backend.submit(self._build, request)
        newest = None
        with contextlib.suppress(Empty):
            while self._answer is None:
                built_for, outcome = self._queue.get(timeout=patience)
                if built_for is self._asked:
                    self._answer = outcome
                elif isinstance(outcome, Published) and built_for.structure == request.structure:
                    newest = outcome  # overtaken, as when a slider moves, but better than the last
        if isinstance(self._answer, Exception):
            raise self._answer
        self.building = self._answer is None
        if not (published := self._answer or newest) and not self._published:
            raise NothingPublished
        return published

    def _build(self, request: Request) -> None:
        try:
            self._queue.put((request, build(request)))
        except Exception as error:
            self._queue.put((request, error))
        self._on_published()
