"""Whether two frames ask for the same work, and so differ at most in their parameters' values."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..graph.frame import Frame
from ..ir.resources import Data, Image, ImageArray


def is_same_work(old: Frame, new: Frame) -> bool:
    def work(frame: Frame) -> tuple[object, ...]:
        sizes = {name: each.nbytes for name, each in frame.parameters.items()}
        options = frame.upload, frame.recorded, frame.placed_before
        return options, sizes, frame.declared, frame.tasks

    return old.meshes is new.meshes and _alike(work(old), work(new))


def _alike(a: Any, b: Any) -> bool:
    if a is b or (callable(a) and callable(b)):  # The only functions in a task report on it.
        return True
    if type(a) is not type(b) or isinstance(a, Data | Image | ImageArray):
        return False
    if isinstance(a, np.ndarray):
        return bool(np.array_equal(a, b))
    if isinstance(a, Mapping):
        return a.keys() == b.keys() and all(_alike(a[key], b[key]) for key in a)
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(_alike, a, b))
    if dataclasses.is_dataclass(a):
        names = (each.name for each in dataclasses.fields(a))
        return all(_alike(getattr(a, name), getattr(b, name)) for name in names)
    return bool(a == b)
