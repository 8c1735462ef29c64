"""Pointer and key events into movements of the camera and of the A/B divider."""

from collections.abc import Mapping
from typing import Any

from .navigation import Navigator

_GRIP = 12  # CSS pixels on each side of the divider
_WHEEL_PER_DOUBLING = 600
_KEY_PIXELS = 20  # of the drag that an arrow key stands for
_ARROWS = {"ArrowLeft": (-1, 0), "ArrowRight": (1, 0), "ArrowUp": (0, -1), "ArrowDown": (0, 1)}
_ZOOMS = {"+": 0.8, "=": 0.8, "-": 1.25}
_DIVIDER_STEPS = {"[": -0.05, "]": 0.05}


class Gestures:
    def __init__(self) -> None:
        self.divider = 0.5
        self.cursor = "default"
        self.holding: str | None = None  # "orbit", "pan" or "divider"
        self._last = 0.0, 0.0

    def press(
        self, event: Mapping[str, Any], navigator: Navigator, size: tuple[float, float], split: bool
    ) -> str | None:
        """Act on a key, and return what it has moved, as `handle` does."""
        key = event["key"]
        if split and key in _DIVIDER_STEPS:
            self.divider = min(max(self.divider + _DIVIDER_STEPS[key], 0), 1)
            return "divider"
        if not navigator.can_move:
            return None
        if key in _ARROWS:
            right, down = (_KEY_PIXELS * step for step in _ARROWS[key])
            if event["shift"]:
                navigator.pan(right, down, size)
            else:
                navigator.orbit(right, down)
        elif key in _ZOOMS:
            navigator.zoom(_ZOOMS[key])
        elif key == "Home":
            navigator.reset()
        else:
            return None
        return "camera"

    def handle(
        self, event: Mapping[str, Any], navigator: Navigator, size: tuple[float, float], split: bool
    ) -> str | None:
        """What it has moved: "camera", "divider" or nothing."""
        kind, x, y = event["type"], event["x"], event["y"]
        right, down, self._last = x - self._last[0], y - self._last[1], (x, y)
        on_divider = split and (abs(x - self.divider * size[0]) <= _GRIP or not navigator.can_move)
        moved = None
        if kind == "pointer_down" and on_divider:
            self.holding = "divider"
        elif kind == "pointer_down" and navigator.can_move:
            pans = event["button"] != 1 or "Shift" in event["modifiers"]
            self.holding = "pan" if pans else "orbit"
        elif kind == "wheel" and navigator.can_move:
            navigator.zoom(2 ** min(max(event["dy"] / _WHEEL_PER_DOUBLING, -2), 2))
            moved = "camera"
        elif kind == "double_click" and navigator.scene.eye:
            navigator.reset()
            moved = "camera"
        elif self.holding == "divider":
            self.divider, moved = min(max(x / size[0], 0), 1), "divider"
        elif self.holding and (right or down):
            if self.holding == "pan":
                navigator.pan(right, down, size)
            else:
                navigator.orbit(right, down)
            moved = "camera"
        if kind == "pointer_up":
            self.holding = None

        if self.holding == "divider" or (on_divider and not self.holding):
            self.cursor = "ew-resize"
        elif navigator.can_move:
            self.cursor = "grabbing" if self.holding else "grab"
        else:
            self.cursor = "default"
        return moved
