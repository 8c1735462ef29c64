"""How many of each kind the forest has, and where they stand."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .._shapes import Floats, smoothstep
from .floor import bush, fern, flowers, grass, log, rock, toadstools
from .land import HALF_PATH, Land
from .shapes import Waves
from .trees import broadleaf, pine, spruce


class Kind(NamedTuple):
    name: str
    share: float  # in about a thousand objects
    material: str
    habitat: str
    clearance: float  # metres from the edge of the path
    scales: tuple[float, float] = (0.75, 1.25)
    upright: bool = False  # or it lies along the slope
    casts_shadow: bool = True


# The first is what a wood of one object has.
KINDS = (
    Kind("beech", 1.8, "bark", "broadleaves", 1.8, upright=True),
    Kind("maple", 1.1, "bark", "broadleaves", 2.6, upright=True),
    Kind("birch", 4.6, "birch", "broadleaves", 1.2, upright=True),
    Kind("spruce", 4.4, "bark", "conifers", 1.8, upright=True),
    Kind("fir", 2.4, "bark", "conifers", 3.2, upright=True),
    Kind("pine", 4.6, "bark", "wooded", 1.2, upright=True),
    Kind("sapling", 5, "bark", "conifers", 1.4, upright=True),
    Kind("bush", 11, "leaf", "broadleaves", 1.3, (0.6, 1.5)),
    Kind("boulder", 4, "stone", "rocky", 1.5, (0.5, 1.7)),
    Kind("rock", 18, "stone", "rocky", 0.2, (0.15, 0.5)),
    Kind("pebble", 25, "stone", "verge", -0.7, (0.04, 0.13)),
    Kind("log", 2, "bark", "anywhere", 2.4),
    Kind("fern", 110, "leaf", "ferny", 0.7, (0.7, 1.35), casts_shadow=False),
    Kind("bracken", 32, "leaf", "dry", 0.7, (0.6, 1.15), casts_shadow=False),
    Kind("grass", 480, "leaf", "damp", 0.0, casts_shadow=False),
    Kind("sedge", 200, "leaf", "anywhere", 0.3, casts_shadow=False),
    Kind("anemone", 42, "leaf", "verge", 0.1, casts_shadow=False),
    Kind("harebell", 42, "leaf", "flowery", 0.1, casts_shadow=False),
    Kind("toadstool", 8, "leaf", "dry", 0.1, casts_shadow=False),
)

MODELS: dict[str, Callable[[Generator], Any]] = {
    "beech": lambda rng: broadleaf(rng, 12, 4.6, "#9a9484", ("#6c9a34", "#b4b83c")),
    "maple": lambda rng: broadleaf(rng, 9, 3.6, "#85766a", ("#e8a434", "#dc6c2c")),
    "birch": lambda rng: broadleaf(rng, 13, 2.6, "#f4efe4", ("#a8b840", "#f0c840")),
    "spruce": lambda rng: spruce(rng, 19, bare=0.24, boughs=96, color="#5a8446"),
    "fir": lambda rng: spruce(rng, 12, bare=0.09, boughs=90, color="#548456"),
    "pine": lambda rng: pine(rng, 20),
    "sapling": lambda rng: spruce(rng, 2.4, bare=0.08, boughs=30, color="#6c9c4c"),
    "bush": lambda rng: bush(rng, ("#55863a", "#9cb040")),
    "boulder": lambda rng: rock(rng, 3500, moss=0.45),
    "rock": lambda rng: rock(rng, 800, moss=0.15),
    "pebble": lambda rng: rock(rng, 150, moss=-1),
    "log": log,
    "fern": lambda rng: fern(rng, "#6ea63e"),
    "bracken": lambda rng: fern(rng, "#c8963c"),
    "grass": lambda rng: grass(rng, 0.42, "#94b04c"),
    "sedge": lambda rng: grass(rng, 0.62, "#bcb064"),
    "anemone": lambda rng: flowers(rng, "#fbf8f0"),
    "harebell": lambda rng: flowers(rng, "#8c7cf0"),
    "toadstool": toadstools,
}


DENSITY = 1.3  # objects on a square metre


def wood_radius(instances: int) -> float:
    return math.sqrt(instances / DENSITY / math.pi)


def plant(rng: Generator, land: Land, instances: int) -> Iterator[tuple[Kind, NDArray[np.float32]]]:
    """Each kind that the wood has any of, with its matrices."""
    cells = _Cells(rng, land)
    counts = _share_out(instances - 1, np.array([kind.share for kind in KINDS]), 0.5)
    counts[0] += 1
    for kind, count in zip(KINDS, counts, strict=True):
        if count:
            yield kind, _matrices(rng, kind, *cells.spots(kind, count))


def _share_out(total: int, weights: Floats, start: float) -> NDArray[np.intp]:
    """Whole numbers in proportion that sum to `total`, spread more evenly than by lot."""
    running = np.cumsum(weights)
    marks = np.minimum(running / running[-1] * total + start, total).astype(np.intp)
    return np.asarray(np.diff(marks, prepend=0))


class _Cells:
    """The ground's grid. Habitats are worked out for each cell, and not for each object."""

    def __init__(self, rng: Generator, land: Land) -> None:
        self._rng, points = rng, land.points
        corner, outer, ahead, far = (
            points[:-1, :-1],
            points[1:, :-1],
            points[:-1, 1:],
            points[1:, 1:],
        )
        terms = [corner, outer - corner, ahead - corner, far - outer - ahead + corner]
        self._terms = np.array(terms, np.float32).reshape(4, -1, 3)
        normals = np.cross(far - corner, ahead - outer) / 2
        self._slopes = (-normals[..., ::2] / normals[..., 1:2]).reshape(-1, 2).astype(np.float32)
        self._inner, self._outer = land.offsets[:-1], land.offsets[1:]
        wooded = (land.edge - self._inner) / (self._outer - self._inner)
        self._wooded = np.clip(wooded, 0, 1)
        self._areas = normals[..., 1]
        centres = (corner + far) / 2
        stands, glades, rocks, ferns, blooms = (
            Waves(rng, size)(centres) for size in (60, 38, 20, 15, 12)
        )
        damp, closed = land.damp(centres), 0.03 + smoothstep(-0.9, -0.1, glades)
        verge = smoothstep(4, 0, np.abs(self._inner + self._outer) / 2)[:, None]
        self._habitats = {
            "anywhere": np.ones_like(damp),
            "wooded": closed,
            "conifers": closed * (0.1 + smoothstep(-0.5, 0.5, stands)),
            "broadleaves": closed * (0.1 + smoothstep(0.5, -0.5, stands)),
            "damp": 0.15 + damp + 1.5 * verge,
            "dry": 1.03 - damp,
            "rocky": 0.15 + smoothstep(0.3, 1.2, rocks) + 0.4 * verge,
            "ferny": 0.06 + smoothstep(-0.2, 0.8, ferns),
            "flowery": 0.02 + smoothstep(0.6, 1.2, blooms),
            "verge": 0.2 + 2 * verge + smoothstep(-0.6, -1.2, blooms),
        }

    def spots(self, kind: Kind, count: int) -> tuple[Floats, Floats]:
        """Positions on the ground, and its slope at each, along x and z."""
        # The part of each ring's width that is in the wood and off the path.
        clear, widths = HALF_PATH + kind.clearance, self._outer - self._inner
        outside = self._inner >= 0
        low = np.where(outside, np.clip((clear - self._inner) / widths, 0, 1), 0)
        high = np.minimum(np.where(outside, 1, (-clear - self._inner) / widths), self._wooded)
        span = np.maximum(high - low, 0)
        weights = self._areas * span[:, None] * self._habitats[kind.habitat]
        counts = _share_out(count, weights.ravel(), self._rng.random())
        across, along = self._rng.random((2, count, 1), np.float32)
        in_ring = counts.reshape(weights.shape).sum(axis=1)
        across *= span.astype(np.float32).repeat(in_ring)[:, None]
        across += low.astype(np.float32).repeat(in_ring)[:, None]
        corner, out, ahead, twist = (term.repeat(counts, axis=0) for term in self._terms)
        # This weight of the twist gives the cell's two flat triangles.
        positions = corner + out * across + ahead * along + twist * (across + along - 1).clip(0)
        return positions, self._slopes.repeat(counts, axis=0)


def _matrices(rng: Generator, kind: Kind, positions: Floats, slopes: Floats) -> NDArray[np.float32]:
    turn, size, stretch, *leans = rng.random((5, len(positions)), np.float32)
    low, high = kind.scales
    scale = low + (high - low) * size**1.5
    cos, sin = scale * np.cos(math.tau * turn), scale * np.sin(math.tau * turn)
    entries = np.zeros((4, 4, len(positions)), np.float32)
    entries[0, 0], entries[0, 2], entries[2, 0], entries[2, 2] = cos, sin, -sin, cos
    entries[1, 1] = scale * (0.85 + 0.3 * stretch)
    if kind.upright:
        entries[[0, 2], 1] = (np.array(leans) - 0.5) * 0.09 * scale
    else:  # Sheared, so that it meets the ground all round and still grows upward.
        entries[1, 0] = slopes[:, 0] * cos - slopes[:, 1] * sin
        entries[1, 2] = slopes[:, 0] * sin + slopes[:, 1] * cos
    entries[:3, 3], entries[3, 3] = positions.T, 1
    return entries.transpose(2, 0, 1)
