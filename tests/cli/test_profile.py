"""`gpuexp profile`, on scripts that know nothing of gpuexp."""

import json
import sys

import pytest

import gpuexp as gx
from gpuexp._cli import main

gx.instrument()  # At import, since pygfx makes its one device in whichever test uses it first.

WINDOWED = """
import sys
from rendercanvas.glfw import RenderCanvas, loop
from neighbour import GREEN
from tests.capture.programs import shared_device

device, canvas = shared_device(), RenderCanvas(size=(24, 16), title="é")
context = canvas.get_wgpu_context()
context.configure(device=device, format="rgba8unorm")

def paint():
    encoder = device.create_command_encoder()
    view = context.get_current_texture().create_view()
    color = {"view": view, "load_op": "clear", "store_op": "store", "clear_value": GREEN}
    encoder.begin_render_pass(color_attachments=[color]).end()
    device.queue.submit([encoder.finish()])

if __name__ == "__main__":
    print("arguments:", sys.argv[1:])
    canvas.request_draw(paint)
    ENDING
"""
COMPUTE = """
from tests.capture.programs import Bare, new_device
bare = Bare(new_device())
bare.submit(lambda encoder: bare.spin(encoder, label="once"))
print("ran")
bare.device.destroy()
"""


def script(folder, text):
    folder = folder / "my app"
    folder.mkdir()
    (folder / "neighbour.py").write_text("GREEN = (0, 1, 0, 1)")
    (folder / "app.py").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return str(folder / "app.py")


def test_it_runs_a_windowed_script_offscreen_and_writes_everything(tmp_path, capsys):
    path, out = script(tmp_path, WINDOWED.replace("ENDING", "loop.run(); del device")), tmp_path
    argv = list(sys.argv)
    words = [path, "--count", "3", "--budget", "0", "--out", str(out), "--", "--out", "mine"]
    assert main(["profile", *words]) == 0
    printed = capsys.readouterr().out
    assert "arguments: ['--count', '3', '--out', 'mine']" in printed and sys.argv == argv
    assert "The frame takes" in printed and "app.py" in printed
    results = gx.Results.load(out / "app.gpuexp")
    assert set(results.passes.pass_name) == {"paint"} and (results.frames.gpu_ms > 0).all()
    assert results.images["baseline"].shape == (16, 24, 4)
    assert (results.images["baseline"] == (0, 255, 0, 255)).all()
    assert "The frame takes" in (out / "app.html").read_text(encoding="utf-8")
    assert json.loads((out / "app-trace.json").read_text())["traceEvents"]


def test_a_script_with_an_endless_loop_of_its_own(tmp_path):
    path = script(tmp_path, WINDOWED.replace("ENDING", "while True: canvas.force_draw()"))
    out = tmp_path / "loop.gpuexp"
    assert main(["profile", "--budget", "0", "--size", "8x4", "--out", str(out), path]) == 0
    assert gx.Results.load(out).images["baseline"].shape == (4, 8, 4)


def test_a_script_with_no_canvas_runs_once(tmp_path, capsys):
    assert main(["profile", script(tmp_path, COMPUTE), "--out", str(tmp_path / "a.gpuexp")]) == 0
    assert capsys.readouterr().out.splitlines().count("ran") == 1
    (row,) = gx.Results.load(tmp_path / "a.gpuexp").passes.itertuples()
    assert row.pass_name == "once" and row.gpu_ms > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "no canvas with a draw function"),
        ("x = (", "no Python script"),
        ("x = 1\n1 / 0", 'app.py", line 2'),
        ("raise SystemExit(3)", "exited with 3"),
        (WINDOWED.replace("ENDING", "del device"), "NameError"),
    ],
    ids=["idle", "syntax", "raises", "exits", "draw raises"],
)
def test_a_script_that_fails_is_named_with_its_error(tmp_path, capsys, text, message):
    assert main(["profile", script(tmp_path, text), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.glob("out/*"))
