"""The searches of `diagnose`, on frames whose times are scripted, so the right answer is known."""

import itertools
import math
import random
import time
from collections import namedtuple
from functools import partial
from types import SimpleNamespace

import pytest

import gpuexp as gx
from gpuexp._measure.comparison import Comparison
from gpuexp._measure.diagnose import costs
from gpuexp._measure.diagnose import costs as cost_search
from gpuexp._measure.diagnose.costs import CostSearch
from gpuexp._measure.diagnose.fixes import FixSearch
from gpuexp._measure.diagnose.pacing import ConfirmingPacing
from gpuexp._measure.diagnose.shares import find_shares
from gpuexp._measure.diagnose.subject import Clock, Fix, Item, Sample, Subject
from gpuexp._measure.diagnose.textures import find_texture_reads, texture_advice
from gpuexp._measure.options import Options
from gpuexp._measure.targets.base import Target

Texture = namedtuple("Texture", "mip_level_count")


class Frames(Target):
    passes = ()

    def __init__(self, ms, noise):
        self._ms, self._noise = ms, noise

    def draw(self, time):
        return {"wall_ms": self._ms * self._noise(), "sync_ms": 0, "cpu_ms": 1, "upload_ms": 0}


class Scripted(Subject):
    """Each object takes 1 µs of the CPU and its `costs` of shading. A `wall` hides 6 ms more."""

    open = close = arms = code = None
    texture_ms = 0  # Of the shading.

    def __init__(self, costs=(), wall=None, fixes=(), ms_with=None, flip_with=lambda names: 0):
        super().__init__(SimpleNamespace(options=Options(seed=1), duration=0))
        self._costs, self._wall, self._fixes = costs, wall, fixes
        self._ms_with, self._flip_with, self._random = ms_with, flip_with, random.Random(2)
        self._total, self.frames = sum(costs), 0
        self.baseline = ms_with and self.target(())

    def _noise(self):
        return math.exp(self._random.gauss(0, 0.02))

    def draw(self, experiment, time):
        self.frames += 1
        out = experiment.left_out - {None}
        shading = self._total - sum(self._costs[at] for at in out) + 6 * (self._wall in out)
        if experiment.tiny_textures and self.texture_ms is not None:
            self.tiny.shrunk = {Texture(1): None, Texture(9): None}
            shading -= self.texture_ms
        pixels = 0 if experiment.one_pixel else 1 / 16 if experiment.fewer_pixels else 1
        drawing = 2 + pixels * (1 + shading * (not experiment.constant_shading))
        gpu = (0.5 + drawing * (not experiment.no_draws)) * self._noise()
        cpu = (0.2 + (len(self._costs) - len(out)) / 1000) * self._noise()
        row = {"wall_ms": cpu + gpu, "sync_ms": 0, "cpu_ms": cpu, "gpu_ms": gpu, "upload_bytes": 0}
        return Sample(row | {"submit_ms": 0}, (), 0, {})

    def items(self):
        return {"object": [Item("object", str(at), (at,)) for at in range(len(self._costs))]}

    def fixes(self):
        return list(self._fixes)

    def target(self, fixes):
        return Frames(self._ms_with({fix.name for fix in fixes}), self._noise)

    def flip(self, fixes, target):
        return self._flip_with({fix.name for fix in fixes})


def finished(steps):
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value


def costs_of(subject, seconds=60):
    search = CostSearch(subject, finished(find_shares(subject, 60)))
    subject.frames = 0
    finished(search.steps(Clock(seconds), Clock(60)))
    return sorted(search.costs.of_item.values(), key=lambda each: -each.ms.value)


def test_the_shares_are_those_of_the_script_and_take_few_frames():
    subject = Scripted([9.0])
    shares = finished(find_shares(subject, 60)).ms
    expected = {"cpu": 0.2, "uploads": 0, "geometry": 2, "fill": 1.5, "shading": 9}
    assert {name: each.value for name, each in shares.items()} == pytest.approx(expected, abs=0.25)
    assert subject.frames < 50


