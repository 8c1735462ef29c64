"""The form that a checkpoint has while work is under way: results files, one after another.

A zip must be written whole, at a cost that grows with its runs. A journal takes one more record at
a constant cost. Its header says where the finished records end, and is changed only once they are
on the disk, so a write that is cut short spoils nothing. docs/results.md describes the format.
"""

import json
import os
import secrets
import struct
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .files import replacing, writing

MAGIC = b"gpuexp journal 1"

_HEADER = struct.Struct("<16s16sQ")  # MAGIC, the id, and where the finished records end.
_RECORD = struct.Struct("<QI")  # The length and the CRC-32 of what follows.

Key = tuple[str, str, str]  # A point, and the name and the driver of the adapter that measured it.


@dataclass(frozen=True)
class Entry:
    """A stored run whose tables and pictures have not been unpacked."""

    meta: dict[str, Any]  # As in meta.json.
    archive: zipfile.ZipFile
    index: int  # Of its tables in `archive`.

    def without_pictures(self) -> "Entry":
        return replace(self, meta=self.meta | {"pictures": None, "outputs": {}})


def point_key(point: dict[str, Any]) -> str:
    return json.dumps(point, sort_keys=True)


def key_of(meta: dict[str, Any]) -> Key:
    return point_key(meta["point"]), meta["adapter"], meta["driver"]


def is_whole(meta: dict[str, Any]) -> bool:
    return meta["stopped"] not in ("interrupted", "failed")


def start(path: Path, first: bytes) -> None:
    """Replace the file by a journal, whose one record is `first`, unless that is empty."""
    parts = _framed([first] if first else [])
    with replacing(path) as file:
        end = _HEADER.size + sum(map(len, parts))
        file.writelines([_HEADER.pack(MAGIC, secrets.token_bytes(16), end), *parts])


def id_of(path: Path) -> bytes | None:
    """Return what tells this journal from any that replaces it, or None if it is no journal."""
    if not path.exists():
        return None
    with writing(path), path.open("rb") as file:
        header = file.read(_HEADER.size)
    is_journal = header.startswith(MAGIC) and len(header) == _HEADER.size
    return _HEADER.unpack(header)[1] if is_journal else None


def append(path: Path, records: Sequence[bytes], temporary: bytes | None) -> None:
    """Add records, and after them one that lasts until the next call. The caller holds the lock."""
    with writing(path), path.open("r+b") as file:
        _, name, end = _HEADER.unpack(file.read(_HEADER.size))
        file.truncate(end)
        file.seek(end)
        file.writelines(_framed(records))
        end = file.tell()
        file.writelines(_framed([temporary] if temporary else []))
        file.flush()
        os.fsync(file.fileno())
        file.seek(0)
        file.write(_HEADER.pack(MAGIC, name, end))
        file.flush()
        os.fsync(file.fileno())


def records(content: bytes) -> list[bytes]:
    """Return a journal's records. Only one of the finished ones counts as damaged if it is torn."""
    *_, end = _HEADER.unpack_from(content)
    found, at = [], _HEADER.size
    while at + _RECORD.size <= len(content):
        length, checksum = _RECORD.unpack_from(content, at)
        record = content[at + _RECORD.size : at + _RECORD.size + length]
        if not record or len(record) < length or zlib.crc32(record) != checksum:
            break
        found.append(record)
        at += _RECORD.size + length
    if at < end:
        raise ValueError(f"record {len(found) + 1} of its journal is not valid")
    return found


def _framed(contents: Iterable[bytes]) -> list[bytes]:
    return [part for each in contents for part in (_RECORD.pack(len(each), zlib.crc32(each)), each)]


def merged(entries: Iterable[Entry]) -> dict[Key, Entry]:
    """Keep the latest entry for each point and adapter, and the pictures of the latest point."""
    kept: dict[Key, Entry] = {}
    pictured = None
    for entry in entries:
        old = kept.get(key := key_of(entry.meta))
        if old and "tuning" in entry.meta:
            tuning = _merged_search(old.meta, entry.meta)
            entry = replace(entry, meta=entry.meta | {"tuning": tuning})
        elif old and is_whole(old.meta) and not is_whole(entry.meta):
            continue
        kept[key] = entry
        if entry.meta["pictures"] or entry.meta.get("outputs"):
            pictured = key[0]
    return {
        key: each if key[0] == pictured else each.without_pictures() for key, each in kept.items()
    }


def search_update(earlier: dict[str, Any], tuning: dict[str, Any]) -> dict[str, Any]:
    """Reduce a search to the candidates that changed since `earlier`, and those that it names."""
    known, nearest = _by_values(earlier["candidates"]), _nearest(tuning)
    changed = [
        each
        for key, each in _by_values(tuning["candidates"]).items()
        if each != known.get(key) or each["status"] == "best" or each is nearest
    ]
    index = changed.index(nearest) if nearest else None
    return tuning | {"candidates": changed, "set_aside": [], "nearest": index, "is_update": True}


def _merged_search(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Keep each candidate of `old` until `new` has a successor. Outdated ones are never reused."""
    earlier, tuning = old["tuning"], dict(new["tuning"])
    is_update = tuning.pop("is_update", False)
    subjects = [
        (each.get("workload"), each["metric"], each["tuning"]["setup"]) for each in (old, new)
    ]
    outdated = earlier.get("outdated", [])
    if subjects[0] != subjects[1]:
        outdated = [*outdated, *earlier["set_aside"], *earlier["candidates"]]
        earlier = {"candidates": [], "set_aside": []}
    tried = _by_values(tuning["candidates"])
    if is_update:
        unseated = [
            each | {"status": "timed"} if each["status"] == "best" else each
            for each in earlier["candidates"]
        ]
        tried = _by_values(unseated) | tried
        if nearest := _nearest(tuning):
            tuning["nearest"] = list(tried).index(point_key(nearest["values"]))
    others = _by_values([*earlier["set_aside"], *tuning["set_aside"], *earlier["candidates"]])
    return tuning | {
        "candidates": list(tried.values()),
        "set_aside": [each for key, each in others.items() if key not in tried],
        "outdated": [each for key, each in _by_values(outdated).items() if key not in tried],
    }


def _by_values(candidates: Iterable[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {point_key(each["values"]): each for each in candidates}


def _nearest(tuning: dict[str, Any]) -> dict[str, Any] | None:
    return None if tuning["nearest"] is None else tuning["candidates"][tuning["nearest"]]
