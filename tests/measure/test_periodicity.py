"""Periods in the times of consecutive frames, on seeded noise."""

import numpy as np
import pytest

from gpuexp._measure.periodicity import periodicity_of
from tests.fixtures.synthetic import machine

NOISY = {"jitter": 0.1, "stalls": 0.1, "wave": 0.2}
SHAPES = {
    "spike": lambda phase, period: 1 + 15 * (phase == period // 2),
    "dip": lambda phase, period: 8 - 7 * (phase == 0),
    "burst": lambda phase, period: 1 + 4 * (phase < period // 2),
    "sawtooth": lambda phase, period: 1 + 5 * phase / (period - 1),
}


def looked_at(times):
    """As a survey does: the finding, and how many frames it took."""
    for count in range(67, len(times) + 1, 67):
        found = periodicity_of(times[:count])
        if not found.is_open and (found.period == 1 or count > 67):
            break
    return found, count


def noise(seed, **options):
    return machine(np.random.default_rng(seed), 536, **options)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_period_is_found_whatever_its_shape_and_phase(shape):
    periods = range(2, 65) if shape == "spike" else (2, 3, 8, 31, 60, 64)
    for period in periods:
        costs = SHAPES[shape]((np.arange(536) + 11) % period, period)
        assert looked_at(costs * noise(period, **NOISY))[0].period == period


@pytest.mark.parametrize(("short", "long", "both"), [(2, 64, 64), (3, 8, 24), (8, 60, 120)])
def test_two_periods_in_one_arm_make_one_cycle(short, long, both):
    frames = np.arange(536)
    costs = 1 + 3 * (frames % short == 0) + 20 * (frames % long == 5)
    assert looked_at(costs * noise(0))[0].period == both


def test_a_small_alternation_is_found():
    assert looked_at(np.resize([1, 1.1], 536) * noise(0))[0].period == 2


@pytest.mark.parametrize("options", [{}, NOISY, {"stalls": 0.4}])
def test_stalls_and_an_animation_make_no_period(options):
    frames = np.arange(536)
    course = 2 + np.sin(frames / 20) + 5 * (frames > 40)
    assert {looked_at(course * noise(seed, **options))[0].period for seed in range(40)} == {1}


def test_a_busy_machine_takes_few_looks():
    counts = [looked_at(noise(seed, stalls=0.4, jitter=0.3))[1] for seed in range(20)]
    assert np.median(counts) <= 201


def test_steady_frames_take_one_look_and_a_stall_one_more():
    times = noise(0, stalls=0)
    assert looked_at(times)[1] == 67
    times[30] *= 100
    assert looked_at(times)[1] == 134
