"""What a search may try. A range is cut into round steps, so a point is an index on each axis."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..._data.labels import label
from ..._errors import ArgumentError, brief, check_number
from ..grid import check_distinct, check_over, labels_of, listed_values

Point = tuple[int, ...]
Values = dict[str, Any]

_LOGARITHMIC_FROM = 100  # The ratio of a range's ends.
_STEPS = 100  # Of a range of fractions: at least so many, and under ten times as many.
_LARGEST = 1e15


@dataclass(frozen=True)
class Axis:
    name: str
    values: Sequence[Any]
    is_ordered: bool  # Whether values that are next to each other are likely to be alike.
    given: Sequence[int] = ()  # The indices in the order given, if that is another.

    def index_of(self, wanted: object) -> int | None:
        """By a value's label."""
        if isinstance(self.values, range):
            return (
                self.values.index(wanted) if type(wanted) is int and wanted in self.values else None
            )
        labels = (label(self.name, each) for each in self.values)
        return next((index for index, each in enumerate(labels) if each == wanted), None)


class SearchSpace:
    """`in_effect` leaves out of a point's values those that the others make pointless."""

    def __init__(self, over: object, in_effect: Callable[[Values], Values] = dict) -> None:
        self._in_effect = in_effect
        given = check_over(over, '{"rate": ["2x2", "4x4"], "threshold": (0.0, 0.3)}')
        self.axes = [_axis(name, values) for name, values in given.items()]
        self.names = list(given)
        self.size = math.prod(len(axis.values) for axis in self.axes)

    def values(self, point: Point) -> dict[str, Any]:
        pairs = zip(self.axes, point, strict=True)
        return self._in_effect({axis.name: axis.values[at] for axis, at in pairs})

    def labels(self, point: Point) -> dict[str, Any]:
        return dict.fromkeys(self.names, "") | labels_of(self.values(point))

    def find(self, labels: Mapping[str, Any]) -> Point | None:
        found = [axis.index_of(labels.get(axis.name)) for axis in self.axes]
        point = tuple(each for each in found if each is not None)
        return point if len(point) == len(found) else None

    def from_the_first(self, most: int) -> Iterator[Point]:
        """The first value of each axis, and then the points that are fewest steps from that."""
        steps = (
            each
            for total in range(most)
            for each in _shares(total, [len(axis.values) for axis in self.axes])
        )
        for each in itertools.islice(steps, most):
            pairs = zip(self.axes, each, strict=True)
            yield tuple(axis.given[step] if axis.given else step for axis, step in pairs)


def _shares(total: int, limits: list[int]) -> Iterator[Point]:
    """Each way to make up `total` from one number under each limit."""
    if not limits:
        yield from [] if total else [()]
        return
    for head in range(min(total + 1, limits[0])):
        yield from ((head, *rest) for rest in _shares(total - head, limits[1:]))


def _axis(name: str, values: Any) -> Axis:
    if isinstance(values, range) and values:
        check_number(f"the span of over[{name!r}]", abs(values[-1] - values[0]), 0, _LARGEST)
        return Axis(name, values, True)
    if isinstance(values, tuple) and len(values) == 2 and all(map(_is_number, values)):
        return Axis(name, _steps(name, *values), True)
    given = listed_values(name, values, "a list of choices, or a range as (low, high)")
    listed = [each.item() if isinstance(each, np.generic) else each for each in given]
    check_distinct(name, listed)
    if len(listed) > 2 and all(map(_is_number, listed)):
        ordered = sorted(listed)
        return Axis(name, ordered, True, [ordered.index(each) for each in listed])
    return Axis(name, listed, False)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _steps(name: str, start: Any, end: Any) -> Sequence[Any]:
    low, high = (
        check_number(f"each end of over[{name!r}]", each, -_LARGEST, _LARGEST)
        for each in (start, end)
    )
    if not low < high:
        raise ArgumentError(
            f"over[{name!r}] is a range, so it must be (low, high); got {brief((start, end))}. "
            "For two choices, give a list"
        )
    is_whole = isinstance(start, Integral) and isinstance(end, Integral)
    if low > 0 and high >= _LOGARITHMIC_FROM * low:
        inner = [float(f"{each:.3g}") for each in np.geomspace(low, high, 2 * _STEPS)]
    elif is_whole:
        return range(int(start), int(end) + 1)
    else:
        digits = -math.floor(math.log10(high - low) - math.log10(_STEPS) + 1e-9)
        inner = [
            round(round(low, digits) + index * 10.0**-digits, digits) + 0.0
            for index in range(10 * _STEPS)
        ]
    steps = {low, high, *(each for each in inner if low < each < high)}
    return sorted({round(each) for each in steps} if is_whole else steps)
