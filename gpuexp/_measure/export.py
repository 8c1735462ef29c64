"""Results as files for other programs."""

import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .._charts import html, trace
from .._errors import ArgumentError, check_choice
from . import presentation
from .files import replacing
from .run import Run

_TABLES = ("summary", "frames", "passes", "batches")
_EXTENSIONS = (".png", ".svg", ".pdf", ".csv", ".json", ".html")

Tables = Callable[[str, str], pd.DataFrame]  # By the table's name and the metric.


def export(
    runs: Sequence[Run], tables: Tables, path: Path, kind: str | None, options: dict[str, Any]
) -> None:
    extension = check_choice(f"the extension of {path.name}", path.suffix.lower(), _EXTENSIONS)

    def takes(*names: str) -> None:
        given = {*options, *(() if kind is None else ["kind"])}
        for name in given - set(names):
            raise ArgumentError(f"export to {extension} takes no {name} here")

    if extension == ".csv":
        name = check_choice("kind", kind or "summary", _TABLES)
        takes("kind", *(["metric"] if name == "summary" else []))
        metric = presentation.check_metric(runs, options.get("metric"))
        table = tables(name, metric)
        content = _csv(table.assign(metric=metric) if name == "summary" else table)
    elif extension == ".json":
        takes()
        content = json.dumps(trace.chrome_trace(presentation.view(runs)), allow_nan=False).encode()
    elif extension == ".html":
        takes("metric")
        content = report(runs, charts(runs, options.get("metric")), options.get("metric"))
    else:
        takes("kind", "metric", "x", "crop")
        content = _chart(runs, kind or "speedup", extension[1:], **options)
    with replacing(path) as file:
        file.write(content)


def charts(runs: Sequence[Run], metric: str | None) -> dict[str, bytes]:
    """Every chart that has something to show, as PNG, by name."""
    view = presentation.view(runs, metric)
    wanted: dict[str, dict[str, Any]] = {"speedup": {"metric": metric}}
    if view.parameters:
        wanted["scaling"] = {"metric": metric}
    if view.passes["gpu_ms"].notna().any():
        wanted["passes"] = {}
    wanted |= {"distribution": {"metric": metric}, "timeline": {}, "counters": {}}
    # Differences of rounding alone are no trade-off.
    lossy = bool((view.rows["flip"] > 1e-4).any())
    if lossy:
        wanted["tradeoff"] = {"metric": metric}
    if any(run.pictures for run in runs):
        wanted["images"] = {}
    drawn = {kind: _chart(runs, kind, "png", **options) for kind, options in wanted.items()}
    if lossy and "images" in drawn:
        drawn["close-up"] = _chart(runs, "images", "png", crop="auto")
    return drawn


def report(runs: Sequence[Run], charts: dict[str, bytes], metric: str | None) -> bytes:
    batches = [run.batches for run in runs]
    return html.as_report(presentation.view(runs, metric), charts, batches).encode()


def _chart(runs: Sequence[Run], kind: str, format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    presentation.plot(runs, kind, **options).savefig(buffer, format=format, dpi=160)
    return buffer.getvalue()


def _csv(table: pd.DataFrame) -> bytes:
    def inert(cell: Any) -> Any:
        """A spreadsheet runs text that starts like a formula, unless an apostrophe leads it."""
        formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if formula else cell

    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    return table.map(inert).rename(columns=inert).to_csv(index=False).encode("utf-8-sig")
