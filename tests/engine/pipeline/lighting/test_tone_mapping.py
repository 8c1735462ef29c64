"""Exposure, tone mapping and punctual lights against their specifications' formulas."""

import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.lighting.kit import SIZE, read, unit
from tests.io.writer import Gltf


def neutral(color):
    """As the Khronos PBR Neutral specification writes it."""
    f90, start, desaturation = 0.04, 0.76, 0.15
    x = color.min(axis=-1, keepdims=True)
    lowered = color - np.where(x <= 2 * f90, x - x**2 / (4 * f90), f90)
    peak = np.maximum(lowered.max(axis=-1, keepdims=True), start)
    new_peak = 1 - (1 - start) ** 2 / (peak + 1 - 2 * start)
    g = 1 / (desaturation * (peak - new_peak) + 1)
    return lowered * new_peak / peak * g + new_peak * (1 - g)


INSET = np.array(
    [
        [0.8424791, 0.0784336, 0.0792237],
        [0.0423282, 0.8784686, 0.0791661],
        [0.0423757, 0.0784336, 0.8791430],
    ]
)


def sigmoid(x):
    """AgX's: two hyperbolas that meet at middle grey."""
    pivot = 10 / 16.5
    power, run = np.where(x < pivot, 3, 3.25), np.where(x < pivot, pivot, 1 - pivot)
    scale = ((2 * run) ** -power * ((2 * run / 0.5) ** power - 1)) ** (-1 / power)
    term = 2 * (x - pivot) / scale
    return 0.5 + scale * term / (1 + np.abs(term) ** power) ** (1 / power)


def agx(color):
    x = (np.log2(np.maximum(color @ INSET.T, 1e-10) / 0.18).clip(-10, 6.5) + 10) / 16.5
    return (sigmoid(x) @ np.linalg.inv(INSET).T).clip(0, 1) ** 2.2


def test_the_sigmoid_here_is_the_one_that_engines_fit_a_polynomial_to():
    x = np.linspace(0, 1, 50)
    fit = np.polyval([15.5, -40.14, 31.96, -6.868, 0.4298, 0.1191, -0.00232], x)
    assert_allclose(sigmoid(x), fit, atol=0.008)


def swatches(colors, **options):
    texture = gfx.Texture(np.float32(colors[::-1]), dim=2, colorspace="physical")
    material = gfx.BackgroundImageMaterial(map=gfx.TextureMap(texture, filter="nearest"))
    return stage.staged(gfx.Background(None, material), **options)


@pytest.mark.parametrize(("name", "formula"), [("neutral", neutral), ("agx", agx)])
def test_twenty_stops_of_colours(name, formula):
    rng = np.random.default_rng(0)
    colors = 2 ** rng.uniform(-11, 9, (*SIZE[::-1], 1)) * rng.random((*SIZE[::-1], 3)) ** 2
    colors[0, :3] = [[0], [0.18], [5e4]]
    found = read(swatches(colors, tone_mapping=name, exposure=0.5))[..., :3]
    assert_allclose(found, formula(colors * 0.5), rtol=0.01, atol=3e-4)


def everything(brightness, **options):
    glass = gfx.MeshStandardMaterial(opacity=0.5, alpha_mode="blend", roughness=0.4)
    glowing = gfx.MeshStandardMaterial(
        emissive="#f80", emissive_intensity=brightness, metalness=0.7, roughness=0.2
    )
    lights = stage.sun(intensity=9 * brightness), gfx.AmbientLight("#fff", brightness)
    things = stage.floor(), stage.ball(glowing), stage.sheet(glass, (-1, 0, 2))
    return stage.staged(
        *things,
        lights=lights,
        fog=gx.Fog(steps=2, distance=9),
        bloom=0.5,
        probe=(0, 2, 0),
        **options,
    )


def test_daylight_in_lux_gives_the_picture_that_it_would_in_small_numbers():
    """The floor alone is several times as bright as a half float can hold."""
    expected = read(everything(1, tone_mapping="neutral"))
    found = read(everything(2**15, tone_mapping="neutral", exposure=2**-15))
    assert expected[..., :3].max() > 0.9
    assert_allclose(found, expected, atol=2e-3)


def test_a_highlight_on_glass_is_clipped_only_without_tone_mapping():
    glass = gfx.MeshStandardMaterial(
        color="#000", emissive="#fff", emissive_intensity=8, opacity=0.25, alpha_mode="blend"
    )
    things = stage.sheet(glass, scale=30), gfx.Background.from_color("#000")
    assert_allclose(read(stage.staged(*things, lights=()))[24, 36, 0], 0.25)
    mapped = read(stage.staged(*things, lights=(), tone_mapping="neutral"))[24, 36, :3]
    assert_allclose(mapped, neutral(np.full(3, 2.0)), rtol=2e-3)


def test_anti_aliasing_averages_what_is_displayed():
    scene = swatches(np.full((1, 1, 3), 6.0), tone_mapping="agx")
    assert_allclose(
        read(scene, [gx.Supersample()])[..., :3], agx(np.full((*SIZE[::-1], 3), 6.0)), rtol=3e-3
    )


