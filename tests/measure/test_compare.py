import dataclasses
import gc
import itertools
import re
import signal
from unittest import mock

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info, gpu_object_counts
from gpuexp._measure import comparison, runner
from gpuexp._measure.comparison import Comparison
from gpuexp._measure.image_error.check import PictureCheck
from gpuexp._measure.options import Options
from gpuexp._measure.targets import base, rendered
from tests.fixtures.synthetic import start_times
from tests.fixtures.workloads import SIZE, Shade, boxes, heavy

pytestmark = pytest.mark.filterwarnings("ignore:Frame times drifted")
TWINS = {"a": [], "b": []}


@pytest.fixture(autouse=True)
def steady_clock(monkeypatch):
    """How many trials and renderers a run has then does not depend on the machine."""
    monkeypatch.setattr(runner, "perf_counter", itertools.count(step=0.001).__next__)
    monkeypatch.setattr(comparison, "_WARM_UP_SECONDS", 0)


@pytest.fixture
def after_each_draw(monkeypatch):
    """Calls `hook(renderer, row)`, which may change the row."""

    def install(hook):
        class Hooked(gx.Renderer):
            def draw(self, time):
                hook(self, row := super().draw(time))
                return row

        monkeypatch.setattr(rendered, "Renderer", Hooked)

    return install


def steady(row, ms=1.0):
    """With no noise, no trial is drawn again."""
    row["wall_ms"] = ms
    return row


def compare(arms=TWINS, scene=None, **options):
    return gx.compare(scene or boxes(), arms, **{"size": SIZE, "progress": False} | options)


def test_an_arm_whose_pass_costs_more_is_slower_by_that_much(after_each_draw, tmp_path):
    after_each_draw(lambda renderer, row: steady(row, len(renderer.passes)))
    scene, technique = boxes(), heavy(10)
    results = compare({"plain": [], "heavy": [technique]}, scene, trials=6)
    row = results.summary().loc["heavy"]
    assert row[["verdict", "speedup", "max_error"]].tolist() == ["slower", pytest.approx(3 / 4), 0]
    extra = results.passes.query("pass_name == 'extra'")
    assert set(extra["arm"]) == {"heavy"} and extra["gpu_ms"].count() == 6 * 3
    assert np.array_equal(results.images["plain"], gx.render(scene, size=SIZE))

    results.save(tmp_path / "run.gpuexp")
    meta = gx.Results.load(tmp_path / "run.gpuexp").meta
    assert (meta["adapter"], meta["software"]) == (adapter_info().name, adapter_info().software)
    assert meta["arms"]["heavy"] == {
        "techniques": [{"name": "Shade", "settings": {"body": technique.body}}],
        "shaders": {"pass 'extra'": mock.ANY},
        "parameters": {},
        "scene": "scene",
        "size": list(SIZE),
        "draw": None,
        "notes": ["an extra pass"],
    }


def test_each_frame_keeps_the_times_of_its_own_passes(after_each_draw):
    after_each_draw(lambda renderer, row: renderer.passes[0].update(gpu_ms=1 + 60 * row["time"]))
    passes = compare({"a": []}, trials=2, times=[0]).passes
    assert list(passes.query("pass_name == 'gbuffer'")["gpu_ms"]) == pytest.approx([1, 2, 3] * 2)


def test_trials_are_shuffled_and_share_their_times(after_each_draw):
    draws = []
    after_each_draw(lambda renderer, row: draws.append((id(renderer), steady(row)["time"])))
    scene = boxes(animate=lambda time: None)
    frames = compare(dict.fromkeys("abc", ()), scene, trials=6, seed=1).frames
    times = frames.pivot(index=["trial", "frame"], columns="arm", values="time")
    assert (times.nunique(axis=1) == 1).all()
    assert times["a"].min() < 2 and times["a"].max() > 8
    assert frames.groupby("trial")["arm"].sum().nunique() > 2
    # A turn is four frames, and its first is left out.
    turns = np.array(draws[-6 * 3 * 4 :]).reshape(-1, 4, 2)
    assert (turns[..., 0] == turns[:, :1, 0]).all()
    assert list(turns[:, 1:, 1].flat) == list(frames["time"])
    again = compare(dict.fromkeys("abc", ()), scene, trials=2, seed=1).frames
    assert list(again["arm"]) == list(frames["arm"][:18])


