"""Cameras into View uniforms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import ArrayLike, NDArray

from .._errors import ArgumentError
from .._shaders.layouts import VIEW
from ..graph._feed import Feed
from ..graph._resources import Size

Matrix = NDArray[np.float64]

# z becomes w - z, so that depth runs from 1 at the near plane to 0 at the far one.
_REVERSE_DEPTH = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 1], [0, 0, 0, 1]], float)

# The direction and the up vector of a cube's faces, in layer order.
CUBE_FACES = (
    ((1, 0, 0), (0, 1, 0)),
    ((-1, 0, 0), (0, 1, 0)),
    ((0, 1, 0), (0, 0, -1)),
    ((0, -1, 0), (0, 0, 1)),
    ((0, 0, 1), (0, 1, 0)),
    ((0, 0, -1), (0, 1, 0)),
)


@dataclass(frozen=True)
class Viewpoint:
    world_from_view: Matrix
    projection: Matrix  # with depth from 0 to 1, as pygfx has it

    def clip_from_world(self) -> Matrix:
        return np.asarray(_REVERSE_DEPTH @ self.projection @ np.linalg.inv(self.world_from_view))

    def pack(self, size: Size, previous: "Viewpoint | None" = None, ratio: float = 1) -> bytes:
        clip_from_world = self.clip_from_world()
        return VIEW.pack(
            clip_from_world=clip_from_world.T,
            previous_clip_from_world=(
                previous.clip_from_world() if previous else clip_from_world
            ).T,
            view_from_clip=np.linalg.inv(_REVERSE_DEPTH @ self.projection).T,
            world_from_view=self.world_from_view.T,
            size=size,
            logical_height=size[1] / ratio,
            orthographic=self.projection[3, 2] == 0,
        )

    @cached_property
    def handedness(self) -> float:
        """Negative for a mirrored camera, and 0 or NaN for one that cannot be used."""
        matrices = np.array([self.world_from_view, self.projection])
        if not np.isfinite(matrices).all():
            return np.nan
        world, projection = np.linalg.det(matrices)
        return float(world) if projection else 0.0


def view_feed() -> Feed:
    return Feed(np.zeros(1, VIEW.dtype))


def camera_view(camera: Any, logical_size: tuple[float, float]) -> Viewpoint:
    if not isinstance(camera, gfx.Camera):
        raise ArgumentError(
            f"scene.camera must be a pygfx camera; got {camera!r}. With None, scene.update() "
            "makes one that frames the scene"
        )
    camera.set_view_size(*logical_size)
    try:
        with np.errstate(all="ignore"):
            view = Viewpoint(
                np.array(camera.world.matrix), np.array(camera.projection_matrix, float)
            )
    except ZeroDivisionError:
        view = Viewpoint(np.eye(4), np.zeros((4, 4)))
    if not abs(view.handedness) > 0:
        raise ArgumentError("the camera's transform or projection is NaN, infinite or flat")
    return view


def looking(position: ArrayLike, direction: ArrayLike, up: ArrayLike = (0, 1, 0)) -> Matrix:
    back = -np.asarray(direction, float)
    right = _cross(np.asarray(up, float), back)
    right = right / length if (length := np.linalg.norm(right)) > 1e-6 else np.array([1.0, 0, 0])
    matrix = np.eye(4)
    matrix[:3] = np.array([right, _cross(back, right), back, np.asarray(position)]).T
    return matrix


def _cross(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """NumPy's takes twenty times as long for one pair."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])


def square_perspective(half_angle: float, near: float, far: float) -> Matrix:
    focal, depth = 1 / np.tan(np.clip(half_angle, 0.01, 1.55)), far / (near - far)
    return np.array(
        [[focal, 0, 0, 0], [0, focal, 0, 0], [0, 0, depth, near * depth], [0, 0, -1, 0]]
    )


def framing_camera(low: NDArray[Any], high: NDArray[Any]) -> Any:
    """A three-quarter view of a box."""
    radius = float(np.linalg.norm(high - low)) / 2
    camera = gfx.PerspectiveCamera(40)
    camera.show_object((*(low + high) / 2, radius), view_dir=(-0.55, -0.4, -1), scale=1.05)
    return camera
