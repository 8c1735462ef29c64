"""pygfx backgrounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pygfx as gfx

from ..ir.resources import Image, ImageArray, Sampler
from ..pixels.color import to_linear, to_srgb
from .panorama import Panorama
from .textures import TextureReader, read_sampler

Color = tuple[float, ...]


@dataclass(frozen=True)
class Background:
    """The corners are sRGB, from bottom left to top right. They tint the picture, if any."""

    corners: tuple[Color, ...] = ((0, 0, 0, 0),) * 4
    picture: Image | ImageArray | None = None
    sampler: Sampler = Sampler()  # noqa: RUF009 (it is frozen)

    def is_translucent(self, textures: TextureReader) -> bool:
        images = self.picture.layers if isinstance(self.picture, ImageArray) else [self.picture]
        has_alpha = any(textures.is_translucent(each) for each in images if each)
        return has_alpha or any(each[3] < 1 for each in self.corners)


def read_background(
    nodes: list[Any], panorama: Panorama | None, textures: TextureReader, notes: list[str]
) -> Background:
    """A panorama is the sky of a scene that has no background of its own."""
    if panorama and not nodes:
        return Background(((*[panorama.scale] * 3, 1),) * 4, panorama.cube)
    if not nodes:
        return Background()
    top = _read(nodes[-1].material, textures)
    for node in reversed(nodes[:-1]):
        if not top.is_translucent(textures):
            break
        below = _read(node.material, textures)
        if top.picture or below.picture:
            notes.append("a translucent background hides those before it, if either is an image")
            break
        if len({*top.corners}) > 1 or len({*below.corners}) > 1:
            notes.append("translucent gradients are laid over one another at their corners")
        top = Background(tuple(map(_over, top.corners, below.corners)))
    return top


def _over(top: Color, below: Color) -> Color:
    shares = np.array([top[3], below[3] * (1 - top[3])])
    light = shares @ to_linear([top[:3], below[:3]]) / (shares.sum() or 1)
    return *to_srgb(light).tolist(), float(shares.sum())


def _read(material: Any, textures: TextureReader) -> Background:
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
