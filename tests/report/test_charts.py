import matplotlib.style
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import gpuexp as gx
from gpuexp._report.charts.tradeoff import pareto_front
from gpuexp._report.presentation import KINDS
from gpuexp._report.text import wording
from tests.fixtures.synthetic import AWKWARD, EMULATED, make_results, make_run, make_sweep

PANELS = [
    kind for kind in KINDS if kind not in ("images", "flicker", "bandwidth", "front", "diagnosis")
]


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_visible()]


@pytest.fixture(scope="module")
def awkward():
    costs = dict(zip(AWKWARD, [4, 3, 2, 5], strict=True))
    options = {"blocks": {"=1+1": 2}, "trials": 3, "software": True, "scene": "$a^$"}
    return gx.Results([make_run(costs, point={"$n_$": n}, **options) for n in ("$x^$", "_y")])


@pytest.mark.parametrize("kind", [*PANELS, "images"])
def test_every_chart_keeps_names_as_text_and_states_its_caveats(awkward, kind):
    results = awkward if kind == "scaling" else awkward.select(run=0)
    figure = results.plot(kind)
    figure.draw_without_rendering()  # These names raise if they are read as formulas.
    said = " ".join(texts(figure))
    for words in (*AWKWARD, "=1+1 *", f"* {EMULATED}", "Made-up GPU [software]", wording.SOFTWARE):
        assert words in said


@pytest.mark.parametrize("kind", PANELS)
def test_a_panel_draws_into_the_users_axes(awkward, kind):
    figure = Figure()
    ax = figure.add_subplot()
    assert awkward.plot(kind, ax=ax, metric="draws" if kind == "counters" else None) is figure
    figure.draw_without_rendering()
    assert figure.axes == [ax] and ax.has_data()
    assert EMULATED in " ".join(texts(figure))


def test_the_tradeoffs_legend_tells_crowded_arms_apart():
    (ax,) = make_results({"a": 2, "b": 1, "c": 1}).plot("tradeoff").axes
    legend = ax.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["a", "b", "c"]
    assert len({marker.get_marker() for marker in legend.legend_handles}) == 3


def test_a_long_note_never_hides_the_next():
    arms = {"a": {"techniques": [], "notes": ["word " * 500, EMULATED]}}
    assert EMULATED in " ".join(texts(make_results({"a": 1}, arms=arms).plot()))


def test_speedup_bars_and_whiskers_are_the_summarys():
    results = make_results({"a": 10, "b": 5, "c": 20})
    bars = [each for each in results.plot().axes[0].containers if hasattr(each, "patches")]
    summary = results.summary().iloc[1:]
    assert [1 + bar[0].get_width() for bar in bars] == pytest.approx(list(summary["speedup"]))
    whiskers = [each.get_segments()[0][:, 0] for each in bars[0][0].axes.collections]
    assert np.array(whiskers) == pytest.approx(summary[["low", "high"]].to_numpy())


def test_several_runs_are_each_named_once_on_their_baselines_row():
    runs = [make_run({"a": 2, "b": 1}, adapter=name) for name in ("Laptop", "Desktop")]
    ax = gx.Results(runs).plot().axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b", "a", "b"]
    rows = {text.get_text(): text.get_position()[1] for text in ax.texts}
    assert (rows["Laptop"], rows["Desktop"]) == (0, 2)


def test_stacked_passes_count_a_part_toward_its_pass():
    results = make_results({"a": 10}, noise=0)
    for metric, widths in ((None, [1, 2, 3]), ("volumetrics", [2.5, 0.5])):
        bars = results.plot("passes", metric=metric).axes[0].patches
        assert [bar.get_width() for bar in bars] == pytest.approx(widths)


def test_scaling_curves_are_the_times():
    ax = make_sweep(noise=0).plot("scaling").axes[0]
    assert ax.lines[0].get_xydata() == pytest.approx(np.array([[100, 1.5], [1e3, 6], [1e4, 51]]))
    assert (ax.get_xscale(), ax.get_ylabel()) == ("log", "Frame time (ms, log scale)")


def test_the_pareto_front_leaves_out_what_is_beaten():
    costs = {"full": 10, "good": 6, "beaten": 7, "rough": 3}
    summary = make_results(costs, blocks={"good": 2, "beaten": 3, "rough": 4}).summary()
    assert list(pareto_front(summary.assign(mean_ms=10 / summary["speedup"])).index) == [
        "full",
        "good",
        "rough",
    ]


def test_a_reduced_file_keeps_its_close_up_sharp(tmp_path):
    results = make_results({"a": 2, "b": 1}, blocks={"b": 2}, size=(200, 120))
    results.save(tmp_path / "small.gpuexp", image_width=50)
    small = gx.Results.load(tmp_path / "small.gpuexp")
    shown = [each.plot("images", crop="auto").axes[0].images[0] for each in (results, small)]
    assert shown[0].get_array().shape == (60, 100, 3)
    assert np.array_equal(shown[0].get_array(), shown[1].get_array())
    with pytest.raises(gx.Error, match="saved reduced"):
        small.plot("images", crop=(0, 0, 5, 5))


def test_without_timestamps_the_report_says_why(tmp_path):
    run = make_run({"a": 2, "b": 1}, trials=1, timestamps=False, timestamp_note="no such feature")
    run.frames["gpu_ms"] = run.passes["gpu_ms"] = run.passes["start_ms"] = np.nan
    results = gx.Results([run])
    for kind in ("speedup", "passes", "distribution", "tradeoff"):
        assert "No GPU times: no such feature" in texts(results.plot(kind, metric="gpu_ms"))
    assert "No GPU times: no such feature" in texts(results.plot("timeline"))


def test_the_users_style_is_neither_used_nor_changed():
    with matplotlib.style.context("dark_background"):
        before = dict(matplotlib.rcParams)
        dark = make_results({"a": 2, "b": 1}).plot()._repr_png_()
        assert dict(matplotlib.rcParams) == before
    assert dark == make_results({"a": 2, "b": 1}).plot()._repr_png_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "'speedup', 'passes'.*got 'pie'"),
        ({"kind": "scaling"}, "needs the results of gx.sweep"),
        ({"kind": "timeline", "crop": "auto"}, "takes ax, not crop"),
        ({"kind": "images", "crop": (0, 0, 999, 1)}, "width.*from 1 to 96"),
        ({"kind": "counters", "metric": "wall_ms"}, "'draws', 'binds'"),
        ({"ax": []}, "one matplotlib Axes"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(gx.Error, match=message):
        make_results({"a": 1}, trials=2).plot(**options)


@pytest.mark.parametrize(
    ("value", "text"),
    [(9.999, "10.0"), (0.012345, "0.0123"), (12345.6, "12,346"), (0, "0"), (np.nan, "n/a")],
)
def test_numbers(value, text):
    assert wording.number(value) == text
