"""Points and lines from files."""

import DracoPy
import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuexp as gx
from tests.io.test_mesh_files import COLORS, ply
from tests.io.writer import SQUARE, SQUARE_UV, all_of, load

SIDE = 32
CENTRED = np.add(SQUARE, (1 / 16, 1 / 16, 0))  # on the middles of pixels
LEFT, RIGHT, TOP, BOTTOM = 8, 24, 7, 23


def picture(scene):
    return gx.render(scene, size=(SIDE, SIDE))


@pytest.mark.parametrize(
    ("mode", "sides"),
    [
        (0, ""),
        (1, "bottom top"),
        (2, "bottom right top left"),
        (3, "bottom right top"),
    ],
)
def test_each_mode_covers_its_pixels(file, loaded, mode, sides):
    file.shape(CENTRED, None, mode=mode, material=file.unlit())
    file.front_camera()
    expected, across, up = np.zeros((SIDE, SIDE), bool), slice(LEFT, RIGHT), slice(TOP, BOTTOM)
    expected[np.ix_([TOP, BOTTOM], [LEFT, RIGHT])] = True
    places = {"bottom": (BOTTOM, across), "top": (TOP, across), "left": (up, LEFT)}
    for side in sides.split():
        expected[places.get(side, (up, RIGHT))] = True
    scene = loaded()
    assert_array_equal(picture(scene)[..., 3] > 0, expected)
    assert not scene.notes


def test_the_colour_is_base_times_vertex_plus_emissive_in_linear_light(file, loaded):
    pbr = {"baseColorFactor": [0.5, 1, 1, 1]}
    material = file.add("materials", pbrMetallicRoughness=pbr, emissiveFactor=[0, 0, 0.25])
    colors = [(0, 0, 0), (0, 0, 0), (1, 0.2, 0.25), (0, 0, 0)]
    file.shape(CENTRED, [2], mode=0, material=material, COLOR_0=colors)
    file.shape(CENTRED, [0], mode=0, material=material)
    file.front_camera()
    image = picture(loaded())
    assert_allclose(image[TOP, RIGHT], (188, 124, 188, 255), atol=1)
    assert_allclose(image[BOTTOM, LEFT], (188, 255, 255, 255), atol=1)
    assert np.count_nonzero(image[..., 3]) == 2


def test_instances_and_clips_move_them(file, loaded):
    places = {"attributes": {"TRANSLATION": file.accessor([(0, 0, 0), (2, 0, 0)])}}
    node = file.shape(
        CENTRED, [0], mode=0, node={"extensions": {"EXT_mesh_gpu_instancing": places}}
    )
    file.clip(node, "translation", [0, 2], [(0, 0, 0), (0, 4, 0)])
    file.front_camera()
    image = gx.render(loaded(), size=(SIDE, SIDE), time=1)
    assert np.argwhere(image[..., 3]).tolist() == [[TOP, LEFT], [TOP, RIGHT]]


def test_what_they_cannot_take_is_named(file, loaded):
    pbr = {"baseColorTexture": {"index": file.texture()}}
    more = {"NORMAL": SQUARE, "TEXCOORD_0": SQUARE_UV, "targets": [{}]}
    file.shape(mode=1, material=file.add("materials", pbrMetallicRoughness=pbr), **more)
    for note, word in zip(loaded().notes, ("normals", "textures", "morph"), strict=True):
        assert word in note


def test_too_few_vertices_draw_nothing_and_a_bad_index_is_an_error(file, loaded):
    for mode in (1, 2, 3):
        file.shape(indices=[0], mode=mode)
    assert not all_of(loaded(), gfx.Line)
    file.shape(indices=[0, 4], mode=1)
    with pytest.raises(gx.Error, match="out of range"):
        loaded()


def test_a_cloud_packed_with_draco(file, loaded):
    view = file.view(DracoPy.encode(np.float32(SQUARE)))
    positions = file.add("accessors", componentType=5126, count=4, type="VEC3")
    packed = {"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}}
    file.shape(positions, None, mode=0, extensions=packed)
    (cloud,) = all_of(loaded(), gfx.Points)
    assert_allclose(sorted(cloud.geometry.positions.data.tolist()), sorted(SQUARE), atol=1e-3)
    file.shape(positions, None, extensions=packed)  # as triangles, of which it has none
    with pytest.raises(gx.Error, match="cannot be decoded"):
        loaded()


def test_an_index_left_over_after_the_last_triangle_or_segment_is_ignored(file, loaded):
    file.shape(indices=[0, 1, 2, 9])
    file.shape(indices=[0, 1, 9], mode=1)
    assert len(all_of(loaded(), gfx.Mesh | gfx.Line)) == 2


@pytest.mark.parametrize("kind", ["obj", "ply"])
def test_a_scan_with_no_faces_is_framed_in_its_colours(write, kind):
    colors = [(255, 0, 0), (0, 188, 0), (0, 0, 255), (40, 40, 40)]
    rows = np.c_[np.add(SQUARE, (500_000, 5_400_000, 0)), colors].tolist()
    in_obj = "".join("v {} {} {} {} {} {}\n".format(*row) for row in rows)
    scene = load(write(f"a.{kind}", in_obj if kind == "obj" else ply([], None, rows, COLORS)))
    image = picture(scene)
    assert set(map(tuple, image[image[..., 3] > 0, :3].tolist())) == set(colors)
    assert "no faces" in scene.notes[0] and "recentred" in scene.notes[1]
