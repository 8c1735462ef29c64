"""Cascades against the shadows that geometry gives: sharp nearby, steady, and with no seams."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.lighting.kit import read

SIZE = (96, 64)
TOWARD_SUN = np.array([0.5, 1, 0.3])
WHITE = gfx.MeshPhongMaterial(color="#fff", specular="#000")


def field(*things, eye=(0, 2, 6), **options):
    ground = stage.box(WHITE, (0, -0.5, 0), scale=(400, 1, 400))
    ground.cast_shadow = False
    sun = gfx.DirectionalLight("#fff", np.pi * np.linalg.norm(TOWARD_SUN), cast_shadow=True)
    sun.local.position = TOWARD_SUN
    options = {"cascades": 4, "shadow_size": 256} | options
    return stage.staged(ground, *things, lights=[sun], eye=eye, **options)


def roof(length=200, width=3, height=3):
    """It runs through every cascade."""
    return stage.box(WHITE, (1.5, height, 0), scale=(width, 0.02, length))


def on_the_ground(scene):
    """Points, and the share of sunlight at each."""
    with gx.Renderer(scene, size=SIZE) as renderer:
        renderer.draw()
        points, color = renderer.read("position"), renderer.read("color")
        is_ground = (renderer.read("depth") > 0) & (abs(points[..., 1]) < 0.01)
    return points[is_ground], color[is_ground, 0]


def outside_the_shadow(points):
    """How far, for the shadow of `roof()`."""
    return np.maximum(abs(points[:, 0]) - 1.5, abs(points[:, 2] + 0.9) - 100)


@pytest.mark.parametrize("camera", [None, gfx.OrthographicCamera(7, 5, depth_range=(-99, 99))])
def test_shadows_are_sharp_nearby_and_whole_to_the_horizon(camera):
    scene = field(roof(), stage.box(WHITE, (0, -3, 0)), eye=(0, 2, 3))
    if camera:
        scene.camera = camera
        camera.local.position = 0, 2, 6
        camera.look_at((0, 0, 0))
    points, lit = on_the_ground(scene)
    gap, distance = outside_the_shadow(points), np.linalg.norm(points - (0, 0, 3), axis=1)
    is_sure = abs(gap) > 0.15 + 0.05 * distance
    assert is_sure.mean() > 0.7 and (gap[is_sure] < 0).sum() > 300
    np.testing.assert_allclose(lit[is_sure], gap[is_sure] > 0, atol=0.01)
    # One map of that size over the same ground is far from that.
    scene.cascades, view = 1, scene.root.children[-1].shadow.camera
    view.width = view.height = 210
    scene.update()
    assert (abs(on_the_ground(scene)[1] - (gap > 0))[is_sure] > 0.1).sum() > 100


# Shows the shadow at fixed points of the ground, whatever the camera sees.
FIXED = gx.Pass(
    "fixed",
    """fn shade(pixel: Pixel) -> vec4f {
        var surface: Surface;
        surface.receives_shadow = 1u;
        let at = mix(params.low, params.high, pixel.uv);
        return vec4f(light_shadow(lights[0], surface, vec3f(at.x, 0.0, at.y)));
    }""",
    reads=(),
    params={"low": (0, 0), "high": (0, 0)},
)


def shadow_between(low, high):
    return gx.Pass(FIXED.name, FIXED.wgsl, reads=(), params={"low": low, "high": high})


def test_edges_stand_still_while_the_camera_moves_and_turns():
    scene = field(roof(), stage.ball(WHITE, (-2, 1, 1), scale=0.3), shadow_distance=400)
    with gx.Renderer(scene, [shadow_between((-3, 0), (-1, 2))], size=SIZE) as renderer:
        pictures, matrices = [], set()
        for step in range(8):
            scene.camera.local.position = 0.137 * step, 2, 6 - 0.091 * step
            scene.camera.look_at((-0.2 * step, 0, 0))
            renderer.draw()
            pictures.append(renderer.read("color")[..., 0].astype(float))
            matrices.add(renderer.read("shadow_matrices")[0].tobytes())
    assert len(matrices) > 2 and ((pictures[0] > 0.1) & (pictures[0] < 0.9)).mean() > 0.05
    assert np.ptp(pictures, axis=0).max() < 0.02


def test_one_cascade_fades_into_the_next():
    """Just outside an edge that lies along the maps' texels, each cascade has its own penumbra."""
    scene = field(roof(), eye=(0, 2, 90))
    sun = scene.root.children[-1]
    sun.local.position = 0, 1, 0
    lit = read(scene, [shadow_between((-0.2, -90), (-0.2, 90))], size=(1, 4096))[:, 0, 0]
    assert np.ptp(lit) > 0.3 and np.abs(np.diff(lit)).max() < 0.03


