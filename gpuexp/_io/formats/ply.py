"""PLY files: a surface for each texture, or one."""

import difflib
import re
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _limits as limits
from ..._errors import FileError
from ..assets import check_limit
from .statements import DECIMAL_POINTS, local_name
from .surface import (
    Attribute,
    Floats,
    Integers,
    Map,
    Material,
    Surface,
    left_out,
    point_cloud,
    ranges,
    unit_colors,
)

_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?(\s*ply\s.*?[\r\n])[ \t]*end_header[ \t]*(\r?\n|\r)",
    re.DOTALL | re.IGNORECASE,
)
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8", "float16": "f2", "float32": "f4", "float64": "f8"}
_TYPES |= {np.dtype(code).name: code for code in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")}


@dataclass
class Column:
    dtype: np.dtype[Any]
    size_dtype: np.dtype[Any] | None  # of a list's length
    values: NDArray[Any] = field(default_factory=lambda: np.empty(0))  # lists are end to end
    sizes: Integers = field(default_factory=lambda: np.empty(0, np.int64))


@dataclass
class Element:
    name: str
    count: int
    columns: list[tuple[str, Column]] = field(default_factory=list)


def read_tables(path: Path, data: bytes, notes: list[str]) -> tuple[list[Element], list[str]]:
    """The elements that have rows, and the files that the header names as textures."""
    if not (header := _HEADER.match(data)):
        raise FileError(f"{path}: not PLY, or cut off: it has no header from 'ply' to 'end_header'")
    lines = header[1].splitlines()
    order, elements, textures, free_text = _header(path, lines)
    elements = [element for element in elements if element.count and element.columns]
    if order == "=":
        extra = _ascii(path, data[header.end() :], elements, len(lines) + 2)
    else:
        at = header.end()
        for element in elements:
            at = _binary(path, data, element, at)
        extra = bool(data[at:].strip(b"\0\r\n "))
    if extra and free_text:  # which was a declaration after all
        raise _damaged(path, *free_text[-1])
    if extra:
        notes.append("The file holds more numbers than its header declares. The rest are left out.")
    return elements, textures


def _header(
    path: Path, lines: list[bytes]
) -> tuple[str, list[Element], list[str], list[tuple[int, str]]]:
    """Return the byte order, the elements, the textures, and the numbered lines of free text."""
    order, textures, free_text = "", [], []
    elements: list[Element] = []
    for number, line in enumerate(lines, 1):
        text = line.decode(errors="surrogateescape").strip()
        words = text.split()
        match [word.lower() for word in words]:
            case ["comment", "texturefile", _, *_]:
                textures.append(text.split(maxsplit=2)[2])
            case ["format", form, _] if form in _ORDERS:
                order = _ORDERS[form]
            case ["element", name, count] if order and re.fullmatch("[0-9]{1,30}", count):
                elements.append(Element(name, int(count)))
                if name == "face":
                    check_limit(path, "triangles", int(count), limits.MAX_TRIANGLES)
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].columns.append((name, Column(_dtype(kind, order), None)))
            case ["property", "list", size, kind, name] if elements and {size, kind} <= {*_TYPES}:
                column = Column(_dtype(kind, order), _dtype(size, order))
                elements[-1].columns.append((name, column))
            case [first, *rest] if not first.startswith(("ply", "comment", "obj_info")):
                if _is_declaration(first, rest):
                    raise _damaged(path, number, text)
                free_text.append((number, text))
    return order, elements, textures, free_text


def _damaged(path: Path, number: int, text: str) -> FileError:
    return FileError(f"{path}: line {number} of its header is damaged: {text[:60]!r}")


def _is_declaration(first: str, rest: list[str]) -> bool:
    """Tell a damaged declaration from free text, which old Blender wrote with no "comment".

    To skip a declaration would misread all the numbers after it.
    """
    keywords = "format", "element", "property"
    return len(rest) <= 4 and bool(difflib.get_close_matches(first, keywords, cutoff=0.7))


def _dtype(name: str, order: str) -> np.dtype[Any]:
    return np.dtype(order + _TYPES[name])


def _fill(
    element: Element,
    at: Integers,
    read: Callable[[Integers, np.dtype[Any]], NDArray[Any]],
    width: Callable[[np.dtype[Any]], int],
) -> Integers:
    """Read all rows at once, from where each starts. Returns where each ends."""
    for _, column in element.columns:
        step = width(column.dtype)
        if column.size_dtype is None:
            column.values, at = read(at, column.dtype), at + step
        else:
            column.sizes = read(at, column.size_dtype).astype(np.int64)
            at = at + width(column.size_dtype)
            column.values = read(ranges(at, column.sizes, step), column.dtype)
            at = at + step * column.sizes
    return at


