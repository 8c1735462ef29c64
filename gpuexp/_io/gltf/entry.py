"""Checked access to a glTF file's JSON, so that every complaint says where the fault is."""

import reprlib
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from ..._errors import FileError

T = TypeVar("T")


class Entry:
    """One JSON object. A getter with no default requires its key; null counts as absent."""

    def __init__(self, path: Path, data: Any, where: str = "", top: "Entry | None" = None) -> None:
        self.path, self.where = path, where
        self.top: Entry = top or self
        if not isinstance(data, dict):
            raise self.error(f"must be a JSON object, not {reprlib.repr(data)}")
        self._data: dict[str, Any] = data

    def __contains__(self, key: str) -> bool:
        return self._data.get(key) is not None

    def error(self, problem: str, key: str = "") -> FileError:
        return FileError(f"{self.path}: {self._name(key) or 'the file'} {problem}")

    @property
    def name(self) -> str:
        return self.text("name", "")

    def keys(self) -> list[str]:
        return [key for key in self._data if key in self]

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._get(key, default, "text", lambda value: isinstance(value, str)))

    def texts(self, key: str) -> list[str]:
        return [str(value) for value in self._list(key)]

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self._get(key, default, "true or false", lambda value: value in (True, False)))

    def number(self, key: str, default: float | None = None) -> float:
        return float(self._get(key, default, "a finite number", _is_number))

    def count(self, key: str, default: int | None = None) -> int:
        return int(self._get(key, default, "a whole number of at least 0", _is_count))

    def numbers(self, key: str, default: Collection[float]) -> list[float]:
        """As many numbers as `default` has."""

        def valid(value: Any) -> bool:
            sized = isinstance(value, list) and len(value) == len(default)
            return sized and all(map(_is_number, value))

        return list(map(float, self._get(key, list(default), f"{len(default)} numbers", valid)))

    def choice(self, key: str, choices: Collection[T], default: T | None = None) -> T:
        valid = list(choices)
        value = self._get(key, default, f"one of {', '.join(map(str, valid))}", valid.__contains__)
        return valid[valid.index(value)]

    def child(self, key: str) -> "Entry":
        """The object under `key`, or an empty one."""
        return Entry(self.path, self._data[key] if key in self else {}, self._name(key), self.top)

    def children(self, key: str) -> list["Entry"]:
        return [self.nth(key, index) for index in range(len(self._list(key)))]

    def nth(self, key: str, index: int) -> "Entry":
        return Entry(self.path, self._data[key][index], f"{self._name(key)}[{index}]", self.top)

    def extension(self, name: str) -> "Entry | None":
        extensions = self.child("extensions")
        return extensions.child(name) if name in extensions else None

    def index(self, key: str, kind: str, within: "Entry | None" = None) -> int:
        """The index under `key`, which points into the file's list of `kind`."""
        return self._check_index(key, self.count(key), kind, within or self.top)

    def indices(self, key: str, kind: str, within: "Entry | None" = None) -> list[int]:
        owner = within or self.top
        return [self._check_index(key, value, kind, owner) for value in self._list(key)]

    def resolve(self, key: str, kind: str, within: "Entry | None" = None) -> "Entry":
        return (within or self.top).nth(kind, self.index(key, kind, within))

    def _check_index(self, key: str, value: Any, kind: str, within: "Entry") -> int:
        size = len(within._list(kind))
        if not _is_count(value):
            raise self.error(f"must hold whole numbers of at least 0: {reprlib.repr(value)}", key)
        if value >= size:
            raise self.error(
                f"has the index {reprlib.repr(value)}, which is out of range: "
                f"the file has {size} {kind}",
                key,
            )
        return int(value)

    def _list(self, key: str) -> list[Any]:
        values: list[Any] = self._get(key, [], "a list", lambda value: isinstance(value, list))
        return values

    def _get(self, key: str, default: Any, expected: str, valid: Any) -> Any:
        if key not in self:
            if default is None:
                raise self.error("is missing", key)
            return default
        if not valid(self._data[key]):
            raise self.error(f"must be {expected}, not {reprlib.repr(self._data[key])}", key)
        return self._data[key]

    def _name(self, key: str) -> str:
        return ".".join(filter(None, (self.where, key)))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)
