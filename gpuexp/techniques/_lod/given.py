"""A user's own levels, from pygfx geometry."""

from typing import Any, NamedTuple

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..._errors import ArgumentError, brief, check_number
from .deviation import deviation, surface_of
from .simplify import MAX_LEVELS, Level


class GivenLevel(NamedTuple):
    name: str
    geometry: Any
    error: float | None


def checked_levels(name: object, levels: object) -> list[GivenLevel]:
    if (
        not isinstance(name, str)
        or not isinstance(levels, list | tuple)
        or len(levels) > MAX_LEVELS
    ):
        raise ArgumentError(
            f"levels must map names of nodes to lists of up to {MAX_LEVELS} geometries; "
            f"got {brief(name)}: {brief(levels)}"
        )
    found = []
    for each in levels:
        geometry, error = each if isinstance(each, tuple) and len(each) == 2 else (each, None)
        if not isinstance(geometry, gfx.Geometry) or _data(geometry, "positions") is None:
            raise ArgumentError(
                f"a level of {name!r} must be a pygfx.Geometry with positions, or that and its "
                f"error; got {brief(each)}"
            )
        if error is not None:
            error = check_number(f"the error of a level of {name!r}", error, 0, 1e30)
        found.append(GivenLevel(name, geometry, error))
    return found


def level_from(given: GivenLevel, shape: Any) -> Level:
    """What the geometry lacks, such as bone weights, comes from the shape's nearest vertex."""
    geometry, positions = given.geometry, np.asarray(given.geometry.positions.data, float)
    faces = _data(geometry, "indices")
    faces = np.arange(len(positions)) if faces is None else faces
    corners = (faces[:, [0, 1, 2, 0, 2, 3]] if faces.shape[1:] == (4,) else faces).ravel()
    is_whole = corners.dtype.kind in "iu" and corners.size and not corners.size % 3
    is_whole = is_whole and 0 <= corners.min() <= corners.max() < len(positions)
    if not is_whole or positions.shape[1:] != (3,):
        raise ArgumentError(
            f"a level of {given.name!r} must be whole triangles of its 3D positions"
        )
    if not np.isfinite(positions).all():
        raise ArgumentError(f"a level of {given.name!r} has positions that are NaN or infinite")
    from scipy.spatial import KDTree  # slow to import

    triangles, nearest = corners.reshape(-1, 3), KDTree(shape.positions).query(positions)[1]
    level: Level = {"vertices": nearest, "triangles": triangles, "positions": positions}

    def lay_over(key: str, start: int, name: str, most: int) -> None:
        if (values := _data(geometry, name)) is not None:
            if len(values) != len(positions):
                raise ArgumentError(f"a level of {given.name!r} needs {name} for each vertex")
            full_scale = np.iinfo(values.dtype).max if values.dtype.kind == "u" else 1
            columns = values.reshape(len(values), -1)[:, :most] / full_scale
            own: Any = level.setdefault(key, getattr(shape, key)[nearest].astype(float))
            own[:, start : start + columns.shape[1]] = columns

    level["normals"] = _smooth_normals(positions, triangles)
    lay_over("normals", 0, "normals", 3)
    level["normals"] /= np.linalg.norm(level["normals"], axis=1, keepdims=True).clip(min=1e-30)
    lay_over("uvs", 0, "texcoords", 2)
    lay_over("uvs", 2, "texcoords1", 2)
    if (shape.colors != 1).any():  # Otherwise its material may be one that ignores them.
        lay_over("colors", 0, "colors", 4)
    if given.error is not None:
        return level | {"error": given.error}
    # An artist's level may have its own layout of UVs, so only the surfaces are compared.
    bare = (surface_of(shape).bare(), surface_of(shape, level).bare())
    return level | {"error": deviation(*bare)}


def _data(geometry: Any, name: str) -> NDArray[Any] | None:
    data = getattr(getattr(geometry, name, None), "data", None)
    return None if data is None else np.asarray(data)


def _smooth_normals(positions: NDArray[Any], triangles: NDArray[Any]) -> NDArray[Any]:
    a, b, c = positions[triangles.T]
    normals = np.zeros_like(positions)
    np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
    return normals
