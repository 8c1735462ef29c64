"""The errors that gpuexp raises on purpose, and the argument checks that raise them."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

T = TypeVar("T")


class Error(Exception):
    """Base class of every error that gpuexp raises on purpose."""


class ArgumentError(Error, ValueError):
    """An argument has the wrong type or value."""


class FileError(Error):
    """A file is missing, damaged or of a kind that cannot be read. The message names it."""


class LimitError(Error):
    """A stated limit of gpuexp, or one of the device, would be passed."""


def check_choice(name: str, value: T, choices: Collection[T]) -> T:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        valid = ", ".join(map(repr, choices))
        raise ArgumentError(f"{name} must be one of {valid}; got {value!r}")
    return value


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float from `low` to `high`."""
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        raise ArgumentError(f"{name} must be a finite number{_span(low, high)}; got {value!r}")
    return float(value)


def check_count(name: str, value: object, low: int = 0, high: float = math.inf) -> int:
    """`value` as an int from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ArgumentError(f"{name} must be a whole number{_span(low, high)}; got {value!r}")
    return int(value)


def _span(low: float, high: float) -> str:
    if math.isfinite(high):
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if math.isfinite(low) else ""
