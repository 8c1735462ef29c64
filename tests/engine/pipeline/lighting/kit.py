"""What the tests of lighting share."""

import numpy as np
import pygfx as gfx

import gpuexp as gx

SIZE = (72, 48)


def light_array(positions, kind=gfx.PointLight, colors=None, normals=None, **options):
    arrays = {"positions": positions, "colors": colors, "normals": normals}
    geometry = gfx.Geometry(**{k: np.float32(v) for k, v in arrays.items() if v is not None})
    return kind(geometry=geometry, **options)


def read(scene, techniques=(), name="color", size=SIZE, time=0.0):
    """A resource, by default the picture in linear light."""
    with gx.Renderer(scene, techniques, size=size) as renderer:
        renderer.draw(time)
        return renderer.read(name).astype(float)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def split_sum(roughness, n_v, steps=96):
    """GGX's albedo with height-correlated masking: all of it, and Schlick's term's part."""
    a2, n_v = (np.asarray(each, float)[..., None, None] for each in (roughness**4, n_v))
    share = (np.arange(steps)[:, None] + 0.5) / steps
    u, turn = 1 - (1 - share) ** 3, np.pi * share.T  # more steps in the lobe's tail
    n_h = np.sqrt((1 - u) / (1 + (a2 - 1) * u))
    v_h = np.sqrt(1 - n_v**2) * np.sqrt(1 - n_h**2) * np.cos(turn) + n_v * n_h
    n_l = np.maximum(2 * v_h * n_h - n_v, 0)
    masking = n_l * np.sqrt(a2 + (1 - a2) * n_v**2) + n_v * np.sqrt(a2 + (1 - a2) * n_l**2)
    weight = 2 * n_l * v_h / (masking * n_h) * 3 * (1 - share) ** 2
    return weight.mean(axis=(-2, -1)), (weight * (1 - v_h) ** 5).mean(axis=(-2, -1))
