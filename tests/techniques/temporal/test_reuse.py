"""ShadingRate(reuse=True), against the baseline and against the same rate without reuse."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.engine.graph.kit import SIZE, two_boxes

FRAME = 1 / 60


def wall(animate=None):
    scene = stage.staged(
        stage.sheet(gfx.MeshStandardMaterial(map=stage.noise(1, 24)), scale=8), eye=(0, 0, 5)
    )
    scene.animate = animate and (lambda time: animate(scene, time))
    return scene


def pan(scene, time):
    scene.camera.local.x = 2 * (time - 1)


def slide(scene, time):
    scene.root.children[0].local.x = 2 * (time - 1)


def pair(scene, *techniques):
    with gx.Renderer(scene, techniques, size=SIZE) as renderer:
        return np.array(
            [renderer.draw(time) and renderer.image() for time in (1, 1 + FRAME)], float
        )


@pytest.mark.parametrize(("animate", "most"), [(None, 0.2), (pan, 0.6), (slide, 0.6)])
def test_it_is_closer_to_the_baseline_and_flickers_less(animate, most):
    scene = wall(animate)
    full = pair(scene)
    plain, reused = (
        pair(scene, gx.ShadingRate("4x4", passes="lighting", reuse=each)) - full
        for each in (False, True)
    )
    assert np.abs(reused).mean() < most * np.abs(plain).mean()
    if animate:
        assert np.abs(reused[1] - reused[0]).mean() < np.abs(plain[1] - plain[0]).mean()


@pytest.mark.parametrize(("rate", "area"), [("4x4", 16), ("2x2", 4), ("1x4", 4), ("4x2", 8)])
def test_every_pixel_has_its_turn_and_no_more_are_shaded(rate, area):
    stamp = gx.Pass(
        "stamp",
        "fn shade(p: Pixel) -> vec4f { return vec4f(vec2f(p.xy) + 1.0, 0.0, 1.0); }",
        reads=[],
    )
    turns = np.zeros(SIZE[::-1], int)
    with gx.Renderer(
        wall(), [stamp, gx.ShadingRate(rate, passes="stamp", reuse=True)], size=SIZE
    ) as renderer:
        rows, columns = np.indices(turns.shape)
        for frame in range(16):
            renderer.draw(frame * FRAME)
            samples = renderer.read("stamp/samples")
            turns |= (samples[..., 0] == columns + 1) & (samples[..., 1] == rows + 1)
        shaded = next(each["shaded"] for each in renderer.passes if each["pass_name"] == "stamp")
    assert turns.all() and shaded == 1 / area


def test_the_same_call_gives_the_same_picture_whatever_came_before():
    scene, arm = two_boxes(fog=gx.Fog(0.1, 8)), [gx.ShadingRate("4x4", reuse=True)]
    with gx.Renderer(scene, arm, size=(37, 21)) as renderer:
        renderer.draw(5.0)
        renderer.size = SIZE
        renderer.draw(1.0)
        assert np.array_equal(renderer.image(), gx.render(scene, arm, size=SIZE, time=1.0))


def test_still_fog_comes_close_to_the_baseline():
    scene = two_boxes(fog=gx.Fog(0.2, 8, distance=12), lights=[stage.sun(intensity=8, shadow=True)])
    full = gx.render(scene, size=SIZE).astype(int)
    plain, reused = (
        np.abs(gx.render(scene, [gx.ShadingRate("4x4", reuse=each)], size=SIZE) - full).mean()
        for each in (False, True)
    )
    assert reused < plain / 2


def test_a_cut_leaves_no_ghost():
    def cut(scene, time):
        scene.camera.local.position = (0, 0, 5) if time < 1 + FRAME / 2 else (1.5, 1, 2)

    scene = wall(cut)
    full = pair(scene)[1]
    plain, reused = (
        pair(scene, gx.ShadingRate("4x4", passes="lighting", reuse=each))[1]
        for each in (False, True)
    )
    assert np.abs(reused - full).mean() < 1.2 * np.abs(plain - full).mean()


def test_it_needs_the_smooth_filter():
    with pytest.raises(gx.Error, match="filter='smooth'"):
        gx.ShadingRate(filter="blocks", reuse=True)
