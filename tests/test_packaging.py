"""The wheel, installed outside the checkout, on a machine that has none of the extras."""

import os
import subprocess
import sys

import pytest

import gpuexp as gx
from tests.support import ROOT

EXTRAS = [
    "IPython",
    "anywidget",
    "ipywidgets",
    "jupyter_rfb",
    "jupyterlab",
    "simplejpeg",
    "DracoPy",
    "flip_evaluator",
    "opengl_basisu",
    "trimesh",
]

WITHOUT_A_GPU = """
import os, sys, wgpu

class Untouchable:
    def __getattr__(self, name):
        os.abort()

import wgpu.backends.auto
wgpu.gpu = Untouchable()

import gpuexp as gx
print(gx.__file__)
scene = gx.load("lab/data/pool.glb")
recorded = gx.Results.load("lab/data/batching.gpuexp")
recorded.plot("images", crop="auto")  # Its close-ups have no FLIP maps in the file.
print(recorded.summary().index[0])
try:
    gx.explore(scene)
except gx.Error as error:
    print(error)
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with the installed wheel in `site`, and what `gpuexp lab` copied in `lab`."""
    home = tmp_path_factory.mktemp("home")
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home, cwd=ROOT)
    (wheel,) = home.glob("*.whl")
    alone = "--no-deps", "--no-index", "--no-compile", "--ignore-installed"
    output_of(sys.executable, "-m", "pip", "install", *alone, "--target", home / "site", wheel)
    hide_extras = f"import sys; sys.modules.update(dict.fromkeys({EXTRAS}))"
    (home / "site" / "sitecustomize.py").write_text(hide_extras)
    run(home, home / "site/bin/gpuexp", "lab", "lab", "--copy-only")
    return home


def run(home, *arguments):
    environment = os.environ | {"PYTHONPATH": str(home / "site")}
    return output_of(sys.executable, *arguments, cwd=home, env=environment)


def files_in(folder):
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    hidden = ".", "__pycache__", "_lab"
    return {name for name in names if not any(part.startswith(hidden) for part in name.parts)}


def test_the_wheel_holds_every_shader_template_and_script(home):
    assert files_in(home / "site/gpuexp") == files_in(ROOT / "gpuexp")


def test_lab_copies_the_notebooks_the_examples_and_their_data(home):
    assert list(home.glob("lab/notebooks/*.ipynb"))
    for part in ("notebooks", "examples", "data"):
        assert files_in(home / "lab" / part) == files_in(ROOT / part)


def test_run_measures_and_reports(home):
    small = "--set", "count=3", "--size", "64x36", "--trials", "2"
    assert "baseline" in run(home, home / "site/bin/gpuexp", "run", "task-atlas", *small)
    passes = gx.Results.load(home / "out/task-atlas.gpuexp").frames.groupby("arm")["render_passes"]
    assert passes.max()["atlas"] < passes.min()["baseline"]
    assert "<table" in (home / "out/task-atlas.html").read_text(encoding="utf-8")


def test_importing_and_loading_touch_no_gpu_and_need_no_jupyter(home):
    source, first_arm, advice = run(home, "-c", WITHOUT_A_GPU).splitlines()
    assert source == str(home / "site/gpuexp/__init__.py")
    assert first_arm == "baseline"
    assert 'pip install "jupyter_rfb' in advice
