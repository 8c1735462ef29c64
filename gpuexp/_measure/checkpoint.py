"""The results file in which a sweep keeps its points, or a search its candidates."""

import contextlib
import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, Literal

from .._data import journal, storage
from .._data.files import PathLike, check_path, check_writable, locked
from .._data.journal import Entry, Key, key_of
from .._data.labels import point_key
from .._data.meta import Meta
from .._data.run import Run
from .._data.tuning import Candidate, Tuning
from .._errors import FileError
from . import failures, provenance
from .workers.work import Adapter
from .workload import Workload, why_stale

# Of a setup, what makes it another sweep or search, and not the same one edited.
_IDENTITY = ("parameters", "size", "pixel_ratio", "metric", "margin", "times", "cache", "in_flight")


class StalePointWarning(UserWarning):
    """Where warnings are errors, this one stops the work before it replaces what is stored."""


@dataclass(frozen=True)
class Stored:
    """What a stored run was measured of, by which any worker can tell whether it still holds."""

    workload: object
    metric: str
    other_options: str | None  # How those that it was measured with differ from today's.

    def why_stale(self, workload: Workload, metric: str) -> str | None:
        other_metric = f"it was measured for {self.metric}" if metric != self.metric else None
        return why_stale(self.workload, workload) or other_metric or self.other_options


