"""Points, lines and wireframes against pygfx, and against their geometry."""

import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuexp as gx
from gpuexp._engine.scene.points_lines import pieces
from tests import stage
from tests.engine.pipeline.points_lines import kit
from tests.engine.pipeline.points_lines.kit import line, on_black, points
from tests.reference import pygfx_image

SIZE = (320, 240)


def share_unlike_pygfx(scene):
    """Of the pixels that either renderer draws."""
    ours, theirs = gx.render(scene, size=SIZE), pygfx_image(scene, SIZE)
    drawn = ours[..., :3].any(axis=-1) | theirs[..., :3].any(axis=-1)
    assert drawn.sum() > 100 and not scene.notes
    return (abs(ours.astype(int) - theirs).max(axis=-1)[drawn] > 8).mean()


# Thin lines follow the rasteriser's own rule in pygfx, and its joins and wires are cut otherwise.
@pytest.mark.parametrize(
    ("kinds", "most"), [(kit.every_point, 0.001), (kit.every_line, 0.1), (kit.every_wireframe, 0.1)]
)
def test_every_kind_looks_as_in_pygfx(kinds, most):
    shares = {
        name: share_unlike_pygfx(on_black(each, eye=(0, 0.5, 6))) for name, each in kinds().items()
    }
    assert {name: share for name, share in shares.items() if share > most} == {}


def test_helpers_and_meshes_hide_each_other_as_in_pygfx():
    solid = stage.box(gfx.MeshBasicMaterial(color="#08f"))
    around = gfx.BoxHelper(2, thickness=3, color="#ff0")
    cloud = points([(0, 0, 1), (0, -0.3, -1), (0.9, 0, -1)], gfx.PointsMaterial(12, color="#f00"))
    assert share_unlike_pygfx(on_black(solid, around, cloud)) < 0.01


def area(scene, techniques=(), size=(96, 72), **options):
    """In pixels of white."""
    red = gx.render(scene, techniques, size=size, **options)[..., 0] / 255
    return float(np.where(red > 0.04, ((red + 0.055) / 1.055) ** 2.4, red / 12.92).sum())


@pytest.mark.parametrize("techniques", [[], [gx.Supersample(2)], [gx.TemporalAA(0.5)]], ids=repr)
def test_a_size_is_in_pixels_of_the_picture(techniques):
    disc = on_black(points([(0, 0, 0)], gfx.PointsMaterial(30)))
    assert area(disc, techniques) == pytest.approx(np.pi * 15**2, rel=0.05)


def test_a_line_that_passes_the_camera_is_cut_at_the_near_plane():
    def along(end):
        return on_black(line([(0, 0, -5), (0, 0, end)], gfx.LineMaterial(4)), eye=(0, 1, 5))

    through, short = (gx.render(along(end), size=(96, 72)) for end in (50, 4.5))
    assert through[-1, :, 0].any()
    assert_array_equal(through, short)


def test_a_translucent_join_is_blended_once():
    faint = gfx.LineMaterial(12, alpha_mode="blend", opacity=0.5)
    image = gx.render(on_black(line([(-2, -1, 0), (0, 1, 0), (2, -1, 0)], faint)), size=(96, 72))
    assert set(np.unique(image[..., 0])) == {0, 188}


def test_a_long_line_is_the_same_in_pieces(monkeypatch):
    turn = np.linspace(0, 12, 41)
    spiral = np.c_[np.cos(turn), np.sin(turn), 0 * turn] * turn[:, None] / 7

    def drawn():
        dashed = line(spiral, gfx.LineMaterial(2, dash_pattern=(3, 2)))
        return stage.drawn(on_black(dashed, points(spiral / 2, gfx.PointsMaterial(3))))

    whole, draws, _ = drawn()
    monkeypatch.setattr(pieces, "PIECE_QUADS", 8)
    monkeypatch.setattr(pieces, "_PAGE_NODES", 32)
    cut, more_draws, _ = drawn()
    assert (draws["points_lines"], more_draws["points_lines"]) == (2, 11)
    assert_array_equal(cut, whole)


def test_transforms_are_followed_and_edits_after_an_update():
    dot = points([(0, 0, 0)], gfx.PointsMaterial(5, color="#f00"))
    scene, there = on_black(dot), (1, 0.5, 0)
    with gx.Renderer(scene, size=stage.SIZE) as renderer:
        renderer.draw()
        dot.local.position = there
        renderer.draw()
        assert_allclose(renderer.image()[stage.pixel_of(scene, there)], (255, 0, 0, 255))
        dot.material.color = "#0f0"
        dot.geometry.positions.data[0, 0] = -2
        dot.geometry.positions.update_full()
        scene.update()
        renderer.draw()
        assert_allclose(renderer.image()[stage.pixel_of(scene, (-1, 0.5, 0))], (0, 255, 0, 255))


def test_a_scene_of_points_alone_is_framed():
    cloud = points([(100, 0, 0), (104, 1, 0), (102, 0, 3)], gfx.PointsMaterial(4))
    assert area(gx.Scene(gfx.Scene().add(cloud))) == pytest.approx(3 * np.pi * 2**2, rel=0.2)


def test_what_is_not_finite_or_empty_draws_nothing():
    broken = [(np.nan, 0, 0), (np.inf, 0, 0), (0, 1e30, 0)]
    none = points([(0, 0, 0)], gfx.PointsMaterial())
    none.geometry.positions.draw_range = 0, 0
    things = points(broken, gfx.PointsMaterial(9)), line(broken, gfx.LineMaterial(9)), none
    assert area(on_black(*things)) == 0


def test_missing_colours_are_an_error_and_losses_are_notes():
    with pytest.raises(gx.Error, match="0 colors where its material needs 2"):
        on_black(points([(0, 0, 0), (1, 0, 0)], gfx.PointsMaterial(color_mode="vertex")))
    heart = points([(0, 0, 0)], gfx.PointsMarkerMaterial(marker="heart"))
    heart.cast_shadow = True
    with pytest.warns(UserWarning, match="heart"):
        assert "points and lines cast no shadows" in on_black(heart).notes
