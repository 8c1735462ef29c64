"""A scene and its camera, moved far from the origin together, give the picture at the origin."""

import numpy as np
import pygfx as gfx
import pylinalg as la
import pytest

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.lighting.kit import SIZE, light_array

EARTH = np.array([6.4e6, -1e6 - 0.3, 3e6 + 0.7])
PAINT = gfx.MeshStandardMaterial(color="#c96", roughness=0.4)


def yard(offset, *, animated=True, **options):
    bar, bone = stage.bending_bar(PAINT, (-1.5, 0, 0))
    ball, glass = stage.ball(PAINT, scale=0.5), gfx.MeshPhongMaterial(color="#48f", opacity=0.5)
    places = np.float32([(1, -0.8, 1), (2, -0.8, 0), (0, -0.8, -2)])
    matrices = [la.mat_from_translation(each) @ np.diag([0.3] * 3 + [1]) for each in places]
    pebbles = gx.Instances(gfx.sphere_geometry(1, 48, 32), PAINT, matrices)
    nodes = gfx.Geometry(positions=places + np.float32([0, 1.5, 0]))
    sun, lamp = stage.sun(intensity=1, shadow=True), gfx.PointLight("#f84", 6, cast_shadow=True)
    lamp.local.position = 0.7, 1.3, 1.1
    group = gfx.Group().add(
        *(stage.floor(), bar, ball, pebbles, stage.sheet(glass, (0.6, 0, 2))),
        stage.instances(PAINT, places * (-1, 1, 1)),
        gfx.Points(nodes, gfx.PointsMaterial(size=4)),
        gfx.Line(nodes, gfx.LineMaterial(thickness=2, color="#0f0")),
        *(sun, sun.target, lamp, camera := stage.camera()),
        light_array(places + 0.3, intensity=1, distance=1.5, decay=2),
    )
    group.local.position = offset

    def animate(time):
        ball.local.x, bone.local.euler_z, camera.local.x = 5 * time, 0.7 + 3 * time, -2 * time

    options = {"shadow_size": 128, "fog": gx.Fog(0.03, 8, distance=12)} | options
    return gx.Scene(group, camera, animate=animate if animated else None, **options)


def share_that_differs(first, second):
    return (np.abs(first.astype(int) - second).max(axis=-1) > 3).mean()


@pytest.mark.parametrize(
    ("techniques", "options"),
    [
        ([], {"motion_blur": 1}),
        ([gx.Culling(), gx.Lod(), gx.ClusteredLights(), gx.ShadowCache()], {"cascades": 2}),
        ([gx.VisibilityBuffer(), gx.TemporalAA()], {"fog": None}),
    ],
)
def test_the_picture_is_the_one_at_the_origin(techniques, options):
    here, *far = (
        gx.render(yard(offset, **options), techniques, size=SIZE, time=0.1)
        for offset in (0, 1e6, EARTH)
    )
    assert len(np.unique(here)) > 100
    assert max(share_that_differs(here, each) for each in far) < 0.004


def test_each_object_and_instance_can_carry_the_offset_itself():
    def picture(offset):
        sun = stage.sun(offset + np.array([2, 4, 3]), shadow=True)
        sun.target.local.position = offset
        ball, floor = stage.ball(PAINT, offset), stage.floor()
        floor.local.position = floor.local.position + offset
        pebble = gx.Instances(gfx.box_geometry(), PAINT, [np.eye(4)])
        pebble.write(0, la.mat_from_translation(offset + 1.2, dtype=float))
        root = gfx.Scene().add(ball, floor, sun, pebble)
        return gx.render(gx.Scene(root, cascades=2, shadow_size=64), size=SIZE)

    assert share_that_differs(picture(np.zeros(3)), picture(EARTH)) < 0.004


def test_a_small_jump_of_a_far_camera_starts_a_history_afresh():
    scene, techniques = (
        yard(EARTH, animated=False, fog=None),
        [gx.VisibilityBuffer(), gx.TemporalAA()],
    )
    with gx.Renderer(scene, techniques, size=SIZE) as renderer:
        renderer.draw(0)
        scene.camera.local.x += 0.2
        renderer.draw(1 / 60)
        assert (renderer.image() == gx.render(scene, techniques, size=SIZE, time=1 / 60)).all()


class Dimmed:
    def apply(self, frame):
        return frame.with_light(
            "fn light(surface: Surface, position: vec3f) -> vec3f {"
            "    return standard_light(surface, position) * select(0.0, 0.5, position.x > X); }"
            "override X: f32;",
            constants={"X": self.x - 100},
        )


def test_a_light_function_is_given_world_positions_and_loses_no_precision():
    def picture(offset):
        technique = Dimmed()
        technique.x = offset[0]
        return gx.render(yard(offset, fog=None), [technique], size=SIZE)

    assert share_that_differs(picture(np.zeros(3)), picture(EARTH)) < 0.004


def test_users_wgsl_and_reads_are_in_world_space():
    wgsl = "fn fragment(in: Fragment) -> vec4f { return vec4f(in.position, 1.0); }"
    target = gx.Texture("seen", format="rgba32float")
    raster = gx.Raster(
        "seen",
        wgsl,
        meshes="gbuffer",
        targets=target,
        depth="depth",
        depth_test="equal",
        depth_write=False,
    )

    def positions(offset):
        with gx.Renderer(yard(offset, fog=None), [raster], size=SIZE) as renderer:
            renderer.draw()
            read = renderer.read
            is_drawn = read("seen")[..., 3] > 0
            return {
                "position": read("position")[is_drawn].mean(axis=0, dtype=float),
                "fragment": read("seen")[is_drawn, :3].mean(axis=0, dtype=float),
                "transforms": read("transforms")[2, :, 3],
                "bounds": read("bounds")[:, ::2],
                "lights": read("lights")["position"],
                "eye": read("view")["world_from_view"][0, 3, :3],
                "sun": np.linalg.inv(read("shadow_matrices")[0].astype(float))[3, :3],
                "draws": renderer.frame.draws("gbuffer")[["x", "y", "z"]].to_numpy(),
            }

    here, far = positions(0), positions(EARTH)
    for name in here:
        np.testing.assert_allclose(far[name] - EARTH, here[name], atol=1, err_msg=name)


def test_a_travelling_camera_seldom_uploads_the_transforms_and_has_the_right_motion():
    matrices = np.tile(np.eye(4), (2000, 1, 1))
    matrices[:, 0, 3] = np.arange(2000) - 100
    boxes = gx.Instances(gfx.box_geometry(1, 30, 1), PAINT, matrices)
    boxes.local.x, camera = 1e6, stage.camera((0, 0, 5))

    def animate(time):
        camera.local.position = 1e6 + 600 * time, 0, 200

    scene = gx.Scene(gfx.Scene().add(boxes), camera, animate=animate, motion_blur=1)
    with gx.Renderer(scene, size=(16, 16)) as renderer:
        uploads, origins, motion = [], set(), []
        for index in range(60):
            uploads.append(renderer.draw(index / 60)["upload_bytes"])
            origins.add(renderer.read("view")["origin"].tobytes())
            motion.append(renderer.read("motion")[8, 8, 0])
    assert len(origins) == 2 and (np.array(uploads[1:]) > 2000 * 48).sum() == 1
    np.testing.assert_allclose(motion, -10 / 199.5 / np.tan(np.pi / 8) * 8, rtol=0.01)
