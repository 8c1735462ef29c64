"""When and where an arm gains or loses: the sentences, and their charts."""

from dataclasses import replace

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._data.estimates import causes
from gpuexp._report import presentation
from tests.fixtures.synthetic import make_results, make_run, make_run_of_parts

BASE = {"sync": 1, "uploads": 2, "calls": 4, "waiting": 0.5, "gbuffer": 2, "fog": 3, "fog/blur": 1}


def changed(costs, **options):
    return make_run_of_parts({"a": BASE, "b": BASE | costs}, **options)


def said(run):
    return " ".join(repr(gx.Results([run])).split())


def slow_start(time):
    return 2 + 550 * (time < 0.8)


@pytest.mark.parametrize(("waiting", "words"), [(2.0, "a loss of 1.5"), (3.5, "a larger change")])
def test_a_change_is_called_larger_only_if_it_is(waiting, words):
    text = said(changed({"fog": 1, "extra": 1.2, "waiting": waiting}, noise=0.001))
    assert "saves 2.00 ms on the GPU in fog" in text and f"; {words}" in text


def test_the_parts_are_the_true_changes_and_add_up():
    run = changed({"calls": 1, "uploads": 0.5, "fog/blur": 2, "extra": 0.4}, noise=0.03)
    _, cause = causes(run)
    assert {part.name: part.ms for part in cause.parts} == pytest.approx(
        {"uploads": -1.5, "calls from Python": -3, "fog": 1, "extra": 0.4}, abs=0.06
    )
    assert cause.rest.ms == pytest.approx(0, abs=0.1)
    bars = gx.Results([run]).plot("waterfall").axes[0].patches
    first, *steps, last = (bar.get_width() for bar in bars)
    assert first + sum(steps) == pytest.approx(last)
    assert first / last == pytest.approx(run.summary("wall_ms")["speedup"]["b"])
    assert [bar.get_x() for bar in bars[1:-1]] == pytest.approx(np.cumsum([first, *steps[:-1]]))


def test_a_gain_inside_the_submit_is_not_put_down_to_python():
    run = changed({"calls": 1})  # All but half a millisecond of them is the replay of a bundle.
    submit = run.frames["cpu_ms"] - run.frames["upload_ms"] - 0.5
    assert (
        "saves 3.00 ms in wgpu and the driver; a gain of 3.00 ms on the CPU would carry over"
        in said(replace(run, frames=run.frames.assign(submit_ms=submit)))
    )


@pytest.mark.parametrize(
    ("costs", "meta", "words"),
    [
        (
            {"calls": 1},
            {},
            "saves 3.00 ms in calls from Python; that is time in Python, which would mostly not",
        ),
        (
            {"fog": 1},
            {},
            "saves 2.00 ms on the GPU in fog; that is GPU time, which would carry over",
        ),
        ({"fog": 5}, {}, "loses 2.00 ms on the GPU in fog; that is GPU time"),
        ({"fog": 2, "uploads": 0.5}, {}, "the GPU's gain of 1.00 ms would carry over to C++"),
        (
            {"fog": 4, "calls": 1},
            {},
            "but loses 1.00 ms on the GPU in fog; time in Python would mostly not carry over "
            "to C++, which leaves the GPU's loss of 1.00 ms",
        ),
        ({"fog": 3.2, "calls": 1}, {}, "which leaves the GPU's loss of 0.200 ms"),
        ({"fog": 4, "calls": 3}, {}, "which leaves the GPU's loss of 1.00 ms"),
        ({"fog": 2, "calls": 7}, {}, "loses 3.00 ms in calls from Python, but saves 1.00 ms"),
        (
            {"fog": 1},
            {"software": True},
            "software adapter's GPU time does not say what would carry over",
        ),
        ({"waiting": 3}, {}, "is in waiting"),
    ],
)
def test_the_sentence_says_what_would_carry_over(costs, meta, words):
    assert words in said(changed(costs, noise=0, **meta))


def test_noise_is_given_no_cause():
    run = changed({}, noise=0.2)
    assert causes(run)[1].parts == () and "C++" not in said(run)
    assert presentation.worth_showing(presentation.view([run])) == []


def test_without_timestamps_no_pass_is_named():
    run = changed({"fog": 1}, noise=0, timestamps=False)
    run.frames["gpu_ms"] = run.passes["gpu_ms"] = np.nan
    assert "saves 2.00 ms in waiting for the GPU; with no timestamps" in said(run)


def test_a_file_with_no_upload_times_gives_the_counters():
    run = changed({"calls": 1}, noise=0)
    old = replace(run, frames=run.frames.drop(columns="upload_ms"))
    assert "saves 3.00 ms in calls and uploads from Python (400 to 100 calls)" in said(old)


def test_a_slow_stretch_is_named_charted_and_put_down_to_its_pass():
    run = changed({"gbuffer": slow_start}, duration=10, trials=89)
    assert "Most of its loss is from 0.0 to 0.8 s" in said(run)
    (part,) = causes(run)[1].parts
    assert (part.name, part.ms) == ("gbuffer", pytest.approx(0.08 * 550, rel=0.1))
    assert presentation.worth_showing(presentation.view([run])) == ["animation", "waterfall"]
    time, ratio = gx.Results([run]).plot("animation").axes[0].lines[0].get_data()
    assert ratio == pytest.approx(13.5 / (11.5 + slow_start(time)), rel=0.03)


def test_a_slow_stretch_of_a_faster_arm_is_named_too():
    costs = {"calls": 0.1, "uploads": 0.1, "fog": lambda time: 1 + 20 * (4 < time < 5)}
    text = said(changed(costs, duration=10, trials=89, noise=0))
    assert "makes the frame 1.7" in text and "From 4.0 to 5.0 s it is 0.53" in text


def test_two_trials_are_too_few_in_words():
    results = make_results({"a": 2, "b": 1}, trials=2, noise=0.3)
    assert results.summary().loc["b", ["low", "high"]].isna().all()
    assert (
        "too few trials to tell whether “b”" in repr(results)
        and "too few trials" in results._repr_html_()
    )
    assert any("too few trials" in text.get_text() for text in results.plot().axes[0].texts)


def test_a_close_verdict_from_one_renderer_is_qualified():
    run = make_run({"a": 1, "close": 1.03, "far": 2}, noise=0.001)
    assert "Too few renderers drew close for" in said(run)
    run.frames["renderer"] = run.frames["trial"] // 3
    assert "Too few renderers" not in said(run)


def test_the_timeline_says_when_its_frame_is_not_the_median():
    run = make_run({"a": 1}, trials=2)
    run.frames["wall_ms"] = [200, 210, 218, 296, 300, 310]
    (label,) = gx.Results([run]).plot("timeline").axes[0].texts
    assert " ".join(label.get_text().split()) == "218 ms trial 0; the median is 257"


def test_memory_is_shown_where_it_was_counted():
    run = make_run({"a": 2, "b": 1}, trials=3)
    assert "gpu_bytes" not in run.summary("wall_ms")
    run.frames["gpu_bytes"] = run.frames["arm"].map({"a": 5_000_000, "b": 12_500_000})
    results = gx.Results([run])
    assert list(results.summary()["gpu_bytes"]) == [5e6, 12.5e6] and " 12.5\n" in repr(results)
    bars = results.plot("counters", metric="gpu_bytes").axes[0].patches
    assert [bar.get_width() for bar in bars] == [5e6, 12.5e6]
