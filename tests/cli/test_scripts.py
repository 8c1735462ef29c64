"""`gpuexp run` and `gpuexp tune` on a script that defines a scene and its arms."""

import sys

import pytest

import gpuexp as gx

KERNELS = """
from dataclasses import dataclass
import numpy as np
import gpuexp as gx
from settings import FILL

@dataclass
class Fill:
    def apply(self, frame: "gx.Frame"):
        return frame.add(gx.Compute("fill", FILL, threads=1))

def scene(count=2):
    return gx.Arrays(y=np.zeros(count, "u4"))

arms = {"one": [Fill()], "five": [Fill(), gx.Defines(N=5)]}
if __name__ == "__main__":
    raise SystemExit("not for gpuexp run")
"""
FILL = """#define N 1u
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(1) fn main() { y[0] = N; }"""


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my tests").mkdir()
    (tmp_path / "my tests" / "settings.py").write_text(f"FILL = {FILL!r}")
    (path := tmp_path / "my tests" / "fill.py").write_text(KERNELS, "utf-8-sig", newline="\r\n")
    yield path
    sys.modules.pop("settings", None)


def test_it_measures_sweeps_and_tunes_a_scripts_arms(gpuexp, script):
    def found(*words):
        status, said = gpuexp(*words, "--trials", "1", "--out", "found.gpuexp")
        assert status == 0, said
        return gx.Results.load("found.gpuexp")

    results = found("run", script, "--set", "count=3")
    assert [each["y"].tolist() for each in results.outputs.values()] == [[1, 0, 0], [5, 0, 0]]
    assert found("run", script, "--over", "N=2,4").summary()["max_error"].tolist() == [0, 1, 0, 3]
    assert found("tune", script, "Defines", "--over", "N=3,1").best == {"N": 1}


def test_a_script_gives_the_size(gpuexp, script):
    toy = "void mainImage(out vec4 c, vec2 p) { c = vec4(1); }"
    script.write_text(
        f"import gpuexp as gx\nscene = gx.Shadertoy({toy!r})\narms = {{'a': []}}\nsize = 8, 4"
    )
    assert gpuexp("run", script, "--trials", "1", "--out", "toy.gpuexp")[0] == 0
    assert gx.Results.load("toy.gpuexp").images["a"].shape == (4, 8, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scene = None", "fill.py must define scene and arms"),
        ("scene = 3\narms = {'a': []}", "scene must be"),
        ("scene = None\narms = [1]", "arms must map names"),
        ("\n1 / 0", "fill.py, line 2: ZeroDivisionError"),
        ("scene = (", "is no Python script"),
    ],
)
def test_a_scripts_mistakes_are_explained(gpuexp, script, text, message):
    script.write_text(text)
    status, said = gpuexp("run", script)
    assert status == 2 and message in said
