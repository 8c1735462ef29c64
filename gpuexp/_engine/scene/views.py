"""Cameras into View uniforms."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import ArrayLike, NDArray

from ..._errors import ArgumentError
from ..ir.dynamic_buffers import DynamicBuffer
from ..ir.resources import Size
from ..shaderlib.layouts import VIEW
from .transforms import determinant

Matrix = NDArray[np.float64]
Point = NDArray[np.float64]

# The origin of drawing moves in steps of at least so many units, or so many times the distance of
# the near plane. Rounding then stays well under a pixel, and few frames upload every transform.
_MIN_STEP, _STEP_IN_NEAR_PLANES = 256, 4096
_STEPS_AT_ZERO = 8  # within so many steps of the world's origin, that one is used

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

    @property
    def _lens(self) -> tuple[Matrix, Matrix]:
        return _reversed_and_inverse(np.asarray(self.projection, float).tobytes())

    def clip_from_world(self) -> Matrix:
        return np.asarray(self._lens[0] @ np.linalg.inv(self.world_from_view))

    def relative_to(self, origin: Point) -> "Viewpoint":
        placed = self.world_from_view.copy()
        placed[:3, 3] -= origin
        return Viewpoint(placed, self.projection)

    def drawing_origin(self) -> Point:
        """A point near the eye to draw relative to. It depends on this view alone."""
        (_, height, _, _), (_, _, scale, shift), (_, _, w, _) = self.projection[1:].tolist()
        # An orthographic view has pixels as large as a near plane at a share of its height would.
        near = abs(shift / scale) if w and scale else abs(2 / height) / 16
        zoom = math.hypot(*self.world_from_view[:3, 1 + bool(w)].tolist())
        return origin_near(self.world_from_view[:3, 3], near * zoom * _STEP_IN_NEAR_PLANES)

    def pack(
        self,
        size: Size,
        origin: Point,
        previous: "Viewpoint | None" = None,
        ratio: float = 1,
        exposure: float = 1,
    ) -> bytes:
        is_far, view_from_clip = any(origin.tolist()), self._lens[1]

        def matrices(view: Viewpoint) -> tuple[Matrix, Matrix]:
            world = view.clip_from_world().T
            return world, view.relative_to(origin).clip_from_world().T if is_far else world

        now = matrices(self)
        before = matrices(previous) if previous else now
        return VIEW.pack(
            clip_from_world=now[0],
            clip_from_relative=now[1],
            previous_clip_from_world=before[0],
            previous_clip_from_relative=before[1],
            origin=origin,
            relative_eye=self.world_from_view[:3, 3] - origin,
            exposure=exposure,
            view_from_clip=view_from_clip.T,
            world_from_view=self.world_from_view.T,
            size=size,
            logical_height=size[1] / ratio,
            orthographic=self.projection[3, 2] == 0,
        )

    @cached_property
    def handedness(self) -> float:
        """Negative for a mirrored camera, and 0 or NaN for one that cannot be used."""
        *rows, last = self.world_from_view.tolist()
        if not math.isfinite(self._lens[1][0, 0] + sum(map(sum, (*rows, last)))):
            return np.nan
        is_affine = last == [0, 0, 0, 1]
        linear = (each[:3] for each in rows)
        return float(determinant(linear) if is_affine else np.linalg.det(self.world_from_view))


@lru_cache(256)
def _reversed_and_inverse(projection: bytes) -> tuple[Matrix, Matrix]:
    """A projection with reversed depth, and the inverse of that, or NaNs. Few ever change."""
    matrix = np.frombuffer(projection).reshape(4, 4)
    if not (np.isfinite(matrix).all() and np.linalg.det(matrix)):
        return matrix, np.full((4, 4), np.nan)
    return _REVERSE_DEPTH @ matrix, np.linalg.inv(_REVERSE_DEPTH @ matrix)


def origin_near(point: Point, step: float = 0) -> Point:
    """The nearest point of a grid, which 32-bit floats hold exactly; or zero, if that is near."""
    farthest = max(map(abs, point.tolist()))
    step = 2.0 ** math.ceil(math.log2(max(step, _MIN_STEP, farthest / 2**23)))
    return np.round(point / step) * step + 0.0 if farthest > _STEPS_AT_ZERO * step else np.zeros(3)


def view_buffer() -> DynamicBuffer:
    return DynamicBuffer(np.zeros(1, VIEW.dtype))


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
    # In Python's numbers: NumPy takes several times as long for vectors of three.
    place, ahead, above = (np.asarray(each, float).tolist() for each in (position, direction, up))
    back = [-each for each in ahead]
    right = _cross(above, back)
    length = math.hypot(*right)
    right = [each / length for each in right] if length > 1e-6 else [1.0, 0.0, 0.0]
    return np.array([*zip(right, _cross(back, right), back, place, strict=True), (0, 0, 0, 1)])


def _cross(first: list[float], second: list[float]) -> list[float]:
    (a, b, c), (x, y, z) = first, second
    return [b * z - c * y, c * x - a * z, a * y - b * x]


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
