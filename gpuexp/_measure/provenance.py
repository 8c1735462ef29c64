"""What a result was measured on and with, as JSON data."""

import dataclasses
import functools
import hashlib
import math
import platform
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import Enum
from importlib.metadata import version
from typing import Any

import numpy as np

from .._gpu.device import adapter_info

_DEPTH = 8


def environment() -> dict[str, Any]:
    adapter = adapter_info()
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "adapter": adapter.name,
        "driver": adapter.driver,
        "backend": adapter.backend,
        "software": adapter.software,
        "timestamps": adapter.timestamps,
        "timestamp_note": adapter.timestamp_note,
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": dict(versions()),
    }


@functools.cache
def versions() -> Mapping[str, str]:
    packages = ("gpuexp", "wgpu", "pygfx", "numpy", "pandas", "scipy", "flip-evaluator")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def as_line(text: object) -> str:
    """Without the control codes and lone surrogates that names from files may hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", str(text))


def describe_technique(technique: object) -> dict[str, Any]:
    return {"name": type(technique).__name__, "settings": describe(_settings(technique))}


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
    if isinstance(value, Mapping):
        return {str(key): describe(item, depth - 1) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted((describe(item, depth - 1) for item in value), key=str)
    if isinstance(value, tuple | list):
        return [describe(item, depth - 1) for item in value]
    if hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    if dataclasses.is_dataclass(value):
        return {type(value).__name__: describe(_settings(value), depth - 1)}
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))[:200]


def _settings(value: object) -> dict[str, object]:
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = list(getattr(value, "__dict__", ()))
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}
