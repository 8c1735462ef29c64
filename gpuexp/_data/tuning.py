"""What a search found, as it is kept under "tuning" in a run's metadata."""

import ast
import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._errors import Error
from .labels import label
from .run import Run

STATUSES = ("best", "timed", "dropped", "rejected", "failed", "duplicate")
BOUNDED = ("flip", "flicker", "max_error", "gpu_bytes", "non_finite")
TIMING = ("speedup", "low", "high", "trials")
GROWING = "growing_after"  # A figure of a candidate whose error never settled: the frames drawn.
_STOPS = ("exhausted", "budget", "interrupted", "stranded", "running")


@dataclass(frozen=True)
class Candidate:
    """`figures` has those of `BOUNDED` and `TIMING` that were measured."""

    values: dict[str, Any]  # As labels.
    status: str
    reason: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    digest: str = ""  # Of its frame, if that can be read.

    def as_json(self) -> dict[str, Any]:
        """JSON has no infinity, so that is text."""
        known = {name: each for name, each in self.figures.items() if not math.isnan(each)}
        figures = {name: "inf" if each == math.inf else each for name, each in known.items()}
        return vars(self) | {"figures": figures}

    @classmethod
    def of_json(cls, data: Mapping[str, Any]) -> "Candidate":
        figures = {name: float(each) for name, each in data["figures"].items()}
        given: dict[str, Any] = {each.name: data[each.name] for each in dataclasses.fields(cls)}
        return dataclasses.replace(cls(**given), figures=figures)


@dataclass(frozen=True, eq=False)
class TunedRun(Run):
    """Holds the winner's very objects, which a file cannot."""

    best: dict[str, Any] | None = None


def tuned(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if "tuning" in run.meta]


def candidates_of(run: Run) -> list[Candidate]:
    return [Candidate.of_json(each) for each in run.meta["tuning"]["candidates"]]


def best_of(runs: Sequence[Run]) -> dict[str, Any] | None:
    run = _deciding(runs)
    if run is None or (literals := run.meta["tuning"]["best"]) is None:
        return None
    if isinstance(run, TunedRun) and run.best is not None:
        return dict(run.best)
    return {name: _value(text) for name, text in literals.items()}


def as_literals(values: Mapping[str, Any]) -> dict[str, str]:
    """A value that has no Python literal is kept as its label."""
    return {
        name: repr(each if repr(_value(repr(each))) == repr(each) else label(name, each))
        for name, each in values.items()
    }


def _value(literal: str) -> Any:
    try:
        return ast.literal_eval(literal)
    except (SyntaxError, ValueError, TypeError, RecursionError):
        return literal


def code_of(runs: Sequence[Run]) -> str | None:
    run = _deciding(runs)
    return run.meta["tuning"]["code"] if run else None


def _deciding(runs: Sequence[Run]) -> Run | None:
    found = tuned(runs)
    if any(each.meta["tuning"]["best"] != found[0].meta["tuning"]["best"] for each in found):
        adapters = ", ".join(dict.fromkeys(repr(run.meta["adapter"]) for run in found))
        raise Error(
            "these results hold several searches, whose winners differ. Choose one with "
            f"select(run=...), or with select(adapter=...) from {adapters}"
        )
    return found[0] if found else None


def error_column(run: Run) -> str:
    return "max_error" if run.is_of_kernels else "flip"


def table_of(run: Run) -> pd.DataFrame:
    """Without the values. Times are the baseline's over each speed-up, so no drift is in them."""
    found = candidates_of(run)
    errors = ("max_error", "gpu_bytes") if run.is_of_kernels else BOUNDED
    table = pd.DataFrame([each.figures for each in found], columns=[*TIMING, *errors], dtype=float)
    table["trials"] = table["trials"].fillna(0).astype(int)
    baseline_ms = run.speedups(run.meta["tuning"]["metric"])[0].baseline_ms
    table.insert(0, "mean_ms", baseline_ms / table["speedup"])
    table.insert(0, "status", pd.Series([each.status for each in found], dtype=str))
    timed = table[table["status"].isin(["best", "timed", "dropped"])]
    front = pareto_front(timed.dropna(subset=error_column(run)), error_column(run))
    return table.assign(
        front=table.index.isin(front.index),
        seconds=[each.seconds for each in found],
        reason=[each.reason for each in found],
    )


def pareto_front(points: pd.DataFrame, error: str = "flip") -> pd.DataFrame:
    """The rows that no other beats in both time and error, by rising error."""
    ordered = points.sort_values([error, "mean_ms"])
    best_before = ordered["mean_ms"].cummin().shift(fill_value=np.inf)
    return ordered[ordered["mean_ms"] < best_before]


def candidates_table(runs: Sequence[Run], reserved: Collection[str] = ()) -> pd.DataFrame:
    """No parameter takes the name of a column, nor one that is `reserved` for a later column."""
    tables = []
    for run in tuned(runs):
        origin = {"adapter": run.meta["adapter"], "software": run.meta["software"]}
        table = table_of(run).assign(**origin | ({"run": runs.index(run)} if runs[1:] else {}))
        names = run.meta["tuning"]["parameters"]
        taken = {"candidate", *table.columns, *reserved}
        for at, name in enumerate(names):
            column = name
            while column in taken or (column != name and column in names):
                column = f"value_{column}"
            taken.add(column)
            table.insert(at, column, [each.values[name] for each in candidates_of(run)])
        tables.append(table.rename_axis("candidate"))
    return pd.concat(tables) if tables else pd.DataFrame()


def is_valid(tuning: Any) -> bool:
    """For one that was read from a file. It may also raise."""
    found = [Candidate.of_json(each) for each in (*tuning["candidates"], *tuning["set_aside"])]
    texts = [tuning["metric"], tuning["code"] or "", tuning["baseline"], *tuning["parameters"]]
    texts += [*(tuning["best"] or {}).values()]
    texts += [text for each in found for text in (each.reason, each.digest)]
    numbers = [tuning[name] for name in ("combinations", "budget", "seconds")]
    numbers += [*tuning["bounds"].values(), *(each.seconds for each in found)]
    verified = tuning.get("verified") or {"frames": 0, "is_whole": False}
    numbers.append(verified["frames"])
    labels = [label for each in found for label in each.values.values()]
    return (
        all(isinstance(each, str) for each in texts)
        and all(type(each) in (int, float) and 0 <= each < math.inf for each in numbers)
        and all(isinstance(each, int | float | str) for each in labels)
        and all(each.status in STATUSES for each in found)
        and all(each.values.keys() == set(tuning["parameters"]) for each in found)
        and all(figure >= 0 for each in found for figure in each.figures.values())
        and all(0 <= each.figures.get("trials", 0) < math.inf for each in found)
        and tuning["bounds"].keys() <= set(BOUNDED)
        and type(verified["is_whole"]) is bool
        and tuning["stopped"] in _STOPS
        and (tuning["nearest"] is None or tuning["nearest"] in range(len(tuning["candidates"])))
        and type(tuning["nearest"]) in (int, type(None))
        and (tuning["best"] is None)
        != any(each["status"] == "best" for each in tuning["candidates"])
    )
