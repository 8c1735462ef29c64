"""Where cascades lie.

Each covers a sphere ahead of the camera. Its size does not depend on the camera's pose, and its map
moves by whole texels, so a shadow's edge falls on the same texels wherever the camera goes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .views import Point, Viewpoint, looking

EVERYWHERE = 1e18

_RATIO = 3.0  # of one sphere's radius to the next smaller
_AHEAD = 0.6  # a sphere's centre, in radii, which leaves the eye clear of the shell where it fades
_STEPS = 32  # A map moves by so small a share of its side. Between moves, a cache can keep it.
_SIZES_AN_OCTAVE = 4

Box = tuple[NDArray[np.float64], NDArray[np.float64]]  # the least corner, and the greatest


class Sphere(NamedTuple):
    centre: NDArray[np.float64]
    radius: float


class Cascades(NamedTuple):
    spheres: list[Sphere]  # from the smallest
    casters: Sphere
    # Shadows fall where `(point - middle) @ across` is between -1 and 1.
    middle: Point
    across: Point

    def uniforms(self, origin: Point) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The sphere that each serves, and the plane of `across`. The last serves all the rest."""
        spheres = np.array([(*each.centre - origin, each.radius) for each in self.spheres])
        spheres[-1, 3] = EVERYWHERE
        return spheres, np.append(self.across, (origin - self.middle) @ self.across)


def sphere_around(box: Box) -> Sphere:
    """Its radius goes in steps, so that casters can move without changing it."""
    low, high = box
    if not (low <= high).all():
        return Sphere(np.zeros(3), 1.0)
    return Sphere((low + high) / 2, _stepped(float(np.linalg.norm(high - low)) / 2))


def _stepped(radius: float) -> float:
    return float(2 ** (np.ceil(np.log2(max(radius, 1e-9)) * _SIZES_AN_OCTAVE) / _SIZES_AN_OCTAVE))


def fit_cascades(camera: Viewpoint, casters: Box, count: int, distance: float | None) -> Cascades:
    """The last covers all that is in view up to `distance`; with none, all casters."""
    whole = sphere_around(casters)
    largest = distance / (1 + _AHEAD) if distance else whole.radius
    radii = largest / _RATIO ** np.arange(count)[::-1]
    eye, forward = camera.world_from_view[:3, 3], -camera.world_from_view[:3, 2]
    forward = forward / np.linalg.norm(forward)
    half = np.maximum(np.nan_to_num(casters[1] - casters[0], neginf=0) / 2, whole.radius / 100)
    if is_orthographic := camera.projection[3, 2] == 0:
        # Nothing is nearer in an orthographic picture, so they go where its axis meets casters.
        pace, way = forward / half, (whole.centre - eye) / half
        ahead = np.full(count, way @ pace / (pace @ pace))
    else:
        empty = np.linalg.norm(np.maximum(abs(eye - whole.centre) - half, 0))
        ahead = _AHEAD * radii + (0 if distance else empty)
    middle, across = eye, np.zeros(3)
    if distance:
        spread = _half_diagonal(camera)
        if is_orthographic:
            middle, across = eye + forward * ahead[0], forward / largest
            radii = np.geomspace(radii[0], _stepped(np.hypot(spread, largest)), count)
        else:
            # The least sphere through the eye and the far corners, or around those alone.
            centre, across = distance * min((1 + spread**2) / 2, 1), forward / distance
            radius = np.hypot(distance * spread, distance - centre)
            radii = np.geomspace(radii[0], _stepped(radius), count)
            ahead = np.append(_AHEAD * radii[:-1], centre)
    spheres = [Sphere(eye + forward * t, float(r)) for t, r in zip(ahead, radii, strict=True)]
    return Cascades(spheres if distance else [*spheres[:-1], whole], whole, middle, across)


def _half_diagonal(camera: Viewpoint) -> float:
    """How far the view's corners lie from its axis; for a perspective camera, a unit ahead."""
    projection, scales = camera.projection, np.linalg.norm(camera.world_from_view[:3, :3], axis=0)
    off_centre = np.abs(projection[:2, 2:]).sum(axis=1)
    halves = (1 + off_centre) / np.abs(projection.diagonal()[:2]) * scales[:2]
    return float(np.linalg.norm(halves) / (scales[2] if projection[3, 2] else 1))


def cascade_view(
    sphere: Sphere, casters: Sphere, direction: NDArray[Any], side: int, anchor: Point
) -> Viewpoint:
    """It is deep enough for every caster. What lies beyond them all compares as the far plane.

    Its texels lie on a grid through `anchor`.
    """
    placed = looking((0, 0, 0), direction)
    axes, stride = placed[:3, :3], max(side // _STEPS, 1)
    texel = 2 * sphere.radius / (side - stride - 4)  # with room for the move, and for filtering
    depth_step = 2 * casters.radius / _STEPS
    steps = np.array([texel * stride, texel * stride, depth_step])
    centre = np.append(sphere.centre @ axes[:, :2], casters.centre @ axes[:, 2]) - anchor @ axes
    placed[:3, 3] = anchor + axes @ (np.round(centre / steps) * steps + 0.0)
    projection = np.diag([2 / (texel * side)] * 2 + [-0.5 / (casters.radius + depth_step), 1])
    projection[2, 3] = 0.5
    return Viewpoint(placed, projection)
