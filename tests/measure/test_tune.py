"""`tune` on one GPU. Times are scripted, and pictures and outputs are real."""

import json
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import gpuexp as gx
from gpuexp._measure.image_error import players
from gpuexp._measure.tune import search
from tests.fixtures.tuning import BASELINE_MS, Dim, numbers, script_times, summing
from tests.fixtures.workloads import boxes

SIZE = (24, 16)
# The more it loses, the faster it is. 0.3 is the most that FLIP allows.
COSTS = {0.0: 9.0, 0.1: 7.0, 0.3: 5.0, 0.9: 1.0}
MAX_FLIP = 0.2


def by_loss(loss):
    return Dim(loss, COSTS.get(loss, 8.0))


def tune(make=by_loss, over=None, scene=None, **options):
    defaults = {"size": SIZE, "max_flip": MAX_FLIP, "trials": 6, "seed": 1, "budget": 3600}
    over = over or {"loss": list(COSTS)}
    return gx.tune(scene or boxes(), make, over=over, **defaults | options)


def statuses(results, name="loss"):
    return dict(results.candidates[[name, "status"]].to_numpy())


@pytest.fixture
def trials(monkeypatch):
    return script_times(monkeypatch)


@pytest.fixture(scope="module")
def found():
    def make(loss):
        if loss == 0.5:
            return gx.Pass("bad", "fn shade(p: Pixel) -> vec4f { return nothing; }")
        return by_loss(0.1 if loss == 0.2 else loss)

    with pytest.MonkeyPatch.context() as monkeypatch:
        counts = script_times(monkeypatch)
        return tune(make, {"loss": [*COSTS, 0.2, 0.5]}, trials=7), counts


def test_the_fastest_within_the_bound_wins_and_every_candidate_is_listed(found):
    results, counts = found
    table = results.candidates.set_index("loss")
    assert results.best == {"loss": 0.3} and results.meta["tuning"]["stopped"] == "exhausted"
    assert table.loc[[0.3, 0.5, 0.9], "status"].tolist() == ["best", "failed", "rejected"]
    assert "nothing" in table.loc[0.5, "reason"] and "is over 0.2" in table.loc[0.9, "reason"]
    assert (table.loc[[0.1, 0.2], "status"] == "duplicate").sum() == 1
    assert counts[by_loss(0.9)] == 0 and np.isnan(table.loc[0.9, "speedup"])
    for loss in (0.0, 0.1, 0.3):
        assert table.loc[loss, "speedup"] == pytest.approx(BASELINE_MS / COSTS[loss], rel=0.02)
        assert table.loc[loss, "mean_ms"] == pytest.approx(COSTS[loss], rel=0.02)
    assert table["front"].sum() == 3 and not table.loc[0.9, "front"]
    assert "fastest found with FLIP ≤ 0.2 is loss=0.3" in repr(results)
    assert results.summary().loc["best", "trials"] == 7


def test_the_code_makes_the_winner(found):
    exec(found[0].code, names := {"Dim": Dim})
    assert names["techniques"] == [by_loss(0.3)]


def test_a_clear_loser_is_dropped_early(trials):
    over = {"ms": [2.0, 20.0, 30.0, 40.0, 50.0]}
    table = tune(Dim, over, trials=12).candidates
    after_the_best = table.loc[table["status"].eq("best").idxmax() :].iloc[1:]
    assert len(after_the_best) and (after_the_best["status"] == "dropped").all()
    assert [trials[Dim(ms=ms)] for ms in after_the_best["ms"]] == [3] * len(after_the_best)


def test_the_winners_figures_are_from_fresh_trials(monkeypatch):
    """It is lucky for as long as the search lasts."""
    confirming, confirm = [], search.Confirm
    monkeypatch.setattr(
        confirm, "__init__", lambda *given, init=confirm.__init__: confirming.append(init(*given))
    )
    script_times(monkeypatch, lambda dim: 8.0 if confirming else dim.ms)
    results = tune(Dim, {"ms": [2.0, 4.0]})
    best = results.candidates.set_index("status").loc["best"]
    assert results.best == {"ms": 2.0} and best["speedup"] == pytest.approx(1.25, rel=0.01)
    assert best["low"] == results.summary().loc["best", "low"]


def test_a_play_off_decides_between_those_that_seemed_alike(monkeypatch):
    counts = script_times(
        monkeypatch, lambda dim: dim.ms if counts[dim] > 6 else 5 - dim.ms / 99, 0.03
    )
    results = tune(Dim, {"ms": [2.0, 4.0, 6.0]})
    assert results.best == {"ms": 2.0}
    assert results.candidates["mean_ms"].tolist() == pytest.approx(
        results.candidates["ms"], rel=0.2
    )


