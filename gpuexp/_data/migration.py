"""Brings a run of format 1 up to format 2. Nothing else knows what earlier formats held.

Format 1 gained keys and columns over time, so a file may lack any of those that are filled in here.
A key that `Meta` has a default for needs no line.
"""

import math
from typing import Any

import pandas as pd

_SAMPLED = "An older gpuexp estimated FLIP from a sample of tiles, which can miss a patch."
_SAMPLED_SEARCH = "An older gpuexp estimated the candidates' FLIP from a sample of tiles."
_STILLS = "An older gpuexp compared stills, which can miss a brief or flickering error."


def from_version_1(run: dict[str, Any], tables: dict[str, pd.DataFrame]) -> None:
    """Change a run's entry in meta.json, and its tables, in place."""
    frames, errors = tables["frames"], tables["errors"]
    # The first trial is at the middle of the animation.
    first_time = frames.loc[frames["trial"] == frames["trial"].min(), "time"].min()
    run.setdefault("duration", 0 if run.get("times") else 2 * float(first_time))
    if "renderer" not in frames:
        frames["renderer"] = 0

    notes = [_SAMPLED] * run["flip_sampled"]
    if "non_finite" not in errors and len(run["arms"]) > 1:
        notes.append(_STILLS)
    if "tuning" in run and "verified" not in run["tuning"] and "kernels" not in run:
        notes.append(_SAMPLED_SEARCH)
    run["image_error_notes"] = notes or None
    if "worst" not in errors:
        errors["worst"] = errors.groupby("arm")["flip"].rank(method="first", ascending=False) == 1
    for column in ("differing", "non_finite", "flicker"):
        if column not in errors:
            errors[column] = math.nan

    if "sweep" in run:
        run["sweep"] = {"cache": "warm", "in_flight": 1} | run["sweep"]
    if run["pictures"]:
        _complete_pictures(run["pictures"], run["size"])


def _complete_pictures(pictures: dict[str, Any], size: list[int]) -> None:
    pictures.setdefault("size", size)
    pictures.setdefault("flicker_maps", {})
    for each in pictures.setdefault("worst_frames", {}).values():
        _complete_pictures(each, size)
