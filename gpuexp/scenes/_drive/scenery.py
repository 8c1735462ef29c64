"""The forest, the road and its arches, in stretches that each have one mesh for a material."""

from collections import defaultdict
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.random import Generator
from numpy.typing import ArrayLike

from .._shapes import Floats, MeshBuilder, at_height, polygon, rectangle, unit
from .._textures import linear, texture_map
from . import textures as paint
from .road import HALF_WIDTH, PERIOD, TOWARD_SUN, frame_at, ground

STRETCH = 40.0

_UP = np.array([0.0, 1.0, 0.0])
_ACROSS = np.array([HALF_WIDTH, 6, 8, 11, 16, 24, 40, 70, 130])
_ARCHES = (*range(34, 100, 11), *range(270, 340, 11))
_FIRS = ["#3f6b3a", "#4c7a3c", "#356044", "#5c8038"]
_AUTUMN = ["#f2a22c", "#e8782a", "#d9482a", "#ffc23c", "#f06a30"]

# Outlines in a texture. Close ones spare the rasteriser texels that would be cut out.
_WHOLE = np.array([(0.0, 1.0), (1, 1), (1, 0), (0, 0)])
_SPIRE = np.array([(0, 1), (1, 1), (1, 0.8), (0.56, 0), (0.44, 0), (0, 0.8)])
_ROUND = polygon(8, 0.51) + 0.5

Shapes = dict[str, MeshBuilder]


def build_stretches(rng: Generator) -> list[Any]:
    """Groups that together cover one period of the road."""
    materials = _materials(rng)
    stretches = []
    for start in np.arange(0, PERIOD, STRETCH).tolist():
        shapes: Shapes = defaultdict(MeshBuilder)
        _land(shapes, start)
        _rails(shapes, start)
        _forest(shapes, rng, start)
        for along in _ARCHES:
            if start <= along < start + STRETCH:
                _arch(shapes, along)
        group = gfx.Group(name="scenery")
        for name, shape in shapes.items():
            mesh = gfx.Mesh(shape.geometry(), materials[name], name=name, receive_shadow=True)
            mesh.cast_shadow = name in ("firs", "leaves", "trunks", "steel")
            group.add(mesh)
        stretches.append(group)
    return stretches


def _materials(rng: Generator) -> dict[str, Any]:
    def matte(image: Floats | None = None, wrap: str = "repeat", **more: Any) -> Any:
        options = {"roughness": 1.0, "metalness": 0.0, "side": "front"} | more
        picture = None if image is None else texture_map(image, wrap)
        return gfx.MeshPhysicalMaterial(map=picture, alpha_mode="solid", **options)

    def foliage(image: Floats) -> Any:
        material = matte(image, "clamp", side="both", alpha_test=0.45, specular_intensity=0)
        material.map.wrap_t = "clamp"
        return material

    materials = {
        "road": matte(paint.asphalt(rng), "clamp", roughness=0.62, specular_intensity=0.3),
        "ground": matte(paint.forest_floor(rng), specular_intensity=0),
        "trunks": matte(specular_intensity=0),
        "steel": matte(roughness=0.5),
        "lamps": matte(color="#000", emissive="#ffc070", emissive_intensity=4),
        "firs": foliage(paint.fir(rng)),
        "leaves": foliage(paint.leaves(rng)),
        "ferns": foliage(paint.fern(rng)),
    }
    for name, material in materials.items():
        material.name = name
    return materials


def _land(shapes: Shapes, start: float) -> None:
    def sheet(name: str, across: Floats, u: Floats, repeat: float) -> None:
        along = np.linspace(start, start + STRETCH, 17)[:, None]
        uv = np.dstack(np.broadcast_arrays(u, along / repeat))
        shapes[name].surface(ground(along, across), uv)

    sheet("road", np.array([-HALF_WIDTH, HALF_WIDTH]), np.arange(2.0), paint.ROAD_REPEAT)
    for across in -_ACROSS[::-1], _ACROSS:
        sheet("ground", across, across / 10, 10)


def _rails(shapes: Shapes, start: float) -> None:
    along = np.linspace(start, start + STRETCH, 11)
    for side in -1, 1:
        profile = [(0.0, 0.45), (-0.07, 0.53), (0.0, 0.61), (-0.07, 0.69), (0.03, 0.77)]
        rail = [ground(along, side * (HALF_WIDTH + 0.3 + x)) + y * _UP for x, y in profile]
        shapes["steel"].surface(np.array(rail)[:, ::-side], color=linear("#c4c8d0"))
        for index, foot in enumerate(ground(along[:-1], side * (HALF_WIDTH + 0.42))):
            ring = at_height(rectangle(0.14, 0.14), -0.1) + foot
            shapes["steel"].sides(ring, ring + 0.95 * _UP, color=linear("#8a8c92"))
            if index % 2:
                lamp = at_height(rectangle(0.1, 0.1), 0.85) + foot
                shapes["lamps"].sides(lamp, lamp + 0.07 * _UP)


