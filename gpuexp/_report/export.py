"""Results as files for other programs."""

import io
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from .._data.files import write_whole
from .._data.pictures import Pixels
from .._data.run import Run
from .._errors import ArgumentError, check_choice, check_number
from . import diagnosis, html, presentation
from .candidates import candidates_table, search_of, tuned
from .charts import trace
from .tables import Tables as View
from .text import breakdown
from .text.fidelity import reference_name

# No lossy codec, since its own noise would look like flicker.
_CLIP_FORMATS: dict[str, dict[str, Any]] = {
    ".webp": {"format": "WEBP", "lossless": True, "quality": 10, "method": 1, "kmax": 0},
    ".apng": {"format": "PNG"},
    ".gif": {"format": "GIF"},
}
_TABLES = ("summary", "frames", "passes", "batches", "shaders", "candidates", "findings", "objects")
EXTENSIONS = (".png", ".svg", ".pdf", ".csv", ".json", ".html", *_CLIP_FORMATS)
_DPI = 160
_ROUNDING_FLIP = 0.002  # Differences up to this are no trade-off worth a chart.

# By the table's name, the metric, and the names of the columns that are yet to be added.
Tables = Callable[[str, str, Sequence[str]], pd.DataFrame]


def export(
    runs: Sequence[Run], tables: Tables, path: Path, kind: str | None, options: dict[str, Any]
) -> None:
    extension = check_choice(f"the extension of {path.name}", path.suffix.lower(), EXTENSIONS)

    def takes(*names: str) -> None:
        given = {*options, *(() if kind is None else ["kind"])}
        for name in given - set(names):
            raise ArgumentError(f"export to {extension} takes no {name} here")

    if extension == ".csv":
        name = check_choice("kind", kind or "summary", (*_TABLES, *diagnosis.TABLES))
        takes("kind", *(["metric"] if name == "summary" else []))
        metric = presentation.check_metric(runs, options.get("metric"))
        if name == "summary":
            content = _csv(_summary(runs, tables, metric))
        elif name in diagnosis.TABLES:
            meta = diagnosis.only_run(runs).meta
            table = diagnosis.table(runs, name)
            content = _csv(table.assign(adapter=meta.adapter, software=meta.software))
        elif name == "candidates":
            content = _csv(_candidates(runs))
        else:
            content = _csv(_caveats(runs, tables(name, metric, ["software", "notes"])))
    elif extension == ".json":
        takes()
        content = json.dumps(trace.chrome_trace(presentation.view(runs)), allow_nan=False).encode()
    elif extension in _CLIP_FORMATS:
        takes("fps")
        content = _clip(runs, extension, **options)
    elif extension == ".html":
        takes("metric")
        view = presentation.view(runs, options.get("metric"))
        wanted = _charts_of(view, options.get("metric"))
        shown = {name: wanted[name] for name in wanted if not _is_on_top(view, name)}
        content = _report(view, {name: pngs[0] for name, pngs in _drawn(view, shown).items()})
    else:
        takes("kind", "metric", "x", "crop")
        kind = kind or presentation.first_chart(runs)
        content = presentation.chart(runs, kind, extension[1:], **options)
    write_whole(path, content)


def export_folder(runs: Sequence[Run], folder: Path, name: str, metric: str | None) -> list[Path]:
    """The report, and each of its charts as a PNG."""
    view = presentation.view(runs, metric)
    drawn = _drawn(view, _charts_of(view, metric), with_plain=True)
    files = {folder / f"{name}.html": _report(view, {kind: x[0] for kind, x in drawn.items()})}
    files |= {folder / f"{name}-{kind}.png": pngs[-1] for kind, pngs in drawn.items()}
    for path, content in files.items():
        write_whole(path, content)
    return list(files)


def _charts_of(view: View, metric: str | None) -> dict[str, dict[str, Any]]:
    """Return the options of every chart that has something to show, by name."""
    runs = view.sources
    wanted: dict[str, dict[str, Any]] = {"speedup": {"metric": metric}}
    if breakdown.applies(view):  # A lone arm has no speed-up.
        del wanted["speedup"]
    if len({search_of(run).metric for run in tuned(runs)}) == 1:
        wanted = {"front": {}} | wanted
    if presentation.first_chart(runs) == "diagnosis":
        wanted = {"diagnosis": {}} | wanted
    adapters = {(run.meta.adapter, run.meta.driver) for run in runs}
    if len(adapters) > 1 and any(len(run.arms) > 1 for run in runs):
        wanted["adapters"] = {"metric": metric}
    if view.parameters:
        wanted["scaling"] = {"metric": metric}
    wanted |= {kind: {} for kind in presentation.worth_showing(view)}
    if view.passes["gpu_ms"].notna().any():
        wanted["passes"] = {}
    wanted |= {"distribution": {"metric": metric}, "timeline": {}, "counters": {}}
    lossy = bool((view.rows["flip"] > _ROUNDING_FLIP).any())
    if lossy:
        wanted["tradeoff"] = {"metric": metric}
    if pictured := [run.pictures for run in runs if run.pictures]:
        wanted["images"] = {}
        if pictured[-1].flicker_maps:
            wanted["flicker"] = {}
    if lossy and "images" in wanted:
        wanted["close-up"] = {"crop": "auto"}
    return wanted


