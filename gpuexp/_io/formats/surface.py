"""What a parser finds in a file: polygons, the values at their corners, and their material."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]

CLAY = (0.8, 0.8, 0.8)


@dataclass(frozen=True)
class Attribute:
    values: Floats
    rows: Integers  # of `values`, for each corner of each polygon


@dataclass(frozen=True)
class Map:
    file: str  # from the model's folder
    scale: tuple[float, float] = (1, 1)  # of UVs with v upwards, ahead of the offset
    offset: tuple[float, float] = (0, 0)
    clamps: bool = False


@dataclass
class Material:
    name: str = ""
    numbers: dict[str, list[float]] = field(default_factory=dict)  # by MTL's keys, in lower case
    maps: dict[str, Map] = field(default_factory=dict)  # by the keys that they stand for


@dataclass
class Surface:
    sizes: Integers  # how many corners each polygon has
    positions: Attribute
    normals: Attribute | None = None  # zeros where a corner has none
    texcoords: Attribute | None = None  # with v upwards
    colors: Attribute | None = None  # sRGB, from 0 to 1
    material: Material = field(default_factory=Material)
    smoothing: Integers | None = None  # each polygon's smoothing group, or 0 for none


def point_cloud(positions: Floats, colors: Floats | None) -> Surface:
    """A file with no faces, as polygons of one corner each."""
    rows = np.arange(len(positions))
    painted = None if colors is None else Attribute(colors, rows)
    return Surface(np.ones_like(rows), Attribute(positions, rows), colors=painted)


def left_out(what: str) -> str:
    return f"{what} are left out: only faces are read, or the vertices of a file with none."


def ranges(starts: Integers, sizes: Integers, step: int = 1) -> Integers:
    """Runs of `sizes` numbers from each start, end to end."""
    firsts = sizes.cumsum() - sizes
    runs: Integers = (starts - step * firsts).repeat(sizes) + step * np.arange(sizes.sum())
    return runs


def unit_colors(colors: Floats) -> Floats:
    """Colours that a file gives with no type run to 1, or to 255."""
    return colors / 255 if (colors > 1.01).any() else colors
