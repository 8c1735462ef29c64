"""The frame's diagram, of a user's own passes and resources."""

from xml.etree import ElementTree

import numpy as np

import gpuexp as gx
from tests.engine.graph.kit import SIZE, kernel, two_boxes

X = "\N{MULTIPLICATION SIGN}"
POINTS = """
@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f { return vec4f(1.0); }
@fragment fn fs() -> @location(0) vec4f { return vec4f(1.0); }"""
TRAIL = "fn shade(p: Pixel) -> vec4f { return read_color(p.uv) + read_previous_color(p.uv); }"


def drawn(subject, techniques):
    """Its root, its lines of text and its table of resources. It must count as a draw does."""
    with gx.Renderer(subject, techniques, size=SIZE) as renderer:
        row = renderer.draw()
        root = ElementTree.fromstring(renderer.frame._repr_svg_())
    texts = [" ".join(each.itertext()) for each in root.findall(".//{*}text")]
    assert not row["draws"] or f" {row['draws']} draws" in texts[0]
    lines = root.findall("{*}g[@class='resource']")
    return root, texts, [[each.text or "" for each in line.findall("{*}text")] for line in lines]


def marked(texts):
    return [texts[index + 1] for index, text in enumerate(texts) if text == "yours"]


def test_it_marks_the_users_passes_and_lists_their_resources():
    plan = kernel(
        "<storage, read_write> draws: array<u32>; noise: texture_2d_array<f32>",
        "draws[0] = textureNumLayers(noise);",
    )
    draws = gx.Buffer("draws", dtype="u4", count=12, keep=True)
    noise = gx.Texture("noise", np.ones((3, 8, 16), "f2"), layers=3, mips=2)
    arm = [
        gx.ShadingRate("2x2", passes="lighting"),
        gx.Compute("plan", plan, bind={"draws": draws, "noise": noise}, groups=(2, 3)),
        gx.Raster("sparks", POINTS, indirect=draws),
        gx.Raster("dots", POINTS, vertices=6, instances=1000),
        gx.Pass("trail", TRAIL, reads=["color", gx.previous("color")]),
    ]
    root, texts, table = drawn(two_boxes(), arm)
    assert texts[0].endswith("6 draws, 3 indirect")
    assert marked(texts) == [
        "plan 6 groups",
        "sparks 3 indirect draws",
        f"dots 1 draw · 1,000 {X} 6 vertices",
        "trail 48 groups",
        *(line[1] for line in table if line[0] == "yours"),
    ]
    assert sorted(line for line in table if line[0] in ("yours", "color")) == [
        ["color", "texture", f"64{X}48 rgba16float", "24.6 kB", "read by the next frame"],
        ["yours", "draws", "buffer", "12 uint32", "48 B", "kept"],
        ["yours", "noise", "texture", f"16{X}8 r16float, 3 layers, 2 mips", "960 B", "from data"],
    ]
    assert any("previous color" in text for text in texts)
    assert len(root.findall("{*}g[@class='past']/{*}path[@class='tip']")) == 1


def test_a_frame_with_nothing_added_has_no_table():
    _, texts, table = drawn(two_boxes(), [])
    assert not table and not {"yours", "Resources", "previous frame"} & set(texts)


def test_a_frame_of_arrays_keeps_names_as_text():
    arrays = gx.Arrays(x=np.zeros((500, 4), "f4"), spare=np.zeros(2, [("<a>", "f4"), ("b", "u4")]))
    code = kernel(
        "<storage> x: array<f32>; <storage, read_write> y: f32; <storage> z: array<f32>",
        "y = x[0] + z[0];",
    )
    bind = {"y": gx.Buffer("</text>&", count=1), "z": np.ones(5, "f4")}
    groups = gx.Buffer("n", np.uint32([1, 1, 1]))
    _, texts, table = drawn(arrays, [gx.Compute("<b>\0", code, bind=bind, groups=groups)])
    assert marked(texts)[0] == "<b>\N{REPLACEMENT CHARACTER} indirect"
    assert [line[1:] for line in table[:3]] == [
        ["x", "buffer", f"500{X}4 float32", "8 kB", "from data"],
        ["spare", "buffer", "2 records of 8 B", "16 B", "from data · unused"],
        ["</text>&", "buffer", "1 float32", "4 B", ""],
    ]
    assert any(text.endswith("x, z, n → </text>&") for text in texts)
    idle = ElementTree.fromstring(gx.Renderer(arrays).frame._repr_svg_())
    assert len(idle.findall("{*}g[@class='resource']")) == 2
