"""The sentence that results open with, on made-up runs whose truth is known."""

import base64
import io
import re
import warnings
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import gpuexp as gx
from tests.fixtures.synthetic import make_results, make_run, make_run_of_parts, make_sweep

REST = {"sync": 1, "uploads": 1, "calls": 1, "waiting": 1}


def answer(results):
    said = " ".join(repr(results).partition("\n\n")[0].split())
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.1f}", said).replace("\xd7", "x")


@pytest.mark.parametrize(
    ("costs", "options", "expected"),
    [
        ({"b": 5}, {}, "“b” makes the frame 2.0x as fast (2.0 to 2.0), with the same picture."),
        ({"b": 5}, {"blocks": {"b": 4}}, "(2.0 to 2.0), but the picture changes (FLIP 0."),
        ({"b": 5, "c": 2.5}, {}, "Both arms pay, and “c” makes the frame 4.0x as fast"),
        ({"b": 5, "c": 12}, {}, "One of 2 arms is surely faster: “b” makes the frame 2.0x"),
        ({"b": 12}, {}, "“b” makes the frame slower, taking 20% longer."),
        ({"b": 10}, {}, "“b” leaves the frame as fast as before, to within 1%."),
        ({"b": 10, "c": 12}, {}, "No arm makes the frame faster."),
        ({"b": 9.5}, {"noise": 0.3}, "The trials cannot tell whether “b” makes the frame faster"),
        ({"b": 9.5, "c": 20}, {"noise": 0.3}, "No arm surely makes the frame faster (at most 1."),
        ({"b": 1}, {"trials": 1}, "There are too few trials to tell whether “b” makes the frame"),
    ],
)
def test_a_comparison_claims_what_its_intervals_support(costs, options, expected):
    assert expected in answer(make_results({"a": 10} | costs, **{"noise": 0.001} | options))


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ((12, 10, 8, 5), "“b” pays from 16 lamps on, making the frame up to 2.0x as fast, with"),
        ((5, 8, 12, 12), "“b” pays up to 4 lamps,"),
        ((5, 5, 5, 5), "“b” pays at every point from 1 to 64 lamps,"),
        ((12, 5, 12, 5), "“b” pays at 2 of 4 points,"),
        ((12, 12, 12, 5), "“b” pays at 64 lamps, and surely at no other point"),
        ((11, 11, 12, 12), "“b” makes the frame slower at every point, taking 10% to 20% longer."),
    ],
)
def test_a_sweep_says_where_an_arm_pays(costs, expected):
    runs = [
        make_run({"a": 10, "b": cost}, noise=0, trials=4, size=(8, 8), point={"lamps": 4**at})
        for at, cost in enumerate(costs)
    ]
    assert expected in answer(gx.Results(runs[::-1]))


def test_a_sweep_also_names_an_arm_that_pays_later_but_more():
    runs = [
        make_run({"a": 10, "b": 5, "c": cost}, noise=0.001, trials=6, point={"lamps": lamps})
        for lamps, cost in ((1, 20), (64, 1))
    ]
    assert re.search(
        "“b” pays at every .*; “c” reaches 10.0x with lamps=64", answer(gx.Results(runs))
    )


def test_runs_on_two_adapters_make_no_range():
    runs = [
        make_run({"a": 10, "b": 5}, trials=4, point={"lamps": count}, adapter=adapter)
        for count, adapter in ((1, "One"), (2, "Two"))
    ]
    assert "“b” pays at every point, making" in answer(gx.Results(runs))


def test_a_faster_pass_is_not_called_a_faster_frame():
    arms = {"a": REST | {"fog": 2, "rest": 2}, "b": REST | {"fog": 1, "rest": 3}}
    results = gx.Results([make_run_of_parts(arms, noise=0.001, metric="fog")])
    assert answer(results) == (
        "“b” leaves the frame as fast as before, to within 1%, though it makes the fog pass 2.0x "
        "as fast (2.0 to 2.0)."
    )
    assert re.findall(r'class="badge"[^>]*>(\w+)', results._repr_html_()) == ["same"]
    assert not any("faster" in text.get_text() for text in results.plot().axes[0].texts)


@pytest.mark.parametrize("cached", [0, lambda time: 2 * (time == 0)], ids=["always", "but once"])
def test_a_pass_that_is_cached_is_faster_with_no_infinite_ratio(cached):
    arms = {"a": REST | {"shadows": 2}, "b": REST | {"shadows": cached}}
    run = make_run_of_parts(arms, duration=10, metric="shadows")
    results = gx.Results([run])
    assert results.summary("shadows").loc["b", "verdict"] == "faster"
    for text in (repr(results), results._repr_html_()):
        assert not re.search(r"\b(inf|nan|inconclusive|too few)\b", text, re.IGNORECASE)
    turned = make_run_of_parts(dict(reversed(arms.items())), duration=10)
    assert gx.Results([turned]).summary("shadows").loc["a", "verdict"] == "slower"
    brief = make_run_of_parts(arms, duration=10, trials=2)
    assert gx.Results([brief]).summary("shadows").loc["b", "verdict"] == "inconclusive"


def test_the_answer_comes_first_then_the_chart_and_then_the_table():
    page = make_results({"a": 10, "b": 5}, noise=0)._repr_html_()
    assert page.index("makes the frame 2.00") < page.index('class="bars"') < page.index("median ms")
    assert re.findall(r"height:18px;width:([\d.]+)%", page) == ["100.0", "50.0"]
    page = make_sweep()._repr_html_()
    assert page.index("pays from 1,000 objects on") < page.index("<img") < page.index("median ms")
    Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', page)[1])))


def test_charts_draw_names_in_any_script():
    names = ["阴影 影のキャッシュ 그림자", "ظلال", "צללים", "छाया", "เงา", "🚀🐢"]
    run = make_run(dict.fromkeys(names, 1), trials=3, size=(8, 8))
    run = replace(run, passes=run.passes.replace("shadows", "நிழல்"))
    for kind in ("speedup", "passes"):
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # matplotlib warns of each glyph that it lacks
            gx.Results([run]).plot(kind).savefig(file := io.BytesIO(), dpi=40)
        assert np.asarray(Image.open(file)).std() > 0
