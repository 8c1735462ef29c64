"""The work of the buttons, a step at a time, so that it can be followed and cancelled."""

import copy
import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from .._engine.drivers.live import flush
from .._engine.graph.frame import Technique
from .._engine.scene.scene import Scene
from .._measure.comparison import Comparison
from .._measure.diagnose.diagnoser import Diagnoser
from .._measure.options import Options
from .._measure.tune.space import SearchSpace
from .._measure.tune.tuner import Tuner
from .._report.results import Results
from . import kernel, readout
from .conditions import BuiltFrame, Conditions, scene_state
from .fields import Setting, matters, settings_of, title_of
from .kernel import Turns
from .object_costs import Inspecting
from .offers import has_own_view
from .painter import DrawRequest
from .panel import Panel, mark


def tunable(technique: object) -> dict[str, Any]:
    """The values of each field whose control has ends: a menu, a switch or a slider."""
    settings = (each for each in settings_of(technique) if not has_own_view(technique, each.name))
    return {each.name: values for each in settings if (values := _values(each))}


def _values(setting: Setting) -> Any:
    if setting.choices or setting.kind is bool:
        return list(setting.choices or (False, True))
    low, high = setting.span or (0, 0)
    ends = (math.ceil(low), math.floor(high)) if setting.kind is int else (float(low), float(high))
    return ends if ends[0] < ends[1] else None


class Tuning:
    """Stepped like a `Comparison`. The settings in use are its first candidate."""

    def __init__(self, scene: Scene, request: DrawRequest, max_flip: float, budget: float) -> None:
        self._techniques = request.techniques
        self._fields = _named_fields(request.techniques)
        owners = {name: (self._techniques[at], field) for name, (at, field) in self._fields.items()}
        over = {name: tunable(technique)[field] for name, (technique, field) in owners.items()}
        self._tuner = Tuner(
            scene,
            lambda **values: self._with_values(values),
            SearchSpace(over, self._in_effect),
            {"flip": max_flip},
            Options(request.size, request.pixel_ratio, times=[request.time]),
            names=kernel.namespace(),
            budget=budget,
            first=[{name: getattr(*owner) for name, owner in owners.items()}],
        )
        self._is_over = False

    @property
    def progress(self) -> float:
        return self._tuner.progress

    @property
    def status(self) -> str:
        return self._tuner.status

    def step(self) -> bool:
        self._is_over = not self._tuner.step()
        return not self._is_over

    def interrupt(self) -> None:
        self._tuner.interrupt()

    def finish(self) -> Results | None:
        if not self._is_over:
            self._tuner.interrupt()
        results = self._tuner.finish()
        return results if self._tuner.has_candidates else None

    def winner(self, results: Results | None) -> list[Technique]:
        """In the order of those that were tuned; or none."""
        return self._with_values(results.best) if results and results.best else []

    def _in_effect(self, values: dict[str, Any]) -> dict[str, Any]:
        """Those whose controls would show. The copies are unchecked, as the rest may be refused."""
        copies = [copy.copy(each) for each in self._techniques]
        for name, (index, field) in self._fields.items():
            object.__setattr__(copies[index], field, values[name])
        fields = self._fields.items()
        return {name: values[name] for name, (at, field) in fields if matters(copies[at], field)}

    def _with_values(self, values: dict[str, Any]) -> list[Technique]:
        """A field that is not in effect takes its default, which goes with all the others."""
        techniques: list[Any] = list(self._techniques)
        for index, technique in enumerate(techniques):
            own = {field: name for name, (at, field) in self._fields.items() if at == index}
            changes = {
                each.name: values.get(own[each.name], each.default)
                for each in (dataclasses.fields(technique) if own else ())
                if each.name in own
            }
            given = {
                name: each for name, each in changes.items() if each is not dataclasses.MISSING
            }
            techniques[index] = dataclasses.replace(technique, **given) if given else technique
        return techniques


def _named_fields(techniques: Sequence[Technique]) -> dict[str, tuple[int, str]]:
    """By a field's own name, or with its technique's where two share that."""
    found = [(at, field) for at, each in enumerate(techniques) for field in tunable(each)]
    counts, titles = Counter(field for _, field in found), list(map(title_of, techniques))
    owners = [title + f" {at + 1}" * (titles.count(title) > 1) for at, title in enumerate(titles)]
    return {
        field if counts[field] == 1 else f"{owners[at]}.{field}": (at, field) for at, field in found
    }


Work = Comparison | Tuning | Diagnoser | Inspecting

_VERBS: dict[type, str] = {Tuning: "Tuning", Diagnoser: "Diagnosing"}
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
        work: Work,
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
            verb = _VERBS.get(type(self._work), "Measuring")
            self._panel.status.value = f"{verb} · {self._work.status}"
