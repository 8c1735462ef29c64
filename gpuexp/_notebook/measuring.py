"""The Measure button's comparison, a step at a time, so that it can be followed and cancelled."""

from collections.abc import Callable
from time import perf_counter

from .._measure.comparison import Comparison
from .._results.results import Results
from .._runtime.live import flush
from .._scene.scene import Scene
from . import kernel, readout
from .conditions import Conditions
from .panel import Panel, mark
from .script import arms_of
from .turns import Turns

_TIMER = "measure"
_REPORT_SECONDS = 0.25  # the browser that paints the progress may share this CPU and GPU


class Verdict:
    """Results, and the conditions that they hold for."""

    def __init__(self, results: Results, conditions: Conditions, panel: Panel) -> None:
        self.results, self._conditions, self._panel = results, conditions, panel
        self._described = conditions.describe()  # now, since a technique can be edited
        self._html, self._edited = "", False

    def look_for_edits(self) -> None:
        self._edited = self._conditions.describe() != self._described

    def show(self, now: Conditions) -> str:
        """Returns it as HTML, for the still."""
        self._html = self._html or readout.results(self.results)
        changes = now.changes_since(self._conditions, edited=self._edited)
        heading = readout.conditions(self._described, changes)
        self._panel.conditions.value, self._panel.results.value = heading, self._html
        mark(self._panel.results, "gx-outdated", bool(changes))
        return heading + self._html


class Measurement:
    def __init__(
        self,
        scene: Scene,
        conditions: Conditions,
        panel: Panel,
        turns: Turns,
        on_end: Callable[[Verdict | None], None],
    ) -> None:
        self._panel, self._turns, self._on_end = panel, turns, on_end
        self._conditions, request = conditions, conditions.request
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
        verdict = None
        try:
            if results := self._comparison.finish():
                verdict = Verdict(results, self._conditions, self._panel)
        finally:
            self._on_end(verdict)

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
