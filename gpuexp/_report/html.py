"""The notebook's table and the report. Templates escape everything that they are given."""

import base64
import functools
from collections.abc import Sequence
from typing import Any

import pandas as pd

from .presentation import diagnoses
from .tables import Tables
from .text import breakdown, diagnosis, wording
from .text import search as search_text
from .text.fidelity import recipe

_BATCHES_SHOWN = 200


def as_table(view: Tables) -> str:
    """A diagnosis stands in the place of its comparison's table, so that it fits one screen."""
    is_diagnosis = all(meta.diagnosis for meta in view.runs)
    return _render("diagnosis.html" if is_diagnosis else "table.html", view)


def as_report(view: Tables, charts: dict[str, bytes], batches: Sequence[pd.DataFrame]) -> str:
    """One page that needs no other file. `batches` has a table for each run."""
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
    encoded = {name: base64.b64encode(png).decode() for name, png in charts.items()}
    return _render("report.html", view, charts=encoded, runs=runs, kernels=view.is_of_kernels)


def _render(template: str, view: Tables, **values: object) -> str:
    headings, cells = wording.table(view)
    if breakdown.applies(view):
        values |= {"breakdown": breakdown.breakdown(view), "details": wording.lone_details(view)}
    page: str = (
        _templates()
        .get_template(template)
        .render(
            metric=wording.capital(wording.measured(view)),
            setting=wording.setting(view),
            headings=headings,
            cells=cells,
            sentences=[wording.sentence(view, row) for row in view.records],
            cautions=wording.cautions(view),
            remarks=wording.remarks(view),
            searches=search_text.accounts(view.sources),
            answers=[diagnosis.answer(each) for each in diagnoses(view.sources)],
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
