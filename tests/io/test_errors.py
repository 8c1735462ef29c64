"""Whatever is wrong with a file, the error is a `gx.Error` that names it and the cause."""

import copy
import os
import struct
import tracemalloc
import zlib
from contextlib import suppress
from functools import reduce
from operator import getitem

import numpy as np
import pytest

import gpuexp as gx
from gpuexp import _limits as limits
from tests.io.writer import QUARTERS, encoded, everything, load


def refused(path, cause, **options):
    with pytest.raises(gx.Error, match=cause) as caught:
        load(path, **options)
    assert str(path) in str(caught.value)


def put(file, place, value):
    *parents, last = place
    reduce(getitem, parents, file)[last] = value


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.glb", None, "no such file"),
        ("a.fbx", b"", r"\.gltf, \.glb, \.obj, \.stl, \.ply"),
        ("a.glb", b"", "not glTF"),
        ("a.gltf", b'{"asset": {"vers', "cut off"),
        ("a.gltf", b"<!DOCTYPE html>", "not glTF"),
        ("a.glb", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.gltf", b"[]", "must be a JSON object"),
        ("a.gltf", b"[" * 100_000, "damaged"),
        ("a.gltf", b"{}", r"asset\.version is missing"),
        ("a.gltf", b'{"asset": {"version": "1.0"}}', "only glTF 2"),
        ("a.gltf", b'{"asset": {"version": "2.1", "minVersion": "2.1"}}', r"glTF 2\.1"),
        ("a.glb", b"glTF\2", "cut off"),
        ("a.glb", b"glTF" + struct.pack("<4I", 1, 20, 0, 0), "only glTF 2"),
        ("a.glb", b"glTF" + struct.pack("<4I", 2, 99, 0, 0), "20 of 99 bytes"),
        ("a.glb", b"glTF" + struct.pack("<4I", 2, 20, 99, 0), "past the end"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_files_that_are_not_whole_gltf(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    refused(tmp_path / name, cause)


def test_a_folder_and_a_pipe(tmp_path):
    (tmp_path / "a.glb").mkdir()
    os.mkfifo(tmp_path / "b.glb")
    refused(tmp_path / "a.glb", "not a file")
    refused(tmp_path / "b.glb", "not a file")


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("extensionsRequired", ["KHR_animation_pointer"], "requires KHR_animation_pointer"),
        ("scene", 1, "scene has the index 1, which is out of range"),
        ("nodes.0.mesh", 9, r"nodes\[0\]\.mesh has the index 9"),
        ("nodes.0.mesh", -1, "whole number"),
        ("nodes.2.children", ["1"], "must hold whole numbers"),
        ("nodes.1.children", [2], "cycle"),
        ("nodes.0.children", [0], "cycle"),
        ("nodes.0.children", [1], "child of both node 0 and node 2"),
        ("nodes.1.scale", [1, 1], r"nodes\[1\]\.scale must be 3 numbers"),
        ("nodes.0.weights", [1, 1], "weights must be 1 numbers"),
        ("skins.0.joints", [1], "index 1, which is out of range: there are 1 joints"),
        ("meshes.0.primitives.0.mode", 7, "mode must be one of 0, 1"),
        ("meshes.0.primitives.0.material", 1, "the file has 1 materials"),
        ("materials.0.alphaMode", "mask", "one of OPAQUE, MASK, BLEND"),
        ("accessors.0.count", 3, "3 values for 4 vertices"),
        ("accessors.0.count", 5, "past its buffer view"),
        ("accessors.0.type", "VEC2", "must be one of VEC3, VEC4"),
        ("accessors.2.count", 2, "index 2, which is out of range: there are 2 elements"),
        ("bufferViews.0.byteLength", 10**6, "past its buffer"),
        ("bufferViews.0.byteLength", 20, r"images\[0\], which is not a whole PNG"),
        ("bufferViews.0.byteLength", 50, r"images\[0\] is damaged or cut off"),
        ("images.0", {"uri": "gone.png"}, r"cannot read 'gone\.png'"),
        ("images.0", {"uri": "data:;base64,A"}, "damaged data URI"),
        ("cameras.0.perspective.yfov", 45, "yfov between 0 and pi"),
        ("animations.0.samplers.0.interpolation", "CUBICSPLINE", "2 values for 2 key times"),
    ],
)
def test_faults_are_named_by_their_place(tmp_path, place, value, cause):
    file = everything()
    put(file, [int(key) if key.isdigit() else key for key in place.split(".")], value)
    refused(file.save(tmp_path / "a.glb"), cause)


def test_a_vertex_index_out_of_range(file, tmp_path):
    file.shape(indices=[0, 1, 4])
    refused(file.save(tmp_path / "a.glb"), "index 4, which is out of range: there are 4 vertices")


def test_a_missing_and_a_short_buffer(file, tmp_path):
    file.shape()
    path = file.save(tmp_path / "a.gltf", "a.bin")
    refused(path, r"cannot read 'a\.bin'.*no such file")
    (tmp_path / "a.bin").write_bytes(file.binary[:10])
    refused(path, r"a\.bin\) is cut off: it has 10 of 60 bytes")
    (tmp_path / "a.bin").write_bytes(file.binary)
    assert gx.render(load(path), size=(8, 8)).any()


@pytest.mark.parametrize(
    "uri", ["https://models.invalid/a.bin", "//models.invalid/a.bin", r"\\models.invalid\a.bin"]
)
def test_only_local_files_are_read(file, tmp_path, uri):
    file.shape()
    refused(file.save(tmp_path / "a.gltf", uri), "only local files")
    refused("https://models.invalid/a.glb", "only local files")


def test_bad_arguments(file, tmp_path):
    path = file.save(tmp_path / "a.glb")
    with pytest.raises(gx.Error, match="path must be a str or a Path"):
        gx.load(b"glTF")
    with pytest.raises(gx.Error, match="no option 'clips'; its options are scene, camera, clip"):
        gx.load(path, clips=0)
    refused(path, "no camera to choose", camera=0)
    refused(tmp_path / "a.obj", "for glTF files", clip=0)


def claim_images(file, count, width, height):
    data = bytearray(encoded(QUARTERS))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    for _ in range(count):
        texture = file.add("textures", source=file.add("images", bufferView=file.view(bytes(data))))
        file.shape(material=file.unlit(texture={"index": texture}))


def zeros(file, count):
    return file.add("accessors", componentType=5126, type="VEC3", count=count)


def claim_copies(file):
    mesh = file.add("meshes", primitives=[file.primitive(zeros(file, 3_000_000), None)])
    file["nodes"] = [{"mesh": mesh}] * 51


def claim_instances(file):
    instancing = {"attributes": {"SCALE": zeros(file, limits.MAX_OBJECTS + 1)}}
    file.shape(node={"extensions": {"EXT_mesh_gpu_instancing": instancing}})


def chain(file, depth):
    file.shape()
    for index in range(depth - 1):
        file.add("nodes", children=[index])


@pytest.mark.parametrize(
    ("claim", "what"),
    [
        (lambda file: claim_images(file, 1, 16_385, 2), "pixels along an image's side"),
        (lambda file: claim_images(file, 9, 16_384, 16_384), "bytes of texture"),
        (lambda file: file.shape(zeros(file, 10**12), None), "triangles"),
        (claim_copies, "51,000,000 triangles"),
        (lambda file: file.shape(zeros(file, 10**12)), "bytes of geometry"),
        (claim_instances, "objects"),
        (lambda file: chain(file, limits.MAX_NODE_DEPTH + 1), "levels of nodes"),
    ],
)
def test_limits_are_refused_before_allocating(file, tmp_path, claim, what):
    claim(file)
    path = file.save(tmp_path / "a.glb")
    tracemalloc.start()
    try:
        refused(path, f"{what} is over the limit")
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "a.glb").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    refused(tmp_path / "a.glb", "bytes is over the limit")


