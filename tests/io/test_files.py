"""Containers, names and the files beside a model."""

import json
import unicodedata
from urllib.parse import quote

import numpy as np
import pytest

import gpuexp as gx
from tests.io.writer import QUARTERS, SQUARE, all_of, data_uri, encoded, load


def positions(path):
    return all_of(load(path))[0].geometry.positions.data


@pytest.mark.parametrize("name", ["a.glb", "a.gltf", "A.GLB", "a.GlTF", "a b.v2.glb", "模型.gltf"])
def test_either_container_in_any_letter_case(file, tmp_path, name):
    file.shape()
    path = file.save(tmp_path / name)
    assert np.array_equal(positions(str(path)), SQUARE)
    assert load(path).name == path.stem


def test_the_content_decides_between_the_containers(file, tmp_path):
    file.shape()
    assert np.array_equal(
        positions(file.save(tmp_path / "a.glb").rename(tmp_path / "b.gltf")), SQUARE
    )


def test_a_download_called_scene_is_named_after_its_folder(file, tmp_path):
    (tmp_path / "station").mkdir()
    assert load(file.save(tmp_path / "station" / "scene.gltf")).name == "station"


@pytest.mark.parametrize(
    ("uri", "name"),
    [
        ("my data.bin", "my data.bin"),
        ("my%20data.bin", "my data.bin"),
        ("データ.bin", "データ.bin"),
        (quote("данные.bin"), "данные.bin"),
        ("100%.bin", "100%.bin"),
        ("a%20b.bin", "a%20b.bin"),
        ("a+b#1.bin", "a+b#1.bin"),
        ("./parts/a.bin", "parts/a.bin"),
        ("parts\\a.bin", "parts/a.bin"),
        ("../a.bin", "../a.bin"),
        ("Parts/A.BIN", "parts/a.bin"),
        ("café.bin", unicodedata.normalize("NFD", "café.bin")),
    ],
)
def test_names_of_external_files(file, tmp_path, uri, name):
    file.shape()
    (tmp_path / "model" / "parts").mkdir(parents=True)
    (tmp_path / "model" / name).write_bytes(file.binary)
    assert np.array_equal(positions(file.save(tmp_path / "model" / "a.gltf", uri)), SQUARE)


def test_a_name_in_another_case_is_noted_and_refused_if_two_fit(file, tmp_path, write):
    file.shape()
    path = file.save(tmp_path / "a.gltf", "DATA.bin")
    if write("data.bin", file.binary).with_name("DATA.bin").exists():
        pytest.skip("this file system ignores case")
    assert load(path).notes == ["'DATA.bin' is not there, so 'data.bin' is read for it."]
    write("Data.bin", file.binary)
    with pytest.raises(gx.Error, match=r"Data\.bin and .*data\.bin differ only in case"):
        load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_a_text_editor_saves_it(file, tmp_path, encoding):
    file.shape(node={"name": "Würfel"})
    path = file.save(tmp_path / "a.gltf")
    text = json.dumps(json.loads(path.read_bytes()), indent="\t", ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    assert all_of(load(path))[0].name == "Würfel"


@pytest.mark.parametrize(
    "spell", [lambda data: data_uri(data).rstrip("="), lambda data: "data:," + quote(data)]
)
def test_data_uris_without_padding_or_base64(file, tmp_path, spell):
    file.shape()
    file.binary += b"\0"
    assert np.array_equal(positions(file.save(tmp_path / "a.gltf", spell(file.binary))), SQUARE)


@pytest.mark.parametrize("place", ["file", "data URI", "view"])
@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_images_in_each_place(file, loaded, tmp_path, place, kind):
    data = encoded(QUARTERS, kind)
    (tmp_path / "an image.jpg").write_bytes(data)  # the name is not trusted
    sources = {
        "file": {"uri": "an%20image.jpg"},
        "data URI": {"uri": data_uri(data)},
        "view": {"bufferView": file.view(data)},
    }
    source = {"source": file.add("images", **sources[place])}
    file.add(
        "textures", **source if kind == "PNG" else {"extensions": {"EXT_texture_webp": source}}
    )
    file.shape(material=file.unlit(texture={"index": 0}))
    assert np.array_equal(all_of(loaded())[0].material.map.texture.data, QUARTERS)


def test_a_webp_image_is_drawn_and_not_its_fallback(file, loaded):
    texture = file.texture(np.flipud(QUARTERS))
    webp = file.add("images", bufferView=file.view(encoded(QUARTERS, "WEBP")))
    file["textures"][texture]["extensions"] = {"EXT_texture_webp": {"source": webp}}
    file.shape(material=file.unlit(texture={"index": texture}))
    assert np.array_equal(all_of(loaded())[0].material.map.texture.data, QUARTERS)


@pytest.mark.parametrize(
    ("data", "texel"),
    [
        (encoded([[128]]), (128, 128, 128, 255)),
        (encoded([[(128, 7)]]), (128, 128, 128, 7)),
        (encoded([[0x8000]], dtype=np.uint16), (128, 128, 128, 255)),
        (encoded([[(128, 128, 128)]], "JPEG"), (128, 128, 128, 255)),
    ],
    ids=["grey", "grey and alpha", "16 bits", "JPEG"],
)
def test_kinds_of_pixel(file, loaded, data, texel):
    file.add("textures", source=file.add("images", bufferView=file.view(data)))
    file.shape(material=file.unlit(texture={"index": 0}))
    assert tuple(all_of(loaded())[0].material.map.texture.data[0, 0]) == texel


def test_optional_extensions_are_named_and_warned_of(file, tmp_path):
    file["extensionsUsed"] = ["KHR_materials_iridescence", "KHR_texture_transform"]
    file.shape()
    with pytest.warns(UserWarning, match="KHR_materials_iridescence"):
        scene = gx.load(file.save(tmp_path / "a.glb"))
    assert len(all_of(scene)) == 1
    assert len(scene.notes) == 1


def test_other_keywords_go_to_the_scene(file, loaded):
    file.shape()
    scene = loaded(bloom=0.5, shadow_size=256)
    assert (scene.bloom, scene.shadow_size, scene.notes) == (0.5, 256, [])
