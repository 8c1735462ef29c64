"""A city of many small meshes and materials: the scene for measuring the cost of draws."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import count, takewhile
from typing import Any

import numpy as np
import pygfx as gfx
import pylinalg as la

from ..._engine.scene.collector import collector_paused
from ..._engine.scene.lights import MAX_LIGHTS
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError, check_choice, check_count, check_number
from ..._limits import MAX_OBJECTS
from .._shapes import Floats, about_y, unit
from .._textures import linear
from .materials import BUILDINGS, ROLES, make_materials
from .models import BLOCK, WHITE, models
from .night import LAMPS_A_BLOCK, darken
from .plan import Item, Plan, plan_city

Animate = Callable[[float], None]

_ORBIT_SECONDS = 120.0
_CAR_SPEED = 11.0
_TOWARD_SUN = unit((-0.9, 0.44, -0.04))
_MOVES_FIRST = ["car", "tree", "house", "flats", "tower", "ground", "sea"]


def city(
    objects: int = 10_000,
    materials: int = 256,
    *,
    moving: float = 0.0,
    seed: int = 0,
    night: bool = False,
    lamps: int | None = None,
) -> Scene:
    """Make an island city that the camera circles, for measuring draws or lights.

    Args:
        objects: The exact number of meshes.
        materials: The number of different textured materials, up to `objects`.
        moving: The share of the meshes that move in every frame. Cars move first, and then the rest
            bob by a few centimetres.
        seed: Chooses the town plan and the colours.
        night: Whether it has a moon and street lamps, whose bulbs are one more mesh.
        lamps: The number of lamps at night, by default eight a block. If there are more than that,
            each reaches less far.

    Example:
        gx.explore(gx.scenes.city(2000, night=True))
    """
    if not check_choice("night", night, (False, True)) and lamps is not None:
        raise ArgumentError("lamps are lit only at night; give night=True too")
    root, camera, animate = build_city(
        check_count("objects", objects, 1, MAX_OBJECTS),
        check_count("materials", materials, 1),
        check_number("moving", moving, 0, 1),
        check_count("seed", seed),
        night=night,
        lamps=None if lamps is None else check_count("lamps", lamps, 0, MAX_LIGHTS - 1),
    )
    after_dark: dict[str, Any] = {"tone_mapping": "neutral", "bloom": 0.6} if night else {}
    scene = Scene(root, camera, animate=animate, **after_dark)
    scene.name = "city at night" if night else "city"
    scene.duration = _ORBIT_SECONDS
    return scene


@collector_paused()  # Each mesh is dozens of objects, none of which is garbage.
def build_city(
    objects: int,
    materials: int,
    moving: float,
    seed: int,
    *,
    night: bool = False,
    lamps: int | None = None,
) -> tuple[Any, Any, Animate]:
    """The city as plain pygfx: a root, a camera and the function that poses them."""
    rng = np.random.default_rng(seed)
    plan = plan_city(rng, objects)
    plan.items.sort(key=lambda item: _MOVES_FIRST.index(item.kind))
    meshes = _meshes(rng, plan.items, materials, night)
    height = max(
        mesh.geometry.positions.data[:, 1].max() * item.scale[1]
        for mesh, item in zip(meshes, plan.items, strict=True)
        if item.kind == "tower"
    )
    root = gfx.Scene()
    root.add(gfx.Background.from_color("#ffffff", "#d0e6f6"), gfx.AmbientLight("#bccdf5", 1.35))
    root.add(_sun(plan, height), *meshes)
    if night:
        darken(root, plan, LAMPS_A_BLOCK * len(plan.cells) if lamps is None else lamps, rng)
    camera, orbit = _camera(plan.radius, height)
    move = _traffic(plan, meshes[: round(moving * objects)])

    def animate(time: float) -> None:
        orbit(time)
        move(time)

    animate(0.0)
    return root, camera, animate


def _meshes(rng: np.random.Generator, items: list[Item], materials: int, night: bool) -> list[Any]:
    geometries = models()
    palettes = make_materials(rng, Counter(item.role for item in items), materials, night=night)
    spare = [material for role in BUILDINGS for material in palettes.get(role, ())]
    plain: dict[tuple[int, str], Any] = {}
    used: Counter[str] = Counter()
    meshes = []
    for item in items:
        choices = geometries[item.kind]
        geometry = choices[min(int(item.pick * len(choices)), len(choices) - 1)]
        if item.role not in palettes and item.role not in BUILDINGS:
            key = (id(geometry), item.role)
            if key not in plain:
                plain[key] = _painted_plain(geometry, ROLES[item.role].plain)
            geometry = plain[key]
        palette = palettes.get(item.role, spare)
        turn = used[item.role]  # each material is used once before any is drawn by lot
        used[item.role] += 1
        material = palette[turn if turn < len(palette) else rng.integers(len(palette))]
        mesh = gfx.Mesh(geometry, material, name=item.kind, receive_shadow=True)
        mesh.cast_shadow = item.kind not in ("ground", "sea")
        mesh.local.position = item.position
        mesh.local.rotation = about_y(item.turn)
        mesh.local.scale = item.scale
        meshes.append(mesh)
    return meshes


def _painted_plain(geometry: Any, color: str) -> Any:
    """A copy that takes its colour from its vertices, and only white from a building's texture."""
    return gfx.Geometry(
        positions=geometry.positions,
        normals=geometry.normals,
        indices=geometry.indices,
        texcoords=np.full_like(geometry.texcoords.data, WHITE),
        colors=(geometry.colors.data * linear(color)).astype(np.float32),
    )


