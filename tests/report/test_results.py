import re
from dataclasses import replace

import numpy as np
import pytest

import gpuexp as gx
from tests.fixtures.synthetic import EMULATED, make_results, make_run, make_run_of_parts, make_sweep


def test_summary_recovers_the_true_speedups():
    summary = make_results({"base": 10, "fast": 5, "slow": 12, "twin": 10}, trials=200).summary()
    assert list(summary.index) == ["base", "fast", "slow", "twin"]
    assert list(summary["verdict"]) == ["same", "faster", "slower", "same"]
    assert list(summary["median_ms"]) == pytest.approx([10, 5, 12, 10], rel=0.005)
    truth = [1, 2, 10 / 12, 1]
    assert (summary["low"] <= truth).all() and (summary["high"] >= truth).all()
    assert (summary["p99_ms"] > summary["p95_ms"]).all()
    assert list(summary["p95_ms"] / summary["median_ms"]) == pytest.approx([1.0166] * 4, abs=0.003)


def test_a_summary_names_its_metric():
    results = make_results({"a": 10}, noise=0, metric="gbuffer")
    for table, metric, ms in (
        (results.summary(), "wall_ms", 10),
        (results.summary("gbuffer"), "gbuffer", 2),
    ):
        assert table.loc["a", ["metric", "median_ms"]].tolist() == [metric, pytest.approx(ms)]


def test_a_pass_includes_those_named_under_it():
    results = make_results({"a": 10}, noise=0)
    assert results.summary("volumetrics").loc["a", "median_ms"] == pytest.approx(3)
    assert results.summary("volumetrics/reconstruct").loc["a", "median_ms"] == pytest.approx(0.5)
    with pytest.raises(gx.Error, match=r"'cpu_ms'.*'gbuffer'.*got 'volume'"):
        results.summary("volume")


def test_invalid_stamps_are_counted_and_left_out():
    run = make_run({"a": 10, "b": 5}, noise=0)
    spoilt = (run.passes["arm"] == "b") & (run.passes["trial"] < 2)
    run.passes.loc[spoilt & (run.passes["pass_name"] == "volumetrics/reconstruct"), "gpu_ms"] = (
        np.nan
    )
    row = gx.Results([run]).summary("volumetrics").loc["b"]
    assert (row["missing"], row["trials"]) == (6, 10)
    assert (row["median_ms"], row["speedup"]) == pytest.approx((1.5, 2))


def test_a_pass_that_an_arm_lacks_has_no_time():
    run = make_run({"a": 10, "b": 5})
    run = replace(run, passes=run.passes.query("arm == 'a' or pass_name != 'shadows'"))
    row = gx.Results([run]).summary("shadows").loc["b"]
    assert np.isnan(row["median_ms"]) and np.isnan(row["speedup"])
    assert row["verdict"] == "inconclusive"


def test_a_time_of_zero_gives_no_infinite_speedup():
    row = make_results({"a": 10, "b": 0}).summary().loc["b"]
    assert np.isnan(row["speedup"]) and row["verdict"] == "faster"


def test_one_trial_settles_nothing():
    results = make_results({"a": 10, "b": 1}, trials=1)
    assert results.summary().loc["b", "verdict"] == "inconclusive"
    assert "too few trials to tell" in repr(results)


def test_adapters_are_never_pooled(tmp_path):
    make_results({"a": 10, "b": 5}, adapter="One").save(tmp_path / "one.gpuexp")
    make_results({"a": 1, "b": 2}, adapter="Two", software=True).save(tmp_path / "two.gpuexp")
    both = gx.Results.load(sorted(tmp_path.iterdir()))
    rows = both.summary().loc["b"].set_index("adapter")
    assert rows["speedup"].to_dict() == pytest.approx({"One": 2, "Two": 0.5}, rel=0.02)
    assert rows["software"].to_dict() == {"One": False, "Two": True}
    assert set(both.frames["adapter"]) == {"One", "Two"} and "adapter" not in both.meta
    assert both.select(adapter="Two").meta["adapter"] == "Two"
    assert "b (Two)" in repr(both) and "Software adapter" in repr(both)


def test_select_takes_one_point_of_a_sweep():
    sweep = make_sweep()
    assert sweep.select(objects=1000).summary().loc["batched", "speedup"] == pytest.approx(
        2.5, 0.02
    )
    with pytest.raises(gx.Error, match="100, 1000, 10000; got 5"):
        sweep.select(objects=5)


def test_a_parameter_never_hides_a_column():
    results = gx.Results([make_run({"a": 1}, point={"draws": count}) for count in (7, 8)])
    assert set(results.frames["draws"]) == {100}
    assert set(results.frames["scene_draws"]) == {7, 8}


def test_the_gain_of_a_pass_is_shown_beside_that_of_the_frame():
    run = make_run({"a": 10, "b": 8}, noise=0, metric="gbuffer")
    run.passes.loc[run.passes["arm"] == "b", "gpu_ms"] /= 4
    line = next(line for line in repr(gx.Results([run])).splitlines() if line.startswith("b "))
    assert re.search(r"1\.25. faster +5\.00. faster", line)
    assert "makes the frame 1.25" in repr(gx.Results([run]))


def test_the_prose_does_not_repeat_the_table():
    results = make_results({"base": 10, "fast": 5, "slow": 12}, noise=0, blocks={"fast": 2})
    for text in (repr(results), results._repr_html_()):
        prose = text.split("</table>")[-1] if "<table" in text else text.split("\n\n", 2)[2]
        assert "Pixels differ by up to" in prose and "as fast" not in prose
        assert "FLIP" not in prose and "Pictures were compared in 1 frame." in prose
        assert EMULATED in text
    assert list(results.summary()["notes"]) == ["", EMULATED, ""]


@pytest.mark.parametrize("is_listed", [True, False])
def test_trials_in_which_a_pass_took_no_time_count(is_listed):
    """The arm's pass takes twice as long, but runs for only a quarter of the animation."""
    rest = {"sync": 1, "uploads": 1, "calls": 1, "waiting": 1}
    arms = {"a": rest | {"still": 2}, "b": rest | {"still": lambda time: 4 * (time < 2.5)}}
    run = make_run_of_parts(arms, trials=200, duration=10)
    results = gx.Results(
        [run if is_listed else replace(run, passes=run.passes.query("gpu_ms > 0"))]
    )
    row, legend = (
        results.summary("still").loc["b"],
        results.plot("animation", metric="still").axes[0].get_legend(),
    )
    assert legend.get_texts()[1].get_text().startswith(f"b: {row['speedup']:.2f}")
    assert row["speedup"] == pytest.approx(2, rel=0.05) and row["low"] < 2 < row["high"]
    assert row["verdict"] == "faster" and row["trials"] == 200
