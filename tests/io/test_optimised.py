"""Files as gltfpack writes them: meshopt compression and KTX2 images."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from gpuexp._io.gltf import meshopt
from gpuexp._io.gltf.entry import Entry
from tests.io.packing import MAX_FLIP, flips_from, npm_package, pack
from tests.io.writer import BLUE, GREEN, QUARTERS, RED, SQUARE_UV, all_of, load, middle
from tests.support import ROOT, model

# Prints, for each stream on its input, what meshoptimizer's own decoder makes of it.
THEIR_DECODER = """
const { MeshoptDecoder } = await import(process.argv[1]);
const { readFileSync } = await import("node:fs");
await MeshoptDecoder.ready;
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(([view, hex]) => {
    const { count, byteStride, mode, filter } = view, plain = Buffer.alloc(count * byteStride);
    const packed = Buffer.from(hex, "hex");
    MeshoptDecoder.decodeGltfBuffer(plain, count, byteStride, packed, mode, filter);
    return plain.toString("hex");
})));
"""
PACKINGS = [
    ("Fox", "-cc -ce ext"),
    ("Mannequiny", "-cz -ce khr -vn 12"),
    ("GlassVaseFlowers", "-c -ce khr -noq"),
    ("GlassVaseFlowers", "-c -ce ext -vi"),
    ("VertexColorTest", "-cz -ce khr"),
    ("VertexColorTest", "-cz -ce khr -vc 11"),
]


def decode(view, data):
    return meshopt.decode(Entry(Path("a.glb"), view), data, lambda size: None)


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    """Each compressed view of some packed files, with its bytes."""
    folder, found = tmp_path_factory.mktemp("packed"), []
    lines = folder / "lines.obj"  # which are stored in the mode INDICES
    points = "".join(f"v {i % 17} {i % 31} {i}\n" for i in range(300))
    lines.write_text(points + "".join(f"l {i + 1} {i * 7 % 300 + 1}\n" for i in range(1, 300)))
    for source, options in [*((model(name), each) for name, each in PACKINGS), (lines, "-c")]:
        top = json.loads(pack(source, folder / "a.gltf", options).read_text())
        data = (folder / "a.bin").read_bytes()
        for view in (each for v in top["bufferViews"] for each in v.get("extensions", {}).values()):
            found.append((view, data[view["byteOffset"] :][: view["byteLength"]]))
    return found


def test_every_mode_and_filter_decodes_as_in_meshoptimizer(streams):
    module = (npm_package("meshoptimizer") / "meshopt_decoder.mjs").as_uri()
    command = ["node", "--input-type=module", "-e", THEIR_DECODER, module]
    given = json.dumps([(view, data.hex()) for view, data in streams])
    theirs = json.loads(subprocess.check_output(command, input=given, text=True, timeout=60))
    seen = set()
    for (view, data), expected in zip(streams, map(bytes.fromhex, theirs), strict=True):
        name, stride = view.get("filter", view["mode"]), view["byteStride"]
        if name in ("OCTAHEDRAL", "QUATERNION", "COLOR"):  # specified to one unit
            kind = f"<{'u' if name == 'COLOR' else 'i'}{stride // 4}"
            pair = (
                np.frombuffer(each, kind).astype(int) for each in (decode(view, data), expected)
            )
            assert_allclose(*pair, rtol=0, atol=1)
            seen.add((name, stride))
        else:
            assert decode(view, data) == expected, view
        seen |= {name, data[0]}
        if data[0] == 0xA1:
            seen |= {("channel", mode & 15) for mode in data[-(stride // 4) :]}
    assert seen >= {"ATTRIBUTES", "TRIANGLES", "INDICES", "EXPONENTIAL", "QUATERNION", 0xA0, 0xA1}
    assert seen >= {(name, stride) for name in ("OCTAHEDRAL", "COLOR") for stride in (4, 8)}
    assert seen >= {("channel", mode) for mode in range(3)}


def test_damaged_streams_decode_to_their_size_or_raise_our_error(streams):
    rng = np.random.default_rng(0)
    for view, data in (each for each in streams if len(each[1]) < 3000):
        for faulty in b"", data[:-1], data[: len(data) // 2], b"\0" + data[1:]:
            with pytest.raises(gx.Error, match=r"a\.glb.*cannot be decoded"):
                decode(view, faulty)
        for _ in range(10):
            changed = bytearray(data)
            changed[rng.integers(len(data))] = rng.integers(256)
            with suppress(gx.Error), np.errstate(all="ignore"):
                assert len(decode(view, bytes(changed))) == view["count"] * view["byteStride"]


@pytest.mark.parametrize(
    ("name", "options"), [("Fox", "-cc -ce ext"), ("TextureTransformTest", "-cz -ce khr")]
)
def test_a_packed_model_looks_like_its_source(tmp_path, name, options):
    packed = pack(model(name), tmp_path / "a.glb", options)
    assert f"{options[-3:].upper()}_meshopt_compression".encode() in packed.read_bytes()
    assert max(flips_from(model(name), (96, 72))(packed)) < MAX_FLIP


def test_the_packed_sample_has_the_shape_of_its_source():
    source, packed = (load(ROOT / "data" / name) for name in ("pool.glb", "pool.packed.glb"))
    boxes = [scene.root.get_world_bounding_box() for scene in (source, packed)]
    assert_allclose(*boxes, atol=0.02)
    assert packed.notes == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"count": 10**12}, "bytes of geometry is over the limit"),
        ({"count": 10**8}, "cannot be decoded"),
        ({"byteStride": 6}, "byteStride must be one of 4, 8"),
        ({"filter": "WAVELET"}, "filter must be one of NONE, OCTAHEDRAL"),
        ({"byteLength": 999}, "past its buffer"),
    ],
)
def test_a_faulty_compressed_view_is_named(file, loaded, change, cause):
    file.shape()
    view = file["bufferViews"][file.view(b"\xa0" + bytes(63))]
    packed = view | {"mode": "ATTRIBUTES", "count": 4, "byteStride": 12} | change
    file["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": packed}
    with pytest.raises(gx.Error, match=rf"model\.glb.*{cause}"):
        loaded()


def ktx2(codec):
    """24 x 16 texels of `QUARTERS`, the white half clear, from gltfpack 1.2's -tc and -tu."""
    return Path(__file__).with_name(f"quarters.{codec}.ktx2").read_bytes()


