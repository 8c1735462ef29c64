"""Arms with a scene or a size of their own, and arms that the user's code draws."""

import gc
import json

import numpy as np
import pandas as pd
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.device import gpu_object_counts
from gpuexp._measure import comparison
from gpuexp._report.presentation import KINDS
from tests.fixtures.synthetic import start_times
from tests.fixtures.workloads import SIZE, boxes
from tests.reference import Pygfx

pytestmark = pytest.mark.filterwarnings("ignore:Frame times drifted")


@pytest.fixture(autouse=True)
def short_warm_up(monkeypatch):
    monkeypatch.setattr(comparison, "_WARM_UP_SECONDS", 0)


def compare(arms, scene=None, trials=3):
    return gx.compare(scene or boxes(), arms, size=SIZE, trials=trials, progress=False)


def idle(time):
    pass


def test_an_arm_draws_its_own_scene_and_size():
    other = boxes(5)
    other.name = "five"
    results = compare({"a": [], "more": gx.Arm(scene=other), "small": gx.Arm(size=(24, 16))})
    triangles = results.frames.groupby("arm")["triangles"].max()
    assert triangles["more"] - triangles["a"] == 3 * 12
    assert results.meta["resampled_from"] == {"small": [24, 16]}
    recorded = [(arm["scene"], arm["size"]) for arm in results.meta["arms"].values()]
    assert recorded == [("scene", [48, 32]), ("five", [48, 32]), ("scene", [24, 16])]
    assert "a scene of its own (five)" in repr(results) and "drawn at 24x16" in repr(results)


@pytest.mark.parametrize("order", [("pygfx", "gpuexp"), ("gpuexp", "pygfx")])
def test_pygfx_is_an_arm_or_the_baseline(order):
    scene = boxes()
    pygfx = Pygfx(scene, SIZE)
    arms = {"pygfx": gx.Arm(draw=pygfx.draw, image=pygfx.image), "gpuexp": []}
    results = compare({name: arms[name] for name in order}, scene)
    row = results.summary().iloc[1]
    assert np.isfinite(row["speedup"]) and row["flip"] < 0.02
    assert np.array_equal(results.images["pygfx"], pygfx.image())
    frames = results.frames.query("arm == 'pygfx'")
    assert (frames[["wall_ms", "cpu_ms", "draws", "triangles"]] > 0).all(axis=None)


@pytest.mark.parametrize("metric", ["gpu_ms", "cpu_ms", "gbuffer"])
def test_a_metric_that_a_drawing_lacks_is_refused(metric):
    with pytest.raises(gx.Error, match=f"arm 'mine' has no {metric}"):
        gx.compare(boxes(), {"other": [], "mine": gx.Arm(draw=idle)}, metric=metric)


@pytest.mark.parametrize("other", [[], gx.Arm(draw=idle)], ids=["one", "both"])
def test_charts_and_files_cope_with_what_a_drawing_lacks(other, tmp_path):
    compare({"mine": gx.Arm(draw=idle), "other": other}).save(tmp_path / "run.gpuexp")
    results = gx.Results.load(tmp_path / "run.gpuexp")
    assert "only its frame time is known" in results._repr_html_()
    assert results.summary("gpu_ms").loc["mine", ["median_ms", "speedup"]].isna().all()
    for kind in KINDS.keys() - {"scaling", "images", "flicker", "bandwidth", "front", "diagnosis"}:
        texts = [text.get_text() for ax in results.plot(kind).axes for text in ax.texts]
        assert not any("nan" in text for text in texts)
    results.export(tmp_path / "frames.csv", "frames")
    assert pd.read_csv(tmp_path / "frames.csv").query("arm == 'mine'")["draws"].isna().all()
    results.export(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert "the user's draw" in {event["name"] for event in events}


def test_a_sweep_takes_arms():
    arms = {"a": [], "small": gx.Arm(size=(24, 16)), "mine": gx.Arm(draw=idle)}
    results = gx.sweep(boxes, arms, over={"count": [1, 2]}, size=SIZE, trials=1, progress=False)
    assert [run["arms"]["small"]["size"] for run in results.meta["runs"]] == [[24, 16]] * 2
    assert results.summary()["speedup"].notna().all()


def test_an_exception_in_draw_keeps_the_finished_trials_and_frees_the_rest():
    def draw(time):
        if time == start_times(3)[2]:
            raise KeyError("mine")

    scene = boxes(animate=idle)
    compare({"a": []}, scene, 1)
    gc.collect()
    before = gpu_object_counts()
    with pytest.raises(KeyError, match=r"(?s)of arm 'b'.*finished trials \(2\)") as caught:
        compare({"a": [], "b": gx.Arm(draw=draw)}, scene, 100)
    kept = caught.value.results
    assert (kept.meta["stopped"], kept.meta["trials"]) == ("failed", 2)
    assert "Ended by an error" in repr(kept) and gc.isenabled()
    gc.collect()
    assert gpu_object_counts() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"techniques": gx.Bundles()}, "must be a list"),
        ({"scene": "model.glb"}, "must be a gx.Scene"),
        ({"size": 5}, r"\(width, height\)"),
        ({"draw": 5}, "a function of time"),
        ({"draw": idle, "techniques": [gx.Bundles()]}, "not both"),
        ({"image": idle}, "give draw too"),
        ({"draw": idle, "image": lambda: None}, "uint8 array.*got NoneType"),
        ({"draw": idle, "image": lambda: np.zeros((4, 4, 4))}, "uint8 array.*got float64"),
        ({"draw": idle, "size": SIZE, "image": lambda: np.zeros((4, 6, 3), "u1")}, "is 6x4"),
    ],
)
def test_bad_arms(options, message):
    with pytest.raises(gx.Error, match=message):
        compare({"a": [], "b": gx.Arm(**options)})


def painter(level):
    return gx.Arm(draw=idle, image=lambda: np.full((6, 8, 3), level, np.uint8))


def test_arms_that_draw_themselves_need_no_scene(tmp_path):
    arms = {"a": painter(100), "b": painter(107)}
    gx.compare(None, arms, trials=3, progress=False).save(tmp_path / "run.gpuexp")
    results = gx.Results.load(tmp_path / "run.gpuexp")
    assert results.summary().loc["b", "max_error"] == 7 and results.meta["size"] == [8, 6]
    assert "drawn at" not in repr(results)
    with pytest.raises(gx.Error, match="arm 'c' has nothing to draw"):
        gx.compare(None, arms | {"c": []})


def test_outputs_are_compared_with_no_arrays():
    def giving(value):
        return gx.Arm(draw=idle, outputs=lambda: {"y": np.full(4, value, "f4")})

    results = gx.compare(None, {"a": giving(1), "b": giving(3)}, trials=3, progress=False)
    assert results.summary().loc["b", "max_error"] == 2 and "y in 4 of 4" in repr(results)


def test_a_program_is_tuned_with_no_scene():
    options = {"over": {"level": [100, 103, 140]}, "trials": 3, "progress": False}
    results = gx.tune(None, painter, max_error=5, **options)
    found = results.candidates.set_index("level")
    assert found["max_error"].to_dict() == {100: 0, 103: 3, 140: 40}
    assert found.loc[140, "status"] == "rejected" and results.best["level"] in (100, 103)

    assert gx.tune(None, lambda level: gx.Arm(draw=idle), **options).best  # By time alone.
    with pytest.raises(gx.Error, match="give it image="):
        gx.tune(None, lambda level: gx.Arm(draw=idle), max_flip=0.1, **options)
