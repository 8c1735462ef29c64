"""What a comparison of kernels records of each arm, and the columns that it gives the summary."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Final, Literal

import msgspec
import pandas as pd

from .records import OPTIONAL, Count, Positive, expect

TIMED_RUN: Final = "timed"

MAX_OVER_COPY = 4  # A kernel that only reads can beat a copy, but not by this factor.
MIN_BYTES_TO_JUDGE = 1 << 16  # The time for fewer is that of the dispatch.


@dataclass(kw_only=True)
class Output:
    """One array that an arm wrote, set against the baseline's.

    It has a `fault` if it cannot be compared value by value. `run` is the one that left the error,
    if not the first, and `changes` says whether runs leave different values.
    """

    hash: str | None = None
    max_error: int | float | None = None  # None if it was not compared. An int is exact.
    fault: str | None = field(default=None, metadata=OPTIONAL)
    differing: Count | None = field(default=None, metadata=OPTIONAL)
    values: Count | None = field(default=None, metadata=OPTIONAL)
    run: Count | Literal["timed"] | None = field(default=None, metadata=OPTIONAL)
    nan: Count | None = field(default=None, metadata=OPTIONAL)
    infinite: Count | None = field(default=None, metadata=OPTIONAL)
    size: Count | None = field(default=None, metadata=OPTIONAL)
    changes: bool | None = field(default=None, metadata=OPTIONAL)

    @property
    def error(self) -> int | float:
        """`max_error`, or NaN if it was not compared."""
        return math.nan if self.max_error is None else self.max_error

    @property
    def is_all_nan(self) -> bool:
        return bool(self.nan) and self.nan == self.size


@dataclass(frozen=True, kw_only=True)
class KernelArm:
    """What an arm's kernels move and write. The user's own code has no known traffic."""

    read_bytes: Count | None = None
    written_bytes: Count | None = None
    footprint: Count | None = None
    unwritten: list[str] = field(default_factory=list)
    outputs: dict[str, Output] | None = None
    repeats: Count | None = None

    @property
    def largest_error(self) -> int | float:
        """NaN if no number was compared: that NaN agrees with NaN says nothing of an arm."""
        outputs = (self.outputs or {}).values()
        errors = [each.error for each in outputs if each.error or not each.is_all_nan]
        return max((each for each in errors if not math.isnan(each)), default=math.nan)

    @property
    def non_finite(self) -> float:
        """How many of its values are NaN or infinite, or NaN if they were not counted."""
        counts = [(each.nan, each.infinite or 0) for each in (self.outputs or {}).values()]
        totals = [nan + infinite for nan, infinite in counts if nan is not None]
        return sum(totals) if totals else math.nan

    @property
    def bytes_moved(self) -> float:
        if self.read_bytes is None or self.written_bytes is None:
            return math.nan
        return self.read_bytes + self.written_bytes


@dataclass(frozen=True)
class CopyRate:
    bytes: Positive
    gb_per_s: Annotated[float, msgspec.Meta(gt=0)]


@dataclass(frozen=True)
class CopyRates:
    comparable: CopyRate  # Of about as many bytes as the kernels move.
    large: CopyRate


@dataclass(frozen=True, kw_only=True)
class Kernels:
    arrays: list[str]
    cache: str
    evicted_bytes: Count = 0
    copy: CopyRates | None
    arms: dict[str, KernelArm]
    picture: str | None = field(default=None, metadata=OPTIONAL)  # the output that is judged as one
    is_tone_mapped: bool | None = field(default=None, metadata=OPTIONAL)

    def check(self, arms: Iterable[str]) -> None:
        expect(list(self.arms) == list(arms), "its kernels are not those of its arms")
        for arm in self.arms.values():
            for each in (arm.outputs or {}).values():
                is_counted = each.differing is not None and each.values is not None
                is_explained = each.error >= 0 and (each.fault or is_counted)
                expect(each.max_error is None or is_explained, "an output's error is not valid")
                expect((each.nan is None) == (each.size is None), "an output's size is not valid")

    def _rate(self, arm: KernelArm, gpu_ms: float) -> float:
        """Return an upper bound on GB/s, or NaN if the arm cannot have touched its arrays whole."""
        rate = arm.bytes_moved / gpu_ms / 1e6 if gpu_ms > 0 else math.nan
        if self.copy and arm.bytes_moved >= MIN_BYTES_TO_JUDGE:
            fastest = max(self.copy.comparable.gb_per_s, self.copy.large.gb_per_s)
            return rate if rate <= MAX_OVER_COPY * fastest else math.nan
        return rate

    def columns(self, frames: pd.DataFrame) -> pd.DataFrame:
        """Return the summary's columns, with a row for each arm."""
        arms, gpu_ms = self.arms.items(), frames.groupby("arm")["gpu_ms"].median()
        errors = {name: arm.largest_error for name, arm in arms}
        is_exact = all(math.isnan(each) or float(each) == each for each in errors.values())
        return pd.DataFrame(
            {
                "max_error": pd.Series(errors, dtype=float if is_exact else object),
                "non_finite": {name: arm.non_finite for name, arm in arms},
                "gb_per_s": {name: self._rate(arm, gpu_ms[name]) for name, arm in arms},
                "copy_gb_per_s": self.copy.comparable.gb_per_s if self.copy else math.nan,
            }
        )
