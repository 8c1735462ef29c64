import gc
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.device import gpu_object_counts
from gpuexp._measure import comparison
from tests.fixtures.workloads import SIZE, boxes

ARMS = {"a": [], "b": [gx.UniformDedup()]}


@pytest.fixture(autouse=True)
def short_warm_up(monkeypatch):
    monkeypatch.setattr(comparison, "_WARM_UP_SECONDS", 0)


def sweep(make_scene=boxes, arms=ARMS, **options):
    return gx.sweep(make_scene, arms, **{"size": SIZE, "trials": 1, "progress": False} | options)


def test_every_combination_is_measured_and_freed():
    alive = []

    def counted(count):
        alive.append(gpu_object_counts())
        return boxes(count)

    gc.collect()
    results = sweep(counted, over={"count": [1, 3], "size": [(16, 8), (24, 16)]})
    draws = results.passes.query("pass_name == 'gbuffer'").groupby(["count", "size"])["draws"].max()
    assert draws.to_dict() == {(1, "16x8"): 1, (1, "24x16"): 1, (3, "16x8"): 3, (3, "24x16"): 3}
    assert len(results.summary()) == 8 and results.images["b"].shape == (16, 24, 4)
    assert results.select(count=1, size=(16, 8)).meta["size"] == [16, 8]
    assert alive[1] == alive[2] == alive[3]


def test_an_interrupted_sweep_resumes_from_its_checkpoint(tmp_path):
    made, stop_at = [], [3]

    def make_scene(count):
        if count in stop_at:
            raise KeyboardInterrupt
        made.append(count)
        return boxes(count)

    options = {"over": {"count": [1, 2, 3]}, "checkpoint": tmp_path / "sweep.gpuexp"}
    with pytest.warns(UserWarning, match="2 of 3 points"):
        first = sweep(make_scene, **options)
    assert "2 of 3 points" in repr(first)
    stop_at.clear()
    whole = sweep(make_scene, **options)
    assert made == [1, 2, 1, 2, 3] and "Interrupted" not in repr(whole)
    pd.testing.assert_frame_equal(whole.frames.query("count < 3"), first.frames)
    pd.testing.assert_frame_equal(gx.Results.load(options["checkpoint"]).frames, whole.frames)

    saved = options["checkpoint"].read_bytes()
    with pytest.raises(gx.Error, match="differs in arms"):
        sweep(make_scene, {"a": [], "c": [gx.UniformDedup()]}, **options)
    assert options["checkpoint"].read_bytes() == saved


def test_a_checkpoint_tells_one_mask_from_another(tmp_path):
    copy = gx.Pass("copy", "fn shade(p: Pixel) -> vec4f { return read_color(p.uv); }")
    black, white = (
        {"a": [copy, gx.ShadingRate(np.full((2, 2), value), passes="copy")]} for value in (0.0, 1.0)
    )
    options = {"over": {"count": [1]}, "checkpoint": tmp_path / "sweep.gpuexp"}
    before = sweep(arms=black, **options)
    with pytest.warns(UserWarning, match="count=1 again: the frame of 'a' has changed"):
        after = sweep(arms=white, **options)
    assert before.passes["shaded"].min() == 1 and after.passes["shaded"].min() < 0.5


def test_a_point_that_fails_loses_no_other():
    with pytest.warns(UserWarning, match="Left out size=999999x8: .*limit"):
        results = sweep(over={"size": [(8, 8), (999_999, 8), (16, 8)]})
    assert list(results.summary().loc["a", "size"]) == ["8x8", "16x8"]
    assert "Left out size=999999x8" in repr(results)


def failing_at(bad, error):
    def make_scene(count):
        if count == bad:
            raise error
        return boxes(count)

    return make_scene


class Unprintable(Exception):
    def __str__(self):
        raise TypeError


