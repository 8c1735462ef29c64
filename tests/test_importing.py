"""gpuexp imports each of its names at first use."""

import subprocess
import sys

import pytest

import gpuexp as gx
from tests.support import ROOT

HEAVY = ("numpy", "pygfx", "wgpu", "pandas", "scipy", "matplotlib")


def output_of(script):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def test_importing_listing_and_help_load_no_library():
    said = output_of(
        "import sys, gpuexp, gpuexp._cli\n"
        "assert {*gpuexp.__all__, 'graph'} <= {*dir(gpuexp)}\n"
        "try: gpuexp._cli.main(['--help'])\n"
        f"except SystemExit: print('loaded', [name for name in {HEAVY} if name in sys.modules])"
    )
    assert "profile" in said and said.endswith("loaded []\n")


def test_a_frame_has_all_its_methods_where_only_the_engine_was_imported():
    said = output_of(  # As in a worker that unpickles a renderer's parts.
        "from gpuexp._engine.graph.frame import Frame\n"
        "for name in dir(Frame): getattr(Frame, name)\n"
        "print(Frame.with_depth_cache.__name__)\n"
        "print([name for name, held in vars(Frame).items() if 'OnTop' in type(held).__name__])"
    )
    assert said.split() == ["with_depth_cache", "[]"]


def test_every_name_that_is_listed_is_exported_and_others_are_not():
    public = {name for name in dir(gx) if not name.startswith("_")}
    assert public == {*gx.__all__, "graph"}
    with pytest.raises(AttributeError, match="module 'gpuexp' has no attribute 'Compare'"):
        _ = gx.Compare
