"""PLY files: a surface for each texture, or one."""

from pathlib import Path

import numpy as np

from ..._errors import FileError
from .ply_tables import Column, read_tables
from .statements import local_name
from .surface import (
    Attribute,
    Floats,
    Map,
    Material,
    Surface,
    left_out,
    point_cloud,
    ranges,
    unit_colors,
)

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
