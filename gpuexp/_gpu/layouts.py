"""Bind group layouts, from the variables that a shader declares."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import wgpu

from .._shaders.compose import Shader, Variable
from .device import forget_with_device, gpu

_TEXTURE = re.compile(r"texture_(depth_|storage_)?(2d_array|2d|cube)(?:<(\w+)(?:, (\w+))?>)?")
_SAMPLE_TYPES = {"f32": "float", "u32": "uint", "i32": "sint", None: "depth"}
_ACCESS = {"write": "write-only", "read": "read-only", "read_write": "read-write"}


@dataclass(frozen=True, eq=False)
class GroupLayout:
    layout: Any
    variables: tuple[Variable, ...]
    textures: int


def view_dimension(variable: Variable) -> str:
    found = _TEXTURE.fullmatch(variable.type)
    assert found, f"{variable.name} is no texture"
    return found[2].replace("_", "-")


def group_layouts(shader: Shader, *, compute: bool) -> tuple[GroupLayout, ...]:
    count = max((variable.group + 1 for variable in shader.variables), default=0)
    return tuple(
        _group_layout(tuple(each for each in shader.variables if each.group == group), compute)
        for group in range(count)
    )


@lru_cache(maxsize=256)
def _group_layout(variables: tuple[Variable, ...], compute: bool) -> GroupLayout:
    stage = wgpu.ShaderStage
    entries = []
    for variable in variables:
        # Vertex shaders here sample nothing, and some devices give them fewer texture units.
        drawing = stage.FRAGMENT | (stage.VERTEX if variable.space else 0)
        visibility = stage.COMPUTE if compute else drawing
        entries.append({"binding": variable.binding, "visibility": visibility} | _kind(variable))
    textures = sum(variable.type.startswith("texture") for variable in variables)
    return GroupLayout(gpu().device.create_bind_group_layout(entries=entries), variables, textures)


def _kind(variable: Variable) -> dict[str, Any]:
    if variable.space == "uniform":
        return {"buffer": {"type": "uniform"}}
    if variable.space:
        writes = "read_write" in variable.space
        return {"buffer": {"type": "storage" if writes else "read-only-storage"}}
    found = _TEXTURE.fullmatch(variable.type)
    if not found:
        return {"sampler": {"type": "filtering" if variable.type == "sampler" else "comparison"}}
    shape = {"view_dimension": view_dimension(variable)}
    if found[1] == "storage_":
        return {"storage_texture": shape | {"format": found[3], "access": _ACCESS[found[4]]}}
    return {"texture": shape | {"sample_type": _SAMPLE_TYPES[found[3]]}}


forget_with_device(_group_layout.cache_clear)
