"""How each arm's time, picture and counters changed between two runs that were not interleaved.

Pictures and counters vary with the animation, so only frames of one animation time are compared.
"""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from .._data import statistics
from .._data.array_error import difference, is_comparable
from .._data.estimates import step_in_speedup, step_in_time
from .._data.pictures import Thumbnail, distance, thumbnail
from .._data.run import Run
from .._errors import ArgumentError
from . import presentation
from .text import fidelity
from .text.fidelity import error

TIME, PICTURES, OUTPUTS = "time", "pictures", "outputs"
COUNTERS = (
    *("draws", "binds", "texture_binds", "render_passes", "uniform_uploads", "upload_bytes"),
    *("triangles", "calls", "gpu_bytes"),
)
CHANGED, SAME, UNKNOWN = "changed", "same", "unknown"

# For each figure: its column, the least change that is worth a word, and its decimals.
_IMAGE_ERRORS = {
    "FLIP": ("flip", 0.001, 4),
    "flicker": ("flicker", 0.0001, 5),
}


@dataclass(frozen=True)
class _Finding:
    """A row of the table, but for its arm."""

    subject: str
    verdict: str
    detail: str = ""  # What was compared, how it changed, or why it could not be compared.
    old: float = math.nan
    new: float = math.nan
    speedup: float = math.nan
    low: float = math.nan
    high: float = math.nan


def diff(
    old: Sequence[Run],
    new: Sequence[Run],
    metric: str,
    margin: float,
    tolerance: int | None,
    *,
    relative: bool,
) -> tuple[list[pd.DataFrame], list[str]]:
    """Return a table of findings for each new run, and remarks on whatever else differs."""
    earlier, later = _by_setting(old, "the old results"), _by_setting(new, "the new results")
    shared = [key for key in later if key in earlier]
    if not shared:
        raise ArgumentError(_mismatch(old[0], new[0]))
    if relative and any(earlier[key].arms[0] != later[key].arms[0] for key in shared):
        raise ArgumentError("the two have different baselines, so their speed-ups differ")
    remarks = [
        f"Only the {side} results have {_described(run)}."
        for side, runs, others in (("old", earlier, later), ("new", later, earlier))
        for key, run in runs.items()
        if key not in others
    ]
    remarks += [text for key in shared for text in _other_differences(earlier[key], later[key])]

    pairs = [(key, arm) for key in shared for arm in later[key].arms if arm in earlier[key].arms]
    timed = [(key, arm) for key, arm in pairs if not relative or arm != later[key].arms[0]]
    step_of = step_in_speedup if relative else step_in_time
    steps = {
        (key, arm): step_of(earlier[key], later[key], arm, metric, len(timed)) for key, arm in timed
    }
    if all(math.isnan(each.ratio) for each in steps.values()):
        raise ArgumentError(
            f"no arm has a {metric} in both results, so there is nothing to compare"
        )

    view, keys = presentation.view(new, metric), list(later)
    labels = {(keys[row.run], row.arm): view.labels[row.Index] for row in view.records}
    rows: dict[str, list[dict[str, Any]]] = {key: [] for key in later}
    for key, arm in pairs:
        both = earlier[key], later[key]
        found = [_picture_change(*both, arm, tolerance), *_counter_changes(*both, arm)]
        if step := steps.get((key, arm)):
            ratios = step.ratio, step.low, step.high
            verdict = statistics.verdict(*ratios, margin)
            found.insert(0, _Finding(TIME, verdict, metric, step.old, step.new, *ratios))
        rows[key] += [{"arm": arm, "label": labels[key, arm], **asdict(each)} for each in found]
    columns = [
        "arm",
        "subject",
        "verdict",
        "old",
        "new",
        "speedup",
        "low",
        "high",
        "detail",
        "label",
    ]
    return [pd.DataFrame(each, columns=columns) for each in rows.values()], [
        *dict.fromkeys(remarks)
    ]


