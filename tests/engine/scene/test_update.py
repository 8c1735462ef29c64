"""A renderer that outlives an edit draws what a new one would."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.stage import box, noise, staged, sun
from tests.support import assert_same_image, share_differing

SIZE = (32, 24)


def assert_followed(scene, edit):
    with gx.Renderer(scene, size=SIZE) as renderer:
        renderer.draw()
        before = renderer.image()
        edit()
        scene.update()
        renderer.draw()
        after = renderer.image()
    assert share_differing(before, after) > 0.01
    assert_same_image(after, gx.render(scene, size=SIZE))


def test_many_lights_can_be_added():
    scene = staged(box(gfx.MeshPhongMaterial(), scale=2), lights=[sun(intensity=0.2)])
    assert_followed(scene, lambda: scene.root.add(*(sun(intensity=0.2) for _ in range(8))))


def test_the_only_light_can_become_a_lamp():
    light, lamp = sun(), gfx.PointLight("#fff", 30, decay=2)
    lamp.local.position = 0, 1, 2.5
    scene = staged(box(gfx.MeshPhongMaterial(), scale=2), lights=[light])

    def swap():
        light.parent.remove(light)
        scene.root.add(lamp)

    assert_followed(scene, swap)


def test_a_scenes_first_texture_transform_is_followed():
    material = gfx.MeshBasicMaterial(map=noise(0))

    def shift():
        material.map.offset = 0.3, 0.1
        material.map.update_matrix()

    assert_followed(staged(box(material, scale=2)), shift)


def test_a_fogs_colour_can_be_an_array():
    red, blue = (gx.Fog(0.2, 2, np.array(color)) for color in ([1.0, 0, 0], [0, 0, 1.0]))
    scene = staged(box(gfx.MeshPhongMaterial()), fog=red)
    assert_followed(scene, lambda: setattr(scene, "fog", blue))


def test_an_animation_given_later_has_a_duration():
    scene = staged(box(gfx.MeshPhongMaterial()))
    assert scene.duration == 0
    scene.animate = lambda time: None
    assert scene.duration == 10
    scene.duration = 2
    with pytest.raises(gx.Error, match="duration must be a finite number"):
        scene.duration = float("nan")
    assert scene.duration == 2
