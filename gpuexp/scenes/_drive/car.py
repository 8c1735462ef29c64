"""A sports car, in metres, standing on y = 0 and pointing along -z. Its detail is at the back."""

from collections import defaultdict
from typing import Any

import numpy as np
import pygfx as gfx

from .._shapes import Floats, MeshBuilder, at_height, rectangle
from .._textures import linear, texture_map
from .textures import soft_patch

# Cross-sections from nose to tail: z, half the width, the bottom and the top.
_BODY = [
    (-2.25, 0.55, 0.24, 0.42),
    (-2.0, 0.84, 0.17, 0.6),
    (-1.3, 0.95, 0.16, 0.8),
    (-0.1, 0.9, 0.16, 0.84),
    (1.3, 1.0, 0.2, 0.93),
    (1.9, 0.96, 0.28, 0.92),
    (2.1, 0.9, 0.33, 0.91),
    (2.16, 0.84, 0.38, 0.87),
]
_CABIN = [
    (-1.15, 0.66, 0.6, 0.76),
    (-0.35, 0.74, 0.4, 1.2),
    (0.1, 0.74, 0.4, 1.26),
    (0.55, 0.72, 0.4, 1.22),
    (1.7, 0.56, 0.7, 0.92),
]
_TAIL = _BODY[-1][0]
_BLUE, _WHITE, _BLACK = linear("#10a0e8"), linear("#f4f4f0"), linear("#17181b")


def build_car(sky: Any) -> Any:
    shapes: dict[str, MeshBuilder] = defaultdict(MeshBuilder)
    _body(shapes)
    _tail(shapes)
    for side in -1, 1:
        for z in -1.35, 1.38:
            _wheel(shapes["trim"], side, z)
        _box(shapes["paint"], (side * 0.95, 0.93, -0.55), (0.2, 0.1, 0.1), _BLUE)
    materials = {
        "paint": _glossy(sky, roughness=0.28, metalness=0.35),
        "glass": _glossy(sky, roughness=0.12, metalness=0.6),
        "trim": gfx.MeshPhysicalMaterial(roughness=0.6, specular_intensity=0.05),
        "lights": gfx.MeshStandardMaterial(color="#200", emissive="#ff2410", emissive_intensity=3),
    }
    car = gfx.Group(name="car")
    for name, shape in shapes.items():
        materials[name].name = name
        car.add(gfx.Mesh(shape.geometry(), materials[name], name=name, cast_shadow=True))
        car.children[-1].receive_shadow = name != "lights"
    return car.add(_contact_shadow())


def _glossy(sky: Any, **surface: float) -> Any:
    material = gfx.MeshStandardMaterial(alpha_mode="solid", **surface)
    material.env_map = sky
    return material


def _hull(
    sections: list[tuple[float, float, float, float]], z: Floats, x: Floats, boxy: float
) -> Floats:
    """A ring for each `z`, through the shares `x` of the width: over the top, and back below."""
    from scipy.interpolate import PchipInterpolator  # slow to import

    table = np.array(sections)
    width, bottom, top = PchipInterpolator(table[:, 0], table[:, 1:])(z).T[..., None]
    rise = (1 - abs(x) ** boxy) ** (1 / boxy)
    across, up = np.r_[x, x[-2::-1]], np.r_[rise, -rise[-2::-1]]
    y = (top + bottom + up * (top - bottom)) / 2
    return np.dstack(np.broadcast_arrays(across * width, y, z[:, None]))


