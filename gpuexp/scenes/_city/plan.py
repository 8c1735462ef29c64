"""The town plan: an island of blocks, and what stands where on each."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .models import BLOCK, SEA_LEVEL

_PER_BLOCK = 16
_RING = [(-1, -1), (1, 1), (1, -1), (-1, 1), (0, -1), (0, 1), (-1, 0), (1, 0)]
_LANE = BLOCK / 2 - 2.4

Cell = tuple[int, int]


class Item(NamedTuple):
    kind: str  # which list of models it is from
    pick: float  # how far along that list, from 0 to 1
    role: str  # which materials it can have
    position: tuple[float, float, float]
    turn: float = 0.0
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)


class Plan(NamedTuple):
    items: list[Item]
    cells: set[Cell]
    radius: float


def plan_city(rng: Generator, objects: int) -> Plan:
    """Exactly `objects` items."""
    cells = _island(rng, max(1, math.ceil((objects - 1) / _PER_BLOCK)))
    land = set(cells)
    radius = BLOCK * (math.sqrt(np.square(cells).sum(axis=1).mean() * 2) + 0.35)
    blocks = [list(_block(rng, cell, rank / len(cells), land)) for rank, cell in enumerate(cells)]
    # Every block's first item, then every second one: what is cut off is the last few trees.
    items = [item for layer in zip(*blocks, strict=True) for item in layer]
    items.insert(2, Item("sea", 0, "sea", (0, SEA_LEVEL, 0), 0, (16 * radius,) * 3))
    return Plan(items[:objects], land, radius)


def _island(rng: Generator, count: int) -> list[Cell]:
    """The cells that are land, from the centre outward: a ragged disc that a river crosses."""
    reach = math.sqrt(count / math.pi)
    span = np.arange(-math.ceil(reach * 1.5) - 1, math.ceil(reach * 1.5) + 2)
    x, z = (axis.ravel() for axis in np.meshgrid(span, span))
    bearing, phase = np.arctan2(z, x), rng.uniform(0, 2 * np.pi, 4)
    coast = sum(0.16 / n * np.sin(n * bearing + p) for n, p in zip((3, 5, 8), phase, strict=False))
    distance = np.hypot(x, z) * (1 + coast)
    if reach > 5:
        river = reach * (0.42 + 0.13 * np.sin(3.5 * x / reach + phase[3]))
        bridge = x % max(4, round(reach / 3)) == 0
        distance[(abs(z - river) < 0.42 + reach / 34) & ~bridge] = np.inf
    return [(int(x[i]), int(z[i])) for i in np.argsort(distance, kind="stable")[:count]]


def _block(rng: Generator, cell: Cell, rank: float, land: set[Cell]) -> Iterator[Item]:
    """One block's items, the most needed first. `rank` is 0 downtown and nears 1 at the coast."""
    i, j = cell
    reach = math.sqrt(len(land) / math.pi)
    u, v = 6 * i / reach, 6 * j / reach
    # Districts bulge and have outposts, so the skyline is not one neat cone.
    rank *= 1 + 0.55 * math.sin(u + 1) * math.sin(v + 2) * (reach > 3)
    green = math.sin(1.3 * u - 0.8) * math.sin(1.1 * v + 0.4) > 0.86 and reach > 3
    bridge = (i - 1, j) not in land and (i + 1, j) not in land and reach > 5
    if rank > 0.03 and (green or bridge or rng.random() < 0.05):
        cover, things = "park", _park(rng)
    elif rank < rng.uniform(0.05, 0.2):
        cover, things = "paving", _downtown(rng, rank / 0.2, min(0.3 + reach / 9, 3.2))
    elif rank < rng.uniform(0.4, 0.62):
        cover, things = "paving", _midtown(rng, rank / 0.62)
    else:
        cover, things = "gardens", _suburb(rng)
    shore = any((i + di, j + dj) not in land for di, dj in _RING)
    things.insert(1, Item("ground", shore, cover, (0, 0, 0)))
    things[6:6] = _cars(rng, _PER_BLOCK - len(things))
    for item in things:
        x, y, z = item.position
        yield item._replace(position=(x + i * BLOCK, y, z + j * BLOCK))


def _quarter_turn(rng: Generator) -> float:
    return int(rng.integers(4)) * math.pi / 2


def _tree(rng: Generator, x: float, z: float, size: float = 1.0) -> Item:
    pick, turn, grown = rng.random(3)
    size *= 0.8 + 0.45 * grown
    return Item("tree", pick**1.3, "tree", (x, 0, z), turn * math.tau, (size, size, size))


def _downtown(rng: Generator, out: float, stature: float) -> list[Item]:
    towers: list[Item] = []
    for x, z in _RING[:4]:
        pick = (1 - out) ** 1.5 * rng.uniform(0.05, 1) ** 1.3 + rng.uniform(0, 0.12)
        if out == 0 and not towers:
            pick = 1.0  # the landmark
        height = rng.uniform(0.85, 1.15) * stature ** (0.3 + 0.7 * pick)
        role = "glass" if towers and rng.random() < 0.35 + 0.5 * pick else "office"
        position = (12.4 * x, 0, 12.4 * z)
        towers.append(Item("tower", pick, role, position, _quarter_turn(rng), (1, height, 1)))
    return towers + [_tree(rng, 25.6 * x, 25.6 * z, 0.62) for x, z in _RING[2:]]


def _midtown(rng: Generator, out: float) -> list[Item]:
    flats = []
    for x, z in _RING:
        pick = rng.uniform(0, 0.55) + 0.6 * (1 - out) * rng.random()
        role = "office" if pick > 0.55 and rng.random() < 0.5 else "flats"
        scale = (1, rng.uniform(0.9, 1.15), 1)
        flats.append(Item("flats", pick, role, (16.3 * x, 0, 16.3 * z), _quarter_turn(rng), scale))
    trees = [_tree(rng, 25.8 * x, 8 * z, 0.62) for x, z in _RING[:2]]
    return [*flats, _tree(rng, 0, 0, 1.4), *trees]


def _suburb(rng: Generator) -> list[Item]:
    houses = []
    for x, z in _RING:
        position = (x * rng.uniform(15.5, 17.5), 0, z * rng.uniform(15.5, 17.5))
        if x * z == 0 and rng.random() < 0.25:
            houses.append(_tree(rng, position[0], position[2], 1.25))
        else:
            houses.append(Item("house", rng.random(), "house", position, _quarter_turn(rng)))
    spots = np.array([*_RING[:4], (0, 0)]) * 6.5 + rng.uniform(-2.5, 2.5, (5, 2))
    return houses + [_tree(rng, x, z, 1.1) for x, z in spots]


def _park(rng: Generator) -> list[Item]:
    quarter = np.array([(18, 18), (7, 18), (18, 7)])
    spots = np.concatenate([quarter * corner for corner in _RING[:4]]) + rng.uniform(-3, 3, (12, 2))
    return [_tree(rng, x, z, 1.5) for x, z in spots]


def _cars(rng: Generator, count: int) -> Iterator[Item]:
    """Cars in the lanes around a block, keeping right."""
    first = int(rng.integers(4))
    for index in range(count):
        turn = (first + index) % 4 * math.pi / 2
        along = rng.uniform(3, 20) * (1 if index < 4 else -1) * (-1) ** first
        cos, sin = math.cos(turn), math.sin(turn)
        position = (along * cos - _LANE * sin, 0, -along * sin - _LANE * cos)
        # No two are the same height, so roofs never coincide where cars cross.
        yield Item("car", rng.random(), "car", position, turn, (1, rng.uniform(0.9, 1.15), 1))
