"""What an arm does to the picture, in words."""

import math
from typing import Any

from ..._data.meta import ArmMeta, Meta, TechniqueMeta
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


def standard(meta: Meta) -> str:
    """What a run's pictures were set against."""
    return "the reference" if meta.reference else "the baseline"


def is_compared(view: Tables, row: Any) -> bool:
    """The baseline has errors of its own only against a reference."""
    return bool(view.runs[row.run].reference) or not view.is_baseline(row)


def recipe(arm: ArmMeta) -> str:
    """How an arm or a reference was drawn, from its entry in the metadata."""
    how = arm.draw or ", ".join(map(_call, arm.techniques)) or "no technique"
    size = arm.size and "{}x{}".format(*arm.size)
    return " · ".join(filter(None, [how, arm.scene, size]))


def _call(technique: TechniqueMeta) -> str:
    settings = ", ".join(f"{name}={value!r}" for name, value in technique.settings.items())
    return f"{technique.name}({settings})"


def reference_name(meta: Meta) -> str:
    """In a few words, as for an axis."""
    reference = meta.reference
    assert reference
    how = reference.draw or ", ".join(map(_call, reference.techniques))
    if len(how) > _SHORT:  # A setting can be a page of WGSL.
        how = ", ".join(each.name for each in reference.techniques) or "the user's drawing"
    size = reference.size != meta.size and reference.size
    parts = [
        how or "no technique",
        "" if reference.scene in (None, meta.scene) else f"of {reference.scene}",
        "at {}x{}".format(*size) if size else "",
    ]
    return " ".join(filter(None, parts))


def about_reference(meta: Meta) -> str:
    if not (reference := meta.reference):
        return ""
    text = f"Image errors are against a reference that was not timed: {reference_name(meta)}"
    if REFERENCE in meta.resampled_from:
        text += ", resampled"
    text += "".join(f" ({note})" for note in reference.notes) + "."
    if count := reference.non_finite:
        text += f" It has NaN or infinity in up to {_pixels(count)} a frame."
    return text


def about_accuracy(view: Tables) -> str:
    """Say how the image errors are less than exact, if they are."""
    notes = (note for run in view.runs for note in run.image_error_notes or ())
    return " ".join(dict.fromkeys(notes))


def seconds(time: float) -> str:
    """Fine enough to tell a frame from the next."""
    return f"{round(time, 3):.12g} s"


def frames(row: Any) -> str:
    return f"{row.frames_compared} frame{'' if row.frames_compared == 1 else 's'} compared"


def non_finite(row: Any) -> str:
    return _pixels(row.non_finite)


def _pixels(count: float) -> str:
    return f"{count:,.0f} pixel{'' if count == 1 else 's'}"


def sentence(view: Tables, row: Any) -> str:
    flaw = f"NaN or infinity in up to {non_finite(row)} a frame" if row.non_finite > 0 else ""
    if not is_compared(view, row):
        return flaw and f"Its picture has {flaw}."
    baseline = view.records[view.baseline_row(row)]
    referred = bool(view.runs[row.run].reference)
    if not row.frames_compared:
        giver = "this arm" if referred or baseline.frames_compared else "the baseline"
        return f"The picture was not compared: {giver} gave none."
    subject = "The picture"
    if size := view.runs[row.run].resampled_from.get(row.arm):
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
    if flip(row.worst_flip) == flip(row.flip) or row.worst_flip < row.flip:
        return text
    return f"{text}; the worst, at {seconds(row.worst_time)}, has FLIP {flip(row.worst_flip)}"


def _growth(meta: Meta, row: Any) -> str:
    if (settling := meta.settling) and row.arm in settling.growing:
        return f"That error was still growing after {settling.frames:,} frames."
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
    lines += filter(None, [about_accuracy(view)])
    if frames_drawn := [run.settling.frames for run in view.runs if run.settling]:
        lines.append(
            f"Pictures that depend on earlier frames were given {max(frames_drawn):,} frames to "
            "settle before they were compared."
        )
    return lines
