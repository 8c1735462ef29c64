"""Scenes, cameras and lights: the file's own, and those that it is given."""

import numpy as np
import pygfx as gfx
import pytest
import trimesh
from numpy.testing import assert_allclose

import gpuexp as gx
from tests.io.writer import SQUARE, all_of, middle


def add_camera(file, yfov=1.0, name="", **node):
    lens = {"yfov": yfov, "znear": 0.1}
    camera = file.add("cameras", type="perspective", perspective=lens, name=name)
    return file.add("nodes", camera=camera, **node)


def extent(image):
    rows, columns = np.nonzero(image[..., 3])
    return np.ptp(columns) + 1, np.ptp(rows) + 1


def test_the_choice_of_scene(file, loaded):
    def names(**choice):
        return [mesh.name for mesh in all_of(loaded(**choice))]

    nodes = [file.shape(node={"name": name}) for name in "ab"]
    assert names() == ["a", "b"]
    for node, name in zip(nodes, ("day", "night"), strict=True):
        file.add("scenes", nodes=[node], name=name)
    assert names() == ["a"]
    file["scene"] = 1
    assert (names(), names(scene=0), names(scene="day")) == (["b"], ["a"], ["a"])
    for bad in 2, -1, True, "dusk", 0.5, [0]:
        with pytest.raises(gx.Error, match="scene must be one of 0 or 'day', 1 or 'night'"):
            loaded(scene=bad)


def test_a_file_with_nothing_in_it_draws_nothing(loaded):
    assert not gx.render(loaded(), size=(8, 8)).any()


@pytest.mark.parametrize("yfov", [0.01, 0.6, 2.0])
@pytest.mark.parametrize("size", [(64, 64), (128, 64), (64, 96)])
def test_yfov_is_in_radians_from_top_to_bottom(file, loaded, yfov, size):
    file.shape(material=file.unlit())
    add_camera(file, yfov, translation=[0, 0, 2 / np.tan(yfov / 2)], scale=[3, 3, 3])
    assert extent(gx.render(loaded(), size=size)) == (size[1] // 2,) * 2


@pytest.mark.parametrize(("size", "side"), [((192, 108), 40), ((288, 96), 48), ((48, 96), 10)])
def test_all_of_a_view_with_an_aspect_ratio_shows(file, loaded, size, side):
    """The square is half as high as the view, which is 2.39 times as wide as it is high."""
    file.shape(material=file.unlit())
    add_camera(file, translation=[0, 0, 2 / np.tan(0.5)])
    file["cameras"][0]["perspective"]["aspectRatio"] = 2.39
    assert extent(gx.render(loaded(), size=size)) == (side, side)


def test_the_choice_of_camera(file, loaded):
    add_camera(file, name="wide", translation=[1, 0, 0])
    file["nodes"][add_camera(file, name="lens", translation=[2, 0, 0])]["name"] = "Camera.001"
    choices = None, "wide", 1, "lens", "Camera.001"
    assert [loaded(camera=choice).camera.world.x for choice in choices] == [1, 1, 2, 2, 2]
    with pytest.raises(gx.Error, match="0 or 'wide', 1 or 'lens' or 'Camera"):
        loaded(camera="tele")


def test_a_camera_rides_on_an_animated_parent_and_is_otherwise_free(file, loaded):
    dolly = file.add("nodes", children=[add_camera(file, translation=[0, 1, 0])])
    for node in dolly, file.shape():
        file.clip(node, "translation", [0, 2], [(0, 0, 0), (8, 0, 0)])
    for clip, expected in (0, (4, 1, 0)), (1, (7, 7, 7)):
        scene = loaded(clip=clip)
        scene.camera.local.position = 7, 7, 7
        scene.animate(1)
        assert_allclose(scene.camera.world.position, expected)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-4, 0), (1e5, 0), (1, 1e3)])
@pytest.mark.parametrize("size", [(64, 32), (32, 64)])
def test_a_model_of_any_size_is_framed_and_lit(file, loaded, scale, offset, size):
    file.shape(node={"scale": [scale] * 3, "translation": [offset] * 3})
    image = gx.render(loaded(), size=size)
    drawn = image[..., 3] > 0
    assert not (drawn[[0, -1]].any() or drawn[:, [0, -1]].any())
    assert max(np.divide(extent(image), size)) > 0.8
    assert image[drawn, :3].mean() > 60


