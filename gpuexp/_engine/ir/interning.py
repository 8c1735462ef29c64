"""Equal content gives the same object, for as long as something uses it.

So a scene that is read again builds the same frame, and the GPU's caches, which go by identity,
skip uploads. Such an object is shared, and must never be changed.
"""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from .resources import Data

T = TypeVar("T")

_known: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()


def digest(array: NDArray[Any]) -> Hashable:
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return array.shape, array.dtype, hashlib.sha1(content.data, usedforsecurity=False).digest()


def interned(key: Hashable, make: Callable[[], T]) -> T:
    found = _known.get(key)
    if found is None:
        found = _known[key] = make()
    return cast(T, found)


def interned_data(array: NDArray[Any]) -> Data:
    return interned(("data", digest(array)), lambda: Data(array))
