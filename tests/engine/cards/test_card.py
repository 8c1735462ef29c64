"""`Card` and its styles: bad input, extremes, and copies."""

import pickle
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

import gpuexp as gx
from tests.engine.cards.drawing import ATLAS, SIZE, page, picture

BAD_VALUES = {
    "x": (nan, inf, "3", None, 1e9),
    "width": (-1.0, nan),
    "fill": ("no colour", "poster.png", (1, 2, 3), (1, 0), 7),
    "radius": (-1, (1, 2)),
    "border": (2, "1px solid"),
    "shadow": (3, [gx.BoxShadow()] * 17),
    "text": (7, b"bytes"),
    "text_color": (None, "#12"),
    "font": ("No Such Family", 3),
    "font_size": (-1.0, 1e6),
    "align": ("middle",),
    "opacity": (1.5, nan),
    "blur": (-1.0, 257.0),
    "clip": ("yes",),
    "scale": ((1, 2, 3), nan),
    "transform": (np.eye(4), [[1, 0, 0], [0, 1, nan]], np.ones((3, 3))),
    "children": (gx.Card(), [1], None),
}


@pytest.mark.parametrize("name", BAD_VALUES)
def test_a_bad_value_is_refused_by_name_and_changes_nothing(name):
    card = gx.Card()
    before = getattr(card, name)
    for value in BAD_VALUES[name]:
        with pytest.raises(gx.Error, match=name):
            setattr(card, name, value)
        assert getattr(card, name) is before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: setattr(gx.Card(), "colour", "red"), "no attribute 'colour'"),
        (lambda: gx.Card(fill=np.full((2, 2), 7.0)), "from 0 to 1"),
        (lambda: gx.Card(fill=np.full((2, 2), nan)), "from 0 to 1"),
        (lambda: gx.Card(fill=np.zeros((0, 2, 3))), "height x width"),
        (lambda: gx.Card(fill=Path(__file__)), "cannot be read as an image"),
        (lambda: gx.Card(font=Path(__file__)), "cannot be read as an outline font"),
        (lambda: gx.Card(text="a" * 100_001), "limit"),
        (lambda: gx.Gradient(["red"]), "2 to 64 colours"),
        (lambda: gx.Gradient(["red", "blue"], "spiral"), "conic"),
        (lambda: gx.Gradient(["red", "blue"], stops=(1, 0)), "rising"),
        (lambda: gx.Border((1, 2)), "one value or 4"),
        (lambda: gx.Border(1, ["red", "blue"]), "one value or 4"),
        (lambda: gx.Border(1, ()), "colour"),
        (lambda: gx.BoxShadow(blur=-1), "blur"),
        (lambda: gx.Scene(gx.Card(), bloom=1), "for 3D scenes"),
    ],
)
def test_other_mistakes(make, message):
    with pytest.raises(gx.Error, match=message):
        make()


def nested(depth):
    return gx.Card(children=[nested(depth - 1)] if depth else [])


def doubled(times):
    return gx.Card(children=[doubled(times - 1)] * 2 if times else [])


@pytest.mark.parametrize(
    ("child", "message"),
    [
        (lambda root: root, "among its own descendants"),
        (lambda root: "card", "list of gpuexp.Card"),
        (lambda root: nested(64), "64 deep"),
        (lambda root: doubled(40), "200,000 cards"),
    ],
)
def test_a_renderer_goes_on_once_a_bad_tree_is_mended(child, message):
    scene = page(card := gx.Card(fill="#f00"))
    with gx.Renderer(scene, size=SIZE) as renderer:
        renderer.draw()
        scene.root.children.append(child(scene.root))
        card.fill = "#00f"
        with pytest.raises(gx.Error, match=message):
            renderer.draw()
        scene.root.children.pop()
        renderer.draw()
        assert (renderer.image() == (0, 0, 255, 255)).all()


@pytest.mark.parametrize("techniques", [[], [ATLAS, gx.UniformDedup(), gx.Bundles()]])
def test_degenerate_cards_draw_nothing(techniques):
    style = {"fill": "#fff", "text": "x", "clip": True, "opacity": 0.9, "blur": 1}
    huge = gx.Card(0, 0, 9, 9, **style)
    for _ in range(6):
        huge = gx.Card(scale=1000, children=[huge])
    cards = [gx.Card(5, 5, 0, 0, **style), gx.Card(scale=0, **style), gx.Card(1e6, **style), huge]
    assert not picture(*cards, techniques=techniques).any()
    assert not gx.render(gx.Scene(gx.Card()), techniques, size=(1, 1)).any()


def test_a_card_keeps_its_own_copy_of_what_it_is_given():
    pixels, radius = np.ones((2, 2, 3)), [9, 9, 9, 9]
    card = gx.Card(fill=pixels, radius=radius)
    before = picture(card)
    pixels[:], radius[0] = 0, 0
    assert card.radius == (9, 9, 9, 9)
    assert np.array_equal(picture(card), before)


def test_a_tree_survives_pickling():
    root = gx.scenes.panels(2).root
    image = picture(root)
    assert np.array_equal(picture(pickle.loads(pickle.dumps(root))), image)
