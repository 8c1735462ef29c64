"""compare and sweep on gx.Arrays: outputs, bytes, repeats, files."""

import dataclasses
import io
import itertools
import json
import math
import zipfile

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._cli import main
from gpuexp._data import storage
from gpuexp._data.array_error import difference
from gpuexp._engine.drivers.kernels import KernelRenderer, repeats_for
from gpuexp._engine.gpu.commands import Stamp
from gpuexp._engine.gpu.device import gpu
from gpuexp._engine.gpu.eviction import Evictor
from gpuexp._engine.gpu.memory import Copy
from gpuexp._engine.gpu.passes import ComputePass
from gpuexp._engine.gpu.timer import times_of
from gpuexp._measure import output_check
from gpuexp._report import presentation
from tests.engine.graph.kit import Edit, kernel, two_boxes

pytestmark = pytest.mark.filterwarnings("ignore:.*times drifted")

X = np.arange(64, dtype="u4")
QUICK = {"trials": 1, "progress": False}
BOTH = "<storage> x: array<u32>; <storage, read_write> y: array<u32>"


def data(n=64):
    return gx.Arrays(x=X[:n], y=np.ones(n, "u4"))


def run(body="y[id.x] += x[id.x];", declarations=BOTH, threads=64, **options):
    return [gx.Compute("work", kernel(declarations, body), threads=threads, **options)]


def words(results):
    return " ".join(repr(results).split())


@pytest.fixture(scope="module")
def results():
    arms = {"add": run(), "same": run(), "short": run(threads=60), "idle": []}
    return gx.compare(data(), arms, trials=3, progress=False)


def test_outputs_are_of_one_run_on_fresh_inputs(results):
    assert list(results.outputs["add"]) == ["y"]
    assert results.outputs["same"]["y"].tolist() == (X + 1).tolist()
    assert results.outputs["idle"]["y"].tolist() == [1] * 64
    assert results.summary()["max_error"].tolist() == [0, 0, 63, 63]
    text = words(results)
    assert "differ from those of add: y in 4 of 64 values, by up to 63." in text
    assert text.count("outputs are identical") == text.count("It never writes y.") == 1