@pytest.mark.parametrize(
    ("shading", "reads", "expected"), [(9, 6, 6), (9, 0, 0), (9, None, None), (0.3, 0.3, None)]
)
def test_texture_reads_are_measured_only_in_a_large_share_of_shading(shading, reads, expected):
    subject = Scripted([shading])
    subject.texture_ms = reads
    shares = finished(find_shares(subject, 60))
    found = finished(find_texture_reads(subject, shares, 60))
    assert (found and found.ms.value) == pytest.approx(expected, abs=0.4)
    advice = texture_advice(found, shares)
    assert [each[:26] for each in advice] == ["One texture has no mipmaps"] * bool(expected)


@pytest.mark.parametrize(("wall", "submit", "cpu"), [(45, 28, 30), (30, 28, 15), (30, 1, 29)])
def test_a_submit_that_waits_for_the_gpu_is_no_work_of_the_cpu(wall, submit, cpu):
    row = {"wall_ms": wall, "sync_ms": 0, "cpu_ms": 30, "gpu_ms": 15, "submit_ms": submit}
    assert Sample(row, (), 0, {}).cpu_ms == cpu


@pytest.mark.parametrize(("culprit", "seconds"), [(0, 60), (6173, 0), (9999, 0)])
def test_one_culprit_among_10000_takes_few_frames_even_past_the_deadline(culprit, seconds):
    costs = [1e-4] * 10_000
    costs[culprit] = 8
    first = costs_of(subject := Scripted(costs), seconds)[0]
    assert (first.name, first.is_occluder) == (str(culprit), False)
    assert first.ms.value == pytest.approx(8, abs=0.5) and first.ms.low < first.ms.high
    assert subject.frames < 250


@pytest.mark.parametrize("slowdown", [1, 2])
def test_costs_from_a_frame_that_has_changed_speed_say_so(slowdown):
    subject = Scripted([8.0, 1.0])
    search = CostSearch(subject, finished(find_shares(subject, 60)))
    subject._noise = lambda: slowdown
    finished(search.steps(Clock(1), Clock(1)))
    assert [each[:22] for each in search.costs.notes] == ["The frame took 25.4 ms"] * (slowdown - 1)


def test_objects_that_are_alike_end_the_search_soon():
    found = costs_of(subject := Scripted([1e-3] * 10_000))
    assert not any(each.ms.value > 0.4 for each in found)
    assert subject.frames < 100


def test_noise_gives_few_free_objects_an_estimate():
    subject = Scripted([8.0] + [0.0] * 99)
    search = CostSearch(subject, finished(find_shares(subject, 60)))
    finished(search.steps(Clock(60), Clock(60)))
    costly = [item.name for item, ms in search.costs.estimates.items() if ms]
    assert "0" in costly and len(costly) < 5


def test_the_cpus_time_for_many_objects_counts_even_where_it_is_noisy():
    subject, savings = Scripted(), itertools.cycle([0, 8])

    def draw(experiment, time):
        cpu = 10 - (next(savings) if 0 in experiment.left_out else 0)
        row = {"wall_ms": cpu + 1, "sync_ms": 0, "cpu_ms": cpu, "gpu_ms": 1, "submit_ms": 0}
        return Sample(row, (), 0, {})

    subject.draw, skin = draw, Item("material", "skin", tuple(range(25)))
    ms = finished(cost_search.costs_of(subject, [skin], 0))[skin].ms
    assert ms.value == pytest.approx(4) and ms.low == 0


def test_trials_that_met_other_work_make_no_occluder():
    class Unlucky(Scripted):
        def release(self):
            self._wall = None  # It seemed one only in the first set of trials.

    subject = Unlucky([0, 5], wall=0)
    found = finished(costs.costs_of(subject, subject.items()["object"], 60)).values()
    assert [(x.is_occluder, round(x.ms.value)) for x in found] == [(False, 0), (False, 5)]


