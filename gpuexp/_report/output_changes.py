"""How an arm's picture or outputs, and its counters, changed between two runs.

Both vary with the animation, so only frames of one animation time are set against each other.
"""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from .._data.array_error import difference, is_comparable
from .._data.run import Run
from .._data.thumbnails import Thumbnail, distance, thumbnail
from .text.kernel_wording import error

PICTURES = "pictures"
COUNTERS = (
    *("draws", "binds", "texture_binds", "render_passes", "uniform_uploads", "upload_bytes"),
    *("triangles", "calls", "gpu_bytes"),
)


@dataclass(frozen=True)
class Finding:
    subject: str  # PICTURES, or a counter.
    changed: bool | None  # None if the two could not be compared.
    detail: str  # What was compared, how it changed, or why it could not be compared.
    noun: str = "picture"  # For PICTURES. Kernels have an "output" in a picture's place.


def picture_change(old: Run, new: Run, arm: str, tolerance: int | None) -> Finding:
    """Any pixel counts, unless there is a `tolerance` for the mean of a cell, of 255."""
    if old.is_of_kernels and new.is_of_kernels:
        return Finding(PICTURES, *_output_change(old, new, arm), noun="output")
    before, after = _signed(old, arm), _signed(new, arm)
    pairs = [(time, before[time], after[time]) for time in before if time in after]
    steps = [distance(first, second) for _, first, second in pairs]
    for _, first, second in pairs:
        if first.size != second.size:
            sizes = "from {}x{} to {}x{}".format(*first.size, *second.size)
            return Finding(PICTURES, True, f"in size, {sizes}")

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
        return Finding(PICTURES, None, obstacle)

    compared = f"{len(times)} animation time{'s' if len(times) > 1 else ''}{reduced}"
    differing = [(step, time) for step, time in zip(steps, times, strict=True) if step is not None]
    if not differing:
        return Finding(PICTURES, False, f"identical at {compared}")
    most, when = max(differing, key=lambda each: each[0])
    if tolerance is not None and most <= tolerance:
        return Finding(PICTURES, False, f"within the tolerance at {compared}")
    size = f"by up to {most} of 255, at {when:.3g} s" if most else "by less than 1 of 255"
    return Finding(PICTURES, True, f"at {len(differing)} of {compared}; its cells {size}")


def _output_change(old: Run, new: Run, arm: str) -> tuple[bool | None, str]:
    """By their hashes, which every file has, and by their values where both files hold them."""
    records = [run.meta.kernels.arms[arm].outputs or {} for run in (old, new) if run.meta.kernels]
    before, after = ({name: each.hash for name, each in one.items()} for one in records)
    if not before or not after:
        return None, "a file records no output of the arm"
    changed = []
    for name in before | after:
        first, second = (run.outputs.get(arm, {}).get(name) for run in (old, new))
        if before.get(name) == after.get(name):
            continue
        if first is None or second is None or not is_comparable(first, second):
            changed.append(f"in {name}")
        elif largest := difference(first, second).largest:
            changed.append(f"in {name}, by up to {error(largest)}")
    return bool(changed), "; ".join(changed) or "identical"


def counter_changes(old: Run, new: Run, arm: str, wanted: Collection[str] = ()) -> list[Finding]:
    """A finding for each counter that either run has, or that is `wanted`."""
    before, after = (run.frames[run.frames["arm"] == arm] for run in (old, new))
    findings = []
    for name in COUNTERS:
        spans = [_spans(frames, name) for frames in (before, after)]
        if any(each.empty for each in spans):
            if name in wanted or not all(each.empty for each in spans):
                findings.append(Finding(name, None, f"a file does not count {name}"))
            continue
        first, second = spans[0].align(spans[1], join="inner")
        if first.empty:
            findings.append(Finding(name, None, "the files have no animation time in common"))
            continue
        # A cache that is still filling makes a count vary at one time, so ranges must not meet.
        gaps = pd.concat([second["min"] - first["max"], first["min"] - second["max"]])
        if gaps.max() <= 0:
            findings.append(Finding(name, False, ""))
            continue
        time = gaps.idxmax()
        was, now = first["median"][time], second["median"][time]
        steady = all(each["min"].min() == each["max"].max() for each in (first, second))
        detail = f"{name} from {was:,.0f} to {now:,.0f}" + ("" if steady else f" at {time:.3g} s")
        findings.append(Finding(name, True, detail))
    return findings


def _spans(frames: pd.DataFrame, counter: str) -> pd.DataFrame:
    """By animation time. An arm with its own draw function counts nothing."""
    if counter not in frames:
        return pd.DataFrame()
    counts = pd.to_numeric(frames[counter], errors="coerce").astype(float)
    return counts.groupby(frames["time"].round(9)).agg(["min", "median", "max"]).dropna()


def _signed(run: Run, arm: str) -> dict[float, Thumbnail]:
    return run.meta.picture_signature.of(arm) if run.meta.picture_signature else {}
