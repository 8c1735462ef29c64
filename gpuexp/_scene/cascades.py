"""Where cascades lie.

Each covers a sphere ahead of the camera. Its size does not depend on the camera, and its map moves
by whole texels, so a shadow's edge falls on the same texels wherever the camera goes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .views import Viewpoint, looking

EVERYWHERE = 1e18

_RATIO = 3.0  # of one sphere's radius to the next smaller
_AHEAD = 0.6  # a sphere's centre, in radii, which leaves the eye clear of the shell where it fades
_STEPS = 32  # A map moves by so small a share of its side. Between moves, a cache can keep it.
_SIZES_AN_OCTAVE = 4

Box = tuple[NDArray[np.float64], NDArray[np.float64]]  # the least corner, and the greatest


class Sphere(NamedTuple):
    centre: NDArray[np.float64]
    radius: float


def sphere_around(box: Box) -> Sphere:
    """Its radius goes in steps, so that casters can move without changing it."""
    low, high = box
    if not (low <= high).all():
        return Sphere(np.zeros(3), 1.0)
    octaves = np.log2(max(float(np.linalg.norm(high - low)) / 2, 1e-9))
    return Sphere((low + high) / 2, 2 ** (np.ceil(octaves * _SIZES_AN_OCTAVE) / _SIZES_AN_OCTAVE))


def cascade_spheres(
    camera: Viewpoint, casters: Box, count: int, distance: float | None
) -> list[Sphere]:
    """From the smallest. With no `distance`, the last is the one around all casters."""
    whole = sphere_around(casters)
    largest = distance / (1 + _AHEAD) if distance else whole.radius
    radii = largest / _RATIO ** np.arange(count)[::-1]
    eye, forward = camera.world_from_view[:3, 3], -camera.world_from_view[:3, 2]
    forward = forward / np.linalg.norm(forward)
    half = np.maximum(np.nan_to_num(casters[1] - casters[0], neginf=0) / 2, whole.radius / 100)
    if camera.projection[3, 2] == 0:
        # Nothing is nearer in an orthographic picture, so they go where its axis meets casters.
        pace, way = forward / half, (whole.centre - eye) / half
        ahead = np.full(count, way @ pace / (pace @ pace))
    else:
        empty = np.linalg.norm(np.maximum(abs(eye - whole.centre) - half, 0))
        ahead = _AHEAD * radii + (0 if distance else empty)
    spheres = [Sphere(eye + forward * t, float(r)) for t, r in zip(ahead, radii, strict=True)]
    return spheres if distance else [*spheres[:-1], whole]


def cascade_view(sphere: Sphere, casters: Sphere, direction: NDArray[Any], side: int) -> Viewpoint:
    """It is deep enough for every caster. What lies beyond them all compares as the far plane."""
    placed = looking((0, 0, 0), direction)
    axes, stride = placed[:3, :3], max(side // _STEPS, 1)
    texel = 2 * sphere.radius / (side - stride - 4)  # with room for the move, and for filtering
    depth_step = 2 * casters.radius / _STEPS
    steps = np.array([texel * stride, texel * stride, depth_step])
    centre = np.append(sphere.centre @ axes[:, :2], casters.centre @ axes[:, 2])
    placed[:3, 3] = axes @ (np.round(centre / steps) * steps + 0.0)
    projection = np.diag([2 / (texel * side)] * 2 + [-0.5 / (casters.radius + depth_step), 1])
    projection[2, 3] = 0.5
    return Viewpoint(placed, projection)
