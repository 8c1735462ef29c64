"""Draws canvases, pygfx renderers and fastplotlib figures, and takes their pictures."""

import re
from typing import Any

import numpy as np
import pygfx
import wgpu
from numpy.typing import NDArray
from rendercanvas import BaseRenderCanvas
from rendercanvas.contexts import WgpuContext

from .._engine.gpu.compat import device_of
from .._engine.pixels.color import to_srgb
from .._errors import ArgumentError
from .hooks import unhooked
from .objects import NOTE
from .timing import CANVAS_LABEL

Pixels = NDArray[np.uint8]

_TEXELS = {"8unorm": np.uint8, "16float": np.float16, "32float": np.float32, "16uint": np.uint16}


def is_drawable(target: object) -> bool:
    """Whether it is a canvas, a pygfx renderer, a fastplotlib figure or a widget that has one."""
    return _parts(target) is not None


def _parts(target: Any) -> tuple[Any, Any] | None:
    """Return its canvas or pygfx texture, and its figure if it is one."""
    if isinstance(target, BaseRenderCanvas):
        return getattr(target, "_subwidget", target), None  # Qt's and wx's windows wrap theirs.
    if isinstance(target, pygfx.WgpuRenderer):
        return _parts(target.target) or (target.target, None)
    if any(kind.__module__.startswith("fastplotlib.") for kind in type(target).__mro__):
        figure = getattr(target, "figure", target)
        if hasattr(figure, "_start_render"):
            return (_parts(figure.canvas) or (figure.canvas,))[0], figure
    return None


def canvas_of(target: object) -> Any:
    """Return the canvas of something drawable, with a function that draws it."""
    canvas, figure = _parts(target) or (None, None)
    if not isinstance(canvas, BaseRenderCanvas):
        raise ArgumentError(
            f"this {type(target).__name__} has no canvas that says how to draw it; give "
            "gx.Arm(draw=lambda time: renderer.render(scene, camera), image=renderer)"
        )
    if canvas.get_closed():
        raise ArgumentError("this canvas is closed")
    if figure is not None and not has_draw_function(canvas):
        figure.show()  # As it would be seen: this also fits the cameras to the data.
    if not has_draw_function(canvas):
        raise ArgumentError(
            "this canvas has nothing to draw: call canvas.request_draw(function) first, or give "
            "a function of time, such as lambda time: renderer.render(scene, camera)"
        )
    return canvas


def has_draw_function(canvas: Any) -> bool:
    function = getattr(canvas._draw_frame, "__func__", canvas._draw_frame)
    return function not in (None, BaseRenderCanvas._draw_frame)


class CanvasDrawing:
    """Calls a canvas's draw function, with a texture standing in for the canvas.

    So nothing waits for a display or encodes a picture for a browser, a window's picture can be
    read, and an error reaches the caller, where rendercanvas would only log it.
    """

    def __init__(self, target: object) -> None:
        self.canvas = canvas_of(target)
        self._texture: Any = None

    def __call__(self, time: float) -> None:
        canvas = self.canvas
        if canvas.get_closed():
            raise ArgumentError("this canvas is closed")
        _size_if_unseen(canvas)
        canvas._BaseRenderCanvas__maybe_emit_resize_event()
        canvas._events.emit({"event_type": "before_draw"})
        context = canvas._canvas_context
        if not isinstance(context, WgpuContext):
            canvas._draw_frame()
            return
        context._get_current_texture = self._stand_in
        try:
            canvas._draw_frame()
        finally:
            del context._get_current_texture

    def _stand_in(self) -> Any:
        context = self.canvas._canvas_context
        config, size = context.get_configuration(), (*context.physical_size, 1)
        texture = self._texture
        if texture is None or (texture.size, texture.format) != (size, config["format"]):
            self._texture = unhooked("device.create_texture")(
                config["device"],
                label=CANVAS_LABEL,
                size=size,
                format=config["format"],
                usage=config["usage"] | wgpu.TextureUsage.COPY_SRC,
                view_formats=config["view_formats"],
            )
            setattr(self._texture, NOTE, "gpuexp's own")
        return self._texture

    def picture(self) -> Pixels | None:
        return self._texture and picture_of_texture(self._texture)


def _size_if_unseen(canvas: Any) -> None:
    """A notebook's canvas is one pixel until a browser shows it. Give it the size it asked for."""
    if max(canvas.get_physical_size()) > 1:
        return
    asked = [
        getattr(canvas, f"_css_{side}", None) or getattr(canvas, f"css_{side}", "")
        for side in ("width", "height")
    ]
    if all(asked):
        pixels = [re.fullmatch(r"([\d.]+)px", each) for each in asked]
        size = [float(each[1]) for each in pixels if each] if all(pixels) else [640, 480]
        canvas._size_info.set_physical_size(*size, 1.0)


def picture_of(target: Any) -> Pixels | None:
    """Return what was last drawn on something drawable, or None if that cannot be read."""
    canvas, figure = _parts(target) or (None, None)
    if isinstance(canvas, pygfx.Texture):
        texture = canvas._wgpu_object
    else:
        texture = getattr(getattr(canvas, "_canvas_context", None), "_texture", None)
    if texture is not None and (picture := picture_of_texture(texture)) is not None:
        return picture
    renderer = figure.renderer if figure else target
    if isinstance(renderer, pygfx.WgpuRenderer):
        return _as_srgb(renderer.snapshot())
    return None


def picture_of_texture(texture: Any) -> Pixels | None:
    """Return height x width x 4 bytes of sRGB, or None if the texture cannot be read as that."""
    order, texels = texture.format[:4], texture.format[4:].removesuffix("-srgb")
    if order not in ("rgba", "bgra") or texels not in _TEXELS:
        return None
    if not texture.usage & wgpu.TextureUsage.COPY_SRC:
        return None
    (width, height, _), dtype = texture.size, np.dtype(_TEXELS[texels])
    layout = {"bytes_per_row": 4 * dtype.itemsize * width}
    data = device_of(texture).queue.read_texture({"texture": texture}, layout, (width, height, 1))
    pixels = np.frombuffer(data, dtype).reshape(height, width, 4)
    return _as_srgb(pixels[..., [2, 1, 0, 3]] if order == "bgra" else pixels)


def _as_srgb(pixels: NDArray[Any]) -> Pixels:
    """Floats are linear light, and integers are already encoded."""
    if pixels.dtype.kind == "u":
        return np.array(pixels >> 8 * (pixels.dtype.itemsize - 1), np.uint8)
    values = np.nan_to_num(pixels.astype(np.float32)).clip(0, 1)
    values[..., :3] = to_srgb(values[..., :3])
    return np.asarray(np.round(values * 255), np.uint8)