def test_errors_are_those_of_compare(trials, monkeypatch):
    monkeypatch.setattr(
        players, "_MAX_RECORDED_BYTES", 3 * 4 * SIZE[0] * SIZE[1]
    )  # Half of the frames.
    scene = boxes(animate=lambda time: setattr(scene.root.children[1].local, "y", time))
    blinking = "vec4f(c.rgb * (1.0 - params.loss * fract(read_time() * 30.0)), c.a)"
    options = {"size": SIZE, "times": [0, 0.5, 1], "reference": gx.Arm(size=(48, 32)), "trials": 1}
    arms = {str(loss): [Dim(loss, body=blinking)] for loss in (0.4, 0.8)}
    expected = gx.compare(scene, {"baseline": [], **arms}, **options).summary()
    with pytest.warns(UserWarning, match="No candidate meets .* nearest is loss=0.4: .*flicker"):
        results = tune(
            lambda loss: arms[str(loss)], {"loss": [0.4, 0.8]}, scene, max_flicker=1e-4, **options
        )
    assert results.best is None and results.code is None and "nearest" in results.images
    columns = ["flip", "flicker", "max_error"]
    got = results.candidates.sort_values("loss")[columns]
    np.testing.assert_allclose(got, expected[columns].iloc[1:], rtol=1e-6)
    assert (got["flicker"] > 1e-4).all()


def test_a_brief_fault_nan_and_memory_each_rule_a_candidate_out(trials):
    wgsl = """@group(0) @binding(0) var<storage, read_write> big: array<u32>;
    @compute @workgroup_size(1) fn main() { big[0] = 1u; }"""
    big = gx.Buffer("big", dtype="u4", count=1 << 18, keep=True)
    hoard = gx.Compute("hoard", wgsl, bind={"big": big}, groups=1)
    brief = "select(c, vec4f(1, 0, 1, 1), abs(read_time() - 0.1) < 0.02)"
    nan = "c + bitcast<f32>(select(0u, 0x7fc00000u, params.ms > 0 && all(p.uv < vec2f(0.07))))"
    kinds = {
        "fine": [Dim(ms=9)],
        "brief": [Dim(ms=1, body=brief)],
        "nan": [Dim(ms=1, body=nan)],
        "memory": [hoard, Dim(ms=1)],
    }
    scene = boxes(animate=lambda time: None)
    scene.duration = 0.2
    held = gx.Renderer(scene, kinds["fine"], size=SIZE).draw()["gpu_bytes"]
    options = {"max_flip": 0.02, "max_gpu_bytes": held + 500_000, "trials": 3}
    results = tune(lambda kind: kinds[kind], {"kind": list(kinds)}, scene, **options)
    reasons = results.candidates.set_index("kind")["reason"]
    assert results.best == {"kind": "fine"}
    assert "FLIP" in reasons["brief"] and "NaN" in reasons["nan"] and "memory" in reasons["memory"]


def test_kernels_with_wrong_outputs_are_ruled_out():
    over = {"width": [100_000, 64, 48], "each": [1, 4]}
    results = gx.tune(numbers(), summing, over=over, trials=3, budget=3600)
    table = results.candidates.set_index(["width", "each"])
    assert results.best["width"] == 64 and results.outputs["best"]["total"] == 255 * 128
    assert set(table.loc[100_000, "status"]) == {"failed"}
    assert set(table.loc[48, "status"]) == {"rejected"}
    assert table.loc[(48, 1), "max_error"] == sum(range(240, 256))
    assert "has width=48, each=1" not in repr(results) and "flip" not in table
    assert results.code.endswith(f"[summing(width=64, each={results.best['each']})]\n")
    assert results.plot("front").axes[0].get_xlabel().startswith("Candidate")


def test_kernels_can_have_a_tolerance_and_a_baseline_in_numpy():
    truth = gx.Arm(draw=lambda time: None, outputs=lambda: {"total": np.uint32([255 * 128])})
    options = {"over": {"width": [48]}, "baseline": truth, "trials": 1}
    assert gx.tune(numbers(), summing, max_error=4000, **options).best == {"width": 48}
    with pytest.warns(UserWarning, match="max error 3,960 is over 3,900"):
        assert gx.tune(numbers(), summing, max_error=3900, **options).best is None


