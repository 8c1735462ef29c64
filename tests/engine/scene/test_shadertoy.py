"""Shadertoys draw what a browser would, as NumPy works it out."""

import numpy as np
import PIL.Image
import pytest

import gpuexp as gx

SIZE = WIDTH, HEIGHT = 32, 16
X, Y = np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT)[::-1] + 0.5)  # y points up


def tab(body, head=""):
    return f"{head}\nvoid mainImage(out vec4 O, in vec2 P) {{\n{body}\n}}"


def assert_shows(image, red, green=0, blue=0):
    expected = np.dstack(np.broadcast_arrays(red, green, blue, np.ones_like(X))).clip(0, 1)
    assert image == pytest.approx(255 * expected, abs=1.01)


def after_frames(toy, frames, techniques=()):
    with gx.Renderer(toy, techniques, size=SIZE) as renderer:
        for index in range(frames):
            renderer.draw(index / 60)
        return renderer.image()


def test_y_points_up_mod_is_positive_and_alpha_is_ignored():
    toy = gx.Shadertoy(tab("O = vec4(P / iResolution.xy, mod(P.x - 20.0, 8.0) / 8.0, 0);"))
    assert_shows(gx.render(toy, size=SIZE), X / WIDTH, Y / HEIGHT, (X - 20) % 8 / 8)


def test_time_mouse_and_common_code():
    body = "O.rgb = vec3(halved(iTime), iMouse.xy / iResolution.xy) * step(0.0, iMouse.z);"
    toy = gx.Shadertoy(tab(body), common="float halved(float x) { return x / 2.0; }")
    toy.mouse = lambda time: (time / 4, 0.75)
    assert_shows(gx.render(toy, size=SIZE, time=1), 0.5, 0.25, 0.75)


def test_what_browsers_allow_and_vulkan_does_not():
    head = "#define HALF(sign) sign .5\nfloat sample = HALF(), buffer = HALF(-); uniform float z;"
    source = tab("O = vec4(sample, -buffer / 2., z, 0);", head)
    toy = gx.Shadertoy(source, common="precision mediump float;")
    assert_shows(gx.render(toy, size=SIZE), 0.5, 0.25)


def test_derivatives_and_the_fragments_place_go_up_too():
    toy = gx.Shadertoy(
        tab("O.rgb = vec3(dFdy(P.y * 0.5), fwidth(P.x) / 4., gl_FragCoord.y / 16.);")
    )
    assert_shows(gx.render(toy, size=SIZE), 0.5, 0.25, Y / 16)


def test_variables_start_as_zeros_each_time_that_they_are_declared():
    body = """for (float i; i++ < 3.;) {
        vec4 added; gather(added);
        float sums[2]; Pair pair;
        for (float j; j++ < 4.;) { sums[1] += .025; pair.second += .01 * i; }
        O += added + vec4(sums[1], 0, pair.second, 0);
    }"""
    head = "struct Pair { float first, second; }; void gather(out vec4 total) { total.g += .25; }"
    toy = gx.Shadertoy(tab(body, head))
    assert_shows(gx.render(toy, size=SIZE), 0.3, 0.75, 0.24)


def test_a_large_table_of_structs():
    numbers = np.random.default_rng(0).integers(1, 99, (WIDTH, 3))
    rows = (f"Row({x > 50}, vec3(0, 0, {y}), mat2(0, 0, {z}, 0))".lower() for x, y, z in numbers)
    head = "struct row { bool is_on; vec3 v; mat2 m; };"
    head += f"const row ROWS[] = row[]({', '.join(rows)});"
    body = (
        "row r = ROWS[int(P.x)]; O.rgb = vec3(r.is_on, r.v.z / 99., ROWS[int(P.x)].m[1][0] / 99.);"
    )
    image = gx.render(gx.Shadertoy(tab(body, head)), size=SIZE)
    assert_shows(image, numbers[:, 0] > 50, *numbers.T[1:] / 99)


