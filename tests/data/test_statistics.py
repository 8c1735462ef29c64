"""Verdicts on seeded noise of the kind that real machines make: slow waves, drift and stalls."""

import numpy as np
import pytest
from scipy import stats

from gpuexp._data import speedup, statistics
from gpuexp._data.speedup import Timings
from tests.fixtures.synthetic import machine

MARGIN = 0.01


def interleaved(random, costs, trials, **noise):
    """Times as trials by arms, the arms taking their turns in a new order in each trial."""
    turns = random.permuted(np.tile(np.arange(len(costs)), (trials, 1)), axis=1)
    slowed = machine(random, turns.size, **noise).reshape(turns.shape)
    return np.take_along_axis(slowed, turns, axis=1) * costs


def still(times):
    """Each arm against the first, in a scene with no animation."""
    baseline, *arms = times.T[:, :, None]
    zeros = np.zeros(len(times), int)
    return [Timings(baseline, arm, zeros, zeros) for arm in arms]


def verdicts(times, margin=MARGIN):
    estimates = [speedup.speedup_of(each, times.shape[1] - 1) for each in still(times)]
    return [statistics.verdict(each.ratio, each.low, each.high, margin) for each in estimates]


def until_precise(times):
    counts = range(20, len(times), 20)
    return times[: next((n for n in counts if speedup.is_precise(still(times[:n]), MARGIN)), None)]


def found(results):
    return np.mean([bool({"faster", "slower"} & set(each)) for each in results])


def test_the_noise_fools_the_usual_test():
    random = np.random.default_rng(0)
    fooled = [
        stats.ttest_ind(*machine(random, 120).reshape(2, 60)).pvalue < 0.05 for _ in range(100)
    ]
    assert np.mean(fooled) > 0.3


@pytest.mark.parametrize("trials", [3, 6, 20, 100])
@pytest.mark.parametrize("arms", [2, 8])
def test_identical_arms_rarely_differ_even_with_no_margin(arms, trials):
    random = np.random.default_rng(arms * trials)
    runs = [verdicts(interleaved(random, np.ones(arms), trials), margin=0) for _ in range(120)]
    assert found(runs) <= 0.05


def test_stopping_on_width_finds_no_more_false_differences():
    random = np.random.default_rng(1)
    runs = [until_precise(interleaved(random, np.ones(2), 400)) for _ in range(120)]
    assert len({len(times) for times in runs}) > 5
    assert found([verdicts(times, margin=0) for times in runs]) <= 0.05
    assert np.mean([verdicts(times) == ["same"] for times in runs]) >= 0.95


@pytest.mark.parametrize(("cost", "expected"), [(1.02, "slower"), (1 / 1.02, "faster")])
def test_two_percent_is_found(cost, expected):
    random = np.random.default_rng(2)
    runs = [until_precise(interleaved(random, np.array([1, cost]), 400)) for _ in range(100)]
    assert np.mean([verdicts(times) == [expected] for times in runs]) >= 0.95


def test_intervals_hold_the_true_speedup():
    random = np.random.default_rng(3)
    runs = [interleaved(random, np.array([3, 2]), 15) for _ in range(400)]
    ends = [statistics.paired(*times.T).ratio()[1:] for times in runs]
    assert np.mean([low <= 1.5 <= high for low, high in ends]) >= 0.95


def test_stopping_never_looks_at_the_difference():
    times = interleaved(np.random.default_rng(4), np.ones(2), 300)
    assert len(until_precise(times)) == len(until_precise(times * [1, 5])) < 300


def test_an_overloaded_machine_is_inconclusive():
    random = np.random.default_rng(5)
    runs = [verdicts(interleaved(random, np.array([1, 1.02]), 10, jitter=0.4)) for _ in range(100)]
    assert runs.count(["same"]) == 0
    assert runs.count(["inconclusive"]) >= 90


@pytest.mark.parametrize("count", [3, 9, 60])
def test_the_interval_is_scipys(count):
    logs = np.random.default_rng(count).normal(0.3, 0.1, count)
    expected = stats.mstats.trimmed_mean_ci(logs, limits=(0.1, 0.1), alpha=0.02)
    if count < 10:
        expected = stats.ttest_1samp(logs, 0).confidence_interval(0.98)
    assert np.log(statistics.estimate(logs).ratio()[1:]) == pytest.approx(expected, abs=0.0005)


def test_a_still_scene_gets_that_interval():
    times = interleaved(np.random.default_rng(8), np.array([3, 2]), 45)
    found = speedup.speedup_of(*still(times))
    assert (found.ratio, found.low, found.high) == pytest.approx(
        statistics.paired(*times.T).ratio()
    )


@pytest.mark.parametrize("logs", [[0.1], [0.1, 0.1001], [-1, 0, 1]])
def test_too_few_trials_give_no_interval(logs):
    middle, low, high = statistics.estimate(np.array(logs, float)).ratio()
    assert np.isfinite(middle) and np.isnan(low) and np.isnan(high)


def test_unpaired_runs_get_welchs_interval():
    old, new = np.random.default_rng(6).lognormal(0, [[0.1], [0.3]], (2, 8))
    expected = stats.ttest_ind(np.log(old), np.log(new), equal_var=False).confidence_interval(0.98)
    assert np.log(statistics.unpaired(old, new).ratio()[1:]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("speedup", "low", "high", "expected"),
    [
        (1.5, 1.4, 1.6, "faster"),
        (0.5, 0.4, 0.6, "slower"),
        (1.0, 0.995, 1.005, "same"),
        (1.005, 1.004, 1.006, "same"),
        (1.008, 1.002, 1.014, "inconclusive"),
        (1.2, 0.9, 1.6, "inconclusive"),
        (2.0, np.nan, np.nan, "inconclusive"),
    ],
)
def test_verdict(speedup, low, high, expected):
    assert statistics.verdict(speedup, low, high, MARGIN) == expected


def test_drift_is_reported_only_when_it_is_there():
    random = np.random.default_rng(7)
    steady = [interleaved(random, np.ones(2), 30, wave=0.01) for _ in range(50)]
    assert not any(map(statistics.drift, steady))
    heating = steady[0] * np.repeat([1, 1.15, 1.3], 10)[:, None]
    assert statistics.drift(heating) == pytest.approx(0.3, abs=0.05)
