"""A search, at any point after its opening, as a run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..._data.run import Run
from ..._data.tuning import Tuning, Verified, as_literals
from ..._report.candidates import search_of
from .. import provenance
from ..comparison import INTERRUPTED
from .search import Search


def run_of(search: Search, setup: dict[str, Any], code: str | None, notes: Sequence[str]) -> Run:
    """That of the winner's fresh trials or, until there are any, of the baseline alone."""
    assert search.opening
    ledger, opening, winner = search.ledger, search.opening.meta, search.winner
    run = search.final[1] if search.final else search.opening
    entries = dict(ledger.entries)
    nearest = None if winner else search.final[0] if search.final else ledger.nearest()
    omissions = [*search.omissions, *notes]
    if search.stopped == "interrupted":
        omissions.append(f"{INTERRUPTED}; the {len(entries)} finished candidates are kept.")
    if winner:
        entries[winner] = replace(entries[winner], status="best", reason="")
    best = search.setup.space.values(winner) if winner else None
    verified = search.verified.get(winner) if winner else None
    tried = [each.values for each in entries.values()]
    tuning = Tuning(
        parameters=search.setup.space.names,
        combinations=search.setup.space.size,
        bounds=ledger.bounds.most,
        baseline=search_of(search.opening).baseline,
        has_reference=search.setup.options.reference is not None,
        metric=search.metric,
        budget=search.budget,
        seconds=search.seconds,
        stopped=search.stopped or "running",
        candidates=[each.as_stored() for each in entries.values()],
        set_aside=[each.as_stored() for each in search.set_aside if each.values not in tried],
        best=best and as_literals(best),
        verified=Verified(verified.frames, verified.is_whole) if verified else None,
        nearest=list(entries).index(nearest) if nearest else None,
        code=code,
        setup=setup,
    )
    lines = [provenance.as_line(each) for each in omissions]
    meta = replace(run.meta, workload=opening.workload, tuning=tuning, omissions=lines)
    return replace(run, meta=meta, best=best)
