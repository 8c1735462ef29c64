"""Copies a frame's picture to a canvas, without leaving the GPU."""

from functools import cache
from typing import Any

from .device import DeviceError, forget_with_device, gpu, translated_errors
from .waiting import interrupts_held

# The sizes differ only if a draw comes between a resize and the canvas's own notice of it.
_COPY = """@group(0) @binding(0) var picture: texture_2d<f32>;
struct Corner { @builtin(position) at: vec4f, @location(0) uv: vec2f }
@vertex fn cover(@builtin(vertex_index) i: u32) -> Corner {
    let uv = 2.0 * vec2f(vec2u(i & 1u, i >> 1u));
    return Corner(vec4f(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0, 1.0), uv);
}
@fragment fn copy(in: Corner) -> @location(0) vec4f {
    return saturate(textureLoad(picture, vec2u(in.uv * vec2f(textureDimensions(picture))), 0));
}"""


@interrupts_held()
def present(picture: Any, context: Any) -> None:
    """Draw a texture to the current texture of rendercanvas's `context`, which shows it."""
    with translated_errors():
        device = gpu().device
        if not is_configured(context):
            _configure(context)
        target = context.get_current_texture()
        pipeline = _pipeline(target.format)
        entry = {"binding": 0, "resource": picture.create_view()}
        group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=[entry])
        encoder = device.create_command_encoder()
        attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}
        render_pass = encoder.begin_render_pass(color_attachments=[attachment])
        render_pass.set_pipeline(pipeline)
        render_pass.set_bind_group(0, group)
        render_pass.draw(3)
        render_pass.end()
        device.queue.submit([encoder.finish()])


def is_configured(context: Any) -> bool:
    """Whether the context is set up for today's device, and not for pygfx's or one that is lost."""
    configuration = context.get_configuration()
    return bool(configuration) and configuration["device"] is gpu().device


def _configure(context: Any) -> None:
    device = gpu().device
    if context.get_configuration():
        context.unconfigure()
    # The picture is sRGB already, so the target must not encode it again.
    format = context.get_preferred_format(device.adapter).removesuffix("-srgb")
    try:
        context.configure(device=device, format="rgba8unorm" if "int" in format else format)
    except ValueError as error:
        raise DeviceError(
            f"{gpu().info.name} cannot draw to this window ({error}); "
            'make the canvas with present_method="bitmap"'
        ) from error


@cache
def _pipeline(format: str) -> Any:
    module = gpu().device.create_shader_module(code=_COPY)
    return gpu().device.create_render_pipeline(
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": format}]},
    )


forget_with_device(_pipeline.cache_clear)
