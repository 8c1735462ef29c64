"""Holds the GPU resources of one plan, and binds them to shader variables by name."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, assert_never

import wgpu

from .._plan.memory import Allocation, Use
from .._plan.plan import Plan, PlannedTask
from .._shaders.compose import Variable
from ..graph._draws import Binding, Bindings
from ..graph._feed import Feeds
from ..graph._resources import (
    Data,
    Format,
    Image,
    ImageArray,
    ImageStream,
    Read,
    Sampler,
    Stream,
    TransientBuffer,
    Write,
)
from ..graph._uniforms import Block, Heap, HeapOffsets
from .device import gpu
from .layouts import GroupLayout, view_dimension
from .statics import buffer_of, new_buffer, sampler_of, texture_of, zero_texture
from .uploads import StreamBuffer, StreamTexture, Uniforms


@dataclass(frozen=True, eq=False)
class BoundGroup:
    group: Any
    textures: int


class Binder:
    """What the `previous` plan's binder has made is used again where it fits."""

    def __init__(self, plan: Plan, feeds: Feeds, previous: "Binder | None") -> None:
        heap = previous.uniforms.heap if previous else None
        self.uniforms: Uniforms = Uniforms(plan.uniforms, heap)
        self.streams: dict[str, StreamBuffer] = {}
        self.image_streams: dict[str, StreamTexture] = {}
        self.pooled: dict[Allocation, Any] = {}
        self._feeds, self._previous = feeds, previous
        self._statics: dict[Hashable, Any] = {}
        self._views: dict[Hashable, Any] = {}
        self._groups: dict[Hashable, BoundGroup] = {}

    def finish(self) -> None:
        self._previous, self._feeds = None, {}

    def buffer(self, data: Data) -> Any:
        if data not in self._statics:
            self._statics[data] = buffer_of(data)
        return self._statics[data]

    def memory(self, allocation: Allocation) -> Any:
        if allocation not in self.pooled:
            old = self._previous.pooled.get(allocation) if self._previous else None
            self.pooled[allocation] = old or _allocate(allocation)
        return self.pooled[allocation]

    def view(self, texture: Any, dimension: str, layer: int = 0, mip: int | None = None) -> Any:
        key = texture, dimension, layer, mip
        if key not in self._views:
            self._views[key] = texture.create_view(
                dimension=dimension,
                base_mip_level=mip or 0,
                mip_level_count=None if mip is None else 1,
                base_array_layer=layer,
                array_layer_count={"2d": 1, "cube": 6}.get(dimension),
            )
        return self._views[key]

    def group(self, layout: GroupLayout, task: PlannedTask, own: Bindings) -> BoundGroup:
        shared = task.step.task.bindings
        resources = tuple(
            self._resolve(own[each.name] if each.name in own else shared[each.name], each, task)
            for each in layout.variables
        )
        if (layout, resources) not in self._groups:
            entries = [
                {"binding": variable.binding, "resource": _entry(resource)}
                for variable, resource in zip(layout.variables, resources, strict=True)
            ]
            group = gpu().device.create_bind_group(layout=layout.layout, entries=entries)
            self._groups[layout, resources] = BoundGroup(group, layout.textures)
        return self._groups[layout, resources]

    def _resolve(self, binding: Binding, variable: Variable, task: PlannedTask) -> Hashable:
        """A sampler, a texture view, a buffer, or a buffer with an offset and a size."""
        found: Hashable
        match binding:
            case Data():
                found = self.buffer(binding)
            case Image() | ImageArray():
                found = self.view(texture_of(binding), view_dimension(variable))
            case Sampler():
                found = sampler_of(binding)
            case Stream():
                found = self._stream(binding.feed).buffer
            case ImageStream():
                found = self.view(self._image_stream(binding.feed).texture, "2d")
            case Block():
                found = self.uniforms.heap.buffer, *self.uniforms.layout.blocks[binding]
            case Heap():
                found = self.uniforms.heap.buffer
            case HeapOffsets():
                slots, heap = self.uniforms.layout.slots[binding.table], self.uniforms.heap.buffer
                found = self.buffer(slots) if isinstance(slots, Data) else (heap, *slots)
            case Read() if binding.name not in task.reads:
                found = self.view(zero_texture(_format_for(variable)), view_dimension(variable))
            case Read() | Write():
                is_read = isinstance(binding, Read)
                name = binding.name if isinstance(binding, Read) else binding.resource.name
                found = self.memory((task.reads if is_read else task.writes)[name])
                if not variable.space:
                    found = self.view(found, view_dimension(variable), binding.layer, binding.mip)
            case unknown:
                assert_never(unknown)
        return found

    def _stream(self, name: str) -> StreamBuffer:
        if name not in self.streams:
            size = self._feeds[name].array.nbytes
            old = self._previous.streams.get(name) if self._previous else None
            self.streams[name] = old if old and old.size == size else StreamBuffer(size)
        return self.streams[name]

    def _image_stream(self, name: str) -> StreamTexture:
        if name not in self.image_streams:
            shape = self._feeds[name].array.shape
            old = self._previous.image_streams.get(name) if self._previous else None
            self.image_streams[name] = old if old and old.shape == shape else StreamTexture(shape)
        return self.image_streams[name]


def _entry(resource: Any) -> Any:
    if isinstance(resource, tuple):
        return dict(zip(("buffer", "offset", "size"), resource, strict=True))
    return {"buffer": resource} if isinstance(resource, wgpu.GPUBuffer) else resource


def _format_for(variable: Variable) -> Format:
    if "depth" in variable.type:
        return Format.DEPTH
    return Format.R32U if "u32" in variable.type else Format.RGBA8


def _allocate(allocation: Allocation) -> Any:
    resource = allocation.resource
    if isinstance(resource, TransientBuffer):
        return new_buffer(resource.nbytes, "STORAGE|INDIRECT|COPY_SRC|COPY_DST")
    usage = wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_SRC
    if Use.ATTACHMENT in allocation.use:
        usage |= wgpu.TextureUsage.RENDER_ATTACHMENT
    if Use.STORAGE in allocation.use:
        usage |= wgpu.TextureUsage.STORAGE_BINDING
    return gpu().device.create_texture(
        size=(*resource.size, resource.layers),
        format=resource.format.value,
        mip_level_count=resource.mips,
        usage=usage,
    )
