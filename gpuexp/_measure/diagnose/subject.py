"""`Subject`: a scene or a program as `diagnose` knows it, and the trials that it runs on one."""

import math
import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from ..._capture.experiments import ConstantShading, DoubledUploads, FewerPixels, NoDraws, OnePixel
from ..._capture.hooks import Layer
from ..._capture.owners import numbered
from ..._capture.timing import held_ms
from ..._capture.tiny_textures import TinyTextures
from ..._data import statistics
from ..._data.diagnosis import Bound, Kind, Measured
from ..._engine.graph.frame import Technique
from ..._report.code.expressions import Names
from ..arm import Arm
from ..options import FRAME_STEP
from ..progress import Steps
from ..targets.base import Row, Target
from ..targets.lineup import Lineup
from ..trials import collector_paused

SETTING_UP = "Setting up"  # How the status begins of a step in which nothing is timed.

_TRIALS_TO_BE_SURE = 7  # Fewer can agree by luck.


@dataclass(frozen=True)
class Experiment:
    """A change to one frame. With no argument, it is the frame as it is."""

    one_pixel: bool = False
    fewer_pixels: bool = False
    constant_shading: bool = False
    tiny_textures: bool = False
    no_draws: bool = False
    doubled_uploads: bool = False
    left_out: frozenset[Hashable] = frozenset()  # Of the `members` of items.

    @property
    def spoils_picture(self) -> bool:
        return self.one_pixel or self.fewer_pixels or self.constant_shading or self.no_draws

    @property
    def has_stand_ins(self) -> bool:
        """Whether it draws with other pipelines or bind groups, which its first frame makes."""
        return self.constant_shading or self.tiny_textures


WHOLE = Experiment()


@dataclass(frozen=True)
class Sample:
    """One timed frame, in ms."""

    row: Row
    passes: Sequence[Row]
    upload_ms: float  # Of `cpu_ms`, with the preparing of the data.
    compute: Mapping[Bound, float]  # The GPU's time in compute passes, by what they are for.

    @property
    def cpu_ms(self) -> float:
        row = self.row
        return float(row["sync_ms"] + row["cpu_ms"]) - held_ms(row, row["submit_ms"])

    @property
    def is_stamped(self) -> bool:
        return math.isfinite(self.row["gpu_ms"])

    @property
    def gpu_ms(self) -> float:
        """Without timestamps, the time spent waiting for the GPU stands for it."""
        return float(self.row["gpu_ms"] if self.is_stamped else self.row["wall_ms"] - self.cpu_ms)


@dataclass(frozen=True, eq=False)
class Item:
    """An object, a material or a light: something that a frame can be drawn without."""

    kind: Kind
    name: str
    members: tuple[Hashable, ...]  # What is left out with it.
    suspicion: float = 0.0  # A guess at its cost, in any unit. It only orders the search.
    uploads: float = 0.0  # Its share of the time of the frame's uploads.
    triangles: int = 0


@dataclass(frozen=True, eq=False)
class Fix:
    """One change that may make the frame faster."""

    name: str
    slot: str  # A set has at most one fix of each.
    helps: Mapping[Bound, float]  # A guess at the part of each share that it saves.
    change: Any  # What the subject needs to apply it.
    seconds: float = 0.0  # A guess at the time that it takes to set up, if that is long.
    is_fallback: bool = False  # It is tried only if another of its slot is lossy, or fails.
    conflicts: Collection[str] = ()  # The names of fixes in other slots that it cannot be with.
    spares_calls: bool = False  # It does no more than that, and so seldom loses.

    def goes_with(self, other: "Fix") -> bool:
        is_conflict = self.name in other.conflicts or other.name in self.conflicts
        return self.slot != other.slot and not is_conflict


Samples = dict[Experiment, list[Sample]]


