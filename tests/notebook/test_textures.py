"""Any texture of the frame in the viewport, against arrays that the test itself gives."""

import html
import re
from dataclasses import dataclass, field

import numpy as np
import pygfx as gfx
import pytest
from matplotlib import colormaps

import gpuexp as gx
from gpuexp._notebook import screen
from gpuexp._report.text.wording import number
from tests.engine.graph.kit import Edit, kernel
from tests.notebook.front_end import SIZE, FrontEnd, drive, small_scene, until

MAGENTA, RED, CYAN = [255, 0, 255], [255, 59, 48], [0, 229, 255]
RAMP = np.arange(24, dtype="f4").reshape(4, 6)


def using(texture, kind="2d<f32>"):
    """A pass that binds it, which makes it a resource of the frame."""
    body = "out[0] = textureDimensions(given).x;"
    code = kernel(f"given: texture_{kind}; <storage, read_write> out: array<u32>", body)
    return gx.Compute(
        "use", code, bind={"given": texture, "out": gx.Buffer("out", count=1)}, threads=1
    )


def showing(data, kind="2d<f32>", **options):
    texture = gx.Texture("mine", data, **options)
    return FrontEnd(None, [using(texture, kind)], view="mine")


def viridis(shares):
    return colormaps["viridis"](np.rint(np.clip(shares, 0, 1) * 255).astype(int), bytes=True)[
        ..., :3
    ]