def test_two_culprits_and_an_occluder_are_told_apart():
    costs = [1e-3] * 500
    costs[40], costs[41] = 3, 5
    found = costs_of(Scripted(costs, wall=400))[:3]
    assert [(x.name, x.is_occluder, round(x.ms.value)) for x in found] == [
        ("400", True, 6),
        ("41", False, 5),
        ("40", False, 3),
    ]


def outcomes(subject):
    search = FixSearch(subject, finished(find_shares(subject, 60)), 0.01)
    finished(search.steps(Clock(600), lambda: 0))
    return {each.name: each.outcome for each in search.table(search.best, "recommended")}


def fix(name, slot=None, promise=0.5, **more):
    return Fix(name, slot or name, {"geometry": promise}, None, **more)


def test_a_fix_is_tried_again_and_dropped_when_another_changes_the_frame():
    def ms(on):
        late = 0.7 if {"late", "big"} <= on else 1.05 if "late" in on else 1
        early = 1.1 if {"early", "big"} <= on else 0.8 if "early" in on else 1
        return 20 * late * early * (0.3 if "big" in on else 1)

    fixes = fix("late", promise=0.9), fix("early", promise=0.8), fix("big"), fix("idle")
    assert outcomes(Scripted(fixes=fixes, ms_with=ms)) == {
        "big": "recommended",
        "late": "recommended",
        "early": "no gain",
        "idle": "no gain",
    }


@pytest.mark.parametrize(
    ("flip", "expected"),
    [(0.02, {"mild": "recommended", "harsh": "over max_flip"}), (0.005, {"harsh": "recommended"})],
)
def test_a_milder_fix_is_tried_only_in_place_of_a_lossy_one(flip, expected):
    subject = Scripted(
        fixes=(fix("harsh", "rate"), fix("mild", "rate", is_fallback=True)),
        ms_with=lambda on: 5 if "harsh" in on else 8 if on else 10,
        flip_with=lambda on: flip * ("harsh" in on),
    )
    assert outcomes(subject) == expected


def test_a_lesser_fix_gives_up_its_room_in_flip_to_a_greater_one():
    subject = Scripted(
        fixes=(fix("lesser", promise=0.9), fix("exact", promise=0.8), fix("greater")),
        ms_with=lambda on: math.prod({"lesser": 0.9, "exact": 0.7, "greater": 0.5}[x] for x in on),
        flip_with=lambda on: 0.007 * len(on - {"exact"}),
    )
    expected = {"greater": "recommended", "exact": "recommended", "lesser": "over max_flip"}
    assert outcomes(subject) == expected


def test_a_fix_is_tried_in_place_of_one_that_it_conflicts_with():
    def ms(on):
        assert len(on) < 2
        return 5 if "better" in on else 8 if on else 10

    fixes = fix("first", promise=0.9, conflicts=["better"]), fix("better")
    found = outcomes(Scripted(fixes=fixes, ms_with=ms))
    assert found == {"better": "recommended", "first": "no gain"}


def test_a_gain_that_noise_hid_gets_a_second_race():
    subject = Scripted(fixes=[fix("hidden")], ms_with=lambda on: 9 if on else 10)
    swings = itertools.cycle([0.4, 2.5])
    targets = iter([Frames(9, lambda: next(swings))])  # Only its first race is noisy.
    subject.target = lambda fixes: next(targets, None) or Scripted.target(subject, fixes)
    assert outcomes(subject) == {"hidden": "recommended"}


@pytest.mark.parametrize(("slowdown", "alone"), [(1, 2), (3, None)])
def test_a_race_in_which_the_baseline_is_far_slower_than_usual_gives_no_figure(slowdown, alone):
    fixes = fix("first", promise=0.9), fix("second")
    subject = Scripted(fixes=fixes, ms_with=lambda on: 3.7 * 0.5 ** len(on))
    search = FixSearch(subject, finished(find_shares(subject, 60)), 0.01)
    for _, status in search.steps(Clock(600), lambda: 0):
        if status.endswith("alone"):
            subject.baseline._ms = 3.7 * slowdown
    second = next(x for x in search.table(search.best, "recommended") if x.name == "second")
    assert (second.alone and round(second.alone.value)) == alone


