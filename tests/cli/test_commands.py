import os
import subprocess
import sys
import tempfile

import pandas as pd
import pytest
from PIL import Image

import gpuexp as gx
from gpuexp._cli import experiments, info, lab, parsing, run
from gpuexp._engine.gpu.device import adapter_info
from tests.fixtures.synthetic import EMULATED, make_results, make_sweep
from tests.support import ROOT

TINY = ["--size", "48x32", "--trials", "2"]


@pytest.fixture
def triangle(tmp_path):
    path = tmp_path / "my model.obj"
    path.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    return path


def test_info_fails_when_timestamps_disagree(gpuexp, monkeypatch):
    for agrees, expected in ((True, 0), (False, 1)):
        table = pd.DataFrame(
            [{"pass_name": "compute", "gpu_ms": 0.1, "wall_ms": 33, "agrees": agrees}]
        )
        monkeypatch.setattr(info, "timestamp_selftest", table.copy)
        status, said = gpuexp("info")
        assert status == expected and f"Using {adapter_info().name}" in said
        assert f"compute 0.100 33.0 {'yes' if agrees else 'NO'}" in said


def test_run_writes_results_report_and_charts(gpuexp, tmp_path):
    words = ["run", "batching", "--set", "objects=30", "--arm", "=Bundles()", "--out", "a/b"]
    assert gpuexp(*words) == (
        2,
        "gpuexp: error: an arm's name must be a string that is not blank; got ''",
    )
    words[5] = "fast=Batching()"
    status, said = gpuexp(*words, *TINY)
    assert status == 0 and "95% interval" in said and "Pictures were compared" in said
    results = gx.Results.load(tmp_path / "a/b/batching.gpuexp")
    draws = results.frames.groupby("arm")["draws"].max()
    assert draws["fast"] < draws["baseline"] <= 60
    assert "objects=30" in results.meta["scene"]
    assert "objects=30" in (tmp_path / "a/b/batching.html").read_text(encoding="utf-8")
    assert Image.open(tmp_path / "a/b/batching-speedup.png").width > 1000


def test_run_sweeps_a_model_into_one_small_file(gpuexp, tmp_path, triangle):
    sweep = ["run", triangle, "--over", "size=16x8,64x32", "--trials", "1", "--checkpoint", "cp"]
    assert gpuexp(*sweep, "--out", "only.gpuexp", "--image-width", 32)[0] == 0
    assert {path.name for path in tmp_path.iterdir()} == {"only.gpuexp", "cp", triangle.name}
    results = gx.Results.load("only.gpuexp")
    assert list(results.summary().loc["batched", "size"]) == ["16x8", "64x32"]
    assert results.images["batched"].shape == (16, 32, 4)
    status, said = gpuexp(*sweep, "--set", "bloom=0.5", "--out", "only.gpuexp")
    assert status == 0 and "warning: Measuring size=16x8 again: the scene has changed" in said
    status, said = gpuexp(*sweep, "--metric", "cpu_ms")
    assert status == 2 and "checkpoint of a sweep that differs" in said


def test_run_keeps_results_whose_folder_has_gone(gpuexp, tmp_path, triangle, monkeypatch):
    def measure(*_, **__):
        (tmp_path / "out").rmdir()
        (tmp_path / "out").touch()
        return make_sweep(trials=2)

    monkeypatch.setattr(run, "sweep", measure)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    status, said = gpuexp("run", triangle, "--over", "size=8x8")
    (saved,) = tmp_path.glob("*/*.gpuexp")
    assert status == 2 and "cannot write" in said and f"The results are in {saved}" in said
    assert len(gx.Results.load(saved).meta["runs"]) == 3


@pytest.mark.parametrize("name", experiments.built_in())
def test_every_experiment_fits_its_scene_and_techniques(name):
    experiment = experiments.built_in()[name]
    assert len(parsing.parse_arms(experiment.arms)) > 1
    assert experiment.software.parameters.keys() == experiment.hardware.parameters.keys()


@pytest.mark.parametrize(
    ("name", "technique", "others"),
    [
        (
            "batching",
            gx.Batching,
            {gx.VisibilityBuffer, gx.ShadowCache, gx.UniformDedup, gx.Bundles},
        ),
        (
            "shading-rate",
            gx.ShadingRate,
            {gx.Batching, gx.TaskAtlas, gx.UniformDedup, gx.Bundles, gx.ComputeRaster},
        ),
        ("uniform-dedup", gx.UniformDedup, {gx.TaskAtlas, gx.Bundles}),
        ("task-atlas", gx.TaskAtlas, {gx.UniformDedup, gx.Bundles}),
    ],
)
def test_an_experiment_isolates_its_technique(name, technique, others):
    baseline, *arms = parsing.parse_arms(experiments.built_in()[name].arms).values()
    assert set(map(type, baseline)) == others and arms
    for added, *rest in arms:
        assert type(added) is technique and list(map(repr, rest)) == list(map(repr, baseline))