def _is_on_top(view: View, name: str) -> bool:
    """Whether the chart under the report's answer already shows what this one does."""
    lead = presentation.lead_chart(view)
    if lead and name == lead[0]:
        return name == "front" or view.metric == view.judged_metric
    return name == "speedup" and not view.parameters and view.metric == view.judged_metric


def _drawn(
    view: View, wanted: dict[str, dict[str, Any]], *, with_plain: bool = False
) -> dict[str, list[bytes]]:
    """Return each chart as a PNG for the report, and then as one for a file, if that differs."""
    from .charts import style  # matplotlib is slow to import, so not with the package.

    found = {}
    with ThreadPoolExecutor(2) as pool:  # Pillow compresses while the next chart is drawn.
        for name, options in wanted.items():
            kind = "images" if name == "close-up" else name
            figure = presentation.plot(view.sources, kind, view, **options)
            is_dark = name in presentation.OF_PICTURES
            images = [style.pixels(figure, _DPI)] if with_plain or not is_dark else []
            if is_dark:
                style.darken(figure)
                images.insert(0, style.pixels(figure, _DPI))
            found[name] = [pool.submit(_png, image) for image in images]
    return {name: [each.result() for each in pngs] for name, pngs in found.items()}


def _png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=4, dpi=(_DPI, _DPI))
    return file.getvalue()


def _report(view: View, charts: dict[str, bytes]) -> bytes:
    shown = {name: png for name, png in charts.items() if not _is_on_top(view, name)}
    return html.as_report(view, shown).encode()


def _clip(runs: Sequence[Run], extension: str, fps: object = 15) -> bytes:
    from .charts import images  # matplotlib is slow to import, so not with the package.

    speed = check_number("fps", fps, 1, 50)  # Browsers slow down a GIF that is any faster.
    run = next((run for run in reversed(runs) if run.pictures), None)
    if not run or not run.pictures:
        raise ArgumentError("these results hold no pictures, and so no clip")
    if not run.pictures.clip:
        why = "they were saved without one, as image_width does"
        if not run.errors["max_error"].max() > 0:
            why = "no arm's picture differs, so there is nothing to set side by side"
        raise ArgumentError(f"these results hold no clip: {why}")
    frames = images.labelled_frames(presentation.view([run]), run.pictures.clip, speed)
    return _encode_clip(frames, extension, speed)


def _summary(runs: Sequence[Run], tables: Tables, metric: str) -> pd.DataFrame:
    """Each row says what reference its errors are against."""
    names = [reference_name(run.meta) if run.meta.reference else "" for run in runs]
    table = tables("summary", metric, ["reference"] * any(names))
    if any(names):
        table["reference"] = [names[index] for index in table.get("run", [0] * len(table))]
    return table


def _candidates(runs: Sequence[Run]) -> pd.DataFrame:
    if not (searches := tuned(runs)):
        raise ArgumentError("only the results of gx.tune have candidates")
    records = [search_of(run) for run in searches]
    metrics = [record.metric for record in records for _ in record.candidates]
    return candidates_table(runs, ["metric"]).assign(metric=metrics).reset_index()


def _caveats(runs: Sequence[Run], table: pd.DataFrame) -> pd.DataFrame:
    """A file goes on without its results, so each row says what was software or emulated."""
    metas = [runs[index].meta for index in table.get("run", [0] * len(table))]
    notes = [meta.arms[arm].notes for meta, arm in zip(metas, table["arm"], strict=True)]
    return table.assign(
        software=[meta.software for meta in metas], notes=["; ".join(each) for each in notes]
    )


def _csv(table: pd.DataFrame) -> bytes:
    def inert(cell: Any) -> Any:
        """A spreadsheet runs text that starts like a formula, unless an apostrophe leads it."""
        formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if formula else cell

    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    return table.map(inert).rename(columns=inert).to_csv(index=False).encode("utf-8-sig")


def _encode_clip(pictures: Sequence[Pixels], extension: str, fps: float) -> bytes:
    frames = [Image.fromarray(each) for each in pictures]
    if extension == ".gif":  # One palette and no dither, or still pixels would change.
        palette = Image.fromarray(np.concatenate(pictures)[::3, ::3]).quantize(256)
        frames = [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames]
    file = io.BytesIO()
    playing: dict[str, Any] = {"append_images": frames[1:], "duration": round(1000 / fps)}
    frames[0].save(file, save_all=True, loop=0, **playing, **_CLIP_FORMATS[extension])
    return file.getvalue()
