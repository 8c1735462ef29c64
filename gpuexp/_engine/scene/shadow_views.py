"""A view for each shadow map."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..._errors import ArgumentError, LimitError
from ..ir.dynamic_buffers import SHADOW_MATRICES, WORLD_SHADOW_MATRICES, DynamicBuffer, shadow_view
from ..ir.raster_state import Cull
from .cascades import Cascades, cascade_view
from .options import Effects
from .views import CUBE_FACES, Matrix, Point, Viewpoint, looking, square_perspective, view_feed

MAX_SHADOW_MAPS = 256


@dataclass
class _Caster:
    """One row of the lights, and its maps."""

    row: int
    first_layer: int
    projection: Matrix
    faces: tuple[Any, ...]  # of a cube; or one None; or empty, for cascades
    bias: float
    anchor: Point  # where the light aimed when it was read
    direction: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))


class ShadowViews:
    """`casting` has each pygfx light that casts shadows, its first row, and how many it has."""

    def __init__(
        self, casting: list[tuple[Any, int, int]], lights: DynamicBuffer, effects: Effects
    ) -> None:
        self._lights, self._side = lights, effects.shadow_size
        if (maps := sum(_maps_of(each, effects) * n for each, _, n in casting)) > MAX_SHADOW_MAPS:
            cascades = f" and {effects.cascades} for each directional one" * (effects.cascades > 1)
            raise LimitError(
                f"the lights need {maps} shadow maps, six for each point light{cascades}; "
                f"the limit is {MAX_SHADOW_MAPS}"
            )
        self._casters: list[_Caster] = []
        culls: list[Cull] = []
        for light, first, count in casting:
            is_cascaded = isinstance(light, gfx.DirectionalLight) and effects.cascades > 1
            faces = CUBE_FACES if isinstance(light, gfx.PointLight) else (None,) * (not is_cascaded)
            projection, bias = _projection(light, self._side), light.shadow.bias
            anchor = np.nan_to_num(getattr(light, "target", light).world.position)
            for row in range(first, first + count):
                lights.array["shadow_layer"][row] = len(culls)
                self._casters.append(_Caster(row, len(culls), projection, faces, bias, anchor))
                culls += [Cull(light.shadow.cull_mode)] * _maps_of(light, effects)
        self.culls = tuple(culls)
        self.has_cascades = any(not each.faces for each in self._casters)
        blank = np.zeros((max(len(culls), 1), 4, 4), np.float32)
        self.feeds = {
            SHADOW_MATRICES: DynamicBuffer(blank),
            WORLD_SHADOW_MATRICES: DynamicBuffer(blank.copy()),
        }
        self.feeds |= {shadow_view(layer): view_feed() for layer in range(len(culls))}
        self._shown: dict[int, Viewpoint] = {}
        self._origin = np.zeros(3)

    def move_origin(self, origin: Point) -> None:
        self._origin, shown, self._shown = origin, self._shown, {}
        for layer, view in shown.items():
            self._show(layer, view)

    def follow(
        self, rows: NDArray[np.intp] | slice, positions: NDArray[Any], directions: NDArray[Any]
    ) -> None:
        """These rows, which ascend, have moved. They may share one direction."""
        if not self._casters:
            return
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        for caster in self._casters:
            at = int(np.searchsorted(rows, caster.row))
            if at < len(rows) and rows[at] == caster.row:
                caster.direction = directions[at % len(directions)]
                for layer, face in enumerate(caster.faces, caster.first_layer):
                    placed = looking(positions[at], *face or [caster.direction])
                    self._show(layer, Viewpoint(placed, caster.projection))

    def cover(self, cascades: Cascades, anchor: Point | None) -> None:
        """Fit each directional light's maps to the cascades.

        Texels are counted from `anchor`, or else from the light's target, so that a scene has the
        same shadows wherever it stands.
        """
        for caster in (each for each in self._casters if not each.faces):
            start = caster.anchor if anchor is None else anchor
            for layer, sphere in enumerate(cascades.spheres, caster.first_layer):
                view = cascade_view(sphere, cascades.casters, caster.direction, self._side, start)
                self._show(layer, view)
            # A bias stays the distance that it is in the light's own shadow camera.
            bias = np.float32(caster.bias * abs(view.projection[2, 2] / caster.projection[2, 2]))
            if bias != self._lights.array["shadow_bias"][caster.row]:
                self._lights.array["shadow_bias"][caster.row] = bias
                self._lights.touch(slice(caster.row, caster.row + 1))

    def _show(self, layer: int, view: Viewpoint) -> None:
        if layer not in self._shown or _content(view) != _content(self._shown[layer]):
            feed, self._shown[layer] = self.feeds[shadow_view(layer)], view
            feed.assign(view.pack((self._side, self._side), self._origin))
            row = slice(layer, layer + 1)
            self.feeds[SHADOW_MATRICES].write(row, feed.array["clip_from_relative"])
            self.feeds[WORLD_SHADOW_MATRICES].write(row, feed.array["clip_from_world"])


def _content(view: Viewpoint) -> bytes:
    return view.world_from_view.tobytes() + view.projection.tobytes()


def _maps_of(light: Any, effects: Effects) -> int:
    if isinstance(light, gfx.DirectionalLight):
        return effects.cascades
    return len(CUBE_FACES) if isinstance(light, gfx.PointLight) else 1


def _projection(light: Any, side: int) -> Matrix:
    """The planes are those that pygfx would use, so that a bias means the same."""
    camera, is_spot = light.shadow.camera, isinstance(light, gfx.SpotLight)
    if isinstance(light, gfx.DirectionalLight):
        projection = np.array(camera.projection_matrix, float)
    else:
        far = light.distance * 10 or camera.far
        near = far / 1e6 if light.distance or is_spot else camera.near
        # A cube's faces overlap, so that filtering has texels on both sides of a seam.
        half_angle = light.angle if is_spot else np.arctan(side / (side - 4))
        projection = square_perspective(half_angle, near, far)
    if not abs(Viewpoint(np.eye(4), projection).handedness) > 0:
        raise ArgumentError("a light's shadow camera has a projection that is NaN or flat")
    return projection
