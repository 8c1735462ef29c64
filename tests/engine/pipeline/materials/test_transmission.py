"""What is seen through a transmissive mesh."""

import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.lighting.kit import read, unit
from tests.engine.pipeline.materials import kit
from tests.engine.pipeline.materials.kit import SIZE, glass, linear, seen_head_on, texel

NO_REFLECTION = {"specular_intensity": 0}
TURN = 0.8


def wall(values):
    """Unlit and grey, with a texel for each column of the picture."""
    pixels = np.float32(values).reshape(1, -1, 1).repeat(3, axis=2)
    texture = gfx.Texture(pixels, dim=2, colorspace="physical")
    material = gfx.MeshBasicMaterial(map=gfx.TextureMap(texture, wrap="clamp"))
    return stage.sheet(material, (0, 0, -5), scale=(6.4, 4.8, 1))


def through(behind, *panes, **options):
    return read(seen_head_on(wall(behind), *panes, **options), size=SIZE)[..., :3]


def pane(material, column, **options):
    """Its middle is at that column of the picture."""
    return stage.sheet(material, ((column - 31.5) / 10, 0, 0), **options)


def test_light_is_tinted_absorbed_and_reflected_away():
    tint, absorbed = np.array([0.9, 0.6, 0.3]), np.array([0.8, 0.5, 0.1])
    volume = {"thickness": 1, "attenuation_color": linear(*absorbed), "attenuation_distance": 2}
    maps = {"transmission_map": texel(153, 9, 9, 9), "thickness_map": texel(9, 51, 9, 9)}
    panes = [
        pane(glass(), 5),
        pane(glass(color=linear(*tint), transmission=0.5, **NO_REFLECTION), 16),
        pane(glass(**volume, **NO_REFLECTION), 27, scale=(1, 1, 3)),
        pane(glass(**volume, **maps, **NO_REFLECTION), 38),
        pane(glass(metalness=1), 49),
        pane(glass(clearcoat=1, **NO_REFLECTION), 59),
    ]
    shares = [[0.96] * 3, tint / 2, absorbed**1.5, 0.6 * absorbed**0.1, [0] * 3, [0.96] * 3]
    seen = through([0.5] * 64, *panes)[24, [5, 16, 27, 38, 49, 59]]
    assert_allclose(seen, 0.5 * np.array(shares), atol=0.004)


@pytest.mark.parametrize(("ior", "thickness"), [(1.5, 0), (1.5, 1), (2.4, 1.5), (1, 1)])
def test_a_volume_bends_the_view_by_snells_law(ior, thickness):
    """The wall's grey says which column is seen. The pane is scaled, and so is its thickness."""
    material = glass(ior=ior, thickness=thickness, **NO_REFLECTION)
    seen = through(np.arange(64) / 64, pane(material, 32, turn=(0, TURN, 0), scale=2))[24, 32, 0]
    shift = -2 * thickness * np.sin(TURN - np.arcsin(np.sin(TURN) / ior))
    assert seen * 64 == pytest.approx(32 + 10 * shift, abs=0.15)


def test_roughness_blurs_what_lies_behind_and_keeps_its_mean():
    def edge(**attributes):
        material = glass(**attributes, **NO_REFLECTION)
        return through(np.arange(64) >= 32, pane(material, 32, scale=9))[24, :, 0]

    rows = np.array([edge(roughness=each) for each in (0, 0.5, 0.7, 1)])
    widths = (rows * (1 - rows)).sum(axis=1)
    assert widths[0] < 0.01 and (np.diff(widths) > 0.3).all()
    assert_allclose(rows.mean(axis=1), 0.5, atol=0.01)
    assert_allclose(edge(roughness=1, ior=1), rows[0], atol=0.002)


def test_a_light_behind_rough_glass_shines_through():
    light, view, turns = unit(np.array([0.4, 0.1, -1])), np.array([0, 0, 1]), (-0.5, 0, 0.5)
    material = glass(roughness=0.6, color=linear(1, 0.5, 0.25))
    panes = [pane(material, 32 + 40 * each, turn=(0, each, 0)) for each in turns]
    seen = through([0] * 64, *panes, lights=[stage.sun(light, 1)])[24, [12, 32, 52]]
    normals = np.array([(np.sin(each), 0, np.cos(each)) for each in turns])
    mirrored = light - 2 * kit.dot(light, normals) * normals
    passing = 1 - kit.schlick(0.04, kit.dot(unit(mirrored + view), view))
    lobe = kit.microfacets(0.6, normals, mirrored, view)
    assert_allclose(seen, lobe * passing * (1, 0.5, 0.25), rtol=0.01)


def test_the_nearest_glass_lies_between_the_blended_meshes_and_behind_the_opaque():
    def veil(column, z):
        material = gfx.MeshBasicMaterial(color="#fff", opacity=0.5, alpha_mode="blend")
        return stage.sheet(material, ((column - 31.5) / 10, 0, z))

    dark = pane(glass(color=linear(0.25, 0.25, 0.25), **NO_REFLECTION), 24, scale=(4.6, 2, 1))
    solid = stage.sheet(gfx.MeshBasicMaterial(color="#fff"), (0.85, 0, 1))
    seen = through([0.2] * 64, dark, solid, veil(10, -1), veil(25, 1), veil(56, 1))
    expected = 0.25 * (0.5 + 0.1), 0.5 + 0.25 * 0.1, 1, 0.5 + 0.1
    assert_allclose(seen[24, [10, 25, 40, 56]].T, [expected] * 3, atol=0.003)


