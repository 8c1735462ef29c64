"""Remembers what has been made from a scene's arrays, for as long as those last."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

T = TypeVar("T")

_made: dict[Hashable, Any] = {}


def remembered(arrays: Sequence[NDArray[Any]], key: Hashable, make: Callable[[], T]) -> T:
    """Call `make`, unless that has been done for this key and views of the same arrays.

    What it makes must not refer to the arrays.
    """
    owners = [each if each.base is None else each.base for each in arrays]
    key = key, *map(id, owners)
    if key not in _made:
        _made[key] = make()
        for each in owners:
            weakref.finalize(each, _made.pop, key, None)
    return cast(T, _made[key])