def test_with_no_candidate_that_builds_it_says_why(trials):
    with pytest.warns(UserWarning, match="No candidate could be measured.*rate must be one of"):
        results = tune(gx.ShadingRate, {"rate": ["9x9"]})
    assert results.best is None and statuses(results, "rate") == {"9x9": "failed"}
    assert results.plot("front") and "could be measured" in results._repr_html_()


def test_the_budget_ends_the_search(trials, monkeypatch):
    """By a clock that moves a second for each trial."""
    monkeypatch.setattr(search, "monotonic", lambda: float(trials.total()))
    results = tune(Dim, {"ms": (1.0, 9.0)}, budget=20)
    assert 2 <= len(results.candidates) <= 6 and "when the time was up" in repr(results)
    assert 1 <= results.best["ms"] <= 9


def interrupting(made, at, error=KeyboardInterrupt):
    def make(loss):
        made.append(loss)
        if len(made) in at:
            raise error
        return by_loss(loss)

    return make


@pytest.mark.parametrize("twice", [False, True])
def test_an_interrupt_gives_the_best_so_far(trials, twice):
    made = []
    with pytest.warns(UserWarning, match="Interrupted; the 3 finished candidates"):
        results = tune(interrupting(made, (4, 5) if twice else (4,)))
    assert results.best == {"loss": min(set(made[:3]) - {0.9}, key=COSTS.get)}
    assert ("not measured again" in " ".join(repr(results).split())) == twice
    assert ("best" in results.summary().index) != twice
    with pytest.raises(KeyboardInterrupt):
        tune(interrupting([], (1,)))


def test_a_checkpoint_spares_what_is_current_and_no_more(trials, tmp_path):
    path = tmp_path / "search.gpuexp"
    with pytest.raises(SystemExit) as caught:
        tune(interrupting([], (3,), SystemExit), checkpoint=path)
    first = gx.Results.load(path).candidates
    assert len(first) == len(caught.value.results.candidates) == 2

    with warnings.catch_warnings(action="error"):
        whole = tune(checkpoint=path)
        assert whole.best == {"loss": 0.3} and len(whole.candidates) == 4
        assert whole.candidates["seconds"][:2].tolist() == first["seconds"].tolist()
        trials.clear()
        assert tune(checkpoint=path, max_flip=1).best == {"loss": 0.9}
        assert set(trials) == {by_loss(0.9)}
        assert tune(over={"loss": [0.0, 0.1]}, checkpoint=path).best == {"loss": 0.1}
        assert len(gx.Results.load(path).meta["tuning"]["set_aside"]) == 2

    with pytest.warns(UserWarning, match="1 of .* out of date: their frames have changed"):
        edited = tune(lambda loss: by_loss(loss) if loss else Dim(ms=1), checkpoint=path)
    assert edited.best == {"loss": 0.0}
    with pytest.warns(UserWarning, match="4 of .* out of date: the scene has changed"):
        tune(scene=boxes(1), checkpoint=path, trials=1)
    with pytest.warns(UserWarning, match="4 of .* out of date: trials went from 1 to 2"):
        tune(scene=boxes(1), checkpoint=path, trials=2)

    saved = path.read_bytes()
    with pytest.raises(gx.Error, match="a search that differs in size"):
        tune(checkpoint=path, size=(8, 8))
    with pytest.raises(gx.Error, match="no sweep's checkpoint"):
        gx.sweep(boxes, {"a": []}, over={"count": [1]}, checkpoint=path)
    assert path.read_bytes() == saved


def test_it_passes_on_the_options_of_compare(trials):
    options = {"in_flight": 2, "baseline": gx.Bundles(), "trials": 3, "pixel_ratio": 2}
    with ThreadPoolExecutor(2) as threads:
        results = tune(over={"loss": [0.0, 0.9]}, executor=threads, **options)
    assert results.best == {"loss": 0.0} and results.meta["tuning"]["metric"] == "period_ms"
    assert results.meta["arms"]["baseline"]["techniques"][0]["name"] == "Bundles"
    assert results.meta["pixel_ratio"] == 2 and results.frames["period_ms"].notna().all()


def test_a_file_and_its_exports_hold_the_search(found, tmp_path):
    results = found[0]
    results.save(tmp_path / "found")
    loaded = gx.Results.load(tmp_path / "found")
    pd.testing.assert_frame_equal(loaded.candidates, results.candidates)
    assert (loaded.best, loaded.code, repr(loaded)) == (results.best, results.code, repr(results))
    loaded.export(tmp_path / "all.csv", "candidates")
    table = pd.read_csv(tmp_path / "all.csv")
    assert table["status"].tolist() == results.candidates["status"].tolist()
    axes = loaded.plot("front").axes[0]
    star = next(line for line in axes.lines if line.get_marker() == "*")
    best = table.set_index("status").loc["best"]
    np.testing.assert_allclose(star.get_xydata(), [[best["flip"], best["mean_ms"]]])


