"""A PLY file's header, checked and put in the one form that trimesh reads rightly.

Left to itself, trimesh wants the format on the second line, finds keywords inside comments, decodes
those as UTF-8, and does not say which line it failed on.
"""

import re
from pathlib import Path

from .. import _limits as limits
from .._errors import FileError
from .assets import check_limit

_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(ply\s.*?[\r\n])[ \t]*end_header[ \t]*(\r?\n|\r)",
    re.DOTALL | re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"ply|format (ascii|binary_(little|big)_endian) \S+"
    r"|element \S+ \d{1,30}|property (list \w+ )?\w+ [^\s\0]+",
    re.ASCII | re.IGNORECASE,
)


def tidy_ply(path: Path, data: bytes) -> bytes:
    if not (header := _HEADER.match(data)):
        raise FileError(f"{path}: not PLY, or cut off: it has no header from 'ply' to 'end_header'")
    lines, textures = [], []
    for number, raw in enumerate(header[1].splitlines(), 1):
        line = " ".join((text := raw.decode(errors="replace").strip()).split())
        if line.lower().startswith("comment texturefile "):
            textures.append(text)
        elif _STATEMENT.fullmatch(line):
            lines.append(line)
        elif line and not line.startswith(("comment", "obj_info")):
            raise FileError(f"{path}: line {number} of its header is damaged: {line[:60]!r}")
        if line.startswith("element face "):
            check_limit(path, "triangles", int(line.split()[2]), limits.MAX_TRIANGLES)
    body = data[header.end() :]
    if any(line.startswith("format ascii") for line in lines):
        body = b"\n".join(row for row in body.splitlines() if row.strip())
    return "\n".join([*lines, *textures, "end_header\n"]).encode() + body
