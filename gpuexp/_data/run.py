"""One interleaved comparison, as data. `Results` holds one or more, and never pools them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._engine.ir.tasks import is_subpass_of
from . import statistics
from .array_error import Array
from .course import VISITS_TO_CONFIRM, Timings
from .hitches import Hitch, without_stalls
from .kernel_summary import kernel_columns
from .picture_summary import picture_columns
from .pictures import Pictures
from .speedup import Speedup, speedup_of
from .statistics import Floats

TIME_COLUMNS = ("wall_ms", "sync_ms", "cpu_ms", "gpu_ms")
LONE_TIMES = (*TIME_COLUMNS, "upload_ms", "submit_ms")  # Older files lack the last two.
PERIOD = "period_ms"
OVERLAPPED_TIMES = (PERIOD, "period_cpu_ms", "period_gpu_ms")  # Only with frames in flight.
FRAME_TIMES = (*LONE_TIMES, *OVERLAPPED_TIMES)

# What every run's tables hold at least. The renderer may give more.
COLUMNS = {
    "frames": ("arm", "trial", "frame", "time", *TIME_COLUMNS),
    "passes": ("arm", "trial", "frame", "pass_name", "start_ms", "gpu_ms", "draws", "shaded"),
    "batches": ("arm", "pass_name", "batch", "meshes", "materials", "textures", "reason"),
    "errors": ("arm", "time", "flip", "psnr", "max_error"),
}


def metrics_of(pass_names: list[str], in_flight: int = 1) -> list[str]:
    """The time columns, every pass, and every name that passes are grouped under."""
    paths = [name.split("/") for name in dict.fromkeys(pass_names)]
    groups = ["/".join(path[: depth + 1]) for path in paths for depth in range(len(path))]
    return list(
        dict.fromkeys([*TIME_COLUMNS, *(OVERLAPPED_TIMES if in_flight > 1 else ()), *groups])
    )


@dataclass(frozen=True, eq=False)
class Run:
    meta: dict[str, Any]  # JSON data; docs/results.md lists the keys.
    frames: pd.DataFrame
    passes: pd.DataFrame
    batches: pd.DataFrame
    errors: pd.DataFrame
    pictures: Pictures | None
    outputs: dict[str, dict[str, Array]] = field(default_factory=dict)  # By arm and name.

    @property
    def is_of_kernels(self) -> bool:
        """Whether it ran on `Arrays`, and not on a scene."""
        return "kernels" in self.meta

    @property
    def in_flight(self) -> int:
        """Older files do not record it."""
        return int(self.meta.get("in_flight", 1))

    @property
    def arms(self) -> list[str]:
        return list(self.meta["arms"])

    @property
    def has_cycles(self) -> bool:
        """Whether its turns are whole cycles of work that recurs. Older files have no survey."""
        return any(each["cycle"] > 1 for each in self.meta.get("survey", {}).values())

    def hitches(self, arm: str) -> dict[str, Hitch]:
        """By metric."""
        found = self.meta.get("survey", {}).get(arm, {}).get("hitches", {})
        return {metric: Hitch(**each) for metric, each in found.items()}

    @property
    def metrics(self) -> list[str]:
        return metrics_of(list(self.passes["pass_name"].unique()), self.in_flight)

    def samples(self, metric: str) -> pd.DataFrame:
        """arm, trial, frame and ms, of the arms that have `metric`; NaN where not timed."""
        keys = ["arm", "trial", "frame"]
        if metric in FRAME_TIMES:
            times = self.frames[metric].astype(float) if metric in self.frames else math.nan
            return self.frames[keys].assign(ms=times)
        names = [name for name in self.metrics if is_subpass_of(name, metric)]
        parts = self.passes[self.passes["pass_name"].isin(names)]
        grouped = parts.groupby(keys, sort=False)["gpu_ms"]
        # A sum that lacks a part is not the pass's time.
        total = grouped.sum().where(grouped.count() == grouped.size())
        # A pass that is in only some of an arm's frames costs the others nothing.
        frames = self.frames.loc[self.frames["arm"].isin(parts["arm"].unique()), keys]
        every = pd.MultiIndex.from_frame(frames)
        return frames.assign(ms=total.reindex(every, fill_value=0).to_numpy(float))

    @property
    def starts(self) -> "pd.Series[float]":
        """Each trial's animation time."""
        return self.frames.groupby("trial")["time"].min()

    @property
    def duration(self) -> float | None:
        """Of the animation that the trials sample. None if their times were listed."""
        if self.meta.get("times"):
            return None
        # Older files do not record it, but their first trial is at the middle.
        return float(self.meta.get("duration", 2 * self.starts.iloc[0]))

    def trial_times(self, metric: str, absent: float = math.nan) -> pd.DataFrame:
        """Trials by arms, with `absent` where a pass did not run.

        A turn's median would hide a cost that comes every few frames. So where there is one, or
        where stalls can be told by drawing again, its time is the mean of its frames.
        """
        samples = self.samples(metric)
        if self.has_cycles and len(self.starts) > 2 and self.starts.nunique() == 1:
            samples = without_stalls(samples)
        turns = samples.groupby(["trial", "arm"])["ms"]
        is_mean = self.has_cycles or self.meta.get("revisits") is not None
        times: Any = turns.mean() if is_mean else turns.median()
        table = times.astype(float).unstack("arm", fill_value=absent)
        return pd.DataFrame(table.reindex(self.starts.index, columns=self.arms, fill_value=absent))

    def visits(self, metric: str, absent: float = math.nan) -> Floats:
        """Arms by trials by visits: `trial_times`, and then the times when drawn again."""
        first = self.trial_times(metric, absent)
        times = np.full((*first.T.shape, VISITS_TO_CONFIRM), np.nan)
        times[:, :, 0] = first.T
        counts = dict.fromkeys(first.index, 0)
        for revisit in self.meta.get("revisits") or ():
            trial = revisit["trial"]
            counts[trial] += 1
            again = [revisit["ms"][arm].get(metric, absent) for arm in self.arms]
            times[:, first.index.get_loc(trial), counts[trial]] = np.array(again, float)
        return times

    def timings(self, baseline: Floats, arms: Iterable[Floats]) -> list[Timings]:
        """From times as `visits` gives them."""
        starts, duration = np.asarray(self.starts, np.float64), self.duration
        renderers = np.zeros(len(starts), np.int64)
        if "renderer" in self.frames:
            renderers = self.frames.groupby("trial")["renderer"].max().to_numpy(np.int64)
        return [Timings(baseline, arm, starts, renderers, duration) for arm in arms]

    def speedups(self, metric: str) -> list[Speedup]:
        """One for each arm, the baseline too."""
        times = self.visits(metric)
        return [speedup_of(each, len(times) - 1) for each in self.timings(times[0], times)]

    def summary(self, metric: str) -> pd.DataFrame:
        samples = self.samples(metric)
        rows = []
        for arm, estimate in zip(self.arms, self.speedups(metric), strict=True):
            times = samples.loc[samples["arm"] == arm, "ms"]
            errors = self.errors[self.errors["arm"] == arm]
            speedup, low, high = estimate.ratio, estimate.low, estimate.high
            if arm == self.arms[0]:
                low = high = speedup
            rows.append(
                {
                    "median_ms": times.quantile(0.5),
                    "p95_ms": times.quantile(0.95),
                    "p99_ms": times.quantile(0.99),
                    "speedup": speedup,
                    "low": low,
                    "high": high,
                    "verdict": statistics.verdict(speedup, low, high, self.meta["margin"]),
                    **picture_columns(errors),
                    "trials": estimate.trials,
                    "missing": int(np.isnan(times).sum()),
                    "notes": "; ".join(self.meta["arms"][arm]["notes"]),
                }
            )
        table = pd.DataFrame(rows, index=pd.Index(self.arms, name="arm"))
        if "gpu_bytes" in self.frames:
            table["gpu_bytes"] = self.frames.groupby("arm")["gpu_bytes"].max()
        if self.is_of_kernels:
            runs = self.frames
            if self.has_cycles:  # The median run is not the typical one.
                runs = runs.assign(
                    gpu_ms=runs.groupby(["arm", "trial"])["gpu_ms"].transform("mean")
                )
            for name, column in kernel_columns(self.meta["kernels"], runs).items():
                table[name] = column
        return table

    def public_summary(self, metric: str) -> pd.DataFrame:
        """Kernels' has no columns about pictures."""
        table = self.summary(metric)
        if self.is_of_kernels:
            of_pictures = picture_columns(self.errors).keys() - {"max_error", "non_finite"}
            table = table.drop(columns=list(of_pictures))
        return table.assign(software=self.meta["software"])
