"""`explore` with no browser: its arguments, its stills, and what it leaves behind."""

import base64
import gc
import io
import weakref
from dataclasses import dataclass, field

import nbformat
import numpy as np
import PIL.Image
import pygfx as gfx
import pytest
from ipywidgets.widgets.widget import _instances
from nbclient import NotebookClient
from nbconvert import HTMLExporter

import gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info, gpu_object_counts
from tests.notebook.front_end import SIZE, small_scene
from tests.support import ROOT, python


@dataclass(frozen=True)
class BadRange:
    size: float = field(default=1.0, metadata={"range": 4})

    def apply(self, frame):
        return frame


@dataclass(frozen=True)
class BadWhen:
    size: float = field(default=1.0, metadata={"when": {"sise": (1,)}})

    def apply(self, frame):
        return frame


class BadPass:
    def apply(self, frame):
        return frame.remove("lightning")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scene": "city"}, "must be a gpuexp.Scene"),
        ({"techniques": gx.Batching()}, "must be a list"),
        ({"techniques": [gx.Batching]}, r"write Batching\(\)"),
        ({"techniques": [gx.Bundles()], "on": [gx.Batching()]}, "not in"),
        ({"techniques": [BadRange()]}, r"BadRange.size must be \(low, high\)"),
        ({"techniques": [BadWhen()]}, "BadWhen.size must map other fields"),
        ({"techniques": [BadPass()]}, "'lighting'"),
        ({"view": "wireframe"}, "'overdraw'"),
        ({"mode": "ab"}, "'split'"),
        ({"size": (0, 0)}, "at least 1"),
        ({"time": float("nan")}, "finite"),
    ],
)
def test_a_mistake_raises_in_the_cell_and_leaves_no_widget(arguments, message):
    widgets = len(_instances)
    with pytest.raises(gx.Error, match=message):
        gx.explore(**{"scene": small_scene(), "size": SIZE} | arguments)
    assert len(_instances) == widgets


def test_an_empty_scene_has_every_view():
    scene = gx.Scene(gfx.Scene())
    for _, name in gx.explore(scene, size=(8, 8))._panel.view.options:
        techniques = [gx.Batching(), gx.Culling(), gx.Lod(), gx.ComputeRaster()]
        assert gx.explore(scene, techniques, view=name, size=(8, 8)).image().shape == (8, 8, 4)


def test_twenty_viewports_hold_no_more_gpu_memory_than_one():
    """With no cell ids to go by, those that no browser shows let go of their renderers."""
    scene = small_scene()
    gx.explore(scene, size=SIZE)
    first = gpu_object_counts()
    for _ in range(20):
        gx.explore(scene, size=SIZE)
    assert gpu_object_counts() == first


def test_closing_frees_the_gpu_the_widgets_and_the_scene():
    gx.explore(small_scene(), [gx.Batching()], mode="split", size=SIZE).close()
    before, widgets = gpu_object_counts(), len(_instances)
    scene = small_scene()
    view = gx.explore(scene, [gx.Batching()], mode="split", size=SIZE)
    assert gpu_object_counts()["Texture"] > before["Texture"]
    code, root = view.code, weakref.ref(scene.root)
    view.close()
    view.close()
    del scene
    gc.collect()
    assert (gpu_object_counts(), len(_instances), root()) == (before, widgets, None)
    assert view.code == code and view.results is None and "closed" in repr(view)
    with pytest.raises(gx.Error, match="closed"):
        view.update()


def test_without_the_widgets_it_says_what_to_install():
    script = """
import sys
sys.modules.update(dict.fromkeys(["ipywidgets", "jupyter_rfb", "anywidget", "IPython"]))
import gpuexp as gx, tests.benchmarks.viewport
try:
    gx.explore(gx.Scene(gx.Card(0, 0, 9, 9)))
except gx.Error as error:
    print(error)
"""
    assert 'pip install "jupyter_rfb' in python("-c", script)


def test_a_headless_or_exported_notebook_keeps_a_still_and_the_table():
    cell = """
import gpuexp as gx
from tests.notebook.front_end import small_scene
Named = type("<i>Mine", (), {"apply": lambda self, frame: frame.note("<b>noted")})
gx.explore(small_scene(), [gx.Batching(), Named()], size=(96, 64))"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    NotebookClient(notebook, resources={"metadata": {"path": ROOT}}).execute()
    shown = [each.data for each in notebook.cells[0].outputs if each.output_type != "stream"]
    widget, still, table = shown
    assert "application/vnd.jupyter.widget-view+json" in widget
    picture = np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(still["image/png"]))))
    assert np.array_equal(picture, gx.render(small_scene(), [gx.Batching()], size=SIZE)[..., :3])
    for form in (table["text/html"], table["text/plain"]):
        assert "gbuffer" in form and "96 \N{MULTIPLICATION SIGN} 64 physical pixels" in form
        assert ("software adapter" in form) == adapter_info().software
    assert "<i>" not in table["text/html"] and "&lt;b&gt;noted" in table["text/html"]

    del notebook.metadata["widgets"]  # as JupyterLab saves it
    page, _ = HTMLExporter().from_notebook_node(notebook)
    assert still["image/png"].strip() in page and "<td>gbuffer</td>" in page