def enlarged(texels):
    return texels.repeat(SIZE[1] // len(texels), 0).repeat(SIZE[0] // texels.shape[1], 1)


def chip(front, name):
    found = re.search(
        rf'gx-{name}">(.*?)</div>\s*(<div class|</div>)', front.panel.overlay.value, re.S
    )
    return " ".join(html.unescape(re.sub("<.*?>", " ", found[1])).split()) if found else ""


def value_at(front, x, y):
    front.send("pointer_move", x, y)
    return chip(front, "probe")


def views(front):
    return [value for _, value in front.panel.view.options]


def is_shown(widget):
    return widget.layout.display is None


@pytest.mark.parametrize(
    ("data", "kind", "key", "value"),
    [
        (RAMP / 4 - 1, "f32", "r32float · -1 4.75", "1.0"),
        ((RAMP / 4).astype("f2"), "f32", "r16float · 0 5.75", "2.0"),
        (RAMP.astype("u4") + 4_000_000_001, "u32", "4,000,000,001 4,000,000,024", "4000000009"),
        (RAMP.astype("i4") - 20, "i32", "r32sint · -20 3", "-12"),
        (RAMP.astype("u1") * 10, "f32", "r8unorm · 0 0.902", "0.314 (80)"),
    ],
)
@drive
async def test_one_channel_spans_the_colour_map_and_the_pointer_reads_it(data, kind, key, value):
    front = showing(data, f"2d<{kind}>")
    picture = await front.rest()
    assert np.abs(picture.astype(int) - enlarged(viridis(RAMP / 23))).max() <= 3
    assert chip(front, "legend").endswith(key)
    assert value_at(front, 40, 20) == f"x 2, y 1: {value}"
    front.send("pointer_leave")
    assert chip(front, "probe") == ""
    assert not any(map(is_shown, (front.panel.layer, front.panel.mip, front.panel.channel)))


@drive
async def test_colours_channels_and_ranges():
    data = np.random.default_rng(1).integers(20, 200, (4, 6, 4), "u1")
    front = showing(data)
    assert np.array_equal(await front.rest(), enlarged(data[..., :3]))
    assert re.findall(r"\((\d+)\)", value_at(front, 95, 63)) == list(map(str, data[3, 5]))
    front.panel.channel.label = "A"
    alpha = data[..., 3].astype(int)
    expected = viridis((alpha - alpha.min()) / np.ptp(alpha))
    assert np.abs(await front.rest() - enlarged(expected).astype(int)).max() <= 3
    front.panel.range.value = "0 to 1"
    assert np.array_equal(await front.rest(), enlarged(viridis(alpha / 255)))
    assert chip(front, "legend").endswith("a: 0 1")


@drive
async def test_one_nan_in_a_large_texture_shows_and_outliers_are_stated():
    data = np.tile(np.linspace(0, 1, 960, dtype="f4"), (640, 1))
    data[101, 201], data[301, 401], data[501, 601], data[7, 7] = np.nan, np.inf, -np.inf, 1e6
    front = showing(data)
    picture = await front.rest()
    assert picture[(10, 30, 50), (20, 40, 60)].tolist() == [MAGENTA, RED, CYAN]
    assert np.abs(picture[0].astype(int) - viridis(data[5, 5::10])).max() < 12
    assert chip(front, "legend").endswith("from 0 to 1,000,000 NaN in 1 +∞ in 1 -∞ in 1")
    assert value_at(front, 20, 10) == "x 201, y 101: NaN"
    front.panel.range.value = "min to max"
    await front.rest()
    assert "0 1,000,000 NaN" in chip(front, "legend")


@pytest.mark.parametrize("fill", [0, 3e38, np.nan])
def test_a_texture_of_one_value_has_one_colour(fill):
    for shape in ((2, 3), (2, 3, 2)):
        mine = gx.Texture("mine", np.full(shape, fill, "f4"))
        picture = gx.explore(small_scene(), [using(mine)], view=mine, size=SIZE).image()
        assert (picture == picture[0, 0]).all()
        assert (picture[0, 0, :3].tolist() == MAGENTA) == np.isnan(fill)


@pytest.mark.parametrize(
    ("options", "kind", "word", "layers"),
    [({"layers": 4}, "2d_array<f32>", "layer", 4), ({"size": (6, 4, 4)}, "3d<f32>", "slice", 2)],
)
@drive
async def test_layers_slices_and_mips_are_chosen_and_the_code_reads_them(
    options, kind, word, layers
):
    data = RAMP + 100 * np.arange(4, dtype="f4")[:, None, None]
    front = showing(data, kind, mips=2, **options)
    front.panel.layer.value = 3
    await front.rest()
    assert value_at(front, 0, 0) == "x 0, y 0: 300.0" and front.panel.layer.description == word
    front.panel.mip.value = 1
    await front.rest()
    corner = data[-4 // layers :, :2, :2].mean()
    assert value_at(front, 0, 0) == f"x 0, y 0: {corner}"
    assert front.panel.layer.max == front.panel.layer.value == layers - 1
    assert f"{word} {layers - 1}, mip 1" in chip(front, "legend")
    names = {}
    exec(front.view.code.partition("results =")[0], names)
    assert names["texels"].shape == (2, 3) and names["texels"][0, 0] == corner


@drive
async def test_every_texture_in_the_menu_shows_what_the_renderer_reads():
    sun = gfx.DirectionalLight()
    sun.cast_shadow, sun.local.position = True, (2, 4, 3)
    scene = small_scene(lights=[sun], shadow_size=64, bloom=0.1)
    for each in scene.root.children:
        each.cast_shadow = True
    targets = [gx.Texture(each, format=each) for each in ("rgb10a2unorm", "rg16float")]
    fragment = """struct Both { @location(0) a: vec4f, @location(1) b: vec4f }
    fn fragment(in: Fragment) -> Both { return Both(vec4f(0.25, 0.5, 1.0, 1.0), vec4f(-3.0)); }"""
    mine = gx.Raster("mine", fragment, meshes="gbuffer", targets=targets)
    front = FrontEnd(scene, [mine])
    names = [each.removeprefix("texture:") for each in views(front) if "texture:" in each]
    assert names[:2] == ["rg16float", "rgb10a2unorm"] and "motion" not in names
    assert {"shadow_maps", "depth", "color", "normal", "gbuffer"} < set(names)
    with gx.Renderer(scene, [mine], size=SIZE) as renderer:
        renderer.draw()
        for name in names:
            front.panel.view.value = f"texture:{name}"
            await front.rest()
            x, y, *numbers = re.findall(r"(?<![\w.])-?\d[\d.e+-]*", value_at(front, 48, 40))
            expected = np.ravel(renderer.read(name)[int(y), int(x)])
            shown = numbers[1::2] if expected.dtype == np.uint8 else numbers
            assert np.array_equal(np.array(shown, float).astype(expected.dtype), expected), name
    front.panel.view.value = "texture:shadow_maps"
    await front.rest()
    assert value_at(front, 5, 30) == "" and "0, nothing drawn" in chip(front, "legend")
    assert "gx-error" not in front.panel.messages.value


@dataclass(frozen=True)
class Counter:
    """It adds `step` to a kept buffer at every frame, and writes the sum beside the last one."""

    step: float = field(default=1.0, metadata={"range": (0, 100)})

    def apply(self, frame):
        declared = """<storage, read_write> total: array<f32>; <uniform> by: f32;
            last: texture_2d<f32>; sums: texture_storage_2d<rgba32float, write>"""
        body = """total[0] += by;
            let before = textureLoad(last, vec2(0), 0).r;
            textureStore(sums, vec2(0), vec4f(total[0], before, 0.0, 0.0));"""
        sums, total = (
            gx.Texture("sums", size=(1, 1)),
            gx.Buffer("total", np.zeros(1, "f4"), keep=True),
        )
        bind = {"total": total, "by": self.step, "sums": sums, "last": gx.previous("sums")}
        return frame.add(gx.Compute("count", kernel(declared, body), bind=bind))


def sums(front):
    return tuple(map(float, re.findall(r"[rg] ([\d.]+)", value_at(front, 48, 32))))


@drive
async def test_looking_does_not_move_the_frame_on_and_a_slider_keeps_its_memory(monkeypatch):
    monkeypatch.setattr(screen, "_DRAFT_MS", 1e-6)  # any other frame would be drawn smaller
    front = FrontEnd(None, [Counter()], view="sums")
    await front.rest()
    now, last = sums(front)
    times = front.panel.counters.value, front.panel.passes.value
    assert now == last + 1
    for view in ("picture", "texture:depth", "normals", "texture:sums"):
        front.panel.view.value = view
        await front.rest()
    front.panel.channel.label = "G"
    await front.rest()
    assert sums(front) == (now, last)
    assert (front.panel.counters.value, front.panel.passes.value) == times

    front.control("step").value = 50
    await front.rest()
    more, last = sums(front)
    assert more - last == 50 and (more - now) % 50 < 5 and more > now + 49
    assert not front.view._presenter.drawn.first
    front.drag((10, 10), (40, 10))
    await front.rest()
    assert sums(front) == (more + 50, more)
    assert {picture.shape for _, picture in front.frames} == {(64, 96, 3)}


@drive
async def test_the_menu_follows_the_switches_and_names_stay_text():
    name = "<i>&"
    mine = using(gx.Texture(name, RAMP))
    front = FrontEnd(None, [mine], on=[])
    assert f"texture:{name}" not in views(front)
    front.control("use").value = True
    await front.rest()
    front.panel.view.value = f"texture:{name}"
    texture = await front.rest()
    assert chip(front, "legend").startswith(name) and "<i>" not in front.panel.overlay.value
    _, page, text = front.view._presenter.still()
    assert "<i>" not in page and "Texture '<i>&'" in text and "r32float · 0 to 23" in text

    front.control("use").value = False
    assert np.array_equal(await front.rest(), front.expected())
    assert "has no texture" in chip(front, "legend") and "read(" not in front.view.code
    front.control("use").value = True
    assert np.array_equal(await front.rest(), texture)
    front.control("use").value = False
    front.panel.view.value = "picture"
    await front.rest()
    assert f"texture:{name}" not in views(front) and front.panel.view.value == "picture"


@drive
async def test_split_has_one_scale_for_both_sides_or_says_what_the_baseline_lacks():
    def flat(name, expression):
        return gx.Pass(name, f"fn shade(pixel: Pixel) -> vec4f {{ return {expression}; }}")

    doubled = flat("double", "2.0 * read_color(pixel.uv)")
    front = FrontEnd(None, [doubled, using(gx.Texture("mine", RAMP))], view="color", mode="split")
    front.panel.channel.label, front.panel.range.value = "R", "min to max"
    picture = await front.rest()
    with gx.Renderer(front.scene, size=SIZE) as renderer:
        renderer.draw()
        red = renderer.read("color")[..., 0].astype("f4")
    for columns, factor in ((slice(30), 0.5), (slice(66, 96), 1)):
        expected = viridis(factor * red / red.max())
        assert np.abs(picture.astype(int) - expected)[:, columns].max() <= 3
    both = re.fullmatch(
        r"baseline .*: r (\S+), .* double \+ use .*: r (\S+), .*", value_at(front, 20, 50)
    )
    assert np.array(both.groups(), "f4").tolist() == [red[50, 20], 2 * red[50, 20]]

    front.panel.view.value = "texture:mine"
    picture = await front.rest()
    assert np.array_equal(picture[:, :30], front.expected()[:, :30])
    assert np.array_equal(picture[:, 66:], enlarged(viridis(RAMP / 23))[:, 66:])
    assert "the baseline lacks it" in chip(front, "legend")


MINE = gx.Texture("depth2", RAMP, mips=2)
UNREAD = gx.Pass("p", "fn shade(pixel: Pixel) -> vec4f { return vec4f(); }", writes="unread")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"view": "dept"}, "'overdraw'.*'depth2'.*'texture:depth'.*got 'dept'"),
        ({"view": "out"}, "is a buffer"),
        ({"view": "unread"}, "no pass that runs uses it"),
        ({"view": "dept", "mode": "difference"}, "got 'dept'"),
        ({"view": 3}, "view must be"),
        ({"view": MINE.view(mip=2)}, "mip of 'depth2'"),
        ({"view": MINE.view(layer=1)}, "layer of 'depth2'"),
        ({"scene": gx.Arrays(x=[1.0])}, "arrays have no picture.*gx.compare"),
    ],
)
def test_a_mistake_is_explained(arguments, message):
    given = {"scene": small_scene(), "techniques": [using(MINE), UNREAD], "size": SIZE}
    with pytest.raises(gx.Error, match=message):
        gx.explore(**given | arguments)


