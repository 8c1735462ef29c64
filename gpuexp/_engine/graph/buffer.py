"""`Buffer`: a user's array on the GPU."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..._errors import ArgumentError, check_choice, check_count
from ..ir.draws import Binding
from ..ir.interning import interned_data
from ..ir.names import check_resource_name
from ..ir.resources import Data, InitialContents, TransientBuffer
from ..shaders.memory_layout import Layout


@dataclass(frozen=True, eq=False)
class Buffer:
    """An array on the GPU, which passes bind by name.

    Its data is sent as it lies in memory, so a matrix goes by columns. A `vec3f` in an array takes
    the room of four numbers, so `array<mat3x3f>` needs the shape (n, 3, 4). Data that does not fit
    is refused, with the dtype that would. To read and write it in one pass, use one `read_write`
    variable.

    Args:
        name: What passes bind it by, and `Renderer.read` reads it by.
        data: What it holds as a frame starts. By default it holds zeros.
        dtype: The type of an element. By default it is the type that the first shader to bind it
            declares, with its padding.
        count: The number of elements, if there is no `data`.
        keep: Whether it keeps its contents from one frame to the next.
        clear: False spares the cost of resetting it, if passes write all that is read. A number
            resets only so many of the first elements.

    Example:
        histogram = gx.Buffer("histogram", dtype="u4", count=256)
        total = gx.Buffer("total", np.float32([0]), keep=True)
    """

    name: str
    data: Any = field(default=None, repr=False)
    _: KW_ONLY
    dtype: Any = None
    count: int | None = None
    keep: bool = False
    clear: bool | int = True
    _content: Data | None = field(default=None, init=False, repr=False)
    _binding: Binding | None = field(default=None, init=False, repr=False)  # if it is read-only

    def __post_init__(self) -> None:
        check_resource_name("a buffer's name", self.name)
        check_choice("keep", self.keep, (False, True))
        if not isinstance(self.clear, bool):
            check_count("clear", self.clear)
            if self.keep:
                raise ArgumentError(f"the buffer {self.name!r} is kept, so none of it is cleared")
        if self.count is not None:
            object.__setattr__(self, "count", check_count("count", self.count, 1, 1 << 40))
        dtype = None if self.dtype is None else _checked_dtype(self.name, self.dtype)
        if self.data is None:
            if self.count is None:
                raise ArgumentError(f"the buffer {self.name!r} needs data, or a count")
            object.__setattr__(self, "dtype", dtype)
            return
        content = frozen_copy(
            f"the buffer {self.name!r}", self.data, None if dtype is None else dtype.base
        )
        if dtype is not None and dtype.shape:
            if content.array.size % math.prod(dtype.shape):
                raise ArgumentError(f"the data of {self.name!r} is not whole elements of {dtype}")
            content = interned_data(content.array.reshape(-1, *dtype.shape))
        array = content.array
        if self.count not in (None, len(array)):
            raise ArgumentError(f"count is {self.count!r}, but data has {len(array):,} elements")
        element = np.dtype((_checked_dtype(self.name, array.dtype), array.shape[1:]))
        for name, value in (("data", array), ("dtype", element), ("count", len(array))):
            object.__setattr__(self, name, value)
        object.__setattr__(self, "_content", content)

    @classmethod
    def _describing(cls, resource: TransientBuffer) -> Self:
        start, dtype = resource.start, np.dtype((resource.dtype, resource.shape[1:]))
        whole = start.reset in (0, math.inf)
        clear = bool(start.reset) if whole else int(start.reset) // dtype.itemsize
        data = start.data[0].array if start.data else None
        count = resource.shape[0]
        stated = None if resource.is_untyped else dtype
        return cls(resource.name, data, dtype=stated, count=count, keep=start.keep, clear=clear)

    @classmethod
    def _bound_to(cls, binding: Binding, name: str, dtype: Any, count: int) -> Self:
        """Describe something of the engine's own, which shaders can read."""
        buffer = cls(name, dtype=dtype, count=count)
        object.__setattr__(buffer, "_binding", binding)
        return buffer

    @classmethod
    def _holding(cls, content: Data, name: str) -> Self:
        buffer = cls._bound_to(content, name, content.array.dtype, len(content.array))
        object.__setattr__(buffer, "data", content.array)
        return buffer

    def _resource(self, declared: Layout | None) -> TransientBuffer:
        dtype = self.dtype
        if dtype is None and declared and not (declared.members and declared.tail):
            dtype = declared.element_dtype if declared.kind == "array" else declared.dtype
        if is_untyped := dtype is None:
            dtype = np.dtype("u4")
        reset = math.inf if self.clear is True else self.clear * dtype.itemsize
        start = InitialContents(
            (self._content,) if self._content else (), 0 if self.keep else reset, self.keep
        )
        assert self.count
        return TransientBuffer(self.name, dtype.base, (self.count, *dtype.shape), start, is_untyped)


def frozen_copy(what: str, data: ArrayLike, dtype: DTypeLike | None = None) -> Data:
    """A later edit of the caller's array cannot change an arm, and equal arrays are one object."""
    try:
        with np.errstate(all="ignore"):
            array = np.array(data, dtype, order="C", ndmin=1)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"the data of {what} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "biufV" or array.dtype.hasobject or not array.nbytes:
        got = f"{array.dtype} of shape {array.shape}"
        raise ArgumentError(f"the data of {what} must be one or more numbers; got {got}")
    if dtype is not None and array.dtype.kind != "V":
        check_nothing_lost(what, np.array(data, copy=None, ndmin=1), array, str(array.dtype))
    array = array.astype(array.dtype.newbyteorder("<"), copy=False)
    array.flags.writeable = False
    return interned_data(array)


def check_nothing_lost(what: str, given: NDArray[Any], kept: NDArray[Any], holder: str) -> None:
    """Floats may be rounded, but nothing else may change."""
    if given.dtype.kind not in "biuf":
        given = given.astype(float)
    lost = np.isinf(kept) & np.isfinite(given) if kept.dtype.kind == "f" else kept != given
    if lost.any():
        raise ArgumentError(f"the data of {what} holds {given[lost][0]}, which {holder} cannot")


def _checked_dtype(name: str, given: DTypeLike) -> np.dtype[Any]:
    try:
        dtype = np.dtype(given)
    except (TypeError, ValueError, SyntaxError) as error:
        raise ArgumentError(f"the dtype of {name!r} must be NumPy's, as in 'u4': {error}") from None
    if dtype.base.kind not in "iufV" or dtype.hasobject or not dtype.itemsize:
        raise ArgumentError(
            f"the buffer {name!r} cannot hold {dtype}; it can hold 'f4', 'u4', 'i4', other sizes "
            "of those, and records of them"
        )
    return dtype.newbyteorder("<")
