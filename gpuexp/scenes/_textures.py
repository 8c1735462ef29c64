"""Painting textures with NumPy. Images are float sRGB, from 0 to 1, until they are wrapped."""

from typing import Any

import numpy as np
import pygfx as gfx

from ._shapes import Floats, unit


def rgb(color: str) -> Floats:
    return np.array(gfx.Color(color).rgb)


def linear(color: str) -> Floats:
    """A colour near enough as vertex colours hold it."""
    return rgb(color) ** 2.2


def noise(rng: np.random.Generator, size: int, grain: float, stretch: float = 1.0) -> Floats:
    """Tiling noise of unit deviation, in blobs about `grain` texels wide: size x size x 1.

    They are `stretch` times as high.
    """
    frequency = np.hypot(np.fft.fftfreq(size)[:, None] * stretch, np.fft.rfftfreq(size))
    spectrum = np.fft.rfft2(rng.normal(size=(size, size))) * np.exp(-((frequency * grain) ** 2))
    field = np.fft.irfft2(spectrum)
    scaled: Floats = ((field - field.mean()) / field.std())[..., None]
    return scaled


def speckled(rng: np.random.Generator, size: int, color: Floats, amount: float) -> Floats:
    return color * (1 + amount * rng.uniform(-1, 1, (size, size, 1)))


def texture_map(image: Floats, wrap_s: str = "repeat") -> Any:
    texels = np.full((*image.shape[:2], 4), 255, np.uint8)
    texels[..., : image.shape[2]] = np.rint(np.clip(image, 0, 1) * 255)
    return gfx.TextureMap(gfx.Texture(texels, dim=2, generate_mipmaps=True), wrap_s=wrap_s)


def cube_rays(size: int) -> Floats:
    """The direction of each texel of a cube map: 6 x size x size x 3."""
    u, v = np.meshgrid(*[(np.arange(size) + 0.5) * 2 / size - 1] * 2)
    one = np.ones_like(u)
    faces = [(one, -v, -u), (-one, -v, u), (u, one, v), (u, -one, -v), (u, -v, one), (-u, -v, -one)]
    rays: Floats = unit(np.moveaxis(np.array(faces), 1, -1)) * (-1, 1, 1)  # they are left-handed
    return rays


def cube_map(light: Floats) -> Any:
    """From linear light, which can be brighter than white, along each of `cube_rays`."""
    size = light.shape[1]
    texels = np.concatenate([light, np.ones_like(light[..., :1])], axis=-1).astype(np.float16)
    texture = gfx.Texture(
        texels, dim=2, size=(size, size, 6), colorspace="physical", generate_mipmaps=True
    )
    return gfx.TextureMap(texture)