@drive
async def test_a_bare_pass_has_its_name_no_controls_and_code_that_makes_it():
    code = kernel(
        "old: texture_2d<f32>; now: texture_storage_2d<r32float, write>; <storage> add: array<f32>",
        "textureStore(now, id.xy, textureLoad(old, id.xy, 0) + add[0] + 7.0);",
    )
    trail = gx.Texture("trail", format="r32float", size=(3, 2), mips=2)
    bind = {"now": trail.view(mip=0), "old": gx.previous(trail.view(mip=0))}
    mine = gx.Compute("baseline", code, bind=bind | {"add": gx.Buffer("add", dtype="f4", count=1)})
    drawn = gx.Raster(
        "flat", "fn fragment(in: Fragment) -> vec4f { return vec4f(1.0); }", meshes="gbuffer"
    )
    front = FrontEnd(None, [mine, drawn], on=[mine], view=trail)
    switches = [
        [each.description for each in box.children[:-1]] for box in front.panel.switches.children
    ]
    assert switches == [["baseline"], ["flat"]]
    await front.rest()
    assert front.view._conditions().describe().startswith("baseline · ")
    assert "gx.previous(" in front.view.code and front.view.code.count("kept(") == 1  # the scene
    names = {}
    exec(front.view.code.partition("results =")[0], names)
    assert len(names["arms"]) == 2 and (names["texels"] == 7).all()

    with gx.Renderer(front.scene, [mine], size=SIZE) as renderer:
        megabytes = renderer.draw()["gpu_bytes"] / 1e6
    assert front.counter("gpu_bytes") == float(number(megabytes))


