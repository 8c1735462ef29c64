"""Whether two values are the same, and which fields of a dataclass were given."""

import dataclasses
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

_DEEPEST = 16  # a value can hold itself


def is_same(first: Any, second: Any, depth: int = 0) -> bool:
    """Unlike ==, it can be asked of an array, and no class has a say in it."""
    if first is second:
        return True
    if isinstance(first, str | Real) and isinstance(second, str | Real):
        return bool(first == second)
    if type(first) is not type(second) or depth > _DEEPEST:
        return False
    if isinstance(first, np.dtype):
        return bool(first == second)
    if isinstance(first, np.ndarray):
        return first.dtype == second.dtype and np.array_equal(first, second)
    ours, theirs = _parts(first), _parts(second)
    if ours is None or theirs is None or len(ours) != len(theirs):
        return False
    return all(is_same(*pair, depth + 1) for pair in zip(ours, theirs, strict=True))


def changed_fields(value: object) -> dict[str, Any]:
    """The arguments of a dataclass that are not at their defaults."""
    changed = {}
    for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
        factory = field.default_factory
        if field.init:
            default = field.default if factory is dataclasses.MISSING else factory()
            if not is_same(held := getattr(value, field.name, default), default):
                changed[field.name] = held
    return changed


def _parts(value: Any) -> list[Any] | None:
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if not dataclasses.is_dataclass(type(value)):
        return None
    held = {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    for name, each in getattr(value, "__dict__", {}).items():
        if not isinstance(getattr(type(value), name, None), cached_property):
            held[name] = each
    return list(held.items())