@pytest.mark.parametrize(
    "techniques", [[], [gx.Batching(), gx.Culling()]], ids=["baseline", "culled"]
)
def test_glass_is_seen_through_glass_however_many_panes_deep(techniques):
    """Column 8 * n has a red pane behind n grey ones."""
    grey, red = (glass(color=linear(*x), **NO_REFLECTION) for x in ([0.9] * 3, (1, 0.25, 0)))
    panes = [pane(red, 8 * n, scale=0.5) for n in range(1, 6)]
    for n in range(1, 6):
        panes.append(stage.sheet(grey, ((8 * n - 36) / 10 + 3, 0, n), scale=(6, 1, 1)))
    scene = seen_head_on(wall([1] * 64), *panes)
    with gx.Renderer(scene, techniques, size=SIZE) as renderer:
        renderer.draw()
        seen = renderer.read("color")[24, 8:48:8, :3]
    assert_allclose(seen, np.outer(0.9 ** np.arange(1, 6), (1, 0.25, 0)), atol=0.005)


def test_a_blended_mesh_is_tinted_by_just_the_glass_in_front_of_it():
    white = gfx.MeshBasicMaterial(color="#fff", opacity=0.5, alpha_mode="blend")
    veils = [stage.sheet(white, (z, 0, z), scale=0.5) for z in (-2, 0, 2)]
    tints = {-1: (1, 0.5, 0), 1: (0.5, 1, 0.5)}
    panes = [
        stage.sheet(glass(color=linear(*tint), **NO_REFLECTION), (0, 0, z), scale=6)
        for z, tint in tints.items()
    ]
    seen = through([0] * 64, *veils, *panes)[24, [12, 32, 52]]
    assert_allclose(seen, [(0.25, 0.25, 0), (0.25, 0.5, 0.25), (0.5, 0.5, 0.5)], atol=0.003)


def test_a_volume_behind_a_window_still_bends_the_view():
    lens = pane(glass(thickness=1, **NO_REFLECTION), 32, turn=(0, TURN, 0), scale=2)
    window = stage.sheet(glass(**NO_REFLECTION), (0, 0, 3), scale=9)
    alone, behind = (through(np.arange(64) / 64, lens, *more) for more in ([], [window]))
    assert alone[24, 32, 0] * 64 < 28
    assert_allclose(behind, alone, atol=0.002)


def test_a_thin_shell_tints_at_both_walls_and_a_volume_once():
    def cube(column, **attributes):
        material = glass(color=linear(0.5, 0.5, 0.5), **NO_REFLECTION, **attributes)
        return stage.box(material, ((column - 31.5) / 10, 0, 0))

    seen = through([1] * 64, cube(10), cube(30, side="front"), cube(50, thickness=1))
    assert_allclose(seen[24, [10, 30, 50], 0], [0.25, 0.5, 0.5], atol=0.003)


def test_far_glass_keeps_its_own_light():
    glowing = pane(glass(emissive=linear(0, 0.5, 0), **NO_REFLECTION), 32)
    windows = [stage.sheet(glass(**NO_REFLECTION), (0, 0, z), scale=9) for z in (1, 2)]
    assert_allclose(through([0.25] * 64, glowing, *windows)[24, 32], (0.25, 0.75, 0.25), atol=0.003)


def test_over_nothing_glass_is_clear_and_the_gbuffer_shows_what_lies_behind():
    tinted = glass(color=linear(0.5, 0.5, 0.5), **NO_REFLECTION)
    with gx.Renderer(seen_head_on(pane(glass(), 10), pane(tinted, 40)), size=SIZE) as renderer:
        renderer.draw()
        assert_allclose(renderer.image()[24, [10, 40], 3] / 255, [0.04, 0.5], atol=0.01)
        assert not renderer.read("depth").any()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("transmission", 2),
        ("thickness", -1),
        ("attenuation_distance", "far"),
        ("attenuation_color", "no colour"),
        ("thickness_map", np.ones((2, 2))),
    ],
)
def test_a_wrong_attribute_is_named(name, value):
    with pytest.raises(gx.Error, match=f"a material's {name} must be"):
        seen_head_on(pane(glass(**{name: value}), 0))


def test_what_is_left_out_has_a_note():
    standard = gfx.MeshStandardMaterial()
    standard.transmission = 1
    maps = kit.every_map(1, *kit.BASE, *kit.SPECULAR, *kit.COAT, *kit.VOLUME)
    with pytest.warns(UserWarning, match="scene.notes"):
        scene = seen_head_on(pane(standard, 0), pane(glass(clearcoat=1, **maps), 0))
    assert scene.notes == [
        "transmission is left out of all but a MeshPhysicalMaterial",
        "a transmissive material can have 12 maps; thickness_map is left out",
    ]


def test_an_attenuation_distance_is_one_number_and_may_be_any_infinity():
    def ball(distance):
        return stage.staged(stage.ball(glass(attenuation_distance=distance)))

    assert not ball(np.float32("inf")).notes
    with pytest.raises(gx.Error, match="attenuation_distance must be"):
        ball(np.ones(2))
