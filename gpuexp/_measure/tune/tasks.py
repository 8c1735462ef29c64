"""What a search asks of the GPU. Each can go to another worker."""

from dataclasses import dataclass

from ..._data.tuning import Candidate
from .space import Point


@dataclass(frozen=True, eq=False)
class Open:
    """Measure the baseline alone, briefly. Gives its `Run`, which settles adapter and metric."""

    with_workload: bool


@dataclass(frozen=True, eq=False)
class Recheck:
    """Gives the digest of each point's frame."""

    points: list[Point]


@dataclass(frozen=True, eq=False)
class Try:
    """Gives a `Candidate`, or None if the time was up."""

    point: Point
    metric: str
    leader: float  # The speed-up to beat.
    seconds_left: float
    longest: float  # For its trials.
    digests: frozenset[str]  # Of the candidates so far.
    known: Candidate | None  # From a checkpoint: its picture is current, but it was not timed.


@dataclass(frozen=True, eq=False)
class PlayOff:
    """Time the leaders side by side. Gives the timing of each."""

    points: list[Point]
    metric: str
    seconds: float


@dataclass(frozen=True, eq=False)
class Verify:
    """Check a leader's picture in frames that the search did not see. Gives a `Verification`."""

    point: Point
    is_near_bound: bool


@dataclass(frozen=True)
class Verification:
    figures: dict[str, float]
    frames: int  # That are fresh.
    is_whole: bool  # Whether every frame of the animation has now been compared.


@dataclass(frozen=True, eq=False)
class Confirm:
    """A whole comparison of one point with the baseline. Gives its `Run`."""

    point: Point
    arm: str
    budget: float


Task = Open | Recheck | Try | PlayOff | Verify | Confirm
