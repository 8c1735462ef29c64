"""Writes values as Python expressions that give those very values in the notebook."""

import dataclasses
import dis
import inspect
import itertools
import json
import keyword
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from types import CodeType, FunctionType
from typing import Any, Protocol

import numpy as np
import PIL.Image

from ..._engine.graph.buffer import Buffer
from ..._engine.graph.compute import Compute
from ..._engine.graph.lookup import Previous
from ..._engine.graph.raster import Raster
from ..._engine.graph.texture import Texture, TextureView
from ..._engine.runtime.likeness import changed_fields, is_same
from ..._errors import Error
from ...techniques._defines.technique import Defines
from ...techniques._shading_rate.masks import Mask

Names = Mapping[str, object]

_LONGEST_LITERAL = 60  # a longer string goes by its name, if it has one
_MAX_ITEMS = 32
_DEEPEST = 7  # enough for the size of a texture whose view a pass binds as previous


class Keeper(Protocol):
    """Holds the values that have neither a literal nor a name."""

    def key(self, value: object) -> str: ...

    @property
    def fetch(self) -> Callable[[str], object]:
        """A function of a module, which gives a value back by its key."""


class Writer:
    """`names` is the notebook's namespace. `imports` and `bindings` must precede what is written.

    `in_use` are objects whose code will run, and may read the notebook's variables.
    """

    def __init__(self, names: Names, keeper: Keeper, in_use: Iterable[object]) -> None:
        self.imports: list[str] = []
        self.bindings: list[str] = []
        self._names, self._keeper = dict(names), keeper
        self._bound: dict[str, str] = {}
        self._imported: dict[object, str] = {}
        # What the script must not assign to: the names that it, or the user's functions, read.
        self._taken = _globals_read([*in_use, *self._names.values()], names) & set(self._names)
        self.gx = self.module("gpuexp", "gx")

    def variable(self, wish: str) -> str:
        """A name for the script to assign to. Ask once all values have been written."""
        name = next(each for each in _variants(wish) if each not in self._taken)
        self._taken.add(name)
        return name

    def module(self, module: str, wish: str) -> str:
        name = self._unused(wish, sys.modules[module])
        self.imports.append(f"import {module}" + f" as {name}" * (name != module))
        return name

    def name_of(self, value: object) -> str | None:
        if name := name_of(value, self._names):
            self._taken.add(name)
        return name

    def bind(self, key: str, wish: str) -> str:
        """A new variable for the object that is kept under `key`."""
        if key not in self._bound:
            self._bound[key] = self._unused(wish)
            self.bindings.append(
                f'{self._bound[key]} = {self._import(self._keeper.fetch)}("{key}")'
            )
        return self._bound[key]

    def expression(self, value: object, wish: str = "value", depth: int = 0) -> str:
        """`wish` is what to call it if it has neither a literal nor a name."""
        literal = self._literal(value, wish, depth + 1) if depth < _DEEPEST else None
        return literal or self._reference(value, wish)

    def callable(self, value: object) -> str:
        name = str(getattr(value, "__name__", "function"))
        if getattr(sys.modules["gpuexp"], name, None) is value:
            return f"{self.gx}.{name}"
        return self._reference(value, name)

    def _literal(self, value: Any, wish: str, depth: int) -> str | None:
        if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
            value = value.item()
        kind = type(value)  # a subclass, such as a named tuple, has no literal
        if value is None or kind is bool or (kind is int and value.bit_length() <= 128):
            return repr(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else self._not_finite(value)
        if kind is str:
            return (len(value) > _LONGEST_LITERAL and self.name_of(value)) or quoted(value)
        if isinstance(value, Enum) and is_name(value.name):
            return f"{self.callable(kind)}.{value.name}"
        if kind in (tuple, list) and len(value) <= _MAX_ITEMS:
            items = ", ".join(self.expression(each, wish, depth) for each in value)
            return f"[{items}]" if kind is list else f"({items}{',' * (len(value) == 1)})"
        if kind is dict and len(value) <= _MAX_ITEMS:
            pairs = (
                [self.expression(each, wish, depth) for each in pair] for pair in value.items()
            )
            return f"{{{', '.join(map(': '.join, pairs))}}}"
        if isinstance(value, Compute | Raster | Buffer | Texture) and (name := self.name_of(value)):
            return name
        if isinstance(value, np.dtype) and value.kind in "iuf":
            return quoted(value.name)
        if isinstance(value, Defines):  # Each has a class of its own.
            macros = (f"{k}={self.expression(v, k, depth)}" for k, v in value.shader_macros.items())
            return f"{self.gx}.Defines({', '.join(macros)})"
        if isinstance(value, Previous):
            return f"{self.gx}.previous({self.expression(value.resource, wish, depth)})"
        if isinstance(value, TextureView):
            parts = {"mip": value.mip, "layer": value.layer}.items()
            chosen = ", ".join(f"{name}={each}" for name, each in parts if each is not None)
            return f"{self.expression(value.texture, wish, depth)}.view({chosen})"
        if dataclasses.is_dataclass(kind) and _can_rebuild(value):
            given = changed_fields(value).items()
            arguments = [f"{name}={self.expression(each, name, depth)}" for name, each in given]
            return f"{self.callable(kind)}({', '.join(arguments)})"
        return None

    def _not_finite(self, value: float) -> str | None:
        return None if "float" in self._names else f'float("{value}")'

    def _reference(self, value: object, wish: str) -> str:
        if isinstance(value, Mask):
            value = next((each for each in self._names.values() if _makes(each, value)), value)
        if name := self.name_of(value):
            return name
        if _can_import(value):
            return self._import(value)
        return self.bind(self._keeper.key(value), wish)

    def _import(self, value: Any) -> str:
        if value not in self._imported:
            name = self._imported[value] = self._unused(value.__name__, value)
            alias = f" as {name}" * (name != value.__name__)
            self.imports.append(f"from {value.__module__} import {value.__name__}{alias}")
        return self._imported[value]

    def _unused(self, wish: str, value: object = object()) -> str:
        """A name that the notebook does not have, unless for this same value."""
        free = (each for each in _variants(wish) if self._names.get(each, value) is value)
        name = next(each for each in free if each in self._names or each not in self._taken)
        self._taken.add(name)
        return name


def name_of(value: object, names: Names) -> str | None:
    """IPython's own names, which begin with an underscore, move on with every cell."""
    found = (name for name, each in list(names.items()) if each is value and is_name(name))
    return next((name for name in found if not name.startswith("_")), None)


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)