def with_ktx2(file, data):
    file["extensionsRequired"] = file["extensionsUsed"] = ["KHR_texture_basisu"]
    source = {"source": file.add("images", bufferView=file.view(data), mimeType="image/ktx2")}
    texture = file.add("textures", extensions={"KHR_texture_basisu": source})
    file.shape(material=file.unlit(texture={"index": texture}), TEXCOORD_0=SQUARE_UV)


@pytest.mark.parametrize("codec", ["etc1s", "uastc"])
def test_a_ktx2_image_is_upright_and_says_that_it_is_decoded(file, loaded, codec):
    with_ktx2(file, ktx2(codec))
    file.front_camera()
    scene = loaded()
    texels = np.array([[RED, GREEN], [BLUE, (255, 255, 255, 128)]]).repeat(8, 0).repeat(12, 1)
    assert_allclose(all_of(scene)[0].material.map.texture.data, texels, atol=6)
    assert_allclose(middle(scene), QUARTERS, atol=6)
    (note,) = scene.notes
    assert "decoded to RGBA8" in note


def test_a_fallback_image_is_drawn_only_where_there_is_no_decoder(file, loaded, monkeypatch):
    with_ktx2(file, ktx2("etc1s"))
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    with pytest.raises(gx.Error, match=r'model\.glb: images\[0\].*pip install "opengl-basisu'):
        loaded()
    file["textures"][0]["source"] = file["textures"][file.texture()]["source"]
    scene = loaded()
    assert np.array_equal(all_of(scene)[0].material.map.texture.data, QUARTERS)
    assert "fallback" in scene.notes[0]
    monkeypatch.delitem(sys.modules, "opengl_basisu")
    assert all_of(loaded())[0].material.map.texture.data.shape == (16, 24, 4)


@pytest.mark.parametrize("codec", ["etc1s", "uastc"])
def test_a_damaged_ktx2_image_loads_or_raises_our_error(file, loaded, codec):
    with_ktx2(file, data := ktx2(codec))
    rng, whole, refusals = np.random.default_rng(0), file.binary, 0
    for place in rng.integers(len(data), size=60):
        file.binary = whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :]
        try:
            loaded()
        except gx.Error as error:
            refusals += "model.glb" in str(error)
    assert 0 < refusals < 60
