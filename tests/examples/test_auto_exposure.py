import numpy as np
import pygfx as gfx
import pytest
from scipy.stats import trim_mean

import gpuexp as gx
from examples.auto_exposure import AutoExposure
from tests import stage
from tests.examples.kit import linear, orders

SIZE = (70, 45)  # no multiple of a workgroup


@pytest.fixture
def scene():
    ball = stage.ball(gfx.MeshStandardMaterial(map=stage.noise(1)))
    return stage.staged(stage.floor(), ball, lights=[stage.sun(intensity=0.3)])


def read(scene, techniques, *names):
    with gx.Renderer(scene, techniques, size=SIZE) as renderer:
        renderer.draw()
        return renderer.image(), *(renderer.read(name) for name in names)


@orders
def test_the_histogram_the_exposure_and_the_picture_are_numpys(scene, arm):
    color = read(scene, arm(), "color")[1][..., :3].astype(float)
    luminance = color @ (0.2126, 0.7152, 0.0722)
    levels = np.log2(luminance[luminance > 0]).clip(-12, 3.99)
    image, bins, (stops,) = read(scene, arm(AutoExposure()), "bins", "stops")
    assert bins.sum() == len(levels)
    assert abs(bins - np.histogram(levels, 64, (-12, 4))[0]).sum() <= 4  # those on a bin's edge
    assert stops == pytest.approx(np.log2(0.18) - trim_mean(levels, 0.1), abs=0.125)
    assert stops > 1
    assert linear(image) == pytest.approx(np.minimum(color * 2**stops, 1), abs=0.006)


def test_it_adapts_step_by_step_to_four_times_the_light(scene):
    with gx.Renderer(scene, [AutoExposure(adaptation=0.5)], size=SIZE) as renderer:
        renderer.draw()
        first, history = renderer.read("stops")[0], []
        scene.root.children[-1].intensity *= 4
        scene.update()
        for _ in range(3):
            renderer.draw()
            history.append(renderer.read("stops")[0] - first)
    assert history == pytest.approx([-1, -1.5, -1.75], abs=0.03)


def test_a_black_picture_keeps_its_exposure(scene):
    scene.root.children[-1].intensity = 0
    scene.update()
    assert read(scene, [AutoExposure()], "stops")[1] == 0
