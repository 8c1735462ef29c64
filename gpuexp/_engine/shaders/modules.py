"""gpuexp's own WGSL, by name.

The files are plain WGSL, but for two things. `#import name` brings in `wgsl/name.wgsl` once;
`struct/Name`, `enum/Name` and the few that depend on a program's constants are generated.
Resources give `@group(n)` and no `@binding`: they are numbered when a shader is composed.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

from .layouts import ENUMS, STRUCTS
from .maps import maps_module
from .parse import Module, parse
from .physical import physical_module
from .points_lines import records_module
from .program import LIST_LOCATION, Program
from .tables import gradient_maps_module, motion_store_module, parts_of, vertices_module
from .variant import mesh_layouts
from .varyings import varyings_module

_IMPORT = re.compile(r"^#import (\S+)", re.MULTILINE)


def imports_of(text: str) -> list[str]:
    return _IMPORT.findall(text)


def own_module(text: str, name: str) -> Module:
    return parse(_IMPORT.sub("", text), name)


def with_imports(names: Iterable[str], program: Program) -> list[Module]:
    seen: set[str] = set()

    def expand(names: Iterable[str]) -> Iterator[Module]:
        for name in names:
            if name not in seen:
                seen.add(name)
                text = _text(name, program)
                yield from expand(imports_of(text))
                yield own_module(text, f"{name}.wgsl")

    return list(expand(names))


def _text(name: str, program: Program) -> str:
    constants = dict(program.constants)
    if name == "pose":
        form = "split" if constants.get("SPLIT_POSE") else "whole"
        last = "no" if constants.get("NO_LAST_POSE") else form
        return f"#import mesh/{form}_pose\n#import mesh/{last}_last_pose"
    if name == "instance":
        source = f"@location({LIST_LOCATION})" if program.is_listed else "@builtin(instance_index)"
        return f"struct Instance {{ {source} index: u32 }}"
    maps = int(constants.get("MAPS", 0))
    if name == "maps" and not program.variant:
        return gradient_maps_module(maps)
    if name == "maps":
        assert program.mesh and program.mesh.access, "only shaders with materials import maps"
        return maps_module(program.mesh.access, maps, int(constants.get("SLOTS", 1)))
    if name == "varyings":
        return varyings_module(maps, constants)
    if name == "vertices":
        layouts = (
            program.mesh.layouts if program.mesh else mesh_layouts(parts_of(constants)[1], None)
        )
        return vertices_module(layouts, positions_only=bool(constants.get("POSITIONS_ONLY")))
    if name in ("tables/family", "tables/deform"):
        family, deform = parts_of(constants)
        return f"#import mesh/{(family if name == 'tables/family' else deform).value}"
    if name == "points_lines/records":
        return records_module()
    if name == "motion_store":
        return motion_store_module(constants)
    return physical_module(name, constants) or _fixed_text(name)


@cache
def _fixed_text(name: str) -> str:
    kind, _, item = name.partition("/")
    if kind == "struct":
        return next(struct.wgsl for struct in STRUCTS if struct.name == item)
    if kind == "enum":
        members = next(enum for enum in ENUMS if enum.__name__ == item)
        prefix = re.sub(r"(?<=.)(?=[A-Z])", "_", item).upper()
        return "\n".join(f"const {prefix}_{each.name}: u32 = {each.value};" for each in members)
    return (files(__package__) / "wgsl" / f"{name}.wgsl").read_text("utf-8")
