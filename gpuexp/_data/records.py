"""Converts dataclasses to JSON data, and back with every field checked against its annotation."""

import dataclasses
import math
import sys
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(gt=0)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=sys.float_info.max)]
Figure = Annotated[float, msgspec.Meta(ge=0)]  # It may be infinite.
Label = bool | int | float | str  # A value of a parameter, as `labels.label` gives it.


OPTIONAL = {"optional": True}  # The metadata of a field that JSON data leaves out if it is None.


def as_json(value: Any) -> Any:
    """Return a copy made of dicts, lists and scalars. JSON has no infinity, so that is "inf"."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: as_json(each)
            for field in dataclasses.fields(value)
            if (each := getattr(value, field.name)) is not None or "optional" not in field.metadata
        }
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(each) for each in value]
    if value == math.inf:
        return "inf"
    return value.item() if isinstance(value, np.generic) else value


def from_json(kind: type[T], data: object) -> T:
    """Build a `kind`, ignoring unknown keys. The error for wrong data says where it is wrong."""
    return msgspec.convert(data, kind, strict=False)  # Not strict, so that "inf" is a float.


def expect(condition: object, otherwise: str) -> None:
    """Check stored data in a way that an annotation cannot."""
    if not condition:
        raise ValueError(otherwise)
