"""While only the camera moves, motion vectors come from depth, and equal the rasterised ones."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.stage import ball, box, floor, staged

SIZE = 64, 48
GREY = gfx.MeshBasicMaterial(color="#888")
READER = gx.Pass("reader", "fn shade(p: Pixel) -> vec4f { return read_motion(p.uv).xyxy; }")


def flyby(*, is_ball_posed, orthographic=False):
    """A scene, and its ball. Setting a pose counts as moving, even if it is the same pose."""
    thing = ball(GREY)
    scene = staged(thing, box(GREY, (1.5, 0, -2)), floor(material=GREY))
    if orthographic:
        scene.camera = gfx.OrthographicCamera(6, 4.5, depth_range=(0.1, 30))

    def animate(time):
        scene.camera.local.position = 9 * time, 1.5, 5 - 6 * time
        scene.camera.look_at((0, 0, 0))
        if is_ball_posed:
            thing.local.x = 0

    scene.animate = animate
    return scene, thing


@pytest.mark.parametrize(
    ("techniques", "orthographic"),
    [([READER], False), ([gx.Batching(), gx.Culling(), READER], True)],
    ids=["plain", "culled and orthographic"],
)
def test_it_equals_what_the_raster_pass_writes_and_needs_a_kernel(techniques, orthographic):
    found = []
    for is_ball_posed in (False, True):
        scene, _ = flyby(is_ball_posed=is_ball_posed, orthographic=orthographic)
        with gx.Renderer(scene, techniques, size=SIZE) as renderer:
            calls = [renderer.draw(0.1)["calls"] for _ in range(2)][-1]
            names = [each["pass_name"] for each in renderer.passes]
            found.append((renderer.read("motion").astype(float), calls, names))
    (computed, more, names), (drawn, fewer, same_names) = found
    assert np.abs(drawn).max() > 0.5 and np.abs(computed - drawn).max() < 0.02
    assert more > fewer and names == same_names


def test_a_mesh_that_starts_to_move_has_its_motion_in_that_very_frame():
    scene, thing = flyby(is_ball_posed=False)

    def animate(time):
        if time > 1 or thing.local.x:
            thing.local.x = 12 * max(time - 1, 0)

    scene.animate = animate
    with gx.Renderer(scene, [READER], size=SIZE) as renderer:
        renderer.draw(0.5)
        assert not renderer.read("motion").any()
        renderer.draw(1.02)
        assert renderer.read("motion")[..., 0].max() > 1
