"""What can be set on a technique, read from its dataclass fields."""

import dataclasses
import math
import types
import typing
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from enum import Enum
from numbers import Integral, Real
from typing import Any, Literal

from .._engine.graph.compute import Compute
from .._engine.graph.pass_edits import AnyPass
from .._engine.graph.raster import Raster
from .._engine.runtime.likeness import is_same
from .._errors import ArgumentError, check_number

POINTER_FIELD = "center"

_MAX_CHOICES = 64


@dataclass(frozen=True, eq=False)
class Setting:
    """A field that gets a control. It has `choices`, or else is of `kind`, perhaps in a `span`."""

    name: str
    kind: type | None = None
    choices: tuple[Any, ...] = ()
    span: tuple[float, float] | None = None

    @classmethod
    def slider(cls, name: str, span: tuple[float, float], value: float) -> "Setting":
        low, high = _checked("range", span)
        check_number("value", value, low, high)
        whole = all(isinstance(number, Integral) for number in (*span, value))
        return cls(name, int if whole else float, span=(low, high))


def title_of(technique: object) -> str:
    """A pass that stands as a technique goes by its own name."""
    return technique.name if isinstance(technique, AnyPass) else type(technique).__name__


def own_fields(technique: object) -> set[str]:
    """Not those of `Compute` and `Raster`, which must agree with the WGSL and so are no choices."""
    if not dataclasses.is_dataclass(technique):
        return set()
    names = {each.name for each in dataclasses.fields(technique)}
    for kind in (Compute, Raster):
        if isinstance(technique, kind):
            names -= {each.name for each in dataclasses.fields(kind)}
    return names


def settings_of(technique: object) -> list[Setting]:
    hints, own = _hints(type(technique)), own_fields(technique)
    found = (
        _setting(technique, field, hints.get(field.name, field.type))
        for field in _fields(technique).values()
        if field.name in own
    )
    return [setting for setting in found if setting]


def follows_pointer(technique: object) -> bool:
    center = getattr(technique, POINTER_FIELD, None)
    return POINTER_FIELD in _fields(technique) and isinstance(center, Sized) and len(center) == 2


def matters(technique: object, name: str) -> bool:
    """False while another field has none of the values that this one's "when" lists for it."""
    fields = _fields(technique)
    when = fields[name].metadata.get("when", {})
    if not isinstance(when, Mapping) or not all(
        other in fields and isinstance(values, tuple | list) for other, values in when.items()
    ):
        raise ArgumentError(
            f'the "when" of {type(technique).__name__}.{name} must map other fields to tuples of '
            f"values; got {when!r}"
        )
    return all(
        any(is_same(getattr(technique, other), value) for value in values)
        for other, values in when.items()
    )


def _fields(technique: object) -> dict[str, "dataclasses.Field[Any]"]:
    fields = dataclasses.fields(technique) if dataclasses.is_dataclass(technique) else ()
    return {each.name: each for each in fields if each.init and not each.name.startswith("_")}


def _hints(kind: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(kind)
    except NameError:  # a quoted annotation names something local; the values still tell
        return {}


def _setting(technique: object, field: "dataclasses.Field[Any]", hint: Any) -> Setting | None:
    value, options = getattr(technique, field.name), _alternatives(hint)
    if isinstance(value, Enum):
        return Setting(field.name, choices=tuple(type(value)))
    literals = [each for each in options if typing.get_origin(each) is Literal]
    if choices := tuple(choice for each in literals for choice in typing.get_args(each)):
        choices += (None,) * (type(None) in options)
        listed = isinstance(value, str | Real | None) and value in choices
        return Setting(field.name, choices=choices if listed else (value, *choices))
    if isinstance(value, bool):
        return Setting(field.name, bool)
    span = field.metadata.get("range")
    if span is not None:
        span = _checked(f"the range of {type(technique).__name__}.{field.name}", span)
    if span and {int, type(None)} == set(options) and span[1] - span[0] < _MAX_CHOICES:
        numbers = {*range(math.ceil(span[0]), math.floor(span[1]) + 1), value} - {None}
        return Setting(field.name, choices=(None, *sorted(numbers)))
    if not isinstance(value, Real) or not math.isfinite(value):
        return None
    kind = int if isinstance(value, Integral) and float not in options else float
    number = float(value)
    return Setting(field.name, kind, span=span and (min(span[0], number), max(span[1], number)))


def _checked(what: str, span: object) -> tuple[float, float]:
    if not isinstance(span, tuple | list) or len(span) != 2:
        raise ArgumentError(f"{what} must be (low, high); got {span!r}")
    low = check_number(f"the start of {what}", span[0])
    return low, check_number(f"the end of {what}", span[1], low)


def _alternatives(hint: Any) -> list[Any]:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return [each for part in typing.get_args(hint) for each in _alternatives(part)]
    return [hint]
