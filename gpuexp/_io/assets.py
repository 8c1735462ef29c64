"""What the readers of every file format share: local files, and what they hand back."""

import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from .. import _limits as limits
from .._errors import FileError, LimitError

NOT_UTF8 = "is not UTF-8. Save the files that hold it as UTF-8."

_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)  # one letter is a Windows drive


@dataclass
class Model:
    root: Any
    camera: Any = None
    animate: Callable[[float], None] | None = None
    duration: float = 0.0
    notes: list[str] = field(default_factory=list)


def check_limit(path: Path, what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise LimitError(f"{path}: {amount:,} {what} is over the limit of {limit:,}")


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():  # also keeps us from waiting on a pipe or a device
            raise FileError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
        check_limit(path, "bytes", path.stat().st_size, limits.MAX_FILE_BYTES)
        data = path.read_bytes()
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from error
    if data.startswith(b"version https://git-lfs"):
        raise FileError(f"{path}: only a Git LFS pointer. Fetch the file with: git lfs pull")
    return data


def printable(text: str) -> str:
    """With escapes for the bytes that were not UTF-8, which no table or page could hold."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 255:x}", text)


def read_beside(owner: Path, reference: str, notes: list[str]) -> bytes:
    """The local file that `owner` refers to, by a name that may be percent-encoded."""
    names = [name.replace("\\", "/") for name in (unquote(reference), reference)]
    if _REMOTE.match(names[0]):
        raise FileError(
            f"{owner}: refers to {reference!r}, but only local files are read. "
            "Save it beside the model and refer to it by a relative path."
        )
    paths = [owner.parent / name for name in names]
    try:
        path = next(filter(os.path.isfile, paths), None)
        return read_file(path or _in_any_case(owner.parent, names, notes) or paths[0])
    except FileError as error:
        cause = error if printable(reference) == reference else f"the name {NOT_UTF8}"
        raise FileError(
            f"{owner}: cannot read '{printable(reference)}', which it needs ({cause})"
        ) from error


def _in_any_case(folder: Path, names: list[str], notes: list[str]) -> Path | None:
    """The file that Windows or macOS would open: they ignore case, or how accents are composed.

    Without this, a model that loads there fails on Linux, as 3 of the 17 names that
    test_files.py and test_mesh_files.py try for a buffer or a texture do.
    """
    for name in names:
        found = [folder]
        for part in PurePosixPath(name).parts:
            found = [each for path in found for each in _entries_like(path, part)]
        if len(found) > 1:
            listed = " and ".join(sorted(map(str, found)))
            raise FileError(f"{listed} differ only in case or accents, and none has that name")
        if found and os.path.isfile(found[0]):  # noqa: PTH113 (Path's raises for a long name)
            notes.append(f"{name!r} is not there, so {found[0].name!r} is read for it.")
            return found[0]
    return None


def _entries_like(folder: Path, name: str) -> list[Path]:
    with suppress(OSError, ValueError):
        if (folder / name).exists():
            return [folder / name]
        return [each for each in folder.iterdir() if _folded(each.name) == _folded(name)]
    return []


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
