"""Any value as JSON data, and a swept one as a table cell."""

import dataclasses
import functools
import hashlib
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

import numpy as np

_DEPTH = 8


def label(name: str, value: object) -> int | float | str:
    """A parameter's value: numbers and strings as they are, anything else as text."""
    if name == "size" and isinstance(value, Iterable) and not isinstance(value, str):
        return "x".join(map(str, value))
    described = describe(value)
    return described if isinstance(described, int | float | str) else str(described)


def point_key(point: Mapping[str, Any]) -> str:
    """Return text that is the same for two sets of labels only if they are the same."""
    return json.dumps(point, sort_keys=True)


def describe(value: object, depth: int = _DEPTH) -> Any:
    """`value` as JSON data that is the same in every process, so that it can be compared."""
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, np.ndarray):
        digest = hashlib.sha256(value.tobytes()).hexdigest()[:12]
        return f"{value.dtype} array of shape {value.shape}, SHA-256 {digest}"
    if not depth:
        return "..."
    if isinstance(value, functools.partial):
        return describe([value.func, *value.args, value.keywords], depth - 1)
    gfx = sys.modules.get("pygfx")  # Reading results needs no pygfx, which is slow to import.
    if gfx and isinstance(value, gfx.Geometry):  # a mapping, which also holds pygfx's bookkeeping
        value = {key: each.data for key, each in value.items() if isinstance(each, gfx.Buffer)}
    if isinstance(value, Mapping):
        return {str(key): describe(item, depth - 1) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted((describe(item, depth - 1) for item in value), key=str)
    if isinstance(value, tuple | list):
        return [describe(item, depth - 1) for item in value]
    if hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    if dataclasses.is_dataclass(value):
        return {type(value).__name__: describe(settings_of(value), depth - 1)}
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))[:200]


def settings_of(value: object) -> dict[str, object]:
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = list(getattr(value, "__dict__", ()))
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}
