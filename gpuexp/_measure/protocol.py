"""The checked arguments of a comparison: its arms, and how they are to be measured."""

import math
import secrets
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .._data.run import PERIOD
from .._engine.drivers.overlap import MAX_IN_FLIGHT
from .._engine.graph.frame import Technique
from .._engine.renderer import check_techniques
from .._engine.scene.arrays import Arrays
from .._errors import ArgumentError, check_count, check_number
from .arm import Arm

Arms = Mapping[str, Sequence[Technique] | Arm]

_SECONDS_PER_ARM = 1.5
_GOLDEN = 0.6180339887498949
_TIMES_TO_COVER = 34  # So many golden steps leave no gap longer than a 29th of the animation.

FRAME_STEP = 1 / 60
CACHES = ("warm", "cold")


def check_arms(arms: object) -> dict[str, Arm]:
    example = '{"baseline": [], "batched": [gx.Batching()]}'
    if not isinstance(arms, Mapping) or not arms:
        raise ArgumentError(f"arms must map names to lists of techniques, as in {example}")
    for name in arms:
        if not isinstance(name, str) or not name.strip():
            raise ArgumentError(f"an arm's name must be a string that is not blank; got {name!r}")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise ArgumentError(f"an arm's name must be one line of text; got {name!r}")
    return {
        str(name): each if isinstance(each, Arm) else Arm(check_techniques(each, f"arm {name!r}"))
        for name, each in arms.items()
    }


def check_in_flight(in_flight: int, scene: object, arms: Mapping[str, Arm]) -> int:
    count = check_count("in_flight", in_flight, 1, MAX_IN_FLIGHT)
    if count > 1 and isinstance(scene, Arrays):
        raise ArgumentError(
            "in_flight is for a scene's frames, and not for kernels on gx.Arrays, whose gpu_ms "
            "already leaves out submitting and waiting"
        )
    for name in (name for name, arm in arms.items() if count > 1 and arm.draw is not None):
        raise ArgumentError(
            f"the draw function of arm {name!r} waits for the GPU, so its frames cannot overlap; "
            "leave out that arm, or in_flight"
        )
    return count


def default_metric(scene: object, arms: Mapping[str, Arm], in_flight: int = 1) -> str:
    """A short kernel's wall time is mostly that of submitting it. A user's draw has no other."""
    if in_flight > 1:
        return PERIOD
    has_gpu_times = all(arm.draw is None for arm in arms.values())
    return "gpu_ms" if isinstance(scene, Arrays) and has_gpu_times else "wall_ms"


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


def frame_before(time: float) -> float:
    """An animation that starts at 0 need not know of earlier times."""
    return time - FRAME_STEP if time < 0 else max(time - FRAME_STEP, 0.0)
