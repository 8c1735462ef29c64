"""Bind group layouts, from the variables that a shader declares."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, assert_never

import wgpu

from ..shaders.compose import Shader
from ..shaders.variables import Variable
from .device import forget_with_device, gpu

_SAMPLE_TYPES = {"f32": "float", "u32": "uint", "i32": "sint", "depth": "depth"}
_ACCESS = {"write": "write-only", "read": "read-only", "read_write": "read-write"}


@dataclass(frozen=True, eq=False)
class GroupLayout:
    layout: Any
    variables: tuple[Variable, ...]
    textures: int


def group_layouts(shader: Shader) -> tuple[GroupLayout, ...]:
    count = max((variable.group + 1 for variable in shader.variables), default=0)
    return tuple(
        _group_layout(tuple(each for each in shader.variables if each.group == group))
        for group in range(count)
    )


@lru_cache(maxsize=256)
def _group_layout(variables: tuple[Variable, ...]) -> GroupLayout:
    entries = []
    for variable in variables:
        visibility = sum(getattr(wgpu.ShaderStage, stage.upper()) for stage in variable.stages)
        entries.append({"binding": variable.binding, "visibility": visibility} | _kind(variable))
    textures = sum(variable.is_texture for variable in variables)
    return GroupLayout(gpu().device.create_bind_group_layout(entries=entries), variables, textures)


def _kind(variable: Variable) -> dict[str, Any]:
    shape = {"view_dimension": variable.dimension}
    match variable.kind:
        case "uniform":
            return {"buffer": {"type": "uniform"}}
        case "storage":
            return {"buffer": {"type": "storage" if variable.is_written else "read-only-storage"}}
        case "sampler":
            return {"sampler": {"type": "filtering" if variable.filters else "non-filtering"}}
        case "sampler_comparison":
            return {"sampler": {"type": "comparison"}}
        case "texture" if variable.multisampled:
            kind = _SAMPLE_TYPES[variable.texel].replace("float", "unfilterable-float")
            return {"texture": shape | {"sample_type": kind, "multisampled": True}}
        case "texture":
            kind = _SAMPLE_TYPES[variable.texel] if variable.filters else "unfilterable-float"
            return {"texture": shape | {"sample_type": kind}}
        case "storage_texture":
            access = _ACCESS[variable.access]
            return {"storage_texture": shape | {"format": variable.texel, "access": access}}
    assert_never(variable.kind)


forget_with_device(_group_layout.cache_clear)