def _ascii(path: Path, body: bytes, elements: list[Element], first_line: int) -> bool:
    """Numbers stay as doubles, whatever their type. Returns whether any are left over."""
    lines = body.splitlines()
    lengths = np.fromiter(map(len, map(bytes.split, lines)), np.int64, len(lines))
    rows, extra = np.flatnonzero(lengths), False
    for element in elements:
        if len(rows) < element.count:
            raise _cut_off(path, element, len(rows))
        own, rows = rows[: element.count], rows[element.count :]
        numbers = array("d")
        for row in own:
            try:
                numbers.extend(map(float, lines[row].split()))
            except ValueError:
                raise _faulty(path, lines, row, first_line, DECIMAL_POINTS) from None
        values, ends = np.array(numbers), lengths[own].cumsum()
        at = starts = ends - lengths[own]
        for _, column in element.columns:  # the rows must hold all that they claim to
            sizes = 0 if column.size_dtype is None else values[np.minimum(at, ends - 1)]
            if not (fits := (sizes >= 0) & (sizes % 1 == 0) & (at + sizes < ends)).all():
                problem = "too few numbers: the file is damaged or cut off"
                raise _faulty(path, lines, own[fits.argmin()], first_line, problem)
            at = (at + 1 + sizes).astype(np.int64)
        _fill(element, starts, partial(_numbers_at, values), lambda _: 1)
        extra |= bool((at < ends).any())
    return extra or any(lines[row].strip(b"\0\x1a") for row in rows)


def _numbers_at(values: NDArray[Any], at: Integers, _: np.dtype[Any]) -> NDArray[Any]:
    return values[at]


def _binary(path: Path, data: bytes, element: Element, start: int) -> int:
    def read(at: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
        at_every_byte = np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, strides=(1,))
        values: NDArray[Any] = at_every_byte[at]
        return values

    def walk(at: int, row: int) -> tuple[int, list[tuple[int, np.dtype[Any]]]]:
        """Where a row ends, and where the lengths of its lists are."""
        lists = []
        for _, column in element.columns:
            size = 1.0
            if (dtype := column.size_dtype) is not None:
                lists.append((at, dtype))
                at += dtype.itemsize
                size = read(at - dtype.itemsize, dtype).item() if at <= len(data) else -1
            if not 0 <= size * column.dtype.itemsize <= len(data) - at:
                raise _cut_off(path, element, row)
            at += int(size) * column.dtype.itemsize
        return at, lists

    end, lists = walk(start, 0)
    fitting = (len(data) - start) // (end - start)
    if fitting < element.count and not lists:
        raise _cut_off(path, element, fitting)
    offsets = (end - start) * np.arange(min(fitting, element.count))
    alike = all((read(at + offsets, dtype) == read(at, dtype)).all() for at, dtype in lists)
    if fitting < element.count or not alike:
        found = [start]
        for row in range(element.count):
            found.append(walk(found[-1], row)[0])
        offsets = np.array(found[:-1]) - start
    return int(_fill(element, start + offsets, read, lambda dtype: dtype.itemsize)[-1])


def _cut_off(path: Path, element: Element, rows: int) -> FileError:
    return FileError(
        f"{path}: damaged or cut off: it has {rows:,} of {element.count:,} rows of {element.name!r}"
    )


def _faulty(path: Path, lines: list[bytes], row: int, first_line: int, problem: str) -> FileError:
    text = lines[row][:60].decode(errors="replace")
    return FileError(f"{path}: line {first_line + row:,}, {text!r}: {problem}")


Columns = dict[str, Column]

