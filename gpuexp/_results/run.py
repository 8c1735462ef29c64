"""One interleaved comparison, as data. `Results` holds one or more, and never pools them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..graph._tasks import is_subpass_of
from . import statistics
from .picture_summary import picture_columns
from .pictures import Pictures

TIME_COLUMNS = ("wall_ms", "sync_ms", "cpu_ms", "gpu_ms")

# What every run's tables hold at least. The renderer may give more.
COLUMNS = {
    "frames": ("arm", "trial", "frame", "time", *TIME_COLUMNS),
    "passes": ("arm", "trial", "frame", "pass_name", "start_ms", "gpu_ms", "draws", "shaded"),
    "batches": ("arm", "pass_name", "batch", "meshes", "materials", "textures", "reason"),
    "errors": ("arm", "time", "flip", "psnr", "max_error"),
}


def metrics_of(pass_names: list[str]) -> list[str]:
    """The time columns, every pass, and every name that passes are grouped under."""
    paths = [name.split("/") for name in dict.fromkeys(pass_names)]
    groups = ["/".join(path[: depth + 1]) for path in paths for depth in range(len(path))]
    return list(dict.fromkeys([*TIME_COLUMNS, *groups]))


@dataclass(frozen=True, eq=False)
class Run:
    meta: dict[str, Any]  # JSON data; docs/results.md lists the keys.
    frames: pd.DataFrame
    passes: pd.DataFrame
    batches: pd.DataFrame
    errors: pd.DataFrame
    pictures: Pictures | None

    @property
    def arms(self) -> list[str]:
        return list(self.meta["arms"])

    @property
    def metrics(self) -> list[str]:
        return metrics_of(list(self.passes["pass_name"].unique()))

    def samples(self, metric: str) -> pd.DataFrame:
        """arm, trial, frame and ms, of the frames that have `metric`; NaN where not timed."""
        keys = ["arm", "trial", "frame"]
        if metric in TIME_COLUMNS:
            return self.frames[keys].assign(ms=self.frames[metric].astype(float))
        names = [name for name in self.metrics if is_subpass_of(name, metric)]
        parts = self.passes[self.passes["pass_name"].isin(names)]
        grouped = parts.groupby(keys, sort=False)["gpu_ms"]
        # A sum that lacks a part is not the pass's time.
        total = grouped.sum().where(grouped.count() == grouped.size())
        return total.astype(float).rename("ms").reset_index()

    def trial_times(self, metric: str) -> pd.DataFrame:
        """Each trial's median: trials by arms."""
        medians = self.samples(metric).groupby(["trial", "arm"])["ms"].median()
        return medians.unstack("arm").reindex(columns=self.arms).astype(float)

    def summary(self, metric: str) -> pd.DataFrame:
        samples, trials = self.samples(metric), self.trial_times(metric)
        baseline = trials[self.arms[0]].to_numpy()
        rows = []
        for arm in self.arms:
            times = samples.loc[samples["arm"] == arm, "ms"]
            errors = self.errors[self.errors["arm"] == arm]
            estimate = statistics.paired(baseline, trials[arm].to_numpy())
            speedup, low, high = estimate.ratio(len(self.arms) - 1)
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
                    "trials": estimate.count,
                    "missing": int(np.isnan(times).sum()),
                    "notes": "; ".join(self.meta["arms"][arm]["notes"]),
                }
            )
        return pd.DataFrame(rows, index=pd.Index(self.arms, name="arm"))
