"""Declarations that give both a NumPy dtype and the WGSL that reads it."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np


class Type(Enum):
    """A WGSL type, as (name, NumPy element, shape, alignment). Matrices are column-major."""

    F32 = ("f32", "<f4", (), 4)
    U32 = ("u32", "<u4", (), 4)
    VEC2 = ("vec2f", "<f4", (2,), 8)
    VEC3 = ("vec3f", "<f4", (3,), 16)
    VEC4 = ("vec4f", "<f4", (4,), 16)
    MAT4 = ("mat4x4f", "<f4", (4, 4), 16)


@dataclass(frozen=True)
class Array:
    """A fixed-size array whose elements are a multiple of 16 bytes, as uniforms require."""

    element: "Type | Struct"
    length: int


class Struct:
    """A struct for uniform or storage buffers, padded to a multiple of 16 bytes."""

    def __init__(self, name: str, /, **fields: Type | Array) -> None:
        self.name, self.fields = name, fields
        formats, offsets, members, end = [], [], [], 0
        for field, kind in fields.items():
            wgsl, dtype, alignment = _describe(kind)
            offsets.append(round_up(end, alignment))
            formats.append(dtype)
            members.append(f"{field}: {wgsl}")
            end = offsets[-1] + dtype.itemsize
        self.dtype: np.dtype[Any] = np.dtype(
            {
                "names": list(fields),
                "formats": formats,
                "offsets": offsets,
                "itemsize": round_up(end, 16),
            }
        )
        self.wgsl = f"struct {name} {{ @align(16) {', '.join(members)} }}"

    def pack(self, /, **values: Any) -> bytes:
        record = np.zeros((), self.dtype)
        for field, value in values.items():
            record[field] = value
        return record.tobytes()


def _describe(kind: Type | Array | Struct) -> tuple[str, np.dtype[Any], int]:
    if isinstance(kind, Struct):
        return kind.name, kind.dtype, 16
    if isinstance(kind, Array):
        wgsl, dtype, _ = _describe(kind.element)
        return f"array<{wgsl}, {kind.length}>", np.dtype((dtype, (kind.length,))), 16
    wgsl, element, shape, alignment = kind.value
    return wgsl, np.dtype((element, shape)), alignment


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


class Attribute(Enum):
    """A vertex format, as (WebGPU name, WGSL type, NumPy element, shape)."""

    U32 = ("uint32", "u32", "<u4", ())
    U16X4 = ("uint16x4", "vec4u", "<u2", (4,))
    F32X2 = ("float32x2", "vec2f", "<f4", (2,))
    F32X3 = ("float32x3", "vec3f", "<f4", (3,))
    F32X4 = ("float32x4", "vec4f", "<f4", (4,))
    F16X4 = ("float16x4", "vec4f", "<f2", (4,))
    SNORM16X4 = ("snorm16x4", "vec4f", "<i2", (4,))


class VertexLayout:
    """One vertex buffer, stepped by vertex or by instance."""

    def __init__(self, *, per_instance: bool = False, **attributes: Attribute) -> None:
        self.per_instance = per_instance
        self.attributes = attributes

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype([(name, *kind.value[2:]) for name, kind in self.attributes.items()])


def vertex_struct(layouts: tuple[VertexLayout, ...]) -> str:
    """WGSL for `VertexIn`: the attributes of all buffers, at consecutive locations."""
    attributes = [item for layout in layouts for item in layout.attributes.items()]
    members = (
        f"@location({location}) {name}: {kind.value[1]}"
        for location, (name, kind) in enumerate(attributes)
    )
    return f"struct VertexIn {{ {', '.join(members)} }}"
