"""`Defines`: macros as a technique."""

import dataclasses
import keyword
from collections.abc import Mapping
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, Self

from ..._errors import ArgumentError, brief, check_macros
from ...graph import Frame

Choices = tuple[tuple[str, str, tuple[Any, ...]], ...]  # a name, "range" or "list", and the values


class Defines:
    """Sets macros in all of your shaders, wherever it stands in the list of techniques.

    Each replaces the source's own `#define` of that name, in every file that it includes too. It
    works in HLSL, Slang, GLSL, Shadertoys and WGSL. Of two that set one macro, the later holds.

    Args:
        **values: A number, a line of code, True for 1, or None to leave a macro undefined. False
            is undefined if the source asks `#ifdef` or `defined` of it, and otherwise 0.

    Example:
        arms = {"plain": [], "tiled": [gx.Defines(TILED=True, TILE=16)]}
    """

    _choices: Choices = ()

    def __new__(cls, /, **values: Any) -> Self:
        # Each set of names has a dataclass, whose fields are what controls and results go by.
        made: Self = object.__new__(_with_fields(tuple(values), cls._choices))
        return made

    def __init__(self, /, **values: Any) -> None:
        vars(self).update(check_macros(values))

    @property
    def shader_macros(self) -> Mapping[str, Any]:
        """The macros' values, which are gathered before any technique is applied."""
        return dict(vars(self))

    def apply(self, frame: Frame) -> Frame:
        """Return the frame, whose shaders have the macros already."""
        return frame

    def with_choices(self, /, **choices: list[Any] | tuple[float, float]) -> "Defines":
        """Return a copy for which a viewport offers, and its Tune button tries, these values.

        Args:
            **choices: For a macro, a list of values for a menu, or (low, high) for a slider.

        Example:
            steps = gx.Defines(STEPS=32).with_choices(STEPS=[16, 32, 64])
        """
        offered = {name: (name, kind, values) for name, kind, values in self._choices}
        for name, values in choices.items():
            if name not in vars(self):
                raise ArgumentError(f"{self!r} has no macro {name}")
            is_range = isinstance(values, tuple) and len(values) == 2
            is_range = is_range and all(isinstance(each, Real) for each in values)
            if not is_range and not (isinstance(values, list) and values):
                raise ArgumentError(f"{name} takes a list, or (low, high); got {brief(values)}")
            checked = tuple(check_macros({name: each})[name] for each in values)
            offered[name] = name, "range" if is_range else "list", checked
        return _restored(vars(self), tuple(offered.values()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Defines) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> frozenset[tuple[str, str]]:
        """1, 1.0 and True are different code."""
        return frozenset((name, repr(value)) for name, value in vars(self).items())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (vars(self), self._choices)


def _restored(values: dict[str, Any], choices: Choices) -> Defines:
    made: Defines = _with_fields(tuple(values), choices)(**values)
    return made


@lru_cache(maxsize=1024)
def _with_fields(names: tuple[str, ...], choices: Choices) -> Any:
    check_macros(dict.fromkeys(names))
    offered, fields = {name: (kind, values) for name, kind, values in choices}, []
    for name in names:
        if keyword.iskeyword(name) or hasattr(Defines, name):
            raise ArgumentError(f"gx.Defines cannot set {name!r}; give it to gx.Shader as defines=")
        kind, values = offered.get(name, ("", ()))
        hint: Any = Literal[values] if kind == "list" else Any
        metadata = {"range": values} if kind == "range" else {}
        fields.append((name, hint, dataclasses.field(metadata=metadata)))
    members = {"_choices": choices, "__doc__": Defines.__doc__}
    made = dataclasses.make_dataclass(
        "Defines", fields, bases=(Defines,), namespace=members, init=False, eq=False, frozen=True
    )
    made.__module__ = __name__
    return made