def _picture_change(old: Run, new: Run, arm: str, tolerance: int | None) -> _Finding:
    """Compare an arm's pictures. Any pixel counts, unless a cell's mean has a `tolerance`."""
    if old.is_of_kernels and new.is_of_kernels:
        return _output_change(old, new, arm)
    before, after = _signed(old, arm), _signed(new, arm)
    pairs = [(time, before[time], after[time]) for time in before if time in after]
    steps = [distance(first, second) for _, first, second in pairs]
    for _, first, second in pairs:
        if first.size != second.size:
            sizes = "from {}x{} to {}x{}".format(*first.size, *second.size)
            return _Finding(PICTURES, CHANGED, f"in size, {sizes}")

    kept = [run.pictures.images.get(arm) if run.pictures else None for run in (old, new)]
    times = [time for time, _, _ in pairs]
    was, now = (run.meta.image_time for run in (old, new))
    reduced = ""
    if kept[0] is None or kept[1] is None:
        obstacle = "a file holds no picture of the arm"
    elif was != now:
        obstacle = f"the files hold pictures of different animation times, {was:g} s and {now:g} s"
    elif kept[0].shape != kept[1].shape:
        obstacle = "the files hold pictures of different widths"
    elif now not in times:
        times.append(now)
        steps.append(distance(thumbnail(kept[0]), thumbnail(kept[1])))
        if not pairs and kept[1].shape[1] < new.meta.size[0]:
            reduced = ", in reduced pictures"
    if not times:
        return _Finding(PICTURES, UNKNOWN, obstacle)

    compared = f"{len(times)} animation time{'s' if len(times) > 1 else ''}{reduced}"
    differing = [(step, time) for step, time in zip(steps, times, strict=True) if step is not None]
    if not differing:
        return _Finding(PICTURES, SAME, f"identical at {compared}")
    most, when = max(differing, key=lambda each: each[0])
    if tolerance is not None and most <= tolerance:
        return _Finding(PICTURES, SAME, f"within the tolerance at {compared}")
    size = f"by up to {most} of 255, at {when:.3g} s" if most else "by less than 1 of 255"
    return _Finding(PICTURES, CHANGED, f"at {len(differing)} of {compared}; its cells {size}")


def _output_change(old: Run, new: Run, arm: str) -> _Finding:
    """Compare outputs by their hashes, and by their values where both files hold them."""
    records = [run.meta.kernels.arms[arm].outputs or {} for run in (old, new) if run.meta.kernels]
    before, after = ({name: each.hash for name, each in one.items()} for one in records)
    if not before or not after:
        return _Finding(OUTPUTS, UNKNOWN, "a file records no output of the arm")
    changed = []
    for name in before | after:
        first, second = (run.outputs.get(arm, {}).get(name) for run in (old, new))
        if before.get(name) == after.get(name):
            continue
        if first is None or second is None or not is_comparable(first, second):
            changed.append(f"in {name}")
        elif largest := difference(first, second).largest:
            changed.append(f"in {name}, by up to {error(largest)}")
    return _Finding(OUTPUTS, CHANGED if changed else SAME, "; ".join(changed) or "identical")


def _counter_changes(old: Run, new: Run, arm: str) -> Iterator[_Finding]:
    """Yield a finding for each counter that either run has."""
    before, after = (run.frames[run.frames["arm"] == arm] for run in (old, new))
    for name in COUNTERS:
        spans = [_spans(frames, name) for frames in (before, after)]
        if any(each.empty for each in spans):
            if not all(each.empty for each in spans):
                yield _Finding(name, UNKNOWN, not_counted(name))
            continue
        first, second = spans[0].align(spans[1], join="inner")
        if first.empty:
            yield _Finding(name, UNKNOWN, "the files have no animation time in common")
            continue
        # A cache that is still filling makes a count vary at one time, so ranges must not meet.
        gaps = pd.concat([second["min"] - first["max"], first["min"] - second["max"]])
        time = gaps.idxmax()
        was, now = first["median"][time], second["median"][time]
        if gaps.max() <= 0:
            yield _Finding(name, SAME, "", was, now)
            continue
        steady = all(each["min"].min() == each["max"].max() for each in (first, second))
        detail = f"{name} from {was:,.0f} to {now:,.0f}" + ("" if steady else f" at {time:.3g} s")
        yield _Finding(name, CHANGED, detail, was, now)


def not_counted(counter: str) -> str:
    return f"a file does not count {counter}"


def _spans(frames: pd.DataFrame, counter: str) -> pd.DataFrame:
    """Return a counter's range at each animation time. An arm may count nothing."""
    if counter not in frames:
        return pd.DataFrame()
    counts = pd.to_numeric(frames[counter], errors="coerce").astype(float)
    return counts.groupby(frames["time"].round(9)).agg(["min", "median", "max"]).dropna()


def _signed(run: Run, arm: str) -> dict[float, Thumbnail]:
    return run.meta.picture_signature.of(arm) if run.meta.picture_signature else {}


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
            fidelity.reference_name(run.meta) if standard else "the baseline"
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
    return fidelity.recipe(reference) if reference else None
