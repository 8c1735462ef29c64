"""The forest's trees, each one geometry that stands at the origin. Lengths are in metres."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from .._shapes import Floats, MeshBuilder, mix, smoothstep
from .._textures import linear
from .shapes import UP, Waves, arcs, branches, fronds, leafy_clumps, spiral, tube

_MOSS = linear("#66803a")


class _Trunk:
    """A tapering, wandering stem with mossy roots. It starts underground, for slopes."""

    def __init__(self, rng: Generator, height: float, radius: float, wander: float) -> None:
        self._rng, self._radius = rng, radius
        rings, self._sides = (18, 20) if height > 4 else (4, 5)
        self._rises = -0.7 + (height + 0.7) * np.linspace(0, 1, rings) ** 2.2
        column = self._rises[:, None] * UP
        x, z = (Waves(rng, 0.6 * height)(column) for _ in range(2))
        sway = wander * smoothstep(0, height / 2, self._rises)
        self._spine = np.column_stack([x * sway, self._rises, z * sway])

    def at(self, heights: Floats) -> Floats:
        return np.column_stack([np.interp(heights, self._rises, each) for each in self._spine.T])

    def shape(self, low: str, high: str) -> MeshBuilder:
        """The bark's colour at the foot and higher up."""
        rises, turns = self._rises[:, None], np.arange(self._sides) * math.tau / self._sides
        lobes = 1 + 0.6 * np.sin(5 * turns) + 0.3 * np.sin(2 * turns + 1)
        flare = 0.55 * lobes * np.exp(-np.maximum(rises, -0.1) / (1.6 * self._radius))
        radii = self._radius * (0.05 + 0.97 * (1 - rises / rises[-1]) ** 0.75 + flare)
        bark = mix(linear(low), linear(high), smoothstep(1, 0.5 * self._rises[-1], rises))
        mossy = smoothstep(1.0, -0.2, rises - 0.4 * np.cos(turns) + 0.2 * lobes - 0.2)
        shape = MeshBuilder()
        tube(shape, self._spine, radii, mix(bark, _MOSS, 0.85 * mossy))
        return shape


def spruce(rng: Generator, height: float, bare: float, boughs: int, color: str) -> Any:
    """`bare` is the share of the trunk that has lost its boughs."""
    trunk = _Trunk(rng, height, 0.014 * height, 0.04)
    shape = trunk.shape("#8a7462", "#7a6250")
    up = np.linspace(0, 1, boughs) ** 0.9
    roots = trunk.at(height * (bare + (0.985 - bare) * up))
    length = 0.84 * height**0.5 * (1.08 - up) ** 0.85 * rng.uniform(0.7, 1.1, boughs)
    rise = -0.65 + 1.1 * up**2 + rng.normal(0, 0.12, boughs)
    spines = arcs(roots, spiral(rng, boughs), rise, -0.65, length, 13)
    outline = np.interp(np.linspace(0, 1, 12), [0, 0.3, 0.5, 1], [0.55, 1, 0.95, 0.25])
    widths = 0.3 * length[:, None] * outline * rng.uniform(0.7, 1.25, (boughs, 12))
    tips = linear(color) * rng.uniform(0.75, 1.25, (boughs, 1))
    fronds(shape, spines, widths, tips, droop=0.75, sweep=0.6)
    if bare > 0.1:
        _snags(shape, rng, trunk.at(rng.uniform(2, bare * height, 9)))
    return shape.geometry()


def _snags(shape: MeshBuilder, rng: Generator, roots: Floats) -> None:
    count = len(roots)
    rise, length = rng.normal(0, 0.2, count), rng.uniform(0.6, 1.7, count)
    branches(shape, arcs(roots, spiral(rng, count), rise, 0.5, length, 3), 0.03, linear("#5c4e42"))


def pine(rng: Generator, height: float) -> Any:
    """A tall red trunk, and flat tufts of needles at the ends of a few limbs."""
    trunk = _Trunk(rng, height, 0.0135 * height, 0.22)
    shape, limbs, sprays = trunk.shape("#8c7463", "#e0935a"), 13, 9
    up = np.linspace(0, 1, limbs)
    length = 3.3 * (1.15 - up) ** 0.6 * rng.uniform(0.7, 1.1, limbs)
    roots = trunk.at(height * (0.64 + 0.34 * up))
    spines = arcs(roots, spiral(rng, limbs), 0.8 * up - 0.1, -0.6, length, 5)
    branches(shape, spines[:, ::2], 0.09, linear("#a86c44"))
    count = limbs * sprays
    middles, ends = (spines[:, at].repeat(sprays, axis=0) for at in (2, 4))
    starts = mix(middles, ends, rng.uniform(0.2, 1, count))
    reach = rng.uniform(1.0, 1.7, count)
    needles = arcs(starts, spiral(rng, count), rng.uniform(-0.2, 0.8, count), 0.5, reach, 8)
    widths = 0.36 * reach[:, None] * np.array([0.6, 0.9, 1, 1, 0.9, 0.7, 0.5])
    tips = linear("#62884a") * rng.uniform(0.7, 1.25, (count, 1))
    fronds(shape, needles, widths, tips, droop=0.5, sweep=0.8)
    _snags(shape, rng, trunk.at(rng.uniform(0.25, 0.6, 6) * height))
    return shape.geometry()


def broadleaf(
    rng: Generator, height: float, spread: float, bark: str, colors: tuple[str, str]
) -> Any:
    """Limbs that rise out of the trunk, with clumps of leaves along them, in two colours."""
    trunk = _Trunk(rng, height, 0.065 * spread, 0.25)
    shape, limbs = trunk.shape(bark, bark), 13
    up = np.linspace(0, 1, limbs)
    length = spread * np.sqrt(1.05 - up) * rng.uniform(0.8, 1.2, limbs)
    roots = trunk.at(height * (0.36 + 0.58 * up))
    spines = arcs(roots, spiral(rng, limbs), 0.8 + 0.5 * up, 0.8, length, 6)
    branches(shape, spines[:, [0, 2, 4, 5]], 0.022 * length, 0.5 * linear(bark))
    centres = np.concatenate([spines[:, 5], spines[:, 3], spines[:6, 4]])
    centres += rng.normal(0, 0.13 * spread, centres.shape)
    radii = spread * rng.uniform(0.18, 0.28, len(centres))
    turned = smoothstep(-1.2, 1.2, Waves(rng, 6)(centres))
    color = mix(linear(colors[0]), linear(colors[1]), turned)
    leafy_clumps(shape, rng, centres, radii, color, leaf=0.24 + 0.06 * spread)
    return shape.geometry()
