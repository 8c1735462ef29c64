"""The resources that a shader declares."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from .memory_layout import Layout
from .parse import Declaration, Line, text_of
from .reflect import Scope

Kind = Literal["uniform", "storage", "texture", "storage_texture", "sampler", "sampler_comparison"]

_TEXTURE = re.compile(r"texture_(depth_|storage_|)(multisampled_2d|2d_array|2d|3d|cube_array|cube)")
_ACCESS = ("read", "write", "read_write")


@dataclass(frozen=True)
class Variable:
    """`name` is what it is bound by."""

    name: str
    group: int
    binding: int
    kind: Kind
    access: str = "read"
    dimension: str = ""  # of a texture's view
    texel: str = ""  # f32, u32, i32, depth, or a storage texture's format
    filters: bool = True
    multisampled: bool = False
    moved_to_storage: bool = False  # it is declared as a uniform
    stages: frozenset[str] = frozenset()
    layout: Layout | None = field(default=None, compare=False)
    line: Line = field(default=Line("", 0, ""), compare=False)

    @property
    def is_buffer(self) -> bool:
        return self.kind in ("uniform", "storage")

    @property
    def is_declared_uniform(self) -> bool:
        return self.kind == "uniform" or self.moved_to_storage

    @property
    def is_texture(self) -> bool:
        return bool(self.dimension)

    @property
    def is_written(self) -> bool:
        return self.access != "read"


def variable_of(declared: Declaration, scope: Scope, *, laid_out: bool) -> Variable:
    """Its group and binding are for the caller to fill in."""
    name, line = declared.name, declared.line
    if declared.space:
        space, access = (*declared.space, "read")[:2]
        if space not in ("uniform", "storage") or access not in ("read", "read_write"):
            raise line.error(
                f"var<{', '.join(declared.space)}> cannot be bound; a buffer is var<uniform>, "
                "var<storage> or var<storage, read_write>"
            )
        kind: Kind = "uniform" if space == "uniform" else "storage"
        layout = scope.layout(declared.type, line) if laid_out else None
        variable = Variable(name, 0, 0, kind, access, layout=layout, line=line)
        if kind == "uniform" and layout and any(map(_has_two_rows, layout.parts())):
            # naga takes such matrices apart in a uniform, and aborts the process on many uses of
            # them. A storage buffer has the same layout.
            return replace(variable, kind="storage", moved_to_storage=True)
        return variable
    type_name, arguments = scope.resolved(declared.type, line)
    if type_name == "sampler":
        return Variable(name, 0, 0, "sampler", line=line)
    if type_name == "sampler_comparison":
        return Variable(name, 0, 0, "sampler_comparison", line=line)
    if (found := _TEXTURE.fullmatch(type_name)) and not re.search("storage_[cm]", type_name):
        dimension = found[2].removeprefix("multisampled_").replace("_", "-")
        multisampled = found[2] == "multisampled_2d"
        texture = Variable(name, 0, 0, "texture", "read", dimension, line=line)
        match found[1], [scope.resolved(each, line)[0] for each in arguments]:
            case ("depth_", []):
                return replace(texture, texel="depth", multisampled=multisampled)
            case ("", ["f32" | "u32" | "i32" as texel]):
                return replace(texture, texel=texel, multisampled=multisampled)
            case ("storage_", [texel, access]) if access in _ACCESS:
                return replace(texture, kind="storage_texture", access=access, texel=texel)
    if not type_name.startswith(("texture", "binding_array")):
        raise line.error(f"{name!r} needs an address space: private, workgroup, uniform or storage")
    raise line.error(
        f"a variable of type {text_of(declared.type)} cannot be bound; these can: buffers, "
        "samplers, and 2d, multisampled_2d, 2d_array, 3d and cube textures, sampled, of depth or "
        "for storage"
    )


def _has_two_rows(layout: Layout) -> bool:
    return layout.kind == "matrix" and layout.element is not None and layout.element.count == 2