class Checkpoint:
    """A run for each point and adapter; a search has one point. Any of them may be stale.

    Several processes can add to one file. The file of another sweep or search is refused, so that
    it is not overwritten. A write that fails costs nothing: the next one tries again.

    Args:
        setup: What each run records of the call. A run that was measured with other "options" is
            stale.
        is_local: Whether to refuse the file of another adapter.
    """

    def __init__(
        self,
        path: PathLike,
        kind: Literal["sweep", "search"],
        setup: dict[str, Any],
        *,
        is_local: bool = False,
    ) -> None:
        self.path = check_path(path).absolute()  # The scene's function may change the folder.
        self.unsaved = ""  # Why the file is behind.
        self._kind, self._setup = kind, setup
        check_writable(self.path)
        self._machine = provenance.environment() if is_local else {}
        self._entries = self._checked(self._content())  # As the file was at first.
        self._by_point: dict[str, dict[Adapter, Entry]] = defaultdict(dict)
        for (point, *adapter), entry in self._entries.items():
            self._by_point[point][Adapter(*adapter)] = entry
        self._waiting: list[Run] = []
        self._added: list[bytes] = []  # To write again if the file is lost.
        self._searches: dict[Key, Tuning] = {}  # As each was last added.
        self._journal: bytes | None = None  # The id of the one that was last written to.

    def adapters(self, point: dict[str, Any]) -> list[Adapter]:
        """Return those for which the file had a run of this point when it was opened."""
        return list(self._by_point[point_key(point)])

    def finished(self, point: dict[str, Any]) -> dict[Adapter, Stored]:
        entries = self._by_point[point_key(point)].items()
        return {at: self._stored(each.meta) for at, each in entries if each.meta.is_whole}

    def run(self, point: dict[str, Any], adapter: Adapter) -> Run:
        return storage.unpacked(self.path, [self._by_point[point_key(point)][adapter]])[0]

    def candidates_for(self, opening: Run) -> tuple[list[Candidate], str | None]:
        """Return those that were tried before, and why none of them can be reused, if none can."""
        if not (adapters := self.adapters({})):
            return [], None
        here = Adapter.of(opening.meta)
        old = self.run({}, here if here in adapters else adapters[0]).meta
        reason: str | None = f"they were measured on {adapters[0]}"
        assert old.tuning and opening.meta.workload
        if here in adapters:
            reason = self._stored(old).why_stale(opening.meta.workload, opening.meta.metric)
        return [*old.tuning.candidates, *old.tuning.set_aside], reason

    def add_point(self, run: Run) -> None:
        """Queue a point for `save`. A stale one gives way only to a successor that is finished."""
        if run.meta.is_whole or Adapter.of(run.meta) not in self.finished(run.meta.point):
            self._waiting.append(run)

    def add_search(self, run: Run, *, is_done: bool) -> None:
        """Queue a search for `save`: until it is done, just what has changed, with no pictures."""
        tuning, key = run.meta.tuning, key_of(run.meta)
        assert tuning
        if not is_done:
            earlier = self._searches.get(key)
            update = tuning.update_since(earlier) if earlier else tuning
            run = replace(without_pictures(run), meta=replace(run.meta, tuning=update))
        self._searches[key] = tuning
        self._waiting.append(run)

    def save(self, stacklevel: int) -> None:
        """Append what is queued, and warn when that begins to fail."""
        was_behind = self.unsaved
        self._try_to_append()
        if self.unsaved and not was_behind:
            warnings.warn(f"{self.unsaved} The {self._kind} goes on.", stacklevel=stacklevel + 1)

    def close(self) -> None:
        """Append what is queued, and turn the journal into an ordinary results file."""
        self._try_to_append()
        with contextlib.suppress(FileError):  # A journal that stays lacks nothing.
            if journal.id_of(self.path):
                with locked(self.path):
                    if entries := self._checked(self._content()):
                        storage.write_entries(self.path, list(entries.values()))

    def _try_to_append(self) -> None:
        try:
            if self._waiting:
                self._append()
            self.unsaved = ""
        except Exception as error:
            lacking = "finished points" if self._kind == "sweep" else "candidates"
            self.unsaved = f"The checkpoint lacks {lacking}: {failures.explain(error)}."

    def _append(self) -> None:
        runs, pictured = self._waiting, None
        if self._kind == "sweep":  # Only the latest point keeps its pictures or outputs.
            runs, pictured = [*map(without_pictures, runs)], storage.packed(runs[-1:])
        records = [storage.packed([run]) for run in runs]
        with locked(self.path):
            if self._journal is None or journal.id_of(self.path) != self._journal:
                self._take_up_journal()
            journal.append(self.path, records, pictured)
        self._added += records
        self._waiting = []

    def _take_up_journal(self) -> None:
        """Start a journal, or join another process's. Put back any run that the file has lost."""
        content = self._content()
        there = self._checked(content)
        if not journal.id_of(self.path):
            journal.start(self.path, content)
        added = (entry for each in self._added for entry in storage.entries(self.path, each))
        known = journal.merged([*self._entries.values(), *added])
        if lost := [entry for key, entry in known.items() if key not in there]:
            journal.append(self.path, [storage.packed_entries(lost)], None)
        self._journal = journal.id_of(self.path)

    def _content(self) -> bytes:
        if not self.path.exists():
            return b""
        with storage.reading(self.path):
            if not (content := self.path.read_bytes()):
                raise ValueError("it is empty")
        return content

    def _checked(self, content: bytes) -> dict[Key, Entry]:
        entries = storage.entries(self.path, content) if content else []
        with storage.reading(self.path):
            for entry in entries:
                if changed := self._differences(entry.meta):
                    raise FileError(
                        f"{self.path} is the checkpoint of a {self._kind} that differs in "
                        f"{' and '.join(changed)}; choose another file, or delete it"
                    )
            return journal.merged(entries)

    def _differences(self, meta: Meta) -> list[str]:
        here, there = self._setup, self._setup_of(meta)
        changed = [name for name in _IDENTITY if here.get(name) != there.get(name)]
        if self._kind == "sweep" and list(meta.arms) != [name for name, *_ in here["arms"]]:
            changed.insert(0, "arms")
        machine = self._machine
        return changed + [
            key for key in ("adapter", "driver") if machine and getattr(meta, key) != machine[key]
        ]

    def _setup_of(self, meta: Meta) -> dict[str, Any]:
        setup = meta.sweep if self._kind == "sweep" else meta.tuning and meta.tuning.setup
        if not isinstance(setup, dict):
            raise FileError(f"{self.path} is no {self._kind}'s checkpoint; choose another file")
        return setup

    def _stored(self, meta: Meta) -> Stored:
        then = self._setup_of(meta).get("options", {})
        changed = [
            f"{name} went from {then.get(name, 'an unknown value')} to {value}"
            for name, value in self._setup["options"].items()
            if name not in then or then[name] != value
        ]
        return Stored(meta.workload, meta.metric, " and ".join(changed) or None)


def without_pictures(run: Run) -> Run:
    return replace(run, pictures=None, outputs={})
