import itertools

import numpy as np
import pytest
from matplotlib.text import Text

from tests.fixtures.synthetic import make_results


@pytest.mark.parametrize(
    ("costs", "blocks"),
    [
        ({"base": 10, "one": 5, "two": 5.02}, {"one": 2, "two": 2}),
        ({"base": 10, "twin": 10} | {f"arm {n}": 0.4 + n / 100 for n in range(7)}, {"arm 6": 4}),
        (
            {"base": 10} | {f"a long name that takes two lines to say, {n}": 9 for n in range(5)},
            {f"a long name that takes two lines to say, {n}": 2 for n in range(3)},
        ),
    ],
)
def test_no_marker_or_name_covers_another(costs, blocks):
    results = make_results(costs, blocks=blocks, trials=3)
    figure = results.plot("tradeoff")
    figure.draw_without_rendering()
    (ax,) = figure.axes
    markers = [line.get_window_extent() for line in ax.lines if line.get_markersize() == 9]
    names = [Text.get_window_extent(text) for text in ax.texts if text.get_text()]
    assert len(markers) == len(names) == len(costs)
    for first, second in itertools.combinations(markers + names, 2):
        assert not first.overlaps(second)
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in names)
    # A marker that has moved leaves a dot behind.
    unmoved = [line for line in ax.lines if line.get_transform() is ax.transData]
    places = {tuple(line.get_xydata()[0]) for line in unmoved if len(line.get_xydata()) == 1}
    summary, slowest = results.summary(), max(ms for _, ms in places)
    true = zip(
        summary["flip"], slowest * summary["speedup"].min() / summary["speedup"], strict=True
    )
    assert np.array(sorted(places)) == pytest.approx(np.array(sorted(true)))
