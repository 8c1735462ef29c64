import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.points_lines import kit
from tests.support import assert_same_image


@pytest.fixture(scope="module")
def scene():
    return kit.all_kinds()


@pytest.fixture(scope="module")
def baseline(scene):
    return stage.drawn(scene)[0]


@pytest.mark.parametrize(
    ("techniques", "notes"),
    [
        ([gx.Batching(), gx.UniformDedup(), gx.Bundles()], ["a draw for each object"]),
        ([gx.Culling(), gx.VisibilityBuffer()], ["all points and lines are drawn"]),
    ],
    ids=["batched", "culled"],
)
def test_lossless_techniques_keep_the_picture_and_say_what_they_leave(
    scene, baseline, techniques, notes
):
    picture, _, frame = stage.drawn(scene, techniques)
    assert_same_image(baseline, picture)
    assert all(any(words in note for note in frame.notes) for words in notes)


@pytest.mark.parametrize("techniques", [[], [gx.Bundles()]], ids=repr)
def test_blended_ones_are_sorted_again_when_they_move(techniques):
    red, blue = (
        kit.points([(0, 0, 0)], gfx.PointsMaterial(20, color=each, alpha_mode="blend", opacity=0.8))
        for each in ("#f00", "#00f")
    )
    with gx.Renderer(kit.on_black(red, blue, eye=(0, 0, 5)), techniques, size=(32, 32)) as renderer:
        for z in (1, -1, 1):
            red.local.z = z
            renderer.draw()
            r, _, b, _ = renderer.image()[16, 16]
            assert (r > b) == (z > 0)


def test_blended_ones_with_one_origin_are_sorted_by_their_bounds():
    red, blue = (
        kit.points([(0, 0, z)], gfx.PointsMaterial(20, color=each, alpha_mode="blend", opacity=0.8))
        for z, each in ((1, "#f00"), (-1, "#00f"))
    )
    image = gx.render(kit.on_black(red, blue, eye=(0, 0, 5)), size=(32, 32))
    assert image[16, 16, :3].tolist() == [231, 0, 111]


@pytest.mark.parametrize("kind", ["points", "line"])
def test_a_blended_one_lies_on_its_own_side_of_a_blended_mesh(kind):
    def seen(z, techniques=(), **options):
        blue = {"color": "#00f", "alpha_mode": "blend", "opacity": 0.8, **options}
        if kind == "points":
            thing = kit.points([(0, 0, z)], gfx.PointsMaterial(20, **blue))
        else:
            thing = kit.line([(-1, 0, z), (1, 0, z)], gfx.LineMaterial(9, **blue))
        pane = stage.sheet(gfx.MeshBasicMaterial(color="#f00", alpha_mode="blend", opacity=0.8))
        scene = kit.on_black(pane, thing, eye=(0, 0, 5))
        return gx.render(scene, techniques, size=(32, 32))[16, 16, :3].tolist()

    assert seen(-1) == seen(-1, [gx.Batching(), gx.Culling()]) == [231, 0, 111]
    assert seen(1) == seen(0) == seen(-1, depth_test=False) == [111, 0, 231]


def test_a_point_has_the_motion_of_a_mesh_in_its_place():
    def motion_of(thing):
        def animate(time):
            thing.local.position = (3 * time, 2 * time, 0)

        scene = kit.on_black(thing, eye=(0, 0, 5), animate=animate, motion_blur=True)
        with gx.Renderer(scene, size=(64, 48)) as renderer:
            renderer.draw(-1 / 60)
            renderer.draw(0)
            return renderer.read("motion")[24, 32]

    expected = motion_of(stage.sheet(gfx.MeshBasicMaterial()))
    assert np.all(abs(expected[:2]) > 0.1)
    assert_allclose(motion_of(kit.points([(0, 0, 0)], gfx.PointsMaterial(9))), expected, rtol=0.01)
    across = kit.line([(-1, 0, 0), (1, 0, 0)], gfx.LineMaterial(9))
    assert_allclose(motion_of(across), expected, rtol=0.01)
