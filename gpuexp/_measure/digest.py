"""A hash of any Python value by its content, which is the same in every process."""

import copyreg
import dataclasses
import hashlib
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Set
from enum import Enum
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LITERALS = {type(None), type(...), bool, int, float, complex, str}
# Code in these is not edited in a cell, and its globals lead to all of a library's state.
_INSTALLED = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parent.parent),
)


class OpaqueError(Exception):
    """A value's content cannot be read, so nobody can tell whether it has changed."""


class Digester:
    """Hashes each object once, so nothing that it has seen may change while it is in use."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, bytes]] = {}  # Holding an object keeps its id its own.

    def copy(self) -> "Digester":
        """One that knows what this one has seen, and forgets the rest when it is dropped."""
        twin = Digester()
        twin._known = dict(self._known)
        return twin

    def __call__(self, value: object) -> bytes:
        if type(value) in _LITERALS:
            return repr(value).encode()
        if id(value) not in self._known:
            self._known[id(value)] = value, b"a cycle"
            self._known[id(value)] = value, joined(self._parts(value))
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[bytes]:
        yield type(value).__qualname__.encode()
        if isinstance(value, tuple | list):
            yield from map(self, value)
        elif isinstance(value, bytes | bytearray | memoryview):
            yield bytes(value)
        elif isinstance(value, Enum):
            yield from map(self, (value.name, value.value))
        elif isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value)
            yield self(array.tolist()) if array.dtype.hasobject else array_digest(array)
        elif isinstance(value, type | BuiltinFunctionType):
            yield value.__qualname__.encode()
        elif isinstance(value, ModuleType):
            yield value.__name__.encode()
        elif isinstance(value, Mapping):  # Its order may be a set's, which varies by process.
            yield from sorted(joined(map(self, item)) for item in value.items())
        elif isinstance(value, Set):
            yield from sorted(map(self, value))
        elif isinstance(value, CodeType):  # Not its name or its lines, which move with the cell.
            yield from map(self, (value.co_code, value.co_consts, value.co_names))
        else:
            yield from map(self, _content(value))


def joined(parts: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8) + part)
    return digest.digest()


def array_digest(array: NDArray[Any]) -> bytes:
    if array.dtype.names:  # The padding between fields holds whatever the memory did.
        return joined(name.encode() + array_digest(array[name]) for name in array.dtype.names)
    digest = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.digest()


def _content(value: Any) -> Iterator[object]:
    """What an object that is no container is made of."""
    if isinstance(value, FunctionType):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__)
        if not value.__code__.co_filename.startswith(_INSTALLED):
            used = value.__globals__.keys() & _names_in(value.__code__)
            yield {name: value.__globals__[name] for name in used}
        return
    if isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
        return
    if isinstance(value, CellType):
        yield None if value == CellType() else value.cell_contents
        return
    if callable(value) and isinstance(type(value).__call__, FunctionType):
        yield type(value).__call__
    if dataclasses.is_dataclass(value):
        yield from (getattr(value, each.name) for each in dataclasses.fields(value) if each.compare)
        return
    try:  # Anything else is what it would be pickled as.
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception as error:
        raise OpaqueError(f"a {type(value).__name__}") from error
    for part in [reduced] if isinstance(reduced, str) else reduced:
        yield list(part) if isinstance(part, Iterator) else part


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
