"""Shaders in the viewport: files that are saved, macros' controls and a Shadertoy's mouse."""

import pytest

import gpuexp as gx
from gpuexp._notebook import viewport
from tests.notebook.front_end import FrontEnd, drive, until

TOY = "#define BLUE 0.2\nvoid mainImage(out vec4 c, vec2 p) { c = vec4(RED_GREEN, BLUE, 1); }"


@pytest.fixture(autouse=True)
def watchful(monkeypatch):
    monkeypatch.setattr(viewport, "_WATCH_SECONDS", 0.02)


async def shows(front, *color):
    await until(lambda: front.frames and front.frames[-1][0] == "PNG" and _has(front, color))


def _has(front, color):
    return abs(front.frames[-1][1].astype(int) - color).max() <= 1


@drive
async def test_a_saved_file_is_drawn_and_a_broken_one_leaves_the_last_picture(tmp_path):
    (header := tmp_path / "color.h").write_text("#define RED_GREEN 1, 0")
    (tmp_path / "toy.glsl").write_text(f'#include "color.h"\n{TOY}')
    toy = gx.Shadertoy(tmp_path / "toy.glsl")
    front, other = FrontEnd(toy), FrontEnd(toy)
    await shows(front, 255, 0, 51)
    header.write_text("#define RED_GREEN 0, 1.")
    await shows(front, 0, 255, 51)
    await shows(other, 0, 255, 51)
    header.write_text("\nfloat broken = ;")
    await until(lambda: "color.h, line 2" in front.panel.messages.value)
    assert _has(front, (0, 255, 51))
    (tmp_path / "toy.glsl").unlink()
    await until(lambda: "cannot read the shader" in front.panel.messages.value)
    (tmp_path / "toy.glsl").write_text(TOY.replace("RED_GREEN", "1, 1"))
    await shows(front, 255, 255, 51)
    assert "line 2" not in front.panel.messages.value
    assert "cannot read" not in front.panel.messages.value


@drive
async def test_a_technique_that_was_switched_on_broken_is_drawn_once_it_is_mended(tmp_path):
    shade = "fn shade(pixel: Pixel) -> vec4f { return vec4f(GREY); }"
    (path := tmp_path / "grey.wgsl").write_text(shade)
    front = FrontEnd(None, [gx.Pass("grey", path, reads=())], on=[])
    front.control("grey").value = True
    await until(lambda: "grey.wgsl, line 1" in front.panel.messages.value)
    path.write_text(shade.replace("GREY", "1.0"))
    await shows(front, 255, 255, 255)


@drive
async def test_a_shadertoy_has_controls_for_its_macros_and_follows_the_pointer():
    source = TOY.replace("RED_GREEN", "iMouse.y / iResolution.y, step(0., -iMouse.z)")
    front = FrontEnd(toy := gx.Shadertoy(source))
    front.control("Defines").value = True
    front.control("BLUE").value = 0.4
    front.send("pointer_down", 10, 48)
    await shows(front, 64, 0, 102)
    front.send("pointer_move", 10, 16)
    front.send("pointer_up", 10, 16)
    front.send("pointer_move", 10, 0)
    await shows(front, 191, 255, 102)
    assert toy.mouse == (0, 0, 0, 0)
    assert "gx.Defines(BLUE=0.4)" in front.view.code
    names = {}
    exec(front.view.code.rpartition("results =")[0], names)
    assert names["techniques"] == [gx.Defines(BLUE=0.4)]
    assert (names["image"] == front.view.image()).all()
    front.panel.measure.click()
    await until(lambda: front.view.results)
    assert front.view.results.summary()["max_error"].tolist() == [0, 51]


@drive
async def test_choices_make_a_menu_that_the_tune_button_tries():
    toy = gx.Shadertoy(TOY.replace("RED_GREEN", "0, 0"))
    front = FrontEnd(toy, [gx.Defines(BLUE=1).with_choices(BLUE=[1, 0.2])])
    await shows(front, 0, 0, 255)
    front.panel.budget.value = 30
    front.panel.tune.click()
    await until(lambda: front.view.results)
    await shows(front, 0, 0, 51)
    assert front.control("BLUE").label == "0.2"
