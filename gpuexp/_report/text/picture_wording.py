"""What an arm does to the picture, in words."""

import math
from typing import Any

from ..._data.pictures import REFERENCE
from ..tables import Tables
from .numbers import factor

_SHORT = 60


def flip(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return "0" if value == 0 else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def flicker(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return "0" if value == 0 else "<0.00001" if value < 1e-5 else f"{value:.5f}"


def standard(meta: dict[str, Any]) -> str:
    """What a run's pictures were set against."""
    return "the reference" if meta.get("reference") else "the baseline"


def is_compared(view: Tables, row: Any) -> bool:
    """The baseline has errors of its own only against a reference."""
    return bool(view.runs[row.run].get("reference")) or not view.is_baseline(row)


def recipe(arm: dict[str, Any]) -> str:
    """How an arm or a reference was drawn, from its entry in the metadata."""
    how = arm.get("draw") or ", ".join(map(_call, arm["techniques"])) or "no technique"
    size = arm.get("size") and "{}x{}".format(*arm["size"])
    return " · ".join(filter(None, [how, arm.get("scene"), size]))


def _call(technique: dict[str, Any]) -> str:
    settings = ", ".join(f"{name}={value!r}" for name, value in technique["settings"].items())
    return f"{technique['name']}({settings})"


def reference_name(meta: dict[str, Any]) -> str:
    """In a few words, as for an axis."""
    reference = meta["reference"]
    how = reference["draw"] or ", ".join(map(_call, reference["techniques"]))
    if len(how) > _SHORT:  # A setting can be a page of WGSL.
        how = ", ".join(each["name"] for each in reference["techniques"]) or "the user's drawing"
    size = reference["size"] != meta["size"] and reference["size"]
    parts = [
        how or "no technique",
        "" if reference["scene"] in (None, meta["scene"]) else f"of {reference['scene']}",
        size and "at {}x{}".format(*size),
    ]
    return " ".join(filter(None, parts))


def about_reference(meta: dict[str, Any]) -> str:
    if not (reference := meta.get("reference")):
        return ""
    text = f"Image errors are against a reference that was not timed: {reference_name(meta)}"
    if REFERENCE in meta.get("resampled_from", {}):
        text += ", resampled"
    text += "".join(f" ({note})" for note in reference["notes"]) + "."
    if count := reference["non_finite"]:
        text += f" It has NaN or infinity in up to {_pixels(count)} a frame."
    return text


def about_sampling(view: Tables) -> str:
    if not any(run["flip_sampled"] for run in view.runs):
        return ""
    return "An older gpuexp estimated FLIP from a sample of tiles, which can miss a patch."


def seconds(time: float) -> str:
    """Fine enough to tell a frame from the next."""
    return f"{round(time, 3):.12g} s"


def has_only_stills(row: Any) -> bool:
    """Whether it is from an older file, which compared a few stills and counted no NaN."""
    return bool(row.frames_compared) and math.isnan(row.non_finite)


def frames(row: Any) -> str:
    noun = "still" if has_only_stills(row) else "frame"
    return f"{row.frames_compared} {noun}{'' if row.frames_compared == 1 else 's'} compared"


def non_finite(row: Any) -> str:
    return _pixels(row.non_finite)


def _pixels(count: float) -> str:
    return f"{count:,.0f} pixel{'' if count == 1 else 's'}"


def sentence(view: Tables, row: Any) -> str:
    flaw = f"NaN or infinity in up to {non_finite(row)} a frame" if row.non_finite > 0 else ""
    if not is_compared(view, row):
        return flaw and f"Its picture has {flaw}."
    baseline = view.records[view.baseline_row(row)]
    referred = bool(view.runs[row.run].get("reference"))
    if not row.frames_compared:
        giver = "this arm" if referred or baseline.frames_compared else "the baseline"
        return f"The picture was not compared: {giver} gave none."
    subject = "The picture"
    if size := view.runs[row.run].get("resampled_from", {}).get(row.arm):
        subject += ", resampled from {}x{},".format(*size)
    if row.max_error > 0:
        parts = [
            f"{subject} differs{' from the reference' * referred} {_difference(row)}.",
            _growth(view.runs[row.run], row),
            _flicker(row),
            _beside_baseline(row, baseline) if referred and row is not baseline else "",
            flaw and f"It has {flaw}.",
        ]
        return " ".join(filter(None, parts))
    every = f"{'all' if row.frames_compared > 2 else 'the'} {frames(row)}"
    if flaw:
        when = seconds(row.worst_time)
        return f"{subject} has {flaw}, as at {when}, though it displays the same in {every}."
    return f"{subject} is identical{' to the reference' * referred} in {every}."


def _difference(row: Any) -> str:
    text = f"by up to {row.max_error:.0f}/255 (FLIP {flip(row.flip)}) in the {frames(row)}"
    # An older file sampled the two apart, so its worst can be a little under its mean.
    if flip(row.worst_flip) == flip(row.flip) or row.worst_flip < row.flip:
        return text
    return f"{text}; the worst, at {seconds(row.worst_time)}, has FLIP {flip(row.worst_flip)}"


def _growth(meta: dict[str, Any], row: Any) -> str:
    if (settling := meta.get("settling")) and row.arm in settling["growing"]:
        return f"That error was still growing after {settling['frames']:,} frames."
    return ""


def _flicker(row: Any) -> str:
    if math.isnan(row.flicker):
        return ""
    return f"Its flicker is {flicker(row.flicker)}." if row.flicker else "It adds no flicker."


def _beside_baseline(row: Any, baseline: Any) -> str:
    figures = ("FLIP", row.flip, baseline.flip), ("flicker", row.flicker, baseline.flicker)
    shares = [
        f"{factor(own / other)} times the baseline's {name}"
        for name, own, other in figures
        if own > 0 and other > 0
    ]
    return f"It has {' and '.join(shares)}." if shares else ""


def remarks(view: Tables) -> list[str]:
    lines = list(dict.fromkeys(filter(None, map(about_reference, view.runs))))
    lines += filter(None, [about_sampling(view)])
    if frames_drawn := [run["settling"]["frames"] for run in view.runs if run.get("settling")]:
        lines.append(
            f"Pictures that depend on earlier frames were given {max(frames_drawn):,} frames to "
            "settle before they were compared."
        )
    if any(has_only_stills(row) and not view.is_baseline(row) for row in view.records):
        lines.append("An older gpuexp compared stills, which can miss a brief or flickering error.")
    return lines
