"""A group's blur, against SciPy's Gaussian."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import gpuexp as gx
from tests.engine.cards.drawing import ATLAS, RATIOS, page, picture

LARGEST = 256

both_arms = pytest.mark.parametrize("techniques", [[], [ATLAS]], ids=["baseline", "atlas"])


def bars(**options):
    cards = [gx.Card(14 * i, 3 * i, 9, 30, fill=(1, i % 2, i / 4)) for i in range(5)]
    return gx.Card(14, 10, 66, 44, children=cards, **options)


def gaussian(image, across, down):
    return gaussian_filter(image, (down, across, 0), mode="constant")


@both_arms
@pytest.mark.parametrize("ratio", RATIOS)
@pytest.mark.parametrize("sigma", [0.6, 3, 11, 20])
def test_a_blur_is_gaussian(sigma, ratio, techniques):
    wanted = gaussian(picture(bars(), ratio=ratio), sigma * ratio, sigma * ratio)
    image = picture(bars(blur=sigma), ratio=ratio, techniques=techniques)
    assert np.abs(image - wanted).max() <= 0.02


def test_the_largest_blur_is_gaussian():
    card = gx.Card(-300, -400, 330, 900, fill="#fff", blur=LARGEST)
    x, y = np.zeros((2, 3000))
    x[1200:1530] = y[1100:2000] = 1
    wanted = np.outer(
        gaussian_filter(y, LARGEST)[1500:1564], gaussian_filter(x, LARGEST)[1500:1596]
    )
    assert np.abs(picture(card)[..., 0] - wanted).max() <= 0.02


def test_a_scale_stretches_the_blur():
    wanted = gaussian(picture(bars(scale=(1.25, 0.5))), 5, 2)
    assert np.abs(picture(bars(scale=(1.25, 0.5), blur=4)) - wanted).max() <= 0.02


def test_nested_blurs_add_up():
    image = picture(gx.Card(blur=4, children=[bars(blur=3)]), techniques=[ATLAS])
    assert np.abs(image - gaussian(picture(bars()), 5, 5)).max() <= 0.02


@both_arms
def test_what_lies_outside_the_view_blurs_into_it(techniques):
    wanted = picture(gx.Card(8, 0, 30, 64, fill="#fff", blur=6), size=(136, 64))[:, 40:]
    image = picture(gx.Card(-32, 0, 30, 64, fill="#fff", blur=6), techniques=techniques)
    assert wanted.max() > 0.3
    assert np.abs(image - wanted).max() <= 0.01


@pytest.mark.parametrize("sigma", [2, 12, LARGEST])
def test_a_black_card_packed_among_white_ones_stays_black(sigma):
    # Each is larger than the view, so it fills its region to the edge.
    box = (-5000, -5000, 10_000, 10_000)
    cards = [gx.Card(*box, fill="#fff", blur=sigma) for _ in range(8)]
    cards.insert(4, gx.Card(*box, fill="#000", blur=sigma))
    for card in cards[5:]:
        card.opacity = 0
    with gx.Renderer(page(*cards), [ATLAS], size=(16, 16)) as renderer:
        assert renderer.draw()["render_passes"] == 4
        assert [len(task.regions) for task in renderer.frame.tasks] == [9, 9, 9, 0]
        assert not renderer.image()[..., :3].any()