def _body(shapes: dict[str, MeshBuilder]) -> None:
    # Close pairs of columns give the stripes sharp edges.
    half = np.array([0.04, 0.045, 0.2, 0.205, 0.45, 0.65, 0.8, 0.9, 0.96, 0.99, 1])
    x = np.r_[half[::-1], -half]
    stripe = abs(abs(np.r_[x, x[-2::-1]]) - 0.1225) < 0.08
    livery = np.where(stripe[:, None], _WHITE, _BLUE)
    body = _hull(_BODY, np.r_[np.linspace(-2.25, 1.9, 14), 2.02, 2.1, 2.14, _TAIL], x, 4.0)
    shapes["paint"].surface(body[:, ::-1][::-1], color=livery[::-1])
    shapes["paint"].face(body[-1, :-1], color=_BLUE).face(body[0, :0:-1], color=_BLACK)

    cabin = _hull(_CABIN, np.linspace(-1.15, 1.7, 20), x, 3.0)[::-1, len(x) - 1 :: -1]
    shapes["glass"].surface(cabin, color=linear("#2c3644"))
    lifted, colors = cabin + np.array([0, 0.012, 0]), livery[: len(x)]
    shapes["paint"].surface(lifted[7:15, 4:-4], color=colors[4:-4])
    for pillar in slice(3, 6), slice(-6, -3):
        shapes["paint"].surface(lifted[:8, pillar], color=_BLUE)


def _tail(shapes: dict[str, MeshBuilder]) -> None:
    trim, lights = shapes["trim"], shapes["lights"]
    _box(trim, (0, 0.735, _TAIL), (1.56, 0.15, 0.02), _BLACK)
    _box(lights, (0, 0.775, _TAIL), (1.5, 0.022, 0.05))
    _box(trim, (0, 0.36, _TAIL - 0.14), (1.44, 0.24, 0.34), _BLACK)
    _box(trim, (0, 0.575, _TAIL), (0.42, 0.11, 0.03), linear("#e8e2c8"))
    _box(trim, (0, 1.13, 2.0), (1.8, 0.03, 0.32), _BLACK)
    for side in -1, 1:
        _box(lights, (side * 0.58, 0.715, _TAIL), (0.34, 0.04, 0.05))
        _box(trim, (side * 0.48, 1.01, 1.96), (0.03, 0.24, 0.16), _BLACK)
        _box(shapes["paint"], (side * 0.9, 1.13, 2.0), (0.025, 0.13, 0.38), _BLUE)
        for x in 0.08, 0.26:
            _box(trim, (side * x, 0.27, _TAIL), (0.02, 0.16, 0.16), linear("#3c3e44"))
        for x in 0.46, 0.6:
            pipe = _turned([(0.06, 0), (0.06, 0.08), (0.045, 0.08), (0.045, 0.04)])
            shapes["glass"].surface(pipe + np.array([side * x, 0.38, _TAIL]))


def _turned(profile: list[tuple[float, float]]) -> Floats:
    """A surface of revolution about z, from pairs of radius and z."""
    radius, z = np.array(profile).T[..., None]
    angles = np.linspace(0, 2 * np.pi, 21)
    return np.dstack(np.broadcast_arrays(radius * np.cos(angles), radius * np.sin(angles), z))


def _wheel(shape: MeshBuilder, side: int, z: float) -> None:
    """It has no spokes, as at speed, and so need not turn."""
    profile = [(0, -0.17), (0.31, -0.17), (0.35, -0.13), (0.35, 0.13), (0.31, 0.17), (0.25, 0.17)]
    wheel = _turned([*profile, (0.24, 0.16), (0, 0.13)])[..., ::-1] * (side, 1, -side)
    colors = np.array([_BLACK] * len(profile) + [linear("#b89850")] * 2)[:, None]
    shape.surface(wheel + np.array([side * 0.85, 0.35, z]), color=colors)


def _box(shape: MeshBuilder, centre: Any, size: Any, color: Floats | float = 1.0) -> None:
    low, high = (at_height(rectangle(size[0], size[2]), y * size[1]) + centre for y in (-0.5, 0.5))
    shape.sides(low, high, color=color).face(high, color=color).face(low[::-1], color=color)


def _contact_shadow() -> Any:
    """The shade under the car, which a low sun's shadow map cannot give."""
    patch = MeshBuilder().face(at_height(rectangle(2.9, 5.6), 0.04), rectangle(1, 1, 0.5, 0.5))
    material = gfx.MeshBasicMaterial(map=texture_map(soft_patch()), alpha_mode="blend")
    return gfx.Mesh(patch.geometry(), material, name="shade")
