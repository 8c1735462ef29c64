"""What a candidate may cost in error and memory, and by how much one misses that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ..._data.tuning import GROWING
from ..._errors import ArgumentError, check_number
from ..._report.text.tuning_wording import FIGURES, figure

_FARTHEST = 50.0  # An excess, for an error that is infinite.
_NEAR = 0.5  # Of a bound.
_OF_ERRORS = ("flip", "flicker", "max_error")


@dataclass(frozen=True)
class Bounds:
    most: dict[str, float]  # By the summary's column.

    @classmethod
    def checked(cls, given: Mapping[str, float | None]) -> "Bounds":
        most = {}
        for column, bound in given.items():
            if bound is not None:
                high = 1 if column in ("flip", "flicker") else math.inf
                most[column] = check_number(_argument(column), bound, 0, high)
        return cls(most)

    def suited(self, *, has_outputs: bool, has_pictures: bool) -> "Bounds":
        """With those that hold unless they are given: the same outputs, and no new NaN."""
        if has_pictures:
            return Bounds({"non_finite": 0} | self.most)
        if not has_outputs:
            if self.limit_errors:
                raise ArgumentError(
                    "candidates are judged by the baseline's picture, so give it image="
                )
            return self
        for column in sorted(self.most.keys() & {"flip", "flicker"}):
            raise ArgumentError(
                f"arrays have no picture, so they take no {_argument(column)}; max_error bounds "
                "the difference of their outputs from the baseline's"
            )
        return Bounds({"max_error": 0} | self.most)

    @property
    def limit_errors(self) -> bool:
        return any(column in self.most for column in _OF_ERRORS)

    def are_near(self, figures: Mapping[str, float]) -> bool:
        """Whether an error is so near its bound that a frame which was not compared may pass it."""
        bounded = self.most.keys() & _OF_ERRORS
        return any(figures[column] >= _NEAR * self.most[column] for column in bounded)

    def broken(self, figures: Mapping[str, float]) -> str:
        """Why they rule a candidate out, if they do."""
        reasons = []
        for column, bound in self.most.items():
            value = figures.get(column, math.nan)
            if math.isnan(value):
                reasons.append(f"its {FIGURES[column]} is not known")
            elif column == "non_finite" and value > bound:
                reasons.append(f"it adds NaN or infinity to {value:,.0f} pixels of a frame")
            elif value > bound:
                over = f"{figure(column, value, bound)} is over {figure(column, bound, value)}"
                reasons.append(f"{FIGURES[column]} {over}")
        if self._is_outgrown(figures):
            reasons.append(f"its error was still growing after {figures[GROWING]:,.0f} frames")
        return "; ".join(reasons)

    def excess(self, figures: Mapping[str, float]) -> float:
        """The logarithm of the worst figure over its bound. It is above 0 if one is broken."""
        excesses = [1.0 if self._is_outgrown(figures) else -math.log(100)]
        for column, bound in self.most.items():
            value = figures.get(column, math.nan)
            if not math.isfinite(value):
                excesses.append(_FARTHEST)
            elif value > 0:
                excesses.append(math.log(value / bound) if bound else 1 + math.log1p(value))
        return min(max(excesses), _FARTHEST)

    def _is_outgrown(self, figures: Mapping[str, float]) -> bool:
        return self.limit_errors and GROWING in figures


def _argument(column: str) -> str:
    return column if column.startswith("max_") else f"max_{column}"
