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
from .._errors import ArgumentError, check_choice, check_count, check_number
from . import candidates, diagnosis, diff, export, html, presentation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Results:
    """What `diagnose`, `profile`, `compare`, `sweep` or `tune` measured, as tables and charts.

    Printed, or as a cell's last value, it opens with the answer in one sentence. It holds one
    run for each comparison, point of a sweep or loaded file, and never pools them: every speed-up
    is against the baseline of its own run. Each table has a column `adapter`, one for each
    parameter of a sweep, and `run` if there are several. Get one from those functions or from
    `Results.load`, and do not construct it.

    Example:
        results = gx.compare(gx.scenes.city(), {"baseline": [], "batched": [gx.Batching()]})
        results.summary()
        results.plot("passes")
        results.save("batching.gpuexp")
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = tuple(runs)

    @cached_property
    def frames(self) -> pd.DataFrame:
        """A DataFrame with a row for each timed frame, in the order drawn.

        It has `arm`, `trial`, `frame` and the animation `time`; times in ms such as `wall_ms`,
        `cpu_ms` and `gpu_ms`; and counters such as `draws`, `binds` and `triangles`.

        Example:
            results.frames.groupby("arm")["draws"].median()
        """
        return self._stack([run.frames for run in self._runs])

    @cached_property
    def passes(self) -> pd.DataFrame:
        """A DataFrame with a row for each pass of each timed frame.

        It has `arm`, `trial`, `frame`, `pass_name`, `start_ms`, `gpu_ms`, `draws`, and `shaded`:
        the share of pixels shaded, where a shading rate applies.

        Example:
            results.passes.pivot_table("gpu_ms", "pass_name", "arm", aggfunc="median")
        """
        return self._stack([run.passes for run in self._runs])

    @cached_property
    def batches(self) -> pd.DataFrame:
        """A DataFrame with a row for each batched draw of each arm.

        It has `arm`, `pass_name`, `batch`, counts of `meshes`, `materials` and `textures`, and the
        `reason` why the batch could not join the one before.

        Example:
            results.batches["reason"].value_counts()
        """
        return self._stack([run.batches for run in self._runs])

    @cached_property
    def shaders(self) -> pd.DataFrame:
        """A DataFrame of the shader source that each arm's techniques added, as it was measured.

        It has `arm`, the `label` of the pass or function, the `name` of the source, and `source`.

        Example:
            print(results.shaders.query("arm == 'tiled'")["source"].item())
        """
        return self._stack([run.table("shaders") for run in self._runs])

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A DataFrame of the redundant work in each program's frame, the costliest first.

        A row is the calls of one `kind` from one `line` of your code: an "upload" of unchanged
        bytes, a "bind" that changes nothing, a "draw" that could join the one before, or a "create"
        in every frame. `what` names the resources. `count`, `bytes` and `cost_ms`, the time inside
        those calls, are for one frame. `objects` names the pygfx objects most involved.

        Example:
            gx.profile(canvas).findings.query("kind == 'upload'")[["bytes", "line", "objects"]]
        """
        return self._stack([run.table("findings") for run in self._runs])

    @cached_property
    def objects(self) -> pd.DataFrame:
        """A DataFrame of what each pygfx object of a program drew and uploaded in one frame.

        It has `object`, `draws` and `triangles` in all passes, `uploads`, `upload_bytes` and
        `unchanged_bytes`. An upload that several objects use is shared out among them.

        Example:
            gx.profile(figure).objects.nlargest(5, "triangles")
        """
        return self._stack([run.table("objects") for run in self._runs])

    @property
    def images(self) -> dict[str, Pixels]:
        """Each arm's picture, as a uint8 array of height x width x 4.

        They show the frame at `meta["image_time"]`, in the last run that has pictures.

        Example:
            PIL.Image.fromarray(results.images["baseline"])
        """
        pictured = [run.pictures for run in self._runs if run.pictures]
        images = pictured[-1].images if pictured else {}
        return {arm: image for arm, image in images.items() if arm != REFERENCE}

    @property
    def outputs(self) -> dict[str, dict[str, Array]]:
        """The read-only arrays that each arm's kernels wrote, by arm and then by name.

        They are those of the last run on `Arrays` that has any. For scenes it is empty.

        Example:
            np.allclose(results.outputs["tiled"]["y"], results.outputs["plain"]["y"])
        """
        found = [run.outputs for run in self._runs if run.outputs]
        return {arm: dict(arrays) for arm, arrays in found[-1].items()} if found else {}

    @property
    def best(self) -> dict[str, Any] | None:
        """The values that `tune` found fastest within its bounds, or None if there are none.

        In loaded results, a value that has no Python literal is its label. With several searches
        whose winners differ, `select` one first.

        Example:
            results = gx.tune(scene, gx.ShadingRate, over={"rate": ["2x2", "4x4"]}, max_flip=0.05)
            technique = gx.ShadingRate(**results.best)
        """
        return candidates.best_of(self._runs)

    @property
    def code(self) -> str | None:
        """The winner of `tune` or the advice of `diagnose` as Python to paste, or else None.

        Example:
            print(results.code)
        """
        if diagnosis.diagnosed(self._runs) and not candidates.tuned(self._runs):
            return diagnosis.diagnosis_of(self._runs).code
        return candidates.code_of(self._runs)

    @property
    def bound(self) -> str:
        """The largest of a diagnosis's `shares`: "cpu", "uploads", "geometry", "fill" or "shading".

        Example:
            gx.diagnose(scene).bound
        """
        return diagnosis.diagnosis_of(self._runs).bound

    @cached_property
    def shares(self) -> pd.DataFrame:
        """A DataFrame of the five parts of the frame that `diagnose` measured, by name.

        It has each one's `ms`, an interval from `low` to `high`, and its `share` of their sum.

        Example:
            found.shares.loc["geometry", "share"]
        """
        return diagnosis.table(self._runs, "shares").set_index("name")

    @cached_property
    def costs(self) -> pd.DataFrame:
        """A DataFrame of the passes, objects, materials and lights that `diagnose` found costliest.

        It has `kind`, `name`, and `ms` with an interval from `low` to `high`. That is a pass's time
        on the GPU, and for the others what a frame saves without them. An occluder has none of the
        three, but `occluded_ms`: how much longer the frame takes without it.

        Example:
            found.costs.query("kind == 'object'").head()
        """
        return diagnosis.table(self._runs, "costs")

    @cached_property
    def fixes(self) -> pd.DataFrame:
        """A DataFrame of the fixes that `diagnose` considered, the recommended first, by gain.

        It has the `fix`, its `outcome`, any `reason` for that, and its `flip`. `alone` is its
        speed-up over the baseline, and `added` over the best set without it. Each has an interval,
        as in `alone_low` and `alone_high`. What was not measured is NaN.

        Example:
            found.fixes.query("outcome == 'over max_flip'")
        """
        return diagnosis.table(self._runs, "fixes")

    @property
    def techniques(self) -> list[Any]:
        """The techniques that `diagnose` was given, and after them those that it recommends.

        For a program it is empty, and `code` has the advice.

        Example:
            gx.Renderer(scene, found.techniques)
        """
        return diagnosis.techniques_of(self._runs)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A DataFrame with a row for each candidate that `tune` tried, in that order.

        It has the candidate's values, its `status` and the `reason` for it, `mean_ms`, `speedup`
        with `low` and `high`, its errors, and whether it is on the Pareto `front`. For other
        results it is empty.

        Example:
            results.candidates.query("front").sort_values("mean_ms")
        """
        return candidates.candidates_table(self._runs)

    @cached_property
    def meta(self) -> dict[str, Any]:
        """A dict of what was measured, on which adapter and host, and with which options.

        It is JSON data, whose keys the manual lists in "Results files". With several runs it holds
        what they share, and each run's own under "runs".

        Example:
            results.meta["adapter"], results.meta["host"]["cpu"], results.meta["stopped"]
        """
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
        """Return a DataFrame of each arm's time, speed-up, 95% interval, verdict and image error.

        Args:
            metric: A time column of `frames`, or a pass name. By default it is "wall_ms" for
                scenes, "period_ms" with frames in flight, and for kernels the one that the run
                watched. The column "metric" names it.

        Example:
            results.summary("gpu_ms").loc["batched", ["speedup", "low", "high", "verdict"]]
        """
        if metric is None and not all(run.is_of_kernels for run in self._runs):
            metric = PERIOD if all(run.meta.in_flight > 1 for run in self._runs) else "wall_ms"
        metric = presentation.check_metric(self._runs, metric)
        return self._table("summary", metric).set_index("arm")

    def select(self, /, **values: object) -> "Results":
        """Return the `Results` of only those runs that have the given values.

        Args:
            **values: Values of a sweep's parameters, of `adapter`, or of `run`, which counts from
                0. It is an error if no run has them.

        Example:
            results.select(objects=1000).plot("passes")
        """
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

    def diff(
        self,
        earlier: "Results",
        metric: str | None = None,
        *,
        margin: float = 0.1,
        relative: bool = False,
        picture_tolerance: int | None = None,
    ) -> pd.DataFrame:
        """Return a DataFrame of how each arm's time, picture and counters changed since `earlier`.

        Runs are matched by scene, size, adapter and point of a sweep, and arms by name. This is
        weaker evidence than one comparison, as the two were not interleaved.

        Args:
            earlier: The results to set these against.
            metric: A time column or a pass name; by default the one that these results watched.
            margin: The share by which a time must change to be "faster" or "slower".
            relative: Compare each arm's speed-up over its own baseline, which a busy machine
                changes less, and not its time.
            picture_tolerance: How much of 255 the mean of a part of a picture may change by. By
                default no pixel may change.

        Returns:
            A row for each `arm` and `subject`: "time", "pictures", "outputs" or a counter. The
            `verdict` of a time is as in `summary`, with the `speedup` of new over old and its
            interval from `low` to `high`. Any other is "same", "changed" or "unknown", and
            `detail` says more. Times and counters have `old` and `new`. `label` is the arm's name
            in printed tables. `attrs["remarks"]` lists what else differs, such as the driver.

        Example:
            changes = results.diff(gx.Results.load("last week.gpuexp"))
            assert not changes["verdict"].isin(["slower", "changed"]).any()
        """
        if not isinstance(earlier, Results):
            raise ArgumentError(
                f"earlier must be a gx.Results, as Results.load gives; got {type(earlier).__name__}"
            )
        margin = check_number("margin", margin, 0, 0.5)
        if picture_tolerance is not None:
            check_count("picture_tolerance", picture_tolerance, 0, 255)
        metric = presentation.check_metric(self._runs, metric)
        tables, remarks = diff.diff(
            earlier._runs, self._runs, metric, margin, picture_tolerance, relative=relative
        )
        table = self._stack(tables)
        table.attrs["remarks"] = remarks
        return table

    def plot(
        self,
        kind: str | None = None,
        *,
        metric: str | None = None,
        x: str | None = None,
        crop: str | tuple[int, int, int, int] | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw a chart, and return its figure. That is not pyplot's, so it needs no closing.

        Args:
            kind: "speedup", "passes", "distribution", "timeline", "counters", "scaling",
                "tradeoff", "images", "flicker", "animation", "waterfall", "bandwidth", "front",
                "adapters" or "diagnosis". By default it is the first, or for a diagnosis the last.
            metric: A time column or a pass name; by default the one that the run watched.
                For "counters", one counter.
            x: The parameter of a sweep to put along the axis; by default the first.
            crop: For "images", a close-up: (x, y, width, height), or "auto" for where the arms
                differ most.
            ax: Draw into these axes, for a chart of one panel.

        Example:
            results.plot("distribution", metric="gpu_ms")
            results.plot("images", crop="auto")
        """
        kind = presentation.first_chart(self._runs) if kind is None else kind
        return presentation.plot(self._runs, kind, metric=metric, x=x, crop=crop, ax=ax)

    def save(self, path: PathLike, *, image_width: int | None = None) -> None:
        """Write one .gpuexp file, which `Results.load` reads. If this fails, the old file stays.

        Args:
            path: The file. Its folder is made if need be.
            image_width: Make the file small by reducing pictures to at most this width, beside a
                close-up at full resolution. With 0 they are left out. Either leaves out the clip,
                and all but 64 KiB of kernels' outputs. No figure in a table changes.

        Example:
            results.save("run.gpuexp", image_width=480)
        """
        if image_width is not None:
            check_count("image_width", image_width)
        storage.write(path, self._runs, image_width)

    @classmethod
    def load(cls, path: PathLike | Iterable[PathLike], *more: PathLike) -> "Results":
        """Read one .gpuexp file, or several into one `Results`. It needs no GPU.

        Args:
            path: A file or checkpoint of this gpuexp or an earlier one, or a list of them.
            *more: Further files. Each run stays apart from the others.

        Example:
            gx.Results.load("laptop.gpuexp", "desktop.gpuexp").plot("adapters")
        """
        single = isinstance(path, str | os.PathLike) or not isinstance(path, Iterable)
        paths = [check_path(each) for each in ([path] if single else path)]  # type: ignore[union-attr]
        if not paths and not more:
            raise ArgumentError("there is no path to load")
        return cls([run for each in (*paths, *more) for run in storage.read(each)])

    def export(self, path: PathLike, kind: str | None = None, **options: Any) -> None:
        """Write a file for other programs, of the type that the extension of `path` names.

        Args:
            path: .png, .svg or .pdf for a chart; .csv for a table; .json for a Chrome trace, which
                Perfetto opens; .html for a report in one file; .webp, .apng or .gif for a short
                clip of the arms side by side.
            kind: For a chart, as for `plot`. For a table, "summary" (the default), "frames",
                "passes", "batches", "shaders", "candidates", "findings", "objects", "shares",
                "costs" or "fixes".
            **options: For a chart, those of `plot`. The summary and the report take `metric`. A
                clip takes `fps`, which is 15 by default.

        Example:
            results.export("report.html")
            results.export("passes.csv", "passes")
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