class Clock:
    """A deadline."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.began = seconds, perf_counter()

    @property
    def spent(self) -> float:
        return perf_counter() - self.began

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def part(self, share: float) -> "Clock":
        """Return a deadline for that share of the time that is left."""
        return Clock(share * self.left)


class Subject(ABC):
    """Making one touches no GPU. `open` comes first, and `close` last."""

    baseline: Target

    def __init__(self, lineup: Lineup) -> None:
        self.lineup, self.options = lineup, lineup.options
        self.notes: list[str] = []
        self.moment = 0.0  # Of the animation, at which experiments are drawn.
        self.rebuild_seconds = 0.0  # To set the baseline up again, with nothing to compile.
        self.shuffler = random.Random(self.options.seed)
        self._shading, self._drawn = ConstantShading(), 0
        self.tiny = TinyTextures()

    @abstractmethod
    def open(self) -> Steps[None]:
        """Build the baseline, and draw its first frames."""

    def prepare_for_fixes(self) -> Steps[None]:
        """Take what the fixes need of the baseline, before an experiment leaves its traces."""
        yield from ()

    @abstractmethod
    def close(self) -> None:
        """Free what it holds on the GPU. It can still give arms and code."""

    def restore(self) -> None:  # noqa: B027
        """Put the user's objects back as they were."""

    # Experiments

    @abstractmethod
    def draw(self, experiment: Experiment, time: float) -> Sample:
        """Draw one timed frame, after any untimed ones that the experiment needs."""

    def release(self) -> None:  # noqa: B027
        """Free what was built for the experiments so far."""

    @abstractmethod
    def items(self) -> dict[Kind, list[Item]]:
        """List what can be left out."""

    def seconds_to_leave_out(self, kind: Kind) -> float:
        """Guess the time that it takes to set up one experiment on items of that kind."""
        return 0.0

    @property
    def can_drop_shading(self) -> bool:
        return self._shading.is_complete

    def trials(
        self,
        experiments: Iterable[Experiment],
        count: range,
        seconds: float,
        status: str,
        is_sure: Callable[[Samples], bool] = lambda samples: False,
    ) -> Steps[Samples]:
        """Draw each experiment once in each trial, in a shuffled order.

        The number of trials is within `count`, and ends with the `seconds` or once `is_sure`.
        """
        samples: Samples = {each: [] for each in experiments}
        for experiment in filter(self._needs_setting_up, samples):
            yield 0, f"{SETTING_UP} an experiment"
            self.draw(experiment, self._next_time())
        clock = Clock(seconds)
        for trial in range(count.stop):
            if trial >= count.start and clock.left <= 0:
                break
            if trial >= _TRIALS_TO_BE_SURE and is_sure(samples):
                break
            for experiment in self.shuffler.sample(list(samples), len(samples)):
                yield 0, status
                with collector_paused():
                    samples[experiment].append(self.draw(experiment, self._next_time()))
        self.release()
        return samples

    def _needs_setting_up(self, experiment: Experiment) -> bool:
        """Whether its first frame compiles or builds something, and so must not count."""
        return experiment.has_stand_ins

    def _next_time(self) -> float:
        """Two frames take turns, as a scene that stood still would upload nothing."""
        self._drawn += 1
        return self.moment + self._drawn % 2 * FRAME_STEP

    def _layers(self, experiment: Experiment) -> list[Layer]:
        wanted = [
            (OnePixel(), experiment.one_pixel),
            (FewerPixels(), experiment.fewer_pixels),
            (self._shading, experiment.constant_shading),
            (self.tiny, experiment.tiny_textures),
            (NoDraws(), experiment.no_draws),
            (DoubledUploads(), experiment.doubled_uploads),
        ]
        return [layer for layer, is_wanted in wanted if is_wanted]

    # Fixes

    @abstractmethod
    def fixes(self) -> list[Fix]:
        """List those that apply."""

    @abstractmethod
    def arms(self, fixes: Sequence[Fix]) -> tuple[Arm, Arm]:
        """Return the baseline and the arm that has these fixes, for a comparison."""

    @abstractmethod
    def target(self, fixes: Sequence[Fix]) -> Target:
        """Return an unbuilt target that has these fixes."""

    def why_not(self, fix: Fix, target: Target) -> str:
        """Say why a fix has done nothing to a built target, or return "" if it may have."""
        return ""

    @abstractmethod
    def flip(self, fixes: Sequence[Fix], target: Target) -> float:
        """Return the mean FLIP of a few pictures of a built target, against the baseline's."""

    @abstractmethod
    def code(self, fixes: Sequence[Fix], names: Names) -> str:
        """Return the fixes as Python to paste."""

    def techniques(self, fixes: Sequence[Fix]) -> list[Technique]:
        return []

    def suggestions(self, bound: Bound) -> list[str]:
        """List advice that cannot be measured."""
        return []


def materials_of(
    objects: Iterable[Item], material_of: Callable[[Item], Any], title_of: Callable[[Any], str]
) -> list[Item]:
    """Return an item for each material. One that has no name goes by its first object."""
    users = defaultdict(list)
    for item in objects:
        users[material_of(item)].append(item)
    titles = {}
    for material, own in users.items():
        title, others = title_of(material), len(own) - 1
        if "'" in title:
            titles[material] = title + f" on {len(own):,} objects" * bool(others)
        else:
            titles[material] = f"{title} of {own[0].name}" + f" and {others:,} more" * bool(others)
    return [
        Item(
            "material",
            name,
            tuple(member for each in users[material] for member in each.members),
            sum(each.suspicion for each in users[material]),
            sum(each.uploads for each in users[material]),
        )
        for material, name in numbered(titles).items()
    ]


def title_of_material(material: Any) -> str:
    name = str(getattr(material, "name", "") or "")
    return type(material).__name__ + f" '{name}'" * bool(name)


def mean_of(values: Iterable[float]) -> tuple[float, float]:
    """Return a trimmed mean, and half the width of its interval: infinite if there is none."""
    found = statistics.estimate(np.fromiter(values, float))
    if found.count < 3:
        return found.mean, math.inf
    return found.mean, found.error * statistics.critical_t(found.freedom, 1)


def measured(mean: float, half: float) -> Measured:
    """Noise can take a time below zero, which no time is."""
    if not math.isfinite(half):
        return Measured(max(mean, 0.0))
    return Measured(max(mean, 0.0), max(mean - half, 0.0), max(mean + half, 0.0))