def test_a_fix_that_is_far_slower_than_none_is_not_raced_again_alone():
    times = {"good": 0.5, "idle": 1, "awful": 100}
    fixes = fix("good", promise=0.9), fix("idle"), fix("awful")
    subject = Scripted(fixes=fixes, ms_with=lambda on: math.prod(map(times.get, on)))
    search = FixSearch(subject, finished(find_shares(subject, 60)), 0.01)
    statuses = {status for _, status in search.steps(Clock(600), lambda: 0)}
    assert {each for each in statuses if each.endswith("alone")} == {"Trying idle alone"}


def savings(*names):
    return [fix(name, spares_calls=True) for name in names]


def test_savings_that_each_gain_too_little_are_kept_as_a_group():
    subject = Scripted(fixes=savings(*"abcd"), ms_with=lambda on: 10 * 0.984 ** len(on))
    subject._noise = lambda: math.exp(subject._random.gauss(0, 1e-3))
    subject.baseline = subject.target(())
    assert set(outcomes(subject).values()) == {"recommended"}


@pytest.mark.parametrize("idle", [1, 1.2, 3])
def test_a_saving_that_adds_nothing_or_loses_is_not_recommended_with_its_group(idle):
    times = {"good": 0.5, "idle": idle}
    subject = Scripted(fixes=savings(*times), ms_with=lambda on: math.prod(map(times.get, on)))
    assert outcomes(subject) == {"good": "recommended", "idle": "no gain"}


def test_a_saving_that_seems_to_lose_is_dropped_however_noisy_the_race():
    times = {"good": 0.2, "bad": 1.15}
    subject = Scripted(fixes=savings(*times), ms_with=lambda on: math.prod(map(times.get, on)))
    swings = itertools.cycle([0.3] * 4 + [1 / 0.3] * 4)  # A turn is four frames.
    subject.target = lambda fixes: Frames(
        subject._ms_with({x.name for x in fixes}), swings.__next__ if len(fixes) == 1 else lambda: 1
    )
    assert outcomes(subject) == {"good": "recommended", "bad": "no gain"}


def test_a_lossy_saving_does_not_take_its_group_with_it():
    subject = Scripted(
        fixes=savings("exact", "lossy"),
        ms_with=lambda on: 0.5 ** len(on),
        flip_with=lambda on: 0.02 * ("lossy" in on),
    )
    assert outcomes(subject) == {"exact": "recommended", "lossy": "over max_flip"}


def test_a_group_that_there_is_no_time_to_part_gives_no_figure_to_its_members():
    subject = Scripted(fixes=savings("a", "b"), ms_with=lambda on: 0.5 ** len(on))
    search = FixSearch(subject, finished(find_shares(subject, 60)), 0.01)
    finished(search.steps(Clock(0), lambda: 0))
    rows = search.table(search.best, "recommended")
    assert [(x.outcome, x.alone, x.added) for x in rows] == [("recommended", None, None)] * 2


@pytest.mark.parametrize(("expected", "goes_on"), [(1e9, False), (1.0, True)])
def test_a_confirmation_goes_on_only_while_it_is_too_rough_for_the_gain(expected, goes_on):
    arms = {name: gx.Arm(draw=lambda _: time.sleep(0.002)) for name in "ab"}
    pacing = partial(ConfirmingPacing, expected=expected, deadline=Clock(0), overtime=60)
    comparison = Comparison(None, arms, Options(budget=0, margin=0), pacing)
    while comparison.step():
        pass
    assert (comparison.finish().meta["trials"] >= 12) == goes_on
