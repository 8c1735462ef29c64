import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.fxaa import Fxaa
from tests import stage
from tests.examples.kit import SIZE, linear


@pytest.mark.parametrize("turn", [0.12, -0.35])
def test_edges_come_nearer_to_their_true_coverage_and_the_rest_stays(turn):
    square = stage.sheet(gfx.MeshBasicMaterial(color="#fff"), scale=2.7, turn=(0, 0, turn))
    scene = stage.staged(square, gfx.Background.from_color("#000"), eye=(0, 0, 5))
    exact, plain, smooth = (
        linear(gx.render(scene, techniques, size=SIZE))[..., 0]
        for techniques in ([gx.Supersample(4)], [], [Fxaa()])
    )
    assert np.abs(smooth - exact).sum() < 0.5 * np.abs(plain - exact).sum()
    is_flat = np.hypot(*np.gradient(plain)) == 0
    assert np.array_equal(smooth[is_flat], plain[is_flat])


def test_a_faint_edge_is_left_alone():
    square = stage.sheet(gfx.MeshBasicMaterial(color="#888"), scale=2, turn=(0, 0, 0.2))
    scene = stage.staged(square, gfx.Background.from_color("#808080"))
    assert np.array_equal(gx.render(scene, [Fxaa()], size=SIZE), gx.render(scene, size=SIZE))
