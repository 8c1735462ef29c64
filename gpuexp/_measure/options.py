"""The options that `compare`, `sweep` and `tune` share, and the animation times they imply."""

import math
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from .._engine.drivers.overlap import MAX_IN_FLIGHT
from .._engine.graph.frame import Technique
from .._engine.ir.resources import Size
from .._engine.renderer import DEFAULT_SIZE, check_size
from .._errors import ArgumentError, check_choice, check_count, check_number
from .arm import Arm, as_arm

FRAME_STEP = 1 / 60

_SECONDS_PER_ARM = 1.5
_GOLDEN = 0.6180339887498949
_TIMES_TO_COVER = 34  # So many golden steps leave no gap longer than a 29th of the animation.


@dataclass(frozen=True)
class Options:
    """How arms are measured. `compare` documents each field, and making one checks them all."""

    size: Size = DEFAULT_SIZE
    pixel_ratio: float = 1
    trials: int | None = None
    budget: float | None = None
    margin: float = 0.01
    metric: str | None = None
    times: Sequence[float] | None = None
    seed: int | None = None
    cache: str = "warm"
    reference: Arm | None = None
    in_flight: int = 1
    is_brief: bool = False  # For `profile`: the search for hitches gets a third of the budget.

    def __post_init__(self) -> None:
        trials, budget, seed = self.trials, self.budget, self.seed
        if trials is not None and budget is not None:
            raise ArgumentError(
                "give trials or budget, not both: a fixed count takes what it takes"
            )
        if not isinstance(self.metric, str | None):
            raise ArgumentError(f"metric must name a time column or a pass; got {self.metric!r}")
        vars(self).update(
            size=check_size(self.size),
            pixel_ratio=check_number("pixel_ratio", self.pixel_ratio),
            trials=None if trials is None else check_count("trials", trials, 1),
            budget=None if budget is None else check_number("budget", budget, 0),
            margin=check_number("margin (0.01 is 1%)", self.margin, 0, 0.5),
            times=check_times(self.times),
            seed=None if seed is None else check_count("seed", seed),
            cache=check_choice("cache", self.cache, ("warm", "cold")),
            in_flight=check_count("in_flight", self.in_flight, 1, MAX_IN_FLIGHT),
        )

    def seeded(self) -> Self:
        """Return these options with a random seed, if they have none."""
        return replace(self, seed=secrets.randbits(32)) if self.seed is None else self

    def budget_for(self, arms: int) -> float:
        """Return the seconds to spend on the trials of so many arms."""
        return _SECONDS_PER_ARM * arms if self.budget is None else self.budget

    def times_to_cover(self, duration: float) -> int:
        """How many trials it takes to see whatever lasts a twentieth of the animation."""
        if self.times:
            return min(len(self.times), _TIMES_TO_COVER) if len(set(self.times)) > 1 else 1
        return _TIMES_TO_COVER if duration else 1

    def start_time(self, trial: int, duration: float) -> float:
        """However many trials there turn out to be, they cover the animation evenly."""
        if self.times:
            count = len(self.times)
            strides = range(round(_GOLDEN * count), count + 1)
            stride = next(each for each in strides if math.gcd(each, count) == 1)
            return self.times[trial * stride % count]
        return (0.5 + trial * _GOLDEN) % 1 * duration


def check_times(times: Iterable[float] | None) -> tuple[float, ...] | None:
    if times is None:
        return None
    if not (listed := tuple(times) if isinstance(times, Iterable) else ()):
        raise ArgumentError(f"times must be a list of seconds, as in [0, 2]; got {times!r}")
    return tuple(check_number("each of times", time) for time in listed)


def check_reference(reference: Sequence[Technique] | Arm | None) -> Arm | None:
    return None if reference is None else as_arm(reference, "reference")


def frame_before(time: float) -> float:
    """An animation that starts at 0 need not know of earlier times."""
    return time - FRAME_STEP if time < 0 else max(time - FRAME_STEP, 0.0)
