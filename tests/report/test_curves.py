"""A sweep's chart shows every interval that is known, and curves that can be told apart."""

from dataclasses import replace

import pytest
from matplotlib.collections import LineCollection, PathCollection

import gpuexp as gx
from tests.fixtures.synthetic import make_run

COSTS = {"baseline": 10, "arm": 5}


@pytest.mark.parametrize("kind", ["speedup", "scaling"])
def test_each_known_interval_is_drawn_and_the_other_points_are_marked(kind):
    trials = {1: 9, 2: 2, 3: 9, 4: 2}
    results = gx.Results([make_run(COSTS, trials=n, point={"x": x}) for x, n in trials.items()])
    figure = results.plot(kind)
    drawn = figure.axes[0].collections
    bars = [each for each in drawn if isinstance(each, LineCollection)][-1].get_segments()
    assert [bar[0, 0] for bar in bars] == [1, 3]
    row = results.select(x=1).summary().loc["arm"]
    assert max(bars[0][:, 1]) / min(bars[0][:, 1]) == pytest.approx(row["high"] / row["low"])
    (hollow,) = (each for each in drawn if isinstance(each, PathCollection))
    assert list(hollow.get_offsets()[:, 0]) == [2, 4]
    assert "hollow point has no interval" in " ".join(text.get_text() for text in figure.texts)


def test_no_two_curves_look_alike():
    points = [{"x": x, "other": other} for other in range(9) for x in (1, 2)]
    run = make_run(COSTS, trials=3)
    runs = [replace(run, meta=replace(run.meta, point=each)) for each in points]
    lines = gx.Results(runs).plot("speedup", x="x").axes[0].lines
    looks = {(line.get_color(), repr(line._unscaled_dash_pattern)) for line in lines}
    assert len(looks) == len(lines) == 18
