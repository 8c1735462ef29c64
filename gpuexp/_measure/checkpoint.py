"""The results file in which a sweep keeps its points between sittings."""

import dataclasses
import json
from typing import Any

from .._errors import FileError
from .._results import storage
from .._results.files import PathLike, check_path, check_writable
from .._results.run import Run
from . import provenance
from .workers.work import Adapter

Key = tuple[str, Adapter]  # Of a point, and where it was measured.


def point_key(point: dict[str, Any]) -> str:
    return json.dumps(point, sort_keys=True)


def run_key(run: Run) -> Key:
    return point_key(run.meta["point"]), Adapter.of(run.meta)


def with_point(runs: dict[Key, Run], run: Run) -> dict[Key, Run]:
    """Only the newest point keeps its pictures or outputs."""
    earlier = {
        key: dataclasses.replace(old, pictures=None, outputs={}) for key, old in runs.items()
    }
    return earlier | {run_key(run): run}


def is_whole(run: Run) -> bool:
    return run.meta["stopped"] not in ("interrupted", "failed")


class Checkpoint:
    """`runs` may be stale. The file of another sweep is refused, so that it is not overwritten."""

    def __init__(self, path: PathLike, setup: dict[str, Any], *, is_local: bool) -> None:
        self.path = check_path(path).absolute()  # The scene's function may change the folder.
        check_writable(self.path)
        runs = storage.read(self.path) if self.path.exists() else []
        here = _identity(setup, list(dict.fromkeys(arm[0] for arm in setup["arms"])))
        # Workers may have any adapter, and each point is kept under its own.
        machine = provenance.environment() if is_local else {}
        for run in runs:
            if not isinstance(run.meta.get("sweep"), dict):
                raise FileError(f"{path} is no sweep's checkpoint; choose another file")
            there = _identity(run.meta["sweep"], run.arms)
            changed = [name for name in here if there[name] != here[name]]
            changed += [
                name
                for name in ("adapter", "driver")
                if machine and run.meta[name] != machine[name]
            ]
            if changed:
                raise FileError(
                    f"{path} is the checkpoint of a sweep that differs in {' and '.join(changed)}; "
                    "choose another file, or delete it"
                )
        self.runs = {run_key(run): run for run in runs}
        self.is_saved = True

    def whole(self, point: str) -> dict[Adapter, dict[str, Any]]:
        """For each adapter that has finished a point, what tells whether it is stale."""
        return {
            adapter: {name: run.meta.get(name) for name in ("workload", "metric")}
            for (key, adapter), run in self.runs.items()
            if key == point and is_whole(run)
        }

    def add(self, run: Run) -> None:
        """A stale point gives way only to a successor that is finished."""
        old = self.runs.get(run_key(run))
        if is_whole(run) or not old or not is_whole(old):
            self.is_saved = False
            self.runs = with_point(self.runs, run)

    def save(self) -> None:
        if not self.is_saved:
            storage.write(self.path, list(self.runs.values()))
            self.is_saved = True


def _identity(setup: dict[str, Any], arms: list[str]) -> dict[str, Any]:
    """What makes a sweep another one, and not the same one edited."""
    names = ("parameters", "size", "pixel_ratio", "metric", "margin", "times", "cache", "in_flight")
    return {"arms": arms} | {name: setup.get(name) for name in names}
