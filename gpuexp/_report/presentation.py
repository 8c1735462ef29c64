"""Runs as the plain tables that charts, tables and reports are made from."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from .._data.run import FRAME_TIMES, Run
from .._errors import ArgumentError, check_choice
from .candidates import search_of, tuned
from .diagnosis import diagnosed, only_run
from .tables import Tables
from .text import answer, breakdown, wording
from .text import diagnosis as diagnosis_text
from .text import search as search_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The arguments of `plot` that each kind takes.
KINDS = {
    "speedup": ("metric", "x", "ax"),
    "passes": ("metric", "ax"),
    "distribution": ("metric", "ax"),
    "timeline": ("ax",),
    "counters": ("metric", "ax"),
    "scaling": ("metric", "x", "ax"),
    "tradeoff": ("metric", "ax"),
    "images": ("crop",),
    "flicker": (),
    "animation": ("metric", "ax"),
    "waterfall": ("ax",),
    "bandwidth": ("ax",),
    "front": ("ax",),
    "adapters": ("metric", "ax"),
    "diagnosis": (),
}
_FOR_PICTURES = ("tradeoff", "images")
_FOR_SCENES = ("flicker", "animation", "waterfall")
OF_PICTURES = ("images", "flicker", "close-up")  # Whose colours a dark page must leave alone.
_MAX_ARMS_SHOWN = 12


def check_metric(runs: Sequence[Run], metric: str | None) -> str:
    """By default, the one that the runs watched, if they could time it."""
    if metric is None:
        watched = runs[0].meta.metric
        timed = all(run.samples(watched)["ms"].notna().any() for run in runs)
        return watched if timed else "wall_ms"
    return check_choice("metric", metric, {name: 0 for run in runs for name in run.metrics})


def view(runs: Sequence[Run], metric: str | None = None) -> Tables:
    metric = check_metric(runs, metric)

    def summaries(name: str) -> pd.DataFrame:
        tables = [run.summary(name).reset_index().assign(run=at) for at, run in enumerate(runs)]
        return pd.concat(tables, ignore_index=True)

    rows = summaries(metric)
    is_pass_of_kernels = metric not in FRAME_TIMES and all(run.is_of_kernels for run in runs)
    whole = "gpu_ms" if is_pass_of_kernels else "wall_ms"

    def by_row(tables: list[pd.DataFrame]) -> pd.DataFrame:
        numbered = []
        for index, table in enumerate(tables):
            arms = rows.loc[rows["run"] == index, "arm"]
            numbers = dict(zip(arms, arms.index, strict=True))
            numbered.append(table.assign(row=table["arm"].map(numbers)))
        return pd.concat([each for each in numbered if len(each)] or numbered, ignore_index=True)

    return Tables(
        metric,
        runs,
        rows,
        rows if metric == whole else summaries(whole),
        by_row([run.samples(metric) for run in runs]),
        by_row([run.frames for run in runs]),
        by_row([run.passes for run in runs]),
    )


def headline(tables: Tables) -> str:
    """Return the sentence that answers the results' question."""
    runs = tables.sources
    if breakdown.applies(tables):
        return breakdown.breakdown(tables).headline
    if len(tuned(runs)) < len(runs):
        return answer.answer(tables)
    if len(runs) == 1:
        return search_text.headline(tables)
    said = (search_text.headline(view([run])) for run in runs)
    return " ".join(map("{}: {}".format, map(wording.capital, tables.run_names()), said))


def as_text(runs: Sequence[Run], metric: str | None = None) -> str:
    answers = [diagnosis_text.as_text(each) for each in diagnoses(runs)]
    if len(answers) < len(runs) or metric:
        tables = view(runs, metric)
        if searches := search_text.as_text(runs):
            answers += [textwrap.fill(headline(tables), 100), *searches]
        answers.append(wording.as_text(tables, "" if searches else headline(tables)))
    return "\n\n".join(answers)