@pytest.mark.parametrize(
    "damage",
    [{"candidates": [{}]}, {"nearest": 99}, {"best": None}, {"bounds": {"flip": "x"}}, {"code": 3}],
    ids=str,
)
def test_a_damaged_search_is_refused(found, tmp_path, damage):
    found[0].save(tmp_path / "good", image_width=0)
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        meta = json.loads(good.read("meta.json"))
        meta["runs"][0]["tuning"] |= damage
        for name in good.namelist():
            bad.writestr(name, json.dumps(meta) if name == "meta.json" else good.read(name))
    with pytest.raises(gx.Error, match="damaged"):
        gx.Results.load(tmp_path / "bad")


def test_awkward_names_and_values_stay_as_they_are(trials, tmp_path):
    mask = np.eye(2)
    over = {"status": ["=<b>$x$"], "pair": [(1, "a")], "no name": [None], "mask": [mask]}
    results = tune(lambda **values: Dim(), over, trials=1)
    assert results.best["mask"] is mask and "<b>$" not in results._repr_html_()
    assert "=&lt;b&gt;$x$" in results._repr_html_()
    results.save(tmp_path / "saved")
    best = gx.Results.load(tmp_path / "saved").best
    assert best.pop("mask").startswith("float64 array")
    assert best == {"status": "=<b>$x$", "pair": (1, "a"), "no name": None}
    results.export(tmp_path / "all.csv", "candidates")
    axes = Figure().add_subplot()
    assert results.plot("front", ax=axes) is axes.figure
    label = next(text for text in axes.texts if "status==<b>$x$" in text.get_text())
    assert not label.get_parse_math()
    assert pd.read_csv(tmp_path / "all.csv")["value_status"][0] == "'=<b>$x$"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": {"lose": [1]}}, "over does not fit make: .*It takes loss"),
        ({"over": {"loss": (0.5, 0.1)}}, r"must be \(low, high\).*give a list"),
        ({"over": {"loss": (0, float("inf"))}}, "finite"),
        ({"over": {"loss": range(0)}}, "list of choices"),
        ({"over": {"loss": [1, 1]}}, "cannot be told apart"),
        ({"make": gx.Batching()}, "make must be a function"),
        ({"scene": "city"}, "scene must be"),
        ({"scene": lambda objects: None}, "scene's function"),
        ({"max_flip": 2}, "max_flip must be"),
        ({"max_gpu_bytes": "1 GB"}, "max_gpu_bytes must be"),
        ({"budget": -1}, "budget must be"),
        ({"metric": "nowhere"}, "metric must be one of"),
        ({"baseline": gx.Batching}, "baseline holds a class"),
        ({"baseline": gx.Arm(draw=print)}, "give it image="),
        ({"scene": numbers(), "max_flicker": 0.1}, "they take no max_flicker"),
        ({"executor": 4}, "executor must be"),
        ({"timeout": 5}, "needs executor="),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(gx.Error, match=message):
        tune(**options)


@pytest.mark.filterwarnings("ignore:.*times drifted")
def test_a_candidate_whose_pass_takes_no_time_wins(tmp_path):
    def make(runs):
        wgsl = """
        @group(0) @binding(0) var<storage, read_write> count: u32;
        @compute @workgroup_size(1) fn main() { count += 1u; }"""
        bind = {"count": gx.Buffer("count", dtype="u4", count=1, keep=True)}
        return gx.Compute("count", wgsl, bind=bind, groups=1, when=lambda now: runs)

    options = {"baseline": make(True), "metric": "count", "max_flip": None, "trials": 3}
    tune(make, {"runs": [True, False]}, **options).save(tmp_path / "search.gpuexp")
    results = gx.Results.load(tmp_path / "search.gpuexp")
    row = results.candidates.set_index("runs").loc[False]
    assert results.best == {"runs": False} and "failed" not in statuses(results, "runs").values()
    assert row[["mean_ms", "speedup", "trials"]].tolist() == [0, np.inf, 3]
    assert "is 0 ms, as that work is skipped" in " ".join(repr(results).split())
    assert results.plot("front").axes[0].get_ylim()[0] == 0
