"""A search's winner and candidates, as values and tables."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._data.run import Run
from .._data.tuning import BOUNDED, TIMING, Tuning
from .._errors import Error


def tuned(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.meta.tuning]


def search_of(run: Run) -> Tuning:
    assert run.meta.tuning
    return run.meta.tuning


def best_of(runs: Sequence[Run]) -> dict[str, Any] | None:
    if not (run := _deciding(runs)):
        return None
    return search_of(run).best_values if run.best is None else dict(run.best)


def code_of(runs: Sequence[Run]) -> str | None:
    run = _deciding(runs)
    return search_of(run).code if run else None


def _deciding(runs: Sequence[Run]) -> Run | None:
    found = tuned(runs)
    if any(search_of(each).best != search_of(found[0]).best for each in found):
        adapters = ", ".join(dict.fromkeys(repr(run.meta.adapter) for run in found))
        raise Error(
            "these results hold several searches, whose winners differ. Choose one with "
            f"select(run=...), or with select(adapter=...) from {adapters}"
        )
    return found[0] if found else None


def error_column(run: Run) -> str:
    return "max_error" if run.is_of_kernels and "flip" not in search_of(run).bounds else "flip"


def table_of(run: Run) -> pd.DataFrame:
    """Without the values. Times are the baseline's over each speed-up, so no drift is in them."""
    found = search_of(run).candidates
    of_kernels = dict.fromkeys([error_column(run), "max_error", "gpu_bytes"])
    errors = of_kernels if run.is_of_kernels else BOUNDED
    table = pd.DataFrame([each.figures for each in found], columns=[*TIMING, *errors], dtype=float)
    table["trials"] = table["trials"].fillna(0).astype(int)
    baseline_ms = run.speedups(search_of(run).metric)[0].baseline_ms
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
        origin: dict[str, Any] = {"adapter": run.meta.adapter, "software": run.meta.software}
        table = table_of(run).assign(**origin | ({"run": runs.index(run)} if runs[1:] else {}))
        names = search_of(run).parameters
        taken = {"candidate", *table.columns, *reserved}
        for at, name in enumerate(names):
            column = name
            while column in taken or (column != name and column in names):
                column = f"value_{column}"
            taken.add(column)
            table.insert(at, column, [each.values[name] for each in search_of(run).candidates])
        tables.append(table.rename_axis("candidate"))
    return pd.concat(tables) if tables else pd.DataFrame()
