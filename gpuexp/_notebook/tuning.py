"""The Tune button's search, over the controls of the techniques that are on."""

import copy
import dataclasses
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .._engine.graph.frame import Technique
from .._engine.scene.scene import Scene
from .._measure.tune.space import Space
from .._measure.tune.tuner import Tuner
from .._report.results import Results
from . import kernel
from .fields import Setting, matters, settings_of, title_of
from .offers import has_own_view
from .painter import DrawRequest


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
            Space(over, self._in_effect),
            {"flip": max_flip},
            names=kernel.namespace(),
            budget=budget,
            first=[{name: getattr(*owner) for name, owner in owners.items()}],
            size=request.size,
            pixel_ratio=request.pixel_ratio,
            times=[request.time],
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
