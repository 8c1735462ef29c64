import dataclasses
import gc
import signal

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._gpu.census import gpu_object_counts
from gpuexp._gpu.device import adapter_info
from gpuexp._measure import comparison, progress, provenance
from gpuexp._measure.comparison import Comparison
from tests.fixtures.workloads import SIZE, Shade, boxes, heavy

pytestmark = pytest.mark.filterwarnings("ignore:Frame times drifted")
TWINS = {"a": [], "b": []}


@pytest.fixture(autouse=True)
def short_warm_up(monkeypatch):
    monkeypatch.setattr(comparison, "_WARM_UP_SECONDS", 0)


@pytest.fixture
def after_each_draw(monkeypatch):
    """Calls `hook(renderer, row)`, which may change the row."""

    def install(hook):
        class Hooked(gx.Renderer):
            def draw(self, time):
                hook(self, row := super().draw(time))
                return row

        monkeypatch.setattr(comparison, "Renderer", Hooked)

    return install


def compare(arms=TWINS, scene=None, **options):
    return gx.compare(scene or boxes(), arms, **{"size": SIZE, "progress": False} | options)


def test_a_heavy_pass_is_slower_and_agrees_with_the_wall_clock(tmp_path):
    scene = boxes()
    technique = heavy(12_000 if adapter_info().software else 600_000)
    results = compare({"plain": [], "heavy": [technique]}, scene, trials=6)
    assert results.summary().loc["heavy", ["verdict", "max_error"]].tolist() == ["slower", 0]
    extra = results.passes.query("pass_name == 'extra'")
    assert set(extra["arm"]) == {"heavy"}
    shares = extra["gpu_ms"].to_numpy() / results.frames.query("arm == 'heavy'")["wall_ms"]
    assert 0.5 < shares.max() <= 1
    assert np.array_equal(results.images["plain"], gx.render(scene, size=SIZE))

    results.save(tmp_path / "run.gpuexp")
    meta = gx.Results.load(tmp_path / "run.gpuexp").meta
    assert (meta["adapter"], meta["software"]) == (adapter_info().name, adapter_info().software)
    assert meta["arms"]["heavy"] == {
        "techniques": [{"name": "Shade", "settings": {"body": technique.body}}],
        "notes": ["an extra pass"],
    }


def test_light_and_heavy_frames_alternate():
    technique = heavy("i32(round(time * 60.0)) % 2 * 12000")
    passes = compare({"a": [technique]}, trials=3, times=[0]).passes
    first, second, third = passes.query("pass_name == 'extra'").groupby("frame")["gpu_ms"].min()
    assert second > 5 * max(first, third)


def test_trials_are_shuffled_and_share_their_times(after_each_draw):
    draws = []
    after_each_draw(lambda renderer, row: draws.append((id(renderer), row["time"])))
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
    after_each_draw(lambda _, row: draws.append((row["time"], row["gpu_ms"])))
    frames = compare(dict.fromkeys("ab", ()), boxes(animate=lambda time: None), budget=0.2).frames
    assert set(frames["frame"]) == {0}
    left_out, unstamped, timed, stamped = np.reshape(draws[-2 * len(frames) :], (-1, 4)).T
    assert np.isnan(unstamped).all() and (stamped > 0).all()
    assert list(timed) == list(frames["time"])
    assert (left_out < timed).all()


def test_few_trials_still_cover_many_times():
    frames = compare({"a": []}, trials=5, times=range(100)).frames
    assert np.diff([0, *sorted(frames["time"]), 100]).max() < 30


def test_image_error_is_taken_at_several_times():
    late = Shade("return select(color, vec4f(1.0), time > 7.0);")
    results = compare({"a": [], "late": [late]}, boxes(animate=lambda time: None), trials=1)
    assert np.array_equal(results.images["a"], results.images["late"])
    assert results.summary().loc["late", "max_error"] > 200
    assert 0.1 < results.summary().loc["late", "flip"] < 1 / 3


@pytest.mark.parametrize(
    ("noise", "budget", "stopped", "trials"), [(0.0005, 600, "precise", 20), (0.5, 0, "budget", 6)]
)
def test_trials_stop_when_precise_or_out_of_time(after_each_draw, noise, budget, stopped, trials):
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
    monkeypatch.setattr(provenance, "adapter_info", lambda: blind)
    after_each_draw(lambda renderer, _: setattr(renderer, "_timed", False))
    results = compare(trials=2, metric="gbuffer")
    assert results.frames["gpu_ms"].isna().all() and results.passes["gpu_ms"].isna().all()
    assert (results.summary()["median_ms"] > 0).all()
    assert results.summary("gpu_ms").loc["b", ["verdict", "missing"]].tolist() == [
        "inconclusive",
        6,
    ]
    assert repr(results).startswith("Frame time") and "No GPU times: none here" in repr(results)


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
    calls = iter(range(1000))
    scene = boxes(animate=lambda _: next(calls) == 38 and signal.raise_signal(signal.SIGINT))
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
    with Comparison(boxes(), TWINS, size=SIZE, trials=50) as stepped:
        shares = []
        while stepped.status != "Trial 3" and stepped.step():
            shares.append(stepped.progress)
        assert stepped.finish().meta["trials"] == 2
        assert shares == sorted(shares) and not stepped.step()
    assert Comparison(boxes(), TWINS).finish() is None


def test_only_long_work_shows_progress(capsys, monkeypatch):
    for delay, shown in ((600, False), (0, True)):
        monkeypatch.setattr(progress, "_DELAY_SECONDS", delay)
        compare(trials=1, progress=True)
        assert ("%|" in "".join(capsys.readouterr())) == shown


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
