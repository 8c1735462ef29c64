"""What a search found, in words and as a short table."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._data.run import Run
from ..._data.tuning import Candidate, Tuning, Verified
from ..candidates import error_column, search_of, table_of, tuned
from ..tables import Tables
from . import answer, fidelity, wording

FIGURES = {
    "flip": "FLIP",
    "flicker": "flicker",
    "max_error": "max error",
    "gpu_bytes": "memory",
    "non_finite": "count of NaN pixels",
}
_ROWS = 8
_ENDS = {
    "exhausted": "",
    "budget": ", when the time was up",
    "interrupted": ", when it was interrupted",
    "stranded": ", when no worker was left",
    "running": " so far",
}


@dataclass(frozen=True)
class Account:
    heading: str
    sentences: list[str]
    headings: list[str]
    cells: list[list[str]]
    code: str


def figure(column: str, value: float, beside: float | None = None) -> str:
    """With enough digits to tell it from the one that it stands `beside`."""
    digits = next((n for n in range(3, 17) if f"{value:.{n}g}" != f"{beside or 0:.{n}g}"), 3)
    if column == "gpu_bytes":
        return fidelity.amount(value) if digits == 3 else f"{value:,.0f} bytes"
    return f"{value:,.0f}" if 1000 <= value < 1e15 and digits == 3 else f"{value:.{digits}g}"


def values(candidate: Candidate) -> str:
    return ", ".join(f"{name}={value}" for name, value in candidate.values.items() if value != "")


def bounds(tuning: Tuning) -> str:
    given = {name: bound for name, bound in tuning.bounds.items() if name != "non_finite"}
    return " and ".join(
        f"{FIGURES[name]} ≤ {figure(name, most)}" if most else f"a {FIGURES[name]} of 0"
        for name, most in given.items()
    )


def headline(view: Tables) -> str:
    """Say what the search of the view's one run found."""
    run = view.sources[0]
    tuning = search_of(run)
    best = next((each for each in tuning.candidates if each.status == "best"), None)
    if not best:
        return _why_none(run)
    limits = bounds(tuning)
    text = f"The fastest found{f' with {limits}' if limits else ''} is {values(best)}"
    if "best" not in run.arms:
        return f"{text}, but it was not measured again, so its speed-up is likely to be too high."
    return f"{text}: it {answer.of_winner(view, 'best')}."


def accounts(runs: Sequence[Run]) -> list[Account]:
    return [
        Account(
            f"Search on {wording.adapter(run.meta)}",
            [_count(run), *_cautions(run)],
            *_table(run),
            search_of(run).code or "",
        )
        for run in tuned(runs)
    ]


def as_text(runs: Sequence[Run]) -> list[str]:
    pages = []
    for each in accounts(runs):
        pages.append(
            wording.page(each.heading, wording.aligned(each.headings, each.cells), each.sentences)
        )
        pages += [each.code.rstrip()] if each.code else []
    return pages


def warnings(runs: Sequence[Run]) -> list[str]:
    lines = [_why_none(run) for run in runs if search_of(run).best is None]
    lines += [text for run in runs for text in (*run.meta.warnings, *(run.meta.omissions or ()))]
    return list(dict.fromkeys(lines))


def _why_none(run: Run) -> str:
    tuning = search_of(run)
    found = tuning.candidates
    if tuning.nearest is not None:
        nearest = found[tuning.nearest]
        return f"No candidate meets the bounds. The nearest is {values(nearest)}: {nearest.reason}."
    failed = [each for each in found if each.status == "failed"]
    first = f" The first was {values(failed[0])}: {_cut(failed[0].reason)}" if failed else ""
    return f"No candidate could be measured.{first}"


def _count(run: Run) -> str:
    tuning = search_of(run)
    found = tuning.candidates
    counts = Counter[str]("timed" if each.status == "best" else each.status for each in found)
    words = {
        "timed": "timed",
        "dropped": "dropped as surely slower",
        "rejected": "rejected by a bound",
        "failed": "failed",
        "duplicate": "drew another's frame",
    }
    parts = ", ".join(
        f"{counts[status]} {text}" for status, text in words.items() if counts[status]
    )
    return (
        f"It tried {len(found):,} of {tuning.combinations:,} combinations in "
        f"{tuning.seconds:,.0f} s{_ENDS[tuning.stopped]}: {parts}."
    )


def _cautions(run: Run) -> list[str]:
    tuning = search_of(run)
    found = tuning.candidates
    lines = []
    if not run.is_of_kernels and not tuning.bounds.keys() & {"flip", "flicker", "max_error"}:
        lines.append("Nothing bounds the picture's error; max_flip would.")
    elif not run.is_of_kernels and tuning.best is not None:
        lines.append(_verification(tuning.verified))
    if tuning.baseline:
        lines.append(f"The baseline, whose outputs are taken as right, has {tuning.baseline}.")
    failed = [each for each in found if each.status == "failed"]
    if failed and (tuning.best or tuning.nearest is not None):
        lines.append(f"The first to fail was {values(failed[0])}: {_cut(failed[0].reason)}")
    if "best" in run.arms and len(found) > 1:
        lines.append("Only the best was measured on fresh trials; the others' figures are rough.")
    if len(found) > _ROWS:
        lines.append(f"These are the first {_ROWS}; results.candidates has all.")
    return lines


def _verification(verified: Verified | None) -> str:
    if not verified:
        return "The best's picture was not confirmed on fresh frames."
    if not verified.frames:
        return "The best's picture met the bounds in a comparison of every frame of the animation."
    rest = ", which are all the rest of the animation" * verified.is_whole
    return f"The best's picture was confirmed on {verified.frames:,} fresh frames{rest}."


def _cut(reason: str) -> str:
    return reason if len(reason) <= 300 else f"{reason[:300]}…"


def _table(run: Run) -> tuple[list[str], list[list[str]]]:
    """The best, then the others by speed, then by error."""
    table, found, error = table_of(run), search_of(run).candidates, error_column(run)
    table["rank"] = table["status"].map({"best": 0, "timed": 1, "dropped": 1, "rejected": 2})
    shown = table.sort_values(["rank", "mean_ms", error], kind="stable").head(_ROWS)
    columns: dict[str, Any] = {error: fidelity.flip} | {"max_error": fidelity.error}
    if not run.is_of_kernels:
        columns = {"flip": fidelity.flip, "flicker": fidelity.flicker}
    headings = [
        "candidate",
        "status",
        "speed-up",
        "95% interval",
        *map(FIGURES.__getitem__, columns),
    ]
    rows: list[Any] = list(shown.itertuples())
    cells = [
        [
            values(found[row.Index]),
            row.status,
            *(
                ["", ""]
                if math.isnan(row.speedup)
                else ["0 ms", ""]
                if math.isinf(row.speedup)
                else [wording.speedup(row), wording.interval(row)]
            ),
            *(text(getattr(row, name)) for name, text in columns.items()),
            wording.number(row.gpu_bytes / 1e6),
        ]
        for row in rows
    ]
    return [*headings, "GPU MB"], cells
