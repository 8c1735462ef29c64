"""The space of a search, and the order in which it is tried. No GPU."""

import itertools
import math

import pytest

from gpuexp._measure.tune.proposals import Proposals
from gpuexp._measure.tune.space import SearchSpace


def values(given):
    return list(SearchSpace({"x": given}).axes[0].values)


def test_ranges_are_cut_into_round_steps():
    assert values((3, 6)) == [3, 4, 5, 6] == values(range(3, 7))
    assert values((0.0, 1)) == [index / 100 for index in range(101)]
    assert values((0.0123, 0.3))[:3] == [0.0123, 0.013, 0.014] and values((0.0123, 0.3))[-1] == 0.3
    wide = values((1, 10**6))
    assert wide[0] == 1 and wide[-1] == 10**6 and 500 < wide[len(wide) // 2] < 5000
    assert all(type(each) is int for each in wide)
    assert values((True, False)) == [True, False] and values(((1, 2), (3, 4))) == [(1, 2), (3, 4)]


def test_a_baseline_is_sought_from_the_first_values_in_the_order_given():
    space = SearchSpace({"a": [9, 5, 1], "b": ["p", "q"]})
    order = [tuple(space.values(point).values()) for point in space.from_the_first(99)]
    assert order[:3] == [(9, "p"), (9, "q"), (5, "p")] and len(set(order)) == 6


def search(space, judge, seed, count):
    proposals, times = Proposals(space, seed), {}
    for _ in range(count):
        point = proposals.propose(min(filter(times.get, times), key=times.get, default=None))
        assert point not in times
        time, error = judge(**space.values(point))
        times[point] = time if error <= 1 else None
        proposals.tell(point, 1 / time if error <= 1 else None, math.log(error))
    return proposals, times


def test_every_point_comes_once():
    space = SearchSpace({"a": [1, 2, 3], "b": ["x", "y"], "c": (0, 3), "d": [None]})
    proposals, times = search(space, lambda a, b, c, d: (a + c, a / 2), 0, space.size)
    assert proposals.is_exhausted and len(times) == 24


@pytest.mark.parametrize("seed", range(5))
def test_a_fifth_of_the_points_finds_the_best_along_a_bound(seed):
    """Drawn at random, so many would do that one time in three."""

    def judge(steps, taps, scale, kind):
        time = (1 + steps**2 * taps / 45 + 0.4 * scale) * (1.2 if kind == "fine" else 1)
        return time, (1 / steps + 1 / taps**1.5 + 0.6 / scale) * (0.9 if kind == "fine" else 1)

    over = {
        "steps": range(1, 7),
        "taps": range(1, 6),
        "scale": range(1, 5),
        "kind": ["fine", "rough"],
    }
    judged = [judge(*each) for each in itertools.product(*over.values())]
    best = min(time for time, error in judged if error <= 1)
    assert sum(error <= 1 and time <= 1.05 * best for time, error in judged) <= 2
    _, times = search(SearchSpace(over), judge, seed, len(judged) // 5)
    assert min(filter(None, times.values())) <= 1.05 * best
