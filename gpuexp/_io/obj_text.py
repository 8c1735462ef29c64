"""OBJ and MTL text, checked and put in the one form that trimesh reads rightly.

Left to itself, trimesh counts relative indices back from the end of the file, reads one material
library, drops a material's UVs if one face has none, and skips faulty lines in silence.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .. import _limits as limits
from .._errors import FileError
from .assets import check_limit

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)"
_NUMBERS = re.compile(rf"(({_NUMBER})( |$))+", re.IGNORECASE | re.ASCII)
_COMMENT = re.compile(r"(^|\s)#.*")
_FEWEST = {"v": 3, "vt": 1, "vn": 3}
_LEFT_OUT = {"p": "Points", "l": "Lines", "curv": "Curves", "surf": "Free-form surfaces"}


@dataclass
class Obj:
    text: str = ""
    libraries: list[str] = field(default_factory=list)
    materials: set[str] = field(default_factory=set)


def statements(data: bytes) -> Iterator[tuple[int, str, str]]:
    """The line number, the keyword and the rest of each, without comments or extra spaces."""
    carried = ""
    for number, line in enumerate(data.decode("utf-8-sig", errors="replace").splitlines(), 1):
        line = carried + (_COMMENT.sub("", line) if "#" in line else line).rstrip()
        carried = line[:-1] + " " if line.endswith("\\") else ""
        if not carried and (words := line.split()):
            yield number, words[0], " ".join(words[1:])


def tidy_obj(path: Path, data: bytes, notes: list[str]) -> Obj:
    if b"\0" in data[:4]:
        raise FileError(f"{path}: is UTF-16 or is not text. Save it as UTF-8.")
    obj, triangles = Obj(), 0
    rows: dict[str, list[str]] = {key: [] for key in _FEWEST}
    faces: list[str] = []
    for number, key, rest in statements(data):
        try:
            if key in rows:
                rows[key].append(_vector(key, rest))
            elif key == "f":
                faces.append(_face(rest, *map(len, rows.values())))
                triangles += rest.count(" ") - 1
        except ValueError as error:
            raise FileError(f"{path}: line {number:,}, '{key} {rest[:60]}': {error}") from None
        if key == "usemtl":
            faces.append(f"usemtl {rest}")
            obj.materials.add(rest)
        elif key == "mtllib":
            obj.libraries += re.split(r"(?i)(?<=\.mtl) ", rest)
        elif key in _LEFT_OUT:
            notes.append(f"{_LEFT_OUT[key]} are left out: only triangles are drawn.")
    check_limit(path, "triangles", triangles, limits.MAX_TRIANGLES)
    rows["vt"].insert(0, "vt 0 0")  # for corners that have none
    obj.text = "\n".join(["mtllib all", *rows["v"], *rows["vt"], *rows["vn"], *faces])
    return obj


def _vector(key: str, rest: str) -> str:
    if not _NUMBERS.fullmatch(rest):
        raise ValueError("expected numbers with decimal points, and spaces between them")
    if rest.count(" ") + 1 < _FEWEST[key]:
        raise ValueError("too few numbers: the file is damaged or cut off")
    return "vt " + " ".join([*rest.split(), "0"][:2]) if key == "vt" else f"{key} {rest}"


def _face(rest: str, positions: int, uvs: int, normals: int) -> str:
    corners = []
    for corner in rest.split():
        position, uv, normal = [*corner.split("/"), "", ""][:3]
        text = f"{_index(position, positions)}/{_index(uv, uvs) + 1 if uv and uvs else 1}"
        corners.append(f"{text}/{_index(normal, normals)}" if normal and normals else text)
    if len(corners) < 3:
        raise ValueError("too few corners: the file is damaged or cut off")
    return "f " + " ".join(corners)


def _index(text: str, count: int) -> int:
    """From 1. A negative one counts back from the latest."""
    if not text.lstrip("-+").isdecimal():
        raise ValueError(f"{text[:20]!r} is not an index")
    if not 1 <= abs(index := int(text)) <= count:
        raise ValueError(f"the index {index} is out of range: {count:,} come before this line")
    return index if index > 0 else count + 1 + index
