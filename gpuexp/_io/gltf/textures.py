"""glTF images, samplers and texture transforms as pygfx texture maps."""

import math
from importlib.util import find_spec
from typing import Any

import pygfx as gfx

from ..images import KTX2, Opened, Role, Texels, check_images, make_texture, open_gltf_image
from .document import Document
from .entry import Entry

_BASISU = "KHR_texture_basisu"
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
        check_images(document.path, self._unread.values())
        self._texels: dict[str, Texels] = {}
        self._textures: dict[tuple[str, Role, bool], Any] = {}

    def map(self, owner: Entry, key: str, role: Role = "data") -> Any:
        """The map in one slot of a material, or None."""
        if key not in owner:
            return None
        slot = owner.child(key)
        texture = slot.resolve("index", "textures")
        if (image := _source(texture)) is None:
            self._document.note("Textures with no PNG, JPEG, WebP or KTX2 image are left out.")
            return None
        if "source" in texture and texture.extension(_BASISU) and not _can_decode_ktx2():
            self._document.note(
                "The fallbacks of KTX2 images are drawn. To draw the images themselves: "
                'pip install "opengl-basisu>=0.1.0a2"'
            )
        sampler = (
            texture.resolve("sampler", "samplers")
            if "sampler" in texture
            else texture.child("sampler")
        )
        minify, between_levels = _MINIFY[sampler.choice("minFilter", _MINIFY, 9987)]
        texture_map = gfx.TextureMap(
            self._texture(image, role, between_levels is not None),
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

    def _texture(self, image: Entry, role: Role, mipmaps: bool) -> Any:
        if image.where not in self._texels:
            self._texels[image.where] = self._unread.pop(image.where).decode()
        if (key := (image.where, role, mipmaps)) not in self._textures:
            texels = self._texels[image.where]
            self._textures[key] = make_texture(texels, role, mipmaps=mipmaps)
        return self._textures[key]

    def _open(self, image: Entry) -> Opened:
        document = self._document
        data = bytes(document.view(image) if "bufferView" in image else document.resource(image))
        if data.startswith(KTX2):
            document.note(
                "KTX2 textures are decoded to RGBA8, so the picture shows their loss, but times "
                "and gpu_bytes do not show what a compressed GPU format would save."
            )
        return open_gltf_image(image.path, _label(image), data)


def _source(texture: Entry) -> Entry | None:
    """Choose a texture's image. Its own `source` is for readers that lack its extension."""
    ktx2 = texture.extension(_BASISU) if "source" not in texture or _can_decode_ktx2() else None
    for owner in (ktx2, texture.extension("EXT_texture_webp"), texture):
        if owner and "source" in owner:
            return owner.resolve("source", "images")
    return None


def _can_decode_ktx2() -> bool:
    return find_spec("opengl_basisu") is not None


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
