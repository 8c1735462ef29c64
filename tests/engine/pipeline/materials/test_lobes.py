"""Clearcoat, sheen and specular maps, against glTF's formulas and in a white furnace."""

import numpy as np
import pygfx as gfx
import pylinalg as la
import pytest
from numpy.testing import assert_allclose

from gpuexp._engine.pixels.color import to_linear
from tests import stage
from tests.engine.pipeline.lighting.kit import read, unit
from tests.engine.pipeline.materials import kit
from tests.engine.pipeline.materials.kit import SIZE, dot, linear, physical, seen_head_on, texel

VIEW, LIGHT = np.array([0, 0, 1]), unit(np.array([2, 0.3, 1]))
TURNS = [(0.1, angle, 0) for angle in (-0.7, -0.2, 0.2, 0.55, 0.9, 1.25)]
AXES = np.array([la.mat_from_quat(la.quat_from_euler(turn))[:3, :3] for turn in TURNS])
ALBEDO, GLOW, SUN, AMBIENT = np.array([0.36, 0.16, 0.04]), 0.05, 0.8, 0.5
COAT = {"clearcoat": 0.8, "clearcoat_roughness": 0.35}
SHEEN = {"sheen": 1, "sheen_color": linear(0.2, 0.5, 0.9), "sheen_roughness": 0.6}
MAPS = {
    "clearcoat_map": texel(153, 9, 9, 9),
    "clearcoat_roughness_map": texel(9, 204, 9, 9),
    "clearcoat_normal_map": texel(170, 128, 230, 9),
    "clearcoat_normal_scale": (0.5, 0.5),
    "sheen_color_map": texel(250, 200, 150, 9),
    "sheen_roughness_map": texel(9, 9, 9, 153),
    "specular_map": texel(255, 200, 150, 9),
    "specular_intensity_map": texel(9, 9, 9, 204),
    "ior": 3,
}


def expected(coat=0, coat_rough=1, tilt=(0, 0, 1), sheen=0, sheen_rough=1, head_on=0.04):
    """Direct light does not take the highlight out of diffuse light, as in pygfx."""
    normal, coat_normal, half = AXES[..., 2], AXES @ unit(np.array(tilt)), unit(LIGHT + VIEW)
    n_l, n_v = dot(normal, LIGHT), dot(normal, VIEW)
    highlight = kit.microfacets(0.5, normal, LIGHT, VIEW) * kit.schlick(head_on, half @ VIEW)
    base = ALBEDO / np.pi * np.maximum(n_l, 0) + highlight
    e_v, e_l = (kit.sheen_albedo(sheen_rough, each) for each in (n_v, n_l))
    direct = base * (1 - np.max(sheen) * np.maximum(e_v, e_l))
    direct += sheen * kit.charlie(sheen_rough, n_l, n_v, dot(normal, half))
    ambient = (ALBEDO * (1 - np.max(sheen) * e_v) + sheen * e_v) / np.pi
    share = coat * kit.schlick(0.04, dot(coat_normal, VIEW))
    mirrored = SUN * kit.microfacets(coat_rough, coat_normal, LIGHT, VIEW)
    return (SUN * direct + AMBIENT * ambient + GLOW) * (1 - share) + share * mirrored


TINT = np.array([0.2, 0.5, 0.9])
CASES = {
    "clearcoat": (COAT, expected(0.8, 0.35)),
    "sheen": (SHEEN, expected(sheen=TINT, sheen_rough=0.6)),
    "both": (COAT | SHEEN, expected(0.8, 0.35, sheen=TINT, sheen_rough=0.6)),
    "maps": (
        COAT | SHEEN | MAPS,
        expected(
            0.8 * 0.6,
            0.35 * 0.8,
            (np.array([170, 128, 230]) / 127.5 - 1) * (0.5, 0.5, 1),
            TINT * to_linear(np.array([250, 200, 150]) / 255),
            0.6 * 0.6,
            0.25 * to_linear(np.array([255, 200, 150]) / 255) * 0.8,
        ),
    ),
}


@pytest.fixture(scope="module", params=["solid", "blend"])
def lit(request):
    """A row of sheets for each case, which turn from facing the light to facing away."""
    base = {"color": linear(*ALBEDO), "emissive": linear(GLOW, GLOW, GLOW), "roughness": 0.5}
    sheets = [
        stage.sheet(material, (column - 2.45, 1.55 - row, 0), turn=turn, scale=0.9)
        for row, (attributes, _) in enumerate(CASES.values())
        for material in [physical(**base, **attributes, alpha_mode=request.param)]
        for column, turn in enumerate(TURNS)
    ]
    lights = gfx.AmbientLight("#fff", AMBIENT), stage.sun(LIGHT, SUN)
    light = read(seen_head_on(*sheets, lights=lights), size=SIZE)
    return dict(zip(CASES, light[8::10, 7::10, :3], strict=True))


@pytest.mark.parametrize("case", CASES)
def test_direct_and_ambient_light_follow_the_specifications(lit, case):
    assert np.abs(CASES[case][1] / expected() - 1).max() > 0.15
    assert_allclose(lit[case], CASES[case][1], rtol=0.025)


def test_white_vanishes_in_a_white_furnace_and_sheen_on_black_shows_its_integral():
    sheen = {"sheen": 1, "sheen_color": "#fff"}
    whites = [
        *(physical(clearcoat=1, clearcoat_roughness=each, metalness=each) for each in (0, 1)),
        *(physical(**sheen, sheen_roughness=each, clearcoat=each) for each in (0, 0.5, 1)),
        kit.glass(thickness=1),
        kit.glass(roughness=0.6, transmission=0.5, clearcoat=1, **sheen),
    ]
    balls = [stage.ball(m, (at * 0.9 - 2.7, 1.8, 0), scale=0.45) for at, m in enumerate(whites)]
    roughnesses = 0.1, 0.3, 0.6, 1
    sheets = [
        stage.sheet(material, (column - 2.45, 0.55 - row * 0.8, 0), turn=turn, scale=(0.9, 0.5, 1))
        for row, each in enumerate(roughnesses)
        for material in [
            physical(color="#000", specular_intensity=0, sheen_roughness=each, **sheen)
        ]
        for column, turn in enumerate(TURNS)
    ]
    # The glass is to see nothing but the furnace.
    light = read(seen_head_on(*balls, environment=np.full((2, 4, 3), 0.5)), size=SIZE)
    assert_allclose(light[..., :3], 0.5, atol=2e-3)
    light = read(seen_head_on(*sheets, environment=np.ones((2, 4, 3))), size=SIZE)
    integrals = [kit.sheen_albedo(each, AXES[:, 2, 2]) for each in roughnesses]
    assert_allclose(light[18::8, 7::10, 0], integrals, atol=0.02)
