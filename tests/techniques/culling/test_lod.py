"""`Lod` draws fewer triangles, and stays within its error."""

import numpy as np
import pygfx as gfx
import pytest
from scipy.ndimage import binary_dilation

import gpuexp as gx
from gpuexp._data.labels import describe
from gpuexp.techniques._lod.simplify import simplified
from tests.benchmarks.compute_raster import bumpy_ball
from tests.reference import covered_flip
from tests.stage import bending_bar, mesh, noise, staged
from tests.techniques.culling.kit import CUBE, GREEN, RED, SIZE, crowd, settled, without

BALL = gfx.sphere_geometry(1, 48, 32)
DIAMOND = gfx.octahedron_geometry(1)
AWAY = [(-1.5, 0.5, 1), (2, -1, -6), (0, -3, -20), (12, -9, -60)]


def triangles_of(geometry):
    return len(geometry.indices.data)


def shape_of(geometry, material=RED):
    return gx.Renderer(staged(mesh(geometry, material)), size=SIZE).frame.shapes[0]


def assert_outlines_agree(a, b, pixels):
    a, b, near = a[..., 3] > 0, b[..., 3] > 0, np.ones((2 * pixels + 1,) * 2)
    assert a.any() and not (a & ~binary_dilation(b, near)).any()
    assert not (b & ~binary_dilation(a, near)).any()


def test_more_pixels_allow_fewer_triangles_and_outlines_stay_within_them():
    scene = staged(crowd(AWAY, [1, -1, 1, 1], BALL))
    row, full, _ = settled(scene, [])
    counts = [row["triangles"]]
    for pixels in (0, 1, 3):
        row, picture, _ = settled(scene, [gx.Lod(pixels)])
        assert_outlines_agree(full, picture, pixels)
        both = (full[..., 3] > 0) & (picture[..., 3] > 0)
        assert np.abs(full.astype(int) - picture)[both].mean() <= 8 * pixels  # and not inside out
        counts.append(row["triangles"])
    assert counts[0] == counts[1] > 10 * counts[2] and counts[2] > counts[3]


@pytest.mark.parametrize("ball", [BALL, gfx.sphere_geometry(1, 400, 100)], ids=["plain", "dense"])
def test_a_levels_error_is_its_true_distance_from_a_sphere(ball):
    levels = simplified(shape_of(ball))
    assert len(levels) >= 5 and len(levels[-1]["triangles"]) <= 24
    weights = np.random.default_rng(0).dirichlet((0.5, 0.5, 0.5), 200)
    for level in levels:
        points = weights @ level["positions"][level["triangles"]]
        true = np.abs(np.linalg.norm(points, axis=-1) - 1).max()
        assert 0.85 * true - 0.004 < level["error"] < 1.5 * true + 0.004


def test_a_dense_textured_mesh_that_fills_the_picture_loses_most_triangles_and_keeps_its_look():
    ball = gfx.sphere_geometry(1, 240, 120)
    ball.positions.data[:] *= 1 + 0.03 * np.sin(9 * ball.positions.data).prod(axis=1)[:, None]
    scene = staged(mesh(ball, gfx.MeshBasicMaterial(map=noise(0, 4)), scale=2))
    row, picture, _ = settled(scene, [gx.Lod(0.3)])
    assert row["triangles"] < triangles_of(ball) / 2
    assert np.abs(picture - gx.render(scene, size=SIZE).astype(int)).mean() < 1


def test_bumps_that_are_under_a_pixel_high_still_shade():
    scene = staged(mesh(bumpy_ball(20_000), gfx.MeshPhongMaterial(), scale=1.9))
    full, levels = (gx.render(scene, each, size=(320, 180)) for each in ([], [gx.Lod()]))
    assert covered_flip(full, levels) < 0.025


def test_a_dense_flat_box_has_an_exact_level_of_few_triangles():
    levels = simplified(shape_of(gfx.box_geometry(1, 1, 1, 80, 80, 80)))
    assert min(len(each["triangles"]) for each in levels if each["error"] < 1e-6) < 50


def test_the_level_changes_where_its_error_is_one_pixel():
    """A pixel is a unit long here, so an error of 0.5 is one pixel at a scale of 2."""
    many = crowd([(-9, 0, 0), (0, 0, 0), (9, 0, 0)], [1.9, 2.1, 4.1], BALL, name="balls")
    scene = staged(many)
    scene.camera = gfx.OrthographicCamera(*SIZE, depth_range=(-20, 20))
    lod = gx.Lod(levels={"balls": [(CUBE, 0.25), (DIAMOND, 0.5)]})
    assert settled(scene, [lod])[0]["triangles"] == 8 + 12 + triangles_of(BALL)