def test_results_are_about_gpu_time_and_not_about_pictures(results, tmp_path):
    summary, medians = results.summary(), results.frames.groupby("arm")["gpu_ms"].median()
    assert summary["median_ms"]["add"] == pytest.approx(medians["add"])
    assert summary["gb_per_s"]["add"] == pytest.approx(3 * 256 / medians["add"] / 1e6)
    assert (
        summary["copy_gb_per_s"] == results.meta["kernels"]["copy"]["comparable"]["gb_per_s"]
    ).all()
    assert "flip" not in summary and not results.images
    assert "GPU time ·" in words(results) and "fits in cache" in words(results)
    results.export(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "The bandwidth chart" in page
    prose = "".join(line for line in page.splitlines() if "base64" not in line) + words(results)
    assert not [word for word in ("FLIP", "picture", "pixel", "0x0") if word in prose]
    for kind in ("images", "tradeoff", "animation", "waterfall"):
        with pytest.raises(gx.Error, match="is for scenes; kernels have speedup"):
            results.plot(kind)


@pytest.mark.parametrize(
    ("body", "read", "written"),
    [
        ("y[id.x] = x[id.x];", 1, 1),
        ("y[id.x] <<= x[id.x];", 2, 1),
        ("y[y[0]] = arrayLength(&x);", 1, 1),
        ("if x[0] == 1u { y[1] = 3u & x[1]; }", 1, 1),
        ("if y[0] <= 1u { let x = 1u; y[1] = x; }", 1, 1),
        ("let p = &y[0]; *p = 1u;", 1, 1),
    ],
)
def test_bytes_follow_what_the_code_does(body, read, written):
    declarations = BOTH.replace("<storage>", "<storage, read_write>")
    with KernelRenderer(data(), run(body, declarations), cold=False) as renderer:
        assert renderer.frame
        traffic = renderer.traffic()
    assert (traffic.read_bytes, traffic.written_bytes) == (256 * read, 256 * written)
    assert traffic.written == {"y"}


@pytest.mark.parametrize("cold", [False, True])
def test_each_repeat_is_restored_ahead_of_its_stamps(cold, monkeypatch):
    arrays = gx.Arrays(
        y=np.ones(1, "u4"),
        runs=gx.Buffer("runs", dtype="u4", count=1, keep=True),
        t=gx.Texture("t", size=(1, 1), format="r32uint"),
    )
    count = run(
        "y += 1u; runs += 1u;", "<storage, read_write> y: u32; <storage, read_write> runs: u32", 1
    )
    store = kernel("t: texture_storage_2d<r32uint, write>", "textureStore(t, id.xy, vec4u(7u));")
    events = []

    def log(kind, label):
        original = kind.encode
        monkeypatch.setattr(kind, "encode", lambda *a: (events.append(label), original(*a)))

    with KernelRenderer(arrays, [*count, gx.Compute("store", store)], cold=cold) as renderer:
        once = renderer.draw()
        for kind, label in ((Copy, "r"), (Evictor, "e"), (ComputePass, "k")):
            log(kind, label)
        renderer.repeats = 5
        row = renderer.draw()
        assert (renderer.read("y"), renderer.read("runs")) == (2, 7)
        assert all(each["gpu_ms"] > 0 for each in renderer.passes)
    assert "".join(events) == ("rrekk" if cold else "rrkk") * 6
    assert (row["repeats"], row["binds"], row["calls"]) == (5, once["binds"], once["calls"])


@pytest.mark.parametrize(
    ("body", "order"),
    [
        ("bins[id.x] += 1u; y[id.x] = bins[id.x];", "rsrk"),
        ("bins[id.x] = 1u; y[id.x] = 1u;", "rrk"),
    ],
)
def test_clearing_scratch_memory_is_timed_if_the_kernel_needs_it(body, order, monkeypatch):
    bins = gx.Buffer("bins", dtype="u4", count=1 << 16)
    variables = "<storage, read_write> bins: array<u32>; <storage, read_write> y: array<u32>"
    arrays, events = gx.Arrays(y=np.zeros(1 << 16, "u4")), []
    with KernelRenderer(arrays, run(body, variables, bind={"bins": bins}), cold=False) as renderer:
        renderer.draw()
        for kind, label in ((Copy, "r"), (Stamp, "s"), (ComputePass, "k")):
            logged = lambda *a, f=kind.encode, x=label: (events.append(x), f(*a))  # noqa: E731
            monkeypatch.setattr(kind, "encode", logged)
        renderer.repeats = 2
        assert renderer.draw()["gpu_ms"] > 0
        assert renderer.read("y").sum() == 64
    assert "".join(events).endswith(order * 2)


def test_repeats_may_fill_several_query_sets(monkeypatch):
    monkeypatch.setattr("gpuexp._engine.gpu.timer._SET_SIZE", 32)
    with KernelRenderer(data(), run(), cold=False) as renderer:
        renderer.repeats = 20
        renderer.draw()
        ticks = renderer._executor._ticks.ravel().tolist()
    assert len(ticks) == 40 and ticks == sorted(ticks) and ticks[0] > 0


def test_a_repeat_shorter_than_a_tick_counts_in_the_mean():
    ticks = np.uint64([[10, 10], [20, 21], [30, 30], [40, 40], [0, 9]])
    times = times_of(ticks, None, 1000, 1, repeats=5)
    assert times.whole == times.durations[0] == 0.00025


def test_only_short_kernels_are_repeated_and_never_at_great_cost():
    cases = [(0.002, 0.1), (0, 0.1), (0.1, 0.2), (3, 4), (0.002, 10), (0.002, 900)]
    assert [repeats_for(*each) for each in cases] == [64, 64, 5, 1, 5, 1]


RECORD = np.dtype({"names": ["a", "b"], "formats": ["2f4", "u8"], "offsets": [16, 0]})


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (np.uint32([1, 5]), np.uint32([2, 5]), 1),
        (np.uint64([2**64 - 1]), np.uint64([2**64 - 2]), 1),
        (np.int64([-(2**63)]), np.int64([2**63 - 1]), 2**64 - 1),
        (np.uint64([2**63 + 1]), np.int64([2**63 - 1]), 2),
        (np.int8([-128]), np.uint8([255]), 383),
        (np.float32([np.nan, np.inf, -0.0]), np.float16([np.nan, np.inf, 0]), 0),
        (np.float32([np.nan, 1]), np.float32([0, 1]), math.inf),
        (np.array([((1, 2), 2**60)], RECORD), np.array([((1, 2.5), 2**60 + 3)], RECORD), 3),
    ],
)
def test_differences_are_exact(first, second, expected):
    assert difference(first, second).largest == difference(second, first).largest == expected