def test_a_point_light_on_metal_follows_gltf():
    """Appendix B's BRDF, and the range of KHR_lights_punctual as pygfx squares it."""
    light = gfx.PointLight("#fff", 40, distance=9, decay=2)
    light.local.position = at = 1, 2, -2
    floor = stage.floor(material=gfx.MeshStandardMaterial(color="#fc8", metalness=1, roughness=0.5))
    with gx.Renderer(stage.staged(floor, lights=[light]), size=SIZE) as renderer:
        renderer.draw()
        on_top = renderer.read("normal")[..., 1] > 0.99
        found, points, f0 = (renderer.read(n)[on_top, :3] for n in ("color", "position", "albedo"))
    span = np.linalg.norm(at - points, axis=1, keepdims=True)
    to_light, to_eye = (at - points) / span, unit((0, 1.5, 5) - points)
    halfway, a2 = unit(to_light + to_eye), 0.5**4
    n_l, n_v, n_h = to_light[:, 1:2], to_eye[:, 1:2], halfway[:, 1:2]
    distribution = a2 / (np.pi * (n_h**2 * (a2 - 1) + 1) ** 2)
    visibility = 0.5 / (
        n_l * np.sqrt(a2 + (1 - a2) * n_v**2) + n_v * np.sqrt(a2 + (1 - a2) * n_l**2)
    )
    fresnel = f0 + (1 - f0) * (1 - (to_eye * halfway).sum(axis=1, keepdims=True)) ** 5
    arriving = 40 / span**2 * (1 - (span / 9) ** 4).clip(0, 1) ** 2 * n_l
    assert found.max() > 1
    assert_allclose(found, distribution * visibility * fresnel * arriving, rtol=5e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tone_mapping": "aces"}, "one of None, 'neutral', 'agx'"),
        ({"exposure": 0}, "exposure must be a finite number"),
        ({"cascades": 7}, "cascades must be a whole number from 1 to 6"),
        ({"shadow_distance": 10}, "shadow_distance is for cascades of 2 or more"),
        ({"environment": 3}, "environment must be an .hdr or .exr file"),
        ({"environment": np.ones((4, 8, 3), "u1")}, "height x width x 3 floats"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(gx.Error, match=message):
        stage.staged(**options)


@pytest.mark.parametrize("options", [{"tone_mapping": "agx"}, {"exposure": 2}, {"cascades": 2}])
def test_cards_refuse_them(options):
    with pytest.raises(gx.Error, match=f"{next(iter(options))} is for 3D scenes"):
        gx.Scene(gx.Card(0, 0, 4, 4), **options)


@pytest.mark.parametrize("techniques", [[], [gx.VisibilityBuffer()]])
def test_half_a_unit_of_exposed_emission_is_188(techniques):
    for intensity in (1e6, 1e-9):
        glowing = gfx.MeshStandardMaterial(emissive="#fff", emissive_intensity=intensity)
        scene = stage.staged(stage.box(glowing), lights=[], exposure=0.5 / intensity)
        assert_allclose(gx.render(scene, techniques, size=SIZE)[24, 36, :3], 187.5, atol=0.5)


def test_a_translucent_background_blends_over_the_one_before():
    layers = [gfx.Background.from_color(each) for each in ("#0f0", "#f00", (0, 0, 1, 0.25))]
    assert_allclose(read(stage.staged(*layers))[24, 36], (0.75, 0, 0.25, 1), atol=1e-3)


def test_the_unit_of_light_does_not_matter():
    def lit(scale):
        glowing = {"emissive": "#f84", "emissive_intensity": scale}
        glass = gfx.MeshStandardMaterial(**glowing, opacity=0.5, alpha_mode="blend")
        mirror = gfx.MeshStandardMaterial(metalness=1, roughness=0.3, env_map_intensity=scale**2)
        sky = np.full((6, 4, 4, 3), 0.3 / scale, np.float32)
        sky = gfx.Texture(sky, dim=2, size=(4, 4, 6), colorspace="physical")
        paper = gfx.Texture(np.full((2, 2, 3), 0.2 * scale, "f4"), dim=2, colorspace="physical")
        mirror.env_map, mirror.emissive_map = gfx.TextureMap(sky), gfx.TextureMap(paper)
        mirror.emissive, wall = "#fff", gfx.BackgroundImageMaterial(paper)
        things = (
            stage.ball(gfx.MeshStandardMaterial(**glowing), (-1.5, 0, 0), scale=0.5),
            stage.ball(mirror, (1.5, 0, 0), scale=0.5),
            *(stage.sheet(glass), stage.floor(), gfx.Background(None, wall)),
        )
        lights = [
            stage.sun(intensity=scale),
            gfx.PointLight("#8f8", scale),
            gfx.AmbientLight("#fff", scale),
        ]
        return read(stage.staged(*things, lights=lights, exposure=1 / scale, bloom=1, fog=0.001))

    expected = lit(1)
    for unit_of_light in (1e9, 1e-9):
        assert_allclose(lit(unit_of_light), expected, rtol=0.01, atol=2e-3)


@pytest.mark.parametrize("kind", ["point", "spot"])
def test_a_files_lights_follow_khr_lights_punctual(kind, tmp_path):
    file, inner, outer = Gltf(), 0.2, 0.9
    cone = {"innerConeAngle": inner, "outerConeAngle": outer}
    file.light({"translation": [0, 0, 2]}, type=kind, intensity=5, range=2.6, spot=cone)
    file.shape()
    loaded = gx.load(file.save(tmp_path / "lamp.glb"), exposure=1)
    (light,) = loaded.root.iter(lambda each: isinstance(each, gfx.Light))
    wall = stage.sheet(gfx.MeshPhongMaterial(color="#fff", specular="#000"), scale=30)
    scene = stage.staged(wall, lights=[light.parent], eye=(0, 0, 5))
    span = np.linalg.norm(read(scene, name="position") - (0, 0, 2), axis=-1)
    expected = 5 / span**2 * (1 - (span / 2.6) ** 4).clip(0, 1) * 2 / span / np.pi
    if kind == "spot":
        expected *= ((2 / span - np.cos(outer)) / (np.cos(inner) - np.cos(outer))).clip(0, 1) ** 2
    assert_allclose(read(scene)[..., 0], expected, rtol=5e-3, atol=1e-4)
