"""The kinds of thing that the forest has."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.random import Generator

from .floor import bush, fern, flowers, grass, log, rock, toadstools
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
