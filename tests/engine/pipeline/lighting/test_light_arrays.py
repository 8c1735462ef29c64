"""A light with a geometry is a light at each of its positions."""

import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.lighting.kit import SIZE, light_array, read

POINTS = np.float32([(-2, 1, 0), (2, 1.5, 1), (0, 2, -2)])
COLORS = np.float32([(1, 0.5, 0), (0.2, 0.4, 1), (0.5, 1, 0.5)])
AIMS = np.float32([(1, -1, 0), (-2, -2, 0), (0, -1, 1)])
OPTIONS = {"distance": 7, "decay": 2, "intensity": 9, "cast_shadow": True}


def under(lights):
    group = gfx.Group().add(*lights)
    group.local.euler_y, group.local.x, group.local.scale = 0.5, 0.3, 1.1
    return stage.staged(
        stage.floor(), stage.ball(gfx.MeshStandardMaterial()), lights=[group], shadow_size=64
    )


@pytest.mark.parametrize("kind", [gfx.PointLight, gfx.SpotLight])
def test_it_is_the_same_as_separate_lights(kind):
    separate = []
    for point, color, aim in zip(POINTS, COLORS, AIMS, strict=True):
        separate.append(light := kind(color, **OPTIONS))
        light.local.position = point
        if kind is gfx.SpotLight:
            light.target.local.position = point + aim
            separate.append(light.target)
    expected = read(under(separate))
    assert expected[..., :3].max() > 0.5
    assert_allclose(
        read(under([light_array(POINTS, kind, COLORS, AIMS, **OPTIONS)])), expected, atol=2e-3
    )


def test_lights_are_followed_however_they_move():
    array, single, by_matrix = (
        light_array(POINTS.copy(), **OPTIONS),
        gfx.PointLight(),
        gfx.SpotLight(),
    )
    by_matrix.local.state_basis = "matrix"
    scene = under([array, single, by_matrix])
    group, positions = array.parent, array.geometry.positions.data
    with gx.Renderer(scene, size=SIZE) as renderer:

        def check():
            renderer.draw()
            placed = positions @ array.world.matrix[:3, :3].T + array.world.position
            expected = [*placed, single.world.position, by_matrix.world.position]
            assert_allclose(renderer.read("lights")["position"], expected, atol=1e-6)
            assert np.array_equal(renderer.read("color"), read(scene))

        check()
        positions[1] = 1, 1, 2
        check()
        group.local.euler_x, single.local.y, by_matrix.local.z = 0.2, 2, 1
        check()
        scene.root.add(single, by_matrix)
        check()
        positions[0, 0] = np.nan
        renderer.draw()
        assert renderer.read("lights")["color"].any(axis=1).tolist() == [False, *[True] * 4]
        positions[0, 0] = 1
        check()
        assert renderer.read("lights")["color"].any(axis=1).all()


def test_arrays_that_do_not_fit_are_refused():
    with pytest.raises(
        gx.Error, match=r"colors .* must be an array of 3 x 3 or 3 x 4; got \(2, 3\)"
    ):
        under([light_array(POINTS, colors=COLORS[:2])])
    with pytest.raises(gx.Error, match="need 600 shadow maps"):
        under([light_array(np.zeros((100, 3)), cast_shadow=True)])
