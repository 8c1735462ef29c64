"""Parameters: Python values in uniforms. As dynamic buffers, they change without a rebuild."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._errors import ArgumentError, brief
from ..ir.names import listed
from ..shaders.memory_layout import Layout, is_padding
from ..shaders.parse import Line
from ..shaders.structs import round_up


@dataclass(frozen=True, eq=False)
class Parameter:
    nbytes: int
    value: bytes | Callable[[float], bytes]  # a function is asked at every draw, with the time
    given: object = field(default=None, compare=False)  # what the user bound

    def at(self, time: float) -> bytes:
        return self.value(time) if callable(self.value) else self.value


def parameter_of(value: object, layout: Layout, name: str, line: Line) -> Parameter:
    if layout.tail:
        raise line.error(f"{name!r} has no fixed size, so bind a gx.Buffer or an array to it")
    nbytes = round_up(layout.size, 16)

    def packed(value: object) -> bytes:
        content = np.zeros(nbytes, np.uint8)
        _pack(value, layout, content, name, line)
        return content.tobytes()

    if callable(value):
        check_function_of_time(name, value)
        return Parameter(nbytes, lambda time: packed(value(time)), value)
    return Parameter(nbytes, packed(value), value)


def check_function_of_time(name: str, function: Callable[..., object]) -> None:
    try:
        inspect.signature(function).bind(0.0)
    except TypeError:
        raise ArgumentError(f"the function for {name!r} must take one argument, the time") from None
    except ValueError:  # Some built-in functions do not say what they take.
        pass


def _pack(value: Any, layout: Layout, content: np.ndarray[Any, Any], path: str, line: Line) -> None:
    if layout.members:
        if getattr(getattr(value, "dtype", None), "names", None) and value.size == 1:
            value = {name: value.reshape(())[name] for name in value.dtype.names}
        names = [name for name, _, _ in layout.members]
        needed = [name for name in names if not is_padding(name)]
        if not isinstance(value, Mapping) or not set(needed) <= value.keys() <= set(names):
            got = listed(map(str, value)) if isinstance(value, Mapping) else brief(value)
            raise line.error(f"{path} takes a dict of {listed(needed)}; got {got}")
        for name, offset, member in layout.members:
            if name in value:
                _pack(value[name], member, content[offset:], f"{path}.{name}", line)
    elif layout.kind == "array" and layout.element:
        is_list = isinstance(value, list | tuple) or bool(getattr(value, "ndim", 0))
        if not is_list or len(value) != layout.count:
            raise line.error(
                f"{path} takes a list of {layout.count} values of {layout.element.name}"
            )
        for index, item in enumerate(value):
            _pack(item, layout.element, content[index * layout.stride :], f"{path}[{index}]", line)
    else:
        numbers = _numbers(value, layout, path, line)
        # NumPy's rows and columns are those of the mathematics, so m * v is m @ v.
        columns = numbers.T if layout.kind == "matrix" else numbers.reshape(1, -1)
        for index, column in enumerate(columns):
            start = index * layout.stride
            content[start : start + column.nbytes] = np.frombuffer(column.tobytes(), np.uint8)


def _numbers(value: Any, layout: Layout, path: str, line: Line) -> np.ndarray[Any, Any]:
    dtype, shape = layout.dtype.base, layout.dtype.shape
    if layout.kind == "matrix" and layout.element:
        shape = layout.element.count or 0, layout.count or 0
    try:
        given = np.asarray(value)
        with np.errstate(all="ignore"):
            numbers = given.astype(dtype)
        exact = (
            np.isfinite(numbers) == np.isfinite(given) if dtype.kind == "f" else numbers == given
        )
        if given.shape == shape and exact.all():
            return numbers
    except (TypeError, ValueError, OverflowError):
        pass
    raise line.error(f"{path} is a {layout.name}, which cannot hold {brief(value)}")
