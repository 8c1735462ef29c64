"""The notebook's table and the report. Templates escape everything that they are given."""

import base64
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import bars, presentation
from .tables import Tables
from .text import breakdown, diagnosis, wording
from .text import search as search_text
from .text.fidelity import recipe

_BATCHES_SHOWN = 200


@dataclass(frozen=True)
class Lead:
    """The chart that follows the answer, in base64. `narrow` is for a phone."""

    name: str
    png: str
    narrow: str = ""


def as_table(view: Tables) -> str:
    """A diagnosis stands in the place of its comparison's table, so that it fits one screen."""
    if all(meta.diagnosis for meta in view.runs):
        return _render("diagnosis.html", view)
    return _render("table.html", view, lead=_lead(view))


def _lead(view: Tables, *, with_narrow: bool = False) -> Lead | None:
    if not (found := presentation.lead_chart(view)):
        return None
    from .charts import style  # matplotlib is slow to import, so not with the package.

    kind, options = found
    pngs = [presentation.chart(view.sources, kind, **options)]
    if with_narrow:
        with style.narrow():
            pngs.append(presentation.chart(view.sources, kind, **options))
    return Lead(kind, *map(_base64, pngs))


def _base64(png: bytes) -> str:
    return base64.b64encode(png).decode()


def as_report(view: Tables, charts: Mapping[str, bytes]) -> str:
    """One page that needs no other file."""
    batches = [run.batches for run in view.sources]
    runs = [
        {
            "name": name,
            "meta": meta,
            "arms": {arm: recipe(about) for arm, about in meta.arms.items()},
            "reference": meta.reference and recipe(meta.reference),
            "batch_count": len(table),
            "batch_columns": list(table.columns),
            "batches": table.head(_BATCHES_SHOWN).to_numpy().tolist(),
        }
        for name, meta, table in zip(view.run_names(), view.runs, batches, strict=True)
    ]
    return _render(
        "report.html",
        view,
        lead=_lead(view, with_narrow=True),
        charts={name: _base64(png) for name, png in charts.items()},
        pictures=presentation.OF_PICTURES,
        runs=runs,
        kernels=view.is_of_kernels,
    )


def _render(template: str, view: Tables, **values: object) -> str:
    headings, cells = wording.table(view)
    if breakdown.applies(view):
        values |= {"breakdown": breakdown.breakdown(view), "details": wording.lone_details(view)}
    else:
        values |= {"details": wording.details(view), "bars_key": bars.key(view)}
        values["bars"] = [] if values.get("lead") else bars.bars(view)
    page: str = (
        _templates()
        .get_template(template)
        .render(
            headline=presentation.headline(view),
            setting=wording.setting(view),
            metric=wording.capital(wording.measured(view)),
            headings=headings,
            cells=cells,
            software=wording.SOFTWARE * any(meta.software for meta in view.runs),
            cautions=wording.cautions(view),
            remarks=wording.remarks(view),
            searches=search_text.accounts(view.sources),
            answers=[diagnosis.answer(each) for each in presentation.diagnoses(view.sources)],
            **values,
        )
    )
    return page


@functools.cache
def _templates() -> Any:
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
