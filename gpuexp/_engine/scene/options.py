"""A scene's optional effects."""

from dataclasses import dataclass
from typing import Any

import pygfx as gfx

from ..._errors import ArgumentError, check_choice, check_count, check_number
from ..shaderlib.layouts import MAX_CASCADES
from .panorama import Panorama, read_panorama

Vector = tuple[float, float, float]

MAX_FOG_STEPS = 4096
TONE_MAPPINGS = (None, "neutral", "agx")


@dataclass(frozen=True)
class Fog:
    """Even fog, lit by marching each pixel's ray through the shadow maps.

    It adds the pass "volumetrics", and ends at the nearest opaque surface.

    Args:
        density: The extinction for each unit of length.
        steps: The samples on each ray, up to 4,096. The cost grows with it.
        color: The tint of the scattered light.
        anisotropy: From -0.99, which scatters light back, to 0.99, which scatters it forward.
        distance: The length of the longest ray.

    Example:
        gx.Scene(root, camera, fog=gx.Fog(0.02, steps=128))
    """

    density: float = 0.02
    steps: int = 64
    color: Any = "#fff"
    anisotropy: float = 0.6
    distance: float = 200.0

    def __post_init__(self) -> None:
        check_number("density", self.density, 0)
        check_count("steps", self.steps, 1, MAX_FOG_STEPS)
        check_number("anisotropy", self.anisotropy, -0.99, 0.99)
        check_number("distance", self.distance, 0)
        try:
            gfx.Color(self.color)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"color must be a pygfx colour; got {self.color!r}") from error
        if not isinstance(self.color, str):  # frames compare their fog, which an array would refuse
            object.__setattr__(self, "color", tuple(map(float, gfx.Color(self.color).rgba)))


@dataclass(frozen=True)
class Effects:
    fog: Fog | None
    bloom: float
    motion_blur: float
    probe: Vector | None
    mirror: Any  # the object that the probe is for, and does not see
    shadow_size: int
    cascades: int
    shadow_distance: float | None
    environment: Panorama | None
    tone_mapping: str | None
    exposure: float

    def given(self) -> list[str]:
        """The names of those that are on."""
        unset = {"shadow_size": self.shadow_size, "cascades": 1, "exposure": 1}
        return [name for name, value in vars(self).items() if value and value != unset.get(name)]


def check_effects(scene: Any, panorama: Panorama | None = None) -> Effects:
    """From the attributes of a `Scene`, and its `panorama` if that has been read already."""
    fog, probe = scene.fog, scene.probe
    if isinstance(fog, bool):
        fog = Fog() if fog else None
    elif not isinstance(fog, Fog | None):
        fog = Fog(check_number("fog, if it is not a gpuexp.Fog,", fog, 0))
    mirror = probe if isinstance(probe, gfx.WorldObject) else None
    if mirror is not None:
        probe = mirror.world.position
    if probe is not None:
        if not hasattr(probe, "__len__") or len(probe) != 3:
            raise ArgumentError(
                f"probe must be a position (x, y, z) or a pygfx object; got {probe!r}"
            )
        x, y, z = (check_number("each coordinate of probe", each) for each in probe)
        probe = x, y, z
    cascades, distance = check_count("cascades", scene.cascades, 1, MAX_CASCADES), None
    if scene.shadow_distance is not None:
        distance = check_number("shadow_distance", scene.shadow_distance, 1e-9, 1e12)
        if cascades == 1:
            raise ArgumentError(
                "shadow_distance is for cascades of 2 or more; with one map, the light's "
                "shadow.camera says how far shadows reach"
            )
    tone_mapping = check_choice("tone_mapping", scene.tone_mapping, TONE_MAPPINGS)
    exposure = check_number("exposure", scene.exposure, 1e-12, 1e12)
    return Effects(
        fog,
        check_number("bloom", scene.bloom or 0, 0),
        check_number("motion_blur", scene.motion_blur or 0, 0),
        probe,
        mirror,
        check_count("shadow_size", scene.shadow_size, 16, 8192),
        cascades,
        distance,
        None if scene.environment is None else panorama or read_panorama(scene.environment),
        tone_mapping,
        exposure,
    )
