"""A user's own technique, through public names alone."""

import re
from dataclasses import dataclass

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.stage import SIZE, ball, box, drawn, pixel_of, sheet, staged
from tests.support import ROOT, assert_same_image, share_differing


@dataclass(frozen=True)
class Edit:
    change: object

    def apply(self, frame):
        return self.change(frame)


def shading(expression, name="mine", **options):
    return gx.Pass(name, f"fn shade(pixel: Pixel) -> vec4f {{ return {expression}; }}", **options)


def adding(new, **where):
    return Edit(lambda frame: frame.add(new, **where))


def linear(image):
    value = image / 255
    return np.where(value < 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


@pytest.fixture
def scene():
    near = box(gfx.MeshPhongMaterial(color="#f00"), (-1, 0, 1), name="near")
    far = ball(gfx.MeshStandardMaterial(color="#0f0"), (1, 0, -2), name="far")
    return staged(far, near, eye=(0, 0, 5))


@pytest.mark.parametrize(
    ("read", "expression", "expected"),
    [
        ("depth", "vec3f(read_depth(pixel.uv) / 10.0)", (0.35, 0.35, 0.35)),
        ("normal", "read_normal(pixel.uv) * 0.5 + 0.5", (0.5, 0.5, 1)),
        ("position", "read_position(pixel.uv) * 0.25 + 0.5", (0.25, 0.5, 0.875)),
        ("albedo", "read_albedo(pixel.uv)", (1, 0, 0)),
        ("time", "vec3f(read_time())", (0.25, 0.25, 0.25)),
        ("motion", "vec3f(read_motion(pixel.uv) + 0.5, 0.0)", (0.5, 0.5, 0)),
    ],
)
def test_what_a_pass_reads_comes_decoded(scene, read, expression, expected):
    technique = adding(shading(f"vec4f({expression}, 1.0)", reads=[read]))
    image = gx.render(scene, [technique], size=SIZE, time=0.25)
    assert linear(image[pixel_of(scene, (-1, 0, 1.5))][:3]) == pytest.approx(expected, abs=0.015)


def test_passes_chain_through_their_own_resources_at_their_own_scale(scene):
    width = "vec4f(pixel.size.x / 160.0)"
    first = shading(width, "first", reads=[], writes="width", scale=0.25)
    params = {"tint": (1, 2, 3)}
    tinted = "vec4f(read_width(pixel.uv).r * params.tint, 1.0)"
    second = shading(tinted, "second", reads=["width"], params=params)
    # In the wrong order, which what they read and write puts right.
    image, draws, _ = drawn(scene, [adding(second), adding(first)])
    assert linear(image[0, 0, :3]) == pytest.approx((0.25, 0.5, 0.75), abs=0.01)
    assert list(draws) == ["first", "second", "output"]  # nothing reads the lit scene any more


@pytest.mark.parametrize("others", [[], [gx.TaskAtlas()]], ids=["alone", "with the atlas"])
def test_passes_work_on_the_picture_of_cards(others):
    blot = gx.Card(4, 4, 12, 8, fill="#f80", blur=1)
    cards, size = gx.Scene(gx.Card(fill="#246", children=[blot])), (32, 16)
    swap = adding(shading("read_color(pixel.uv).bgra", "swap"))
    mirror = adding(shading("read_color(vec2f(1.0 - pixel.uv.x, pixel.uv.y))", "mirror"))
    expected = gx.render(cards, size=size)[:, ::-1, [2, 1, 0, 3]]
    image, _, frame = drawn(cards, [swap, *others, mirror], size)
    assert_same_image(image, expected)
    assert not frame.notes
    with pytest.raises(gx.Error, match=r"reads 'depth'.* can read: 'color'"):
        gx.render(cards, [adding(shading("vec4f(read_depth(pixel.uv))", reads="depth"))], size=size)


def test_a_pass_that_nothing_reads_does_not_run(scene):
    assert "mine" not in drawn(scene, [adding(shading("vec4f()", writes="unused"))])[1]


def test_edited_wgsl_takes_effect(scene):
    for value in (0.0, 1.0):
        assert (
            gx.render(scene, [adding(shading(f"vec4f({value})"))], size=SIZE) == 255 * value
        ).all()


def test_a_pass_can_be_removed_with_what_serves_it(scene):
    plain = gx.render(scene, size=SIZE)
    scene.fog = 0.2
    assert share_differing(gx.render(scene, size=SIZE), plain) > 0.5
    assert_same_image(gx.render(scene, [Edit(lambda f: f.remove("volumetrics"))], size=SIZE), plain)


@pytest.mark.parametrize("order", [1, -1], ids=["then batched", "after batching"])
def test_draws_can_be_filtered(scene, order):
    only_near = Edit(lambda f: f.with_draws("gbuffer", f.draws("gbuffer").query("path == 'near'")))
    image = gx.render(scene, [only_near, gx.Batching()][::order], size=SIZE)
    scene.root.children[0].visible = False
    assert_same_image(image, gx.render(scene, size=SIZE))


def test_draws_describe_the_meshes(scene):
    draws = gx.Renderer(scene, size=SIZE).frame.draws("gbuffer").set_index("path")
    assert draws.loc["near", ["triangles", "x", "y", "z"]].tolist() == [12, -1, 0, 1]
    assert draws["distance"].to_dict() == pytest.approx({"near": 17**0.5, "far": 50**0.5}, 1e-2)


def test_the_order_of_draws_is_kept():
    twins = [sheet(gfx.MeshBasicMaterial(color=color), scale=3) for color in ("#f00", "#00f")]
    scene, backward = (
        staged(*twins),
        Edit(lambda f: f.with_draws("gbuffer", f.draws("gbuffer")[::-1])),
    )
    # At equal depth the first to be drawn stays.
    assert gx.render(scene, size=SIZE)[60, 80].tolist() == [255, 0, 0, 255]
    for arm in ([backward], [backward, gx.Batching()], [gx.Batching(), backward]):
        assert gx.render(scene, arm, size=SIZE)[60, 80].tolist() == [0, 0, 255, 255]


@pytest.mark.parametrize(
    "mistake",
    [
        "let a = 1.0 +* 2.0;",
        "let a = missing(1.0);",
        "let a: u32 = 1.5;",
        "let a = vec2f() + vec3f();",
    ],
)
def test_a_wgsl_mistake_points_at_the_users_line(scene, mistake):
    code = f"fn shade(pixel: Pixel) -> vec4f {{\nlet b = 2;\n{mistake}\nreturn vec4f();\n}}"
    with pytest.raises(gx.Error, match="pass 'mine', line 3") as raised:
        gx.render(scene, [adding(gx.Pass("mine", code))], size=SIZE)
    assert mistake in str(raised.value)


@pytest.mark.parametrize(
    "code",
    [
        "fn shade(pixel: Pixel) -> f32 { return 1.0; }",
        "fn shade() -> vec4f { return vec4f(); }",
        "fn shade(pixel: Pixel) -> vec4f { return vec4f();",
        "fn shade(pixel: Pixel) -> vec4f { return vec4f(dpdx(pixel.uv.x)); }",
        "@group(0) @binding(0) var<uniform> a: vec4f;\nfn shade(p: Pixel) -> vec4f { return a; }",
        "@group(0) var<uniform> a: f32;\nfn shade(p: Pixel) -> vec4f { return vec4f(a); }",
        "#import nothing\nfn shade(pixel: Pixel) -> vec4f { return vec4f(); }",
    ],
)
def test_a_mistake_that_shows_in_gpuexps_own_wgsl_names_the_users_pass(scene, code):
    with pytest.raises(gx.Error, match="pass 'mine'"):
        gx.render(scene, [adding(gx.Pass("mine", code))], size=SIZE)


@pytest.mark.parametrize("use", [{"reads": ["gbuffer"]}, {"writes": "shadow_maps"}])
def test_packed_resources_are_refused_with_what_can_be_read(use):
    with pytest.raises(gx.Error, match="can read 'color', 'depth'"):
        shading("vec4f()", **use)


def twice(edit):
    return [type(name, (), {"apply": staticmethod(edit)})() for name in ("First", "Second")]


MISTAKES = {
    "there are: 'gbuffer', 'lighting'": [Edit(lambda f: f.remove("lihgting"))],
    "can read: 'albedo', 'color', 'depth'": [adding(shading("read_hue(pixel.uv)", reads=["hue"]))],
    "in a cycle": [
        adding(shading("read_b(pixel.uv)", "one", reads=["b"], writes="a")),
        adding(shading("read_a(pixel.uv)", "two", reads=["a"], writes="b")),
        adding(shading("read_b(pixel.uv)", reads=["b"])),
    ],
    "First.* and Second.* conflict": twice(lambda f: f.replace("lighting", shading("vec4f()"))),
    "both change the size of the pass 'lighting'": twice(lambda f: f.scaled("lighting", 0.5)),
    "Batching.* conflict": [gx.Batching(), gx.Batching("slots")],
    "already a pass": [adding(shading("vec4f()", "lighting"))],
    "draws no meshes; these do: 'gbuffer'": [Edit(lambda f: f.draws("lighting"))],
    "not a pixel pass": [Edit(lambda f: f.scaled("gbuffer", 0.5))],
    "'draw' column": [Edit(lambda f: f.with_draws("gbuffer", f.draws("gbuffer")[["x"]]))],
    "Frame": [Edit(lambda f: None)],
    "no pass writes 'image'": [Edit(lambda f: f.remove("output"))],
    "scale 1": [adding(shading("vec4f()", writes="image", scale=0.5))],
    r"write Batching\(\)": [gx.Batching],
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained_and_the_renderer_goes_on(scene, message):
    with gx.Renderer(scene, size=SIZE) as renderer:
        with pytest.raises(gx.Error, match=message):
            renderer.techniques = MISTAKES[message]
            renderer.draw()
        renderer.techniques = []
        assert renderer.draw()["draws"] == 2


@pytest.fixture(scope="module")
def guide():
    """The three techniques of the guide, with its scene."""
    text = (ROOT / "docs/guides/writing-a-technique.md").read_text(encoding="utf-8")
    names = {"__name__": __name__}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[:4]), names)
    names["scene"].shadow_size = 256
    return names


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [("HalfFog", 0.01, 3), ("FrontToBack", 0, 0.01), ("SpiralBlur", 0.01, 3)],
)
def test_the_guides_techniques_stay_near_the_picture(guide, name, least, most):
    plain, changed = (drawn(guide["scene"], arm, (192, 108))[0] for arm in ([], [guide[name]()]))
    assert least <= np.abs(plain.astype(int) - changed).mean() <= most


def test_front_to_back_sorts(guide):
    draws = gx.Renderer(guide["scene"], [guide["FrontToBack"]()], size=SIZE).frame.draws("gbuffer")
    assert (draws["distance"] - draws["radius"]).is_monotonic_increasing
