"""The city's materials: what each role is painted with, and how many materials it gets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.random import Generator

from .._shapes import Floats
from .._textures import noise, rgb, speckled, texture_map

_HAZE = "#d4e8f6"
_MAX_TEXTURES = 128  # a role's further materials reuse its textures, with other factors

Painting = tuple[Floats, Floats | None]  # base colour and emissive

_GLASS = "#5f93b8 #4a7fa6 #6fa9b5 #3f6488 #8fb4cc #54899a #b39468 #38506b"
_STONE = "#e6dccb #d8cdb9 #f0ece4 #c5c3c0 #cdb79a #b9a590 #a9b1b8"
_BRICK = "#b9684c #c98f66 #e3cfae #eadfcf #a85a48 #d9b27c #f1e9dc #c9c2b8 #dca58a"
_PLASTER = "#f4eee2 #f0dfbf #e9cfa6 #dfe4e4 #efc9b0 #fbf7f0"
_TILES = "#b9573a #c96b42 #a34a36 #d07f50 #6b6f78 #8d5140"
_LEAVES = "#5d8f3a #4c8238 #76a040 #3f7440 #8aa63f #5d8f3a #4c8238 #c9a23a"
_PAINT = "#f2f2f0 #d8322a #f2c12e #2c5fb3 #c5c9ce #24272c #f2f2f0 #2e8f83"


def _pick(rng: Generator, palette: str) -> Floats:
    colors = palette.split()
    return rgb(colors[int(rng.integers(len(colors)))]) * float(rng.uniform(0.94, 1.04))


def _building(rng: Generator, walls: str, panes: list[tuple[int, int]], lit: float) -> Painting:
    """See `_city_models` for the layout. A pane is a width and a height in a 6 x 8 bay."""
    wall = _pick(rng, walls)
    image = speckled(rng, 64, wall, 0.025)
    width, height = panes[rng.integers(len(panes))]
    bay = np.zeros((8, 6), bool)
    bay[(9 - height) // 2 :, (7 - width) // 2 :][:height, :width] = True
    windows = np.tile(bay, (8, 8))

    def per_window(values: Floats) -> Floats:
        pixels: Floats = values.repeat(8, axis=0).repeat(6, axis=1)[windows]
        return pixels

    glass = wall if walls == _GLASS else rgb("#4a6078")
    if walls == _GLASS:
        image[:] = wall * 0.6 + rng.choice([0.0, 0.1, 0.36])
    image[:, :48][windows] = glass * per_window(rng.uniform(0.8, 1.15, (8, 8, 1)))
    for top in 0, 16:
        roof = image[top : top + 16, 48:]
        roof[:] = wall * 0.35 + 0.55
        roof[2:-2, 2:-2] = speckled(rng, 12, _pick(rng, "#8d8a88 #a8a29a #74757b #bdb6aa"), 0.04)
        for y, x in rng.integers(3, 10, (2, 2)):
            roof[y + 1 : y + 3, x : x + 3] *= 0.7
            roof[y : y + 2, x : x + 3] = 0.8
    tiles = _pick(rng, _TILES if walls in (_BRICK, _PLASTER) else "#6fa596 #8b949c")
    image[32:48, 48:] = speckled(rng, 16, tiles, 0.05) * np.tile([1.0, 0.92], 8)[:, None, None]
    image[48:, 48:] = 1
    if rng.random() > lit:
        return image, None
    glow = np.zeros_like(image)
    lamps = (rng.random((8, 8, 1)) < 0.16) * rng.uniform(0.6, 1, (8, 8, 1))
    glow[:, :48][windows] = per_window(lamps * rgb("#ffcf85"))
    return image, glow


def _ground(rng: Generator, cover: str) -> Painting:
    """A quarter of a block, from its middle (0, 0) to a crossroads, at four texels a metre."""
    x, z = np.meshgrid(*[(np.arange(128) + 0.5) / 4] * 2)
    out, along = np.maximum(x, z), np.minimum(x, z)
    image = speckled(rng, 128, rgb("#55565c"), 0.04)
    image[out < 27] = rgb("#c9c2b6")
    image[out < 26.6] = speckled(rng, 128, rgb("#b5aea3"), 0.03)[out < 26.6]
    inside = _pick(rng, "#9d978e #a59c8f" if cover == "paving" else "#7ba04a #6f9a48 #86a64e")
    image[out < 24.5] = (inside * (1 + 0.035 * noise(rng, 128, 14)))[out < 24.5]
    if cover == "park":
        radius = np.hypot(x, z)
        image[((along < 1.2) | (abs(radius - 10) < 1.2)) & (out < 24.5)] = rgb("#dccaa2")
        image[radius < 8.8] = rgb("#4d8fa8") if rng.random() < 0.6 else inside
    elif cover == "gardens":
        image[(abs(along - 8.2) < 0.4) & (out < 24.5)] = rgb("#476f36")
        image[(abs(along - 13) < 1) & (out > 18) & (out < 24.5)] = rgb("#b5aea3")
    image[(out > 31.75) & (along < 21) & (along % 6 < 3)] = rgb("#ece6d2")
    image[(out > 27.4) & (abs(along - 24.6) < 1.5) & (out % 1.5 < 0.75)] = rgb("#dedcd6")
    return image, None


def _tree(rng: Generator) -> Painting:
    image = _pick(rng, _LEAVES) * (1 + 0.09 * noise(rng, 64, 5))
    image[:, 52:] = rgb("#5c4634")
    return image, None


def _car(rng: Generator) -> Painting:
    image = speckled(rng, 64, _pick(rng, _PAINT), 0.01)
    image[32:] = rgb("#26323f")
    return image, None


def _sea(rng: Generator) -> Painting:
    """Water that gives way to haze at its rim, so that it meets the sky softly."""
    haze = np.clip(np.linspace(-0.06, 1.1, 128), 0, 1)[None, :, None].repeat(128, axis=0) ** 1.3
    glow = (rgb("#1c5478") ** 2.2 * (1 - haze) + rgb(_HAZE) ** 2.2 * haze) ** (1 / 2.2)
    return _pick(rng, "#2f7189") * (1 - haze) ** 0.5, glow


@dataclass(frozen=True)
class Role:
    paint: Callable[..., Painting]
    share: float  # of the materials, relative to the other roles
    plain: str  # its colour where there are too few materials for it to have one
    roughness: float = 0.85
    metalness: float = 0.0


_flats = partial(_building, walls=_BRICK, panes=[(3, 4), (3, 5), (4, 4)], lit=0.4)
_office = partial(_building, walls=_STONE, panes=[(6, 4), (3, 8), (4, 5)], lit=0.5)
_glass = partial(_building, walls=_GLASS, panes=[(5, 7), (6, 6), (5, 8)], lit=0.5)
_house = partial(_building, walls=_PLASTER, panes=[(3, 3), (2, 4)], lit=0.3)

# Buildings share a texture layout, and come first: the others can borrow their white patch.
BUILDINGS = ("office", "flats", "glass", "house")
ROLES = {
    "office": Role(_office, 9, _STONE[:7], 0.7),
    "flats": Role(_flats, 16, _BRICK[:7]),
    "glass": Role(_glass, 9, _GLASS[:7], 0.35, 0.15),
    "house": Role(_house, 12, _PLASTER[:7]),
    "paving": Role(partial(_ground, cover="paving"), 0.5, "#77767a"),
    "gardens": Role(partial(_ground, cover="gardens"), 0.7, "#748f52"),
    "park": Role(partial(_ground, cover="park"), 0.7, "#7ba04a"),
    "sea": Role(_sea, 0.1, "#4a8ea8", 0.55),
    "tree": Role(_tree, 6, _LEAVES[:7]),
    "car": Role(_car, 6, "#d8322a", 0.35),
}


def make_materials(
    rng: Generator, objects: Mapping[str, int], total: int, *, night: bool = False
) -> dict[str, list[Any]]:
    """`total` different materials by role, no role with more than it has `objects`."""
    claims = sorted(
        (index / role.share, order, name)
        for order, (name, role) in enumerate(ROLES.items())
        for index in range(min(objects.get(name, 0), total))
    )
    granted = [name for _, _, name in claims[:total]]
    return {
        name: _materials(rng, name, granted.count(name), night) for name in ROLES if name in granted
    }


def _materials(rng: Generator, name: str, count: int, night: bool) -> list[Any]:
    role, lit = ROLES[name], {"lit": 1.0} if night and name in BUILDINGS else {}
    maps = [
        [None if image is None else texture_map(image, "clamp") for image in role.paint(rng, **lit)]
        for _ in range(min(count, _MAX_TEXTURES))
    ]
    materials = []
    for index in range(count):
        base, glow = maps[index % len(maps)]
        material = gfx.MeshStandardMaterial(
            map=base,
            emissive="#000" if glow is None else "#fff",
            roughness=role.roughness + 0.1 * index / count,
            metalness=role.metalness,
            side="front",
            alpha_mode="solid",
        )
        material.emissive_map = glow
        material.name = f"{name} {index}"
        materials.append(material)
    return materials
