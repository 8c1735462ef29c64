"""A surface does not shade itself, however coarse the map, and shadows stay with their casters."""

import numpy as np
import pygfx as gfx
import pytest

from tests import stage
from tests.engine.pipeline.lighting.kit import read

WHITE = gfx.MeshPhongMaterial(color="#fff", specular="#000")


def light_at(kind, elevation, distance):
    light = kind("#fff", 2, cast_shadow=True)
    angle = np.radians(elevation)
    level = distance * np.cos(angle)
    light.local.position = -0.8 * level, distance * np.sin(angle), -0.6 * level
    if kind is gfx.DirectionalLight:
        light.shadow.camera.width = light.shadow.camera.height = 2 * distance
    elif kind is gfx.SpotLight:
        light.angle = 1.0
    return light


def slab():
    return stage.box(WHITE, (0, -0.05, 0), scale=(400, 0.1, 400))


@pytest.mark.parametrize(
    ("kind", "cascades"),
    [(gfx.DirectionalLight, 4), (gfx.DirectionalLight, 1), (gfx.SpotLight, 1), (gfx.PointLight, 1)],
)
def test_a_bare_slab_does_not_shade_itself(kind, cascades):
    for elevation, cull in ((45, "front"), (15, "front"), (15, "none"), (90, "none")):
        ground, light = slab(), light_at(kind, elevation, 100)
        light.shadow.cull_mode = cull
        scene = stage.staged(ground, lights=[light], eye=(0, 30, 60), cascades=cascades)
        found = read(scene)[..., 0]
        ground.receive_shadow = False
        scene.update()
        expected = read(scene)[..., 0]
        assert (expected > 0.05).mean() > 0.3
        np.testing.assert_allclose(found, expected, rtol=0.01, err_msg=f"{elevation} {cull}")


@pytest.mark.parametrize("kind", [gfx.DirectionalLight, gfx.SpotLight, gfx.PointLight])
def test_no_light_gets_in_under_a_box(kind):
    """The map's texels are 0.3 to 0.5 wide, and the slab is 0.1 thick."""
    block, light = stage.box(WHITE, (-2, 2, 0), scale=(4, 4, 12)), light_at(kind, 40, 40)
    scene = stage.staged(slab(), block, lights=[light], eye=(4, 3, 0))
    points, color = read(scene, name="position"), read(scene)[..., 0]
    x, y, z = np.moveaxis(points, -1, 0)
    at_its_foot = (abs(y) < 0.01) & (x > 0) & (x < 1) & (abs(z) < 2)
    assert at_its_foot.sum() > 100 and x[at_its_foot].min() < 0.1
    full = 2 / np.pi * np.sin(np.radians(40))
    assert color[at_its_foot & (x < 0.3)].mean() < 0.15 * full
    assert color[at_its_foot & (x > 0.6)].max() == 0


@pytest.mark.parametrize("fov", [90, 140, 0])
def test_shadows_reach_the_shadow_distance_across_the_whole_view(fov):
    roof, ground = stage.box(WHITE, (0, 40, 0), scale=(900, 1, 900)), slab()
    light = light_at(gfx.DirectionalLight, 80, 100)
    scene = stage.staged(ground, roof, lights=[light], cascades=4, shadow_distance=50)
    camera = scene.camera = gfx.PerspectiveCamera(fov, width=150, height=100, depth_range=(1, 500))
    camera.local.position = 0, 30, 0
    camera.look_at((0, 0, -0.01))
    assert read(scene, name="depth").all() and read(scene)[..., :3].max() < 0.01
    roof.cast_shadow = False
    scene.update()
    assert read(scene)[..., :3].min() > 0.5