def test_shadows_fade_out_at_the_shadow_distance():
    points, lit = on_the_ground(field(roof(), shadow_distance=20))
    is_under, ahead = outside_the_shadow(points) < -0.6, 6 - points[:, 2]
    assert (lit[is_under & (ahead < 14)] < 0.01).all()
    assert (is_under & (ahead > 22)).any() and (lit[is_under & (ahead > 22)] > 0.99).all()


def test_fog_is_as_through_one_fine_map():
    fog = gx.Fog(0.03, steps=48, distance=60, anisotropy=0)
    scene = field(roof(120, 12, 5), fog=fog, eye=(-3, 2, 30), shadow_size=512)
    found = read(scene, name="fog", size=SIZE)[..., 0]
    scene.cascades, scene.shadow_size, view = 1, 2048, scene.root.children[-1].shadow.camera
    view.width = view.height = 130
    scene.update()
    expected = read(scene, name="fog", size=SIZE)[..., 0]
    assert np.ptp(expected[:20]) > 0.3 * expected.max()
    assert np.abs(found - expected).max() < 0.05 * expected.max()


def test_casters_that_move_or_bend_far_away_still_cast():
    ball, (bar, bone) = stage.ball(WHITE, (0, 3, 0)), stage.bending_bar(WHITE, (0, 3, 0), 0)
    scene = field(ball, bar, shadow_size=1024)
    with gx.Renderer(
        scene, [shadow_between((-41.5, -0.9), (38.5, -0.9))], size=(801, 1)
    ) as renderer:
        renderer.draw()
        assert renderer.read("color")[0, [0, 400, -1], 0].tolist() == [1, 0, 1]
        ball.local.x, bone.parent.local.x = 40, -40
        renderer.draw()
        assert renderer.read("color")[0, [0, 400, -1], 0].tolist() == [0, 1, 0]


def test_with_nothing_to_cast_or_no_sun():
    assert (on_the_ground(field())[1] > 0.99).all()
    with pytest.warns(UserWarning, match="no directional light casts shadows"):
        stage.staged(cascades=2)


@pytest.mark.parametrize("weight", [1, 3])
def test_a_morph_that_carries_a_caster_far_from_its_place_keeps_its_shadow(weight):
    geometry, paint = gfx.box_geometry(), gfx.MeshStandardMaterial()
    geometry.morph_positions = [np.tile(np.float32([6, 1, 0]) / weight, (24, 1))]
    geometry.morph_targets_relative = True
    morphed, ground = stage.mesh(geometry, paint, (-6, 0, 0)), stage.floor()
    morphed.morph_target_influences, ground.cast_shadow = [weight], False

    def shadowed(caster):
        sun = stage.sun((0, 10, 1), shadow=True)
        scene = stage.staged(caster, ground, lights=[sun], cascades=4, eye=(0, 4, 8))
        scene.shadow_size = 512
        picture = gx.render(scene, size=(160, 120))
        sun.cast_shadow, scene.cascades = False, 1
        return (gx.render(scene, size=(160, 120))[..., 0] // 2 > picture[..., 0]).sum()

    expected = shadowed(stage.box(paint, (0, 1, 0)))
    assert expected > 50 and shadowed(morphed) == pytest.approx(expected, rel=0.3)
