"""One interleaved comparison, as data. `Results` holds one or more, and never pools them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._engine.ir.tasks import is_subpass_of
from .array_error import Array
from .hitches import Hitch, without_stalls
from .meta import Meta
from .pictures import Pictures
from .speedup import VISITS_TO_CONFIRM, Speedup, Timings, speedup_of
from .statistics import Floats

TIME_COLUMNS = ("wall_ms", "sync_ms", "cpu_ms", "gpu_ms")
LONE_TIMES = (*TIME_COLUMNS, "upload_ms", "submit_ms", "encode_ms")  # The last is of programs.
PERIOD = "period_ms"
OVERLAPPED_TIMES = (PERIOD, "period_cpu_ms", "period_gpu_ms")  # Only with frames in flight.
FRAME_TIMES = (*LONE_TIMES, *OVERLAPPED_TIMES)

# What every run's tables hold at least. The renderer may give more.
COLUMNS = {
    "frames": ("arm", "trial", "frame", "time", *TIME_COLUMNS, "renderer"),
    "passes": ("arm", "trial", "frame", "pass_name", "start_ms", "gpu_ms", "draws", "shaded"),
    "batches": ("arm", "pass_name", "batch", "meshes", "materials", "textures", "reason"),
    "errors": ("arm", "time", "flip", "psnr", "max_error", "non_finite", "worst", "flicker"),
}
# Likewise for the tables that only some runs have, in `more_tables`. A line here is all that a new
# one needs to be saved, and checked at load.
OPTIONAL_COLUMNS = {
    "shaders": ("arm", "label", "name", "source"),
    "findings": ("arm", "kind", "what", "count", "bytes", "cost_ms", "line", "objects"),
    "objects": (
        "arm",
        "object",
        "draws",
        "triangles",
        "uploads",
        "upload_bytes",
        "unchanged_bytes",
    ),
}
TEXT_COLUMNS = {"arm", "pass_name", "reason", "batch", "label", "name", "source"}  # No others are.
TEXT_COLUMNS |= {"kind", "what", "line", "objects", "object"}

_IMAGE_ERRORS = (
    "flip",
    "flicker",
    "psnr",
    "max_error",
    "worst_flip",
    "worst_time",
    "non_finite",
)


def metrics_of(pass_names: list[str], in_flight: int = 1) -> list[str]:
    """The time columns, every pass, and every name that passes are grouped under."""
    paths = [name.split("/") for name in dict.fromkeys(pass_names)]
    groups = ["/".join(path[: depth + 1]) for path in paths for depth in range(len(path))]
    return list(
        dict.fromkeys([*TIME_COLUMNS, *(OVERLAPPED_TIMES if in_flight > 1 else ()), *groups])
    )


@dataclass(frozen=True, eq=False)
class Run:
    """One comparison's metadata, tables and pictures."""

    meta: Meta
    frames: pd.DataFrame
    passes: pd.DataFrame
    batches: pd.DataFrame
    errors: pd.DataFrame
    pictures: Pictures | None
    outputs: dict[str, dict[str, Array]] = field(default_factory=dict)  # By arm and name.
    more_tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # See `OPTIONAL_COLUMNS`.
    best: dict[str, Any] | None = None  # A search's winning objects, which a file cannot hold.
    techniques: list[Any] | None = None  # Likewise, those that a diagnosis recommends.

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in COLUMNS} | self.more_tables

    def table(self, name: str) -> pd.DataFrame:
        """Return a table by name. An optional one that the run lacks has no rows."""
        found = self.tables.get(name)
        return pd.DataFrame(columns=list(OPTIONAL_COLUMNS[name])) if found is None else found

    @property
    def is_of_kernels(self) -> bool:
        """Whether it ran on `Arrays`, and not on a scene."""
        return self.meta.kernels is not None

    @property
    def has_image_errors(self) -> bool:
        """Whether it is of a scene, or of kernels that have a picture among their outputs."""
        return not self.meta.kernels or self.meta.kernels.picture is not None

    @property
    def arms(self) -> list[str]:
        return list(self.meta.arms)

    @property
    def has_cycles(self) -> bool:
        """Whether its turns are whole cycles of work that recurs."""
        return any(each.cycle > 1 for each in self.meta.survey.values())

    def hitches(self, arm: str) -> dict[str, Hitch]:
        """Return an arm's hitches by metric."""
        return self.meta.survey[arm].hitches if arm in self.meta.survey else {}

    @property
    def metrics(self) -> list[str]:
        return metrics_of(list(self.passes["pass_name"].unique()), self.meta.in_flight)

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
        return None if self.meta.times else self.meta.duration

    def trial_times(self, metric: str, absent: float = math.nan) -> pd.DataFrame:
        """Trials by arms, with `absent` where a pass did not run.

        A turn's median would hide a cost that comes every few frames. So where there is one, or
        where stalls can be told by drawing again, its time is the mean of its frames.
        """
        samples = self.samples(metric)
        if self.has_cycles and len(self.starts) > 2 and self.starts.nunique() == 1:
            samples = without_stalls(samples)
        turns = samples.groupby(["trial", "arm"])["ms"]
        is_mean = self.has_cycles or self.meta.revisits is not None
        times: Any = turns.mean() if is_mean else turns.median()
        table = times.astype(float).unstack("arm", fill_value=absent)
        return pd.DataFrame(table.reindex(self.starts.index, columns=self.arms, fill_value=absent))

    def visits(self, metric: str, absent: float = math.nan) -> Floats:
        """Arms by trials by visits: `trial_times`, and then the times when drawn again."""
        first = self.trial_times(metric, absent)
        times = np.full((*first.T.shape, VISITS_TO_CONFIRM), np.nan)
        times[:, :, 0] = first.T
        counts = dict.fromkeys(first.index, 0)
        for revisit in self.meta.revisits or ():
            trial = revisit.trial
            counts[trial] += 1
            again = [revisit.ms[arm].get(metric, absent) for arm in self.arms]
            times[:, first.index.get_loc(trial), counts[trial]] = np.array(again, float)
        return times

    def timings(self, baseline: Floats, arms: Iterable[Floats]) -> list[Timings]:
        """From times as `visits` gives them."""
        starts, duration = np.asarray(self.starts, np.float64), self.duration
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
            verdict = estimate.verdict(self.meta.margin)
            if arm == self.arms[0] and not math.isnan(speedup):
                low, high, verdict = speedup, speedup, "same"
            rows.append(
                {
                    "median_ms": times.quantile(0.5),
                    "p95_ms": times.quantile(0.95),
                    "p99_ms": times.quantile(0.99),
                    "speedup": speedup,
                    "low": low,
                    "high": high,
                    "verdict": verdict,
                    **picture_columns(errors),
                    "trials": estimate.trials,
                    "missing": int(np.isnan(times).sum()),
                    "notes": "; ".join(self.meta.arms[arm].notes),
                }
            )
        table = pd.DataFrame(rows, index=pd.Index(self.arms, name="arm"))
        if "gpu_bytes" in self.frames:
            table["gpu_bytes"] = self.frames.groupby("arm")["gpu_bytes"].max()
        if self.meta.kernels:
            runs = self.frames
            if self.has_cycles:  # The median run is not the typical one.
                runs = runs.assign(
                    gpu_ms=runs.groupby(["arm", "trial"])["gpu_ms"].transform("mean")
                )
            for name, column in self.meta.kernels.columns(runs).items():
                table[name] = column
        return table

    def public_summary(self, metric: str) -> pd.DataFrame:
        """Kernels' has no columns about pictures, but for two if an output is a picture."""
        table = self.summary(metric)
        if self.is_of_kernels:
            of_pictures = {*_IMAGE_ERRORS, "frames_compared"} - {"max_error", "non_finite"}
            kept = {"flip", "psnr"} if self.has_image_errors else set()
            table = table.drop(columns=list(of_pictures - kept))
        return table.assign(software=self.meta.software)


def picture_columns(errors: pd.DataFrame) -> dict[str, float]:
    """Sum up one arm's image errors over all the frames compared."""
    errors = errors[errors["flip"].notna()]
    if not len(errors):
        return dict.fromkeys(_IMAGE_ERRORS, math.nan) | {"frames_compared": 0}
    # A search's quick check marks no frame as the worst.
    worst = errors.iloc[int(errors.get("worst", errors["flip"]).argmax())]
    non_finite = float(errors["non_finite"].max())
    flawed = errors["max_error"].max() > 0 or non_finite > 0
    return {
        "flip": float(errors["flip"].mean()),
        "flicker": float(errors["flicker"].mean()),
        "psnr": float(errors["psnr"].min()),
        "max_error": float(errors["max_error"].max()),
        "worst_flip": float(worst["flip"]),
        "worst_time": float(worst["time"]) if flawed else math.nan,
        "non_finite": non_finite,
        "frames_compared": len(errors),
    }