def test_a_budget_is_spent_on_turns_of_one_timed_frame(after_each_draw):
    draws = []
    after_each_draw(lambda _, row: draws.append((steady(row)["time"], row["gpu_ms"])))
    frames = compare(scene=boxes(animate=lambda time: None), budget=0, times=[1, 2, 3]).frames
    assert set(frames["frame"]) == {0}
    times, stamps = np.transpose(draws)
    left_out = np.flatnonzero(np.isnan(stamps))[-len(frames) :]
    assert list(times[left_out + 1]) == list(frames["time"]) and (stamps[left_out + 1] > 0).all()
    assert (times[left_out] < times[left_out + 1]).all()


@pytest.mark.parametrize(("slow_until", "revisited"), [(0.8, False), (0.4, True)])
def test_a_slow_stretch_is_found_with_no_budget(after_each_draw, tmp_path, slow_until, revisited):
    def hook(renderer, row):
        slow = renderer.techniques and row["time"] < slow_until
        steady(row, 1 + 3.3 * 10 / slow_until if slow else 1.0)

    after_each_draw(hook)
    results = compare({"a": [], "b": [gx.Bundles()]}, boxes(animate=lambda time: None), budget=0)
    results.save(tmp_path / "run.gpuexp")
    loaded = gx.Results.load(tmp_path / "run.gpuexp")
    row = loaded.summary().loc["b"]
    assert row["verdict"] == "slower" and row["low"] < 1 / 4.3 < row["high"]
    assert 1 / row["speedup"] == pytest.approx(4.3, rel=0.4)
    start, end = re.search(r"Most of its loss is from (\S+) to (\S+) s", repr(loaded)).groups()
    assert (float(start), float(end)) == pytest.approx((0, slow_until), abs=0.2)
    assert bool(loaded.meta["revisits"]) == revisited and len(loaded.frames) == 2 * 34
    assert "too few" not in repr(loaded)


def test_a_stall_is_drawn_again_and_not_counted(after_each_draw):
    stalled = []

    def hook(renderer, row):
        stalls = renderer.techniques and row["time"] == 5 + 1 / 60 and not stalled
        stalled.extend([True] if stalls else [])
        steady(row, 300.0 if stalls else 1.0)

    after_each_draw(hook)
    scene = boxes(animate=lambda time: None)
    with mock.patch.object(PictureCheck, "steps", return_value=[]):
        results = compare({"a": [], "b": [gx.Bundles()]}, scene, trials=6)
    assert results.frames["wall_ms"].max() == 300 and len(results.frames) == 6 * 2 * 3
    assert [each["trial"] for each in results.meta["revisits"]] == [0]
    assert results.summary().loc["b", ["speedup", "verdict"]].tolist() == [1, "same"]


