"""What plants and stones are made of. No piece has a seam, which a simplifier would keep."""

import functools
import math
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from .._shapes import Floats, MeshBuilder, unit

UP = np.array([0.0, 1.0, 0.0])

# A tree has one map: bark in its left half, and foliage in its right.
PLAIN = (0.75, 0.5)
_BARK_REPEAT, _FOLIAGE_HALF_WIDTH = 1.7, 0.22


class Waves:
    """Smooth noise in space, of about unit deviation."""

    def __init__(self, rng: Generator, wavelength: float, count: int = 10) -> None:
        lengths = wavelength * rng.uniform(0.6, 1.5, count)
        self._vectors = unit(rng.normal(size=(count, 3))).T * math.tau / lengths
        self._phases = rng.uniform(0, math.tau, count)

    def __call__(self, points: Floats) -> Floats:
        waves: Floats = np.sin(points @ self._vectors + self._phases).sum(axis=-1)
        return waves / math.sqrt(len(self._phases) / 2)


def outward(angles: ArrayLike) -> Floats:
    turns = np.asarray(angles, float)
    return np.stack([np.cos(turns), np.zeros_like(turns), -np.sin(turns)], axis=-1)


def spiral(rng: Generator, count: int) -> Floats:
    """Level directions, each about the golden angle on from the last."""
    return outward(2.4 * np.arange(count) + rng.normal(0, 0.3, count))


def arcs(roots: Floats, heading: Floats, rise: Any, bend: Any, length: Any, count: int) -> Floats:
    """Curves x count x 3. Each starts `rise` radians above level, and turns down by `bend`."""
    along = np.linspace(0, 1, count - 1)
    pitch = (np.reshape(rise, (-1, 1)) - np.reshape(bend, (-1, 1)) * along)[..., None]
    steps = (np.cos(pitch) * heading[:, None] + np.sin(pitch) * UP) / (count - 1)
    travel = np.cumsum(steps * np.reshape(length, (-1, 1, 1)), axis=1)
    return np.asarray(roots[:, None] + np.insert(travel, 0, 0, axis=1))


def tube(shape: MeshBuilder, spine: Floats, radii: Floats, color: ArrayLike) -> None:
    """Add a tube in bark. `radii` is rings x sides."""
    tangents = unit(np.gradient(spine, axis=0))
    across = unit(np.cross(tangents, np.cross((0.8, 0.1, 0.6), spine[-1] - spine[0])))
    turns = np.linspace(0, 1, radii.shape[1], endpoint=False)[:, None]
    ring = np.cos(math.tau * turns) * across[:, None]
    ring += np.sin(math.tau * turns) * np.cross(tangents, across)[:, None]
    # The bark runs out and back, so that it meets itself without a seam.
    u = np.interp(turns[:, 0], [0, 0.5, 1], [0.02, 0.48, 0.02])
    v = spine @ unit(spine[-1] - spine[0]) / _BARK_REPEAT
    uv = np.stack(np.broadcast_arrays(u, v[:, None]), axis=-1)
    shape.surface(spine[:, None] + ring * radii[..., None], uv, color, closed=True)


def branches(shape: MeshBuilder, spines: Floats, girth: Any, color: Floats) -> None:
    """Add tapering sticks along curves, each stretch overlapping the next."""
    stations, turns = spines.shape[1], np.arange(4)[:, None] * math.tau / 4
    steps = np.diff(spines, axis=1)[:, :, None]
    across = unit(np.cross(steps, UP))
    ring = np.cos(turns) * across + np.sin(turns) * np.cross(unit(steps), across)
    radii = (np.reshape(girth, (-1, 1)) * np.linspace(1, 0.15, stations))[..., None, None]
    starts = spines[:, :-1, None]
    ends = [starts + ring * radii[:, :-1], starts + 1.04 * steps + ring * radii[:, 1:]]
    sides = [(i, (i + 1) % 4, 4 + (i + 1) % 4) for i in range(4)]
    sides += [(i, 4 + (i + 1) % 4, 4 + i) for i in range(4)]
    shape.copies(np.concatenate(ends, axis=2).reshape(-1, 8, 3), sides, PLAIN, color)


