"""Whether a resource fits the variable that it is bound to. Each misfit is an error at its line."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..shaders.memory_layout import Layout, is_padding
from ..shaders.structs import round_up
from ..shaders.variables import Variable
from .formats import Format
from .limits import Limits
from .resources import Resource, Target, TransientBuffer
from .stored_depth import can_store_depth

_ANY_WORD = 1  # an atomic, in which floats are kept by their bits too
_COMPARED_BYTES = 1 << 16
_STORED_EVERYWHERE = ("rgba8unorm", "rgba8snorm", "rgba8uint", "rgba16", "r32", "rg32", "rgba32")
ADAPTER_FORMATS = "texture-adapter-specific-format-features"


def check_fit(
    variable: Variable, resource: Resource, mip: int | None, layer: int | None, limits: Limits
) -> None:
    if isinstance(resource, TransientBuffer):
        misfit = _buffer_misfit(variable, resource, limits)
    else:
        misfit = _texture_misfit(variable, resource, layer, limits)
        misfit = misfit or view_misfit(resource, mip, layer)
    if misfit:
        raise variable.line.error(misfit)


def view_misfit(target: Target, mip: int | None, layer: int | None) -> str | None:
    layers = 1 if target.volume else target.layers
    for what, index, count in (("mip", mip, target.mips), ("layer", layer, layers)):
        if index is not None and index >= count:
            return f"{target.name!r} has no {what} {index}; they run from 0 to {count - 1}"
    return None


def declaration_for(target: Target) -> str:
    shape = "3d" if target.volume else "2d_array" if target.layers > 1 else "2d"
    shape, texel = "multisampled_" * (target.samples > 1) + shape, target.format.texel
    return f"texture_depth_{shape}" if texel == "depth" else f"texture_{shape}<{texel}>"


def _texture_misfit(
    variable: Variable, target: Target, layer: int | None, limits: Limits
) -> str | None:
    name, format, dimension = repr(target.name), target.format, variable.dimension
    described = f"{name} is {format.value}, and is read as {declaration_for(target)}"
    if not variable.is_texture:
        return f"this variable is no texture, but {described}"
    if variable.kind == "storage_texture" and target.samples > 1:
        return f"{name} is multisampled, so no shader can store to it; draw to it with gx.Raster"
    if variable.multisampled != (target.samples > 1):
        return described + ("; give it samples=4" if variable.multisampled else "; or resolve it")
    if (dimension == "3d") != target.volume:
        return described + (
            "" if target.volume else "; a 3D texture has size=(width, height, depth)"
        )
    if dimension == "2d" and target.layers > 1 and layer is None:
        return f"{described}; or bind one of its layers, as in texture.view(layer=0)"
    if layer is not None and dimension != "2d":
        return f"one layer of {name} is bound, so declare a 2d texture"
    faces = target.layers if dimension == "cube" else target.layers % 6 + 6
    if dimension.startswith("cube") and (faces != 6 or target.size[0] != target.size[1]):
        width, height = target.size
        return f"a cube needs six square layers, but {name} has {target.layers} of {width}x{height}"
    if variable.kind == "texture":
        return None if format.is_read_as(variable.texel) else described
    if format.is_compressed:
        return f"{name} is {format.value}, which can only be sampled or loaded"
    if can_store_depth(target) and (variable.texel, variable.access) == ("r32float", "write"):
        return None
    if format.is_depth_or_stencil or format is Format.RGBA8_SRGB:
        return f"{name} is {format.value}, which no shader can store to; draw to it with gx.Raster"
    if variable.texel != format.value:
        return f"{name} is {format.value}, but this declares {variable.texel}"
    is_usual = format.value.startswith(
        "r32" if variable.access == "read_write" else _STORED_EVERYWHERE
    )
    if not is_usual and ADAPTER_FORMATS not in limits.features:
        return f"this adapter has no {variable.access} storage textures of {format.value}"
    return None


def size_misfit(variable: Variable, name: str, nbytes: int, limits: Limits) -> str | None:
    is_uniform = variable.kind == "uniform"
    most = limits.uniform_binding_bytes if is_uniform else limits.storage_binding_bytes
    if nbytes > most:
        return f"{name} has {nbytes:,} bytes; this device binds at most {most:,} as {variable.kind}"
    return None


def can_filter(target: Target, limits: Limits) -> bool:
    is_wide = target.format.value.endswith("32float")
    return target.format.texel == "f32" and (not is_wide or "float32-filterable" in limits.features)


def _buffer_misfit(variable: Variable, buffer: TransientBuffer, limits: Limits) -> str | None:
    name, layout, nbytes = repr(buffer.name), variable.layout, round_up(buffer.nbytes, 4)
    if not variable.is_buffer:
        return f"{name} is a buffer of {buffer.dtype}, so declare a var<storage> or a var<uniform>"
    if misfit := size_misfit(variable, name, nbytes, limits):
        return misfit
    if layout is None:
        return None
    if misfit := _layout_misfit(layout, buffer):
        element = layout.element_dtype if layout.kind == "array" else layout.dtype
        advice = "" if layout.members and layout.tail else f"; the dtype that fits is {element}"
        return f"{name} does not fit {layout.name}: {misfit}{advice}"
    return None


def _layout_misfit(layout: Layout, buffer: TransientBuffer) -> str | None:
    dtype, nbytes = buffer.dtype, buffer.nbytes
    offset, array = layout.tail or (0, layout)
    if array.kind == "array" and array.element and not offset:
        row = nbytes // buffer.shape[0]
        is_padded = array.stride > array.element.size
        is_rows = bool(dtype.names) or (is_padded and (len(buffer.shape) > 1 or buffer.start.data))
        if is_rows and row % array.stride and dtype != np.uint8:
            return f"its elements are {row} bytes apart, and the shader's {array.stride}"
    if dtype != np.uint8:  # which stands for raw bytes
        compared = min(nbytes, _COMPARED_BYTES)
        wanted, held = _codes(layout, compared), _dtype_codes(dtype, compared)
        is_word = (wanted == _ANY_WORD) & (held % 16 == 4)
        for at in np.flatnonzero((wanted != 0) & (wanted != held) & ~is_word)[:1]:
            return f"at byte {at} it holds {_described(held[at])}, not {_described(wanted[at])}"
        if misfit := _padding_misfit(layout, buffer):
            return misfit
    members = array.element.members if array.element and not offset else layout.members
    for member, at, _ in members:
        if dtype.fields and member in dtype.fields and (own := dtype.fields[member][1]) != at:
            return f"its {member} is at byte {own}, and the shader's at {at}"
    least = offset + array.stride if layout.tail else layout.size
    if round_up(nbytes, 4) < least:
        return f"it has {nbytes:,} bytes, and the shader needs {least:,}"
    if layout.tail and (nbytes - offset) % array.stride and dtype != np.uint8:
        return f"its {nbytes:,} bytes do not end at an element, of which each has {array.stride}"
    return None


def _padding_misfit(layout: Layout, buffer: TransientBuffer) -> str | None:
    """Find packed numbers where the shader's type has gaps, as after a mat3x3f's columns.

    The kinds of number then agree at every byte, so only the data's shape or its values show it.
    """
    dtype = buffer.dtype
    is_array, stride = layout.kind == "array", layout.stride
    element = layout.element if is_array else layout
    assert element
    if dtype.fields:
        for name, _, member in element.members:
            if name in dtype.fields and (field := dtype[name]).shape:
                part = TransientBuffer(name, field.base, field.shape)
                if misfit := _padding_misfit(member, part):
                    return f"in its {name}, {misfit}"
        return None
    compared = min(buffer.nbytes, _COMPARED_BYTES)
    is_gap = _codes(layout, compared) == 0
    if layout.tail is None:
        is_gap[layout.size :] = False
    if not is_gap.any():
        return None
    if len(buffer.shape) == 1:
        if buffer.start.data and not any(each.members for each in layout.parts()):
            content = buffer.start.data[0].array.view(np.uint8)[:compared]
            for at in np.flatnonzero(is_gap & (content != 0))[:1]:
                return (
                    f"at byte {at - at % dtype.itemsize} it holds a number, which is padding there"
                )
        return None
    row, last_axis = buffer.nbytes // buffer.shape[0], buffer.shape[-1] * dtype.itemsize
    if is_array and row % stride and stride % row:
        return f"its elements are {row} bytes apart, and the shader's {stride}"
    if buffer.shape[-1] == 3 and last_axis in _padded_vector_sizes(layout):
        return "its last axis has 3 numbers, and the shader's vectors have room for 4"
    return None


def _padded_vector_sizes(layout: Layout) -> set[int]:
    """Return the sizes of the vec3s that are an array's elements or a matrix's columns."""
    elements = ((each.element, each.stride) for each in layout.parts() if each.element)
    return {element.size for element, stride in elements if element.size < stride}


def _code(dtype: np.dtype[Any]) -> int:
    return ord(dtype.kind) * 16 + min(dtype.itemsize, 15)


def _described(code: int) -> str:
    if code <= _ANY_WORD:
        return "an atomic of 4 bytes" if code else "padding"
    return str(np.dtype(f"{chr(code // 16)}{code % 16}"))


def _codes(layout: Layout, length: int) -> NDArray[np.int16]:
    """The kind of number at each of the first bytes; 0 for padding."""
    codes = np.zeros(length, np.int16)
    if layout.element:
        span = length if layout.count is None else min(layout.count * layout.stride, length)
        codes[:span] = _repeated(_codes(layout.element, min(layout.stride, length)), span)
    elif not layout.members:
        is_word = layout.kind == "atomic" and layout.size == 4
        codes[: layout.size] = _ANY_WORD if is_word else _code(layout.dtype)
    for name, offset, member in layout.members:
        if offset < length and not is_padding(name):
            span = length - offset if member.tail else min(member.size, length - offset)
            codes[offset : offset + span] = _codes(member, span)
    return codes


def _dtype_codes(dtype: np.dtype[Any], length: int) -> NDArray[np.int16]:
    base = dtype.base
    codes = np.full(min(base.itemsize, length), 0 if base.kind == "V" else _code(base), np.int16)
    for member, offset, *_ in (base.fields or {}).values():
        span = max(min(member.itemsize, length - offset), 0)
        codes[offset : offset + span] = _dtype_codes(member, span)
    return _repeated(codes, length)


def _repeated(codes: NDArray[np.int16], length: int) -> NDArray[np.int16]:
    """Repeat the codes up to that length."""
    # np.resize joins the copies one by one, which takes a millisecond.
    return np.tile(codes, -(-length // max(len(codes), 1)))[:length]