def test_frames_too_slow_to_cover_the_animation_say_so(monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_TO_COVER", 0)
    results = compare(scene=boxes(animate=lambda time: None), budget=0)
    assert "Only 6 animation times were timed: too few to see a slow stretch" in repr(results)


@pytest.mark.parametrize(
    ("options", "count"), [({"trials": 2}, 1), ({"trials": 8}, 4), ({"budget": 0}, 4)]
)
def test_renderers_are_replaced_one_at_a_time(after_each_draw, options, count):
    renderers, most_open = {}, []

    def hook(renderer, row):
        row["drawn_by"] = renderers.setdefault(renderer, len(renderers))
        most_open.append(sum(not each._closed for each in renderers))

    after_each_draw(hook)
    frames = compare(**options).frames
    drawn_by = frames.groupby(["arm", "renderer"])["drawn_by"].unique()
    assert sorted(np.concatenate(list(drawn_by))) == list(range(2 * count))
    assert max(most_open) <= 3 and all(each._closed for each in renderers)


def test_few_trials_still_cover_many_times():
    frames = compare({"a": []}, trials=5, times=range(100)).frames
    assert np.diff([0, *sorted(frames["time"]), 100]).max() < 30


def test_image_error_is_taken_at_several_times():
    late = Shade("return select(color, vec4f(1.0), time > 7.0);")
    results = compare({"a": [], "late": [late]}, boxes(animate=lambda time: None), trials=1)
    assert results.meta["image_time"] > 7 and (results.images["late"] == 255).all()
    assert results.summary().loc["late", "max_error"] > 200
    assert 0.1 < results.summary().loc["late", "flip"] < 1 / 3


@pytest.mark.parametrize(
    ("noise", "budget", "stopped", "trials"), [(0.0005, 600, "precise", 20), (0.5, 0, "budget", 6)]
)
def test_trials_stop_when_precise_or_out_of_time(
    after_each_draw, monkeypatch, noise, budget, stopped, trials
):
    monkeypatch.setattr(runner, "_REBUILDING_SHARE", 1)  # Rounds then do not depend on the clock.
    random = np.random.default_rng(0)
    after_each_draw(lambda _, row: row.update(wall_ms=random.lognormal(0, noise)))
    results = compare(budget=budget, seed=0)
    assert (results.meta["stopped"], results.meta["trials"]) == (stopped, trials)
    assert results.summary().loc["b", "verdict"] == ("same" if budget else "inconclusive")


def test_drift_is_warned_of(after_each_draw):
    clock = iter(range(100, 1000))
    after_each_draw(lambda _, row: row.update(wall_ms=float(next(clock))))
    with pytest.warns(UserWarning, match=r"drifted \+"):
        assert "drifted" in repr(compare(trials=12))


def test_without_timestamps_there_are_still_wall_times(monkeypatch, after_each_draw):
    blind = dataclasses.replace(adapter_info(), timestamps=False, timestamp_note="none here")
    monkeypatch.setattr(base, "adapter_info", lambda: blind)
    after_each_draw(lambda renderer, _: setattr(renderer, "_timed", False))
    with pytest.warns(UserWarning, match="gbuffer could not be timed, so the run watched wall_ms"):
        results = compare(trials=2, metric="gbuffer")
    assert results.frames["gpu_ms"].isna().all() and results.passes["gpu_ms"].isna().all()
    assert (results.summary()["median_ms"] > 0).all()
    assert results.summary("gpu_ms").loc["b", ["verdict", "missing"]].tolist() == [
        "inconclusive",
        6,
    ]
    assert "Frame time ·" in repr(results) and "No GPU times: none here" in repr(results)


@pytest.mark.parametrize("count", [0, 2])
def test_nothing_in_view_still_gives_a_picture_and_a_table(count):
    camera = gfx.PerspectiveCamera()
    camera.local.z = -10
    results = compare(scene=gx.Scene(boxes(count).root, camera), trials=2)
    assert len(np.unique(results.images["b"].reshape(-1, 4), axis=0)) == 1
    assert np.isfinite(results.summary()["speedup"]).all()
    for metric in results.passes["pass_name"].unique():
        assert not np.isinf(results.summary(metric)["speedup"]).any()


def test_an_interrupt_keeps_the_finished_trials_and_frees_the_rest():
    third_trial = start_times(3)[2]
    scene = boxes(animate=lambda time: time == third_trial and signal.raise_signal(signal.SIGINT))
    compare(trials=1)
    gc.collect()
    before = gpu_object_counts()
    with pytest.warns(UserWarning, match="Interrupted"):
        results = compare(scene=scene, trials=100)
    assert results.meta["stopped"] == "interrupted" and gc.isenabled()
    assert results.frames.groupby(["trial", "arm"]).size().tolist() == [3] * 4
    gc.collect()
    assert gpu_object_counts() == before


def test_an_interrupt_with_nothing_to_keep_is_raised():
    with pytest.raises(KeyboardInterrupt):
        compare(scene=boxes(animate=lambda _: signal.raise_signal(signal.SIGINT)))


def test_a_comparison_can_be_stepped_and_cancelled():
    with Comparison(boxes(), TWINS, Options(SIZE, trials=50)) as stepped:
        shares = []
        while stepped.status != "Trial 3" and stepped.step():
            shares.append(stepped.progress)
        assert stepped.finish().meta["trials"] == 2
        assert shares == sorted(shares) and not stepped.step()
    assert Comparison(boxes(), TWINS, Options()).finish() is None


def test_control_codes_in_a_name_reach_no_file(tmp_path):
    scene = boxes()
    scene.name = "caf\udce9\x1b\x00model"
    assert compare(scene=scene, trials=1).meta["scene"] == "caf model"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arms": [[]]}, "arms must map names"),
        ({"arms": {1: []}}, "must be a string"),
        ({"arms": {"a": gx.Bundles()}}, "arm 'a' must be a list"),
        ({"arms": {"a": [gx.Bundles]}}, r"write Bundles\(\)"),
        ({"scene": "model.glb"}, "must be a gx.Scene"),
        ({"size": (0, 5)}, "width"),
        ({"trials": 0}, "at least 1"),
        ({"trials": 2, "budget": 1}, "not both"),
        ({"margin": 5}, "0.01 is 1%"),
        ({"times": []}, "list of seconds"),
        ({"metric": "gbufer"}, "'gbuffer'.*got 'gbufer'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(gx.Error, match=message):
        compare(**options)
