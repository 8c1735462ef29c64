"""What an arm does to the picture, in words."""

import math
from typing import Any

from .tables import Tables


def flip(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return "0" if value == 0 else "<0.0001" if value < 1e-4 else f"{value:.4f}"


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
    return f"{row.non_finite:,.0f} pixel{'' if row.non_finite == 1 else 's'}"


def sentence(view: Tables, row: Any) -> str:
    flaw = f"NaN or infinity in up to {non_finite(row)} a frame" if row.non_finite > 0 else ""
    if view.is_baseline(row):
        return flaw and f"Its picture has {flaw}."
    if not row.frames_compared:
        baseline = next(each for each in view.records if each.run == row.run)
        giver = "this arm" if baseline.frames_compared else "the baseline"
        return f"The picture was not compared: {giver} gave none."
    subject = "The picture"
    if size := view.runs[row.run].get("resampled_from", {}).get(row.arm):
        subject += ", resampled from {}x{},".format(*size)
    if row.max_error > 0:
        return f"{subject} {_difference(row)}." + (flaw and f" It has {flaw}.")
    every = f"{'all' if row.frames_compared > 2 else 'the'} {frames(row)}"
    if flaw:
        when = seconds(row.worst_time)
        return f"{subject} has {flaw}, as at {when}, though it displays the same in {every}."
    return f"{subject} is identical in {every}."


def _difference(row: Any) -> str:
    text = f"differs by up to {row.max_error:.0f}/255 (FLIP {flip(row.flip)}) in the {frames(row)}"
    if flip(row.worst_flip) == flip(row.flip):
        return text
    return f"{text}; the worst, at {seconds(row.worst_time)}, has FLIP {flip(row.worst_flip)}"


def remarks(view: Tables) -> list[str]:
    lines = []
    if any(run["flip_sampled"] for run in view.runs):
        lines.append("FLIP is estimated from a sample of tiles at full resolution.")
    if any(has_only_stills(row) and not view.is_baseline(row) for row in view.records):
        lines.append("An older gpuexp compared stills, which can miss a brief or flickering error.")
    return lines
