"""What `diagnose` found, as a run's metadata holds it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .records import OPTIONAL, Amount, Count, expect

Bound = Literal["cpu", "uploads", "geometry", "fill", "shading"]
Kind = Literal["pass", "object", "material", "light"]
Outcome = Literal[
    "recommended",
    "unconfirmed",
    "no gain",
    "over max_flip",
    "does not apply",
    "failed",
    "not tried",
]

BOUNDS: tuple[Bound, ...] = ("cpu", "uploads", "geometry", "fill", "shading")
BASELINE, RECOMMENDED = "baseline", "optimised"  # The arms of the confirming comparison.


@dataclass(frozen=True)
class Measured:
    """A time in ms or a speed-up, with its interval. That is None after too few trials."""

    value: Amount
    low: Amount | None = None
    high: Amount | None = None


@dataclass(frozen=True)
class Cost:
    """The time of a pass, or what a frame saves without an object, a material or a light."""

    kind: Kind
    name: str
    ms: Measured
    is_occluder: bool = False  # The frame is slower without it, by `ms`.
    repeats: bool = False  # It is the material of one object, which has a row too.


@dataclass(frozen=True)
class TextureReads:
    """What a frame saves when its sampled colour textures are tiny. It is part of the shading."""

    ms: Measured
    textures: Count
    without_mipmaps: Count


@dataclass(frozen=True)
class TriedFix:
    name: str
    outcome: Outcome
    alone: Measured | None = None  # Its speed-up over the baseline.
    added: Measured | None = None  # And over the best set without it, when it was last tried.
    flip: Amount | None = None  # What it adds; or, if that took a set over the bound, the set's.
    reason: str = ""


@dataclass(frozen=True)
class Recipe:
    """A built-in technique, as the arguments that make it."""

    name: str
    arguments: dict[str, Any]


@dataclass(kw_only=True)
class Diagnosis:
    time: float = 0.0  # The moment of the animation at which the shares and costs were measured.
    frame_ms: Amount = 0.0  # Its wall time at that moment.
    shares: dict[Bound, Measured] = field(default_factory=dict)  # In ms.
    texture_reads: TextureReads | None = field(default=None, metadata=OPTIONAL)
    costs: list[Cost] = field(default_factory=list)
    counts: dict[Kind, Count] = field(default_factory=dict)  # Of what was searched.
    fixes: list[TriedFix] = field(default_factory=list)  # The best first.
    max_flip: Amount
    techniques: list[Recipe] | None = None  # None if one of them is not made of plain values.
    code: str = ""
    suggestions: list[str] = field(default_factory=list)  # Advice that was not measured.
    notes: list[str] = field(default_factory=list)
    seconds: Amount = 0.0

    @property
    def bound(self) -> Bound:
        return max(self.shares, key=lambda name: self.shares[name].value)

    @property
    def recommended(self) -> list[TriedFix]:
        return [each for each in self.fixes if each.outcome == "recommended"]

    def check(self, arms: Any) -> None:
        expect(self.shares, "its diagnosis has no shares")
        expect(not self.recommended or RECOMMENDED in arms, "its advice was never measured")
