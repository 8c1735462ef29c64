"""A car at speed through shafts of light: the scene for measuring the cost of pixels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pygfx as gfx

from .._errors import check_number
from .._scene.options import Fog
from .._scene.scene import Scene
from .._scene.views import looking
from ._drive_car import build_car
from ._drive_dashboard import build_dashboard
from ._drive_road import LAP, PERIOD, TOWARD_SUN, along_after, frame_at, ground
from ._drive_scenery import STRETCH, build_stretches
from ._drive_textures import sky
from ._sun import shadow_follower

_MAX_SPEED = 200.0
_START = 42.0  # among the first arches
_LANE = 1.9
_FOG_DISTANCE = 120.0
_SHADOW_SIZE = 2048
_SHADOW_SPAN = np.array([150.0, 80.0])
_CHASE = looking((0, 1.9, 6.9), (0, -0.02, -1))  # the camera, as the car sees it


def drive(steps: int = 64, *, speed: float = 45.0) -> Scene:
    """A car on an endless forest road, driving toward a low sun, seen by a chase camera.

    `steps` is the fog's number of samples on each ray, and `speed` is in metres a second.
    The car is the group named "car". A speedometer and a minimap are the overlay.
    """
    fog = Fog(0.008, steps, "#ead6bc", anisotropy=0.58, distance=_FOG_DISTANCE)
    speed = check_number("speed", speed, 0, _MAX_SPEED)
    root, camera, place = _build(np.random.default_rng(4))
    overlay, show = build_dashboard(speed)

    def animate(time: float) -> None:
        along = along_after(_START + speed * time)
        place(along)
        show(along)

    animate(0.0)
    scene = Scene(
        root,
        camera,
        animate=animate,
        fog=fog,
        bloom=0.45,
        motion_blur=0.5,
        overlay=overlay,
        shadow_size=_SHADOW_SIZE,
    )
    scene.name = "drive"
    if speed:
        scene.duration = LAP / speed
    return scene


def _build(rng: np.random.Generator) -> tuple[Any, Any, Callable[[float], None]]:
    """A root, a camera, and the function that poses them for a place along the road."""
    stretches, heavens = build_stretches(rng), sky(rng)
    car, (sun, aim_sun) = build_car(heavens), _sun()
    camera = gfx.PerspectiveCamera(68, 16 / 9, depth_range=(0.5, 2 * PERIOD))
    camera.show_pos((0, 0, -_CHASE[2, 3]))  # so that it is the car that a viewport orbits
    root = gfx.Scene()
    root.add(gfx.Background(None, gfx.BackgroundSkyboxMaterial(map=heavens)))
    root.add(gfx.AmbientLight("#a0bef0", 1.4), sun, car, *stretches)
    ends = STRETCH * np.arange(1, len(stretches) + 1)

    def place(along: float) -> None:
        car.local.matrix = frame_at(along, _LANE)
        # The camera swings into a bend a little after the car, which so shows its flank.
        chase = frame_at(along - 5, _LANE)
        chase[:3, 3] = car.local.position
        camera.local.matrix = chase @ _CHASE
        aim_sun(ground(along + 0.42 * _FOG_DISTANCE) + np.array([0, 14, 0]))
        # A stretch that has been left behind goes to the far end, where trees hide its arrival.
        laps = np.ceil((along - STRETCH / 2 - ends) / PERIOD)
        for stretch, z in zip(stretches, -PERIOD * laps, strict=True):
            if stretch.local.z != z:
                stretch.local.z = z

    return root, camera, place


def _sun() -> tuple[Any, Callable[[Any], None]]:
    """A light, and the function that centres its shadow map on a point."""
    sun = gfx.DirectionalLight("#ffcf94", 9.0, cast_shadow=True, target=gfx.WorldObject())
    sun.shadow.bias = 0.0004
    return sun, shadow_follower(sun, TOWARD_SUN, _SHADOW_SPAN, _SHADOW_SIZE, (250, 150))
