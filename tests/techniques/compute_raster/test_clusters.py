"""What is rejected within a mesh or a cloud. The picture never changes."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp.techniques._compute_raster import meshes, points
from tests.support import share_differing
from tests.techniques.compute_raster.kit import (
    COMPUTE,
    SIDE,
    computed,
    drawn,
    grid,
    head_on,
    in_perspective,
    soup,
)

SIZE = (SIDE, SIDE)


def ball(side, z=-2.0):
    sphere = gfx.sphere_geometry(1, 128, 64)
    corners = sphere.positions.data[sphere.indices.data]
    mesh = gfx.Mesh(*soup(np.random.default_rng(0).permutation(corners), side=side))
    mesh.local.z, mesh.local.scale, mesh.local.euler = z, (1.2, 0.7, 1), (0.4, 0.3, 0)
    return mesh


def share_drawn(scene, culling):
    whole, culled = computed(scene), computed(scene, [culling])
    assert whole["image"].any() and np.array_equal(whole["image"], culled["image"])
    return culled["triangles"] / whole["triangles"]


def test_clusters_outside_the_frustum():
    scene = head_on(gfx.Mesh(*soup(grid(*[np.linspace(-128, 128, 129)] * 2))))
    assert 1 / 16 <= share_drawn(scene, gx.Culling(occlusion=False)) < 0.12


@pytest.mark.parametrize(
    ("side", "low", "high"), [("front", 0.2, 0.6), ("back", 0.6, 0.95), ("both", 0.9, 1)]
)
def test_clusters_that_face_away(side, low, high):
    assert low < share_drawn(in_perspective(ball(side)), gx.Culling(occlusion=False)) <= high


def test_clusters_behind_the_rest_of_their_own_mesh():
    assert share_drawn(in_perspective(ball("both")), gx.Culling()) < 0.8


@pytest.mark.parametrize("room", [meshes.MAX_POSTPONED, 3])
def test_clusters_that_come_into_sight_are_drawn_in_that_frame(room, monkeypatch):
    monkeypatch.setattr(meshes, "MAX_POSTPONED", room)
    mesh = ball("both")
    scene = in_perspective(mesh, animate=lambda time: setattr(mesh.local, "z", -2 - time))
    with gx.Renderer(scene, [gx.Culling(), COMPUTE], size=SIZE) as renderer:
        for time in (0, 1.5, -0.9, 0.2):
            renderer.draw(time)
            assert np.array_equal(
                renderer.image(), gx.render(scene, [COMPUTE], size=SIZE, time=time)
            )


def test_a_selection_of_the_users_can_reject_parts():
    class Right:
        def apply(self, frame):
            return frame.with_selection(
                "fn choose(candidate: Candidate) -> i32 { return standard_choose(candidate); }",
                parts="""fn test_part(box: PosedBox) -> u32 {
                    let is_left = box.relative_center.x + view.origin.x < 0.0;
                    return select(standard_test_part(box), PART_SKIPPED, is_left);
                }""",
            )

    scene = head_on(gfx.Mesh(*soup(grid(*[np.linspace(-32, 32, 65)] * 2))))
    is_covered = computed(scene, [Right()])["image"][..., 3] > 0
    assert is_covered[:, 40:].all() and not is_covered[:, :24].any()


def cloud(count, spread, size=3, **options):
    random = np.random.default_rng(count)
    geometry = gfx.Geometry(
        positions=np.float32(random.uniform(-1, 1, (count, 3)) * spread),
        colors=random.random((count, 3), np.float32),
        sizes=np.float32(size * random.uniform(0.5, 1, count)),
    )
    modes = {"color_mode": "vertex", "size_mode": "vertex", "alpha_mode": "solid"}
    return gfx.Points(geometry, gfx.PointsMaterial(**modes, **options))


def assert_like_hardware(scene, image, time=0.0):
    assert share_differing(gx.render(scene, size=SIZE, time=time), image) < 0.01


@pytest.mark.parametrize("spread", [(128, 128, 1), (30, 30, 100)], ids=["outside", "hidden"])
def test_clusters_of_points(spread):
    dots = cloud(40_000, spread, 6)
    scene = head_on(dots, animate=lambda time: setattr(dots.local, "euler_y", time))
    with gx.Renderer(scene, [COMPUTE], size=SIZE) as renderer:
        for time in (0, 3):
            renderer.draw(time)
            first = renderer.image()
            assert_like_hardware(scene, first, time)
            *_, settled = (renderer.draw(time) for _ in range(17 if time else 1))
            assert 0 < settled["triangles"] < 0.6 * 2 * 40_000
            assert np.array_equal(renderer.image(), first)
        assert not any(each["draws"] for each in renderer.passes)


@pytest.mark.parametrize("room", [points.MAX_QUEUED, 3])
def test_large_points_and_those_whose_middles_are_off_screen(room, monkeypatch):
    monkeypatch.setattr(points, "MAX_QUEUED", room)
    near, aside = cloud(30, (3, 3, 2), 1.2, size_space="world"), cloud(300, 0.1, 40)
    near.local.z, aside.local.position = -3, (2.6, 0, -2)
    scene = in_perspective(near, aside)
    found = drawn(scene, [COMPUTE])
    assert not found["hardware"] and found["image"][32, -1, 3]
    assert_like_hardware(scene, found["image"])


@pytest.mark.parametrize(("cell", "color"), [(1.5, "#f76707"), (8, "#12b886")])
def test_the_view_of_sizes(cell, color):
    """Triangles of about 1 pixel, and of about 64 at twice the size."""
    scene = head_on(gfx.Mesh(*soup(grid(*[np.arange(-48, 49, cell)] * 2))))
    size = SIZE if cell < 2 else (96, 96)
    image = gx.render(scene, [gx.ComputeRaster(debug="sizes")], size=size)
    assert np.abs(image - 255 * np.array(gfx.Color(color).rgba)).max() < 2


def test_the_view_of_clusters():
    """A cluster is 64 triangles of half a pixel, which lie together."""
    scene = head_on(gfx.Mesh(*soup(grid(*[np.linspace(-32, 32, 65)] * 2))))
    colors = gx.render(scene, [gx.ComputeRaster(debug="clusters")], size=SIZE).view("u4")[..., 0]
    assert len(np.unique(colors)) == 128
    assert (colors[:, 1:] == colors[:, :-1]).mean() > 0.7


@pytest.mark.parametrize("pixels", [2, 32])
def test_the_sheets_fill_the_picture_with_triangles_of_their_size(pixels):
    found = drawn(gx.scenes.triangles(pixels, layers=3, height=72), [], size=(128, 72))
    assert found["image"][..., 3].all() and found["triangles"] == 3 * 128 * 72 / pixels
