"""OBJ files: a surface for each material."""

import math
import re
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ... import _limits as limits
from ..._errors import FileError
from ..assets import check_limit
from .mtl import read_materials
from .obj_runs import faces_of, statements_beside_runs, vectors_of
from .statements import DECIMAL_POINTS, quoted, text_of
from .surface import (
    CLAY,
    Attribute,
    Floats,
    Integers,
    Material,
    Surface,
    left_out,
    point_cloud,
    unit_colors,
)

_WIDTHS = {"v": 6, "vt": 2, "vn": 3}  # in the order of a corner's indices. A colour may follow v
_MIN_VALUES = {"v": 3, "vt": 1, "vn": 3}
_PADDING = {"v": [math.nan] * 3, "vt": [0.0], "vn": []}
_LEFT_OUT = {"p": "Points", "l": "Lines", "curv": "Curves", "surf": "Free-form surfaces"}
_IGNORED = re.compile(
    "o|g|s|mg|vp|cstype|deg|bmat|step|curv2|parm|trim|hole|scrv|sp|end|con|bevel|[cd]_interp|lod"
    "|usemap|maplib|(shadow|trace)_obj|[cs]tech"
)


@dataclass
class _Faces:
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    sizes: "array[int]" = field(default_factory=lambda: array("q"))
    smoothing: "array[int]" = field(default_factory=lambda: array("q"))
    indices: "array[int]" = field(default_factory=lambda: array("q"))  # three for each corner


def read_obj(path: Path, data: bytes, notes: list[str]) -> list[Surface]:
    # Indices count from 1. Row 0 is for a corner that has no UV or no normal.
    rows = {key: array("d", [0] * width) for key, width in _WIDTHS.items()}
    counts = dict.fromkeys(_WIDTHS, 0)
    faces: dict[str, _Faces] = defaultdict(_Faces)
    libraries: list[str] = []
    groups = {"off": 0, "0": 0, "": 0}  # smoothing groups, numbered as they come
    material, group, unknown = "", 0, ""

    def take_run(run: str, line: int) -> None:
        if run.startswith("f"):
            sizes, indices = faces_of(run, list(counts.values()))
            each = faces[material]
            each.indices.frombytes(indices.tobytes())
            each.sizes.frombytes(sizes.astype(np.int64).tobytes())
            each.lines.frombytes(np.arange(line, line + len(sizes), dtype=np.int64).tobytes())
            each.smoothing.extend(array("q", [group]) * len(sizes))
            return
        # All are checked before any is kept.
        for key, table in [(key, _vectors(key, each)) for key, each in vectors_of(run).items()]:
            rows[key].frombytes(table.tobytes())
            counts[key] += len(table)

    for number, key, words in statements_beside_runs(text_of(path, data), take_run):
        try:
            if key in rows:
                rows[key].extend(_vector(key, words))
                counts[key] += 1
            elif key == "f":
                _add_face(faces[material], number, words, *counts.values())
                faces[material].smoothing.append(group)
            elif key == "usemtl":
                material = " ".join(words)
            elif key == "mtllib":
                libraries += re.split(r"(?i)(?<=\.mtl) ", " ".join(words))
            elif key == "s":
                group = groups.setdefault("".join(words).lower(), len(groups))
            elif key in _LEFT_OUT:
                notes.append(left_out(_LEFT_OUT[key]))
            elif not unknown and not _IGNORED.fullmatch(key):
                unknown = quoted(number, key, words)
        except ValueError as error:
            raise FileError(f"{path}: {quoted(number, key, words)}: {error}") from None
    triangles = sum(sum(each.sizes) - 2 * len(each.sizes) for each in faces.values())
    check_limit(path, "triangles", triangles, limits.MAX_TRIANGLES)
    if unknown:
        if not counts["v"]:
            raise FileError(f"{path}: no geometry was found, and {unknown} is not OBJ")
        notes.append(f"Statements that are not OBJ are left out. The first is {unknown}.")

    vertices, uvs, normals = (np.frombuffer(rows[k]).reshape(-1, n) for k, n in _WIDTHS.items())
    vertices[:, 3:] = unit_colors(vertices[:, 3:])
    if counts["v"] and not faces:
        notes[:] = [note for note in notes if note != left_out("Points")]
        colors = vertices[1:, 3:]
        painted = None if np.isnan(colors).all() else np.where(np.isnan(colors), CLAY, colors)
        return [point_cloud(vertices[1:, :3], painted)]
    materials = read_materials(path, libraries, faces, notes)
    return [
        _surface(path, each, materials[name], vertices, uvs, normals)
        for name, each in faces.items()
    ]


