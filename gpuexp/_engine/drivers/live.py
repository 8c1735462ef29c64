"""A renderer for a live view: its frames are built on the backend's thread, and never stall it.

That thread touches neither the scene nor the GPU. It gets a `Request`, which nothing changes, and
publishes what it has built through a queue. A card tree is flattened there too, from a snapshot,
and comes back through a future.
"""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from queue import Empty, SimpleQueue
from typing import Any

from ..cards.backend import StillBuilding
from ..cards.placement import Placement
from ..gpu.executor import Executor
from ..ir.dynamic_buffers import DynamicBuffers
from ..renderer import Renderer
from ..runtime.backend import CompiledFrame, Request, build
from ..scene.scene import Scene, Structure

_backend = ThreadPoolExecutor(1, "gpuexp-backend")  # its thread starts with the first request

# A build as quick as this is waited for, which spares drawing a frame that is out of date.
_PATIENCE_SECONDS = 0.05


class NothingPublished(Exception):
    """The first frame is still being built."""


def flush() -> Future[None]:
    """Done once every earlier request has been built and published."""
    return _backend.submit(lambda: None)


class _CardWorker:
    """Builds one renderer's card scenes."""

    def __init__(self, on_built: Callable[[], object]) -> None:
        self.is_behind = False
        self._on_built = on_built
        self._started: Future[Placement] | None = None
        self._awaited: Future[Placement] | None = None

    def start(self, job: Callable[[], Placement]) -> Future[Placement]:
        self.cancel()  # as when the view is being resized
        self._started = _backend.submit(job)
        wait([self._started], _PATIENCE_SECONDS)
        return self._started

    def behind(self, job: Future[Placement]) -> None:
        self.is_behind = True
        if job is not self._awaited or job.done():
            self._awaited = job
            _backend.submit(self._on_built)  # the one thread takes its work in order

    def cancel(self) -> None:
        if self._started:
            self._started.cancel()
        self._started = self._awaited = None


class LiveRenderer(Renderer):
    """While `building`, `draw` draws the last frame that was published, with the scene's motion.

    It does wait for a frame that the scene's own edits have called for.

    `on_published` is called on the backend's thread when there is something new to draw. A mistake
    in a technique is raised by the `draw` after that.
    """

    _scene: Scene

    def __init__(self, scene: Scene, on_published: Callable[[], object]) -> None:
        super().__init__(scene)
        self.building = False
        self.rebuilt = False  # the last draw was a frame's first, which also pays for setting up
        self._on_published, self._reshapes = on_published, scene._reshapes
        self._cards = _CardWorker(on_published)

    def draw(self, time: float = 0.0) -> dict[str, Any]:
        self.building, before = False, self._executor
        row = super().draw(time)
        self.rebuilt = self._executor is not before
        return row

    def close(self) -> None:
        if self._job:
            self._job.cancel()
        self._cards.cancel()
        super().close()

    def _forget(self) -> None:
        super()._forget()
        self._queue: SimpleQueue[tuple[Request, CompiledFrame | Exception]] = SimpleQueue()
        self._job: Future[None] | None = None
        self._asked: Request | None = None
        self._answer: CompiledFrame | Exception | None = None

    def _prepare(self, time: float) -> Executor:
        self._cards.is_behind = False
        try:
            return super()._prepare(time)
        except StillBuilding:
            if not self._executor:
                raise NothingPublished from None
            return self._executor
        finally:
            self.building |= self._cards.is_behind

    def _read(self, time: float, motion: bool) -> tuple[Structure, DynamicBuffers]:
        size, ratio = self._size, self._pixel_ratio
        return self._scene._read(time, size, ratio, motion=motion, worker=self._cards)

    def _publish(self, request: Request) -> CompiledFrame | None:
        patience: float | None = 0.0
        if request != self._asked:
            if self._job:
                self._job.cancel()  # only the newest wish is worth building
            # What `animate` changes may be out of date again before a build ends, at every draw.
            is_edited = self._asked is not None and self._scene._reshapes != self._reshapes
            patience = None if is_edited else _PATIENCE_SECONDS
            self._asked, self._answer = request, None
            self._job = _backend.submit(self._build, request, self._published)
        newest, self._reshapes = None, self._scene._reshapes
        with contextlib.suppress(Empty):
            while self._answer is None:
                built_for, outcome = self._queue.get(timeout=patience)
                if built_for is self._asked:
                    self._answer = outcome
                elif (
                    isinstance(outcome, CompiledFrame) and built_for.structure == request.structure
                ):
                    newest = outcome  # overtaken, as when a slider moves, but better than the last
        if isinstance(self._answer, Exception):
            raise self._answer
        self.building = self._answer is None
        if not (published := self._answer or newest) and not self._published:
            raise NothingPublished
        return published

    def _build(self, request: Request, last: CompiledFrame | None) -> None:
        try:
            self._queue.put((request, build(request, last)))
        except Exception as error:
            self._queue.put((request, error))
        self._on_published()
