import gc

import numpy as np
import pandas as pd
import pytest

import gpuexp as gx
from gpuexp._gpu.census import gpu_object_counts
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
    assert made == [1, 2, 3] and "Interrupted" not in repr(whole)
    pd.testing.assert_frame_equal(whole.frames.query("count < 3"), first.frames)
    pd.testing.assert_frame_equal(gx.Results.load(options["checkpoint"]).frames, whole.frames)

    saved = options["checkpoint"].read_bytes()
    with pytest.raises(gx.Error, match="differs in arms"):
        sweep(make_scene, {"a": [], "b": [gx.UniformDedup(packed=True)]}, **options)
    assert options["checkpoint"].read_bytes() == saved


def test_a_checkpoint_tells_one_mask_from_another(tmp_path):
    black, white = ({"a": [gx.ShadingRate(np.full((2, 2), value))]} for value in (0.0, 1.0))
    options = {"over": {"count": [1]}, "checkpoint": tmp_path / "sweep.gpuexp"}
    sweep(arms=black, **options)
    with pytest.raises(gx.Error, match="differs in arms"):
        sweep(arms=white, **options)


def test_a_point_that_fails_loses_no_other():
    with pytest.warns(UserWarning, match="Left out size=999999x8: .*limit"):
        results = sweep(over={"size": [(8, 8), (999_999, 8), (16, 8)]})
    assert list(results.summary().loc["a", "size"]) == ["8x8", "16x8"]
    assert "Left out size=999999x8" in repr(results)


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
