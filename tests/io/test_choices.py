"""Several clips at once, variants of materials, and hidden nodes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests.io.writer import BLUE, CLEAR, GREEN, RED, all_of, middle

HIDDEN = {"extensions": {"KHR_node_visibility": {"visible": False}}}


@pytest.fixture
def two_clips(file):
    file.clip(file.shape(), "translation", [0, 2], [(0, 0, 0), (4, 0, 0)], name="slide")
    file.clip(file.shape(), "translation", [0, 1], [(0, 0, 0), (0, 4, 0)], name="lift")


def places(scene, time):
    scene.animate(time)
    return [mesh.world.position for mesh in all_of(scene)]


@pytest.mark.parametrize("clip", ["all", ["lift", "slide"], (0, "lift", 0), range(2)])
def test_clips_play_together_and_each_loops(two_clips, loaded, clip):
    scene = loaded(clip=clip)
    assert (scene.duration, scene.notes) == (2, [])
    assert_allclose(places(scene, 1.25), [(2.5, 0, 0), (0, 1, 0)])


def test_by_default_the_first_plays_and_a_note_offers_all(two_clips, loaded):
    scene = loaded()
    assert_allclose(places(scene, 0.5), [(1, 0, 0), (0, 0, 0)])
    assert "clip='all'" in scene.notes[0]
    assert loaded(clip=0).notes == []
    assert loaded(clip=[]).animate is None


def test_clips_that_set_the_same_thing_are_refused(two_clips, file, loaded):
    file.clip(1, "translation", [0, 1], [(0, 0, 0), (0, 0, 1)], name="push")
    with pytest.raises(gx.Error, match=r"'lift' and .*'push' both set the translation of nodes\[1"):
        loaded(clip="all")
    with pytest.raises(gx.Error, match="clip must be one of 0 or 'slide', 1 or 'lift'"):
        loaded(clip=["slide", "spin"])
    assert loaded().notes == []


def test_a_clip_named_all_is_that_clip(two_clips, file, loaded):
    file["animations"][1]["name"] = "all"
    assert_allclose(places(loaded(clip="all"), 0.5), [(0, 0, 0), (0, 2, 0)])
    assert "clip=[0, 1]" in loaded().notes[0]


@pytest.fixture
def shoe(file):
    red, green, blue = (file.unlit((np.array(each) / 255).tolist()) for each in (RED, GREEN, BLUE))
    names = [{"name": name} for name in ("grass", "sea", "sky", "plain")]
    file["extensions"] = {"KHR_materials_variants": {"variants": names}}
    file["extensionsUsed"] = ["KHR_materials_variants"]
    mappings = [{"material": green, "variants": [0]}, {"material": blue, "variants": [1, 2]}]
    file.shape(material=red, extensions={"KHR_materials_variants": {"mappings": mappings}})
    file.front_camera()


@pytest.mark.parametrize(
    ("variant", "color"), [(None, RED), (0, GREEN), ("sky", BLUE), ("plain", RED)]
)
def test_a_variant_swaps_materials(shoe, loaded, variant, color):
    scene = loaded(variant=variant)
    assert (middle(scene)[0][0], scene.notes) == (color, [])


def test_a_wrong_variant_lists_the_right_ones(shoe, file, loaded):
    with pytest.raises(gx.Error, match="variant must be one of 0 or 'grass', 1 or 'sea'"):
        loaded(variant="sand")
    del file["extensions"]
    with pytest.raises(gx.Error, match="no variant to choose"):
        loaded(variant=0)


def test_a_hidden_node_hides_all_below_it_but_a_camera(file, loaded):
    file["extensionsUsed"] = file["extensionsRequired"] = ["KHR_node_visibility"]
    shown = {"extensions": {"KHR_node_visibility": {"visible": True}}}
    child = file.shape(material=file.unlit((1, 0, 0, 1)), node=shown)
    file.add("nodes", name="lid", children=[child, file.front_camera()], **HIDDEN)
    scene = loaded()
    assert middle(scene)[0][0] == CLEAR
    next(scene.root.iter(lambda thing: thing.name == "lid")).visible = True
    scene.update()
    assert middle(scene)[0][0] == RED


def test_what_is_hidden_is_not_framed(file, loaded):
    file.shape(material=file.add("materials", pbrMetallicRoughness={"metallicFactor": 0}))
    expected = gx.render(loaded(), size=(32, 32))
    hidden = [file.shape(node={"translation": [50, 0, 0]})]
    file.add("nodes", children=hidden, **HIDDEN)
    file["meshes"][1]["primitives"][0]["material"] = 0
    assert np.array_equal(gx.render(loaded(), size=(32, 32)), expected)


def test_a_file_whose_only_light_is_hidden_stays_dark(file, loaded):
    file.shape(material=file.add("materials", pbrMetallicRoughness={"metallicFactor": 0}))
    file.add("nodes", children=[file.light(type="directional"), file.front_camera()], **HIDDEN)
    assert middle(loaded())[0][0] == (0, 0, 0, 255)
