"""The work of Measure or Tune, a step at a time, so that it can be followed and cancelled."""

from collections.abc import Callable
from time import perf_counter

from .._engine.drivers.live import flush
from .._engine.scene.scene import Scene
from .._measure.comparison import Comparison
from .._report.results import Results
from . import kernel, readout
from .conditions import Conditions
from .edits import BuiltFrame, scene_state
from .panel import Panel, mark
from .tuning import Tuning
from .turns import Turns

_TIMER = "measure"
_REPORT_SECONDS = 0.25  # the browser that paints the progress may share this CPU and GPU


class Verdict:
    """Results, and the conditions that they hold for. `built` is the frame that was measured."""

    def __init__(
        self,
        results: Results,
        conditions: Conditions,
        scene: Scene,
        built: BuiltFrame | None,
        panel: Panel,
    ) -> None:
        self.results, self._conditions, self._panel = results, conditions, panel
        self._described = conditions.describe()  # now, since a technique can be edited
        self._built, self._scene_state = built, scene_state(scene, conditions.request)
        self._html, self._edited = "", False
        self._scene_edited: bool | None = False  # None until the scene is read again

    def look_for_edits(self) -> None:
        has_other_fields = self._conditions.describe() != self._described
        self._edited = has_other_fields or bool(self._built and self._built.has_changed())
        self._scene_edited = None

    def release(self) -> None:
        """Let go of the scene's data."""
        self._built = self._scene_state = None

    def show(self, now: Conditions, scene: Scene) -> str:
        """Returns it as HTML, for the still."""
        self._html = self._html or readout.results(self.results)
        changes = now.changes_since(self._conditions, edited=self._edited)
        if not changes and self._scene_edited is None:  # it is seen just as it was measured
            self._scene_edited = scene_state(scene, now.request) != self._scene_state
        if self._scene_edited and "the scene" not in changes:
            changes.append("the scene")
        is_unmet = "tuning" in self.results.meta and self.results.best is None
        start = "a search with no winner, from " * is_unmet
        heading = readout.conditions(start + self._described, changes)
        self._panel.conditions.value, self._panel.results.value = heading, self._html
        mark(self._panel.results, "gx-outdated", bool(changes))
        return heading + self._html


class Measurement:
    def __init__(
        self,
        work: Comparison | Tuning,
        panel: Panel,
        turns: Turns,
        on_end: Callable[[Results | None], None],
    ) -> None:
        self._work, self._panel, self._turns, self._on_end = work, panel, turns, on_end
        self._cells_run = kernel.cells_run()
        self._backend_idle = flush()  # a build would compete for the interpreter
        self._reported = 0.0
        self._report()
        turns.after(_TIMER, 0.05, self._step)

    def cancel(self) -> None:
        """A search goes on to measure its leader again, unless that is cancelled too."""
        if isinstance(self._work, Tuning):
            self._work.interrupt()
        else:
            self.finish()

    def finish(self) -> None:
        """End now, and keep what is done."""
        self._turns.cancel(_TIMER)
        results = None
        try:
            results = self._work.finish()
        finally:
            self._on_end(results)

    def _step(self) -> None:
        going = False
        try:
            # A cell that ran between two steps may have edited the scene.
            if kernel.cells_run() == self._cells_run:
                going = not self._backend_idle.done() or self._work.step()
        finally:
            if not going:
                self.finish()
        if going:
            self._report()
            self._turns.after(_TIMER, 0.002, self._step)

    def _report(self) -> None:
        if perf_counter() - self._reported >= _REPORT_SECONDS:
            self._reported = perf_counter()
            self._panel.progress.value = self._work.progress
            verb = "Tuning" if isinstance(self._work, Tuning) else "Measuring"
            self._panel.status.value = f"{verb} · {self._work.status}"
