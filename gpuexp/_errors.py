"""The errors that gpuexp raises on purpose, and the argument checks that raise them."""

import math
import reprlib
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

T = TypeVar("T")

_MOST_BITS = 1023  # a larger count overflows in arithmetic with a float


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
        raise ArgumentError(f"{name} must be one of {valid}; got {brief(value)}")
    return value


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float from `low` to `high`."""
    try:
        number = float(value) if isinstance(value, Real) else math.nan
    except OverflowError:
        number = math.inf
    if not math.isfinite(number) or not low <= number <= high:
        raise ArgumentError(f"{name} must be a finite number{_span(low, high)}; got {brief(value)}")
    return number


def check_count(name: str, value: object, low: int = 0, high: float = math.inf) -> int:
    """`value` as an int from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ArgumentError(f"{name} must be a whole number{_span(low, high)}; got {brief(value)}")
    if int(value).bit_length() > _MOST_BITS:
        raise ArgumentError(f"{name} is too large; got {brief(value)}")
    return int(value)


def brief(value: object) -> str:
    """Its repr, cut short enough for a message."""
    return _Brief().repr(value)


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxstring = self.maxother = 80

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to write out an int of thousands of digits.
        if abs(x) < 10**30:
            return repr(x)
        return f"about {'-' * (x < 0)}10**{round(math.log10(abs(x)))}"


def _span(low: float, high: float) -> str:
    if math.isfinite(high):
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if math.isfinite(low) else ""
