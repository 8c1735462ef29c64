"""Pickles what goes to another process: a notebook's functions and classes, and whole scenes."""

import io
import pickle
import weakref
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np
import pygfx as gfx
from numpy.typing import NDArray
from pygfx.resources import Resource
from pygfx.utils import ReadOnlyDict
from pygfx.utils.trackable import Store
from pygfx.utils.transform import AffineBase

from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError


def pack(value: object) -> bytes:
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(value)
        pickler.dump(pickler.scenes)
    except Exception as error:
        raise ArgumentError(
            f"the scene, the arms or a value cannot be sent to a worker: {error}. Make whatever "
            "holds a file, a lock or a GPU object inside the function that the worker calls"
        ) from error
    return file.getvalue()


def unpack(packed: bytes) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(packed))
    value = unpickler.load()
    for scene in unpickler.load():  # Only now are all its objects whole.
        scene.update()
    return value


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """pygfx's objects cannot be pickled as they are."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.scenes: list[Scene] = []

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is np.ndarray:
            return _as_view(value)
        if kind is weakref.ref:  # Such as a node's parent.
            return _weak, (value(),)
        if kind in (weakref.WeakKeyDictionary, weakref.WeakValueDictionary):
            return kind, (), None, None, iter(value.items())
        if kind is Store:  # Its id and its trackers are this process's.
            items = (each for each in dict.items(value) if not each[0].startswith("_trackable"))
            return Store, (), None, None, items
        if kind is ReadOnlyDict:
            return ReadOnlyDict, (dict(value),)
        if issubclass(kind, AffineBase):
            return _blank, (kind,), _without_stamps(value)
        if issubclass(kind, Resource):
            return _resource, (kind,), _without(value, _wgpu_object=None)
        if issubclass(kind, gfx.WorldObject):
            return _blank, (kind,), _without(value, _global_id=0)
        if issubclass(kind, Scene):  # What was read from its objects is read again by update().
            self.scenes.append(value)
            return _blank, (kind,), _without(value, _world=None, _cards=None)
        return super().reducer_override(value)


def _without(value: object, **blanks: object) -> dict[str, Any]:
    return vars(value) | blanks


def _without_stamps(transform: Any) -> tuple[Any, dict[str, Any]]:
    """They count from a machine's start, and from the future they would freeze an animation."""
    _, slots = object.__getstate__(transform)  # type: ignore[misc]
    kept = {name: each for name, each in slots.items() if not name.startswith("cache_")}  # type: ignore[has-type]
    return None, kept | {"last_modified": 0}


def _as_view(array: NDArray[Any]) -> Any:
    """pygfx writes to an array and reads a view of it, which pickle would make a copy."""
    base = array.base
    if type(base) is not np.ndarray or not base.flags.c_contiguous or base.dtype.hasobject:
        return NotImplemented
    if not array.size or not base.flags.writeable:
        return NotImplemented
    offset = array.ctypes.data - base.ctypes.data
    return _view, (base, array.shape, array.dtype, offset, array.strides, array.flags.writeable)


def _view(base: Any, shape: Any, dtype: Any, offset: int, strides: Any, writable: bool) -> Any:
    view = np.ndarray(shape, dtype, base, offset, strides)
    view.flags.writeable = writable
    return view


def _weak(target: object) -> Callable[[], object]:
    return type(None) if target is None else weakref.ref(target)


def _blank(kind: type) -> object:
    return object.__new__(kind)


def _resource(kind: type) -> object:
    Resource.__init__(resource := _blank(kind))  # It is counted out again when it is deleted.
    return resource