def test_arms_with_their_own_arrays_or_code(tmp_path):
    def own(**outputs):
        return gx.Arm(draw=lambda time: None, outputs=lambda: outputs)

    arms = {
        "add": run(),
        "fewer": gx.Arm(run(threads=8), scene=data(8)),
        "numpy": own(y=X + 1),
        "nan": own(y=np.where(X, X + 1, np.nan)),
        "huge": own(y=np.uint64(X) + np.uint64(2**63 + 2)),
        "none": own(),
        "mute": gx.Arm(draw=lambda time: None),
    }
    gx.compare(data(), arms, **QUICK).save(tmp_path / "a.gpuexp")
    results = gx.Results.load(tmp_path / "a.gpuexp")
    *errors, mute = results.summary()["max_error"]
    assert errors == [0, math.inf, 0, math.inf, 2**63 + 1, math.inf] and math.isnan(mute)
    text = words(results)
    assert "Wall time ·" in text and "includes submitting and waiting" in text
    for phrase in ("another shape", "with NaN or", "y is missing", "this arm gave none"):
        assert phrase in text


COPY = "y[id.x] = x[id.x];"


def flagged(condition, **options):
    """A copy that is made only while `condition` holds of `runs`, which outlives a run."""
    body = f"let runs = flag[id.x]; flag[id.x]++; if {condition} {{ {COPY} }}"
    flag = gx.Buffer("flag", count=64, **options or {"clear": False})
    return run(body, BOTH + "; <storage, read_write> flag: array<u32>", bind={"flag": flag})


def test_the_outputs_of_later_runs_are_checked(monkeypatch, tmp_path):
    monkeypatch.setattr(output_check, "MAX_SECONDS_AN_ARM", math.inf)
    monkeypatch.setattr(output_check, "MAX_RUNS", 9)
    arms = {
        "copy": run(COPY),
        "honest": flagged("true"),
        "once": flagged("runs == 0u"),
        "mostly": run(f"if frame.index % 8u != 4u {{ {COPY} }}"),
        "tiring": flagged("runs < 10u", keep=True),
    }
    gx.compare(data(), arms, **QUICK).save(tmp_path / "a.gpuexp")
    results = gx.Results.load(tmp_path / "a.gpuexp")
    assert results.summary()["max_error"].tolist() == [0, 0, 62, 62, 62]
    assert results.outputs["once"]["y"].tolist() == [1] * 64
    text = words(results)
    assert text.count("identical") == 1 and text.count("Not every run leaves the same y.") == 3
    for when in ("run 2", "run 5", "a timed run"):
        assert f"y in 63 of 64 values, by up to 62 after {when}." in text


def test_kept_outputs_are_compared_after_as_many_runs(monkeypatch):
    monkeypatch.setattr(output_check, "MAX_RUNS", 3)
    repeats = itertools.cycle([2, 5])

    def calibrate(renderer, time):
        renderer.repeats = next(repeats)
        return renderer.repeats

    monkeypatch.setattr(KernelRenderer, "calibrate", calibrate)
    arrays = gx.Arrays(x=X, y=gx.Buffer("y", np.zeros(64, "u4"), keep=True))
    results = gx.compare(arrays, {"add": run(), "same": run(), "copy": run(COPY)}, **QUICK)
    assert results.summary()["max_error"].tolist() == [0, 0, 2 * 63]
    assert (
        results.outputs["copy"]["y"].tolist() == results.outputs["add"]["y"].tolist() == X.tolist()
    )


def test_a_sweep_and_a_search_see_a_kernel_that_skips_its_work(monkeypatch):
    monkeypatch.setattr(output_check, "MAX_RUNS", 3)
    arms = {"copy": run(COPY), "once": flagged("runs == 0u")}
    assert gx.sweep(data, arms, over={"n": [64]}, **QUICK).summary()["max_error"].max() == 62
    found = gx.tune(
        data(),
        lambda runs: flagged(f"runs < {runs}u"),
        over={"runs": [1, 2**31]},
        baseline=arms["copy"],
        trials=3,
        progress=False,
    )
    rejected = found.candidates.query("status == 'rejected'")
    assert rejected[["runs", "max_error"]].to_numpy().tolist() == [[1, 62]]


