"""How each arm changed between two runs that were not interleaved."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._data import statistics
from .._data.between_runs import step_in_speedup, step_in_time
from .._data.run import Run
from .._errors import ArgumentError
from . import presentation
from .text import picture_wording

# For each figure: its column, the least change that is worth a word, and its decimals.
_IMAGE_ERRORS = {
    "FLIP": ("flip", 0.001, 4),
    "flicker": ("flicker", 0.0001, 5),
}


@dataclass(frozen=True)
class Change:
    """`old` and `new` are mean times, or speed-ups. `speedup` is that of new over old."""

    label: str
    old: float
    new: float
    speedup: float
    low: float
    high: float
    verdict: statistics.Verdict


@dataclass(frozen=True)
class Match:
    """An arm that two runs of one setting both have."""

    label: str
    arm: str
    old: Run
    new: Run


def matches(old: Sequence[Run], new: Sequence[Run], metric: str) -> list[Match]:
    earlier, later = _by_setting(old, "the old results"), _by_setting(new, "the new results")
    view = presentation.view(new, metric)
    labels = {(row.run, row.arm): view.labels[row.Index] for row in view.records}
    return [
        Match(labels[index, arm], arm, earlier[key], after)
        for index, (key, after) in enumerate(later.items())
        for arm in after.arms
        if key in earlier and arm in earlier[key].arms
    ]


def changes(
    old: Sequence[Run], new: Sequence[Run], metric: str, margin: float, *, relative: bool
) -> tuple[list[Change], list[str]]:
    """A change for each arm that both have, and remarks on whatever else differs.

    With `relative`, what is compared is each arm's speed-up over its own baseline.
    """
    earlier, later = _by_setting(old, "the old results"), _by_setting(new, "the new results")
    if not earlier.keys() & later.keys():
        raise ArgumentError(_mismatch(old[0], new[0]))
    remarks = [
        f"Only the {side} results have {_described(run)}."
        for side, runs, others in (("old", earlier, later), ("new", later, earlier))
        for key, run in runs.items()
        if key not in others
    ]
    for key, after in later.items():
        if before := earlier.get(key):
            if relative and before.arms[0] != after.arms[0]:
                raise ArgumentError("the two have different baselines, so their speed-ups differ")
            remarks += _other_differences(before, after)
    pairs = [
        each for each in matches(old, new, metric) if not relative or each.arm != each.new.arms[0]
    ]
    step_of, found = step_in_speedup if relative else step_in_time, []
    for each in pairs:
        step = step_of(each.old, each.new, each.arm, metric, len(pairs))
        ratios = step.ratio, step.low, step.high
        verdict = statistics.verdict(*ratios, margin)
        found.append(Change(each.label, step.old, step.new, *ratios, verdict))
    if all(math.isnan(each.speedup) for each in found):
        raise ArgumentError(
            f"no arm has a {metric} in both results, so there is nothing to compare"
        )
    return found, list(dict.fromkeys(remarks))


def _setting(run: Run) -> dict[str, Any]:
    return {
        name: getattr(run.meta, name)
        for name in ("adapter", "scene", "point", "size", "pixel_ratio")
    }


def _by_setting(runs: Sequence[Run], name: str) -> dict[str, Run]:
    keyed = {json.dumps(_setting(run), sort_keys=True): run for run in runs}
    if len(keyed) < len(runs):
        raise ArgumentError(f"{name} hold several runs of one scene, size and adapter")
    return keyed


def _described(run: Run) -> str:
    point = "".join(f", {name}={value}" for name, value in run.meta.point.items())
    size = "" if run.is_of_kernels else " at {}x{}".format(*run.meta.size)
    return f"{run.meta.scene}{point}{size} on {run.meta.adapter}"


def _mismatch(old: Run, new: Run) -> str:
    before, after = _setting(old), _setting(new)
    differences = [
        f"{key} ({before[key]} and {after[key]})" for key in before if before[key] != after[key]
    ]
    return f"the two cannot be compared, as they differ in {', '.join(differences)}"


def _other_differences(old: Run, new: Run) -> list[str]:
    before, after = ({"driver": run.meta.driver, **run.meta.versions} for run in (old, new))
    remarks = [
        f"{name} went from {before[name]} to {after[name]}."
        for name in before
        if before[name] != after.get(name, before[name])
    ]
    if old.meta.in_flight != new.meta.in_flight:
        remarks.append(f"in_flight went from {old.meta.in_flight} to {new.meta.in_flight}.")
    if old.meta.times != new.meta.times or old.duration != new.duration:
        remarks.append("The two timed different parts of the animation, which may differ in cost.")
    summaries = [run.summary("wall_ms") for run in (old, new)]
    standards = [_standard(run) for run in (old, new)]
    if standards[0] != standards[1]:
        earlier, later = (
            picture_wording.reference_name(run.meta) if standard else "the baseline"
            for run, standard in zip((old, new), standards, strict=True)
        )
        change = "has changed" if earlier == later else f"went from {earlier} to {later}"
        remarks.append(f"The reference {change}, so FLIP and flicker are not compared.")
    for age, run in (("old", old), ("new", new)):
        remarks += [f"Of the {age} results: {note}" for note in run.meta.image_error_notes or ()]
    for arm in dict.fromkeys(old.arms + new.arms):
        if arm not in old.arms or arm not in new.arms:
            remarks.append(f"Only the {'old' if arm in old.arms else 'new'} results have {arm}.")
            continue
        first, second = old.meta.arms[arm], new.meta.arms[arm]
        if first.techniques != second.techniques:
            remarks.append(f"The techniques of {arm} have changed.")
        for key, what in (("shaders", "WGSL"), ("parameters", "parameters")):
            if names := _changed(getattr(first, key), getattr(second, key)):
                remarks.append(f"Changed in the {what} of {arm}: {', '.join(names)}.")
        remarks += [f"Old {arm}: {note}" for note in first.notes if note not in second.notes]
        for name, (column, least, digits) in _IMAGE_ERRORS.items():
            was, now = (each[column][arm] for each in summaries)
            if abs(now - was) > least and standards[0] == standards[1]:
                change = f"from {was:.{digits}f} to {now:.{digits}f}"
                remarks.append(f"The {name} of {arm} went {change}.")
    return remarks


def _changed(old: dict[str, str] | None, new: dict[str, str] | None) -> list[str]:
    """List the names whose hashes differ. An arm that the user draws has none."""
    if old is None or new is None:
        return []
    return [name for name in old | new if old.get(name) != new.get(name)]


def _standard(run: Run) -> str | None:
    """How its reference was drawn, if it has one."""
    reference = run.meta.reference
    return picture_wording.recipe(reference) if reference else None
