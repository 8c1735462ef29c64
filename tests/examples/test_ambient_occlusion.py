import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.ambient_occlusion import AmbientOcclusion
from tests import stage
from tests.examples.kit import linear, orders

SIZE = (160, 120)
RADIUS = 1.0


def corner(light, *more):
    """A floor at y = 0 that meets a wall at z = -1."""
    white = gfx.MeshStandardMaterial(color="#fff", roughness=1)
    wall = stage.box(white, (0, 0, -1.5), scale=(30, 30, 1))
    return stage.staged(stage.floor(0, white), wall, *more, lights=[light], eye=(0, 2.5, 3))


def open_share(distance):
    """Of the floor's cosine-weighted probes, of any length up to the radius, those that end free.

    The directions fall evenly on a disc, from which the wall cuts a segment.
    """
    x = np.minimum(distance / (RADIUS * np.linspace(0.001, 1, 1000)), 1)
    return 1 - np.mean(np.arccos(x) - x * np.sqrt(1 - x * x)) / np.pi


@orders
def test_ambient_light_falls_toward_a_wall_as_geometry_says(arm):
    scene, mine = corner(gfx.AmbientLight("#fff", 2)), AmbientOcclusion(RADIUS, power=1, samples=32)
    with gx.Renderer(scene, arm(mine), size=SIZE) as renderer:
        renderer.draw()
        shaded, position = linear(renderer.image()), renderer.read("position")
    share = (shaded / linear(gx.render(scene, size=SIZE)))[:, 60:100, 1].mean(axis=1)
    _, y, z = position[:, 80, :3].T
    on_floor = (abs(y) < 1e-3) & (z > -0.8)
    expected = np.array([open_share(each + 1) for each in z[on_floor]])
    assert expected.min() < 0.85 and expected.max() == 1
    assert share[on_floor] == pytest.approx(expected, abs=0.03)


def test_direct_light_is_left_alone():
    scene = corner(stage.sun())
    image = gx.render(scene, [AmbientOcclusion(RADIUS)], size=SIZE)
    assert np.array_equal(image, gx.render(scene, size=SIZE))


def test_shade_does_not_bleed_onto_a_nearer_surface():
    red = gfx.MeshStandardMaterial(color="#f00")
    near = stage.sheet(red, (0, 1.85, 1.9), scale=0.33, turn=(-0.7, 0, 0))  # in front of the crease
    scene = corner(gfx.AmbientLight("#fff", 2), near)
    plain, shaded = (
        gx.render(scene, arm, size=SIZE).astype(int) for arm in ([], [AmbientOcclusion(RADIUS)])
    )
    is_near, lost = plain[..., 1] < 100, (plain - shaded)[..., 0]
    assert lost[is_near.any(axis=1)].max() > 40
    assert lost[is_near].max() <= 2
