"""What a comparison of kernels recorded of each arm, as columns of the summary."""

import math
from typing import Any

import pandas as pd


def error_of(output: dict[str, Any]) -> int | float:
    """NaN if it was not compared. JSON has no infinity, so that is text."""
    error = output["max_error"]
    return math.nan if error is None else error if isinstance(error, int) else float(error)


def largest_error(arm: dict[str, Any]) -> int | float:
    errors = map(error_of, (arm["outputs"] or {}).values())
    return max((each for each in errors if not math.isnan(each)), default=math.nan)


def bytes_moved(arm: dict[str, Any]) -> float:
    return math.nan if arm["read_bytes"] is None else arm["read_bytes"] + arm["written_bytes"]


def kernel_columns(kernels: dict[str, Any], frames: pd.DataFrame) -> pd.DataFrame:
    arms = kernels["arms"]
    gpu_ms = frames.groupby("arm")["gpu_ms"].median()
    errors = {name: largest_error(arm) for name, arm in arms.items()}
    is_exact = all(math.isnan(each) or float(each) == each for each in errors.values())
    return pd.DataFrame(
        {
            "max_error": pd.Series(errors, dtype=float if is_exact else object),
            "gb_per_s": {name: bytes_moved(arm) / gpu_ms[name] / 1e6 for name, arm in arms.items()},
            "copy_gb_per_s": (kernels["copy"] or {})
            .get("comparable", {})
            .get("gb_per_s", math.nan),
        }
    )
