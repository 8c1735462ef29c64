"""The form that a checkpoint has while work is under way: results files, one after another.

A zip must be written whole, at a cost that grows with its runs. A journal takes one more record at
a constant cost. Its header says where the finished records end, and is changed only once they are
on the disk, so a write that is cut short spoils nothing. docs/reference/results-format.md describes
the format.
"""

import os
import secrets
import struct
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from .files import replacing, writing
from .labels import point_key
from .meta import Meta

MAGIC = b"gpuexp journal 1"

_HEADER = struct.Struct("<16s16sQ")  # MAGIC, the id, and where the finished records end.
_RECORD = struct.Struct("<QI")  # The length and the CRC-32 of what follows.

Key = tuple[str, str, str]  # A point, and the name and the driver of the adapter that measured it.


@dataclass(frozen=True)
class Entry:
    """A stored run whose tables and pictures have not been unpacked."""

    meta: Meta
    pictures: dict[str, Any] | None  # The members that hold them, as in meta.json.
    outputs: dict[str, dict[str, str]]  # Likewise.
    tables: dict[str, str | pd.DataFrame]  # Each one's member, or itself if it was migrated.
    archive: zipfile.ZipFile

    def without_pictures(self) -> "Entry":
        return replace(self, pictures=None, outputs={})


def key_of(meta: Meta) -> Key:
    return point_key(meta.point), meta.adapter, meta.driver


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
        if old and old.meta.tuning and entry.meta.tuning:
            is_stale = _subject(old.meta) != _subject(entry.meta)
            tuning = entry.meta.tuning.merged_onto(old.meta.tuning, is_stale=is_stale)
            entry = replace(entry, meta=replace(entry.meta, tuning=tuning))
        elif old and old.meta.is_whole and not entry.meta.is_whole:
            continue
        kept[key] = entry
        if entry.pictures or entry.outputs:
            pictured = key[0]
    return {
        key: each if key[0] == pictured else each.without_pictures() for key, each in kept.items()
    }


def _subject(meta: Meta) -> object:
    """Return what a search's candidates were measured of."""
    return meta.workload, meta.metric, meta.tuning and meta.tuning.setup