def lead_chart(tables: Tables) -> tuple[str, dict[str, Any]] | None:
    """Return the kind and options of the chart that shows the answer, unless bars of HTML do."""
    if len({search_of(run).metric for run in tuned(tables.sources)}) == 1:
        return "front", {}
    if tables.parameters:
        has_speedups = len(tables.rows) > len(tables.runs)
        return "speedup" if has_speedups else "scaling", {"metric": tables.judged_metric}
    return None


def diagnoses(runs: Sequence[Run]) -> list[Tables]:
    """Return a view of each run that has a diagnosis."""
    return [view([run]) for run in diagnosed(runs)]


def first_chart(runs: Sequence[Run]) -> str:
    """Return the kind of chart to draw if none is named."""
    return "diagnosis" if len(runs) == 1 and runs[0].meta.diagnosis else "speedup"


def worth_showing(view: Tables) -> list[str]:
    """Those of the optional charts that have something to show, and room to show it."""
    runs = view.sources
    if sum(len(run.arms) - 1 for run in runs) > _MAX_ARMS_SHOWN:
        return []
    if any(run.is_of_kernels for run in runs):
        return ["bandwidth"] * all(run.meta.kernels and run.meta.kernels.copy for run in runs)
    shows = {
        "animation": any(len(run.arms) > 1 and run.starts.nunique() > 2 for run in runs),
        "waterfall": any(cause and cause.parts for cause in view.causes),
    }
    return [kind for kind, worth in shows.items() if worth]


def chart(runs: Sequence[Run], kind: str, format: str = "png", **options: Any) -> bytes:
    from .charts import style  # matplotlib is slow to import, so not with the package.

    return style.encode(plot(runs, kind, **options), format, dpi=160)


def plot(
    runs: Sequence[Run], kind: str, known: Tables | None = None, /, **options: Any
) -> "Figure":
    """`known` is a view of all the runs, which is used again if it has the chart's metric."""
    from .charts import plots  # matplotlib is slow to import, so not with the package.

    check_choice("kind", kind, KINDS)
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - set(KINDS[kind]):
        takes = ", ".join(KINDS[kind]) or "no option"
        raise ArgumentError(f"the {kind} chart takes {takes}, not {name}")
    of_kernels = [run.is_of_kernels for run in runs]
    unsuited = _FOR_SCENES + _FOR_PICTURES * (not any(run.has_image_errors for run in runs))
    if kind in unsuited and all(of_kernels):
        suited = ", ".join(name for name in KINDS if name not in unsuited)
        raise ArgumentError(f"the {kind} chart is for scenes; kernels have {suited}")
    if kind == "bandwidth" and not all(of_kernels):
        raise ArgumentError("the bandwidth chart is for kernels that were compared on gx.Arrays")
    if kind == "front":
        if not (runs := tuned(runs)):
            raise ArgumentError('the front chart is for results of gx.tune; others have "tradeoff"')
        options["metric"] = search_of(runs[0]).metric
        if any(search_of(run).metric != options["metric"] for run in runs):
            raise ArgumentError("these searches watched different metrics; select one of them")
    if kind == "diagnosis":
        runs = [only_run(runs)]
    if kind == "tradeoff":
        runs = [run for run in runs if run.has_image_errors]
    if kind in ("images", "flicker"):
        pictured = [run for run in runs if run.pictures]
        if not pictured:
            raise ArgumentError("these results hold no pictures; a sweep keeps its last point's")
        options["pictures"] = pictured[-1].pictures
        runs = pictured[-1:]
    metric = options.pop("metric", None)
    if kind == "counters":
        options["counter"], metric = metric, None
    if kind == "passes" and metric is None:
        metric = "gpu_ms"
    if not known or len(known.sources) != len(runs) or known.metric != check_metric(runs, metric):
        known = view(runs, metric)
    return plots.draw(kind, known, **options)
