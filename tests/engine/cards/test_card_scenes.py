"""The built-in card scenes, and the counts that the techniques promise on them."""

import numpy as np
import pytest

import gpuexp as gx
from tests.engine.cards.drawing import ATLAS, DEDUP, assert_identical

SIZE = (160, 90)

each_scene = pytest.mark.parametrize("make", [gx.scenes.cards, gx.scenes.panels])


def steady(scene, techniques):
    with gx.Renderer(scene, techniques, size=SIZE) as renderer:
        return [renderer.draw(time) for time in (0.1, 0.2)][-1], renderer.image()


def test_fifty_cards_need_five_uploads_at_most():
    scene = gx.scenes.cards()
    (baseline, wanted), (row, image) = steady(scene, []), steady(scene, [DEDUP])
    assert 550 <= baseline["uniform_uploads"] <= 700
    assert 1 <= row["uniform_uploads"] <= 5
    assert_identical(image, wanted)


def test_two_hundred_panels_need_twelve_passes_at_most():
    scene = gx.scenes.panels()
    with (
        gx.Renderer(scene, size=SIZE) as baseline,
        gx.Renderer(scene, [ATLAS], size=SIZE) as packed,
    ):
        assert baseline.draw()["render_passes"] > 800
        assert packed.draw()["render_passes"] <= 12
        assert_identical(packed.image(), baseline.image())


def test_uploads_grow_with_the_share_that_animates():
    scenes = (gx.scenes.cards(20, animated=share) for share in (0, 0.25, 1))
    still, some, every = (steady(scene, [DEDUP])[0]["uniform_uploads"] for scene in scenes)
    assert still == 1  # the time
    assert 1 + 2 * 5 <= some <= 1 + 3 * 5 < 1 + 2 * 20 <= every


@each_scene
def test_the_animation_loops_and_never_rebuilds_the_frame(make):
    scene, images = make(6, animated=1), []
    with gx.Renderer(scene, [ATLAS], size=SIZE) as renderer:
        frame = renderer.frame
        for time in np.linspace(0, scene.duration, 5):
            renderer.draw(time)
            images.append(renderer.image().copy())
            assert renderer.frame is frame
    assert not np.array_equal(images[0], images[1])
    assert_identical(images[0], images[-1])


@each_scene
def test_an_empty_page_and_bad_counts(make):
    assert (gx.render(make(0), size=SIZE)[..., 3] == 255).all()
    for options in ({"count": -1}, {"count": 2.5}, {"count": 10**6}, {"animated": 2}):
        with pytest.raises(gx.Error, match=next(iter(options))):
            make(**options)
