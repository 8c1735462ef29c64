"""glTF images, samplers and texture transforms as pygfx texture maps."""

import io
import math
import struct
from contextlib import suppress
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from ..assets import check_images, decode_image
from .document import Document
from .entry import Entry

# Not Image.open, which has a size limit of its own, below ours and set for the whole process.
_FORMATS = (
    PngImagePlugin.PngImageFile,
    JpegImagePlugin.JpegImageFile,
    WebPImagePlugin.WebPImageFile,
)
_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_MAGNIFY = {9728: "nearest", 9729: "linear"}
_MINIFY = {  # within a level, and between levels
    9728: ("nearest", None),
    9729: ("linear", None),
    9984: ("nearest", "nearest"),
    9985: ("linear", "nearest"),
    9986: ("nearest", "linear"),
    9987: ("linear", "linear"),
}


class Textures:
    """An image is decoded once, when a material first uses it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        sources = filter(None, map(_source, document.top.children("textures")))
        images = {image.where: image for image in sources}
        self._unread = {where: self._open(image) for where, image in images.items()}
        check_images(document.path, list(self._unread.values()))
        self._texels: dict[str, NDArray[np.uint8]] = {}
        self._textures: dict[tuple[str, bool], Any] = {}

    def map(self, owner: Entry, key: str) -> Any:
        """The map in one slot of a material, or None."""
        if key not in owner:
            return None
        slot = owner.child(key)
        texture = slot.resolve("index", "textures")
        if (image := _source(texture)) is None:
            self._document.note("Textures with no PNG, JPEG or WebP image are left out.")
            return None
        sampler = (
            texture.resolve("sampler", "samplers")
            if "sampler" in texture
            else texture.child("sampler")
        )
        minify, between_levels = _MINIFY[sampler.choice("minFilter", _MINIFY, 9987)]
        texture_map = gfx.TextureMap(
            self._texture(image, between_levels is not None),
            uv_channel=slot.count("texCoord", 0),
            mag_filter=_MAGNIFY[sampler.choice("magFilter", _MAGNIFY, 9729)],
            min_filter=minify,
            mipmap_filter=between_levels,
            wrap_s=_WRAPS[sampler.choice("wrapS", _WRAPS, 10497)],
            wrap_t=_WRAPS[sampler.choice("wrapT", _WRAPS, 10497)],
        )
        if transform := slot.extension("KHR_texture_transform"):
            _transform(texture_map, transform)
        return texture_map

    def _texture(self, image: Entry, mipmaps: bool) -> Any:
        key = image.where
        if key not in self._texels:
            self._texels[key] = decode_image(image.path, _label(image), self._unread.pop(key))
        if (key, mipmaps) not in self._textures:
            texture = gfx.Texture(self._texels[key], dim=2, generate_mipmaps=mipmaps)
            self._textures[key, mipmaps] = texture
        return self._textures[key, mipmaps]

    def _open(self, image: Entry) -> Image.Image:
        document = self._document
        data = bytes(document.view(image) if "bufferView" in image else document.resource(image))
        for kind in _FORMATS:
            with suppress(OSError, SyntaxError, ValueError, struct.error):
                return kind(io.BytesIO(data))
        raise image.top.error(f"has {_label(image)}, which is not a whole PNG, JPEG or WebP image")


def _source(texture: Entry) -> Entry | None:
    owner = texture if "source" in texture else texture.extension("EXT_texture_webp")
    return owner.resolve("source", "images") if owner else None


def _label(image: Entry) -> str:
    uri = image.text("uri", "data:")
    return image.where if uri.startswith("data:") else f"{image.where} ({uri})"


def _transform(texture_map: Any, transform: Entry) -> None:
    texture_map.uv_channel = transform.count("texCoord", texture_map.uv_channel)
    texture_map.offset = x, y = transform.numbers("offset", (0, 0))
    texture_map.scale = width, height = transform.numbers("scale", (1, 1))
    texture_map.rotation = angle = transform.number("rotation", 0)
    cos, sin = math.cos(angle), math.sin(angle)
    # glTF scales and then turns. pygfx's update_matrix() turns first, so write the columns here.
    columns = [(cos * width, -sin * width, 0), (sin * height, cos * height, 0), (x, y, 1)]
    texture_map.uniform_buffer.data["transform"][:, :3] = columns
    texture_map.uniform_buffer.update_full()