def test_the_deepest_tree_draws(file, loaded):
    chain(file, limits.MAX_NODE_DEPTH)
    assert gx.render(loaded(), size=(8, 8)).any()


def places(value, place=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 8)):
            yield (*place, key)
            yield from places(value[key], (*place, key))


ODD_VALUES = [None, -1, 0, 1, 7, 0.5, 10**12, 1e300, float("nan"), True, "", "\0", [], [0], {}]


def test_odd_values_anywhere_in_the_json_load_or_raise_our_error(tmp_path):
    whole, rng = everything(), np.random.default_rng(0)
    outcomes = set()
    for place in places(whole):
        file = copy.deepcopy(whole)
        put(file, place, ODD_VALUES[rng.integers(len(ODD_VALUES))])
        try:
            outcomes.add(type(load(file.save(tmp_path / "a.glb"))))
        except gx.Error as error:
            assert "a.glb" in str(error), place
            outcomes.add(gx.Error)
    assert outcomes == {gx.Scene, gx.Error}


def test_corrupt_bytes_draw_or_raise_our_error(tmp_path):
    file, rng = everything(), np.random.default_rng(1)
    path = file.save(tmp_path / "a.glb")
    whole, drawn = np.fromfile(path, np.uint8), 0
    for turn in range(60):
        data = whole.copy()
        reach = len(file.binary) if turn % 2 else len(data)
        data[-rng.integers(1, reach, 3)] = rng.choice([0, 0x7F, 0xFF, 0x39], 3)
        data.tofile(path)
        with suppress(gx.Error):
            drawn += gx.render(load(path), size=(8, 8), time=0.5).shape == (8, 8, 4)
    assert 5 < drawn < 60
