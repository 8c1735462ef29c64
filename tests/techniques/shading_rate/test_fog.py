"""Fog against the integral that it stands for."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.stage import box
from tests.techniques.shading_rate.rig import flat, linear, patch

SIZE = (32, 32)
DENSITY = 0.02


def phase(cosine, g):
    return (1 - g * g) / (4 * np.pi * (1 + g * g - 2 * g * cosine) ** 1.5)


def scattered(start, end):
    """The share of light along a ray that is scattered between two distances."""
    return np.exp(-DENSITY * start) - np.exp(-DENSITY * end)


def seen(*objects, **fog):
    night = gfx.Background.from_color("#000")
    scene = flat(SIZE, night, *objects, fog=gx.Fog(DENSITY, **fog), shadow_size=256)
    return linear(gx.render(scene, size=SIZE))


def sun_from(position, intensity, **options):
    light = gfx.DirectionalLight("#fff", intensity, **options)
    light.local.position = position
    return light


def test_it_dims_a_surface_by_distance_and_ends_at_its_own():
    near, far = patch(0, 0, 16, 32, away=10), patch(16, 0, 16, 32, away=90)
    image = seen(near, far, distance=50)
    assert image[0, [0, -1], 0] == pytest.approx(np.exp(-DENSITY * np.array([10, 50])), abs=0.005)


def test_ambient_light_takes_the_fogs_colour():
    image = seen(gfx.AmbientLight("#fff", 2), color="#f0f", distance=50)
    assert image[5, 5] == pytest.approx(
        np.array([1, 0, 1]) * 2 / np.pi * scattered(0, 50), abs=0.005
    )


@pytest.mark.parametrize(("toward", "cosine"), [((0, 3, -4), 0.8), ((0, 1, 0), 0), ((0, 0, 1), -1)])
def test_sunlight_scatters_forward(toward, cosine):
    image = seen(sun_from(toward, 4), anisotropy=0.5, distance=50)
    assert image[5, 5, 0] == pytest.approx(4 * phase(cosine, 0.5) * scattered(0, 50), rel=0.02)


def under_a_roof(steps):
    """The sun is overhead. A roof shades the left half of the rays from 10 to 30 units away."""
    sun = sun_from((0, 50, 0.001), 12, cast_shadow=True)
    sun.shadow.camera.width = sun.shadow.camera.height = 80  # so that rays leave the map at 40
    sun.shadow.camera.depth_range = (1, 120)
    roof = box(gfx.MeshBasicMaterial(), (0, 10, -20), scale=(32, 1, 20))
    image = seen(sun, roof, steps=steps, anisotropy=0, distance=60)[..., 0] * 4 * np.pi / 12
    return image[:, :14], image[:, 18:]


@pytest.mark.parametrize("steps", [7, 29, 256])
def test_a_shadow_takes_its_stretch_out_of_the_ray(steps):
    shaded, open_air = under_a_roof(steps)
    assert open_air == pytest.approx(scattered(0, 60), abs=0.006)
    assert shaded.mean() == pytest.approx(scattered(0, 60) - scattered(10, 30), abs=0.006)


def test_steps_is_the_number_of_samples():
    one, many = under_a_roof(1)[0], under_a_roof(256)[0]
    assert (one < 0.01).mean() == pytest.approx(20 / 60, abs=0.04)
    assert (one > 0.69).mean() == pytest.approx(40 / 60, abs=0.04)
    assert many.std() < 0.004


def test_a_point_light_glows():
    lamp = gfx.PointLight("#fff", 1500, decay=2)
    lamp.local.position = 16, 6, -25
    image = seen(lamp, steps=128, anisotropy=0.3, distance=50)
    along = (np.arange(2000) + 0.5) / 40
    for row, column in (2, 16), (10, 3), (31, 31):
        squared = (column + 0.5 - 16) ** 2 + (row + 0.5 + 6) ** 2 + (along - 25) ** 2
        light = 1500 / squared * phase((25 - along) / np.sqrt(squared), 0.3)
        expected = (light * DENSITY * np.exp(-DENSITY * along)).mean() * 50
        assert image[row, column, 0] == pytest.approx(expected, rel=0.04)
