"""What charts, tables and reports are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._data.estimates import Cause, causes, mean_times
from .._data.meta import Meta
from .._data.run import FRAME_TIMES, PERIOD, Run
from .._data.speedup import Speedup

_MARKS = "*†‡§¶"


def pixels(meta: Meta) -> str:
    """Arrays have none, nor has a program whose picture is not known."""
    return "" if meta.kernels or not any(meta.size) else "{}x{}".format(*meta.size)


def scene_name(meta: Meta) -> str:
    return meta.scene.removesuffix(", cold cache") if meta.kernels else meta.scene


@dataclass(frozen=True, eq=False)
class Tables:
    """`rows` has a summary for each arm of each run. The other tables point into it by `row`."""

    metric: str
    sources: Sequence[Run]
    rows: pd.DataFrame
    whole: pd.DataFrame  # The same rows for wall_ms; for a pass of kernels, for gpu_ms.
    samples: pd.DataFrame  # `ms` is the metric, for each frame.
    frames: pd.DataFrame
    passes: pd.DataFrame

    @cached_property
    def runs(self) -> list[Meta]:
        """Each run's metadata."""
        return [run.meta for run in self.sources]

    @cached_property
    def is_of_kernels(self) -> bool:
        """Whether no run has a scene."""
        return all(run.is_of_kernels for run in self.sources)

    @cached_property
    def speedups(self) -> list[Speedup]:
        """For each row, what is behind its speed-up."""
        return [each for run in self.sources for each in run.speedups(self.metric)]

    @cached_property
    def causes(self) -> list[Cause | None]:
        """For each row, the parts of its change in wall_ms."""
        return [each for run in self.sources for each in causes(run)]

    @cached_property
    def periods(self) -> list[float]:
        """For each row, its mean period_ms over the animation; NaN with no frames in flight."""
        return [ms for run in self.sources for ms in mean_times(run, PERIOD)["mean_ms"]]

    @cached_property
    def records(self) -> list[Any]:
        """The rows as named tuples."""
        return list(self.rows.itertuples())

    @cached_property
    def judged_metric(self) -> str:
        """The metric of the whole, in which a gain is worth having. `metric` may be just a part."""
        if self.is_of_kernels:
            return self.metric if self.metric in FRAME_TIMES else "gpu_ms"
        return PERIOD if self.metric == PERIOD else "wall_ms"

    @cached_property
    def judged(self) -> list[Any]:
        """The rows of `judged_metric`, as named tuples."""
        return self.records if self.judged_metric == self.metric else list(self.whole.itertuples())

    @cached_property
    def parameters(self) -> list[str]:
        """The swept parameters that every run has, and that take several values."""
        points = [run.point for run in self.runs]
        return [
            name
            for name in points[0]
            if all(name in point for point in points) and len({each[name] for each in points}) > 1
        ]

    @cached_property
    def footnotes(self) -> list[tuple[str, set[int], list[str]]]:
        """The arms' notes: a mark, the rows that bear it, and what it says."""
        bearers: dict[str, set[int]] = {}
        for row in self.records:
            for note in self.runs[row.run].arms[row.arm].notes:
                bearers.setdefault(note, set()).add(row.Index)
        grouped: dict[frozenset[int], list[str]] = {}
        for note, rows in bearers.items():
            grouped.setdefault(frozenset(rows), []).append(note)
        return [
            (_MARKS[index] if index < len(_MARKS) else f"[{index + 1}]", set(rows), notes)
            for index, (rows, notes) in enumerate(grouped.items())
        ]

    def is_baseline(self, row: Any) -> bool:
        return bool(row.arm == self.baseline_of(row))

    def baseline_of(self, row: Any) -> str:
        return str(self.sources[row.run].arms[0])

    def baseline_row(self, row: Any) -> int:
        return int((self.rows["run"] == row.run).argmax())

    def marks(self, *rows: int) -> str:
        marks = "".join(mark for mark, bearers, _ in self.footnotes if bearers & set(rows))
        return f" {marks}" if marks else ""

    def run_names(self, without: str | None = None) -> list[str]:
        """For each run, what tells it from the others, but for the parameter `without`."""
        drivers = {(run.adapter, run.driver) for run in self.runs}
        is_name_shared = len(drivers) > len(dict(drivers))
        traits = [
            {
                "adapter": run.adapter,
                "driver": run.driver if is_name_shared else "",
                "scene": "" if run.point else scene_name(run),
                "pixels": "" if "size" in run.point else pixels(run),
                "cache": f"{run.kernels.cache} cache" if run.kernels else "",
                "in_flight": f"{run.in_flight} in flight",
            }
            | {f"={name}": f"{name}={value}" for name, value in run.point.items()}
            for run in self.runs
        ]
        keys = dict.fromkeys(key for each in traits for key in each)
        telling = [key for key in keys if len({each.get(key) for each in traits}) > 1]
        whole = [[each.get(key) for key in telling] for each in traits]
        names = []
        for index, each in enumerate(traits):
            parts = [each[key] for key in telling if each.get(key) and key != f"={without}"]
            if whole.count(whole[index]) > 1:
                parts.append(f"repeat {whole[: index + 1].count(whole[index])}")
            names.append(", ".join(parts))
        return names

    @cached_property
    def labels(self) -> list[str]:
        """A name for each row, with the marks of its footnotes."""
        names = self.run_names()
        return [
            row.arm + self.marks(row.Index) + (f" ({names[row.run]})" if names[row.run] else "")
            for row in self.records
        ]

    def times(self, row: int) -> NDArray[np.float64]:
        return self.samples.loc[self.samples["row"] == row, "ms"].dropna().to_numpy(np.float64)