def _arch(shapes: Shapes, along: float) -> None:
    """A vermilion rib over the road, with a strip of light under its crown."""
    frame = frame_at(along)
    angles = np.linspace(-0.08, np.pi + 0.08, 31)

    def curve(grown: float, z: float) -> Floats:
        x, y = (6.6 + grown) * np.cos(angles), (8.6 + grown) * np.sin(angles)
        return np.asarray(np.column_stack([x, y, 0 * x + z]) @ frame[:3, :3].T + frame[:3, 3])

    corners = [curve(0, 0.5), curve(0, -0.5), curve(0.75, -0.5), curve(0.75, 0.5)]
    for index in range(4):
        shapes["steel"].surface([corners[index - 1], corners[index]], color=linear("#e8452c"))
    shapes["lamps"].surface([curve(-0.03, 0.06)[5:-5], curve(-0.03, -0.06)[5:-5]])


def _forest(shapes: Shapes, rng: Generator, start: float) -> None:
    def spots(count: int, near: float, far: float, side: int) -> Floats:
        along = start + (np.arange(count) + rng.random(count)) * STRETCH / count
        sunk: Floats = ground(along, side * rng.uniform(near, far, count)) - 0.2 * _UP
        return sunk

    for side in -1, 1:
        for foot in spots(4, 7.5, 14, side):
            _fir(shapes, rng, foot, rng.uniform(20, 30), bare=0.36)
        for foot in spots(6, 16, 55, side):
            _fir(shapes, rng, foot, rng.uniform(16, 28), bare=0.14)
        for foot in spots(3 if side > 0 else 2, 7.5, 11, side):
            if min(abs(foot[2] + along) for along in _ARCHES) > 4:
                _maple(shapes, rng, foot, side)
        for foot in spots(14, 5.8, 11, side):
            size, color = rng.uniform(0.7, 1.5), linear(rng.choice(["#8fa83c", "#d0a040"]))
            _sheet(shapes["ferns"], foot, (size, 0, -0.4 * side * size), size * _UP, color)


def _sheet(
    shape: MeshBuilder,
    foot: Floats,
    right: ArrayLike,
    up: Floats,
    color: Floats,
    outline: Floats = _WHOLE,
) -> None:
    """A cut-out on its lower edge's middle. Its normal leans to the sun, which shines through."""
    u, v = outline[:, :1], outline[:, 1:]
    corners = foot + (2 * u - 1) * np.asarray(right) + (1 - v) * up
    fan = [(0, index, index + 1) for index in range(1, len(outline) - 1)]
    normals = np.tile(unit(_UP + 0.25 * TOWARD_SUN), (len(outline), 1))
    shape.triangles(corners, fan, outline, color * (1 - 0.4 * v), normals)


def _limb(shapes: Shapes, foot: Floats, tip: Floats, radius: float) -> None:
    ring = at_height(polygon(6, radius), 0)[[*range(6), 0]]
    shapes["trunks"].surface([foot + ring, tip + 0.25 * ring], color=linear("#6b4c3a"))


def _fir(shapes: Shapes, rng: Generator, foot: Floats, height: float, bare: float) -> None:
    """`bare` is the share of the trunk that has no boughs."""
    up = (_UP + rng.normal(0, 0.02, 3)) * height
    _limb(shapes, foot, foot + 0.8 * up, height / 60)
    color, turn = linear(rng.choice(_FIRS)), rng.uniform(0.4, 0.9)
    for angle in turn, turn - 1.3:
        right = np.array([np.cos(angle), 0, np.sin(angle)]) * 0.25 * height * (1 - bare)
        _sheet(shapes["firs"], foot + bare * up, right, (1 - bare) * up, color, _SPIRE)


def _maple(shapes: Shapes, rng: Generator, foot: Floats, side: int) -> None:
    """A broad tree that leans over the road."""
    height, color = rng.uniform(7, 11), linear(rng.choice(_AUTUMN))
    crown = foot + np.array([-side * 2.5, height, 0])
    _limb(shapes, foot, crown, 0.3)
    for index, offset in enumerate(unit(rng.normal(size=(8, 3))) * (3.2, 2.2, 2.8)):
        if index < 3:
            _limb(shapes, foot + (crown - foot) * 0.45, crown + offset, 0.13)
        size, (tilt, turn) = rng.uniform(2.0, 2.9), rng.uniform(-0.6, 0.6, 2)
        right, up = unit((1, tilt, turn + 0.3 * side)) * size, unit((-tilt, 1, 0.4)) * 2 * size
        tint = color * rng.uniform(0.8, 1.1)
        _sheet(shapes["leaves"], crown + offset - up / 2, right, up, tint, _ROUND)
