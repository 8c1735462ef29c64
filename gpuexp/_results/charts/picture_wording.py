"""What an arm does to the picture, in words."""

import math
from typing import Any

from .tables import Tables


def flip(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return "0" if value == 0 else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def sentence(view: Tables, row: Any) -> str:
    if not view.is_baseline(row) and row.max_error == 0:
        return "The picture is identical."
    if row.max_error > 0:
        return f"The picture differs by up to {row.max_error:.0f}/255 (FLIP {flip(row.flip)})."
    return ""


def remarks(view: Tables) -> list[str]:
    if any(run["flip_sampled"] for run in view.runs):
        return ["FLIP is estimated from a sample of tiles at full resolution."]
    return []