@drive
async def test_a_mistake_in_a_kernel_shows_its_line_until_it_is_switched_off():
    code = kernel("<storage, read_write> out: array<u32>", "out[0] = missing;")
    bad = gx.Compute("bad", code, bind={"out": gx.Buffer("out", count=1)}, threads=1)
    front = FrontEnd(None, [Edit(lambda frame: frame), bad], on=[], view="color")
    before = await front.rest()
    front.control("bad", 1).value = True
    await until(lambda: "out[0] = missing;" in front.panel.messages.value)
    front.panel.view.value = "texture:depth"
    front.panel.view.value = "texture:color"
    front.control("bad", 1).value = False
    assert np.array_equal(await front.rest(), before) and front.panel.messages.value == ""


def halved(frame):
    code = kernel(
        "small: texture_2d<f32>; large: texture_storage_2d<rgba16float, write>",
        "textureStore(large, id.xy, textureLoad(small, id.xy / 2u, 0));",
    )
    bind = {"small": "color", "large": gx.Texture("color", size=frame.picture_size)}
    return frame.with_sampling([gx.Compute("enlarge", code, bind=bind)], scale=0.5)


@drive
async def test_a_frame_that_is_drawn_smaller_than_its_picture_fills_the_viewport():
    front = FrontEnd(None, [Edit(halved)], view="texture:depth", mode="split")
    assert (await front.rest()).shape == (64, 96, 3)
    both = re.findall(r"x (\d+), y (\d+)", value_at(front, 80, 60))
    assert both == [("80", "60"), ("40", "30")]
