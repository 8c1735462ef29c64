"""A hash of any Python value by its content, which is the same in every process."""

import copyreg
import dataclasses
import dis
import functools
import hashlib
import os
import sys
import sysconfig
import weakref
from collections.abc import Iterable, Iterator, Mapping, Set
from enum import Enum
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pygfx.objects._lights import LightShadow
from pygfx.utils.trackable import Store, Trackable
from pygfx.utils.transform import AffineBase

from .._engine.scene.scene import Scene

_LITERALS = {type(None), type(...), bool, int, float, complex, str}
_INSTALLED = tuple(
    f"{folder}{os.sep}"
    for folder in (
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
        Path(__file__).parent.parent,
    )
)
_IMMUTABLE_TYPE = 1 << 8  # The flag of a type that is written in C.
# These hold ids, time stamps and caches, which differ by process, so only what is public counts.
_WITH_BOOKKEEPING = (Trackable, LightShadow, Scene)
# Of those, the properties that count although they cannot be set, and those that are defunct.
_READ_ONLY = ("children", "data", "format", "instance_buffer", "shadow", "camera", "colorspace")
_IGNORED = ("world", "up", "uniform_buffer", "render_mask", "vertex_colors", "vertex_byte_range")


def is_installed(file: str) -> bool:
    """Whether a source file is Python's, gpuexp's or a library's, wherever pip has put it."""
    return file.startswith(_INSTALLED) or "site-packages" in Path(file).parts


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
        try:
            return self._digest(value)
        except RecursionError:
            raise OpaqueError("objects that are nested too deeply") from None

    def _digest(self, value: object) -> bytes:
        if type(value) in _LITERALS:
            return repr(value).encode()
        if id(value) not in self._known:
            self._known[id(value)] = value, b"a cycle"
            try:
                self._known[id(value)] = value, joined(self._parts(value))
            except BaseException:  # Or it would pass for a cycle the next time.
                del self._known[id(value)]
                raise
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[bytes]:
        digest = self._digest
        if isinstance(value, type):
            yield value.__qualname__.encode()
            yield from map(digest, () if _is_installed(value) else _definition(value))
            return
        yield digest(type(value))
        if isinstance(value, tuple | list):
            yield from map(digest, value)
        elif isinstance(value, bytes | bytearray | memoryview):
            yield bytes(value)
        elif isinstance(value, Enum):
            yield from map(digest, (value.name, value.value))
        elif isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value)
            yield digest(array.tolist()) if array.dtype.hasobject else array_digest(array)
        elif isinstance(value, Store):  # A geometry.
            yield digest({key: each for key, each in dict.items(value) if key[0] != "_"})
        elif isinstance(value, Mapping):  # Its order may be a set's, which varies by process.
            items = [(digest(key), each) for key, each in value.items()]
            for key, each in sorted(items, key=lambda item: item[0]):
                yield from (key, digest(each))
        elif isinstance(value, Set):
            yield from sorted(map(digest, value))
        elif isinstance(value, CodeType):  # Not its name or its lines, which move with the cell.
            yield from map(digest, (value.co_code, value.co_consts, value.co_names))
        else:
            yield from map(digest, _content(value))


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


def _content(value: Any) -> Iterable[object]:
    """Return what an object that is no container is made of."""
    if isinstance(value, FunctionType):
        return _function(value)
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, BuiltinFunctionType):
        return value.__qualname__, value.__self__
    if isinstance(value, CellType):
        return [_held(value)]
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, staticmethod | classmethod | functools._lru_cache_wrapper):
        return [value.__wrapped__]
    if isinstance(value, weakref.ref):
        return [value()]
    if isinstance(value, ModuleType):
        is_own = not _is_installed(value) and value.__name__ != "__main__"
        return value.__name__, _file(Path(value.__file__ or "")) if is_own else None
    if isinstance(value, Path):
        return str(value), _file(value)
    if isinstance(value, AffineBase):
        return [value.matrix]
    if isinstance(value, _WITH_BOOKKEEPING):
        attributes = [name for name in vars(value) if not name.startswith(("_", "cache_"))]
        kind: type = type(value)
        names = [*_properties(kind), *attributes]
        return [{name: getattr(value, name, None) for name in names if name not in _IGNORED}]
    if dataclasses.is_dataclass(value) and _is_installed(type(value)):
        return [getattr(value, each.name) for each in dataclasses.fields(value) if each.compare]
    try:  # Anything else is what it would be pickled as.
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception as error:
        raise OpaqueError(f"a {type(value).__name__}") from error
    parts = [reduced] if isinstance(reduced, str) else list(reduced)
    if _is_installed(kind := type(value)) and len(parts) > 2 and isinstance(parts[2], dict):
        # Whether a property has been cached yet depends on what else the process has done.
        parts[2] = {
            name: each
            for name, each in parts[2].items()
            if not isinstance(getattr(kind, str(name), None), functools.cached_property)
        }
    return [list(part) if isinstance(part, Iterator) else part for part in parts]


def _function(function: FunctionType) -> Iterator[object]:
    code, cells = function.__code__, function.__closure__
    yield from (code, function.__defaults__, function.__kwdefaults__, cells, vars(function))
    # Code that was sent to a worker has lost its file's name, which its globals keep.
    # Such code is not edited in a cell, and its globals lead to all of a library's state.
    if is_installed(str(function.__globals__.get("__file__", code.co_filename))):
        return
    names, attributes = _names_in(code)
    used = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    yield used
    # A module of the user's holds settings, which a cell can change while its file stays the same.
    pending, members = [*used.values(), *map(_held, cells or ())], {}
    while pending:
        module = pending.pop()
        if isinstance(module, ModuleType) and not _is_installed(module):
            found = {name: vars(module)[name] for name in attributes & vars(module).keys()}
            pending += [] if module.__name__ in members else found.values()
            members[module.__name__] = found
    yield members


def _names_in(code: CodeType) -> tuple[set[str], set[str]]:
    """Return the global names that code reads, and all its names, which include attributes'."""
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    read = {each.argval for each in dis.get_instructions(code) if each.opname in loads}
    names = set(code.co_names)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_read, inner_names = _names_in(inner)
            read, names = read | inner_read, names | inner_names
    return read, names


def _held(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # It is empty.
        return None


def _definition(kind: type) -> Iterator[object]:
    """Yield a class's bases, methods and constants, without what Python itself keeps in it."""
    yield kind.__bases__
    yield {
        name: each
        for name, each in vars(kind).items()
        if isinstance(each, FunctionType) or not (name.endswith("_") or name == "_abc_impl")
        if not isinstance(each, MemberDescriptorType | GetSetDescriptorType)
    }


@functools.cache
def _properties(kind: type) -> list[str]:
    members = ((name, getattr(kind, name, None)) for name in dir(kind) if name[0] != "_")
    return [
        name
        for name, each in members
        if isinstance(each, property) and (each.fset or name in _READ_ONLY)
    ]


def _is_installed(value: type | ModuleType) -> bool:
    """Tell whether a class or a module is a library's or Python's own, and not the user's."""
    if isinstance(value, ModuleType):
        file = getattr(value, "__file__", None) or _INSTALLED[0]
        return value.__name__ != "__main__" and is_installed(file)
    if value.__module__ == "builtins":  # Also a class from exec(), which alone can be changed.
        return bool(value.__flags__ & _IMMUTABLE_TYPE)
    module = sys.modules.get(value.__module__)
    return _is_installed(module) if module else bool(value.__flags__ & _IMMUTABLE_TYPE)


def _file(path: Path) -> bytes | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise OpaqueError(f"the file {path}") from error