@pytest.mark.parametrize("others", [[], [gx.Batching(), gx.Culling(), gx.VisibilityBuffer()]])
def test_a_given_level_looks_as_its_geometry_does(others):
    place, scales = [(-1.2, 0, 0), (1.2, 0, 0)], [1, -1]
    scene = staged(crowd(place, scales, BALL, name="balls"))
    row, picture, _ = settled(scene, [gx.Lod(50, levels={"balls": [DIAMOND]}), *others])
    wanted = gx.render(staged(crowd(place, scales, DIAMOND)), size=SIZE)
    assert row["triangles"] == 16 and np.abs(picture.astype(int) - wanted).max() <= 1
    # Its error is measured, and is more than a pixel here.
    near = settled(scene, [gx.Lod(levels={"balls": [DIAMOND]}), *others])[0]
    assert near["triangles"] == 2 * triangles_of(BALL)


def test_without_first_instance_the_picture_is_the_same(monkeypatch):
    scene = staged(crowd(AWAY, 1, BALL))
    picture = settled(scene, [gx.Lod()])[1]
    without("indirect-first-instance", monkeypatch)
    assert (settled(scene, [gx.Lod()])[1] == picture).all()


def test_flat_geometry_keeps_its_texture_and_its_colours():
    textured, painted = (gfx.plane_geometry(2, 2, 16, 16) for _ in range(2))
    textured.texcoords.data[:] **= 2
    painted.colors = gfx.Buffer(
        np.ones((17 * 17, 3), "f4") * (np.arange(17 * 17) % 2)[:, None].astype("f4")
    )
    for geometry, material in [
        (textured, gfx.MeshBasicMaterial(map=noise(0, 4))),
        (painted, gfx.MeshBasicMaterial(color_mode="vertex")),
    ]:
        scene = staged(mesh(geometry, material, scale=2))
        full = gx.render(scene, size=SIZE).astype(int)
        assert np.abs(settled(scene, [gx.Lod(0.3)])[1] - full).mean() < 1
        assert np.abs(settled(scene, [gx.Lod(99)])[1] - full).mean() > 2


def test_a_skinned_mesh_takes_only_given_levels_and_poses_them():
    bar = bending_bar(GREEN)[0]
    bar.name = "bar"
    scene = staged(bar)
    full, picture, _ = settled(scene, [])
    row, _, frame = settled(scene, [gx.Lod(9)])
    assert row["triangles"] == full["triangles"] and "skinned" in frame.notes[0]
    coarser = gfx.box_geometry(0.5, 2, 0.5, 1, 4, 1)
    row, coarse, _ = settled(scene, [gx.Lod(levels={"bar": [coarser]})])
    assert row["triangles"] == triangles_of(coarser)
    assert_outlines_agree(picture, coarse, 1)


def test_the_debug_view_colours_levels():
    picture = settled(staged(crowd(AWAY[:3], 1, BALL)), [gx.Lod(0.3, debug=True)])[1]
    colors = picture[picture[..., 3] > 0][:, :3].astype(float)
    hues = {tuple(each) for each in (2 * colors / colors.max(axis=1, keepdims=True)).round()}
    assert len(hues) >= 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pixels": -1}, "pixels must be"),
        ({"levels": [CUBE]}, "must map names"),
        ({"levels": {"balls": CUBE}}, "lists of up to 7"),
        ({"levels": {"balls": [RED]}}, "must be a pygfx.Geometry"),
        ({"levels": {"bals": [CUBE]}}, "nearest names are: 'balls'"),
        ({"levels": {"balls": [gfx.Geometry(positions=np.ones((4, 3), "f4"))]}}, "whole triangles"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(gx.Error, match=message):
        settled(staged(crowd(AWAY, 1, BALL, name="balls")), [gx.Lod(**options)])


def test_results_record_given_levels_by_their_content():
    assert describe(gfx.box_geometry()) == describe(CUBE) != describe(gfx.box_geometry(2))


def test_it_says_when_nothing_has_a_level():
    assert "no geometry has a coarser" in settled(staged(crowd(AWAY)), [gx.Lod()])[2].notes[0]


def test_the_debug_view_of_wireframes_alone_and_a_level_with_fractional_indices():
    scene = staged(mesh(CUBE, gfx.MeshBasicMaterial(wireframe=True), name="cube"))
    assert gx.render(scene, [gx.Lod(debug=True)], size=SIZE).any()
    level = gfx.Geometry(positions=np.eye(3, dtype="f4"))
    level.indices = gfx.Buffer(np.float32([[0, 1, 2]]))
    with pytest.raises(gx.Error, match="whole triangles"):
        gx.render(staged(mesh(CUBE, RED, name="cube")), [gx.Lod(levels={"cube": [level]})])
