"""The images that model files name. Each is opened for its size, and decoded once all fit."""

import io
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from .. import _limits as limits
from .._engine.scene.textures import EmissiveTexture
from .._errors import FileError
from .assets import check_limit

Texels = NDArray[np.uint8]  # height x width x 4
Role = Literal["color", "emission", "data"]

KTX2 = b"\xabKTX 20\xbb"

# Not Image.open, which has a size limit of its own, below ours and set for the whole process.
_GLTF_FORMATS = (
    PngImagePlugin.PngImageFile,
    JpegImagePlugin.JpegImageFile,
    WebPImagePlugin.WebPImageFile,
)


@dataclass(frozen=True)
class Opened:
    size: tuple[int, int]
    decode: Callable[[], Texels]


def open_gltf_image(path: Path, name: str, data: bytes) -> Opened:
    if data.startswith(KTX2):
        return _open_ktx2(path, name, data)
    for kind in _GLTF_FORMATS:
        with suppress(OSError, SyntaxError, ValueError, struct.error):
            return _opened(path, name, kind(io.BytesIO(data)))
    raise FileError(f"{path}: has {name}, which is not a whole PNG, JPEG, WebP or KTX2 image")


def open_image(path: Path, name: str, data: bytes) -> Opened:
    """In any format that Pillow reads."""
    try:
        return _opened(path, name, Image.open(io.BytesIO(data)))
    except (OSError, Image.DecompressionBombError) as error:
        raise FileError(f"{path}: cannot read the image {name!r} ({error})") from error


def check_images(path: Path, images: Iterable[Opened]) -> None:
    """Refuse too much texture, knowing only the images' headers."""
    sizes = [image.size for image in images]
    for size in sizes:
        check_limit(path, "pixels along an image's side", max(size), limits.MAX_IMAGE_SIDE)
    total = sum(4 * width * height for width, height in sizes)
    check_limit(path, "bytes of texture", total, limits.MAX_TEXTURE_BYTES)


def make_texture(texels: Texels, role: Role, *, mipmaps: bool = True) -> Any:
    """Colours are decoded before they are filtered. pygfx's default does it the other way round."""
    kind = EmissiveTexture if role == "emission" else gfx.Texture
    colorspace = "tex-srgb" if role == "color" else "srgb"
    return kind(texels, dim=2, colorspace=colorspace, generate_mipmaps=mipmaps)


def _opened(path: Path, name: str, image: Image.Image) -> Opened:
    def decode() -> Texels:
        try:
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
                grey = (np.asarray(image) >> 8).astype(np.uint8)
                return np.array(Image.fromarray(grey).convert("RGBA"))
            return np.array(image.convert("RGBA"))
        except (OSError, SyntaxError, ValueError, EOFError) as error:
            raise FileError(f"{path}: {name} is damaged or cut off ({error})") from error

    return Opened(image.size, decode)


def _open_ktx2(path: Path, name: str, data: bytes) -> Opened:
    try:
        import opengl_basisu as basisu
    except ImportError as error:
        raise FileError(
            f'{path}: {name} is a KTX2 image, which needs: pip install "opengl-basisu>=0.1.0a2"'
        ) from error

    def checked(step: Callable[..., Any], argument: Any) -> Any:
        try:
            return step(argument)
        except basisu.BasisuError as error:
            raise FileError(f"{path}: {name} cannot be decoded as KTX2 ({error})") from error

    texture = checked(basisu.open, data)
    if texture.faces * texture.layers > 1:
        raise FileError(f"{path}: {name} is a cube map or an array, but glTF takes 2D images")
    size = texture.width, texture.height
    return Opened(size, lambda: checked(texture.transcode, basisu.Target.RGBA8).data)