def test_the_frame_holds_the_whole_clip(file, loaded):
    file.clip(file.shape(), "translation", [0, 1, 2], [(0, 0, 0), (9, 0, 0), (0, 0, 0)])
    drawn = gx.render(loaded(), size=(64, 32), time=1)[..., 3] > 0
    assert drawn.any() and not drawn[:, -1].any()


def test_the_files_lights_replace_ours(file, loaded):
    file.light(type="point", color=[1, 0, 0], intensity=2, range=7, name="bulb")
    file.light(type="spot", spot={"innerConeAngle": 0.125, "outerConeAngle": 0.5})
    point, spot = all_of(loaded(), gfx.Light)
    assert (point.name, point.color.hex, point.intensity) == ("bulb", "#ff0000", 2)
    assert (point.distance, point.decay, spot.angle, spot.penumbra) == (7, 2, 0.5, 0.75)


@pytest.mark.parametrize(
    ("light", "expected"),
    [
        ({"type": "directional", "intensity": np.pi / 2}, 188),
        ({"type": "point", "intensity": 100**2 * np.pi / 2}, 188),
        ({"type": "spot", "spot": {}, "intensity": 100**2 * np.pi / 2}, 188),
        ({"type": "point", "intensity": 100**2, "range": 50}, 0),
        ({"type": "directional", "intensity": 100_000}, 255),
    ],
)
def test_lights_shine_down_their_z_in_lux_and_candela(file, loaded, light, expected):
    matte = file.add(
        "materials",
        pbrMetallicRoughness={"metallicFactor": 0},
        extensions={"KHR_materials_specular": {"specularFactor": 0}},
    )
    file.shape(SQUARE, material=matte)
    file.front_camera()
    file.light(node={"translation": [0, 0, 100]}, **light)
    scene = loaded()
    assert_allclose(middle(scene)[0][0][:3], expected, atol=1)
    assert any("dimmed 31,831 times" in note for note in scene.notes) == (expected == 255)


def test_polished_metal_has_something_to_reflect(file, loaded):
    file.shape(material=file.add("materials", pbrMetallicRoughness={"roughnessFactor": 0}))
    assert gx.render(loaded(), size=(16, 16))[8, 8, :3].min() > 60


@pytest.mark.parametrize("options", [{"tone_mapping": "neutral"}, {"exposure": np.pi / 1e5}])
def test_with_tone_mapping_or_an_exposure_lights_keep_their_units(file, loaded, options):
    file.shape(SQUARE, material=file.add("materials", pbrMetallicRoughness={"metallicFactor": 0}))
    file.front_camera()
    file.light(type="directional", intensity=100_000)
    scene = loaded(**options)
    assert all_of(scene, gfx.Light)[0].intensity == 100_000
    assert scene.exposure == pytest.approx(np.pi / 1e5)
    assert any("exposure is set" in note for note in scene.notes) == ("exposure" not in options)
    assert_allclose(middle(scene)[0][0][:3], 255 if "exposure" in options else 240, atol=1)


def test_a_panorama_takes_the_place_of_our_lights(file, loaded):
    file.shape()
    scene = loaded(environment=np.full((1, 2, 3), 0.5))
    assert not all_of(scene, gfx.Light) and not scene.notes
    assert_allclose(gx.render(scene, size=(16, 16))[..., :3], 188, atol=1)


@pytest.mark.parametrize("side", [1, -1])
def test_a_model_opens_from_the_side_that_has_its_detail(side, tmp_path):
    knot = trimesh.creation.icosphere(3, 0.8).apply_translation((0, 0, side))
    wall = trimesh.creation.box((6, 4, 0.2))
    trimesh.Scene([wall, knot]).export(tmp_path / "shop.glb")
    assert gx.load(tmp_path / "shop.glb").camera.world.position[2] * side > 1
    trimesh.Scene([knot]).export(tmp_path / "ball.glb")  # With no such side, glTF's front stays.
    assert (gx.load(tmp_path / "ball.glb").camera.world.forward < 0).all()


def test_every_mesh_has_a_short_name_of_its_own(file, loaded):
    for parent, names in (("car", ["wheel", "door", "bolt", "bolt"]), ("cart", ["wheel"])):
        file.add("nodes", name=parent, children=[file.shape(node={"name": x}) for x in names])
    with gx.Renderer(loaded(), size=(8, 8)) as renderer:
        names = sorted(renderer.frame.draws("gbuffer")["name"])
    assert names == ["bolt #1", "bolt #2", "car/wheel", "cart/wheel", "door"]
