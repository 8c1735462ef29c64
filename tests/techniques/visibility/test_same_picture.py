"""A visibility buffer gives the surfaces and the picture that the rasterised G-buffer gives."""

from dataclasses import replace

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.reference import image_error
from tests.support import model, python
from tests.techniques.visibility.rig import (
    SHOW_MOTION,
    SIZE,
    Edit,
    Phong,
    drawn,
    ground,
    like_the_baseline,
    share_apart,
    zoo,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*scene.notes")

TAGS = Edit(lambda frame: frame.with_tags({"ground": 5, "spinner": 63}))


def test_every_surface_value():
    near = {"normal": 0.03, "albedo": 0.03, "roughness": 0.03, "metalness": 0.03}
    near |= {"occlusion": 0.03, "emissive": 0.03, "motion": 0.02}
    reads = (*near, "depth", "tag")
    plain, deferred = like_the_baseline(zoo(), [TAGS], [SHOW_MOTION], reads)
    assert np.array_equal(plain["depth"], deferred["depth"])
    assert np.array_equal(plain["tag"], deferred["tag"])
    assert set(np.unique(deferred["tag"])) == {0, 5, 63}
    assert np.abs(plain["motion"]).max() > 0.5
    deferred["motion"] = deferred["motion"][..., :2]
    for name, tolerance in near.items():
        assert share_apart(plain[name], deferred[name], tolerance) <= 0.005, name
    background = deferred["depth"] == 0
    assert background.any() and not deferred["normal"][background].any()


def test_it_rasterises_four_bytes_a_pixel_beside_depth():
    frame = drawn(zoo(), [gx.VisibilityBuffer(), SHOW_MOTION])["frame"]
    (task,) = (each for each in frame.tasks if each.name == "gbuffer")
    assert [use.resource.format.value for use in task.attachments] == ["r32uint", "depth32float"]


def test_what_has_left_a_pixel_leaves_nothing_behind():
    with gx.Renderer(zoo(), [gx.VisibilityBuffer()], size=SIZE) as renderer:
        renderer.draw(1.5)
        renderer.draw(0.1)
        normal = renderer.read("normal")
    assert np.array_equal(normal, drawn(zoo(), [gx.VisibilityBuffer()], ["normal"])["normal"])


@pytest.mark.parametrize("kind", ["orthographic", "mirrored", "grazing"])
def test_cameras(kind):
    scene = stage.staged(ground(), stage.ball(Phong(color="#f84", flat_shading=True)))
    if kind == "orthographic":
        scene.camera = gfx.OrthographicCamera(9, 6, depth_range=(0.1, 50))
        scene.camera.local.position = (1, 3, 4)  # The near plane cuts the ground.
        scene.camera.look_at((0, 0, 0))
    elif kind == "mirrored":
        scene.camera.local.scale_x = -1
    else:
        scene.camera = stage.camera((0.3, -1.0, 5))
    like_the_baseline(scene)


GRADIENTS = """
@group(0) @binding(0) var<storage, read_write> found: array<array<vec4f, 3>>;
fn material(in: Fragment) -> Surface {
    let place = u32(in.xy.y) * u32(view.size.x) + u32(in.xy.x);
    found[place] = array(
        vec4f(in.position.xz, in.uv),
        vec4f(in.position_dx.xz, in.uv_dx),
        vec4f(in.position_dy.xz, in.uv_dy),
    );
    return standard_material(in);
}"""


def test_gradients_are_those_of_rays_that_meet_the_ground():
    (width, height), scene = SIZE, stage.staged(ground(), eye=(1, 1.5, 5))
    bind = {"found": gx.Buffer("found", np.zeros((width * height, 3, 4), "f4"))}
    hook = Edit(lambda frame: frame.with_material(GRADIENTS, bind=bind))
    read = drawn(scene, [hook, gx.VisibilityBuffer()], ["found", "depth", "view"])
    world_from_clip = np.linalg.inv(read["view"]["clip_from_world"][0].T.astype(float))
    y, x = np.nonzero(read["depth"])

    def hit(right=0.0, down=0.0):
        ndc = (x + 0.5 + right) / width * 2 - 1, 1 - (y + 0.5 + down) / height * 2
        ends = (world_from_clip @ np.broadcast_arrays(*ndc, z, 1) for z in (1, 0.01))
        near, far = (each[:3] / each[3] for each in ends)
        across, _, along = near + (far - near) * (-1.2 - near[1]) / (far[1] - near[1])
        return np.stack([across, along, 6 + across * 0.3, 6 + along * 0.3], axis=-1)

    step = 1e-4
    expected = [hit(), (hit(right=step) - hit()) / step, (hit(down=step) - hit()) / step]
    found = read["found"].reshape(height, width, 3, 4)[y, x]
    assert len(x) > 4000
    np.testing.assert_allclose(found, np.stack(expected, axis=1), rtol=2e-3, atol=2e-4)


def test_ids_that_need_two_words():
    count = 70_000
    speck = gfx.Geometry(positions=np.eye(3, dtype="f4"), indices=np.uint32([[0, 1, 2]]))
    specks = gfx.InstancedMesh(speck, Phong(color="#0f0"), count)
    matrices = specks.instance_buffer.data["matrix"]
    matrices[:-1, 3, 2] = 100  # behind the camera
    matrices[-1, 3, :3] = (1.2, 0, 0)
    fine = stage.mesh(gfx.sphere_geometry(1, 128, 80), Phong(color="#f84"))
    _, deferred = like_the_baseline(stage.staged(specks, fine))
    (task,) = (each for each in deferred["frame"].tasks if each.name == "gbuffer")
    assert task.attachments[0].resource.format.value == "rg32uint"
    assert (deferred["image"][..., 1] > 2 * deferred["image"][..., 0].astype(int)).sum() > 20


@pytest.mark.parametrize("name", ["Fox", "NegativeScaleTest", "FlightHelmet", "MultiUVTest"])
def test_model(name):
    like_the_baseline(gx.load(model(name)))


def test_the_drive_with_its_fog_bloom_and_motion_blur():
    scene = gx.scenes.drive(4)
    scene.shadow_size = 64
    plain, deferred = like_the_baseline(scene, [gx.Batching()])
    assert image_error(plain["image"], deferred["image"]).flip <= 0.01


def limited(**limits):
    return Edit(lambda frame: replace(frame, limits=replace(frame.limits, **limits)))


def test_where_the_lists_do_not_fit_every_bin_looks_at_every_pixel():
    scene = stage.staged(ground(), stage.box(Phong(color="#f84")))
    with gx.Renderer(scene, size=(400, 300)) as renderer:
        renderer.techniques = [limited(storage_binding_bytes=8192), gx.VisibilityBuffer()]
        renderer.draw()
        names, unlisted = renderer.frame.pass_names, renderer.read("normal")
        renderer.techniques = [gx.VisibilityBuffer()]
        renderer.draw()
        assert "gbuffer/materials" in names and "gbuffer/classify" not in names
        assert np.array_equal(unlisted, renderer.read("normal"))


def test_millions_of_objects_need_no_more_than_eight_storage_buffers(monkeypatch):
    monkeypatch.setattr("gpuexp._engine.ir.meshes._POSE_PART", 768 * 4)  # as if they were millions
    matrices = np.tile(np.eye(4, dtype="f4"), (100, 1, 1))
    matrices[:, :3, 3] = np.random.default_rng(0).uniform(-2, 2, (100, 3))
    boxes = gx.Instances(gfx.box_geometry(0.3, 0.3, 0.3), Phong(map=stage.noise(1)), matrices)
    _, deferred = like_the_baseline(stage.staged(boxes), [limited(storage_buffers=8)])
    assert len(deferred["frame"].meshes.pose_parts) == 2


@pytest.mark.parametrize(
    ("limits", "why"),
    [
        ({"storage_buffers": 6}, "storage buffers; this device's limit is 6"),
        ({"storage_binding_bytes": 8192}, "bytes of geometry at once"),
    ],
)
def test_past_a_limit_it_says_so_and_draws_the_baseline(limits, why):
    found = drawn(zoo(), [limited(**limits), gx.VisibilityBuffer()])
    (note,) = found["frame"].notes
    assert note.startswith("VisibilityBuffer does not apply") and why in note
    assert np.array_equal(found["image"], drawn(zoo(), [])["image"])


def test_with_no_optional_feature_and_the_default_limits():
    chosen = "every_surface_value or (batching and slots-before)"
    python(
        "-m", "pytest", "-q", "tests/techniques/visibility", "-k", chosen, GPUEXP_LIMITS="default"
    )


def test_where_there_is_nothing_to_defer():
    glass = stage.box(Phong(opacity=0.5, alpha_mode="blend"))
    for scene in (gx.scenes.cards(2), stage.staged(glass)):
        found = drawn(scene, [gx.VisibilityBuffer()])
        assert "no opaque meshes" in found["frame"].notes[0]
        assert np.array_equal(found["image"], drawn(scene, [])["image"])
