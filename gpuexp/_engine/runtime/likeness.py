"""Deep comparison: of any two values, and of the work that two frames ask for."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from ..graph.frame import Frame
from ..ir.resources import Data, Image, ImageArray
from ..shaders.source import Shader

MAX_DEPTH = 64  # A value can hold itself.

Leaves = Callable[[Any, Any], bool]


def _is_same_plain(first: Any, second: Any) -> bool:
    are_plain = isinstance(first, str | Real) and isinstance(second, str | Real)
    are_dtypes = isinstance(first, np.dtype) and isinstance(second, np.dtype)
    return (are_plain or are_dtypes) and bool(first == second)


def is_same(first: Any, second: Any, leaves: Leaves = _is_same_plain, depth: int = 0) -> bool:
    """Compare two values part by part, where == would fail on an array or leave fields out.

    `leaves` compares what has no parts. By default only text, numbers and dtypes can be equal
    without being one object.
    """
    if first is second:
        return True
    kind = first.__class__
    if kind is second.__class__ and depth < MAX_DEPTH:
        if kind is np.ndarray:
            return first.dtype == second.dtype and np.array_equal(first, second)
        if parts := _parts_of(kind):
            ours, theirs = parts(first), parts(second)
            return len(ours) == len(theirs) and all(
                is_same(a, b, leaves, depth + 1)
                for a, b in zip(ours, theirs, strict=True)
                if a is not b
            )
    return leaves(first, second)


@lru_cache(256)
def _parts_of(kind: Any) -> Callable[[Any], list[Any]] | None:
    """Return the function that lists the parts of a value of this type, if it has any."""
    if issubclass(kind, tuple | list):
        return list
    if issubclass(kind, Mapping):
        return lambda value: [*value, *value.values()]
    if kind is Shader:
        return lambda shader: [shader.language, shader.defines, shader._files]
    if issubclass(kind, Data | Image | ImageArray) or not dataclasses.is_dataclass(kind):
        return None  # The first three are too large to compare.
    fields = [each.name for each in dataclasses.fields(kind)]
    cached = (name for name in dir(kind) if isinstance(getattr(kind, name, None), cached_property))
    known = {*fields, *cached}

    def parts(value: Any) -> list[Any]:
        others = sorted(getattr(value, "__dict__", {}).keys() - known)
        return [getattr(value, name, None) for name in fields + others] + others

    return parts


def changed_fields(value: object) -> dict[str, Any]:
    """Return the arguments of a dataclass that are not at their defaults."""
    changed = {}
    for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
        factory = field.default_factory
        if field.init:
            default = field.default if factory is dataclasses.MISSING else factory()
            if not is_same(held := getattr(value, field.name, default), default):
                changed[field.name] = held
    return changed


def is_same_work(old: Frame, new: Frame) -> bool:
    """Tell whether two frames differ at most in the values of their parameters."""

    def work(frame: Frame) -> tuple[object, ...]:
        sizes = {name: each.nbytes for name, each in frame.parameters.items()}
        options = frame.upload, frame.recorded, frame.placed_before
        return options, sizes, frame.declared, frame.tasks

    return old.meshes is new.meshes and is_same(work(old), work(new), _is_same_in_frame)


def _is_same_in_frame(first: Any, second: Any) -> bool:
    if callable(first) and callable(second):  # The only functions in a task report on it.
        return True
    return type(first) is type(second) and bool(first == second)
