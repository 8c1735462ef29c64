"""A renderer that draws to a canvas: offscreen, and in a real window."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pygfx as gfx
import pytest
from PIL import ImageGrab
from rendercanvas.offscreen import RenderCanvas

import gpuexp as gx
from gpuexp._engine.gpu.device import gpu_object_counts
from tests.stage import box, noise, staged
from tests.support import ROOT


def crate():
    return staged(box(gfx.MeshBasicMaterial(map=noise(0))))


def showing(scene, canvas):
    renderer = gx.Renderer(scene, canvas=canvas)
    canvas.request_draw(renderer.draw)
    return renderer


@pytest.mark.parametrize("make", [crate, lambda: gx.Scene(gx.Card(0, 0, 20, 20, fill="#3080c080"))])
def test_a_canvas_shows_what_render_gives_at_each_size_and_ratio(make):
    scene, canvas = make(), RenderCanvas(size=(40, 30))
    showing(scene, canvas)
    assert np.array_equal(canvas.draw(), gx.render(scene, size=(40, 30)))
    canvas.set_pixel_ratio(1.5)
    canvas.set_logical_size(22, 34)
    assert np.array_equal(canvas.draw(), gx.render(scene, size=(33, 51), pixel_ratio=1.5))


def test_a_controller_moves_the_camera_as_it_does_with_pygfx():
    def dragged(renderer_for):
        scene, canvas = crate(), RenderCanvas(size=(40, 30), pixel_ratio=2)
        renderer = renderer_for(scene, canvas)
        gfx.OrbitController(scene.camera, damping=0, register_events=renderer)
        before = canvas.draw()
        for kind, x in ("pointer_down", 10), ("pointer_move", 35), ("pointer_up", 35):
            canvas.submit_event({"event_type": kind, "x": x, "y": 12, "button": 1})
        canvas.submit_event({"event_type": "wheel", "x": 9, "y": 9, "dx": 0, "dy": 90})
        canvas._process_events()
        assert not np.array_equal(canvas.draw(), before)
        return scene.camera.world.matrix

    def pygfx_renderer(scene, canvas):
        renderer = gfx.WgpuRenderer(canvas, ppaa="none")
        canvas.request_draw(lambda: renderer.render(scene.root, scene.camera))
        return renderer

    assert np.allclose(dragged(showing), dragged(pygfx_renderer), atol=1e-6)


def test_closing_either_leaks_nothing():
    scene, canvas = crate(), RenderCanvas(size=(16, 16))
    with showing(scene, canvas):
        first = canvas.draw()
    before = gpu_object_counts()
    renderer = showing(scene, canvas)
    assert np.array_equal(canvas.draw(), first)
    assert gpu_object_counts() != before
    canvas.close()
    assert gpu_object_counts() == before
    with pytest.raises(gx.Error, match="closed"):
        renderer.draw()


def test_python_exits_with_a_canvas_still_open():
    code = (
        "from tests.engine.test_canvas import RenderCanvas, crate, showing\n"
        "canvas = RenderCanvas(size=(8, 8))\n"
        "showing(crate(), canvas)\n"
        "canvas.draw()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, timeout=60)


def test_mistakes_are_named():
    scene = crate()
    with pytest.raises(gx.Error, match="one of rendercanvas's"):
        gx.Renderer(scene, canvas=RenderCanvas)
    with pytest.raises(gx.Error, match="a canvas sets size"):
        gx.Renderer(scene, size=(8, 8), canvas=RenderCanvas())
    with pytest.raises(gx.Error, match="needs a canvas"):
        gfx.OrbitController(scene.camera, register_events=gx.Renderer(scene))


def draw_in_a_window():
    """Compare what the X server shows with `render`'s picture. This runs under Xvfb."""
    import glfw
    from rendercanvas.glfw import RenderCanvas

    scene = crate()
    canvas = RenderCanvas(size=(64, 48))
    gfx.WgpuRenderer(canvas)  # as a program that is being moved over may still have
    renderer = showing(scene, canvas)
    assert type(canvas.get_wgpu_context()).__name__ == "WgpuContextToScreen"
    for size in (64, 48), (90, 40):
        canvas.set_logical_size(*size)
        wanted, until = gx.render(scene, size=size)[..., :3], time.monotonic() + 30
        shown = None
        while not np.array_equal(shown, wanted):
            assert time.monotonic() < until, f"the window never showed the picture at {size}"
            canvas._process_events()
            canvas.force_draw()
            x, y = glfw.get_window_pos(canvas._window)
            shown = np.asarray(ImageGrab.grab((x, y, x + size[0], y + size[1])))
        assert renderer.size == size
    canvas.close()
    with pytest.raises(gx.Error, match="closed"):
        renderer.draw()


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")
def test_a_real_window_shows_the_picture_with_no_readback():
    code = "from tests.engine.test_canvas import draw_in_a_window; draw_in_a_window()"
    command = ["xvfb-run", "-a", "-s", "-screen 0 320x240x24", sys.executable, "-c", code]
    variables = {name: value for name, value in os.environ.items() if name != "WAYLAND_DISPLAY"}
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
