"""Speed-ups over an animation, on seeded noise: stretches, stalls, and the bias of renderers."""

import numpy as np
import pytest

from gpuexp._data.speedup import VISITS_TO_CONFIRM, Timings, ratio_series, speedup_of
from gpuexp._measure.options import Options
from gpuexp._measure.runner import Pacing
from tests.fixtures.synthetic import machine, start_times

COSTS = {
    "twins": lambda t: (1 + 0 * t, 1 + 0 * t),
    "both vary": lambda t: (1 + 20 * (t < 2) + np.sin(t) ** 2,) * 2,
    "slow start": lambda t: (1 + 0 * t, 1 + 41 * (t < 0.8)),
    "a twentieth": lambda t: (1 + 0 * t, 1 + 60 * ((t > 6.1) & (t < 6.6))),
    "slow baseline": lambda t: (1 + 41 * (t < 0.8), 1 + 0 * t),
    "ramp": lambda t: (1 + t, 1 + 0 * t),
    "odd frames": lambda t: (1 + 0 * t, 1 + 8 * (np.round(t * 60) % 2)),
    "tenth frames": lambda t: (1 + 0 * t, 1 + 20 * (np.round(t * 60) % 10 == 0)),
}


def measure(random, costs, trials, *, bias=0.0, renderers=4, times=None, revisit=True, **noise):
    starts = start_times(trials) if times is None else np.resize(times, trials)
    renderer = np.arange(trials) * renderers // trials
    biases = random.lognormal(0, bias, (renderers, 2))
    turns = machine(random, 2 * trials * VISITS_TO_CONFIRM, **noise).reshape(-1, 2)
    slowed, true = iter(random.permuted(turns, axis=1)), np.transpose(costs(starts))
    ms, visits = np.full((2, trials, VISITS_TO_CONFIRM), np.nan), np.zeros(trials, int)
    timings = Timings(*ms, starts, renderer, 10.0 if times is None else None)
    wanted = range(trials)
    while wanted:
        for trial in wanted:
            drawn_by = -1 if visits[trial] else renderer[trial]
            ms[:, trial, visits[trial]] = true[trial] * biases[drawn_by] * next(slowed)
            visits[trial] += 1
        wanted = ratio_series(timings).suspects() if revisit else []
    return speedup_of(timings)


def runs(count, name, trials, **options):
    random = np.random.default_rng(trials)
    return [measure(random, COSTS[name], trials, **options) for _ in range(count)]


def covered(found, truth):
    return np.mean([each.low <= truth <= each.high for each in found])


@pytest.mark.parametrize("bias", [0.005, 0.03])
@pytest.mark.parametrize(("trials", "renderers"), [(6, 4), (40, 4), (100, 16)])
def test_intervals_cover_the_bias_of_renderers(bias, trials, renderers):
    assert covered(runs(200, "twins", trials, bias=bias, renderers=renderers), 1) >= 0.95


def test_one_renderer_would_not():
    assert covered(runs(40, "twins", 40, bias=0.03, renderers=1), 1) < 0.5


def test_two_percent_is_found_through_that_bias():
    random = np.random.default_rng(0)
    options = {"bias": 0.01, "renderers": 24, "jitter": 0.03}
    found = [
        measure(random, lambda t: (1 + 0 * t, 1.02 + 0 * t), 400, **options) for _ in range(60)
    ]
    assert np.mean([each.high < 1 and each.ratio < 1 / 1.01 for each in found]) >= 0.95


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("twins", {"stalls": 0.2, "jitter": 0.3}),
        ("twins", {"stalls": 0.1, "wave": 0.3}),
        ("twins", {"stalls": 0.1, "revisit": False}),
        ("twins", {"stalls": 0.1, "times": [0, 3, 5]}),
        ("both vary", {"stalls": 0.1}),
    ],
)
def test_neither_stalls_nor_a_varying_scene_make_a_stretch(name, options):
    found = runs(100, name, 34, **options)
    assert covered(found, 1) >= 0.95
    assert np.mean([each.stretch is not None for each in found]) <= 0.03


@pytest.mark.parametrize(("trials", "tolerance"), [(34, 0.2), (150, 0.1)])
@pytest.mark.parametrize("name", list(COSTS)[2:])
def test_the_speedup_is_that_of_the_totals(name, trials, tolerance):
    baseline, arm = COSTS[name](np.linspace(0, 10, 60_001))
    truth = baseline.sum() / arm.sum()
    found = runs(8, name, trials)
    assert covered(found, truth) == 1
    assert [each.ratio for each in found] == pytest.approx([truth] * 8, rel=tolerance)
    assert all(each.low > 1 or each.high < 1 for each in found)


@pytest.mark.parametrize("revisit", [True, False])
def test_a_stretch_is_placed_with_or_without_revisits(revisit):
    for each in runs(10, "slow start", 60, revisit=revisit):
        assert each.stretch.span == pytest.approx((0, 0.8), abs=0.15)
        assert each.stretch.share == pytest.approx(1, abs=0.02)


def test_listed_times_count_equally_however_often_each_was_drawn():
    (found,) = runs(1, "slow start", 21, times=[0, 3, 5, 7], wave=0, stalls=0)
    assert found.ratio == pytest.approx(4 / 45, rel=0.02) and found.stretch.span == (0, 0)


@pytest.mark.parametrize(("rebuild", "rounds", "seconds"), [(0.02, 30, 3), (2.0, 4, 9)])
def test_renderers_are_as_many_as_the_budget_affords(rebuild, rounds, seconds):
    pacing = Pacing(Options(), 3, 0, rebuild)
    pacing.count_trial(clock := 0.005)
    while not pacing.is_over:
        if pacing.wants_round:
            pacing.begin_round(rebuild)
            clock += rebuild
        pacing.count_trial(0.005)
        clock += 0.005
    assert (pacing.round + 1, clock) == pytest.approx((rounds, seconds), rel=0.07)
