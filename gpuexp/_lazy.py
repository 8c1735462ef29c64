"""Lets a package import each of its names at first use, so that a program pays for what it uses."""

import ast
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


def exports(package: dict[str, Any]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return `__getattr__` and `__dir__` for the package that has these globals.

    Its `if TYPE_CHECKING:` block of relative imports says where each name is, so that editors,
    type checkers and the running program all read the same lines.
    """
    own_name = package["__name__"]

    @cache
    def homes() -> dict[str, str | None]:
        tree = ast.parse(package["__loader__"].get_source(own_name))
        lines = (line for block in tree.body if isinstance(block, ast.If) for line in block.body)
        imports = (line for line in lines if isinstance(line, ast.ImportFrom))
        return {alias.name: line.module for line in imports for alias in line.names}

    def get(name: str) -> Any:
        if name not in homes():
            raise AttributeError(f"module {own_name!r} has no attribute {name!r}")
        home = homes()[name]
        module = import_module(f"{own_name}.{home or name}")
        return package.setdefault(name, getattr(module, name) if home else module)

    def names() -> list[str]:
        return sorted({*homes(), *(name for name in package if name.startswith("_"))})

    return get, names
