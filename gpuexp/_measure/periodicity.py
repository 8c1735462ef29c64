"""Finds the period of a cost that recurs, in the times of consecutive frames.

It looks at the steps from each frame's time to the next. Every cycle has a rise and a fall,
whatever its shape, and steps are free of the slow changes that an animation or the machine makes.
A stall is a step too, but it does not come back at the same phase.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._data.statistics import Floats

LONGEST_PERIOD = 64
_LONGEST_CYCLE = 256  # Of several periods together.
_CHANCE = 1e-4  # That noise gives a period, in one look at one metric.
_LEAST_STEP = math.log(1.03)
# A step stands out if it is so many times the median step, but within these bounds.
_STANDS_OUT = 5.0
_STANDS_OUT_BOUNDS = (math.log(1.25), math.log(2))
# It must also be rare, or have recurred better than stalls do. Or a busy machine is never done.
_RARE = 0.03
_PROMISING = 0.1


@dataclass(frozen=True)
class Periodicity:
    period: int  # Of all that surely recurs; 1 if nothing does.
    is_open: bool  # A step stands out, and has yet to be told from a stall.


@dataclass(frozen=True)
class _Step:
    period: int
    size: float  # What nearly every cycle shows at one phase, as a logarithm.
    chance: float  # That any phase of any period would show as much, were the steps shuffled.
    share: float  # Of the steps at other phases, that are as large.


def periodicity_of(times: Floats) -> Periodicity:
    """`times` must be positive. Each period that is found is taken out, to show the next."""
    logs, period = np.log(times), 1
    while True:
        steps = np.diff(logs)
        found = [each for each in _recurring_steps(steps) if period % each.period]
        sure = next((each for each in found if each.chance < _CHANCE), None)
        if sure is None:
            break
        joint = common_cycle(period, sure.period)
        if joint == period:
            return Periodicity(period, False)
        period = joint
        logs = np.log(times) - np.resize(by_phase(np.log(times), period), len(times))
    typical = float(np.median(np.abs(steps))) if len(steps) else 0.0
    bar = np.clip(_STANDS_OUT * typical, *_STANDS_OUT_BOUNDS)
    likely = [each for each in found if each.share <= _RARE or each.chance < _PROMISING]
    return Periodicity(period, any(each.size > bar for each in likely))


def common_cycle(first: int, second: int) -> int:
    """Frames that hold whole cycles of both periods, or of the longer if those are too many."""
    both = math.lcm(first, second)
    return both if both <= _LONGEST_CYCLE else max(first, second)


def by_phase(values: Floats, period: int) -> Floats:
    """The median at each phase; of an even number the lower, as stalls only add."""
    phases = (np.sort(values[phase::period]) for phase in range(period))
    return np.array([each[(len(each) - 1) // 2] for each in phases])


def _recurring_steps(steps: Floats) -> list[_Step]:
    """For each period, from the shortest, the largest rise and the largest fall that recur."""
    found = []
    for period in range(2, min(len(steps), LONGEST_PERIOD) + 1):
        cycles = len(steps) // period
        showing = cycles - cycles // 4  # A stall can hide a step in the other cycles.
        table = np.sort(steps[: cycles * period].reshape(cycles, period), axis=0)
        for ranked in (table, -table[::-1]):
            phase = int(ranked[-showing].argmax())
            if (size := float(ranked[-showing, phase])) < _LEAST_STEP:
                continue
            elsewhere = int((ranked >= size).sum() - (ranked[:, phase] >= size).sum())
            others = cycles * (period - 1)
            ways = 2 * period * LONGEST_PERIOD * math.comb(cycles, showing)
            chance = ways * ((elsewhere + 1) / (others + 1)) ** showing
            found.append(_Step(period, size, chance, elsewhere / others))
    return found
