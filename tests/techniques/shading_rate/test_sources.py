"""What each source puts in the rate image, read as a later pass would read it."""

import numpy as np
import PIL.Image
import pytest

import gpuexp as gx
from tests.stage import texture_map
from tests.techniques.shading_rate.rig import (
    COLORS,
    RATES,
    SHOW_RATES,
    SIDES,
    flat,
    patch,
    rates,
    showing,
    sliding,
    spread,
)

SIZE = (60, 60)  # so that a frame height a second is a pixel a frame


def image_only(rate, **settings):
    return gx.ShadingRate(rate, passes=(), **settings)


def everywhere(found):
    (only,) = np.unique(found.reshape(-1, 2), axis=0)
    return "{}x{}".format(*only)


def wall(**material):
    return patch(-60, -60, 180, 180, **material)


def stripes(contrast, period=2):
    """A wall of grey lines that run across."""
    grey = 128 + contrast * (np.arange(180) % period < period / 2)
    return np.broadcast_to(grey[:, None, None], (180, 180, 3)).astype(np.uint8)


def papered(pixels):
    return wall(map=texture_map(np.ascontiguousarray(pixels), filter="nearest"))


@pytest.mark.parametrize("rate", RATES)
def test_a_uniform_rate(rate):
    assert everywhere(rates(flat(SIZE), image_only(rate), SIZE)) == rate


@pytest.mark.parametrize("tile", [8, 16])
def test_foveated_rings_go_by_a_tiles_nearest_point(tile):
    size, centre, radius = (131, 77), np.array([0.3, 0.6]), 0.21
    found = rates(flat(size), image_only("foveated", center=centre, radius=radius, tile=tile), size)
    first = np.dstack(np.meshgrid(*(np.arange(0, side, tile) for side in size)))
    point = centre * size
    away = np.linalg.norm(np.clip(point, first, first + tile) - point, axis=-1) / size[1]
    expected = spread(2 ** np.digitize(away, [radius, 2 * radius]), size, tile)
    assert set(expected.flat) == {1, 2, 4}
    assert np.array_equal(found, np.dstack([expected] * 2))


@pytest.mark.parametrize("form", ["bytes", "floats", "pillow", "path", "string"])
def test_a_mask_has_a_colour_for_each_rate(form, tmp_path):
    pixels, path = COLORS.reshape(3, 3, 3), tmp_path / "my mäsk.png"
    PIL.Image.fromarray(pixels).save(path)
    forms = {"bytes": pixels, "floats": pixels / 255, "pillow": PIL.Image.fromarray(pixels)}
    mask = (forms | {"path": path, "string": str(path)})[form]
    found = rates(flat((24, 24)), image_only(mask), (24, 24))
    assert np.array_equal(found, spread(SIDES.reshape(3, 3, 2), (24, 24)))


def test_one_fine_pixel_of_a_mask_keeps_its_tile_fine_and_the_table_can_be_replaced():
    mask = np.full((8, 24), 0.9)
    mask[7, 15] = 0.2
    technique = image_only(mask, colors={"black": "1x2", "white": "4x2"})
    assert rates(flat((24, 8)), technique, (24, 8))[0, ::8].tolist() == [[4, 2], [1, 2], [4, 2]]


def test_a_wgsl_mask_reads_the_frame():
    wgsl = """fn mask(pixel: Pixel) -> vec3f {
        return select(vec3f(1, 0, 0), vec3f(0, 0, 1), read_depth(pixel.uv) > 30.0);
    }"""
    scene = flat((16, 8), patch(0, 0, 8, 8, away=20), patch(8, 0, 8, 8, away=40))
    found = rates(scene, image_only(wgsl, reads=["depth"]), (16, 8))
    assert found[0, ::8].tolist() == [[1, 1], [4, 4]]


