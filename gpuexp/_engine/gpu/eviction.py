"""Empties the GPU's caches, by reading a buffer that is larger than they are."""

from typing import Any
from weakref import WeakValueDictionary

from .device import Gpu, gpu
from .memory import new_buffer

_HARDWARE_BYTES = 128 << 20  # WebGPU's default limit on a binding, and beyond any L2
_SOFTWARE_BYTES = 1 << 20
_GROUP_BYTES = 256 * 16

# It only reads, so that it leaves no dirty lines for the timed kernel to write back.
_WGSL = """
@group(0) @binding(0) var<storage> filler: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> sink: vec4u;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
    let value = filler[id.x];
    if any(value != vec4u()) { sink = value; }
}
"""

_in_use: "WeakValueDictionary[Gpu, Evictor]" = WeakValueDictionary()


def evicted_bytes() -> int:
    return _SOFTWARE_BYTES if gpu().info.software else _HARDWARE_BYTES


class Evictor:
    def __init__(self) -> None:
        device = gpu().device
        stage = {"module": device.create_shader_module(code=_WGSL), "entry_point": "main"}
        self._pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        buffers = new_buffer(evicted_bytes(), "STORAGE"), new_buffer(16, "STORAGE")
        self._group = device.create_bind_group(
            layout=self._pipeline.get_bind_group_layout(0),
            entries=[
                {"binding": at, "resource": {"buffer": each}} for at, each in enumerate(buffers)
            ],
        )

    def encode(self, encoder: Any) -> None:
        compute_pass = encoder.begin_compute_pass()
        compute_pass.set_pipeline(self._pipeline)
        compute_pass.set_bind_group(0, self._group)
        compute_pass.dispatch_workgroups(evicted_bytes() // _GROUP_BYTES)
        # The kernel shares no buffer with this pass, so it could start beside it. A second
        # dispatch that may write the sink puts a barrier in between.
        compute_pass.dispatch_workgroups(0)
        compute_pass.end()


def shared_evictor() -> Evictor:
    """Its memory is freed once nothing holds it."""
    evictor = _in_use.get(gpu())
    if evictor is None:
        evictor = _in_use[gpu()] = Evictor()
    return evictor
