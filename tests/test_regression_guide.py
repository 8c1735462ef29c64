"""The example in the guide to regressions catches a changed picture and a slower shader."""

import re
import runpy
import shlex
import sys

import pytest

from gpuexp._cli import main
from tests.support import ROOT

PAGE = (ROOT / "docs" / "guides" / "regressions.md").read_text(encoding="utf-8")
EXPERIMENT, TEST, COMMANDS = re.findall(r"^```\w+\n(.*?)^```", PAGE, re.S | re.M)
BLUR = """Texture2D<float4> Source; RWTexture2D<float4> Blurred;
[numthreads(8, 8, 1)] void main(uint2 p : SV_DispatchThreadID) {
    Blurred[p] = (Source[p] + Source[p ^ 1]) / 2;
}"""
DARKER = BLUR.replace("/ 2", "/ 3")
SLOWER = BLUR.replace(
    "/ 2;", "/ 2; for (uint i = 0; i < 99; i++) if (Source[p ^ i].x > 1) Blurred[p] = 0;"
)


@pytest.fixture
def shader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for folder in ("approved", "shaders"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "blur.hlsl").write_text(BLUR)
    (tmp_path / "experiment.py").write_text(EXPERIMENT)
    (tmp_path / "test_blur.py").write_text(TEST.replace("margin=", "trials=8, margin="))
    yield tmp_path / "shaders" / "blur.hlsl"
    sys.modules.pop("experiment", None)


@pytest.mark.filterwarnings("ignore:.*times drifted")
@pytest.mark.parametrize(
    ("source", "message"), [(DARKER, "picture"), (SLOWER, "slower")], ids=["picture", "time"]
)
def test_in_pytest(shader, source, message):
    shader.write_text(source)
    with pytest.raises(AssertionError, match=message):
        runpy.run_path("test_blur.py")["test_the_blur_has_not_regressed"]()


def test_in_ci(shader, capsys):
    before, after, diff = (shlex.split(x)[1:] for x in COMMANDS.splitlines() if "gpuexp " in x)
    assert main([*before, "--trials", "2"]) == 0
    shader.write_text(DARKER)
    assert main([*after, "--trials", "2"]) == 0
    assert main(diff) == 1
    assert "The output of current has changed" in capsys.readouterr().out
