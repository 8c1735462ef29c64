"""Edits between frames: what they rebuild, and that any sequence of them draws rightly."""

import copy
import random

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.engine.cards.drawing import (
    ATLAS,
    DEDUP,
    PACKED,
    RATIOS,
    SIZE,
    assert_identical,
    page,
    physical,
    picture,
)
from tests.stage import box, staged

# Few values of each, so that cards often come to share one, and part again.
COLORS = ("#f00", "#0f08", "#48f", "#fff")
VALUES = {
    "x": (-30, 0, 7.3, 25, 400),
    "y": (-10, 0, 5.6, 20),
    "width": (None, 0, 20, 33.3, 60),
    "height": (None, 12, 20, 41),
    "fill": (
        None,
        *COLORS,
        gx.Gradient(COLORS, "conic", speed=0.3),
        gx.Gradient(COLORS[:2]),
        np.random.default_rng(0).random((24, 40, 4)),
    ),
    "radius": (0, 4, (9, 0, 2, 30)),
    "border": (None, gx.Border(1, "#fff"), gx.Border((1, 2, 3, 0), COLORS)),
    "shadow": (None, gx.BoxShadow(2, 3, 2, "#fff"), gx.BoxShadow(blur=3, inset=True)),
    "text": (None, "", "Ab", "Some more words"),
    "text_color": COLORS,
    "font_size": (9, 16),
    "align": ("left", "right"),
    "opacity": (1, 1, 0.5, 0.8),
    "blur": (0, 0, 0, 1.5, 14),
    "clip": (False, False, True),
    "rotation": (0, 0, 20, 90),
    "scale": (1, 1, 1.5, (-1, 0.5), 0),
    "anchor": ((0, 0), (0.5, 1)),
}


def everyone(card):
    return [card, *(each for child in card.children for each in everyone(child))]


def random_card(rng):
    names = ("x", "y", "width", "height", "fill", *rng.sample(list(VALUES), 3))
    return gx.Card(**{name: rng.choice(VALUES[name]) for name in names})


def edit(root, rng):
    card, roll = rng.choice(everyone(root)), rng.random()
    if roll < 0.06 or card is root:
        card.children.insert(rng.randint(0, len(card.children)), random_card(rng))
    elif roll < 0.09 and card.children:
        del card.children[rng.randrange(len(card.children))]
    elif roll < 0.12:
        rng.shuffle(card.children)
    else:
        name = rng.choice(list(VALUES))
        setattr(card, name, rng.choice(VALUES[name]))


def check_random_edits(seed, steps, arms):
    rng = random.Random(seed)
    scene = page(fill="#234")
    for _ in range(8):
        rng.choice(everyone(scene.root)[:3]).children.append(random_card(rng))
    renderers = [gx.Renderer(scene, techniques) for techniques in arms]
    ratio, pictures = 1, set()
    for step in range(steps):
        for _ in range(rng.choice((1, 1, 3))):
            edit(scene.root, rng)
        ratio = rng.choice(RATIOS) if rng.random() < 0.1 else ratio
        size, time = physical(ratio, (64, 40)), step // 3
        # A copy has no history, so the baseline's picture of it depends on no cache.
        fresh = gx.Scene(copy.deepcopy(scene.root))
        wanted = gx.render(fresh, size=size, pixel_ratio=ratio, time=time)
        pictures.add(wanted.tobytes())
        # A renderer that misses a frame must catch up on it.
        for renderer in rng.sample(renderers, len(renderers) - 1):
            renderer.size, renderer.pixel_ratio = size, ratio
            renderer.draw(time)
            assert_identical(renderer.image(), wanted)
    return len(pictures)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_any_sequence_of_edits_draws_as_the_baseline_does(seed):
    arms = [], [DEDUP], [PACKED, gx.Bundles()], [ATLAS, DEDUP, gx.Bundles()]
    assert check_random_edits(seed, 20, arms) >= 7, "too few of these edits can be seen"


@pytest.mark.parametrize(
    "change",
    [
        {"x": 9.5},
        {"fill": "#0f0"},
        {"opacity": 0.3},
        {"radius": 7},
        {"text": "Two"},
        {"blur": 2.2},
    ],
    ids=lambda change: next(iter(change)),
)
def test_an_edit_of_a_value_keeps_the_frame(change):
    card = gx.Card(20, 20, 34, 20, fill="#f00", radius=3, text="One", opacity=0.9, blur=2)
    with gx.Renderer(page(card), [ATLAS], size=SIZE) as renderer:
        renderer.draw()
        frame, before = renderer.frame, renderer.image().copy()
        setattr(card, *next(iter(change.items())))
        renderer.draw()
        assert renderer.frame is frame
        assert not np.array_equal(renderer.image(), before)
        assert np.array_equal(renderer.image()[..., :3] / 255, picture(copy.deepcopy(card)))


def test_cards_outside_the_screens_tiles_are_culled():
    strip = gx.Card(children=[gx.Card(100 * i, 0, 20, 20, fill="#fff", blur=1) for i in range(50)])
    with gx.Renderer(page(strip, fill=None), size=SIZE) as renderer:
        assert renderer.draw()["render_passes"] == 1 + 3 * 2  # the one tile is 128 wide
        strip.x = -4860
        assert renderer.draw()["render_passes"] == 1 + 3
        assert renderer.image()[10, 50].tolist() == [255] * 4
        strip.y = 500
        assert renderer.draw()["draws"] == 0
        assert not renderer.image().any()


def test_one_card_can_stand_in_two_places():
    shared = gx.Card(0, 0, 10, 10, fill="#f00")
    with gx.Renderer(page(shared, gx.Card(20, children=[shared])), size=SIZE) as renderer:
        renderer.draw()
        shared.fill = "#00f"
        renderer.draw()
        assert renderer.image()[5, [5, 25], :3].tolist() == [[0, 0, 255]] * 2


@pytest.mark.parametrize("ratio", RATIOS)
def test_an_overlay_lies_over_the_3d_picture_and_follows_edits(ratio):
    scene = staged(box(gfx.MeshBasicMaterial(color="#c40"), scale=2))
    options = {"size": physical(ratio), "pixel_ratio": ratio}
    under = gx.render(scene, **options)[..., :3] / 255
    scene.overlay = card = gx.Card(20, 10, 50, 30, fill="#08f8", radius=8, text="60 fps")
    with gx.Renderer(scene, **options) as renderer:
        for text in ("60 fps", "A longer label"):
            card.text = text
            renderer.draw()
            over = gx.render(gx.Scene(card), **options) / 255
            alpha = over[..., 3:]
            wanted = over[..., :3] + under * (1 - alpha)
            assert np.abs(renderer.image()[..., :3] / 255 - wanted).max() < 0.01