def _vector(key: str, words: list[str]) -> list[float]:
    try:
        values = list(map(float, words))
    except ValueError:
        raise ValueError(DECIMAL_POINTS) from None
    if len(values) < _MIN_VALUES[key]:
        raise ValueError("too few numbers: the file is damaged or cut off")
    width = _WIDTHS[key]
    return values[:width] if len(values) >= width else values[: _MIN_VALUES[key]] + _PADDING[key]


def _vectors(key: str, table: Floats) -> Floats:
    """Do as `_vector` does, to every row."""
    if table.shape[1] < _MIN_VALUES[key]:
        raise ValueError
    if table.shape[1] >= _WIDTHS[key]:
        return table[:, : _WIDTHS[key]]
    return np.hstack([table[:, : _MIN_VALUES[key]], np.tile(_PADDING[key], (len(table), 1))])


def _add_face(faces: _Faces, line: int, corners: list[str], v: int, vt: int, vn: int) -> None:
    if len(corners) < 3:
        raise ValueError("too few corners: the file is damaged or cut off")
    for corner in corners:
        position, uv, normal, *_ = f"{corner}//".split("/")
        faces.indices.extend(
            (
                _index(position, v),
                _index(uv, vt, optional=True) if uv else 0,
                _index(normal, vn, optional=True) if normal else 0,
            )
        )
    faces.sizes.append(len(corners))
    faces.lines.append(line)


def _index(text: str, count: int, optional: bool = False) -> int:
    """From 1. A negative one counts back from the latest."""
    try:
        index = int(text)
    except ValueError:
        if optional and not count:
            return 0
        raise ValueError(f"{text[:20]!r} is not an index") from None
    if 0 < index < 2**62:
        return index
    if -count <= index < 0:
        return count + 1 + index
    if optional and not count:
        return 0
    raise ValueError(f"the index {index} is out of range: {count:,} come before this line")


def _surface(
    path: Path, faces: _Faces, material: Material, vertices: Floats, uvs: Floats, normals: Floats
) -> Surface:
    sizes = np.frombuffer(faces.sizes, np.int64)
    v, vt, vn = np.frombuffer(faces.indices, np.int64).reshape(-1, 3).T

    def attribute(values: Floats, indices: Integers) -> Attribute:
        if (beyond := np.flatnonzero(indices >= len(values))).size:
            line = faces.lines[int(sizes.cumsum().searchsorted(beyond[0], "right"))]
            raise FileError(
                f"{path}: line {line:,}: the index {indices[beyond[0]]} is out of range: "
                f"the file has {len(values) - 1:,}"
            )
        return Attribute(values, indices)

    surface = Surface(sizes, attribute(vertices[:, :3], v), material=material)
    # Exporters that are told to leave out UVs or normals may still write their indices.
    if len(uvs) > 1 and vt.any():
        surface.texcoords = attribute(uvs, vt)
    if len(normals) > 1:
        surface.normals = attribute(normals, vn)
    elif any(faces.smoothing):
        surface.smoothing = np.frombuffer(faces.smoothing, np.int64)
    if not np.isnan(vertices[v, 3]).all():
        surface.colors = Attribute(np.where(np.isnan(vertices[:, 3:]), CLAY, vertices[:, 3:]), v)
    return surface
