"""Painting textures with NumPy. Images are float sRGB, from 0 to 1, until they are wrapped."""

from typing import Any

import numpy as np
import pygfx as gfx

from ._shapes import Floats


def rgb(color: str) -> Floats:
    return np.array(gfx.Color(color).rgb)


def linear(color: str) -> Floats:
    """A colour near enough as vertex colours hold it."""
    return rgb(color) ** 2.2


def noise(rng: np.random.Generator, size: int, grain: float) -> Floats:
    """Tiling noise of unit deviation, in blobs about `grain` texels wide: size x size x 1."""
    frequency = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size))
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
