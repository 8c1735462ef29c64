"""Running a pass at the image's rates: where samples fall, and what fills the rest."""

from dataclasses import dataclass, replace

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.stage import ball, floor, staged, sun, texture_map
from tests.support import share_differing
from tests.techniques.shading_rate.rig import (
    COLORS,
    RATES,
    SIDES,
    Adding,
    drawn,
    flat,
    patch,
    showing,
    spread,
)

WHERE = showing("vec2f(pixel.xy), 0.0")


def mixed(size, tile=8):
    """A mask of random rates, and the block size that it gives each pixel."""
    picks = np.random.default_rng(1).integers(9, size=(-(-size[1] // tile), -(-size[0] // tile)))
    return spread(COLORS[picks], size, tile), spread(SIDES[picks], size, tile)


def coordinates(size):
    return np.dstack(np.meshgrid(np.arange(size[0]), np.arange(size[1])))


def assert_blocks(size, sides, technique):
    image, passes = drawn(flat(size), [WHERE, technique], size)
    centres = np.minimum(coordinates(size) // sides * sides + sides // 2, np.subtract(size, 1))
    assert np.array_equal(image[..., :2], centres)
    samples = len(np.unique(centres.reshape(-1, 2), axis=0))
    assert passes["show"]["shaded"] == pytest.approx(samples / (size[0] * size[1]))


@pytest.mark.parametrize(("rate", "sides"), list(zip(RATES, SIDES, strict=True)), ids=RATES)
def test_blocks_repeat_their_central_sample(rate, sides):
    assert_blocks((21, 14), sides, gx.ShadingRate(rate, passes="show", filter="blocks"))


# The largest needs several groups to classify it, and several rows of groups to shade it.
@pytest.mark.parametrize("size", [(1, 1), (3, 9), (64, 32), (253, 250)], ids=str)
@pytest.mark.parametrize("tile", [8, 16])
def test_mixed_rates_are_right_up_to_the_edge_and_are_counted(size, tile):
    mask, sides = mixed(size, tile)
    assert_blocks(size, sides, gx.ShadingRate(mask, passes="show", filter="blocks", tile=tile))


@pytest.mark.parametrize("size", [(1, 1), (253, 250)], ids=str)
def test_smooth_gives_back_a_ramp_across_mixed_rates(size):
    wgsl = "fn shade(pixel: Pixel) -> vec4f { return vec4f(vec2f(pixel.xy) / 64.0, 0, 1); }"
    ramp = Adding(gx.Pass("ramp", wgsl, reads=(), writes="ramp"))
    show = showing("read_ramp(pixel.uv).rgb * 64.0", "ramp")
    technique = gx.ShadingRate(mixed(size)[0], passes="ramp")
    image, passes = drawn(flat(size), [ramp, show, technique], size)
    error = np.abs(image[..., :2] - coordinates(size))
    # Toward a coarser tile, or past the last sample, it makes do with the nearest one.
    assert not (error * (coordinates(size) % 8 <= 4).all(axis=-1, keepdims=True))[:-4, :-4].any()
    assert error.max() <= 3 and error.mean() < 0.1
    assert size == (1, 1) or passes["ramp"]["shaded"] < 0.4


@dataclass(frozen=True)
class AsIf:
    software: bool

    def apply(self, frame):
        return replace(frame, limits=replace(frame.limits, software=self.software))


@pytest.mark.parametrize("filter", ["smooth", "blocks"])
def test_the_shaders_for_a_gpu_and_for_a_cpu_give_one_picture(filter):
    size = (253, 250)
    wires = [patch(x, 0, 1, 250, away=20) for x in range(9, 250, 23)]
    scene = flat(size, *wires, patch(18, 6, 111, 130, away=40))
    show = showing("vec2f(pixel.xy), read_depth(pixel.uv)", "depth")
    technique = gx.ShadingRate(mixed(size)[0], passes="show", filter=filter)
    (gpu, gpu_passes), (cpu, cpu_passes) = (
        drawn(scene, [show, AsIf(software), technique], size) for software in (False, True)
    )
    assert np.abs(gpu - cpu).max() <= 1
    assert gpu_passes["show"]["shaded"] == cpu_passes["show"]["shaded"] < 0.5


def test_smooth_keeps_to_each_surface_and_shades_what_has_no_sample():
    size = (40, 32)
    wire, slab = patch(9, 0, 1, 32, away=20), patch(18, 6, 11, 13, away=40)
    scene = flat(size, wire, slab, patch(0, 0, 40, 27, away=80))
    depth = showing("vec3f(read_depth(pixel.uv))", "depth")
    full, _ = drawn(scene, [depth], size)
    assert set(full[..., 0].flat) == {20, 40, 80, 100}
    smooth, passes = drawn(scene, [depth, gx.ShadingRate("4x4", passes="show")], size)
    assert np.array_equal(smooth, full)
    assert 80 + 32 <= round(passes["show"]["shaded"] * 40 * 32) < 80 + 32 + 40
    blocks, _ = drawn(scene, [depth, gx.ShadingRate("4x4", passes="show", filter="blocks")], size)
    assert 20 not in blocks


@pytest.mark.parametrize("filter", ["smooth", "blocks"])
def test_a_pass_that_reads_what_it_writes_sees_only_its_input(filter):
    wgsl = "fn shade(p: Pixel) -> vec4f { return vec4f(1.0 - read_color(p.uv).rgb, 1); }"
    size = (24, 16)
    scene = flat(size, patch(9, 0, 1, 16, away=5, color="red"), patch(0, 0, 24, 16, color="red"))
    technique = gx.ShadingRate("4x4", passes="invert", filter=filter)
    image, _ = drawn(scene, [Adding(gx.Pass("invert", wgsl)), technique], size)
    assert (image == (0, 255, 255, 255)).all()


def test_a_scaled_pass_takes_the_finest_rate_that_its_tile_covers():
    size, mask = (64, 16), COLORS[[[8, 8, 8, 0, 3, 8, 8, 8]]]
    wgsl = "fn shade(pixel: Pixel) -> vec4f { return vec4f(1); }"
    small = Adding(gx.Pass("small", wgsl, reads=(), scale=0.5))
    image, passes = drawn(flat(size), [small, gx.ShadingRate(mask, passes="small")], size)
    assert passes["small"]["shaded"] == pytest.approx(np.mean([1 / 16, 1, 1 / 4, 1 / 16]))
    assert (image == 255).all()


@pytest.mark.parametrize("filter", ["smooth", "blocks"])
def test_thin_cut_outs_keep_their_silhouette_against_the_sky(filter):
    size = (61, 45)
    pixels = np.full((45, 61, 4), 255, np.uint8)
    pixels[..., 3] *= (coordinates(size) @ (1, 2)) % 7 == 0
    wires = patch(0, 0, *size, color="#f80", alpha_test=0.5, alpha_mode="solid")
    wires.material.map = texture_map(pixels, filter="nearest")
    scene = flat(size, wires, gfx.Background.from_color("#48f"))
    full = gx.render(scene, size=size)
    assert 0.1 < (full[..., 0] == 255).mean() < 0.2
    coarse = gx.render(scene, [gx.ShadingRate("4x4", passes="lighting", filter=filter)], size=size)
    assert np.array_equal(coarse, full)

    scene.fog = gx.Fog(0.02, 8, distance=50)
    scene.root.add(gfx.AmbientLight("#fff", 2))
    full = gx.render(scene, size=size)
    coarse = gx.render(scene, [gx.ShadingRate("4x4", filter=filter)], size=size)
    assert coarse[..., :3].max(axis=-1).min() > 150
    assert np.array_equal(coarse[..., 0] > coarse[..., 2], full[..., 0] > full[..., 2])
    assert filter == "blocks" or share_differing(coarse, full, 1) == 0


def test_coarse_lighting_is_close_to_the_baseline_and_smooth_is_closer():
    size, material = (96, 72), gfx.MeshStandardMaterial(color="#c84", roughness=0.8)
    scene = staged(ball(material), floor(), lights=[gfx.AmbientLight("#fff", 0.6), sun()])
    full, errors = drawn(scene, [], size)[0], {}
    for each in "smooth", "blocks":
        technique = gx.ShadingRate("2x2", passes="lighting", filter=each)
        image, passes = drawn(scene, [technique], size)
        assert np.array_equal(image[..., 3], full[..., 3])
        background = (full[..., 3] == 0).mean()  # which is all shaded
        assert 0.25 <= (passes["lighting"]["shaded"] - background) / (1 - background) < 0.4
        errors[each] = np.abs(image - full).mean()
    assert 0 < errors["smooth"] < errors["blocks"] < 1


@pytest.mark.parametrize("filter", ["smooth", "blocks"])
def test_coarse_lighting_leaves_a_starry_sky_sharp(filter):
    size = (96, 72)
    stars = (np.random.default_rng(0).random((72, 96, 1)) > 0.9) * np.uint8([255] * 3)
    sky = gfx.Background(None, gfx.BackgroundImageMaterial(gfx.Texture(stars, dim=2)))
    scene = staged(ball(gfx.MeshStandardMaterial()), sky)
    with gx.Renderer(scene, size=size) as renderer:
        renderer.draw()
        full, background = renderer.image(), renderer.read("depth") == 0
    coarse = gx.render(scene, [gx.ShadingRate("4x4", passes="lighting", filter=filter)], size=size)
    assert np.ptp(full[background][:, 0]) > 200
    assert np.array_equal(coarse[background], full[background])
    assert not np.array_equal(coarse, full)


def test_the_debug_view_shows_each_rate_in_its_colour_beside_a_legend():
    size = (288, 96)
    scene = flat(size, patch(0, 0, *size, color="#c33"))
    image = gx.render(scene, [gx.ShadingRate(COLORS[None], passes=(), debug=True)], size=size)
    shown = image[-1, 16::32, :3].astype(float)
    stretched = (shown - shown.min()) / np.ptp(shown) * 255
    assert np.abs(stretched - COLORS).max() < 4
    legend = {tuple(each) for each in image[:80, :160, :3].reshape(-1, 3)}
    assert legend >= {tuple(color) for color in COLORS}
