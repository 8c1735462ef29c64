"""The checked arguments of a comparison: its arms, and how they are to be measured."""

import secrets
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import ArgumentError, check_count, check_number

Arms = Mapping[str, Sequence[Any]]

_SECONDS_PER_ARM = 1.5
_GOLDEN = 0.6180339887498949
_PICTURE_TIMES = 3


def check_arms(arms: object) -> dict[str, tuple[Any, ...]]:
    example = '{"baseline": [], "batched": [gx.Batching()]}'
    if not isinstance(arms, Mapping) or not arms:
        raise ArgumentError(f"arms must map names to lists of techniques, as in {example}")
    for name, techniques in arms.items():
        if not isinstance(name, str) or not name.strip():
            raise ArgumentError(f"an arm's name must be a string that is not blank; got {name!r}")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise ArgumentError(f"an arm's name must be one line of text; got {name!r}")
        if not isinstance(techniques, list | tuple):
            raise ArgumentError(
                f"arm {name!r} must be a list of techniques, as in {example}; got {techniques!r}"
            )
        for technique in techniques:
            if isinstance(technique, type):
                raise ArgumentError(f"arm {name!r} holds a class; write {technique.__name__}()")
            if not callable(getattr(technique, "apply", None)):
                raise ArgumentError(f"arm {name!r} holds {technique!r}, which is no technique")
    return {str(name): tuple(techniques) for name, techniques in arms.items()}


def check_size(size: Any) -> tuple[int, int]:
    if isinstance(size, str) or not isinstance(size, Iterable) or len(sides := list(size)) != 2:
        raise ArgumentError(f"size must be (width, height) in pixels; got {size!r}")
    return check_count("size's width", sides[0], 1), check_count("size's height", sides[1], 1)


@dataclass(frozen=True)
class Protocol:
    trials: int | None
    budget: float
    margin: float
    metric: str
    times: tuple[float, ...] | None
    seed: int

    @classmethod
    def checked(
        cls,
        arms: int,
        trials: int | None,
        budget: float | None,
        margin: float,
        metric: str,
        times: Iterable[float] | None,
        seed: int | None,
    ) -> "Protocol":
        if trials is not None and budget is not None:
            raise ArgumentError(
                "give trials or budget, not both: a fixed count takes what it takes"
            )
        if not isinstance(metric, str):
            raise ArgumentError(f"metric must name a time column or a pass; got {metric!r}")
        if times is not None:
            listed = tuple(times) if isinstance(times, Iterable) else ()
            if not listed:
                raise ArgumentError(f"times must be a list of seconds, as in [0, 2]; got {times!r}")
            times = tuple(check_number("each of times", time) for time in listed)
        return cls(
            None if trials is None else check_count("trials", trials, 1),
            _SECONDS_PER_ARM * arms if budget is None else check_number("budget", budget, 0),
            check_number("margin (0.01 is 1%)", margin, 0, 0.5),
            metric,
            times,
            secrets.randbits(32) if seed is None else check_count("seed", seed),
        )

    def start_time(self, trial: int, duration: float) -> float:
        """However many trials there turn out to be, they cover the animation evenly."""
        if self.times:
            return self.times[trial % len(self.times)]
        return (0.5 + trial * _GOLDEN) % 1 * duration

    def picture_times(self, duration: float) -> list[float]:
        shares = [(index + 0.5) / _PICTURE_TIMES for index in range(_PICTURE_TIMES)]
        if self.times:
            return sorted({sorted(self.times)[int(share * len(self.times))] for share in shares})
        return sorted({share * duration for share in shares})
