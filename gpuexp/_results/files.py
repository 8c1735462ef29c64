"""Writing a file so that it is either whole or as it was."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from .._errors import ArgumentError, FileError

PathLike = str | os.PathLike[str]


def check_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise ArgumentError(f"path must be a file's name; got {path!r}")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for "~name.csv")


def check_writable(path: Path) -> None:
    """Fail before long work, not after it."""
    with _naming(path):
        if path.is_dir():
            raise FileError(f"cannot write {path}: it is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once all of it is on the disk."""
    check_writable(path)
    target = path.resolve()  # Write through a link, not over it.
    partial = target.with_name(f".gpuexp-{secrets.token_hex(4)}.part")
    with _naming(path):
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror or error}") from error
