"""Text, against Pillow's drawing of the same font at a far larger size."""

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
import pytest
from scipy.ndimage import map_coordinates

import gpuexp as gx
from gpuexp._engine.cards.text import DEFAULT_FONT
from tests.engine.cards.drawing import ATLAS, RATIOS, SIZE, expected, page, picture, unturned

WORD, BOX, EM = "Hold 5", (12, 16, 72, 32), 20
FINE = 32

both_arms = pytest.mark.parametrize("techniques", [[], [ATLAS]], ids=["baseline", "atlas"])


def label(text=WORD, box=BOX, **options):
    return gx.Card(*box, text=text, **{"font_size": EM} | options)


def ink_at(x, y, baseline=None):
    # Not every Pillow can kern, so none does here, and the word needs no kerning.
    font = PIL.ImageFont.truetype(DEFAULT_FONT, EM * FINE, layout_engine=PIL.ImageFont.Layout.BASIC)
    baseline = baseline or BOX[1] + font.getmetrics()[0] / FINE
    sheet = PIL.Image.new("L", (SIZE[0] * FINE, SIZE[1] * FINE))
    PIL.ImageDraw.Draw(sheet).text((BOX[0] * FINE, baseline * FINE), WORD, 255, font, anchor="ls")
    return map_coordinates(np.asarray(sheet), (y * FINE - 0.5, x * FINE - 0.5), order=0) / 255


def mismatch(image, wanted):
    """The ink that is out of place, as a share of all of it."""
    return np.abs(image[..., :1] - wanted).sum() / wanted.sum()


def ink_box(image):
    y, x = np.nonzero(image[..., 0] > 0.3)
    return np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])


@both_arms
@pytest.mark.parametrize("ratio", RATIOS)
def test_text_is_sharp_at_each_ratio(ratio, techniques):
    baseline = round((BOX[1] + 1.069 * EM) * ratio) / ratio  # the font's ascent, on a whole pixel
    wanted = expected(lambda x, y: ink_at(x, y, baseline), ratio)
    assert mismatch(picture(label(), ratio=ratio, techniques=techniques), wanted) < 0.08


@both_arms
@pytest.mark.parametrize("ratio", [1, 2])
@pytest.mark.parametrize(("degrees", "scale"), [(30, 1), (0, 1.3), (180, 1), (-50, (-1, 1))])
def test_text_under_a_transform(degrees, scale, ratio, techniques):
    across, down = np.broadcast_to(scale, 2)

    def color_at(x, y):
        x, y = unturned(x, y, (48, 32), degrees)
        return ink_at((x - 48) / across + 48, (y - 32) / down + 32)

    group = gx.Card(rotation=degrees, scale=scale, children=[label()])
    image, wanted = picture(group, ratio=ratio, techniques=techniques), expected(color_at, ratio)
    assert image[..., 0].sum() == pytest.approx(wanted.sum(), rel=0.04)
    assert mismatch(image, wanted) < 0.4 / ratio


def test_one_renderer_is_sharp_at_each_ratio_in_turn():
    with gx.Renderer(page(label()), [ATLAS, gx.UniformDedup()]) as renderer:
        for ratio in (*RATIOS, 1):
            renderer.size, renderer.pixel_ratio = (int(96 * ratio), int(64 * ratio)), ratio
            renderer.draw()
            assert np.array_equal(renderer.image()[..., :3] / 255, picture(label(), ratio=ratio))


def test_text_in_a_group_is_as_sharp_as_outside():
    grouped = gx.Card(0.3, 0.6, opacity=0.999, children=[label()])
    alone = gx.Card(0.3, 0.6, children=[label()])
    assert np.abs(picture(grouped, ratio=2) - picture(alone, ratio=2)).max() < 0.005


def test_colour_and_weight():
    plain = picture(label())
    assert np.abs(picture(label(text_color=(1, 0, 1, 0.5))) - plain * (0.5, 0, 0.5)).max() < 0.01
    assert 1.2 < picture(label(bold=True)).sum() / plain.sum() < 1.8


def test_alignment():
    def place(**options):
        return ink_box(picture(label("HH", (0, 0, *SIZE), **options)))

    first, last = place(), place(align="right", valign="bottom")
    assert first[0] == pytest.approx(SIZE[0] - last[2], abs=1)
    assert last[1] - first[1] == pytest.approx(SIZE[1] - 1.362 * EM, abs=1)  # the line's height
    assert place(align="center", valign="middle") == pytest.approx((first + last) / 2, abs=1)


def test_lines_wrap_between_words():
    box = (4, 2, 60, 60)
    assert np.array_equal(picture(label("Ridge Line", box)), picture(label("Ridge\nLine", box)))
    assert ink_box(picture(label("Ridge Line", box)))[3] > 2 * EM


def test_a_clip_cuts_text():
    whole, cut = (picture(label("Ridgeline", (4, 8, 40, 30), clip=clip)) for clip in (False, True))
    assert whole[:, 44:].any()
    assert not cut[:, 44:].any()
    assert np.array_equal(cut[:, :44], whole[:, :44])


def test_a_character_that_no_font_has_is_noted():
    scene = page(label("a\U0010fffd"))
    with pytest.warns(UserWarning, match="U\\+10FFFD"):
        gx.render(scene, size=SIZE)
    assert "U+10FFFD" in scene.notes[0]


@pytest.mark.parametrize("text", ["", " ", "\n\n", "\0\ud800"])
def test_text_with_no_ink_draws_nothing(text):
    assert not picture(label(text)).any()


def test_text_that_outgrows_the_texture_cache_is_still_right():
    card = label("WM", (0, -40, 400, 200))
    with gx.Renderer(page(card), [ATLAS], size=SIZE) as renderer:
        for size in range(100, 140):
            card.font_size = size
            renderer.draw()
        assert np.array_equal(renderer.image()[..., :3] / 255, picture(card))