def fronds(
    shape: MeshBuilder, spines: Floats, widths: Floats, tips: Floats, *, droop: float, sweep: float
) -> None:
    """Add sprays along curves, with a pair of teeth between each two points.

    `widths` is curves x teeth. The teeth hang by `droop`, and lean toward the end by `sweep`.
    `tips` has a colour for each spray, which darkens toward its root.
    """
    teeth = widths.shape[1]
    forward = unit(np.diff(spines, axis=1))
    right = unit(np.cross(spines[:, -1] - spines[:, 0], UP))[:, None]
    above, middles = np.cross(right, forward), (spines[:, :-1] + spines[:, 1:]) / 2
    ends = [
        middles + (side * right - droop * above + sweep * forward) * widths[..., None]
        for side in (1, -1)
    ]
    side, along = np.repeat([0, 1, -1], [teeth + 1, teeth, teeth]), np.linspace(0, 1, teeth + 1)
    along = np.concatenate([along, along[1:], along[1:]])
    facing = np.concatenate([above, above[:, -1:], above, above], axis=1)
    rib = np.arange(teeth)
    halves = (rib, teeth + 1 + rib, rib + 1), (rib, rib + 1, 2 * teeth + 1 + rib)
    shape.copies(
        np.concatenate([spines, *ends], axis=1),
        np.concatenate([np.transpose(half) for half in halves]),
        np.column_stack([PLAIN[0] + _FOLIAGE_HALF_WIDTH * side, along]),
        tips[:, None] * np.clip(0.3 + 0.45 * along + 0.45 * abs(side), 0, 1.1)[:, None],
        facing + 0.6 * UP + 0.5 * side[:, None] * right,
    )


def blades(shape: MeshBuilder, spines: Floats, widths: Floats, color: ArrayLike) -> None:
    """Add strips along curves, each ending in a point. `color` is for each point of a curve."""
    count, stations, _ = spines.shape
    right = unit(np.cross(spines[:, -1] - spines[:, 0], UP))[:, None]
    half = right * widths[..., None] / 2
    points = np.concatenate([spines[:, :-1] + half, spines[:, -1:], spines[:, :-1] - half], axis=1)
    rows = [*range(stations), *range(stations - 1)]
    triangles = [(i, i + 1, stations + i) for i in range(stations - 1)]
    triangles += [(stations + i, i + 1, stations + i + 1) for i in range(stations - 2)]
    normals = np.cross(right, unit(np.gradient(spines, axis=1))) + UP
    colors = np.broadcast_to(color, (count, stations, 3))
    shape.copies(points, triangles, PLAIN, colors[:, rows], normals[:, rows])


@functools.cache
def ball(vertices: int) -> tuple[Floats, NDArray[Any]]:
    """Points spread evenly over a sphere, and their triangles."""
    from scipy.spatial import ConvexHull  # slow to import

    heights = 1 - (2 * np.arange(vertices) + 1) / vertices
    points = outward(2.39996 * np.arange(vertices)) * np.sqrt(1 - heights**2)[:, None]
    points[:, 1] = heights
    triangles = ConvexHull(points).simplices
    inward = np.linalg.det(points[triangles]) < 0
    return points, np.where(inward[:, None], triangles[:, ::-1], triangles)


def leafy_clumps(
    shape: MeshBuilder,
    rng: Generator,
    centres: Floats,
    radii: Floats,
    color: Floats,
    *,
    leaf: float,
) -> None:
    """Add closed lumps, with leaves about `leaf` long growing from their vertices."""
    sphere, triangles = ball(12)
    radius, count = radii[:, None, None], len(sphere)
    core = sphere * (1, 0.7, 1) * radius * rng.uniform(0.6, 0.95, (len(centres), count, 1))
    roots = np.tile(np.arange(count), 3)
    scatter = rng.normal(size=(3, len(centres), len(roots), 3))
    pointing = unit(sphere[roots] + 0.75 * scatter[0] - 0.2 * UP)
    facing = unit(sphere[roots] * 0.6 + UP + 0.5 * scatter[1])
    across = unit(np.cross(pointing, facing)) * leaf * 0.36
    length = leaf * np.exp(0.2 * scatter[2, ..., :1])
    middle, tip = (core[:, roots] + pointing * length * share for share in (0.6, 1.25))
    points = np.concatenate([core, middle + across, tip, middle - across], axis=1)
    right, end, left = count + np.arange(3 * len(roots)).reshape(3, -1)
    leaves = np.concatenate([np.transpose([roots, right, left]), np.transpose([right, end, left])])
    normals = np.concatenate([np.broadcast_to(sphere + 0.5 * UP, core.shape), *[facing] * 3], 1)
    shade = np.exp(0.22 * scatter[2, ..., 1:2]) * (0.9 + 0.25 * sphere[roots, 1:2])
    shades = np.concatenate([np.full((len(centres), count, 1), 0.34), *[shade] * 3], axis=1)
    shape.copies(
        centres[:, None] + points,
        np.concatenate([triangles, leaves]),
        np.array(PLAIN) + points[..., ::2] / (radius + leaf) * 0.15,
        color[:, None] * shades,
        normals,
    )
