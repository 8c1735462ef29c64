"""Fills, borders, shadows and groups, against pictures worked out with NumPy."""

import numpy as np
import PIL.Image
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates

import gpuexp as gx
from tests.engine.cards.drawing import (
    RATIOS,
    assert_close,
    expected,
    in_box,
    page,
    picture,
    unturned,
)

BOX = (10.3, 8.6, 70.2, 44.5)
CENTRE = (BOX[0] + BOX[2] / 2, BOX[1] + BOX[3] / 2)
RADII = (20, 0, 6, 13)
RED, GREEN, BLUE = np.eye(3)

every_ratio = pytest.mark.parametrize("ratio", RATIOS)


def painted(inside, color):
    return inside[..., None] * np.asarray(color)


@every_ratio
@pytest.mark.parametrize("radii", [(0, 0, 0, 0), RADII, (44, 0, 44, 0)])
def test_edges_are_anti_aliased(ratio, radii):
    image = picture(gx.Card(*BOX, fill="#fff", radius=radii), ratio=ratio)
    assert_close(image, expected(lambda x, y: in_box(x, y, BOX, radii), ratio))


@every_ratio
def test_a_hairline_keeps_its_weight(ratio):
    image = picture(gx.Card(20.4, 0, 0.3, 64, fill="#fff"), ratio=ratio)
    assert image[30, :, 0].sum() == pytest.approx(0.3 * ratio, abs=0.01)


def test_radii_that_would_overlap_shrink_together():
    image = picture(gx.Card(8, 8, 80, 40, fill="#fff", radius=999))
    assert_close(image, expected(lambda x, y: in_box(x, y, (8, 8, 80, 40), (20,) * 4)))


@every_ratio
def test_each_side_of_a_border_has_its_own_width_and_colour(ratio):
    top, right, bottom, left = widths = (2, 9, 5, 3.5)
    colors = np.array([RED, GREEN, BLUE, (1, 1, 0)])
    card = gx.Card(*BOX, fill=(0.5,) * 3, radius=14, border=gx.Border(widths, colors))

    def color_at(x, y):
        inner = (BOX[0] + left, BOX[1] + top, BOX[2] - left - right, BOX[3] - top - bottom)
        radii = 14 - np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        depths = y - BOX[1], BOX[0] + BOX[2] - x, BOX[1] + BOX[3] - y, x - BOX[0]
        side = np.argmin([depth / width for depth, width in zip(depths, widths, strict=True)], 0)
        color = np.where(in_box(x, y, inner, radii)[..., None], 0.5, colors[side])
        return painted(in_box(x, y, BOX, (14,) * 4), color)

    assert_close(picture(card, ratio=ratio), expected(color_at, ratio), worst=0.15)


def along_linear(x, y):
    across, down = np.sin(np.radians(120)), -np.cos(np.radians(120))
    return ((x - 48) * across + (y - 32) * down) / (96 * across + 64 * down) + 0.5


GRADIENTS = {
    "linear": ({"angle": 120}, along_linear),
    "radial": ({"center": (0.25, 0.5)}, lambda x, y: np.hypot(x - 24, y - 32) / np.hypot(72, 32)),
    "conic": ({"angle": 90}, lambda x, y: np.arctan2(y - 32, x - 48) / (2 * np.pi) % 1),
}


@every_ratio
@pytest.mark.parametrize("kind", GRADIENTS)
def test_gradients(kind, ratio):
    options, along = GRADIENTS[kind]
    colors, stops = np.array([RED, GREEN, BLUE, RED]), (0.1, 0.3, 0.8, 1)
    image = picture(gx.Card(fill=gx.Gradient(colors, kind, stops=stops, **options)), ratio=ratio)
    wanted = expected(
        lambda x, y: np.dstack([np.interp(along(x, y), stops, each) for each in colors.T]), ratio
    )
    assert_close(image, wanted, worst=0.25 if kind == "conic" else 0.03)  # at the cone's tip


def test_a_gradient_with_a_speed_follows_the_time():
    card = gx.Card(fill=gx.Gradient(["#000", "#fff", "#000"], angle=90, speed=0.5))
    assert_close(picture(card, time=0.5), np.roll(picture(card), 24, axis=1), worst=0.01)


@every_ratio
def test_an_image_is_filtered_and_cut_to_the_corners(ratio):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)

    def color_at(x, y):
        at = (y - BOX[1]) / BOX[3] * 4 - 0.5, (x - BOX[0]) / BOX[2] * 6 - 0.5
        channels = [
            map_coordinates(pixels[..., c] / 255, at, order=1, mode="nearest") for c in range(3)
        ]
        return painted(in_box(x, y, BOX, RADII), np.dstack(channels))

    image = picture(gx.Card(*BOX, fill=pixels, radius=RADII), ratio=ratio)
    assert_close(image, expected(color_at, ratio))


def test_an_image_at_its_own_size_is_exact_however_it_is_given(tmp_path):
    pixels = np.random.default_rng(1).integers(0, 256, (64, 96, 3), np.uint8)
    PIL.Image.fromarray(pixels).save(tmp_path / "poster.png")
    for fill in (pixels, pixels / 255, PIL.Image.fromarray(pixels), tmp_path / "poster.png"):
        assert np.array_equal(picture(gx.Card(fill=fill)), pixels / 255)


