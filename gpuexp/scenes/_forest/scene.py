"""A walk through a wood that hides most of itself: the scene for measuring culling and detail."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pygfx as gfx

from ..._engine.scene.instances import Instances
from ..._engine.scene.options import Fog
from ..._engine.scene.scene import Scene
from ..._engine.scene.views import looking
from ..._errors import check_count
from .._shapes import Floats, mix, smoothstep, unit
from .._sun import shadow_follower
from .land import Land
from .materials import TOWARD_SUN, make_materials, sky, skylight
from .planting import MODELS, plant, wood_radius
from .shapes import UP

_MAX_INSTANCES = 4_000_000
_SPEED, _EYE_HEIGHT = 2.0, 1.7
_START = 0.72  # radians round the loop: where the sun is ahead, through the trees
_SHADOW_SIZE = 2048
_SHADOW_SPAN = np.array([72.0, 48.0])


def forest(instances: int = 1_000_000, *, seed: int = 0) -> Scene:
    """Make a walk through a wood whose hills hide most of it, for measuring triangles.

    Past some thousands of instances, draw it with `Culling`.

    Args:
        instances: The exact number of trees, plants and stones, up to 4,000,000. More of them make
            the wood wider, but no denser.
        seed: Chooses the land, the plants and their places.

    Example:
        gx.render(gx.scenes.forest(), [gx.Batching(), gx.Culling(), gx.Lod()])
    """
    instances = check_count("instances", instances, 1, _MAX_INSTANCES)
    seed = check_count("seed", seed)

    def stream(name: str) -> np.random.Generator:
        """One for each part, so that a part does not change with the number of objects."""
        return np.random.default_rng([seed, *name.encode()])

    land, materials = (
        Land(stream("land"), wood_radius(instances)),
        make_materials(stream("materials")),
    )
    sun, aim_sun = _sun()
    root = gfx.Scene()
    root.environment = skylight()
    root.add(gfx.Background(None, gfx.BackgroundSkyboxMaterial(map=sky(stream("sky")))), sun)
    root.add(gfx.Mesh(land.path(), materials["path"], name="path", receive_shadow=True))
    root.add(gfx.Mesh(land.floor(), materials["floor"], name="ground", receive_shadow=True))
    for kind, matrices in plant(stream("places"), land, instances):
        model, material = MODELS[kind.name](stream(kind.name)), materials[kind.material]
        shadows = {"cast_shadow": kind.casts_shadow, "receive_shadow": True}
        root.add(Instances(model, material, matrices, name=kind.name, **shadows))

    camera = gfx.PerspectiveCamera(62, 16 / 9, depth_range=(0.2, 3 * land.reach))
    camera.show_pos((0, 0, -10))  # how far ahead the point is that a viewport orbits
    camera.local.state_basis = "matrix"  # or pygfx would split each one, and join it again
    lap = math.tau * land.loop_radius / _SPEED

    def animate(time: float) -> None:
        eye, gaze = _walker(land, _START + math.tau * (time / lap % 1))
        camera.local.matrix = looking(eye, gaze)
        aim_sun(eye + 23 * gaze * (1, 0, 1) + 5 * UP)

    animate(0.0)
    haze = Fog(0.005, 24, "#f4ead4", anisotropy=0.5, distance=110)
    scene = Scene(root, camera, animate=animate, fog=haze, shadow_size=_SHADOW_SIZE)
    scene.name = "forest"
    scene.duration = lap
    return scene


def _walker(land: Land, angle: float) -> tuple[Floats, Floats]:
    """The eye, and where it looks: along the path, or in at a wood that ends near the path."""
    here, ahead = land.ground(0.0, angle + np.array([0, 0.2]))
    inward = 0.6 * smoothstep(24, 2, land.edge) + 0.3 * smoothstep(2, -10, land.edge)
    heading = unit(mix(unit(ahead - here), unit(-here), inward) * (1, 0, 1))
    return here + _EYE_HEIGHT * UP, unit(heading + (0.1 + 0.16 * inward) * UP)


def _sun() -> tuple[Any, Callable[[Floats], None]]:
    sun = gfx.DirectionalLight("#ffd8a0", 9.0, cast_shadow=True, target=gfx.WorldObject())
    sun.shadow.cull_mode, sun.shadow.bias = "none", 0.001  # Leaves and boughs are single sheets.
    return sun, shadow_follower(sun, TOWARD_SUN, _SHADOW_SPAN, _SHADOW_SIZE, (42, 50))
