"""The picture in the browser, and the events that come from it."""

import time
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from IPython.utils.capture import capture_output
from jupyter_rfb import RemoteFrameBuffer

Event = dict[str, Any]

_MAX_IN_FLIGHT = 2


def static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


class Canvas(RemoteFrameBuffer):  # type: ignore[misc]
    """jupyter_rfb's front end and its protocol, with frames that are pushed to it ready encoded.

    Its own loop is not used: that draws on whichever thread a message arrives on, which in
    JupyterLab is not the thread that runs cells. `on_event` is called on that same other thread,
    also with the type "ready", when the browser has taken a frame or the canvas is shown or hidden.
    """

    _esm = RemoteFrameBuffer._esm + static("canvas.js")
    _css = RemoteFrameBuffer._css + static("viewport.css")
    _event_compatibility = 2

    def __init__(self, on_event: Callable[[Event], None], size: tuple[int, int] | None) -> None:
        width, height = (f"{side}px" for side in size) if size else ("100%", "auto")
        # The base class displays an output for errors, which would be litter in a saved notebook.
        with capture_output(stderr=False):
            super().__init__(css_width=width, css_height=height)
        self.handle_event = on_event
        self.observe(
            lambda _: on_event({"type": "ready"}), ["_frame_feedback", "_has_visible_views"]
        )
        self.sent = self._written_off = 0
        self._sent_at = 0.0

    @property
    def visible(self) -> bool:
        return bool(self._has_visible_views)

    @property
    def ready(self) -> bool:
        taken = max(self._frame_feedback.get("index", 0), self._written_off)
        return self.visible and self.sent - taken < _MAX_IN_FLIGHT

    @property
    def quiet_seconds(self) -> float:
        return time.time() - self._sent_at

    def forget_frames(self) -> None:
        """A page that was reloaded never confirms what was on its way."""
        self._written_off = self.sent

    def push(self, mimetype: str, data: bytes) -> None:
        self.sent, self._sent_at = self.sent + 1, time.time()
        header = {"mimetype": mimetype, "index": self.sent, "timestamp": self._sent_at}
        self.send({"type": "framebufferdata", **header}, [data])

    def close(self) -> None:
        self.handle_event = lambda event: None
        self.unobserve_all()
        super().close()
        self._output_context.layout.close()
        self._output_context.close()
