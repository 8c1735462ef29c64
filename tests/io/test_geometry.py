"""Accessors, primitives, nodes, instances and Draco."""

import sys

import DracoPy
import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests.io.writer import (
    CLEAR,
    QUARTERS,
    SQUARE,
    SQUARE_INDICES,
    SQUARE_UV,
    WHITE,
    all_of,
    cells,
    corners,
    middle,
)

FULL, EMPTY = [[WHITE] * 2] * 2, [[CLEAR] * 2] * 2
HALF_TURN_ABOUT_Y = [0, 1, 0, 0]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    ("mode", "order", "triangles"),
    [
        (4, SQUARE_INDICES, [[0, 1, 2], [0, 2, 3]]),
        (4, [*SQUARE_INDICES, 1], [[0, 1, 2], [0, 2, 3]]),
        (5, [0, 1, 3, 2], [[0, 1, 3], [1, 2, 3]]),
        (6, [0, 1, 2, 3], [[1, 2, 0], [2, 3, 0]]),
    ],
    ids=["list", "stray index", "strip", "fan"],
)
def test_every_topology_faces_the_front(file, loaded, mode, order, triangles, indexed):
    square = np.array(SQUARE)
    data = (square, order) if indexed else (square[order], None)
    file.shape(*data, mode=mode, material=file.unlit())
    file.front_camera()
    scene = loaded()
    assert np.array_equal(corners(all_of(scene)[0]), square[triangles])
    assert (gx.render(scene, size=(32, 32))[8:24, 8:24] == 255).all()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32"])
def test_index_types(file, loaded, dtype):
    file.shape(indices=file.accessor(SQUARE_INDICES, dtype))
    assert all_of(loaded())[0].geometry.indices.data.ravel().tolist() == SQUARE_INDICES


@pytest.mark.parametrize(
    ("dtype", "stored", "normalized", "value"),
    [
        ("int8", [-128, -127, 127], True, [-1, -1, 1]),
        ("uint8", [0, 51, 255], True, [0, 0.2, 1]),
        ("int16", [-32768, 0, 32767], True, [-1, 0, 1]),
        ("uint16", [0, 13107, 65535], True, [0, 0.2, 1]),
        ("int8", [-128, 0, 127], False, [-128, 0, 127]),
        ("uint16", [0, 9, 65535], False, [0, 9, 65535]),
    ],
)
def test_quantized_positions_padded_to_four_bytes(file, loaded, dtype, stored, normalized, value):
    file["extensionsRequired"] = ["KHR_mesh_quantization"]
    positions = file.accessor([[*stored, 99]] * 4, dtype, type="VEC3", normalized=normalized)
    file["bufferViews"][0]["byteStride"] = 4 * np.dtype(dtype).itemsize
    file.shape(positions)
    assert_allclose(all_of(loaded())[0].geometry.positions.data, [value] * 4, atol=1e-7)


def test_interleaved_attributes_that_end_with_their_view(file, loaded):
    view = file.view(np.hstack([SQUARE, SQUARE_UV]).astype("f4").tobytes(), byteStride=20)
    common = {"bufferView": view, "componentType": 5126, "count": 4}
    uv = file.add("accessors", type="VEC2", byteOffset=12, **common)
    file.shape(file.add("accessors", type="VEC3", **common), TEXCOORD_0=uv)
    geometry = all_of(loaded())[0].geometry
    assert np.array_equal(geometry.positions.data, SQUARE)
    assert np.array_equal(geometry.texcoords.data, SQUARE_UV)


@pytest.mark.parametrize("based", [True, False])
def test_sparse_values_replace_those_of_one_accessor_only(file, loaded, based):
    plain = file.accessor(SQUARE)
    sparse = {
        "count": 2,
        "indices": {"bufferView": file.view(b"\7\1\3"), "byteOffset": 1, "componentType": 5121},
        "values": {"bufferView": file.view(np.arange(6, dtype="f4").tobytes())},
    }
    base = {"bufferView": 0} if based else {}
    file.shape(
        file.add("accessors", componentType=5126, count=4, type="VEC3", sparse=sparse, **base)
    )
    file.shape(plain)
    expected = np.array(SQUARE) * based
    expected[[1, 3]] = [(0, 1, 2), (3, 4, 5)]
    changed, unchanged = (mesh.geometry.positions.data for mesh in all_of(loaded()))
    assert np.array_equal(changed, expected)
    assert np.array_equal(unchanged, SQUARE)


