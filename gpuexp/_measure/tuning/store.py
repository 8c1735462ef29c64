"""The results file in which searches keep their candidates between sittings, a run an adapter."""

from dataclasses import replace
from typing import Any

from ..._errors import FileError
from ..._results import storage
from ..._results.files import PathLike, check_path, check_writable
from ..._results.run import Run
from ..._results.tuning import Candidate
from ..workers.work import Adapter
from ..workload import why_stale


class Store:
    """The file of another search is refused, so that it is not overwritten."""

    def __init__(self, path: PathLike, setup: dict[str, Any]) -> None:
        self.path = check_path(path).absolute()
        check_writable(self.path)
        runs = storage.read(self.path) if self.path.exists() else []
        for run in runs:
            theirs = run.meta.get("tuning", {}).get("setup")
            if not isinstance(theirs, dict):
                raise FileError(f"{path} is no checkpoint of gx.tune; choose another file")
            if changed := [name for name in setup if theirs.get(name) != setup[name]]:
                raise FileError(
                    f"{path} is the checkpoint of a search that differs in "
                    f"{' and '.join(changed)}; choose another file, or delete it"
                )
        self.runs = {Adapter.of(run.meta): run for run in runs}

    def candidates_for(self, opening: Run) -> tuple[list[Candidate], str | None]:
        """Those that were tried before, and why none of them can be reused, if none can."""
        if not self.runs:
            return [], None
        old = self.runs.get(Adapter.of(opening.meta))
        reason: str | None
        if old is None:
            adapter, old = next(iter(self.runs.items()))
            reason = f"they were measured on {adapter}"
        elif old.meta["metric"] != opening.meta["metric"]:
            reason = f"they were measured for {old.meta['metric']}"
        else:
            reason = why_stale(old.meta.get("workload"), opening.meta["workload"])
        tuning = old.meta["tuning"]
        stored = [Candidate.of_json(each) for each in (*tuning["candidates"], *tuning["set_aside"])]
        return stored, reason

    def save(self, run: Run, *, with_pictures: bool) -> None:
        kept = run if with_pictures else replace(run, pictures=None, outputs={})
        self.runs[Adapter.of(run.meta)] = kept
        storage.write(self.path, list(self.runs.values()))
