"""`gpuexp diagnose`, on a model and on scripts that know nothing of gpuexp."""

import sys
from pathlib import Path
from types import ModuleType

import pytest

import gpuexp as gx
from tests.cli.test_profile import COMPUTE, script

PROGRAM = """
import sys
import pygfx
from rendercanvas.auto import RenderCanvas, loop
canvas = RenderCanvas(size=(48, 48))
my_renderer, world, eye = pygfx.WgpuRenderer(canvas), pygfx.Scene(), pygfx.NDCCamera()
world.add(pygfx.Background.from_color("#345"))
my_renderer.pixel_scale = int(sys.argv[1])
canvas.request_draw(lambda: my_renderer.render(world, eye))
loop.run()
"""


def test_a_script_gets_advice_in_its_own_names(gpuexp, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rendercanvas.auto", ModuleType("with a window"))
    status, said = gpuexp("diagnose", script(tmp_path, PROGRAM), "--budget", 6, "--", 3)
    assert status == 0 and "app.py" in said and "bound by" in said
    advice = Path("out/app-advice.py").read_text("utf-8")
    assert (
        advice.startswith("my_renderer.")
        and advice == gx.Results.load("out/app-diagnosis.gpuexp").code
    )


def test_a_model_keeps_the_techniques_that_it_is_given(gpuexp):
    Path("é 1.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    words = "--size", "16x16", "--budget", 0, "--with", "Bundles(), Forward()", "--out", "a.gpuexp"
    status, said = gpuexp("diagnose", "é 1.obj", *words)
    assert status == 0 and "16x16" in said and "Where the time goes" in said
    assert gx.Results.load("a.gpuexp").techniques[:2] == [gx.Bundles(), gx.Forward()]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["batching", "--sise", "8x8"], "unrecognised arguments: --sise"),
        (["missing.glb"], "missing.glb"),
        (["a.py", "--with", "Batching()"], "are for a scene"),
        (None, "has no canvas with a draw function"),
    ],
)
def test_what_cannot_be_diagnosed_is_an_error(gpuexp, tmp_path, words, message):
    status, said = gpuexp("diagnose", *words or [script(tmp_path, COMPUTE)])
    assert status == 2 and message in said
