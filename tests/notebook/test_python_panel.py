"""The panel's code, pasted into a cell, must draw and measure what the viewport shows."""

import gc

import numpy as np
import pytest

import gpuexp as gx
from tests.support import share_differing

SCREEN = "size=(32, 24)"
MASK = "np.eye(3)[np.arange(12).reshape(3, 4) % 3]"
WASH = """
@dataclass
class Wash:
    color: object = (0, 0, 1)
    def rgb(self):
        return self.color
    def apply(self, frame):
        wgsl = "fn shade(pixel: Pixel) -> vec4f { return vec4f(params.rgb, 1.0); }"
        return frame.add(gx.Pass("wash", wgsl, params={"rgb": list(self.rgb())}))
"""


def paste(shell, times=2):
    """All but the last line, which measures. A cell is often run again."""
    view = shell.ev("view")
    code, shown = view.code, view.image()
    *drawing, measuring = code.splitlines()
    for _ in range(times):
        shell.run("\n".join(drawing))
        assert np.array_equal(shell.ev(drawing[-1].partition(" =")[0]), shown), code
    assert np.array_equal(view.image(), shown), code
    return code, measuring


@pytest.mark.parametrize(
    ("before", "mask", "written"),
    [
        ("", MASK, "rate=rate"),
        (f"image = {MASK}", "image", "rate=image"),
        (f"mask = PIL.Image.fromarray(np.uint8(255 * {MASK}))", "mask", "rate=mask"),
        (f"PIL.Image.fromarray(np.uint8(255 * {MASK})).save('m.png')", "'m.png'", "rate=rate"),
        (f"mask = {MASK}", "mask.copy()[::-1]", "rate=rate"),
    ],
)
def test_an_image_mask(shell, tmp_path, monkeypatch, before, mask, written):
    monkeypatch.chdir(tmp_path)
    shell.run(f"scene = small_scene()\n{before}")
    shell.run(f"view = gx.explore(scene, [gx.ShadingRate({mask}, passes='lighting')], {SCREEN})")
    (tmp_path / "m.png").unlink(missing_ok=True)
    code, _ = paste(shell)
    assert written in code and shell.ev("techniques == view.techniques")


@pytest.mark.parametrize(
    ("before", "technique"),
    [
        ("", "Wash(np.array([1, 0.5, 0]))"),
        ("class Called(Wash):\n  def rgb(self): return self.color()", "Called(lambda: (1, 0, 0))"),
        ("class Named(Wash):\n  def rgb(self): return self.color.red, 0, 0\n"
         "Color = __import__('collections').namedtuple('Color', 'red')", "Named(Color(1))"),
        ("class Halved(Wash):\n  def __post_init__(self): self.color = np.divide(self.color, 2)\n"
         "Halved = dataclass(Halved)", "Halved((1, 1, 0))"),
        ("class Grey(Wash):\n  def __init__(self, level): self.color = (level,) * 3", "Grey(0.5)"),
        ("def made():\n  class Local(Wash): pass\n  return Local((0, 1, 0))", "made()"),
        ("class Plain:\n  apply, rgb = Wash.apply, lambda self: (1, 0, 1)", "Plain()"),
        ("class Reads(Wash):\n  def rgb(self): return screen\nscreen = (1, 1, 0)", "Reads()"),
    ],
)  # fmt: skip
def test_a_technique_of_the_users_own(shell, before, technique):
    shell.run(f"{WASH}\n{before}")
    shell.run(f"view = gx.explore(small_scene(), [{technique}], {SCREEN})")
    paste(shell)


def test_a_class_from_a_module_is_imported(shell):
    shell.run("import tests.notebook.test_viewport as mine\nscene, Tint = small_scene(), None")
    shell.run(f"view = gx.explore(scene, [mine.Tint(0.25)], {SCREEN})")
    code, _ = paste(shell)
    assert "import Tint as Tint_2" in code and "Tint_2(red=0.25)" in code and "kept" not in code


def test_a_class_that_was_defined_again_is_still_the_one_shown(shell):
    shell.run(f"{WASH}\nview = gx.explore(small_scene(), [Wash()], {SCREEN})")
    shell.run(WASH.replace("(0, 0, 1)", "(1, 0, 0)"))
    paste(shell)


def test_a_scene_with_no_name_is_measured_and_the_other_is_left_alone(shell):
    shell.run("scene = other = small_scene()")
    shell.run(f"view = gx.explore(gx.scenes.city(30, 4), [gx.Bundles()], {SCREEN})")
    _, measuring = paste(shell)
    shell.run(measuring.replace("times=", "trials=1, progress=False, times="))
    shown = shell.ev("view.image()")
    assert np.array_equal(shell.ev("results.images['Bundles']"), shown)
    assert shell.ev("scene is other")
    assert share_differing(shell.ev(f"gx.render(scene, {SCREEN})"), shown) > 0.5


@pytest.mark.parametrize("name", ["eye", "seen", "screen", "image", "copy", "gfx", "gx", "arms"])
def test_the_scene_may_have_any_name(shell, name):
    shell.run(f"from gpuexp import explore\n{name} = small_scene()")
    shell.run(f"view = explore({name}, {SCREEN})")
    scene = shell.ev(name)
    shell.ev("view._navigator").zoom(0.5)
    code, _ = paste(shell)
    assert shell.ev(name) is scene and "kept" not in code


def test_the_panel_follows_a_name_that_is_given_to_another_scene(shell):
    shell.run(f"scene = small_scene()\nview = gx.explore(scene, {SCREEN})")
    panel = shell.ev("view._panel")
    panel.python.value = True
    assert "render(scene," in panel.code.text
    shell.run("scene = gx.Scene(gx.Card(0, 0, 9, 9))")
    assert "render(scene_2," in panel.code.text and panel.code.text == paste(shell)[0]


def test_code_whose_scene_is_gone_says_so(shell):
    shell.run(f"view = gx.explore(small_scene(), {SCREEN})\ncode = view.code\nview.close()")
    gc.collect()
    with pytest.raises(gx.Error, match="copy the code again"):
        shell.run(shell.ev("code"))
