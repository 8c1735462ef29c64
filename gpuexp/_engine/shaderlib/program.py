"""All that is needed to compose one shader: a built-in variant, users' WGSL, or both.

gpuexp's own files are plain WGSL, but for two things. `#import name` brings in `wgsl/name.wgsl`
once; `struct/Name`, `enum/Name` and the few that depend on a program's constants are generated.
Resources give `@group(n)` and no `@binding`: they are numbered when a shader is composed.
"""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from ..shaders.compose import Snippet
from ..shaders.reflect import Constant
from ..shaders.structs import VertexLayout
from .generated import (
    gradient_maps_module,
    motion_store_module,
    parts_of,
    physical_module,
    varyings_module,
    vertices_module,
)
from .layouts import ENUMS, STRUCTS
from .maps import maps_module
from .points_lines import records_module
from .variant import AnyVariant, MeshParts, mesh_layouts

LIST_LOCATION = 15  # the last that every device has
_ENGINE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Program:
    """With no `variant`, it is whole WGSL, which names its `entry_points`."""

    variant: AnyVariant | None
    constants: tuple[tuple[str, Constant], ...] = ()
    snippets: tuple[Snippet, ...] = ()
    entry_points: tuple[str, ...] = ()  # in the first of the snippets
    unfiltered: frozenset[str] = frozenset()  # textures that cannot be, and samplers that do not
    zeroes_workgroup: bool = False
    # Those of the bin of the scene's tables that it runs for.
    materials: frozenset[int] = field(default=frozenset(), compare=False)

    def with_constants(self, **constants: Constant) -> Self:
        """A copy in which these `override` declarations of gpuexp's own have other values."""
        return replace(self, constants=tuple(sorted((dict(self.constants) | constants).items())))

    @property
    def is_listed(self) -> bool:
        """Whether a last vertex buffer gives each instance its object."""
        return ("LISTED", True) in self.constants

    @property
    def mesh(self) -> MeshParts | None:
        return self.variant.mesh if self.variant else None

    @property
    def layouts(self) -> tuple[VertexLayout, ...]:
        return self.variant.layouts if self.variant else ()

    @property
    def modules(self) -> tuple[str, ...]:
        return self.variant.modules if self.variant else ()

    def module_text(self, name: str) -> str:
        """Return the WGSL that `#import name` brings in."""
        constants = dict(self.constants)
        if name == "pose":
            form = "split" if constants.get("SPLIT_POSE") else "whole"
            last = "no" if constants.get("NO_LAST_POSE") else form
            return f"#import mesh/{form}_pose\n#import mesh/{last}_last_pose"
        if name == "depth_texture":
            return f"#import read/{'stored' if constants.get('STORED_DEPTH') else 'drawn'}_depth"
        if name == "depth_test":
            return f"#import read/{'' if constants.get('TESTS_DEPTH') else 'no_'}depth_test"
        if name == "shadow_maps":
            form = "stored" if constants.get("STORED_SHADOWS") else "drawn"
            return f"#import light/{form}_shadows"
        if name == "instance":
            source = f"@location({LIST_LOCATION})" if self.is_listed else "@builtin(instance_index)"
            return f"struct Instance {{ {source} index: u32 }}"
        maps = int(constants.get("MAPS", 0))
        if name == "maps" and not self.variant:
            return gradient_maps_module(maps)
        if name == "maps":
            assert self.mesh and self.mesh.access, "only shaders with materials import maps"
            return maps_module(self.mesh.access, maps, int(constants.get("SLOTS", 1)))
        if name == "varyings":
            return varyings_module(maps, constants)
        if name == "vertices":
            layouts = self.mesh.layouts if self.mesh else mesh_layouts(parts_of(constants)[1], None)
            return vertices_module(layouts, positions_only=bool(constants.get("POSITIONS_ONLY")))
        if name in ("tables/family", "tables/deform"):
            family, deform = parts_of(constants)
            return f"#import mesh/{(family if name == 'tables/family' else deform).value}"
        if name == "points_lines/records":
            return records_module()
        if name == "motion_store":
            return motion_store_module(constants)
        return physical_module(name, constants) or fixed_module(name)


@cache
def fixed_module(name: str) -> str:
    kind, _, item = name.partition("/")
    if kind == "struct":
        return next(struct.wgsl for struct in STRUCTS if struct.name == item)
    if kind == "enum":
        members = next(enum for enum in ENUMS if enum.__name__ == item)
        prefix = re.sub(r"(?<=.)(?=[A-Z])", "_", item).upper()
        return "\n".join(f"const {prefix}_{each.name}: u32 = {each.value};" for each in members)
    if kind in ("pipeline", "cards"):  # A pass's own WGSL is in the folder that builds the pass.
        return (_ENGINE / kind / "wgsl" / f"{item}.wgsl").read_text("utf-8")
    return (_ENGINE / "shaderlib" / "wgsl" / f"{name}.wgsl").read_text("utf-8")
