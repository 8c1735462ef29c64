"""A frame's pipelines are compiled ahead of its passes, on other threads."""

import subprocess
import sys
import threading

import numpy as np
import pygfx as gfx
import pytest
from wgpu.backends.wgpu_native import GPUDevice

import gpuexp as gx
from gpuexp._engine.gpu.pipelines import compute_pipeline, render_pipeline
from tests import stage


@pytest.fixture
def compilers(monkeypatch):
    """The thread that made each pipeline."""
    gx.render(stage.staged(), size=(8, 8))  # The device makes some of its own.
    threads = []
    for name in ("create_compute_pipeline", "create_render_pipeline"):

        def create(*arguments, create=getattr(GPUDevice, name), **descriptor):  # noqa: B008
            threads.append(threading.current_thread())
            return create(*arguments, **descriptor)

        monkeypatch.setattr(GPUDevice, name, create)
    return threads


def test_each_is_compiled_once_and_no_thread_stays(compilers):
    glass = gfx.MeshStandardMaterial(opacity=0.5, alpha_mode="blend")
    panes = stage.instances(glass, [(0, 0, 1), (0.2, 0, 0)])
    scene = stage.staged(stage.floor(), panes, lights=[stage.sun(shadow=True)])
    for cache in (compute_pipeline, render_pipeline):
        cache.cache_clear()
    picture = gx.render(scene, size=(32, 24))
    made = sum(cache.cache_info().currsize for cache in (compute_pipeline, render_pipeline))
    assert len(compilers) == made > 3
    assert not any(each.is_alive() for each in compilers)
    assert np.array_equal(gx.render(scene, size=(32, 24)), picture) and len(compilers) == made


def test_a_thread_that_outlives_the_script_still_draws():
    script = """
import threading, gpuexp as gx
scene, render = gx.scenes.cards(1), gx.render
def draw():
    threading.main_thread().join()
    print(render(scene, size=(8, 6)).shape)
threading.Thread(target=draw).start()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "(6, 8, 4)\n", done.stderr