def test_nan_and_infinity_are_reported_even_where_the_baseline_has_them():
    def results_of(values):
        arm = run(COPY, BOTH.replace("u32", "f32"), len(values))
        arrays = gx.Arrays(x=np.float32(values), y=np.zeros(len(values), "f4"))
        return gx.compare(arrays, {"a": arm, "b": arm}, **QUICK)

    results = results_of([np.nan] * 4)
    assert words(results).count("Its outputs hold NaN: y in 4 of 4 values.") == 2
    assert "identical" not in words(results) and results.summary()["max_error"].isna().all()
    results = results_of([np.nan, np.inf, -np.inf, 1])
    assert results.summary()[["max_error", "non_finite"]].to_numpy().tolist() == [[0, 3]] * 2
    for phrase in ("agree where they are numbers", "NaN: y in 1 of 4", "infinity: y in 2 of 4"):
        assert phrase in words(results)


def test_every_mip_of_a_texture_is_an_output():
    texture = gx.Texture("t", size=(4, 2), format="r32float", mips=2)
    wgsl = kernel("t: texture_storage_2d<r32float, write>", "textureStore(t, id.xy, vec4f(2));")
    arms = {"store": [gx.Compute("store", wgsl, bind={"t": texture.view(mip=1)})], "idle": []}
    results = gx.compare(gx.Arrays(t=texture), arms, **QUICK)
    assert results.outputs["store"]["t mip 1"].tolist() == [[2, 2]]
    assert results.summary()["max_error"].tolist() == [0, 2]


def test_without_timestamps_it_says_that_it_has_only_wall_time(monkeypatch):
    info = dataclasses.replace(gpu().info, timestamps=False, timestamp_note="no queries")
    monkeypatch.setitem(vars(gpu()), "info", info)
    with pytest.warns(UserWarning, match="gpu_ms could not be timed.*: no queries"):
        results = gx.compare(data(), {"add": run(), "same": run()}, **QUICK)
    assert "Wall time ·" in words(results) and "No GPU times" in words(results)
    assert results.summary()["gb_per_s"].isna().all() and results.summary()["median_ms"].min() > 0
    assert presentation.worth_showing(presentation.view(results._runs)) == []


@pytest.mark.parametrize(
    ("subject", "arm", "options", "message"),
    [
        (data, lambda: [], {"size": (8, 8)}, "take no size"),
        (data, lambda: [], {"cache": "hot"}, "warm"),
        (data, lambda: [*run(), Edit(lambda frame: frame.with_history(2))], {}, "a history"),
        (two_boxes, lambda: [], {"cache": "cold"}, "not for a scene"),
        (data, lambda: gx.Arm(scene=two_boxes()), {}, "must be gx.Arrays"),
        (two_boxes, lambda: gx.Arm(scene=data()), {}, "must be a gx.Scene"),
        (data, lambda: gx.Arm(size=(8, 8)), {}, "size=, which does not go"),
        (data, lambda: gx.Arm(draw=id, outputs=lambda: {"z": X}), {}, "the arrays are x, y"),
        (data, lambda: gx.Arm(draw=id, outputs=lambda: X), {}, "a dict of arrays"),
    ],
)
def test_mistakes(subject, arm, options, message):
    with pytest.raises(gx.Error, match=message):
        gx.compare(subject(), {"arm": arm()}, **QUICK, **options)


def test_outputs_are_saved_as_far_as_there_is_room(results, tmp_path, monkeypatch):
    path = tmp_path / "a.gpuexp"
    records = np.array([((1, 2), 3)], RECORD)
    first = results._runs[0]
    outputs = first.outputs | {"idle": {"y": records}}
    gx.Results([dataclasses.replace(first, outputs=outputs)]).save(path)
    loaded = gx.Results.load(path)
    assert repr(loaded) == repr(results)
    assert loaded.outputs["short"]["y"].tolist() == results.outputs["short"]["y"].tolist()
    assert difference(loaded.outputs["idle"]["y"], records).differing == 0
    monkeypatch.setattr(storage, "MAX_OUTPUT_BYTES", 300)
    with pytest.warns(UserWarning, match="lacks some arms' y"):
        results.save(path)
    loaded = gx.Results.load(path)
    assert [arm for arm, held in loaded.outputs.items() if held] == ["add", "same"]
    assert repr(loaded) == repr(results)


