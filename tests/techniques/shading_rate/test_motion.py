"""Motion vectors against projected points, and motion blur against a box filter."""

import numpy as np
import pygfx as gfx
import pylinalg as la
import pytest

import gpuexp as gx
from tests.stage import bending_bar, morphing_ball, sheet, staged
from tests.techniques.shading_rate.rig import flat, linear, patch, showing, sliding

SIZE = (96, 64)
SHOW_MOTION = showing("read_motion(pixel.uv) * 16.0 + 128.0, 0.0", "motion")


def motion(scene, time=0.0):
    return (gx.render(scene, [SHOW_MOTION], size=SIZE, time=time)[..., :2] - 128.0) / 16


def assert_follows(scene, point):
    """`point()` is where one spot of a surface is, as the scene is posed."""
    places = []
    scene.camera.set_view_size(*SIZE)
    for time in 0.5 - 1 / 60, 0.5:
        scene.animate(time)
        x, y, _ = la.vec_transform(point(), scene.camera.camera_matrix)
        places.append(np.array([0.5 + x / 2, 0.5 - y / 2]) * SIZE)
    column, row = places[1].astype(int)
    assert np.linalg.norm(places[1] - places[0]) > 1
    assert motion(scene, 0.5)[row, column] == pytest.approx(places[1] - places[0], abs=0.15)


def test_an_object_moves_and_its_neighbour_does_not():
    found = motion(sliding(SIZE, patch(8, 8, 16, 16), patch(40, 8, 16, 16), by=(3, -1.5)))
    expected = np.zeros_like(found)
    expected[8:24, 8:24] = 3, -1.5
    assert np.array_equal(found, expected)


def test_a_moving_camera_gives_parallax_and_leaves_the_sky_still():
    def animate(time):
        scene.camera.local.position = 12 * (time - 0.5), 6 * (time - 0.5), 5 - 9 * (time - 0.5)

    near, far = (-1, 0.5, 1), (1.5, -1, -4)
    sheets = (sheet(gfx.MeshBasicMaterial(), each) for each in (near, far))
    scene = staged(*sheets, eye=(0, 0, 5), lights=[], animate=animate)
    assert_follows(scene, lambda: near)
    assert_follows(scene, lambda: far)
    assert not motion(scene, 0.5)[0].any()


def test_a_turning_camera_moves_the_sky():
    def animate(time):
        scene.camera.local.euler_y = 2 * (time - 0.5)

    scene = staged(eye=(0, 0, 5), lights=[], animate=animate)
    assert_follows(scene, lambda: (3e4, 1e4, -1e5))


def test_a_skin_moves_with_its_bones():
    bar, bone = bending_bar(gfx.MeshBasicMaterial())

    def animate(time):
        bone.local.euler_z = 9 * (time - 0.5) + 0.4

    scene = staged(bar, eye=(0, 0, 5), lights=[], animate=animate)
    assert_follows(scene, lambda: la.vec_transform((0, 0.8, 0.25), bone.world.matrix))
    assert not motion(scene, 0.5)[44:47, 47:49].any()  # the foot


def test_a_morph_moves_with_its_weights():
    ball = morphing_ball(gfx.MeshBasicMaterial())

    def animate(time):
        ball.morph_target_influences = [0, 10 * (time - 0.5) + 0.3]

    scene = staged(ball, eye=(0, 0, 5), lights=[], animate=animate)
    assert_follows(scene, lambda: (0, ball.morph_target_influences[1], 0.7))


def test_with_no_animation_nothing_has_moved_whatever_was_drawn_before():
    scene = flat(SIZE, thing := patch(8, 8, 16, 16))
    with gx.Renderer(scene, [SHOW_MOTION], size=SIZE) as renderer:
        renderer.draw(0)
        thing.local.x += 3
        scene.camera.local.y += 2
        renderer.draw(1 / 60)
        assert (renderer.image()[..., :2] == 128).all()


@pytest.mark.parametrize("shutter", [0.5, 1])
def test_blur_spreads_an_edge_over_the_distance_moved(shutter):
    size = (48, 160)
    moving = gfx.Group().add(patch(-40, 0, 64, 160), patch(24, 0, 64, 160, color="#000"))
    scene = sliding(size, moving, by=(12, 0), motion_blur=shutter)
    profile = linear(gx.render(scene, size=size))[..., 0].mean(axis=0)
    expected = np.clip(0.5 - (np.arange(48) + 0.5 - 24) / (12 * shutter), 0, 1)
    assert profile == pytest.approx(expected, abs=0.05)


def test_blur_leaves_a_still_object_sharp_and_out_of_what_moves_behind_it():
    wall, still = patch(-40, 0, 200, 64, color="#00f"), patch(40, 20, 16, 16, away=5, color="#f00")
    scene = sliding(SIZE, wall, still, by=(5, 0), motion_blur=1)
    blurred = gx.render(scene, size=SIZE)
    scene.motion_blur = 0
    assert np.array_equal(blurred, gx.render(scene, size=SIZE))
