"""Runs of several adapters, side by side."""

import pytest

import gpuexp as gx
from tests.fixtures.synthetic import make_run

GAINS = {("Alpha", "1.0"): 2.0, ("Alpha", "2.0"): 1.5, ("Beta", "1.0"): 0.8}


def team():
    return gx.Results(
        [
            make_run(
                {"baseline": 10 * count, "batched": 10 * count / gain**count},
                adapter=name,
                driver=driver,
                point={"count": count},
            )
            for count in (1, 2)
            for (name, driver), gain in GAINS.items()
        ]
    )


def test_each_adapter_and_driver_has_its_own_marker_at_its_own_speed_up():
    axes = team().plot("adapters").axes[0]
    markers = [line for line in axes.lines if len(line.get_xdata()) == 1]
    expected = [gain**count for count in (1, 2) for gain in GAINS.values()]
    assert [line.get_xdata()[0] for line in markers] == pytest.approx(expected, rel=0.02)
    assert len({line.get_color() for line in markers}) == 3
    rows = [label.get_text() for label in axes.get_yticklabels()]
    assert rows == ["batched (count=1)", "batched (count=2)"]
    names = [text.get_text() for text in axes.get_legend().get_texts()]
    assert [name.endswith(".0") for name in names] == [True, True, False]


def test_other_results_have_no_search(tmp_path):
    results = team()
    assert results.best is None and results.code is None and results.candidates.empty
    with pytest.raises(gx.Error, match=r"for results of gx\.tune"):
        results.plot("front")
    with pytest.raises(gx.Error, match=r"only the results of gx\.tune"):
        results.export(tmp_path / "all.csv", "candidates")
