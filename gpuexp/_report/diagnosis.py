"""A diagnosis as values and tables."""

import sys
from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._data.diagnosis import Diagnosis, Measured, Recipe
from .._data.run import Run
from .._errors import Error

TABLES = ("shares", "costs", "fixes")


def diagnosed(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.meta.diagnosis]


def only_run(runs: Sequence[Run]) -> Run:
    if not (found := diagnosed(runs)):
        raise Error("these results hold no diagnosis; gx.diagnose makes one")
    if len(found) > 1:
        raise Error("these results hold several diagnoses; choose one with select(run=...)")
    return found[0]


def diagnosis_of(runs: Sequence[Run]) -> Diagnosis:
    found = only_run(runs).meta.diagnosis
    assert found
    return found


def table(runs: Sequence[Run], name: str) -> pd.DataFrame:
    """Return one of `TABLES`."""
    found, rows = diagnosis_of(runs), list[tuple[Any, ...]]()
    if name == "shares":
        texts, numbers = ["name"], ["ms", "low", "high", "share"]
        total = sum(each.value for each in found.shares.values())
        rows = [(key, *_ends(each), each.value / total) for key, each in found.shares.items()]
    elif name == "costs":
        texts, numbers = ["kind", "name"], ["ms", "low", "high", "occluded_ms"]
        for cost in found.costs:
            own, hidden = (None, cost.ms) if cost.is_occluder else (cost.ms, None)
            rows.append((cost.kind, cost.name, *_ends(own), _ends(hidden)[0]))
    else:
        texts = ["fix", "outcome", "reason"]
        numbers = ["alone", "alone_low", "alone_high", "added", "added_low", "added_high", "flip"]
        rows = [
            (x.name, x.outcome, x.reason, *_ends(x.alone), *_ends(x.added), x.flip)
            for x in found.fixes
        ]
    return pd.DataFrame(rows, columns=[*texts, *numbers]).astype(dict.fromkeys(numbers, float))


def techniques_of(runs: Sequence[Run]) -> list[Any]:
    if (live := only_run(runs).techniques) is not None:
        return list(live)
    if (recipes := diagnosis_of(runs).techniques) is None:
        raise Error("a results file cannot hold these techniques; `code` says how to make them")
    return [_made(each) for each in recipes]


def _made(recipe: Recipe) -> Any:
    kind = getattr(sys.modules["gpuexp"], recipe.name, None)
    if not isinstance(kind, type) or not hasattr(kind, "apply"):
        raise Error(f"these results name a technique that gpuexp lacks: {recipe.name!r}")
    arguments = {k: tuple(x) if isinstance(x, list) else x for k, x in recipe.arguments.items()}
    try:
        return kind(**arguments)
    except TypeError as error:
        raise Error(f"these results hold settings that {recipe.name} lacks: {error}") from None


def _ends(figure: Measured | None) -> tuple[float | None, ...]:
    return (figure.value, figure.low, figure.high) if figure else (None, None, None)
