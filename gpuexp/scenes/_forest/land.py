"""The forest's ground: a valley in a ring, with a path along its floor, among rolling hills.

The hill inside the ring and the ridge outside it hide the rest of the wood from the path. The
ground is a polar grid whose rings follow the path, and lie closest together there.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from .._shapes import Floats, MeshBuilder, mix, smoothstep
from .._textures import linear
from .shapes import Waves

HALF_PATH = 1.15

_LOOP_RADII = 19.0, 46.0
_SECTORS = 192
_FLOOR_REPEAT, _PATH_REPEAT = 3.5, 4.0  # metres


class Land:
    """For a wood of some radius. Rows of `points` are rings, and its last column is its first."""

    def __init__(self, rng: Generator, wood_radius: float) -> None:
        self.loop_radius = float(np.clip(0.8 * wood_radius, *_LOOP_RADII))
        self._hills, self._bumps = Waves(rng, 170), Waves(rng, 11)
        self._damp, self._phases = Waves(rng, 17), rng.uniform(0, math.tau, 2)
        self.edge = wood_radius - self.loop_radius  # of the wood, as an offset from the path
        self.reach = max(1.1 * wood_radius, 260.0)
        inner, outer = np.arcsinh(np.array([self.loop_radius, self.reach - self.loop_radius]) / 9)
        steps = np.concatenate([np.linspace(-inner, 0, 20)[:-1], np.linspace(0, outer, 52)])
        self.offsets = 9 * np.sinh(steps)  # of each ring from the path, outward
        self.offsets[0] = -self.loop_radius  # Some processors round it past the centre.
        self.points = self.ground(self.offsets[:, None], np.linspace(0, math.tau, _SECTORS + 1))
        self.points[:, -1] = self.points[:, 0]

    def ground(self, offset: Any, angle: Any) -> Floats:
        """The point at an angle around the loop, and about so far outside the path."""
        loop, (first, second) = self.loop_radius, self._phases
        bends = 0.09 * np.sin(3 * angle + first) + 0.035 * np.sin(7 * angle + second)
        radius = (loop + offset) * (1 + bends * np.exp(-((offset / (1.5 * loop)) ** 2)))
        x, z = radius * np.cos(angle), -radius * np.sin(angle)
        flat = np.stack([x, np.zeros_like(x), z], axis=-1)
        hills, bumps = self._hills(flat), self._bumps(flat)
        grown = loop / _LOOP_RADII[1]
        rim = smoothstep(0, 36, offset) - 2.2 * smoothstep(34, 100, offset)
        height = (6 + 4 * grown + 0.6 * hills) * rim
        height += 10 * grown**2 * smoothstep(0, -0.75 * loop, offset)
        height += hills * (0.5 * grown + 4 * smoothstep(70, 220, offset))
        bumpy = smoothstep(1.5, 9, np.abs(offset)) * smoothstep(
            70, 20, offset
        )  # where cells are fine
        height += bumps * (0.06 + 0.3 * bumpy)
        height += 0.3 * smoothstep(1, 4, np.abs(offset))  # the path is worn in
        return np.stack([x, height, z], axis=-1)

    def damp(self, points: Floats) -> Floats:
        """From 0, where leaves lie bare, to 1, where grass and moss grow."""
        return smoothstep(-1.1, 0.5, self._damp(points))

    def floor(self) -> Any:
        """One mesh, since it has few triangles, and tiles at different levels would show cracks."""
        points = self.points[:, :-1]
        verge = smoothstep(5, 1, np.abs(self.offsets))
        meadow = 0.85 * smoothstep(-6, 0, self.offsets - self.edge)
        green = np.maximum(self.damp(points), np.maximum(verge, meadow)[:, None])
        colors = mix(linear("#7c6640"), linear("#5c7a32"), green)
        # From above, columns run to the right when the rings run inward.
        points, colors = points[::-1], colors[::-1]
        uv = points[..., ::2] / _FLOOR_REPEAT
        return MeshBuilder().surface(points, uv, colors, closed=True).geometry()

    def path(self) -> Any:
        """A cambered strip, whose edges sink raggedly into the ground."""
        across = np.array([-1.3, -0.8, 0, 0.8, 1.3]) * HALF_PATH
        angles = np.linspace(0, math.tau, _SECTORS + 1)[:, None]
        points = self.ground(across, angles)
        points[..., 1] += np.array([-0.09, 0.05, 0.07, 0.05, -0.09])
        repeats = round(math.tau * self.loop_radius / _PATH_REPEAT)
        uv = np.broadcast_arrays(np.linspace(0, 1, len(across)), angles * repeats / math.tau)
        return MeshBuilder().surface(points, np.stack(uv, axis=-1)).geometry()
