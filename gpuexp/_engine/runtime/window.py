"""A renderer's side of a rendercanvas canvas: its size, its events, and showing a picture on it."""

from collections.abc import Callable
from typing import Any

import pygfx as gfx
from rendercanvas import BaseRenderCanvas

from ..._errors import ArgumentError, brief
from ..gpu.present import is_configured, present
from ..ir.resources import Size

_EVENTS = {
    **dict.fromkeys(("pointer_down", "pointer_move", "pointer_up"), gfx.PointerEvent),
    **dict.fromkeys(("key_down", "key_up"), gfx.KeyboardEvent),
    **dict.fromkeys(("resize", "close"), gfx.WindowEvent),
    "wheel": gfx.WheelEvent,
}


class Window:
    """Passes a canvas's events on as pygfx's, to `events`. `on_close` hears of its closing."""

    def __init__(self, canvas: Any, on_close: Callable[[], None]) -> None:
        if not isinstance(canvas, BaseRenderCanvas):
            raise ArgumentError(
                "canvas must be one of rendercanvas's, such as rendercanvas.auto.RenderCanvas(); "
                f"got {brief(canvas)}"
            )
        if canvas.get_closed():
            raise ArgumentError("this canvas is closed")
        try:
            self._context = canvas.get_wgpu_context()
        except RuntimeError as error:
            raise ArgumentError(f"this canvas is in other use: {error}") from error
        self.canvas, self.events, self._on_close = canvas, gfx.RootEventHandler(), on_close
        canvas.add_event_handler(self._convert, *_EVENTS)

    def fit(self) -> tuple[Size, float]:
        """Return the size to draw at, and the pixel ratio. A canvas may have no pixels yet."""
        width, height = self.canvas.get_physical_size()
        return (max(width, 1), max(height, 1)), self.canvas.get_pixel_ratio()

    def announce_draw(self) -> None:
        """Send "before_render", on which controllers move their cameras."""
        (width, height), ratio = self.canvas.get_logical_size(), self.canvas.get_pixel_ratio()
        event = gfx.WindowEvent(
            "before_render", root=self.events, width=width, height=height, pixel_ratio=ratio
        )
        self.events.dispatch_event(event)

    def show(self, picture: Any) -> None:
        if all(self._context.physical_size):
            present(picture, self._context)

    def close(self) -> None:
        """Let go of the canvas, which stays open."""
        self.canvas.remove_event_handler(self._convert, *_EVENTS)
        if is_configured(self._context):
            self._context.unconfigure()

    def _convert(self, event: dict[str, Any]) -> None:
        kind = event["event_type"]
        try:
            self.events.dispatch_event(_EVENTS[kind](**{**event, "type": kind}, root=self.events))
        finally:
            if kind == "close":
                self._on_close()
