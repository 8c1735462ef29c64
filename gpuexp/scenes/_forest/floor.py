"""What grows and lies under the trees, each one geometry at the origin. Lengths are in metres."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from .._shapes import Floats, MeshBuilder, mix, smoothstep, unit
from .._textures import linear
from .shapes import (
    PLAIN,
    UP,
    Waves,
    arcs,
    ball,
    blades,
    fronds,
    leafy_clumps,
    outward,
    spiral,
    tube,
)

_MOSS = linear("#6f9136")


def _patch(rng: Generator, count: int, radius: float) -> Floats:
    spots: Floats = spiral(rng, count) * radius * np.sqrt(rng.random((count, 1))) - 0.04 * UP
    return spots


def _tuft(rng: Generator, count: int, height: float, tip: str) -> MeshBuilder:
    roots = _patch(rng, count, 0.5)
    heading = unit(outward(rng.uniform(0, math.tau, count)) + 1.5 * roots * (1, 0, 1))
    rise, bend = rng.uniform(1.1, 1.5, count), rng.uniform(0.5, 1.7, count)
    spines = arcs(roots, heading, rise, bend, height * rng.uniform(0.5, 1.2, count), 4)
    color = mix(linear("#3c5a20"), linear(tip), np.array([0, 0.55, 0.9, 1]))
    widths = rng.uniform(0.022, 0.036, (count, 1)) * np.array([0.9, 1, 0.7])
    shape = MeshBuilder()
    blades(shape, spines, widths, color * rng.uniform(0.7, 1.3, (count, 1, 1)))
    return shape


def grass(rng: Generator, height: float, tip: str) -> Any:
    return _tuft(rng, 26, height, tip).geometry()


def flowers(rng: Generator, color: str) -> Any:
    shape, count = _tuft(rng, 10, 0.35, "#84a844"), 9
    stems = arcs(
        _patch(rng, count, 0.45), spiral(rng, count), 1.5, 0.4, rng.uniform(0.3, 0.55, count), 3
    )
    blades(shape, stems, np.full((count, 2), 0.01), linear("#6c9040"))
    rim = outward(np.arange(5) * math.tau / 5) * 0.034 + 0.016 * UP
    tilted = rim + UP * (rim @ rng.normal(0, 0.5, (count, 3, 1)))
    heads = stems[:, -1:] + np.insert(tilted, 0, 0, axis=1)
    petals = np.array([linear("#f0c030"), *[linear(color)] * 5])
    shape.copies(heads, [(0, i + 1, (i + 1) % 5 + 1) for i in range(5)], PLAIN, petals)
    return shape.geometry()


def fern(rng: Generator, color: str) -> Any:
    count, teeth = 8, 15
    length, rise = rng.uniform(0.75, 1.2, count), np.linspace(0.85, 1.35, count)
    spines = arcs(_patch(rng, count, 0.06), spiral(rng, count), rise, 1.45, length, teeth + 1)
    outline = np.interp(np.linspace(0, 1, teeth), [0, 0.12, 0.35, 1], [0.1, 0.6, 1, 0.2])
    tips = linear(color) * rng.uniform(0.8, 1.2, (count, 1))
    shape = MeshBuilder()
    fronds(shape, spines, 0.2 * length[:, None] * outline, tips, droop=0.2, sweep=0.3)
    return shape.geometry()


def bush(rng: Generator, colors: tuple[str, str]) -> Any:
    count = 11
    centres = _patch(rng, count, 0.6)
    centres[:, 1] = 0.85 - np.linalg.norm(centres, axis=1) * rng.uniform(0.8, 1.2, count)
    color = mix(linear(colors[0]), linear(colors[1]), rng.random(count))
    shape = MeshBuilder()
    leafy_clumps(shape, rng, centres, rng.uniform(0.17, 0.28, count), color, leaf=0.19)
    return shape.geometry()


def rock(rng: Generator, vertices: int, moss: float) -> Any:
    """A ball of radius 1 or so, with faces split off it, and moss on top."""
    sphere, triangles = ball(vertices)
    cuts = np.maximum(sphere @ unit(rng.normal(size=(22, 3))).T, 0) / rng.uniform(0.6, 1, 22)
    points = sphere / ((cuts**24).sum(axis=1, keepdims=True) + 0.1) ** (1 / 24)
    points *= (1 + 0.012 * Waves(rng, 0.5)(points) + 0.004 * Waves(rng, 0.2)(points))[:, None] * (
        1.2,
        0.8,
        0.95,
    )
    covered = smoothstep(0.9, 1.3, sphere[:, 1] + 0.25 * Waves(rng, 1.1)(points) + moss)
    stone = linear("#9c968a") * (0.4 + 0.6 * smoothstep(-0.3, 0.4, points[:, 1:2]))
    # Projected from below, since a wrapped map would need a seam. It folds under the ground.
    uv = 1.6 * points[:, ::2] / (2.3 + points[:, 1:2])
    return (
        MeshBuilder()
        .triangles(points + 0.1 * UP, triangles, uv, mix(stone, _MOSS, covered))
        .geometry()
    )


def log(rng: Generator) -> Any:
    along = np.concatenate([[-1.9], np.linspace(-2, 2, 12), [1.9]])
    spine = np.column_stack([along, np.full(14, 0.14), 0.04 * along**2])
    spine[[0, -1], 0] = -2.03, 2.03
    radii = (0.22 - 0.015 * along[:, None]) * rng.uniform(0.93, 1.07, (14, 10))
    radii[[0, -1]] = 0.001
    color = mix(linear("#86705c"), _MOSS, smoothstep(0.3, 0.9, rng.random((14, 10))))
    color[[0, -1]] = linear("#e0b880")
    shape = MeshBuilder()
    tube(shape, spine, radii, color)
    return shape.geometry()


def toadstools(rng: Generator) -> Any:
    profile = np.array([(0.2, 0), (0.14, 1.2), (0.75, 1.15), (0.62, 1.45), (0.3, 1.65), (0, 1.7)])
    ring = outward(np.arange(8) * math.tau / 8)
    one = profile[:, None, :1] * ring + profile[:, None, 1:] * UP
    color = np.array([linear("#efe6d0")] * 2 + [linear("#e0421c")] * 4)[:, None]
    shape = MeshBuilder()
    for spot, size in zip(_patch(rng, 3, 0.25), (0.14, 0.1, 0.075), strict=True):
        shape.surface(spot + size * one, PLAIN, color, closed=True)
    return shape.geometry()
