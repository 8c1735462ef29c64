"""pygfx textures and samplers into images."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from .._pixels.color import as_rgba, to_linear
from ..graph._interning import digest, interned
from ..graph._resources import Format, Image, ImageArray, Sampler, Wrap

_WRAPS: dict[str, Wrap] = {
    "repeat": "repeat",
    "mirror": "mirror-repeat",
    "mirror-repeat": "mirror-repeat",
}


class EmissiveTexture(gfx.Texture):  # type: ignore[misc]
    """Read as "tex-srgb" is. With that colour space, pygfx would decode an emissive map twice."""


class TextureReader:
    """Reads each texture once. It lasts for one reading of a scene."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._read: dict[Hashable, tuple[Image, ...]] = {}
        self._translucent: dict[Image, bool] = {}

    def image(self, texture: Any, *, is_color: bool) -> Image | None:
        """pygfx calls every texture sRGB, normal maps too, so the map's role decides."""
        layers = self._layers(texture, is_color, 1)
        return layers[0] if layers else None

    def cube(self, texture: Any) -> ImageArray | None:
        layers = self._layers(texture, True, 6)
        return interned(("cube", layers), lambda: ImageArray(layers)) if layers else None

    def is_translucent(self, image: Image) -> bool:
        if image not in self._translucent:
            opaque = 255 if image.pixels.dtype == np.uint8 else 1
            self._translucent[image] = bool((image.pixels[..., 3] < opaque).any())
        return self._translucent[image]

    def _layers(self, texture: Any, is_color: bool, count: int) -> tuple[Image, ...]:
        width, height, depth = texture.size
        if texture.data is None or depth != count or (count == 6 and width != height):
            self._notes.append("3D textures, arrays and textures with no data are left out")
            return ()
        space = "tex-srgb" if isinstance(texture, EmissiveTexture) else texture.colorspace
        srgb, encoded = space == "tex-srgb", is_color and space == "srgb"
        key = id(texture.data), texture.size, srgb, encoded, bool(texture.generate_mipmaps)
        if key not in self._read:
            faces = np.asarray(texture.data).reshape(depth, height, width, -1)
            self._read[key] = tuple(_image(face, *key[2:]) for face in faces)
        return self._read[key]


def _image(pixels: NDArray[Any], srgb: bool, encoded: bool, mipmapped: bool) -> Image:
    def convert() -> Image:
        if pixels.dtype == np.uint8:
            format = Format.RGBA8_SRGB if srgb else Format.RGBA8
            return Image(as_rgba(pixels, 255), format, mipmapped, encoded)
        full_scale = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
        values = as_rgba(np.nan_to_num(pixels.astype(np.float32) / full_scale), 1)
        if srgb:
            values[..., :3] = to_linear(values[..., :3].clip(0, 90))
        return Image(values.clip(-6e4, 6e4).astype(np.float16), Format.RGBA16F, mipmapped, encoded)

    return interned(("image", digest(pixels), srgb, encoded, mipmapped), convert)


def read_sampler(texture_map: Any) -> Sampler:
    return Sampler(
        texture_map.mag_filter,
        texture_map.min_filter,
        texture_map.mipmap_filter if texture_map.texture.generate_mipmaps else "linear",
        _WRAPS.get(texture_map.wrap_s, "clamp-to-edge"),
        _WRAPS.get(texture_map.wrap_t, "clamp-to-edge"),
    )
