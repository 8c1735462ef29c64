"""STL files, binary and ASCII: a surface for each solid."""

import re
from array import array
from pathlib import Path

import numpy as np

from ... import _limits as limits
from ..._errors import FileError
from ..assets import check_limit
from .statements import DECIMAL_POINTS, quoted
from .surface import Attribute, Floats, Integers, Surface

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("color", "<u2")])
# A solid's name runs to the end of its line, and may hold any keyword.
_TOKEN = re.compile(rb"(?i)(endsolid|solid|vertex)([^\r\n]*)|endloop|endfacet")
_TEXT = re.compile(rb"(?i)facet|endsolid")


def read_stl(path: Path, data: bytes, notes: list[str]) -> list[Surface]:
    # Many binary files start with "solid" too. Read as a count, text asks for 7 GB or more.
    count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    if len(data) >= _HEADER + count * _FACET.itemsize:
        return _binary(path, data, count, notes)
    if _TEXT.search(data):
        return _ascii(path, data, notes)
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise FileError(f"{path}: is UTF-16. Save it as UTF-8.")
    if len(data) < _HEADER:
        return []
    found = (len(data) - _HEADER) // _FACET.itemsize
    raise FileError(f"{path}: not STL, or cut off: it has {found:,} of {count:,} triangles")


def _binary(path: Path, data: bytes, count: int, notes: list[str]) -> list[Surface]:
    check_limit(path, "triangles", count, limits.MAX_TRIANGLES)
    facets = np.frombuffer(data, _FACET, count, _HEADER)
    if len(rest := data[_HEADER + facets.nbytes :].strip(b"\0\r\n ")) >= _FACET.itemsize // 2:
        problem = f"counts {count:,} triangles in its header, but {len(rest):,} more bytes follow"
        if not count:
            raise FileError(f"{path}: damaged: it {problem}")
        notes.append(f"The file {problem}, which are left out.")
    if b"COLOR=" in data[:_HEADER] or (facets["color"] != facets["color"][:1]).any():
        notes.append("The colours of an STL file are left out.")
    return [_surface(facets["corners"].reshape(-1, 3), np.full(count, 3))] if count else []


def _ascii(path: Path, data: bytes, notes: list[str]) -> list[Surface]:
    surfaces, points, sizes, size, triangles = [], array("d"), array("q"), 0, 0
    for token in _TOKEN.finditer(data):
        key = (token[1] or b"").lower()
        try:
            if key == b"vertex":
                points.extend(_vertex(token[2]))
                size += 1
            elif 0 < size < 3:
                raise ValueError("too few corners: the file is damaged or cut off")
            elif size:
                sizes.append(size)
                size, triangles = 0, triangles + size - 2
        except ValueError as error:
            line = data[: token.end()].splitlines()
            place = quoted(len(line), line[-1].strip().decode(errors="surrogateescape"), [])
            raise FileError(f"{path}: {place}: {error}") from None
        if key == b"endsolid" and sizes:
            check_limit(path, "triangles", triangles, limits.MAX_TRIANGLES)
            surfaces.append(_surface(np.array(points).reshape(-1, 3), np.array(sizes)))
            del points[:], sizes[:]
    if points and not surfaces:
        raise FileError(f"{path}: cut off: it has no 'endsolid'")
    if points:
        notes.append("The file is cut off: its last solid has no 'endsolid', and is left out.")
    return surfaces


def _vertex(text: bytes) -> list[float]:
    try:
        values = list(map(float, text.split()))
    except ValueError:
        raise ValueError(DECIMAL_POINTS) from None
    if len(values) != 3:
        raise ValueError("expected three numbers: the file is damaged or cut off")
    return values


def _surface(points: Floats, sizes: Integers) -> Surface:
    return Surface(sizes, Attribute(points, np.arange(len(points))))
