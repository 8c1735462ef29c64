"""The Measure button's comparison, a step at a time, so that it can be followed and cancelled."""

from collections.abc import Callable
from time import perf_counter

from .._measure.comparison import Comparison
from .._results.results import Results
from .._runtime.live import flush
from .._scene.scene import Scene
from . import kernel
from .painter import DrawRequest
from .panel import Panel
from .script import arms_of
from .turns import Turns

_TIMER = "measure"
_REPORT_SECONDS = 0.25  # the browser that paints the progress may share this CPU and GPU


class Measurement:
    def __init__(
        self,
        scene: Scene,
        request: DrawRequest,
        panel: Panel,
        turns: Turns,
        on_end: Callable[[Results | None], None],
    ) -> None:
        self._panel, self._turns, self._on_end = panel, turns, on_end
        self._comparison = Comparison(
            scene,
            arms_of(request.techniques),
            size=request.size,
            pixel_ratio=request.pixel_ratio,
            times=[request.time],
        )
        self._cells_run = kernel.cells_run()
        self._backend_idle = flush()  # a build would compete for the interpreter
        self._reported = 0.0
        self._report()
        turns.after(_TIMER, 0.05, self._step)

    def finish(self) -> None:
        """End now, and keep the trials that are done."""
        self._turns.cancel(_TIMER)
        results = None
        try:
            results = self._comparison.finish()
        finally:
            self._on_end(results)

    def _step(self) -> None:
        going = False
        try:
            # A cell that ran between two steps may have edited the scene.
            if kernel.cells_run() == self._cells_run:
                going = not self._backend_idle.done() or self._comparison.step()
        finally:
            if not going:
                self.finish()
        if going:
            self._report()
            self._turns.after(_TIMER, 0.002, self._step)

    def _report(self) -> None:
        if perf_counter() - self._reported >= _REPORT_SECONDS:
            self._reported = perf_counter()
            self._panel.progress.value = self._comparison.progress
            self._panel.status.value = f"Measuring · {self._comparison.status}"