def test_run_names_its_baseline_and_arms_of_the_user_get_a_plain_one(gpuexp):
    words = ["run", "task-atlas", "--set", "count=1", *TINY, "--out", "a.gpuexp"]
    for more, expected in (([], ["UniformDedup", "Bundles"]), (["--arm", "TaskAtlas()"], [])):
        status, said = gpuexp(*words, *more)
        baseline = gx.Results.load("a.gpuexp").meta["arms"]["baseline"]
        assert status == 0 and [each["name"] for each in baseline["techniques"]] == expected
        assert ("The baseline has UniformDedup(packed=True), Bundles()." in said) == (not more)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "batchin"], "neither a model file nor an experiment: batching, batching-no"),
        (["run", "absent.glb"], "absent.glb"),
        (["run", "batching", "--size", "big"], "WIDTHxHEIGHT"),
        (["run", "batching", "--set", "object=5"], "It takes objects, materials"),
        (["run", "batching", "--set", "objects=many"], "objects must be a whole number"),
        (["run", "batching", "--over", "object=5"], "It takes objects, materials"),
        (["run", "batching", "--out", "report.html"], "a folder or a .gpuexp file"),
        (["run", "batching", "--checkpoint", "file"], "needs --over"),
        (["report", "absent.gpuexp"], "cannot read absent.gpuexp"),
        (["diff", "a", "b", "--margin", "10"], "0.1 is 10%"),
        (["diff", "a", "b", "--fail-on", "picture"], "'pictures', 'counters', 'draws'"),
        (["diff", "a", "b", "--picture-tolerance", "256"], "from 0 to 255"),
    ],
)
def test_mistakes_get_one_line_and_status_2(gpuexp, words, message):
    status, said = gpuexp(*words)
    assert status == 2 and said.startswith("gpuexp: error: ") and message in said


def test_report_needs_no_gpu_no_jupyter_no_unicode_and_no_reader(tmp_path):
    script = (
        "import runpy, sys; sys.modules.update(IPython=None, ipywidgets=None, jupyter_rfb=None)\n"
        "import gpuexp, wgpu; wgpu.gpu = None\n"
        "assert 'matplotlib' not in sys.modules\n"
        "runpy.run_module('gpuexp')"
    )
    words = ["report", ROOT / "tests/fixtures/version1.gpuexp", "--out", tmp_path / "table.csv"]
    reader, writer = os.pipe()
    os.close(reader)  # As when `head` has seen enough.
    done = subprocess.run(
        [sys.executable, "-c", script, *words],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")
    assert pd.read_csv(tmp_path / "table.csv").loc[0, "verdict"] == "same"


@pytest.mark.parametrize(
    ("costs", "options", "expected", "words"),
    [
        ({"a": 10, "b": 5}, [], 0, "No regression"),
        ({"a": 10, "b": 2}, [], 0, "faster"),
        ({"a": 10, "b": 5.3}, [], 0, "No regression"),
        ({"a": 10, "b": 5.3}, ["--margin", 0.02], 1, "margin of 2%: b *."),
        ({"a": 10, "b": 6}, ["--metric", "gbuffer"], 1, "margin of 10%: b *."),
        ({"a": 20, "b": 10}, [], 1, "margin of 10%: a, b *."),
        ({"a": 20, "b": 10}, ["--relative"], 0, "No regression"),
        ({"a": 5, "b": 5}, ["--relative"], 1, "margin of 10%: b *."),
        ({"a": 10, "b": 5, "c": 99}, [], 0, "Only the new results have c."),
    ],
)
def test_diff(gpuexp, costs, options, expected, words):
    make_results({"a": 10, "b": 5}, blocks={"b": 2}, noise=0.002).save("old")
    make_results(costs, blocks={"b": 2}, noise=0.002, seed=1, trials=9).save("new")
    status, said = gpuexp("diff", "old", "new", *options)
    assert status == expected and words in said
    assert "weaker evidence than interleaved" in said and EMULATED in said


@pytest.mark.parametrize(
    ("costs", "meta", "message"),
    [
        ({"a": 1}, {"adapter": "Other"}, "differ in adapter (Made-up GPU and Other)"),
        ({"a": 1}, {"size": (32, 32)}, "differ in size"),
        ({"z": 1}, {}, "nothing to compare"),
    ],
)
def test_diff_never_passes_what_it_cannot_compare(gpuexp, costs, meta, message):
    make_results({"a": 1}).save("old")
    make_results(costs, **meta).save("new")
    status, said = gpuexp("diff", "old", "new")
    assert status == 2 and message in said


def test_diff_matches_the_points_of_sweeps(gpuexp):
    make_sweep((100, 1000)).save("old")
    make_sweep((10_000, 1000), driver="2.0").save("new")
    status, said = gpuexp("diff", "old", "new")
    assert status == 0 and "batched (objects=1000) 2.40 2.40" in said
    assert "Only the old results have rings, objects=100 " in said
    assert "driver went from 1.0 to 2.0" in said


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    for name in ("notebooks/a.ipynb", "notebooks/.ipynb_checkpoints/a.ipynb", "data/b.gpuexp"):
        (path := tmp_path / "shipped" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("shipped")
    monkeypatch.setattr(lab, "_SOURCE", tmp_path / "shipped")


def test_lab_overwrites_nothing(gpuexp, tmp_path, shipped):
    (mine := tmp_path / "gpuexp-lab/notebooks/a.ipynb").parent.mkdir(parents=True)
    mine.write_text("mine")
    assert gpuexp("lab", "--copy-only")[0] == 0
    files = {path.name: path.read_text() for path in tmp_path.glob("gpuexp-lab/*/*")}
    assert files == {"a.ipynb": "mine", "b.gpuexp": "shipped"}


def test_lab_says_how_to_get_jupyterlab(gpuexp, monkeypatch, shipped):
    monkeypatch.setitem(sys.modules, "jupyterlab.labapp", None)
    status, said = gpuexp("lab")
    assert status == 2 and 'pip install "jupyter_rfb' in said


def test_an_experiment_has_its_own_sweep_until_the_flags_set_that_parameter(gpuexp):
    words = ["run", "compute-raster", "--arm", "Bundles()", "--set", "height=4", *TINY]
    assert gpuexp(*words, "--out", "swept.gpuexp")[0] == 0
    assert gx.Results.load("swept.gpuexp").summary()["pixels"].nunique() >= 7
    assert gpuexp(*words, "--set", "pixels=9", "--out", "one.gpuexp")[0] == 0
    assert "pixels" not in gx.Results.load("one.gpuexp").summary()
