"""Joins WGSL modules into one shader, and remembers where each line came from.

The files are plain WGSL, but for three things:

- `#import name` brings in `wgsl/name.wgsl` once. `struct/Name`, `enum/Name`, `maps` and
  `varyings` are generated from their Python declarations.
- Resources give `@group(n)` and no `@binding`. They are numbered here and bound by name.
- `override NAME: type = default;` becomes a `const` with the program's value, so that it can size
  an array and is folded away before the driver sees it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from .layouts import ENUMS, STRUCTS
from .maps import maps_module
from .program import Constant, Program
from .structs import vertex_struct
from .varyings import varyings_module

_IMPORT = re.compile(r"#import (\S+)")
_OVERRIDE = re.compile(r"override (\w+): (\w+) = (.+?);")
_RESOURCE = re.compile(r"@group\((\d)\) var(?:<(.+?)>)? (\w+): (.+?);")


@dataclass(frozen=True)
class Variable:
    """A resource that a shader declares. `space` is empty for textures and samplers."""

    name: str
    group: int
    binding: int
    space: str
    type: str


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    text: str
    by_user: bool = False


@dataclass(frozen=True)
class Shader:
    code: str
    lines: tuple[Line, ...]
    variables: tuple[Variable, ...]


@lru_cache(maxsize=512)
def compose(program: Program) -> Shader:
    constants = dict(program.constants)
    seen: set[str] = set()
    lines = [
        line for name in program.variant.value.modules for line in _expand(name, program, seen)
    ]
    if program.variant.layouts:
        lines.append(Line("vertex layout", 1, vertex_struct(program.variant.layouts)))

    code: list[str] = []
    variables: list[Variable] = []
    bindings = Counter[int]()
    for line in lines:
        text = line.text
        if line.by_user:
            pass
        elif found := _OVERRIDE.match(text):
            name, kind, default = found.groups()
            value = _literal(constants[name]) if name in constants else default
            text = f"const {name}: {kind} = {value};"
        elif found := _RESOURCE.match(text):
            group = int(found[1])
            variables.append(Variable(found[3], group, bindings[group], found[2] or "", found[4]))
            text = f"@binding({bindings[group]}) {text}"
            bindings[group] += 1
        code.append(text)
    return Shader("\n".join(code), tuple(lines), tuple(variables))


def _literal(value: Constant) -> str:
    return str(value).lower()


def _expand(name: str, program: Program, seen: set[str]) -> Iterator[Line]:
    if name in seen:
        return
    seen.add(name)
    for number, text in enumerate(_module(name, program).split("\n"), 1):
        if found := _IMPORT.match(text):
            yield from _expand(found[1], program, seen)
        else:
            yield Line(f"{name}.wgsl", number, text)
    if name == "snippet" and program.snippet:
        for number, text in enumerate(program.snippet.code.split("\n"), 1):
            yield Line(program.snippet.label, number, text.rstrip("\r"), by_user=True)


def _module(name: str, program: Program) -> str:
    if name == "snippet":
        return program.snippet.prelude if program.snippet else ""
    mesh, constants = program.variant.mesh, dict(program.constants)
    maps = int(constants.get("MAPS", 0))
    if name == "maps":
        assert mesh and mesh.access, "only shaders with materials import maps"
        return maps_module(mesh.access, maps, int(constants.get("SLOTS", 1)))
    if name == "varyings":
        return varyings_module(maps, motion=bool(constants.get("MOTION")))
    return _fixed_module(name)


@cache
def _fixed_module(name: str) -> str:
    kind, _, item = name.partition("/")
    if kind == "struct":
        return next(struct.wgsl for struct in STRUCTS if struct.name == item)
    if kind == "enum":
        members = next(enum for enum in ENUMS if enum.__name__ == item)
        prefix = re.sub(r"(?<=.)(?=[A-Z])", "_", item).upper()
        return "\n".join(f"const {prefix}_{each.name}: u32 = {each.value};" for each in members)
    return (files(__package__) / "wgsl" / f"{name}.wgsl").read_text("utf-8")
