import pytest

import gpuexp as gx
from gpuexp._cli import parsing
from tests.fixtures.tuning import script_times

WORDS = ["tune", "task-atlas", "--set", "count=2", "--size", "32x24", "--trials", "1"]


def test_it_writes_the_winner_and_fails_without_one(gpuexp, tmp_path, monkeypatch):
    script_times(monkeypatch)
    words = [*WORDS, "UniformDedup", "--over", "packed=False,True,7", "--max-flip", "0"]
    status, said = gpuexp(*words, "--out", "found.gpuexp")
    results = gx.Results.load(tmp_path / "found.gpuexp")
    assert status == 0 and "The baseline has Bundles()." in said and "gx.UniformDedup(" in said
    assert results.best["packed"] in (False, True) and "1 failed" in said
    exec(results.code, names := {})
    assert names["techniques"] == [gx.UniformDedup(**results.best), gx.Bundles()]
    assert "The fastest found with" in gpuexp("report", "found.gpuexp", "--out", "front.csv")[1]

    status, said = gpuexp(*words, "--max-gpu-bytes", "1", "--out", "none.gpuexp")
    assert status == 1 and "No candidate meets the bounds" in said


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ShadingRate", "--over", "rat=2x2"], "over does not fit ShadingRate"),
        (["ShadingRate(tile=8)", "--over", "tile=8,16"], "tile is both tuned and fixed"),
        (["Batching(), Bundles()", "--over", "mode=slots"], "give one technique"),
        (["ShadingRate", "--over", "threshold=0:x"], "a range is LOW:HIGH"),
        (["Batching", "--over", "mode=slots", "--every-adapter"], "need --scheduler"),
    ],
)
def test_mistakes(gpuexp, words, message):
    status, said = gpuexp(*WORDS, *words)
    assert status == 2 and message in said


def test_ranges_and_choices():
    found = parsing.parse_ranges(["a=0.0:0.3", "b=1:8", "c=2x2,4x4", "d=8,16"])
    assert found == {"a": (0.0, 0.3), "b": (1, 8), "c": ["2x2", "4x4"], "d": [8, 16]}
