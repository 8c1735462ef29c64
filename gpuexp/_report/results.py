"""`Results`: the tables, pictures and charts of one or more comparisons."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from .._data import storage
from .._data.array_error import Array
from .._data.files import PathLike, check_path
from .._data.labels import label
from .._data.pictures import REFERENCE, Pixels
from .._data.records import as_json
from .._data.run import PERIOD, Run
from .._errors import ArgumentError, check_choice, check_count
from . import candidates, export, html, presentation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Results:
    """What `compare`, `sweep`, `tune` and `Results.load` return.

    It holds one run for each comparison, point of a sweep or file, and never pools them: every
    speed-up is against the baseline of its own run.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = tuple(runs)

    @cached_property
    def frames(self) -> pd.DataFrame:
        """A row for each timed frame, in the order drawn."""
        return self._stack([run.frames for run in self._runs])

    @cached_property
    def passes(self) -> pd.DataFrame:
        """A row for each pass of each timed frame."""
        return self._stack([run.passes for run in self._runs])

    @cached_property
    def batches(self) -> pd.DataFrame:
        """A row for each batch of each arm, with the reason why it is a batch of its own."""
        return self._stack([run.batches for run in self._runs])

    @property
    def images(self) -> dict[str, Pixels]:
        """Each arm's picture, from the last run that has pictures."""
        pictured = [run.pictures for run in self._runs if run.pictures]
        images = pictured[-1].images if pictured else {}
        return {arm: image for arm, image in images.items() if arm != REFERENCE}

    @property
    def outputs(self) -> dict[str, dict[str, Array]]:
        """Each arm's read-only outputs by name, from the last run on `Arrays` that has them."""
        found = [run.outputs for run in self._runs if run.outputs]
        return {arm: dict(arrays) for arm, arrays in found[-1].items()} if found else {}

    @property
    def best(self) -> dict[str, Any] | None:
        """The values that `tune` found fastest within its bounds, or None if there are none."""
        return candidates.best_of(self._runs)

    @property
    def code(self) -> str | None:
        """`best` as Python to paste."""
        return candidates.code_of(self._runs)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A row for each candidate that `tune` tried, in that order."""
        return candidates.candidates_table(self._runs)

    @cached_property
    def meta(self) -> dict[str, Any]:
        """What was measured, and on what. With several runs: what they share, and "runs"."""
        first, *others = metas = [as_json(run.meta) for run in self._runs]
        shared = {
            key: value
            for key, value in first.items()
            if all(other.get(key) == value for other in others)
        }
        shared["format_version"] = storage.FORMAT_VERSION
        shared["software"] = any(run.meta.software for run in self._runs)
        return shared | {"runs": metas} if others else shared

    def summary(self, metric: str | None = None) -> pd.DataFrame:
        """A row for each arm: its time, speed-up, 95% interval, verdict and image error.

        `metric` is a time column of `frames`, or a pass name. By default it is "wall_ms" for
        scenes, "period_ms" with frames in flight, and for kernels the one that the run watched.
        The column "metric" names it.
        """
        if metric is None and not all(run.is_of_kernels for run in self._runs):
            metric = PERIOD if all(run.meta.in_flight > 1 for run in self._runs) else "wall_ms"
        metric = presentation.check_metric(self._runs, metric)
        return self._table("summary", metric).set_index("arm")

    def select(self, /, **values: object) -> "Results":
        """The runs with these values of a sweep's parameters, of `adapter` or of `run`."""
        runs = [
            (run, {"adapter": run.meta.adapter, "run": index} | run.meta.point)
            for index, run in enumerate(self._runs)
        ]
        for name, value in values.items():
            check_choice("what to select by", name, {key: 0 for _, keys in runs for key in keys})
            wanted = label(name, value)
            choices = list(dict.fromkeys(keys[name] for _, keys in runs if name in keys))
            runs = [(run, keys) for run, keys in runs if name in keys and keys[name] == wanted]
            if not runs:
                valid = ", ".join(map(repr, choices))
                raise ArgumentError(f"{name} must be one of {valid}; got {value!r}")
        return Results([run for run, _ in runs])

    def plot(
        self,
        kind: str = "speedup",
        *,
        metric: str | None = None,
        x: str | None = None,
        crop: str | tuple[int, int, int, int] | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw a chart. The figure is not pyplot's, so there is nothing to close.

        Args:
            kind: "speedup", "passes", "distribution", "timeline", "counters", "scaling",
                "tradeoff", "images", "flicker", "animation", "waterfall", "bandwidth", "front" or
                "adapters".
            metric: A time column or a pass name; by default the one that the run watched.
                For "counters", one counter.
            x: The parameter of a sweep to put along the axis; by default the first.
            crop: For "images", a close-up: (x, y, width, height), or "auto" for where the arms
                differ most.
            ax: Draw into these axes, for a chart of one panel.
        """
        return presentation.plot(self._runs, kind, metric=metric, x=x, crop=crop, ax=ax)

    def save(self, path: PathLike, *, image_width: int | None = None) -> None:
        """Write one .gpuexp file.

        `image_width` makes it small: pictures are reduced to at most that width, beside a close-up
        at full resolution. With 0 they are left out. The clip is left out. Of kernels' outputs, it
        keeps 64 KiB. No figure in a table changes.
        """
        if image_width is not None:
            check_count("image_width", image_width)
        storage.write(path, self._runs, image_width)

    @classmethod
    def load(cls, path: PathLike | Iterable[PathLike], *more: PathLike) -> "Results":
        """Read one .gpuexp file, or several into one. It needs no GPU."""
        single = isinstance(path, str | os.PathLike) or not isinstance(path, Iterable)
        paths = [check_path(each) for each in ([path] if single else path)]  # type: ignore[union-attr]
        if not paths and not more:
            raise ArgumentError("there is no path to load")
        return cls([run for each in (*paths, *more) for run in storage.read(each)])

    def export(self, path: PathLike, kind: str | None = None, **options: Any) -> None:
        """Write a file for other programs, chosen by the extension of `path`.

        .png, .svg and .pdf take the arguments of `plot`. For .csv, `kind` is "summary" (the
        default), "frames", "passes", "batches" or "candidates". .json is a Chrome trace, for
        Perfetto. .html is a report in one file. The summary and the report take `metric`. .webp,
        .apng and .gif are a short clip of the arms side by side, played at `fps` frames a second,
        15 by default.
        """
        export.export(self._runs, self._table, check_path(path), kind, options)

    def __repr__(self) -> str:
        return presentation.as_text(self._runs)

    def _repr_html_(self) -> str:
        return html.as_table(presentation.view(self._runs))

    def _table(self, name: str, metric: str, reserved: Collection[str] = ()) -> pd.DataFrame:
        if name != "summary":
            return self._stack([run.table(name) for run in self._runs], reserved)
        tables = [run.public_summary(metric).assign(metric=metric) for run in self._runs]
        return self._stack([table.reset_index() for table in tables], reserved)

    def _stack(self, tables: list[pd.DataFrame], reserved: Collection[str] = ()) -> pd.DataFrame:
        """One table of every run's, with the columns that tell the runs apart.

        No parameter takes the name of a column, nor one that is `reserved` for a later column.
        """
        taken = {"adapter", "run", *reserved, *(name for table in tables for name in table.columns)}
        columns = {name: name for run in self._runs for name in run.meta.point}
        for name in [name for name in columns if name in taken]:
            prefixed = f"scene_{name}"
            while prefixed in taken or prefixed in columns.values():
                prefixed = f"scene_{prefixed}"
            columns[name] = prefixed
        marked = []
        for index, (run, table) in enumerate(zip(self._runs, tables, strict=True)):
            point = {columns[name]: value for name, value in run.meta.point.items()}
            origin = {"adapter": run.meta.adapter} | ({"run": index} if len(tables) > 1 else {})
            front, back = (pd.DataFrame(each, index=table.index) for each in (point, origin))
            marked.append(
                pd.concat([table[["arm"]], front, table.drop(columns="arm"), back], axis=1)
            )
        filled = [table for table in marked if len(table)] or marked[:1]
        return pd.concat(filled, ignore_index=True)
