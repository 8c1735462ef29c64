"""pygfx backgrounds."""

from dataclasses import dataclass
from typing import Any

import pygfx as gfx

from ..graph._resources import Image, ImageArray, Sampler
from .panorama import Panorama
from .textures import TextureReader, read_sampler

Color = tuple[float, ...]


@dataclass(frozen=True)
class Background:
    """The corners are sRGB, from bottom left to top right. They tint the picture, if any."""

    corners: tuple[Color, ...] = ((0, 0, 0, 0),) * 4
    picture: Image | ImageArray | None = None
    sampler: Sampler = Sampler()  # noqa: RUF009 (it is frozen)


def read_background(
    nodes: list[Any], panorama: Panorama | None, textures: TextureReader, notes: list[str]
) -> Background:
    """A panorama is the sky of a scene that has no background of its own."""
    if panorama and not nodes:
        return Background(((*[panorama.scale] * 3, 1),) * 4, panorama.cube)
    if not nodes:
        return Background()
    if len(nodes) > 1:
        notes.append("of several backgrounds, only the last is drawn")
    material = nodes[-1].material
    if isinstance(material, gfx.BackgroundImageMaterial) and material.map:
        texture = material.map.texture
        scale, is_cube = textures.scale_of(texture), texture.size[2] == 6
        picture = (
            textures.cube(texture)
            if is_cube
            else textures.image(texture, is_color=True, scale=scale)
        )
        if picture:
            tint = scale, scale, scale, material.opacity
            return Background((tint,) * 4, picture, read_sampler(material.map))
    corners = ("bottom_left", "bottom_right", "top_left", "top_right")
    colors = (getattr(material, f"color_{corner}") for corner in corners)
    return Background(tuple((*color.rgb, color.a * material.opacity) for color in colors))
