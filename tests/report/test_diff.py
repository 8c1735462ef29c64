import pytest

import gpuexp as gx
from tests.fixtures.synthetic import make_results, make_sweep


def test_a_row_for_each_arm_and_subject():
    old = make_results({"a": 2, "b": 1})
    new = make_results({"a": 2, "b": 2, "c": 1}, blocks={"b": 4}, driver="2.0")
    table = new.diff(old)
    rows = table.set_index(["arm", "subject"])
    assert set(table["arm"]) == {"a", "b"} and set(rows.loc["a", "verdict"]) == {"same"}
    time, draws = rows.loc["b", "time"], rows.loc["b", "draws"]
    assert (time["verdict"], time["detail"]) == ("slower", "wall_ms")
    assert [time["old"], time["new"], time["speedup"]] == pytest.approx([1, 2, 0.5], rel=0.02)
    assert (draws["verdict"], draws["old"], draws["new"]) == ("changed", 100, 200)
    assert rows.loc[("b", "pictures"), "verdict"] == "changed"
    remarks = {"driver went from 1.0 to 2.0.", "Only the new results have c."}
    assert remarks <= set(table.attrs["remarks"])


def test_a_sweep_is_matched_by_point():
    table = make_sweep((100, 1000), trials=3).diff(make_sweep((1000, 10), trials=3))
    assert set(table["objects"]) == {1000} and table["speedup"].dropna().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"earlier": "old.gpuexp"}, "Results.load"),
        ({"margin": 10}, "margin"),
        ({"metric": "nothing"}, "metric"),
        ({"picture_tolerance": -1}, "picture_tolerance"),
    ],
)
def test_bad_arguments(options, message):
    results = make_results({"a": 1}, trials=2)
    with pytest.raises(gx.Error, match=message):
        results.diff(**{"earlier": results} | options)
