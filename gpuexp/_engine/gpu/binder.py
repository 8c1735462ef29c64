"""Holds the GPU resources of one plan, and binds them to shader variables by name."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, assert_never

import wgpu

from ..._errors import LimitError
from ..ir.draws import Binding, Bindings
from ..ir.dynamic_buffers import DynamicBuffers, written_by_cpu
from ..ir.fitting import size_misfit
from ..ir.live import LiveData
from ..ir.memory import Allocation, Use
from ..ir.plan import Plan, PlannedTask
from ..ir.resources import (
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
from ..ir.uniforms import Block, Heap, HeapOffsets
from ..shaders.structs import round_up
from ..shaders.variables import Variable
from .device import gpu
from .memory import (
    buffer_of,
    bytes_of,
    can_clear_textures,
    new_memory,
    sampler_of,
    texture_of,
    view_of,
    zero_texture,
)
from .pipelines import DESCRIPTOR, GroupLayout
from .uploads import LiveResources, StreamBuffer, StreamTexture, Uniforms, is_live


@dataclass(frozen=True, eq=False)
class BoundGroup:
    group: Any
    textures: int


class Binder:
    """What the `previous` plan's binder has made is used again where it fits."""

    def __init__(
        self, plan: Plan, dynamic_buffers: DynamicBuffers, previous: "Binder | None"
    ) -> None:
        heap = previous.uniforms.heap if previous else None
        self.uniforms: Uniforms = Uniforms(plan.uniforms, heap)
        self.streams: dict[str, StreamBuffer] = {}
        self.image_streams: dict[str, StreamTexture] = {}
        self.live: LiveResources = LiveResources(previous.live if previous else None)
        self.pooled: dict[Allocation, Any] = {}
        self.side = 0  # of what swaps, the one that is written
        self._dynamic_buffers, self._previous, self._dynamic = (
            dynamic_buffers,
            previous,
            plan.dynamic,
        )
        self._sizes = {written_by_cpu(name): size for name, size in plan.dynamic.items()}
        self._statics: dict[Hashable, Any] = {}
        self._views: dict[Hashable, Any] = {}
        self._groups: dict[Hashable, BoundGroup] = {}

    def finish(self) -> None:
        self._previous, self._dynamic_buffers = None, {}
        self.live.finish()

    def buffer(self, data: Data) -> Any:
        if data not in self._statics:
            self._statics[data] = (
                self.live.buffer(data) if isinstance(data, LiveData) else buffer_of(data)
            )
        return self._statics[data]

    def borrowed(self, side: int) -> "Binder":
        """For other passes on the same resources. What those make goes when it does."""
        other = copy.copy(self)
        other.side, other.pooled = side, dict(self.pooled)
        other._views, other._groups = dict(self._views), dict(self._groups)
        return other

    def held_bytes(self) -> int:
        streams = [each.buffer for each in self.streams.values()]
        streams += [each.texture for each in self.image_streams.values()]
        held = {self.uniforms.heap.buffer, *self._statics.values(), *self.pooled.values(), *streams}
        return sum(map(bytes_of, held))

    def memory(self, allocation: Allocation) -> Any:
        if (resource := allocation.resource).name in self._dynamic:
            return self._stream(written_by_cpu(resource.name)).buffer
        if allocation.swaps:
            allocation = replace(allocation, side=allocation.side ^ self.side)
        if allocation not in self.pooled:
            old = self._previous.pooled.get(allocation) if self._previous else None
            is_constant = allocation.data and not allocation.use and not allocation.keep
            if is_constant and isinstance(allocation.resource, TransientBuffer):
                old = self.buffer(allocation.data[0])  # which every arm then shares
            self.pooled[allocation] = old or new_memory(allocation)
        return self.pooled[allocation]

    def pristine(self, allocation: Allocation) -> Any:
        """Its data, in memory that nothing writes; or None if it can be cleared."""
        is_buffer = isinstance(allocation.resource, TransientBuffer)
        if not allocation.data and (is_buffer or can_clear_textures()):
            return None
        return self.memory(Allocation(allocation.resource, Use(0), -1, allocation.data))

    def exactly(self, allocation: Allocation) -> tuple[Any, int, int]:
        """A buffer without its padding, so that `arrayLength` is right."""
        return self.memory(allocation), 0, round_up(allocation.resource.nbytes, 4)

    def view(
        self, texture: Any, dimension: str, layer: int = 0, mip: int | None = None, texel: str = ""
    ) -> Any:
        # Other formats have one aspect, so one view serves however it is used.
        key = texture, dimension, layer, mip, texel if "stencil" in texture.format else ""
        if key not in self._views:
            self._views[key] = view_of(*key)
        return self._views[key]

    def groups(
        self, layouts: Sequence[GroupLayout], task: PlannedTask, own: Bindings
    ) -> tuple[tuple[int, BoundGroup], ...]:
        used = ((index, each) for index, each in enumerate(layouts) if each.variables)
        return tuple((index, self._group(layout, task, own)) for index, layout in used)

    def _group(self, layout: GroupLayout, task: PlannedTask, own: Bindings) -> BoundGroup:
        shared = task.step.task.bindings
        resources = tuple(
            self._resolve(own[each.name] if each.name in own else shared[each.name], each, task)
            for each in layout.variables
        )
        if (layout, resources) not in self._groups:
            for variable, resource in zip(layout.variables, resources, strict=True):
                if variable.is_buffer:
                    _check_size(variable, _entry(resource), task.step.task.name)
            entries = [
                {"binding": variable.binding, "resource": _entry(resource)}
                for variable, resource in zip(layout.variables, resources, strict=True)
            ]
            group = gpu().device.create_bind_group(layout=layout.layout, entries=entries)
            if layout.textures:
                setattr(group, DESCRIPTOR, {"layout": layout.layout, "entries": entries})
            self._groups[layout, resources] = BoundGroup(group, layout.textures)
        return self._groups[layout, resources]

    def _resolve(self, binding: Binding, variable: Variable, task: PlannedTask) -> Hashable:
        """A sampler, a texture view, a buffer, or a buffer with an offset and a size."""
        found: Hashable
        match binding:
            case Data():
                found = self.buffer(binding)
            case Image() | ImageArray():
                texture = self.live.texture(binding) if is_live(binding) else texture_of(binding)
                self._statics[binding] = texture
                found = self.view(texture, variable.dimension)
            case Sampler():
                found = sampler_of(binding)
            case Stream():
                stream = self._stream(binding.dynamic)
                part = binding.part or (0, stream.size)
                found = (stream.buffer, *part) if stream.size else stream.buffer
            case ImageStream():
                found = self.view(self._image_stream(binding.dynamic).texture, "2d")
            case Block():
                found = self.uniforms.heap.buffer, *self.uniforms.layout.blocks[binding]
            case Heap():  # whose room to grow must not take it past the limit
                heap, used = self.uniforms.heap.buffer, self.uniforms.layout.constants.nbytes
                found = heap, 0, min(heap.size, max(used, gpu().limits.storage_binding_bytes))
            case HeapOffsets():
                slots, heap = self.uniforms.layout.slots[binding.table], self.uniforms.heap.buffer
                found = self.buffer(slots) if isinstance(slots, Data) else (heap, *slots)
            case Read() if binding.key not in task.reads:
                found = self.view(zero_texture(_format_for(variable)), variable.dimension)
            case Read() | Write():
                is_read = isinstance(binding, Read)
                key = binding.key if isinstance(binding, Read) else binding.resource.name
                allocation = (task.reads if is_read else task.writes)[key]
                if variable.is_buffer:
                    found = self.exactly(allocation)
                else:
                    shape = variable.dimension, binding.layer, binding.mip, variable.texel
                    found = self.view(self.memory(allocation), *shape)
            case unknown:
                assert_never(unknown)
        return found

    def _stream(self, name: str) -> StreamBuffer:
        if name not in self.streams:
            size = self._sizes.get(name) or self._dynamic_buffers[name].array.nbytes
            old = self._previous.streams.get(name) if self._previous else None
            self.streams[name] = old if old and old.size == size else StreamBuffer(size)
        return self.streams[name]

    def _image_stream(self, name: str) -> StreamTexture:
        if name not in self.image_streams:
            shape = self._dynamic_buffers[name].array.shape
            old = self._previous.image_streams.get(name) if self._previous else None
            self.image_streams[name] = old if old and old.shape == shape else StreamTexture(shape)
        return self.image_streams[name]


def _entry(resource: Any) -> Any:
    if isinstance(resource, tuple):
        return dict(zip(("buffer", "offset", "size"), resource, strict=True))
    return {"buffer": resource} if isinstance(resource, wgpu.GPUBuffer) else resource


def _check_size(variable: Variable, entry: dict[str, Any], pass_name: str) -> None:
    """A binding has a lower limit than a buffer."""
    name = f"the buffer {variable.name!r} of the pass {pass_name!r}"
    nbytes = entry.get("size", entry["buffer"].size)
    if misfit := size_misfit(variable, name, nbytes, gpu().limits):
        raise LimitError(misfit)


def _format_for(variable: Variable) -> Format:
    return {"depth": Format.DEPTH, "u32": Format.R32U}.get(variable.texel, Format.RGBA8)
