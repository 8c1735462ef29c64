import numpy as np
import pytest

import gpuexp as gx
from examples.depth_prepass import DepthPrepass
from tests.examples.kit import SIZE, orders
from tests.graph.kit import Edit, after, every_kind_of_mesh, two_boxes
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
    assert np.array_equal(after(scene, [DepthPrepass(), idle], "depth"), after(scene, [], "depth"))


def test_it_says_when_no_mesh_is_large_enough():
    (note,) = gx.Renderer(two_boxes(), [DepthPrepass(1000)], size=SIZE).frame.notes
    assert "no opaque mesh" in note
