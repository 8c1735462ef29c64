"""pygfx lights into feeds: the lights themselves, and a view for each shadow map."""

from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from .._errors import ArgumentError, LimitError
from .._pixels.color import to_linear
from .._shaders.layouts import LIGHT, LightKind
from ..graph._feed import LIGHTS, SHADOW_MATRICES, Feed, shadow_view
from ..graph._raster_state import Cull
from .transforms import Transforms
from .views import CUBE_FACES, Matrix, Viewpoint, looking, square_perspective, view_feed

MAX_SHADOW_MAPS = 256

_KINDS = {
    gfx.DirectionalLight: LightKind.DIRECTIONAL,
    gfx.PointLight: LightKind.POINT,
    gfx.SpotLight: LightKind.SPOT,
}


def aim_of(light: Any) -> Any:
    """The node that a light points at. One that a camera carries points where the camera does."""
    return light.parent if isinstance(light.parent, gfx.Camera) else getattr(light, "target", light)


def ambient_light(lights: list[Any]) -> NDArray[np.float32]:
    colors = [_color(light) for light in lights if isinstance(light, gfx.AmbientLight)]
    return sum(colors, np.zeros(3, np.float32))


def _color(light: Any) -> NDArray[np.float32]:
    return np.nan_to_num(to_linear(light.color.rgb) * np.float32(light.intensity))


class Lights:
    def __init__(self, lights: list[Any], transforms: Transforms, shadow_size: int) -> None:
        found = [
            (light, kind)
            for light in lights
            for light_class, kind in _KINDS.items()
            if isinstance(light, light_class)
        ]
        self.count = len(found)
        self.sun_only = [kind for _, kind in found] == [LightKind.DIRECTIONAL]
        self._transforms, self._shadow_size = transforms, shadow_size
        self._nodes = np.array(
            [(transforms.index(light), transforms.index(aim_of(light))) for light, _ in found],
            np.intp,
        ).reshape(-1, 2)
        self._carried = np.array([isinstance(aim_of(each), gfx.Camera) for each, _ in found], bool)
        self._records = np.zeros(max(self.count, 1), LIGHT.dtype)
        self._shadows: list[tuple[int, Matrix, Any]] = []  # light, projection, cube face
        culls: list[Cull] = []
        for index, (light, kind) in enumerate(found):
            self._records[index] = _record(light, kind, len(culls) if light.cast_shadow else -1)
            if light.cast_shadow:
                faces = CUBE_FACES if kind is LightKind.POINT else (None,)
                self._shadows += [(index, _shadow_projection(light, kind), face) for face in faces]
                culls += [Cull(light.shadow.cull_mode)] * len(faces)
        if len(culls) > MAX_SHADOW_MAPS:
            raise LimitError(
                f"the lights need {len(culls)} shadow maps, six for each point light; "
                f"the limit is {MAX_SHADOW_MAPS}"
            )
        self.shadow_culls = tuple(culls)
        self.feeds = {
            LIGHTS: Feed(self._records.copy()),
            SHADOW_MATRICES: Feed(np.zeros((max(len(culls), 1), 4, 4), np.float32)),
        } | {shadow_view(layer): view_feed() for layer in range(len(culls))}
        self.follow(np.ones(len(transforms.matrices), bool))

    def follow(self, moved: NDArray[np.bool_]) -> None:
        changed = moved[self._nodes[:, 0]] | moved[self._nodes[:, 1]]
        if not changed.any():
            return
        positions, aims = np.moveaxis(self._transforms.matrices[self._nodes], 1, 0)
        positions = positions[:, :3, 3]
        directions = aims[:, :3, 3] - aims[:, :3, 2] * self._carried[:, None] - positions
        directions[~directions.any(axis=1)] = 0, 0, -1
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        self._records["position"], self._records["direction"] = positions, directions
        self.feeds[LIGHTS].assign(self._records.tobytes())
        for layer, (light, projection, face) in enumerate(self._shadows):
            if changed[light]:
                view = Viewpoint(
                    looking(positions[light], *face or [directions[light]]), projection
                )
                feed = self.feeds[shadow_view(layer)]
                feed.assign(view.pack((self._shadow_size, self._shadow_size)))
                self.feeds[SHADOW_MATRICES].write(
                    slice(layer, layer + 1), feed.array["clip_from_world"]
                )


def _record(light: Any, kind: LightKind, shadow_layer: int) -> Any:
    record = np.zeros((), LIGHT.dtype)
    record["kind"], record["color"] = kind, _color(light)
    record["shadow_layer"], record["shadow_bias"] = shadow_layer, light.shadow.bias
    if kind is not LightKind.DIRECTIONAL:
        record["reach"], record["decay"] = light.distance, light.decay
    if kind is LightKind.SPOT:
        record["cone"] = np.cos([light.angle, light.angle * (1 - light.penumbra)])
    return record


def _shadow_projection(light: Any, kind: LightKind) -> Matrix:
    """The planes are those that pygfx would use, so that a bias means the same."""
    camera = light.shadow.camera
    if kind is LightKind.DIRECTIONAL:
        projection = np.array(camera.projection_matrix, float)
    else:
        far = light.distance * 10 or camera.far
        near = far / 1e6 if light.distance or kind is LightKind.SPOT else camera.near
        half_angle = light.angle if kind is LightKind.SPOT else np.pi / 4
        projection = square_perspective(half_angle, near, far)
    if not abs(Viewpoint(np.eye(4), projection).handedness) > 0:
        raise ArgumentError("a light's shadow camera has a projection that is NaN or flat")
    return projection
