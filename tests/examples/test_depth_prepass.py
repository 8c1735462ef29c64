import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.depth_prepass import DepthPrepass
from tests import stage
from tests.engine.graph.kit import Edit, after, every_kind_of_mesh, two_boxes
from tests.examples.kit import SIZE, orders
from tests.stage import drawn


@pytest.fixture(scope="module")
def scene():
    return every_kind_of_mesh()


@orders
@pytest.mark.parametrize("min_radius", [0, 1.5])
def test_the_picture_is_the_baselines(scene, arm, min_radius):
    image, draws, _ = drawn(scene, arm(DepthPrepass(min_radius)), SIZE)
    assert np.array_equal(image, drawn(scene, arm(), SIZE)[0])
    assert draws["prepass"] > 0


def test_only_large_meshes_are_drawn_twice(scene):
    _, draws, frame = drawn(scene, [DepthPrepass(1.5)], SIZE)
    assert 0 < draws["prepass"] == (frame.draws("gbuffer")["radius"] >= 1.5).sum() < 7


def test_the_gbuffer_is_tested_against_the_prepass(scene):
    """With nothing left for the G-buffer to draw, the depth is still whole."""
    idle = Edit(lambda frame: frame.with_draws("gbuffer", frame.draws("gbuffer")[:1]))
    early, whole = after(scene, [DepthPrepass(), idle], "depth"), after(scene, [], "depth")
    assert np.allclose(early, whole, rtol=1e-5, atol=0)


@orders
@pytest.mark.parametrize("min_radius", [0, 1.5])
def test_of_coplanar_meshes_the_baselines_shows(arm, min_radius):
    """They tie between meshes, and between the triangles of one."""
    square = gfx.plane_geometry(4, 4)
    corners = square.positions.data[square.indices.data.ravel()]
    doubled = gfx.Geometry(
        positions=np.tile(corners, (2, 1)),
        indices=np.arange(12, dtype="u4").reshape(4, 3),
        colors=np.float32([(1, 0, 0), (0, 1, 0)]).repeat(6, axis=0),
    )
    scene = stage.staged(
        stage.mesh(doubled, gfx.MeshBasicMaterial(color_mode="vertex")),
        stage.mesh(square, gfx.MeshBasicMaterial(color="#00f")),
        stage.box(gfx.MeshBasicMaterial(), (0, 0, -3)),
        eye=(0, 0, 5),
    )
    image = gx.render(scene, arm(DepthPrepass(min_radius)), size=SIZE)
    assert np.array_equal(image, gx.render(scene, arm(), size=SIZE))
    assert image[24, 30].tolist() == [255, 0, 0, 255]


def test_it_says_when_no_mesh_is_large_enough():
    (note,) = gx.Renderer(two_boxes(), [DepthPrepass(1000)], size=SIZE).frame.notes
    assert "no opaque mesh" in note
