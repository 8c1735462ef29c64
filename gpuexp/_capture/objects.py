"""What is known about a program's wgpu objects, which wgpu-py does not remember itself."""

import gc
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import wgpu

from .._engine.gpu.compat import NATIVE_CLASSES, bits_per_texel, device_of

NOTE = "_gpuexp"  # the attribute of a wgpu object that holds what is known about it

_BUFFER, _TEXTURE = NATIVE_CLASSES["buffer"], NATIVE_CLASSES["texture"]
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_WRITABLE = re.compile(r"([^;{}]*)\bvar\s*<\s*storage\s*,\s*read_write")
_PLACE = re.compile(r"@\s*(group|binding)\s*\(\s*(\d+)[iu]?\s*\)")


def note_of(wgpu_object: Any) -> Any:
    """Return what was recorded about an object, or None if it was made unobserved."""
    return getattr(wgpu_object, NOTE, None)


@dataclass
class ShaderNote:
    code: Any

    @cached_property
    def writes(self) -> frozenset[tuple[int, int]] | None:
        """The group and binding of each buffer that it may write. None if that is not known."""
        if not isinstance(self.code, str) or self.code.lstrip().startswith("#"):  # SPIR-V or GLSL
            return None
        if "read_write" not in self.code:
            return frozenset()
        found = _WRITABLE.findall(_COMMENT.sub("", self.code))
        places = [dict(_PLACE.findall(attributes)) for attributes in found]
        if any(len(place) < 2 for place in places):  # It is numbered by a constant.
            return None
        return frozenset((int(place["group"]), int(place["binding"])) for place in places)


@dataclass
class PipelineNote:
    descriptor: Mapping[str, Any]  # enough to make it again with another shader

    @cached_property
    def topology(self) -> str:
        primitive = self.descriptor.get("primitive")
        return str((primitive and primitive.get("topology")) or "triangle-list")

    @cached_property
    def writes(self) -> frozenset[tuple[int, int]] | None:
        stages = [self.descriptor.get(stage) for stage in ("vertex", "fragment", "compute")]
        notes = [note_of(stage["module"]) for stage in stages if stage]
        if any(note is None or note.writes is None for note in notes):
            return None
        return frozenset().union(*(note.writes for note in notes))


class BindGroupNote:
    def __init__(self, layout: Any, entries: Iterable[Mapping[str, Any]]) -> None:
        self.layout = layout
        # Copied now, as a program may fill the same list again for its next bind group.
        self.entries = {entry["binding"]: entry["resource"] for entry in entries}

    @cached_property
    def buffers(self) -> dict[int, Any]:
        """By binding."""
        found = {
            binding: each["buffer"] if isinstance(each, Mapping) else each
            for binding, each in self.entries.items()
        }
        return {binding: each for binding, each in found.items() if isinstance(each, _BUFFER)}

    @cached_property
    def textures(self) -> tuple[Any, ...]:
        return tuple(filter(None, map(texture_of, self.entries.values())))


def texture_of(resource: Any) -> Any:
    """Return the texture behind a view or a texture, or None for anything else."""
    if isinstance(resource, wgpu.GPUTextureView):
        return resource.texture
    return resource if isinstance(resource, _TEXTURE) else None


def bytes_of(resource: Any) -> int:
    """Return the size of a buffer, or of a texture with its mipmaps, without a driver's padding."""
    if isinstance(resource, _BUFFER):
        return int(resource.size)
    width, height, depth = resource.size
    texels = 0
    for mip in range(resource.mip_level_count or 1):
        layers = max(depth >> mip, 1) if resource.dimension == "3d" else depth
        texels += max(width >> mip, 1) * max(height >> mip, 1) * layers
    return round(texels * (resource.sample_count or 1) * bits_per_texel(resource.format) / 8)


def held_bytes(devices: Collection[Any]) -> int:
    """Add up every buffer and texture that exists on the devices, whether or not it is used."""
    kinds = _BUFFER, _TEXTURE
    gc.unfreeze()  # A sweep freezes what was made before it, and frozen objects are not listed.
    return sum(
        bytes_of(each)
        for each in gc.get_objects()
        if type(each) in kinds and device_of(each) in devices and note_of(each) is None
    )


def triple(value: Any, names: tuple[str, str, str], default: int) -> tuple[int, ...]:
    """Return an extent or an origin as three numbers, in whichever form wgpu was given it."""
    if isinstance(value, Mapping):
        return tuple(int(value.get(name, default)) for name in names)
    return (*map(int, value), default, default, default)[:3]


def extent_of(size: Any) -> tuple[int, ...]:
    return triple(size, ("width", "height", "depth_or_array_layers"), 1)


def region_bytes(texture: Any, size: Any) -> int:
    """Return the size of a texture's region, without the padding of its rows."""
    return round(math.prod(extent_of(size)) * bits_per_texel(texture.format) / 8)
