"""Whether timestamps are written at all. Some Macs offer them, and give only zeros."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .compat import poll_until_idle
from .interrupts import interrupts_held

_PASSES = 3

# Metal gives zeros for a pass that does nothing, so each of these writes something.
WGSL = """
@group(0) @binding(0) var<storage, read_write> count: u32;
@compute @workgroup_size(1) fn add() { count += 1u; }

@vertex fn cover(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f {
    return vec4f(f32(at & 1u) * 4.0 - 1.0, f32(at & 2u) * 2.0 - 1.0, 0.0, 1.0);
}
@fragment fn fill() -> @location(0) vec4f { return vec4f(1.0); }
"""

Encode = Callable[[Any, dict[str, Any]], None]  # of an encoder, and the stamps to write


@interrupts_held()
def writes_stamps(device: Any) -> bool:
    """True if either kind of pass gets them. Stamps that fail now and then are NaN one by one."""
    module = device.create_shader_module(code=WGSL)
    return any(_is_stamped(device, kind(device, module)) for kind in (_compute, _render))


def _is_stamped(device: Any, encode: Encode) -> bool:
    queries = device.create_query_set(type="timestamp", count=2 * _PASSES)
    encoder = device.create_command_encoder()
    for at in range(0, queries.count, 2):
        places = {"beginning_of_pass_write_index": at, "end_of_pass_write_index": at + 1}
        encode(encoder, {"query_set": queries, **places})
    device.queue.submit([encoder.finish()])
    poll_until_idle(device)  # Metal resolves them only after that.
    resolved = device.create_buffer(size=8 * queries.count, usage="QUERY_RESOLVE|COPY_SRC")
    encoder = device.create_command_encoder()
    encoder.resolve_query_set(queries, 0, queries.count, resolved, 0)
    device.queue.submit([encoder.finish()])
    ticks = np.frombuffer(device.queue.read_buffer(resolved), np.uint64).reshape(-1, 2)
    return bool(ticks.all(axis=1).any())


def _compute(device: Any, module: Any) -> Encode:
    stage = {"module": module, "entry_point": "add"}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entry = {"binding": 0, "resource": {"buffer": device.create_buffer(size=4, usage="STORAGE")}}
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=[entry])

    def encode(encoder: Any, stamps: dict[str, Any]) -> None:
        compute_pass = encoder.begin_compute_pass(timestamp_writes=stamps)
        compute_pass.set_pipeline(pipeline)
        compute_pass.set_bind_group(0, group)
        compute_pass.dispatch_workgroups(1)
        compute_pass.end()

    return encode


def _render(device: Any, module: Any) -> Encode:
    target = device.create_texture(size=(8, 8, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT")
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module, "entry_point": "cover"},
        fragment={"module": module, "entry_point": "fill", "targets": [{"format": target.format}]},
    )
    color = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}

    def encode(encoder: Any, stamps: dict[str, Any]) -> None:
        render_pass = encoder.begin_render_pass(color_attachments=[color], timestamp_writes=stamps)
        render_pass.set_pipeline(pipeline)
        render_pass.draw(3)
        render_pass.end()

    return encode