def test_a_buffer_reads_its_last_frame_and_the_buffers_before_it():
    fetch = "#define AT(channel) texelFetch(channel, ivec2(P), 0)"
    toy = gx.Shadertoy(
        tab("O = vec4(AT(iChannel0).x / 100., AT(iChannel1).x / 8., AT(iChannel0).z / 8., 1);"),
        common=fetch,
        buffers={
            "A": tab("O = vec4(AT(iChannel0).x + P.y, iFrame, AT(iChannel1).x, 0);"),
            "B": tab("O = vec4(texture(iChannel0, P / iResolution.xy).y + dFdy(P.y));"),
        },
        channels=["A", "B"],
    )
    assert_shows(after_frames(toy, 4), 4 * Y / 100, 4 / 8, 3 / 8)


def test_a_buffer_can_have_mipmaps():
    toy = gx.Shadertoy(
        tab(
            "O.r = textureLod(iChannel0, P, 9.).x; O.g = texelFetch(iChannel0, ivec2(P) / 2, 1).x;"
        ),
        buffers={"A": tab("O = vec4(P.x / 32.);")},
        channels={"image": [("A", "mipmap")]},
    )
    assert_shows(gx.render(toy, size=SIZE), 0.5, (X // 2 * 2 + 1) / 32)


def test_a_picture_is_upright_and_repeats(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
    PIL.Image.fromarray(pixels).save(tmp_path / "noise.png")
    source = tab("O = texture(iChannel1, P / iChannelResolution[1].xy + 1.0);")
    for channel in (tmp_path / "noise.png", (pixels, "nearest")):
        image = gx.render(gx.Shadertoy(source, channels=[None, channel]), size=SIZE)
        assert_shows(image, *np.moveaxis(pixels, 2, 0) / 255)


def test_an_error_names_the_tab():
    toy = gx.Shadertoy(tab("O = vec4(1);"), buffers={"B": tab("O = absent;")})
    with pytest.raises(gx.Error, match=r"Buffer B, line 3: .*absent"):
        gx.render(toy, size=SIZE)
    with pytest.raises(gx.Error, match="mainImage"):
        gx.render(gx.Shadertoy("float unused;"), size=SIZE)
    with pytest.raises(gx.Error, match="one of the buffers"):
        gx.Shadertoy(tab(""), channels=["A"])


RAMP = tab(
    "O = vec4(0); for (int i = 0; i < STEPS; i++) O += P.x / 32. / exp2(float(i + 1));",
    "#define STEPS 12",
)


def test_a_shading_rate_shades_a_pixel_in_each_block():
    image = gx.render(gx.Shadertoy(RAMP), [gx.ShadingRate("4x4", filter="blocks")], size=SIZE)
    assert_shows(image, *[(X // 4 * 4 + 2.5) / 32] * 3)


def test_a_shading_rate_follows_the_content_and_says_where_it_cannot_apply():
    toy = gx.Shadertoy(tab("O = vec4(P.x < 16. ? .5 + P.x / 2000. : fract(sin(P.x * P.y) * 99.));"))
    with gx.Renderer(toy, [gx.ShadingRate("content")], size=SIZE) as renderer:
        renderer.draw()
        shaded = next(row["shaded"] for row in renderer.passes if row["pass_name"] == "image")
        assert 0.5 < shaded < 0.8
        assert renderer.image() == pytest.approx(gx.render(toy, size=SIZE), abs=1)
    sloped = gx.Shadertoy(tab("O = vec4(fwidth(P.x));"))
    assert "takes derivatives" in gx.Renderer(sloped, [gx.ShadingRate("2x2")]).frame.notes[0]


def test_it_is_compared_and_tuned(tmp_path):
    toy, options = gx.Shadertoy(RAMP), {"size": SIZE, "times": [0], "trials": 2, "progress": False}
    results = gx.compare(toy, {"all": [], "one": [gx.Defines(STEPS=1)]}, **options)
    assert results.summary()["max_error"].tolist() == [0, pytest.approx(255 * 31.5 / 64, abs=1)]
    tuned = gx.tune(toy, gx.Defines, over={"STEPS": [1, 10]}, max_flip=0.02, **options)
    assert tuned.candidates.set_index("STEPS")["status"][1] == "rejected"
    assert tuned.best == {"STEPS": 10}
    assert "gx.Defines(STEPS=10)" in tuned.code
