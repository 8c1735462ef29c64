"""Orbit, pan and zoom with a camera of the viewport's own, from pointer and key events.

That camera is a child of the scene's. So the user's camera never moves, two viewports of one scene
leave each other alone, and an animated camera carries the view along with it.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pygfx as gfx
import pylinalg as la
from numpy.typing import NDArray

from .._engine.scene.scene import Scene
from .._engine.scene.shadertoy import Mouse, Shadertoy

Floats = NDArray[np.float64]

_RADIANS_PER_PIXEL = 0.005
_STEEPEST = math.radians(89)
_ZOOM_RANGE = 1e4  # either way from the first view


class _SeenBy(Scene):
    """The very same scene, with all of its state, but for the camera."""

    __slots__ = ("eye",)

    def __init__(self, scene: Scene) -> None:
        self.__dict__ = scene.__dict__
        self.eye: Any = None

    @property
    def camera(self) -> Any:
        return self.eye or self.__dict__["camera"]

    @camera.setter
    def camera(self, camera: Any) -> None:
        self.__dict__["camera"] = camera


class _ToySeenBy(Shadertoy):
    """The very same Shadertoy, but for its mouse once the pointer has pressed on it."""

    __slots__ = ("eye", "pointer")

    def __init__(self, toy: Shadertoy) -> None:
        self.__dict__ = toy.__dict__
        self.eye: Any = None
        self.pointer: tuple[float, ...] | None = None

    @property
    def mouse(self) -> Mouse:
        return self.pointer or self.__dict__["mouse"]

    @mouse.setter
    def mouse(self, mouse: Mouse) -> None:
        self.__dict__["mouse"] = mouse


def _seen(scene: Scene) -> _SeenBy | _ToySeenBy:
    return _ToySeenBy(scene) if isinstance(scene, Shadertoy) else _SeenBy(scene)


class Navigator:
    """`scene` is what to draw. Movements are in logical pixels, right and down."""

    def __init__(self, scene: Scene) -> None:
        self.original = scene
        self.scene = _seen(scene)
        self._first_distance = self._distance = 1.0

    @property
    def can_move(self) -> bool:
        return isinstance(self.original.camera, gfx.PerspectiveCamera)

    @property
    def mouse(self) -> tuple[float, ...] | None:
        """What the pointer has made of a Shadertoy's mouse."""
        return self.scene.pointer if isinstance(self.scene, _ToySeenBy) else None

    def press(self, kind: str, x: float, y: float) -> bool:
        """Follow the pointer as Shadertoy does, in shares from the bottom left. True if it has."""
        is_held = (last := self.mouse or (0, 0, 0, 0))[2] > 0
        if not isinstance(self.scene, _ToySeenBy) or not (is_held or kind == "pointer_down"):
            return False
        # The signs of the last two say that the button is down, and that it has just gone down.
        x, y = (round(min(max(each, 1e-4), 1), 4) for each in (x, y))
        start = (x, y) if kind == "pointer_down" else (last[2], -last[3])
        self.scene.pointer = x, y, -start[0] if kind == "pointer_up" else start[0], -start[1]
        return True

    def change_scene(self, scene: Scene) -> None:
        """The view is kept if this is the same scene made anew, as a slider does."""
        self.detach()
        eye = self.scene.eye if scene.name == self.original.name and scene.camera else None
        self.original, self.scene = scene, _seen(scene)
        if eye:
            self.scene.eye = eye
            scene.camera.add(eye)

    def reset(self) -> None:
        self.detach()
        self.scene.eye = None

    def detach(self) -> None:
        if (eye := self.scene.eye) and eye.parent:
            eye.parent.remove(eye)

    def orbit(self, right: float, down: float) -> None:
        eye = self._eye()
        pose, up = np.array(eye.world.matrix), la.vec_normalize(eye.parent.world.reference_up)
        pivot = pose[:3, 3] - pose[:3, 2] * self._distance
        height = math.asin(np.clip(la.vec_normalize(pose[:3, 2]) @ up, -1, 1))
        rise = np.clip(height + down * _RADIANS_PER_PIXEL, -_STEEPEST, _STEEPEST) - height
        turn = _about(up, -right * _RADIANS_PER_PIXEL) @ _about(pose[:3, 0], -rise)
        turn[:3, 3] = pivot - turn[:3, :3] @ pivot
        eye.local.matrix = np.linalg.inv(eye.parent.world.matrix) @ turn @ pose

    def pan(self, right: float, down: float, size: tuple[float, float]) -> None:
        """What lies at the pivot's distance stays under the pointer."""
        eye = self._eye()
        eye.set_view_size(*size)
        step = 2 * (self._distance if eye.fov else 1) / np.diag(eye.projection_matrix)[:2] / size
        self._slide(-right * step[0], down * step[1], 0)

    def zoom(self, factor: float) -> None:
        """Below 1 is closer."""
        eye = self._eye()
        if not eye.fov:
            eye.zoom = eye.parent.zoom * _within_range(eye.zoom / factor / eye.parent.zoom)
            return
        share = _within_range(self._distance * factor / self._first_distance)
        self._slide(0, 0, self._first_distance * share - self._distance)
        self._distance = self._first_distance * share
        eye.depth_range = eye.parent.near * min(share, 1), eye.parent.far * max(share, 1)

    def _slide(self, *by: float) -> None:
        local = self.scene.eye.local
        local.position = local.position + la.vec_transform_quat(by, local.rotation)

    def _eye(self) -> Any:
        camera = self.original.camera
        if not self.scene.eye or self.scene.eye.parent is not camera:
            self.reset()
            self.scene.eye = gfx.PerspectiveCamera(
                camera.fov,
                width=camera.width,
                height=camera.height,
                zoom=camera.zoom,
                maintain_aspect=camera.maintain_aspect,
                depth_range=(camera.near, camera.far),
            )
            camera.add(self.scene.eye)
            self._first_distance = self._distance = self._pivot_distance(camera)
        return self.scene.eye

    def _pivot_distance(self, camera: Any) -> float:
        """pygfx's own choice, unless the camera was never aimed and that misses the scene."""
        assert self.original._world, "a scene with a camera has a world"
        low, high = self.original._world.box()
        pose = camera.world.matrix
        scale = np.linalg.norm(pose[:3, 2])
        radius = float(np.linalg.norm(high - low) / 2 / scale) or 1.0
        middle = float((pose[:3, 3] - (low + high) / 2) @ pose[:3, 2] / scale**2)
        if not camera.fov:
            return middle
        aimed = float(camera.width + camera.height) / 4 / math.tan(math.radians(camera.fov) / 2)
        return aimed if abs(aimed - middle) <= radius else max(middle, radius / 10)


def _about(axis: Floats, angle: float) -> Floats:
    return np.array(la.mat_from_axis_angle(la.vec_normalize(axis), angle), float)


def _within_range(share: float) -> float:
    return min(max(share, 1 / _ZOOM_RANGE), _ZOOM_RANGE)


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
        self.is_click = False  # The pointer has not moved since its main button went down.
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
        """What it has moved: "camera", "mouse", "divider" or nothing."""
        kind, x, y = event["type"], event["x"], event["y"]
        right, down, self._last = x - self._last[0], y - self._last[1], (x, y)
        on_divider = split and (abs(x - self.divider * size[0]) <= _GRIP or not navigator.can_move)
        if kind == "pointer_down":
            self.is_click = event["button"] == 1
        elif right or down:
            self.is_click = False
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
        elif navigator.press(kind, x / size[0], 1 - y / size[1]):
            moved = "mouse"
        if kind == "pointer_up":
            self.holding = None

        if self.holding == "divider" or (on_divider and not self.holding):
            self.cursor = "ew-resize"
        elif navigator.can_move:
            self.cursor = "grabbing" if self.holding else "grab"
        else:
            self.cursor = "default"
        return moved