_COLORS = ("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
_NORMALS = ("nx ny nz", "normal_x normal_y normal_z")
_UVS = ("texture_u texture_v", "u v", "s t", "texture_s texture_t")


def read_ply(path: Path, data: bytes, notes: list[str]) -> list[Surface]:
    elements, textures = read_tables(path, data, notes)
    tables = {element.name: dict(element.columns) for element in elements}
    vertex, face = tables.pop("vertex", {}), tables.pop("face", {})
    notes += [
        left_out("Lines") if name == "edge" else f"The PLY element {name!r} is left out."
        for name in tables
    ]
    if not vertex:
        return []
    if (positions := _stacked(vertex, "x y z")) is None:
        raise FileError(f"{path}: its vertices have no x, y and z, but {list(vertex)}")
    if not face:
        return [point_cloud(positions, _colors(vertex, notes))]
    polygons = _polygons(path, face, len(positions))
    sizes, corners = polygons.sizes, polygons.values.astype(np.int64)
    if (sizes < 3).any():
        notes.append(left_out("Faces of fewer than three corners"))

    given = {"positions": positions, "normals": _stacked(vertex, *_NORMALS)}
    given |= {"texcoords": _stacked(vertex, *_UVS), "colors": _colors(vertex, notes)}
    found = {name: Attribute(rows, corners) for name, rows in given.items() if rows is not None}
    if "colors" not in found and (colors := _colors(face, notes)) is not None:
        found["colors"] = Attribute(colors, np.arange(len(sizes)).repeat(sizes))
    if "texcoord" in face and face["texcoord"].size_dtype is not None:
        found["texcoords"] = _corner_uvs(face["texcoord"], polygons)
        if textures and "colors" in found:
            del found["colors"]
            notes.append("The colours of vertices and faces are left out: the texture is drawn.")
    if "texcoords" not in found and textures:
        notes.append("The file names a texture but has no UVs, so it is left out.")
        textures = []

    numbers = _stacked(face, "texnumber")
    if numbers is None and len(textures) > 1:
        notes.append("The faces have no texnumber, so all get the last of the file's textures.")
    images = np.full(len(sizes), len(textures) - 1) if numbers is None else numbers[:, 0]
    images = np.where(np.isin(images, range(len(textures))), images, len(textures) - 1)
    surfaces = []
    for image in np.unique(images[sizes >= 3]):
        chosen = (images == image) & (sizes >= 3)
        own = chosen.repeat(sizes)
        parts = {name: Attribute(each.values, each.rows[own]) for name, each in found.items()}
        maps = {"kd": Map(local_name(textures[int(image)], notes))} if textures else {}
        surface = Surface(sizes[chosen], material=Material(maps=maps), smoothing=None, **parts)
        surfaces.append(surface)
    return surfaces


def _spelling(columns: Columns, spellings: tuple[str, ...]) -> list[Column]:
    """The columns under the first set of names that the file has."""
    for names in map(str.split, spellings):
        if all(name in columns and columns[name].size_dtype is None for name in names):
            return [columns[name] for name in names]
    return []


def _stacked(columns: Columns, *spellings: str) -> Floats | None:
    found = _spelling(columns, spellings)
    return np.stack([column.values for column in found], axis=1, dtype=float) if found else None


def _colors(columns: Columns, notes: list[str]) -> Floats | None:
    if (colors := _stacked(columns, *_COLORS)) is None:
        if unread := [name for name in columns if name.endswith(("red", "rgb", "rgba", "color"))]:
            notes.append(f"The PLY property {unread[0]!r} is left out: it is not read as a colour.")
        return None
    dtype = _spelling(columns, _COLORS)[0].dtype
    whole = dtype.kind in "iu" and not (colors % 1).any()
    white = 65535 if dtype.str[1:] == "u2" else 255
    alpha = _stacked(columns, "alpha", "diffuse_alpha", "a")
    # Some scanners write zeros for an alpha that they do not have.
    if alpha is not None and alpha.any() and alpha.min() < (white if whole else 1):
        notes.append("The alpha of PLY colours is left out.")
    return colors / white if whole else unit_colors(colors)


def _polygons(path: Path, face: Columns, vertices: int) -> Column:
    lists = {name: column for name, column in face.items() if column.size_dtype is not None}
    column = lists.get("vertex_indices") or lists.get("vertex_index")
    if column is None and len(lists) == 1:
        (column,) = lists.values()
    if column is None:
        raise FileError(f"{path}: its faces have no list of vertex_indices, but {list(face)}")
    indices = column.values
    if not (valid := (indices >= 0) & (indices < vertices) & (indices % 1 == 0)).all():
        raise FileError(
            f"{path}: a face has the index {indices[valid.argmin()]:.10g}, which is out of range "
            f"of its {vertices:,} vertices"
        )
    return column


def _corner_uvs(texcoord: Column, polygons: Column) -> Attribute:
    """A face that does not list two numbers for each corner gets (0, 0)."""
    whole = texcoord.sizes == 2 * polygons.sizes
    starts = texcoord.sizes.cumsum() - texcoord.sizes
    uvs = np.zeros((len(polygons.values), 2))
    listed = texcoord.values[ranges(starts[whole], texcoord.sizes[whole])]
    uvs[whole.repeat(polygons.sizes)] = listed.reshape(-1, 2)
    # As complex numbers, pairs are sorted quickly. Corners that agree then share a vertex.
    distinct, rows = np.unique(uvs.view(complex)[:, 0], return_inverse=True)
    return Attribute(distinct.view(float).reshape(-1, 2), rows)