def _sun(plan: Plan, height: float) -> Any:
    """A light whose shadow map just covers the land and the tallest tower."""
    reach = BLOCK * (np.hypot(*np.transpose(list(plan.cells))).max() + 0.8)
    sun = gfx.DirectionalLight("#ffd9a8", 5.0, cast_shadow=True)
    rise = _TOWARD_SUN[1]
    distance = 2 * (reach + height)
    sun.local.position = _TOWARD_SUN * distance
    view = sun.shadow.camera
    view.width = 2 * reach
    view.height = 2 * max(reach * rise + 20, height + 0.4 * reach * rise)
    view.depth_range = (distance - reach - height, distance + reach + 3 * height)
    return sun


def _camera(radius: float, height: float) -> tuple[Any, Animate]:
    distance = max(1.08 * radius + 40, 1.6 * height)
    eye = np.array([0, 0.46 * distance + 0.1 * height, distance])
    pitch = math.radians(25.5 - 8 * min(height / radius, 1) ** 2)
    camera = gfx.PerspectiveCamera(64, 16 / 9, depth_range=(distance / 50, distance * 30))
    camera.local.position = eye
    camera.show_pos((0, eye[1] - distance * math.tan(pitch), 0))  # what a controller orbits
    tilt = camera.local.rotation.copy()

    def orbit(time: float) -> None:
        angle = -0.55 + math.tau * time / _ORBIT_SECONDS
        camera.local.position = (distance * math.sin(angle), eye[1], distance * math.cos(angle))
        camera.local.rotation = la.quat_mul(about_y(angle), tilt)

    return camera, orbit


def _traffic(plan: Plan, meshes: list[Any]) -> Animate:
    """Cars drive to the end of their street and start again. Anything else bobs."""
    items = plan.items[: len(meshes)]
    transforms = [mesh.local for mesh in meshes]
    home = np.array([item.position for item in items], float).reshape(-1, 3)
    streets = np.array([_street(plan, item) for item in items if item.kind == "car"]).reshape(-1, 4)
    cars = len(streets)
    heading, behind, length = np.insert(streets[:, :2], 1, 0, axis=1), streets[:, 2], streets[:, 3]

    def move(time: float) -> None:
        positions = home.copy()
        positions[:cars] += heading * ((behind + _CAR_SPEED * time) % length - behind)[:, None]
        positions[cars:, 1] -= 0.1 * (1 - math.cos(2 * time))
        for transform, position in zip(transforms, positions, strict=True):
            transform.position = position

    return move


def _street(plan: Plan, car: Item) -> Floats:
    """A car's heading in x and z, how much of its street is behind it, and the street's length."""
    x, _, z = car.position
    i, j = round(x / BLOCK), round(z / BLOCK)
    di, dj = round(math.cos(car.turn)), -round(math.sin(car.turn))

    def blocks(way: int) -> int:
        cells = ((i + di * n, j + dj * n) for n in count(way, way))
        return len(list(takewhile(plan.cells.__contains__, cells)))

    back, margin = blocks(-1), 3.0
    behind = (back + 0.5) * BLOCK + (x - i * BLOCK) * di + (z - j * BLOCK) * dj - margin
    return np.array([di, dj, behind, (back + 1 + blocks(1)) * BLOCK - 2 * margin])
