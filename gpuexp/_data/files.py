"""Writing a file so that it is either whole or as it was, and one process at a time."""

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from .._errors import ArgumentError, FileError

PathLike = str | os.PathLike[str]

_LOCK_SECONDS = 120
_NOT_FILES = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}


def check_path(path: object) -> Path:
    try:
        name = os.fspath(path) if isinstance(path, str | os.PathLike) else None
        if not isinstance(name, str) or not name or b"\0" in os.fsencode(name):
            raise ValueError
    except ValueError:  # Also a lone surrogate, which no file system can spell.
        raise ArgumentError(f"path must be a file's name; got {path!r}") from None
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises for "~name.csv")


def check_writable(path: Path) -> Path:
    """Fail before long work, not after it. Returns where links lead, to write through them."""
    with writing(path):
        with contextlib.suppress(FileNotFoundError):
            kind = stat.S_IFMT(path.stat().st_mode)  # It raises for links that loop.
            if kind != stat.S_IFREG:
                raise FileError(f"cannot write {path}: it is {_NOT_FILES.get(kind, 'a device')}")
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        # On Windows, tempfile takes a folder's refusal for a name in use, and tries without end.
        probe = _partial(target)
        probe.touch(exist_ok=False)
        probe.unlink()
    return target


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once all of it is on the disk."""
    target = check_writable(path)
    partial = _partial(target)
    with writing(path):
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
def locked(path: Path) -> Iterator[None]:
    """Hold a lock file beside `path`, where every machine that shares the folder finds it."""
    import filelock

    name = check_writable(path).with_name(".gpuexp.lock")
    with writing(path):
        while True:
            with name.open("ab") as file, filelock.FileLock(name, _LOCK_SECONDS, mode=0o666):
                # The last holder has removed its file, so a lock on that one excludes nobody.
                try:
                    if not os.path.samestat(os.fstat(file.fileno()), name.stat()):
                        continue
                except FileNotFoundError:
                    continue
                file.close()
                try:
                    yield
                finally:
                    with contextlib.suppress(OSError):  # Windows removes no file that is open.
                        name.unlink()
                return


def _partial(target: Path) -> Path:
    return target.with_name(f".gpuexp-{secrets.token_hex(8)}.part")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into ones that name the file."""
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror or error}") from error
