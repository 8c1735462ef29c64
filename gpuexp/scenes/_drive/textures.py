"""The drive's textures: road, forest floor, cut-out foliage and the evening sky."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from .._shapes import Floats
from .._textures import cube_map, cube_rays, linear, noise, rgb
from .road import HALF_WIDTH, TOWARD_SUN

ROAD_REPEAT = 12.0  # metres along the road


def asphalt(rng: Generator) -> Floats:
    """The road from verge to verge."""
    size = 512
    x, z = np.meshgrid(np.linspace(-HALF_WIDTH, HALF_WIDTH, size), np.arange(size) / size)
    tyres = np.exp(-(((abs(abs(x) - 1.9) - 0.8) / 0.35) ** 2))[..., None]
    grit = 0.07 * noise(rng, size, 2) + 0.035 * noise(rng, size, 40)
    image: Floats = rgb("#626168") * (1 + grit - 0.13 * tyres)
    image[abs(abs(x) - 3.85) < 0.07] = rgb("#f2f0e8")
    image[(abs(x) < 0.08) & (z < 0.4)] = rgb("#ffc83c")
    fallen = noise(rng, size, 9)[..., 0] > (HALF_WIDTH - abs(x)) * 3.6 - 1
    image[fallen] = (rgb("#a86428") * (1 + 0.2 * noise(rng, size, 5)))[fallen]
    return image


def forest_floor(rng: Generator) -> Floats:
    size = 256
    litter = np.clip(0.4 + 0.4 * noise(rng, size, 50) + 0.4 * noise(rng, size, 5), 0, 1)
    mixed: Floats = rgb("#5c7a2e") * (1 - litter) + rgb("#a8702c") * litter
    mixed *= 1 + 0.14 * noise(rng, size, 3)
    return mixed


class _Cutout:
    """Shades of grey on a clear sheet, for vertices to colour. x and y run from 0 to 1."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("LA", (width, height), (200, 0))
        self._draw = ImageDraw.Draw(self._image)

    def blade(self, root: Any, tip: Any, width: float, shade: float) -> None:
        """A leaf, a twig or a spray of needles: widest a third of the way along."""
        (x, y), (dx, dy) = root, (tip[0] - root[0], tip[1] - root[1])
        w, h = self._image.size
        mx, my, nx, ny = x + dx / 3, y + dy / 3, -dy * width * h / w, dx * width * w / h
        corners = [(x, y), (mx + nx, my + ny), (x + dx, y + dy), (mx - nx, my - ny)]
        self._draw.polygon([(u * w, v * h) for u, v in corners], (int(shade * 255), 255))

    def pixels(self) -> Floats:
        pixels: Floats = np.asarray(self._image.convert("RGBA")) / 255
        return pixels


def fir(rng: Generator) -> Floats:
    """A whole crown from the side, with sky between its boughs."""
    sheet = _Cutout(512, 1024)
    sheet.blade((0.5, 1.5), (0.5, 0.0), 0.005, 0.45)
    for index, y in enumerate(np.linspace(0.02, 0.93, 58)):
        reach = (0.03 + 0.45 * min(y / 0.8, 1) ** 0.85) * rng.uniform(0.55, 1) * (-1) ** index
        t = np.linspace(0, 1, 5 + int(abs(reach) * 70))
        bough = np.column_stack([0.5 + reach * t, y + abs(reach) * (0.26 * t - 0.17 * t**3)])
        sheet.blade(bough[0], bough[-1], 0.018, 0.45)
        for (u, v), out in zip(bough, t, strict=True):
            for droop in 0.026, 0.016, -0.009:
                sway, length, shade = rng.uniform(0.4, 1.2, 3)
                tip = u + np.sign(reach) * 0.022 * sway, v + droop * length * (1.2 - 0.6 * out)
                sheet.blade((u, v), tip, 0.2, 0.5 + 0.2 * shade + 0.25 * out)
    return sheet.pixels()


def leaves(rng: Generator) -> Floats:
    """A spray of leafy twigs."""
    sheet = _Cutout(512, 512)
    for index in range(26):
        angle, reach = index * 2.4, 0.38 * math.sqrt((index + 0.5) / 26)
        end = np.array([0.5 + reach * math.cos(angle), 0.5 + reach * math.sin(angle)])
        sheet.blade((0.5, 0.7), end, 0.008, 0.25)
        for x, y, turn, shade in rng.uniform(-1, 1, (26, 4)):
            root = end + 0.06 * x * np.array([math.cos(y * 3.2), math.sin(y * 3.2)])
            tip = root + 0.042 * np.array([math.sin(turn * 2.4), math.cos(turn * 2.4)])
            sheet.blade(root, tip, 0.32, 0.82 + 0.17 * shade)
    return sheet.pixels()


def fern(rng: Generator) -> Floats:
    sheet = _Cutout(256, 128)
    for lean, height, shade in rng.uniform(0, 1, (70, 3)):
        x = lean - 0.5
        tip = 0.5 + x * 0.98, 1 - (0.4 + 0.6 * height) * math.sqrt(1 - 3.2 * x * x)
        sheet.blade((0.5 + x * 0.4, 1.05), tip, 0.028, 0.6 + 0.4 * shade)
    return sheet.pixels()


def soft_patch() -> Floats:
    """Black that fades out toward the edges."""
    fade = np.sin(np.linspace(0, np.pi / 2, 12)) ** 2
    profile = np.concatenate([fade, np.ones(16), fade[::-1]])
    patch: Floats = np.outer(profile, profile)[..., None] * np.array([0, 0, 0, 0.9])
    return patch


def sky(rng: Generator) -> Any:
    """A cube map in linear light, so that the sun can be brighter than white."""
    ray = cube_rays(192)
    up = ray[..., 1]
    heights = [-0.2, 0.0, 0.04, 0.2, 0.42, 1.0]
    bands = [linear(c) for c in ("#2c2a2e", "#5a4a44", "#ffb478", "#a8a8c0", "#4c8cd4", "#3462b0")]
    light = np.stack([np.interp(up, heights, band) for band in np.transpose(bands)], axis=-1)

    overhead = ray[..., ::2] / (np.maximum(up, 0)[..., None] + 0.15) * (20, 55)
    column, row = np.moveaxis(np.rint(overhead).astype(int) % 256, -1, 0)
    cover = (noise(rng, 256, 50) + 0.4 * noise(rng, 256, 14))[row, column]
    cloud = np.clip(cover * 0.5 - 0.15, 0, 0.8) * np.clip(up * 6 - 0.4, 0, 1)[..., None]
    light += (linear("#ffcdb0") - light) * cloud

    from_sun = np.arccos(np.clip(ray @ TOWARD_SUN, -1, 1))[..., None]
    light += linear("#ffd9a0") * (
        0.3 * np.exp(-from_sun / 0.12) + 8 * np.exp(-((from_sun / 0.025) ** 2))
    )
    return cube_map(light)
