import random
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Literal

import pytest

import gpuexp as gx
from gpuexp._notebook import readout
from gpuexp._notebook.measuring import Tuning, tunable
from tests.fixtures.tuning import Dim, script_times
from tests.fixtures.workloads import boxes
from tests.notebook.front_end import FrontEnd, drive, until


@dataclass(frozen=True)
class Quality(Dim):
    loss: float = 0.0
    level: Literal["high", "medium", "low"] = field(default="high")

    def apply(self, frame):
        return Dim({"high": 0, "medium": 0.1, "low": 0.9}[self.level]).apply(frame)


@dataclass(frozen=True)
class Sampled(Quality):
    taps: int = field(default=1, metadata={"range": (1, 3), "when": {"level": ("low",)}})


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    script_times(monkeypatch, lambda dim: {"high": 9, "medium": 5, "low": 1}[dim.level], noise=0)


def is_shown(widget):
    return widget.layout.display != "none"


@drive
async def test_it_sets_the_controls_to_the_winner():
    front = FrontEnd(boxes(), [gx.Bundles(), Quality()], size=(32, 24), attach=False)
    panel = front.panel
    panel.max_flip.value, panel.budget.value = 0.2, 3600
    panel.tune.click()
    assert panel.measure.disabled and is_shown(panel.measuring)
    await until(lambda: not panel.tune.disabled, 300)
    assert front.view.results.best == {"level": "medium"}
    assert front.view.results.candidates["level"][0] == "high"
    assert front.view.techniques == [gx.Bundles(), Quality(level="medium")]
    assert front.control("level", 1).label == "medium" and 'level="medium"' in front.view.code
    assert "is level=medium" in panel.results.value and "Outdated" not in panel.conditions.value

    front.control("Quality", 1).value = False
    assert not is_shown(panel.tuning)


@drive
async def test_cancel_keeps_the_best_so_far_and_no_winner_changes_nothing(monkeypatch):
    monkeypatch.setattr(readout, "results", lambda results: "")
    front = FrontEnd(boxes(), [Quality(level="low")], size=(32, 24), attach=False)
    front.panel.tune.click()
    tuner = front.view._measurement._work._tuner
    await until(lambda: tuner.has_candidates)
    front.panel.cancel.click()
    await until(lambda: not front.panel.tune.disabled, 300)
    assert front.view.results.meta["tuning"]["stopped"] == "interrupted"
    assert front.view.results.best is None and front.view.techniques == [Quality(level="low")]
    assert "no winner" in front.panel.conditions.value


def test_a_field_that_is_not_in_effect_makes_no_more_candidates():
    request = SimpleNamespace(techniques=[Sampled()], size=(8, 8), pixel_ratio=1, time=0)
    tuning = Tuning(boxes(), request, 0.2, 3600)
    while tuning.step():
        pass
    found = tuning.finish().candidates
    assert sorted(zip(found["level"], found["taps"].map(str), strict=True)) == [
        ("high", ""),
        ("low", "1"),
        ("low", "2"),
        ("low", "3"),
        ("medium", ""),
    ]


def test_built_in_techniques_give_only_combinations_that_they_accept():
    assert tunable(gx.Bundles()) == {} and tunable(gx.TemporalAA())["scale"][1] == 1
    assert "debug" not in tunable(gx.ShadingRate())
    on = gx.ShadingRate(reuse=True), gx.Bundles(), gx.Batching("slots", slots=4)
    request = SimpleNamespace(techniques=on, size=(8, 8), pixel_ratio=1, time=0)
    tuning = Tuning(boxes(), request, 0.01, 1)
    space = tuning._tuner._bench.setup.space
    for seed in range(50):
        point = tuple(
            random.Random(seed + len(a.name)).randrange(len(a.values)) for a in space.axes
        )
        values = space.values(point)
        rate, _, batching = tuning._with_values(values)
        assert ("threshold" in values) == (rate.rate == "motion")
        assert ("slots" in values) == (batching.mode == "slots")
        assert rate.reuse == values.get("reuse", False)