@pytest.mark.parametrize("error", [ValueError("no such model"), MemoryError(), Unprintable()])
def test_any_error_of_the_scene_function_is_reported_beside_the_other_points(error):
    said = rf"Left out count=2: {type(error).__name__}.*\(in make_scene, test_sweep.py, line \d+\)"
    with pytest.warns(UserWarning, match=said):
        results = sweep(failing_at(2, error), over={"count": [1, 2, 3]})
    assert list(results.summary().loc["a", "count"]) == [1, 3]
    assert type(error).__name__ in repr(results)
    with pytest.raises(type(error)):
        sweep(failing_at(1, error), over={"count": [1, 2]})


def test_an_error_of_a_technique_names_its_line():
    class Fussy:
        def apply(self, frame):
            return frame.note(1 // (3 - len(frame.draws("gbuffer"))))

    with pytest.warns(UserWarning, match=r"count=3: ZeroDivisionError.*in apply, test_sweep.py"):
        results = sweep(arms={"a": [Fussy()]}, over={"count": [1, 3]})
    assert list(results.summary()["count"]) == [1]


@pytest.mark.filterwarnings("ignore:SystemExit")
@pytest.mark.parametrize("error", [SystemExit(3), GeneratorExit(), ValueError()])
def test_what_must_be_raised_carries_the_finished_points(error, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    warnings.filterwarnings("error", "Left out")
    with pytest.raises(UserWarning if type(error) is ValueError else type(error)) as caught:
        sweep(failing_at(2, error), over={"count": [1, 2]})
    assert set(caught.value.results.frames["count"]) == {1}
    (saved,) = tmp_path.glob("*/*.gpuexp")
    assert str(saved) in caught.value.__notes__[-1]
    pd.testing.assert_frame_equal(gx.Results.load(saved).frames, caught.value.results.frames)


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_folder_that_goes_away_costs_no_point(tmp_path, comes_back):
    folder = tmp_path / "drive"

    def make_scene(count):
        if count == 2:
            folder.rename(tmp_path / "elsewhere")
            folder.write_text("in the way")
        if count == 3 and comes_back:
            folder.unlink()
        return boxes(count)

    with pytest.warns(UserWarning, match="checkpoint lacks finished points: FileError: .*drive"):
        results = sweep(make_scene, over={"count": [1, 2, 3]}, checkpoint=folder / "sweep.gpuexp")
    assert list(results.summary().loc["a", "count"]) == [1, 2, 3]
    assert ("checkpoint lacks" in repr(results)) != comes_back
    if comes_back:
        assert set(gx.Results.load(folder / "sweep.gpuexp").frames["count"]) == {1, 2, 3}


def test_select_takes_the_values_that_were_swept(tmp_path):
    values = [None, (1, "a"), Path("a/b.glb"), float("nan"), np.arange(3), {"k": 1}, gx.Fog(0.1)]
    sweep(lambda self: boxes(1), {"a": []}, over={"self": values}).save(tmp_path / "saved")
    results = gx.Results.load(tmp_path / "saved")
    for index, value in enumerate(values):
        assert results.select(self=value).meta == results.select(run=index).meta
    with pytest.raises(gx.Error, match=r"one of 'None', .*; got \(2, 'a'\)"):
        results.select(self=(2, "a"))


def test_a_value_that_the_scene_function_changes_keeps_its_point():
    results = sweep(lambda counts: boxes(counts.pop()), {"a": []}, over={"counts": [[1]]})
    assert list(results.summary()["counts"]) == ["[1]"]


def test_another_file_is_never_taken_for_a_checkpoint(tmp_path):
    (path := tmp_path / "notes.txt").write_text("precious")
    with pytest.raises(gx.Error, match="no gpuexp results file"):
        sweep(over={"count": [1]}, checkpoint=path)
    assert path.read_text() == "precious"


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({}, "over must map"),
        ({"count": 3}, "list of values"),
        ({"count": [1, 1]}, "cannot be told apart"),
        ({"cuont": [1]}, "It takes count, animate, size"),
        ({"size": [(999_999, 8), (8, 8)]}, "limit"),
    ],
)
def test_bad_grids(over, message):
    with pytest.raises(gx.Error, match=message):
        sweep(over=over)