@pytest.mark.parametrize(
    ("by", "settings", "expected"),
    [
        ((0, 0), {}, "1x1"),
        ((1.9, 0), {}, "1x1"),
        ((2.1, 0), {}, "2x1"),
        ((0, -2.1), {}, "1x2"),
        ((-2.1, 2.1), {}, "2x2"),
        ((4.2, 0), {}, "4x2"),
        ((0, 4.2), {}, "2x4"),
        ((8.2, 0), {}, "4x4"),
        ((8.2, 0), {"quarter_threshold": 9}, "2x2"),
        ((3, 0), {"quarter_threshold": 2.5}, "4x1"),
        ((0, 3), {"quarter_threshold": 2.5}, "1x4"),
        ((0, 0), {"threshold": 0}, "1x1"),
    ],
)
def test_motion_has_a_threshold_for_each_rate_on_each_axis(by, settings, expected):
    technique = image_only("motion", **{"threshold": 2} | settings)
    assert everywhere(rates(sliding(SIZE, wall(), by=by), technique, SIZE)) == expected


def test_the_overlay_lowers_the_rate_of_tiles_that_it_wholly_covers():
    panes = [gx.Card(8 * at, 0, 8, 8, fill=(0, 0, 0, alpha)) for at, alpha in enumerate((0.1, 0.4))]
    overlay = gx.Card(children=[*panes, gx.Card(16, 0, 12, 8, fill=(0, 0, 0, 0.6))])
    scene = flat((32, 16), wall(), overlay=overlay)
    # The overlay is drawn over the answer, so that is written below it.
    below = showing("vec3f(f32(read_shading_rate(vec2f(pixel.uv.x, 0.1)).x))", "shading_rate")
    image = gx.render(scene, [image_only("motion"), below], size=(32, 16))
    assert image[-1, ::8, 0].tolist() == [1, 2, 4, 1]


def test_horizontal_and_vertical_stripes_give_each_others_transpose():
    pixels = np.where(np.arange(180)[:, None, None] < 90, stripes(100), stripes(0))
    turned = pixels.transpose(1, 0, 2)
    across, down = (
        rates(flat(SIZE, papered(each)), image_only("content"), SIZE) for each in (pixels, turned)
    )
    assert {tuple(each) for each in across.reshape(-1, 2)} == {(4, 1), (4, 4)}
    assert np.array_equal(across, down.transpose(1, 0, 2)[..., ::-1])


@pytest.mark.parametrize(
    ("contrast", "by", "expected"),
    [
        (3, (0, 0), "4x4"),
        (8, (0, 0), "4x2"),
        (20, (0, 0), "4x1"),
        (20, (8, 0), "4x1"),
        (20, (0, 4), "4x2"),
        (20, (0, 16), "4x4"),
    ],
)
def test_content_goes_by_contrast_and_relaxes_along_the_motion(contrast, by, expected):
    scene = sliding(SIZE, papered(stripes(contrast)), by=by)
    assert everywhere(rates(scene, image_only("content"), SIZE)[:56]) == expected


def test_content_does_not_lock_in_a_coarse_rate():
    """Stripes that 4x4 would sample as plain grey appear where the rate was 4x4."""
    paper = papered(stripes(100))

    def animate(time):
        paper.local.z = -5 if time > 0.5 else -20

    scene = flat(SIZE, wall(color="#808080"), paper, animate=animate)
    technique = gx.ShadingRate("content", passes="lighting", filter="blocks")
    with gx.Renderer(scene, [technique], size=SIZE) as renderer:
        renderer.draw(0)
        assert max(row["shaded"] for row in renderer.passes if row["pass_name"] == "lighting") < 0.1
        renderer.draw(1)
        assert np.array_equal(renderer.image(), gx.render(scene, size=SIZE, time=1))


@pytest.mark.parametrize("order", [1, -1])
def test_a_pass_reads_the_image_whether_it_is_added_before_or_after(order):
    techniques = [image_only("content"), SHOW_RATES][::order]
    image = gx.render(flat(SIZE, papered(stripes(100))), techniques, size=SIZE)
    assert everywhere(image[..., :2]) == "4x1"