def test_a_large_image_drawn_small_does_not_alias():
    stripes = np.tile([0.0, 1.0], (600, 450))
    assert np.abs(picture(gx.Card(fill=stripes)) - 0.5).max() < 0.02


@every_ratio
@pytest.mark.parametrize("inset", [False, True])
def test_a_box_shadow_is_the_blurred_outline(ratio, inset):
    box, radii = (24, 16, 44, 28), (10, 0, 4, 7)
    shadow = gx.BoxShadow(3, 2, 3, "#fff", spread=2, inset=inset)
    grow = -2 if inset else 2
    caster = (27 - grow, 18 - grow, 44 + 2 * grow, 28 + 2 * grow)
    grown = [radius and radius + grow for radius in radii]
    sharp = expected(lambda x, y: in_box(x, y, caster, grown), ratio)
    shade = gaussian_filter(sharp, (3 * ratio, 3 * ratio, 0))
    inside = expected(lambda x, y: in_box(x, y, box, radii), ratio)
    wanted = (1 - shade) * inside if inset else shade * (1 - inside)
    image = picture(gx.Card(*box, radius=radii, shadow=shadow), ratio=ratio)
    assert_close(image, wanted)
    assert np.abs(image - wanted)[inside[..., 0] == inset].max() <= 0.02


def test_the_first_shadow_is_on_top():
    shadows = [gx.BoxShadow(10, 0, 0, "#f00"), gx.BoxShadow(20, 0, 0, "#00f")]
    row = picture(gx.Card(10, 10, 20, 20, shadow=shadows))[20]
    assert np.array_equal(row[[20, 35, 45]], [(0, 0, 0), RED, BLUE])


@every_ratio
def test_transforms_reach_the_children(ratio):
    child = gx.Card(20, 10, 30, 20, fill="#fff", radius=6)
    group = gx.Card(*BOX, rotation=25, scale=(1.4, 0.8), children=[child])

    def color_at(x, y):
        x, y = unturned(x, y, CENTRE, 25)
        x, y = (x - CENTRE[0]) / 1.4 + BOX[2] / 2, (y - CENTRE[1]) / 0.8 + BOX[3] / 2
        return in_box(x, y, (20, 10, 30, 20), (6,) * 4)

    assert_close(picture(group, ratio=ratio), expected(color_at, ratio))


def test_a_matrix_shears_about_the_centre():
    card = gx.Card(28, 12, 40, 40, fill="#fff", transform=[[1, 0.5, 4], [0, 1, 0]])
    wanted = expected(lambda x, y: in_box(x - 4 - 0.5 * (y - 32), y, (28, 12, 40, 40)))
    assert_close(picture(card), wanted)


def test_anchor_and_fit_place_a_card_in_its_parent():
    corner = gx.Card(-4, -2, 20, 10, anchor=(1, 1), fill="#fff")
    assert_close(picture(corner), expected(lambda x, y: in_box(x, y, (72, 52, 20, 10))), 0)
    fitted = gx.Card(0, 0, 8, 8, anchor=(0.5, 0.5), fit=True, fill="#fff")
    assert_close(picture(fitted), expected(lambda x, y: in_box(x, y, (16, 0, 64, 64))), 0)


@every_ratio
def test_a_group_fades_as_one(ratio):
    under, over = (8, 8, 48, 32), (32, 24, 48, 32)
    cards = [gx.Card(*under, fill="#f00"), gx.Card(*over, fill="#00f")]

    def color_at(x, y):
        above = in_box(x, y, over)
        return 0.5 * (painted(above, BLUE) + painted(in_box(x, y, under) & ~above, RED))

    image = picture(gx.Card(opacity=0.5, children=cards), ratio=ratio)
    assert_close(image, expected(color_at, ratio), worst=0.01)


@every_ratio
def test_nested_clips_intersect(ratio):
    inner = gx.Card(25, -5, 60, 40, radius=12, clip=True, rotation=20)
    inner.children = [gx.Card(-99, -99, 300, 300, fill="#fff")]
    outer = gx.Card(*BOX, radius=RADII, clip=True, children=[inner])

    def color_at(x, y):
        turned = unturned(x - BOX[0], y - BOX[1], (55, 15), 20)
        return in_box(x, y, BOX, RADII) & in_box(*turned, (25, -5, 60, 40), (12,) * 4)

    assert_close(picture(outer, ratio=ratio), expected(color_at, ratio), worst=0.2)


def test_a_clip_spares_the_border():
    card = gx.Card(8, 8, 40, 40, border=gx.Border(4, "#f00"), clip=True)
    card.children = [gx.Card(-8, -8, 96, 64, fill="#00f")]
    assert np.array_equal(picture(card)[30, [7, 8, 11, 12]], [(0, 0, 0), RED, RED, BLUE])


def test_where_no_card_is_the_picture_is_clear():
    image = gx.render(page(gx.Card(0, 0, 4, 8, fill="#f00"), fill=None), size=(8, 8))
    assert image[4, 2].tolist() == [255, 0, 0, 255]
    assert not image[:, 4:].any()
