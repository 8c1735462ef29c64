"""The city after dark: lamps along the kerbs, lit windows, and the sun turned into a moon."""

from typing import Any

import numpy as np
import pygfx as gfx
from numpy.random import Generator

from ..._engine.scene.instances import Instances
from .._shapes import Floats
from .._textures import rgb
from .models import BLOCK
from .plan import Plan

LAMPS_A_BLOCK = 8

_KERB = 27.2  # from the middle of a block
_HEIGHT = 7.0
_REACH = 26.0
_SKY = "#1b2645"
_SODIUM, _WHITE = "#ffb868", "#e4eeff"
_SIGNS = "#ff5c8a", "#4fd8ff", "#b48cff"


def darken(root: Any, plan: Plan, lamps: int, rng: Generator) -> None:
    for node in root.children:
        if isinstance(node, gfx.Background):
            node.material.set_colors("#070a14", _SKY)
        elif isinstance(node, gfx.AmbientLight):
            node.color, node.intensity = "#6f86c9", 0.42
        elif isinstance(node, gfx.DirectionalLight):
            node.color, node.intensity = "#9db7ff", 0.3
        elif node.material.name.startswith("sea"):
            node.material.emissive = _SKY
        elif node.material.emissive_map:
            node.material.emissive_intensity = 2.2
    if lamps:
        root.add(*_lamps(plan, lamps, rng))


def _lamps(plan: Plan, count: int, rng: Generator) -> tuple[Any, Any]:
    """One pygfx light for them all, and their bulbs. Crowded lamps are lower, and reach less."""
    cells = np.array(sorted(plan.cells))[rng.permutation(len(plan.cells))]
    turn, block = np.divmod(np.arange(count), len(cells))
    each = int(turn[-1]) + 1
    size = min(LAMPS_A_BLOCK / each, 1) ** 0.5
    ground = cells[block] * BLOCK + _around_a_block((turn + 0.5) / each)
    positions = np.insert(ground, 1, _HEIGHT * size, axis=1).astype(np.float32)

    downtown = np.hypot(*ground.T) < plan.radius * rng.uniform(0.2, 0.55, count)
    colors = np.where(downtown[:, None], rgb(_WHITE), rgb(_SODIUM))
    is_sign = downtown & (rng.random(count) < 0.2)
    colors[is_sign] = rng.choice([rgb(color) for color in _SIGNS], int(is_sign.sum()))
    light = gfx.PointLight(
        intensity=300 * size**2,
        distance=_REACH * size,
        decay=2,
        geometry=gfx.Geometry(positions=positions, colors=colors.astype(np.float32)),
        name="lamps",
    )
    matrices = np.tile(np.diag(np.array([size, size, size, 1], np.float32)), (count, 1, 1))
    matrices[:, :3, 3] = positions
    glass = gfx.MeshStandardMaterial(color="#000", emissive="#ffe2b8", emissive_intensity=14)
    glass.name = "bulb"
    bulbs = Instances(gfx.octahedron_geometry(0.55), glass, matrices)
    bulbs.name = "bulbs"
    return light, bulbs


def _around_a_block(share: Floats) -> Floats:
    """Points on its kerb, in x and z."""
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) * _KERB
    return np.column_stack([np.interp(4 * share, range(5), axis) for axis in corners.T])
