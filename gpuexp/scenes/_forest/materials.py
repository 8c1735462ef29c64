"""The forest's materials and its sky. Maps are mostly shades of grey, for vertices to colour."""

import math
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.random import Generator

from .._shapes import Floats, mix, smoothstep, unit
from .._textures import cube_map, cube_rays, linear, noise, rgb, texture_map

TOWARD_SUN = unit((-0.62, 0.58, -0.72))

_SIZE = 256


def make_materials(rng: Generator) -> dict[str, Any]:
    def blobs(grain: float, stretch: float = 1.0) -> Floats:
        return noise(rng, _SIZE, grain, stretch)[..., 0]

    fine, small, medium, large = map(blobs, (3, 8, 18, 60))
    furrows = np.abs(blobs(9, 8) + 0.25 * small).clip(0, 1) ** 0.6
    scars = smoothstep(1.0, 1.5, blobs(40, 0.18) + 0.5 * large + 0.2 * fine)
    needles = 0.9 + 0.09 * blobs(30, 0.13)
    stone = 0.5 * large + 0.3 * medium + 0.15 * small + 0.08 * fine
    litter = smoothstep(-0.3, 0.6, small) * 0.5 + 0.2 * medium + 0.15 * fine
    return {
        "bark": _plant(0.5 + 0.45 * furrows + 0.04 * fine, needles, 2.5 * furrows),
        "birch": _plant(0.95 - 0.7 * scars + 0.03 * medium, 0.92 + 0.06 * small, -scars),
        "leaf": _material(side="both"),
        "stone": _material(0.82 + 0.1 * stone + 0.04 * fine, 3 * stone),
        "floor": _material(0.72 + 0.27 * litter, 1.1 * litter),
        "path": _path(fine, small, medium, large),
    }


def _material(
    image: Floats | None = None, relief: Floats | None = None, side: str = "front"
) -> Any:
    """`relief` is a height in texels."""
    material = gfx.MeshPhysicalMaterial(
        roughness=0.85, metalness=0, specular_intensity=0.25, side=side
    )
    if image is not None:
        material.map = texture_map(np.atleast_3d(image) * np.ones(3))
    if relief is not None:
        down, across = (
            (np.roll(relief, -1, axis) - np.roll(relief, 1, axis)) / 2 for axis in (0, 1)
        )
        normals = unit(np.stack([-across, down, np.ones_like(down)], axis=-1))
        material.normal_map = texture_map(normals / 2 + 0.5)
    return material


def _plant(bark: Floats, foliage: Floats, relief: Floats) -> Any:
    is_bark = np.arange(_SIZE) < _SIZE // 2
    return _material(np.where(is_bark, bark, foliage), relief * is_bark, "both")


def _path(fine: Floats, small: Floats, medium: Floats, large: Floats) -> Any:
    """Trodden earth with grit in it, and moss and fallen leaves toward its edges."""
    edge = np.abs(np.linspace(-1, 1, _SIZE))
    grit = smoothstep(1.3, 2.0, fine + 0.5 * medium)
    earth = (
        rgb("#927c5e") * (1 + 0.05 * large + 0.03 * small + 0.04 * fine + 0.15 * grit)[..., None]
    )
    image = mix(earth, rgb("#b07c34"), smoothstep(2.3, 2.6, np.roll(small, 99, 0) + 2 * edge))
    moss = rgb("#52692a") * (1 + 0.12 * fine[..., None])
    image = mix(
        image, moss, smoothstep(0.5, 0.7, edge + 0.06 * medium + 0.05 * large + 0.04 * fine)
    )
    return _material(image, 0.8 * grit + 0.5 * medium + 0.15 * small)


def sky(rng: Generator) -> Any:
    rays = cube_rays(96)
    up = rays[..., 1]
    light = mix(linear("#ffe2b8"), linear("#6aa4e4"), smoothstep(-0.1, 0.6, up))
    overhead = np.rint(rays[..., ::2] / (np.abs(rays[..., 1:2]) + 0.25) * 36).astype(int) % 128
    cover = (noise(rng, 128, 30) + 0.4 * noise(rng, 128, 11))[overhead[..., 0], overhead[..., 1], 0]
    light = mix(light, linear("#fff0dc"), 0.8 * smoothstep(0.2, 1.8, cover))
    from_sun = np.arccos(np.clip(rays @ TOWARD_SUN, -1, 1))
    glare = 0.3 * np.exp(-from_sun / 0.15) + 12 * np.exp(-((from_sun / math.radians(1.6)) ** 2))
    return cube_map(1.15 * light + linear("#ffdca8") * glare[..., None])


def skylight() -> Any:
    """What lights the shade: the sky above, and sunlit leaves and ground below."""
    rays = cube_rays(8)
    light = mix(
        0.68 * linear("#c8c880"), 0.8 * linear("#bcd8f8"), smoothstep(-0.4, 0.5, rays[..., 1])
    )
    return cube_map(light * (1 + 0.45 * rays @ TOWARD_SUN)[..., None])