def pickled():
    np.save(file := io.BytesIO(), np.array([{}]), allow_pickle=True)
    return file.getvalue()


@pytest.mark.parametrize(
    "damage",
    [
        {"duration": "long"},
        {"duration": -1},
        {"revisits": 3},
        {"revisits": [{"trial": 99, "ms": {}}]},
        {"revisits": [{"trial": 0, "ms": {"add": {}}}]},
        {"revisits": [{"trial": 0, "ms": {a: {} for a in ("add", "same", "short", "idle")}}] * 99},
        {"kernels": {"cache": "warm", "arrays": [], "copy": None, "arms": {}}},
        {"outputs": {"add": {"y": "pickled.npy"}}},
    ],
)
def test_a_damaged_file_is_refused(results, damage, tmp_path):
    results.save(tmp_path / "a.gpuexp")
    with zipfile.ZipFile(tmp_path / "a.gpuexp") as old, zipfile.ZipFile(tmp_path / "b", "w") as new:
        meta = json.loads(old.read("meta.json"))
        meta["runs"][0] |= damage
        members = {name: old.read(name) for name in old.namelist()}
        members |= {"meta.json": json.dumps(meta), "pickled.npy": pickled()}
        for name, content in members.items():
            new.writestr(name, content)
    with pytest.raises(gx.Error, match="damaged"):
        gx.Results.load(tmp_path / "b")


def test_a_diff_sees_changed_outputs(results, tmp_path, capsys):
    later = gx.compare(data(), {"add": run(), "same": run(threads=63)}, **QUICK)
    found = later.diff(results).query("subject == 'outputs'")
    assert found["verdict"].tolist() == ["same", "changed"]
    results.save(old := tmp_path / "old.gpuexp"), later.save(new := tmp_path / "new.gpuexp")
    assert main(["diff", str(old), str(new), "--fail-on", "pictures"]) == 1
    assert "same has changed in y, by up to 63" in capsys.readouterr().out


def test_a_sweep_measures_again_only_what_has_changed(tmp_path):
    def sweep(make, **options):
        path = tmp_path / "sweep.gpuexp"
        arms = {"add": run(threads=8)}
        return gx.sweep(make, arms, over={"n": [8, 16]}, checkpoint=path, **QUICK, **options)

    first = sweep(data)
    assert first.summary()["n"].tolist() == [8, 16] and len(first.outputs["add"]["y"]) == 16
    with pytest.warns(UserWarning, match="n=16 again: the scene has changed"):
        second = sweep(lambda n: data(n) if n == 8 else gx.Arrays(x=X[1:17], y=np.ones(n, "u4")))
    same = first.summary()["median_ms"].to_numpy() == second.summary()["median_ms"].to_numpy()
    assert same[0] and second.outputs["add"]["y"][0] == 2
    with pytest.raises(gx.Error, match="differs in cache"):
        sweep(data, cache="cold")
    failed = dataclasses.replace(first._runs[0].meta, stopped="failed")
    assert first._runs[0].meta.is_whole and not failed.is_whole


def test_no_rate_is_given_for_a_kernel_that_touches_little_of_its_arrays():
    wgsl = """
    @group(0) @binding(0) var<storage, read_write> x: array<vec4u>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        x[id.x] += 1u;
    }
    """
    count = 1 << 12
    arms = {
        name: [gx.Compute("add", wgsl, threads=threads)]
        for name, threads in {"whole": count, "part": 64}.items()
    }
    results = gx.compare(gx.Arrays(x=np.zeros((count, 4), "u4")), arms, trials=1, progress=False)
    run = results._runs[0]
    copy = max(run.meta.kernels.copy.comparable.gb_per_s, run.meta.kernels.copy.large.gb_per_s)
    copy_ms = 2 * 16 * count / copy / 1e6
    run.frames["gpu_ms"] = run.frames["arm"].map({"whole": 2 * copy_ms, "part": copy_ms / 100})
    results = gx.Results([dataclasses.replace(run)])
    rates, said = results.summary()["gb_per_s"], " ".join(repr(results).split())
    assert rates["whole"] == pytest.approx(copy / 2) and np.isnan(rates["part"])
    assert said.count("moves at most") == 1 and said.count("GB/s is not known") == 1
