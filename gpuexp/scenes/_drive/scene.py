"""A car at speed through shafts of light: the scene for measuring the cost of pixels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pygfx as gfx

from ..._engine.scene.options import Fog
from ..._engine.scene.scene import Scene
from ..._errors import check_number
from .._shapes import Floats
from .._sun import shadow_follower
from .car import build_car
from .dashboard import build_dashboard
from .road import LAP, PERIOD, TOWARD_SUN, along_after, ground
from .scenery import STRETCH, build_stretches
from .textures import sky

_MAX_SPEED = 200.0
_START = 42.0  # among the first arches
_LANE = 1.9
_FOG_DISTANCE = 120.0
_SHADOW_SIZE = 2048
_SHADOW_SPAN = np.array([150.0, 80.0])
_CHASE_DISTANCE, _CHASE_HEIGHT, _CHASE_PITCH = 6.9, 1.9, -math.atan(0.02)
# From the car: its tail, middle and nose, the same ends 5 m back, and the middle of the shadow map.
_ALONG = np.array([-1.5, 0, 1.5, -6.5, -3.5, 0.42 * _FOG_DISTANCE])
_ACROSS = np.array([_LANE] * 5 + [0])


def drive(steps: int = 64, *, speed: float = 45.0) -> Scene:
    """Make a car on a foggy forest road with a chase camera, for measuring pixels.

    It has light shafts, glow, motion blur and an overlay. The car is the group named "car".

    Args:
        steps: The fog's number of samples on each ray.
        speed: The car's speed, in metres a second.

    Example:
        gx.compare(gx.scenes.drive(256), {"full": [], "coarse": [gx.ShadingRate()]})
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
    camera.show_pos((0, 0, -_CHASE_DISTANCE))  # so that it is the car that a viewport orbits
    # Stored runs have this zoom of 0.02%, and `gpuexp diff` would report its loss.
    zoom = 1 / math.cos(_CHASE_PITCH)
    camera.local.scale = 1, zoom, zoom
    root = gfx.Scene()
    root.add(gfx.Background(None, gfx.BackgroundSkyboxMaterial(map=heavens)))
    root.add(gfx.AmbientLight("#a0bef0", 1.4), sun, car, *stretches)
    ends = STRETCH * np.arange(1, len(stretches) + 1)

    def place(along: float) -> None:
        tail, here, nose, behind, before, lit = ground(along + _ALONG, _ACROSS)
        car.local.position, car.local.rotation = here, _turned(*_heading(tail - nose))
        # The camera swings into a bend a little after the car, which so shows its flank.
        yaw, pitch = _heading(behind - before)
        reach = _CHASE_DISTANCE * math.cos(pitch) + _CHASE_HEIGHT * math.sin(pitch)
        rise = _CHASE_HEIGHT * math.cos(pitch) - _CHASE_DISTANCE * math.sin(pitch)
        camera.local.position = here + np.array(
            [reach * math.sin(yaw), rise, reach * math.cos(yaw)]
        )
        camera.local.rotation = _turned(yaw, pitch + _CHASE_PITCH)
        aim_sun(lit + np.array([0, 14, 0]))
        # A stretch that has been left behind goes to the far end, where trees hide its arrival.
        laps = np.ceil((along - STRETCH / 2 - ends) / PERIOD)
        for stretch, z in zip(stretches, (-PERIOD * laps).tolist(), strict=True):
            if stretch.local.z != z:
                stretch.local.z = z

    return root, camera, place


def _heading(backward: Floats) -> tuple[float, float]:
    """The yaw and pitch that turn +z that way."""
    x, y, z = backward.tolist()
    return math.atan2(x, z), -math.atan2(y, math.hypot(x, z))


def _turned(yaw: float, pitch: float) -> tuple[float, float, float, float]:
    """As a quaternion: pygfx takes many times as long to split a matrix."""
    sy, cy, sp, cp = (f(angle / 2) for angle in (yaw, pitch) for f in (math.sin, math.cos))
    return cy * sp, sy * cp, -sy * sp, cy * cp


def _sun() -> tuple[Any, Callable[[Any], None]]:
    """A light, and the function that centres its shadow map on a point."""
    sun = gfx.DirectionalLight("#ffcf94", 9.0, cast_shadow=True, target=gfx.WorldObject())
    sun.shadow.bias = 0.0004
    return sun, shadow_follower(sun, TOWARD_SUN, _SHADOW_SPAN, _SHADOW_SIZE, (250, 150))
