"""The lines of an OBJ or MTL file."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from ..._errors import FileError
from ..assets import printable

DECIMAL_POINTS = "expected numbers with decimal points, and spaces between them"

_COMMENT = re.compile(r"(^|\s)#.*")
_COMMENT_AFTER_FILE = re.compile(r"(\.\w+\"?)\s+#.*")
# A name may hold a '#': 3ds Max calls its materials "Material #1", "Material #2" and so on.
_NAMES = re.compile(r"\s*(usemtl|newmtl)\s", re.IGNORECASE)
_FILES = re.compile(r"\s*(mtllib|map_\w+)\s", re.IGNORECASE)


Statement = tuple[int, str, list[str]]  # The line number, the keyword and the other words.


def statements(path: Path, data: bytes) -> Iterator[Statement]:
    return statements_of(text_of(path, data).splitlines())


def text_of(path: Path, data: bytes) -> str:
    """Bytes that are not UTF-8 are kept apart, as lone surrogates, so that no two names merge."""
    if b"\0" in data[:4]:
        raise FileError(f"{path}: is UTF-16 or is not text. Save it as UTF-8.")
    return data.decode("utf-8-sig", "surrogateescape")


def statements_of(lines: list[str], lines_before: int = 0) -> Iterator[Statement]:
    carried = ""
    for number, line in enumerate([*lines, ""], lines_before):
        line = carried + line
        if "#" in line and not _NAMES.match(line):
            line = (_COMMENT_AFTER_FILE if _FILES.match(line) else _COMMENT).sub(r"\1", line)
        line = line.rstrip()
        carried = line[:-1] + " " if line.endswith("\\") else ""
        if not carried and (words := line.split()):
            yield number + 1, words[0], words[1:]


def quoted(number: int, key: str, words: list[str]) -> str:
    return f"line {number:,}, '{printable(' '.join([key, *words])[:64])}'"


def local_name(name: str, notes: list[str]) -> str:
    """Exporters write paths of their author's machine, and the file is then sent beside them."""
    written = PureWindowsPath(name := name.strip('"'))
    if not written.root or written.drive.startswith("\\"):
        return name
    notes.append(f"The absolute path '{printable(name)}' is taken for a file beside the model.")
    return written.name