def test_without_normals_each_face_is_flat(file, loaded):
    roof = [(-1, -1, 0), (0, -1, 1), (1, -1, 0), (-1, 1, 0), (0, 1, 1), (1, 1, 0)]
    matte = file.add(
        "materials",
        pbrMetallicRoughness={"metallicFactor": 0},
        extensions={"KHR_materials_specular": {"specularFactor": 0}},
    )
    file.shape(roof, [0, 1, 4, 0, 4, 3, 1, 2, 5, 1, 5, 4], material=matte)
    file.front_camera()
    file.light(type="directional", intensity=np.pi)
    lit = gx.render(loaded(), size=(32, 32))[8:24, 8:24, 0]
    assert_allclose(lit, 255 * gfx.Color.from_physical(*[0.5**0.5] * 3).r, atol=1.5)


def test_transforms_compose_down_the_tree(file, loaded):
    quarter_turn = [0, 0, 0.5**0.5, 0.5**0.5]
    leaf = file.shape(node={"translation": [1, 0, 0], "rotation": quarter_turn, "scale": [2, 3, 4]})
    file.add("nodes", children=[leaf], matrix=[5, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 7, 8, 9, 1])
    expected = [[0, -15, 0, 12], [2, 0, 0, 8], [0, 0, 4, 9], [0, 0, 0, 1]]
    assert_allclose(all_of(loaded())[0].world.matrix, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("node", "both_sides", "expected"),
    [
        ({"scale": [-1, 1, 1]}, False, FULL),
        ({"matrix": np.diag([1, -1, 1, 1]).ravel().tolist()}, False, FULL),
        ({"rotation": HALF_TURN_ABOUT_Y}, False, EMPTY),
        ({"rotation": HALF_TURN_ABOUT_Y}, True, FULL),
        ({"scale": [0, 0, 0]}, True, EMPTY),
        ({"matrix": np.diag([1, 1, 0, 1]).ravel().tolist()}, False, FULL),
    ],
)
def test_which_side_is_drawn(file, loaded, node, both_sides, expected):
    file.shape(material=file.unlit(doubleSided=both_sides), node=node)
    file.front_camera()
    assert middle(loaded()) == expected


def test_nodes_share_their_mesh_and_keep_their_names(file, loaded):
    mesh = file.add("meshes", name="pair", primitives=[file.primitive(), file.primitive()])
    for name in "ab":
        file.add("nodes", mesh=mesh, name=name)
    a, b = loaded().root.children[:2]
    assert (a.name, b.name, len(a.children)) == ("a", "b", 2)
    assert a.children[1].geometry is b.children[1].geometry


def test_instances_are_placed_inside_their_node(file, loaded):
    attributes = {
        "TRANSLATION": file.accessor([(-2.5, 1.5, 0), (0.5, -1.5, 0), (0.5, 0.5, 0)]),
        "ROTATION": file.accessor([(0, 0, 0, 1), (0, 0, 1, 0), HALF_TURN_ABOUT_Y]),
        "SCALE": file.accessor([(0.4, 0.4, 1)] * 3),
    }
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    file.shape(material=file.unlit(), node={"extensions": instancing, "translation": [1, 0, 0]})
    file.front_camera()
    assert np.argwhere(np.array(cells(loaded()))[..., 3]).tolist() == [[0, 0], [3, 3]]


@pytest.fixture
def compressed(file):
    data = DracoPy.encode(
        np.array(SQUARE, float),
        np.reshape(SQUARE_INDICES, (2, 3)),
        tex_coord=np.array(SQUARE_UV, float),
    )
    ids = {each["num_components"]: each["unique_id"] for each in DracoPy.decode(data).attributes}
    packed = {
        "bufferView": file.view(data),
        "attributes": {"POSITION": ids[3], "TEXCOORD_0": ids[2]},
    }
    file["extensionsRequired"] = file["extensionsUsed"] = ["KHR_draco_mesh_compression"]
    file.shape(
        file.add("accessors", componentType=5126, count=4, type="VEC3"),
        file.add("accessors", componentType=5123, count=6, type="SCALAR"),
        TEXCOORD_0=file.add("accessors", componentType=5126, count=4, type="VEC2"),
        extensions={"KHR_draco_mesh_compression": packed},
        material=file.unlit(texture={"index": file.texture()}),
    )
    file.front_camera()


def test_draco(compressed, loaded):
    scene = loaded()
    assert (middle(scene), scene.notes) == (QUARTERS, [])


def test_damaged_draco(compressed, file, loaded):
    file["bufferViews"][0]["byteLength"] //= 2
    with pytest.raises(gx.Error, match=r"model\.glb.*draco.*cannot be decoded"):
        loaded()


def test_draco_names_its_package(compressed, loaded, monkeypatch):
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(gx.Error, match=r"model\.glb.*pip install DracoPy"):
        loaded()
