"""The pass's rate, an object's and the image's, against a NumPy reference."""

from itertools import product

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.techniques.shading_rate.rig import (
    COLORS,
    RATES,
    SHOW_RATES,
    SIDES,
    flat,
    patch,
    rates,
    spread,
)

COMBINERS = {
    "keep": lambda a, b: a + 0 * b,
    "override": lambda a, b: b + 0 * a,
    "min": np.minimum,
    "max": np.maximum,
    "multiply": np.multiply,
}
SIZE = (80, 72)


def combined(name, first, second):
    if first is None or second is None:
        return second if first is None else first
    return np.minimum(COMBINERS[name](first, second), 4)


@pytest.fixture(scope="module")
def renderer():
    """A column of tiles for an object of each rate, and one for an object that has none."""
    columns = (patch(8 * at, 0, 8, 72, name=name) for at, name in enumerate((*RATES, "plain")))
    with gx.Renderer(flat(SIZE, *columns), size=SIZE) as made:
        yield made


@pytest.mark.parametrize("combiners", list(product(COMBINERS, repeat=2)), ids="-".join)
def test_every_combination_is_per_axis_and_clamped(renderer, combiners):
    for pass_rate, of_pass in (None, None), ("2x1", SIDES[2]), ("2x4", SIDES[6]):
        technique = gx.ShadingRate(
            COLORS[:, None],
            passes=(),
            pass_rate=pass_rate,
            objects={rate: rate for rate in RATES},
            combiners=combiners,
        )
        renderer.techniques = [technique, SHOW_RATES]
        renderer.draw()
        drawn = [combined(combiners[0], of_pass, of_object) for of_object in (*SIDES, None)]
        expected = np.stack([combined(combiners[1], each, SIDES) for each in drawn], axis=1)
        assert np.array_equal(renderer.image()[..., :2], spread(expected, SIZE))


def test_a_pass_rate_needs_no_objects():
    technique = gx.ShadingRate("2x1", passes=(), pass_rate="1x2")
    assert (rates(flat((8, 8)), technique, (8, 8)) == 1).all()


def test_the_innermost_name_wins_and_a_shared_tile_takes_the_finest_of_each_axis():
    size = (32, 8)
    car = gfx.Group(name="car").add(patch(0, 0, 12, 8), patch(12, 0, 12, 8, name="wheel"))
    technique = gx.ShadingRate("4x4", passes=(), objects={"car": "1x4", "wheel": "4x2"})
    found = rates(flat(size, car), technique, size)[0, ::8]
    assert found.tolist() == [[1, 4], [1, 2], [4, 2], [4, 4]]


@pytest.mark.parametrize("order", [1, -1])
def test_object_rates_survive_batching(order):
    size = (16, 8)
    scene = flat(size, patch(0, 0, 8, 8, name="a", color="red"), patch(8, 0, 8, 8, color="blue"))
    techniques = [gx.Batching(), gx.ShadingRate("4x4", passes=(), objects={"a": "2x1"})][::order]
    image = gx.render(scene, [*techniques, SHOW_RATES], size=size)
    assert image[0, ::8, :2].tolist() == [[2, 1], [4, 4]]