def is_name(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)


def _variants(wish: str) -> Iterator[str]:
    wish = wish if is_name(wish) else "value"
    if wish not in vars(sys.modules["builtins"]):
        yield wish
    yield from (f"{wish}_{number}" for number in itertools.count(2))


def _can_import(value: object) -> bool:
    if not isinstance(value, type | FunctionType) or value.__module__ == "__main__":
        return False
    return getattr(sys.modules.get(value.__module__), value.__name__, None) is value


def _can_rebuild(value: Any) -> bool:
    """Its class may take other arguments than its fields, or alter them. It may be edited, too."""
    try:
        twin = type(value)(**changed_fields(value))
    except Exception:
        return False
    return is_same(twin, value)


def _makes(source: object, mask: Mask) -> bool:
    """A technique keeps a copy of its mask, so the user's own is known only by its content."""
    if not isinstance(source, np.ndarray | PIL.Image.Image):
        return False
    size = source.shape[1::-1] if isinstance(source, np.ndarray) else source.size
    try:
        return size == mask.size and Mask(source) == mask
    except (Error, OSError, ValueError):  # it is no mask, or its file was closed
        return False


def _globals_read(objects: Iterable[object], names: Names) -> set[str]:
    """Of `names`, by those of `objects` that are functions or classes, or their instances."""
    kinds = {id(kind): kind for each in objects for kind in (each, type(each))}.values()
    members = [
        member
        for kind in kinds
        if issubclass(type(kind), type)
        for base in inspect.getmro(kind)  # type: ignore[arg-type]
        for member in vars(base).values()
    ]
    functions = (each for each in (*kinds, *members) if type(each) is FunctionType)
    return {
        name for each in functions if each.__globals__ is names for name in _loads(each.__code__)
    }


def _loads(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _loads(inner)
