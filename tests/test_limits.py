"""The limits of docs/reference/limits.md. Those of glTF files are in tests/io/test_errors.py."""

import tracemalloc
import zipfile
from functools import reduce

import numpy as np
import pygfx as gfx
import pytest
from PIL import Image

import gpuexp as gx
from gpuexp import _limits as limits
from gpuexp._data.storage import MAX_UNPACKED_BYTES
from gpuexp._engine.cards import limits as card_limits
from gpuexp._engine.gpu import device
from gpuexp._engine.ir.memory import MAX_TARGET_BYTES
from gpuexp._engine.scene.lights import MAX_SHADOW_MAPS
from tests import stage
from tests.support import ROOT


def refused(action, message, *, allowed_bytes=4 << 20):
    """It raises our error having allocated next to nothing, and the next call works."""
    tracemalloc.start()
    try:
        with pytest.raises(gx.Error, match=message):
            action()
        assert tracemalloc.get_traced_memory()[1] < allowed_bytes
    finally:
        tracemalloc.stop()
    red = gx.Scene(gx.Card(fill="#f00"))
    assert gx.render(red, size=(2, 2))[0, 0].tolist() == [255, 0, 0, 255]


def claimed(shape, dtype=np.uint8):
    """An array of any size that takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def textured(width, height):
    return stage.box(gfx.MeshBasicMaterial(map=stage.texture_map(claimed((height, width, 4)))))


def with_triangles(count):
    geometry = gfx.Geometry(
        positions=np.eye(3, dtype=np.float32), indices=gfx.Buffer(claimed((count, 3), np.int32))
    )
    return gfx.Mesh(geometry, gfx.MeshBasicMaterial())


@pytest.mark.parametrize(
    ("things", "message"),
    [
        (lambda: [textured(16_385, 1024)], "16385x1024; the limit is 16384 a side"),
        (lambda: [textured(16_384, 16_384) for _ in range(9)], "9.0 GiB; the limit is 8 GiB"),
        (lambda: [with_triangles(17_000_000) for _ in range(3)], "51,000,000 triangles"),
        (lambda: [gfx.PointLight(cast_shadow=True) for _ in range(43)], "258 shadow maps"),
    ],
    ids=["texture side", "texture memory", "triangles", "shadow maps"],
)
def test_a_scene_past_a_limit(things, message):
    root = gfx.Group().add(*things())
    refused(lambda: gx.Scene(root), message)


def test_what_is_shared_counts_once(monkeypatch):
    monkeypatch.setattr("gpuexp._engine.scene.budget.MAX_TRIANGLES", 12)
    monkeypatch.setattr("gpuexp._engine.scene.budget.MAX_TEXTURE_BYTES", 8 * 8 * 4)
    geometry, texture = gfx.box_geometry(), stage.noise(0, 8)
    root = gfx.Group().add(*(gfx.Mesh(geometry, gfx.MeshBasicMaterial(map=texture)) for _ in "ab"))
    scene = gx.Scene(root)
    root.add(stage.box(gfx.MeshBasicMaterial()))
    refused(scene.update, "24 triangles")


def test_a_picture_past_the_devices_limit():
    scene, side = stage.staged(), device.device_limits().texture_side
    refused(lambda: gx.render(scene, size=(side + 1, side)), f"limit is {side} a side")


def test_targets_past_the_limit():
    lights = [gfx.PointLight(cast_shadow=True) for _ in range(5)]
    scene = stage.staged(stage.box(gfx.MeshPhongMaterial()), lights=lights, shadow_size=8192)
    refused(lambda: gx.render(scene, size=(8, 8)), "the limit is 6 GiB")


def nested(depth):
    return reduce(
        lambda child, _: gx.Card(children=[child]), range(depth - 1), gx.Card(fill="#f00")
    )


def test_the_deepest_cards_draw_and_deeper_ones_do_not():
    assert gx.render(gx.Scene(nested(64)), size=(2, 2))[..., 0].all()
    for depth in (65, 2000):
        tree = nested(depth)
        refused(lambda tree=tree: gx.render(gx.Scene(tree), size=(2, 2)), "limit of 64 deep")


def test_too_many_cards_and_glyphs(monkeypatch):
    monkeypatch.setattr("gpuexp._engine.cards.flatten.MAX_CARDS", 30)
    monkeypatch.setattr("gpuexp._engine.cards.flatten.MAX_GLYPHS", 30)
    many = gx.Card(children=[gx.Card() for _ in range(30)])
    wordy = gx.Card(children=[gx.Card(text="abcdefgh") for _ in range(5)])
    refused(lambda: gx.render(gx.Scene(many), size=(2, 2)), "limit of 30 cards")
    refused(lambda: gx.render(gx.Scene(wordy), size=(2, 2)), "30 glyphs", allowed_bytes=64 << 20)


def test_a_cards_image_and_text(tmp_path):
    Image.new("1", (16_385, 1024)).save(tmp_path / "wide.png")
    refused(lambda: gx.Card(fill=tmp_path / "wide.png"), "the limit is 16384 a side")
    refused(lambda: gx.Card(fill=claimed((1024, 16_385, 4))), "the limit is 16384 a side")
    refused(lambda: gx.Card(text="a" * 100_001), "the limit is 100,000")


def test_mesh_files_are_refused_before_they_are_parsed(tmp_path, monkeypatch):
    header = "ply\nformat binary_little_endian 1.0\nelement face 50000001\nend_header\n"
    (tmp_path / "a.ply").write_text(header)
    refused(lambda: gx.load(tmp_path / "a.ply"), "50,000,001 triangles is over the limit")
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 19_999)
    (tmp_path / "a.stl").write_bytes(bytes(80) + (20_000).to_bytes(4, "little") + bytes(10**6))
    refused(lambda: gx.load(tmp_path / "a.stl"), "20,000 triangles", allowed_bytes=1_200_000)


def test_a_results_file_that_unpacks_past_the_limit(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.gpuexp", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("meta.json", "{}")
        archive.getinfo("meta.json").file_size = MAX_UNPACKED_BYTES + 1
    refused(lambda: gx.Results.load(tmp_path / "a.gpuexp"), "more than the limit of 4 GiB")


@pytest.mark.parametrize(
    ("system", "advice"),
    [("linux", "mesa-vulkan-drivers.*mesa-lavapipe"), ("darwin", "Metal"), ("win32", "Direct3D")],
)
def test_with_no_adapter_the_error_says_how_to_get_one(monkeypatch, system, advice):
    with monkeypatch.context() as patch:
        patch.setattr("wgpu.gpu.enumerate_adapters_sync", list)
        patch.setattr("sys.platform", system)
        with pytest.raises(gx.Error, match=f"no graphics adapter was found: .*{advice}"):
            device.gpu.__wrapped__()


def test_the_manual_states_the_limits_that_hold():
    rows = (ROOT / "docs/reference/limits.md").read_text().splitlines()
    stated = {cells[1].strip(): cells[2].strip() for row in rows if (cells := row.split("|"))[2:]}
    counts = {
        "side of a texture or a card's image": limits.MAX_IMAGE_SIDE,
        "triangles": limits.MAX_TRIANGLES,
        "shadow maps": MAX_SHADOW_MAPS,
        "objects": limits.MAX_OBJECTS,
        "levels of nodes": limits.MAX_NODE_DEPTH,
        "levels of cards": card_limits.MAX_DEPTH,
        "cards": card_limits.MAX_CARDS,
        "glyphs": card_limits.MAX_GLYPHS,
        "characters in one text": card_limits.MAX_TEXT_LENGTH,
    }
    sizes = {
        "texture memory": limits.MAX_TEXTURE_BYTES,
        "render targets": MAX_TARGET_BYTES,
        "one file": limits.MAX_FILE_BYTES,
        "geometry and keyframes": limits.MAX_GEOMETRY_BYTES,
        "results file": MAX_UNPACKED_BYTES,
    }
    holding = {name: f"{count:,}" for name, count in counts.items()}
    holding |= {name: f"{size >> 30} GiB" for name, size in sizes.items()}
    assert {name: stated[name] for name in holding} == holding
