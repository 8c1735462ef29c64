"""The errors that gpuexp raises on purpose, and the argument checks that raise them."""

import math
import reprlib
import sys
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from pathlib import PurePath
from types import FrameType, TracebackType
from typing import TypeVar

T = TypeVar("T")

_MAX_CAUSES = 8  # they can form a loop
_MAX_BITS = 1023  # a larger count overflows in arithmetic with a float


class Error(Exception):
    """The base class of every error that gpuexp raises on purpose.

    Example:
        try:
            scene = gx.load("station.glb")
        except gx.Error as error:
            print(error)
    """

    def _render_traceback_(self) -> list[str]:
        """IPython shows this, in which only the user's frames come ahead of the message."""
        formatter = sys.modules["IPython"].get_ipython().InteractiveTB
        shown = _as_users_see(self)
        lines = formatter.structured_traceback(type(self), shown, shown.__traceback__, tb_offset=0)
        formatter.tb = self.__traceback__  # for %debug
        return list(lines)


class ArgumentError(Error, ValueError):
    """An argument has the wrong type or value."""


class FileError(Error):
    """A file is missing, damaged or of a kind that cannot be read. The message names it."""


class LimitError(Error):
    """A stated limit of gpuexp, or one of the device, would be passed."""


class UnfitError(LimitError):
    """This scene cannot be drawn in that way on this device. A technique may fall back."""


def is_users(frame: FrameType) -> bool:
    """Whether it runs the user's code or a technique: not gpuexp, Python itself or a library."""
    code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
    if package in ("gpuexp", "IPython") or package in sys.stdlib_module_names:
        return False
    if {"site-packages", "dist-packages"} & set(PurePath(code.co_filename).parts):
        return code.co_name == "apply" and "frame" in code.co_varnames[: code.co_argcount]
    return (code.co_filename, code.co_name) != ("<string>", "__init__")  # a dataclass's


def _as_users_see(error: Error, depth: int = 0) -> Error:
    """A copy with only the user's frames, and its cause only if that arose in the user's code."""
    shown = type(error).__new__(type(error))
    shown.args, shown.__dict__ = error.args, error.__dict__
    for frame, line, instruction in reversed(_users_frames(error)):
        shown.__traceback__ = TracebackType(shown.__traceback__, frame, instruction, line)
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    if cause and _users_frames(cause) and depth < _MAX_CAUSES:
        cause = _as_users_see(cause, depth + 1) if isinstance(cause, Error) else cause
        setattr(shown, "__cause__" if error.__cause__ else "__context__", cause)
    return shown


def _users_frames(error: BaseException) -> list[tuple[FrameType, int, int]]:
    found, entry = [], error.__traceback__
    while entry:
        if is_users(entry.tb_frame):
            found.append((entry.tb_frame, entry.tb_lineno, entry.tb_lasti))
        entry = entry.tb_next
    return found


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
    if int(value).bit_length() > _MAX_BITS:
        raise ArgumentError(f"{name} is too large; got {brief(value)}")
    return int(value)


def check_macros(given: object) -> dict[str, bool | int | float | str | None]:
    """`given` as macros' values by their names, in Python's own types."""
    if not isinstance(given, Mapping):
        raise ArgumentError(f"defines must be a dict of macros' values; got {brief(given)}")
    macros: dict[str, bool | int | float | str | None] = {}
    for name, value in given.items():
        if not (isinstance(name, str) and name.isidentifier() and name.isascii()):
            raise ArgumentError(f"{brief(name)} cannot be a macro's name")
        value = value.item() if getattr(value, "shape", None) == () else value  # NumPy's scalar
        if isinstance(value, bool):
            macros[name] = value
        elif isinstance(value, Integral):
            macros[name] = check_count(f"the macro {name}", value, -(2**63), 2**64)
        elif isinstance(value, Real):
            macros[name] = check_number(f"the macro {name}", value)
        elif value is None or (isinstance(value, str) and value.isprintable()):
            macros[name] = value and str(value)
        else:
            raise ArgumentError(
                f"the macro {name} must be a number, a bool, a line of code or None; "
                f"got {brief(value)}"
            )
    return macros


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
